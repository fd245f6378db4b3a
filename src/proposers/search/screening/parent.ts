// The parent's program as columns of a dataset.

import { isLinear } from "../../../dsl/frontend/source-edits.ts";
import type { RunContext } from "../../../learn/context.ts";
import { listFrozenWeights } from "../draft.ts";
import type { Grammar } from "../grammar/grammar.ts";
import type { DatasetOptions } from "./dataset.ts";
import type { Interpreter } from "./interpreter.ts";
import { addColumn, type Column, type Term } from "./regression.ts";
import { loadTerms } from "./screener.ts";

/** Terms with the weights of their columns. */
export interface LinearModel {
  terms: Term[];
  weights: Map<Column, number>;
}

export interface Parent {
  parent: LinearModel;
  /** The part of the parent's value that is not in its terms, if there is one. */
  remainder?: Float32Array;
}

export async function loadParent(
  context: RunContext,
  interpreter: Interpreter,
  grammar: Grammar,
  { editor, parent }: DatasetOptions,
): Promise<Parent> {
  const { dataset } = interpreter;
  const frozen = listFrozenWeights(context.settings.freezeTerms);
  const weights = new Map<Column, number>();
  const baseTerms = editor.droppableWeights.map((weight, i): Term => {
    const column = { values: dataset.center(dataset.readColumn(dataset.layout.firstGradient + i)) };
    weights.set(column, parent.weights[weight] as number);
    return { columns: [column], size: 1, weight, isFrozen: frozen.includes(weight) };
  });
  const found = editor.restoreTerms(parent.weights);
  const foundTerms = await loadTerms(
    interpreter,
    grammar,
    found.map(({ expression }) => expression),
  );
  for (const { expression, columns } of foundTerms)
    for (const [i, column] of columns.entries())
      weights.set(column, found.find((term) => term.expression === expression)?.weights[i] ?? 0);
  const model = { terms: [...baseTerms, ...foundTerms], weights };
  if (isLinear(editor.remainingBase)) return { parent: model };
  const remainder = dataset.center(dataset.readLabels("values"));
  for (const [column, weight] of weights) addColumn(remainder, column.values, -weight);
  return { parent: model, remainder };
}
