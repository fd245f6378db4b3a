// Compiles the starting program and the examples of each built-in environment into the directory
// that the argument names, so that a first command does not wait for the compiler. The article's preset
// has another learner, and so other modules. It imports the built package, because a module's cache
// key covers the text of the optimiser that runs.

import { globSync } from "node:fs";
import { join } from "node:path";
import { openContext } from "../build/js/api/context.js";
import { readProgram } from "../build/js/api/options.js";
import type { Source } from "../build/js/dsl/diagnostics.js";
import { analyzeProgram } from "../build/js/dsl/program.js";
import { listBuiltInNames } from "../build/js/env/load.js";
import { getModuleOptions, type ModuleExtras } from "../build/js/learn/context.js";
import { searchProposer } from "../build/js/proposers/search/proposer.js";
import { type BuildSpec, createBuildSpec } from "../build/js/wasm/build-spec.js";
import { readCachedModule, writeCachedModule } from "../build/js/wasm/cache.js";
import { compileSources } from "../build/js/wasm/compiler.js";
import { createInterpreterSpec } from "../build/js/wasm/interpreter-spec.js";

const [, , outputDirectory] = process.argv;
const targets = [
  ...listBuiltInNames().map((env) => ({ env, preset: "default" as const, pattern: "*.vf" })),
  { env: "drift", preset: "article" as const, pattern: "function*.vf" },
];

async function prebuild({ sources }: BuildSpec): Promise<void> {
  const binary = readCachedModule(sources.key) ?? (await compileSources(sources));
  writeCachedModule(sources.key, binary, join(outputDirectory, "wasm"));
}

await prebuild(createInterpreterSpec());
for (const { env, preset, pattern } of targets) {
  await using context = openContext({ env, preset, threads: 1 });
  const { schema, manifest } = context.problem.env;
  const build = (source: Source, moduleExtras?: ModuleExtras): Promise<void> =>
    prebuild(
      createBuildSpec(context.problem.env, analyzeProgram(source, schema), {
        ...getModuleOptions({ ...context, moduleExtras }),
        optimize: true,
      }),
    );
  for (const path of globSync(`examples/${env}/${pattern}`)) await build(readProgram(path));
  const start = { text: manifest.start, name: env };
  await build(start);
  await build(start, searchProposer.getModuleExtras?.(context, start.text));
}
