// Runs online TD in windows of frames, and measures the episodes and features from which the learners
// derive their discount, exploration and step sizes. The first window plays at random, and only measures.

import type { JobInput } from "../../executor/job.ts";
import { deriveSubstream, openEpisodeStream } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { CurveRecorder } from "../curve-recorder.ts";
import { ActionSample } from "../sensitivity.ts";

export interface TrainingInput extends JobInput {
  weights: Float32Array;
  maxFrameCount: number;
  /** True to stop before `maxFrameCount` once the return has stopped rising. */
  stopsEarly: boolean;
  /** By default it follows from the episodes' length. */
  discount?: number;
  /** True if episodes that all reach the move limit may be shorter under a better policy. */
  mayEndSooner?: boolean;
}

export interface WindowOptions {
  /** It applies unless the input has a discount. */
  defaultDiscount: number;
  epsilon: number;
  stepSize: number;
  /** Starts the core's learner in the window's first episode. */
  startLearner(): void;
  trainFrames(frameCount: number): void;
}

/** The fields of Totals in assembly/learn/training-state.ts. */
const TOTALS = [
  "episodeCount",
  "returnSum",
  "returnSquareSum",
  "lengthSum",
  "lengthSquareSum",
  "lossSum",
  "lossCount",
] as const;
type Totals = Record<(typeof TOTALS)[number], number>;

/** Each window begins a new episode, so it lasts for several, if the budget still has enough windows. */
const MIN_WINDOW_FRAMES = 1024;
const MIN_WINDOW_EPISODES = 4;
const MIN_WINDOW_COUNT = 16;
/** A window has this fraction of the frames before it, so the work between windows grows logarithmically. */
const WINDOW_GROWTH = 0.2;
/** The capacity of the core's buffer of finished returns. */
const MAX_SLICE_FRAMES = 4096;

/** Slopes change with the policy, but slowly, so they are measured once in this many windows. */
const SLOPE_INTERVAL = 4;
const SLOPE_STATE_COUNT = 256;
/** The sample spans this many episodes, unless that takes over this fraction of the frames so far. */
const SLOPE_EPISODE_COUNT = 2;
const SLOPE_FRAME_FRACTION = 1 / 16;

/** A plateau is this many windows with no higher return. */
const PLATEAU_WINDOW_COUNT = 3;
/** Training has converged after this many plateaus, each of which halves a table's step size. */
const MAX_PLATEAU_COUNT = 4;
/** A table's return may stay flat until most of its cells have been visited. */
const WARMUP_FRAMES_PER_WEIGHT = 20;
/** The rounding error of a sum of squares, relative to it. */
const VARIANCE_TOLERANCE = 1e-12;

export class TrainingWindows {
  readonly instance: ModuleInstance;
  readonly input: TrainingInput;
  readonly recorder: CurveRecorder;
  /** For each weight entry, the last nonzero result of `ActionSample.measureSlope`, or 0. */
  readonly slopes: number[];
  /** The index of the next window. */
  index = 0;
  frameCount = 0;
  meanLength: number;
  /** False until two episodes of one window differ in return: until then there is nothing to learn from. */
  hasVariedReturn = false;
  plateauCount = 0;
  #isConverged = false;
  #maxReturn = -Infinity;
  #stalledCount = 0;
  /** The mean reward, for as long as all episodes have had one length. Subtracting it changes no policy's rank. */
  #rewardOffset: number | undefined;

  constructor(instance: ModuleInstance, input: TrainingInput) {
    this.instance = instance;
    this.input = input;
    this.recorder = new CurveRecorder(instance);
    this.slopes = instance.info.weights.places.map(() => 0);
    this.meanLength = Math.min(instance.info.moveLimit, MIN_WINDOW_FRAMES);
  }

  get isFinished(): boolean {
    const { maxFrameCount, stopsEarly } = this.input;
    return this.frameCount >= maxFrameCount || (stopsEarly && this.#isConverged);
  }

  /** Measures the slopes again, if that is due, on the states that play with `epsilon` visits. */
  updateSlopes(epsilon: number, isRelative: boolean): void {
    if (this.index % SLOPE_INTERVAL !== 0) return;
    const { instance, slopes } = this;
    const sampledFrames = Math.min(
      SLOPE_EPISODE_COUNT * this.meanLength,
      SLOPE_STATE_COUNT + SLOPE_FRAME_FRACTION * this.frameCount,
    );
    const sample = new ActionSample(instance, {
      stream: deriveSubstream(this.input.stream, this.index, 0),
      stateCount: SLOPE_STATE_COUNT,
      stride: Math.ceil(sampledFrames / SLOPE_STATE_COUNT),
      epsilon,
      maxStepCount: instance.info.moveLimit,
    });
    for (const [i, entry] of instance.info.weights.places.entries())
      slopes[i] = sample.measureSlope(entry, isRelative) || slopes[i];
  }

  trainWindow({
    defaultDiscount,
    epsilon,
    stepSize,
    startLearner,
    trainFrames,
  }: WindowOptions): void {
    const { instance, recorder } = this;
    const { stream, discount = defaultDiscount } = this.input;
    const totalsAddress = instance.call((exports) => {
      exports.setSchedule({ discount, epsilon, rewardOffset: this.#rewardOffset ?? 0, stepSize });
      const key = openEpisodeStream(instance, deriveSubstream(stream, this.index));
      const address = exports.startTrainingEpisodes(key, MAX_SLICE_FRAMES);
      startLearner();
      return address;
    });
    const frameCount = this.#computeWindowFrames();
    let remaining = frameCount;
    instance.runInSlices((exports, maxFrameCount) => {
      const sliceFrames = Math.min(maxFrameCount, MAX_SLICE_FRAMES, remaining);
      trainFrames(sliceFrames);
      const address = exports.getFinishedReturnsAddress();
      for (const value of instance.getFloat64s(address, exports.takeFinishedEpisodes()))
        recorder.addReturn(value);
      remaining -= sliceFrames;
      return remaining === 0;
    });
    const values = instance.getFloat64s(totalsAddress, TOTALS.length);
    const totals = Object.fromEntries(TOTALS.map((name, i) => [name, values[i]])) as Totals;
    this.index++;
    this.frameCount += frameCount;
    const { lossSum, lossCount, episodeCount } = totals;
    recorder.addCheckpoint(this.frameCount, lossCount > 0 ? lossSum / lossCount : null);
    if (episodeCount === 0) {
      this.meanLength = Math.max(this.meanLength, frameCount);
      return;
    }
    this.#recordEpisodes(totals);
    this.#detectPlateau(totals);
  }

  #computeWindowFrames(): number {
    const { maxFrameCount } = this.input;
    const frameCount = Math.max(
      MIN_WINDOW_FRAMES,
      Math.min(MIN_WINDOW_EPISODES * this.meanLength, maxFrameCount / MIN_WINDOW_COUNT),
      this.hasVariedReturn ? WINDOW_GROWTH * this.frameCount : 0,
    );
    return Math.min(maxFrameCount - this.frameCount, Math.ceil(frameCount));
  }

  #recordEpisodes(totals: Totals): void {
    const { episodeCount, returnSum, returnSquareSum, lengthSum, lengthSquareSum } = totals;
    const [meanReturn, meanLength] = [returnSum / episodeCount, lengthSum / episodeCount];
    const isFirst = this.#rewardOffset === undefined;
    // Less their mean, the costs of an unfinished task would be rewards for never finishing it.
    const isUnfinished = this.input.mayEndSooner && meanLength === this.instance.info.moveLimit;
    if (
      isUnfinished ||
      lengthSquareSum !== lengthSum * meanLength ||
      !(isFirst || meanLength === this.meanLength)
    )
      this.#rewardOffset = 0;
    this.#rewardOffset ??= meanReturn / meanLength;
    this.hasVariedReturn ||= returnSquareSum > returnSum * meanReturn * (1 + VARIANCE_TOLERANCE);
    this.meanLength = meanLength;
  }

  #detectPlateau({ episodeCount, returnSum, returnSquareSum }: Totals): void {
    const warmupFrames = WARMUP_FRAMES_PER_WEIGHT * this.instance.info.weights.count;
    if (this.frameCount < Math.min(this.input.maxFrameCount / 2, warmupFrames)) return;
    const mean = returnSum / episodeCount;
    const variance = Math.max(0, returnSquareSum / episodeCount - mean ** 2);
    if (mean - Math.sqrt(variance / episodeCount) > this.#maxReturn || !this.hasVariedReturn) {
      this.#maxReturn = mean;
      this.#stalledCount = 0;
    } else if (++this.#stalledCount % PLATEAU_WINDOW_COUNT === 0) {
      if (this.plateauCount < MAX_PLATEAU_COUNT) this.plateauCount++;
      else this.#isConverged = true;
    }
  }
}
