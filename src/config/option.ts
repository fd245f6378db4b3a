// The zod types of options, and how a value from a flag, a file or the library is checked against one.

import * as z from "zod";
import { UserError } from "../util/errors.ts";
import { suggestName } from "../util/suggest.ts";
import { quoteValue } from "../util/text.ts";
import { toFlagName } from "./names.ts";

type ValueSchema = z.ZodNumber | z.ZodBoolean | z.ZodEnum | z.ZodString;
export type OptionSchema = z.ZodDefault<ValueSchema> | z.ZodOptional<ValueSchema>;
export type OptionShape = Record<string, OptionSchema>;

/** An option's schema as plain data, for --help and for the limits that an export carries. */
export interface OptionInfo {
  type: "integer" | "number" | "boolean" | "choice" | "names";
  help: string;
  /** For an option with no fixed default, a description of what applies. */
  default?: number | boolean | string;
  min: number;
  max: number;
  choices?: string[];
}

type Range = [min: number, max: number];

export function defineNumber([min, max]: Range, help = ""): z.ZodNumber {
  return z.number().min(min).max(max).describe(help);
}

export function defineInteger(range: Range, help = ""): z.ZodNumber {
  return defineNumber(range).int().describe(help);
}

export function defineBoolean(help: string): z.ZodBoolean {
  return z.boolean().describe(help);
}

/** Names that are separated by commas or spaces. A file or the library may give an array instead. */
export function defineNames(help: string): z.ZodOptional<z.ZodString> {
  return z.string().describe(help).optional();
}

export function splitNames(text = ""): string[] {
  return text.split(/[\s,;]+/).filter(Boolean);
}

/** The first of `choices` is the default. */
export function defineChoice<const T extends string>(choices: readonly [T, ...T[]], help: string) {
  return z
    .enum(choices)
    .describe(help)
    .default(choices[0] as never);
}

export function describeOption(option: OptionSchema): OptionInfo {
  const schema = option.unwrap();
  const info = {
    help: schema.description ?? "",
    default: option.parse(undefined) ?? option.description,
    min: -Infinity,
    max: Infinity,
  };
  if (schema.type === "boolean") return { ...info, type: "boolean" };
  if (schema.type === "string") return { ...info, type: "names" };
  if (schema.type === "enum")
    return { ...info, type: "choice", choices: schema.options.map(String) };
  return {
    ...info,
    type: schema.isInt ? "integer" : "number",
    min: schema.minValue ?? info.min,
    max: schema.maxValue ?? info.max,
  };
}

/** Converts text, as a command line has it, to a value of `type`. */
function convertText(text: string, type: ValueSchema["type"]): unknown {
  if (type === "number") return text ? Number(text.replace(/(?<=\d)_(?=\d)/g, "")) : text;
  return type === "boolean" && /^(true|false)$/.test(text) ? text === "true" : text;
}

/** Returns `value` as the option's type, or the default if it is undefined. `location` names it in the error. */
export function parseOption<T extends OptionSchema>(
  option: T,
  value: unknown,
  location: string,
): z.output<T> {
  const valueType = option.unwrap().type;
  let converted = value;
  if (valueType === "string") {
    if (Array.isArray(value) && value.every((name) => typeof name === "string"))
      converted = value.join(",");
  } else if (typeof value === "string")
    converted = convertText(value.trim().toLowerCase(), valueType);
  const result = option.safeParse(converted);
  if (result.success) return result.data as z.output<T>;
  const { type, min, max, choices } = describeOption(option);
  const range = Number.isFinite(min) ? ` from ${min} to ${max}` : "";
  const expected = {
    integer: `an integer${range}`,
    number: `a number${range}`,
    names: "names, separated by commas",
  }[type as string];
  const text = typeof value === "string" ? value : quoteValue(value);
  throw new UserError(`${location} cannot be ${quoteValue(value)}`, {
    help: choices ? suggestName(text, choices) : `give ${expected ?? "true or false"}`,
  });
}

/** Returns the options of `schema`, checked and with their defaults, and the other keys of `options`. */
export function extractOptions<Shape extends OptionShape, Options extends object>(
  schema: z.ZodObject<Shape>,
  options: Options,
): [z.output<z.ZodObject<Shape>>, Omit<Options, keyof Shape>] {
  const others = { ...options } as Record<string, unknown>;
  const entries = Object.entries(schema.shape).map(([name, option]) => {
    const value = parseOption(option, others[name] ?? undefined, `--${toFlagName(name)}`);
    delete others[name];
    return [name, value];
  });
  return [Object.fromEntries(entries), others as Omit<Options, keyof Shape>];
}
