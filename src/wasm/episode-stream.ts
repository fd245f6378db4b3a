// Identifies the episodes that a job plays, and reads back their transitions.

import type { ModuleInstance } from "./instance.ts";

/** The splits are disjoint. Only selection scores choose between programs or reach a prompt. */
const SPLIT_INDICES = { training: 0, selection: 1, test: 2 } as const;

export interface EpisodeStreamId {
  seed: number;
  split: keyof typeof SPLIT_INDICES;
  /** Streams of one split with different paths share no random numbers. */
  path?: number[];
}

/** The first element of a path in the training split. */
export const TRAINING_STREAMS = { td: 0, polish: 1, check: 2, search: 3, evidence: 4 } as const;
/** The first element of a path in the selection split. Seeds are ranked on the empty path. */
export const SELECTION_STREAMS = {
  score: 0,
  pairedTest: 1,
  ablation: 2,
  gammaTraj: 3,
  polish: 4,
} as const;

export function deriveSubstream(stream: EpisodeStreamId, ...path: number[]): EpisodeStreamId {
  return { ...stream, path: [...(stream.path ?? []), ...path] };
}

/**
 * Returns the stream's random key, and sets the task at which its episodes start. Streams with a path
 * start at different tasks, so that short streams together cover a long list.
 */
export function openEpisodeStream(
  { exports }: ModuleInstance,
  { seed, split, path = [] }: EpisodeStreamId,
): bigint {
  // Negative indices keep a substream's key apart from the keys of episodes, which count up from 0.
  const key = path.reduce(
    (parent, index) => exports.deriveSubkey(parent, -2 - index),
    exports.deriveSplitKey(seed, SPLIT_INDICES[split]),
  );
  exports.setTaskOffset(path.length > 0 ? getTaskOffset(key) : 0);
  return key;
}

/** The key of an episode of the test set, as `twoloops eval` numbers them. */
export function getTestEpisodeKey(instance: ModuleInstance, seed: number, episode: number): bigint {
  return instance.exports.deriveSubkey(
    openEpisodeStream(instance, { seed, split: "test" }),
    episode,
  );
}

export function getTaskOffset(streamKey: bigint): number {
  return Number(BigInt.asUintN(31, streamKey));
}

/** A state and its successor, which also holds the action and the reward. */
export interface StoredTransition {
  before: Uint8Array;
  after: Uint8Array;
}

/** Returns the last `maxCount` transitions in the instance's history, oldest first. */
export function readHistory(instance: ModuleInstance, maxCount: number): StoredTransition[] {
  const length = Math.min(maxCount, instance.exports.getHistoryLength());
  return Array.from({ length }, (_, i) => {
    const [before, after] = instance.getInt32s(
      instance.exports.getTransitionAddress(length - 1 - i),
      2,
    );
    return { before: instance.copyState(before), after: instance.copyState(after) };
  });
}
