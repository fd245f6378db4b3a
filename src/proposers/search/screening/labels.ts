// Turns a dataset's returns into the columns that features should explain.

import { computeMean } from "../../../util/statistics.ts";
import type { Expression } from "../grammar/expression.ts";
import type { Interpreter } from "./interpreter.ts";
import { addColumn, type Column, listColumns, multiplyColumns, Regression } from "./regression.ts";
import { LANE_COUNT } from "./sample-layout.ts";

const MAX_BASELINE_CANDIDATES = 150;
const MAX_BASELINE_TERMS = 16;
/**
 * Far returns and the incumbent's later values are limited to this quantile of their magnitudes. The first
 * have heavy tails, and a loss may have any value. Near returns keep the size of a rare loss.
 */
const MAGNITUDE_QUANTILE = 0.9;

/** Returns the labels that vary, each centred and with a mean square of 1. */
export async function computeLabels(
  interpreter: Interpreter,
  stateFeatures: Expression[],
): Promise<Column[]> {
  const { dataset } = interpreter;
  let labels = [dataset.readLabels("farReturns"), dataset.readLabels("nearReturns")];
  if (dataset.takenLanes) labels = await subtractBaselines(interpreter, labels, stateFeatures);
  for (const label of labels) dataset.center(label);
  labels[0] = limitMagnitudes(labels[0]);
  if (!dataset.takenLanes)
    labels.push(limitMagnitudes(dataset.center(dataset.readLabels("laterValues"))));
  return labels.flatMap((label) => {
    const scale = Math.sqrt(multiplyColumns(label, label) / label.length);
    return scale > 0 && scale < Infinity ? { values: label.map((x) => x / scale) } : [];
  });
}

function limitMagnitudes(column: Float32Array): Float32Array {
  const magnitudes = column.filter(Boolean).map(Math.abs).sort();
  const limit = magnitudes[Math.floor(MAGNITUDE_QUANTILE * magnitudes.length)] ?? 0;
  return column.map((x) => Math.max(-limit, Math.min(limit, x)));
}

/**
 * Each sample has one return, in its first lane. What a regression on the state leaves of that is
 * credited to the action that was taken, which was chosen at random.
 */
async function subtractBaselines(
  interpreter: Interpreter,
  returns: Float32Array[],
  features: Expression[],
): Promise<Float32Array[]> {
  const { takenLanes = [] } = interpreter.dataset;
  const toColumn = (lanes: Float32Array): Column => {
    const firsts = takenLanes.map((_, i) => lanes[i * LANE_COUNT]);
    const mean = computeMean(firsts);
    return {
      values: new Float32Array(Math.ceil(firsts.length / 4) * 4).map(
        (_, i) => (firsts[i] ?? mean) - mean,
      ),
    };
  };
  const columns = await interpreter.computeColumns(features.slice(0, MAX_BASELINE_CANDIDATES));
  const candidates = [...columns.values()].map((lanes) => ({
    columns: [toColumn(lanes)],
    size: 0,
  }));
  const regression = new Regression();
  return returns.map((lanes) => {
    const label = toColumn(lanes);
    const selected = listColumns(regression.extend([], candidates, label, MAX_BASELINE_TERMS));
    for (const [i, weight] of regression.fit(selected, label).entries())
      addColumn(label.values, selected[i].values, -weight);
    return lanes.map((_, i) => (takenLanes[i >> 2] === (i & 3) ? label.values[i >> 2] : 0));
  });
}
