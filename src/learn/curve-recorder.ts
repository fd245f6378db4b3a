// Records the course of one training, in a size that does not grow with its length.

import type { Curves } from "../store/records.ts";
import type { ModuleInstance } from "../wasm/instance.ts";
import type { SeedTraining } from "./learner.ts";

const MAX_RETURN_COUNT = 2000;
const MAX_WEIGHT_COUNT = 32;

export class CurveRecorder {
  readonly #instance: ModuleInstance;
  readonly #startTime = performance.timeOrigin + performance.now();
  readonly #curves: Curves;
  readonly #recentReturns = new Float64Array(10);
  #episodeCount = 0;
  #pendingSum = 0;

  constructor(instance: ModuleInstance) {
    const scalars = instance.info.weights.places.filter(({ shape }) => shape.length === 0);
    const weights = scalars.slice(0, MAX_WEIGHT_COUNT).map(({ name }) => [name, []]);
    this.#instance = instance;
    this.#curves = {
      frames: [],
      loss: [],
      weights: Object.fromEntries(weights),
      returns: [],
      stride: 1,
    };
  }

  addReturn(value: number): void {
    const curves = this.#curves;
    this.#recentReturns[this.#episodeCount++ % 10] = value;
    this.#pendingSum += value;
    if (this.#episodeCount % curves.stride !== 0) return;
    curves.returns.push(this.#pendingSum / curves.stride);
    this.#pendingSum = 0;
    if (curves.returns.length < MAX_RETURN_COUNT) return;
    curves.returns = curves.returns.flatMap((mean, i, means) =>
      i % 2 ? [] : [(mean + means[i + 1]) / 2],
    );
    curves.stride *= 2;
  }

  /** Records the instance's weights, and the mean loss since the last checkpoint. */
  addCheckpoint(frameCount: number, loss: number | null): void {
    const { info, weights } = this.#instance;
    this.#curves.frames.push(frameCount);
    this.#curves.loss.push(loss === null ? null : roundValue(loss));
    for (const { name, first } of info.weights.places)
      if (Object.hasOwn(this.#curves.weights, name))
        this.#curves.weights[name].push(roundValue(weights[first]));
  }

  /** Returns the result of a training that started at this recorder's construction and ends now. */
  finish(weights: Float32Array | undefined, frameCount: number): SeedTraining {
    const recentCount = Math.min(10, this.#episodeCount);
    return {
      weights,
      frameCount,
      episodeCount: this.#episodeCount,
      lastTen: recentCount > 0 ? this.#recentReturns.reduce((a, b) => a + b) / recentCount : null,
      curves: { ...this.#curves, returns: this.#curves.returns.map(roundValue) },
      history: [],
      startTime: this.#startTime,
      endTime: performance.timeOrigin + performance.now(),
    };
  }
}

function roundValue(value: number): number {
  return Number(value.toPrecision(6));
}
