// Plays episodes with fixed weights, in one instance.

import { defineJob, type JobInput } from "../../executor/job.ts";
import { openEpisodeStream } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { playInBatches } from "./batched-play.ts";
import type { EpisodeOptions, EpisodeResults } from "./results.ts";

export interface PlayInput extends EpisodeOptions {
  weights: Float32Array;
  /** In a module with candidate features: those that fill its extra features. */
  features?: number[];
}

/** The fields of EpisodeRecord in assembly/learn/rollout.ts, of eight bytes each. */
const RECORD = {
  episodeReturn: 0,
  length: 1,
  winningAttempt: 2,
  taskIndex: 3,
  pathHash: 4,
  metric: 5,
};
const RECORD_WORDS = 6;

export const playEpisodesJob = defineJob("playEpisodes", playEpisodes);
export const generateTasksJob = defineJob("generateTasks", generateTasks);

/** A task id is the index of a supplied task, or for a generated task -1 minus its episode number. */
export function playEpisodes(instance: ModuleInstance, input: PlayInput): EpisodeResults {
  const { stream, episodeCount, firstEpisode = 0, repeatCount = 1, epsilon = 0 } = input;
  const [batched] = playInBatches(instance, [() => loadWeights(instance, input)], input) ?? [];
  if (batched instanceof Error) throw batched;
  if (batched) return batched;
  loadWeights(instance, input);
  const address = instance.call((exports) => {
    exports.setHistoryCapacity(input.historyCapacity ?? 0);
    return exports.startEpisodes({
      key: openEpisodeStream(instance, stream),
      firstEpisode,
      taskCount: episodeCount,
      repeatCount,
      epsilon,
      maxStepCount: input.maxStepCount ?? instance.info.moveLimit,
    });
  });
  instance.runInSlices((exports, frameCount) => exports.playEpisodes(frameCount));
  const count = episodeCount * repeatCount;
  const floats = instance.getFloat64s(address, count * RECORD_WORDS);
  const words = new BigUint64Array(floats.buffer, floats.byteOffset, floats.length);
  const readField = (offset: number): Float64Array =>
    new Float64Array(count).map((_, i) => floats[i * RECORD_WORDS + offset]);
  const taskIds = readField(RECORD.taskIndex).map((index, i) =>
    index >= 0 ? index : -1 - firstEpisode - Math.floor(i / repeatCount),
  );
  return {
    taskIds,
    returns: readField(RECORD.episodeReturn),
    lengths: readField(RECORD.length),
    wins: readField(RECORD.winningAttempt),
    pathHashes: new BigUint64Array(instance.info.trials ? count : 0).map(
      (_, i) => words[i * RECORD_WORDS + RECORD.pathHash],
    ),
    metricName: instance.info.metricName,
    metrics: instance.info.metricName ? readField(RECORD.metric) : new Float64Array(),
    isDeterministic:
      taskIds.every((id) => id < 0) && Boolean(instance.exports.isLastEpisodeDeterministic()),
  };
}

export function loadWeights(
  instance: ModuleInstance,
  { weights, features }: Pick<PlayInput, "weights" | "features">,
): void {
  instance.weights.set(weights);
  if (features?.length)
    instance
      .getInt32s(instance.exports.getActiveCandidatesAddress(), features.length)
      .set(features);
}

/** Returns the initial states of a stream's first episodes, concatenated. */
export function generateTasks(
  instance: ModuleInstance,
  { stream, taskCount }: JobInput & { taskCount: number },
): Uint8Array {
  const { stateBytes } = instance.info;
  const states = new Uint8Array(taskCount * stateBytes);
  const key = openEpisodeStream(instance, stream);
  instance.exports.setHistoryCapacity(0);
  for (let i = 0; i < taskCount; i++) {
    instance.call((exports) => exports.beginEpisode(exports.deriveSubkey(key, i), i));
    states.set(
      instance.getBytes(instance.exports.getCurrentStateAddress(), stateBytes),
      i * stateBytes,
    );
    instance.onSlice();
  }
  return states;
}
