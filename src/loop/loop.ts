// The outer loop. All that it knows is in the run directory's complete iterations, so starting a run and
// resuming one are the same thing.

import type { Weights } from "../dsl/weights.ts";
import { createDeadline, type RunContext, withDeadline } from "../learn/context.ts";
import { createPolicy, type Policy } from "../store/policy.ts";
import {
  getCandidate,
  getIncumbent,
  type IterationRecord,
  listArchive,
  type TrainedCandidate,
} from "../store/records.ts";
import type { RunDirectory } from "../store/run-directory.ts";
import { UserError } from "../util/errors.ts";
import { type MetricScore, reviveScoreBounds, type Score } from "../util/statistics.ts";
import {
  addTestScore,
  countInterimEpisodes,
  runFirstIteration,
  runNextIteration,
} from "./iterate.ts";
import { addModuleExtras, PauseRun, type Proposer } from "./proposer.ts";

export type ProgressEvent =
  | { type: "start"; dir: string; iterations: number | undefined }
  | { type: "stage"; iteration: number; stage: string }
  | { type: "notice"; message: string }
  | { type: "iteration"; summary: IterationSummary };

/** An iteration in brief: its best program, and what became of it. */
export interface IterationSummary {
  index: number;
  /** "ok" if a program was trained; otherwise why the last one was not, or "none". */
  status: string;
  source: string | null;
  weights: Weights | null;
  score: Score | null;
  metric?: MetricScore;
  selection: Score | null;
  /** Its best seed's TD: the selection score before polish, and the last ten training episodes. */
  beforePolish: number | null;
  lastTen: number | null;
  size: number | null;
  origin: string | null;
  candidates: number;
  promoted: boolean;
  reason: string;
  /** The paired gain over the incumbent on selection episodes, which decided `promoted`. */
  gain?: Score;
  /** The id of the champion afterwards. */
  champion: string;
  seconds: number;
}

export interface RunResult {
  dir: string;
  /** The champion's greedy return on test episodes. */
  score: Score | null;
  /** The manifest's metric on those episodes. */
  metric?: MetricScore;
  /** True if the tasks were too few to split, so that `score` is a training score. */
  inSample: boolean;
  /** Under the meta learner: the share of test trials won within 1, 2... attempts. */
  passAt?: number[];
  policy: Policy;
  iterations: IterationSummary[];
  /** The best program with each count of learned numbers. */
  archive: {
    id: string;
    size: number;
    score: Score | null;
    selection: Score;
    source: string;
    weights: Weights;
  }[];
  /** Why it ended. */
  stopped: string;
}

function summarizeIteration(record: IterationRecord): IterationSummary {
  const { index, versions, verdict, champion, seconds } = record;
  const leader = versions.find(({ id }) => id === record.leader) as TrainedCandidate | undefined;
  const shown = leader ?? versions.at(-1);
  return {
    index,
    status: shown?.status ?? "none",
    source: shown?.source ?? null,
    weights: leader?.weights ?? null,
    score: leader?.score ?? null,
    ...(leader?.metric && { metric: leader.metric }),
    selection: leader?.selection ?? null,
    beforePolish: leader?.td.selection ?? null,
    lastTen: leader?.td.lastTen ?? null,
    size: leader?.size.weights ?? null,
    origin: shown?.origin ?? null,
    candidates: versions.length,
    promoted: verdict.promoted,
    reason: verdict.reason,
    ...(verdict.difference && { gain: verdict.difference }),
    champion,
    seconds,
  };
}

export interface LoopOptions {
  directory: RunDirectory;
  proposer: Proposer;
  onProgress?: (event: ProgressEvent) => void;
  /** The value of `performance.now()` from which the time limit counts. */
  startTime?: number;
}

const DEFAULT_ITERATION_COUNT = 5;
/** Under a shorter time limit the starting program may still take this long, so that there is a result. */
const MIN_START_SECONDS = 5;

export async function runLoop(plainContext: RunContext, options: LoopOptions): Promise<RunResult> {
  const { directory, proposer, onProgress = () => {}, startTime = performance.now() } = options;
  const context = addModuleExtras(plainContext, proposer, directory.run.start);
  const { problem, settings, runtime } = context;
  const {
    iterations = proposer.converges ? undefined : DEFAULT_ITERATION_COUNT,
    timeLimit = Infinity,
  } = settings;
  const history = directory.readIterations();
  const toPolicy = ({ source, weights }: TrainedCandidate): Policy =>
    createPolicy(problem.env, source, weights, settings);
  const limitTo = (seconds: number): RunContext =>
    withDeadline(context, createDeadline(startTime + seconds * 1000));
  let timed = limitTo(history.length === 0 ? Math.max(timeLimit, MIN_START_SECONDS) : timeLimit);
  const isTimedOut = (): boolean =>
    Boolean(timed.runtime.signal?.aborted && !runtime.signal?.aborted);

  onProgress({ type: "start", dir: directory.dir, iterations });
  for (const record of history)
    onProgress({ type: "iteration", summary: summarizeIteration(record) });
  let stopped = findStopReason(context, history, iterations);
  try {
    while (!stopped) {
      timed.runtime.signal?.throwIfAborted();
      const index = history.length;
      const iterationStartTime = performance.now();
      const onPhase = (stage: string): void =>
        onProgress({ type: "stage", iteration: index, stage });
      const iteration = await (index === 0 ? runFirstIteration : runNextIteration)(timed, {
        proposer,
        history,
        directory,
        onPhase,
      });
      // Through JSON, so that later iterations see exactly what a resumed run would.
      const seconds = Math.round(performance.now() - iterationStartTime) / 1000;
      const record: IterationRecord = JSON.parse(
        JSON.stringify({ ...iteration, seconds }),
        reviveScoreBounds,
      );
      history.push(record);
      directory.saveIteration(
        record,
        record.leader ? toPolicy(getCandidate(history, record.leader)) : undefined,
      );
      if (record.verdict.promoted) directory.saveBest(toPolicy(getIncumbent(history)));
      onProgress({ type: "iteration", summary: summarizeIteration(record) });
      stopped = findStopReason(context, history, iterations);
      timed = limitTo(timeLimit);
    }
  } catch (error) {
    if (!isTimedOut() && !(error instanceof PauseRun)) throw error;
    stopped =
      error instanceof PauseRun ? error.message : `reached the time limit of ${timeLimit} s`;
  }
  if (history.length === 0) {
    throw new UserError(`the run ${stopped} before its starting program was trained`, {
      help: `continue with a higher limit: twoloops resume ${directory.dir} --time-limit SECONDS`,
    });
  }

  const incumbent = getIncumbent(history);
  const policy = toPolicy(incumbent);
  directory.saveBest(policy);
  const archive = listArchive(history);
  const scoring = archive.map(async (candidate) => {
    const interimCount = countInterimEpisodes(context, candidate);
    const episodeCount = candidate === incumbent ? settings.evalEpisodes : interimCount;
    if (!candidate.score || episodeCount > interimCount)
      await addTestScore(timed, candidate, episodeCount);
  });
  await Promise.all(scoring).catch((error) => {
    if (!isTimedOut()) throw error;
  });
  return {
    dir: directory.dir,
    score: incumbent.score ?? null,
    ...(incumbent.metric && { metric: incumbent.metric }),
    inSample: problem.inSample,
    passAt: incumbent.passes?.passAt,
    policy,
    iterations: history.map(summarizeIteration),
    archive: archive.map(({ id, size, score = null, selection, source, weights }) => ({
      id,
      size: size.weights,
      score,
      selection,
      source,
      weights,
    })),
    stopped,
  };
}

function findStopReason(
  { settings: { target } }: RunContext,
  history: IterationRecord[],
  iterations = Infinity,
): string | undefined {
  if (history.length === 0) return undefined;
  if (target !== undefined && getIncumbent(history).selection.mean >= target)
    return `reached the target of ${target}`;
  return (
    history[history.length - 1].stop ??
    (history.length > iterations
      ? `finished ${iterations} iteration${iterations === 1 ? "" : "s"}`
      : undefined)
  );
}
