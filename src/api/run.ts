// Both loops: a new run, or the rest of one that stopped.

import { join } from "node:path";
import type { Settings } from "../config/settings.ts";
import { createNotStartedError } from "../env/gym/host.ts";
import { createExecutor, type QueueOptions } from "../executor/queue/client.ts";
import { Runtime } from "../executor/runtime.ts";
import { createDeadline, type RunContext } from "../learn/context.ts";
import { createRun, runLoopAndSaveStopReason } from "../loop/create-run.ts";
import type { LoopOptions, RunResult } from "../loop/loop.ts";
import { addModuleExtras } from "../loop/proposer.ts";
import { searchProposer } from "../proposers/search/proposer.ts";
import { writeReport } from "../report/run/write.ts";
import { warnIfEnvironmentChanged } from "../store/policy-env.ts";
import { RunDirectory } from "../store/run-directory.ts";
import { UserError } from "../util/errors.ts";
import { getCoreHash } from "../wasm/sources.ts";
import { type OpenContext, openContext, openStoredContext } from "./context.ts";
import { type CommonOptions, getStartingProgram, type ProgramText, toSource } from "./options.ts";

/** The report may measure for this long, also past the time limit. */
const MIN_REPORT_MS = 3000;

/** The default proposer is the built-in search. */
interface SharedOptions
  extends QueueOptions,
    Partial<Pick<LoopOptions, "proposer" | "onProgress">> {}

export interface RunOptions extends CommonOptions, SharedOptions {
  /** The default is the environment's own starting program. */
  start?: ProgramText;
  /** A new or empty directory. The default is a new one under runs/. */
  out?: string;
}

/** Only the stopping conditions may change: any other setting would make it a different run. */
export interface ResumeOptions
  extends SharedOptions,
    Pick<CommonOptions, "threads" | "signal" | "env" | "python" | "pythonTimeout">,
    Partial<Pick<Settings, "iterations" | "timeLimit" | "target">> {}

export async function run({
  start,
  out,
  proposer = searchProposer,
  onProgress,
  queue,
  onQueue,
  ...options
}: RunOptions = {}): Promise<RunResult> {
  const startTime = performance.now();
  const programs = start === undefined ? [] : [toSource(start)];
  await using context = await connectQueue(openContext(options, programs), { queue, onQueue });
  const source = getStartingProgram(context.problem.env, start);
  return await createRun(context, { source, outputDirectory: out, proposer }, (directory) =>
    runAndReport(context, { directory, proposer, onProgress, startTime }),
  );
}

export async function resume(
  dir: string,
  { proposer = searchProposer, onProgress, queue, onQueue, ...options }: ResumeOptions = {},
): Promise<RunResult> {
  const startTime = performance.now();
  const directory = RunDirectory.open(dir);
  const { run: record } = directory;
  if (proposer.name !== record.proposer) {
    throw new UserError(
      `${dir} was run with the proposer "${record.proposer}", not "${proposer.name}"`,
      { help: "resume it with the same one" },
    );
  }
  if (record.environment.gym && options.env === undefined) throw createNotStartedError(record.env);
  return directory.withLock(async () => {
    warnIfEnvironmentChanged(record.environment, join(dir, "run.json"));
    await using context = await connectQueue(openStoredContext(record, options), {
      queue,
      onQueue,
    });
    if (record.core !== getCoreHash()) {
      const message = `${dir} was begun with core ${record.core}, and this is ${getCoreHash()}: the run continues from its best program, but cannot repeat an unbroken run`;
      onProgress?.({ type: "notice", message });
    }
    return await runAndReport(context, { directory, proposer, onProgress, startTime });
  });
}

async function connectQueue(context: OpenContext, options: QueueOptions): Promise<OpenContext> {
  if (context.problem.bridge) {
    if (options.queue === undefined) return context;
    throw new UserError(`a queue's workers cannot play ${context.problem.env.spec}`, {
      help: "omit --queue",
    });
  }
  const executor = await createExecutor(context.runtime.executor, options);
  return {
    ...context,
    runtime: new Runtime(executor, context.runtime.signal),
    [Symbol.asyncDispose]: () => executor.close(),
  };
}

async function runAndReport(context: RunContext, options: LoopOptions): Promise<RunResult> {
  const result = await runLoopAndSaveStopReason(context, options);
  const { proposer, directory, startTime = performance.now() } = options;
  const endTime = startTime + 1000 * (context.settings.timeLimit ?? Infinity);
  const deadline = createDeadline(Math.max(endTime, performance.now() + MIN_REPORT_MS));
  await writeReport(addModuleExtras(context, proposer, directory.run.start), directory, {
    deadline,
  });
  return result;
}
