// Fits the program to advantages: the differences in lambda-return between a state's actions. A linear
// critic takes whatever the actions have in common, rewards and endings included, so the program needs
// no bias, and a feature that only predicts the state's value gets no weight.
//
// A step's record is a group, with the action taken in lane 0 and a second draw from the same policy in
// lane 1. The difference of their values is regressed on twice the step's advantage.

import { fail, hasFailed, NOT_FINITE } from "../env/faults";
import { getActionCode, isOver, isTerminated } from "../env/transition";
import { backward, CRITIC_SLOTS } from "../generated/program";
import { BLOCK_BYTES, CRITIC_FEATURE_COUNT, GROUP_BYTES, SAMPLE_COUNT } from "../generated/sizes";
import { reserveBuffer, span, Span } from "../math/buffers";
import { maskFirstLanes, reduceSumF32, splatF32 } from "../math/lanes";
import { LeastSquares } from "../math/least-squares";
import { state, takeStep } from "./episode";
import {
  computeGroupValues,
  copyFeatures,
  evaluateActions,
  getActionCount,
  getFeatureAddress,
  sampleExploratoryAction,
  scratchActionFeatures,
  selectBestActionIndex,
} from "./lookahead";
import { finishTrainingEpisode, schedule, totals } from "./training-state";
import { addObservation, clearFit, stepWeights } from "./weight-fit";

const INPUT_COUNT = 1 + CRITIC_FEATURE_COUNT;
/** Returns are computed over segments of this many steps, or fewer if their features would take over 4 MB. */
const SEGMENT_LENGTH = GROUP_BYTES < 16384 ? 256 : 16;
const LAMBDA = 0.9;
/** The weight that the critic's earlier data keeps after each segment. */
const CRITIC_RETENTION = 0.98;
/** A difference of over this many times the advantages' scale is a fixed penalty in the program, and is not fitted. */
const MAX_FITTED_DIFFERENCE = 30;


@unmanaged
class Step {
  reward: f64;
  /** The critic's value of the next state, if that starts no step of this segment; otherwise NaN. */
  finalValue: f64;
  isPair: bool;
}

const STEP_BYTES = (offsetof<Step>() + 7) & ~7;
const UPSTREAM = memory.data(16, 16);
const critic = new LeastSquares(INPUT_COUNT);
const groups = reserveBuffer(0, SEGMENT_LENGTH * GROUP_BYTES);
const steps = reserveBuffer(0, SEGMENT_LENGTH * STEP_BYTES);
const inputs = reserveBuffer(0, (SEGMENT_LENGTH + 1) * INPUT_COUNT * 8);
let stepCount = 0;
/** The weight that the data of the program's fit keeps after each segment. */
let retention: f64 = 0;
let squareSum: f64 = 0;
let squareCount: f64 = 0;


@inline
function getStep(index: i32): Step {
  return changetype<Step>(steps + index * STEP_BYTES);
}


@inline
function getInputs(index: i32): Span<f64> {
  return span<f64>(inputs + index * INPUT_COUNT * 8);
}

/** Forgets the data of the critic and of the program's fit. */
export function clearAdvantageFit(): void {
  critic.clear();
  clearFit();
  squareSum = squareCount = 0;
}

/** Continues in the current episode. The fit's data decays by a factor of e in `memoryFrameCount` frames. */
export function startAdvantageTd(memoryFrameCount: f64): void {
  retention = 1 - SEGMENT_LENGTH / memoryFrameCount;
  stepCount = 0;
  observeState();
}

/** Returns the root mean square of recent advantages. */
export function getAdvantageScale(): f64 {
  return squareCount > 0 ? sqrt(squareSum / squareCount) : 0;
}

/** Evaluates the current state's actions. The critic's inputs are their features' means. */
function observeState(): void {
  evaluateActions(state, scratchActionFeatures);
  const count = getActionCount(scratchActionFeatures);
  const row = getInputs(stepCount);
  row[0] = 1;
  for (let i = 0; i < CRITIC_FEATURE_COUNT; i++) {
    let sum = splatF32(0);
    for (let first = 0; first < count; first += 4) {
      const features = v128.load(
        getFeatureAddress(scratchActionFeatures, first) + span<i32>(CRITIC_SLOTS)[i] * 16,
      );
      sum = f32x4.add(sum, v128.and(features, maskFirstLanes(count - first)));
    }
    row[1 + i] = <f64>reduceSumF32(sum) / count;
  }
}

export function trainAdvantages(frameCount: i32): void {
  for (; frameCount > 0 && !hasFailed(); frameCount--) {
    const count = getActionCount(scratchActionFeatures);
    const greedyIndex = selectBestActionIndex(scratchActionFeatures);
    let chosenIndex = sampleExploratoryAction(schedule.epsilon, count);
    let otherIndex = sampleExploratoryAction(schedule.epsilon, count);
    if (chosenIndex < 0) chosenIndex = greedyIndex;
    if (otherIndex < 0) otherIndex = greedyIndex;
    const step = getStep(stepCount);
    step.isPair = chosenIndex != otherIndex;
    if (step.isPair) {
      copyFeatures(groups + stepCount * GROUP_BYTES, scratchActionFeatures, chosenIndex);
      copyFeatures(groups + stepCount * GROUP_BYTES + 4, scratchActionFeatures, otherIndex);
    }
    step.reward =
      takeStep(getActionCode(scratchActionFeatures, chosenIndex)) - schedule.rewardOffset;
    stepCount++;
    // A truncated episode still bootstraps.
    if (!isTerminated(state)) observeState();
    step.finalValue = NaN;
    if (isOver(state) || stepCount == SEGMENT_LENGTH)
      step.finalValue = isTerminated(state) ? 0 : critic.predict(getInputs(stepCount));
    if (isOver(state)) {
      finishTrainingEpisode();
      observeState();
    }
    if (stepCount < SEGMENT_LENGTH) continue;
    learnFromSegment();
    memory.copy(inputs, getInputs(stepCount).address, INPUT_COUNT * 8);
    stepCount = 0;
  }
}

function learnFromSegment(): void {
  const scale = getAdvantageScale();
  squareSum *= CRITIC_RETENTION;
  squareCount *= CRITIC_RETENTION;
  critic.decay(CRITIC_RETENTION);
  let advantage: f64 = 0;
  let nextValue: f64 = 0;
  for (let i = stepCount - 1; i >= 0; i--) {
    const step = getStep(i);
    if (!isNaN(step.finalValue)) {
      nextValue = step.finalValue;
      advantage = 0;
    }
    const value = critic.predict(getInputs(i));
    advantage = step.reward + schedule.discount * (nextValue + LAMBDA * advantage) - value;
    nextValue = value;
    critic.add(getInputs(i), value + advantage);
    squareSum += advantage * advantage;
    squareCount++;
    if (step.isPair && scale > 0) fitPair(groups + i * GROUP_BYTES, 2 * advantage, scale);
  }
  critic.solve();
  stepWeights(schedule.stepSize, retention);
}

function fitPair(group: usize, target: f64, scale: f64): void {
  const values = computeGroupValues(group);
  const difference = <f64>f32x4.extract_lane(values, 0) - f32x4.extract_lane(values, 1);
  if (!isFinite(difference)) fail(NOT_FINITE);
  if (abs(difference) > MAX_FITTED_DIFFERENCE * scale) return;
  v128.store(UPSTREAM, f32x4(1 / <f32>SAMPLE_COUNT, -1 / <f32>SAMPLE_COUNT, 0, 0));
  for (let sample = 0; sample < SAMPLE_COUNT; sample++)
    backward(group + sample * BLOCK_BYTES, UPSTREAM, 1);
  totals.lossSum += (difference - target) * (difference - target);
  totals.lossCount++;
  addObservation(target - difference);
}
