// asc is the linter and type checker of assembly/. It checks only what a module reaches, so this
// builds every part for every environment in the repository, and has the engine validate the result.

import { globSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { analyzeProgram } from "../src/dsl/program.ts";
import { loadEnvironment } from "../src/env/load.ts";
import { createBuildSpec, type EntryPoint } from "../src/wasm/build-spec.ts";
import { compileSources } from "../src/wasm/compiler.ts";

const parts = readdirSync("assembly/entries")
  .map((name) => name.replace(".ts", ""))
  .filter((name) => !["play", "credit", "interpreter"].includes(name)) as EntryPoint[];
const environments = globSync("examples/*/rules.ts").map(dirname);
let modules = 0;
for (const name of environments) {
  const env = loadEnvironment(name);
  const program = (text: string) => analyzeProgram({ text, name }, env.schema);
  for (const part of parts) {
    const search =
      part === "experience" || part === "candidates"
        ? { candidates: [program("return memory.visits")], extras: 1 }
        : {};
    const resamples = modules++ % 2 === 0;
    const { sources } = createBuildSpec(env, program("return w.a * memory.visits"), {
      entryPoints: [part],
      sampleCount: 1,
      optimize: false,
      resamples: () => resamples,
      ...search,
    });
    new WebAssembly.Module((await compileSources(sources)) as Uint8Array<ArrayBuffer>);
  }
}
console.log(`assembly/ compiles: ${modules} modules`);
