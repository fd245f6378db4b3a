// Hashes and comparisons of states. The layout's masks say which bytes count.

import {
  ACTION_OFFSET,
  CHANGING_BYTES,
  MOVES_LEFT_OFFSET,
  OBSERVATION_MASK_ADDRESS,
  STATE_BYTES,
  TASK_MASK_ADDRESS,
} from "../generated/layout";
import { reserveBuffer } from "../math/buffers";
import { mix } from "../math/random";

const FIXED_BYTES = STATE_BYTES - CHANGING_BYTES;

/** The fixed fields that `getFixedFieldsEpoch` last saw, and its result. */
let lastFixedFields: usize = 0;
let fixedFieldsEpoch: f64 = -1;


@inline
function hashMasked(state: usize, mask: usize, bytes: usize): u64 {
  let hash: u64 = 0;
  for (let offset: usize = 0; offset < bytes; offset += 8) {
    hash = (hash ^ (load<u64>(state + offset) & load<u64>(mask + offset))) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return mix(hash);
}

/** Equal for two states of one episode that look the same to the agent. */
export function hashObservation(state: usize): u64 {
  return hashMasked(state, OBSERVATION_MASK_ADDRESS, CHANGING_BYTES);
}

/** Equal for two initial states with the same content, hidden fields included. */
export function hashTask(state: usize): u64 {
  return hashMasked(state, TASK_MASK_ADDRESS, STATE_BYTES);
}

/** Equal for two states whose fixed fields are, as far as they identify a task. */
export function hashFixedFields(state: usize): u64 {
  return hashMasked(state + CHANGING_BYTES, TASK_MASK_ADDRESS + CHANGING_BYTES, FIXED_BYTES);
}

/** For a word of the header that changes in each step, but may lie among the fixed fields. */
@inline
function ignoreWord(state: usize, offset: usize): void {
  if (offset >= CHANGING_BYTES)
    store<i32>(lastFixedFields + offset - CHANGING_BYTES, load<i32>(state + offset));
}

/** Returns a negative number, which changes whenever the fixed fields differ from those of the last call. */
export function getFixedFieldsEpoch(state: usize): f64 {
  if (lastFixedFields == 0) lastFixedFields = reserveBuffer(0, FIXED_BYTES);
  ignoreWord(state, MOVES_LEFT_OFFSET);
  ignoreWord(state, ACTION_OFFSET);
  let differences = i8x16.splat(0);
  for (let offset: usize = 0; offset < FIXED_BYTES; offset += 16) {
    const current = v128.load(state + CHANGING_BYTES + offset);
    differences = v128.or(differences, v128.xor(current, v128.load(lastFixedFields + offset)));
    v128.store(lastFixedFields + offset, current);
  }
  return (fixedFieldsEpoch -= f64(v128.any_true(differences)));
}
