// Formats text for printing. What comes from users and models is made safe.

/** Replaces control and direction-changing characters, except tabs and line feeds. */
export function sanitizeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, "\uFFFD");
}

/** Returns JSON that is safe for a terminal. `JSON.stringify` escapes only the C0 controls. */
export function formatJsonLine(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const MAX_QUOTED_LENGTH = 60;

/** Returns the start of a value in JSON, however large or deep it is. */
export function quoteValue(value: unknown): string {
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  let partCount = 0;
  const text = String(
    JSON.stringify(value, (_, part) => (partCount++ < MAX_QUOTED_LENGTH ? part : null)),
  );
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
}
