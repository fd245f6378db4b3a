// Parses source text to a JavaScript AST. syntax.ts restricts the AST to the language.

import { type Comment, type ObjectExpression, type Program, parse } from "acorn";
import { CompileError, type Span, type SpanDiagnostic, throwCompileError } from "../diagnostics.ts";
import { LIMITS } from "../limits.ts";

type ParseError = SyntaxError & { pos: number };

export interface ParsedSource {
  /** Without the statement of initial weights. */
  tree: Program;
  comments: Comment[];
  initialWeights?: { statement: Span; object: ObjectExpression };
}

/** Whitespace and comments. They match in only one way, and their count bounds the backtracking stack. */
const TRIVIA = String.raw`(?:\s+(?!\s)|//.*(?!.)|/\*[^*]*\*+(?:[^*/][^*]*\*+)*/){0,${LIMITS.sourceBytes}}`;

/** Matches a text that starts with initial weights, up to their opening brace. Group 1 is what precedes them. */
export const WEIGHTS_STATEMENT = new RegExp(
  String.raw`^(${TRIVIA})const\b${TRIVIA}w${TRIVIA}=${TRIVIA}\{`,
);

export const FLOOR_DIVISION_ERROR = {
  code: "floor-division",
  message: "// starts a comment, so this does not divide",
  help: "write floor(a / b) for floor division, or /* ... */ for a comment",
};

export function parseSource(text: string): ParsedSource {
  const weightsStart = WEIGHTS_STATEMENT.exec(text.slice(0, LIMITS.sourceBytes))?.[1].length ?? -1;
  const weightsLength = weightsStart < 0 ? 0 : text.indexOf("}", weightsStart) - weightsStart;
  if (text.length - Math.max(0, weightsLength) > LIMITS.sourceBytes) {
    const message = `the program is over the limit of ${LIMITS.sourceBytes} characters`;
    throwCompileError({ start: 0, end: 1 }, "too-large", message, "shorten it");
  }
  const comments: Comment[] = [];
  const tree = tryParsing(text, comments);
  if (!(tree instanceof SyntaxError))
    return { tree, comments, initialWeights: takeInitialWeights(tree) };
  // In `abs(d // 2)` the comment hides a bracket, and the parser gets further if it is a division.
  const division = comments
    .filter((comment) => followsOperand(text, comment))
    .slice(-LIMITS.errors)
    .find(({ start }) => {
      const retry = tryParsing(`${text.slice(0, start)}/ ${text.slice(start + 2)}`, []);
      return !(retry instanceof SyntaxError) || retry.pos > tree.pos;
    });
  throw new CompileError(
    division ? { span: division, ...FLOOR_DIVISION_ERROR } : explainSyntaxError(text, tree),
  );
}

/** Removes the first statement from `tree` and returns it, if it is `const w = {...}`. */
function takeInitialWeights({ body }: Program): ParsedSource["initialWeights"] {
  const [statement] = body;
  if (statement?.type !== "VariableDeclaration" || statement.kind !== "const") return undefined;
  const [{ id, init }, other] = statement.declarations;
  if (other || id.type !== "Identifier" || id.name !== "w" || init?.type !== "ObjectExpression")
    return undefined;
  body.shift();
  return { statement, object: init };
}

/** Returns true for a line comment that directly follows a name, a number or a closing bracket. */
export function followsOperand(text: string, { type, start }: Comment): boolean {
  const pattern = /(?<=[\p{ID_Continue}$)\]][ \t]*)/uy;
  pattern.lastIndex = start;
  return type === "Line" && pattern.test(text);
}

function tryParsing(text: string, onComment: Comment[]): Program | ParseError {
  try {
    return parse(text, {
      ecmaVersion: 2022,
      sourceType: "module",
      allowReturnOutsideFunction: true,
      onComment,
    });
  } catch (error) {
    if (error instanceof SyntaxError && "pos" in error) return error as ParseError;
    throw error;
  }
}

function explainSyntaxError(text: string, error: ParseError): SpanDiagnostic {
  const isAtEnd = error.pos >= text.trimEnd().length;
  // After a #, acorn points at the character that cannot start a private name.
  const offset = error.pos - Number(text[error.pos - 1] === "#");
  const start = isAtEnd ? Math.max(0, text.trimEnd().length - 1) : offset;
  const span = { start, end: start + 1 };
  const cause =
    text[start] === "#" ? "Unexpected token" : error.message.replace(/ \(\d+:\d+\)$/, "");
  if (/stack/.test(cause))
    return {
      span,
      code: "too-deep",
      message: TOO_DEEP_MESSAGE,
      help: "name inner parts with const",
    };
  if (isAtEnd) {
    const help = "close the open bracket or finish the expression";
    return { span, code: "syntax", message: "the program ends too early", help };
  }
  const token = /^(\w{1,40}|\*\*|\S)/.exec(text.slice(start, start + 40))?.[0];
  const message =
    cause === "Unexpected token" && token
      ? `"${token}" was not expected here`
      : cause[0].toLowerCase() + cause.slice(1);
  return { span, code: "syntax", message, help: getSyntaxErrorHelp(cause, text, start) };
}

export const TOO_DEEP_MESSAGE = `this is nested more than ${LIMITS.nesting} levels deep`;

function getSyntaxErrorHelp(cause: string, text: string, offset: number): string {
  const rest = text.slice(offset);
  if (/already been declared/.test(cause)) return "give each const a different name";
  if (/template/.test(cause) || text.includes("```"))
    return "remove the ``` fence lines, and keep only the program";
  if (rest.startsWith("**"))
    return "JavaScript requires brackets here: write -(x ** 2) or (-x) ** 2";
  if (rest.startsWith("#")) return "start comments with //";
  if (/^(and|or|not)\b/.test(rest)) return "write &&, || and ! for and, or and not";
  if (/^[^\0-\x7f]/.test(rest)) return 'retype this character in plain ASCII, as in - * <= or "';
  if (/^[A-Z]/.test(/\S+\s+$/.exec(text.slice(Math.max(0, offset - 40), offset))?.[0] ?? "")) {
    return "keywords are lower case, and a title or note needs // in front";
  }
  return "a program is lines of `const name = expression`, then `return expression`; look for a missing bracket, comma or operator";
}
