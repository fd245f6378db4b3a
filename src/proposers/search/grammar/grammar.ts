// The productions of the grammar: every way to extend an expression by one operation. They follow from
// the inputs' types alone.

import type { ExpressionBuilder, Operand } from "./builder.ts";
import {
  DIRECTIONS,
  type Direction,
  type Domain,
  type Expression,
  type Input,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
} from "./expression.ts";
import { ANGLE_UNIT, isCoordinate, isOnGrid, isOnList } from "./types.ts";

type Maybe = Expression | undefined;

export interface Production {
  operator: Operator;
  operands: Operand[];
  parameter: number;
}

/** A category with more values is compared only with others of its type. */
const MAX_TESTED_CODES = 20;
/** The items of a list of fixed length up to this are also inputs of their own. */
const MAX_UNROLLED_LENGTH = 32;
/** An integer with no more values than this is compared with its first few. */
const MAX_SMALL_RANGE = 130;
/** Without lookahead, or in a state of a few reals, a term may have a weight for each of up to this many actions. */
const MAX_WEIGHTED_ACTIONS = 18;

export function removeUndefined(expressions: Maybe[]): Expression[] {
  return expressions.filter((expression) => expression !== undefined);
}

/** Returns true for a state of numbers, some of them real, as in a control task. */
export function isFewReals(inputs: Input[]): boolean {
  const fields = inputs.filter(({ location }) => location);
  const isUnrolled = ({ domain, member }: Input): boolean =>
    !domain ||
    (!domain.cols && !domain.length && !member && domain.capacity <= MAX_UNROLLED_LENGTH);
  return fields.every(isUnrolled) && fields.some(({ isInteger }) => !isInteger);
}

export class Grammar {
  readonly builder: ExpressionBuilder;
  /** The inputs, and the simplest expressions of them. */
  atoms: Expression[];
  /** The action, if terms may have a weight for each of its values. */
  readonly weightedAction: Expression | undefined;
  /** Those that were constant in the data. Terms built on them would only seem to work. */
  readonly #constantAtoms = new Set<Expression>();
  readonly #projections = new Map<Expression, Expression[]>();
  readonly #transforms = new Map<Expression, Production[]>();
  readonly #leaves: Map<Input, Expression>;
  readonly #points: Expression[];
  readonly #indices: Expression[];

  constructor(builder: ExpressionBuilder, inputs: Input[], hasLookahead: boolean) {
    this.builder = builder;
    this.#leaves = new Map(inputs.map((input) => [input, builder.getInput(input)]));
    const leaves = [...this.#leaves.values()];
    const domains = [...new Set(inputs.flatMap(({ domain }) => domain ?? []))];
    const grids = domains.filter(({ cols }) => cols);
    this.#points = this.#listPoints(leaves);
    this.#indices = leaves.filter(({ targets }) => targets?.length);
    const indexedLists = new Set(this.#indices.flatMap(({ targets = [] }) => targets));
    const action = leaves.find(({ input }) => input?.source === "action");
    const isWeighted =
      action &&
      (!hasLookahead || isFewReals(inputs)) &&
      !action.targets?.length &&
      action.min === 0 &&
      action.max < MAX_WEIGHTED_ACTIONS;
    this.weightedAction = isWeighted ? action : undefined;
    const items = leaves.flatMap((leaf) => {
      const { capacity = 0, length } = leaf.domain ?? {};
      const isUnrolled =
        isOnList(leaf) && !length && capacity <= MAX_UNROLLED_LENGTH && !leaf.input?.member;
      return Array.from({ length: isUnrolled ? capacity : 0 }, (_, i) =>
        this.build("gather", leaf, i),
      );
    });
    const masks = grids.flatMap((grid) =>
      this.#points.map((point) =>
        point.domain
          ? this.build("occupied", point, builder.getPosition("row", grid))
          : this.build("same", this.#getCell(grid), point),
      ),
    );
    const tests = leaves.flatMap((leaf) => {
      const isBlankable = isOnGrid(leaf) && leaf.kind === "number";
      const codes = [
        ...new Set([...Object.values(leaf.input?.codes ?? {}), ...(isBlankable ? [0] : [])]),
      ];
      // One of two values is the other's negation.
      const tested = leaf.kind === "category" && codes.length === 2 ? codes.slice(1) : codes;
      return tested.length > MAX_TESTED_CODES
        ? []
        : tested.map((code) => this.build("equal", leaf, code));
    });
    const changes = leaves.filter(isOnGrid).map((leaf) => {
      const before = leaf.dependsOnAction ? this.#getCounterpart(leaf) : undefined;
      return leaf.kind === "condition"
        ? this.build("xor", leaf, before)
        : this.build("not", this.build("equal", leaf, before));
    });
    // Codes at the top of a number's range, such as one for "unknown", are not quantities.
    const quantities = leaves.flatMap((leaf) => {
      const codes = Object.values(leaf.input?.codes ?? {});
      if (leaf.kind !== "number" || codes.length === 0) return [];
      const isQuantity = this.build("less", leaf, Math.min(...codes));
      return [isQuantity, this.build("multiply", isQuantity, leaf)];
    });
    this.atoms = removeUndefined([
      ...leaves,
      ...this.#points,
      ...items,
      ...tests,
      ...quantities,
      ...masks,
      ...changes,
      this.weightedAction && this.build("byAction", 1),
      ...[...indexedLists].map((list) => builder.getPosition("position", list)),
      ...grids.flatMap((grid) => [
        builder.getPosition("row", grid),
        builder.getPosition("col", grid),
      ]),
    ]);
  }

  removeAtoms(constants: Expression[]): void {
    for (const atom of constants) this.#constantAtoms.add(atom);
    this.#projections.clear();
    this.atoms = this.atoms.filter((atom) => !this.#constantAtoms.has(atom));
  }

  hasConstantAtom(expression: Expression): boolean {
    return (
      this.#constantAtoms.has(expression) ||
      expression.args.some((arg) => this.hasConstantAtom(arg))
    );
  }

  build(operator: Operator, ...operands: Operand[]): Maybe {
    return this.builder.build(operator, operands);
  }

  #shiftCoordinates({ args: [row, col] }: Expression, { down, right }: Direction): Maybe[] {
    return [down ? this.build("add", row, down) : row, right ? this.build("add", col, right) : col];
  }

  shiftPoint(point: Expression, direction: Direction): Maybe {
    return this.build("point", ...this.#shiftCoordinates(point, direction));
  }

  #getCounterpart({ input }: Expression): Maybe {
    return input?.counterpart && this.#leaves.get(input.counterpart);
  }

  /** Returns `term` with one field read before the move instead of after it, or the reverse, for each field. */
  listTimeShifts(term: Expression): Expression[] {
    const leaves = listSubexpressions([term]).filter((part) => this.#getCounterpart(part));
    const getField = ({ input }: Expression): string | undefined =>
      input?.source.slice(0, input.source.length - input.member.length);
    return removeUndefined(
      [...Map.groupBy(leaves, getField).values()].map((members) =>
        this.builder.replace(
          term,
          new Map(members.map((leaf) => [leaf, this.#getCounterpart(leaf)])),
        ),
      ),
    );
  }

  #getCell(grid: Domain): Maybe {
    return this.build(
      "point",
      this.builder.getPosition("row", grid),
      this.builder.getPosition("col", grid),
    );
  }

  /** Returns the point fields, and the pairs of fields that are named x and y. */
  #listPoints(leaves: Expression[]): Expression[] {
    const bySource = new Map(leaves.map((leaf) => [leaf.input?.source, leaf]));
    const pairs: [RegExp, string][] = [
      [/\.row$/, ".col"],
      [/\bx$/, "y"],
      [/X$/, "Y"],
    ];
    return removeUndefined(
      leaves.flatMap((leaf) => {
        const source = leaf.input?.source ?? "";
        return pairs.map(([first, second]) =>
          this.build("point", leaf, bySource.get(source.replace(first, second))),
        );
      }),
    );
  }

  /** Returns a term's columns: itself, or its products with each action but the first. */
  listColumns(term: Expression): Expression[] {
    const action = this.weightedAction;
    if (term.operator !== "byAction" || !action) return [term];
    const [factor] = term.args;
    return Array.from({ length: action.max }, (_, i) => {
      const isChosen = this.build("equal", action, i + 1);
      if (factor.operator === "constant") return isChosen as Expression;
      return this.build(
        factor.kind === "condition" ? "and" : "multiply",
        isChosen,
        factor,
      ) as Expression;
    });
  }

  /** Returns `expression` as a term of a program, if it can change a choice. */
  toTerm(expression: Expression): Maybe {
    const { domain, kind, operator, args } = expression;
    if (domain || (kind !== "number" && kind !== "condition") || operator === "constant")
      return undefined;
    if (operator === "not") return this.toTerm(args[0]);
    if (!expression.dependsOnAction || operator === "byAction") {
      const term = operator === "byAction" ? expression : this.build("byAction", expression);
      return term && this.weightedAction && this.listColumns(term).every(Boolean)
        ? term
        : undefined;
    }
    // An offset that all actions share changes nothing.
    const isOffset =
      (operator === "add" || operator === "subtract") && args.some((arg) => !arg.dependsOnAction);
    return isOffset ? undefined : expression;
  }

  /** Returns undefined if the result is ill-typed, redundant, or was constant in the data. */
  apply({ operator, operands, parameter }: Production): Maybe {
    const result = this.builder.build(operator, operands, parameter);
    return result && this.#constantAtoms.has(result) ? undefined : result;
  }

  /** Returns the operations on `x` alone that keep its domain. There are many, so they are not applied. */
  listTransforms(x: Expression): Production[] {
    return this.#transforms.getOrInsertComputed(x, () => this.#buildTransforms(x));
  }

  #buildTransforms(x: Expression): Production[] {
    const results: Production[] = [];
    const add = (operator: Operator, ...operands: Operand[]): void => {
      results.push({ operator, operands, parameter: 0 });
    };
    const addEach = (operator: Operator, operand: Maybe, parameters: Iterable<number>): void => {
      for (const parameter of parameters)
        results.push({ operator, operands: [operand], parameter });
    };
    if (x.kind === "number") {
      for (const operator of ["abs", "square", "sqrt", "inverse"] as const) add(operator, x);
      if (x.unit === ANGLE_UNIT) for (const operator of ["sin", "cos"] as const) add(operator, x);
      if (isOnList(x)) add("relative", x);
      add("equal", x, 0);
      if (x.min < 0) {
        add("less", x, 0);
        add("less", 0, x);
        add("max", x, 0);
      }
      if (x.isInteger && x.max - x.min <= MAX_SMALL_RANGE) {
        add("equal", x, 1);
        add("less", x, 2);
        add("less", x, 3);
        if (x.input) add("equal", x, x.max);
      }
      if (isCoordinate(x) && x.args.length === 0)
        add("abs", this.build("subtract", x, (x.min + x.max) / 2));
      if (isOnGrid(x)) addEach("maxNeighbor", x, [0, 1, 10, 11]);
    }
    if (x.kind === "point" && !isOnGrid(x) && x.args[0].input)
      for (const direction of DIRECTIONS.slice(0, 4))
        add("point", ...this.#shiftCoordinates(x, direction));
    if (x.kind === "condition" && isOnGrid(x))
      for (const operand of [x, this.build("not", x)]) {
        addEach("anyNeighbor", operand, NEIGHBORHOODS.keys());
        for (const operator of ["allNeighbors", "countNeighbors"] as const)
          addEach(operator, operand, NEIGHBORHOODS.keys().drop(DIRECTIONS.length));
        for (const operator of ["scan", "run"] as const) addEach(operator, operand, [0, 1, 2, 3]);
        add("line", operand);
      }
    return results;
  }

  /** Returns the operations that take `x` to another domain, or to a scalar. */
  listProjections(x: Expression): Expression[] {
    return this.#projections.getOrInsertComputed(x, () =>
      this.#buildProjections(x).filter((each) => !this.#constantAtoms.has(each)),
    );
  }

  #buildProjections(x: Expression): Expression[] {
    const { domain } = x;
    if (!domain) return [];
    const results: Maybe[] = [];
    const add = (operator: Operator, ...operands: Operand[]): void => {
      results.push(this.builder.build(operator, operands));
    };
    for (const operator of ["sum", "some", "minOf", "maxOf", "countRows", "countCols"] as const)
      add(operator, x);
    if (isOnGrid(x)) {
      for (const point of this.#points) add("at", x, point);
      if (x.kind !== "condition") return removeUndefined(results);
      const rows = this.builder.getPosition("row", domain);
      add("minOf", rows, x);
      add("maxOf", rows, x);
      add("sum", this.build("multiply", x, rows));
      for (const point of this.#points.filter((each) => !each.domain))
        add("minOf", this.build("manhattan", this.#getCell(domain), point), x);
      return removeUndefined(results);
    }
    for (const index of this.#indices) {
      add("gather", x, index);
      if (!index.domain) add("gather", this.build("relative", x), index);
      if (index.domain === domain)
        for (const target of index.targets ?? [])
          add("groupSum", x, index, this.builder.getPosition("position", target));
      // The chosen item's rank.
      else if (!index.domain) add("sum", this.build("less", x, this.build("gather", x, index)));
    }
    if (x.kind === "condition" && domain.length) add("sum", this.build("not", x));
    return removeUndefined(results);
  }

  /** Returns the operations on both `a` and `b`, in either order. They are not applied either. */
  listCombinations(a: Expression, b: Expression): Production[] {
    const results: Production[] = [];
    const add = (operator: Operator, ...operands: Operand[]): void => {
      results.push({ operator, operands, parameter: 0 });
    };
    if (a.kind === "point" && b.kind === "point") {
      if (a.isInteger)
        for (const operator of ["manhattan", "chebyshev", "same"] as const) add(operator, a, b);
      if (a.args[0].unit !== "row" || a.args[0].operator === "gather") add("euclidean", a, b);
    } else if (a.kind === "condition" && b.kind === "condition") {
      add("and", a, b);
      add("or", a, b);
      add("xor", a, b);
    } else if (a.kind === "number" && b.kind === "number") {
      for (const operator of ["add", "multiply", "min", "max", "equal"] as const)
        add(operator, a, b);
      add("abs", this.build("subtract", a, b));
    } else add("equal", a, b);
    for (const [x, y] of [
      [a, b],
      [b, a],
    ]) {
      if (y.kind === "point") {
        add(x.kind === "point" ? "nearest" : "at", x, y);
      } else if (x.kind === "condition" && y.kind === "condition") {
        add("and", x, this.build("not", y));
        if (isOnGrid(y) && y.size === 1)
          for (const passable of [x, this.build("not", x)]) add("distances", passable, y);
      } else if (x.kind === "condition") {
        for (const condition of [x, this.build("not", x)]) {
          add("multiply", condition, y);
          add("minOf", y, condition);
          add("maxOf", y, condition);
        }
      } else {
        for (const operator of ["subtract", "less", "ratio", "gather"] as const)
          add(operator, x, y);
      }
    }
    return results;
  }
}
