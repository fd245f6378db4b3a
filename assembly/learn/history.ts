// The latest transitions, as states: what resampling TD replays, and what the host reads as evidence.
// A transition's action and reward are in the state that it leads to, and that state is also the
// start of the next transition, so each state is stored once.

import { STATE_BYTES } from "../generated/layout";
import { copyVectors, reserveBuffer } from "../math/buffers";


@unmanaged
export class Transition {
  before: usize;
  after: usize;
}

let states: usize = 0;
let statesEnd: usize = 0;
let newestState: usize = 0;
let transitions: usize = 0;
let capacity = 0;
let nextIndex = 0;
let storedCount = 0;

/** Keeps the last `count` transitions from now on. With 0, episodes are played in place. */
export function setHistoryCapacity(count: i32): void {
  capacity = count;
  storedCount = nextIndex = 0;
  // At worst every episode has one step, and so two states.
  const bytes = (2 * count + 2) * STATE_BYTES;
  newestState = states = reserveBuffer(states, bytes);
  statesEnd = states + bytes;
  transitions = reserveBuffer(transitions, count * offsetof<Transition>());
}


@inline
export function allocateState(): usize {
  newestState += STATE_BYTES;
  if (newestState == statesEnd) newestState = states;
  return newestState;
}

/** The state to make the next step in: a copy of `state` if history is kept, or else itself. */
@inline
export function continueFrom(state: usize): usize {
  if (capacity == 0) return state;
  const after = allocateState();
  copyVectors(after, state, STATE_BYTES);
  const transition = getTransition(nextIndex);
  transition.before = state;
  transition.after = after;
  if (++nextIndex == capacity) nextIndex = 0;
  if (storedCount < capacity) storedCount++;
  return after;
}


@inline
function getTransition(index: i32): Transition {
  return changetype<Transition>(transitions + index * offsetof<Transition>());
}

export function keepsHistory(): bool {
  return capacity > 0;
}

export function getHistoryLength(): i32 {
  return storedCount;
}

/** The transition `age` steps before the newest. */
@inline
export function getRecentTransition(age: i32): Transition {
  const index = nextIndex - 1 - age;
  return getTransition(index + (capacity & (index >> 31)));
}

/** Turns `count` ages, a multiple of four, into the addresses of their transitions. */
@inline
export function locateRecent(ages: usize, count: i32): void {
  const newest = i32x4.splat(nextIndex - 1);
  const capacities = i32x4.splat(capacity);
  const first = i32x4.splat(transitions);
  for (let address = ages, end = ages + (count << 2); address < end; address += 16) {
    const indices = i32x4.sub(newest, v128.load(address));
    const wrapped = i32x4.add(indices, v128.and(capacities, i32x4.shr_s(indices, 31)));
    v128.store(address, i32x4.add(first, i32x4.mul(wrapped, i32x4.splat(offsetof<Transition>()))));
  }
}
