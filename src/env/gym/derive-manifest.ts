// Derives a complete manifest from a Gymnasium environment's spaces, and from the user's manifest if any.

import { stringify } from "smol-toml";
import { RESERVED_NAMES } from "../../dsl/frontend/globals.ts";
import { isRecord, parseToml } from "../../util/documents.ts";
import { ENV_LIMITS, STATE_METHODS } from "../layout.ts";
import { throwManifestError } from "../manifest-error.ts";
import { type ArraySpace, type GymSource, isSingleInteger, type Spaces } from "./spaces.ts";

type Table = Record<string, unknown>;

/** The hidden fields that the bridge adds. */
export const SEED_FIELD = "gymSeed";
export const MASK_FIELD = "gymMask";

/** The bound of a real that its space leaves unbounded. Its square is finite in 32 bits. */
const MAX_REAL = 1e18;
/** A longer vector is one list, and not a field for each value. */
const MAX_SCALAR_COUNT = 32;
const MAX_START_TABLE_CELLS = 65_536;
const UNAVAILABLE_NAMES = [...RESERVED_NAMES, ...STATE_METHODS, SEED_FIELD, MASK_FIELD];
const UNSUPPORTED_KEYS = ["parameters", "tasks", "lookaheadReveals", "harder"];

/** The settings that count episodes or frames. The budgets that count work need no change. */
const SETTINGS = { evalEpisodes: 100, seedEpisodes: 20, raceFrames: 50_000 };

/** Returns the type of the values of `array` at `indices`. */
function createScalarSpec({ type, low, high }: ArraySpace, indices: number[]): Table {
  if (type === "boolean") return { type };
  const limit = type === "real" ? MAX_REAL : ENV_LIMITS.integer - 1;
  const [min, max] = [
    Math.min(...indices.map((i) => low[i])),
    Math.max(...indices.map((i) => high[i])),
  ].map((bound) => Math.max(-limit, Math.min(limit, bound)));
  return { type, min, max };
}

function listScalarSpecs(array: ArraySpace): Table[] {
  return array.low.map((_, i) => createScalarSpec(array, [i]));
}

/** Joins a path in camel case, as in `agentPosition`, `obs0` or `obs0_1`. */
function formatName(path: ArraySpace["path"]): string {
  const words = path.flatMap((key) => String(key).match(/[A-Za-z\d]+/g) ?? []);
  if (!/^[A-Za-z]/.test(words[0] ?? "")) words.unshift("obs");
  return words
    .reduce((name, word) =>
      /\d$/.test(name) && /^\d/.test(word)
        ? `${name}_${word}`
        : name + word[0].toUpperCase() + word.slice(1),
    )
    .slice(0, 56);
}

function deriveFields({ observation }: Spaces): Table {
  const fields = new Map<string, Table>();
  const addField = (path: ArraySpace["path"], spec: Table): void => {
    let name = formatName(path);
    while (UNAVAILABLE_NAMES.includes(name) || fields.has(name)) name += "_";
    const subscripts = path.map((key) => `[${JSON.stringify(key)}]`).join("");
    fields.set(name, { ...spec, help: `observation${subscripts}` });
  };
  for (const array of observation) {
    const { path, shape, low } = array;
    const of = createScalarSpec(array, [...low.keys()]);
    if (shape.length === 0) addField(path, of);
    else if (shape.length === 1 && low.length <= MAX_SCALAR_COUNT)
      for (const [i, spec] of listScalarSpecs(array).entries()) addField([...path, i], spec);
    else if (shape.length === 2 && !(of.type === "integer" && Number(of.min) < 0))
      addField(path, { type: "grid", rows: shape[0], cols: shape[1], of });
    else addField(path, { type: "list", length: low.length, of });
  }
  return Object.fromEntries(fields);
}

/** Returns how many values of the observation a field's spec covers. */
function countValues(spec: unknown): number {
  if (!isRecord(spec)) return 1;
  if (spec.type === "point") return 2;
  if (spec.type === "grid") return Number(spec.rows) * Number(spec.cols);
  if (spec.type === "list") return Number(spec.length) * countValues(spec.of);
  if (spec.type !== "record") return 1;
  return Object.values(spec.fields ?? {}).reduce((sum, part) => sum + countValues(part), 0);
}

/** The user's fields cover the flat observation in order. One without a type takes its value's. */
function completeFields(spaces: Spaces, fields: Table, location: string): Table {
  const scalars = spaces.observation.flatMap(listScalarSpecs);
  // Several fields may be the digits of one integer. layout.ts checks those.
  const hasDigits = isSingleInteger(spaces) && countValues({ type: "record", fields }) > 1;
  let valueIndex = 0;
  const entries = Object.entries(fields).map(([name, spec]) => {
    const scalar = hasDigits ? { type: "integer" } : scalars[valueIndex];
    valueIndex += countValues(spec);
    if (Number.isNaN(valueIndex) || (isRecord(spec) && spec.type === "stream")) {
      const help = "give a list's length, or a grid's rows and cols, as numbers";
      throwManifestError(`${location}: fields.${name}`, "has no constant size", help);
    }
    const isDerived = isRecord(spec) && (spec.type ?? scalar?.type) === scalar?.type;
    return [name, isDerived ? { ...scalar, ...spec } : spec];
  });
  if (valueIndex !== scalars.length && !hasDigits) {
    throwManifestError(
      `${location}: fields`,
      `covers ${valueIndex} values, and the observation has ${scalars.length}`,
      "list a field for each value, in order; hidden = true omits one from programs",
    );
  }
  return Object.fromEntries(entries);
}

/** An action's code is its index among all actions, in lexicographic order. */
function deriveAction({ action }: Spaces): Table {
  if (action.shape.length === 0)
    return { type: "integer", count: action.high[0] - action.low[0] + 1 };
  const parts = listScalarSpecs(action).map((spec, i) => [`part${i}`, spec]);
  return { type: "record", fields: Object.fromEntries(parts) };
}

/** `id` names the environment, and `location` names the user's manifest in errors. */
export function deriveManifest(
  { spaces, manifest }: GymSource,
  id: string,
  location: string,
): string {
  const user = parseToml(manifest ?? "", location);
  for (const key of UNSUPPORTED_KEYS.filter((each) => each in user))
    throwManifestError(`${location}: ${key}`, "is not supported with Gymnasium", "remove it");
  if ((user.lookahead ?? "none") !== "none")
    throwManifestError(`${location}: lookahead`, "needs rules", 'remove it, or set it to "none"');
  const getTable = (key: string): Table => {
    const table = user[key] ?? {};
    if (isRecord(table)) return table;
    return throwManifestError(`${location}: ${key}`, "is not a table", `write it as [${key}]`);
  };
  const action = deriveAction(spaces);
  const fields = user.fields
    ? completeFields(spaces, getTable("fields"), location)
    : deriveFields(spaces);
  const [{ low, high }] = spaces.observation;
  // The number of a state has no features to search for.
  const startsWithTable =
    !user.fields &&
    isSingleInteger(spaces) &&
    (high[0] - low[0] + 1) * Number(action.count) <= MAX_START_TABLE_CELLS;
  const index = Object.keys(fields)[0] + (low[0] === 0 ? "" : ` - (${low[0]})`);
  const hasOwnType = (getTable("action").type ?? action.type) !== action.type;
  return stringify({
    name: id
      .replace(/[^\w-]+/g, "_")
      .replace(/^-/, "_")
      .slice(0, 64),
    description: `Gymnasium's environment ${id}.`,
    lookahead: "none",
    moves: Math.min(spaces.moveLimit, ENV_LIMITS.moves),
    ...(startsWithTable && { start: `return w.q[${index}][action]\n` }),
    ...user,
    // An exported policy receives only the observation.
    hideMovesLeft: true,
    action: { ...(!hasOwnType && action), ...getTable("action") },
    fields: {
      ...fields,
      [SEED_FIELD]: {
        type: "integer",
        max: ENV_LIMITS.integer - 1,
        hidden: true,
        help: "The seed of reset",
      },
      ...(spaces.hasMask && {
        [MASK_FIELD]: {
          type: "list",
          length: action.count,
          of: { type: "boolean" },
          hidden: true,
          help: "The legal actions",
        },
      }),
    },
    settings: { ...SETTINGS, ...getTable("settings") },
  });
}
