// The gradient and Adam's update of the weights (Kingma and Ba, 2015). Scalar weights come first and
// are all updated. Table cells follow, and only those with a gradient in the batch are updated.

import {
  GRADIENT_ADDRESS,
  SCALAR_WEIGHT_COUNT,
  WEIGHT_COUNT,
  WEIGHTS_ADDRESS,
} from "../generated/sizes";
import { reserveBuffer, span } from "./buffers";
import { splatF32, reduceSumF32 } from "./lanes";

const HAS_TABLES = WEIGHT_COUNT > SCALAR_WEIGHT_COUNT;

// f32[WEIGHT_COUNT] each
let means: usize = 0;
let variances: usize = 0;
/** A factor of each weight's step size. */
let rateScales = span<f32>();
/** If true, a table's gradient is subtracted from its cells at once, and Adam is not used. */
let updatesDirectly = false;
// The table cells that have a gradient, each listed once.
let touched = span<i32>();
let isTouched = span<bool>();
let touchedCount = 0;

let stepSize: f32 = 0;
let beta1: f32 = 0;
let beta2: f32 = 0;
let epsilon: f32 = 0;
// beta1^t and beta2^t
let beta1Power: f64 = 1;
let beta2Power: f64 = 1;

export function startAdam(
  learningRate: f32,
  meanDecay: f32,
  varianceDecay: f32,
  denominatorEpsilon: f32,
): void {
  stepSize = learningRate;
  beta1 = meanDecay;
  beta2 = varianceDecay;
  epsilon = denominatorEpsilon;
  beta1Power = beta2Power = 1;
  means = reserveBuffer(means, WEIGHT_COUNT * 4);
  variances = reserveBuffer(variances, WEIGHT_COUNT * 4);
  rateScales = rateScales.resized(WEIGHT_COUNT);
  for (let i = 0; i < WEIGHT_COUNT; i++) rateScales[i] = 1;
  clearGradient();
}

export function getRateScalesAddress(): usize {
  return rateScales.address;
}

/** In place of `startAdam`. The host then sets the rate scales, which are the whole step sizes. */
export function startDirectUpdates(): void {
  rateScales = rateScales.resized(WEIGHT_COUNT);
  clearGradient();
  updatesDirectly = true;
}

/** With direct updates: moves the scalar weights down their gradient, and clears it. */
@inline
export function stepScalarWeights(): void {
  for (let offset: usize = 0; offset < <usize>SCALAR_WEIGHT_COUNT * 4; offset += 16) {
    const step = f32x4.mul(
      v128.load(GRADIENT_ADDRESS + offset),
      v128.load(rateScales.address + offset),
    );
    v128.store(WEIGHTS_ADDRESS + offset, f32x4.sub(v128.load(WEIGHTS_ADDRESS + offset), step));
    v128.store(GRADIENT_ADDRESS + offset, splatF32(0));
  }
}

/** Call once before the first backward pass; after that `stepAdam` leaves the gradient clear. */
export function clearGradient(): void {
  updatesDirectly = false;
  memory.fill(GRADIENT_ADDRESS, 0, WEIGHT_COUNT * 4);
  if (!HAS_TABLES) return;
  touched = touched.resized(WEIGHT_COUNT);
  isTouched = isTouched.resized(WEIGHT_COUNT);
  touchedCount = 0;
}


@inline
export function addGradient(weight: i32, gradients: v128): void {
  span<f32>(GRADIENT_ADDRESS)[weight] += reduceSumF32(gradients);
}

/** The adjoint of the tape's `gather`. `tableOffset` is the index of the table's first cell. */
export function scatterGradient(tableOffset: i32, cells: v128, gradients: v128): void {
  if (updatesDirectly) {
    const table = span<f32>(WEIGHTS_ADDRESS + (tableOffset << 2));
    const steps = f32x4.mul(gradients, splatF32(rateScales[tableOffset]));
    table[i32x4.extract_lane(cells, 0)] -= f32x4.extract_lane(steps, 0);
    table[i32x4.extract_lane(cells, 1)] -= f32x4.extract_lane(steps, 1);
    table[i32x4.extract_lane(cells, 2)] -= f32x4.extract_lane(steps, 2);
    table[i32x4.extract_lane(cells, 3)] -= f32x4.extract_lane(steps, 3);
    return;
  }
  accumulateCell(tableOffset + i32x4.extract_lane(cells, 0), f32x4.extract_lane(gradients, 0));
  accumulateCell(tableOffset + i32x4.extract_lane(cells, 1), f32x4.extract_lane(gradients, 1));
  accumulateCell(tableOffset + i32x4.extract_lane(cells, 2), f32x4.extract_lane(gradients, 2));
  accumulateCell(tableOffset + i32x4.extract_lane(cells, 3), f32x4.extract_lane(gradients, 3));
}


@inline
function accumulateCell(weight: i32, gradient: f32): void {
  if (gradient == 0) return;
  span<f32>(GRADIENT_ADDRESS)[weight] += gradient;
  if (isTouched[weight]) return;
  isTouched[weight] = true;
  touched[touchedCount++] = weight;
}

/** Moves the weights down the gradient, and clears it. */
export function stepAdam(): void {
  // Flushes the powers to zero before they become denormal, which is slow.
  beta1Power = beta1Power < 1e-20 ? 0 : beta1Power * beta1;
  beta2Power = beta2Power < 1e-20 ? 0 : beta2Power * beta2;
  const step = splatF32(stepSize / <f32>(1 - beta1Power));
  const biasCorrection = splatF32(1 / <f32>(1 - beta2Power));
  for (let offset: usize = 0; offset < <usize>SCALAR_WEIGHT_COUNT * 4; offset += 16)
    updateWeights(offset, step, biasCorrection, true);
  if (!HAS_TABLES) return;
  for (let i = 0; i < touchedCount; i++) {
    isTouched[touched[i]] = false;
    updateWeights((<usize>touched[i]) << 2, step, biasCorrection, false);
  }
  touchedCount = 0;
}

/** Updates the four weights at byte `offset`, or only the first. */
@inline
function updateWeights(offset: usize, step: v128, biasCorrection: v128, isVector: bool): void {
  const gradient = loadLanes(GRADIENT_ADDRESS + offset, isVector);
  const mean = updateAverage(loadLanes(means + offset, isVector), gradient, beta1);
  const variance = updateAverage(
    loadLanes(variances + offset, isVector),
    f32x4.mul(gradient, gradient),
    beta2,
  );
  const denominator = f32x4.add(f32x4.sqrt(f32x4.mul(variance, biasCorrection)), splatF32(epsilon));
  const scaledStep = f32x4.mul(step, loadLanes(rateScales.address + offset, isVector));
  const delta = f32x4.div(f32x4.mul(scaledStep, mean), denominator);
  storeLanes(means + offset, mean, isVector);
  storeLanes(variances + offset, variance, isVector);
  storeLanes(
    WEIGHTS_ADDRESS + offset,
    f32x4.sub(loadLanes(WEIGHTS_ADDRESS + offset, isVector), delta),
    isVector,
  );
  storeLanes(GRADIENT_ADDRESS + offset, splatF32(0), isVector);
}

/** An exponential moving average that is flushed to zero before it becomes denormal. */
@inline
function updateAverage(previous: v128, latest: v128, decay: f32): v128 {
  const average = f32x4.add(
    f32x4.mul(previous, splatF32(decay)),
    f32x4.mul(latest, splatF32(1 - decay)),
  );
  return v128.andnot(average, f32x4.lt(f32x4.abs(average), splatF32(1e-30)));
}


@inline
function loadLanes(address: usize, isVector: bool): v128 {
  return isVector ? v128.load(address) : v128.load32_zero(address);
}


@inline
function storeLanes(address: usize, value: v128, isVector: bool): void {
  if (isVector) v128.store(address, value);
  else v128.store32_lane(address, value, 0);
}
