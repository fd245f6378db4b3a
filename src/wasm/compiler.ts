// Runs the AssemblyScript compiler in memory: it reads no file of the user's and no asconfig.

import type { Program } from "assemblyscript";
import asc from "assemblyscript/asc";
import type binaryen from "assemblyscript/binaryen";
import { sanitizeText } from "../util/text.ts";
import { checkArithmetic } from "./analysis/arithmetic.ts";
import { checkRulesSource, instrumentLoops } from "./analysis/syntax.ts";
import { listLeakErrors } from "./analysis/taint.ts";
import { SOURCE_MAP_SECTION, type Sources, TRACED_MEMORY_BYTES } from "./build-spec.ts";
import {
  coalesceLocals,
  type OptimizationListener,
  optimize,
  resetBinaryenSettings,
} from "./optimize.ts";
import { cacheParsedFiles } from "./parse-cache.ts";
import { createRulesError, type RulesDiagnostic, RulesError } from "./rules-error.ts";
import { withCustomSection } from "./sections.ts";
import { readCoreFiles } from "./sources.ts";

const GENERATED = "assembly/generated/";
const PAGE_BYTES = 65_536;
const MAX_ERROR_COUNT = 5;

cacheParsedFiles(GENERATED);

/** Calls must not overlap. `onOptimized` receives the functions that each name-matched optimisation applied to. */
export async function compileSources(
  sources: Sources,
  onOptimized?: OptimizationListener,
): Promise<Uint8Array> {
  const { files, rulesName, trace } = sources;
  const rules = files["rules.ts"];
  if (rules) checkRulesSource(rules, rulesName, JSON.parse(files["signatures.json"]));
  const { binary, log, diagnostics } = await runCompiler(
    trace ? { ...sources, files: { ...files, "rules.ts": instrumentLoops(rules) } } : sources,
    onOptimized,
  );
  // A compile error must quote the user's own lines, not the instrumented copy.
  if (!binary)
    throw createCompileError((trace && (await runCompiler(sources)).log) || log, sources);
  if (diagnostics[0]) throw createRulesError({ name: rulesName, text: rules }, diagnostics[0]);
  return binary;
}

interface CompilerOutput {
  /** Absent after a compile error, which `log` then describes. */
  binary?: Uint8Array;
  log: string;
  /** The errors that the static checks of a traced module found. */
  diagnostics: RulesDiagnostic[];
}

async function runCompiler(
  sources: Sources,
  onOptimized?: OptimizationListener,
): Promise<CompilerOutput> {
  const { trace } = sources;
  resetBinaryenSettings();
  let binary: Uint8Array | undefined;
  let sourceMap: string | undefined;
  let listArithmeticErrors = (): RulesDiagnostic[] => [];
  const diagnostics: RulesDiagnostic[] = [];
  const transform = {
    afterInitialize(program: Program) {
      if (trace?.checksArithmetic) listArithmeticErrors = checkArithmetic(program);
    },
    afterCompile(module: binaryen.Module) {
      if (sources.optimize) binary = optimize(module, sources.replacesScalars, onOptimized);
      diagnostics.push(...listArithmeticErrors());
      if (trace?.columns.some(({ isSecret }) => isSecret))
        diagnostics.push(...listLeakErrors(module.emitText(), trace.columns));
      if (!sources.optimize) coalesceLocals(module);
    },
  };
  const stderr = asc.createMemoryStream();
  const { error } = await asc.main(
    [
      `${GENERATED}entry.ts`,
      ...["--outFile", "core.wasm", "--runtime", "stub", "--enable", "simd", "--noColors"],
      ...["--use", "abort=assembly/env/faults/abort", "--memoryBase", String(sources.memoryBase)],
      ...["--optimizeLevel", "0", "--shrinkLevel", "0", "--noValidate", "--disableWarning"],
      ...(trace ? ["--sourceMap", "--exportStart", "initialize"] : []),
      ...(trace ? ["--maximumMemory", String(TRACED_MEMORY_BYTES / PAGE_BYTES)] : []),
    ],
    {
      stderr,
      readFile: (name) =>
        (name.startsWith(GENERATED)
          ? sources.files[name.slice(GENERATED.length)]
          : readCoreFiles().get(name)) ?? null,
      writeFile: (_, contents) => {
        if (typeof contents === "string") sourceMap = contents;
        else binary ??= contents;
      },
      listFiles: () => [],
      transforms: [transform as never],
    },
  );
  if (error || !binary)
    return { log: stderr.toString().trim() || String(error?.stack), diagnostics };
  if (sourceMap !== undefined) {
    const text = JSON.stringify({ ...JSON.parse(sourceMap), sourcesContent: [] });
    binary = withCustomSection(binary, SOURCE_MAP_SECTION, text);
  }
  return { binary, log: "", diagnostics };
}

function createCompileError(log: string, { files, rulesName }: Sources): Error {
  const errors = log.split(/^(?=ERROR|WARNING|INFO|FAILURE)/m).filter((e) => e.startsWith("ERROR"));
  const signatures = Object.entries(JSON.parse(files["signatures.json"])).map((pair) =>
    pair.join(""),
  );
  for (const [file, cause, help] of [
    [
      `${GENERATED}rules.ts`,
      "the rules do not compile",
      `fix ${rulesName}; twoloops env check --accessors lists what it can use`,
    ],
    [
      `${GENERATED}env.ts`,
      `a name in the manifest beside ${rulesName} cannot be used in rules`,
      "rename the field, parameter or constant that is marked",
    ],
    [
      "rules.",
      `a function that ${rulesName} exports has the wrong types`,
      `they must be ${signatures.join(", ")}`,
    ],
  ]) {
    const text = errors
      .filter((each) => each.includes(file))
      .slice(0, MAX_ERROR_COUNT)
      .join("")
      .replace(
        /assembly\/generated\/rules\.ts\((\d+),(\d+)\)/g,
        (_, line, column) => `${rulesName}:${line}:${column}`,
      )
      .replace(/assembly\/generated\/(env|rules)\/(Field_)?/g, "");
    if (text) return new RulesError(`${cause}\n${sanitizeText(text.trim())}`, { help });
  }
  return new Error(`the core did not compile\n${log}`);
}
