// Lookahead: from a state to the features and values of its actions.
//
// A block holds the features of four successors, one to a lane, so a value is computed for four
// actions at once. A group is the SAMPLE_COUNT blocks of the same four actions. A state's action features are its
// action list (if the rules give one) followed by its groups:
//
//   | count, codes... | actions 0-3: sample 0, sample 1... | actions 4-7: sample 0, sample 1... | ...

import {
  ACTION_CODE_COUNT,
  CHANGING_BYTES,
  HAS_LOOKAHEAD,
  MAX_ACTION_COUNT,
} from "../generated/layout";
import { computeFeatures, value } from "../generated/program";
import {
  BLOCK_BYTES,
  GROUP_BYTES,
  READS_SUCCESSOR,
  REPLACES_SCALARS,
  PLAN_DEPTH,
  PLAYS_TRIALS,
  SAMPLE_COUNT,
} from "../generated/sizes";
import { reserveBuffer } from "../math/buffers";
import { maskFiniteLanes, maskFirstLanes, splatF32, broadcastMax } from "../math/lanes";
import { Random, getStream } from "../math/random";
import { sampleActionIndex, temperature } from "../meta/softmax";
import { reduceMin } from "../features/reduce";
import { fail, NOT_FINITE } from "../env/faults";
import {
  ACTION_LIST_BYTES,
  getActionCode,
  simulateSuccessor,
  listActions,
  LISTS_ACTIONS,
  setLookaheadRoot,
} from "../env/transition";
import { EXPLORATION_STREAM, LOOKAHEAD_STREAM } from "./episode";
import { planAction } from "./planning";
import { simulateAndExtractFeatures, SCRATCH_STREAM, copyToScratch } from "./scalar-replaced";

export const ACTION_FEATURES_BYTES: usize =
  ACTION_LIST_BYTES + ((MAX_ACTION_COUNT + 3) >> 2) * GROUP_BYTES;
/** The rules are skipped for a program that reads only the state before the move, and the action. */
const SIMULATES = HAS_LOOKAHEAD && READS_SUCCESSOR;
/** A buffer for one successor of every action. */
const SUCCESSORS_BYTES: usize = SIMULATES ? MAX_ACTION_COUNT * CHANGING_BYTES : 0;

/** The last sample of every action's successor, unless scalars are replaced. */
export const successors = reserveBuffer(0, SUCCESSORS_BYTES);
/** Action features for a caller that has no buffer of its own. */
export const scratchActionFeatures = reserveBuffer(0, ACTION_FEATURES_BYTES);


@inline
export function getActionCount(actionFeatures: usize): i32 {
  return LISTS_ACTIONS ? load<i32>(actionFeatures) : ACTION_CODE_COUNT;
}

/** Where action number `index` has its lane in the first block of its group. */
@inline
export function getFeatureAddress(actionFeatures: usize, index: i32): usize {
  return actionFeatures + ACTION_LIST_BYTES + (index >> 2) * GROUP_BYTES + ((index & 3) << 2);
}

/** Copies the features of action number `index` to the group's lane at `lane`. */
@inline
export function copyFeatures(lane: usize, actionFeatures: usize, index: i32): void {
  const source = getFeatureAddress(actionFeatures, index);
  for (let offset: usize = 0; offset < GROUP_BYTES; offset += 16)
    store<u32>(lane + offset, load<u32>(source + offset));
}

/** The codes of the actions in `actionFeatures`, for `computeFeatures`; 0 stands for 0, 1, 2... */
@inline
export function getActionCodesAddress(actionFeatures: usize): usize {
  return LISTS_ACTIONS ? actionFeatures + 4 : 0;
}

/** The lookahead stream. Between `openLookahead` and `closeLookahead`, it may be a scratch copy. */
@inline
function getLookaheadStream(): Random {
  return getStream(REPLACES_SCALARS ? SCRATCH_STREAM : LOOKAHEAD_STREAM);
}


@inline
export function openLookahead(): void {
  if (REPLACES_SCALARS) getLookaheadStream().copyFrom(getStream(LOOKAHEAD_STREAM));
}


@inline
export function closeLookahead(): void {
  if (REPLACES_SCALARS) getStream(LOOKAHEAD_STREAM).copyFrom(getLookaheadStream());
}

/** Samples a successor of the action whose code is at `code`, and puts its features in `lane`. */
@inline
export function expandAction(before: usize, code: usize, lane: usize): void {
  getLookaheadStream().dropCoins();
  if (REPLACES_SCALARS) {
    copyToScratch(before);
    simulateAndExtractFeatures(load<i32>(code), lane);
    return;
  }
  setLookaheadRoot(before);
  if (SIMULATES) simulateSuccessor(successors, before, load<i32>(code), getLookaheadStream());
  computeFeatures(before, successors, code, 1, lane);
}

/** The same for every action that `actionFeatures` lists. `block` is the sample's offset in a group. */
@inline
export function expandAllActions(before: usize, actionFeatures: usize, block: usize): void {
  const count = getActionCount(actionFeatures);
  getLookaheadStream().dropCoins();
  if (!REPLACES_SCALARS) {
    if (SIMULATES) simulateAllSuccessors(before, actionFeatures);
    computeFeatures(
      before,
      successors,
      getActionCodesAddress(actionFeatures),
      count,
      getFeatureAddress(actionFeatures, 0) + block,
    );
    return;
  }
  copyToScratch(before);
  if (!LISTS_ACTIONS && ACTION_CODE_COUNT <= 4) {
    // Spelled out, each action is a constant that the rules are specialised on, and what the
    // successors have in common is computed once.
    simulateAndExtractFeatures(0, getFeatureAddress(actionFeatures, 0) + block);
    if (ACTION_CODE_COUNT > 1)
      simulateAndExtractFeatures(1, getFeatureAddress(actionFeatures, 1) + block);
    if (ACTION_CODE_COUNT > 2)
      simulateAndExtractFeatures(2, getFeatureAddress(actionFeatures, 2) + block);
    if (ACTION_CODE_COUNT > 3)
      simulateAndExtractFeatures(3, getFeatureAddress(actionFeatures, 3) + block);
  } else {
    for (let i = 0; i < count; i++)
      simulateAndExtractFeatures(
        getActionCode(actionFeatures, i),
        getFeatureAddress(actionFeatures, i) + block,
      );
  }
}

function simulateAllSuccessors(before: usize, actionFeatures: usize): void {
  setLookaheadRoot(before);
  for (
    let i = 0, destination = successors, count = getActionCount(actionFeatures);
    i < count;
    i++, destination += CHANGING_BYTES
  ) {
    simulateSuccessor(destination, before, getActionCode(actionFeatures, i), getLookaheadStream());
  }
}

/** Fills `actionFeatures` for `state`. */
export function evaluateActions(state: usize, actionFeatures: usize): void {
  listActions(state, actionFeatures);
  lookAhead(state, actionFeatures);
}

function lookAhead(state: usize, actionFeatures: usize): void {
  openLookahead();
  if (SAMPLE_COUNT == 1) expandAllActions(state, actionFeatures, 0);
  else
    for (let offset: usize = 0; offset < GROUP_BYTES; offset += BLOCK_BYTES)
      expandAllActions(state, actionFeatures, offset);
  closeLookahead();
}

/** The values of a group's four actions: the mean over its samples. */
@inline
export function computeGroupValues(group: usize): v128 {
  if (SAMPLE_COUNT == 1) return value(group);
  let total = splatF32(0);
  for (let offset: usize = 0; offset < GROUP_BYTES; offset += BLOCK_BYTES) {
    total = f32x4.add(total, value(group + offset));
  }
  return f32x4.mul(total, splatF32(1 / <f32>SAMPLE_COUNT));
}

/** Like `computeGroupValues` for the four actions from `first` on, with minus infinity past the last. */
@inline
export function computeActionValues(actionFeatures: usize, first: i32): v128 {
  const values = computeGroupValues(getFeatureAddress(actionFeatures, first));
  if (!LISTS_ACTIONS && ACTION_CODE_COUNT % 4 == 0) return values;
  return v128.bitselect(
    values,
    splatF32(-Infinity),
    maskFirstLanes(getActionCount(actionFeatures) - first),
  );
}

/** A vector whose largest lane is the best action's value. */
@inline
export function computeMaxValues(actionFeatures: usize): v128 {
  if (MAX_ACTION_COUNT <= 4) return computeActionValues(actionFeatures, 0);
  let best = splatF32(-Infinity);
  for (let first = 0, count = getActionCount(actionFeatures); first < count; first += 4) {
    best = f32x4.pmax(best, computeActionValues(actionFeatures, first));
  }
  return best;
}

/** The value of the action that `selectBestActionIndex` last returned. */
export let bestValue: f32 = 0;

/** The index in `actionFeatures` of the best action. The first wins a tie. */
export function selectBestActionIndex(actionFeatures: usize): i32 {
  if (MAX_ACTION_COUNT <= 4) {
    const values = computeActionValues(actionFeatures, 0);
    bestValue = f32x4.extract_lane(broadcastMax(values), 0);
    return selectBestLane(values, getActionCount(actionFeatures));
  }
  // Each lane keeps its own best value and that value's index, with no branch.
  const count = getActionCount(actionFeatures);
  let best = splatF32(-Infinity);
  let bestIndices = i32x4.splat(0);
  let isInvalid = i32x4.splat(0);
  for (let first = 0, indices = i32x4(0, 1, 2, 3); first < count; first += 4) {
    const values = computeGroupValues(getFeatureAddress(actionFeatures, first));
    const isLive = i32x4.lt_s(indices, i32x4.splat(count));
    const isBetter = v128.and(f32x4.gt(values, best), isLive);
    isInvalid = v128.or(isInvalid, v128.andnot(isLive, maskFiniteLanes(values)));
    best = v128.bitselect(values, best, isBetter);
    bestIndices = i32x4.max_s(bestIndices, v128.and(indices, isBetter));
    indices = i32x4.add(indices, i32x4.splat(4));
  }
  if (v128.any_true(isInvalid)) fail(NOT_FINITE);
  const top = broadcastMax(best);
  bestValue = f32x4.extract_lane(top, 0);
  return reduceMin<u32>(v128.or(bestIndices, f32x4.ne(best, top)));
}

/** Which of the first `count` lanes is the largest. The program fails unless all of them are finite. */
@inline
export function selectBestLane(values: v128, count: i32): i32 {
  const live = (1 << count) - 1;
  if ((i32x4.bitmask(maskFiniteLanes(values)) & live) == live)
    return ctz(i32x4.bitmask(f32x4.eq(values, broadcastMax(values))));
  fail(NOT_FINITE);
  return 0;
}

/** With probability `epsilon` a random number below `count`, and otherwise -1. */
@inline
export function sampleExploratoryAction(epsilon: f64, count: i32): i32 {
  const random = getStream(EXPLORATION_STREAM);
  return epsilon > 0 && random.chance(epsilon) ? random.below(count) : -1;
}

/** An epsilon-greedy action's code, or a sampled one's at a temperature. It looks ahead only if it has to. */
@inline
export function selectAction(state: usize, epsilon: f64): i32 {
  const actionFeatures = scratchActionFeatures;
  let actionIndex =
    epsilon > 0 ? sampleExploratoryAction(epsilon, listActions(state, actionFeatures)) : -1;
  if (actionIndex < 0) {
    if (PLAN_DEPTH > 1) return planAction(state);
    evaluateActions(state, actionFeatures);
    if (PLAYS_TRIALS)
      if (temperature > 0)
        return getActionCode(
          actionFeatures,
          sampleActionIndex(actionFeatures, getStream(EXPLORATION_STREAM)),
        );
    actionIndex = selectBestActionIndex(actionFeatures);
  }
  return getActionCode(actionFeatures, actionIndex);
}
