// Builds a module from a program's source, and reads what it computes for one move.

import { analyzeProgram } from "../../src/dsl/program.ts";
import type { Environment } from "../../src/env/environment.ts";
import { type BuildSpecOptions, createBuildSpec } from "../../src/wasm/build-spec.ts";
import { loadBinary } from "../../src/wasm/compiler-pool.ts";
import { ModuleInstance } from "../../src/wasm/instance.ts";

export async function buildInstance(
  env: Environment,
  text: string,
  options: Partial<BuildSpecOptions> = {},
): Promise<ModuleInstance> {
  const program = analyzeProgram({ name: "value.vf", text }, env.schema);
  const spec = createBuildSpec(env, program, {
    sampleCount: 1,
    entryPoints: [],
    optimize: false,
    ...options,
  });
  const binary = await loadBinary(spec.sources);
  return new ModuleInstance({
    module: new WebAssembly.Module(new Uint8Array(binary)),
    info: spec.info,
  });
}

export interface Move {
  before: Uint8Array;
  after: Uint8Array;
  /** The action's code. */
  action: number;
}

/** Requires the `constants` entry point. */
export function computeConstants(
  instance: ModuleInstance,
  { before, after, action }: Move,
): Record<string, number> {
  instance.supplyStates(before, after);
  const names = instance.info.constants;
  const values = instance.getFloat64s(
    instance.call((exports) => exports.computeSuppliedConstants(action)),
    names.length,
  );
  return Object.fromEntries(names.map((name, i) => [name, values[i]]));
}

export function computeValue(instance: ModuleInstance, { before, after, action }: Move): number {
  instance.supplyStates(before, after);
  return instance.call((exports) => {
    exports.evaluateSuppliedMove(action);
    return exports.getActionValue(0);
  });
}

export function computeGradient(instance: ModuleInstance, move: Move): Float32Array {
  computeValue(instance, move);
  instance.call((exports) => {
    exports.clearGradient();
    exports.addActionGradient(0, 1);
  });
  return instance.gradient.slice();
}
