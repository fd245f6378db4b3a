// Compile errors and runtime errors of a program, as data and as text.

import { UserError } from "../util/errors.ts";
import { sanitizeText } from "../util/text.ts";

export interface Span {
  start: number;
  end: number;
}

/** A diagnostic whose location is still a character range. */
export interface SpanDiagnostic {
  code: string;
  message: string;
  help: string;
  span: Span;
}

export interface Diagnostic {
  code: string;
  message: string;
  help: string;
  /** `line` and `column` count from 1. */
  line: number;
  column: number;
  /** The formatted diagnostic, with an underlined excerpt of the source. */
  text: string;
}

export interface Source {
  text: string;
  /** The file name that diagnostics show. */
  name: string;
  /**
   * True for a program that has been trained. It keeps JavaScript's reading of `a < b < c` and `//`, and
   * need not be trainable from zero weights.
   */
  isStored?: boolean;
}

const EXCERPT_WIDTH = 100;

export function resolveDiagnostic(diagnostic: SpanDiagnostic, source: Source): Diagnostic {
  const { code, help, span } = diagnostic;
  const message = sanitizeText(diagnostic.message);
  const precedingLines = source.text.slice(0, span.start).split(/\r\n?|\n/);
  const line = precedingLines.length;
  const prefix = precedingLines[line - 1];
  const suffix = source.text.slice(span.start).split(/\r|\n/, 1)[0];
  const shownPrefix = prefix.length > EXCERPT_WIDTH / 2 + 30 ? `...${prefix.slice(-40)}` : prefix;
  const suffixWidth = Math.max(20, EXCERPT_WIDTH - shownPrefix.length);
  const excerpt =
    shownPrefix + (suffix.length > suffixWidth ? `${suffix.slice(0, suffixWidth)}...` : suffix);
  const carets = "^".repeat(
    Math.max(1, Math.min(span.end - span.start, suffix.length, suffixWidth)),
  );
  const margin = " ".repeat(String(line).length);
  const text = [
    `error[${code}]: ${message}`,
    `  ${source.name}:${line}:${prefix.length + 1}`,
    `  ${line} | ${excerpt.replaceAll("\t", " ")}`,
    `  ${margin} | ${" ".repeat(shownPrefix.length)}${carets}`,
    `  help: ${help}`,
  ].join("\n");
  return { code, message, help, line, column: prefix.length + 1, text: sanitizeText(text) };
}

/** A program failed to compile, or failed a runtime check. */
export class ProgramError extends UserError {
  override name = "ProgramError";
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[], omittedCount = 0) {
    const footer = omittedCount > 0 ? [`and ${omittedCount} more; fix these first`] : [];
    super([...diagnostics.map((diagnostic) => diagnostic.text), ...footer].join("\n\n"));
    this.diagnostics = diagnostics;
  }
}

/** Returns the result of `callback`, or undefined if it throws a ProgramError. */
export function catchProgramError<T>(callback: () => T): T | undefined {
  try {
    return callback();
  } catch (error) {
    if (error instanceof ProgramError) return undefined;
    throw error;
  }
}

/** Thrown inside the compiler to abandon one expression. It is no Error, as stack traces are slow. */
export class CompileError {
  /** Undefined if the cause has already been reported. */
  readonly diagnostic: SpanDiagnostic | undefined;
  /** True if the rest of the program must not be checked. */
  readonly isFatal: boolean;

  constructor(diagnostic?: SpanDiagnostic, isFatal = false) {
    this.diagnostic = diagnostic;
    this.isFatal = isFatal;
  }
}

export function throwCompileError(span: Span, code: string, message: string, help: string): never {
  throw new CompileError({ span, code, message, help });
}
