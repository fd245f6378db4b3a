// One pass of the clipped policy gradient over a batch (Schulman et al., 2017), with the second clip
// for negative advantages of Ye et al. (2020). It runs on the same tape and Adam as TD.

import { MAX_ACTION_COUNT } from "../generated/layout";
import * as program from "../generated/program";
import { REFLECTS, SAMPLE_COUNT } from "../generated/sizes";
import { getActionCount, getFeatureAddress } from "../learn/lookahead";
import { stepAdam } from "../math/adam";
import { reserveBuffer, span } from "../math/buffers";
import { splatF32, reduceSumF32 } from "../math/lanes";
import { hasFailed } from "../env/faults";
import {
  clearBatch,
  computeNoteLogProbability,
  computeNoteZScore,
  estimator,
  getStepRecord,
  noteNoise,
  rowCount,
} from "./batch";
import { Estimator, getRow, Turn } from "./credit";
import { updateCritic } from "./critic";
import { probabilities, logProbabilities, computeSoftmax } from "./softmax";

const SECOND_CLIP: f32 = 3;

const upstream = reserveBuffer(0, (MAX_ACTION_COUNT + 4) * SAMPLE_COUNT * 4);
const valueGradients = span<f32>(reserveBuffer(0, (MAX_ACTION_COUNT + 4) * 4));
let minibatches = 1;
let clip: f32 = 0;
let entropyBonus: f32 = 0;
// Minibatch m is every row whose number leaves m when divided by their count.
let minibatch = 0;
let nextRow = 0;

export function startUpdates(minibatchCount: i32, ratioClip: f32, entropyWeight: f32): void {
  minibatches = minibatchCount;
  clip = ratioClip;
  entropyBonus = entropyWeight;
  minibatch = nextRow = 0;
}

/** Learns from at most `rows` rows. Returns true at the end of the batch, which is then empty. */
export function learnRows(rows: i32): bool {
  const rowWeight = <f32>minibatches / <f32>rowCount;
  for (; rows > 0 && !hasFailed(); rows--) {
    if (getRow(nextRow).turn == Turn.Reflection) addReflection(nextRow, rowWeight);
    else addStep(nextRow, rowWeight);
    if (estimator == Estimator.Ppo)
      updateCritic(getStepRecord(nextRow).criticInputs, getRow(nextRow).stepReturn);
    nextRow += minibatches;
    if (nextRow < rowCount) continue;
    stepAdam();
    nextRow = ++minibatch;
    if (minibatch < min(minibatches, rowCount)) continue;
    minibatch = nextRow = 0;
    clearBatch();
    return true;
  }
  return hasFailed();
}

/** The gradient of the clipped objective in a row's log probability, which is now `logProbability`. */
function computeSurrogateGradient(row: i32, logProbability: f32): f32 {
  const advantage = <f32>getRow(row).advantage;
  const ratio = Mathf.exp(logProbability - getStepRecord(row).logProbability);
  const isClipped = advantage > 0 ? ratio > 1 + clip : ratio < 1 - clip || ratio > SECOND_CLIP;
  return isClipped ? 0 : advantage * ratio;
}

function addStep(row: i32, rowWeight: f32): void {
  const record = getStepRecord(row);
  const groups = (getActionCount(record.actionFeatures) + 3) >> 2;
  const end: usize = groups << 4;
  computeSoftmax(record.actionFeatures);
  const surrogateGradient = computeSurrogateGradient(row, logProbabilities[record.actionIndex]);
  let terms = splatF32(0);
  for (let offset: usize = 0; offset < end; offset += 16) {
    const term = f32x4.mul(
      v128.load(probabilities.address + offset),
      v128.load(logProbabilities.address + offset),
    );
    terms = f32x4.add(terms, term);
  }
  const entropy = splatF32(-reduceSumF32(terms));
  // The loss's gradient in value i is surrogateGradient * (p_i - [i was taken]) + bonus * p_i * (log p_i + entropy).
  for (let offset: usize = 0; offset < end; offset += 16) {
    const excess = f32x4.add(v128.load(logProbabilities.address + offset), entropy);
    const factor = f32x4.add(
      splatF32(surrogateGradient),
      f32x4.mul(splatF32(entropyBonus), excess),
    );
    v128.store(
      valueGradients.address + offset,
      f32x4.mul(v128.load(probabilities.address + offset), factor),
    );
  }
  valueGradients[record.actionIndex] -= surrogateGradient;
  for (let group = 0; group < groups; group++) {
    const gradient = f32x4.mul(
      v128.load(valueGradients.address + (group << 4)),
      splatF32(rowWeight / <f32>SAMPLE_COUNT),
    );
    for (let sample = 0; sample < SAMPLE_COUNT; sample++)
      v128.store(upstream + ((group * SAMPLE_COUNT + sample) << 4), gradient);
  }
  program.backward(getFeatureAddress(record.actionFeatures, 0), upstream, groups * SAMPLE_COUNT);
}

function addReflection(row: i32, rowWeight: f32): void {
  if (!REFLECTS) return;
  else {
    const surrogateGradient = computeSurrogateGradient(row, computeNoteLogProbability(row));
    for (let i = row - getStepRecord(row).actionIndex; surrogateGradient != 0 && i < row; i++) {
      const gradient =
        (-surrogateGradient * rowWeight * computeNoteZScore(getStepRecord(i))) / <f32>noteNoise;
      v128.store(upstream, f32x4(gradient, 0, 0, 0));
      program.backpropNote(getStepRecord(i).noteBlock, upstream, 1);
    }
  }
}
