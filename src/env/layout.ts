// Creates the schema from a manifest and its parameters: every size as a number, every column at an offset.
//
//   | what a move can change: lists and grids, then single numbers, streams' cursors | moves left, action | fixed fields |

import { roundUp } from "../dsl/codegen/statics.ts";
import { RESERVED_NAMES } from "../dsl/frontend/globals.ts";
import {
  type ActionPart,
  assignStrides,
  type Column,
  ELEMENT_BYTES,
  type Field,
  type FieldShape,
  listArrayColumns,
  listColumns,
  listLeaves,
  type Scalar,
  type Schema,
  type Shape,
  SMALL_STATE_BYTES,
  type Stream,
  selectElementType,
} from "../dsl/schema.ts";
import { suggestName } from "../util/suggest.ts";
import { findDuplicate } from "../util/validate.ts";
import { evaluateFormula, type Formula, type Parameters } from "./formulas.ts";
import type { FieldSpec, ItemSpec, Manifest } from "./manifest.ts";
import { throwManifestError } from "./manifest-error.ts";
import { layOutPersistentFields } from "./persistent-fields.ts";

export const ENV_LIMITS = {
  items: 16_384,
  /** Columns: one for a grid, two for a point or a list of points. */
  parts: 1000,
  constants: 4000,
  stateBytes: 262_144,
  legalActions: 16_384,
  moves: 100_000_000,
  integer: 2 ** 30,
  pictureCells: 65_536,
} as const;

type ListSpec = Extract<FieldSpec, { type: "list" }>;

export const STATE_METHODS = ["win", "end", "constructor"];

export function createSchema(manifest: Manifest, parameters: Parameters, location: string): Schema {
  return new SchemaBuilder(manifest, parameters, location).buildSchema();
}

class SchemaBuilder {
  private readonly manifest: Manifest;
  private readonly parameters: Parameters;
  private readonly location: string;
  private readonly constants: Record<string, number> = {};

  constructor(manifest: Manifest, parameters: Parameters, location: string) {
    this.manifest = manifest;
    this.parameters = parameters;
    this.location = location;
  }

  private reject(key: string, cause: string, help: string): never {
    return throwManifestError(`${this.location}: ${key}`, cause, help);
  }

  private evaluateReal(formula: Formula, key: string): number {
    return evaluateFormula(formula, this.parameters, `${this.location}: ${key}`);
  }

  private evaluateInteger(formula: Formula, key: string, min: number, max: number): number {
    const value = this.evaluateReal(formula, key);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    return this.reject(key, `is ${value}`, `it must be an integer from ${min} to ${max}`);
  }

  private evaluateCapacity(name: string, { length, capacity }: ListSpec): number {
    if ((length === undefined) === (capacity === undefined)) {
      const help = "give length if it never varies, and capacity if it does";
      this.reject(`fields.${name}`, "needs one of length and capacity", help);
    }
    const key = `fields.${name}.${length === undefined ? "capacity" : "length"}`;
    return this.evaluateInteger(length ?? capacity ?? 0, key, 0, ENV_LIMITS.items);
  }

  private createIndex({ of, optional }: Extract<ItemSpec, { type: "index" }>, key: string): Scalar {
    const { fields } = this.manifest;
    const list = fields[of];
    if (list?.type !== "list") {
      const names = Object.keys(fields).filter((name) => fields[name].type === "list");
      this.reject(`${key}.of`, `names "${of}", which is not a list`, suggestName(of, names));
    }
    const max = Math.max(0, this.evaluateCapacity(of, list) - 1);
    return { type: "integer", min: optional ? -1 : 0, max, indexOf: of };
  }

  private createScalar(spec: Exclude<ItemSpec, { type: "point" | "record" }>, key: string): Scalar {
    if (spec.type === "boolean") return { type: "boolean", min: 0, max: 1 };
    if (spec.type === "index") return this.createIndex(spec, key);
    const unit = spec.type !== "enum" && spec.unit ? { unit: spec.unit } : {};
    if (spec.type === "real") {
      const [min, max] = [
        this.evaluateReal(spec.min, `${key}.min`),
        this.evaluateReal(spec.max, `${key}.max`),
      ].map(Math.fround);
      if (!(min <= max && Number.isFinite(max - min)))
        this.reject(key, `runs from ${min} to ${max}`, "give a finite min below the max");
      return { type: "real", min, max, ...unit };
    }
    const codes =
      spec.type === "enum"
        ? Object.fromEntries(spec.values.map((name, i) => [name, i]))
        : spec.codes;
    for (const [name, code] of Object.entries(codes ?? {}))
      this.defineConstant(name.toUpperCase(), code, key);
    if (spec.type === "enum")
      return { type: "integer", min: 0, max: spec.values.length - 1, codes };
    const min = this.evaluateInteger(
      spec.min,
      `${key}.min`,
      -ENV_LIMITS.integer,
      ENV_LIMITS.integer,
    );
    return {
      type: "integer",
      min,
      max: this.evaluateInteger(spec.max, `${key}.max`, min, ENV_LIMITS.integer - 1),
      codes,
      ...unit,
    };
  }

  private defineConstant(name: string, value: number, key: string): void {
    if (Object.hasOwn(this.constants, name) && this.constants[name] !== value) {
      this.reject(
        key,
        `makes ${name} ${value}, but it is ${this.constants[name]} elsewhere`,
        "rename one of them",
      );
    }
    this.constants[name] = value;
  }

  private createShape<Leaf>(
    spec: ItemSpec,
    key: string,
    path: string,
    createLeaf: (scalar: Scalar, path: string) => Leaf,
  ): Shape<Leaf> {
    if (spec.type === "point") {
      const createAxis = (name: "row" | "col"): Leaf => {
        const max =
          this.evaluateInteger(spec[`${name}s`], `${key}.${name}s`, 1, ENV_LIMITS.items) - 1;
        return createLeaf({ type: "integer", min: 0, max }, `${path}.${name}`);
      };
      return { kind: "point", row: createAxis("row"), col: createAxis("col") };
    }
    if (spec.type !== "record")
      return { kind: "number", leaf: createLeaf(this.createScalar(spec, key), path) };
    const parts = Object.entries(spec.fields).map(
      ([name, part]) =>
        [
          name,
          this.createShape(part, `${key}.fields.${name}`, `${path}.${name}`, createLeaf),
        ] as const,
    );
    if (parts.length === 0) this.reject(key, "has no fields", "give it some");
    return { kind: "record", fields: new Map(parts) };
  }

  private createField(name: string, spec: FieldSpec): Field {
    const key = `fields.${name}`;
    const fixedParts = Array.isArray(spec.fixed) ? spec.fixed : [];
    const isWithinPart = (path: string, part: string): boolean =>
      `${path}.`.startsWith(`${name}.${part}.`);
    const createColumnFactory = (count: number) => (scalar: Scalar, path: string) =>
      createColumn(
        scalar,
        path,
        count,
        spec.fixed === true || fixedParts.some((part) => isWithinPart(path, part)),
      );
    let shape: FieldShape;
    if (spec.type === "grid") {
      const rows = this.evaluateInteger(spec.rows, `${key}.rows`, 1, ENV_LIMITS.items);
      const cols = this.evaluateInteger(
        spec.cols,
        `${key}.cols`,
        1,
        Math.floor(ENV_LIMITS.items / rows),
      );
      const cell = createColumnFactory(rows * cols)(this.createScalar(spec.of, `${key}.of`), name);
      if (cell.type === "integer" && cell.min < 0)
        this.reject(
          `${key}.of.min`,
          "is negative",
          "start cell codes at 0; -1 means outside the grid",
        );
      shape = { kind: "grid", rows, cols, cell };
    } else if (spec.type === "list") {
      const capacity = this.evaluateCapacity(name, spec);
      const length =
        spec.length === undefined
          ? createColumnFactory(1)({ type: "integer", min: 0, max: capacity }, `${name}.length`)
          : undefined;
      shape = {
        kind: "list",
        item: this.createShape(spec.of, `${key}.of`, name, createColumnFactory(capacity)),
        capacity,
        length,
      };
    } else
      shape = { kind: "single", item: this.createShape(spec, key, name, createColumnFactory(1)) };
    const paths = listColumns(shape).map(({ path }) => path);
    for (const part of fixedParts.filter(
      (each) => !paths.some((path) => isWithinPart(path, each)),
    )) {
      this.reject(
        `${key}.fixed`,
        `names "${part}", which is not a part of it`,
        suggestName(
          part,
          paths.map((path) => path.slice(name.length + 1)),
        ),
      );
    }
    return { ...shape, name, hidden: spec.hidden, transient: spec.transient, help: spec.help };
  }

  private createAction(
    spec: Manifest["action"],
  ): Pick<Schema, "action" | "actionCodes" | "mostActions"> {
    const createPart = (scalar: Scalar): ActionPart => ({ ...scalar, stride: 1 });
    let action: Shape<ActionPart>;
    if (spec.type === "integer") {
      const count = this.evaluateInteger(
        spec.count ?? spec.names?.length ?? 0,
        "action.count",
        1,
        ENV_LIMITS.integer,
      );
      if (spec.names && spec.names.length !== count)
        this.reject("action.names", `has ${spec.names.length} names`, `give ${count}`);
      const codes = spec.names && Object.fromEntries(spec.names.map((name, i) => [name, i]));
      action = {
        kind: "number",
        leaf: createPart({ type: "integer", min: 0, max: count - 1, codes }),
      };
    } else action = this.createShape(spec, "action", "action", createPart);
    const parts = listLeaves(action);
    if (parts.some(({ type }) => type === "real"))
      this.reject("action", "has a real part", "actions are discrete; use an integer");
    const actionCodes = assignStrides(parts);
    if (actionCodes > ENV_LIMITS.integer)
      this.reject("action", `has ${actionCodes} forms`, `keep them under ${ENV_LIMITS.integer}`);
    if (spec.most === undefined && actionCodes > ENV_LIMITS.legalActions) {
      const help = `say how many are legal at once with most, which may be up to ${ENV_LIMITS.legalActions}`;
      this.reject("action", `has ${actionCodes} forms`, help);
    }
    const mostActions = this.evaluateInteger(
      spec.most ?? actionCodes,
      "action.most",
      1,
      ENV_LIMITS.legalActions,
    );
    return { action, actionCodes, mostActions: Math.min(mostActions, actionCodes) };
  }

  private checkNames(fields: Field[]): void {
    const { tasks, lookaheadReveals } = this.manifest;
    const names = Object.keys(this.manifest.fields);
    const duplicate = findDuplicate([...RESERVED_NAMES, ...names, ...Object.keys(this.constants)]);
    if (duplicate) {
      const help = "give the field or constant another name";
      this.reject(`"${duplicate}"`, "already means something in a program", help);
    }
    for (const name of names.filter((each) => STATE_METHODS.includes(each)))
      this.reject(`fields.${name}`, "already means something in rules", "give it another name");
    const hiddenNames = fields.filter(({ hidden }) => hidden).map(({ name }) => name);
    for (const name of lookaheadReveals.filter((each) => !hiddenNames.includes(each))) {
      const cause = `names "${name}", which is not a hidden field`;
      this.reject("lookaheadReveals", cause, suggestName(name, hiddenNames));
    }
    const persistentNames = fields.filter(({ transient }) => !transient).map(({ name }) => name);
    for (const name of tasks.identity?.filter((each) => !persistentNames.includes(each)) ?? []) {
      const cause = `names "${name}", which is transient or not a field`;
      this.reject("tasks.identity", cause, suggestName(name, persistentNames));
    }
  }

  private checkCount(kind: "parts" | "constants", count: number, help: string): void {
    if (count > ENV_LIMITS[kind])
      this.reject(
        "it",
        `declares ${count} ${kind === "parts" ? "fields and parts of fields" : kind}, and the limit is ${ENV_LIMITS[kind]}`,
        help,
      );
  }

  buildSchema(): Schema {
    const { manifest } = this;
    for (const [name, formula] of Object.entries(manifest.constants)) {
      this.defineConstant(
        name,
        this.evaluateReal(formula, `constants.${name}`),
        `constants.${name}`,
      );
    }
    const fields: Field[] = [];
    const streams: Stream[] = [];
    for (const [name, spec] of Object.entries(manifest.fields)) {
      if (spec.type !== "stream") fields.push(this.createField(name, spec));
      else {
        const word: Scalar = { type: "integer", min: 0, max: ENV_LIMITS.integer };
        const cursor = ["start", "position", "end"].map((part) =>
          createColumn(word, `${name}.${part}`, 1, false),
        );
        streams.push({ name, item: this.createScalar(spec.of, `fields.${name}.of`), cursor });
      }
    }
    const actions = this.createAction(manifest.action);
    this.checkNames(fields);
    const kept = layOutPersistentFields(manifest, fields, this.location, (formula, key) =>
      this.evaluateInteger(formula, key, 1, ENV_LIMITS.items),
    );
    this.checkCount(
      "parts",
      [...fields, ...kept].flatMap(listColumns).length,
      "make similar fields one list or grid",
    );
    this.checkCount(
      "constants",
      Object.keys(this.constants).length,
      "use an integer instead of a long enum",
    );

    const moveLimit = this.evaluateInteger(manifest.moves, "moves", 1, ENV_LIMITS.moves);
    // A successor reads the moves left from the state before it, as it does any fixed field.
    const header = {
      status: createColumn({ type: "integer", min: 0, max: 2 }, "#status", 1, false),
      reward: createColumn({ type: "real", min: -3.4e38, max: 3.4e38 }, "#reward", 1, false),
      movesLeft: {
        ...createColumn({ type: "integer", min: 0, max: moveLimit }, "#movesLeft", 1, true),
        element: "i32" as const,
      },
      action: {
        ...createColumn(
          { type: "integer", min: 0, max: actions.actionCodes - 1 },
          "#action",
          1,
          true,
        ),
        element: "i32" as const,
      },
    };
    const { stateBytes, changingBytes } = layOutColumns(fields, [
      ...Object.values(header),
      ...streams.flatMap(({ cursor }) => cursor),
    ]);
    if (stateBytes > ENV_LIMITS.stateBytes)
      this.reject("a state", `takes ${stateBytes} bytes`, `keep it under ${ENV_LIMITS.stateBytes}`);
    return {
      fields,
      kept,
      constants: this.constants,
      ...actions,
      lookahead: manifest.lookahead,
      moveLimit,
      ...(manifest.hideMovesLeft && { hidesMovesLeft: true }),
      ...(streams.length > 0 && { streams }),
      header,
      stateBytes,
      changingBytes,
    };
  }
}

/** Sets every column's offset, in the order of the diagram at the top of this file. */
function layOutColumns(
  fields: Field[],
  otherColumns: Column[],
): Pick<Schema, "stateBytes" | "changingBytes"> {
  const columns = [...fields.flatMap(listColumns), ...otherColumns];
  const arrays = new Set(fields.flatMap(listArrayColumns));
  let end = 0;
  const assignOffsets = (fixed: boolean, isArray: boolean): void => {
    const group = columns.filter((each) => each.fixed === fixed && arrays.has(each) === isArray);
    for (const each of group.sort((a, b) => ELEMENT_BYTES[b.element] - ELEMENT_BYTES[a.element])) {
      const unit = isArray ? 16 : ELEMENT_BYTES[each.element];
      each.offset = roundUp(end, unit);
      end = each.offset + roundUp(each.count * ELEMENT_BYTES[each.element], unit);
    }
  };
  assignOffsets(false, true);
  assignOffsets(false, false);
  const changingBytes = roundUp(end, 16);
  assignOffsets(true, false);
  assignOffsets(true, true);
  const stateBytes = roundUp(end, 16);
  return {
    stateBytes,
    changingBytes: stateBytes <= SMALL_STATE_BYTES ? stateBytes : changingBytes,
  };
}

function createColumn(scalar: Scalar, path: string, count: number, fixed: boolean): Column {
  const element = scalar.type === "real" ? "f32" : selectElementType(scalar.min, scalar.max);
  return { ...scalar, path, element, offset: 0, count, fixed };
}
