// A trial: up to `attempts` attempts at one task from the same start, ending at the first win.
//
// In a module that plays trials, learn/episode.ts starts the next attempt as soon as one fails, and
// discounts its rewards. So rollouts, weight optimisation and the search see a trial as one long episode, whose
// return is the sum over attempts n of gammaTraj^n times that attempt's return.

import { STATE_BYTES } from "../generated/layout";
import { PLAYS_TRIALS } from "../generated/sizes";
import { copyVectors, reserveBuffer } from "../math/buffers";
import { isOver, isWon } from "../env/transition";
import { closeAttempt, clearAttempts, logStart, reserveAttempts } from "./attempt";
import { setTemperature } from "./softmax";

export let attempts = 1;
export let gammaTraj: f64 = 1;
/** Counts from 0. */
export let attempt = 0;
/** gammaTraj ^ attempt */
export let attemptDiscount: f64 = 1;
/** Where every attempt starts. */
export let task: usize = 0;
/** False where the caller starts each attempt itself, and so sees rewards as they are. */
export let retriesAtOnce = true;

/** A temperature of 0 plays greedily. */
export function setTrials(attemptCount: i32, discount: f64, temperature: f32): void {
  attempts = attemptCount;
  gammaTraj = discount;
  task = reserveBuffer(task, STATE_BYTES);
  reserveAttempts(attemptCount);
  setTemperature(temperature);
}

export function disableAutomaticRetry(): void {
  retriesAtOnce = false;
}

/** Returns the step limit of a trial whose attempts each have `maxStepCount`. */
@inline
export function getMaxTrialStepCount(maxStepCount: i32): i32 {
  return PLAYS_TRIALS ? <i32>min<i64>(<i64>maxStepCount * attempts, i32.MAX_VALUE) : maxStepCount;
}

export function beginTrial(state: usize): void {
  copyVectors(task, state, STATE_BYTES);
  attempt = 0;
  attemptDiscount = 1;
  clearAttempts();
  logStart(state);
}


@inline
export function mayRetry(state: usize): bool {
  return isOver(state) && !isWon(state) && attempt + 1 < attempts;
}

/** Remembers the attempt that ended in `last`, and writes the next one's start in `nextState`. */
export function advanceAttempt(last: usize, nextState: usize): void {
  closeAttempt(last);
  copyVectors(nextState, task, STATE_BYTES);
  attempt++;
  if (retriesAtOnce) attemptDiscount *= gammaTraj;
  logStart(nextState);
}
