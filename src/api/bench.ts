// Measures the core's speed on one thread, for any environment and program.

import { defineNumber, parseOption } from "../config/option.ts";
import {
  createWorkload,
  type Measurement,
  measureFrameRate,
  WORKLOADS,
  type Workload,
} from "../experiments/benchmark.ts";
import { UserError } from "../util/errors.ts";
import { suggestName } from "../util/suggest.ts";
import { openContext } from "./context.ts";
import {
  type CommonOptions,
  getStartingProgram,
  type PhaseOptions,
  type ProgramText,
  toPhaseListener,
} from "./options.ts";

export interface BenchOptions extends CommonOptions, PhaseOptions {
  /** All of them by default. */
  workloads?: string[];
  /** The approximate time to measure each. */
  seconds?: number;
}

export async function bench(
  program?: ProgramText,
  { workloads = Object.keys(WORKLOADS), seconds, onProgress, ...options }: BenchOptions = {},
): Promise<Measurement[]> {
  const unknown = workloads.find((name) => !Object.hasOwn(WORKLOADS, name));
  if (unknown !== undefined)
    throw new UserError(`there is no workload "${unknown}"`, {
      help: suggestName(unknown, Object.keys(WORKLOADS)),
    });
  const durationSeconds = parseOption(defineNumber([0.01, 3600]).default(1), seconds, "seconds");
  await using context = openContext(options);
  const source = getStartingProgram(context.problem.env, program);
  const measurements: Measurement[] = [];
  for (const workload of workloads as Workload[]) {
    toPhaseListener(onProgress)(workload);
    measurements.push({
      workload,
      ...measureFrameRate(await createWorkload(context, source, workload), durationSeconds),
    });
  }
  return measurements;
}
