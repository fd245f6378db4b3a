// Source text with its operator precedence, so that parentheses appear only where they are needed.

export interface Code {
  text: string;
  precedence: number;
  /** The parts of `condition ? value : 0`. */
  gate?: { condition: Operand; value: Operand };
}

// biome-ignore format: from the loosest binding to the tightest
const PRECEDENCES = {
  "?": 1, "||": 2, "&&": 3, "==": 4, "!=": 4, "<": 4, ">": 4, "<=": 4, ">=": 4,
  "+": 5, "-": 5, "*": 6, "/": 6, "**": 7,
};
const UNARY = 6.5;
const ATOM = 9;

export type Operand = Code | string | number;

export function toCode(value: Operand): Code {
  if (typeof value === "object") return value;
  return { text: String(value), precedence: typeof value === "number" && value < 0 ? UNARY : ATOM };
}

function formatOperand(value: Operand, minPrecedence: number): string {
  const { text, precedence } = toCode(value);
  return precedence < minPrecedence ? `(${text})` : text;
}

export function formatBinary(a: Operand, operator: keyof typeof PRECEDENCES, b: Operand): Code {
  if ((operator === "+" || operator === "-") && /^-[\d.]+$/.test(toCode(b).text))
    return formatBinary(a, operator === "+" ? "-" : "+", toCode(b).text.slice(1));
  const precedence = PRECEDENCES[operator];
  const isLogical = operator === "&&" || operator === "||";
  const isChainable = precedence !== PRECEDENCES["=="] && operator !== "**";
  const left = formatOperand(a, precedence + Number(!isChainable));
  return {
    text: `${left} ${operator} ${formatOperand(b, precedence + Number(!isLogical))}`,
    precedence,
  };
}

export function formatNegation(condition: Code): Code {
  return { text: `!${formatOperand(condition, UNARY)}`, precedence: UNARY };
}

export function formatConditional(condition: Operand, whenTrue: Operand, whenFalse: Operand): Code {
  const precedence = PRECEDENCES["?"];
  const inner = whenFalse === 0 ? toCode(whenTrue).gate : undefined;
  if (inner)
    return formatConditional(formatBinary(condition, "&&", inner.condition), inner.value, 0);
  const gate = whenFalse === 0 ? { condition, value: whenTrue } : undefined;
  const [test, first] = [condition, whenTrue].map((each) => formatOperand(each, precedence + 1));
  return { text: `${test} ? ${first} : ${toCode(whenFalse).text}`, precedence, gate };
}

export function formatCall(name: string, ...args: Operand[]): Code {
  return toCode(`${name}(${args.map((arg) => toCode(arg).text).join(", ")})`);
}
