// Evaluates changes to one policy's weights, with no compiling in between. It plays training
// episodes, so the selection that follows is still a valid test.

import { listDroppableWeights } from "../dsl/frontend/source-edits.ts";
import type { WeightLayout } from "../dsl/weights.ts";
import type { CompiledProgram } from "../executor/runtime.ts";
import { createStreamId, type RunContext } from "../learn/context.ts";
import type { EpisodeResults } from "../learn/evaluation/results.ts";
import { listChanges, playVariants, type Variant } from "../learn/evaluation/variants-job.ts";
import { optimizeWeights } from "../learn/weight-optimization/optimize-weights.ts";
import { computeMean } from "../util/statistics.ts";
import { type EpisodeStreamId, TRAINING_STREAMS } from "../wasm/episode-stream.ts";
import { isNonInferior } from "./paired-selection.ts";

export interface WeightConfiguration {
  weights: Float32Array;
  /** The indices of the weights that may be optimised. */
  tuned: number[];
}

const MIN_EPISODE_COUNT = 4;
const MAX_EPISODE_COUNT = 20_000;
/** Episodes shorter than this are never truncated. */
const MIN_STEP_LIMIT = 1000;
/** Each round of successive halving keeps one variant in this many. */
const REDUCTION_FACTOR = 4;

/** Returns the length at which episodes are truncated while variants of a policy are compared. */
export function computeStepLimit({ info }: CompiledProgram, meanLength: number): number {
  return Math.min(info.moveLimit, Math.max(MIN_STEP_LIMIT, Math.ceil(4 * meanLength)));
}

/** Returns by name the indices of the weights whose terms could be dropped. */
export function findDroppableIndices(
  source: string,
  { places }: WeightLayout,
): Map<string, number> {
  const names = listDroppableWeights(source);
  return new Map(
    places.filter(({ name }) => names.includes(name)).map(({ name, first }) => [name, first]),
  );
}

/** Returns a configuration with the weight at `index` fixed at zero. */
function zeroWeight({ weights, tuned }: WeightConfiguration, index: number): WeightConfiguration {
  return { weights: weights.with(index, 0), tuned: tuned.filter((each) => each !== index) };
}

export class WeightEvaluator {
  readonly context: RunContext;
  readonly compiled: CompiledProgram;
  /** The policy's mean episode length, which converts frame budgets to episode counts. */
  meanLength: number;
  readonly #path: number[];
  #streamCount = 0;

  /** Evaluators with different `path` play different episodes. */
  constructor(context: RunContext, compiled: CompiledProgram, meanLength: number, path: number[]) {
    this.context = context;
    this.compiled = compiled;
    this.meanLength = meanLength;
    this.#path = path;
  }

  createStream(): EpisodeStreamId {
    return createStreamId(
      this.context,
      "training",
      TRAINING_STREAMS.search,
      ...this.#path,
      this.#streamCount++,
    );
  }

  /** Plays every variant for about `frameCount` frames, on the same episodes. */
  async play(
    weights: Float32Array,
    variants: Variant[],
    frameCount: number,
    stream = this.createStream(),
  ): Promise<(EpisodeResults | undefined)[]> {
    const { compiled, meanLength } = this;
    const episodeCount = Math.max(
      MIN_EPISODE_COUNT,
      Math.min(MAX_EPISODE_COUNT, Math.round(frameCount / meanLength)),
    );
    const maxStepCount = computeStepLimit(compiled, meanLength);
    return playVariants(this.context.runtime.bind(compiled), { weights }, variants, {
      stream,
      episodeCount,
      maxStepCount,
    });
  }

  /** Ranks `variants` by successive halving: by the round that they reached, then by their last score. */
  async rank<T extends Variant>(
    weights: Float32Array,
    variants: T[],
    frameCount: number,
    finalistCount: number,
  ): Promise<T[]> {
    const roundCount = Math.max(
      1,
      Math.ceil(Math.log(variants.length / finalistCount) / Math.log(REDUCTION_FACTOR)) + 1,
    );
    let [remaining, eliminated]: [T[], T[]] = [variants, []];
    for (let round = 0; round < roundCount && remaining.length > 1; round++) {
      // The first round is the shortest: it drops variants that ruin the policy, which play longest.
      const roundFrames =
        (frameCount / roundCount / remaining.length) * (round === 0 && roundCount > 1 ? 0.3 : 1);
      const ranked = (await this.play(weights, remaining, roundFrames))
        .map((results, i) => ({
          variant: remaining[i],
          mean: results ? computeMean(results.returns) : -Number.MAX_VALUE,
        }))
        .sort((a, b) => b.mean - a.mean)
        .map(({ variant }) => variant);
      const keptCount = Math.max(finalistCount, Math.ceil(remaining.length / REDUCTION_FACTOR));
      [remaining, eliminated] = [
        ranked.slice(0, keptCount),
        [...ranked.slice(keptCount), ...eliminated],
      ];
    }
    return [...remaining, ...eliminated];
  }

  /** Runs a short weight optimisation, unless --no-polish is given. */
  async optimize(
    configuration: WeightConfiguration,
    frameCount: number,
  ): Promise<WeightConfiguration> {
    if (!this.context.settings.polish) return configuration;
    const { tuned: indices } = configuration;
    const policy = {
      compiled: this.compiled,
      weights: configuration.weights,
    };
    const path = this.createStream().path ?? [];
    const { weights } = await optimizeWeights(this.context, policy, {
      path,
      indices,
      budget: { frameCount },
    });
    return { ...configuration, weights };
  }

  /** Plays whole configurations on the same episodes. */
  compare(
    configurations: WeightConfiguration[],
    frameCount: number,
  ): Promise<(EpisodeResults | undefined)[]> {
    const [{ weights: base }] = configurations;
    const variants = configurations.map(({ weights }) => ({
      changes: listChanges(base, weights),
    }));
    return this.play(base, variants, frameCount);
  }

  /** Drops the weights at `indices` one by one, for as long as the rest are not inferior to `initial`. */
  async prune(
    initial: WeightConfiguration,
    indices: number[],
    frameCount: number,
  ): Promise<{ weights: Float32Array; dropped: number[] }> {
    const dropped: number[] = [];
    let current = initial;
    while (dropped.length < indices.length) {
      const variants = indices
        .filter((index) => !dropped.includes(index))
        .map((index): Variant & { index: number } => ({ index, changes: [[index, 0]] }));
      const [{ index }] = await this.rank(current.weights, variants, frameCount / 3, 2);
      const zeroed = zeroWeight(current, index);
      const options = [zeroed, await this.optimize(zeroed, frameCount / 3)];
      const [baseline, ...played] = await this.compare([initial, ...options], frameCount / 9);
      const means = played.map((results) => (results ? computeMean(results.returns) : -Infinity));
      const best = means[1] > means[0] ? 1 : 0;
      if (!baseline || !played[best] || !isNonInferior(played[best], baseline)) break;
      current = options[best];
      dropped.push(index);
    }
    return { weights: current.weights, dropped };
  }
}
