// The state of lowering: the loop depth, the weights, the runtime checks and the expansion budget.

import { CompileError, type Span, type SpanDiagnostic, throwCompileError } from "../diagnostics.ts";
import { Graph } from "../ir/graph.ts";
import { isConstant, MAX_BITBOARD_CELLS, type Node } from "../ir/nodes.ts";
import { LIMITS } from "../limits.ts";
import type { Schema } from "../schema.ts";
import type { FactTable } from "./facts.ts";

/** A constant that the environment determines: one of the manifest's, or a size such as `list.length`. */
export interface Size {
  name: string;
  value: number;
}

export interface Weight {
  name: string;
  /** A table's extent in each dimension; empty for a scalar. */
  shape: number[];
  /** The sizes that a table's indices are computed from. */
  indexSizes: Set<Size>;
  span: Span;
}

/** Limits nested evaluations, including calls, so that the compiler's stack cannot overflow. */
const MAX_EVALUATION_DEPTH = 4 * LIMITS.nesting;

export class Context {
  readonly graph = new Graph();
  readonly schema: Schema;
  readonly facts: FactTable | undefined;
  readonly weights: Weight[] = [];
  /** Each name's index in `weights`. */
  readonly weightSlots = new Map<string, number>();
  /** The runtime check with id n is at index n - 1. */
  readonly runtimeChecks: SpanDiagnostic[] = [];
  /** The span of each weighted operation that can overflow or leave its domain. */
  readonly nonFiniteSpans = new Map<Node, Span>();
  /** The span of each loop. */
  readonly loopSpans = new Map<Node, Span>();
  /** Bit n of an operand's `sizeMask` stands for entry n. */
  readonly sizes: Size[] = [];
  loopDepth = 0;
  /** True inside a loop over the cells of a grid that fits a bitboard. */
  isInBitboardLoop = false;
  /** Whether such a loop may unroll inner loops as long as a tall grid's side, and whether one has. */
  longUnrolling: "allowed" | "used" | "forbidden" = "allowed";
  /** In evaluation order. Each evaluates to 0, or to the id of a failed runtime check. */
  private faults = new Set<Node>();
  private readonly checkIds = new Map<string, number>();
  private readonly sizeIndices = new Map<string, number>();
  private evaluationDepth = 0;

  constructor(schema: Schema, facts?: FactTable) {
    this.facts = facts;
    this.schema = schema;
  }

  /** Evaluates to the id of the first runtime check that has failed so far, or to 0. */
  get fault(): Node {
    const { graph } = this;
    // A balanced tree: a chain of a few hundred checks would exceed LIMITS.chain.
    const selectFirst = (faults: Node[]): Node => {
      if (faults.length <= 1) return faults[0] ?? graph.getNumber(0);
      const half = faults.length >> 1;
      const [first, second] = [faults.slice(0, half), faults.slice(half)].map(selectFirst);
      return graph.apply("select", graph.apply("eq", first, 0), second, first);
    };
    const faults = [...this.faults];
    return faults.find((fault) => isConstant(fault)) ?? selectFirst(faults);
  }

  /** The runtime checks that fail in every state. */
  get certainFailures(): SpanDiagnostic[] {
    return [...this.faults].flatMap((fault) =>
      isConstant(fault) ? this.runtimeChecks[fault.lo - 1] : [],
    );
  }

  getSizeBit(name: string, value: number): bigint {
    const index = this.sizeIndices.getOrInsert(`${name} ${value}`, this.sizes.length);
    this.sizes[index] ??= { name, value };
    return 1n << BigInt(index);
  }

  /** Makes the program fail with `diagnostic` if `condition` holds and the current branch is taken. */
  addRuntimeCheck(condition: Node, diagnostic: SpanDiagnostic): void {
    if (condition.hi === 0) return;
    const key = `${diagnostic.span.start} ${diagnostic.span.end} ${diagnostic.code}`;
    const checkId = this.checkIds.getOrInsertComputed(key, () =>
      this.runtimeChecks.push(diagnostic),
    );
    this.propagateFault(this.graph.getNumber(checkId), condition);
  }

  /**
   * Propagates a fault that `captureFault` returned, where `condition` holds. A weighted condition may
   * hold anywhere in training, so it guards nothing.
   */
  propagateFault(fault: Node, condition?: Node): void {
    if (fault.hi === 0 || condition?.hi === 0) return;
    const { graph } = this;
    this.faults.add(
      condition && !condition.weighted ? graph.apply("select", condition, fault, 0) : fault,
    );
  }

  /** Runs `lower`, and returns its fault without propagating it. */
  captureFault<T>(lower: () => T): { result: T; fault: Node } {
    const outer = this.faults;
    this.faults = new Set();
    try {
      const result = lower();
      return { result, fault: this.fault };
    } finally {
      this.faults = outer;
    }
  }

  /** Runs `lower` as a branch that is taken where `condition` holds. */
  lowerBranch<T>(condition: Node, lower: () => T): T {
    const { result, fault } = this.captureFault(lower);
    this.propagateFault(fault, condition);
    return result;
  }

  /** Runs `lower` as the body of a loop with `tripCount` iterations. */
  lowerLoopBody<T>(tripCount: number, span: Span, isGrid: boolean, lower: (index: Node) => T): T {
    if (this.loopDepth >= LIMITS.loopDepth) {
      const message = `loops are nested more than ${LIMITS.loopDepth} deep`;
      throwCompileError(
        span,
        "too-costly",
        message,
        "compute the inner part once, in a const or a mapGrid",
      );
    }
    const index = this.graph.getIndex(this.loopDepth++, tripCount);
    const { isInBitboardLoop } = this;
    this.isInBitboardLoop = isGrid && tripCount <= MAX_BITBOARD_CELLS;
    try {
      return lower(index);
    } finally {
      this.isInBitboardLoop = isInBitboardLoop;
      this.loopDepth--;
    }
  }

  /** Runs `lower` as one expansion step. Every recursive path of lowering must pass through here. */
  runStep<T>(span: Span, lower: () => T): T {
    if (this.evaluationDepth >= MAX_EVALUATION_DEPTH) {
      const message = "calls, filters or conditionals are nested too deeply here";
      const help = "name inner results with const; a function may not be passed to itself";
      throw new CompileError({ span, code: "too-deep", message, help }, true);
    }
    this.checkBudget(span);
    this.evaluationDepth++;
    try {
      return lower();
    } finally {
      this.evaluationDepth--;
    }
  }

  /** Counts one step, and throws once an expansion limit is exceeded. This bounds the compile time. */
  checkBudget(span: Span): void {
    const { graph } = this;
    const isTooDeep = graph.maxDepth > LIMITS.chain;
    if (++graph.stepCount <= LIMITS.expansion && graph.size <= LIMITS.nodes && !isTooDeep) return;
    const [message, help] = isTooDeep
      ? [
          `this ends a dependency chain of more than ${LIMITS.chain.toLocaleString("en")} operations`,
          "split a long sum into a few consts, and add those",
        ]
      : [TOO_LARGE_MESSAGE, TOO_LARGE_HINT];
    throw new CompileError({ span, code: "too-costly", message, help }, true);
  }
}

export const TOO_LARGE_MESSAGE =
  "the program is too large after its functions are inlined and its short loops unrolled";
export const TOO_LARGE_HINT =
  "nest fewer calls and lists, or compute the inner part once in a const or a mapGrid";
