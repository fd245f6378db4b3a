// Scores many terms at once, by how much of each label they explain beside the parent's terms.

import { addScaled, computeDot } from "../../../util/linear-algebra.ts";
import type { SeededRandom } from "../../../util/random.ts";
import type { Expression } from "../grammar/expression.ts";
import type { Grammar } from "../grammar/grammar.ts";
import { type Distribution, MAX_TERM_SIZE } from "../grammar/mutate.ts";
import type { Interpreter } from "./interpreter.ts";
import {
  addColumn,
  type Column,
  MIN_RESIDUAL_FRACTION,
  multiplyColumns,
  SIZE_DISCOUNT,
  type Term,
} from "./regression.ts";
import { LANE_COUNT } from "./sample-layout.ts";
import { STATISTIC_COUNT, STATISTICS } from "./screen-job.ts";

/** The interpreter's vector operations in a unit of work. */
const OPERATIONS_PER_UNIT = 1.6e9;
/** Fewer terms are screened rather than on fewer samples than this. */
const MIN_SAMPLE_COUNT = 800;
/** A batch costs about PROBE_FACTOR times what one term in PROBE_STRIDE do, which share fewer parts. */
const PROBE_STRIDE = 10;
const PROBE_FACTOR = 6;
/** Products with this many random columns estimate the correlation of any two terms. */
const SKETCH_LENGTH = 10;
/** Terms are equivalent if this many entries of their sketches are, to one part in KEY_SCALE. */
const KEY_LENGTH = 5;
const KEY_SCALE = 500;
const MIN_SUBSTITUTE_CORRELATION = 0.75;

export interface ScreenedTerm {
  expression: Expression;
  size: number;
  /** For each label: what it explains beside the parent's terms, and then what it explains alone. */
  scores: number[];
  /** A unit vector. Those of correlated terms are nearly parallel. */
  sketch: Float64Array;
}

export function readDistribution(statistics: Float32Array, sampleCount: number): Distribution {
  const mean = statistics[STATISTICS.sum] / (sampleCount * LANE_COUNT);
  const variance = statistics[STATISTICS.squareSum] / (sampleCount * LANE_COUNT) - mean ** 2;
  return { mean, deviation: Math.sqrt(Math.max(0, variance)) };
}

/** Removes from `column` its components along the orthonormal `basis`, and returns what they were. */
function removeComponents(column: Float32Array, basis: Float32Array[]): number[] {
  return basis.map((axis) => {
    const component = multiplyColumns(column, axis);
    addColumn(column, axis, -component);
    return component;
  });
}

/** Adds the direction of `column` to the orthonormal `basis`, and returns that direction's coordinates in it. */
function extendBasis(basis: Float32Array[], column: Float32Array): number[] {
  const initialNorm = multiplyColumns(column, column);
  const components = removeComponents(column, basis);
  const length = Math.sqrt(multiplyColumns(column, column));
  if (length ** 2 > 1e-6 * initialNorm) {
    components.push(length);
    basis.push(column.map((x) => x / length));
  }
  return components.map((component) => component / Math.sqrt(initialNorm));
}

export class Screener {
  /** The terms that are much like one of the parent's columns. */
  readonly substitutes: { expression: Expression; column: Column; correlation: number }[] = [];
  /** Every term that was evaluated, useful or not. */
  readonly seen = new Set<Expression>();
  readonly distributions = new Map<Expression, Distribution>();
  spentWork = 0;
  readonly #interpreter: Interpreter;
  readonly #grammar: Grammar;
  readonly #parentColumns: Column[];
  readonly #labels: Column[];
  readonly #noise: Float32Array[];
  /** By sketch, the smallest of the terms that are equivalent on the data. */
  readonly #distinct = new Map<string | Expression, ScreenedTerm>();
  readonly #terms = new Map<Expression, Term>();

  constructor(
    interpreter: Interpreter,
    grammar: Grammar,
    parentColumns: Column[],
    labels: Column[],
    random: SeededRandom,
  ) {
    this.#interpreter = interpreter;
    this.#grammar = grammar;
    this.#parentColumns = parentColumns;
    this.#labels = labels;
    // Every wave has these first samples, so the sketches of all waves can be compared.
    const length = Math.min(MIN_SAMPLE_COUNT, interpreter.dataset.sampleCount) * LANE_COUNT;
    const basis: Float32Array[] = [];
    for (const { values } of parentColumns) extendBasis(basis, values.slice(0, length));
    this.#noise = Array.from({ length: SKETCH_LENGTH }, () => {
      const column = new Float32Array(interpreter.dataset.laneWeights.length);
      for (let i = 0; i < length; i++) column[i] = random.uniform() - 0.5;
      removeComponents(column.subarray(0, length), basis);
      return column;
    });
  }

  /** Adds to `distributions` those of `scalars` that it lacks. */
  async measureDistributions(scalars: Expression[]): Promise<void> {
    const interpreter = this.#interpreter;
    const batch = interpreter.createBatch(scalars.filter((each) => !this.distributions.has(each)));
    const sampleCount = Math.min(MIN_SAMPLE_COUNT, interpreter.dataset.sampleCount);
    for (const [scalar, statistics] of await interpreter.run(batch, { sampleCount }))
      this.distributions.set(scalar, readDistribution(statistics, sampleCount));
  }

  /** Screens as many of `expressions` as `work` allows, from the first on, beside `controls` too. Returns the useful ones. */
  async screen(
    expressions: Expression[],
    work: number,
    controls: Column[],
  ): Promise<ScreenedTerm[]> {
    const interpreter = this.#interpreter;
    const createBatch = (terms: Expression[]) =>
      interpreter.createBatch(terms.flatMap((term) => this.#grammar.listColumns(term)));
    const minSampleCount = Math.min(MIN_SAMPLE_COUNT, interpreter.dataset.sampleCount);
    const maxCost = (work * OPERATIONS_PER_UNIT) / minSampleCount;
    const sizes = new Map(
      expressions.map((term) => [term, interpreter.costModel.getPenalizedSize(term)]),
    );
    const allowed = expressions.filter((term) => sizes.get(term) !== Infinity);
    // A probe spares writing the bytecode of terms that are past the budget.
    const probe = createBatch(allowed.filter((_, i) => i % PROBE_STRIDE === 0));
    const terms = allowed.slice(
      0,
      Math.ceil((allowed.length * maxCost) / (PROBE_FACTOR * probe.cost)),
    );
    const batch = createBatch(terms);
    const sampleCount = Math.max(
      minSampleCount,
      Math.min(
        interpreter.dataset.sampleCount,
        Math.floor((work * OPERATIONS_PER_UNIT) / batch.cost),
      ),
    );
    this.spentWork += (batch.cost * sampleCount) / OPERATIONS_PER_UNIT;

    const truncate = (values: Float32Array): Float32Array =>
      values.slice(0, sampleCount * LANE_COUNT);
    const basis: Float32Array[] = [];
    const [parentDirections] = [this.#parentColumns, controls].map((columns) =>
      columns.map(({ values }) => extendBasis(basis, truncate(values))),
    );
    const residuals = this.#labels.map(({ values }) => truncate(values));
    const labelComponents = residuals.map((residual) => removeComponents(residual, basis));
    const residualNorms = residuals.map((residual) => multiplyColumns(residual, residual));
    const results = await interpreter.run(batch, {
      sampleCount,
      references: [...basis, ...residuals, ...this.#noise],
      squareReferences: residuals.map((residual) => residual.map((x) => x * x)),
    });

    const screened = new Map<string | Expression, ScreenedTerm>();
    const firstResidual = STATISTIC_COUNT + basis.length;
    const firstNoise = firstResidual + residuals.length;
    for (const expression of terms) {
      this.seen.add(expression);
      const scores = Array<number>(2 * residuals.length).fill(0);
      const sketch = new Float64Array(SKETCH_LENGTH);
      let isUseful = false;
      for (const column of this.#grammar.listColumns(expression)) {
        const statistics = results.get(column) as Float32Array;
        this.distributions.set(column, readDistribution(statistics, sampleCount));
        const norm = statistics[STATISTICS.centeredSquareSum];
        const components = statistics.subarray(STATISTIC_COUNT, firstResidual);
        const residualNorm = norm - computeDot(components, components);
        for (const [i, direction] of parentDirections.entries()) {
          const correlation = Math.abs(computeDot(direction, components)) / Math.sqrt(norm);
          if (correlation > MIN_SUBSTITUTE_CORRELATION)
            this.substitutes.push({ expression, column: this.#parentColumns[i], correlation });
        }
        if (!(residualNorm > MIN_RESIDUAL_FRACTION * norm) || !statistics.every(Number.isFinite))
          continue;
        isUseful = true;
        addScaled(sketch, statistics.subarray(firstNoise), 1);
        for (const k of residuals.keys()) {
          const covariance = statistics[firstResidual + k];
          // A term that matches a few large labels by chance has a high variance by this estimate.
          const robustVariance =
            (statistics[firstNoise + SKETCH_LENGTH + k] * sampleCount * LANE_COUNT) / norm;
          scores[k] +=
            covariance ** 2 / residualNorm / Math.max(residualNorms[k], robustVariance) || 0;
          scores[residuals.length + k] +=
            (covariance + computeDot(components, labelComponents[k])) ** 2 / norm / sampleCount;
        }
      }
      if (!isUseful) continue;
      const length = Math.hypot(...sketch);
      const size = sizes.get(expression) as number;
      const key =
        length > 0
          ? sketch
              .slice(0, KEY_LENGTH)
              .map((x) => Math.round((KEY_SCALE * Math.abs(x)) / length))
              .join()
          : expression;
      if (size >= (this.#distinct.get(key)?.size ?? Infinity)) continue;
      const term = {
        expression,
        size,
        scores: scores.map((score) => score * SIZE_DISCOUNT ** size),
        sketch: sketch.map((x) => x / (length || 1)),
      };
      for (const map of [this.#distinct, screened]) map.set(key, term);
    }
    return [...screened.values()];
  }

  /** The useful terms of all waves. */
  get screened(): ScreenedTerm[] {
    return [...this.#distinct.values()];
  }

  /** Returns the first `count` of `ordered` whose correlation with each earlier one is below `maxCorrelation`. */
  static selectDistinct(
    ordered: ScreenedTerm[],
    count: number,
    maxCorrelation: number,
  ): ScreenedTerm[] {
    const selected: ScreenedTerm[] = [];
    for (const term of ordered) {
      if (selected.length >= count) break;
      if (
        selected.every(({ sketch }) => Math.abs(computeDot(sketch, term.sketch)) < maxCorrelation)
      )
        selected.push(term);
    }
    return selected;
  }

  /** Returns up to `count` distinct terms: the best by each score, then the second best, and so on. */
  listBest(count: number, maxCorrelation: number, pool: ScreenedTerm[]): Expression[] {
    const labelCount = this.#labels.length;
    const rankings = Array.from({ length: 2 * labelCount }, (_, k) => {
      const ordered = pool
        .filter(({ scores }) => scores[k] > 0)
        .sort((a, b) => b.scores[k] - a.scores[k]);
      return Screener.selectDistinct(
        ordered,
        k < labelCount ? count / labelCount : count / labelCount / 4,
        maxCorrelation,
      );
    });
    const ranked = rankings.flatMap((ranking) =>
      ranking.map(({ expression }, rank) => ({ expression, order: (rank + 1) / ranking.length })),
    );
    return [
      ...new Set(ranked.sort((a, b) => a.order - b.order).map(({ expression }) => expression)),
    ].slice(0, count);
  }

  /** Returns the terms with their columns, less any that is not finite. */
  async loadTerms(expressions: Expression[]): Promise<Term[]> {
    for (const term of await loadTerms(
      this.#interpreter,
      this.#grammar,
      expressions.filter((each) => !this.#terms.has(each)),
    ))
      this.#terms.set(term.expression as Expression, term);
    return [...new Set(expressions)].flatMap((expression) => this.#terms.get(expression) ?? []);
  }
}

/** Returns the terms with their columns, less any that is not finite. */
export async function loadTerms(
  interpreter: Interpreter,
  grammar: Grammar,
  expressions: Expression[],
): Promise<Term[]> {
  const values = await interpreter.computeColumns(
    expressions.flatMap((term) => grammar.listColumns(term)),
  );
  for (const column of values.values()) interpreter.dataset.center(column);
  return expressions
    .map((expression) => ({
      expression,
      size: Math.min(interpreter.costModel.getPenalizedSize(expression), 2 * MAX_TERM_SIZE),
      columns: grammar
        .listColumns(expression)
        .map((column) => ({ expression: column, values: values.get(column) as Float32Array })),
    }))
    .filter(({ columns }) =>
      columns.every((column) => Number.isFinite(multiplyColumns(column.values, column.values))),
    );
}
