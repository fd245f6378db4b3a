// The default replay: a transition's successors are sampled once, when it is stored, and only their
// features are kept. The same samples serve to pick the next action. A record is
//
//   | the next state's action features | the features of the action taken, for each sample | reward, discount |

import { GROUP_BYTES } from "../generated/sizes";
import { reserveBuffer } from "../math/buffers";
import { storeTransposed } from "../math/lanes";
import {
  discounts,
  sampleIndices,
  nextActionFeatures,
  sampledIndices,
  rewards,
  rowCount,
  chosenActionFeatures,
} from "./batch";
import { ACTION_FEATURES_BYTES, getFeatureAddress } from "./lookahead";

const CHOSEN_FEATURE_BYTES: usize = GROUP_BYTES >> 2;
const OUTCOME_OFFSET: usize = ACTION_FEATURES_BYTES + CHOSEN_FEATURE_BYTES;
export const RECORD_BYTES: usize = (OUTCOME_OFFSET + 8 + 15) & ~15;

let records: usize = 0;
let capacity = 0;
let stored = 0;
let nextIndex = 0;

export function startCache(size: i32): void {
  capacity = size;
  stored = nextIndex = 0;
  records = reserveBuffer(records, size * RECORD_BYTES);
}

/** Stores a transition, and returns where the caller is to put the next state's action features. */
@inline
export function cacheTransition(
  actionFeatures: usize,
  actionIndex: i32,
  reward: f32,
  discount: f32,
): usize {
  const record = records + nextIndex * RECORD_BYTES;
  if (++nextIndex == capacity) nextIndex = 0;
  if (stored < capacity) stored++;
  const lane = getFeatureAddress(actionFeatures, actionIndex);
  for (let offset: usize = 0; offset < CHOSEN_FEATURE_BYTES; offset += 4) {
    store<u32>(record + offset, load<u32>(lane + (offset << 2)), ACTION_FEATURES_BYTES);
  }
  store<f32>(record, reward, OUTCOME_OFFSET);
  store<f32>(record, discount, OUTCOME_OFFSET + 4);
  return record;
}

export function fillFromCache(): void {
  sampleIndices(stored);
  const first = records;
  for (let row = 0, count = rowCount; row < count; row += 4) {
    const offset = row << 2;
    const recordAddresses = i32x4.add(
      i32x4.splat(first),
      i32x4.mul(v128.load(sampledIndices.address + offset), i32x4.splat(RECORD_BYTES)),
    );
    v128.store(nextActionFeatures.address + offset, recordAddresses);
    const a = first + sampledIndices[row] * RECORD_BYTES;
    const b = first + sampledIndices[row + 1] * RECORD_BYTES;
    const c = first + sampledIndices[row + 2] * RECORD_BYTES;
    const d = first + sampledIndices[row + 3] * RECORD_BYTES;
    const group = chosenActionFeatures + (row >> 2) * GROUP_BYTES;
    for (let feature: usize = 0; feature < CHOSEN_FEATURE_BYTES; feature += 16) {
      storeTransposed(
        group + (feature << 2),
        v128.load(a + feature, ACTION_FEATURES_BYTES),
        v128.load(b + feature, ACTION_FEATURES_BYTES),
        v128.load(c + feature, ACTION_FEATURES_BYTES),
        v128.load(d + feature, ACTION_FEATURES_BYTES),
      );
    }
    const ab = v128.load64_lane(b, v128.load64_zero(a, OUTCOME_OFFSET), 1, OUTCOME_OFFSET);
    const cd = v128.load64_lane(d, v128.load64_zero(c, OUTCOME_OFFSET), 1, OUTCOME_OFFSET);
    v128.store(rewards.address + offset, v128.shuffle<f32>(ab, cd, 0, 2, 4, 6));
    v128.store(discounts.address + offset, v128.shuffle<f32>(ab, cd, 1, 3, 5, 7));
  }
}
