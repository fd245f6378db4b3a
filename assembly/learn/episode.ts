// The episode being played. Its random streams depend only on its key, so two policies given the
// same key get the same task and, as far as their actions allow, the same random numbers.

import { STATE_BYTES } from "../generated/layout";
import { PLAN_DEPTH, PLAYS_TRIALS, READS_VISITS } from "../generated/sizes";
import { copyVectors } from "../math/buffers";
import { Random, STREAM_BYTES, getStream, deriveSubkey } from "../math/random";
import { logAction, logOutcome, logReached, reflect } from "../meta/attempt";
import {
  advanceAttempt,
  attemptDiscount,
  beginTrial,
  mayRetry,
  retriesAtOnce,
} from "../meta/trial";
import { getFixedFieldsEpoch } from "../env/identity";
import { beginStep, finishStep } from "../env/transition";
import { continueFrom, allocateState } from "./history";
import { clearPlan } from "./stored-plan";
import { drawTask } from "./tasks";
import { clearVisits, recordVisit } from "./visits";

const STREAMS = memory.data(4 * STREAM_BYTES, 16);
const TASK_STREAM = STREAMS;
export const ENVIRONMENT_STREAM = STREAMS + STREAM_BYTES;
/** Lookahead never shares a stream with the real step: that would show it the future. */
export const LOOKAHEAD_STREAM = STREAMS + 2 * STREAM_BYTES;
export const EXPLORATION_STREAM = STREAMS + 3 * STREAM_BYTES;

// `state` and `epoch` are lazy: the generated program reads them, and is in an import cycle with this file.
@lazy export let state: usize = 0;
export let episodeReturn: f64 = 0;


@lazy let epoch: f64 = 1;

/** Returns a number that is the same for two states only if their fixed fields are. */
@inline
export function getEpisodeEpoch(stateAddress: usize): f64 {
  return stateAddress == state ? epoch : getFixedFieldsEpoch(stateAddress);
}

/** The key of a seed set: 0 for training, 1 for selection, 2 for test. */
export function deriveSplitKey(seed: u32, set: u32): u64 {
  return deriveSubkey(deriveSubkey(0, seed), set);
}

/** Writes into `task` the start of the episode that has `key`. */
export function prepareTask(task: usize, key: u64, episode: u32): void {
  getStream(TASK_STREAM).seed(deriveSubkey(key, 0));
  drawTask(task, episode, getStream(TASK_STREAM));
}

export function beginEpisode(key: u64, episode: u32): void {
  state = allocateState();
  prepareTask(state, key, episode);
  beginFromCurrentState(key);
}

/** Plays from a copy of `task`. */
export function beginFrom(task: usize, key: u64): void {
  state = allocateState();
  copyVectors(state, task, STATE_BYTES);
  beginFromCurrentState(key);
}

/** Seeds the streams that an episode draws from once it has its task. */
@inline
export function seedStreams(environmentStream: Random, key: u64): void {
  environmentStream.seed(deriveSubkey(key, 1));
  getStream(LOOKAHEAD_STREAM).seed(deriveSubkey(key, 2));
  getStream(EXPLORATION_STREAM).seed(deriveSubkey(key, 3));
}

/** Whether no stream has advanced since the episode that has `key` began. */
export function areStreamsUnused(key: u64): bool {
  for (let i = 0; i < 4; i++)
    if (!getStream(STREAMS + i * STREAM_BYTES).isAtSeed(deriveSubkey(key, i))) return false;
  return true;
}

function beginFromCurrentState(key: u64): void {
  seedStreams(getStream(ENVIRONMENT_STREAM), key);
  episodeReturn = 0;
  if (PLAYS_TRIALS) beginTrial(state);
  beginAttempt();
}

/** Reseeds the environment, lookahead and exploration streams from `key`. The state is unchanged. */
export function reseedEpisode(key: u64): void {
  seedStreams(getStream(ENVIRONMENT_STREAM), key);
}

/** Goes on to the trial's next attempt. The reflection on this one must have been written. */
export function startNextAttempt(): void {
  const last = state;
  advanceAttempt(last, (state = allocateState()));
  beginAttempt();
}


@inline
function beginAttempt(): void {
  epoch++;
  if (PLAN_DEPTH > 1) clearPlan();
  if (READS_VISITS) {
    clearVisits();
    recordVisit(state);
  }
}

export function setReturn(total: f64): void {
  episodeReturn = total;
}

/** Makes a real step and returns its reward. */
export function takeStep(action: i32): f64 {
  if (PLAYS_TRIALS) logAction(state, action);
  const after = (state = continueFrom(state));
  const moved = beginStep(after, action, getStream(ENVIRONMENT_STREAM));
  // Counted before chance plays, since that is how lookahead will meet the state again.
  if (READS_VISITS) recordVisit(after);
  if (PLAYS_TRIALS) logReached(after);
  let reward = finishStep(after, moved, getStream(ENVIRONMENT_STREAM));
  if (PLAYS_TRIALS) {
    logOutcome(after, reward);
    reward *= attemptDiscount;
    if (retriesAtOnce && mayRetry(after)) {
      reflect();
      startNextAttempt();
    }
  }
  episodeReturn += reward;
  return reward;
}
