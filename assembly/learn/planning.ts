// Beam search over the rules, guided by the program's value. All its random numbers come from the
// lookahead stream, and the nodes of one depth share them.
//
// A path's score is the sum of its values. Half of the beam is chosen by that score, and half by the last
// value alone. src/learn/planning.ts rejects the environments whose hidden state a search could reveal.

import { hasFailed } from "../env/faults";
import { hashObservation } from "../env/identity";
import { copyCursors } from "../env/streams";
import {
  finishStep,
  getActionCode,
  getMovesLeft,
  isOver,
  isTerminated,
  isWon,
} from "../env/transition";
import {
  ACTION_OFFSET,
  AFTERSTATES,
  CHANGING_BYTES,
  HAS_HIDDEN_FIELDS,
  HIDES_MOVES_LEFT,
  MAX_ACTION_COUNT,
  MOVES_LEFT_OFFSET,
  REWARD_OFFSET,
  STATE_BYTES,
} from "../generated/layout";
import { BEAM_WIDTH, PLAN_DEPTH } from "../generated/sizes";
import { copyVectors, reserveBuffer, span, Span } from "../math/buffers";
import { deriveSubkey, getStream } from "../math/random";
import { LOOKAHEAD_STREAM } from "./episode";
import {
  computeActionValues,
  evaluateActions,
  getActionCount,
  scratchActionFeatures,
  selectBestActionIndex,
  successors,
} from "./lookahead";
import { findPlannedAction, setPlannedStep, startPlan } from "./stored-plan";

/** This many of the root's actions keep their best path at every depth, whatever the beam's width. */
const ROOT_COUNT = MAX_ACTION_COUNT < 8 ? MAX_ACTION_COUNT : 8;
const WIDTH = BEAM_WIDTH + ROOT_COUNT;
const MAX_CHILD_COUNT = WIDTH * MAX_ACTION_COUNT;
/** Earlier rewards count slightly more, so that a plan does not postpone them for ever. */
const DISCOUNT = 0.999;
/** Over twice the count of nodes, since only they are inserted. */
const SEEN_SLOTS: u32 = 4 << (31 - clz(WIDTH * PLAN_DEPTH));


@unmanaged
class Node {
  hash: u64;
  rewardSum: f64;
  valueSum: f64;
  value: f32;
  action: i32;
  /** The index of its parent at the depth before, and of the root's action that its path starts with. */
  parent: i32;
  root: i32;
}

const NODE_BYTES = offsetof<Node>();


@unmanaged
class Entry {
  hash: u64;
  /** An entry of an earlier epoch counts as empty. */
  epoch: u64;
}

// Node[PLAN_DEPTH + 1][WIDTH], and the states of two depths.
let nodes: usize = 0;
let states: usize = 0;
// The children of one depth, their successors, and their indices in two orders.
let children: usize = 0;
let childStates: usize = 0;
let byScore = span<i32>();
let byValue = span<i32>();
let rootDepths = span<i32>();
let seenStates: usize = 0;
let seenEpoch: u64 = 0;

/** The best path that ends its episode: its last node, and that node's depth, or 0. */
const ending = changetype<Node>(memory.data(NODE_BYTES, 8));
let endingDepth = 0;
/** Whether the search has drawn no random number, so that its plan can be followed. */
let isDeterministic = true;

function reserveBuffers(): void {
  nodes = reserveBuffer(0, (PLAN_DEPTH + 1) * WIDTH * NODE_BYTES);
  states = reserveBuffer(0, 2 * WIDTH * STATE_BYTES);
  children = reserveBuffer(0, MAX_CHILD_COUNT * NODE_BYTES);
  childStates = reserveBuffer(0, MAX_CHILD_COUNT * CHANGING_BYTES);
  byScore = byScore.resized(MAX_CHILD_COUNT);
  byValue = byValue.resized(MAX_CHILD_COUNT);
  rootDepths = rootDepths.resized(MAX_ACTION_COUNT);
  seenStates = reserveBuffer(0, SEEN_SLOTS * offsetof<Entry>());
}


@inline
function getNode(depth: i32, index: i32): Node {
  return changetype<Node>(nodes + (depth * WIDTH + index) * NODE_BYTES);
}


@inline
function getChild(index: i32): Node {
  return changetype<Node>(children + index * NODE_BYTES);
}


@inline
function getState(depth: i32, index: i32): usize {
  return states + ((depth & 1) * WIDTH + index) * STATE_BYTES;
}


@inline
function isBetter(a: Node, b: Node, comparesValue: bool): bool {
  return comparesValue ? a.value > b.value : a.valueSum > b.valueSum;
}

/** Restores the max-heap of `count` child indices below `index`. */
function siftDown(heap: Span<i32>, index: i32, count: i32, comparesValue: bool): void {
  const item = heap[index];
  for (let next = 2 * index + 1; next < count; next = 2 * index + 1) {
    if (next + 1 < count && isBetter(getChild(heap[next + 1]), getChild(heap[next]), comparesValue))
      next++;
    if (!isBetter(getChild(heap[next]), getChild(item), comparesValue)) break;
    heap[index] = heap[next];
    index = next;
  }
  heap[index] = item;
}

function popChild(heap: Span<i32>, count: i32, comparesValue: bool): i32 {
  const best = heap[0];
  heap[0] = heap[count - 1];
  siftDown(heap, 0, count - 1, comparesValue);
  return best;
}

/** Returns the entry of `hash`, which is empty unless it has been inserted in this epoch. */
function findEntry(hash: u64): Entry {
  let slot = <u32>hash;
  let entry: Entry;
  do entry = changetype<Entry>(seenStates + (slot++ & (SEEN_SLOTS - 1)) * offsetof<Entry>());
  while (entry.epoch == seenEpoch && entry.hash != hash);
  return entry;
}


@inline
function insertEntry(entry: Entry, hash: u64): void {
  entry.epoch = seenEpoch;
  entry.hash = hash;
}

/** Makes the children of the `count` nodes at `depth`, and returns how many there are. */
function expandNodes(depth: i32, count: i32, key: u64, discount: f64): i32 {
  const random = getStream(LOOKAHEAD_STREAM);
  let childCount = 0;
  for (let i = 0; i < count && !hasFailed(); i++) {
    const parent = getNode(depth, i);
    random.seed(key);
    evaluateActions(getState(depth, i), scratchActionFeatures);
    if (!random.isAtSeed(key)) isDeterministic = false;
    // It fails the program if a value is not finite.
    selectBestActionIndex(scratchActionFeatures);
    let values = f32x4.splat(0);
    for (let k = 0, actionCount = getActionCount(scratchActionFeatures); k < actionCount; k++) {
      values =
        k & 3
          ? v128.shuffle<f32>(values, values, 1, 2, 3, 0)
          : computeActionValues(scratchActionFeatures, k);
      const successor = successors + k * CHANGING_BYTES;
      copyVectors(childStates + childCount * CHANGING_BYTES, successor, CHANGING_BYTES);
      const child = getChild(childCount++);
      child.value = f32x4.extract_lane(values, 0);
      child.valueSum = parent.valueSum + child.value;
      child.rewardSum = parent.rewardSum + discount * load<f32>(successor, REWARD_OFFSET);
      child.action = getActionCode(scratchActionFeatures, k);
      child.parent = i;
      child.root = depth == 0 ? k : parent.root;
    }
  }
  return childCount;
}

/** An ending counts if it is a win, or if no child that continues has a higher value. */
function recordEndings(depth: i32, childCount: i32): void {
  let maxLiveValue: f32 = -Infinity;
  for (let i = 0; i < childCount; i++)
    if (!isTerminated(childStates + i * CHANGING_BYTES))
      maxLiveValue = max(maxLiveValue, getChild(i).value);
  for (let i = 0; i < childCount; i++) {
    const child = getChild(i);
    const successor = childStates + i * CHANGING_BYTES;
    if (isTerminated(successor) && (isWon(successor) || child.value >= maxLiveValue))
      recordEnding(child, depth);
  }
}

/** Keeps the path that ends with `node` if it has the most reward so far. */
function recordEnding(node: Node, depth: i32): void {
  const isTie = node.rewardSum == ending.rewardSum && depth == endingDepth;
  const isBest = isTie ? node.value > ending.value : node.rewardSum > ending.rewardSum;
  if (endingDepth > 0 && !isBest) return;
  memory.copy(changetype<usize>(ending), changetype<usize>(node), NODE_BYTES);
  endingDepth = depth;
}

/** Writes at `state` the result of the whole step from `parent`, and returns the reward of `chance`. */
function completeStep(state: usize, parent: usize, index: i32, key: u64): f64 {
  copyVectors(state, parent, STATE_BYTES);
  copyVectors(state, childStates + index * CHANGING_BYTES, CHANGING_BYTES);
  store<i32>(state, getChild(index).action, ACTION_OFFSET);
  const moveReward = <f64>load<f32>(state, REWARD_OFFSET);
  const random = getStream(LOOKAHEAD_STREAM);
  random.seed(key);
  const reward = finishStep(state, moveReward, random);
  if (!random.isAtSeed(key)) isDeterministic = false;
  // Every depth samples from all the values that the real episode has read.
  copyCursors(state, parent);
  // The search must not find where the episode is truncated.
  if (HIDES_MOVES_LEFT) store<i32>(state, getMovesLeft(parent), MOVES_LEFT_OFFSET);
  return reward - moveReward;
}

/** Makes child `index` node `count` at `depth`. Returns false if it is pruned. */
function addNode(depth: i32, count: i32, index: i32, key: u64, discount: f64): bool {
  const child = getChild(index);
  const successor = childStates + index * CHANGING_BYTES;
  if (isTerminated(successor)) return false;
  const hash = hashObservation(successor);
  const entry = findEntry(hash);
  if (entry.epoch == seenEpoch) return false;
  const state = getState(depth, count);
  const node = getNode(depth, count);
  memory.copy(changetype<usize>(node), changetype<usize>(child), NODE_BYTES);
  node.rewardSum += discount * completeStep(state, getState(depth - 1, child.parent), index, key);
  if (isWon(state)) recordEnding(node, depth);
  if (isTerminated(state)) return false;
  insertEntry(entry, hash);
  node.hash = hashObservation(state);
  rootDepths[node.root] = depth;
  return true;
}

/** Fills the beam at `depth` from the children, and returns its size. */
function selectNodes(depth: i32, childCount: i32, key: u64, discount: f64): i32 {
  for (let i = 0; i < childCount; i++) byScore[i] = byValue[i] = i;
  for (let i = childCount / 2 - 1; i >= 0; i--) {
    siftDown(byScore, i, childCount, false);
    siftDown(byValue, i, childCount, true);
  }
  // A state that an earlier depth reached is pruned only if nothing unseen can tell the two apart.
  if (!isDeterministic || HAS_HIDDEN_FIELDS) seenEpoch++;
  let count = 0;
  for (let remaining = childCount; remaining > 0 && count < WIDTH; remaining--) {
    const index = popChild(byScore, remaining, false);
    if (count < BEAM_WIDTH || rootDepths[getChild(index).root] != depth)
      count += i32(addNode(depth, count, index, key, discount));
    if (count < BEAM_WIDTH)
      count += i32(addNode(depth, count, popChild(byValue, remaining, true), key, discount));
  }
  return count;
}

/** Returns the first action of the path to `last`. Play follows its first `stepCount` steps, if they are certain. */
function storePlan(state: usize, last: Node, depth: i32, stepCount: i32): i32 {
  if (!isDeterministic || HAS_HIDDEN_FIELDS) stepCount = 0;
  startPlan(state, stepCount);
  let action = 0;
  for (; depth > 0; depth--) {
    action = last.action;
    last = getNode(depth - 1, last.parent);
    if (depth <= stepCount) setPlannedStep(depth - 1, last.hash, action);
  }
  return action;
}

/** Returns the code of the first action of the best path from `state`. */
export function planAction(state: usize): i32 {
  if (nodes == 0) reserveBuffers();
  const rootHash = hashObservation(state);
  const plannedAction = findPlannedAction(state, rootHash);
  if (plannedAction >= 0) return plannedAction;

  const random = getStream(LOOKAHEAD_STREAM);
  const key = random.bits();
  copyVectors(getState(0, 0), state, STATE_BYTES);
  memory.fill(rootDepths.address, 0, MAX_ACTION_COUNT * 4);
  seenEpoch++;
  // An afterstate that equals the root is another position, since chance has yet to move there.
  if (!AFTERSTATES) insertEntry(findEntry(rootHash), rootHash);
  getNode(0, 0).hash = rootHash;
  isDeterministic = true;
  endingDepth = 0;
  let fallbackAction = 0;
  let best = getNode(0, 0);
  let depth = 0;
  for (
    let count = 1, discount = 1.0;
    depth < PLAN_DEPTH && !isOver(getState(depth, 0));
    discount *= DISCOUNT
  ) {
    const childCount = expandNodes(depth, count, deriveSubkey(key, 2 * depth + 1), discount);
    if (depth == 0) fallbackAction = getChild(selectBestActionIndex(scratchActionFeatures)).action;
    recordEndings(depth + 1, childCount);
    count = hasFailed()
      ? 0
      : selectNodes(depth + 1, childCount, deriveSubkey(key, 2 * depth + 2), discount);
    if (count == 0) break;
    best = getNode(++depth, 0);
    for (let i = 1; i < count; i++)
      if (isBetter(getNode(depth, i), best, false)) best = getNode(depth, i);
    if (endingDepth > 0 && ending.rewardSum >= best.rewardSum) break;
  }
  random.seed(deriveSubkey(key, 0));
  if (endingDepth > depth || (endingDepth > 0 && ending.rewardSum >= best.rewardSum))
    return storePlan(state, ending, endingDepth, endingDepth);
  return depth == 0 ? fallbackAction : storePlan(state, best, depth, depth / 2);
}
