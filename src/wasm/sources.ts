// The core's AssemblyScript files, read once.

import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { getModuleUrl, getPackagePath } from "../util/package.ts";

const TOOLCHAIN_MODULES = [
  ...["compiler", "optimize", "instructions", "sections", "parse-cache", "scalar-replacement"],
  ...["arithmetic", "module-text", "syntax", "taint", "taint-store"].map(
    (name) => `analysis/${name}`,
  ),
];

let toolchainHash: string | undefined;
let files: Map<string, string> | undefined;
let coreHash: string | undefined;

/** Returns each file's text by its path from the package's root, with forward slashes. */
export function readCoreFiles(): Map<string, string> {
  files ??= new Map(
    readdirSync(getPackagePath("assembly"), { recursive: true, encoding: "utf8" })
      .map((name) => `assembly/${name.replaceAll("\\", "/")}`)
      .filter((name) => name.endsWith(".ts"))
      .sort()
      .map((name) => [name, readFileSync(getPackagePath(name), "utf8")]),
  );
  return files;
}

/** Hashes what determines results: the core's source and the installed compiler's version. */
export function getCoreHash(): string {
  coreHash ??= hashJson([readCompilerVersions(), ...readCoreFiles()]);
  return coreHash;
}

/** Returns a module's cache key: a hash of `inputs`, the core, and the code that compiles and optimises it. */
export function computeModuleKey(...inputs: unknown[]): string {
  toolchainHash ??= hashJson([
    getCoreHash(),
    ...TOOLCHAIN_MODULES.map((name) => readFileSync(getModuleUrl(`wasm/${name}`), "utf8")),
  ]);
  return hashJson([toolchainHash, ...inputs], 32);
}

function readCompilerVersions(): string[] {
  const { version, dependencies } = createRequire(import.meta.url)("assemblyscript/package.json");
  return [version, dependencies.binaryen];
}

function hashJson(value: unknown, length = 16): string {
  return hash("sha256", JSON.stringify(value)).slice(0, length);
}
