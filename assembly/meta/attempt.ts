// The log of the attempt being played, and what becomes of it when the attempt fails: its trajectory
// and a reflection's notes on it go into memory. Only what the module's programs read is logged.

import {
  BLANK_MEMORY_ADDRESS,
  PERSISTENT_FIELD_BYTES,
  mergePersistentFields,
} from "../generated/kept";
import { HAS_LOOKAHEAD, STATE_BYTES } from "../generated/layout";
import * as program from "../generated/program";
import {
  KEEPS_TRAJECTORY,
  LOGGED_STEPS,
  NOTE_BLOCK_BYTES,
  READS_PERSISTENT_FIELDS,
  READS_STEPS,
  REFLECTS,
} from "../generated/sizes";
import { copyVectors, reserveBuffer } from "../math/buffers";
import { Random } from "../math/random";
import { fail, hasFailed, FAILURE_ADDRESS, NOT_FINITE } from "../env/faults";
import { hashObservation } from "../env/identity";
import { isTerminated } from "../env/transition";
import {
  clearMemory,
  insertMove,
  insertState,
  publishAttempt,
  reserveMemory,
  setReflectionInputs,
} from "./memory";


@unmanaged
class Step {
  /** Hashes of the state that the move was made in, and of the one that a program saw for it. */
  seen: u64;
  reached: u64;
  reward: f64;
  action: i32;
  note: f32;
}

export let stepCount = 0;
let total: f64 = 0;

// Rings of the last LOGGED_STEPS steps, and of the states around them.
let steps: usize = 0;
let states: usize = 0;
/** The persistent fields with this attempt merged in, and then as the last attempt left them. */
let merging: usize = 0;
let merged: usize = 0;
let block: usize = 0;

export function reserveAttempts(attempts: i32): void {
  if (READS_STEPS) {
    steps = reserveBuffer(steps, LOGGED_STEPS * offsetof<Step>());
    reserveMemory((attempts - 1) * (2 * LOGGED_STEPS + 1));
  }
  if (REFLECTS) {
    states = reserveBuffer(states, (LOGGED_STEPS + 1) * STATE_BYTES);
    block = reserveBuffer(block, NOTE_BLOCK_BYTES);
  }
  if (READS_PERSISTENT_FIELDS) {
    merging = reserveBuffer(merging, PERSISTENT_FIELD_BYTES);
    merged = reserveBuffer(merged, PERSISTENT_FIELD_BYTES);
  }
}


@inline
function getStep(index: i32): Step {
  return changetype<Step>(steps + (<u32>index % LOGGED_STEPS) * offsetof<Step>());
}


@inline
function getLoggedState(index: i32): usize {
  return states + (<u32>index % (LOGGED_STEPS + 1)) * STATE_BYTES;
}

export function clearAttempts(): void {
  clearMemory();
  if (READS_PERSISTENT_FIELDS) copyVectors(merging, BLANK_MEMORY_ADDRESS, PERSISTENT_FIELD_BYTES);
}

export function logStart(state: usize): void {
  total = stepCount = 0;
  logState(state);
}


@inline
function logState(state: usize): void {
  if (READS_PERSISTENT_FIELDS && KEEPS_TRAJECTORY) mergePersistentFields(merging, state);
  if (REFLECTS) copyVectors(getLoggedState(stepCount), state, STATE_BYTES);
}


@inline
export function logAction(state: usize, action: i32): void {
  if (!READS_STEPS) return;
  const step = getStep(stepCount);
  step.seen = step.reached = hashObservation(state);
  step.action = action;
}

/** Call before chance plays, since that is how lookahead will meet the state again. */
@inline
export function logReached(state: usize): void {
  if (READS_STEPS && HAS_LOOKAHEAD) getStep(stepCount).reached = hashObservation(state);
}


@inline
export function logOutcome(state: usize, reward: f64): void {
  if (READS_STEPS) getStep(stepCount).reward = reward;
  total += reward;
  stepCount++;
  logState(state);
}

/** Puts the features that the reflection sees of step `index` in `destination`, and returns its score. */
function scoreStep(index: i32, destination: usize): f32 {
  if (!REFLECTS) return 0;
  else {
    if (hasFailed()) return 0;
    setReflectionInputs(stepCount - 1 - index, total);
    const code = changetype<usize>(getStep(index)) + offsetof<Step>("action");
    program.computeStepFeatures(
      getLoggedState(index),
      getLoggedState(index + 1),
      code,
      1,
      destination,
    );
    // The reflection's runtime checks are numbered after the program's.
    if (hasFailed())
      store<i32>(FAILURE_ADDRESS, load<i32>(FAILURE_ADDRESS) + program.PROGRAM_CHECK_COUNT);
    const score = f32x4.extract_lane(program.computeNoteValue(destination), 0);
    if (!isFinite(score)) fail(NOT_FINITE);
    return hasFailed() ? 0 : score;
  }
}

/** Writes the reflection's note on every step. */
export function reflect(): void {
  for (let i = max(0, stepCount - LOGGED_STEPS); REFLECTS && i < stepCount; i++)
    getStep(i).note = scoreStep(i, block);
}

/** The same for one step in training, where a note is drawn around its score. Returns the note. */
export function reflectWithNoise(index: i32, destination: usize, noise: f64, random: Random): f32 {
  return (getStep(index).note = scoreStep(index, destination) + <f32>(noise * random.normal()));
}

/** The note that step `index` of the attempt just closed was given, or NaN if it has none. */
export function getNote(index: i32): f32 {
  return REFLECTS && index >= stepCount - LOGGED_STEPS ? getStep(index).note : NaN;
}

/** Moves a failed attempt, which ended in `last`, into memory. Its notes must have been written. */
export function closeAttempt(last: usize): void {
  let returnToGo: f64 = 0;
  for (let i = stepCount - 1; READS_STEPS && i >= max(0, stepCount - LOGGED_STEPS); i--) {
    const step = getStep(i);
    if (REFLECTS) insertMove(step.seen, step.action).addNote(step.note);
    if (!KEEPS_TRAJECTORY) continue;
    returnToGo += step.reward;
    insertMove(step.seen, step.action).addOutcome(
      returnToGo,
      i == stepCount - 1 && isTerminated(last),
    );
    insertState(step.reached).addVisit();
    if (HAS_LOOKAHEAD && i == 0) insertState(step.seen).addVisit();
  }
  if (!KEEPS_TRAJECTORY) return;
  if (READS_PERSISTENT_FIELDS) copyVectors(merged, merging, PERSISTENT_FIELD_BYTES);
  publishAttempt(READS_PERSISTENT_FIELDS ? merged : BLANK_MEMORY_ADDRESS);
}
