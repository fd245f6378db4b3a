// How a round labels actions and how large its terms may be. The rounds vary these, so that one
// setting's plateau does not end the search.

import { MAX_TERM_SIZE } from "./grammar/mutate.ts";
import type { DatasetOptions } from "./screening/dataset.ts";

/** The rollouts' horizons, which the rounds take in turn. */
const HORIZONS = {
  /** A rollout can finish these. */
  shortEpisodes: [600, 96, 600, 24],
  longEpisodes: [24, 96, 24, 600],
  /** These last until the policy fails, so a later reward has little to do with the action. */
  openEpisodes: [24, 24, 24, 96],
};
/** Episodes are open if their mean length is under this fraction of the move limit, and this is high. */
const MAX_OPEN_FRACTION = 0.05;
const MIN_OPEN_LIMIT = 5000;
/** The most steps between samples, on average. Each sample may be followed by a random action, so in open episodes more of them are near a failure. */
const MAX_STRIDES = { open: 3, other: 24 };
/** Large terms fit a poor policy's data by chance, so the limit starts here and grows by 1 each round. */
const INITIAL_TERM_SIZE = 7;
/** After a failure, every other round plays some random actions, to meet states that the parent avoids. */
const PLATEAU_EPSILON = 0.03;
/** From this round on, every other one also tunes more terms than a program may have. */
const FIRST_WIDE_ROUND = 4;

interface Episodes {
  meanLength: number;
  moveLimit: number;
}

export function areEpisodesOpen({ meanLength, moveLimit }: Episodes): boolean {
  return moveLimit >= MIN_OPEN_LIMIT && meanLength < MAX_OPEN_FRACTION * moveLimit;
}

export function selectStrategy(
  progress: Episodes & { roundCount: number; failureCount: number; isAboveRandom: boolean },
): Pick<DatasetOptions, "horizon" | "epsilon" | "maxStride" | "maxTermSize"> & {
  isWide: boolean;
} {
  const { roundCount, meanLength, failureCount, isAboveRandom } = progress;
  const isOpen = areEpisodesOpen(progress);
  const { shortEpisodes, longEpisodes, openEpisodes } = HORIZONS;
  const horizons = isOpen
    ? openEpisodes
    : meanLength <= shortEpisodes[0]
      ? shortEpisodes
      : longEpisodes;
  return {
    horizon: Math.min(horizons[(roundCount - 1) % horizons.length], Math.ceil(4 * meanLength)),
    epsilon: failureCount % 2 === 0 ? 0 : isAboveRandom ? PLATEAU_EPSILON : 1,
    isWide: roundCount >= FIRST_WIDE_ROUND && roundCount % 2 === 0,
    maxStride: isOpen ? MAX_STRIDES.open : MAX_STRIDES.other,
    maxTermSize: Math.min(MAX_TERM_SIZE, INITIAL_TERM_SIZE + roundCount - 1),
  };
}
