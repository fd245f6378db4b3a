// Reads JSON and TOML that users wrote, with errors that give the location and the cause.

import { parse, TomlError } from "smol-toml";
import { getErrorMessage, UserError } from "./errors.ts";
import { iterateLines } from "./files.ts";

export function parseJson(
  text: string,
  location: string,
  help: string,
  reviver?: (key: string, value: unknown) => unknown,
): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch (error) {
    const position = /at position (\d+)/.exec(getErrorMessage(error));
    const lines = text.slice(0, Number(position?.[1] ?? text.length)).split("\n");
    const line = text.includes("\n") && position ? `:${lines.length}` : "";
    throw new UserError(`${location}${line} is not valid JSON: ${getErrorMessage(error)}`, {
      help,
    });
  }
}

/** Splits JSON lines, or one JSON array of objects. Each yielded function parses one value, or throws. */
export function* splitJson<T>(
  text: string,
  path: string,
  help: string,
  parseValue: (value: unknown, location: string) => T,
): Generator<() => T> {
  const json = text.replace(/(?<=^|\n)[^\S\n]*(#|\/\/|```)[^\n]*/g, "");
  if (/^\s*\[\s*\{/.test(json)) {
    for (const [i, value] of (parseJson(json, path, help) as unknown[]).entries())
      yield () => parseValue(value, `${path}, item ${i + 1}`);
    return;
  }
  for (const line of iterateLines(json)) {
    const location = `${path}:${line.number}`;
    yield () => parseValue(parseJson(line.text, location, help), location);
  }
}

/** Keyed by a character on the invalid line that is easy to overlook. */
const TOML_HINTS: Record<string, string> = {
  "\\": "write a path with / between its parts, or in 'single quotes'",
  "\u00a0": "this line has a no-break space, as text from a web page may; retype its spaces",
  "": 'write key = value, with text in "straight quotes", a point for decimals and # before comments',
};

export function parseToml(text: string, location: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The message quotes the lines around the error, however long they are.
    const message = error.message.trimEnd().replace(/^(.{200}).+/gm, "$1...");
    const suspect = /\\|\u00a0/.exec(text.split("\n", error.line).at(-1) ?? "")?.[0];
    throw new UserError(`${location}:${error.line}:${error.column}: ${message}`, {
      help: TOML_HINTS[suspect ?? ""],
    });
  }
}

/** True for an object that is neither an array nor a TOML date. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)
  );
}
