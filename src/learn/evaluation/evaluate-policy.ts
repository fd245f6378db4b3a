// Scores a policy: the one path from weights to episode results, on all threads.

import { countTasks, getTaskSet, type Problem, type Split } from "../../env/problem.ts";
import type { CompiledModule } from "../../executor/runtime.ts";
import { createStreamId, type RunContext } from "../context.ts";
import { type PlayInput, playEpisodesJob } from "./job.ts";
import { concatenateResults, type EpisodeResults } from "./results.ts";

const MAX_EPISODES_PER_JOB = 100_000;

/** A module, and weights in its layout. */
export interface LoadedPolicy<Compiled extends CompiledModule = CompiledModule> {
  compiled: Compiled;
  weights: Float32Array;
  /** In a module with candidate features: those that fill its extra features. */
  features?: number[];
}

export async function evaluatePolicy(
  { runtime }: Pick<RunContext, "runtime">,
  { compiled, weights, features }: LoadedPolicy,
  options: Omit<PlayInput, "weights" | "historyCapacity">,
): Promise<EpisodeResults> {
  const { stream, episodeCount, firstEpisode = 0, repeatCount = 1 } = options;
  const batchSize = Math.ceil(
    Math.min(MAX_EPISODES_PER_JOB / repeatCount, episodeCount / runtime.executor.threadCount),
  );
  const parts = await Promise.all(
    Array.from({ length: Math.ceil(episodeCount / batchSize) }, (_, i) =>
      runtime.runJob(playEpisodesJob, compiled, {
        ...options,
        weights,
        features,
        firstEpisode: firstEpisode + i * batchSize,
        episodeCount: Math.min(batchSize, episodeCount - i * batchSize),
      }),
    ),
  );
  return mergeEqualTasks(concatenateResults(parts), compiled.problem, stream.split);
}

/** Returns a job's `results` with one task id for all supplied tasks of equal content. */
function mergeEqualTasks(results: EpisodeResults, problem: Problem, split: Split): EpisodeResults {
  const tasks = getTaskSet(problem, split);
  return tasks
    ? { ...results, taskIds: results.taskIds.map((index) => tasks.ids[index] ?? index) }
    : results;
}

/** Plays at least `minEpisodeCount` test episodes, and every supplied test task equally often. */
export function evaluateOnTestSplit(
  context: RunContext,
  policy: LoadedPolicy,
  { minEpisodeCount = context.settings.evalEpisodes, epsilon = 0 } = {},
): Promise<EpisodeResults> {
  const taskCount = countTasks(policy.compiled.problem, "test") ?? 1;
  return evaluatePolicy(context, policy, {
    stream: createStreamId(context, "test"),
    episodeCount: Math.ceil(minEpisodeCount / taskCount) * taskCount,
    epsilon,
  });
}
