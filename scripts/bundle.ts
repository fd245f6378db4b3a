// Writes the bundles into the directory that the argument names: the entry points of the command
// line and the job threads, and the browser assets. Loading two hundred modules one by one would
// take a third of a short command's time.

import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { ASSETS } from "../src/export/assets.ts";

/** The packages that every command loads, and that need no files of their own. */
const BUNDLED_PACKAGES = [
  "acorn",
  "atomically",
  "fastest-levenshtein",
  "jstat",
  "smol-toml",
  "yargs",
  "zod",
];

const [, , outputDirectory] = process.argv;
const { dependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const packages = [...Object.keys({ ...dependencies, ...optionalDependencies }), "esbuild"];

const options = {
  outbase: "src",
  outdir: join(outputDirectory, "js"),
  external: packages.filter((name) => !BUNDLED_PACKAGES.includes(name)),
  bundle: true,
  format: "esm",
  platform: "node",
} satisfies BuildOptions;
// Apart from the command line, it is one file that has only what jobs use.
await build({ ...options, entryPoints: ["src/api/job-thread.ts"] });
const { metafile } = await build({
  ...options,
  entryPoints: ["src/cli/main.ts"],
  // One directory deep, as src/util/package.ts expects of the file that contains it.
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  metafile: true,
});
chmodSync(join(outputDirectory, "js/cli/main.js"), 0o755);

const packageDirectories = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/[^/]+/) ?? [],
);
const licences = [...new Set(packageDirectories)].sort().map((directory) => {
  const file = readdirSync(directory).find((name) => /^licen[cs]e/i.test(name));
  return `${basename(directory)}\n\n${readFileSync(`${directory}/${file}`, "utf8")}`;
});
writeFileSync(join(outputDirectory, "js/chunks/LICENSES.txt"), licences.join("\n\n"));

mkdirSync(join(outputDirectory, "web"));
for (const [name, createAsset] of Object.entries(ASSETS))
  writeFileSync(join(outputDirectory, "web", name), await createAsset());
