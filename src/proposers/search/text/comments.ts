// Describes an expression in one line of English, from its structure.

import {
  type Domain,
  type Expression,
  isChangeTest,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
} from "../grammar/expression.ts";
import { toSingular } from "../grammar/inputs.ts";
import { findCodeName, findUnreachableGrid, listPointWords } from "./names.ts";

const MAX_COMMENT_LENGTH = 130;

/** Digits stand for the arguments, D for the direction, L for the items of the first argument's domain, and I for "its". */
const TEMPLATES: Partial<Record<Operator, string>> = {
  position: "I index",
  row: "its row",
  col: "its column",
  abs: "the magnitude of 0",
  square: "the square of 0",
  sqrt: "the square root of 0",
  inverse: "the inverse of one more than 0",
  sin: "the sine of 0",
  cos: "the cosine of 0",
  add: "0 plus 1",
  subtract: "0 minus 1",
  multiply: "0 times 1",
  ratio: "0 divided by 1",
  min: "the lesser of 0 and 1",
  max: "the greater of 0 and 1",
  less: "0 is less than 1",
  equal: "0 is 1",
  and: "0 and 1",
  or: "0 or 1",
  xor: "either 0 or 1 but not both",
  manhattan: "the distance from 0 to 1",
  chebyshev: "the Chebyshev distance from 0 to 1",
  euclidean: "the Euclidean distance from 0 to 1",
  same: "0 is at 1",
  sum: "the sum over L of 0",
  some: "there are L where 0",
  countRows: "the count of rows with a cell where 0",
  countCols: "the count of columns with a cell where 0",
  minOf: "the minimum over L of 0",
  maxOf: "the maximum over L of 0",
  relative: "0 as a fraction of its maximum",
  nearest: "I distance to the nearest 1",
  at: "0, at 1",
  occupied: "it has a 0",
  anyNeighbor: "it has a cell D where 0",
  allNeighbors: "in all cells D, 0",
  countNeighbors: "the count of cells D where 0",
  maxNeighbor: "the maximum D of 0",
  scan: "somewhere D, 0",
  run: "the run of cells D where 0",
  line: "the longest line of cells where 0",
  byAction: "0",
};
/** For an operation whose second argument is a constant. */
const CONSTANT_TEMPLATES: Partial<Record<Operator, string>> = {
  min: "0, but at most 1",
  max: "0, but at least 1",
};
const NEGATED_TEMPLATES: Partial<Record<Operator, string>> = {
  less: "0 is at least 1",
  equal: "0 is not 1",
  some: "there are no L where 0",
  same: "0 is not at 1",
  occupied: "it has no 0",
  anyNeighbor: "it has no cell D where 0",
  scan: "nowhere D, 0",
};
/** For an operation on the neighbours of one point, P. */
const POINT_TEMPLATES: Partial<Record<Operator, string>> = {
  anyNeighbor: "there is a cell P where 0",
  allNeighbors: "in all cells P, 0",
  countNeighbors: "the count of cells P where 0",
  maxNeighbor: "the maximum over cells P of 0",
};
/** Shorter wordings of what two templates give together. */
const IDIOMS: [RegExp, string][] = [
  [/the (sum|minimum|maximum) over ([\w.]+) of its value(?=\)|$)/g, "the $1 of $2"],
  [/it has a cell (left|right) where it /g, "the cell on its $1 "],
  [/it has a cell (above|below) where it /g, "the cell $1 it "],
  [/it has a cell (beside|around) where it /g, "a cell $1 it "],
  [/in all cells (beside|around), it /g, "every cell $1 it "],
  [/somewhere (above|below), it /g, "some cell $1 it "],
  [/^([\w.[\]]+) times ([\w.[\]]+)$/, "the product of $1 and $2"],
  [/^before\.([\w.]+)$/, "$1 before the move"],
];
const INFIX_OPERATORS = /^(add|subtract|multiply|ratio|and|or|xor)$/;
const LOOP_OPERATORS = /^(sum|some|countRows|countCols|groupSum)$/;

function selectTemplate(
  { operator, args: [first, second] }: Expression,
  isNegated: boolean,
): string | undefined {
  if (operator === "less" && first.operator === "constant")
    return isNegated ? "1 is at most 0" : "1 is more than 0";
  if (isNegated) return NEGATED_TEMPLATES[operator];
  if (operator === "multiply" && first.kind === "condition") return "1, if 0";
  if (operator === "sum" && first.kind === "condition") return "the count of L where 0";
  if (operator === "abs" && first.operator === "subtract") return undefined;
  if (operator === "minOf" || operator === "maxOf")
    return TEMPLATES[operator] + (second ? ", where 1" : "");
  if (operator === "groupSum")
    return first.kind === "condition" ? "the count of I L where 0" : "the sum over I L of 0";
  return (second?.operator === "constant" && CONSTANT_TEMPLATES[operator]) || TEMPLATES[operator];
}

/** Returns the members that lead from an item to the expression's value, such as ".next.duration". */
function findPath({ operator, args: [first, index], input }: Expression): string | undefined {
  if (input) return input.domain && !input.domain.cols ? input.member : undefined;
  const paths = operator === "gather" && index.domain ? [index, first].map(findPath) : [undefined];
  return paths.includes(undefined) ? undefined : paths.join("");
}

/** A list's item, and the members that lead from it to the item that is being described. */
interface Subject {
  item: string;
  path: string;
}

/** The item of the innermost loop. */
const LOOP_SUBJECT: Subject = { item: "it", path: "" };

function toPossessive(noun: string): string {
  return noun === LOOP_SUBJECT.item ? "its" : `${noun}'s`;
}

function formatSubject({ item, path }: Subject): string {
  return path ? `${toPossessive(item)} ${path.slice(1)}` : item;
}

class Describer {
  readonly #getName: (expression: Expression) => string | undefined;
  readonly #subject: Subject;

  constructor(getName: (expression: Expression) => string | undefined, subject = LOOP_SUBJECT) {
    this.#getName = getName;
    this.#subject = subject;
  }

  /** Below `depth`, a part is described by the name of its const, or else by its inputs. */
  describe(expression: Expression, depth: number, isNegated = false): string {
    const { operator, args, parameter } = expression;
    const [first] = args;
    if (operator === "not") return this.describe(first, depth, !isNegated);
    if (operator === "gather")
      return this.#enterItem(expression, depth).describe(first, depth, isNegated);
    if (isChangeTest(expression))
      return `${first.input?.source.replace("before.", "")} has ${isNegated === (operator === "xor") ? "not " : ""}changed`;
    const simple = this.#describeSimple(expression, depth, isNegated ? "not " : "");
    if (simple) return simple;
    if (depth <= 0)
      return (isNegated ? "not " : "") + (this.#getName(expression) ?? describeInputs(expression));
    const path = this.#describePath(expression, depth, isNegated);
    if (path) return path;
    const atPoint = operator === "at" && !isNegated && POINT_TEMPLATES[first.operator];
    if (atPoint) {
      const side = NEIGHBORHOODS[first.parameter].name
        .replace(/(left|right)$/, "$1 of")
        .replace("adjacent", "adjacent to");
      return atPoint.replace(/\b[0P]\b/g, (token) =>
        token === "P"
          ? `${side} ${this.describe(args[1], depth - 1)}`
          : this.describe(first.args[0], depth - 1),
      );
    }
    const template = selectTemplate(expression, isNegated);
    if (isNegated && !template) return `not (${this.describe(expression, depth)})`;
    if (!template)
      return `the difference between ${first.args.map((arg) => this.describe(arg, depth - 1)).join(" and ")}`;
    return template.replace(/\b[01DIL]\b/g, (token) => {
      if (token === "I") return toPossessive(formatSubject(this.#subject));
      if (token === "D") return NEIGHBORHOODS[parameter].name;
      if (token === "L") return first.domain?.cols ? "cells" : (first.domain?.source ?? "");
      const arg = args[Number(token)];
      const isInLoop = arg.domain !== expression.domain || operator === "groupSum";
      const part = (isInLoop ? new Describer(this.#getName) : this).describe(arg, depth - 1);
      const isAmbiguous = INFIX_OPERATORS.test(arg.operator)
        ? (arg.operator !== operator || /^(subtract|ratio)$/.test(operator)) &&
          !LOOP_OPERATORS.test(operator)
        : part.includes(", but ") ||
          ((!template.endsWith(token) || template.includes(" and ")) &&
            /, | where | and | over /.test(part));
      return isAmbiguous && part.includes(" ") ? `(${part})` : part;
    });
  }

  /** Describes a walking distance, or the test that there is none: of each cell, or at a point. */
  #describePath(expression: Expression, depth: number, isNegated: boolean): string | undefined {
    const [grid, point] = expression.operator === "at" ? expression.args : [expression];
    const tested = findUnreachableGrid(grid);
    if (!tested && grid.operator !== "distances") return undefined;
    const describePart = (part: Expression): string => this.describe(part, depth - 1);
    const [passable, sources] = (tested ?? grid).args;
    const origin = `where ${describePart(sources)}`.replace(
      /^where it (is at|has) (?!.* (and|where) )/,
      "",
    );
    const way = `through cells where ${describePart(passable)}`;
    return tested
      ? `${point ? describePart(point) : "it"} ${isNegated ? "can" : "cannot"} be reached from ${origin} ${way}`
      : `the walking distance from ${origin}${point ? ` to ${describePart(point)}` : ""} ${way}`;
  }

  /** Returns a describer whose subject is the item that a gather reads. */
  #enterItem({ args: [items, index] }: Expression, depth: number): Describer {
    const { source, name } = items.domain as Domain;
    const indexPath = findPath(index);
    const isRecord = listSubexpressions([items]).every(
      ({ input }) => input?.member !== "" || !input.domain,
    );
    const isChosen = index.input?.source === "action" && isRecord && source === name;
    const subject =
      indexPath && isRecord
        ? { ...this.#subject, path: this.#subject.path + indexPath }
        : {
            item: isChosen
              ? `the chosen ${toSingular(name)}`
              : `${source}[${this.describe(index, depth)}]`,
            path: "",
          };
    return new Describer(this.#getName, subject);
  }

  /** Describes what needs no template: constants, inputs, their codes and members, and points. */
  #describeSimple(expression: Expression, depth: number, negation: string): string | undefined {
    const { operator, args, parameter, input, kind, domain } = expression;
    if (operator === "constant") return String(parameter);
    const path = findPath(expression);
    if (path !== undefined) {
      const member = formatSubject({ ...this.#subject, path: this.#subject.path + path });
      if (kind !== "condition") return member === LOOP_SUBJECT.item ? "its value" : member;
      const flag = /^\.\w+$/.test(path) && path.slice(1);
      return `${flag ? formatSubject(this.#subject) : member} is ${negation}${flag || "true"}`;
    }
    if (input)
      return kind === "condition" && domain
        ? `${input.source} is ${negation}set`
        : negation + input.source;
    const codeName = findCodeName(expression);
    if (codeName)
      return `${args[0].domain?.cols ? "it" : this.describe(args[0], 0)} is ${negation}${codeName}`;
    if (operator === "point")
      return (
        listPointWords(
          expression,
          (part) =>
            part.input?.words ??
            this.describe(part, depth)
              .replace(/\.(row|col)$|'s (row|col)$/, "")
              .split(" "),
          (offset) => [String(offset)],
        ).join(" ") || "it"
      );
    return undefined;
  }
}

function describeInputs(expression: Expression): string {
  const names = listSubexpressions([expression]).flatMap(
    ({ input }) => input?.source.replace(/\.(row|col)$/, "") ?? [],
  );
  return `a ${expression.kind === "condition" ? "test" : "function"} of ${new Intl.ListFormat("en").format(new Set(names))}`;
}

/** `getName` gives the const that a part has, if any. */
export function describeExpression(
  expression: Expression,
  getName: (part: Expression) => string | undefined,
): string {
  const describer = new Describer(getName);
  const texts = [12, 5, 4, 3, 2, 1].map((depth) =>
    IDIOMS.reduce(
      (text, [pattern, idiom]) => text.replace(pattern, idiom),
      describer.describe(expression, depth),
    ),
  );
  // A description that names a const is preferred to a shorter one that only lists inputs.
  const fitting = texts.filter((each) => each.length <= MAX_COMMENT_LENGTH);
  const text =
    fitting.find((each) => !/a (function|test) of/.test(each)) ??
    (texts[0].length <= 1.5 * MAX_COMMENT_LENGTH
      ? texts[0]
      : (fitting[0] ?? describeInputs(expression)));
  if (expression.kind === "condition") return `Whether ${text}.`;
  return /^(the|for|a) /.test(text)
    ? `${text[0].toUpperCase()}${text.slice(1)}.`
    : `The value of ${text}.`;
}
