// Samples states that the policy visits, each with four of its actions: the three best, and a random
// other. Their features are stored as a group, so that their values under other weights cost no lookahead.

import { hasFailed } from "../env/faults";
import { getActionCode, isOver } from "../env/transition";
import { MAX_ACTION_COUNT } from "../generated/layout";
import { CRITIC_SLOTS } from "../generated/program";
import { CRITIC_FEATURE_COUNT, GROUP_BYTES } from "../generated/sizes";
import { reserveBuffer, span } from "../math/buffers";
import { deriveSubkey, getStream, STREAM_BYTES } from "../math/random";
import { beginEpisode, state } from "./episode";
import {
  computeActionValues,
  computeGroupValues,
  copyFeatures,
  evaluateActions,
  getActionCount,
  scratchActionFeatures,
} from "./lookahead";
import { playFrames } from "./rollout";

export const SAMPLING_STREAM = memory.data(STREAM_BYTES, 16);
/** i32[4]: the indices of the last sample's actions in its state's list. Unused lanes repeat the first. */
export const laneIndices = span<i32>(memory.data(16, 16));
const actionValues = span<f32>(reserveBuffer(0, MAX_ACTION_COUNT * 4 + 16));

let groups: usize = 0;
let values: usize = 0;
let sampleCount = 0;
let streamKey: u64 = 0;
let episode: u32 = 0;
let stepCount = 0;
let stepLimit = 0;
let explorationRate: f64 = 0;

export function startSampling(key: u64, capacity: i32, epsilon: f64, maxStepCount: i32): void {
  groups = reserveBuffer(groups, capacity * GROUP_BYTES);
  values = reserveBuffer(values, capacity * 16);
  streamKey = key;
  explorationRate = epsilon;
  stepLimit = maxStepCount;
  sampleCount = episode = stepCount = 0;
  getStream(SAMPLING_STREAM).seed(deriveSubkey(key, u32.MAX_VALUE));
  beginEpisode(deriveSubkey(key, 0), 0);
}

/** Plays about `meanStride` steps, and stores a sample of the state that they reach. */
export function sampleState(meanStride: i32): void {
  let remaining = getStream(SAMPLING_STREAM).between(1, 2 * meanStride - 1);
  while (remaining > 0 && !hasFailed()) {
    const playedCount = playFrames(min(remaining, stepLimit - stepCount), explorationRate);
    remaining -= playedCount;
    stepCount += playedCount;
    if (!isOver(state) && stepCount < stepLimit) continue;
    episode++;
    stepCount = 0;
    beginEpisode(deriveSubkey(streamKey, episode), episode);
  }
  selectLanes();
  const group = groups + sampleCount++ * GROUP_BYTES;
  for (let lane = 0; lane < 4; lane++)
    copyFeatures(group + (lane << 2), scratchActionFeatures, laneIndices[lane]);
}

/** Evaluates the current state's actions, fills `laneIndices`, and returns the count of distinct lanes. */
export function selectLanes(): i32 {
  evaluateActions(state, scratchActionFeatures);
  const actionCount = getActionCount(scratchActionFeatures);
  for (let first = 0; first < actionCount; first += 4)
    v128.store(
      actionValues.address + (first << 2),
      computeActionValues(scratchActionFeatures, first),
    );
  for (let lane = 0; lane < 4; lane++)
    laneIndices[lane] =
      lane < actionCount ? takeBestAction(actionCount, lane == 3) : laneIndices[0];
  return min(actionCount, 4);
}

/** Removes and returns the best remaining action, or any one if `isRandom`. Ties are broken at random. */
function takeBestAction(actionCount: i32, isRandom: bool): i32 {
  let maxValue: f32 = -Infinity;
  let bestIndex = 0;
  let tieCount = 0;
  for (let i = 0; i < actionCount; i++) {
    const value = isRandom ? actionValues[i] * 0 : actionValues[i];
    if (!(value >= maxValue)) continue;
    tieCount = value > maxValue ? 1 : tieCount + 1;
    maxValue = value;
    if (tieCount == 1 || getStream(SAMPLING_STREAM).below(tieCount) == 0) bestIndex = i;
  }
  actionValues[bestIndex] = NaN;
  return bestIndex;
}


@inline
export function getLaneAction(lane: i32): i32 {
  return getActionCode(scratchActionFeatures, laneIndices[lane]);
}

/** Returns the address of f32[sampleCount][4]: the samples' values under the current weights. */
export function computeSampleValues(): usize {
  for (let i = 0; i < sampleCount; i++)
    v128.store(values + (i << 4), computeGroupValues(groups + i * GROUP_BYTES));
  return values;
}

/** Returns the largest root mean square of a feature's nonzero samples, or of its reciprocal. */
export function measureFeatureScale(): f64 {
  let scale: f64 = 1;
  for (let i = 0; i < CRITIC_FEATURE_COUNT; i++) {
    let squareSum: f64 = 0;
    let count: f64 = 0;
    for (let sample = 0; sample < sampleCount; sample++) {
      const feature = <f64>(
        load<f32>(groups + sample * GROUP_BYTES + span<i32>(CRITIC_SLOTS)[i] * 16)
      );
      squareSum += feature * feature;
      count += f64(feature != 0);
    }
    if (count > 0) scale = max(scale, sqrt(max(squareSum / count, count / squareSum)));
  }
  return scale;
}
