// Runs one cell of a sweep. Its result is bit-identical to that of `train` or `run` with the same options.

import { checkInteger, checkSettings } from "../../config/resolve.ts";
import type { Source } from "../../dsl/diagnostics.ts";
import { analyzeProgram, countWeights } from "../../dsl/program.ts";
import type { Executor } from "../../executor/job.ts";
import { Runtime } from "../../executor/runtime.ts";
import { type RunContext, resolveEnvironmentSettings, withSettings } from "../../learn/context.ts";
import { catchDivergence, DivergedError } from "../../learn/divergence.ts";
import { evaluateOnTestSplit } from "../../learn/evaluation/evaluate-policy.ts";
import { estimateScores } from "../../learn/evaluation/results.ts";
import { estimateTrainingFrames, trainPolicy } from "../../learn/train-policy.ts";
import { createRun, runLoopAndSaveStopReason } from "../../loop/create-run.ts";
import { PauseRun, type Proposer } from "../../loop/proposer.ts";
import { writePolicy } from "../../store/policy.ts";
import { getIncumbent } from "../../store/records.ts";
import { isRunDirectory, RunDirectory } from "../../store/run-directory.ts";
import { deserializeProblem } from "../../store/stored-problem.ts";
import { getErrorCode, getErrorMessage, UserError } from "../../util/errors.ts";
import type { CellResult, SweepRecord } from "./directory.ts";
import { getProblemKey, TEXT_KEYS, type Values } from "./grid.ts";

/** Runs a row on one seed. `path` is the prefix of the cell's files. */
export type CellRunner = (seed: number, path: string, signal: AbortSignal) => Promise<CellResult>;

/** The cells of a row share its environment, the check of its rules and its program's module. */
export function createCellRunner(
  record: SweepRecord,
  values: Values,
  proposer: Proposer | undefined,
  executor: Executor,
): CellRunner {
  let rowContext: RunContext | undefined;
  return async (seed, path, signal) => {
    try {
      rowContext ??= createRowContext(record, values, executor);
      const context = {
        ...withSettings(rowContext, { seed }),
        runtime: rowContext.runtime.withSignal(signal),
      };
      const {
        manifest,
        source: { origin },
      } = context.problem.env;
      const source =
        values.program === undefined
          ? { text: manifest.start, name: `the start in ${origin}/env.toml` }
          : { text: record.programs[values.program], name: values.program };
      return await (proposer
        ? searchCell(context, source, proposer, path)
        : trainCell(context, source, path, record.seeds.length));
    } catch (error) {
      // An abort or a full disk is not a result of the cell.
      if (signal.aborted || (error instanceof UserError && getErrorCode(error.cause))) throw error;
      const help = error instanceof UserError && error.help ? `\n  help: ${error.help}` : "";
      const status = error instanceof DivergedError ? "diverged" : "failed";
      return { status, reason: getErrorMessage(error) + help };
    }
  };
}

function createRowContext(record: SweepRecord, values: Values, executor: Executor): RunContext {
  const userOptions = Object.entries(values).filter(([key]) => !TEXT_KEYS.includes(key));
  const problem = deserializeProblem(record.worlds[getProblemKey(values)]);
  const settings = resolveEnvironmentSettings(
    problem.env,
    checkSettings(Object.fromEntries(userOptions), (key) => `the sweep's ${key}`),
  );
  return { problem, settings, runtime: new Runtime(executor) };
}

async function trainCell(
  context: RunContext,
  source: Source,
  path: string,
  seedCount: number,
): Promise<CellResult> {
  const {
    problem: { env, inSample },
    settings,
  } = context;
  const program = analyzeProgram(source, env.schema);
  // The row's other cells play the same module.
  const extraFrameCount =
    (estimateTrainingFrames(settings) + settings.evalEpisodes * 100) * seedCount;
  const trained = await trainPolicy(context, program, { extraFrameCount });
  const minEpisodeCount = checkInteger("eval-episodes", settings.evalEpisodes, Infinity);
  const results = await catchDivergence(() =>
    evaluateOnTestSplit(context, trained, { minEpisodeCount }),
  );
  if (!results) throw new DivergedError();
  writePolicy(`${path}.policy.json`, trained.policy);
  return {
    status: "ok",
    ...estimateScores(results),
    weights: countWeights(program.weights),
    ...(inSample && { inSample }),
  };
}

/** A run that was stopped continues from its last complete iteration. */
function searchCell(
  context: RunContext,
  start: Source,
  proposer: Proposer,
  outputDirectory: string,
): Promise<CellResult> {
  let pause: PauseRun | undefined;
  const observedProposer: Proposer = {
    ...proposer,
    async propose(context) {
      try {
        return await proposer.propose(context);
      } catch (error) {
        if (error instanceof PauseRun) pause = error;
        throw error;
      }
    },
  };
  const runSearch = async (directory: RunDirectory): Promise<CellResult> => {
    const { score, metric, inSample } = await runLoopAndSaveStopReason(context, {
      directory,
      proposer: observedProposer,
    });
    if (pause) return { status: "paused", reason: `the run ${pause.message}` };
    if (!score) throw new DivergedError();
    const { size, source } = getIncumbent(directory.readIterations());
    return {
      status: "ok",
      score,
      metric,
      weights: size.weights,
      source,
      ...(inSample && { inSample }),
    };
  };
  if (!isRunDirectory(outputDirectory))
    return createRun(context, { source: start, outputDirectory, proposer }, runSearch);
  const directory = RunDirectory.open(outputDirectory);
  return directory.withLock(() => runSearch(directory));
}
