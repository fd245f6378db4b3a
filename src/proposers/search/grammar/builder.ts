// Builds well-typed expressions in a normal form, with hash-consing, and converts them to and from JSON.

import {
  type Domain,
  type Expression,
  type Input,
  isChangeTest,
  isSimpleTest,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
  type ValueType,
} from "./expression.ts";
import { countOwnRefinements, isPlainConstant } from "./refinements.ts";
import { ANY_UNIT, createNumberType, isCoordinate, TYPING_RULES } from "./types.ts";

/** An operator, its parameter or the source text of its input or domain, and its arguments. */
export type StoredExpression = [Operator, number | string, ...StoredExpression[]];
export type Operand = Expression | number | undefined;

const RULES = new Map(
  Object.entries(TYPING_RULES).map(([operator, rule], index) => [operator, { rule, index }]),
);
/** Exclusive bounds of an expression's id, and of an operation's parameter. */
const MAX_ID = 2 ** 22;
const MAX_PARAMETER = NEIGHBORHOODS.length;
const COMMUTATIVE_OPERATORS = new Set<Operator>([
  ...(["add", "multiply", "min", "max", "equal", "and", "or", "xor"] as const),
  ...(["manhattan", "chebyshev", "euclidean", "same"] as const),
]);
const SPATIAL_OPERATORS = new Set<Operator>([
  ...(["anyNeighbor", "allNeighbors", "countNeighbors", "maxNeighbor"] as const),
  ...(["scan", "run", "line", "distances"] as const),
]);
/** Each takes conditions where the other takes numbers. */
const COUNTERPARTS: Partial<Record<Operator, Operator>> = {
  anyNeighbor: "maxNeighbor",
  countNeighbors: "maxNeighbor",
  maxNeighbor: "anyNeighbor",
  some: "maxOf",
  maxOf: "some",
};

/** Returns true for a test that an input is a quantity, and not one of the codes above its quantities. */
function isCodeTest({ operator, args: [x, limit] }: Expression): boolean {
  return (
    operator === "less" &&
    limit.operator === "constant" &&
    Object.values(x.input?.codes ?? {}).includes(limit.parameter)
  );
}

/** Returns what the expression's own operation adds to its size. */
function getOwnSize(expression: Expression): number {
  const { operator, args, input, parameter } = expression;
  if (input) return input.size;
  const [first, second] = args;
  // The cells that the move changed count as one input.
  if (isChangeTest(expression)) return -second.size;
  if (SPATIAL_OPERATORS.has(operator)) {
    const isNested = listSubexpressions(args).some((each) => SPATIAL_OPERATORS.has(each.operator));
    const isDiagonal = parameter >= 4 && parameter < 8;
    return 1 + Number(isNested) + Number(isDiagonal);
  }
  if (isCodeTest(operator === "multiply" && first.args[0] === second ? first : expression))
    return 0;
  switch (operator) {
    case "constant":
    case "position":
    case "not":
    case "byAction":
    case "groupSum":
    case "at":
      return 0;
    case "occupied":
      return -1;
    case "same":
      // The cell of a point counts as one input.
      return first.domain?.cols ? -1 : 1;
    case "less":
    case "min":
    case "max":
    case "subtract":
      // A threshold that was fitted to the data is harder to read than a small count.
      return 1 + Number(args.some((arg) => arg.operator === "constant" && !isPlainConstant(arg)));
    case "point":
      // The two coordinates of a field count as one input.
      return args.every((arg) => arg.size > 0) ? -Math.min(first.size, second.size) : 0;
    case "gather":
      if (second.domain)
        return listSubexpressions([first]).some(
          (each) => each.operator === "gather" && each.args[1] === second,
        )
          ? 2
          : 0;
      return second.input ? -second.size : 0;
    case "multiply":
      // A filter on a list's items is as plain as the sum that it is part of.
      return Number(!(first.kind === "condition" && first.domain && !first.domain.cols));
    case "equal":
      return Number(
        !(
          isSimpleTest(expression) &&
          (first.input?.codes || (first.input && first.domain?.cols && second.parameter === 0))
        ),
      );
    default:
      return 1;
  }
}

/** Puts conditions first and constants last. */
function compareOperands(a: Expression, b: Expression): number {
  const getRank = ({ operator, kind }: Expression): number =>
    operator === "constant" ? 2 : Number(kind !== "condition");
  return getRank(a) - getRank(b) || Number(!a.domain) - Number(!b.domain) || a.id - b.id;
}

const ARITHMETIC_OPERATORS = /^(add|subtract|multiply|ratio|min|max|abs|square|sqrt|inverse)$/;

/** Returns true if `whole` is computed from `part` by arithmetic alone. */
function isOperandOf(part: Expression, whole: Expression): boolean {
  return (
    ARITHMETIC_OPERATORS.test(whole.operator) &&
    whole.args.some((arg) => arg === part || isOperandOf(part, arg))
  );
}

/** Returns true if a cell's value depends on whether `point` is at that same cell. */
function readsMaskOf({ operator, args }: Expression, point: Expression): boolean {
  if (operator === "occupied" || operator === "same") return args.includes(point);
  return (
    !SPATIAL_OPERATORS.has(operator) &&
    args.some((arg) => arg.domain?.cols && readsMaskOf(arg, point))
  );
}

/** Returns true if a shorter expression always has the same value, or ranks actions alike. */
function isRedundant(operator: Operator, [a, b]: Expression[]): boolean {
  if (!b && a.operator === "constant") return operator !== "byAction";
  if (!b) return operator === a.operator && (operator === "relative" || operator === "inverse");
  if (operator === "at") return readsMaskOf(a, b);
  if (a === b) return !["gather", "minOf", "maxOf"].includes(operator);
  const unwrap = (x: Expression): Expression => (x.operator === "not" ? x.args[0] : x);
  const isPart = (part: Expression, whole: Expression): boolean =>
    whole.args.some((arg) => unwrap(arg) === unwrap(part));
  if (operator === "and" || operator === "or" || operator === "xor")
    return (
      unwrap(a) === unwrap(b) ||
      (operator === "xor" && (a.operator === "not" || b.operator === "not")) ||
      [
        [a, b],
        [b, a],
      ].some(([x, y]) => /^(and|or|xor)$/.test(unwrap(y).operator) && isPart(x, unwrap(y)))
    );
  // A ratio has a floor on its divisor already.
  if (operator === "ratio" && b.operator === "max" && b.args[1].operator === "constant")
    return true;
  // Two filters are one condition.
  if (
    operator === "multiply" &&
    a.kind === "condition" &&
    b.operator === "multiply" &&
    b.args[0].kind === "condition"
  )
    return true;
  const isShifted = (x: Expression): boolean =>
    /^(add|subtract)$/.test(x.operator) && x.args[1].operator === "constant" && !isCoordinate(x);
  if (/^(add|subtract|min|max|ratio)$/.test(operator) && [a, b].some(isShifted)) return true;
  const isAdditive = (x: Operator): boolean => x === "add" || x === "subtract";
  if (b.operator === "constant" || a.operator === "constant") {
    const [variable, constant] = b.operator === "constant" ? [a, b] : [b, a];
    if (isAdditive(operator) && constant.parameter === 0) return true;
    // A constant belongs in the outer test or sum.
    return (
      variable.operator === "constant" ||
      (/^(add|subtract|min|max)$/.test(variable.operator) &&
        variable.args[1].operator === "constant") ||
      (/^(less|equal)$/.test(operator) && /^(square|sqrt|inverse)$/.test(variable.operator)) ||
      (/^(min|max)$/.test(operator) && /^(square|sqrt|inverse|ratio)$/.test(variable.operator))
    );
  }
  return (
    /^(add|subtract|multiply|ratio|min|max|less|equal)$/.test(operator) &&
    (isOperandOf(a, b) || isOperandOf(b, a))
  );
}

export class ExpressionBuilder {
  readonly #leaves = new Map<string, Expression>();
  readonly #inputs: Map<string, Input>;
  readonly #domains: Map<string, Domain>;
  /** These three are by id. The first has the operations whose first argument it is, invalid ones too. */
  readonly #parents: (Map<number, Expression | undefined> | undefined)[] = [];
  readonly #ownSizes: number[] = [];
  readonly #lastVisitors: number[] = [];

  constructor(inputs: Input[]) {
    this.#inputs = new Map(inputs.map((input) => [input.source, input]));
    this.#domains = new Map(
      inputs.flatMap(({ domain }) => (domain ? [[domain.source, domain]] : [])),
    );
  }

  #create(
    operator: Operator,
    type: ValueType,
    { args = [], parameter = 0, input }: Partial<Expression>,
  ): Expression {
    const { domain, kind, unit, isInteger, min, max, targets } = type;
    const dependsOnAction =
      operator === "byAction" ||
      (input?.dependsOnAction ??
        args.some((arg) => arg.dependsOnAction || arg.domain?.length?.dependsOnAction));
    const id = this.#ownSizes.length;
    // biome-ignore format: one literal, since a spread is several times slower
    const expression: Expression = {
      id, operator, args, parameter, input, size: 0, refinementCount: 0, dependsOnAction, domain, kind, unit, isInteger, min, max, targets,
    };
    this.#ownSizes.push(getOwnSize(expression));
    this.#lastVisitors.push(-1);
    this.#parents.push(undefined);
    expression.size = args.reduce(
      (size, arg) => (isChangeTest(expression) ? size : Math.max(size, arg.size)),
      this.#sumSizes(expression, expression.id),
    );
    expression.refinementCount = args.reduce(
      (count, arg) => count + arg.refinementCount,
      countOwnRefinements(expression),
    );
    return expression;
  }

  /** Sums the own sizes of the subexpressions that `visitor` has not yet counted. */
  #sumSizes({ id, args }: Expression, visitor: number): number {
    if (this.#lastVisitors[id] === visitor) return 0;
    this.#lastVisitors[id] = visitor;
    return args.reduce((sum, arg) => sum + this.#sumSizes(arg, visitor), this.#ownSizes[id]);
  }

  #getLeaf(key: string, create: () => Expression): Expression {
    return this.#leaves.getOrInsertComputed(key, create);
  }

  getInput(input: Input): Expression {
    return this.#getLeaf(`input ${input.source}`, () => this.#create("input", input, { input }));
  }

  getConstant(parameter: number): Expression {
    const type = createNumberType(ANY_UNIT, Number.isInteger(parameter), [parameter]);
    return this.#getLeaf(`constant ${parameter}`, () =>
      this.#create("constant", type, { parameter }),
    );
  }

  /** Returns each item's index, or each cell's row or column. */
  getPosition(operator: "position" | "row" | "col", domain: Domain): Expression {
    const { capacity, cols = 1, source } = domain;
    const count = { position: capacity, row: capacity / cols, col: cols }[operator];
    const type = { ...createNumberType(operator, true, [0, count - 1]), domain };
    const asIndex = { kind: "index" as const, unit: `#${domain.name}`, targets: [domain] };
    return this.#getLeaf(`${operator} ${source}`, () =>
      this.#create(operator, operator === "position" ? { ...type, ...asIndex } : type, {}),
    );
  }

  /** Returns undefined if an operand is, or if the result would be ill-typed, constant or redundant. */
  build(operator: Operator, operands: Operand[], parameter = 0): Expression | undefined {
    const entry = RULES.get(operator);
    if (
      !entry ||
      operands.some((each) => each === undefined || (each as Expression).operator === "byAction")
    )
      return undefined;
    const { rule, index } = entry;
    const args = operands.map((each) =>
      typeof each === "number" ? this.getConstant(each) : (each as Expression),
    );
    if (COMMUTATIVE_OPERATORS.has(operator) && compareOperands(args[0], args[1]) > 0)
      args.reverse();
    const [first, second] = args;
    if (operator === "not" && first.operator === "not") return first.args[0];
    if (operator === "gather" && first.kind === "point")
      return this.build(
        "point",
        first.args.map((arg) => this.build("gather", [arg, second])),
      );
    if (operator === "gather" && second.operator === "gather" && second.kind === "index")
      return this.build("gather", [this.build("gather", [first, second.args[0]]), second.args[1]]);
    // A number is a faster key than a string. It is exact, since ids are below MAX_ID.
    const otherIds = (second?.id ?? -1) + 1 + (args[2]?.id ?? 0) * MAX_ID;
    const key = (otherIds * RULES.size + index) * MAX_PARAMETER + parameter;
    const parents = this.#parents[first.id] ?? new Map();
    this.#parents[first.id] = parents;
    return parents.getOrInsertComputed(key, () => {
      const type = rule(args, parameter);
      const isValid = type && type.min < type.max && !isRedundant(operator, args);
      return isValid ? this.#create(operator, type, { args, parameter }) : undefined;
    });
  }

  /** Returns `root` with each key of `replacements` replaced by its value. */
  replace(
    root: Expression,
    replacements: Map<Expression, Expression | undefined>,
  ): Expression | undefined {
    if (replacements.has(root)) return replacements.get(root);
    const args = root.args.map((arg) => this.replace(arg, replacements));
    const isUnchanged = args.every((arg, i) => arg === root.args[i]);
    if (isUnchanged) return root;
    const { operator, parameter } = root;
    const counterpart = COUNTERPARTS[operator];
    return (
      this.build(operator, args, parameter) ??
      (counterpart && this.build(counterpart, args, parameter))
    );
  }

  /** Returns undefined if it reads an input that this builder lacks. */
  restore([operator, detail, ...args]: StoredExpression): Expression | undefined {
    if (typeof detail === "number")
      return operator === "constant"
        ? this.getConstant(detail)
        : this.build(
            operator,
            args.map((arg) => this.restore(arg)),
            detail,
          );
    const [input, domain] = [this.#inputs.get(detail), this.#domains.get(detail)];
    if (operator === "input") return input && this.getInput(input);
    return domain && this.getPosition(operator as "position", domain);
  }
}

export function storeExpression(expression: Expression): StoredExpression {
  const { operator, args, parameter, input, domain } = expression;
  const detail = input?.source ?? (args.length === 0 && domain ? domain.source : parameter);
  return [operator, detail, ...args.map(storeExpression)];
}
