// Names an expression after its structure, or if that is too long, after its inputs and its outermost operation.

import {
  type Expression,
  isChangeTest,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
} from "../grammar/expression.ts";
import { splitWords, toSingular } from "../grammar/inputs.ts";

const MAX_NAME_LENGTH = 30;

/** Digits stand for the arguments, and D for the direction. */
const TEMPLATES: Partial<Record<Operator, string>> = {
  position: "index",
  not: "not 0",
  abs: "abs 0",
  square: "0 squared",
  sqrt: "root 0",
  inverse: "inverse 0",
  sin: "sin 0",
  cos: "cos 0",
  add: "0 plus 1",
  subtract: "0 minus 1",
  multiply: "0 times 1",
  ratio: "0 per 1",
  min: "min 0 1",
  max: "max 0 1",
  less: "0 under 1",
  equal: "0 is 1",
  and: "0 and 1",
  or: "0 or 1",
  xor: "0 unlike 1",
  manhattan: "0 1 distance",
  chebyshev: "0 1 king distance",
  euclidean: "0 1 distance",
  same: "0 at 1",
  sum: "total 0",
  some: "any 0",
  countRows: "0 rows",
  countCols: "0 cols",
  minOf: "min 1 0",
  maxOf: "max 1 0",
  relative: "relative 0",
  groupSum: "1 0",
  nearest: "nearest 1",
  at: "0 at 1",
  occupied: "0",
  anyNeighbor: "0 D",
  allNeighbors: "all 0 D",
  countNeighbors: "0 D count",
  maxNeighbor: "max 0 D",
  scan: "any 0 D",
  run: "0 run D",
  line: "0 line",
  distances: "steps from 1",
  byAction: "0",
};

/** For an operation whose second argument is a constant, which the name omits. */
const CONSTANT_TEMPLATES: Partial<Record<Operator, string>> = {
  min: "capped 0",
  max: "floored 0",
  less: "low 0",
  add: "shifted 0",
  subtract: "shifted 0",
};

// biome-ignore format: a table
const SUMMARY_NOUNS: Partial<Record<Operator, string>> = {
  abs: "gap", square: "square", sqrt: "root", inverse: "inverse", sin: "sine", cos: "cosine", add: "sum", subtract: "difference",
  multiply: "product", ratio: "ratio", relative: "ratio", min: "min", max: "max", manhattan: "distance",
  chebyshev: "distance", euclidean: "distance", nearest: "distance", distances: "steps", sum: "total",
  groupSum: "total", countRows: "rows", countCols: "cols", minOf: "min", maxOf: "max", countNeighbors: "count",
  maxNeighbor: "max", run: "run", line: "line",
};

/** Returns the name of the code that `test` compares its input with. */
export function findCodeName({
  operator,
  args: [variable, constant],
}: Expression): string | undefined {
  if (operator !== "equal" || constant.operator !== "constant") return undefined;
  return Object.entries(variable.input?.codes ?? {}).find(
    ([, code]) => code === constant.parameter,
  )?.[0];
}

/** Returns the walking distances in which `test` finds the cells that have no path. */
export function findUnreachableGrid({
  operator,
  args: [grid, limit],
}: Expression): Expression | undefined {
  const isTest =
    operator === "less" && grid.operator === "distances" && limit.operator === "constant";
  return isTest && limit.parameter === 0 ? grid : undefined;
}

function listNumberWords(value: number): string[] {
  return splitWords(String(value).replace("-", "minus ").replace(".", " point "));
}

/** Returns a coordinate less the constant that is added to it, and that constant. */
function splitOffset(coordinate: Expression): [Expression, number] {
  const {
    operator,
    args: [origin, offset],
  } = coordinate;
  if (!/^(add|subtract)$/.test(operator) || offset.operator !== "constant") return [coordinate, 0];
  return [origin, operator === "add" ? offset.parameter : -offset.parameter];
}

/** Returns the words that name a point, without "row" and "col". */
export function listPointWords(
  { args: [row, col] }: Expression,
  listPartWords: (part: Expression) => string[],
  listOffsetWords = listNumberWords,
): string[] {
  if (row.operator === "row" && col.operator === "col") return [];
  const [[rowOrigin, down], [, right]] = [row, col].map(splitOffset);
  const listSteps = (step: number, back: string, forth: string): string[] =>
    step === 0
      ? []
      : [
          ...(Math.abs(step) === 1 ? [] : listOffsetWords(Math.abs(step))),
          ...(step < 0 ? back : forth).split(" "),
        ];
  const words = listPartWords(rowOrigin).filter((word) => !["row", "x", "at"].includes(word));
  // The path of a field called `at` leaves no noun.
  const list = rowOrigin.input?.member.startsWith(".at.") ? rowOrigin.domain : undefined;
  return [
    ...listSteps(down, "above", "below"),
    ...listSteps(right, "left of", "right of"),
    ...words,
    ...(list ? splitWords(toSingular(list.name)) : []),
  ];
}

function listWords(expression: Expression): string[] {
  const { operator, args, parameter, input } = expression;
  const [first, second] = args;
  const codeName = findCodeName(expression);
  if (codeName)
    return [
      ...(first.domain
        ? []
        : first.input?.source === "action"
          ? ["plays"]
          : (first.input?.words ?? [])),
      ...splitWords(codeName),
    ];
  if (input) return input.words;
  const test = operator === "not" ? first : expression;
  if (isChangeTest(test)) {
    const field = test.args[0].input?.words.filter((word) => word !== "old") ?? [];
    return [
      ...field,
      (test === expression) === (test.operator === "xor") ? "changed" : "unchanged",
    ];
  }
  if (operator === "constant") return listNumberWords(parameter);
  if (operator === "same" && first.domain?.cols) return listWords(second);
  if (operator === "at" && first.operator === "distances")
    return [...listWords(first.args[1]), "to", ...listWords(second), "steps"];
  if (findUnreachableGrid(expression)) return ["unreachable"];
  if (operator === "at" && findUnreachableGrid(first)) return [...listWords(second), "unreachable"];
  if (operator === "point") return listPointWords(expression, listWords);
  if (operator === "gather") {
    if (second.operator === "constant") return [...listWords(first), ...listWords(second)];
    const owner = second.input?.source === "action" ? [] : listWords(second);
    const words = listWords(first);
    const item =
      first.input?.member && owner.length === 0
        ? splitWords(toSingular(first.domain?.name ?? ""))
        : [];
    return [...new Set([...owner, ...item, ...words])];
  }
  if (operator === "abs" && first.operator === "subtract") {
    if (first.args[1].operator === "constant") return [...listWords(first.args[0]), "deviation"];
    const [a, b] = first.args.map(listWords);
    return [...a.filter((word) => !b.includes(word)), ...b, "gap"];
  }
  const constantTemplate =
    args.some((arg) => arg.operator === "constant") &&
    (first.operator === "constant" ? "high 1" : CONSTANT_TEMPLATES[operator]);
  const isGated = operator === "multiply" && first.kind === "condition";
  const isCount = operator === "sum" && first.kind === "condition";
  const template = isGated
    ? "1 if 0"
    : isCount
      ? "0 count"
      : constantTemplate || TEMPLATES[operator];
  return (template ?? operator).split(" ").flatMap((token) => {
    if (token === "D") return splitWords(NEIGHBORHOODS[parameter].name);
    if (!/\d/.test(token)) return token;
    return args[Number(token)] ? listWords(args[Number(token)]) : [];
  });
}

function toCamelCase(words: string[]): string {
  const name = words
    .map((word, i) => (i === 0 ? word : word[0].toUpperCase() + word.slice(1)))
    .join("");
  return /^\p{L}/u.test(name) ? name : `value${name}`;
}

function getSummaryNoun({ operator, args, kind, domain }: Expression): string {
  if (kind === "condition") return domain ? "cells" : "test";
  if (/^(sum|groupSum)$/.test(operator) && args[0].kind === "condition") return "count";
  if (operator === "multiply" && args[0].kind === "condition") return getSummaryNoun(args[1]);
  return SUMMARY_NOUNS[operator] ?? (args.length > 0 ? getSummaryNoun(args[0]) : "value");
}

/** Yields names from the best to the worst, without end. */
export function* listNames(expression: Expression): Generator<string> {
  const fullName = toCamelCase(listWords(expression));
  if (fullName.length <= MAX_NAME_LENGTH) yield fullName;
  const parts = listSubexpressions([expression]);
  const negated = parts.flatMap(({ operator, args }) => (operator === "not" ? args : []));
  const nouns = parts.flatMap((part) => {
    const direction = /Neighbor|scan|run/.test(part.operator)
      ? NEIGHBORHOODS[part.parameter].name
      : undefined;
    const isSubject = part.input && !["category", "index"].includes(part.kind);
    const noun =
      findCodeName(part) ?? direction ?? (isSubject ? part.input?.words.join(" ") : undefined);
    if (!noun) return [];
    const words = splitWords(noun).filter(
      (word, i) => word !== "at" && (i === 0 || !["row", "col"].includes(word)),
    );
    return (
      [...(negated.includes(part) ? [direction ? "none" : "not"] : []), ...words].join(" ") || []
    );
  });
  const distinct = [...new Set(nouns)];
  const summarize = (count: number): string =>
    toCamelCase([
      ...new Set([...splitWords(distinct.slice(0, count).join(" ")), getSummaryNoun(expression)]),
    ]);
  yield* [3, 2, 1].map(summarize).filter((name) => name.length <= MAX_NAME_LENGTH - 4);
  yield* [fullName, summarize(distinct.length)].filter(
    (name) => name.length <= MAX_NAME_LENGTH + 10,
  );
  for (let i = 2; ; i++) yield `${summarize(1)}${i}`;
}
