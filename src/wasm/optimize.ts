// The Binaryen passes that pay for themselves here. asc's own -O3 takes longer for no more speed,
// since the host's compiler repeats most of it.

import binaryen from "assemblyscript/binaryen";
import { editInstructions } from "./instructions.ts";
import { replaceScalars } from "./scalar-replacement.ts";

const PASSES = [
  ...["simplify-globals", "remove-unused-module-elements", "inlining", "remove-unused-names"],
  ...["merge-blocks", "ssa-nomerge", "precompute-propagate", "simplify-locals", "vacuum"],
  ...["optimize-instructions", "remove-unused-brs", "reorder-locals", "coalesce-locals", "vacuum"],
  "memory-packing",
];

const MAX_UNMERGED_LOCALS = 1000;

// These match functions of assembly/ by name. test/wasm/optimize.test.ts checks that each applies.
const SIMULATE_FUNCTION = "assembly/learn/lookahead/simulateAllSuccessors";
/** Functions that write nothing and always return. */
const READ_ONLY_FUNCTIONS = /^assembly\/env\/columns\/countManyPairs</;
/** The article's loop spends nearly all its time here, which repays the slowest optimisation level. */
const RESAMPLE_FUNCTION = "assembly/learn/resampled-replay/sampleRows";

export type OptimizationListener = (
  optimization: "read-only" | "dead-code" | "scalar-replacement" | "level-3",
  functionName: string,
) => void;

/** Binaryen's wrappers for functions, which its types omit. */
const { Function: functions } = binaryen as unknown as {
  Function: { setBody(func: binaryen.FunctionRef, body: binaryen.ExpressionRef): void };
};

/**
 * Lets Binaryen remove unused calls of READ_ONLY_FUNCTIONS. It keeps any loop, which might not
 * terminate, so their effects are computed with a plain load in place of each body.
 */
function markReadOnlyFunctions(module: binaryen.Module, onOptimized: OptimizationListener): void {
  const matches = Array.from({ length: module.getNumFunctions() }, (_, i) => {
    const func = module.getFunctionByIndex(i);
    return { func, ...binaryen.getFunctionInfo(func) };
  }).filter(({ name }) => READ_ONLY_FUNCTIONS.test(name));
  if (matches.length === 0) return;
  for (const { func } of matches)
    functions.setBody(func, module.i32.load(0, 0, module.local.get(0, binaryen.i32)));
  module.runPasses(["generate-global-effects"]);
  for (const { func, body, name } of matches) {
    functions.setBody(func, body);
    onOptimized("read-only", name);
  }
}

/**
 * Merges the locals of each large function, of which asc's inlining creates several for every field
 * access. V8's baseline compiler needs memory in proportion to a function's locals times its blocks.
 */
export function coalesceLocals(module: binaryen.Module): void {
  for (let i = 0; i < module.getNumFunctions(); i++) {
    const { name, vars } = binaryen.getFunctionInfo(module.getFunctionByIndex(i));
    if (vars.length > MAX_UNMERGED_LOCALS)
      module.runPassesOnFunction(name, [
        "simplify-locals-nostructure",
        "reorder-locals",
        "coalesce-locals",
      ]);
  }
}

/** The store with which assembly/env/faults.ts traps: i32.const -1, i32.const 0, i32.store8. */
const TRAPPING_STORE = [0x41, 0x7f, 0x41, 0, 0x3a, 0, 0];

/** Replaces that store by `unreachable`, so that the engine moves the code of a failed check out of its loop. */
function markTraps(binary: Uint8Array): Uint8Array {
  return editInstructions(binary, (code, offset) =>
    TRAPPING_STORE.every((byte, i) => code[offset + i] === byte)
      ? { bytes: [0], replacedLength: TRAPPING_STORE.length }
      : undefined,
  );
}

/** Binaryen's settings are global, and asc and `optimize` change them. A binary must not depend on earlier compiles. */
export function resetBinaryenSettings(): void {
  binaryen.setOptimizeLevel(0);
  binaryen.setShrinkLevel(0);
  binaryen.setTrapsNeverHappen(false);
  binaryen.setLowMemoryUnused(false);
  binaryen.setFastMath(false);
  binaryen.setClosedWorld(true);
  binaryen.setFlexibleInlineMaxSize(65);
}

/** Returns the optimised binary. asc owns `module`, and disposes of it. */
export function optimize(
  module: binaryen.Module,
  replacesScalars: boolean,
  onOptimized: OptimizationListener = () => {},
): Uint8Array {
  // Allows the removal of unused loads, such as a lookahead's reward. The core's checks trap by a
  // store, which this leaves in place (see assembly/env/faults.ts).
  binaryen.setTrapsNeverHappen(true);
  binaryen.setLowMemoryUnused(true);
  binaryen.setOptimizeLevel(2);
  // Only tiny functions: V8 allocates the registers of one large function badly.
  binaryen.setAlwaysInlineMaxSize(16);
  binaryen.setOneCallerInlineMaxSize(16);
  module.runPasses(PASSES);
  // The full optimiser removes what the rules compute that lookahead never reads.
  if (module.getFunction(SIMULATE_FUNCTION)) {
    markReadOnlyFunctions(module, onOptimized);
    module.optimizeFunction(SIMULATE_FUNCTION);
    onOptimized("dead-code", SIMULATE_FUNCTION);
  }
  if (!replacesScalars) return markTraps(module.emitBinary());

  const { text, changed } = replaceScalars(module.emitText());
  const replaced = binaryen.parseText(text);
  try {
    replaced.setFeatures(module.getFeatures());
    for (const name of changed) {
      onOptimized("scalar-replacement", name);
      if (name === RESAMPLE_FUNCTION) onOptimized("level-3", name);
      binaryen.setOptimizeLevel(name === RESAMPLE_FUNCTION ? 3 : 2);
      replaced.optimizeFunction(name);
    }
    return markTraps(replaced.emitBinary());
  } finally {
    replaced.dispose();
  }
}
