// The optimiser finds AssemblyScript functions by name, so a rename would disable it silently.

import binaryen from "assemblyscript/binaryen";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { createBuildSpec } from "../../src/wasm/build-spec.ts";
import { compileSources } from "../../src/wasm/compiler.ts";

async function listOptimizations(spec, text, options) {
  const env = loadEnvironment(spec);
  const program = analyzeProgram({ name: "value.vf", text }, env.schema);
  const { sources } = createBuildSpec(env, program, { sampleCount: 1, optimize: true, ...options });
  const applied = [];
  await compileSources(sources, (optimization, name) =>
    applied.push(`${optimization} ${name.split("/").at(-1).replace(/<.*/, "")}`),
  );
  return applied;
}

test("scalar replacement applies to lookahead, rollouts and resampling, across pure calls", async () => {
  const applied = await listOptimizations(
    "drift",
    "return w.d * tanh(manhattan(agent, goal) / 9)",
    {
      entryPoints: ["replay"],
      resamples: () => true,
    },
  );
  for (const name of ["lookAhead", "playInRegisters", "sampleRows"])
    assert.ok(applied.includes(`scalar-replacement ${name}`), `${name} is not in ${applied}`);
  assert.ok(applied.includes("level-3 sampleRows"));
});

test("dead code elimination applies to the lookahead of a large state", async () => {
  const applied = await listOptimizations("drift:obstacles=200", "return w.d * agent.row", {
    entryPoints: [],
  });
  assert.equal(applied, ["read-only countManyPairs", "dead-code simulateAllSuccessors"]);
});

test("a binary does not depend on what was compiled before it", async () => {
  const env = loadEnvironment("drift");
  const program = analyzeProgram({ name: "value.vf", text: "return w.d * agent.row" }, env.schema);
  const compile = (optimize) =>
    compileSources(
      createBuildSpec(env, program, { sampleCount: 1, entryPoints: [], optimize }).sources,
    );
  binaryen.setTrapsNeverHappen(false);
  const first = await compile(false);
  await compile(true);
  assert.ok(Buffer.from(await compile(false)).equals(first));
});

test.run();
