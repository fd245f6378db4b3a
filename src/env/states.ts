// States and actions as JSON, and as the bytes and codes that the core has. Browser-safe.

import {
  type Column,
  decodeActionPart,
  ELEMENT_BYTES,
  encodeActionPart,
  type Field,
  type Scalar,
  type Schema,
  type Shape,
} from "../dsl/schema.ts";
import { shortenFloat } from "../dsl/weights.ts";
import { UserError } from "../util/errors.ts";
import { suggestName } from "../util/suggest.ts";
import { quoteValue } from "../util/text.ts";

export type Json = number | boolean | Json[] | { [name: string]: Json };
/** Fields by name. Points are [row, col], lists are arrays, and grids are arrays of rows. */
export type StateJson = Record<string, Json>;

const HEADER_KEYS = ["movesLeft", "reward", "terminated", "won"];
const FLAG: Scalar = { type: "boolean", min: 0, max: 1 };
const GETTERS = {
  i8: "getInt8",
  u8: "getUint8",
  i16: "getInt16",
  i32: "getInt32",
  f32: "getFloat32",
  f64: "getFloat64",
} as const;

/** Copying an element here is much faster than creating a view of its state. */
const elementView = new DataView(new ArrayBuffer(8));

function createView(state: Uint8Array): DataView {
  return new DataView(state.buffer, state.byteOffset, state.byteLength);
}

export function readElement(state: Uint8Array, { element, offset }: Column, index = 0): number {
  const size = ELEMENT_BYTES[element];
  for (let i = 0; i < size; i++) elementView.setUint8(i, state[offset + index * size + i]);
  return elementView[GETTERS[element]](0, true);
}

/** Like `readElement`, but returns an f32 as its shortest decimal. */
export function readColumn(state: Uint8Array, column: Column, index = 0): number {
  const value = readElement(state, column, index);
  return column.element === "f32" ? shortenFloat(value) : value;
}

export function writeColumn(state: Uint8Array, column: Column, value: number, index = 0): void {
  writeElement(createView(state), column, value, index);
}

function writeElement(view: DataView, { element, offset }: Column, value: number, index = 0): void {
  if (element === "i8" || element === "u8") view.setUint8(offset + index, value);
  else if (element === "i16") view.setInt16(offset + 2 * index, value, true);
  else if (element === "i32") view.setInt32(offset + 4 * index, value, true);
  else if (element === "f32") view.setFloat32(offset + 4 * index, value, true);
  else view.setFloat64(offset + 8 * index, value, true);
}

function toJson<Leaf extends Scalar>(shape: Shape<Leaf>, read: (leaf: Leaf) => number): Json {
  if (shape.kind === "number")
    return shape.leaf.type === "boolean" ? read(shape.leaf) !== 0 : read(shape.leaf);
  if (shape.kind === "point") return [read(shape.row), read(shape.col)];
  return Object.fromEntries([...shape.fields].map(([name, part]) => [name, toJson(part, read)]));
}

function throwInvalidValue(path: string, value: unknown, expected: string): never {
  const actual = value === undefined ? "is missing" : `is ${quoteValue(value)}`;
  throw new UserError(`${path} ${actual}`, { help: `it must be ${expected}` });
}

/** Throws if `object` has a key that is not in `knownKeys`. `description` precedes that key in the message. */
export function rejectUnknownKeys(object: object, knownKeys: string[], description: string): void {
  const key = Object.keys(object).find((each) => !knownKeys.includes(each));
  if (key !== undefined)
    throw new UserError(`${description} "${key}"`, { help: suggestName(key, knownKeys) });
}

/** Returns the number that `value` is or names, or undefined if the scalar cannot have it. */
export function parseScalar({ type, min, max, codes }: Scalar, value: unknown): number | undefined {
  let x = value;
  if (typeof value === "boolean" && type === "boolean") x = Number(value);
  else if (typeof value === "string" && codes) {
    const name = Object.hasOwn(codes, value)
      ? value
      : Object.keys(codes).find((each) => each.toLowerCase() === value.toLowerCase());
    x = name && codes[name];
  }
  if (typeof x !== "number" || (type !== "real" && !Number.isInteger(x))) return undefined;
  const stored = type === "real" ? Math.fround(x) : x;
  return stored >= min && stored <= max ? x : undefined;
}

/** Describes the values of a scalar, with a suggestion if `value` may be a misspelt name. */
export function formatExpectedValue(
  { type, min, max, codes = {} }: Scalar,
  value: unknown,
): string {
  if (type === "boolean") return "true or false";
  const names = Object.keys(codes);
  const hint =
    typeof value === "string" && names.length > 0
      ? `, or a name: ${suggestName(value, names)}`
      : "";
  const noun = type === "real" ? "a number" : "an integer";
  return `${noun}${Number.isFinite(min) ? ` from ${min} to ${max}` : ""}${hint}`;
}

function throwInvalidScalar(scalar: Scalar, value: unknown, path: string): never {
  return throwInvalidValue(path, value, formatExpectedValue(scalar, value));
}

/** Returns 1 for true or 1, and 0 for false, 0 or undefined. Throws for any other value. */
export function parseFlag(name: string, value: unknown = false): number {
  return parseScalar(FLAG, value) ?? throwInvalidScalar(FLAG, value, name);
}

function fromJson<Leaf extends Scalar>(
  shape: Shape<Leaf>,
  value: unknown,
  path: string,
  write: (leaf: Leaf, value: number) => void,
): void {
  const writeScalar = (leaf: Leaf, scalar: unknown, prefix = ""): void =>
    write(leaf, parseScalar(leaf, scalar) ?? throwInvalidScalar(leaf, scalar, prefix + path));
  const readParts = (names: string[]): unknown[] => {
    if (!isRecord(value)) throwInvalidValue(path, value, `an object with ${names.join(", ")}`);
    rejectUnknownKeys(value, names, `${path} has no part`);
    return names.map((name) => value[name]);
  };
  if (shape.kind === "number") writeScalar(shape.leaf, value);
  else if (shape.kind === "point") {
    const [row, col] = isRecord(value)
      ? readParts(["row", "col"])
      : parseList(value, path, [2, 2], "a point, [row, col]");
    writeScalar(shape.row, row, "the row of ");
    writeScalar(shape.col, col, "the column of ");
  } else {
    const parts = readParts([...shape.fields.keys()]);
    for (const [i, [name, part]] of [...shape.fields].entries())
      fromJson(part, parts[i], `${path}.${name}`, write);
  }
}

function isList(value: unknown): value is unknown[] {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !isList(value);
}

/** Returns `value` if it is an array or a typed array with a length in that range. */
export function parseList(
  value: unknown,
  path: string,
  [minLength, maxLength]: [number, number],
  expected: string,
): unknown[] {
  if (!isList(value)) return throwInvalidValue(path, value, expected);
  if (value.length >= minLength && value.length <= maxLength) return value;
  throw new UserError(`${path} has ${value.length} items`, { help: `it must be ${expected}` });
}

export function decodeField(field: Field, state: Uint8Array): Json {
  const readItem = (shape: Shape<Column>, index: number): Json =>
    toJson(shape, (column) => readColumn(state, column, index));
  if (field.kind === "single") return readItem(field.item, 0);
  if (field.kind === "list") {
    const length = field.length ? readColumn(state, field.length) : field.capacity;
    return Array.from({ length }, (_, i) => readItem(field.item, i));
  }
  const cell: Shape<Column> = { kind: "number", leaf: field.cell };
  return Array.from({ length: field.rows }, (_, row) =>
    Array.from({ length: field.cols }, (_, col) => readItem(cell, row * field.cols + col)),
  );
}

/** The visible fields of a state. */
export function decodeState(schema: Schema, state: Uint8Array): StateJson {
  return Object.fromEntries(
    schema.fields
      .filter(({ hidden }) => !hidden)
      .map((field) => [field.name, decodeField(field, state)]),
  );
}

/**
 * Returns a state's bytes. Hidden and transient fields may be omitted, as may `movesLeft`, `reward`,
 * `terminated` and `won`. `ignoredKeys` are skipped; any other unknown key is an error.
 */
export function encodeState(schema: Schema, json: unknown, ignoredKeys: string[] = []): Uint8Array {
  if (!isRecord(json)) return throwInvalidValue("the state", json, "an object of fields");
  const fieldNames = schema.fields.map(({ name }) => name);
  const knownKeys = [
    ...fieldNames,
    ...Object.keys(schema.constants),
    ...HEADER_KEYS,
    ...ignoredKeys,
  ];
  rejectUnknownKeys(json, knownKeys, "a state has no field");
  for (const [name, value] of Object.entries(schema.constants)) {
    if (json[name] !== undefined && json[name] !== value)
      throwInvalidValue(
        name,
        json[name],
        `${value}, or the environment's parameters must match it`,
      );
  }

  const state = new Uint8Array(schema.stateBytes);
  const view = createView(state);
  for (const field of schema.fields) {
    const value = json[field.name];
    if (value !== undefined || !(field.hidden || field.transient)) encodeField(field, value, view);
  }
  const { movesLeft = schema.moveLimit, reward = 0 } = json;
  for (const [key, value] of [
    ["movesLeft", movesLeft],
    ["reward", reward],
  ] as const) {
    const column = schema.header[key];
    writeElement(
      view,
      column,
      parseScalar(column, value) ?? throwInvalidScalar(column, value, key),
    );
  }
  const terminated = parseFlag("terminated", json.terminated);
  writeElement(view, schema.header.status, parseFlag("won", json.won) ? 2 : terminated);
  return state;
}

function encodeField(field: Field, value: unknown, view: DataView): void {
  const { name } = field;
  if (field.kind === "single")
    fromJson(field.item, value, name, (column, x) => writeElement(view, column, x));
  else if (field.kind === "list") {
    const { item, capacity, length } = field;
    const expected = `a list of ${length ? "at most " : ""}${capacity} items, or the environment's parameters must match it`;
    const items = parseList(value, name, [length ? 0 : capacity, capacity], expected);
    if (length) writeElement(view, length, items.length);
    for (const [i, each] of items.entries())
      fromJson(item, each, `${name}[${i}]`, (column, x) => writeElement(view, column, x, i));
  } else {
    const { rows, cols, cell } = field;
    const lines = parseList(value, name, [rows, rows], `a list of ${rows} rows`);
    for (const [row, line] of lines.entries()) {
      const path = `${name}[${row}]`;
      const cells = parseList(line, path, [cols, cols], `a row of ${cols} cells`);
      for (let col = 0; col < cols; col++) {
        const x =
          parseScalar(cell, cells[col]) ?? throwInvalidScalar(cell, cells[col], `${path}[${col}]`);
        writeElement(view, cell, x, row * cols + col);
      }
    }
  }
}

export function decodeAction(schema: Schema, code: number): Json {
  return toJson(schema.action, (part) => decodeActionPart(code, part));
}

export function encodeAction(schema: Schema, json: unknown): number {
  let code = 0;
  fromJson(schema.action, json, "action", (part, value) => {
    code += encodeActionPart(part, value);
  });
  return code;
}
