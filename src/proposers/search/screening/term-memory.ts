// The terms that one round leaves for the next.

import {
  type ExpressionBuilder,
  type StoredExpression,
  storeExpression,
} from "../grammar/builder.ts";
import type { Expression } from "../grammar/expression.ts";
import { removeUndefined } from "../grammar/grammar.ts";

const MAX_TERM_COUNT = 150;

export interface TermMemory<T = StoredExpression> {
  /** The best by screening, from which growth continues. */
  leaders: T[];
  /** Those that were sampled for play, newest first. */
  sampled: T[];
}

/** Keeps the first distinct terms of each kind. */
export function storeTermMemory({ leaders, sampled }: TermMemory<Expression>): TermMemory {
  const store = (terms: Expression[]): StoredExpression[] =>
    [...new Set(terms)].slice(0, MAX_TERM_COUNT).map(storeExpression);
  return { leaders: store(leaders), sampled: store(sampled) };
}

export function restoreTermMemory(
  builder: ExpressionBuilder,
  memory: TermMemory | undefined,
): TermMemory<Expression> {
  const restore = (terms: StoredExpression[] = []): Expression[] =>
    removeUndefined(terms.map((term) => builder.restore(term)));
  return { leaders: restore(memory?.leaders), sampled: restore(memory?.sampled) };
}
