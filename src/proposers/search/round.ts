// One round of the search: label the parent's actions, screen features, and improve it by play.

import type { Weights } from "../../dsl/weights.ts";
import type { RunContext } from "../../learn/context.ts";
import { SHARES } from "./budget.ts";
import type { Draft } from "./draft.ts";
import type { Expression } from "./grammar/expression.ts";
import { Arena } from "./play/arena.ts";
import { Improver } from "./play/improve.ts";
import { Ranker } from "./play/ranker.ts";
import { createShortlist, type ShortlistOptions } from "./screening/shortlist.ts";
import type { TermMemory } from "./screening/term-memory.ts";

export interface RoundResult {
  draft: Draft;
  weights: Weights;
  /** The terms that it added and removed, as in "+holes -height". */
  origin: string;
  notes: string;
  randomScore: number;
  meanLength: number;
  memory: TermMemory;
}

/** Returns undefined if no state has a choice of actions. */
export async function runRound(
  context: RunContext,
  options: ShortlistOptions,
  onStage: (stage: string) => void,
): Promise<RoundResult | undefined> {
  const { editor, budget, horizon } = options;
  const shortlist = await createShortlist(context, options, onStage);
  if (!shortlist) return undefined;
  const { parent, dataset, screenedCount } = shortlist;
  onStage("compiling the shortlist");
  const arena = await Arena.create(context, shortlist, options);
  const frameRate = await arena.measureFrameRate(shortlist, budget);
  onStage("playing the shortlist");
  const randomScore = await arena.scoreRandomPlay(parent);
  const ranker = new Ranker(arena, shortlist, context.settings, randomScore);
  const improver = new Improver(arena, ranker, shortlist, context.settings);
  const model = await improver.improve(SHARES.play * budget.work * frameRate);
  budget.spentWork += arena.frameCount / frameRate;

  const found = model.terms.flatMap(({ expression, columns }) =>
    expression
      ? { expression, weights: columns.map((column) => model.weights.get(column) ?? 0) }
      : [],
  );
  const removed = parent.terms.filter((term) => !model.terms.includes(term));
  const dropped = removed.flatMap(({ weight }) => weight ?? []);
  const { draft, weights } = editor.write(found, [...editor.draft.dropped, ...dropped]);
  const listChanges = (
    sign: string,
    names: Draft["terms"],
    all: Expression[],
    others: Expression[],
  ): string[] =>
    all.flatMap((expression, i) => (others.includes(expression) ? [] : sign + names[i].weight));
  const [previous, next] = [parent.terms, found].map((each) =>
    each.flatMap(({ expression }) => expression ?? []),
  );
  const changes = [
    ...listChanges("+", draft.terms, next, previous),
    ...listChanges("-", editor.draft.terms, previous, next),
    ...dropped.map((name) => `-${name}`),
  ];
  return {
    draft,
    weights: { ...arena.nameBaseWeights(model), ...weights },
    randomScore,
    meanLength: arena.meanLength,
    memory: shortlist.memory,
    origin: changes.join(" ") || "tuned again",
    notes: `Screened ${screenedCount} features on ${dataset.sampleCount} states, labelled over ${horizon} moves.`,
  };
}
