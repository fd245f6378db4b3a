// The values of expressions during lowering. Only numbers are IR nodes: points and records are
// groups of them, and lists and grids are functions from an index to an item.

import { CompileError, type Span, throwCompileError } from "../diagnostics.ts";
import type { Node } from "../ir/nodes.ts";

export interface NumberValue {
  kind: "number";
  node: Node;
}

export interface Point {
  kind: "point";
  row: Node;
  col: Node;
}

export interface Item {
  value: Value;
  /** False past the list's end, and for an item that a filter rejected. */
  present: Node;
}

export interface List {
  kind: "list";
  capacity: number;
  /** No item from this index on is present. */
  bound: Node;
  /** True if every item before `bound` is present. */
  isDense: boolean;
  /** True if a loop over it is always unrolled. */
  isUnrolled: boolean;
  /** True if it is the cells of a grid, or a filter of them. */
  isGrid?: boolean;
  /** True if it is a range, or a filter of one. */
  isRange?: boolean;
  getItem(index: Node): Item;
}

export interface Grid {
  kind: "grid";
  rows: number;
  cols: number;
  /** Returns the cell at integer coordinates, or -1 out of bounds. */
  getCell(row: Node, col: Node): Node;
}

export interface RecordValue {
  kind: "record";
  /** Its name in messages. */
  name: string;
  fields: Map<string, Value>;
}

/** A value with the span of its expression. */
export interface Operand {
  value: Value;
  span: Span;
  /** The sizes that the value is computed from, as bits of `Context.sizes`. Undefined for a list's item. */
  sizeMask?: bigint;
}

export interface FunctionValue {
  kind: "function";
  isBuiltin: boolean;
  call(args: Operand[], span: Span): Value;
}

export type Value =
  | NumberValue
  | Point
  | List
  | Grid
  | RecordValue
  | FunctionValue
  | { kind: "weights" }
  /** `w.name` and its indices so far. */
  | { kind: "weight"; name: string; indices: Operand[]; span: Span }
  /** An expression whose error has been reported. */
  | { kind: "invalid" };

export const INVALID: Value = { kind: "invalid" };

export function wrapNumber(node: Node): NumberValue {
  return { kind: "number", node };
}

export function describeValue(value: Value): string {
  if (value.kind === "number") return value.node.type === "bool" ? "a condition" : "a number";
  if (value.kind === "record") return value.name;
  return value.kind === "weights" ? "the set of weights" : `a ${value.kind}`;
}

const HELP_BY_EXPECTED_KIND: Record<string, string> = {
  number: "take a number from it: .row or .col of a point, count or sum of a list, at of a grid",
  point: "pass a point, such as point(row, col)",
  list: "pass a list, such as range(n), neighbors4(p) or cells(grid)",
  grid: "pass a grid field, or the result of mapGrid or distances",
  function: "pass an arrow function, such as x => ...",
};

/** By the actual kind and the expected kind. */
const CONVERSION_HELP: Partial<Record<string, string>> = {
  "function number": "call it, as in f(x)",
  "point number": "take its .row or .col, or a distance such as manhattan(p, q)",
  "list number": "take its .length, or use count, sum, minOf or maxOf",
  "grid number": "read a cell with at(grid, p)",
  "grid list": "iterate over cells(grid), and read each with at(grid, p)",
  "weights number": "name a weight, as in w.near",
};

export function expectKind<Kind extends Value["kind"]>(
  { value, span }: Operand,
  kind: Kind,
): Extract<Value, { kind: Kind }> {
  if (value.kind === kind) return value as Extract<Value, { kind: Kind }>;
  if (value.kind === "invalid") throw new CompileError();
  const help = CONVERSION_HELP[`${value.kind} ${kind}`] ?? HELP_BY_EXPECTED_KIND[kind];
  return throwCompileError(
    span,
    "type",
    `expected a ${kind}, but this is ${describeValue(value)}`,
    help,
  );
}

export function expectNumber(operand: Operand): Node {
  return expectKind(operand, "number").node;
}

export function expectCondition(operand: Operand): Node {
  const node = expectNumber(operand);
  if (node.type === "bool") return node;
  const help = "compare it, as in x > 0 or x != 0";
  return throwCompileError(
    operand.span,
    "number-as-condition",
    "a number is not a condition",
    help,
  );
}

export const EQUALITY = "a test of equality";

/** Returns the number in `operand`, which is inside a `construct` that cannot depend on a weight. */
export function expectWeightFree(operand: Operand, construct: string): Node {
  const node = expectNumber(operand);
  if (!node.weighted) return node;
  const [code, help] =
    construct === EQUALITY
      ? ["weight-in-condition", "compare with < or >, as in abs(x - w.target) < 1"]
      : [
          "weight-without-gradient",
          "multiply the weight in afterwards, or use a threshold such as x > w.limit",
        ];
  return throwCompileError(
    operand.span,
    code,
    `a weight cannot be learned inside ${construct}`,
    help,
  );
}

export function expectWeightFreePoint(operand: Operand, construct: string): Point {
  const point = expectKind(operand, "point");
  for (const node of [point.row, point.col])
    expectWeightFree({ value: wrapNumber(node), span: operand.span }, construct);
  return point;
}
