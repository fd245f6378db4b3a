// Names, literals and layout that every target language shares.

import type { Json } from "../../env/states.ts";
import { formatJsonLine, sanitizeText } from "../../util/text.ts";

export const LINE_WIDTH = 100;

/** Returns `name` as an identifier that is valid in every target, and that has no helper's prefix. */
export function sanitizeName(name: string): string {
  return (
    name
      .normalize("NFKC")
      .replace(/[^\w\p{XID_Start}]/gu, "_")
      .replace(/^(?=_.|vf_|VF_|\d)/, "v") || "_"
  );
}

/** Gives each of a program's names a distinct identifier that `isReserved` does not reject. */
export function createRenamer(isReserved: (name: string) => boolean): (name: string) => string {
  const identifiers = new Map<string, string>();
  const taken = new Set<string>();
  return (name) =>
    identifiers.getOrInsertComputed(name, () => {
      let identifier = sanitizeName(name);
      // A name that needs no change must not be displaced by one that does.
      if (identifier !== name) identifier += "_";
      while (taken.has(identifier) || isReserved(identifier))
        identifier = sanitizeName(`${identifier}_`);
      taken.add(identifier);
      return identifier;
    });
}

/** Adds to `taken` and returns the first of `name`, `name2`, `name3` and so on that it lacks. */
export function allocateName(name: string, taken: Set<string>): string {
  let candidate = name;
  for (let i = 2; taken.has(candidate); i++) candidate = name + i;
  taken.add(candidate);
  return candidate;
}

export function capitalize(name: string): string {
  return name[0].toUpperCase() + name.slice(1);
}

/** An integer beyond 2^53 gets an exponent, so that no target reads it as an exact integer. */
export function formatNumber(x: number): string {
  return Math.abs(x) > Number.MAX_SAFE_INTEGER ? x.toExponential() : String(x);
}

/** Returns code for `code` plus `constant`. */
export function formatSum(code: string, constant: number): string {
  return constant === 0 ? code : `${code} ${constant < 0 ? "-" : "+"} ${Math.abs(constant)}`;
}

/** Returns a string literal for JavaScript or Python that is also safe inside a page's script element. */
export function formatString(text: string): string {
  return formatJsonLine(text).replaceAll("<", "\\u003c");
}

/** Returns the lines of a comment, with no character that could end a line comment or extend it. */
export function splitComment(text: string): string[] {
  return sanitizeText(text.replace(/\r\n?|[\u2028\u2029]/g, "\n"))
    .split("\n")
    .map((line) => line.replace(/^\s*\*(?= |$)/, "").trim())
    .map((line) => line.replace(/(\\|\?\?\/)$/, "$1."))
    .filter(Boolean);
}

export function indentLines(lines: string[], indent: string): string {
  return lines.join("\n").replace(/^(?=.)/gm, indent);
}

/** Returns `parts`, separated by spaces, as lines of up to `width` characters. A part is never split. */
export function fillLines(parts: string[], width = LINE_WIDTH): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const joined = `${lines.at(-1)} ${part}`;
    if (lines.length > 0 && joined.length <= width && !joined.includes("\n"))
      lines[lines.length - 1] = joined;
    else lines.push(part);
  }
  return lines;
}

/** Returns `items` between `open` and `close`: on one line if they fit, and otherwise on filled lines. */
export function formatGroup(open: string, items: string[], close: string, indent: string): string {
  const oneLine = items.join(", ");
  if (oneLine.length <= LINE_WIDTH && !oneLine.includes("\n")) return open + oneLine + close;
  const lines = fillLines(items.map((item) => `${item},`));
  return `${open.trimEnd()}\n${indentLines(lines, indent)}\n${close.trimStart()}`;
}

/** How a target writes data. */
export interface DataSyntax {
  literals: Record<"true" | "false", string>;
  formatList(items: string[]): string;
  formatRecord(entries: [key: string, code: string][]): string;
}

export function formatData(data: Json, syntax: DataSyntax): string {
  if (typeof data === "number") return formatNumber(data);
  if (typeof data === "boolean") return syntax.literals[`${data}`];
  if (Array.isArray(data)) return syntax.formatList(data.map((item) => formatData(item, syntax)));
  return syntax.formatRecord(
    Object.entries(data).map(([key, item]) => [key, formatData(item, syntax)]),
  );
}

/** Returns the variables in `code`, but no property, key, or word of a string or a comment. */
export function listVariables(code: string, commentMarker: string): string[] {
  const name = "[\\p{XID_Continue}$]";
  const token = `"(?:\\\\.|[^"\\\\])*"|/\\*[^]*?\\*/|${commentMarker}.*|(?:\\.|->)${name}+|(${name}+)(: |=(?!=))?`;
  return [...code.matchAll(new RegExp(token, "gu"))].flatMap(([, variable, separator]) =>
    variable && !separator ? variable : [],
  );
}

/** Returns the names in `declarations` that `code` needs, each after those that it needs itself. */
export function listDependencies(
  code: string,
  declarations: Map<string, string>,
  commentMarker: string,
): string[] {
  const visited = new Set<string>();
  const visit = (text: string): string[] =>
    listVariables(text, commentMarker).flatMap((name) => {
      const declaration = declarations.get(name);
      if (declaration === undefined || visited.has(name)) return [];
      visited.add(name);
      return [...visit(declaration), name];
    });
  return visit(code);
}
