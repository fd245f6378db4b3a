// One thread's blocking connection to a bridge process. python/gym_bridge.py describes the protocol.

import { readFileSync, readSync, writeSync } from "node:fs";
import { type Column, ELEMENT_BYTES } from "../../dsl/schema.ts";
import { getErrorCode, UserError } from "../../util/errors.ts";
import type { GymHost } from "./host.ts";
import type { GymLayout } from "./layout.ts";
import { createBridgeError } from "./script.ts";

/** Plain data, which any thread of this process can connect with. */
export interface GymChannel {
  requestFd: number;
  responseFd: number;
  layout: GymLayout;
}

const STATUS = { terminated: 1, truncated: 2 };
/** The status and the reward. */
const HEADER_COUNT = 2;
/** As in python/gym_bridge.py. */
const MAX_COPY_COUNT = 16;
/** The copy index of the request for `countCopies`. */
const COUNT_REQUEST = -1;

/** The episode that one copy of the environment is in. */
interface Copy {
  seed: number;
  movesLeft: number;
  /** Its last response, of which `step` has yet to read one that `isPrefetched`. */
  record: Float64Array;
  isPrefetched: boolean;
}

export class GymConnection implements GymHost {
  /** The copy of the environment that `reset` and `step` apply to. */
  copyIndex = 0;
  readonly #channel: GymChannel;
  readonly #request = new Int32Array(2 * MAX_COPY_COUNT);
  readonly #responseBytes: Uint8Array;
  /** A view of `#responseBytes` for each pair of a request. */
  readonly #responses: Float64Array[];
  readonly #copies: Copy[];
  #copyCount: number | undefined;

  constructor(channel: GymChannel) {
    const length = HEADER_COUNT + channel.layout.valueCount;
    const values = new Float64Array(length * MAX_COPY_COUNT);
    this.#channel = channel;
    this.#responseBytes = new Uint8Array(values.buffer);
    this.#responses = Array.from({ length: MAX_COPY_COUNT }, (_, i) =>
      values.subarray(i * length, (i + 1) * length),
    );
    this.#copies = this.#responses.map(() => ({
      seed: -1,
      movesLeft: 0,
      record: new Float64Array(length),
      isPrefetched: false,
    }));
  }

  get #copy(): Copy {
    return this.#copies[this.copyIndex];
  }

  /** Returns how many copies can play at once. It ends the episodes in progress. */
  countCopies(): number {
    if (this.#copyCount === undefined) {
      this.#request[0] = COUNT_REQUEST;
      this.#exchange(1);
      this.#copyCount = this.#responses[0][1];
      for (const copy of this.#copies) copy.seed = -1;
    }
    return this.#copyCount;
  }

  /** Steps several copies in one round trip. Each one's next `step` must have the same action. */
  prefetchSteps(steps: { index: number; action: number }[]): void {
    for (let i = 0; i < steps.length; i++) {
      this.#request[2 * i] = steps[i].index;
      this.#request[2 * i + 1] = steps[i].action;
    }
    this.#exchange(steps.length);
    for (let i = 0; i < steps.length; i++) {
      const copy = this.#copies[steps[i].index];
      copy.record.set(this.#responses[i]);
      copy.isPrefetched = true;
    }
  }

  reset(memory: DataView, address: number): void {
    const { seedOffset, moveLimit } = this.#channel.layout;
    const copy = this.#copy;
    copy.seed = memory.getInt32(address + seedOffset, true);
    copy.movesLeft = moveLimit;
    this.prefetchSteps([{ index: this.copyIndex, action: ~copy.seed }]);
    copy.isPrefetched = false;
    this.#writeObservation(memory, address);
  }

  step(memory: DataView, address: number): number {
    const { header, seedOffset, moveLimit, spec } = this.#channel.layout;
    const copy = this.#copy;
    const movesLeft = memory.getInt32(address + header.movesLeft.offset, true);
    if (movesLeft !== copy.movesLeft || memory.getInt32(address + seedOffset, true) !== copy.seed) {
      // The seed restores an initial state, but no later one.
      if (movesLeft !== moveLimit) throw new Error(`${spec} cannot step from a copy of a state`);
      this.reset(memory, address);
    }
    const action = memory.getInt32(address + header.action.offset, true);
    if (!copy.isPrefetched) this.prefetchSteps([{ index: this.copyIndex, action }]);
    copy.isPrefetched = false;
    copy.movesLeft--;
    const status = copy.record[0];
    const reward = copy.record[1];
    if (!Number.isFinite(Math.fround(reward)))
      this.#throwValueError(`a reward of ${reward}`, "rewards must be finite");
    this.#writeObservation(memory, address);
    if (status === STATUS.terminated) memory.setUint8(address + header.status.offset, 1);
    // The core subtracts this move.
    if (status === STATUS.truncated) memory.setInt32(address + header.movesLeft.offset, 1, true);
    return reward;
  }

  /** Sends the first `pairCount` pairs of the request, and reads their responses. */
  #exchange(pairCount: number): void {
    const { requestFd, responseFd, layout } = this.#channel;
    const bytes = this.#responseBytes;
    try {
      writeSync(requestFd, this.#request, 0, 8 * pairCount);
    } catch (error) {
      // The process has ended, and the other pipe has the cause.
      if (getErrorCode(error) !== "EPIPE") throw error;
    }
    const end = pairCount * this.#responses[0].byteLength;
    for (let offset = 0; offset < end;) {
      const byteCount = readSync(responseFd, bytes, offset, end - offset, null);
      if (byteCount === 0 || bytes[0] !== 0) {
        const output = Buffer.concat([bytes.subarray(0, byteCount), readFileSync(responseFd)]);
        throw createBridgeError(layout.spec, output.toString());
      }
      offset += byteCount;
    }
  }

  #writeObservation(memory: DataView, address: number): void {
    const { record } = this.#copy;
    for (const { column, first, step, digit } of this.#channel.layout.columns) {
      const { type, min, max, element } = column;
      for (let i = 0; i < column.count; i++) {
        let value = record[HEADER_COUNT + first + i * step];
        if (digit) {
          const quotient = Math.floor((value - digit.start) / digit.stride);
          // The first digit is not reduced, so that the check below finds an excess.
          const isFirst = column === this.#channel.layout.columns[0].column;
          value = min + (isFirst ? quotient : quotient % (max - min + 1));
        }
        const isValid =
          type === "real"
            ? Number.isFinite(value)
            : Number.isInteger(value) && value >= min && value <= max;
        if (!isValid) this.#throwObservationError(column, i, value);
        const offset = address + column.offset + i * ELEMENT_BYTES[element];
        if (type === "real") memory.setFloat32(offset, Math.max(min, Math.min(max, value)), true);
        else if (element === "i32") memory.setInt32(offset, value, true);
        else if (element === "i16") memory.setInt16(offset, value, true);
        else memory.setUint8(offset, value);
      }
    }
  }

  #throwObservationError({ path, count, type, min, max }: Column, i: number, value: number): never {
    return this.#throwValueError(
      `an observation whose ${path}${count > 1 ? `[${i}]` : ""} is ${value}`,
      type === "real"
        ? "observations must be finite"
        : `it must be an integer from ${min} to ${max}; fix the environment, its observation_space or the manifest`,
    );
  }

  #throwValueError(value: string, help: string): never {
    const { spec, moveLimit } = this.#channel.layout;
    const stepCount = moveLimit - this.#copy.movesLeft;
    const call = `${stepCount > 0 ? `step ${stepCount} after ` : ""}reset(seed=${this.#copy.seed})`;
    throw new UserError(`${spec} returned ${value} from ${call}`, { help });
  }
}
