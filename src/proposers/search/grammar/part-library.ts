// Distributions over the parts of good terms, from which mutations draw.

import type { SeededRandom } from "../../../util/random.ts";
import { type Domain, type Expression, listSubexpressions } from "./expression.ts";
import type { Production } from "./grammar.ts";
import { getRefinementPenalty } from "./refinements.ts";

/** Each unit of size makes a part this many times less likely. */
const SIZE_FACTOR = 1.35;
/** What an atom or an operation counts as if no term has it. The best term counts as 1. */
const BASE_USAGE = 0.15;
/** The term of rank i counts as RANK_OFFSET / (RANK_OFFSET + i). */
const RANK_OFFSET = 6;

function getOperation({ operator, parameter }: Expression | Production): string {
  return `${operator} ${parameter}`;
}

export class PartLibrary {
  readonly #random: SeededRandom;
  readonly #partUsages = new Map<Expression, number>();
  readonly #operationUsages = new Map<string, number>();
  readonly #parts: Map<Domain | undefined, Expression[]>;
  readonly #cumulativeWeights = new WeakMap<unknown[], number[]>();

  /** `terms` are in order of merit. */
  constructor(terms: Expression[], atoms: Expression[], random: SeededRandom) {
    this.#random = random;
    for (const atom of atoms) this.#partUsages.set(atom, BASE_USAGE);
    for (const [rank, term] of terms.entries())
      for (const part of listSubexpressions([term])) {
        const usage = RANK_OFFSET / (RANK_OFFSET + rank);
        const operation = getOperation(part);
        this.#partUsages.set(part, (this.#partUsages.get(part) ?? 0) + usage);
        this.#operationUsages.set(operation, (this.#operationUsages.get(operation) ?? 0) + usage);
      }
    const parts = this.#partUsages
      .keys()
      .filter(({ operator }) => !/^(constant|byAction)$/.test(operator));
    this.#parts = Map.groupBy(parts, ({ domain }) => domain);
  }

  pickPart(domain: Domain | undefined): Expression | undefined {
    return this.#pick(
      this.#parts.get(domain) ?? [],
      (part) =>
        Math.sqrt(this.#partUsages.get(part) ?? 0) /
        SIZE_FACTOR ** (part.size + getRefinementPenalty(part)),
    );
  }

  /** Picks one of `choices`, by how often the terms have its operation. */
  pickOperation<T extends Expression | Production>(choices: T[]): T | undefined {
    return this.#pick(
      choices,
      (choice) => BASE_USAGE + (this.#operationUsages.get(getOperation(choice)) ?? 0) ** 0.75,
    );
  }

  #pick<T>(choices: T[], getWeight: (choice: T) => number): T | undefined {
    const totals = this.#cumulativeWeights.getOrInsertComputed(choices, () => {
      let total = 0;
      return choices.map((choice) => (total += getWeight(choice)));
    });
    const position = this.#random.uniform() * (totals.at(-1) ?? 0);
    return choices[totals.findIndex((total) => total >= position)];
  }
}
