// Plays the incumbent, stores states with four actions each, and labels those actions by paired rollouts.

import { hasFailed } from "../env/faults";
import { isOver, setLookaheadRoot, simulateSuccessor } from "../env/transition";
import { CHANGING_BYTES, HAS_LOOKAHEAD, STATE_BYTES } from "../generated/layout";
import { CANDIDATES, computeFeatures } from "../generated/program";
import {
  BLOCK_BYTES,
  GRADIENT_ADDRESS,
  PLAYS_TRIALS,
  READS_VISITS,
  SAMPLE_COUNT,
} from "../generated/sizes";
import {
  beginEpisode,
  beginFrom,
  episodeReturn,
  EXPLORATION_STREAM,
  LOOKAHEAD_STREAM,
  reseedEpisode,
  setReturn,
  state,
  takeStep,
} from "../learn/episode";
import { addActionGradient } from "../learn/inspect";
import {
  bestValue,
  computeGroupValues,
  getFeatureAddress,
  scratchActionFeatures,
  selectAction,
} from "../learn/lookahead";
import { playFrames } from "../learn/rollout";
import { getLaneAction, SAMPLING_STREAM, selectLanes } from "../learn/samples";
import { reserveBuffer, span } from "../math/buffers";
import { deriveSubkey, getStream } from "../math/random";
import { persistentFields } from "../meta/memory";

/** A state does not hold visit counts or a trial's memory, so those are restored by replaying the episode. */
const REPLAYS = READS_VISITS || PLAYS_TRIALS;
const MAX_REPLAYED_STEPS = 1024;
/** A rollout's rewards are weighted in this many intervals. */
const INTERVAL_COUNT = 24;
const NEAR_DISCOUNT: f64 = 0.85;
/** The incumbent's own value is averaged over this many steps after the action. */
const VALUE_STEP_COUNT = 3;

/**
 * Each field has four lanes. src/proposers/search/screening/sample-layout.ts gives what follows: the
 * inputs, the gradients, the state, the successors and the persistent fields.
 */
@unmanaged
class SampleHeader {
  actionCodes: v128;
  values: v128;
  nearReturns: v128;
  farReturns: v128;
  laterValues: v128;
}

const initialState = reserveBuffer(0, STATE_BYTES);
const actionLog = span<i32>(reserveBuffer(0, MAX_REPLAYED_STEPS * 4));
let sample: SampleHeader = changetype<SampleHeader>(0);
let weightIndices = span<i32>();
let gradientCount = 0;
let persistentBytes = 0;
let episodeKey: u64 = 0;
let stepCount = 0;

/** Returns the sample's address. The indices of the weights whose gradients it stores go after it. */
export function reserveSample(byteCount: i32, weightCount: i32, persistentByteCount: i32): usize {
  sample = changetype<SampleHeader>(reserveBuffer(0, byteCount + 4 * weightCount));
  weightIndices = span<i32>(changetype<usize>(sample) + byteCount);
  gradientCount = weightCount;
  persistentBytes = persistentByteCount;
  return changetype<usize>(sample);
}

function getGradientsAddress(): usize {
  return changetype<usize>(sample) + offsetof<SampleHeader>() + 16 * CANDIDATES.length;
}

function getStateAddress(): usize {
  return getGradientsAddress() + 16 * gradientCount;
}

export function beginWalk(streamKey: u64, episode: u32): void {
  beginEpisode((episodeKey = deriveSubkey(streamKey, episode)), episode);
  getStream(SAMPLING_STREAM).seed(deriveSubkey(episodeKey, u32.MAX_VALUE));
  memory.copy(initialState, state, STATE_BYTES);
  stepCount = 0;
}

export function isWalkOver(): bool {
  return isOver(state) || (REPLAYS && stepCount == MAX_REPLAYED_STEPS);
}

export function getWalkReturn(): f64 {
  return episodeReturn;
}

export function takeWalkStep(action: i32): void {
  if (REPLAYS) actionLog[stepCount++] = action;
  takeStep(action);
}

/** Returns the count of steps that it played. */
export function walk(maxStepCount: i32, epsilon: f64): i32 {
  let count = 0;
  for (; count < maxStepCount && !isWalkOver() && !hasFailed(); count++)
    takeWalkStep(selectAction(state, epsilon));
  return count;
}

/** Fills the sample from the current state, with no labels. Returns its count of distinct actions. */
export function captureSample(): i32 {
  const laneCount = selectLanes();
  const codes = changetype<usize>(sample);
  const successors = getStateAddress() + STATE_BYTES;
  for (let lane = 0; lane < 4; lane++) span<i32>(codes)[lane] = getLaneAction(lane);
  memory.copy(getStateAddress(), state, STATE_BYTES);
  if (HAS_LOOKAHEAD) {
    const random = getStream(LOOKAHEAD_STREAM);
    random.dropCoins();
    setLookaheadRoot(state);
    for (let lane = 0; lane < 4; lane++)
      simulateSuccessor(successors + lane * CHANGING_BYTES, state, span<i32>(codes)[lane], random);
  }
  if (PLAYS_TRIALS)
    memory.copy(
      successors + (HAS_LOOKAHEAD ? 4 * CHANGING_BYTES : 0),
      persistentFields,
      persistentBytes,
    );
  for (let i = 0; i < CANDIDATES.length; i++)
    unchecked(CANDIDATES[i])(
      state,
      successors,
      codes,
      4,
      codes + offsetof<SampleHeader>() + 16 * i,
    );

  // The values must be those of the stored successors, which are new random samples.
  const group = getFeatureAddress(scratchActionFeatures, 0);
  for (let i = 0; i < SAMPLE_COUNT; i++)
    computeFeatures(state, successors, codes, 4, group + i * BLOCK_BYTES);
  sample.values = computeGroupValues(group);
  const gradient = span<f32>(GRADIENT_ADDRESS);
  for (let lane = 0; lane < 4 && gradientCount > 0; lane++) {
    addActionGradient(lane, 1);
    for (let i = 0; i < gradientCount; i++) {
      span<f32>(getGradientsAddress())[4 * i + lane] = gradient[weightIndices[i]];
      gradient[weightIndices[i]] = 0;
    }
  }
  sample.nearReturns = sample.farReturns = sample.laterValues = f32x4.splat(0);
  return laneCount;
}

/** Returns to the sampled state. Unless the episode is replayed, its random streams start from `key`. */
function rewind(key: u64): void {
  if (!REPLAYS) return beginFrom(getStateAddress(), key);
  beginFrom(initialState, episodeKey);
  for (let i = 0; i < stepCount; i++) takeStep(actionLog[i]);
}

/**
 * Adds one rollout of each action to the sample's labels, less that of the first. All get the same
 * random numbers. Returns the count of steps played, and leaves the walk in the sampled state.
 */
export function labelSample(key: u64, laneCount: i32, horizon: i32, epsilon: f64): i32 {
  const intervalLength = (horizon + INTERVAL_COUNT - 1) / INTERVAL_COUNT;
  const labels = span<f32>(changetype<usize>(sample) + offsetof<SampleHeader>("nearReturns"));
  let playedCount = 0;
  let firstNear: f64 = 0;
  let firstFar: f64 = 0;
  for (let lane = 0; lane < laneCount; lane++) {
    rewind(key);
    reseedEpisode(key);
    let laterValue = span<f32>(changetype<usize>(sample) + 16)[lane];
    let near = takeStep(span<i32>(changetype<usize>(sample))[lane]);
    let far = near;
    let length = 1;
    let discount: f64 = 1;
    for (let i = 0; i < INTERVAL_COUNT && !isOver(state) && !hasFailed(); i++) {
      setReturn(0);
      let end = 1 + (i + 1) * intervalLength;
      for (; length < min(end, 1 + VALUE_STEP_COUNT) && !isOver(state); length++) {
        takeStep(selectAction(state, epsilon));
        labels[8 + lane] += laterValue = bestValue;
      }
      length += playFrames(end - length, epsilon);
      near += (discount *= NEAR_DISCOUNT) * episodeReturn;
      // The weights fall to zero over the second half, so that the last step's timing matters little.
      far += min<f64>(1, (2.0 * (INTERVAL_COUNT - i)) / INTERVAL_COUNT) * episodeReturn;
    }
    labels[8 + lane] += laterValue * <f32>max(0, 1 + VALUE_STEP_COUNT - length);
    if (lane == 0) {
      firstNear = near;
      firstFar = far;
    }
    labels[lane] += <f32>(near - firstNear);
    labels[4 + lane] += <f32>(far - firstFar);
    playedCount += length + (REPLAYS ? stepCount / 4 : 0);
  }
  rewind(deriveSubkey(key, 4));
  getStream(LOOKAHEAD_STREAM).seed(deriveSubkey(key, 5));
  getStream(EXPLORATION_STREAM).seed(deriveSubkey(key, 6));
  return playedCount;
}
