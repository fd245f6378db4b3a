// Enumerates expressions bottom-up by size. Small ones are all there, and larger ones are sampled.

import type { SeededRandom } from "../../../util/random.ts";
import type { Expression } from "./expression.ts";
import { type Grammar, type Production, removeUndefined } from "./grammar.ts";
import { getRefinementPenalty } from "./refinements.ts";

const MAX_SIZE = 6;
/** Each unit of size makes an expression this many times less likely to be sampled. */
const SIZE_FACTOR = 1.6;

/** Each refinement makes an expression this many times less likely to lead its stratum. */
const REFINEMENT_FACTOR = 8;

export interface Enumeration {
  /** In order of priority. */
  terms: Expression[];
  /** The expressions that larger ones were built from, by size. */
  levels: Expression[][];
}

/** Expressions of one stratum are alike, so a sample takes some of each. */
function getStratum({ size, operator, domain, args }: Expression): string {
  const [first] = args;
  return `${size} ${domain?.source} ${operator} ${first?.domain && `${first.domain.source} ${first.operator}`}`;
}

/** Orders `expressions` so that every prefix is a stratified sample that favours the small and plain ones. */
function orderByPriority(expressions: Iterable<Expression>, random: SeededRandom): Expression[] {
  return [...Map.groupBy(expressions, getStratum).values()]
    .flatMap((stratum) =>
      stratum
        .map((expression) => ({
          expression,
          key: random.uniform() * REFINEMENT_FACTOR ** expression.refinementCount,
        }))
        .sort((a, b) => a.key - b.key)
        .map(({ expression }, rank) => ({
          expression,
          priority:
            (rank + 1) * SIZE_FACTOR ** (expression.size + 2 * getRefinementPenalty(expression)),
        })),
    )
    .sort((a, b) => a.priority - b.priority)
    .map(({ expression }) => expression);
}

/** `count` is about how many terms the caller will use. */
export function enumerateExpressions(
  grammar: Grammar,
  random: SeededRandom,
  count: number,
  maxTermSize = MAX_SIZE,
): Enumeration {
  const levelCount = Math.ceil(count / 16) + 50;
  const pending = Array.from({ length: MAX_SIZE + 2 }, () => new Set<Expression>());
  const levels: Expression[][] = pending.map(() => []);
  const seen = new Set<Expression>();
  const addAll = (expressions: Expression[]): void => {
    for (const expression of expressions) {
      if (seen.has(expression)) continue;
      seen.add(expression);
      pending[Math.max(1, expression.size)]?.add(expression);
    }
  };
  const applyAll = (productions: Production[]): void =>
    addAll(removeUndefined(productions.map((each) => grammar.apply(each))));
  addAll(grammar.atoms);
  const lastSize = Math.min(MAX_SIZE, maxTermSize) - 1;
  for (let size = 1; size <= lastSize; size++) {
    for (let left = 1; 2 * left < size; left++) {
      const [as, bs] = [left, size - 1 - left].map((each) =>
        Map.groupBy(levels[each], ({ domain }) => domain),
      );
      for (const [domainA, a] of as)
        for (const [domainB, b] of bs) {
          // Different domains meet only through points.
          const isMixed = domainA && domainB && domainA !== domainB;
          if (isMixed && ![...a, ...b].some(({ kind }) => kind === "point")) continue;
          const pairCount = domainA === domainB ? levelCount : levelCount / 5;
          if (a.length * b.length <= pairCount)
            for (const x of a) for (const y of b) applyAll(grammar.listCombinations(x, y));
          else
            for (let i = 0; i < pairCount; i++)
              applyAll(grammar.listCombinations(random.pick(a), random.pick(b)));
        }
    }
    // An operation of size 0 adds to the level under way, from an array to a scalar.
    for (const isScalar of [false, true]) {
      const available = pending
        .slice(0, size + 1)
        .flatMap((level) => [...level])
        .filter(({ domain }) => isScalar || domain);
      for (const level of pending.slice(0, size + 1))
        for (const each of available) level.delete(each);
      for (const group of Map.groupBy(available, ({ domain }) => domain).values())
        for (const [rank, expression] of orderByPriority(group, random)
          .slice(0, levelCount)
          .entries()) {
          levels[size].push(expression);
          addAll(grammar.listProjections(expression));
          // An array of the largest size would never become a term.
          if (expression.domain && size === lastSize) continue;
          const transforms = grammar.listTransforms(expression);
          // The first expressions of a level get all of their transforms, and later ones a sample.
          const fraction = (2 * levelCount) / (rank + 1) / transforms.length;
          applyAll(transforms.filter(() => random.uniform() < fraction));
        }
    }
  }
  const small = [...seen].filter(({ size }) => size <= maxTermSize);
  const terms = new Set(removeUndefined(small.map((expression) => grammar.toTerm(expression))));
  return { terms: orderByPriority(terms, random), levels };
}
