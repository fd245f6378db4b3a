// Lowers list operations. A loop over a short list is unrolled; any other becomes a loop node.

import { type Span, throwCompileError } from "../diagnostics.ts";
import { REDUCTION_OPS } from "../ir/graph.ts";
import { rewriteAsGroupSum } from "../ir/group-sums.ts";
import { getIndexBit, isConstant, type Node } from "../ir/nodes.ts";
import { LIMITS } from "../limits.ts";
import { lowerConditional } from "./conditional.ts";
import type { Context } from "./context.ts";
import { checkFinite, checkIndex, F32_MAX } from "./numbers.ts";
import { expectWeightFree, type Item, type List, type Value, wrapNumber } from "./values.ts";

/** A loop over a list up to this long is unrolled if it is inside another loop. */
const MAX_UNROLLED_LENGTH = 16;
/** The same for a range in a loop over a grid's cells, which becomes bitboard operations only if it has no inner loop. */
const MAX_UNROLLED_RANGE = 32;

type Reduction = keyof typeof REDUCTION_OPS;

/** One item's contribution to a reduction. */
interface Term {
  node: Node;
  present: Node;
}

export function createDenseList(
  context: Context,
  length: Node,
  getValue: (index: Node) => Value,
): List {
  const { graph } = context;
  return {
    kind: "list",
    capacity: Math.max(0, length.hi),
    bound: length,
    isDense: true,
    isUnrolled: false,
    getItem: (index) => ({ value: getValue(index), present: graph.apply("lt", index, length) }),
  };
}

export function createUnrolledList(context: Context, items: Value[], span: Span): List {
  const { graph } = context;
  const selectItem = (index: Node): Value =>
    isConstant(index)
      ? items[index.lo]
      : items.reduce((rest, item, i) =>
          lowerConditional(context, graph.apply("eq", index, i), item, rest, span),
        );
  return {
    ...createDenseList(context, graph.getNumber(items.length), selectItem),
    isUnrolled: true,
  };
}

export function lowerRange(context: Context, count: Node, span: Span): List {
  const length = context.graph.apply("floor", context.graph.apply("max", count, 0));
  if (length.hi > LIMITS.cost) {
    const message = isConstant(length)
      ? `this range is longer than the cost limit of ${LIMITS.cost.toLocaleString("en")} operations allows`
      : "this range has no bound that is known beforehand and within the cost limit";
    throwCompileError(span, "too-costly", message, "bound it, as in range(clamp(n, 0, 100))");
  }
  return { ...createDenseList(context, length, wrapNumber), isRange: true };
}

export function lowerFilter(
  context: Context,
  list: List,
  span: Span,
  predicate: (item: Value) => Node,
): List {
  const getItem = (index: Node): Item => {
    const { value, present } = context.runStep(span, () => list.getItem(index));
    const passes = context.lowerBranch(present, () => predicate(value));
    return { value, present: context.graph.apply("and", present, passes) };
  };
  return { ...list, isDense: false, getItem };
}

export function lowerLength(context: Context, list: List, span: Span): Node {
  return list.isDense
    ? list.bound
    : lowerReduction(context, "sum", list, span, () => context.graph.getBool(true));
}

export function lowerListIndex(context: Context, list: List, position: Node, span: Span): Value {
  const { graph } = context;
  const length = expectWeightFree(
    { value: wrapNumber(lowerLength(context, list, span)), span },
    "the choice of an item",
  );
  const filteredIndex = checkIndex(context, position, length, span);
  if (list.isDense) return list.getItem(filteredIndex).value;
  // The item's index is the count of prefixes in which at most `filteredIndex` items pass the filter.
  const prefixes = lowerRange(context, graph.getNumber(list.capacity - 1), span);
  const { result } = context.captureFault(() => {
    const sourceIndex = lowerReduction(context, "sum", prefixes, span, (_, lastIndex) => {
      const passCount = lowerReduction(context, "sum", list, span, (_, i) =>
        graph.apply("le", i, lastIndex),
      );
      return graph.apply("le", passCount, filteredIndex);
    });
    return list.getItem(sourceIndex).value;
  });
  return result;
}

function isUnrolled(context: Context, { capacity, isUnrolled, isRange }: List): boolean {
  if (isUnrolled || capacity <= (context.loopDepth > 0 ? MAX_UNROLLED_LENGTH : 2))
    return capacity > 0;
  const mayUnroll = context.isInBitboardLoop && context.longUnrolling !== "forbidden";
  if (!(mayUnroll && isRange && capacity <= MAX_UNROLLED_RANGE)) return false;
  context.longUnrolling = "used";
  return true;
}

/** Reduces `body` over the items that are present. With none, `minOf` and `maxOf` are unspecified. */
export function lowerReduction(
  context: Context,
  op: Reduction,
  list: List,
  span: Span,
  body: (item: Value, index: Node) => Node,
): Node {
  const { graph } = context;
  const lowerTerm = (index: Node): Term => {
    const { value, present } = list.getItem(index);
    return { node: context.lowerBranch(present, () => body(value, index)), present };
  };
  const { capacity } = list;
  if (isUnrolled(context, list)) {
    const terms: Term[] = [];
    let total: Node | undefined;
    const accumulate = (each: Term, operands: Node[]): void => {
      const next = maskTerm(context, op, each, operands);
      total = total ? graph.apply(REDUCTION_OPS[op], total, next) : next;
    };
    for (let i = 0; i < capacity; i++) {
      // `some` short-circuits, so items after its first match cannot fail.
      const reached = total ? graph.apply("not", total) : graph.getBool(true);
      terms.push(context.lowerBranch(reached, () => lowerTerm(graph.getNumber(i))));
      if (op === "any") accumulate(terms[i], []);
      context.checkBudget(span);
    }
    const operands = terms.map(({ node }) => node);
    if (op !== "any") for (const each of terms) accumulate(each, operands);
    return finishReduction(context, op, total as Node, span);
  }
  return context.lowerLoopBody(capacity, span, list.isGrid === true, (index) => {
    const { result, fault } = context.captureFault(() => lowerTerm(index));
    if (capacity === 0) return op === "any" ? graph.getBool(false) : graph.getNumber(0);
    const createLoop = (kind: Reduction, node: Node): Node => {
      const grouped =
        kind === "sum" && !list.isGrid
          ? rewriteAsGroupSum(graph, index, node, list.bound)
          : undefined;
      const loopNode = grouped ?? graph.getLoop(kind, index, node, list.bound);
      context.loopSpans.set(loopNode, span);
      return loopNode;
    };
    const each = maskTerm(context, op, result, [result.node]);
    let reachedFault = fault;
    if (op === "any" && fault.hi > 0 && !each.weighted) {
      const firstMatch = createLoop("minOf", graph.apply("select", each, index, capacity));
      reachedFault = graph.apply("select", graph.apply("le", index, firstMatch), fault, 0);
    }
    context.propagateFault(graph.getLoop("maxOf", index, reachedFault));
    if (op !== "sum" || !result.node.weighted || result.present.weighted)
      return finishReduction(context, op, createLoop(op, each), span);
    const createSum = (node: Node): Node =>
      createLoop(op, maskTerm(context, op, { ...result, node }, []));
    const total = hoistWeights(context, index, result.node, createSum);
    if (result.present.lo === 1 || context.nonFiniteSpans.size === 0) return total;
    // A hoisted factor may be non-finite, but an empty sum must still be 0.
    return graph.apply("select", createLoop("any", result.present), total, 0);
  });
}

function finishReduction(context: Context, op: Reduction, total: Node, span: Span): Node {
  if (op === "any") return total;
  return checkFinite(context, context.graph.apply("add", total, 0), span);
}

/** Returns the term, or for an absent item a value that is neutral with respect to `operands`. */
function maskTerm(
  { graph }: Context,
  op: Reduction,
  { node, present }: Term,
  operands: Node[],
): Node {
  if (present.lo === 1) return node;
  if (op === "any" || (op === "sum" && node.type === "bool"))
    return graph.apply("and", present, node);
  if (op === "sum") return graph.apply("select", present, node, 0);
  const clampToF32 = (bound: number): number => Math.max(-F32_MAX, Math.min(bound, F32_MAX));
  const bounds = operands.map(({ lo, hi }) => (op === "minOf" ? hi : lo));
  const neutral = op === "minOf" ? Math.max(...bounds) : Math.min(...bounds);
  const absent = [present, ...operands].some(({ weighted }) => weighted)
    ? clampToF32(neutral)
    : neutral;
  return graph.apply("select", present, node, absent);
}

/** Hoists loop-invariant weights out of a sum, so that the loop is weight-free where possible. */
function hoistWeights(
  context: Context,
  index: Node,
  body: Node,
  createSum: (node: Node) => Node,
): Node {
  const { graph } = context;
  const isInvariant = (node: Node): boolean => (node.dependencyMask & getIndexBit(index)) === 0;
  const sums = new Map<Node, Node>();
  const getSum = (node: Node): Node =>
    sums.getOrInsertComputed(node, node.weighted ? factorSum : createSum);
  const factorSum = (node: Node): Node => {
    const [a, b] = node.args;
    if (isInvariant(node)) return graph.apply("mul", node, createSum(graph.getBool(true)));
    if (node.op === "add" || node.op === "sub") return graph.apply(node.op, getSum(a), getSum(b));
    if (node.op === "mul" && isInvariant(a)) return graph.apply("mul", a, getSum(b));
    if (node.op === "mul" && isInvariant(b)) return graph.apply("mul", b, getSum(a));
    return createSum(node);
  };
  return getSum(body);
}

/** Lowers `minOf` and `maxOf`. */
export function lowerExtremum(
  context: Context,
  op: "minOf" | "maxOf",
  list: List,
  span: Span,
  body: (item: Value) => Node,
  ifEmpty: Node,
): Node {
  const { graph } = context;
  const extremum = lowerReduction(context, op, list, span, body);
  const nonEmpty = context.captureFault(() =>
    graph.apply("lt", 0, lowerLength(context, list, span)),
  );
  return graph.apply("select", nonEmpty.result, extremum, ifEmpty);
}

/** Lowers `argMin` and `argMax`: the first item at which `body` is extreme, or `ifEmpty`. */
export function lowerArgExtremum(
  context: Context,
  op: "minOf" | "maxOf",
  list: List,
  span: Span,
  body: (item: Value) => Node,
  ifEmpty: Value | undefined,
): Value {
  const { graph } = context;
  const extremum = lowerReduction(context, op, list, span, body);
  const { result } = context.captureFault(() => {
    const last = Math.max(0, list.capacity - 1);
    const index = lowerReduction(context, "minOf", list, span, (item, i) =>
      graph.apply("select", graph.apply("eq", body(item), extremum), i, last),
    );
    const length = expectWeightFree(
      { value: wrapNumber(lowerLength(context, list, span)), span },
      "the choice of an item",
    );
    return { item: list.getItem(index).value, isEmpty: graph.apply("le", length, 0) };
  });
  if (ifEmpty) return lowerConditional(context, result.isEmpty, ifEmpty, result.item, span);
  const help = "test its length first, or pass a third argument to return for an empty list";
  context.addRuntimeCheck(result.isEmpty, {
    span,
    code: "index-out-of-range",
    message: "this list is empty",
    help,
  });
  return result.item;
}

/** Lowers `fold`, which is always unrolled. */
export function lowerFold(
  context: Context,
  list: List,
  span: Span,
  step: (total: Value, item: Value) => Value,
  initial: Value,
): Value {
  if (list.capacity > LIMITS.foldLength) {
    const message = `this list can have ${list.capacity} items, and fold takes up to ${LIMITS.foldLength}`;
    throwCompileError(
      span,
      "too-costly",
      message,
      "fold over range(n) of its first items, or use sum, minOf or maxOf",
    );
  }
  let total = initial;
  for (let i = 0; i < list.capacity; i++) {
    const { value, present } = list.getItem(context.graph.getNumber(i));
    if (present.hi === 0) continue;
    const next = context.lowerBranch(present, () => step(total, value));
    total = lowerConditional(context, present, next, total, span);
  }
  return total;
}

/** Lowers `countWhile`: the count of items before the first for which `predicate` is false. */
export function lowerCountWhile(
  context: Context,
  list: List,
  span: Span,
  predicate: (item: Value) => Node,
): Node {
  const { graph } = context;
  const fails = (item: Value): Node => graph.apply("not", predicate(item));
  // This short-circuits as countWhile does, and so has its runtime checks.
  lowerReduction(context, "any", list, span, fails);
  return context.captureFault(() => {
    if (isUnrolled(context, list)) {
      let [count, isRunning] = [graph.getNumber(0), graph.getBool(true)];
      for (let i = 0; i < list.capacity; i++) {
        const { value, present } = list.getItem(graph.getNumber(i));
        const passes = list.isDense
          ? graph.apply("and", present, predicate(value))
          : graph.apply("or", graph.apply("not", present), predicate(value));
        isRunning = graph.apply("and", isRunning, passes);
        count = graph.apply(
          "add",
          count,
          list.isDense ? isRunning : graph.apply("and", isRunning, present),
        );
      }
      return count;
    }
    const end = lowerReduction(context, "minOf", list, span, (item, i) =>
      graph.apply("select", fails(item), i, list.capacity),
    );
    return lowerReduction(context, "sum", list, span, (_, i) => graph.apply("lt", i, end));
  }).result;
}
