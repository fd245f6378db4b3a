// Emits the functions that compute a row of features for each of a state's successors.

import { ProgramError, resolveDiagnostic } from "../diagnostics.ts";
import { TOO_LARGE_HINT, TOO_LARGE_MESSAGE } from "../frontend/context.ts";
import type { Graph } from "../ir/graph.ts";
import {
  getIndexBit,
  isConstant,
  isLoop,
  listReachable,
  type Node,
  SUCCESSOR,
} from "../ir/nodes.ts";
import { emitSlotOffset, type Feature, type FeatureLayout } from "../ir/slots.ts";
import type { Program } from "../program.ts";
import type { Schema } from "../schema.ts";
import { ScalarEmitter } from "./scalars.ts";
import { emitFunction, Scope } from "./scope.ts";
import type { StaticMemory } from "./statics.ts";

export const FEATURE_PARAMETERS =
  "before: usize, successors: usize, codes: usize, count: i32, output: usize";

/** A WASM function may have 50,000 locals, of which inlined helpers take some. */
const MAX_LOCAL_COUNT = 35_000;
/** A loop that only copies cells or indices to features, and no more than this, is unrolled, which makes its positions constants. */
const MAX_UNROLLED_STORES = 32;

/** The statements that run once for a state, and those that run for each successor. */
export interface FeatureCode {
  shared: string[];
  perSuccessor: string[];
}

/** Returns the condition that `fault` is not 0, which is cheaper than its value. */
function testNonZero(graph: Graph, fault: Node): Node {
  const conditions = new Map<Node, Node>();
  const test = (node: Node): Node =>
    conditions.getOrInsertComputed(node, () => {
      if (node.op !== "select") return graph.apply("lt", 0, node);
      const [condition, whenTrue, whenFalse] = node.args;
      if (
        condition.op === "eq" &&
        condition.args[0] === whenFalse &&
        isConstant(condition.args[1], 0)
      )
        return graph.apply("or", test(whenTrue), test(whenFalse));
      const branches = [
        graph.apply("and", condition, test(whenTrue)),
        graph.apply("and", graph.apply("not", condition), test(whenFalse)),
      ];
      return graph.apply("or", ...branches);
    });
  return test(fault);
}

function emitFeatureCode(
  program: Program,
  statics: StaticMemory,
  outputs: Node[],
  emitBody: (scalars: ScalarEmitter, scope: Scope) => void,
): FeatureCode {
  const { graph, schema, fault } = program;
  statics.reuseScratch();
  const isFaulty = testNonZero(graph, fault);
  const scalars = new ScalarEmitter(graph, schema, statics, [...outputs, fault]);
  const top = new Scope();
  const successorScope = new Scope(top, SUCCESSOR);
  if (fault.hi > 0) {
    const hasFailed = scalars.emitValue(isFaulty, successorScope);
    const branch = successorScope.createBranch();
    const checkId = scalars.emitValue(fault, branch);
    successorScope.lines.push(`if (${hasFailed}) {`, ...branch.lines, `fail(${checkId});`, "}");
  }
  emitBody(scalars, successorScope);
  if (top.localCount > MAX_LOCAL_COUNT) {
    const diagnostic = {
      span: program.nonFiniteSpan,
      code: "too-costly",
      message: TOO_LARGE_MESSAGE,
      help: TOO_LARGE_HINT,
    };
    throw new ProgramError([resolveDiagnostic(diagnostic, program.source)]);
  }
  return { shared: top.lines, perSuccessor: successorScope.lines };
}

/** Emits a function with FEATURE_PARAMETERS that loops over the successors, and then runs `epilogue`. */
export function emitFeatureFunction(
  head: string,
  { shared, perSuccessor }: FeatureCode,
  schema: Schema,
  epilogue: string[] = [],
): string {
  const lane =
    schema.mostActions <= 4
      ? "(<usize>actionIndex << 2)"
      : "(<usize>actionIndex >> 2) * GROUP_BYTES + ((<usize>actionIndex & 3) << 2)";
  const readsAction = perSuccessor.some((line) => /\baction\b/.test(line));
  return emitFunction(head, FEATURE_PARAMETERS, [
    ...shared,
    `for (let actionIndex = 0, after = successors; actionIndex < count; actionIndex++, after += ${schema.changingBytes}) {`,
    `  const lane = output + ${lane};`,
    ...(readsAction
      ? ["  const action = codes ? load<i32>(codes + (<usize>actionIndex << 2)) : actionIndex;"]
      : []),
    ...perSuccessor.map((line) => `  ${line}`),
    "}",
    ...epilogue,
  ]);
}

/** Returns true for an integer feature, such as a table's index, that is computed with no loop. */
function isPlainInteger(layout: FeatureLayout, node: Node): boolean {
  return layout.isStoredAsInteger(node) && !listReachable([node]).some(isLoop);
}

export function emitFeatures(
  program: Program,
  statics: StaticMemory,
  layout: FeatureLayout,
): FeatureCode {
  const features = layout.features.filter(({ node }) => node.op !== "extra");
  return emitFeatureCode(
    program,
    statics,
    features.map(({ node }) => node),
    (scalars, successorScope) => {
      // Features that depend on the same indices share their loops.
      const storeAll = (group: Feature[], depth: number, scope: Scope): void => {
        for (const feature of group.filter(({ indices }) => indices.length === depth)) {
          const { node } = feature;
          const offset = emitSlotOffset(
            feature,
            (index) => scope.findOwner(index.dependencyMask).counter,
          );
          const [type, stored] = !layout.isStoredAsInteger(node)
            ? ["f32", scalars.emitF32(node, scope)]
            : ["i32", scalars.emitValue(node, scope)];
          scope.lines.push(
            depth === 0
              ? `store<${type}>(lane, ${stored}, ${offset});`
              : `store<${type}>(lane + ${offset}, ${stored});`,
          );
        }
        for (const index of new Set(
          group.flatMap(({ indices }) => indices.slice(depth, depth + 1)),
        )) {
          const innerGroup = group.filter(({ indices }) => indices[depth] === index);
          const storeInner = (inner: Scope): void => storeAll(innerGroup, depth + 1, inner);
          const isUnrolled =
            depth === 0 &&
            index.count * innerGroup.length <= MAX_UNROLLED_STORES &&
            innerGroup.every(
              ({ node }) =>
                node.op === "load" || node.op === "shifted" || isPlainInteger(layout, node),
            );
          if (!isUnrolled) scope.emitLoop(getIndexBit(index), index.count, 1, storeInner);
          for (let i = 0; isUnrolled && i < index.count; i++)
            storeInner(new Scope(scope, getIndexBit(index), String(i), scope.lines));
        }
      };
      storeAll(features, 0, successorScope);
    },
  );
}

/** Stores the value of a weight-free program as one f32 feature. */
export function emitCandidate(program: Program, statics: StaticMemory): FeatureCode {
  return emitFeatureCode(program, statics, [program.root], (scalars, scope) => {
    scope.lines.push(`store<f32>(lane, ${scalars.emitF32(program.root, scope)});`);
  });
}

/** Stores the program's named constants for one successor, as f64s at `output`. */
export function emitConstants(program: Program, statics: StaticMemory): FeatureCode {
  const nodes = [...program.constants.values()];
  return emitFeatureCode(program, statics, nodes, (scalars, scope) => {
    for (const [i, node] of nodes.entries()) {
      scope.lines.push(`store<f64>(output, ${scalars.emitF64(node, scope)}, ${i * 8});`);
    }
  });
}
