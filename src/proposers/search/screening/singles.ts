// Selects the terms that play tries one at a time.

import type { SeededRandom } from "../../../util/random.ts";
import { type Expression, isEnding, listSubexpressions } from "../grammar/expression.ts";
import { listExpressions, type Term } from "./regression.ts";
import { type ScreenedTerm, Screener } from "./screener.ts";

export interface Single {
  term: Term;
  /** The parent's term that it would stand in for. */
  replaces?: Term;
}

export type Edit = Omit<Single, "term"> & { expression: Expression };

interface SinglesOptions {
  parent: Term[];
  /** The best by screening. */
  leaders: Term[];
  edits: Edit[];
  /** Those that the last rounds sampled, which are not sampled again. */
  earlierSampled: Expression[];
  /** False if the labels say nothing, or are to be ignored. */
  isScreened: boolean;
  /** True to sample terms of any size alike. */
  isUniform: boolean;
  random: SeededRandom;
}

/** The count of each kind: the best by screening, the smallest, and simplifications. */
const GROUP_SIZE = 12;
const SIMPLIFICATIONS_PER_TERM = 3;
/** The mean of the random addition to a term's size. The smallest terms have been tried once there is a parent. */
const SIZE_NOISE = { initial: 0.6, later: 1.2, uniform: 100 };
/** In units of size. Screening finds the refinements of a useful term, but not an input that the parent ignores. */
const REFINEMENT_COST = 2;
const NOVELTY_BONUS = 1;

/** Returns smaller terms that could stand in for the parent's: the best for each term, then the second best. */
function listSimplifications({ substitutes }: Screener, terms: Term[]): Edit[] {
  return terms
    .flatMap((replaces) => {
      const size = replaces.isFrozen ? 0 : (replaces.expression?.size ?? 0);
      const rate = ({ expression, correlation }: (typeof substitutes)[number]): number =>
        (size - expression.size) / (1.05 - correlation);
      return substitutes
        .filter(
          ({ expression, column }) => column === replaces.columns[0] && expression.size < size,
        )
        .sort((a, b) => rate(b) - rate(a))
        .filter((a, i, all) => i === 0 || Math.abs(a.correlation - all[i - 1].correlation) > 1e-4)
        .slice(0, SIMPLIFICATIONS_PER_TERM)
        .map(({ expression }, rank) => ({ expression, replaces, order: rank - size / 100 }));
    })
    .sort((a, b) => a.order - b.order);
}

/** An edit of a useful term needs less evidence than a term from the whole pool. */
function listBestEdits(screener: Screener, edits: Edit[]): Edit[] {
  const byExpression = new Map(edits.map((edit) => [edit.expression, edit]));
  const pool = screener.screened.filter(({ expression }) => byExpression.has(expression));
  return screener
    .listBest((2 * GROUP_SIZE) / 3, 0.95, pool)
    .map((expression) => byExpression.get(expression) as Edit);
}

/** Some terms, such as a tie-breaker or the way to a distant goal, show only in play. */
function sampleSmallTerms(
  { screened }: Screener,
  { parent, earlierSampled, isScreened, isUniform, random }: SinglesOptions,
): Edit[] {
  const noise = SIZE_NOISE[isUniform ? "uniform" : parent.length > 0 ? "later" : "initial"];
  const parentParts = new Set(listSubexpressions(listExpressions(parent)));
  const estimateCost = ({ expression, size }: ScreenedTerm): number => {
    const isNovel = listSubexpressions([expression]).some(
      (part) => part.input && !parentParts.has(part),
    );
    return size + REFINEMENT_COST * expression.refinementCount - (isNovel ? NOVELTY_BONUS : 0);
  };
  const ordered = screened
    .map((term) => ({ term, order: estimateCost(term) - noise * Math.log(1 - random.uniform()) }))
    .sort((a, b) => a.order - b.order)
    .map(({ term }) => term);
  const earlier = screened.filter(({ expression }) => earlierSampled.includes(expression));
  const count = (isScreened ? 5 : 7) * GROUP_SIZE;
  const novel = Screener.selectDistinct(
    [...earlier, ...ordered],
    earlier.length + count,
    0.98,
  ).filter((term) => !earlier.includes(term));
  // A small grammar has few terms.
  return [...novel, ...earlier].slice(0, count);
}

/** Returns the first of each kind, then the second, and so on. */
export async function selectSingles(
  screener: Screener,
  options: SinglesOptions,
): Promise<{ singles: Single[]; sampled: Expression[] }> {
  const { parent, leaders, edits, isScreened, random } = options;
  const sampled = sampleSmallTerms(screener, options);
  const groups: Edit[][] = [
    leaders
      .slice(0, 1.5 * GROUP_SIZE)
      .flatMap(({ expression }) => (expression ? { expression } : [])),
    // Labels discount the actions that lose at once, and a term that avoids those changes what all others do.
    screener.screened.filter(({ expression }) => isEnding(expression)),
    sampled,
    random.shuffle(edits).slice(0, GROUP_SIZE),
    isScreened ? listBestEdits(screener, edits) : [],
    listSimplifications(screener, parent).slice(0, GROUP_SIZE),
  ];
  const selected = groups
    .flatMap((group) => group.map((edit, rank) => ({ ...edit, rank })))
    .filter(({ expression }) => parent.every((term) => term.expression !== expression))
    .sort((a, b) => a.rank - b.rank);
  const terms = await screener.loadTerms(selected.map(({ expression }) => expression));
  const singles = selected.flatMap(({ expression, replaces }) => {
    const term = terms.find((each) => each.expression === expression);
    return term ? { term, replaces } : [];
  });
  return { singles, sampled: sampled.map(({ expression }) => expression) };
}
