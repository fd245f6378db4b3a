// Builds IR nodes with hash-consing, which eliminates common subexpressions. Constants are folded,
// and an expression that depends only on a loop's index becomes a lookup table.

import type { Column } from "../schema.ts";
import {
  type Arithmetic,
  CONSTANT_FOLDERS,
  getIndexBit,
  isConstant,
  isLoop,
  type Loop,
  listReachable,
  type Node,
  type Op,
  SUCCESSOR,
} from "./nodes.ts";
import { computeRange, createRange, type Range, widenRange } from "./ranges.ts";

const MAX_TABLE_LENGTH = 16_384;
/** Emitting a loop takes as much stack as this many other operations. */
const LOOP_DEPTH = 3;
const COMMUTATIVE_OPS = new Set<Op>(["add", "mul", "eq", "and", "or"]);
export const CONDITION_OPS = new Set<Op>(["lt", "le", "eq", "and", "or", "not", "any"]);
const WEIGHTED_RANGE: Range = { type: "real", lo: -Infinity, hi: Infinity };

export class Graph {
  private readonly nodes = new Map<string, Node>();
  /** By operation, and then by the ids of its operands. */
  private readonly applyCache = new Map<Arithmetic, Map<number | string, Node>>();
  private readonly shiftCache = new Map<string, Node | undefined>();
  private readonly bools: Node[] = [];
  private readonly numbers = new Map<number, Node>();
  /** Compiler steps so far, for LIMITS.expansion. */
  stepCount = 0;
  maxDepth = 0;
  /** The count of nodes created so far. */
  size = 0;

  /**
   * Frees the nodes that `roots` do not need. Lowering creates some for every field of the environment,
   * and the search holds thousands of programs at once.
   */
  retainReachable(roots: Node[]): void {
    const live = new Set(listReachable(roots));
    for (const [key, node] of this.nodes) if (!live.has(node)) this.nodes.delete(key);
    for (const cache of [this.applyCache, this.shiftCache, this.numbers]) cache.clear();
    this.bools.length = 0;
  }

  private internNode(
    op: Op,
    args: Node[],
    range: Range,
    attributes: Partial<Node> = {},
    label = "",
  ): Node {
    const { slot = 0, count = 0, dependencyMask = 0 } = attributes;
    const key = `${op} ${args.map((arg) => arg.id)} ${slot} ${count} ${dependencyMask} ${label}`;
    this.stepCount++;
    let node = this.nodes.get(key);
    if (!node) {
      node = {
        id: this.size++,
        op,
        args,
        type: range.type,
        lo: range.lo,
        hi: range.hi,
        dependencyMask: args.reduce((bits, arg) => bits | arg.dependencyMask, 0),
        weighted: args.some((arg) => arg.weighted),
        depth: (isLoop({ op }) ? LOOP_DEPTH : 1) + Math.max(0, ...args.map((arg) => arg.depth)),
        slot,
        count,
        ...attributes,
      };
      this.nodes.set(key, node);
      this.maxDepth = Math.max(this.maxDepth, node.depth);
    }
    return node;
  }

  getNumber(value: number): Node {
    return this.numbers.getOrInsertComputed(value, () => {
      const range = {
        ...createRange(Number.isInteger(value), value, value),
        lo: value + 0,
        hi: value + 0,
      };
      return this.internNode("const", [], range, {}, String(value));
    });
  }

  getBool(value: boolean): Node {
    const range: Range = { type: "bool", lo: +value, hi: +value };
    this.bools[+value] ??= this.internNode("const", [], range, {}, String(value));
    return this.bools[+value];
  }

  getIndex(depth: number, count: number): Node {
    const range = createRange(true, 0, Math.max(0, count - 1));
    return this.internNode("index", [], range, { slot: depth, count, dependencyMask: 2 << depth });
  }

  /** `values[index]` */
  getTable(index: Node, values: number[], isBool = false): Node {
    const [first = 0] = values;
    this.stepCount += values.length;
    if (values.every((value) => Object.is(value + 0, first + 0))) {
      return isBool ? this.getBool(first === 1) : this.getNumber(first);
    }
    if (!isBool && values.every((value, i) => value === i)) return index;
    const range = createRange(
      values.every(Number.isInteger),
      Math.min(...values),
      Math.max(...values),
    );
    const type = isBool ? "bool" : range.type;
    // Formatting each real number would take most of the compiler's time.
    const key = new Uint8Array(new Float64Array(values).buffer).toBase64();
    return this.internNode("table", [index], { ...range, type }, { values }, `${type} ${key}`);
  }

  /** Returns the values of a node that depends only on one loop's index. */
  getTableView(node: Node): { index: Node; getValue: (i: number) => number } | undefined {
    const { values } = node;
    if (values) return { index: node.args[0], getValue: (i) => values[i] };
    if (node.op === "index" && node.count <= MAX_TABLE_LENGTH)
      return { index: node, getValue: (i) => i };
    return undefined;
  }

  /** An input that the module supplies for each successor. */
  getInput(op: "action" | "visits" | "memory" | "extra", range: Range, slot = 0): Node {
    return this.internNode(op, [], range, { slot, dependencyMask: SUCCESSOR });
  }

  /** With `mayBeBlank`, the range includes 0, which unused list items and transient fields hold. */
  getColumn(column: Column, isSuccessor: boolean, mayBeBlank = false): Node {
    const values = [column.min, column.max, ...(mayBeBlank ? [0] : [])];
    const range = createRange(column.type !== "real", Math.min(...values), Math.max(...values));
    const mask = isSuccessor && !column.fixed ? SUCCESSOR : 0;
    return this.internNode(
      "column",
      [],
      range,
      { column, dependencyMask: mask, count: column.count },
      column.path,
    );
  }

  /** An element of `array`. `index` must be in range. */
  getLoad(array: Node, index: Node): Node {
    if (array.lo === array.hi) return this.getNumber(array.lo);
    return (
      this.getShiftedLoad(array, index, this.getBool(true)) ??
      this.internNode("load", [array, index], array)
    );
  }

  /** A load as one unaligned vector read, if `index` is a loop's index plus a constant wherever `guard` holds. */
  getShiftedLoad(array: Node, index: Node, guard: Node): Node | undefined {
    const key = `${array.id} ${index.id} ${guard.id}`;
    return this.shiftCache.getOrInsertComputed(key, () => this.findShift(array, index, guard));
  }

  private findShift(array: Node, index: Node, guard: Node): Node | undefined {
    const table = this.getTableView(index);
    const guardTable = isConstant(guard)
      ? table && { ...table, getValue: () => 1 }
      : this.getTableView(guard);
    if (!table || guardTable?.index !== table.index) return undefined;
    this.stepCount += table.index.count / 32;
    let shift: number | undefined;
    for (let i = 0; i < table.index.count; i++) {
      if (!guardTable.getValue(i)) continue;
      shift ??= table.getValue(i) - i;
      if (table.getValue(i) - i !== shift) return undefined;
    }
    // Memory is guaranteed only for one array's length on either side.
    const slot = shift ?? 0;
    if (slot < -array.count || slot + table.index.count > 2 * array.count) return undefined;
    return this.internNode("shifted", [array, table.index], array, { slot });
  }

  getDistances(passable: Node, sources: Node, cols: number): Node {
    const { count } = passable;
    const range = createRange(true, -1, count - 1);
    return this.internNode("distances", [passable, sources], range, { slot: cols, count });
  }

  /** `key` must not be negative. */
  getGroupSums(index: Node, term: Node, bound: Node, key: Node): Node {
    const range = createRange(
      true,
      Math.min(0, term.lo * index.count),
      Math.max(0, term.hi * index.count),
    );
    const dependencyMask =
      (term.dependencyMask | bound.dependencyMask | key.dependencyMask) & ~getIndexBit(index);
    return this.internNode("groups", [index, term, bound, key], range, {
      count: key.hi + 1,
      dependencyMask,
    });
  }

  getWeight(slot: number, indices: Node[] = []): Node {
    return this.internNode(indices.length ? "cell" : "weight", indices, WEIGHTED_RANGE, {
      slot,
      weighted: true,
    });
  }

  /** Items from `bound` on must not affect the result. */
  getLoop(op: Loop, index: Node, body: Node, bound = this.getNumber(index.count)): Node {
    const { count } = index;
    const dependsOnIndex = (body.dependencyMask & getIndexBit(index)) !== 0;
    // 10 * 0.1 is 1, but the sum of ten terms of 0.1 is not.
    const accumulatesRounding = op === "sum" && body.type === "real" && !body.weighted;
    if (op !== "array" && !dependsOnIndex && !accumulatesRounding)
      return op === "sum" ? this.apply("mul", body, count) : body;
    const table = op === "array" || !dependsOnIndex ? undefined : this.getTableView(body);
    if (table) {
      const step = CONSTANT_FOLDERS[REDUCTION_OPS[op as Exclude<Loop, "array">]];
      this.stepCount += count / 32;
      let value = table.getValue(0);
      for (let i = 1; i < count; i++) value = step(value, table.getValue(i), 0);
      return op === "any" ? this.getBool(value === 1) : this.getNumber(value);
    }
    let range = op === "any" ? body : createRange(body.type !== "real", body.lo, body.hi);
    if (op === "sum") {
      const [lo, hi] = [body.lo * count, body.hi * count];
      range = body.type === "real" ? widenRange(lo, hi) : createRange(true, lo, hi);
    }
    if (body.weighted && op !== "any") range = WEIGHTED_RANGE;
    const mask = (body.dependencyMask | bound.dependencyMask) & ~getIndexBit(index);
    return this.internNode(op, [index, body, bound], range, { count, dependencyMask: mask });
  }

  /** A number among `operands` stands for its constant node. */
  apply(op: Arithmetic, ...operands: (Node | number)[]): Node {
    const args = operands.map((each) => (typeof each === "number" ? this.getNumber(each) : each));
    const [a, b = a, c] = args;
    // This is the compiler's hottest path, and a number (by Cantor's pairing) is a much faster key than a string.
    const key = c ? `${a.id} ${b.id} ${c.id}` : ((a.id + b.id) * (a.id + b.id + 1)) / 2 + b.id;
    this.stepCount++;
    return this.applyCache
      .getOrInsertComputed(op, () => new Map())
      .getOrInsertComputed(key, () =>
        this.buildOperation(op, COMMUTATIVE_OPS.has(op) ? args.sort(compareOperands) : args),
      );
  }

  private buildOperation(op: Arithmetic, args: Node[]): Node {
    const weighted = args.some((arg) => arg.weighted);
    const isCondition =
      CONDITION_OPS.has(op) || (op === "select" && args.every(({ type }) => type === "bool"));
    const range = weighted && !isCondition ? WEIGHTED_RANGE : computeRange(op, args);
    const isBool = range.type === "bool";
    const evaluate = (values: number[]): number =>
      CONSTANT_FOLDERS[op](values[0], values[1], values[2]);
    const varying = args.filter((arg) => !isConstant(arg));
    const getConstant = (value: number): Node =>
      isBool ? this.getBool(value === 1) : this.getNumber(value);
    if (varying.length === 0) return getConstant(evaluate(args.map((arg) => arg.lo)));
    if (range.lo === range.hi) return getConstant(range.lo);

    const tables = args.map((arg) => this.getTableView(arg));
    const index = tables.find((table) => table)?.index;
    if (index && args.every((arg, i) => isConstant(arg) || tables[i]?.index === index)) {
      const values = Array.from({ length: index.count }, (_, i) =>
        evaluate(args.map((arg, k) => tables[k]?.getValue(i) ?? arg.lo)),
      );
      return this.getTable(index, values, isBool);
    }
    return this.simplify(op, args) ?? this.internNode(op, args, range);
  }

  private simplify(op: Arithmetic, [a, b, c]: Node[]): Node | undefined {
    const hasConstantOffset = (node: Node): boolean =>
      node.op === "add" && isIntegerConstant(node.args[1]) && node.type === "int";
    // Arithmetic on a condition yields a number, so an identity operation on one must stay.
    const unlessBool = (node: Node): Node | undefined => (node.type === "bool" ? undefined : node);
    switch (op) {
      case "add":
        if (isConstant(b, 0)) return unlessBool(a);
        // Nested neighbourhoods reach one cell by many sums of offsets, which this folds into one node.
        if (hasConstantOffset(a) && isIntegerConstant(b))
          return this.apply("add", a.args[0], a.args[1].lo + b.lo);
        return undefined;
      case "sub":
        return isConstant(b) ? this.apply("add", a, -b.lo) : undefined;
      case "mul":
      case "quotient":
        return isConstant(b, 1) ? unlessBool(a) : undefined;
      case "mod":
        return a.lo >= 0 && a.hi < b.lo ? unlessBool(a) : undefined;
      case "min":
        return a.hi <= b.lo ? unlessBool(a) : b.hi <= a.lo ? unlessBool(b) : undefined;
      case "max":
        return a.lo >= b.hi ? unlessBool(a) : b.lo >= a.hi ? unlessBool(b) : undefined;
      case "abs":
        return a.lo >= 0 ? unlessBool(a) : undefined;
      case "floor":
        return a.type === "int" ? a : undefined;
      case "finite":
        return Number.isFinite(a.hi - a.lo) ? a : undefined;
      case "and":
      case "or":
        return a === b || isConstant(b) ? a : undefined;
      case "not":
        return a.op === "not" ? a.args[0] : undefined;
      case "select": {
        const selected = b === c || isConstant(a, 1) ? b : isConstant(a, 0) ? c : undefined;
        const hasMixedTypes = (b.type === "bool") !== (c.type === "bool");
        if (selected) return hasMixedTypes ? this.apply("add", selected, 0) : selected;
        return a.op === "not" ? this.apply("select", a.args[0], c, b) : undefined;
      }
      default:
        return undefined;
    }
  }
}

/** The binary operation of each reduction. */
export const REDUCTION_OPS = { sum: "add", minOf: "min", maxOf: "max", any: "or" } as const;

function isIntegerConstant(node: Node): boolean {
  return isConstant(node) && node.type === "int";
}

function compareOperands(a: Node, b: Node): number {
  return Number(isConstant(a)) - Number(isConstant(b)) || a.id - b.id;
}
