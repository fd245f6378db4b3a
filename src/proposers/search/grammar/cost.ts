// Estimates what a term adds to the cost of a frame once it is compiled. A slow term leaves fewer
// episodes for everything else, so it must explain more.

import type { Schema } from "../../../dsl/schema.ts";
import { type Domain, type Expression, listSubexpressions, NEIGHBORHOODS } from "./expression.ts";
import { getRefinementPenalty } from "./refinements.ts";

/** The items that one operation handles: in vector lanes, and in a bitboard. */
const LANE_SPEEDUP = 3;
const BITBOARD_SPEEDUP = 24;
/** What one action costs with no features. */
const ACTION_COST = 30;
const MAX_COUNTED_ACTIONS = 40;
/** Each doubling of a frame's cost counts as this much size: more where episodes are costly, and so few. */
const SIZE_PER_DOUBLING = { min: 0.25, max: 1.3, perDecade: 0.4 };
const CHEAP_EPISODE_COST = 1000;
/** A term may cost this many times as much as the rest of a frame. */
const MAX_RELATIVE_COST = 50;
const LOOP_OPERATORS = /^(sum|some|countRows|countCols|minOf|maxOf|relative)$/;

/** A term that the program already has loses this fraction of its size, as a part of another. */
const REUSE_DISCOUNT = 0.4;

export class CostModel {
  /** The parent's terms. */
  reusableTerms: Expression[] = [];
  readonly #actionCount: number;
  readonly #frameCost: number;
  readonly #sizePerDoubling: number;
  readonly #meanLengths: ReadonlyMap<Domain, number>;

  constructor(
    { mostActions, lookahead, changingBytes, stateBytes }: Schema,
    meanLengths: ReadonlyMap<Domain, number>,
    episodeLength: number,
  ) {
    this.#actionCount = Math.min(mostActions, MAX_COUNTED_ACTIONS);
    this.#frameCost =
      this.#actionCount * (ACTION_COST + (lookahead === "none" ? 0 : changingBytes / 8)) +
      stateBytes / 8;
    this.#meanLengths = meanLengths;
    const { min, max, perDecade } = SIZE_PER_DOUBLING;
    const decadeCount = Math.log10((this.#frameCost * episodeLength) / CHEAP_EPISODE_COST);
    this.#sizePerDoubling = Math.max(min, Math.min(max, perDecade * decadeCount));
  }

  /** Returns the term's size, with additions for its refinements and its cost. It is infinite if the term is too slow. */
  getPenalizedSize(term: Expression): number {
    let [cost, savedSize] = [0, 0];
    for (const part of listSubexpressions([term])) {
      if (part !== term && this.reusableTerms.includes(part))
        savedSize = Math.max(savedSize, REUSE_DISCOUNT * (part.size - 1));
      const [x] = part.args;
      if (!LOOP_OPERATORS.test(part.operator) && part.operator !== "distances") continue;
      const loopCost =
        part.operator === "distances"
          ? 4
          : this.#getItemCost(x) + (part.args[1] ? this.#getItemCost(part.args[1]) : 0);
      const isBitboard =
        x.domain?.cols &&
        listSubexpressions([x]).every((each) => each.kind !== "number" || each.args.length === 0) &&
        x.kind === "condition";
      const repeatCount = part.dependsOnAction ? this.#actionCount : 1;
      cost +=
        (repeatCount * this.#countItems(x) * loopCost) /
        (isBitboard ? BITBOARD_SPEEDUP : LANE_SPEEDUP);
    }
    cost += this.#actionCount * this.#getItemCost(term);
    const ratio = cost / this.#frameCost;
    return ratio > MAX_RELATIVE_COST
      ? Infinity
      : term.size -
          savedSize +
          getRefinementPenalty(term) +
          this.#sizePerDoubling * Math.log2(1 + ratio);
  }

  #countItems({ domain }: Expression): number {
    return domain ? (this.#meanLengths.get(domain) ?? domain.capacity) : 1;
  }

  /** Returns the cost of one item's value, less that of the loops which are hoisted out of it. */
  #getItemCost({ operator, args, parameter }: Expression): number {
    const [x] = args;
    if (
      !x ||
      operator === "distances" ||
      (LOOP_OPERATORS.test(operator) && operator !== "relative")
    )
      return 1;
    const argumentCost = args.reduce(
      (sum, arg) => sum + (arg.operator === "constant" ? 0 : this.#getItemCost(arg)),
      0,
    );
    const side = Math.sqrt(this.#countItems(x));
    switch (operator) {
      case "groupSum":
        // The compiler keeps a table of integer sums up to date.
        return x.isInteger &&
          Math.max(-x.min, x.max) * this.#countItems(x) < 2 ** 31 &&
          listSubexpressions([x]).every(
            (each) => each.operator !== "gather" && each.operator !== "groupSum",
          )
          ? 4
          : this.#countItems(x) * argumentCost;
      case "occupied":
        return this.#countItems(x) * 4;
      case "nearest":
        return this.#countItems(args[1]) * 4;
      case "scan":
      case "run":
      case "line":
        return argumentCost * side * (operator === "line" ? 4 : 0.5);
      case "gather":
        return argumentCost + LANE_SPEEDUP;
      default:
        return /Neighbor/.test(operator)
          ? NEIGHBORHOODS[parameter].directions.length + argumentCost
          : 1 + argumentCost;
    }
  }
}
