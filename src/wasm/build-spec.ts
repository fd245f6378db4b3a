// The inputs of one WASM module, and what its host must know of it. A build spec is cheap to create
// and slow to compile, so modules are cached by its hash.

import { type EmitOptions, emitProgram } from "../dsl/codegen/module.ts";
import { type Diagnostic, resolveDiagnostic } from "../dsl/diagnostics.ts";
import { createReflectionSchema } from "../dsl/memory.ts";
import { analyzeProgram, type Program } from "../dsl/program.ts";
import { listStateColumns } from "../env/accessors.ts";
import type { Environment } from "../env/environment.ts";
import { declareConstants, generateEnvironmentFiles } from "../env/generated-files.ts";
import type { TaintColumn } from "./analysis/taint.ts";
import type { ModuleInfo } from "./module-info.ts";
import { computeModuleKey } from "./sources.ts";

/** Files of assembly/entries/. A module without `embed` also gets `play`, and for trials `meta`. */
export type EntryPoint =
  "online" | "replay" | "samples" | "constants" | "experience" | "candidates" | "embed";

export interface BuildSpecOptions
  extends Omit<EmitOptions, "constants" | "replaceScalars" | "trials"> {
  entryPoints: EntryPoint[];
  /** Whether to spend compile time on speed. It changes no result. */
  optimize: boolean;
}

/** The compiler's input, as plain data. */
export interface Sources {
  key: string;
  /** By name under assembly/generated/. */
  files: Record<string, string>;
  memoryBase: number;
  optimize: boolean;
  replacesScalars: boolean;
  /** The name of rules.ts in errors. */
  rulesName: string;
  /** Present in the traced module of rules-check-spec.ts. */
  trace?: TraceOptions;
}

export interface TraceOptions {
  checksArithmetic: boolean;
  columns: TaintColumn[];
}

export const TRACED_MEMORY_BYTES = 2 ** 30;
/** The custom section that holds the traced module's source map. */
export const SOURCE_MAP_SECTION = "twoloops.map";

export interface BuildSpec {
  sources: Sources;
  info: ModuleInfo;
}

const NO_RULES = 'export * from "../../embed/no-rules";';

/** False for an environment that is a manifest alone, which only a host can run. */
export function hasRules({ source }: Environment): boolean {
  return source.rules !== "";
}

/** Returns the sources of a module that has one entry point, and no environment or program. */
export function createStandaloneSources(
  entryPoint: "interpreter" | "credit",
  { optimize, overreadBytes }: { optimize: boolean; overreadBytes: number },
): Sources {
  const files = {
    "entry.ts": `export * from "../entries/${entryPoint}";`,
    "sizes.ts": `export const OVERREAD_BYTES: usize = ${overreadBytes};`,
    "signatures.json": "{}",
  };
  // The core leaves lower addresses unused.
  const memoryBase = 1024;
  const key = computeModuleKey(files, memoryBase, optimize);
  return { key, files, memoryBase, optimize, replacesScalars: false, rulesName: "" };
}

export function createBuildSpec(
  env: Environment,
  program: Program,
  options: BuildSpecOptions,
): BuildSpec {
  const { schema, trials } = env;
  const { optimize } = options;
  const emitted = emitProgram(program, {
    ...options,
    sampleCount: schema.lookahead === "sampled" ? options.sampleCount : 1,
    // It doubles the time to compile, which a search does in every round.
    replaceScalars: optimize && !options.entryPoints.includes("experience"),
    trials: trials && {
      reflection: analyzeProgram(trials.reflection, createReflectionSchema(schema)),
      plays: !options.entryPoints.includes("embed"),
    },
    constants: options.entryPoints.includes("constants"),
  });
  const entryPoints = options.entryPoints.includes("embed")
    ? options.entryPoints
    : [
        "play",
        ...options.entryPoints,
        ...(trials ? ["meta"] : []),
        ...(env.source.gym ? ["slots"] : []),
      ];
  const { "rules.ts": rules, ...environmentFiles } = generateEnvironmentFiles(env);
  const files: Sources["files"] = {
    ...environmentFiles,
    // The stub has another path, so that it is not checked as a user's rules are.
    [hasRules(env) ? "rules.ts" : "rules/index.ts"]: rules || NO_RULES,
    "sizes.ts": declareConstants(emitted.sizes),
    "program.ts": emitted.program,
    "entry.ts": entryPoints.map((name) => `export * from "../entries/${name}";`).join("\n"),
  };
  const { memoryBase, weights, weightsAt, gradientAt } = emitted;
  const key = computeModuleKey(files, memoryBase, optimize);
  const rulesName = `${env.source.origin}/rules.ts`;
  const notFinite: Diagnostic = resolveDiagnostic(
    {
      span: program.nonFiniteSpan,
      code: "not-finite",
      message: "with these weights, the value is not a finite number",
      help: "bound what the weights feed into, with tanh, sigmoid or clamp",
    },
    program.source,
  );
  const info: ModuleInfo = {
    stateBytes: schema.stateBytes,
    moveLimit: schema.moveLimit,
    weights,
    weightsAt,
    gradientAt,
    resamples: emitted.sizes.RESAMPLES === true,
    constants: [...program.constants.keys()],
    hazards: [program, ...(emitted.reflection ? [emitted.reflection] : [])].flatMap((each) =>
      each.runtimeChecks.map((check) => resolveDiagnostic(check, each.source)),
    ),
    notFinite,
    planning: options.planning,
    trials,
    metricName: (trials?.attempts ?? 1) > 1 ? undefined : env.manifest.metric?.name,
    ...(env.source.gym && hasRules(env) && { gymSpec: env.spec }),
    rulesName,
    columns: listStateColumns(schema).map(({ path, min, max }) => ({ path, min, max })),
  };
  return {
    sources: {
      key,
      files,
      memoryBase,
      optimize,
      replacesScalars: emitted.sizes.REPLACES_SCALARS === true,
      rulesName,
    },
    info,
  };
}
