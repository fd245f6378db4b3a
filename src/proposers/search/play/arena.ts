// Plays models in one module that has all of a shortlist's terms, with no compiling in between. It uses
// training episodes, so the paired test that follows is still valid.

import { catchProgramError } from "../../../dsl/diagnostics.ts";
import type { Program } from "../../../dsl/program.ts";
import { flattenWeights, nameWeights, type Weights } from "../../../dsl/weights.ts";
import type { CompiledProgram } from "../../../executor/runtime.ts";
import { compileProgram, createStreamId, type RunContext } from "../../../learn/context.ts";
import { evaluatePolicy, type LoadedPolicy } from "../../../learn/evaluation/evaluate-policy.ts";
import { countFrames, type EpisodeResults } from "../../../learn/evaluation/results.ts";
import { listChanges, playVariants } from "../../../learn/evaluation/variants-job.ts";
import {
  type EvolutionInput,
  evolveWeightsJob,
} from "../../../learn/weight-optimization/evolve-weights.ts";
import { listOptimizableIndices } from "../../../learn/weight-optimization/optimize-weights.ts";
import { analyzeCandidate } from "../../../loop/candidates.ts";
import { computeStepLimit } from "../../../loop/weight-evaluator.ts";
import { computeMean, computeMedian, computeSum } from "../../../util/statistics.ts";
import { type EpisodeStreamId, TRAINING_STREAMS } from "../../../wasm/episode-stream.ts";
import { type RoundBudget, SHARES } from "../budget.ts";
import type { DraftEditor } from "../draft.ts";
import type { Expression } from "../grammar/expression.ts";
import type { DatasetOptions } from "../screening/dataset.ts";
import type { LinearModel } from "../screening/parent.ts";
import { type Column, listColumns, type Term } from "../screening/regression.ts";
import type { Shortlist } from "../screening/shortlist.ts";

/** With `baseWeights` once the base's other weights have been tuned too. */
export type Model = LinearModel & { baseWeights?: Float32Array };

/** Compiling takes longer with each. */
const MAX_CANDIDATE_COUNT = 112;
const MAX_EPISODE_COUNT = 20_000;
const MIN_GENERATION_COUNT = 10;
const STEP_SIZE = 0.7;
/** With one more term, a frame may cost this many times as much as with the median one: less in a round of few episodes. */
const MAX_COST_RATIOS = { scarce: 1.6, other: 30 };
const SCARCE_EPISODE_COUNT = 4000;
const TYPICAL_ADDITION_COUNT = 2;

/** Returns the programs of the terms that are within the limits, in the order of `terms`. */
function analyzeTerms(
  editor: DraftEditor,
  terms: Term[],
  parent: Term[],
): Map<Expression, Program> {
  const programs = new Map<Expression, Program>();
  let termCount = 0;
  for (const term of new Set([...parent, ...terms])) {
    const isRequired = parent.includes(term);
    if (!term.expression || (termCount >= MAX_CANDIDATE_COUNT && !isRequired)) continue;
    const expressions = term.columns.map(({ expression }) => expression as Expression);
    const analyzed =
      catchProgramError(() => expressions.map((each) => editor.analyzeFeature(each))) ?? [];
    for (const [i, program] of analyzed.entries()) programs.set(expressions[i], program);
    termCount += Math.sqrt(analyzed.length);
  }
  return programs;
}

export class Arena {
  /** The mean episode length of the best models so far, which converts frames to episodes. */
  meanLength: number;
  frameCount = 0;
  /** True once it is known that every episode is the same. */
  isDeterministic = false;
  readonly #context: RunContext;
  readonly #compiled: CompiledProgram;
  readonly #baseWeights: Float32Array;
  readonly #candidateIndices: Map<Expression | undefined, number>;
  readonly #baseIndices = new Map<Column, number>();
  readonly #extraCount: number;
  readonly #path: number[];
  #streamCount = 0;

  static async create(
    context: RunContext,
    shortlist: Shortlist,
    options: DatasetOptions,
  ): Promise<Arena> {
    const { parent, subsets, singles, wideTerms } = shortlist;
    const { editor, budget } = options;
    const leaders = [
      ...subsets.flatMap(({ terms, rank }) => (rank < 2 ? terms : [])),
      ...singles.slice(0, 18).map(({ term }) => term),
    ];
    const terms = [
      ...leaders,
      ...wideTerms,
      ...subsets.flatMap((subset) => subset.terms),
      ...singles.map(({ term }) => term),
    ];
    const programs = analyzeTerms(editor, terms, parent.terms);
    const termCount = Math.max(
      context.settings.maxTerms,
      parent.terms.length + wideTerms.length,
      ...subsets.map((subset) => subset.terms.length),
    );
    const extraCount =
      (termCount + 1) *
      Math.max(1, ...[...parent.terms, ...terms].map(({ columns }) => columns.length));
    const compiled = await compileProgram(
      context,
      analyzeCandidate(context, editor.remainingBase),
      {
        entryPoints: ["samples", "candidates"],
        candidates:
          programs.size > 0 ? [...programs.values()] : [analyzeCandidate(context, "return 0")],
        extras: extraCount,
        expectedFrameCount: budget.expectedFrameCount,
      },
    );
    return new Arena(context, compiled, {
      ...options,
      terms: parent.terms,
      expressions: [...programs.keys()],
      extraCount,
    });
  }

  private constructor(
    context: RunContext,
    compiled: CompiledProgram,
    options: DatasetOptions & { terms: Term[]; expressions: Expression[]; extraCount: number },
  ) {
    const { parent, terms, expressions, extraCount, path } = options;
    const layout = compiled.info.weights;
    this.#context = context;
    this.#compiled = compiled;
    this.#baseWeights = flattenWeights(layout, parent.weights);
    this.#candidateIndices = new Map(expressions.map((expression, i) => [expression, i]));
    this.#extraCount = extraCount;
    this.#path = [...path, -1];
    this.meanLength = parent.moves;
    for (const { weight, columns } of terms) {
      const entry = layout.places.find(({ name }) => name === weight);
      if (entry) this.#baseIndices.set(columns[0], entry.first);
    }
  }

  /**
   * Meters each term beside the parent's, and withdraws those that are far slower than the rest.
   * Returns the frames of a typical variant in a unit of work.
   */
  async measureFrameRate(
    { parent, subsets, singles, wideTerms }: Shortlist,
    budget: RoundBudget,
  ): Promise<number> {
    const measureCost = async (added: Term[]): Promise<number> =>
      1 /
      (await budget.measureFrameRate(
        this.loadPolicy({ ...parent, terms: [...parent.terms, ...added] }),
      ));
    const terms = [
      ...new Set([
        ...wideTerms,
        ...subsets.flatMap((subset) => subset.terms),
        ...singles.map(({ term }) => term),
      ]),
    ].filter((term) => this.hasTerm(term) && !parent.terms.includes(term));
    const [parentCost, ...costs] = await Promise.all(
      [[], ...terms.map((term) => [term])].map(measureCost),
    );
    const medianCost = computeMedian([parentCost, ...costs]);
    const episodeCount = (SHARES.play * budget.work) / medianCost / this.meanLength;
    const { scarce, other } = MAX_COST_RATIOS;
    const maxCost = (episodeCount < SCARCE_EPISODE_COUNT ? scarce : other) * medianCost;
    for (const { expression } of listColumns(terms.filter((_, i) => costs[i] > maxCost)))
      this.#candidateIndices.delete(expression);
    const meanAddition = computeMean([
      0,
      ...costs.filter((cost) => cost <= maxCost).map((cost) => Math.max(0, cost - parentCost)),
    ]);
    return 1 / (parentCost + TYPICAL_ADDITION_COUNT * meanAddition);
  }

  /** Returns about how many episodes `frameCount` frames hold. */
  countEpisodes(frameCount: number): number {
    return frameCount / this.meanLength;
  }

  /** Returns whether the module has the term. */
  hasTerm({ weight, columns }: Term): boolean {
    return (
      weight !== undefined ||
      columns.every(({ expression }) => this.#candidateIndices.has(expression))
    );
  }

  /** Returns the index in the module's weights of each of the model's columns. */
  #locateWeights({ terms }: Model): Map<Column, number> {
    const extras = this.#compiled.info.weights.places.slice(-this.#extraCount);
    let extraIndex = 0;
    return new Map(
      listColumns(terms).map((column) => [
        column,
        this.#baseIndices.get(column) ?? extras[extraIndex++].first,
      ]),
    );
  }

  loadPolicy(model: Model): Required<LoadedPolicy<CompiledProgram>> {
    const weights = (model.baseWeights ?? this.#baseWeights).slice();
    const extras = this.#compiled.info.weights.places.slice(-this.#extraCount);
    for (const index of [...this.#baseIndices.values(), ...extras.map(({ first }) => first)])
      weights[index] = 0;
    for (const [column, index] of this.#locateWeights(model))
      weights[index] = model.weights.get(column) ?? 0;
    const active = listColumns(model.terms).flatMap(
      ({ expression }) => this.#candidateIndices.get(expression) ?? [],
    );
    return { compiled: this.#compiled, weights, features: extras.map((_, i) => active[i] ?? -1) };
  }

  /** Returns the weights of the base program, by name. */
  nameBaseWeights(model: Model): Weights {
    return nameWeights(
      this.#compiled.info.weights.places.slice(0, -this.#extraCount),
      this.loadPolicy(model).weights,
    );
  }

  #createStream(): EpisodeStreamId {
    return createStreamId(
      this.#context,
      "training",
      TRAINING_STREAMS.search,
      ...this.#path,
      this.#streamCount++,
    );
  }

  get #maxStepCount(): number {
    return computeStepLimit(this.#compiled, this.meanLength);
  }

  async scoreRandomPlay(model: Model): Promise<number> {
    const options = {
      stream: this.#createStream(),
      episodeCount: 16,
      maxStepCount: this.#maxStepCount,
      epsilon: 1,
    };
    return computeMean(
      (await evaluatePolicy(this.#context, this.loadPolicy(model), options)).returns,
    );
  }

  /** Plays all of `models` on the same episodes, for about `frameCount` frames in all. One that diverges has no results. */
  async play(models: Model[], frameCount: number): Promise<(EpisodeResults | undefined)[]> {
    const policies = models.map((model) => this.loadPolicy(model));
    const [{ weights: base }] = policies;
    const variants = policies.map(({ weights, features }) => ({
      features,
      changes: listChanges(base, weights),
    }));
    const episodeCount = this.isDeterministic
      ? 1
      : Math.max(
          1,
          Math.min(MAX_EPISODE_COUNT, Math.round(this.countEpisodes(frameCount) / models.length)),
        );
    const results = await playVariants(
      this.#context.runtime.bind(this.#compiled),
      policies[0],
      variants,
      {
        stream: this.#createStream(),
        episodeCount,
        maxStepCount: this.#maxStepCount,
      },
    );
    this.frameCount += computeSum(results.map((each) => (each ? countFrames(each) : 0)));
    return results;
  }

  /** Runs the evolution strategy on each model's weights, or on random ones, and returns two results for each. */
  async tune(
    models: Model[],
    frameCount: number,
    start: EvolutionInput["start"] = "given",
  ): Promise<Model[]> {
    const { places, ...layout } = this.#compiled.info.weights;
    const droppable = new Set(this.#baseIndices.values());
    const baseIndices = listOptimizableIndices({
      ...layout,
      places: places.slice(0, -this.#extraCount),
    }).filter((index) => !droppable.has(index));
    const tuned = await Promise.all(
      models.map(async (model) => {
        const locations = this.#locateWeights(model);
        const indices = [...baseIndices, ...locations.values()];
        if (indices.length === 0) return [];
        const { weights, features } = this.loadPolicy(model);
        const result = await this.#context.runtime.runJob(evolveWeightsJob, this.#compiled, {
          ...{ weights, features, indices, start, stepSize: STEP_SIZE },
          stream: this.#createStream(),
          frameCount: frameCount / models.length,
          minGenerationCount: MIN_GENERATION_COUNT + Math.ceil(indices.length / 2),
          meanLength: this.meanLength,
          maxStepCount: this.#maxStepCount,
        });
        this.frameCount += result.frameCount;
        return [result.average, result.bestMember].map((baseWeights) => ({
          terms: model.terms,
          weights: new Map([...locations].map(([column, index]) => [column, baseWeights[index]])),
          baseWeights,
        }));
      }),
    );
    return tuned.flat();
  }
}
