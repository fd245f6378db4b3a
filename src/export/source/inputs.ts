// Describes the arguments of an export's `value` and `choose`, from which each target writes its
// validation. They accept what encodeState in src/env/states.ts does.

import { PROGRAM_MEMORY_INPUTS } from "../../dsl/memory.ts";
import {
  type ActionPart,
  type Field,
  listColumns,
  listLeaves,
  type Scalar,
  type Schema,
  type Shape,
} from "../../dsl/schema.ts";
import { listObservedFields } from "../../env/gym/layout.ts";
import { getInitialValue } from "../../env/persistent-fields.ts";
import type { Json } from "../../env/states.ts";
import type { Plan } from "./plan.ts";
import { formatSum } from "./text.ts";

export type RecordSpec = { kind: "record"; fields: Map<string, Spec> };
export type Spec =
  | Exclude<Shape<Scalar>, { kind: "record" }>
  | RecordSpec
  | { kind: "list"; item: Spec; capacity: number; isFixed: boolean }
  | { kind: "grid"; rows: number; cols: number; cell: Scalar }
  | { kind: "optional"; spec: Spec; fallback?: Json; isConstant?: true }
  /** A key that a state may have, and that the program does not read. */
  | { kind: "unread"; spec?: Spec };

export interface Inputs {
  /** The state that `choose` takes. */
  state: RecordSpec;
  /** The keys in which a successor differs from it. Without lookahead there are none. */
  successorKeys: Map<string, Spec>;
  /** True if `choose` needs `simulate`. */
  readsSuccessor: boolean;
  /** The name under which the program reads the state before the move. */
  currentName: "state" | "before";
  /** `memory` at the start of a first attempt, if the program reads it. */
  blankMemory?: Json;
}

const BOOLEAN: Spec = { kind: "number", leaf: { type: "boolean", min: 0, max: 1 } };

export function describeInteger(min: number, max: number): Spec {
  return { kind: "number", leaf: { type: "integer", min, max } };
}

function describeField(field: Field): Spec {
  if (field.kind === "list") return { ...field, isFixed: !field.length };
  return field.kind === "grid" ? field : field.item;
}

/** Returns what a program reads from a transient field that no move has set. */
function getBlankValue(field: Field): Json {
  const copy = structuredClone(field);
  for (const column of listColumns(copy))
    column.unknown = Math.min(Math.max(0, column.min), column.max);
  return getInitialValue(copy);
}

export function describeInputs(plan: Plan): Inputs {
  const { schema, inputs } = plan;
  const hasLookahead = schema.lookahead !== "none";
  const state = new Map<string, Spec>();
  const successorKeys = new Map<string, Spec>();
  const addKey = (name: string, spec: Spec | undefined, readSpec: Spec | false): void => {
    state.set(name, { kind: "unread", spec });
    if (readSpec) (hasLookahead ? successorKeys : state).set(name, readSpec);
  };
  for (const field of listObservedFields(schema)) {
    const { name, hidden, transient } = field;
    const spec = describeField(field);
    if (hidden) addKey(name, spec, false);
    else
      state.set(
        name,
        transient ? { kind: "optional", spec, fallback: getBlankValue(field) } : spec,
      );
    // The rules set a successor's transient fields, so only the host can know them.
    if (!hidden && transient && hasLookahead && inputs.has(name)) successorKeys.set(name, spec);
  }
  const scalars: Scalar[] = [...schema.fields.flatMap(listColumns), ...listLeaves(schema.action)];
  const codeNames = scalars.flatMap(({ codes = {} }) =>
    Object.keys(codes).map((name) => name.toUpperCase()),
  );
  for (const [name, x] of Object.entries(schema.constants)) {
    const leaf: Scalar = { type: Number.isSafeInteger(x) ? "integer" : "real", min: x, max: x };
    if (!codeNames.includes(name))
      state.set(name, { kind: "optional", spec: { kind: "number", leaf }, isConstant: true });
  }
  const movesLeft = describeInteger(0, schema.moveLimit);
  state.set("movesLeft", {
    kind: inputs.has("movesLeft") ? "optional" : "unread",
    spec: movesLeft,
  });
  const reward: Spec = { kind: "number", leaf: schema.header.reward };
  addKey("reward", reward, inputs.has("reward") && reward);
  addKey("terminated", BOOLEAN, inputs.has("terminated") && BOOLEAN);
  const optionalWon: Spec = { kind: "optional", spec: BOOLEAN, fallback: false };
  addKey("won", BOOLEAN, inputs.has("won") ? BOOLEAN : inputs.has("terminated") && optionalWon);

  const memory = listMemoryKeys(schema).map((key) => ({
    ...key,
    // If `memory` is aliased or passed to a function, any property may be one of its keys.
    isRead:
      inputs.has(`memory.${key.name}`) ||
      (inputs.has("memory") && plan.propertyNames.has(key.name)),
  }));
  const readKeys = memory.filter(({ isRead }) => isRead);
  const readsMemory = inputs.has("memory") || readKeys.length > 0;
  const memoryFields = new Map<string, Spec>(
    memory.map(({ name, spec, isRead }) => [name, isRead ? spec : { kind: "unread", spec }]),
  );
  addKey("memory", undefined, readsMemory && { kind: "record", fields: memoryFields });
  const readsSuccessor = inputs.values().some((name) => plan.isSuccessorInput(name));
  return {
    state: { kind: "record", fields: state },
    successorKeys,
    readsSuccessor,
    currentName: hasLookahead || readsSuccessor ? "before" : "state",
    blankMemory: readsMemory
      ? Object.fromEntries(readKeys.map(({ name, blank }) => [name, blank]))
      : undefined,
  };
}

function listMemoryKeys({ kept, moveLimit }: Schema): { name: string; spec: Spec; blank: Json }[] {
  return [
    { name: "visits", spec: describeInteger(0, moveLimit + 1), blank: 0 },
    ...PROGRAM_MEMORY_INPUTS.map((leaf) => ({
      name: leaf.name,
      spec: { kind: "number", leaf } as const,
      blank: leaf.type === "boolean" ? false : 0,
    })),
    ...kept.map((field) => ({
      name: field.name,
      spec: describeField(field),
      blank: getInitialValue(field),
    })),
  ];
}

/** Returns code for the action whose number is `code`. `formatQuotient` writes an integer division of it. */
export function formatActionDecoder(
  { action, actionCodes }: Schema,
  formatQuotient: (divisor: number) => string,
  formatParts: (entries: [key: string, code: string][], isPoint: boolean) => string,
): string {
  const formatPart = ({ type, min, max, stride }: ActionPart): string => {
    const radix = max - min + 1;
    const digit = `${stride > 1 ? formatQuotient(stride) : "code"}${stride * radix < actionCodes ? ` % ${radix}` : ""}`;
    return type === "boolean" ? `${digit} == 1` : formatSum(digit, min);
  };
  const formatShape = (shape: Shape<ActionPart>): string => {
    if (shape.kind === "number") return formatPart(shape.leaf);
    if (shape.kind === "point")
      return formatParts(
        [
          ["row", formatPart(shape.row)],
          ["col", formatPart(shape.col)],
        ],
        true,
      );
    return formatParts(
      [...shape.fields].map(([name, part]) => [name, formatShape(part)]),
      false,
    );
  };
  return formatShape(action);
}

/** Returns the visible list of variable length that an action is an index of, if there is one. */
export function findIndexedList({ action, fields }: Schema): string | undefined {
  const name = action.kind === "number" ? action.leaf.indexOf : undefined;
  return fields.find(
    (field) => field.name === name && !field.hidden && "length" in field && field.length,
  )?.name;
}
