// Generates `./env`, the typed view of a state that an environment's rules are written against.
// Its names come from the manifest, whose schema allows only plain identifiers.

import { formatFloatLiteral } from "../dsl/codegen/scope.ts";
import {
  type ActionPart,
  type Column,
  ELEMENT_BYTES,
  emitActionPartEncoder,
  type Field,
  listColumns,
  listDecodingSteps,
  listLeaves,
  type Schema,
  type Shape,
} from "../dsl/schema.ts";
import type { Environment } from "./environment.ts";

/** Returns the fields' columns. The core identifies a column by its index in this list. */
export function listStateColumns(schema: Schema): Column[] {
  return schema.fields.flatMap(listColumns);
}

/** With `isTraced`, accessors are not inlined, and each address is marked with its column's index. */
export function generateAccessors(env: Environment, { isTraced = false } = {}): string {
  const constants = Object.entries({ ...env.parameters, ...env.schema.constants }).map(
    ([name, value]) => {
      const isReal = env.realNames.includes(name) || value !== (value | 0);
      return `@inline export const ${name}: ${isReal ? `f64 = ${formatFloatLiteral(value)}` : `i32 = ${value}`};`;
    },
  );
  const classes = new AccessorGenerator(env.schema, isTraced).generateClasses();
  return [IMPORTS, constants.join("\n"), ...classes].join("\n\n");
}

const IMPORTS = `import { Random } from "../math/random";
import { addAll, checkCapacity, checkIndex, checkReal, checkValue, countEqual, countPairs } from "../env/columns";
import { addIfInRange, CURRENT_STATE_ADDRESS, fillAll, fillRandom, FIXED_FIELDS_ADDRESS, removeItem, walkAll } from "../env/columns";
import { trapRulesFault, RulesFault } from "../env/faults";
import { checkPackedCells, copyRow, findItem, rollGrid } from "../env/columns";
import { readStream } from "../env/streams";
export { colStep, rowStep } from "../env/columns";
export { Random };`;

const DECODING_OPERATORS = { quotient: "/", mod: "%", add: "+" };
const MAX_UNROLLED_LINE = 32;
const SELF = "changetype<usize>(this)";

/** What `this` is in a generated class: the address of a state, or the index of a list's item. */
type Receiver = "state" | "item";
type CompositeShape<Leaf> = Exclude<Shape<Leaf>, { kind: "number" }>;

function getTypeName({ type }: Pick<Column, "type">): string {
  return type === "real" ? "f64" : type === "boolean" ? "bool" : "i32";
}

function getClassName(path: string): string {
  return `Field_${path.replaceAll(".", "_$")}`;
}

/** Returns a point's or a record's parts by name. */
function listParts<Leaf>(shape: CompositeShape<Leaf>): [string, Shape<Leaf>][] {
  if (shape.kind === "record") return [...shape.fields];
  return (["row", "col"] as const).map((name) => [name, { kind: "number", leaf: shape[name] }]);
}

/** Splits a line of `length` cells into the widest accesses that its `stride`, in bytes, allows. */
function splitLine(length: number, stride: number, first = 0): { first: number; type: string }[] {
  if (first === length) return [];
  const width = stride === 1 ? 2 ** Math.floor(Math.log2(length - first)) : 1;
  return [{ first, type: `u${8 * width}` }, ...splitLine(length, stride, first + width)];
}

class AccessorGenerator {
  private readonly schema: Schema;
  private readonly isTraced: boolean;
  private readonly columns: Column[];
  private readonly classes: string[] = [];

  constructor(schema: Schema, isTraced: boolean) {
    this.schema = schema;
    this.isTraced = isTraced;
    this.columns = listStateColumns(schema);
  }

  generateClasses(): string[] {
    const { fields, header, streams = [] } = this.schema;
    this.declareClass("State", [
      ...fields.flatMap((field) => this.emitField(field)),
      ...streams.map(({ name, item }, i) => {
        const type = getTypeName(item);
        const call = `readStream<${type}, ${item.type === "real" ? "f32" : "i32"}>(${SELF}, ${i}, generated)`;
        return this.emitViewGetter(name, name, [
          `next(generated: ${type}): ${type} { return ${call}; }`,
        ]);
      }),
      `win(): void { ${this.emitStore(header.status, "state", "2")} }`,
      `end(): void { ${this.emitStore(header.status, "state", "1")} }`,
      `get movesLeft(): i32 { return ${this.emitLoad(header.movesLeft, "state")}; }`,
    ]);
    this.declareActionClasses();
    return this.classes;
  }

  private declareClass(name: string, members: string[]): string {
    const lines = members.map((member) => `  ${this.isTraced ? "" : "@inline "}${member}\n`);
    this.classes.push(`@unmanaged export class ${name} {\n${lines.join("")}}`);
    return name;
  }

  /** Emits a getter that casts `this` to a new class with `members`. */
  private emitViewGetter(name: string, path: string, members: string[]): string {
    const type = this.declareClass(getClassName(path), members);
    return `get ${name}(): ${type} { return changetype<${type}>(this); }`;
  }

  private emitBase(column: Column, receiver: Receiver): string {
    let base = receiver === "item" ? "load<usize>(CURRENT_STATE_ADDRESS)" : SELF;
    if (column.offset >= this.schema.changingBytes) base = "load<usize>(FIXED_FIELDS_ADDRESS)";
    return this.emitMarked(column, base);
  }

  private emitMarked(column: Column, address: string): string {
    return this.isTraced ? `__markColumn(${this.columns.indexOf(column)}, ${address})` : address;
  }

  private emitColumnAddress(column: Column): string {
    return `${this.emitBase(column, "state")} + ${column.offset}`;
  }

  private emitPointer(
    column: Column,
    receiver: Receiver,
    index = receiver === "item" ? SELF : "",
  ): string {
    const offset = index && ` + <usize>(${index}) * ${ELEMENT_BYTES[column.element]}`;
    return this.emitBase(column, receiver) + offset;
  }

  private emitLoad(column: Column, receiver: Receiver, index?: string): string {
    return `<${getTypeName(column)}>load<${column.element}>(${this.emitPointer(column, receiver, index)}, ${column.offset})`;
  }

  private emitStore(column: Column, receiver: Receiver, value: string, index?: string): string {
    return `store<${column.element}>(${this.emitPointer(column, receiver, index)}, ${value}, ${column.offset});`;
  }

  private emitRangeCheck(column: Column, value: string): string {
    if (column.type === "boolean") return `i32(${value})`;
    const isReal = column.type === "real";
    const [min, max] = [column.min, column.max].map(isReal ? formatFloatLiteral : String);
    return `check${isReal ? "Real" : "Value"}(${this.columns.indexOf(column)}, ${value}, ${min}, ${max})`;
  }

  /** Emits the body of a setter whose parameter is `value`. */
  private emitCheckedStore(column: Column, receiver: Receiver, index?: string): string {
    return this.emitStore(column, receiver, this.emitRangeCheck(column, "value"), index);
  }

  private emitProperty(
    name: string,
    path: string,
    shape: Shape<Column>,
    receiver: Receiver,
  ): string[] {
    if (shape.kind !== "number")
      return [this.emitViewGetter(name, path, this.emitParts(path, shape, receiver))];
    const { leaf } = shape;
    return [
      `get ${name}(): ${getTypeName(leaf)} { return ${this.emitLoad(leaf, receiver)}; }`,
      `set ${name}(value: ${getTypeName(leaf)}) { ${this.emitCheckedStore(leaf, receiver)} }`,
    ];
  }

  private emitParts(path: string, shape: CompositeShape<Column>, receiver: Receiver): string[] {
    const properties = listParts(shape).flatMap(([name, part]) =>
      this.emitProperty(name, `${path}.${name}`, part, receiver),
    );
    if (shape.kind === "record") return properties;
    const emitMove = (axis: "row" | "col", delta: string): string =>
      this.emitStore(
        shape[axis],
        receiver,
        `addIfInRange(this.${axis}, ${delta}, ${shape[axis].max})`,
      );
    return [
      ...properties,
      "set(row: i32, col: i32): void { this.row = row; this.col = col; }",
      `moveBy(down: i32, right: i32): void { ${emitMove("row", "down")} ${emitMove("col", "right")} }`,
      "is(row: i32, col: i32): bool { return ((this.row ^ row) | (this.col ^ col)) == 0; }",
    ];
  }

  /** Emits the SIMD methods that apply to every item or cell of `column`. */
  private emitBulkMethods(column: Column, length: string): string[] {
    const { element, min, max } = column;
    const type = getTypeName(column);
    const prefix = `<${element}>(${this.emitColumnAddress(column)}, ${length}`;
    const fill = `fill(value: ${type}): void { fillAll${prefix}, <${element}>${this.emitRangeCheck(column, "value")}); }`;
    if (column.type === "real") return [fill];
    const common = [
      fill,
      `fillRandom(random: Random): void { fillRandom${prefix}, random, ${min}, ${max}); }`,
      `count(value: ${type}): i32 { return countEqual${prefix}, i32(value)); }`,
      `indexOf(value: ${type}, skipCount: i32 = 0): i32 { return findItem${prefix}, i32(value), skipCount); }`,
      `any(value: ${type}): bool { return this.count(value) > 0; }`,
    ];
    if (column.type === "boolean") return common;
    return [
      ...common,
      `shift(amount: i32): void { addAll${prefix}, amount, ${min}, ${max}); }`,
      `clamp(low: i32, high: i32): void { addAll${prefix}, 0, ${this.emitRangeCheck(column, "low")}, ${this.emitRangeCheck(column, "high")}); }`,
      `randomWalk(random: Random): void { walkAll${prefix}, random, ${min}, ${max}, ${!/^\d+$/.test(length)}); }`,
    ];
  }

  private emitField(field: Field): string[] {
    const { name } = field;
    if (field.kind === "single") return this.emitProperty(name, name, field.item, "state");
    const members = field.kind === "grid" ? this.emitGrid(field) : this.emitList(field);
    return [this.emitViewGetter(name, name, members)];
  }

  private emitGrid({ rows, cols, cell }: Extract<Field, { kind: "grid" }>): string[] {
    const id = this.columns.indexOf(cell);
    const type = getTypeName(cell);
    const index = `checkIndex(${id}, row, ${rows}) * ${cols} + checkIndex(${id}, col, ${cols})`;
    const address = this.emitColumnAddress(cell);
    const rowBytes = cols * ELEMENT_BYTES[cell.element];
    const emitRowAddress = (row: string): string =>
      `${address} + checkIndex(${id}, ${row}, ${rows}) * ${rowBytes}`;
    const countInRow = `countInRow(row: i32, value: ${type}): i32 { return countEqual<${cell.element}>(${emitRowAddress("row")}, ${cols}, i32(value)); }`;
    const buffer = this.emitMarked(cell, `memory.data(${rows * rowBytes + 16}, 16)`);
    return [
      `get rows(): i32 { return ${rows}; }`,
      `get cols(): i32 { return ${cols}; }`,
      `inside(row: i32, col: i32): bool { return <u32>row < ${rows} && <u32>col < ${cols}; }`,
      `get(row: i32, col: i32): ${type} { return ${this.emitLoad(cell, "state", index)}; }`,
      `set(row: i32, col: i32, value: ${type}): void { ${this.emitCheckedStore(cell, "state", index)} }`,
      `copyRow(to: i32, from: i32): void { copyRow(${emitRowAddress("to")}, ${emitRowAddress("from")}, ${rowBytes}); }`,
      `roll(down: i32, right: i32): void { rollGrid<${cell.element}>(${address}, ${buffer}, ${rows}, ${cols}, down, right); }`,
      ...(cell.type === "real" ? [] : [countInRow, ...this.emitLineMethods(cell, rows, cols)]),
      ...this.emitBulkMethods(cell, String(rows * cols)),
    ];
  }

  /** Emits the methods on one row or column. They are unrolled, so they have no branches. */
  private emitLineMethods(cell: Column, rows: number, cols: number): string[] {
    const id = this.columns.indexOf(cell);
    const cellBytes = ELEMENT_BYTES[cell.element];
    const axes = [
      {
        name: "Row",
        index: "row",
        lineCount: rows,
        length: cols,
        lineStride: cols * cellBytes,
        stride: cellBytes,
      },
      {
        name: "Col",
        index: "col",
        lineCount: cols,
        length: rows,
        lineStride: cellBytes,
        stride: cols * cellBytes,
      },
    ];
    return axes.flatMap(({ name, index, lineCount, length, lineStride, stride }) => {
      const locate = `const line = ${this.emitBase(cell, "state")} + checkIndex(${id}, ${index}, ${lineCount}) * ${lineStride};`;
      const emitTest = (i: number | string, address: string): string =>
        `first = select(${i}, first, <i32>load<${cell.element}>(${address}) == i32(value));`;
      const tests =
        length <= MAX_UNROLLED_LINE
          ? Array.from({ length }, (_, i) => emitTest(i, `line, ${cell.offset + i * stride}`))
              .reverse()
              .join(" ")
          : `for (let i = ${length - 1}; i >= 0; i--) ${emitTest("i", `line + i * ${stride}, ${cell.offset}`)}`;
      const find = `findIn${name}(${index}: i32, value: ${getTypeName(cell)}): i32 { ${locate} let first = ${length}; ${tests} return first; }`;
      if (length > 8 || cell.max > 127) return [find];
      const parts = splitLine(length, stride).map(({ first, type }) => ({
        type,
        shift: 8 * first,
        offset: cell.offset + first * stride,
      }));
      const loads = parts.map(
        ({ type, shift, offset }) => `(<u64>load<${type}>(line, ${offset}) << ${shift})`,
      );
      const stores = parts.map(
        ({ type, shift, offset }) =>
          `store<${type}>(line, <${type}>(cells >> ${shift}), ${offset});`,
      );
      return [
        find,
        `get${name}(${index}: i32): u64 { ${locate} return ${loads.join(" | ")}; }`,
        `set${name}(${index}: i32, cells: u64): void { ${locate} checkPackedCells(${id}, cells, ${length}, ${cell.min}, ${cell.max}); ${stores.join(" ")} }`,
      ];
    });
  }

  private emitList({ name, item, capacity, length }: Extract<Field, { kind: "list" }>): string[] {
    const leaves = listLeaves(item);
    const id = this.columns.indexOf(leaves[0]);
    const index = `checkIndex(${id}, index, this.length)`;
    const size = length ? this.emitLoad(length, "state") : String(capacity);
    const members = [`get length(): i32 { return ${size}; }`];
    const grow =
      length &&
      `const index = checkCapacity(${id}, this.length, ${capacity}); ${this.emitStore(length, "state", "index + 1")}`;
    if (item.kind === "number") {
      const type = getTypeName(item.leaf);
      members.push(
        `@operator("[]") get(index: i32): ${type} { return ${this.emitLoad(item.leaf, "state", index)}; }`,
        `@operator("[]=") set(index: i32, value: ${type}): void { ${this.emitCheckedStore(item.leaf, "state", index)} }`,
        ...this.emitBulkMethods(item.leaf, size),
      );
      if (grow) members.push(`push(value: ${type}): void { ${grow} this.set(index, value); }`);
    } else {
      const path = `${name}.item`;
      const type = this.declareClass(getClassName(path), this.emitParts(path, item, "item"));
      members.push(
        `@operator("[]") get(index: i32): ${type} { return changetype<${type}>(${index}); }`,
      );
      for (const leaf of leaves.filter((each) => each.path.split(".").length === 2)) {
        const methods = this.emitBulkMethods(leaf, size);
        members.push(this.emitViewGetter(leaf.path.split(".")[1], `${leaf.path}.all`, methods));
      }
      if (item.kind === "point") {
        const matchCount = `countPairs<${item.row.element}, ${item.col.element}>(${this.emitColumnAddress(item.row)}, ${this.emitColumnAddress(item.col)}, ${size}, row, col)`;
        members.push(`has(row: i32, col: i32): bool { return ${matchCount} > 0; }`);
        if (grow)
          members.push(`push(row: i32, col: i32): void { ${grow} this.get(index).set(row, col); }`);
      } else if (grow) members.push(`push(): ${type} { ${grow} return this.get(index); }`);
    }
    if (!length) return members;
    const emitCalls = (callee: string, args: string): string =>
      leaves
        .map((leaf) => `${callee}<${leaf.element}>(${this.emitColumnAddress(leaf)}, ${args});`)
        .join(" ");
    return [
      ...members,
      `clear(): void { ${emitCalls("fillAll", `${capacity <= 32 ? capacity : "this.length"}, 0`)} ${this.emitStore(length, "state", "0")} }`,
      `remove(index: i32): void { ${emitCalls("removeItem", `${index}, this.length`)} ${this.emitStore(length, "state", "this.length - 1")} }`,
    ];
  }

  /** Rules receive an `Action`, and fill `Actions` with the legal ones. */
  private declareActionClasses(): void {
    const { action, mostActions } = this.schema;
    const emitGetters = (shape: CompositeShape<ActionPart>): string[] =>
      listParts(shape).map(([name, part]) => {
        if (part.kind !== "number")
          return this.emitViewGetter(name, `action.${name}`, emitGetters(part));
        const { leaf } = part;
        const unsigned = listDecodingSteps(leaf).reduce(
          (code, [operation, operand]) =>
            `(${code} ${DECODING_OPERATORS[operation]} <u32>(${operand}))`,
          "changetype<u32>(this)",
        );
        const value = `<i32>${unsigned}`;
        return `get ${name}(): ${getTypeName(leaf)} { return <${getTypeName(leaf)}>(${value}); }`;
      });
    if (action.kind === "number") this.classes.push("export type Action = i32;");
    else this.declareClass("Action", emitGetters(action));

    const parts = listLeaves(action);
    const checks = parts.map(
      ({ min, max }, i) =>
        `if (<u32>(i32(part${i}) - ${min}) > ${max - min}) trapRulesFault(RulesFault.BadAction, ${i}, i32(part${i}));`,
    );
    const code = parts.map((part, i) => emitActionPartEncoder(part, `i32(part${i})`)).join(" + ");
    this.declareClass("Actions", [
      `get length(): i32 { return load<i32>(${SELF}); }`,
      `add(${parts.map((part, i) => `part${i}: ${getTypeName(part)}`).join(", ")}): void {
    ${checks.join("\n    ")}
    const count = this.length;
    if (count == ${mostActions}) trapRulesFault(RulesFault.TooManyActions, ${mostActions}, 0);
    store<i32>(${SELF} + <usize>count * 4, ${code}, 4);
    store<i32>(${SELF}, count + 1);
  }`,
    ]);
  }
}
