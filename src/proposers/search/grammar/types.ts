// The typing rules of the search's operators, with the bounds of their results.

import {
  type Domain,
  type Expression,
  getMinDivisor,
  isInside,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
  type ValueType,
} from "./expression.ts";

/** The unit of constants and of small signed integers, such as a direction. It is like any other. */
export const ANY_UNIT = "";
export const COUNT_UNIT = "count";
/** Of an integer that declares none. */
export const INTEGER_UNIT = "integer";
export const DISTANCE_UNIT = "cells";
export const ANGLE_UNIT = "angle";
export const COORDINATE_UNITS = ["row", "col"];

type Result = ValueType | false | undefined;
type Rule = (args: Expression[], parameter: number) => Result;

export function createNumberType(unit: string, isInteger: boolean, bounds: number[]): ValueType {
  // Zero times an infinite bound is no bound.
  const values = bounds.map((bound) => (Number.isNaN(bound) ? 0 : bound));
  return { kind: "number", unit, isInteger, min: Math.min(...values), max: Math.max(...values) };
}

export const CONDITION: ValueType = {
  kind: "condition",
  unit: ANY_UNIT,
  isInteger: true,
  min: 0,
  max: 1,
};

const isNumber = ({ kind }: ValueType): boolean => kind === "number";
const isCondition = ({ kind }: ValueType): boolean => kind === "condition";
const isPoint = ({ kind }: ValueType): boolean => kind === "point";
export const isOnGrid = ({ domain }: ValueType): boolean => domain?.cols !== undefined;
export const isOnList = ({ domain }: ValueType): boolean => domain !== undefined && !domain.cols;
const isQuantity = (type: ValueType): boolean => isNumber(type) || isCondition(type);
export const isCoordinate = ({ unit }: ValueType): boolean => COORDINATE_UNITS.includes(unit);
const createCount = (max: number): ValueType => createNumberType(COUNT_UNIT, true, [0, max]);
const getCapacity = ({ domain }: ValueType): number => domain?.capacity ?? 1;

/** Returns true if an item's value is combined with a scalar. That is simpler after the item has been chosen. */
function readsScalar({ operator, args, domain }: Expression): boolean {
  return domain ? args.some(readsScalar) : operator !== "constant";
}

/** An integer in a cell, with no declared unit, may be a count of other cells. */
function haveOneUnit(a: Expression, b: Expression): boolean {
  const isCellCount = (x: Expression): boolean =>
    isOnGrid(x) && (x.unit === COUNT_UNIT || x.unit === INTEGER_UNIT);
  return a.unit === b.unit || (isCellCount(a) && isCellCount(b));
}

function haveLikeUnits(a: Expression, b: Expression): boolean {
  // A signed step is like any integer, but only a constant is like a real number.
  const isLike = (x: Expression, other: Expression): boolean =>
    x.unit === ANY_UNIT && (x.operator === "constant" || other.isInteger);
  return haveOneUnit(a, b) || isLike(a, b) || isLike(b, a);
}

/** Gives an elementwise operation the domain of its arguments, which must have only one. */
function broadcast(rule: Rule): Rule {
  return (args, parameter) => {
    const domain = args.find((arg) => arg.domain)?.domain;
    if (args.some((arg) => arg.domain && arg.domain !== domain)) return undefined;
    // A grid's cells meet only constants, positions, and inputs with the cells' own range.
    const isForeign = (arg: Expression): boolean =>
      !arg.domain &&
      arg.operator !== "constant" &&
      !isPoint(arg) &&
      !isCoordinate(arg) &&
      !args.every(({ input, min, max }) => input && min === arg.min && max === arg.max);
    if (domain?.cols && args.some(isForeign)) return undefined;
    const type = rule(args, parameter);
    return type && { ...type, domain };
  };
}

/** Refuses to combine an array with a scalar, where that is simpler after the array is reduced. */
function requireOneDomain(rule: Rule): Rule {
  return (args, parameter) =>
    args.every(({ domain, operator }) => domain === args[0].domain || operator === "constant") &&
    rule(args, parameter);
}

function combineLike(getBounds: (a: ValueType, b: ValueType) => number[] | false): Rule {
  return broadcast(([a, b]) => {
    const bounds = isNumber(a) && isNumber(b) && haveLikeUnits(a, b) && getBounds(a, b);
    return bounds && createNumberType(a.unit || b.unit, a.isInteger && b.isInteger, bounds);
  });
}

const overlaps = (a: ValueType, b: ValueType): boolean => a.max > b.min && b.max > a.min;
const logical = requireOneDomain(broadcast((args) => args.every(isCondition) && CONDITION));
const trigonometric = broadcast(
  ([x]) => x.unit === ANGLE_UNIT && createNumberType("ratio", false, [-1, 1]),
);

/** Returns the point that a coordinate belongs to, if it is at most a step away from that. */
function getOrigin({ operator, args: [x, step], input, id }: Expression, axis: string): string {
  if (input) return input.source.replace(/(\.row|\.col|[xy])$/i, "");
  if (operator === "gather") return `${getOrigin(x, axis)} ${step.id}`;
  const isStep = (operator === "add" || operator === "subtract") && step.unit === ANY_UNIT;
  return isStep ? getOrigin(x, axis) : operator === axis ? "cell" : String(id);
}

function getSpan(a: Expression, b: Expression): number {
  return Math.max(a.max - b.min, b.max - a.min);
}

function measureDistance(isInteger: boolean): Rule {
  return broadcast(([p, q]) => {
    if (!isPoint(p) || !isPoint(q) || p.unit !== q.unit) return undefined;
    const bound = getSpan(p.args[0], q.args[0]) + getSpan(p.args[1], q.args[1]);
    return createNumberType(p.unit, isInteger && p.isInteger && q.isInteger, [0, bound]);
  });
}

const findExtreme: Rule = ([x, condition]) =>
  isNumber(x) &&
  x.domain &&
  (!condition || (isCondition(condition) && condition.domain === x.domain)) &&
  createNumberType(x.unit, x.isInteger, [0, x.min, x.max]);

function mapGridCondition(getType: (x: Expression, parameter: number) => Result): Rule {
  return ([x], parameter) => {
    const type = isOnGrid(x) && isCondition(x) && getType(x, parameter);
    return type && { ...type, domain: x.domain };
  };
}

const countNeighbors = (parameter: number): number => NEIGHBORHOODS[parameter].directions.length;
const countLines: Rule = ([x]) => isOnGrid(x) && isCondition(x) && createCount(getCapacity(x));
const measureRun = mapGridCondition((x) => createCount(getCapacity(x)));

/** Each gives the result's type, or nothing if the operation is ill-typed or pointless. */
export const TYPING_RULES: Record<
  Exclude<Operator, "input" | "constant" | "position" | "row" | "col">,
  Rule
> = {
  not: logical,
  and: logical,
  or: logical,
  xor: (args, parameter) => isOnGrid(args[0]) && logical(args, parameter),
  abs: broadcast(
    ([x]) =>
      isNumber(x) &&
      x.min < 0 &&
      x.max > 0 &&
      createNumberType(isCoordinate(x) ? DISTANCE_UNIT : x.unit, x.isInteger, [0, -x.min, x.max]),
  ),
  square: broadcast(
    ([x]) =>
      isNumber(x) &&
      !(x.isInteger && x.min >= -1 && x.max <= 1) &&
      !isCoordinate(x) &&
      !["square", "sqrt", "abs", "inverse"].includes(x.operator) &&
      createNumberType(`${x.unit}*${x.unit}`, x.isInteger, [0, x.min ** 2, x.max ** 2]),
  ),
  sqrt: broadcast(
    ([x]) =>
      isNumber(x) &&
      x.min >= 0 &&
      !(x.isInteger && x.max <= 2) &&
      !isCoordinate(x) &&
      !["square", "sqrt", "inverse"].includes(x.operator) &&
      createNumberType(`sqrt ${x.unit}`, false, [Math.sqrt(x.min), Math.sqrt(x.max)]),
  ),
  inverse: broadcast(
    ([x]) =>
      isNumber(x) &&
      x.min >= 0 &&
      x.max > 1 &&
      !isCoordinate(x) &&
      !["multiply", "ratio", "square", "sqrt"].includes(x.operator) &&
      createNumberType("ratio", false, [0, 1]),
  ),
  sin: trigonometric,
  cos: trigonometric,
  add: (args, parameter) => {
    const [a, b] = args;
    const type = combineLike((x, y) => [x.min + y.min, x.max + y.max])(args, parameter);
    return type && { ...type, targets: a.unit === b.unit ? (a.targets ?? b.targets) : undefined };
  },
  subtract: (args, parameter) => {
    const [a, b] = args;
    const type = combineLike((x, y) => [x.min - y.max, x.max - y.min])(args, parameter);
    const isOffset = isCoordinate(a) && isCoordinate(b);
    return type && (isOffset ? { ...type, unit: DISTANCE_UNIT } : { ...type, targets: a.targets });
  },
  min: combineLike((a, b) => overlaps(a, b) && [Math.min(a.min, b.min), Math.min(a.max, b.max)]),
  max: combineLike((a, b) => overlaps(a, b) && [Math.max(a.min, b.min), Math.max(a.max, b.max)]),
  multiply: broadcast(([a, b]) => {
    if (!isQuantity(a) || !isNumber(b) || isEitherConstant(a, b)) return undefined;
    const isDirection = (x: Expression): boolean => isNumber(x) && x.unit === ANY_UNIT;
    if (
      !isDirection(a) &&
      !isDirection(b) &&
      (a.domain !== b.domain || (!isCondition(a) && [a, b].some(isCoordinate)))
    )
      return undefined;
    const bounds = [a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max];
    const unit = [a.unit, b.unit].filter(Boolean).sort().join("*");
    // A coordinate times anything is no longer a position.
    const isScaled = COORDINATE_UNITS.includes(unit);
    return createNumberType(isScaled ? DISTANCE_UNIT : unit, a.isInteger && b.isInteger, bounds);
  }),
  ratio: broadcast(
    ([a, b]) =>
      isNumber(a) &&
      isNumber(b) &&
      b.min >= 0 &&
      b.max > getMinDivisor(b) &&
      !isEitherConstant(a, b) &&
      ![a, b].some(isCoordinate) &&
      a.domain === b.domain &&
      createNumberType(a.unit === b.unit ? "ratio" : `${a.unit}/${b.unit}`, false, [
        0,
        a.min / Math.max(b.min, getMinDivisor(b)),
        a.max / Math.max(b.min, getMinDivisor(b)),
      ]),
  ),
  less: broadcast(
    ([a, b]) =>
      isNumber(a) &&
      isNumber(b) &&
      haveLikeUnits(a, b) &&
      a.min < b.max &&
      a.max >= b.min &&
      CONDITION,
  ),
  equal: broadcast(([a, b]) => {
    const isComparable =
      b.operator === "constant"
        ? a.kind === "number" || a.kind === "category"
        : a.kind === b.kind && !isCondition(a) && !isPoint(a) && haveOneUnit(a, b);
    const canMeet = a.isInteger && b.isInteger && a.min <= b.max && b.min <= a.max;
    return isComparable && canMeet && CONDITION;
  }),
  point: broadcast(([row, col]) => {
    const isCell = row.unit === "row" && col.unit === "col";
    if (!isCell && (isCoordinate(row) || row.unit !== col.unit)) return undefined;
    if (getOrigin(row, "row") !== getOrigin(col, "col")) return undefined;
    const isInteger = row.isInteger && col.isInteger;
    return { kind: "point", unit: isCell ? DISTANCE_UNIT : row.unit, isInteger, min: 0, max: 1 };
  }),
  manhattan: measureDistance(true),
  chebyshev: measureDistance(true),
  euclidean: measureDistance(false),
  same: (args, parameter) => {
    const type = measureDistance(true)(args, parameter);
    return type && args.every((point) => point.isInteger) && { ...CONDITION, domain: type.domain };
  },
  sum: ([x]) =>
    x.domain &&
    isQuantity(x) &&
    createNumberType(
      isCondition(x) ? COUNT_UNIT : isCoordinate(x) ? DISTANCE_UNIT : x.unit,
      x.isInteger,
      [0, x.min * x.domain.capacity, x.max * x.domain.capacity],
    ),
  some: ([x]) => x.domain && isCondition(x) && CONDITION,
  countRows: countLines,
  countCols: countLines,
  minOf: findExtreme,
  maxOf: findExtreme,
  relative: ([x]) =>
    isOnList(x) &&
    isNumber(x) &&
    x.isInteger &&
    !isCoordinate(x) &&
    x.min >= 0 &&
    x.max > 1 && { ...createNumberType("ratio", false, [0, 1]), domain: x.domain },
  gather: ([x, index]) => {
    const { domain, min, max } = x;
    if (
      !domain ||
      !isOnList(x) ||
      isPoint(x) ||
      x.operator === "position" ||
      index.operator === "position"
    )
      return undefined;
    const isValid =
      index.operator === "constant"
        ? !domain.length && index.isInteger && index.min >= 0 && index.max < domain.capacity
        : index.isInteger && index.targets?.includes(domain);
    return (
      isValid &&
      !readsScalar(x) && {
        ...x,
        domain: index.domain,
        min: Math.min(0, min),
        max: Math.max(0, max),
      }
    );
  },
  groupSum: ([x, key, position], parameter) => {
    const isValid =
      key.domain === x.domain &&
      !readsScalar(x) &&
      position.operator === "position" &&
      position.domain !== x.domain &&
      key.targets?.some((target) => target === position.domain);
    const type = isValid && TYPING_RULES.sum([x], parameter);
    return type && { ...type, domain: position.domain };
  },
  nearest: ([p, others], parameter) => {
    if (!isOnList(others) || !p.domain || p.domain === others.domain) return undefined;
    return measureDistance(true)([p, { ...others, domain: undefined }], parameter);
  },
  at: ([x, p]) =>
    isOnGrid(x) &&
    !isPoint(x) &&
    isPoint(p) &&
    !isOnGrid(p) &&
    p.args[0].unit === "row" && {
      ...x,
      domain: p.domain,
      min: isCondition(x) || isInside(p, x.domain as Domain) ? x.min : Math.min(-1, x.min),
    },
  occupied: ([points, rows]) =>
    isPoint(points) &&
    isOnList(points) &&
    points.args[0].unit === "row" &&
    rows.operator === "row" && { ...CONDITION, domain: rows.domain },
  anyNeighbor: mapGridCondition(() => CONDITION),
  allNeighbors: mapGridCondition((_, parameter) => countNeighbors(parameter) > 1 && CONDITION),
  countNeighbors: mapGridCondition(
    (_, parameter) => countNeighbors(parameter) > 1 && createCount(countNeighbors(parameter)),
  ),
  maxNeighbor: ([x]) =>
    isOnGrid(x) && isNumber(x) && !isCoordinate(x) && { ...x, min: Math.min(-1, x.min) },
  scan: mapGridCondition(() => CONDITION),
  run: measureRun,
  line: measureRun,
  distances: ([passable, sources]) =>
    isOnGrid(passable) &&
    isCondition(passable) &&
    isCondition(sources) &&
    (sources.size <= 1 || sources.operator === "and") &&
    !listSubexpressions([passable]).some(({ operator }) => operator === "distances") &&
    (passable.operator === "not" ? passable.args[0] : passable).operator !== "same" &&
    sources.domain === passable.domain && {
      ...createNumberType(DISTANCE_UNIT, true, [-1, getCapacity(passable)]),
      domain: passable.domain,
    },
  byAction: ([x]) =>
    !x.domain &&
    isQuantity(x) &&
    !x.dependsOnAction &&
    createNumberType("by action", false, [-Infinity, Infinity]),
};

function isEitherConstant(a: Expression, b: Expression): boolean {
  return a.operator === "constant" || b.operator === "constant";
}
