// Compares models by play, net of what their terms' sizes cost: ranks them by successive halving, and
// removes the terms that add too little.

import type { Settings } from "../../../config/settings.ts";
import { computeMean, computeStandardDeviation, computeSum } from "../../../util/statistics.ts";
import type { Term } from "../screening/regression.ts";
import type { Shortlist } from "../screening/shortlist.ts";
import type { Arena, Model } from "./arena.ts";
import { projectModel } from "./variants.ts";

/** Each stage of successive halving keeps one model in this many. */
const REDUCTION_FACTOR = 3.5;
const MIN_VARIANT_COUNT = 10;
/** Fewer variants are played rather than each on fewer episodes than this. */
const MIN_EPISODE_COUNT = 8;
const MIN_PRUNING_EPISODES = 12;
/** A term must also add this fraction of the standard deviation of an episode's return. */
const NOISE_TOLERANCE = 0.03;
/** A loss is taken this many standard errors high, so that noise removes no useful term. */
const LOSS_MARGIN = 1.5;
/** A term's size costs as much as the term itself at this size. */
const SIZE_PER_TERM = 4;

export interface Ranked {
  model: Model;
  /** The mean return, less the cost of its size. */
  fitness: number;
  score: number;
}

function measureComplexity({ terms }: Pick<Model, "terms">): number {
  return computeSum(terms.map(({ size }) => (1 + size / SIZE_PER_TERM) / 2));
}

export class Ranker {
  readonly #arena: Arena;
  readonly #shortlist: Shortlist;
  readonly #settings: Settings;
  readonly #randomScore: number;
  /** The gain that a term must bring. */
  #tolerance = 0;

  constructor(arena: Arena, shortlist: Shortlist, settings: Settings, randomScore: number) {
    this.#arena = arena;
    this.#shortlist = shortlist;
    this.#settings = settings;
    this.#randomScore = randomScore;
  }

  /** Orders as many of `models` as `frameCount` allows: by the stage that they reached, then by fitness. */
  async rank(models: Model[], frameCount: number, finalistCount: number): Promise<Ranked[]> {
    const arena = this.#arena;
    if (models.length === 0) return [];
    const countStages = (count: number): number =>
      1 +
      Math.max(0, Math.ceil(Math.log(count / finalistCount) / Math.log(REDUCTION_FACTOR) - 0.3));
    const affordableCount = Math.floor(
      frameCount /
        countStages(models.length) /
        arena.meanLength /
        (arena.isDeterministic ? 1 : MIN_EPISODE_COUNT),
    );
    let remaining = models
      .slice(0, Math.max(MIN_VARIANT_COUNT, affordableCount))
      .map((model) => ({ model, fitness: 0, score: 0, sum: 0, count: 0 }));
    let eliminated: Ranked[] = [];
    const endFrameCount = arena.frameCount + frameCount;
    for (
      let stageCount = countStages(remaining.length);
      stageCount > 0 && remaining.length > 0;
      stageCount--
    ) {
      const isFirst = remaining[0].count === 0;
      const stageFrames = Math.max(0.1 * frameCount, endFrameCount - arena.frameCount) / stageCount;
      // A better model may last far longer than the present one.
      const results = await arena.play(
        remaining.map(({ model }) => model),
        isFirst
          ? Math.min(
              stageFrames,
              Math.max(stageFrames / 2, 4 * remaining.length * arena.meanLength),
            )
          : stageFrames,
      );
      const played = remaining
        .flatMap((entry, i) => {
          const { returns, lengths } = results[i] ?? {};
          if (!returns || !lengths) return [];
          const [sum, count] = [entry.sum + computeSum(returns), entry.count + returns.length];
          const fitness = sum / count - this.#tolerance * measureComplexity(entry.model);
          return {
            model: entry.model,
            sum,
            count,
            score: sum / count,
            fitness,
            meanLength: computeMean(lengths),
            returns,
          };
        })
        .sort(
          (a, b) =>
            b.fitness - a.fitness || measureComplexity(a.model) - measureComplexity(b.model),
        );
      if (played.length === 0) return eliminated;
      const keptCount =
        stageCount === 1
          ? played.length
          : Math.max(finalistCount, Math.ceil(played.length / REDUCTION_FACTOR));
      arena.meanLength = computeMean(
        played.slice(0, stageCount === 1 ? 2 : keptCount).map(({ meanLength }) => meanLength),
      );
      this.#tolerance = Math.max(
        this.#settings.minGain * Math.abs(played[0].score - this.#randomScore),
        NOISE_TOLERANCE * computeStandardDeviation(played[0].returns) || 0,
      );
      arena.isDeterministic ||= results.every((each) => each?.isDeterministic);
      [remaining, eliminated] = [
        played.slice(0, keptCount),
        [...played.slice(keptCount), ...eliminated],
      ];
      if (arena.isDeterministic) break;
    }
    return [...remaining, ...eliminated];
  }

  /** Removes terms while play shows that they add too little. `sacrifice` is the least useful one, if no other fits. */
  async prune(initial: Model, frameCount: number): Promise<{ model: Model; sacrifice?: Term }> {
    const { maxTerms } = this.#settings;
    const termLimit = Math.max(maxTerms, this.#shortlist.parent.terms.length);
    for (let model = initial, frames = 0.6 * frameCount; ; frames = 0.3 * frameCount) {
      const removable = model.terms.filter(({ isFrozen }) => !isFrozen);
      if (removable.length === 0 || (model.terms.length === 1 && !this.#shortlist.remainder))
        return { model };
      const reduced = removable.map((term) => ({
        ...model,
        ...projectModel(
          this.#shortlist,
          model,
          model.terms.filter((other) => other !== term),
        ),
      }));
      const [baseline, ...results] = await this.#arena.play(
        [model, ...reduced],
        Math.max(frames, MIN_PRUNING_EPISODES * (reduced.length + 1) * this.#arena.meanLength),
      );
      const losses = results.map((each, k) => {
        if (!baseline || !each) return Infinity;
        const differences = baseline.returns.map((value, i) => value - each.returns[i]);
        const deviation =
          differences.length > 1
            ? computeStandardDeviation(differences)
            : baseline.isDeterministic
              ? 0
              : Math.abs(differences[0]) * 2;
        return (
          computeMean(differences) +
          (LOSS_MARGIN * deviation) / Math.sqrt(differences.length) -
          this.#tolerance * measureComplexity({ terms: [removable[k]] })
        );
      });
      const index = losses.indexOf(Math.min(...losses));
      if (losses[index] > 0 && model.terms.length <= termLimit)
        return { model, sacrifice: model.terms.length >= maxTerms ? removable[index] : undefined };
      model = reduced[index];
    }
  }
}
