// The C types of a program's values, and the declarations at a header's file scope.

import type { Facts } from "../../dsl/frontend/facts.ts";
import type { Scalar } from "../../dsl/schema.ts";
import { C_HELPERS, C_RESERVED_PATTERN } from "./c-helpers.ts";
import { type Code, createCode, formatOperand, PRECEDENCE } from "./emitter.ts";
import type { Spec } from "./inputs.ts";
import {
  allocateName,
  capitalize,
  createRenamer,
  formatNumber,
  indentLines,
  sanitizeName,
} from "./text.ts";

export const INDENT = "  ";

export type CCode = Code<CType> & {
  /** Set if the text dereferences this pointer. */
  pointer?: string;
  /** True if every function can evaluate the text. */
  isGlobal?: boolean;
};

/** `name` is the C type. `key` differs between any two types whose values need different code. */
interface Stored {
  name: string;
  key: string;
}

export interface ListType extends Stored {
  kind: "list";
  item: CType;
  capacity: number;
  /** True if it stores its items. The others, such as a range, compute them. */
  isArray: boolean;
  formatLength(list: CCode): string;
  formatItem(list: CCode, index: string): string;
}

export interface GridType extends Stored {
  kind: "grid";
  cell: CType;
  rows: number;
  cols: number;
}

/** A function, `Math` or a set of weights. It is resolved during translation, and has no storage. */
export interface StaticType extends Stored {
  kind: "static";
  call?(args: CCode[]): CCode;
  getProperty?(name: string): CCode;
  getItem?(index: CCode, isChecked: boolean): CCode;
  /** True for a function that the core never calls, and so has not type-checked. */
  isNeverCalled?: boolean;
}

export type CType =
  | (Stored & { kind: "number" })
  | (Stored & { kind: "point" | "record"; fields: Map<string, CType> })
  | ListType
  | GridType
  | StaticType;

export const [BOOL, INT, FLOAT, DOUBLE] = ["bool", "int", "float", "double"].map(
  (name): CType => ({ kind: "number", name, key: name }),
);

function createPointType(name: string, axis: CType): CType {
  return {
    kind: "point",
    name,
    key: name,
    fields: new Map(Object.entries({ row: axis, col: axis })),
  };
}

/** A point has int coordinates only below MAX_INT_COORDINATE, so that no distance overflows. */
export const POINT = createPointType("vf_Point", INT);
export const REAL_POINT = createPointType("vf_RealPoint", DOUBLE);
export const MAX_INT_COORDINATE = 2 ** 28;
export const MAX_INT = 2 ** 31 - 1;

/** Returns a text that differs between types, and between the capacities of lists. */
export function describeType(type: CType): string {
  return type.kind === "list" ? `${type.key} ${type.capacity}` : type.key;
}

export function isIntegral({ type }: CCode): boolean {
  return type === INT || type === BOOL;
}

/** Returns true for a type that is passed by pointer. */
export function isLarge(type: CType): boolean {
  if (type.kind === "record") return type.fields.values().some(isLarge);
  return type.kind === "grid" || (type.kind === "list" && type.isArray);
}

export function dereference(pointer: string, type: CType): CCode {
  return { ...createCode(`*${pointer}`, type, PRECEDENCE.unary), pointer };
}

export function formatAddress(code: CCode): string {
  return code.pointer ?? `&${code.text}`;
}

export function formatMember(code: CCode, name: string): string {
  return code.pointer ? `${code.pointer}->${name}` : `${formatOperand(code)}.${name}`;
}

export function castCode(code: CCode, type: CType): CCode {
  if (code.type === type) return code;
  if (type === DOUBLE && /^\d+$/.test(code.text)) return createCode(`${code.text}.0`, type);
  return createCode(`(${type.name})${formatOperand(code)}`, type, PRECEDENCE.unary);
}

export function formatConstant(x: number): CCode {
  const isInt = Number.isInteger(x) && Math.abs(x) <= MAX_INT;
  return createCode(
    isInt ? `${x}` : formatNumber(x).replace(/^-?\d+$/, "$&.0"),
    isInt ? INT : DOUBLE,
  );
}

function getScalarType({ type }: Scalar): CType {
  return { boolean: BOOL, integer: INT, real: FLOAT }[type];
}

export function fitsInt({ magnitude }: Facts): boolean {
  return magnitude <= MAX_INT;
}

export class FileScope {
  /** The text of each declaration, by the name that it declares. A header has those that it needs. */
  readonly declarations = new Map(Object.entries(C_HELPERS));
  readonly renameMember = createRenamer((name) => C_RESERVED_PATTERN.test(name));
  private readonly names = new Set([
    ...Object.keys(C_HELPERS),
    ..."w State Action Scope Simulate Status Vector vectors blank_memory check_state check_action prepare score run"
      .split(" ")
      .map((name) => `vf_${name}`),
    ...["VF_OK", "VF_INVALID_INPUT", "VF_RUNTIME_ERROR"],
  ]);
  private readonly namesByKey = new Map<string, string>();

  allocateName(name: string, prefix = "vf_"): string {
    return allocateName(prefix + sanitizeName(name), this.names);
  }

  /** Declares what `format` writes under a name like `name`, once for each `key`, and returns that name. */
  declare(name: string, key: string, format: (name: string) => string): string {
    return this.namesByKey.getOrInsertComputed(key, () => {
      const identifier = this.allocateName(name);
      this.declarations.set(identifier, format(identifier));
      return identifier;
    });
  }

  formatStruct(name: string, members: string[]): string {
    return `typedef struct {\n${indentLines(members.length > 0 ? members : ["char unused;"], INDENT)}\n} ${name};`;
  }

  private declareStruct(name: string, members: string[]): string {
    return this.declare(capitalize(name), members.join(), (identifier) =>
      this.formatStruct(identifier, members),
    );
  }

  createRecord(name: string, fields: Map<string, CType>): CType {
    const members = [...fields].map(([key, type]) => `${type.name} ${this.renameMember(key)};`);
    const identifier = this.declareStruct(name, members);
    return { kind: "record", name: identifier, key: identifier, fields };
  }

  createArray(name: string, item: CType, capacity: number, isFixed = false): ListType {
    const items = `${item.name} items[${Math.max(1, capacity)}];`;
    const identifier = this.declareStruct(name, isFixed ? [items] : ["int length;", items]);
    return {
      kind: "list",
      name: identifier,
      key: `${identifier} ${capacity}`,
      item,
      capacity,
      isArray: true,
      formatLength: (list) => (isFixed ? `${capacity}` : formatMember(list, "length")),
      formatItem: (list, index) => `${formatMember(list, "items")}[${index}]`,
    };
  }

  createGrid({ rows, cols }: Pick<GridType, "rows" | "cols">, cell: CType): GridType {
    const name = this.declareStruct(`${cell.name}Grid`, [`${cell.name} cells[${rows}][${cols}];`]);
    return { kind: "grid", name, key: name, cell, rows, cols };
  }

  /** Returns the type of an input, whose structs are named after `name`. */
  createInputType(name: string, spec: Spec): CType {
    switch (spec.kind) {
      case "number":
        return getScalarType(spec.leaf);
      case "point":
        return POINT;
      case "list":
        return this.createArray(
          name,
          this.createInputType(`${name}Item`, spec.item),
          spec.capacity,
          spec.isFixed,
        );
      case "grid":
        return this.createGrid(spec, getScalarType(spec.cell));
      case "record":
        return this.createRecord(
          name,
          new Map(
            listMembers(spec.fields).map(([key, part]) => [key, this.createInputType(key, part)]),
          ),
        );
      default:
        return this.createInputType(name, spec.spec as Spec);
    }
  }

  /** Declares `identifier`, a public name, as the type of an input. */
  declareInputType(identifier: string, spec: Spec): CType {
    const type = this.createInputType(identifier, spec);
    const struct = type.kind === "record" && this.declarations.get(type.name);
    this.declarations.set(
      identifier,
      struct ? struct.replace(/\w+;$/, `${identifier};`) : `typedef ${type.name} ${identifier};`,
    );
    return struct ? { ...type, name: identifier, key: identifier } : type;
  }

  /** Returns a type that holds every value of `a` and of `b`. */
  joinTypes(a: CType, b: CType): CType {
    if (a.key === b.key)
      return a.kind === "list" && b.kind === "list" && b.capacity > a.capacity ? b : a;
    if (a.kind === "list" && b.kind === "list")
      return this.createArray(
        "list",
        this.joinTypes(a.item, b.item),
        Math.max(a.capacity, b.capacity),
      );
    if (a.kind === "grid" && b.kind === "grid")
      return this.createGrid(a, this.joinTypes(a.cell, b.cell));
    if (a.kind === "record" && b.kind === "record") {
      const common = [...a.fields].filter(([key]) => b.fields.has(key));
      return this.createRecord(
        "record",
        new Map(
          common.map(([key, type]) => [key, this.joinTypes(type, b.fields.get(key) as CType)]),
        ),
      );
    }
    if (a.kind === "point") return REAL_POINT;
    return [a, b].every((type) => type === INT || type === BOOL) ? INT : DOUBLE;
  }
}

/** Returns the keys of a record that its struct has: all but constants and keys that are not read. */
export function listMembers(fields: Map<string, Spec>): [string, Spec][] {
  return [...fields].filter(([, spec]) => spec.kind !== "unread" && !("isConstant" in spec));
}
