// Emits loops over the cells of a small grid as bitboard operations: a neighbour is a shift, a count is a
// popcount, and `distances` is a flood fill. It applies where the loop's body only tests cells and combines
// the tests. Other loops go in lanes.

import {
  CONSTANT_FOLDERS,
  getIndexBit,
  isConstant,
  MAX_BITBOARD_CELLS,
  type Node,
} from "../ir/nodes.ts";
import { getElementType } from "./arrays.ts";
import { type Bitboard, createConstantBoard, WORD_BITS, WordEmitter } from "./bit-words.ts";
import { type InvariantEmitter, VectorEmitter } from "./lanes.ts";
import { Scope } from "./scope.ts";
import { LANES } from "./statics.ts";

/** Emits a set of cells, given the scope that needs it. */
type BoardPlan = (scope: Scope) => Bitboard;
/** Emits an i32 expression for the sum of a node over the cells of `mask`. */
type SumPlan = (words: WordEmitter, mask: Bitboard) => string;
/** A predicate on a number: `op` of it and `operand`, which the loop's index does not affect. */
type Test = { op: "eq" | "lt" | "le"; operand: Node };

/** A table with a wider range than this gets no mask for each of its values. */
const MAX_MASKED_RANGE = 130;

export class BitboardEmitter {
  private readonly scalars: InvariantEmitter;
  private readonly plans = new Map<string, BoardPlan | undefined>();

  constructor(scalars: InvariantEmitter) {
    this.scalars = scalars;
  }

  canEmit({ op, type, args: [index, body, bound] }: Node): boolean {
    if (!isConstant(bound, index.count) || !isBitboardSize(index.count) || type === "real")
      return false;
    return Boolean(
      op === "sum"
        ? this.planSum(body, index)
        : (op === "any" || op === "array") && this.planCondition(body, index),
    );
  }

  /** Emits `loop` and returns its result, or undefined if it is no bitboard loop. */
  emitLoop(loop: Node, scope: Scope): string | undefined {
    if (!this.canEmit(loop)) return undefined;
    const [index, body] = loop.args;
    const words = new WordEmitter(scope, index.count);
    if (loop.op === "sum")
      return scope.defineLocal((this.planSum(body, index) as SumPlan)(words, words.full));
    const board = (this.planCondition(body, index) as BoardPlan)(scope);
    if (loop.op === "any") return scope.defineLocal(words.testAny(board));
    const address = this.scalars.statics.allocateScratch("i8", index.count);
    for (let first = 0; first < index.count; first += LANES) {
      const bits = `${board[Math.floor(first / WORD_BITS)].code} >> ${first % WORD_BITS}`;
      scope.lines.push(`v128.store(0, unpackBits(<i32>(${bits})), ${address + first});`);
    }
    return String(address);
  }

  /** Emits element `position` of `array` without filling the array, or returns undefined. */
  emitElement(array: Node, position: string, requester: Scope): string | undefined {
    if (!isBitboardSize(array.count) || array.column || array.op === "groups") return undefined;
    const scope = requester.findOwner(array.dependencyMask);
    if (array.op === "distances") {
      const { levels, lastLevel, stride } = this.emitFloodFill(array, scope);
      return `findLevel(${levels}, ${lastLevel}, ${stride}, ${position})`;
    }
    const board = this.planCondition(array.args[1], array.args[0])?.(scope);
    const address =
      board &&
      scope.memoize(`${array.id} bits`, () => {
        const scratch = this.scalars.statics.allocateScratch("f64", board.length);
        new WordEmitter(scope, array.count).store(board, String(scratch));
        return scratch;
      });
    return address === undefined ? address : `testBit(${address}, ${position})`;
  }

  /** Fills the array of a "distances" node and returns its address, or returns undefined for a large grid. */
  emitDistances(array: Node, scope: Scope): string | undefined {
    if (!isBitboardSize(array.count)) return undefined;
    const { levels, lastLevel, stride } = this.emitFloodFill(array, scope);
    const element = getElementType(array);
    const address = this.scalars.statics.allocateScratch(element, array.count);
    scope.lines.push(
      `fillFromLevels<${element}>(${address}, ${array.count}, ${levels}, ${lastLevel}, ${stride});`,
    );
    return String(address);
  }

  /** Stores the cells within each distance, from `levels` to `lastLevel`, `stride` bytes apart. */
  private emitFloodFill(
    array: Node,
    scope: Scope,
  ): { levels: number; lastLevel: string; stride: number; reached: Bitboard } {
    return scope.memoize(`${array.id} levels`, () => {
      const { count, slot: cols } = array;
      const isSet: Test = { op: "eq", operand: this.scalars.graph.getNumber(1) };
      const [passable, sources] = array.args.map((each) => this.planArray(each, isSet)(scope));
      const stride = 8 * sources.length;
      const levels = this.scalars.statics.allocateScratch("f64", sources.length * (count + 1));
      const lastLevel = scope.defineLocal(`<usize>${levels}`, "let");
      const { full } = new WordEmitter(scope, count);
      const reached = sources.map(({ code }, i) => ({
        ...full[i],
        code: scope.defineLocal(code, "let"),
        isConstant: false,
      }));
      const words = new WordEmitter(new Scope(scope), count);
      words.store(reached, lastLevel);
      const neighbors = [
        words.shift(
          reached,
          1,
          createConstantBoard(count, (cell) => cell % cols < cols - 1),
        ),
        words.shift(
          reached,
          -1,
          createConstantBoard(count, (cell) => cell % cols > 0),
        ),
        words.shift(reached, cols),
        words.shift(reached, -cols),
      ].reduce((a, b) => words.or(a, b));
      const next = words.or(reached, words.and(neighbors, passable));
      const hasGrown = words.testAny(words.xor(next, reached));
      const updates = reached.map(({ code }, i) => `${code} = ${next[i].code};`);
      scope.lines.push(
        "for (;;) {",
        ...words.scope.lines,
        `if (!${hasGrown}) break;`,
        ...updates,
        `${lastLevel} += ${stride};`,
        "}",
      );
      return { levels, lastLevel, stride, reached };
    });
  }

  /** Memoises a plan, and what it emits, in the outermost scope that it can be emitted in. */
  private definePlan(
    key: string,
    index: Node,
    dependencyMask: number,
    create: () => ((words: WordEmitter) => Bitboard) | undefined,
  ): BoardPlan | undefined {
    const fullKey = `${key} over ${index.id}`;
    return this.plans.getOrInsertComputed(fullKey, () => {
      const emit = create();
      return (
        emit &&
        ((requester) => {
          const scope = requester.findOwner(dependencyMask & ~getIndexBit(index));
          return scope.memoize(fullKey, () => emit(new WordEmitter(scope, index.count)));
        })
      );
    });
  }

  private planCondition(node: Node, index: Node): BoardPlan | undefined {
    if (node.type !== "bool") return undefined;
    return this.definePlan(`${node.id}`, index, node.dependencyMask, () => {
      const { op, args, values } = node;
      if (isConstant(node)) return () => createConstantBoard(index.count, () => node.lo === 1);
      if (!dependsOn(node, index))
        return (words) =>
          words.full.map(({ code, possible }) =>
            words.define(`${code} & -<u64>${this.scalars.emitValue(node, words.scope)}`, possible),
          );
      if (values) return () => createConstantBoard(index.count, (cell) => values[cell] === 1);
      if (op === "eq" || op === "lt" || op === "le") {
        if (!dependsOn(args[1], index))
          return bindScope(this.planTest(args[0], { op, operand: args[1] }, index));
        if (!dependsOn(args[0], index)) {
          const swapped = this.planTest(
            args[1],
            { op: op === "eq" ? op : op === "lt" ? "le" : "lt", operand: args[0] },
            index,
          );
          return (
            swapped &&
            ((words) => (op === "eq" ? swapped(words.scope) : words.not(swapped(words.scope))))
          );
        }
      }
      const plans = args.map((arg) => this.planCondition(arg, index));
      if (!BIT_OPS.has(op) || plans.includes(undefined)) return undefined;
      return (words) => {
        const [a, b, c] = plans.map((plan) => (plan as BoardPlan)(words.scope));
        if (op === "and" || op === "or") return words[op](a, b);
        if (op === "select") return selectCells(words, a, b, c);
        return words.not(op === "eq" ? words.xor(a, b) : a);
      };
    });
  }

  /** Plans the cells at which the number `node` passes `test`. */
  private planTest(node: Node, test: Test, index: Node): BoardPlan | undefined {
    const { graph } = this.scalars;
    const { op, operand } = test;
    if (node.type === "real" || operand.type === "real") return undefined;
    const table = graph.getTableView(node);
    const folded = graph.apply(op, node, operand);
    if (!dependsOn(folded, index) || folded.values) return this.planCondition(folded, index);
    return this.definePlan(
      `${node.id} ${op} ${operand.id}`,
      index,
      node.dependencyMask | operand.dependencyMask,
      () => {
        if (table) return this.planMaskLookup(node, table.getValue, test, index);
        if (
          node.op === "shifted" &&
          node.args[0].count === index.count &&
          !dependsOn(node.args[0], index)
        ) {
          const cells = this.planArray(node.args[0], test);
          return (words) => words.shift(cells(words.scope), node.slot);
        }
        const [condition, whenTrue, whenFalse] =
          node.type === "bool"
            ? [node, graph.getNumber(1), graph.getNumber(0)]
            : node.op === "select"
              ? node.args
              : [];
        const plans = condition && [
          this.planCondition(condition, index),
          this.planTest(whenTrue, test, index),
          this.planTest(whenFalse, test, index),
        ];
        if (!plans || plans.includes(undefined)) return undefined;
        return (words) => {
          const [a, b, c] = plans.map((plan) => (plan as BoardPlan)(words.scope));
          return selectCells(words, a, b, c);
        };
      },
    );
  }

  /** Plans a test of a table, such as a cell's row, as a lookup among the boards for every operand. */
  private planMaskLookup(
    { lo, hi }: Node,
    getValue: (cell: number) => number,
    { op, operand }: Test,
    index: Node,
  ): ((words: WordEmitter) => Bitboard) | undefined {
    if (hi - lo > MAX_MASKED_RANGE) return undefined;
    const { graph, statics } = this.scalars;
    const boards = Array.from({ length: hi - lo + 3 }, (_, i) =>
      createConstantBoard(
        index.count,
        (cell) => CONSTANT_FOLDERS[op](getValue(cell), lo - 1 + i, 0) === 1,
      ),
    );
    const position = graph.apply(
      "sub",
      graph.apply("min", graph.apply("max", operand, lo - 1), hi + 1),
      lo - 1,
    );
    return (words) => words.lookUp(boards, statics, this.scalars.emitValue(position, words.scope));
  }

  /** Plans the elements of `array` that pass `test`. At worst they are tested in lanes, and packed. */
  planArray(array: Node, test: Test): BoardPlan {
    const { graph } = this.scalars;
    const { count, lo } = array;
    const { op, operand } = test;
    if (array.op === "array") {
      const direct = this.planTest(array.args[1], test, array.args[0]);
      if (direct) return direct;
    }
    // Equivalent tests share one board.
    const passes = (value: number): boolean => CONSTANT_FOLDERS[op](value, operand.lo, 0) === 1;
    const testsMinimum =
      isConstant(operand) &&
      passes(lo + 1) !== passes(lo) &&
      (array.hi === lo + 1 || (passes(lo) && !passes(array.hi)));
    const index = graph.getIndex(PACKING_DEPTH, count);
    const packed = this.definePlan(
      `${array.id} packed ${testsMinimum || `${op} ${operand.id}`}`,
      index,
      array.dependencyMask | operand.dependencyMask,
      () => (words) => {
        if (testsMinimum && array.op === "distances")
          return words.not(this.emitFloodFill(array, words.scope).reached);
        const element = graph.getLoad(array, index);
        return this.emitPacked(
          words,
          testsMinimum ? graph.apply("eq", element, lo) : graph.apply(op, element, operand),
          index,
        );
      },
    ) as BoardPlan;
    return testsMinimum && !passes(lo)
      ? (scope) => new WordEmitter(scope.findOwner(array.dependencyMask), count).not(packed(scope))
      : packed;
  }

  private emitPacked(words: WordEmitter, condition: Node, index: Node): Bitboard {
    const { scope } = words;
    return words.full.map(({ code, possible }, word) => {
      const parts = [];
      for (
        let first = word * WORD_BITS;
        first < Math.min(index.count, (word + 1) * WORD_BITS);
        first += LANES
      ) {
        const lanes = new VectorEmitter(
          this.scalars,
          new Scope(scope, getIndexBit(index), String(first), scope.lines),
        );
        parts.push(
          `(<u64><u32>i8x16.bitmask(${lanes.emitMask(condition)}) << ${first % WORD_BITS})`,
        );
      }
      return words.define(`(${parts.join(" | ")}) & ${code}`, possible);
    });
  }

  private planSum(node: Node, index: Node): SumPlan | undefined {
    const {
      op,
      args: [a, b, c],
    } = node;
    if (node.type === "real") return undefined;
    if (isConstant(node, 0)) return () => "0";
    const condition = this.planCondition(node, index);
    if (condition) return (words, mask) => words.count(words.and(mask, condition(words.scope)));
    if (!dependsOn(node, index))
      return (words, mask) => `${this.scalars.emitValue(node, words.scope)} * ${words.count(mask)}`;
    const table = this.scalars.graph.getTableView(node);
    if (table) {
      const planes = Array.from({ length: 32 - Math.clz32(node.hi - node.lo) }, (_, bit) =>
        createConstantBoard(
          index.count,
          (cell) => (((table.getValue(cell) - node.lo) >> bit) & 1) === 1,
        ),
      );
      return (words, mask) =>
        `(${[`${node.lo} * ${words.count(mask)}`, ...planes.map((plane, bit) => `(${words.count(words.and(mask, plane))} << ${bit})`)].join(" + ")})`;
    }
    if (op === "add" || op === "sub") {
      const [x, y] = [a, b].map((arg) => this.planSum(arg, index));
      return (
        x &&
        y &&
        ((words, mask) => `(${x(words, mask)} ${op === "add" ? "+" : "-"} ${y(words, mask)})`)
      );
    }
    if (op === "mul" && !(a.type === "bool" || b.type === "bool")) {
      const [factor, term] = dependsOn(a, index) ? [b, a] : [a, b];
      const sum = dependsOn(factor, index) ? undefined : this.planSum(term, index);
      return (
        sum &&
        ((words, mask) => `${this.scalars.emitValue(factor, words.scope)} * ${sum(words, mask)}`)
      );
    }
    const zero = this.scalars.graph.getNumber(0);
    const [test, whenTrue, whenFalse] =
      op === "select"
        ? [a, b, c]
        : op !== "mul"
          ? []
          : a.type === "bool"
            ? [a, b, zero]
            : [b, a, zero];
    const cells = test && this.planCondition(test, index);
    const [x, y] = cells
      ? [whenTrue, whenFalse].map((arg) => this.planSum(arg as Node, index))
      : [];
    return (
      cells &&
      x &&
      y &&
      ((words, mask) => {
        const selected = words.and(mask, cells(words.scope));
        return `(${x(words, selected)} + ${isConstant(whenFalse as Node, 0) ? 0 : y(words, words.xor(mask, selected))})`;
      })
    );
  }
}

const BIT_OPS = new Set(["and", "or", "not", "select", "eq"]);
/** The depth of the index with which arrays are packed. No loop of a program is this deep. */
const PACKING_DEPTH = 20;

export function isBitboardSize(cellCount: number): boolean {
  return cellCount > LANES && cellCount <= MAX_BITBOARD_CELLS;
}

function dependsOn(node: Node, index: Node): boolean {
  return (node.dependencyMask & getIndexBit(index)) !== 0;
}

function bindScope(plan: BoardPlan | undefined): ((words: WordEmitter) => Bitboard) | undefined {
  return plan && ((words) => plan(words.scope));
}

function selectCells(
  words: WordEmitter,
  condition: Bitboard,
  whenTrue: Bitboard,
  whenFalse: Bitboard,
): Bitboard {
  const isEmpty = whenFalse.every(({ possible }) => possible === 0n);
  const selected = words.and(condition, whenTrue);
  return isEmpty ? selected : words.or(selected, words.and(words.not(condition), whenFalse));
}
