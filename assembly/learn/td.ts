// The inner loop: act, step, store, learn.

import { reserveBuffer, span } from "../math/buffers";
import { getStream, deriveSubkey } from "../math/random";
import { fail, hasFailed, NOT_FINITE } from "../env/faults";
import { getActionCode, isOver, isTerminated } from "../env/transition";
import { learnFromBatch, REPLAY_STREAM, startBatches } from "./batch";
import { cacheTransition, fillFromCache, startCache } from "./cached-replay";
import {
  selectBestActionIndex,
  ACTION_FEATURES_BYTES,
  getActionCount,
  sampleExploratoryAction,
  selectAction,
  evaluateActions,
} from "./lookahead";
import { beginEpisode, episodeReturn, state, takeStep } from "./episode";
import { fillByResampling, startResampling } from "./resampled-replay";
import { RESAMPLES } from "../generated/sizes";

/** The maximum count of frames in one call, and so of episodes that can end in it. */
export const MAX_FRAMES_PER_CALL = 16384;

let key: u64 = 0;
export let gamma: f32 = 0;
let capacity = 0;
let warmup = 0;
let epsilonEnd: f64 = 0;
// Epsilon is epsilonEnd + epsilonExcess, and the excess shrinks by this factor every frame.
let epsilonExcess: f64 = 0;
let epsilonFactor: f64 = 1;

let seenFrameCount = 0;
let episode: u32 = 0;
/** The action features of the current state, when features are cached. */
let actionFeatures: usize = 0;
/** Those of an episode's start, which no cached transition holds. */
let initialActionFeatures: usize = 0;

// The episodes that ended in the last call of `trainFrames`.
let returns = span<f64>();
let returnCount = 0;
// Since training started.
let lossSum: f64 = 0;
let updates: f64 = 0;

export function setExploration(start: f64, end: f64, factor: f64): void {
  epsilonEnd = end;
  epsilonExcess = start - end;
  epsilonFactor = factor;
}

/** Starts from the present weights. Resampling needs `setHistoryCapacity(replaySize)` or more first. */
export function startTd(
  streamKey: u64,
  discount: f32,
  replaySize: i32,
  warmupFrameCount: i32,
  batchSize: i32,
): void {
  startLearning(streamKey, discount, replaySize, warmupFrameCount, batchSize);
  startActing();
}

/** All that learning needs, whoever plays the episodes. */
export function startLearning(
  trainingKey: u64,
  discount: f32,
  replaySize: i32,
  warmupSize: i32,
  batchSize: i32,
): void {
  key = trainingKey;
  gamma = discount;
  capacity = replaySize;
  warmup = warmupSize;
  lossSum = updates = seenFrameCount = episode = 0;
  getStream(REPLAY_STREAM).seed(deriveSubkey(key, u32.MAX_VALUE));
  startBatches(batchSize);
  if (RESAMPLES) startResampling();
  else startCache(replaySize);
}

/** Begins the first of the episodes that `trainFrames` plays. */
export function startActing(): void {
  returns = returns.resized(MAX_FRAMES_PER_CALL);
  if (!RESAMPLES)
    initialActionFeatures = reserveBuffer(initialActionFeatures, ACTION_FEATURES_BYTES);
  beginNextEpisode();
}

function beginNextEpisode(): void {
  beginEpisode(deriveSubkey(key, episode), episode);
  episode++;
  if (!RESAMPLES) evaluateActions(state, (actionFeatures = initialActionFeatures));
}

export function trainFrames(frameCount: i32): void {
  returnCount = 0;
  for (let frame = 0; frame < min(frameCount, MAX_FRAMES_PER_CALL) && !hasFailed(); frame++) {
    const epsilon = advanceEpsilon();
    if (RESAMPLES) takeStep(selectAction(state, epsilon));
    else stepAndCache(epsilon);
    if (isOver(state)) {
      returns[returnCount++] = episodeReturn;
      beginNextEpisode();
    }
    learnFromReplay();
  }
}

/** The probability of a random action in this frame. */
@inline
export function advanceEpsilon(): f64 {
  const epsilon = epsilonEnd + epsilonExcess;
  epsilonExcess = abs(epsilonExcess) < 1e-20 ? 0 : epsilonExcess * epsilonFactor;
  return epsilon;
}

/** Call once for each stored transition. Past the warm-up, it makes one update. */
@inline
export function learnFromReplay(): void {
  if (seenFrameCount < i32.MAX_VALUE) seenFrameCount++;
  if (seenFrameCount <= warmup) return;
  if (RESAMPLES) fillByResampling(min(seenFrameCount, capacity), gamma);
  else fillFromCache();
  const loss = learnFromBatch();
  if (!isFinite(loss)) fail(NOT_FINITE);
  lossSum += loss;
  updates++;
}


@inline
function stepAndCache(epsilon: f64): void {
  let actionIndex = sampleExploratoryAction(epsilon, getActionCount(actionFeatures));
  if (actionIndex < 0) actionIndex = selectBestActionIndex(actionFeatures);
  const reward = <f32>takeStep(getActionCode(actionFeatures, actionIndex));
  actionFeatures = cacheTransition(
    actionFeatures,
    actionIndex,
    reward,
    isTerminated(state) ? 0 : gamma,
  );
  if (!isTerminated(state)) evaluateActions(state, actionFeatures);
}

/** f64[getFinishedEpisodeCount()]: the returns of the episodes that ended in the last call. */
export function getTrainingReturnsAddress(): usize {
  return returns.address;
}

export function getFinishedEpisodeCount(): i32 {
  return returnCount;
}

export function getLossSum(): f64 {
  return lossSum;
}

export function getUpdateCount(): f64 {
  return updates;
}
