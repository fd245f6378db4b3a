// The results of a policy's episodes, and statistics on them. The task is the unit of every interval
// and paired test, because episodes of one task are not independent.

import { computePassAtK, type PassRates } from "../../util/pass-rates.ts";
import {
  computeMean,
  computeSum,
  estimateDifference,
  estimateMean,
  hasInterval,
  type MetricScore,
  type Score,
} from "../../util/statistics.ts";
import type { EpisodeStreamId } from "../../wasm/episode-stream.ts";

/** Which episodes to play, and how. */
export interface EpisodeOptions {
  stream: EpisodeStreamId;
  episodeCount: number;
  firstEpisode?: number;
  /** Plays each of those episodes' tasks this many times, with different random numbers. */
  repeatCount?: number;
  /** The probability of a uniformly random legal action. */
  epsilon?: number;
  /** Truncates each episode, or each attempt of a trial on average, after this many steps. */
  maxStepCount?: number;
  /** The count of transitions that the instance keeps. */
  historyCapacity?: number;
}

/** An entry for each episode. Under the meta learner an episode is a whole trial. */
export interface EpisodeResults {
  /** Equal for episodes of one task. */
  taskIds: Float64Array;
  returns: Float64Array;
  lengths: Float64Array;
  /** The attempt that won, counting from 1, or 0. */
  wins: Float64Array;
  /** Equal for trials whose first attempts had the same observations and actions. */
  pathHashes: BigUint64Array;
  /** The manifest's metric, if it applies. Otherwise `metrics` is empty. */
  metricName?: string;
  metrics: Float64Array;
  /** True if no episode had a supplied task or drew a random number, so that the mean is exact. */
  isDeterministic: boolean;
}

/**
 * Returns one value for each task, with the mean of `values` and the variance that the cluster-robust
 * estimator gives it. If all tasks have equally many episodes, these are the tasks' means.
 */
function reduceToTasks(values: Float64Array, taskIds: Float64Array): Float64Array {
  const mean = computeMean(values);
  const residuals = new Map<number, number>();
  for (const [i, id] of taskIds.entries())
    residuals.set(id, (residuals.get(id) ?? 0) + values[i] - mean);
  if (residuals.size === values.length) return values;
  return Float64Array.from(
    residuals.values(),
    (sum) => mean + (sum * residuals.size) / values.length,
  );
}

export function countDistinctTasks({ taskIds }: EpisodeResults): number {
  return new Set(taskIds).size;
}

export function estimateReturn({ returns, taskIds, isDeterministic }: EpisodeResults): Score {
  const score = estimateMean(reduceToTasks(returns, taskIds), { isExact: isDeterministic });
  return { ...score, mean: computeMean(returns) };
}

/** Returns the mean return, and the mean of the manifest's metric if there is one. */
export function estimateScores(results: EpisodeResults): { score: Score; metric?: MetricScore } {
  const { metricName: name, metrics } = results;
  const score = estimateReturn(results);
  if (name === undefined) return { score };
  const returns = metrics.map((value) => (Number.isFinite(value) ? value : Number.NaN));
  return { score, metric: { name, ...estimateReturn({ ...results, returns }) } };
}

/** Returns the difference `a` minus `b` on each task. Both must have played the same episodes. */
function computeTaskDifferences(a: EpisodeResults, b: EpisodeResults): Float64Array {
  return reduceToTasks(
    a.returns.map((value, i) => value - b.returns[i]),
    a.taskIds,
  );
}

/** Estimates `a` minus `b`. `tail` is the probability on each side of the interval. */
export function estimateReturnDifference(
  a: EpisodeResults,
  b: EpisodeResults,
  tail = 0.025,
): Score {
  const isExact = a.isDeterministic && b.isDeterministic;
  return estimateDifference(computeTaskDifferences(a, b), { tail, isExact });
}

/**
 * Returns true if `candidate` exceeds `baseline` in a one-sided paired test at `alpha`. Differences
 * that are all equal have no interval, so they take the sign test.
 */
export function isSignificantGain(
  candidate: EpisodeResults,
  baseline: EpisodeResults,
  alpha: number,
): boolean {
  const difference = estimateReturnDifference(candidate, baseline, alpha);
  if (hasInterval(difference)) return difference.low > 0;
  return difference.mean > 0 && 0.5 ** computeTaskDifferences(candidate, baseline).length < alpha;
}

/** Returns `results` with each episode as a unit, for a test on the random numbers of fixed tasks. */
export function ungroupEpisodes(results: EpisodeResults): EpisodeResults {
  return { ...results, taskIds: results.taskIds.map((_, i) => i) };
}

export function estimatePassRates(results: EpisodeResults, attemptCount: number): PassRates {
  return computePassAtK([...results.wins], attemptCount, countDistinctTasks(results));
}

export function computeWinRate({ wins }: EpisodeResults): number {
  return computeMean(wins.map(Math.sign));
}

export function countFrames({ lengths }: EpisodeResults): number {
  return computeSum(lengths);
}

export function concatenateResults(parts: EpisodeResults[]): EpisodeResults {
  const concatenate = (
    key: Exclude<keyof EpisodeResults, "isDeterministic" | "metricName">,
  ): ArrayBuffer =>
    new Uint8Array(Buffer.concat(parts.map((part) => new Uint8Array(part[key].buffer)))).buffer;
  return {
    taskIds: new Float64Array(concatenate("taskIds")),
    returns: new Float64Array(concatenate("returns")),
    lengths: new Float64Array(concatenate("lengths")),
    wins: new Float64Array(concatenate("wins")),
    pathHashes: new BigUint64Array(concatenate("pathHashes")),
    metricName: parts[0]?.metricName,
    metrics: new Float64Array(concatenate("metrics")),
    isDeterministic: parts.every(({ isDeterministic }) => isDeterministic),
  };
}
