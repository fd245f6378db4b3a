// A round's play: in each pass it ranks variants of the current model, tunes the best few, and removes
// the terms that add nothing.

import type { Settings } from "../../../config/settings.ts";
import type { Term } from "../screening/regression.ts";
import type { Shortlist, Subset } from "../screening/shortlist.ts";
import type { Single } from "../screening/singles.ts";
import type { Arena, Model } from "./arena.ts";
import type { Ranked, Ranker } from "./ranker.ts";
import { listSingleVariants, listSubsetVariants, projectModel } from "./variants.ts";

/** The fractions of a pass's frames. */
const PASS_SHARES = { ranking: 0.3, extending: 0.09, tuning: 0.36, comparing: 0.1, pruning: 0.1 };
/** The wide pass's fraction of a round's frames, and the fractions of its own. */
const WIDE_FRACTION = 0.6;
const WIDE_SHARES = { tuning: 0.5, pruning: 0.06, retuning: 0.22, comparing: 0.03 };
/** A pass is worth making with this many episodes. */
const EPISODES_PER_PASS = 12_000;
const MAX_PASS_COUNT = 4;
/** The best variant of a pass is extended up to this many times, each by one of this many singles. */
const MAX_EXTENSION_COUNT = 3;
const EXTENSION_SINGLE_COUNT = 10;
/** A smaller model gets a pass for each term that it lacks. */
const MIN_TERM_COUNT = 3;
/** A pass tunes one model for each this many of its episodes. */
const EPISODES_PER_TUNING = 2500;
const MAX_TUNED_COUNT = 4;
/** The best model is also tuned with this many more terms, each unlike the others. */
const MAX_MERGED_COUNT = 3;
const MAX_MERGED_CORRELATION = 0.9;

function haveSameTerms(a: Model, b: Model): boolean {
  return a.terms.length === b.terms.length && a.terms.every((term) => b.terms.includes(term));
}

export class Improver {
  readonly #arena: Arena;
  readonly #ranker: Ranker;
  readonly #shortlist: Shortlist;
  readonly #settings: Settings;
  #model: Model;
  /** The model's least useful term, if no other fits beside it. */
  #sacrifice: Term | undefined;
  /** The most promising first. */
  #singles: Single[];

  constructor(arena: Arena, ranker: Ranker, shortlist: Shortlist, settings: Settings) {
    this.#arena = arena;
    this.#ranker = ranker;
    this.#shortlist = shortlist;
    this.#settings = settings;
    this.#model = shortlist.parent;
    this.#singles = shortlist.singles.filter(({ term }) => arena.hasTerm(term));
  }

  async improve(frameCount: number): Promise<Model> {
    const arena = this.#arena;
    const { maxTerms, polish } = this.#settings;
    const wideTerms = this.#shortlist.wideTerms.filter((term) => arena.hasTerm(term));
    if (polish && wideTerms.length > 0 && arena.countEpisodes(frameCount) > EPISODES_PER_PASS)
      await this.#runWidePass(wideTerms, WIDE_FRACTION * frameCount);
    if (this.#model.terms.length >= maxTerms) await this.#adopt(this.#model, 0.05 * frameCount);
    for (let pass = 0; pass < MAX_PASS_COUNT && arena.frameCount < 0.8 * frameCount; pass++) {
      const remainingFrames = frameCount - arena.frameCount;
      const affordableCount = Math.floor(arena.countEpisodes(remainingFrames) / EPISODES_PER_PASS);
      const passCount = Math.max(
        1,
        Math.min(MAX_PASS_COUNT - pass, affordableCount),
        // The first terms gain so much that few episodes show it.
        MIN_TERM_COUNT - Math.max(pass, this.#model.terms.length),
      );
      const previous = this.#model;
      await this.#runPass(remainingFrames / passCount, pass === 0);
      if (pass > 0 && haveSameTerms(this.#model, previous)) break;
    }
    return this.#model;
  }

  async #adopt(model: Model, pruningFrames: number): Promise<void> {
    const pruned = await this.#ranker.prune(model, pruningFrames);
    [this.#model, this.#sacrifice] = [pruned.model, pruned.sacrifice];
  }

  /** A program with no terms plays by the order of the actions, which gives later rounds nothing to improve. */
  #rankPlayable(models: Model[], frameCount: number, finalistCount: number): Promise<Ranked[]> {
    const playable = models.filter(({ terms }) => terms.length > 0 || this.#shortlist.remainder);
    return this.#ranker.rank([...new Set(playable)], frameCount, finalistCount);
  }

  async #selectBest(models: Model[], frameCount: number): Promise<Model> {
    const [best] = await this.#rankPlayable(models, frameCount, 3);
    return best?.model ?? models[0];
  }

  async #runPass(frameCount: number, isFirst: boolean): Promise<void> {
    const [arena, model] = [this.#arena, this.#model];
    const subsets = isFirst ? this.#shortlist.subsets : [];
    const variants = [model, ...this.#listVariants(model, subsets, this.#singles)];
    let ranked = await this.#rankPlayable(variants, PASS_SHARES.ranking * frameCount, 4);
    this.#sortSingles(ranked);
    // Several terms may each help, and a round of costly episodes has only one pass.
    for (let i = 0; i < MAX_EXTENSION_COUNT && ranked.length > 0; i++) {
      const [{ model: leader }] = ranked;
      const singles = this.#singles.filter(({ term }) => !leader.terms.includes(term));
      const extensions = this.#listVariants(leader, [], singles.slice(0, EXTENSION_SINGLE_COUNT));
      if (extensions.length === 0 || (i === 0 && leader === model)) break;
      const [best] = await this.#rankPlayable(
        [leader, ...extensions],
        PASS_SHARES.extending * frameCount,
        3,
      );
      if (!best || best.model === leader) break;
      ranked = [best, ...ranked];
    }
    const affordableCount = Math.ceil(arena.countEpisodes(frameCount) / EPISODES_PER_TUNING);
    const finalists = ranked
      .map((each) => each.model)
      .filter((a, i, all) => all.findIndex((b) => haveSameTerms(a, b)) === i)
      .slice(0, Math.min(MAX_TUNED_COUNT, affordableCount));
    const starts = finalists.length > 1 ? finalists.with(-1, this.#mergeModels(ranked)) : finalists;
    const tuned = this.#settings.polish
      ? await arena.tune(starts, PASS_SHARES.tuning * frameCount)
      : [];
    const contestants = [model, ...finalists.slice(0, 2), ...tuned];
    const best = await this.#selectBest(contestants, PASS_SHARES.comparing * frameCount);
    await this.#adopt(best, PASS_SHARES.pruning * frameCount);
  }

  /** Tunes more terms than a program may have, and then removes some. It can leave a local optimum that no one term does. */
  async #runWidePass(addedTerms: Term[], frameCount: number): Promise<void> {
    const [arena, model] = [this.#arena, this.#model];
    const { tuning, pruning, retuning, comparing } = WIDE_SHARES;
    const wide = projectModel(this.#shortlist, model, [...model.terms, ...addedTerms]);
    const tuned = await Promise.all(
      (["given", "random"] as const).map((start) =>
        arena.tune([wide], (tuning * frameCount) / 2, start),
      ),
    );
    const best = await this.#selectBest([...tuned.flat(), wide], comparing * frameCount);
    const { model: pruned } = await this.#ranker.prune(best, pruning * frameCount);
    const retuned = await arena.tune([pruned, pruned], retuning * frameCount);
    this.#model = await this.#selectBest([model, pruned, ...retuned], comparing * frameCount);
  }

  /** Returns the first variant of each group before later ones, and earlier groups first. */
  #listVariants(model: Model, subsets: Subset[], singles: Single[]): Model[] {
    const shortlist = this.#shortlist;
    const isFull = model.terms.length >= this.#settings.maxTerms;
    const groups = [
      ...subsets.map(({ terms, label }) =>
        listSubsetVariants(
          shortlist,
          model,
          terms.filter((term) => this.#arena.hasTerm(term)),
          label,
        ),
      ),
      ...singles.map((single) =>
        listSingleVariants(shortlist, model, single, this.#sacrifice).filter(
          ({ terms }) => !isFull || terms.length <= model.terms.length,
        ),
      ),
    ];
    return groups
      .flatMap((group, i) =>
        group.map((variant, rank) => ({ variant, order: (i + 4) * (rank + 1) })),
      )
      .sort((a, b) => a.order - b.order)
      .map(({ variant }) => ({ ...variant, baseWeights: model.baseWeights }));
  }

  /** Orders the singles by their best variants, and adds the terms that only subsets had. */
  #sortSingles(ranked: Ranked[]): void {
    const ranks = new Map<Term, number>();
    for (const [rank, { model }] of ranked.entries())
      for (const term of model.terms) ranks.getOrInsert(term, rank);
    const known = new Set(this.#singles.map(({ term }) => term));
    const added = ranks.keys().filter((term) => term.expression && !known.has(term));
    this.#singles.sort((a, b) => (ranks.get(a.term) ?? 0) - (ranks.get(b.term) ?? 0));
    this.#singles.push(...added.map((term) => ({ term })));
  }

  /** Returns the best model, with new terms of the next best at a weight of 0. They may help only together. */
  #mergeModels(ranked: Ranked[]): Model {
    const [{ model }] = ranked;
    const { regression } = this.#shortlist;
    const maxCount = Math.min(this.#settings.maxTerms, model.terms.length + MAX_MERGED_COUNT);
    const terms = [...model.terms];
    const isNew = (term: Term): boolean =>
      terms.every(
        (other) => other !== term && regression.correlate(term, other) < MAX_MERGED_CORRELATION,
      );
    for (const term of ranked.flatMap((each) => each.model.terms))
      if (terms.length < maxCount && isNew(term)) terms.push(term);
    return { ...model, ...projectModel(this.#shortlist, model, terms) };
  }
}
