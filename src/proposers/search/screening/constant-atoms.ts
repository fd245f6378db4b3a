// Finds which of the grammar's atoms are constant in a dataset.

import type { Expression } from "../grammar/expression.ts";
import { type Grammar, removeUndefined } from "../grammar/grammar.ts";
import { isCoordinate } from "../grammar/types.ts";
import type { Interpreter } from "./interpreter.ts";
import { STATISTICS } from "./screen-job.ts";
import { readDistribution } from "./screener.ts";

/** Returns scalars whose extremes are all equal only if `atom` is constant. */
function listProbes(grammar: Grammar, atom: Expression): Expression[] {
  if (atom.kind === "point") return [];
  if (!atom.domain) return grammar.listColumns(atom);
  const isEverywhere = grammar.build("not", grammar.build("some", grammar.build("not", atom)));
  return removeUndefined([
    ...(["minOf", "maxOf", "some"] as const).map((operator) => grammar.build(operator, atom)),
    isEverywhere,
  ]);
}

/** It also gives `interpreter` the lists' mean lengths. */
export async function listConstantAtoms(
  interpreter: Interpreter,
  grammar: Grammar,
): Promise<Expression[]> {
  // A count over a fixed grid, such as that of its walls, is often constant too.
  const aggregates = grammar.atoms
    .flatMap((atom) => grammar.listProjections(atom))
    .filter(({ domain, kind }) => !domain && kind !== "point");
  const tested = [...new Set([...grammar.atoms, ...aggregates])];
  const probes = tested.map((atom) => listProbes(grammar, atom));
  const results = await interpreter.run(interpreter.createBatch(probes.flat()));
  for (const domain of new Set(grammar.atoms.map((atom) => atom.domain))) {
    const lengths = domain?.length && results.get(grammar.builder.getInput(domain.length));
    if (lengths)
      interpreter.meanLengths.set(
        domain,
        readDistribution(lengths, interpreter.dataset.sampleCount).mean,
      );
  }
  return tested.filter((atom, i) => {
    const bounds = probes[i].flatMap((probe) =>
      [STATISTICS.min, STATISTICS.max].map((field) => results.get(probe)?.[field]),
    );
    // A goal may be at the same point in every task.
    return !isCoordinate(atom) && new Set(bounds).size === 1;
  });
}
