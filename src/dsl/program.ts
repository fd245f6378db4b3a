// The compiler's front end: from source text to checked IR, or to a list of diagnostics.

import {
  CompileError,
  ProgramError,
  resolveDiagnostic,
  type Source,
  type Span,
  type SpanDiagnostic,
  throwCompileError,
} from "./diagnostics.ts";
import { checkAmbiguousSyntax } from "./frontend/ambiguous-syntax.ts";
import { Context, TOO_LARGE_HINT, TOO_LARGE_MESSAGE, type Weight } from "./frontend/context.ts";
import { checkDeclarations } from "./frontend/declarations.ts";
import type { FactTable } from "./frontend/facts.ts";
import { createGlobals } from "./frontend/globals.ts";
import { readInitialWeights } from "./frontend/initial-weights.ts";
import { Lowering } from "./frontend/lower.ts";
import { checkF32Range } from "./frontend/numbers.ts";
import { parseSource } from "./frontend/parse.ts";
import { estimateCost } from "./ir/cost.ts";
import type { Graph } from "./ir/graph.ts";
import type { Node } from "./ir/nodes.ts";
import { countFeatures } from "./ir/slots.ts";
import { checkZeroInitialization } from "./ir/zero-init-analysis.ts";
import { LIMITS } from "./limits.ts";
import type { Schema } from "./schema.ts";
import { countCells, type Weights } from "./weights.ts";

export interface Program {
  source: Source;
  schema: Schema;
  graph: Graph;
  /** The return value. */
  root: Node;
  /** 0, or the id of the first runtime check that failed. */
  fault: Node;
  /** The runtime check with id n is at index n - 1. */
  runtimeChecks: SpanDiagnostic[];
  /** The first weighted operation that can be non-finite, or else the return expression. */
  nonFiniteSpan: Span;
  weights: Weight[];
  /** Those that its `const w` gives. */
  initialWeights: Weights | undefined;
  /** The top-level consts that are weight-free numbers or conditions. */
  constants: Map<string, Node>;
  /** The worst-case count of elementary operations to score one successor. */
  cost: number;
}

/** Throws a ProgramError with the diagnostics if the program is invalid. Fills `facts`. */
export function analyzeProgram(source: Source, schema: Schema, facts?: FactTable): Program {
  const context = new Context(schema, facts);
  try {
    return analyzeInContext(source, context);
  } catch (error) {
    // Unrolling long loops is only for speed, so it must not take a program past a limit.
    if (!(error instanceof ProgramError) || context.longUnrolling !== "used") throw error;
    const plainContext = new Context(schema, facts);
    plainContext.longUnrolling = "forbidden";
    return analyzeInContext(source, plainContext);
  }
}

function analyzeInContext(source: Source, context: Context): Program {
  const diagnostics: SpanDiagnostic[] = [];
  try {
    const program = lowerAndCheck(source, context, diagnostics);
    if (program && diagnostics.length === 0) return program;
  } catch (error) {
    if (!(error instanceof CompileError && error.diagnostic)) throw error;
    diagnostics.push(error.diagnostic);
  }
  const distinct = new Map(diagnostics.map((each) => [`${each.span.start} ${each.message}`, each]));
  const ordered = [...distinct.values()].sort((a, b) => a.span.start - b.span.start);
  const shown = ordered
    .slice(0, LIMITS.errors)
    .map((diagnostic) => resolveDiagnostic(diagnostic, source));
  throw new ProgramError(shown, ordered.length - shown.length);
}

function lowerAndCheck(
  source: Source,
  context: Context,
  diagnostics: SpanDiagnostic[],
): Program | undefined {
  const { schema } = context;
  const globals = createGlobals(context);
  const parsed = parseSource(source.text);
  const declarations = checkDeclarations(parsed.tree, [...globals.keys()], schema);
  for (const diagnostic of declarations.diagnostics) diagnostics.push(diagnostic);
  const lowering = new Lowering(context, globals, declarations);
  let returnNode: Node | undefined;
  try {
    returnNode = lowering.lowerProgram();
  } finally {
    for (const diagnostic of lowering.diagnostics) diagnostics.push(diagnostic);
  }
  if (!source.isStored) {
    const scope = new Map([...globals, ...lowering.constants]);
    diagnostics.push(...checkAmbiguousSyntax(source.text, parsed, scope));
  }
  const returnSpan = declarations.result;
  const root = returnNode && returnSpan && checkF32Range(context, returnNode, returnSpan);
  const { graph, fault, runtimeChecks, weights } = context;
  diagnostics.push(...context.certainFailures);
  if (!root || !returnSpan) return undefined;
  context.checkBudget(returnSpan);

  const checkLimit = (
    count: number,
    limit: number,
    unit: string,
    help: string,
    span: Span = returnSpan,
  ): void => {
    if (count <= limit) return;
    const message = `the program needs ${count.toLocaleString("en")} ${unit}; the limit is ${limit.toLocaleString("en")}`;
    diagnostics.push({ span, code: "too-costly", message, help });
  };
  const constants = new Map<string, Node>();
  for (const [name, value] of lowering.constants) {
    if (value.kind === "number" && !value.node.weighted) constants.set(name, value.node);
  }
  const roots = [root, fault, ...constants.values()];
  const { operations, exceedsNodeLimit, hottestLoop } = estimateCost(roots);
  if (exceedsNodeLimit)
    throwCompileError(returnSpan, "too-costly", TOO_LARGE_MESSAGE, TOO_LARGE_HINT);
  const loopHint = "nest fewer loops, or compute the inner one once in a const";
  checkLimit(
    operations,
    LIMITS.cost,
    "operations to score one move",
    loopHint,
    hottestLoop && context.loopSpans.get(hottestLoop),
  );
  checkLimit(countWeights(weights), LIMITS.weights, "weights", "use smaller tables");
  if (operations <= LIMITS.cost) {
    checkLimit(
      countFeatures(root),
      LIMITS.features,
      "features for one move",
      "move weights out of nested sums",
    );
  }
  if (diagnostics.length > 0) return undefined;
  const initialWeights =
    parsed.initialWeights && readInitialWeights(parsed.initialWeights.object, weights);
  if (!source.isStored) diagnostics.push(...checkZeroInitialization(context, root, initialWeights));
  const nonFiniteSpan = context.nonFiniteSpans.values().next().value ?? returnSpan;
  graph.retainReachable(roots);
  return {
    source,
    schema,
    graph,
    root,
    fault,
    runtimeChecks,
    nonFiniteSpan,
    weights,
    initialWeights,
    constants,
    cost: operations,
  };
}

export function countWeights(weights: Weight[]): number {
  return weights.reduce((total, weight) => total + countCells(weight), 0);
}
