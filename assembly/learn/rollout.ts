// Plays episodes with fixed weights. Work comes in slices of frames, so that the host hears from the
// core every few milliseconds however long an episode is; the slicing never changes a result.

import { ACTION_CODE_COUNT, copyFields, STATE_BYTES } from "../generated/layout";
import { evaluateMetric } from "../generated/metric";
import {
  PLAYS_TRIALS,
  READS_VISITS,
  REPLACES_SCALARS,
  SAMPLE_COUNT,
  SCRATCH_FEATURES_ADDRESS,
} from "../generated/sizes";
import { reserveBuffer } from "../math/buffers";
import { getStream, deriveSubkey } from "../math/random";
import { attempt, getMaxTrialStepCount } from "../meta/trial";
import { hasFailed } from "../env/faults";
import { beginStep, finishStep, isOver, LISTS_ACTIONS, isWon } from "../env/transition";
import {
  ACTION_FEATURES_BYTES,
  closeLookahead,
  computeActionValues,
  evaluateActions,
  expandAllActions,
  openLookahead,
  sampleExploratoryAction,
  scratchActionFeatures,
  selectAction,
  selectBestLane,
} from "./lookahead";
import {
  areStreamsUnused,
  beginEpisode,
  beginFrom,
  ENVIRONMENT_STREAM,
  episodeReturn,
  prepareTask,
  setReturn,
  state,
  takeStep,
} from "./episode";
import { SCRATCH_STATE, SCRATCH_ENVIRONMENT_STREAM, isInRegisters } from "./scalar-replaced";
import { keepsHistory } from "./history";
import { lastTaskIndex } from "./tasks";
import { hashObservation } from "../env/identity";

/** Whether a frame is no more than a look ahead and a step, with no call in it. */
const REPLACES_ROLLOUT_SCALARS =
  REPLACES_SCALARS &&
  SAMPLE_COUNT == 1 &&
  !LISTS_ACTIONS &&
  ACTION_CODE_COUNT <= 4 &&
  !READS_VISITS &&
  !PLAYS_TRIALS;

/** A hash of the observations and actions of a trial's first attempt. */
let pathHash: u64 = 0;

/** Plays for at most `frameCount` frames, or to the episode's end, and returns how many it took. */
export function playFrames(frameCount: i32, epsilon: f64): i32 {
  let played = 0;
  if (REPLACES_ROLLOUT_SCALARS) if (!keepsHistory()) played = playInRegisters(frameCount, epsilon);
  for (; played < frameCount && !isOver(state) && !hasFailed(); played++) {
    const action = selectAction(state, epsilon);
    if (PLAYS_TRIALS)
      if (attempt == 0) pathHash = deriveSubkey(pathHash ^ hashObservation(state), action);
    takeStep(action);
  }
  return played;
}

/**
 * The same moves, with the state and both streams in scratch memory (see scalar-replaced.ts) from the first to the last.
 * That is slower unless they are in registers, so then it makes none.
 */
function playInRegisters(frameCount: i32, epsilon: f64): i32 {
  if (!isInRegisters()) return 0;
  const environmentStream = getStream(SCRATCH_ENVIRONMENT_STREAM);
  // A vector load has to wait for the stores of its lanes. But past four features, registers run out.
  const actionFeatures =
    ACTION_FEATURES_BYTES <= 64 ? SCRATCH_FEATURES_ADDRESS : scratchActionFeatures;
  environmentStream.copyWholly(getStream(ENVIRONMENT_STREAM));
  openLookahead();
  copyFields(SCRATCH_STATE, state);
  let total = episodeReturn;
  let played = 0;
  for (; played < frameCount && !isOver(SCRATCH_STATE) && !hasFailed(); played++) {
    let action = sampleExploratoryAction(epsilon, ACTION_CODE_COUNT);
    if (action < 0) {
      expandAllActions(SCRATCH_STATE, actionFeatures, 0);
      action = predictAction(
        selectBestLane(computeActionValues(actionFeatures, 0), ACTION_CODE_COUNT),
      );
    }
    total += finishStep(
      SCRATCH_STATE,
      beginStep(SCRATCH_STATE, action, environmentStream),
      environmentStream,
    );
  }
  setReturn(total);
  copyFields(state, SCRATCH_STATE);
  closeLookahead();
  getStream(ENVIRONMENT_STREAM).copyWholly(environmentStream);
  return played;
}

/** A number under 4, unchanged. The processor guesses a branch, and so starts on the move before the values are in. */
@inline
function predictAction(action: i32): i32 {
  switch (action) {
    case 0:
      return 0;
    case 1:
      return 1;
    case 2:
      return 2;
    default:
      return 3;
  }
}

/** The result of one episode, or of one trial. src/learn/evaluation/job.ts reads these. */
@unmanaged
class EpisodeRecord {
  episodeReturn: f64;
  length: f64;
  /** The attempt that won, counting from 1, or 0. */
  winningAttempt: f64;
  /** The index of its task, or -1 if the task was generated. */
  taskIndex: f64;
  pathHash: u64;
  metric: f64;
}

const taskState = reserveBuffer(0, STATE_BYTES);
let streamKey: u64 = 0;
let episodeKey: u64 = 0;
let firstTask: u32 = 0;
let repeatsPerTask = 1;
let queuedCount = 0;
let finishedCount = 0;
let explorationRate: f64 = 0;
let stepLimit = 0;
let records: usize = 0;

/**
 * Queues `repeatCount` episodes on each of `taskCount` tasks of the stream that has `key`, truncated
 * after `maxStepCount` steps. Returns the address of their records.
 */
export function startEpisodes(
  key: u64,
  firstEpisode: u32,
  taskCount: i32,
  repeatCount: i32,
  epsilon: f64,
  maxStepCount: i32,
): usize {
  streamKey = key;
  firstTask = firstEpisode;
  repeatsPerTask = repeatCount;
  queuedCount = taskCount * repeatCount;
  explorationRate = epsilon;
  stepLimit = getMaxTrialStepCount(maxStepCount);
  finishedCount = 0;
  return (records = reserveBuffer(records, queuedCount * offsetof<EpisodeRecord>()));
}

function beginQueuedEpisode(): void {
  const episode = firstTask + finishedCount / repeatsPerTask;
  const repeat = finishedCount % repeatsPerTask;
  const taskKey = deriveSubkey(streamKey, episode);
  // An episode's own streams are subkeys 0 to 3.
  episodeKey = repeat == 0 ? taskKey : deriveSubkey(taskKey, 4 + repeat);
  pathHash = 0;
  if (repeatsPerTask == 1) {
    beginEpisode(taskKey, episode);
    return;
  }
  if (repeat == 0) prepareTask(taskState, taskKey, episode);
  beginFrom(taskState, episodeKey);
}

/** Returns true once the queued episodes are all played, or the program has failed. */
export function playEpisodes(frameCount: i32): bool {
  while (finishedCount < queuedCount && frameCount > 0 && !hasFailed()) {
    const record = changetype<EpisodeRecord>(records + finishedCount * offsetof<EpisodeRecord>());
    let length = <i32>record.length;
    if (length == 0) beginQueuedEpisode();
    const playedCount = playFrames(min(frameCount, stepLimit - length), explorationRate);
    frameCount -= max(playedCount, 1);
    record.length = length += playedCount;
    if (!isOver(state) && length < stepLimit) continue;
    record.episodeReturn = episodeReturn;
    record.winningAttempt = isWon(state) ? attempt + 1 : 0;
    record.taskIndex = lastTaskIndex;
    record.pathHash = pathHash;
    record.metric = evaluateMetric(state, episodeReturn, length);
    finishedCount++;
  }
  return finishedCount == queuedCount || hasFailed();
}

/** Whether the last queued episode drew no random number, so that every seed would repeat it. */
export function isLastEpisodeDeterministic(): bool {
  return repeatsPerTask == 1 && areStreamsUnused(episodeKey);
}

/** Looks ahead from the current state again and again, for the benchmark of features. */
export function evaluateRepeatedly(times: i32): void {
  for (let i = 0; i < times; i++) evaluateActions(state, scratchActionFeatures);
}
