// The traced module, which checks an environment's rules and locates their failures: accessors are
// not inlined, loops count their iterations, memory has a maximum, and a source map is included.

import { analyzeProgram } from "../dsl/program.ts";
import { listColumns } from "../dsl/schema.ts";
import { generateAccessors } from "../env/accessors.ts";
import type { Environment } from "../env/environment.ts";
import { type BuildSpec, createBuildSpec, type TraceOptions } from "./build-spec.ts";
import { computeModuleKey } from "./sources.ts";

export function createRulesCheckSpec(env: Environment): BuildSpec {
  const { manifest, schema, source } = env;
  const program = analyzeProgram({ name: "program", text: "return 0" }, schema);
  const { sources, info } = createBuildSpec(env, program, {
    entryPoints: [],
    sampleCount: 1,
    optimize: false,
  });
  const isStrict = source.format !== undefined;
  const hasSecrets = isStrict && schema.lookahead !== "none";
  const trace: TraceOptions = {
    checksArithmetic: isStrict,
    columns: schema.fields.flatMap((field) =>
      listColumns(field).map(({ count }) => ({
        field: field.name,
        hidden: field.hidden,
        isSecret: hasSecrets && field.hidden && !manifest.lookaheadReveals.includes(field.name),
        isScalar: count === 1,
      })),
    ),
  };
  const files = {
    ...sources.files,
    "env.ts": generateAccessors(env, { isTraced: true }),
    "entry.ts": `${sources.files["entry.ts"]}
export * from "../entries/rules";
export * from "../env/checks";`,
  };
  const key = computeModuleKey(sources.key, files["env.ts"], trace);
  return { sources: { ...sources, key, files, trace }, info };
}
