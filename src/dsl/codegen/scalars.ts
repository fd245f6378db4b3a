// Emits weight-free nodes as scalar AssemblyScript: conditions and integers as i32, reals as f64.
// Loops are vectorised where possible. Names and types are already resolved, so any failure here is
// a compiler bug.

import { type Graph, REDUCTION_OPS } from "../ir/graph.ts";
import { getIndexBit, isConstant, isLoop, listReachable, type Node } from "../ir/nodes.ts";
import { findPreciseNodes } from "../ir/precision.ts";
import { isScaling } from "../ir/slots.ts";
import { MEMORY_INPUTS } from "../memory.ts";
import type { Schema } from "../schema.ts";
import { type ArrayLocation, emitAddress, emitStore, getElementType } from "./arrays.ts";
import { BitboardEmitter } from "./bitboards.ts";
import { emitCellDisjunction } from "./cell-sets.ts";
import { emitGroupSums } from "./group-sums.ts";
import type { InvariantEmitter } from "./lanes.ts";
import { formatFloatLiteral, type Scope } from "./scope.ts";
import type { StaticMemory } from "./statics.ts";
import { LoopVectorizer } from "./vector-loops.ts";

const INFIX_OPERATORS: Partial<Record<string, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  mod: "%",
  and: "&",
  or: "|",
};
const COMPARISONS: Partial<Record<string, string>> = { lt: "<", le: "<=", eq: "==" };

export class ScalarEmitter implements InvariantEmitter {
  readonly graph: Graph;
  readonly statics: StaticMemory;
  readonly preciseNodes: Set<Node>;
  private readonly schema: Schema;
  private readonly groupTables: Node[];
  private readonly vectorizer: LoopVectorizer;
  private readonly bitboards = new BitboardEmitter(this);

  /** `roots` are all the nodes that will be emitted. */
  constructor(graph: Graph, schema: Schema, statics: StaticMemory, roots: Node[]) {
    this.graph = graph;
    this.schema = schema;
    this.statics = statics;
    const nodes = listReachable(roots);
    this.groupTables = nodes.filter(({ op }) => op === "groups");
    this.preciseNodes = findPreciseNodes(nodes);
    this.vectorizer = new LoopVectorizer(
      this,
      nodes.filter((node) => isLoop(node) && !this.bitboards.canEmit(node)),
    );
  }

  emitValue(node: Node, requester: Scope): string {
    if (isConstant(node))
      return `(${node.type === "real" ? formatFloatLiteral(node.lo) : node.lo})`;
    const scope = requester.findOwner(node.dependencyMask);
    if (node.op === "index") return scope.counter;
    if (isLoop(node)) return this.emitLoop(node, scope);
    return scope.memoize(`${node.id}`, () => scope.defineLocal(this.emitExpression(node, scope)));
  }

  emitF64(node: Node, scope: Scope): string {
    if (isConstant(node)) return `(${formatFloatLiteral(node.lo)})`;
    return node.type === "real"
      ? this.emitValue(node, scope)
      : `<f64>${this.emitValue(node, scope)}`;
  }

  /** Emits a feature as an f32. Scaling is accurate in f32, and skips the conversion to f64. */
  emitF32(node: Node, requester: Scope): string {
    const [a, b] = node.args;
    if (!isScaling(node)) return `<f32>${this.emitValue(node, requester)}`;
    const scope = requester.findOwner(node.dependencyMask);
    const emitFactor = (): string =>
      node.op === "mul" ? this.emitF32(b, scope) : `<f32>(${formatFloatLiteral(1 / b.lo)})`;
    return scope.memoize(`${node.id} float`, () =>
      scope.defineLocal(`${this.emitF32(a, scope)} * ${emitFactor()}`),
    );
  }

  emitIndex(node: Node, scope: Scope): string {
    return isConstant(node) ? String(node.lo) : this.emitValue(node, scope);
  }

  locateArray(array: Node, requester: Scope): ArrayLocation {
    const { column } = array;
    if (column) {
      const state = array.dependencyMask ? "after" : "before";
      const base = column.unknown === undefined ? state : "trialMemory.persistentFields";
      return { base, offset: column.offset, element: column.element };
    }
    const scope = requester.findOwner(array.dependencyMask);
    const address = isLoop(array)
      ? this.emitLoop(array, scope)
      : scope.memoize(
          `${array.id}`,
          () => this.bitboards.emitDistances(array, scope) ?? this.emitDistances(array, scope),
        );
    return { base: "0", offset: Number(address), element: getElementType(array) };
  }

  private emitExpression(node: Node, scope: Scope): string {
    const { op, args } = node;
    const usesF64 = node.type === "real" || args.some(({ type }) => type === "real");
    const emitOperand = (i: number): string =>
      usesF64 ? this.emitF64(args[i], scope) : this.emitValue(args[i], scope);
    const disjunction = op === "or" && emitCellDisjunction(this, this.bitboards, node, scope);
    if (disjunction) return disjunction;
    if (INFIX_OPERATORS[op]) return `${emitOperand(0)} ${INFIX_OPERATORS[op]} ${emitOperand(1)}`;
    if (COMPARISONS[op]) return `i32(${emitOperand(0)} ${COMPARISONS[op]} ${emitOperand(1)})`;
    switch (op) {
      case "div": {
        const usesReciprocal =
          isConstant(args[1]) && !this.preciseNodes.has(node) && Number.isFinite(1 / args[1].lo);
        return usesReciprocal
          ? `${emitOperand(0)} * ${formatFloatLiteral(1 / args[1].lo)}`
          : `${emitOperand(0)} / ${emitOperand(1)}`;
      }
      case "quotient":
        return `<i32>(<u32>${emitOperand(0)} / <u32>${emitOperand(1)})`;
      case "min":
      case "max":
      case "abs":
      case "sqrt": {
        // An integer result can have a real operand that is never selected.
        const call = `${op}<${usesF64 ? "f64" : "i32"}>(${args.map((_, i) => emitOperand(i)).join(", ")})`;
        return node.type === "real" || !usesF64 ? call : `<i32>${call}`;
      }
      case "floor":
        if (!usesF64) return emitOperand(0);
        return `${node.type === "real" ? "" : "<i32>"}floor<f64>(${emitOperand(0)})`;
      case "pow":
      case "exp":
      case "log":
      case "tanh":
      case "sin":
      case "cos":
        return `Math.${op}(${args.map((_, i) => emitOperand(i)).join(", ")})`;
      case "atan2":
        return `Math.atan2(${emitOperand(0)} + 0.0, ${emitOperand(1)} + 0.0)`;
      case "sigmoid":
        return `1.0 / (1.0 + Math.exp(-${emitOperand(0)}))`;
      case "not":
        return `${emitOperand(0)} ^ 1`;
      case "select":
        return `select<${usesF64 ? "f64" : "i32"}>(${emitOperand(1)}, ${emitOperand(2)}, ${this.emitValue(args[0], scope)})`;
      case "isFinite":
        return `i32(isFinite<f64>(${emitOperand(0)}))`;
      case "finite":
        return `select<f64>(${emitOperand(0)}, 0.0, isFinite<f64>(${emitOperand(0)}))`;
      case "action":
        return "action";
      case "visits":
        return `getVisitCount(${this.schema.lookahead === "none" ? "before" : "after"})`;
      case "memory":
        return this.emitMemoryInput(node, scope);
      case "table": {
        const index = this.emitValue(args[0], scope);
        // The counter of an unrolled loop is a literal.
        const value = /^\d+$/.test(index) ? node.values?.[Number(index)] : undefined;
        if (value !== undefined && node.type !== "real") return String(value);
        const element = getElementType(node);
        const base = this.statics.internTable(element, node.values ?? []);
        return this.emitLoad(node, { base, offset: 0, element }, index, 0);
      }
      case "load":
      case "shifted": {
        const element =
          op === "load" &&
          this.bitboards.emitElement(args[0], this.emitValue(args[1], scope), scope);
        if (element) return element;
        const location = this.locateArray(args[0], scope);
        return this.emitLoad(node, location, this.emitIndex(args[1], scope), node.slot);
      }
      default:
        throw new Error(`no scalar form for ${op}`);
    }
  }

  private emitMemoryInput(node: Node, scope: Scope): string {
    const input = MEMORY_INPUTS[node.slot];
    const cast = node.type === "real" ? "<f64>" : "";
    if (input.scope === "trial") return `${cast}trialMemory.${input.key}`;
    const top = scope.findOwner(0);
    const emitStateHash = (): string =>
      top.memoize("seen", () => top.defineLocal("hashObservation(before)"));
    const entry = scope.memoize(`memory ${input.scope}`, () =>
      scope.defineLocal(
        input.scope === "move"
          ? `trialMemory.lookUpMove(${emitStateHash()}, action)`
          : `trialMemory.lookUpState(${this.schema.lookahead === "none" ? emitStateHash() : "hashObservation(after)"})`,
      ),
    );
    return `${cast}${entry}.${input.key}`;
  }

  private emitLoad(node: Node, location: ArrayLocation, index: string, shift: number): string {
    return `<${node.type === "real" ? "f64" : "i32"}>load<${location.element}>(${emitAddress(location, index, shift)})`;
  }

  /** Returns the variable that holds a loop's result, or the address of an array. */
  private emitLoop(node: Node, scope: Scope): string {
    if (node.op === "groups")
      return scope.memoize(`${node.id}`, () => emitGroupSums(this, node, this.groupTables, scope));
    return scope.memoize(
      `${node.id}`,
      () =>
        this.bitboards.emitLoop(node, scope) ??
        this.vectorizer.emitLoop(node, scope) ??
        this.emitScalarLoop(node, scope),
    );
  }

  private emitScalarLoop(node: Node, scope: Scope): string {
    const [index, body, bound] = node.args;
    const end = this.emitValue(bound, scope);
    if (node.op === "array") {
      const element = getElementType(node);
      const offset = this.statics.allocateScratch(element, node.count);
      scope.emitLoop(getIndexBit(index), end, 1, (inner) => {
        const address = emitAddress({ base: "0", offset, element }, inner.counter);
        inner.lines.push(emitStore(`store<${element}>`, address, this.emitValue(body, inner)));
      });
      return String(offset);
    }
    const isReal = node.type === "real";
    const identity = node.op === "minOf" ? node.hi : node.op === "maxOf" ? node.lo : 0;
    const total = scope.defineLocal(
      isReal ? formatFloatLiteral(identity) : String(identity),
      "let",
    );
    const fold = REDUCTION_OPS[node.op as keyof typeof REDUCTION_OPS];
    scope.emitLoop(getIndexBit(index), end, 1, (inner) => {
      const term = isReal ? this.emitF64(body, inner) : this.emitValue(body, inner);
      inner.lines.push(
        `${total} = ${INFIX_OPERATORS[fold] ? `${total} ${INFIX_OPERATORS[fold]} ${term}` : `${fold}(${total}, ${term})`};`,
      );
    });
    return total;
  }

  private emitDistances(node: Node, scope: Scope): string {
    const [passable, sources] = node.args.map((array) => this.locateArray(array, scope).offset);
    const element = getElementType(node);
    const steps = this.statics.allocateScratch(element, node.count);
    const queue = this.statics.allocateScratch("i32", node.count + 1);
    const size = `${node.count / node.slot}, ${node.slot}`;
    scope.lines.push(
      `fillDistances<${element}>(${steps}, ${passable}, ${sources}, ${queue}, ${size});`,
    );
    return String(steps);
  }
}
