// Writes expressions as consts of the language. A part that is used twice gets a const of its own.

import type { Constant } from "../../../dsl/frontend/source-edits.ts";
import type { ExpressionBuilder } from "../grammar/builder.ts";
import {
  AXES,
  DIRECTIONS,
  type Direction,
  type Domain,
  type Expression,
  getMinDivisor,
  type Input,
  isInside,
  isSimpleTest,
  listSubexpressions,
  NEIGHBORHOODS,
} from "../grammar/expression.ts";
import {
  type Code,
  formatBinary,
  formatCall,
  formatConditional,
  formatNegation,
  type Operand,
  toCode,
} from "./code.ts";
import { describeExpression } from "./comments.ts";
import { listNames } from "./names.ts";

export interface WriterOptions {
  builder: ExpressionBuilder;
  /** The environment's constants, among which are the names of codes. */
  constants: Record<string, number>;
  takenNames: Iterable<string>;
  /** Whether even a declared index is checked against its list's length. */
  guardsIndices: boolean;
}

/** The item or cell at which an expression is written. */
interface Binding {
  /** The source text of the item, or of the point. */
  item: string;
  index?: Code;
  /** The index, if it is a scalar that needs no guard. */
  scalarIndex?: Expression;
  mayBeOutside?: boolean;
}

const MIN_SHARED_SIZE = 3;
const SYMBOLS = { add: "+", subtract: "-", and: "&&", or: "||", xor: "!=" } as const;

function needsIndex({ operator, args, domain }: Expression): boolean {
  if (operator === "position" || operator === "groupSum") return true;
  return args
    .slice(operator === "gather" ? 1 : 0)
    .some((arg) => arg.domain === domain && needsIndex(arg));
}

export class SourceWriter {
  /** In the order of their definitions. */
  readonly constants: Constant[] = [];
  readonly #options: WriterOptions;
  readonly #takenNames: Set<string>;
  readonly #names = new Map<Expression, string>();
  readonly #shared = new Set<Expression>();
  readonly #terms: Set<Expression>;
  #variables: string[] = [];

  /** `terms` are all that the caller will define. */
  constructor(terms: Expression[], options: WriterOptions) {
    this.#options = options;
    this.#takenNames = new Set(options.takenNames);
    this.#terms = new Set(terms);
    const used = new Set(terms);
    for (const { args, domain } of listSubexpressions(terms))
      for (const arg of new Set(args)) {
        const isLarge = arg.size >= MIN_SHARED_SIZE;
        // A read through an index that may name no item has a guard, which is long.
        const isGuarded =
          !arg.domain &&
          arg.operator === "gather" &&
          arg.args[0].operator === "gather" &&
          arg.args[0].args[1].min < 0;
        if (isGuarded && arg.kind !== "index") this.#shared.add(arg);
        if (
          !arg.domain &&
          arg.kind !== "point" &&
          ((this.#terms.has(arg) && !arg.input) || (isLarge && (used.has(arg) || domain)))
        )
          this.#shared.add(arg);
        used.add(arg);
      }
  }

  /** Defines a const for `expression` unless it has one, and returns its name. */
  define(
    expression: Expression,
    write = (): string => this.#writeOperation(expression).text,
  ): string {
    return this.#names.getOrInsertComputed(expression, () => {
      const outerVariables = this.#variables;
      this.#variables = [];
      const text = write();
      this.#variables = outerVariables;
      if (/^[\w$]+$/.test(text) && expression.input) return text;
      const name = listNames(expression).find((each) => !this.#takenNames.has(each)) as string;
      this.#takenNames.add(name);
      const comment = this.#terms.has(expression)
        ? describeExpression(expression, (part) => this.#names.get(part))
        : undefined;
      this.constants.push({ name, expression: text, comment });
      return name;
    });
  }

  #writeFunction(initial: string, writeBody: (variable: string) => Operand): string {
    const variable = [initial, ..."qrstuvabcdefgh"].find(
      (name) =>
        /^[a-z]$/.test(name) && !this.#takenNames.has(name) && !this.#variables.includes(name),
    ) as string;
    this.#variables.push(variable);
    const { text } = toCode(writeBody(variable));
    this.#variables.pop();
    return `${variable} => ${text}`;
  }

  /** Returns the list to loop over, and a function of its items for each of `bodies`. */
  #writeLoop(
    domain: Domain,
    bodies: Expression[],
  ): [string, (write: (binding: Binding) => Operand) => string] {
    const { source, name, cols } = domain;
    if (cols)
      return [`cells(${source})`, (write) => this.#writeFunction("p", (item) => write({ item }))];
    if (!bodies.some(needsIndex))
      return [source, (write) => this.#writeFunction(name[0], (item) => write({ item }))];
    return [
      `range(${source}.length)`,
      (write) =>
        this.#writeFunction("i", (i) => write({ item: `${source}[${i}]`, index: toCode(i) })),
    ];
  }

  #writeCellFunction(x: Expression, mayBeOutside = false): string {
    return this.#writeFunction("p", (item) => this.#write(x, { item, mayBeOutside }));
  }

  #write(expression: Expression, binding?: Binding): Code {
    if (this.#shared.has(expression)) return toCode(this.define(expression));
    const { domain, input, operator, kind } = expression;
    const isRead =
      domain &&
      binding?.mayBeOutside &&
      !input &&
      operator !== "distances" &&
      !isSimpleTest(expression);
    if (!isRead) return this.#writeOperation(expression, binding);
    const grid = this.define(
      expression,
      () => formatCall("mapGrid", domain.source, this.#writeCellFunction(expression)).text,
    );
    const cell = formatCall("at", grid, binding.item);
    return kind === "condition" ? formatBinary(cell, "==", 1) : cell;
  }

  #writeInput({ source, member, domain, kind }: Input, binding?: Binding): Code {
    if (!domain || !binding) return toCode(source);
    if (!domain.cols) return toCode(binding.item + member);
    const cell = formatCall("at", source, binding.item);
    return kind === "condition" ? formatBinary(cell, "==", 1) : cell;
  }

  #writeComparison(
    { operator, args: [a, b] }: Expression,
    binding: Binding | undefined,
    isNegated: boolean,
  ): Code {
    const [left, right] = [a, b].map((arg) => this.#write(arg, binding));
    if (operator === "less")
      return a.operator === "constant"
        ? formatBinary(right, isNegated ? "<=" : ">", left)
        : formatBinary(left, isNegated ? ">=" : "<", right);
    let variable = a;
    while (variable.operator === "gather" || variable.operator === "at")
      variable = variable.args[0];
    const codeName = Object.keys(variable.input?.codes ?? {})
      .map((name) => name.toUpperCase())
      .find((name) => b.operator === "constant" && this.#options.constants[name] === b.parameter);
    return formatBinary(left, isNegated ? "!=" : "==", codeName ?? right);
  }

  #writeGather({ args: [x, index], kind }: Expression, binding?: Binding): Code {
    const { source, capacity, length } = x.domain as Domain;
    const isTrusted =
      index.kind === "index" && !length?.dependsOnAction && !this.#options.guardsIndices;
    const mayOverflow = index.max >= capacity || (length && !isTrusted);
    const scalar = index.domain
      ? this.#options.builder.build("gather", [index, binding?.scalarIndex])
      : index;
    const key = scalar?.args.length ? toCode(this.define(scalar)) : this.#write(index, binding);
    const scalarIndex = mayOverflow || index.min < 0 ? undefined : scalar;
    const item = this.#write(x, { item: `${source}[${key.text}]`, index: key, scalarIndex });
    const guards = [
      ...(index.min < 0 ? [formatBinary(key, ">=", 0)] : []),
      ...(mayOverflow ? [formatBinary(key, "<", `${source}.length`)] : []),
    ];
    if (guards.length === 0) return item;
    const isValid = guards.reduce((a, b) => formatBinary(a, "&&", b));
    return kind === "condition"
      ? formatBinary(isValid, "&&", item)
      : formatConditional(isValid, item, 0);
  }

  #writeNeighbors({ operator, args: [x], parameter }: Expression, { item }: Binding): Code {
    const { directions } = NEIGHBORHOODS[parameter];
    if (directions.length > 2) {
      const [points, test] = [
        `neighbors${directions.length}(${item})`,
        this.#writeCellFunction(x, true),
      ];
      if (operator === "maxNeighbor") return formatCall("maxOf", points, test, 0);
      return formatCall(
        { anyNeighbor: "some", allNeighbors: "every" }[operator as string] ?? "count",
        points,
        test,
      );
    }
    const move = (axis: string, step: number): Operand =>
      step ? formatBinary(`${item}.${axis}`, "+", step) : `${item}.${axis}`;
    return directions
      .map(({ down, right }) =>
        this.#write(x, {
          item: formatCall("point", move("row", down), move("col", right)).text,
          mayBeOutside: true,
        }),
      )
      .reduce((a, b) =>
        operator === "maxNeighbor"
          ? formatCall("max", a, b)
          : formatBinary(
              a,
              operator === "anyNeighbor" ? "||" : operator === "allNeighbors" ? "&&" : "+",
              b,
            ),
      );
  }

  #writeSources(sources: Expression): Operand {
    const { operator, args, domain } = sources;
    const point = operator === "same" ? args.find((arg) => !arg.domain) : undefined;
    if (point && args.some((arg) => arg.args[0].operator === "row")) return this.#write(point);
    const list = operator === "occupied" ? args[0].args[0].input : undefined;
    if (list?.member === ".row" && args[0].args[1].input?.member === ".col")
      return (list.domain as Domain).source;
    return formatCall("filter", `cells(${domain?.source})`, this.#writeCellFunction(sources));
  }

  #writeOperation(expression: Expression, binding?: Binding): Code {
    const { operator, args, parameter, input } = expression;
    const [x, y] = args;
    const write = (arg: Expression): Code => this.#write(arg, binding);
    const { item = "", index = toCode("") } = binding ?? {};
    const writeRay = (name: string, { down, right }: Pick<Direction, "down" | "right">): Code =>
      formatCall(
        name,
        formatCall("ray", x.domain?.source ?? "", item, down, right),
        this.#writeCellFunction(x),
      );
    switch (operator) {
      case "input":
        return this.#writeInput(input as Input, binding);
      case "constant":
        return toCode(parameter);
      case "position":
        return index;
      case "row":
      case "col":
        return toCode(`${item}.${operator}`);
      case "byAction":
        return write(x);
      case "not": {
        if (
          (x.operator === "less" || x.operator === "equal") &&
          !this.#shared.has(x) &&
          (isSimpleTest(x) || !binding?.mayBeOutside)
        )
          return this.#writeComparison(x, binding, true);
        const { text, precedence } = write(x);
        const isCellTest = /^at\([^&|?]*\) == 1$/.test(text);
        return isCellTest
          ? { text: text.replace(/== 1$/, "!= 1"), precedence }
          : formatNegation({ text, precedence });
      }
      case "less":
      case "equal":
        return this.#writeComparison(expression, binding, false);
      case "add":
      case "subtract":
      case "and":
      case "or":
      case "xor":
        return formatBinary(write(x), SYMBOLS[operator], write(y));
      case "multiply":
        return x.kind === "condition"
          ? formatConditional(write(x), write(y), 0)
          : formatBinary(write(x), "*", write(y));
      case "square":
        return formatBinary(write(x), "**", 2);
      case "inverse":
        return formatBinary(1, "/", formatBinary(1, "+", write(x)));
      case "ratio":
        return formatBinary(
          write(x),
          "/",
          y.min >= getMinDivisor(y) ? write(y) : formatCall("max", getMinDivisor(y), write(y)),
        );
      case "relative": {
        const largest = this.define(this.#options.builder.build("maxOf", [x]) as Expression);
        return formatBinary(write(x), "/", formatCall("max", 1, largest));
      }
      case "point": {
        const [row, col] = args.map((arg) => write(arg).text);
        const parent = row.replace(/\.row$/, "");
        return col === `${parent}.col` && !/[?+-]/.test(parent.replace(/\[.*\]/, ""))
          ? toCode(parent)
          : formatCall("point", row, col);
      }
      case "euclidean": {
        const [down, right] = [0, 1].map((axis) =>
          formatBinary(formatBinary(write(x.args[axis]), "-", write(y.args[axis])), "**", 2),
        );
        return formatCall("sqrt", formatBinary(down, "+", right));
      }
      case "sum":
      case "some": {
        const [list, writeBody] = this.#writeLoop(x.domain as Domain, args);
        const name = operator === "sum" && x.kind === "condition" ? "count" : operator;
        return formatCall(
          name,
          list,
          writeBody((inner) => this.#write(x, inner)),
        );
      }
      case "countRows":
      case "countCols":
        return formatCall(operator, (x.domain as Domain).source, this.#writeCellFunction(x));
      case "minOf":
      case "maxOf": {
        const [list, writeBody] = this.#writeLoop(x.domain as Domain, args);
        const items = y
          ? formatCall(
              "filter",
              list,
              writeBody((inner) => this.#write(y, inner)),
            )
          : list;
        return formatCall(
          operator,
          items,
          writeBody((inner) => this.#write(x, inner)),
          0,
        );
      }
      case "gather":
        return this.#writeGather(expression, binding);
      case "groupSum": {
        const name = this.define(expression, () =>
          this.#writeFunction((expression.domain as Domain).name[0], (key) => {
            const [list, writeBody] = this.#writeLoop(x.domain as Domain, [x, y]);
            const body = writeBody((inner) => {
              const [matches, value] = [
                formatBinary(this.#write(y, inner), "==", key),
                this.#write(x, inner),
              ];
              if (x.kind === "condition") return formatBinary(matches, "&&", value);
              if (x.operator !== "multiply" || x.args[0].kind !== "condition")
                return formatConditional(matches, value, 0);
              const [test, amount] = x.args.map((arg) => this.#write(arg, inner));
              return formatConditional(formatBinary(matches, "&&", test), amount, 0);
            });
            return formatCall(x.kind === "condition" ? "count" : "sum", list, body);
          }),
        );
        return formatCall(name, index);
      }
      case "nearest": {
        const [list, writeBody] = this.#writeLoop(y.domain as Domain, [y]);
        return formatCall(
          "minOf",
          list,
          writeBody((inner) => formatCall("manhattan", write(x), this.#write(y, inner))),
          0,
        );
      }
      case "occupied": {
        const [list, writeBody] = this.#writeLoop(x.domain as Domain, [x]);
        return formatCall(
          "some",
          list,
          writeBody((inner) => formatCall("same", this.#write(x, inner), item)),
        );
      }
      case "at":
        return this.#write(x, {
          item: write(y).text,
          mayBeOutside: !isInside(y, x.domain as Domain),
        });
      case "anyNeighbor":
      case "allNeighbors":
      case "countNeighbors":
      case "maxNeighbor":
        return this.#writeNeighbors(expression, { item });
      case "scan":
      case "run":
        return writeRay(operator === "scan" ? "some" : "countWhile", DIRECTIONS[parameter]);
      case "line": {
        const name = this.define(expression, () => {
          const test = this.#writeFunction("q", (cell) => this.#write(x, { item: cell }));
          const [ahead, behind] = ["down, right", "-down, -right"].map(
            (step) => `countWhile(ray(${x.domain?.source}, cell, ${step}), ${test})`,
          );
          return `(cell, down, right) => ${ahead} + ${behind}`;
        });
        return formatCall(
          "max",
          ...AXES.map(({ down, right }) => formatCall(name, item, down, right)),
        );
      }
      case "distances": {
        const write = (): string =>
          formatCall(
            "distances",
            (x.domain as Domain).source,
            this.#writeSources(y),
            this.#writeCellFunction(x),
          ).text;
        return formatCall("at", this.define(expression, write), item);
      }
      default:
        return formatCall(operator, ...args.map(write));
    }
  }
}
