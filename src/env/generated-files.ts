// The files of assembly/generated/ that an environment contributes to a module.

import { roundUp } from "../dsl/codegen/statics.ts";
import {
  ELEMENT_BYTES,
  listArrayColumns,
  listColumns,
  type Schema,
  SMALL_STATE_BYTES,
} from "../dsl/schema.ts";
import { generateAccessors } from "./accessors.ts";
import { createFieldMask, createTaskMask, type Environment } from "./environment.ts";
import { generatePersistentFields } from "./persistent-fields.ts";

const IMPORTS = 'import { copyListColumn, copyVectors } from "../math/buffers";';
/** A shorter column is copied whole, whatever its list's length. */
const MIN_LONG_COLUMN_BYTES = 256;

/** Returns the signatures of the functions that rules export, by name. `actions` and `prepare` are optional. */
function getRulesSignatures({ lookahead }: Schema): Record<string, string> {
  return {
    reset: "(s: State, random: Random): void",
    ...(lookahead === "afterstate"
      ? { move: "(s: State, action: Action): f64", chance: "(s: State, random: Random): f64" }
      : { step: "(s: State, action: Action, random: Random): f64" }),
    actions: "(s: State, legal: Actions): void",
    prepare: "(s: State): void",
  };
}

export function generateEnvironmentFiles(env: Environment): Record<string, string> {
  const { source, schema } = env;
  const { header } = schema;
  const layout = declareConstants({
    STATE_BYTES: schema.stateBytes,
    CHANGING_BYTES: schema.changingBytes,
    STATUS_OFFSET: header.status.offset,
    REWARD_OFFSET: header.reward.offset,
    MOVES_LEFT_OFFSET: header.movesLeft.offset,
    ACTION_OFFSET: header.action.offset,
    STREAMS_OFFSET: schema.streams?.[0].cursor[0].offset ?? 0,
    STREAM_COUNT: schema.streams?.length ?? 0,
    MIN_ACTION: schema.action.kind === "number" ? schema.action.leaf.min : 0,
    MOVE_LIMIT: schema.moveLimit,
    ACTION_CODE_COUNT: schema.actionCodes,
    MAX_ACTION_COUNT: schema.mostActions,
    HAS_LOOKAHEAD: schema.lookahead !== "none",
    HAS_HIDDEN_FIELDS: schema.fields.some(({ hidden }) => hidden),
    HIDES_MOVES_LEFT: schema.hidesMovesLeft === true,
    AFTERSTATES: schema.lookahead === "afterstate",
  });
  const observationMask = createFieldMask(schema, (field) => !field.hidden && !field.transient);
  const masks = Object.entries({
    OBSERVATION_MASK_ADDRESS: observationMask.slice(0, schema.changingBytes),
    TASK_MASK_ADDRESS: createTaskMask(env),
  }).map(
    ([name, { buffer }]) =>
      `@lazy export const ${name} = memory.data<i32>([${new Int32Array(buffer)}], 16);`,
  );
  return {
    "layout.ts": [
      IMPORTS,
      layout,
      ...masks,
      generateCopyFields(schema),
      generateCopyChanging(schema),
    ].join("\n"),
    "kept.ts": generatePersistentFields(env.manifest, schema),
    "metric.ts": `export function evaluateMetric(state: usize, episodeReturn: f64, moves: f64): f64 { return ${env.metricCode}; }`,
    "env.ts": generateAccessors(env),
    "signatures.json": JSON.stringify(getRulesSignatures(schema)),
    "rules.ts": source.rules,
  };
}

/** Names that end in _ADDRESS, _OFFSET or _BYTES have the type usize. */
export function declareConstants(constants: Record<string, number | boolean>): string {
  const getType = (name: string, value: number | boolean): string =>
    typeof value === "boolean" ? "bool" : /_(ADDRESS|OFFSET|BYTES)$/.test(name) ? "usize" : "i32";
  return Object.entries(constants)
    .map(([name, value]) => `@inline export const ${name}: ${getType(name, value)} = ${value};`)
    .join("\n");
}

/** Copies a small state in the units that it is read in, so that each unit can become a register. */
function generateCopyFields(schema: Schema): string {
  const arrays = schema.fields.flatMap(listArrayColumns);
  const emitCopy = (type: string, offset: number): string =>
    `store<${type}>(to, load<${type}>(from, ${offset}), ${offset});`;
  const columns = [
    ...schema.fields.flatMap(listColumns),
    ...Object.values(schema.header),
    ...(schema.streams ?? []).flatMap(({ cursor }) => cursor),
  ];
  const copies = (schema.stateBytes <= SMALL_STATE_BYTES ? columns : []).flatMap((column) => {
    const { element, offset, count } = column;
    if (!arrays.includes(column)) return [emitCopy(element, offset)];
    return Array.from({ length: Math.ceil((count * ELEMENT_BYTES[element]) / 16) }, (_, i) =>
      emitCopy("v128", offset + 16 * i),
    );
  });
  return `@inline export function copyFields(to: usize, from: usize): void {\n${copies.join("\n")}\n}`;
}

/** Copies the mutable columns onto another state, and of a long list only the items that either has. */
function generateCopyChanging({ fields, changingBytes }: Schema): string {
  const longColumns = fields
    .flatMap((field) => {
      const length = field.kind === "list" && field.length;
      if (!length || length.fixed) return [];
      return listArrayColumns(field)
        .filter(
          ({ fixed, count, element }) =>
            !fixed && count * ELEMENT_BYTES[element] >= MIN_LONG_COLUMN_BYTES,
        )
        .map((column) => ({ column, length }));
    })
    .sort((a, b) => a.column.offset - b.column.offset);
  let offset = 0;
  const emitCopyUpTo = (end: number): string =>
    `copyVectors(to + ${offset}, from + ${offset}, ${end - offset});`;
  // The lengths follow all arrays, so they are copied last.
  const copies = longColumns.flatMap(({ column, length }) => {
    const itemBytes = ELEMENT_BYTES[column.element];
    const [toLength, fromLength] = ["to", "from"].map(
      (state) => `<i32>load<${length.element}>(${state}, ${length.offset})`,
    );
    const lines = [
      emitCopyUpTo(column.offset),
      `copyListColumn(to + ${column.offset}, from + ${column.offset}, max(${toLength}, ${fromLength}) * ${itemBytes});`,
    ];
    offset = column.offset + roundUp(column.count * itemBytes, 16);
    return lines;
  });
  return `@inline export function copyChanging(to: usize, from: usize): void {\n${[...copies, emitCopyUpTo(changingBytes)].join("\n")}\n}`;
}
