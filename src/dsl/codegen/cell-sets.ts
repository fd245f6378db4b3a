// Emits a disjunction of one test over several cells of a grid, whose positions are tables of one index, as
// that test's bitboard under a mask. `some(range(cols), col => ...)` has this form in a loop over the rows.

import { isConstant, type Node } from "../ir/nodes.ts";
import { createConstantBoard, WordEmitter } from "./bit-words.ts";
import { type BitboardEmitter, isBitboardSize } from "./bitboards.ts";
import type { InvariantEmitter } from "./lanes.ts";
import type { Scope } from "./scope.ts";

/** Fewer cells are quicker to test one by one. */
const MIN_CELL_COUNT = 5;

interface CellTest {
  array: Node;
  /** A table. */
  position: Node;
  expected: Node;
}

function listDisjuncts(node: Node): Node[] {
  return node.op === "or" ? node.args.flatMap(listDisjuncts) : [node];
}

function parseCellTest({ op, args: [cell, expected] }: Node): CellTest | undefined {
  if (op !== "eq" || cell.op !== "load" || cell.type === "real") return undefined;
  const [array, position] = cell.args;
  const isGrid = isBitboardSize(array.count) && array.op !== "groups";
  return isGrid && position.op === "table" && isConstant(expected) && expected.type !== "real"
    ? { array, position, expected }
    : undefined;
}

/** Returns an i32 expression, or undefined if `node` has another form. */
export function emitCellDisjunction(
  scalars: InvariantEmitter,
  bitboards: BitboardEmitter,
  node: Node,
  scope: Scope,
): string | undefined {
  const disjuncts = listDisjuncts(node);
  const first = parseCellTest(disjuncts[0]);
  if (!first || disjuncts.length < MIN_CELL_COUNT) return undefined;
  const { array, expected, position } = first;
  const [index] = position.args;
  const tables = disjuncts.flatMap((disjunct) => {
    const test = parseCellTest(disjunct);
    const isAlike =
      test?.array === array && test.expected === expected && test.position.args[0] === index;
    return isAlike ? [test.position.values ?? []] : [];
  });
  if (tables.length < disjuncts.length) return undefined;
  const masks = tables[0].map((_, i) =>
    createConstantBoard(array.count, (cell) => tables.some((table) => table[i] === cell)),
  );
  const words = new WordEmitter(scope, array.count);
  const board = bitboards.planArray(array, { op: "eq", operand: expected })(scope);
  const mask = words.lookUp(masks, scalars.statics, scalars.emitValue(index, scope));
  return words.testAny(words.and(board, mask));
}
