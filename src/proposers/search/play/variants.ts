// Proposes weights for changed sets of terms. Regression gives a direction, and the share of the
// policy's decisions that a step along it overturns gives the step its scale.

import type { LinearModel } from "../screening/parent.ts";
import {
  addColumn,
  type Column,
  listColumns,
  multiplyColumns,
  type Term,
} from "../screening/regression.ts";
import { LANE_COUNT } from "../screening/sample-layout.ts";
import type { Shortlist } from "../screening/shortlist.ts";
import type { Single } from "../screening/singles.ts";

/** Each step overturns this fraction of the decisions that its direction can. */
const OVERTURNED_FRACTIONS = [0.25, 0.06, 0.7];
/** Steps are measured on this many samples. */
const MAX_SAMPLE_COUNT = 1000;
/** Below this squared t statistic, a term is tried with both signs. */
const MIN_SIGN_SIGNIFICANCE = 30;
/** A new term is also tried in place of one that it has this correlation with. */
const MIN_SWAP_CORRELATION = 0.5;

function combineColumns({ dataset }: Shortlist, weights: Iterable<[Column, number]>): Float32Array {
  const values = new Float32Array(
    Math.min(dataset.laneWeights.length, MAX_SAMPLE_COUNT * LANE_COUNT),
  );
  for (const [column, weight] of weights) addColumn(values, column.values, weight);
  return values;
}

/** Returns the multiples of `direction` that overturn OVERTURNED_FRACTIONS of the decisions by `values`. */
function findSteps(
  { dataset: { laneWeights } }: Shortlist,
  weightedValues: Float32Array,
  weightedDirection: Float32Array,
): number[] {
  const [values, direction] = [weightedValues, weightedDirection].map((column) => column.slice());
  for (let i = 0; i < values.length; i++) {
    values[i] /= laneWeights[i] || 1;
    direction[i] /= laneWeights[i] || 1;
  }
  const steps: number[] = [];
  let tieCount = 0;
  for (let first = 0; first < values.length; first += LANE_COUNT) {
    let best = first;
    for (let i = first + 1; i < first + LANE_COUNT; i++)
      if (laneWeights[i] > 0 && values[i] > values[best]) best = i;
    let minStep = Infinity;
    for (let i = first; i < first + LANE_COUNT; i++) {
      const slope = direction[i] - direction[best];
      if (laneWeights[i] === 0 || slope <= 0) continue;
      const gap = values[best] - values[i];
      if (gap > 1e-5 * Math.abs(values[best])) minStep = Math.min(minStep, gap / slope);
      else tieCount++;
    }
    if (minStep < Infinity) steps.push(minStep);
  }
  const getScale = (column: Float32Array): number =>
    Math.sqrt(multiplyColumns(column, column) / column.length);
  if (steps.length === 0)
    return getScale(direction) > 0 ? [(getScale(values) || 1) / getScale(direction)] : [];
  const sorted = Float64Array.from(steps).sort();
  const quantiles = OVERTURNED_FRACTIONS.map(
    (fraction) => sorted[Math.floor(fraction * sorted.length)],
  );
  // A step just past a quantile overturns the decisions that share it.
  return [
    ...new Set(quantiles.map((step) => 1.2 * step)),
    ...(tieCount > 0.02 * steps.length ? [0.5 * quantiles[1]] : []),
  ];
}

/** Returns the model with `terms` whose values are closest to those of `model`. */
export function projectModel(
  { regression }: Shortlist,
  model: LinearModel,
  terms: Term[],
): LinearModel {
  const columns = listColumns(terms);
  const weights = new Map(columns.map((column) => [column, model.weights.get(column) ?? 0]));
  for (const [removed, weight] of model.weights) {
    if (weights.has(removed)) continue;
    for (const [i, share] of regression.fit(columns, removed).entries())
      weights.set(columns[i], (weights.get(columns[i]) ?? 0) + weight * share);
  }
  return { terms, weights };
}

function stepAlong(
  shortlist: Shortlist,
  model: LinearModel,
  direction: Map<Column, number>,
): LinearModel[] {
  const values = combineColumns(shortlist, model.weights);
  if (shortlist.remainder) addColumn(values, shortlist.remainder, 1);
  return findSteps(shortlist, values, combineColumns(shortlist, direction)).map((step) => ({
    terms: model.terms,
    weights: new Map(
      [...model.weights].map(([column, weight]) => [
        column,
        weight + step * (direction.get(column) ?? 0),
      ]),
    ),
  }));
}

function fitDirection(
  { regression }: Shortlist,
  terms: Term[],
  label: Column,
): Map<Column, number> {
  const columns = listColumns(terms);
  return new Map(regression.fit(columns, label).map((weight, i) => [columns[i], weight]));
}

/** Returns models with `terms`, from one close to `model` to the regression's own. */
export function listSubsetVariants(
  shortlist: Shortlist,
  model: LinearModel,
  terms: Term[],
  label: Column,
): LinearModel[] {
  const projected = projectModel(shortlist, model, terms);
  const direction = fitDirection(shortlist, terms, label);
  const fitted =
    model.terms.length > 0 && !shortlist.remainder ? [{ terms, weights: direction }] : [];
  const [first, ...others] = stepAlong(shortlist, projected, direction);
  return first ? [first, ...fitted, ...others] : fitted;
}

/** Returns models that have `term`: beside the terms of `model` but for `sacrifice`, or in place of a similar one. */
export function listSingleVariants(
  shortlist: Shortlist,
  model: LinearModel,
  { term, replaces }: Single,
  sacrifice: Term | undefined,
): LinearModel[] {
  const { regression, labels } = shortlist;
  if (model.terms.includes(term)) return [];
  const swap = (old: Term): LinearModel =>
    projectModel(
      shortlist,
      model,
      model.terms.map((each) => (each === old ? term : each)),
    );
  if (replaces) return model.terms.includes(replaces) ? [swap(replaces)] : [];
  const correlate = (other: Term): number => regression.correlate(other, term);
  const [similar] = model.terms
    .filter((each) => !each.isFrozen && correlate(each) > MIN_SWAP_CORRELATION)
    .sort((a, b) => correlate(b) - correlate(a));
  const others = model.terms.filter((each) => each !== sacrifice);
  const extended = projectModel(shortlist, model, [...others, term]);
  const gains = labels.map((label) => regression.measureGains(others, [term], label)[0]);
  const maxGain = Math.max(0, ...gains);
  const label = labels[gains.indexOf(maxGain)];
  const fitted = label && fitDirection(shortlist, extended.terms, label);
  const signs = maxGain > MIN_SIGN_SIGNIFICANCE ? [1] : [1, -1];
  const additions = signs.flatMap((sign) =>
    stepAlong(
      shortlist,
      extended,
      new Map(term.columns.map((column, i) => [column, sign * (fitted?.get(column) ?? i + 1)])),
    ),
  );
  return [...additions.slice(0, 1), ...(similar ? [swap(similar)] : []), ...additions.slice(1)];
}
