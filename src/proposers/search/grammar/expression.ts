// The expressions that the search builds features from. One has a value for every item of a list or cell
// of a grid (its domain), or else is a scalar. builder.ts has the typing rules.

import type { Column } from "../../../dsl/schema.ts";

export interface Domain {
  /** The list's source text, or that of the first grid of this shape. */
  source: string;
  /** The field's name. */
  name: string;
  capacity: number;
  /** Present for a grid. */
  cols?: number;
  /** Present for a list whose length varies. */
  length?: Input;
}

/** A category or an index is only tested for equality, or dereferenced. */
export type Kind = "condition" | "number" | "category" | "index" | "point";

export interface ValueType {
  domain?: Domain;
  kind: Kind;
  /** Only values of one unit are added or compared. */
  unit: string;
  isInteger: boolean;
  min: number;
  max: number;
  /** The lists that it can index. */
  targets?: Domain[];
}

/** A value that programs can read. */
export interface Input extends ValueType {
  /** Its source text. Where it has a domain, this is the domain's source and then `member`. */
  source: string;
  /** The path from a list's item to the value, such as ".at.row". */
  member: string;
  /** The words of its name. */
  words: string[];
  codes?: Record<string, number>;
  /** Where a stored sample has it. Compiled code computes the inputs that have no column. */
  location?: { column: Column; region: "before" | "successor" | "persistent" };
  /** For a field after the move: the same field before it, and the reverse. */
  counterpart?: Input;
  dependsOnAction: boolean;
  size: number;
}

/** The arguments of each operator follow its name. */
export type Operator =
  | "input"
  | "constant" // its value is `parameter`
  | ("position" | "row" | "col") // of each item or cell of the domain
  | ("not" | "abs" | "square" | "sqrt" | "inverse" | "sin" | "cos") // (x); inverse is 1 / (1 + x)
  | ("add" | "subtract" | "multiply" | "ratio" | "min" | "max") // (a, b)
  | ("less" | "equal" | "and" | "or" | "xor") // (a, b)
  | "point" // (row, col)
  | ("manhattan" | "chebyshev" | "euclidean" | "same") // (point, point)
  | ("sum" | "some" | "countRows" | "countCols") // (x)
  | ("minOf" | "maxOf") // (x, condition?); 0 if the condition never holds
  | "relative" // (x): x over its maximum
  | "gather" // (x, index); 0 if the index names no item
  | "groupSum" // (x, key, a position of the list that the key indexes)
  | "nearest" // (point, points of a list): the Manhattan distance
  | "at" // (x, point)
  | "occupied" // (points of a list, a grid's rows): whether a cell has one of the points
  | ("anyNeighbor" | "allNeighbors" | "countNeighbors" | "maxNeighbor") // (x); see NEIGHBORHOODS
  | ("scan" | "run") // (condition), along DIRECTIONS[parameter]
  | "line" // (condition): the most cells in line with a cell, on both sides of it
  | "distances" // (passable, sources)
  | "byAction"; // (x): a term with a weight for each action

export interface Expression extends ValueType {
  id: number;
  operator: Operator;
  args: Expression[];
  parameter: number;
  input?: Input;
  /** A measure of how hard it is to read. A repeated subexpression counts once. */
  size: number;
  /** See refinements.ts. */
  refinementCount: number;
  dependsOnAction: boolean;
}

export interface Direction {
  down: number;
  right: number;
  name: string;
}

export const DIRECTIONS: Direction[] = [
  { down: 0, right: 1, name: "right" },
  { down: 1, right: 0, name: "below" },
  { down: 0, right: -1, name: "left" },
  { down: -1, right: 0, name: "above" },
  { down: 1, right: 1, name: "below right" },
  { down: 1, right: -1, name: "below left" },
  { down: -1, right: -1, name: "above left" },
  { down: -1, right: 1, name: "above right" },
];

/** The first eight are single directions. */
export const NEIGHBORHOODS: { name: string; directions: Direction[] }[] = [
  ...DIRECTIONS.map((direction) => ({ name: direction.name, directions: [direction] })),
  { name: "beside", directions: [DIRECTIONS[2], DIRECTIONS[0]] },
  { name: "above and below", directions: [DIRECTIONS[3], DIRECTIONS[1]] },
  { name: "adjacent", directions: DIRECTIONS.slice(0, 4) },
  { name: "around", directions: DIRECTIONS },
];

/** With its opposite, each is one of the four lines through a cell. */
export const AXES = [0, 1, 4, 5].map((index) => DIRECTIONS[index]);

/** Returns the distinct subexpressions of `roots`, each after its arguments. */
export function listSubexpressions(roots: Expression[]): Expression[] {
  const visited = new Set<Expression>();
  const visit = (expression: Expression): void => {
    if (visited.has(expression)) return;
    for (const arg of expression.args) visit(arg);
    visited.add(expression);
  };
  for (const root of roots) visit(root);
  return [...visited];
}

/** Returns what a term's weight multiplies. */
export function getFactor(term: Expression): Expression {
  return term.operator === "byAction" ? term.args[0] : term;
}

/** Returns the least divisor of a ratio: 1 for an integer, and for a real about a thousandth of its bound. */
export function getMinDivisor({ isInteger, max }: ValueType): number {
  return isInteger ? 1 : Math.min(1, Number(`1e${Math.round(Math.log10(Math.min(max, 1e9))) - 3}`));
}

/** Returns true for a comparison of a grid's cells after the move with those before it. */
export function isChangeTest({ operator, args: [a, b], domain }: Expression): boolean {
  return (
    (operator === "equal" || operator === "xor") &&
    Boolean(domain?.cols && b.input) &&
    a.input?.counterpart === b.input
  );
}

export function isEnding({ input }: Expression): boolean {
  return input?.source === "terminated";
}

/** Returns true for a negation, or a comparison with a constant. */
export function isSimpleTest({ operator, args }: Expression): boolean {
  return (
    operator === "not" ||
    ((operator === "equal" || operator === "less") &&
      args.some((arg) => arg.operator === "constant"))
  );
}

/** Returns what reading a grid expression outside the grid gives, since `at` is -1 there. */
export function getOutsideValue(expression: Expression): number {
  if (expression.operator === "constant") return expression.parameter;
  if (!isSimpleTest(expression)) return expression.kind === "condition" ? 0 : -1;
  const [a, b] = expression.args.map(getOutsideValue);
  const { operator } = expression;
  return Number(operator === "not" ? a === 0 : operator === "less" ? a < b : a === b);
}

/** Returns true if `point` is always a cell of the grid. */
export function isInside(
  { args: [row, col] }: Expression,
  { capacity, cols = 1 }: Domain,
): boolean {
  return row.min >= 0 && col.min >= 0 && row.max < capacity / cols && col.max < cols;
}
