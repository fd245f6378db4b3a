// Least squares on a dataset's columns, and the selection of terms by what they explain.

import {
  createMatrix,
  factorInverse,
  type Matrix,
  multiplyVector,
  type Vector,
} from "../../../util/linear-algebra.ts";
import { type Expression, isEnding } from "../grammar/expression.ts";

/** A feature's values, centred within each sample. */
export interface Column {
  values: Float32Array;
  /** Absent for a term of the base, or a label. */
  expression?: Expression;
}

/** A term that the search may add or remove. */
export interface Term {
  /** One, or one for each action but the first. */
  columns: Column[];
  size: number;
  expression?: Expression;
  /** For a term of the base: its weight's name. */
  weight?: string;
  isFrozen?: boolean;
}

/** Relative to each column's norm. */
const RIDGE = 1e-5;
/** A column with less than this fraction of its variance left beside others is redundant. */
export const MIN_RESIDUAL_FRACTION = 2e-3;
/** Each unit of a term's size multiplies what it explains by this. */
export const SIZE_DISCOUNT = 0.86;
/** A term is selected only if its squared t statistic exceeds this. */
const MIN_SIGNIFICANCE = 14;
/** Terms with a higher correlation are alike. */
const MAX_CORRELATION = 0.92;

export function multiplyColumns(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i += 4)
    sum += a[i] * b[i] + a[i + 1] * b[i + 1] + (a[i + 2] * b[i + 2] + a[i + 3] * b[i + 3]);
  return sum;
}

/** Adds `factor` times `source` to `target`. Unlike `addScaled`, it sees one type of array, so V8 can specialise it. */
export function addColumn(target: Float32Array, source: Float32Array, factor: number): void {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
}

export function listColumns(terms: Term[]): Column[] {
  return terms.flatMap(({ columns }) => columns);
}

export function listExpressions(terms: Term[]): Expression[] {
  return terms.flatMap(({ expression }) => expression ?? []);
}

/** Returns true for a term that regression may not remove. Labels say little about the end of an episode. */
export function isExempt({ isFrozen, expression }: Term): boolean {
  return Boolean(isFrozen || (expression && isEnding(expression)));
}

export class Regression {
  readonly #products = new Map<Column, Map<Column, number>>();

  getProduct(a: Column, b: Column): number {
    const row = this.#products.getOrInsertComputed(a, () => new Map());
    return row.getOrInsertComputed(
      b,
      () => this.#products.get(b)?.get(a) ?? multiplyColumns(a.values, b.values),
    );
  }

  /** Returns a matrix whose rows combine `columns` into an orthonormal basis. */
  #orthonormalize(columns: Column[]): Matrix {
    const factor = factorInverse(
      createMatrix(columns.length, (i, j) => {
        const product = this.getProduct(columns[i], columns[j]);
        return i === j ? product * (1 + RIDGE) || 1 : product;
      }),
    );
    return createMatrix(columns.length, (i, j) => factor[j][i]);
  }

  #project(basis: Matrix, columns: Column[], target: Column): Vector {
    return multiplyVector(
      basis,
      new Float64Array(columns.map((column) => this.getProduct(column, target))),
    );
  }

  /** Returns the weights of `columns` that best reproduce `target`. */
  fit(columns: Column[], target: Column): number[] {
    const basis = this.#orthonormalize(columns);
    const coordinates = this.#project(basis, columns, target);
    return columns.map((_, i) => basis.reduce((sum, row, k) => sum + row[i] * coordinates[k], 0));
  }

  /** Returns for each of `candidates` its squared t statistic beside `selected`, or -1 if it is redundant. */
  measureGains(selected: Term[], candidates: Term[], label: Column): number[] {
    const columns = listColumns(selected);
    const basis = this.#orthonormalize(columns);
    const labelCoordinates = this.#project(basis, columns, label);
    const residualSum = labelCoordinates.reduce(
      (rest, x) => rest - x * x,
      this.getProduct(label, label),
    );
    const variance =
      Math.max(residualSum, 1e-6 * this.getProduct(label, label)) / label.values.length || 1;
    return candidates.map((term) => {
      const gains = term.columns.flatMap((column) => {
        const norm = this.getProduct(column, column);
        let [residualNorm, covariance] = [norm, this.getProduct(label, column)];
        for (const [k, x] of this.#project(basis, columns, column).entries()) {
          residualNorm -= x * x;
          covariance -= x * labelCoordinates[k];
        }
        return residualNorm > MIN_RESIDUAL_FRACTION * norm
          ? covariance ** 2 / residualNorm / variance
          : [];
      });
      return gains.length > 0 ? gains.reduce((a, b) => a + b) : -1;
    });
  }

  /** Returns the absolute correlation of the terms' first columns. */
  correlate({ columns: [a] }: Term, { columns: [b] }: Term): number {
    return (
      Math.abs(this.getProduct(a, b)) / Math.sqrt(this.getProduct(a, a) * this.getProduct(b, b)) ||
      0
    );
  }

  /** Returns up to `count` unlike candidates: the best beside `selected` for each label, then the second best, and so on. */
  rank(selected: Term[], candidates: Term[], labels: Column[], count: number): Term[] {
    const ordered = labels
      .flatMap((label) =>
        this.measureGains(selected, candidates, label)
          .map((gain, i) => ({
            term: candidates[i],
            score: gain * SIZE_DISCOUNT ** candidates[i].size,
          }))
          .filter(({ score }) => score > 0)
          .sort((a, b) => b.score - a.score)
          .map(({ term }, rank) => ({ term, rank })),
      )
      .sort((a, b) => a.rank - b.rank);
    const ranked: Term[] = [];
    for (const { term } of ordered)
      if (
        ranked.length < count &&
        ranked.every((other) => this.correlate(term, other) < MAX_CORRELATION)
      )
        ranked.push(term);
    return ranked;
  }

  #selectNext(selected: Term[], candidates: Term[], label: Column): Term | undefined {
    const gains = this.measureGains(selected, candidates, label);
    const scores = gains.map((gain, i) =>
      gain > MIN_SIGNIFICANCE ? gain * SIZE_DISCOUNT ** candidates[i].size : 0,
    );
    const maxScore = Math.max(0, ...scores);
    return maxScore > 0 ? candidates[scores.indexOf(maxScore)] : undefined;
  }

  /** Forward selection: extends `initial` to at most `count` terms. */
  extend(initial: Term[], candidates: Term[], label: Column, count: number): Term[] {
    const selected = [...initial];
    while (selected.length < count) {
      const next = this.#selectNext(selected, candidates, label);
      if (!next) break;
      selected.push(next);
    }
    return selected;
  }

  /** Replaces each term in turn by the best one beside the others, or removes it if none is significant. */
  exchange(initial: Term[], candidates: Term[], label: Column): Term[] {
    let selected = initial;
    for (const term of initial.filter((each) => !isExempt(each))) {
      const others = selected.filter((other) => other !== term);
      selected = this.extend(others, [term, ...candidates], label, selected.length);
    }
    return selected;
  }
}
