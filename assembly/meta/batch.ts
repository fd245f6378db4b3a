// Plays a batch for policy gradients: several trials on each of several tasks. Every step and every
// reflection is a row of credit.ts, and has a record here:
//
//   | StepRecord | the critic's inputs | the reflection's features of this step | the state's action features |

import { STATE_BYTES } from "../generated/layout";
import { NOTE_BLOCK_BYTES, REFLECTS } from "../generated/sizes";
import { ACTION_FEATURES_BYTES, evaluateActions } from "../learn/lookahead";
import {
  beginFrom,
  EXPLORATION_STREAM,
  prepareTask,
  startNextAttempt,
  state,
  takeStep,
} from "../learn/episode";
import { reserveBuffer, span, Span } from "../math/buffers";
import { getStream, deriveSubkey } from "../math/random";
import { hasFailed } from "../env/faults";
import { hashObservation } from "../env/identity";
import { getActionCode, isOver, isWon } from "../env/transition";
import { reflectWithNoise, stepCount } from "./attempt";
import {
  Estimator,
  fillAdvantages,
  fillReturns,
  reserveRows,
  getRow,
  Turn,
  whiten,
} from "./credit";
import { CRITIC_BYTES, computeCriticValue, computeCriticInputs, startCritic } from "./critic";
import { logProbabilities, sampleActionIndex } from "./softmax";
import { attempt, attempts, gammaTraj, disableAutomaticRetry } from "./trial";
import * as program from "../generated/program";


@unmanaged
export class StepRecord {
  /** The action's index in its state's list. For a reflection, how many steps it wrote notes on. */
  actionIndex: i32;
  /** The logarithm of its probability, less any constant. */
  logProbability: f32;
  note: f32;
  padding: i32;


  @inline get criticInputs(): Span<f32> {
    return span<f32>(changetype<usize>(this) + offsetof<StepRecord>());
  }


  @inline get noteBlock(): usize {
    return this.criticInputs.address + CRITIC_BYTES;
  }


  @inline get actionFeatures(): usize {
    return this.noteBlock + NOTE_BLOCK_BYTES;
  }
}

const RECORD_BYTES: usize =
  offsetof<StepRecord>() + CRITIC_BYTES + NOTE_BLOCK_BYTES + ACTION_FEATURES_BYTES;
/** All reflections on one task share an anchor. */
const REFLECTION_ANCHOR: u64 = 0;

export let estimator = Estimator.Gigpo;
export let noteNoise: f64 = 0;
export let rowCount = 0;
let gamma: f64 = 0;
let key: u64 = 0;
let tasks = 0;
let trials = 0;
let horizon = 0;
let records: usize = 0;
const start = reserveBuffer(0, STATE_BYTES);

let finishedTaskCount: u32 = 0;
let finishedTrialCount = 0;
let groupStart = 0;
let trialStart = 0;
/** Since training started: frames, trials, the sum of their discounted returns, and their wins. */
const TOTALS = memory.data(32, 8);

export function getRecordBytes(): i32 {
  return RECORD_BYTES;
}


@inline
export function getStepRecord(row: i32): StepRecord {
  return changetype<StepRecord>(records + row * RECORD_BYTES);
}

/** An attempt is truncated after `maxStepCount` steps. Returns the address of the totals. */
export function startBatches(
  streamKey: u64,
  taskCount: i32,
  trialCount: i32,
  maxStepCount: i32,
  estimatorIndex: Estimator,
  discount: f64,
  noteStdDev: f64,
): usize {
  key = streamKey;
  tasks = taskCount;
  trials = trialCount;
  horizon = maxStepCount;
  estimator = estimatorIndex;
  gamma = discount;
  noteNoise = noteStdDev;
  const maxRowCount = tasks * trials * attempts * (horizon + 1);
  reserveRows(maxRowCount);
  records = reserveBuffer(records, maxRowCount * RECORD_BYTES);
  finishedTaskCount = finishedTrialCount = 0;
  clearBatch();
  startCritic();
  disableAutomaticRetry();
  memory.fill(TOTALS, 0, 32);
  return TOTALS;
}

export function clearBatch(): void {
  rowCount = groupStart = trialStart = 0;
}

/** Plays at most `frameCount` frames. Returns true once the batch is complete, and has its advantages. */
export function collectFrames(frameCount: i32): bool {
  for (; frameCount > 0 && !hasFailed(); frameCount--) {
    if (rowCount == trialStart) {
      const taskKey = deriveSubkey(key, finishedTaskCount);
      if (finishedTrialCount == 0) prepareTask(start, taskKey, finishedTaskCount);
      beginFrom(start, deriveSubkey(taskKey, 4 + finishedTrialCount));
    }
    playStep();
    if (!isOver(state) && stepCount < horizon) continue;
    const isLast = isWon(state) || attempt + 1 == attempts;
    getRow(rowCount - 1).turn = isLast ? Turn.LastOfTrial : Turn.LastOfAttempt;
    if (isLast) {
      if (endTrial()) return true;
      continue;
    }
    if (REFLECTS) playReflection();
    startNextAttempt();
  }
  return hasFailed();
}

function addRow(turn: Turn, anchor: u64, actionFeatures: usize): void {
  const row = getRow(rowCount);
  row.turn = turn;
  row.anchor = anchor;
  if (estimator == Estimator.Ppo) {
    computeCriticInputs(state, actionFeatures, getStepRecord(rowCount).criticInputs);
    row.value = computeCriticValue(getStepRecord(rowCount).criticInputs);
  }
  rowCount++;
}

function playStep(): void {
  const record = getStepRecord(rowCount);
  evaluateActions(state, record.actionFeatures);
  record.actionIndex = sampleActionIndex(record.actionFeatures, getStream(EXPLORATION_STREAM));
  record.logProbability = logProbabilities[record.actionIndex];
  addRow(Turn.Step, hashObservation(state), record.actionFeatures);
  getRow(rowCount - 1).reward = takeStep(getActionCode(record.actionFeatures, record.actionIndex));
  span<f64>(TOTALS)[0] += 1;
}

/** A reflection is one action: a note on each step, each drawn from a normal around its score. */
function playReflection(): void {
  const random = getStream(EXPLORATION_STREAM);
  for (let i = 0; i < stepCount; i++) {
    const step = getStepRecord(rowCount - stepCount + i);
    step.note = reflectWithNoise(i, step.noteBlock, noteNoise, random);
  }
  getStepRecord(rowCount).actionIndex = stepCount;
  getStepRecord(rowCount).logProbability = computeNoteLogProbability(rowCount);
  addRow(Turn.Reflection, REFLECTION_ANCHOR, 0);
}

/** How many standard deviations a step's note lies above the score that it would get now. */
export function computeNoteZScore(step: StepRecord): f32 {
  if (!REFLECTS) return 0;
  else
    return (
      (step.note - f32x4.extract_lane(program.computeNoteValue(step.noteBlock), 0)) / <f32>noteNoise
    );
}

export function computeNoteLogProbability(row: i32): f32 {
  let total: f32 = 0;
  for (let i = row - getStepRecord(row).actionIndex; i < row; i++) {
    const zScore = computeNoteZScore(getStepRecord(i));
    total -= (zScore * zScore) / 2;
  }
  return total;
}

/** Returns true if that was the batch's last trial. */
function endTrial(): bool {
  const totals = span<f64>(TOTALS);
  fillReturns(trialStart, rowCount, 1, gammaTraj);
  totals[1] += 1;
  totals[2] += getRow(trialStart).score;
  totals[3] += f64(isWon(state));
  fillReturns(trialStart, rowCount, gamma, gammaTraj);
  trialStart = rowCount;
  if (++finishedTrialCount < trials) return false;
  finishedTrialCount = 0;
  fillAdvantages(groupStart, rowCount, estimator);
  groupStart = rowCount;
  if (++finishedTaskCount % tasks != 0) return false;
  if (estimator == Estimator.Ppo) whiten(rowCount);
  else normalizeAdvantages();
  return true;
}

/** Scales the batch's advantages to a mean square of 1, so that the entropy bonus suits any scale of reward. */
function normalizeAdvantages(): void {
  let squareSum: f64 = 0;
  for (let i = 0; i < rowCount; i++) squareSum += getRow(i).advantage * getRow(i).advantage;
  const scale = squareSum > 0 ? sqrt(rowCount / squareSum) : 0;
  for (let i = 0; i < rowCount; i++) getRow(i).advantage *= scale;
}
