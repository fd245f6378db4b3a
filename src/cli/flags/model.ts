// The flags that choose a model and cap its spend, for every command that calls one.

import type { Options } from "yargs";
import { MODEL_OPTIONS } from "../../llm/flags.ts";
import type { ModelOptions, ProviderOptions } from "../../llm/index.ts";
import { parsePrice } from "../../llm/prices.ts";
import { maskCommand } from "../../llm/secrets.ts";
import { UserError } from "../../util/errors.ts";
import { parseNumberFlag } from "../command.ts";

export type ModelFlag = "llm" | keyof typeof MODEL_OPTIONS;
/** The text of each flag, by name. */
export type ModelFlagValues = Partial<Record<ModelFlag, string>>;

const HELP: Record<ModelFlag, [describe: string, defaultDescription?: string]> = {
  llm: ["claude[:MODEL], openai:MODEL, command:SHELL or manual:DIR"],
  "base-url": ["The model's server, such as http://127.0.0.1:8080/v1", "the provider's"],
  "api-key-env": ["The variable that holds that server's key"],
  effort: ["Reasoning effort: low, medium, high, xhigh or max"],
  "max-calls": ["Cap on calls, failed ones included", "100"],
  "max-tokens": ["Cap on input and output tokens together"],
  "max-cost": ["Cap on cost, in dollars"],
  price: ["IN,OUT: dollars per million tokens", "the list price"],
  "max-reply-tokens": ["Limit on one reply, thinking included", "16000"],
  "llm-retries": ["Further attempts after a failed call", "3"],
  "llm-timeout": ["Seconds for one attempt", "900"],
  "llm-stall": ["Seconds that a server may send nothing", "120, or 300 for openai"],
};
const FLAG_NAMES = Object.keys(HELP) as ModelFlag[];

export const MODEL_FLAGS: Record<string, Options> = Object.fromEntries(
  Object.entries(HELP).map(([name, [describe, defaultDescription]]) => [
    name,
    { type: "string", describe, defaultDescription, group: "Model:" },
  ]),
);

export function readModelFlags(getText: (name: string) => string | undefined): ModelFlagValues {
  return Object.fromEntries(
    FLAG_NAMES.map((name) => [name, getText(name)]).filter(([, value]) => value !== undefined),
  );
}

/** The model flags among the arguments that a run stored. */
export function parseStoredModelFlags(storedArguments: unknown): ModelFlagValues {
  const texts = Array.isArray(storedArguments) ? storedArguments.map(String) : [];
  return readModelFlags((name) =>
    texts.find((_, i) => i % 2 === 1 && texts[i - 1] === `--${name}`),
  );
}

/** Returns `flags` as arguments for printing. A command line is masked. */
export function formatModelFlags(flags: ModelFlagValues): string[] {
  return FLAG_NAMES.flatMap((name) =>
    flags[name] === undefined ? [] : [`--${name}`, maskCommand(flags[name])],
  );
}

/** Returns undefined if no model is named. The library checks the numbers. */
export function parseModelFlags(
  flags: ModelFlagValues,
): { spec: string; options: ProviderOptions & ModelOptions } | undefined {
  if (flags.llm === undefined) {
    const [unusedFlag] = formatModelFlags(flags);
    if (unusedFlag)
      throw new UserError(`${unusedFlag} has no effect without --llm`, {
        help: "name a model with --llm, or leave it out",
      });
    return undefined;
  }
  const entries = Object.entries(MODEL_OPTIONS).flatMap(
    ([name, { option, unit }]): [string, unknown][] => {
      const text = flags[name as ModelFlag];
      if (text === undefined) return [];
      if (unit === "text") return [[option, text]];
      if (unit === "price") return [[option, parsePrice(text)]];
      const amount = parseNumberFlag(name === "max-cost" ? text.replace(/^\$/, "") : text);
      if (typeof amount !== "number")
        throw new UserError(`--${name} cannot be ${JSON.stringify(text)}`, {
          help: "give a plain number",
        });
      return [[option, unit === "seconds" ? amount * 1000 : amount]];
    },
  );
  return { spec: flags.llm, options: Object.fromEntries(entries) };
}
