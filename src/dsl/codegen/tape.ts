// Reverse-mode automatic differentiation of a program's weighted part. Emits the forward pass, and
// the backward pass that propagates a batch's upstream gradients to the weights. Both process blocks
// of four rows, one row per lane. The derivative rules are in assembly/math/tape.ts.

import { CONDITION_OPS } from "../ir/graph.ts";
import {
  getIndexBit,
  isConstant,
  isLoop,
  isWeight,
  listReachable,
  type Node,
} from "../ir/nodes.ts";
import { emitSlotOffset, type FeatureLayout } from "../ir/slots.ts";
import { selectTiedOperand } from "../ir/zero-init-analysis.ts";
import type { WeightEntry } from "../weights.ts";
import { emitFunction, formatFloatLiteral, Scope } from "./scope.ts";

const ZERO = "f32x4.splat(0)";
const REDUCTIONS: Partial<Record<string, [string, string]>> = {
  sum: ["f32x4.add", ZERO],
  minOf: ["f32x4.min", "f32x4.splat(Infinity)"],
  maxOf: ["f32x4.max", "f32x4.splat(-Infinity)"],
  any: ["v128.or", ZERO],
};
/** A condition is 0 or 1, as an f32. */
const ONE = "f32x4.splat(1)";
const BACKPROP_FUNCTIONS: Partial<Record<string, string>> = {
  abs: "backpropAbs",
  exp: "backpropExp",
  log: "backpropLog",
  sigmoid: "backpropSigmoid",
  sin: "backpropSin",
  cos: "backpropCos",
  sqrt: "backpropSqrt",
  tanh: "backpropTanh",
};
const NATIVE_OPS = new Set(["add", "sub", "mul", "div", "min", "max", "abs", "sqrt"]);
/** The bit of the scope of one block of the batch. No node's `dependencyMask` has it. */
const BLOCK_BIT = 1 << 30;
const MAX_INLINED_LINES = 40;

export class Tape {
  private readonly root: Node;
  private readonly layout: FeatureLayout;
  private readonly weightEntries: WeightEntry[];
  private readonly weightsAddress: number;
  /** The nodes that depend on a feature. The others are invariant over the batch. */
  private readonly batchVarying = new Set<Node>();
  private readonly loopIndices = new Map<Scope, Node[]>();
  /** For each scope, the terms of each node's adjoint so far. */
  private readonly adjointTerms = new Map<Scope, Map<Node, string[]>>();

  constructor(
    root: Node,
    layout: FeatureLayout,
    weightEntries: WeightEntry[],
    weightsAddress: number,
  ) {
    this.root = root;
    this.layout = layout;
    this.weightEntries = weightEntries;
    this.weightsAddress = weightsAddress;
    const isOnTape = (node: Node): boolean => node.weighted || layout.isOnTape(node);
    for (const node of listReachable([root], isOnTape)) {
      const readsFeature = isOnTape(node)
        ? node.args.some((arg) => this.batchVarying.has(arg))
        : !isConstant(node);
      if (readsFeature) this.batchVarying.add(node);
    }
  }

  /** Emits the function `name(block)`, which returns the values of a block's four rows. */
  emitForwardPass(name: string, mayInline = false): string {
    const scope = new Scope();
    const result = `return ${this.emitValue(this.root, scope)};`;
    const decorator = mayInline && scope.lines.length < MAX_INLINED_LINES ? "@inline " : "";
    return emitFunction(
      `${decorator}export function ${name}`,
      "block: usize",
      [...scope.lines, result],
      "v128",
    );
  }

  /** Emits the function `name(blocks, upstream, count)`, which adds to the gradient of the weights. */
  emitBackwardPass(name: string): string {
    const top = new Scope();
    top.emitLoop(BLOCK_BIT, "count", 1, (row) => {
      row.lines.push(`const block = blocks + <usize>${row.counter} * BLOCK_BYTES;`);
      this.accumulateAdjoint(
        this.root,
        row,
        () => `v128.load(upstream + (<usize>${row.counter} << 4))`,
      );
      this.backpropagate(this.root, row);
    });
    this.backpropagate(this.root, top);
    const parameters = "blocks: usize, upstream: usize, count: i32";
    return emitFunction(`export function ${name}`, parameters, top.lines);
  }

  private findOwner(node: Node, requester: Scope): Scope {
    return requester.findOwner(node.dependencyMask | (this.batchVarying.has(node) ? BLOCK_BIT : 0));
  }

  private getLoopIndices(scope: Scope): Node[] {
    return this.loopIndices.get(scope) ?? [];
  }

  private emitLoop(loop: Node, scope: Scope, emitBody: (inner: Scope) => void): void {
    const [index] = loop.args;
    scope.emitLoop(getIndexBit(index), index.count, 1, (inner) => {
      this.loopIndices.set(inner, [...this.getLoopIndices(scope), index]);
      emitBody(inner);
    });
  }

  /** Loads a feature in its stored type, i32 or f32. */
  private loadFeature(node: Node, requester: Scope): string {
    if (isConstant(node)) return `i32x4.splat(${node.lo})`;
    const scope = requester.findOwner(node.dependencyMask | BLOCK_BIT);
    const feature = this.layout.getFeature(node, this.getLoopIndices(scope));
    const offset = emitSlotOffset(
      feature,
      (index) => scope.findOwner(index.dependencyMask).counter,
    );
    return scope.memoize(`stored ${node.id}`, () =>
      scope.defineLocal(`v128.load(block${feature.indices.length ? " +" : ","} ${offset})`),
    );
  }

  private emitConditionMask(test: Node, scope: Scope): string {
    const value = test.weighted ? this.emitValue(test, scope) : this.loadFeature(test, scope);
    return `i32x4.ne(${value}, i32x4.splat(0))`;
  }

  private emitCellIndex(node: Node, scope: Scope): string {
    const { shape } = this.weightEntries[node.slot];
    return (this.layout.cellIndices.get(node) as Node[])
      .map((index) => this.loadFeature(index, scope))
      .reduce(
        (cell, index, i) => `i32x4.add(i32x4.mul(${cell}, i32x4.splat(${shape[i]})), ${index})`,
      );
  }

  private emitValue(node: Node, requester: Scope): string {
    if (isConstant(node)) return `f32x4.splat(${formatFloatLiteral(node.lo)})`;
    const scope = this.findOwner(node, requester);
    return scope.memoize(`${node.id}`, () => {
      const fold = node.weighted ? REDUCTIONS[node.op] : undefined;
      if (!fold) return scope.defineLocal(this.emitExpression(node, scope));
      const total = scope.defineLocal(fold[1], "let");
      this.emitLoop(node, scope, (inner) => {
        const term = this.emitValue(node.args[1], inner);
        inner.lines.push(`${total} = ${fold[0]}(${total}, ${term});`);
      });
      return total;
    });
  }

  private emitExpression(node: Node, scope: Scope): string {
    const { op, args } = node;
    if (!node.weighted) {
      if (this.layout.isOnTape(node)) {
        const factor =
          op === "mul"
            ? this.emitValue(args[1], scope)
            : `f32x4.splat(${formatFloatLiteral(1 / args[1].lo)})`;
        return `f32x4.mul(${this.emitValue(args[0], scope)}, ${factor})`;
      }
      return this.layout.isStoredAsInteger(node)
        ? `f32x4.convert_i32x4_s(${this.loadFeature(node, scope)})`
        : this.loadFeature(node, scope);
    }
    if (isWeight(node)) {
      const address = this.weightsAddress + this.weightEntries[node.slot].first * 4;
      return op === "weight"
        ? `v128.load32_splat(${address})`
        : `gather(${address}, ${this.emitCellIndex(node, scope)})`;
    }
    const emitValues = (nodes: Node[]): string =>
      nodes.map((arg) => this.emitValue(arg, scope)).join(", ");
    if (op === "exp") return scope.emitExp(emitValues(args));
    if (op === "and" || op === "or") return `v128.${op}(${emitValues(args)})`;
    if (op === "not") return `v128.xor(${emitValues(args)}, ${ONE})`;
    if (CONDITION_OPS.has(op)) return `v128.and(f32x4.${op}(${emitValues(args)}), ${ONE})`;
    if (op === "select")
      return `v128.bitselect(${emitValues(args.slice(1))}, ${this.emitConditionMask(args[0], scope)})`;
    return `${NATIVE_OPS.has(op) ? `f32x4.${op}` : `${op}Lanes`}(${emitValues(args)})`;
  }

  /** Adds a term, which is emitted in `scope`, to the adjoint of `node`. */
  private accumulateAdjoint(node: Node, scope: Scope, term: () => string): void {
    if (!node.weighted || node.type === "bool") return;
    const owner = this.findOwner(node, scope);
    const terms = this.adjointTerms.getOrInsert(owner, new Map()).getOrInsert(node, []);
    const gradient = term();
    if (owner === scope) {
      terms.push(/^t\d+$/.test(gradient) ? gradient : scope.defineLocal(gradient));
      return;
    }
    const total = owner.memoize(`total ${node.id}`, () => {
      terms.push(owner.defineLocal(ZERO, "let"));
      return terms[terms.length - 1];
    });
    scope.lines.push(`${total} = f32x4.add(${total}, ${gradient});`);
  }

  /** Propagates the adjoints of the nodes under `root` that `scope` owns, in reverse topological order. */
  private backpropagate(root: Node, scope: Scope): void {
    const isInside = ({ weighted, dependencyMask }: Node): boolean =>
      weighted &&
      (scope.bit === 0 || scope.bit === BLOCK_BIT || (dependencyMask & scope.bit) !== 0);
    for (const node of listReachable([root], isInside).reverse()) {
      const adjointTerms = this.adjointTerms.get(scope)?.get(node);
      if (!adjointTerms) continue;
      const upstream = adjointTerms.reduce((total, term) =>
        scope.defineLocal(`f32x4.add(${total}, ${term})`),
      );
      if (isLoop(node)) this.backpropagateLoop(node, scope, upstream);
      else this.backpropagateNode(node, scope, upstream);
    }
  }

  /** Recomputes the loop's iterations. The gradient of `minOf` or `maxOf` goes to the first extremum. */
  private backpropagateLoop(loop: Node, scope: Scope, upstream: string): void {
    const body = loop.args[1];
    const unclaimed = loop.op === "sum" ? undefined : scope.defineLocal(upstream, "let");
    this.emitLoop(loop, scope, (inner) => {
      if (unclaimed) {
        const isExtremum = inner.defineLocal(
          `f32x4.eq(${this.emitValue(body, inner)}, ${this.emitValue(loop, scope)})`,
        );
        this.accumulateAdjoint(body, inner, () => `v128.and(${unclaimed}, ${isExtremum})`);
        inner.lines.push(`${unclaimed} = v128.andnot(${unclaimed}, ${isExtremum});`);
      } else this.accumulateAdjoint(body, inner, () => upstream);
      this.backpropagate(body, inner);
    });
  }

  private backpropagateNode(node: Node, scope: Scope, upstream: string): void {
    const [a, b, c] = node.args;
    const emitValue = (operand: Node): string => this.emitValue(operand, scope);
    const accumulate = (operand: Node, term: () => string): void =>
      this.accumulateAdjoint(operand, scope, term);
    const routeGradient = (mask: string, whenTrue: Node, whenFalse: Node): void => {
      accumulate(whenTrue, () => `v128.and(${upstream}, ${mask})`);
      accumulate(whenFalse, () => `v128.andnot(${upstream}, ${mask})`);
    };
    const emitProduct = (other: Node): string =>
      `${other.weighted ? "chain" : "f32x4.mul"}(${upstream}, ${emitValue(other)})`;
    switch (node.op) {
      case "weight":
        scope.lines.push(`addGradient(${this.weightEntries[node.slot].first}, ${upstream});`);
        break;
      case "cell":
        scope.lines.push(
          `scatterGradient(${this.weightEntries[node.slot].first}, ${this.emitCellIndex(node, scope)}, ${upstream});`,
        );
        break;
      case "add":
      case "sub":
        accumulate(a, () => upstream);
        accumulate(b, () => (node.op === "add" ? upstream : `f32x4.neg(${upstream})`));
        break;
      case "mul":
        accumulate(a, () => emitProduct(b));
        accumulate(b, () => emitProduct(a));
        break;
      case "div":
        accumulate(a, () => `backpropNumerator(${upstream}, ${emitValue(b)})`);
        accumulate(
          b,
          () => `backpropDenominator(${upstream}, ${emitValue(b)}, ${emitValue(node)})`,
        );
        break;
      case "pow":
        accumulate(a, () => `backpropBase(${upstream}, ${emitValue(a)}, ${emitValue(b)})`);
        accumulate(b, () => `backpropExponent(${upstream}, ${emitValue(a)}, ${emitValue(node)})`);
        break;
      case "min":
      case "max": {
        const test = (node.op === "min" ? "l" : "g") + (selectTiedOperand(node) === a ? "e" : "t");
        routeGradient(scope.defineLocal(`f32x4.${test}(${emitValue(a)}, ${emitValue(b)})`), a, b);
        break;
      }
      case "select":
        routeGradient(scope.defineLocal(this.emitConditionMask(a, scope)), b, c);
        break;
      case "atan2":
        accumulate(a, () => `backpropAtan2(${upstream}, ${emitValue(b)}, ${emitValue(a)})`);
        accumulate(
          b,
          () => `f32x4.neg(backpropAtan2(${upstream}, ${emitValue(a)}, ${emitValue(b)}))`,
        );
        break;
      case "sin":
      case "cos":
      case "abs":
      case "log":
        accumulate(a, () => `${BACKPROP_FUNCTIONS[node.op]}(${upstream}, ${emitValue(a)})`);
        break;
      default:
        accumulate(a, () => `${BACKPROP_FUNCTIONS[node.op]}(${upstream}, ${emitValue(node)})`);
    }
  }
}
