// The prior over expressions, beside their size. Arithmetic on top of a feature can fit almost any label a
// little better, and is what makes a term hard to read, so each further refinement costs more than the last.

import { type Expression, isChangeTest, listSubexpressions, NEIGHBORHOODS } from "./expression.ts";
import { ANY_UNIT, isCoordinate, isOnList } from "./types.ts";

export const MAX_REFINEMENT_COUNT = 3.5;
/** A larger constant was fitted to the data. */
const MAX_PLAIN_CONSTANT = 3;
/** An operation that people write often counts as this fraction of a refinement. */
const MINOR = 0.3;

export function isPlainConstant({ parameter }: Expression): boolean {
  return Number.isInteger(parameter) && Math.abs(parameter) <= MAX_PLAIN_CONSTANT;
}

/** Returns true if a scalar is computed from a loop over a list or a grid. */
function isAggregate({ operator, args, domain }: Expression): boolean {
  if (domain || operator === "gather" || operator === "at") return false;
  return args.some((arg) => arg.domain || isAggregate(arg));
}

/** Returns how far the expression's own operation counts as a refinement. */
export function countOwnRefinements(expression: Expression): number {
  const { operator, args, parameter, domain } = expression;
  const [first, second] = args;
  // Physical quantities are squared and multiplied as a matter of course, but seldom tested against a number.
  const isPhysical =
    args.length > 0 && args.every((arg) => !arg.isInteger && arg.operator !== "constant");
  if (isPhysical && !domain && /^(square|multiply)$/.test(operator))
    return MINOR + Number(args.some(isAggregate));
  if (/^(square|sqrt|inverse|chebyshev)$/.test(operator)) return 1;
  if (operator === "groupSum")
    return 2 * Number(listSubexpressions([first]).some((part) => part.operator === operator));
  if (operator === "distances") {
    // People measure distances from a point or a list's items, through cells of one kind.
    const isFromPoints =
      /^(same|occupied)$/.test(second.operator) || [second, ...second.args].some(isChangeTest);
    return Number(!isFromPoints) + Number(first.size > 1) * (isFromPoints ? MINOR : 1) + MINOR;
  }
  if (operator.includes("Neighbor"))
    return NEIGHBORHOODS[parameter].directions.length > 2 ? 0 : MINOR;
  if (!/^(add|subtract|multiply|ratio|min|max|less|equal|and|or|xor)$/.test(operator)) return 0;
  if (isChangeTest(expression)) return 0;
  const constant = args.find((arg) => arg.operator === "constant");
  if (constant) {
    const isNamed = Object.values(first.input?.codes ?? {}).includes(constant.parameter);
    if (isNamed || (operator === "add" && isCoordinate(first))) return 0;
    if (args.some((arg) => arg !== constant && !arg.isInteger))
      return (constant.parameter === 0 ? MINOR : 1) + (operator === "less" ? 0.5 : 0);
    return isPlainConstant(constant) ? MINOR * Math.min(2, Math.abs(constant.parameter)) : 1;
  }
  // Two features in one term mostly stand in for two terms.
  const joinCount = Number(!domain && args.some(isAggregate));
  if (operator === "ratio") return joinCount + (first.unit === second.unit || domain ? 0.5 : 1);
  if (operator !== "multiply") return joinCount + (operator === "and" && domain ? 0 : MINOR);
  // An item's coordinate is seldom a quantity to sum.
  if (first.kind === "condition")
    return joinCount + (!domain || (isOnList(second) && isCoordinate(second)) ? 0.5 : 0);
  return joinCount + (args.some(({ unit }) => unit === ANY_UNIT) ? MINOR : 1);
}

/** Returns the size that the expression's refinements count as. */
export function getRefinementPenalty({ refinementCount }: Expression): number {
  return (refinementCount * (refinementCount + 1)) / 2;
}
