// Derives the search's inputs, with their types, from an environment's schema.

import { groupMemoryInputs, MEMORY_INPUTS } from "../../../dsl/memory.ts";
import {
  type Column,
  type Field,
  listColumns,
  listVisibleFields,
  type Scalar,
  type Schema,
  type Shape,
} from "../../../dsl/schema.ts";
import type { Domain, Input, ValueType } from "./expression.ts";
import {
  ANGLE_UNIT,
  ANY_UNIT,
  CONDITION,
  COUNT_UNIT,
  createNumberType,
  INTEGER_UNIT,
} from "./types.ts";

type Region = NonNullable<Input["location"]>["region"];

/** An integer within this of 0 on both sides is taken for a step or a direction. */
const MAX_STEP = 2;
/** A shorter list's length matches too many ranges by chance. */
const MIN_INFERRED_CAPACITY = 3;
const UNBOUNDED = createNumberType("", false, [-Infinity, Infinity]);

export function splitWords(text: string): string[] {
  return (text.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{L}+|\d+/gu) ?? []).map((word) =>
    word.toLowerCase(),
  );
}

/** Returns each number of `shape` with its path. */
function listMembers<Leaf>(shape: Shape<Leaf>, path = ""): [string, Leaf, string?][] {
  if (shape.kind === "number") return [[path, shape.leaf]];
  if (shape.kind === "point")
    return [
      [`${path}.row`, shape.row, "row"],
      [`${path}.col`, shape.col, "col"],
    ];
  return [...shape.fields].flatMap(([name, part]) => listMembers(part, `${path}.${name}`));
}

function inferUnit({ type, min, max, unit }: Scalar, name: string): string {
  const isAngle = (text: string): boolean =>
    /angle|radian|theta|heading/i.test(text) && !/vel|speed|rate|dot/i.test(text);
  if (unit) return isAngle(unit) ? ANGLE_UNIT : unit;
  if (type === "integer")
    return min < 0 && max > 0 && max - min <= 2 * MAX_STEP ? ANY_UNIT : INTEGER_UNIT;
  const spansTurn = Math.abs(max - min - 2 * Math.PI) < 0.01;
  return spansTurn || isAngle(name) ? ANGLE_UNIT : `real from ${min} to ${max}`;
}

function inferType(scalar: Scalar, name: string, lists: Domain[], axis?: string): ValueType {
  const { type, min, max, codes, indexOf } = scalar;
  if (type === "boolean") return CONDITION;
  const number = createNumberType(axis ?? inferUnit(scalar, name), type === "integer", [min, max]);
  if (indexOf) {
    const targets = lists.filter((list) => list.name === indexOf);
    return { ...number, kind: "index", unit: `#${indexOf}`, targets };
  }
  if (codes && new Set(Object.values(codes)).size > max - min)
    return { ...number, kind: "category", unit: Object.keys(codes).join() };
  const mayIndex = type === "integer" && !axis && !scalar.unit && min >= -1 && min <= 0;
  const targets = lists.filter(
    ({ capacity }) => mayIndex && capacity === max + 1 && capacity >= MIN_INFERRED_CAPACITY,
  );
  return { ...number, targets };
}

/** Returns an input that compiled code computes. */
export function createComputedInput(source: string, type = UNBOUNDED, size = 1): Input {
  const words = splitWords(source.replace(/^memory\./, ""));
  return {
    ...type,
    unit: type === UNBOUNDED ? source : type.unit,
    source,
    member: "",
    words,
    dependsOnAction: true,
    size,
  };
}

function listFieldInputs(schema: Schema): { inputs: Input[]; lists: Domain[] } {
  const hasLookahead = schema.lookahead !== "none";
  const isFixed = (field: Field): boolean =>
    field.kind === "grid"
      ? field.cell.fixed
      : listMembers(field.item).every(([, column]) => column.fixed) &&
        (field.kind === "single" || (field.length?.fixed ?? true));
  const views = [
    ...listVisibleFields(schema).flatMap((field) => [
      { field, prefix: "", region: (hasLookahead ? "successor" : "before") as Region },
      ...(hasLookahead && !isFixed(field) && !field.transient
        ? [{ field, prefix: "before.", region: "before" as Region }]
        : []),
    ]),
    ...groupMemoryInputs(schema).fields.map((field) => ({
      field,
      prefix: "memory.",
      region: "persistent" as Region,
    })),
  ];
  const createInput = (
    { field, prefix, region }: (typeof views)[number],
    [member, column]: [string, Column, string?],
    type: ValueType,
  ): Input => {
    const isSuccessor = region === "successor" && !column.fixed;
    const path = splitWords(
      type.domain && member
        ? member.replace(/^\.(row|col)$/, `${toSingular(field.name)}$&`)
        : field.name + member,
    );
    return {
      ...type,
      source: prefix + field.name + member,
      member,
      words: [...({ "before.": ["old"], "memory.": ["known"] }[prefix] ?? []), ...path],
      codes: column.codes,
      location: { column, region: region === "successor" && !isSuccessor ? "before" : region },
      dependsOnAction: isSuccessor,
      size: prefix === "before." ? 2 : 1,
    };
  };
  const grids = new Map<string, Domain>();
  const domains = views.map((view): Domain | undefined => {
    const { field, prefix } = view;
    const names = { source: prefix + field.name, name: field.name };
    if (field.kind === "single") return undefined;
    if (field.kind === "grid") {
      const { rows, cols } = field;
      return grids.getOrInsert(`${rows} ${cols}`, { ...names, capacity: rows * cols, cols });
    }
    const { capacity, length } = field;
    const type = createNumberType(COUNT_UNIT, true, [0, capacity]);
    return { ...names, capacity, length: length && createInput(view, [".length", length], type) };
  });
  // A transient list is a result of the move, which nothing can name beforehand.
  const lists = domains.filter(
    (domain, i): domain is Domain => Boolean(domain && !domain.cols) && !views[i].field.transient,
  );
  // A manifest that declares one index of a list would have declared any other.
  const indexedNames = new Set(schema.fields.flatMap(listColumns).map(({ indexOf }) => indexOf));
  const inputs = views.flatMap((view, i) => {
    const { field, prefix } = view;
    const domain = domains[i];
    const members: [string, Column, string?][] =
      field.kind === "grid" ? [["", field.cell]] : listMembers(field.item);
    // The fixed half of a point or an item is still needed beside the other.
    const isNeeded = ([, column, axis]: [string, Column, string?]): boolean =>
      prefix !== "before." || !column.fixed || axis !== undefined || domain !== undefined;
    return [
      ...members.filter(isNeeded).map((each) => {
        const [member, column, axis] = each;
        const targets =
          field.kind === "grid"
            ? []
            : lists.filter(
                (list) => column.indexOf || (list !== domain && !indexedNames.has(list.name)),
              );
        return createInput(view, each, {
          ...inferType(column, field.name + member, targets, axis),
          domain,
        });
      }),
      ...(domain?.length ? [domain.length] : []),
    ];
  });
  const bySource = new Map(inputs.map((input) => [input.source, input]));
  for (const input of inputs) {
    input.counterpart ??= bySource.get(`before.${input.source}`);
    if (input.counterpart) input.counterpart.counterpart = input;
  }
  return { inputs, lists };
}

export function toSingular(name: string): string {
  return name.replace(/ies$/, "y").replace(/(?<=x|ss|ch|sh)es$|(?<=[^s])s$/, "");
}

/** `offersVisits` adds `memory.visits`. */
export function listInputs(schema: Schema, offersVisits: boolean): Input[] {
  const { inputs, lists } = listFieldInputs(schema);
  const actionInputs = listMembers(schema.action).map(([member, part, axis]): Input => {
    let type = inferType(part, member, lists, axis);
    // An action that matches a list is also a quantity only if the state has another of its range.
    const isQuantity = inputs.some(
      ({ kind, domain, unit, max, targets }) =>
        kind === "number" && !domain && unit === type.unit && max === type.max && !targets?.length,
    );
    if (type.kind === "number" && type.targets?.length && !isQuantity)
      type = { ...type, kind: "index" };
    return { ...createComputedInput(`action${member}`, type), codes: part.codes };
  });
  const { numbers, conditions } = groupMemoryInputs(schema);
  const memoryInputs = [...numbers, ...conditions]
    .filter((name) => name !== "visits" || offersVisits)
    .map((name) => {
      const scalar = MEMORY_INPUTS.find((input) => input.name === name);
      const type = scalar
        ? inferType(scalar, name, [])
        : createNumberType(COUNT_UNIT, true, [0, schema.moveLimit]);
      return createComputedInput(
        `memory.${name}`,
        type.kind === "number" ? { ...type, unit: name } : type,
      );
    });
  const outcomeInputs = [
    createComputedInput("reward"),
    createComputedInput("terminated", CONDITION),
    createComputedInput("won", CONDITION, 2),
  ];
  const movesLeft = createNumberType("moves", true, [0, schema.moveLimit]);
  return [
    ...inputs,
    ...actionInputs,
    ...memoryInputs,
    ...(schema.lookahead === "none" ? [] : outcomeInputs),
    ...(schema.hidesMovesLeft
      ? []
      : [{ ...createComputedInput("movesLeft", movesLeft, 4), dependsOnAction: false }]),
  ];
}
