// Finds how far each weight must move to change the policy's actions, and which weights move together.

import { defineJob } from "../../executor/job.ts";
import type { JobRunner } from "../../executor/runtime.ts";
import {
  computeDot,
  createMatrix,
  factorInverse,
  type Matrix,
  type Vector,
} from "../../util/linear-algebra.ts";
import { SeededRandom } from "../../util/random.ts";
import { computeMedian } from "../../util/statistics.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { loadWeights, type PlayInput } from "../evaluation/job.ts";
import { ActionSample, LANE_COUNT, type SamplingOptions } from "../sensitivity.ts";
import type { ScaleInvariance } from "./evolution-strategy.ts";

interface StepSizesInput extends SamplingOptions, Pick<PlayInput, "weights" | "features"> {
  indices: number[];
}

export interface StepSizes {
  /** For each weight, the change that overturns half of the decisions that it can. */
  steps: number[];
  /** For each weight, whether it changes the difference between any two actions. */
  hasEffect: boolean[];
  /** For each weight, whether a large step could saturate it, as one could a threshold. */
  canSaturate: boolean[];
  /** It maps a standard normal vector to changes of about `steps`, whose effects are uncorrelated. */
  factor: Matrix;
  /** Present if scaling the linear weights together changes no action. */
  invariance?: ScaleInvariance;
}

/** A step is between 2 to the power of minus and plus this. */
const MAX_STEP_EXPONENT = 64;
const BISECTION_COUNT = 8;
/** Added to the correlation matrix's diagonal. It limits the steps along directions of no effect. */
const RIDGE = 0.05;
/** Second differences below this fraction of the values are rounding errors of 32-bit sums. */
const LINEARITY_TOLERANCE = 1e-4;

/** The sample has a state for each this many frames of the search and each weight, within limits. */
const FRAMES_PER_STATE = 100;
const MIN_STATE_COUNT = 128;
const MAX_STATE_COUNT = 4096;
/** It takes this many states from an episode, or more if it would play over this fraction of the search's frames. */
const STATES_PER_EPISODE = 16;
const MAX_FRAME_FRACTION = 1 / 50;

export const measureStepSizesJob = defineJob("measureStepSizes", computeStepSizes);

/** A search of some of a policy's weights, within a budget. */
export interface WeightSearch extends Pick<PlayInput, "weights" | "features" | "stream"> {
  /** The indices of the weights that may change. */
  indices: number[];
  frameCount: number;
  /** The expected length of an episode, and the length at which it is truncated. */
  meanLength: number;
  maxStepCount: number;
}

export function measureStepSizes(runner: JobRunner, search: WeightSearch): Promise<StepSizes> {
  const { frameCount, indices, meanLength } = search;
  const stateCount = Math.ceil(
    Math.max(
      MIN_STATE_COUNT,
      Math.min(MAX_STATE_COUNT, frameCount / FRAMES_PER_STATE / indices.length),
    ),
  );
  const stride = Math.ceil(
    Math.min(meanLength / STATES_PER_EPISODE, (MAX_FRAME_FRACTION * frameCount) / stateCount),
  );
  return runner.run(measureStepSizesJob, { ...search, stateCount, stride, epsilon: 0 });
}

function computeStepSizes(instance: ModuleInstance, input: StepSizesInput): StepSizes {
  const { weights, indices } = input;
  loadWeights(instance, input);
  const sample = new ActionSample(instance, input);
  const slopes = indices.map((first) => sample.measureSlope({ name: "", shape: [], first }, true));
  const isOverride = findOverrides(sample, weights, indices);
  const overturningSteps = indices.map((index) => findHalfEffectStep(sample, index, isOverride));
  const valueSteps = overturningSteps.map((step, i) => step * slopes[i]).filter((step) => step > 0);
  const valueStep = valueSteps.length > 0 ? computeMedian(valueSteps) : 1;
  const measured = overturningSteps.map(
    (step, i) => step || (slopes[i] > 0 ? valueStep / slopes[i] : 0),
  );
  // A feature that the sample lacks may be there under another policy.
  const typicalStep = measured.some(Boolean) ? computeMedian(measured.filter(Boolean)) : 1;
  const isLinear = indices.map((index, i) => isLinearIn(sample, index, measured[i] || typicalStep));
  // A weight inside a function may act weakly only for now, and a step to match would saturate it for good.
  const featureScale = instance.exports.measureFeatureScale();
  const steps = measured.map((step, i) => {
    const magnitude = Math.abs(weights[indices[i]]);
    return Math.min(
      step || magnitude || typicalStep,
      isLinear[i] ? Infinity : Math.max(magnitude, featureScale),
    );
  });

  const effects = indices.map((index, i) => measureEffect(sample, index, steps[i]));
  const correlation = createMatrix(indices.length, (i, j) =>
    i === j ? 1 : computeDot(effects[i], effects[j]) / (1 + RIDGE),
  );
  const factor = factorInverse(correlation).map((row, i) => row.map((entry) => entry * steps[i]));
  const scaledPart = Float64Array.from(indices, (index, i) => (isLinear[i] ? weights[index] : 0));
  const invariance = isScaleInvariant(sample, scaledPart, indices)
    ? {
        isLinear,
        metric: createMatrix(indices.length, (i, j) => correlation[i][j] / steps[i] / steps[j]),
      }
    : undefined;
  const hasEffect = measured.map(Boolean);
  // A weight of no effect appears linear, whatever it is.
  const canSaturate = hasEffect.map((each, i) => !(each && isLinear[i]));
  return { steps, hasEffect, canSaturate, factor, invariance };
}

/**
 * Marks the sample's nonzero values that no weight changes, as in `terminated ? -1e6 : ...`, provided that
 * the weights decide between other actions. A step that matched such a constant would defeat its purpose.
 */
function findOverrides(sample: ActionSample, weights: Float32Array, indices: number[]): boolean[] {
  const { baseValues } = sample;
  const random = new SeededRandom(0);
  const deltas = new Float32Array(Math.max(-1, ...indices) + 1);
  for (const index of indices) deltas[index] = (weights[index] || 1) * (1 + random.uniform());
  const values = sample.computeValues(0, deltas);
  const hasChanged = (i: number): boolean => values[i] !== baseValues[i];
  const hasOtherChoice = values.some(
    (value, i) =>
      i % LANE_COUNT > 0 && hasChanged(i) && hasChanged(i - 1) && value !== values[i - 1],
  );
  return Array.from(values, (value, i) => hasOtherChoice && value !== 0 && !hasChanged(i));
}

/** Returns 0 if no step overturns a decision. */
function findHalfEffectStep(sample: ActionSample, index: number, isOverride: boolean[]): number {
  const countAt = (exponent: number): number =>
    countOverturned(sample, index, 2 ** exponent, isOverride) +
    countOverturned(sample, index, -(2 ** exponent), isOverride);
  let [low, high] = [-MAX_STEP_EXPONENT, MAX_STEP_EXPONENT];
  const maxCount = countAt(high);
  if (maxCount === 0) return 0;
  for (let i = 0; i < BISECTION_COUNT; i++) {
    const middle = (low + high) / 2;
    if (2 * countAt(middle) >= maxCount) high = middle;
    else low = middle;
  }
  return 2 ** high;
}

/** Counts the states in which a worse action reaches all of the best ones. Breaking a tie does not count. */
function countOverturned(
  sample: ActionSample,
  index: number,
  delta: number,
  isOverride: boolean[],
): number {
  const { baseValues } = sample;
  const values = sample.computeValues(index, [delta]);
  let count = 0;
  for (let first = 0; first < values.length; first += LANE_COUNT) {
    if (isOverride[first] && values[first] === baseValues[first]) continue;
    let [maxBest, maxWorse] = [-Infinity, -Infinity];
    for (let i = first; i < first + LANE_COUNT; i++) {
      if (isOverride[i] && values[i] === baseValues[i]) continue;
      if (baseValues[i] === baseValues[first]) maxBest = Math.max(maxBest, values[i]);
      else maxWorse = Math.max(maxWorse, values[i]);
    }
    // A value that is not finite counts too.
    if (!(maxWorse <= maxBest)) count++;
  }
  return count;
}

/** Returns the changes that `step` makes to the differences between actions, as a unit vector or zeros. */
function measureEffect(sample: ActionSample, index: number, step: number): Float32Array {
  const { baseValues } = sample;
  const changes = sample.computeValues(index, [step]).map((value, i) => value - baseValues[i]);
  const differences = changes.map((change, i) => change - changes[i - (i % LANE_COUNT)]);
  const norm = Math.sqrt(computeDot(differences, differences));
  return differences.map((difference) => (norm > 0 && norm < Infinity ? difference / norm : 0));
}

function isLinearIn(sample: ActionSample, index: number, step: number): boolean {
  const lowered = sample.computeValues(index, [-step]).slice();
  const raised = sample.computeValues(index, [step]);
  return sample.baseValues.every(
    (value, i) =>
      Math.abs(lowered[i] + raised[i] - 2 * value) <=
      LINEARITY_TOLERANCE * (Math.abs(lowered[i]) + Math.abs(raised[i]) + Math.abs(value)),
  );
}

/** Returns true if adding `direction` to the weights doubles the values. */
function isScaleInvariant(sample: ActionSample, direction: Vector, indices: number[]): boolean {
  const { baseValues } = sample;
  const deltas = new Float32Array(Math.max(-1, ...indices) + 1);
  for (const [i, index] of indices.entries()) deltas[index] = direction[i];
  const doubled = sample.computeValues(0, deltas);
  const doublingCount = baseValues.filter(
    (value, i) => value !== 0 && doubled[i] === 2 * value,
  ).length;
  // A constant penalty, as for a loss, stays as it is.
  const isScaling =
    doublingCount > 0 &&
    baseValues.every((value, i) => doubled[i] === 2 * value || doubled[i] === value);
  return isScaling && direction.filter(Boolean).length > 1;
}
