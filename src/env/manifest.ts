// The schema of an environment's manifest, env.toml. docs/environments.md is its reference.

import { parse } from "smol-toml";
import * as z from "zod";
import { parseToml } from "../util/documents.ts";
import { quoteValue } from "../util/text.ts";
import { findDuplicate, validateData } from "../util/validate.ts";
import { resolveEnums } from "./enums.ts";
import { formulaSchema as formula, isRealFormula } from "./formulas.ts";
import { parameterSchema } from "./parameters.ts";
import { textSchema } from "./text-template-spec.ts";

const name = z
  .string()
  .regex(/^[A-Za-z][A-Za-z0-9_]{0,63}$/, "a name is letters, digits and _, starting with a letter");
const help = z.string().optional();

/** Names for 0, 1, 2 and so on. */
function createNameListSchema(each: z.ZodString): z.ZodArray<z.ZodString> {
  return z
    .array(each)
    .min(1)
    .superRefine((names, context) => {
      const duplicate = findDuplicate(names);
      if (duplicate !== undefined) context.addIssue(`${quoteValue(duplicate)} is listed twice`);
    });
}

const unit = z
  .string()
  .regex(/^\P{C}{1,40}$/u, "expected a word such as time")
  .optional();
const index = z.strictObject({
  type: z.literal("index"),
  /** A list field. */
  of: name,
  optional: z.boolean().default(false),
});
const numbers = [
  z.strictObject({
    type: z.literal("integer"),
    min: formula.default(0),
    max: formula,
    codes: z.record(name, z.int()).optional(),
    unit,
  }),
  z.strictObject({ type: z.literal("real"), min: formula, max: formula, unit }),
  z.strictObject({ type: z.literal("boolean") }),
  z.strictObject({ type: z.literal("enum"), values: createNameListSchema(name) }),
  index,
] as const;
const point = z.strictObject({ type: z.literal("point"), rows: formula, cols: formula });
const record = z.strictObject({
  type: z.literal("record"),
  fields: z.record(name, z.discriminatedUnion("type", [...numbers, point])),
});
const item = z.discriminatedUnion("type", [...numbers, point, record]);

const flags = {
  help,
  hidden: z.boolean().default(false),
  transient: z.boolean().default(false),
  /** True, or the names of the parts that are. */
  fixed: z.union([z.boolean(), z.array(z.string())]).default(false),
};
const field = z.discriminatedUnion("type", [
  numbers[0].extend(flags),
  numbers[1].extend(flags),
  numbers[2].extend(flags),
  numbers[3].extend(flags),
  index.extend(flags),
  point.extend(flags),
  record.extend(flags),
  z.strictObject({
    type: z.literal("list"),
    of: item,
    length: formula.optional(),
    capacity: formula.optional(),
    ...flags,
  }),
  z.strictObject({
    type: z.literal("grid"),
    of: z.discriminatedUnion("type", numbers),
    rows: formula,
    cols: formula,
    ...flags,
  }),
  z.strictObject({ type: z.literal("stream"), of: z.discriminatedUnion("type", numbers), help }),
]);

const maxLegalCount = formula.optional();
const action = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("integer"),
    count: formula.optional(),
    names: createNameListSchema(z.string()).optional(),
    most: maxLegalCount,
  }),
  index.extend({ most: maxLegalCount }),
  point.extend({ most: maxLegalCount }),
  record.extend({ most: maxLegalCount }),
]);

const scalarValue = z.union([z.number(), z.boolean(), z.string()]);
const symbol = z.string().regex(/^\P{C}{1,2}$/u, "expected one or two printable characters");
const layer = z.strictObject({
  /** A field, or a part of a record as in `enemies.at`. */
  field: z.string().optional(),
  /** Without a field: how many rectangles it draws. */
  count: formula.optional(),
  row: formula.optional(),
  col: formula.optional(),
  width: formula.optional(),
  height: formula.optional(),
  value: scalarValue.optional(),
  over: z.string().optional(),
  symbol: symbol.optional(),
  symbols: z
    .array(z.string().regex(/^\P{C}{1,6}$/u, "expected one to six printable characters"))
    .optional(),
  label: z.string().optional(),
  color: z.string().regex(/^#[0-9a-fA-F]{6}$/, "expected a colour such as #1c7ed6"),
});

const persistentField = z.strictObject({
  /** The field that it is merged from. By default, the one of the same name. */
  from: name.optional(),
  /** The value that means "not observed"; for points and records, by part. */
  unknown: z.union([scalarValue, z.record(z.string(), scalarValue)]).optional(),
  /** Which of the observed values persists. */
  keep: z.enum(["last", "first", "least", "greatest"]).default("last"),
  /** The parts by which a list's items are matched, instead of their order. */
  key: z.array(z.string()).min(1).optional(),
  /** With a key: its capacity, if that exceeds the source list's. */
  capacity: formula.optional(),
  help,
});

const manifest = z.strictObject({
  name: z.string().regex(/^\w[\w-]{0,63}$/, "a name is letters, digits, _ and -"),
  /** What the task is. A model that rewrites programs sees it only under --describe. */
  description: z.string().default(""),
  lookahead: z.enum(["sampled", "afterstate", "none"]),
  /** The hidden fields that may reach what lookahead shows a program. */
  lookaheadReveals: z.array(name).default([]),
  /** The versions of earlier files that played the same episodes. Their policies stay valid. */
  earlierVersions: z.array(z.string()).default([]),
  moves: formula,
  hideMovesLeft: z.boolean().default(false),
  start: z.string().default("return 0\n"),
  /** The program that `meta` trains by default, in the environment's directory. */
  example: z
    .string()
    .regex(/^\w[\w.-]*\.vf$/, "expected the name of a .vf file beside env.toml")
    .optional(),
  /** Parameters, as in "size=8", under which the studies also test what they have trained. */
  harder: z.array(z.string()).default([]),
  parameters: z.record(name, parameterSchema).default({}),
  constants: z.record(name, formula).default({}),
  enums: z.record(name, z.array(name).min(1)).default({}),
  action,
  fields: z.record(name, field),
  /** What later attempts can read of earlier ones, as `memory.NAME`. */
  memory: z.record(name, persistentField).default({}),
  /** Defaults for this environment's hyperparameters. */
  settings: z.record(z.string(), z.unknown()).default({}),
  view: z
    .strictObject({
      rows: formula,
      cols: formula,
      empty: symbol.optional(),
      layers: z.array(layer),
    })
    .optional(),
  /** The user's own measure of an episode, which is shown beside the return. */
  metric: z
    .strictObject({
      name: z.string().regex(/^\P{C}{1,60}$/u, "expected 1 to 60 printable characters"),
      value: formula,
    })
    .optional(),
  /** Figures of other methods, which a report shows beside a run's. */
  baselines: z
    .array(
      z.strictObject({
        name: z.string().min(1),
        /** Of the metric, or without one, of the return. */
        value: z.number(),
        /** As in "size=8". The others have their defaults. */
        parameters: z.string().default(""),
        /** The instances that it was measured on, unless they were the generator's. */
        tasks: z.string().optional(),
      }),
    )
    .default([]),
  text: textSchema.optional(),
  tasks: z
    .strictObject({
      /** The reader of its task files, in src/env/tasks/. */
      format: z.enum(["states", "sokoban", "minesweeper", "alfworld"]).default("states"),
      /** The fields that make two tasks the same. By default, all that are not transient. */
      identity: z.array(name).min(1).optional(),
      /** The field or part for each CSV column that is not named after it, or false to ignore the column. */
      columns: z.record(z.string(), z.union([z.string(), z.literal(false)])).default({}),
    })
    .prefault({}),
});

export type Manifest = z.infer<typeof manifest>;
export type ItemSpec = z.infer<typeof item>;
export type FieldSpec = Exclude<z.infer<typeof field>, { type: "stream" }>;
export type PersistentFieldSpec = z.infer<typeof persistentField>;
export type LayerSpec = z.infer<typeof layer>;

export function parseManifest(text: string, location: string): Manifest {
  const document = resolveEnums(parseToml(text, location), location);
  return validateData(
    manifest,
    document,
    location,
    "see docs/environments.md for the keys of a manifest",
  );
}

/**
 * Returns the parameters and constants that are reals only by how `text` writes them, such as `10.0`,
 * and marks those parameters as real in `manifest`.
 */
export function inferRealTypes(
  { parameters, constants }: Manifest,
  text: string,
  location: string,
): string[] {
  // In this parse, only a real is a number.
  const literals = parse(text, { integersAsBigInt: true }) as {
    parameters: Record<string, { default?: unknown }>;
    constants: Record<string, unknown>;
  };
  const realParameters: string[] = [];
  const inferredNames: string[] = [];
  const isReal = (literal: unknown, key: string): boolean =>
    typeof literal === "string"
      ? isRealFormula(literal, realParameters, `${location}: ${key}`)
      : typeof literal === "number";
  for (const [key, spec] of Object.entries(parameters)) {
    if (spec.real === undefined && !spec.names) {
      spec.real = isReal(literals.parameters[key].default, `parameters.${key}.default`);
      if (spec.real) inferredNames.push(key);
    }
    if (spec.real) realParameters.push(key);
  }
  for (const [key, value] of Object.entries(constants)) {
    const isFraction = typeof value === "number" && !Number.isInteger(value);
    if (!isFraction && isReal(literals.constants[key], `constants.${key}`)) inferredNames.push(key);
  }
  return inferredNames;
}
