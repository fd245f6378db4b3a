// Creates the directory of a new run, and records why a run stops.

import type { Source } from "../dsl/diagnostics.ts";
import { analyzeProgram } from "../dsl/program.ts";
import type { RunContext } from "../learn/context.ts";
import { checkProgram } from "../learn/validation/validate.ts";
import { RUN_FORMAT, type RunRecord } from "../store/records.ts";
import { RunDirectory } from "../store/run-directory.ts";
import { serializeProblem } from "../store/stored-problem.ts";
import { getErrorMessage } from "../util/errors.ts";
import { getCoreHash } from "../wasm/sources.ts";
import { compileCandidate } from "./candidates.ts";
import { type LoopOptions, type RunResult, runLoop } from "./loop.ts";
import { addModuleExtras, type Proposer } from "./proposer.ts";

/** Checks the starting program `source`, creates the directory, and holds its lock while `work` runs. */
export async function createRun<T>(
  context: RunContext,
  {
    source,
    outputDirectory,
    proposer,
  }: { source: Source; outputDirectory?: string; proposer: Proposer },
  work: (directory: RunDirectory) => Promise<T>,
): Promise<T> {
  const { problem, settings } = context;
  // First, so that an invalid program leaves no directory behind.
  proposer.checkSettings?.(context, source.text);
  const program = analyzeProgram(source, problem.env.schema);
  await checkProgram(
    context,
    await compileCandidate(addModuleExtras(context, proposer, source.text), program),
  );
  const record: RunRecord = {
    format: RUN_FORMAT,
    core: getCoreHash(),
    env: problem.env.spec,
    start: source.text,
    proposer: proposer.name,
    repeat: proposer.repeat ?? [],
    settings,
    ...serializeProblem(problem),
  };
  return RunDirectory.create(outputDirectory, problem.env.manifest.name, record, work);
}

export async function runLoopAndSaveStopReason(
  context: RunContext,
  options: LoopOptions,
): Promise<RunResult> {
  const { directory } = options;
  if (directory.readStopReason()) directory.saveStopReason("");
  try {
    const result = await runLoop(context, options);
    directory.saveStopReason(result.stopped);
    return result;
  } catch (error) {
    try {
      directory.saveStopReason(
        context.runtime.signal?.aborted ? "was interrupted" : `stopped: ${getErrorMessage(error)}`,
      );
    } catch {
      // On a full disk, the first error is the one to report.
    }
    throw error;
  }
}
