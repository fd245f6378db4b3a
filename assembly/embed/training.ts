// Continues TD training, on the module's own episodes or on those of a host that owns the environment.
// Both fill the same replay buffer.

import { MOVE_LIMIT, MOVES_LEFT_OFFSET } from "../generated/layout";
import { PLAN_DEPTH } from "../generated/sizes";
import { cacheTransition, RECORD_BYTES } from "../learn/cached-replay";
import {
  selectBestActionIndex,
  ACTION_FEATURES_BYTES,
  getActionCount,
  sampleExploratoryAction,
  evaluateActions,
} from "../learn/lookahead";
import { deriveSplitKey } from "../learn/episode";
import { setHistoryCapacity } from "../learn/history";
import { planAction } from "../learn/planning";
import * as td from "../learn/td";
import { startAdam } from "../math/adam";
import { reserveBuffer, span } from "../math/buffers";
import { deriveSubkey } from "../math/random";
import { hasFailed } from "../env/faults";
import { getActionCode } from "../env/transition";
import * as bestWeights from "./best-weights";
import { HOSTED, setLegalActions, Split } from "./environment-slot";
import {
  actions,
  addToTotals,
  environmentCount,
  Flag,
  flags,
  getActionListAddress,
  returns,
  rewards,
  getSlot,
  getStateAddress,
} from "./vector";

/** The export writes a policy's settings here, and a host may change them. */
@unmanaged
class Settings {
  gamma: f64;
  learningRate: f64;
  adamBeta1: f64;
  adamBeta2: f64;
  adamEpsilon: f64;
  batchSize: f64;
  replaySize: f64;
  warmup: f64;
  epsilonStart: f64;
  epsilonEnd: f64;
  epsilonDecay: f64;
  selectionEpisodes: f64;
}

/** Since `startTraining`. */
@unmanaged
class Progress {
  frames: f64;
  episodes: f64;
  returnSum: f64;
  updates: f64;
  lossSum: f64;
}

const SETTINGS = memory.data(offsetof<Settings>(), 8);
const PROGRESS = memory.data(offsetof<Progress>(), 8);
const MAX_BATCH_SIZE = 4096;
const MAX_REPLAY_BYTES: f64 = 1_073_741_824;
const MAX_SELECTION_EPISODES = 1_000_000;
/** `train` continues the comparison after each block of this many frames, however its calls divide them. */
const BLOCK_FRAME_COUNT = 1000;
const COMPARISON_FRAMES_PER_BLOCK = 50_000;

let isStarted = false;
let blockFrameIndex = 0;
/** A comparison gets at most every second episode of a host, so that the others still explore. */
let isExplorationTurn = false;
/** For each environment, the action features that its pending action was selected from. */
let pendingFeatures: usize = 0;
let pendingCapacity = 0;

export function settingsAt(): usize {
  return SETTINGS;
}

export function progressAt(): usize {
  return PROGRESS;
}

/** Empties the replay and keeps the weights. Returns false if a size in the settings is out of range. */
export function startTraining(seed: u32): bool {
  const settings = changetype<Settings>(SETTINGS);
  const replayFits =
    settings.replaySize >= 1 && settings.replaySize * <f64>RECORD_BYTES <= MAX_REPLAY_BYTES;
  if (!replayFits || !(settings.batchSize >= 1 && settings.batchSize <= MAX_BATCH_SIZE))
    return false;
  if (!(settings.selectionEpisodes >= 0 && settings.selectionEpisodes <= MAX_SELECTION_EPISODES))
    return false;
  bestWeights.startSelection(seed, <i32>settings.selectionEpisodes);
  blockFrameIndex = 0;
  isExplorationTurn = false;
  startAdam(
    <f32>settings.learningRate,
    <f32>settings.adamBeta1,
    <f32>settings.adamBeta2,
    <f32>settings.adamEpsilon,
  );
  td.setExploration(
    settings.epsilonStart,
    settings.epsilonEnd,
    Math.exp(-1 / settings.epsilonDecay),
  );
  // The stream, in the training split, of the first seed of `twoloops train`.
  const key = deriveSubkey(deriveSubkey(deriveSplitKey(seed, Split.Training), -2), -2);
  td.startLearning(
    key,
    <f32>settings.gamma,
    <i32>settings.replaySize,
    <i32>settings.warmup,
    <i32>settings.batchSize,
  );
  if (!HOSTED) {
    setHistoryCapacity(0);
    td.startActing();
  }
  memory.fill(PROGRESS, 0, offsetof<Progress>());
  return (isStarted = true);
}

/** Plays and learns for `frameCount` frames, on episodes of the training split. */
export function train(frameCount: i32): void {
  if (HOSTED) return;
  else {
    if (!isStarted && !startTraining(0)) return;
    const progress = changetype<Progress>(PROGRESS);
    bestWeights.loadLearnerWeights();
    while (frameCount > 0 && !hasFailed()) {
      const sliceFrameCount = min(frameCount, BLOCK_FRAME_COUNT - blockFrameIndex);
      td.trainFrames(sliceFrameCount);
      frameCount -= sliceFrameCount;
      progress.frames += sliceFrameCount;
      const episodeReturns = span<f64>(td.getTrainingReturnsAddress());
      for (let i = 0; i < td.getFinishedEpisodeCount(); i++)
        progress.returnSum += episodeReturns[i];
      progress.episodes += td.getFinishedEpisodeCount();
      blockFrameIndex = (blockFrameIndex + sliceFrameCount) % BLOCK_FRAME_COUNT;
      bestWeights.countTrainingFrames(blockFrameIndex == 0 ? BLOCK_FRAME_COUNT : 0);
      if (blockFrameIndex == 0) bestWeights.playComparison(COMPARISON_FRAMES_PER_BLOCK);
    }
    bestWeights.loadIncumbentWeights();
    recordLoss();
  }
}

function recordLoss(): void {
  changetype<Progress>(PROGRESS).updates = td.getUpdateCount();
  changetype<Progress>(PROGRESS).lossSum = td.getLossSum();
}

/**
 * The host has written each environment's new state, and the reward and flags of the move that led
 * there. This selects the next actions: greedily, or if it `learns`, exploring and with one update for
 * each move. The state after one that is flagged as an end starts an episode.
 */
export function observe(learns: bool): void {
  if (learns && !isStarted && !startTraining(0)) return;
  if (environmentCount > pendingCapacity)
    pendingFeatures = reserveBuffer(
      pendingFeatures,
      (pendingCapacity = environmentCount) * ACTION_FEATURES_BYTES,
    );
  if (learns) bestWeights.loadLearnerWeights();
  for (let i = 0; i < environmentCount && !hasFailed(); i++) observeEnvironment(i, learns);
  if (learns) bestWeights.loadIncumbentWeights();
  recordLoss();
}

function observeEnvironment(i: i32, learns: bool): void {
  const slot = getSlot(i);
  const state = getStateAddress(i);
  const actionFeatures = pendingFeatures + i * ACTION_FEATURES_BYTES;
  const isFirst = slot.actionIndex < 0;
  const terminated = !isFirst && (flags[i] & Flag.Terminated) != 0;
  const ended = !isFirst && (flags[i] & (Flag.Terminated | Flag.Truncated)) != 0;
  if (isFirst) {
    slot.beginEpisode();
    slot.stepCount = slot.comparisonEpisode = 0;
    returns[i] = 0;
    if (learns && !(isExplorationTurn = !isExplorationTurn))
      slot.comparisonEpisode = bestWeights.takeComparisonEpisode();
  } else {
    slot.stepCount++;
    returns[i] += rewards[i];
  }
  if (!learns) bestWeights.abandonEpisode(slot.comparisonEpisode);
  // A host's episode may outlast the manifest's limit; a program must still see a number in range.
  store<i32>(state, max(1, MOVE_LIMIT - slot.stepCount), MOVES_LEFT_OFFSET);
  slot.recordVisit(state);

  const storesTransition = learns && !isFirst;
  const nextFeatures = storesTransition
    ? cacheTransition(actionFeatures, slot.actionIndex, rewards[i], terminated ? 0 : td.gamma)
    : actionFeatures;
  setLegalActions(getActionListAddress(i));
  slot.swapContext();
  if (!terminated) evaluateActions(state, nextFeatures);
  if (storesTransition) {
    memory.copy(actionFeatures, nextFeatures, ACTION_FEATURES_BYTES);
    td.learnFromReplay();
    bestWeights.countTrainingFrames(1);
  }
  slot.actionIndex = -1;
  if (!ended) {
    const isCompared = bestWeights.isInComparison(slot.comparisonEpisode);
    if (learns && !isCompared)
      slot.actionIndex = sampleExploratoryAction(
        td.advanceEpsilon(),
        getActionCount(actionFeatures),
      );
    if (isCompared) bestWeights.loadEpisodeWeights(slot.comparisonEpisode);
    if (slot.actionIndex < 0) slot.actionIndex = selectPolicyActionIndex(state, actionFeatures);
    if (isCompared) bestWeights.loadEpisodeWeights(0);
    actions[i] = getActionCode(actionFeatures, slot.actionIndex);
  }
  slot.swapContext();

  const progress = changetype<Progress>(PROGRESS);
  if (storesTransition) progress.frames++;
  if (ended) addToTotals(i);
  if (ended && learns) {
    progress.episodes++;
    progress.returnSum += returns[i];
    bestWeights.recordReturn(slot.comparisonEpisode, returns[i]);
    slot.comparisonEpisode = 0;
  }
}

function selectPolicyActionIndex(state: usize, actionFeatures: usize): i32 {
  if (PLAN_DEPTH == 1) return selectBestActionIndex(actionFeatures);
  const action = planAction(state);
  let index = getActionCount(actionFeatures) - 1;
  while (index > 0 && getActionCode(actionFeatures, index) != action) index--;
  return index;
}
