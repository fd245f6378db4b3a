// Online Q(lambda) (Watkins, 1989), for programs with weight tables. Each step's value moves toward its
// lambda-return by a gradient step, which the host has normalised, straight into the table's cells.

import { fail, hasFailed, NOT_FINITE } from "../env/faults";
import { getActionCode, isOver, isTerminated } from "../env/transition";
import { backward } from "../generated/program";
import { BLOCK_BYTES, GROUP_BYTES, SAMPLE_COUNT } from "../generated/sizes";
import { stepScalarWeights } from "../math/adam";
import { reserveBuffer, span } from "../math/buffers";
import { reduceSumF32, splatF32 } from "../math/lanes";
import { state, takeStep } from "./episode";
import {
  bestValue,
  computeGroupValues,
  copyFeatures,
  evaluateActions,
  getActionCount,
  sampleExploratoryAction,
  scratchActionFeatures,
  selectBestActionIndex,
} from "./lookahead";
import { finishTrainingEpisode, schedule, totals } from "./training-state";

/** Steps are learned in segments of this length, last first, four to a group. */
const SEGMENT_LENGTH = 64;
const LAMBDA: f32 = 0.5;

const UPSTREAM = memory.data(16, 16);
const groups = reserveBuffer(0, (SEGMENT_LENGTH >> 2) * GROUP_BYTES);
/** For each step: its one-step target, the next state's value, and the factor of the next step's error. */
const targets = span<f32>().resized(SEGMENT_LENGTH);
const nextValues = span<f32>().resized(SEGMENT_LENGTH);
const traces = span<f32>().resized(SEGMENT_LENGTH);
let stepCount = 0;
let greedyIndex = 0;

export function startValueTd(): void {
  stepCount = 0;
  observeState();
}

function observeState(): void {
  evaluateActions(state, scratchActionFeatures);
  greedyIndex = selectBestActionIndex(scratchActionFeatures);
}

export function trainValues(frameCount: i32): void {
  const discount = <f32>schedule.discount;
  for (; frameCount > 0 && !hasFailed(); frameCount--) {
    let index = sampleExploratoryAction(schedule.epsilon, getActionCount(scratchActionFeatures));
    if (index < 0) index = greedyIndex;
    else if (index != greedyIndex && stepCount > 0) traces[stepCount - 1] = 0;
    copyFeatures(
      groups + (stepCount >> 2) * GROUP_BYTES + ((stepCount & 3) << 2),
      scratchActionFeatures,
      index,
    );
    const reward = takeStep(getActionCode(scratchActionFeatures, index)) - schedule.rewardOffset;
    // A truncated episode still bootstraps.
    if (!isTerminated(state)) observeState();
    nextValues[stepCount] = isTerminated(state) ? 0 : bestValue;
    targets[stepCount] = <f32>reward + discount * nextValues[stepCount];
    traces[stepCount] = isOver(state) ? 0 : discount * LAMBDA;
    if (++stepCount == SEGMENT_LENGTH) learnFromSegment();
    if (!isOver(state)) continue;
    finishTrainingEpisode();
    observeState();
  }
}

function learnFromSegment(): void {
  for (let i = SEGMENT_LENGTH - 2; i >= 0; i--)
    targets[i] += traces[i] * (targets[i + 1] - nextValues[i]);
  const stepSize = splatF32(<f32>(schedule.stepSize / SAMPLE_COUNT));
  let squares = splatF32(0);
  for (let first = SEGMENT_LENGTH - 4; first >= 0; first -= 4) {
    const group = groups + (first >> 2) * GROUP_BYTES;
    const errors = f32x4.sub(computeGroupValues(group), v128.load(targets.address + (first << 2)));
    squares = f32x4.add(squares, f32x4.mul(errors, errors));
    v128.store(UPSTREAM, f32x4.mul(errors, stepSize));
    for (let sample = 0; sample < SAMPLE_COUNT; sample++)
      backward(group + sample * BLOCK_BYTES, UPSTREAM, 1);
    stepScalarWeights();
  }
  totals.lossSum += reduceSumF32(squares);
  totals.lossCount += SEGMENT_LENGTH;
  if (!isFinite(totals.lossSum)) fail(NOT_FINITE);
  stepCount = 0;
}
