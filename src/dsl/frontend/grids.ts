// Lowers grid operations: `at`, `cells`, `ray`, `countRows`, `mapGrid` and `distances`.

import type { Span } from "../diagnostics.ts";
import { isConstant, MAX_BITBOARD_CELLS, type Node } from "../ir/nodes.ts";
import { LIMITS } from "../limits.ts";
import type { Context } from "./context.ts";
import { createDenseList, lowerRange, lowerReduction } from "./lists.ts";
import { clampNode } from "./numbers.ts";
import {
  expectWeightFree,
  expectWeightFreePoint,
  type Grid,
  type List,
  type Operand,
  type Point,
  type Value,
  wrapNumber,
} from "./values.ts";

const OUT_OF_BOUNDS = -1;
/** No grid has a coordinate this large. */
const MAX_COORDINATE = 1 << 14;

type Size = Pick<Grid, "rows" | "cols">;

function testInBounds({ graph }: Context, { rows, cols }: Size, row: Node, col: Node): Node {
  const testInRange = (x: Node, count: number): Node =>
    graph.apply("and", graph.apply("le", 0, x), graph.apply("lt", x, count));
  return graph.apply("and", testInRange(row, rows), testInRange(col, cols));
}

/** Returns the grid whose cells are `array`, in row-major order. */
export function createGrid(context: Context, { rows, cols }: Size, array: Node): Grid {
  const { graph } = context;
  const getCell = (row: Node, col: Node): Node => {
    const isInBounds = testInBounds(context, { rows, cols }, row, col);
    if (isInBounds.hi === 0) return graph.getNumber(OUT_OF_BOUNDS);
    const cellIndex = graph.apply("add", graph.apply("mul", row, cols), col);
    const cell =
      graph.getShiftedLoad(array, cellIndex, isInBounds) ??
      graph.getLoad(array, graph.apply("select", isInBounds, cellIndex, 0));
    return graph.apply("select", isInBounds, cell, OUT_OF_BOUNDS);
  };
  return { kind: "grid", rows, cols, getCell };
}

/** Returns a point's coordinates as clamped integers, with a runtime check that they are integers. */
export function toCellCoordinates(context: Context, point: Point, span: Span): [Node, Node] {
  const { graph } = context;
  const toInteger = (x: Node): Node => {
    const message = "this point is not a cell: its row and column must be integers";
    const isFractional = graph.apply("not", graph.apply("eq", graph.apply("floor", x), x));
    context.addRuntimeCheck(isFractional, {
      span,
      code: "index-out-of-range",
      message,
      help: "round them with floor",
    });
    return graph.apply("floor", clampNode(context, x, -MAX_COORDINATE, MAX_COORDINATE));
  };
  return [toInteger(point.row), toInteger(point.col)];
}

function decodeCellIndex({ graph }: Context, { cols }: Size, index: Node): Point {
  return {
    kind: "point",
    row: graph.apply("quotient", index, cols),
    col: graph.apply("mod", index, cols),
  };
}

export function lowerCells(context: Context, size: Size): List {
  const length = context.graph.getNumber(size.rows * size.cols);
  return {
    ...createDenseList(context, length, (index) => decodeCellIndex(context, size, index)),
    isGrid: true,
  };
}

function computeCellArray(
  context: Context,
  size: Size,
  span: Span,
  body: (cell: Point, index: Node) => Node,
): Node {
  const { graph } = context;
  return context.lowerLoopBody(size.rows * size.cols, span, true, (index) => {
    const { result, fault } = context.captureFault(() =>
      body(decodeCellIndex(context, size, index), index),
    );
    context.propagateFault(graph.getLoop("maxOf", index, fault));
    const array = graph.getLoop("array", index, result);
    context.loopSpans.set(array, span);
    return array;
  });
}

export function lowerMapGrid(
  context: Context,
  size: Size,
  span: Span,
  body: (cell: Point) => Node,
): Grid {
  const array = computeCellArray(context, size, span, body);
  if (!array.weighted) return createGrid(context, size, array);
  // The tape stores no arrays, so a weighted cell is recomputed wherever it is read.
  const { graph } = context;
  const getCell = (row: Node, col: Node): Node => {
    const cell: Point = {
      kind: "point",
      row: clampNode(context, row, 0, size.rows - 1),
      col: clampNode(context, col, 0, size.cols - 1),
    };
    const { result } = context.captureFault(() => body(cell));
    return graph.apply("select", testInBounds(context, size, row, col), result, OUT_OF_BOUNDS);
  };
  return { kind: "grid", rows: size.rows, cols: size.cols, getCell };
}

/** `sources` is a point or a list of points. */
export function lowerDistances(
  context: Context,
  size: Size,
  sources: Operand,
  span: Span,
  passable: (cell: Point) => Node,
): Grid {
  const { graph } = context;
  const isAt = (cell: Point, value: Value): Node => {
    const [row, col] = toCellCoordinates(
      context,
      expectWeightFreePoint({ ...sources, value }, "an index"),
      sources.span,
    );
    return graph.apply("and", graph.apply("eq", cell.row, row), graph.apply("eq", cell.col, col));
  };
  const isSource = (cell: Point, index: Node): Node => {
    const list = sources.value;
    if (list.kind !== "list") return isAt(cell, list);
    // A filter of this grid's cells is tested at each cell directly.
    if (list.capacity === index.count) {
      const { result, fault } = context.captureFault(() => list.getItem(index));
      const { value, present } = result;
      if (
        value.kind === "point" &&
        value.row === cell.row &&
        value.col === cell.col &&
        fault.hi === 0
      )
        return present;
    }
    return graph.apply(
      "lt",
      0,
      lowerReduction(context, "sum", list, span, (value) => isAt(cell, value)),
    );
  };
  const [passableArray, sourceArray] = [passable, isSource].map((body) =>
    expectWeightFree(
      { value: wrapNumber(computeCellArray(context, size, span, body)), span },
      "distances",
    ),
  );
  const steps = graph.getDistances(passableArray, sourceArray, size.cols);
  context.loopSpans.set(steps, span);
  return createGrid(context, size, steps);
}

/** Returns the points from `origin`, exclusive, in steps of `step` for as long as they are in the grid. */
export function lowerRay(
  context: Context,
  size: Size,
  origin: [Node, Node],
  step: [Node, Node],
): List {
  const { graph } = context;
  const isZero = step.map((delta) => graph.apply("eq", delta, 0));
  const capacity = Math.max(isZero[0].lo ? 0 : size.rows, isZero[1].lo ? 0 : size.cols);
  const getPoint = (index: Node): Point => {
    const [row, col] = origin.map((x, axis) =>
      graph.apply("add", x, graph.apply("mul", graph.apply("add", index, 1), step[axis])),
    );
    return { kind: "point", row, col };
  };
  const isInside = ({ row, col }: Point): Node => testInBounds(context, size, row, col);
  const isMoving = graph.apply("not", graph.apply("and", isZero[0], isZero[1]));
  const isNonEmpty = graph.apply("and", isMoving, isInside(getPoint(graph.getNumber(0))));
  return {
    kind: "list",
    capacity,
    bound: graph.getNumber(capacity),
    isDense: false,
    // From every cell at once, each step along a fixed direction is a shift of the whole grid.
    isUnrolled:
      step.every((delta) => isConstant(delta)) &&
      context.loopDepth > 0 &&
      size.rows * size.cols <= MAX_BITBOARD_CELLS,
    getItem(index) {
      const value = getPoint(index);
      return { value, present: graph.apply("and", isNonEmpty, isInside(value)) };
    },
  };
}

/** Returns the count of rows, or of columns, with a cell for which `predicate` holds. */
export function lowerLineCount(
  context: Context,
  size: Size,
  axis: "row" | "col",
  span: Span,
  predicate: (cell: Point) => Node,
): Node {
  const { graph } = context;
  const flags = lowerMapGrid(context, size, span, predicate);
  const [lines, positions] = (axis === "row" ? [size.rows, size.cols] : [size.cols, size.rows]).map(
    (length) => lowerRange(context, graph.getNumber(length), span),
  );
  if (size.rows * size.cols <= MAX_BITBOARD_CELLS && context.loopDepth < LIMITS.loopDepth) {
    const cells = lowerCells(context, size);
    return lowerReduction(context, "sum", { ...lines, isUnrolled: true }, span, (_, line) =>
      lowerReduction(context, "any", cells, span, (value) => {
        const cell = value as Point;
        return graph.apply(
          "and",
          graph.apply("eq", cell[axis], line),
          graph.apply("lt", 0, flags.getCell(cell.row, cell.col)),
        );
      }),
    );
  }
  return lowerReduction(context, "sum", lines, span, (_, line) =>
    lowerReduction(context, "any", positions, span, (_, position) =>
      graph.apply(
        "lt",
        0,
        axis === "row" ? flags.getCell(line, position) : flags.getCell(position, line),
      ),
    ),
  );
}
