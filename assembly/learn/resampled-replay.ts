// The article's replay: every value in an update samples its successor afresh from stored states.

import { ACTION_OFFSET, REWARD_OFFSET } from "../generated/layout";
import { BLOCK_BYTES, GROUP_BYTES, SAMPLE_COUNT } from "../generated/sizes";
import { reserveBuffer, span } from "../math/buffers";
import { listActions, LISTS_ACTIONS, isTerminated } from "../env/transition";
import {
  discounts,
  sampleIndices,
  nextActionFeatures,
  sampledIndices,
  rewards,
  rowCount,
  chosenActionFeatures,
} from "./batch";
import {
  ACTION_FEATURES_BYTES,
  closeLookahead,
  expandAllActions,
  expandAction,
  openLookahead,
} from "./lookahead";
import { locateRecent, Transition } from "./history";

let sampledTransitions: usize = 0; // Transition[rows]
let actionFeatures: usize = 0;

export function startResampling(): void {
  sampledTransitions = reserveBuffer(sampledTransitions, rowCount * offsetof<Transition>());
  actionFeatures = reserveBuffer(actionFeatures, rowCount * ACTION_FEATURES_BYTES);
  for (let row = 0; row < rowCount; row++)
    nextActionFeatures[row] = actionFeatures + row * ACTION_FEATURES_BYTES;
}

/** Fills the batch from the last `stored` transitions. */
export function fillByResampling(stored: i32, gamma: f32): void {
  sampleIndices(stored);
  locateRecent(sampledIndices.address, rowCount);
  // A short pass of its own, in which the cache misses of all rows overlap.
  const transitionAddresses = sampledIndices;
  const transitions = span<u64>(sampledTransitions);
  const rowRewards = rewards;
  const rowDiscounts = discounts;
  for (let row = 0, count = rowCount; row < count; row++) {
    const transition = changetype<Transition>(transitionAddresses[row]);
    const after = transition.after;
    transitions[row] = load<u64>(changetype<usize>(transition));
    rowRewards[row] = load<f32>(after, REWARD_OFFSET);
    const isNonTerminal = !isTerminated(after);
    // A mask, not a branch: a branch would wait for the cache miss before it.
    store<u32>(rowDiscounts.address + (row << 2), reinterpret<u32>(gamma) & -u32(isNonTerminal));
    if (LISTS_ACTIONS && isNonTerminal)
      listActions(after, actionFeatures + row * ACTION_FEATURES_BYTES);
  }
  for (let sample = 0; sample < SAMPLE_COUNT; sample++) sampleRows(sample);
}

function sampleRows(sample: i32): void {
  const block: usize = SAMPLE_COUNT == 1 ? 0 : sample * BLOCK_BYTES;
  openLookahead();
  const end = sampledTransitions + rowCount * offsetof<Transition>();
  let lane = chosenActionFeatures + block;
  for (
    let address = sampledTransitions, next = actionFeatures;
    address < end;
    address += offsetof<Transition>(), next += ACTION_FEATURES_BYTES
  ) {
    const after = changetype<Transition>(address).after;
    expandAction(changetype<Transition>(address).before, after + ACTION_OFFSET, lane);
    if (!isTerminated(after)) expandAllActions(after, next, block);
    lane += 4;
    if ((lane & 15) == 0) lane += GROUP_BYTES - 16;
  }
  closeLookahead();
}
