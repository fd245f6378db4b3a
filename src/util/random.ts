// Seeded random numbers for the host's own decisions. Episodes draw theirs in the core.

import { hash } from "node:crypto";

/** The sfc32 generator (Doty-Humphrey), seeded by a hash of any list of numbers. */
export class SeededRandom {
  readonly #state: Uint32Array;

  constructor(...seeds: number[]) {
    this.#state = new Uint32Array(Uint8Array.from(hash("md5", seeds.join(), "buffer")).buffer);
  }

  /** Returns a number from 0 up to, but not including, 1. */
  uniform(): number {
    const state = this.#state;
    const [a, b, c, counter] = [state[0], state[1], state[2], state[3]];
    const result = (a + b + counter) >>> 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + result;
    state[3] = counter + 1;
    return result / 2 ** 32;
  }

  /** Returns a standard normal number, by the Box-Muller transform. */
  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.uniform() * items.length)];
  }

  shuffle<T>(items: readonly T[]): T[] {
    const shuffled = [...items];
    for (let i = 1; i < shuffled.length; i++) {
      const k = Math.floor(this.uniform() * (i + 1));
      [shuffled[i], shuffled[k]] = [shuffled[k], shuffled[i]];
    }
    return shuffled;
  }
}
