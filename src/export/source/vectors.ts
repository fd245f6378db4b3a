// Test vectors for a source export: states, their actions, and the values that the core computes.

import { hash } from "node:crypto";
import { ProgramError } from "../../dsl/diagnostics.ts";
import type { Program } from "../../dsl/program.ts";
import { listColumns, type Schema } from "../../dsl/schema.ts";
import { flattenWeights, shortenFloat, type Weights } from "../../dsl/weights.ts";
import { getOutcome } from "../../env/outcome.ts";
import {
  decodeAction,
  decodeState,
  type Json,
  readColumn,
  type StateJson,
  writeColumn,
} from "../../env/states.ts";
import { createLocalInstance } from "../../executor/timeout.ts";
import { getModuleOptions, type RunContext, withSettings } from "../../learn/context.ts";
import { UserError } from "../../util/errors.ts";
import { hasRules } from "../../wasm/build-spec.ts";
import { getTestEpisodeKey } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { describeInputs } from "./inputs.ts";
import type { Plan } from "./plan.ts";

export interface Vector {
  state: StateJson;
  actions: Json[];
  /** The first argument of `value` for each action, unless that is `state`. */
  successors?: StateJson[];
  values: number[];
}

export interface Move {
  before: Uint8Array;
  after: Uint8Array;
  /** The action's code. */
  action: number;
}

const VECTOR_COUNT = 20;
const MAX_ACTION_COUNT = 8;
/** A state is taken after up to this many moves, of which every fourth is random. */
const MAX_MOVE_COUNT = 200;
const EPSILON = 0.25;

/** Returns a seeded generator of integers below its argument. */
function createRandom(seed: number): (count: number) => number {
  let counter = 0;
  return (count) => hash("sha256", `${seed} ${counter++}`, "buffer").readUInt32LE() % count;
}

/** Returns the `before` and `state` that `value` takes for `move`, with blank memory. */
export function decodeMove(
  plan: Plan,
  { before, after }: Pick<Move, "before" | "after">,
): [StateJson, StateJson] {
  const { schema, inputs } = plan;
  const { header } = schema;
  const { blankMemory } = describeInputs(plan);
  const movesLeft = readColumn(before, header.movesLeft);
  const decode = (bytes: Uint8Array, extras: StateJson): StateJson => {
    const state = decodeState(schema, clampTransientFields(schema, bytes));
    for (const [name, x] of Object.entries(extras)) if (inputs.has(name)) state[name] = x;
    return blankMemory ? { ...state, memory: blankMemory } : state;
  };
  const status = readColumn(after, header.status);
  const outcome = {
    reward: readColumn(after, header.reward),
    terminated: status > 0,
    won: status === 2,
  };
  return [
    decode(before, { movesLeft }),
    decode(schema.lookahead === "none" ? before : after, { movesLeft: movesLeft - 1, ...outcome }),
  ];
}

/** Until a move sets a transient field it holds zeros, which programs read as the nearest valid value. */
function clampTransientFields({ fields }: Schema, state: Uint8Array): Uint8Array {
  const copy = state.slice();
  for (const column of fields.filter(({ transient }) => transient).flatMap(listColumns))
    for (let i = 0; i < column.count; i++)
      writeColumn(
        copy,
        column,
        Math.min(Math.max(readColumn(copy, column, i), column.min), column.max),
        i,
      );
  return copy;
}

export async function generateVectors(
  outerContext: RunContext,
  plan: Plan,
  weights: Weights,
): Promise<Vector[]> {
  const context = withSettings(outerContext, { learner: "td", lookahead: 1 });
  const { problem, runtime, settings } = context;
  const { schema } = problem.env;
  const program: Program = { ...plan.program, schema };
  const compiled = await runtime.compileProgram(problem, program, {
    ...getModuleOptions(context),
    expectedFrameCount: 0,
  });
  // The evaluator plays no episode, so its memory stays blank.
  const [player, evaluator] = [0, 1].map(() => createLocalInstance(compiled, "test"));
  for (const instance of [player, evaluator])
    instance.weights.set(flattenWeights(compiled.info.weights, weights));
  const random = createRandom(settings.seed);
  const needsSuccessors = schema.lookahead !== "none" || plan.inputs.has("movesLeft");
  const vectors: Vector[] = [];
  let failure: ProgramError | undefined;
  for (let episode = 0; vectors.length < VECTOR_COUNT && episode < 10 * VECTOR_COUNT; episode++) {
    try {
      const moves =
        hasRules(problem.env) && problem.env.canCopyStates
          ? playMoves(player, schema, settings.seed, episode, random)
          : sampleMoves(schema, random);
      const states = moves.map((move) => decodeMove(plan, move));
      const values = moves.map(({ before, after, action }) =>
        evaluator.call((exports) => {
          evaluator.supplyStates(before, after);
          exports.evaluateSuppliedMove(action);
          return shortenFloat(exports.getActionValue(0));
        }),
      );
      if (!values.every(Number.isFinite)) continue;
      const actions = moves.map(({ action }) => decodeAction(schema, action));
      vectors.push({
        state: states[0][0],
        actions,
        ...(needsSuccessors && { successors: states.map(([, state]) => state) }),
        values,
      });
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      failure = error;
    }
  }
  if (vectors.length > 0) return vectors;
  throw (
    failure ??
    new UserError("the program has no finite value in any sampled state", {
      help: "check its weights",
    })
  );
}

/** Returns up to MAX_ACTION_COUNT of the integers below `count`, in order. */
function sampleIndices(count: number, random: (count: number) => number): number[] {
  const indices = new Set<number>();
  while (indices.size < Math.min(count, MAX_ACTION_COUNT)) indices.add(random(count));
  return [...indices].sort((a, b) => a - b);
}

/** Returns legal moves from a random state of a test episode. */
function playMoves(
  instance: ModuleInstance,
  schema: Schema,
  seed: number,
  episode: number,
  random: (count: number) => number,
): Move[] {
  const key = getTestEpisodeKey(instance, seed, episode);
  return instance.call((exports) => {
    const copyState = (): Uint8Array => instance.copyState(exports.getCurrentStateAddress());
    exports.setHistoryCapacity(0);
    exports.beginEpisode(key, episode);
    const states: Uint8Array[] = [];
    for (
      let state = copyState();
      states.length < MAX_MOVE_COUNT && !getOutcome(schema.header, state);
      state = copyState()
    ) {
      states.push(state);
      const length = exports.evaluateState(exports.getCurrentStateAddress());
      const values = Array.from({ length }, (_, i) => exports.getActionValue(i));
      const best = Math.max(0, values.indexOf(Math.max(...values)));
      exports.takeStep(
        exports.getEvaluatedAction(random(1 / EPSILON) === 0 ? random(length) : best),
      );
    }
    const before = states[random(states.length)];
    const actions = sampleIndices(exports.countActions(instance.supplyStates(before)), random).map(
      (i) => exports.getEvaluatedAction(i),
    );
    return actions.map((action) => {
      exports.beginFrom(instance.supplyStates(before), key);
      exports.takeStep(action);
      return { before, after: copyState(), action };
    });
  });
}

/** For an environment with no rules of its own: returns moves between states that are uniform in the fields' ranges. */
function sampleMoves(schema: Schema, random: (count: number) => number): Move[] {
  const sampleState = (template?: Uint8Array): Uint8Array => {
    const state = template?.slice() ?? new Uint8Array(schema.stateBytes);
    for (const column of [
      ...schema.fields.flatMap(listColumns),
      { ...schema.header.movesLeft, min: 1 },
    ]) {
      if (template && (column.fixed || column.path.endsWith(".length"))) continue;
      const { type, min, max, count } = column;
      // A real whose range is very wide stays near zero.
      const [low, high] = [-100, 100].map((x) => Math.min(Math.max(x, min), max));
      for (let i = 0; i < count; i++)
        writeColumn(
          state,
          column,
          type === "real" ? low + ((high - low) * random(1e6)) / 1e6 : min + random(max - min + 1),
          i,
        );
    }
    return state;
  };
  const before = sampleState();
  return sampleIndices(schema.actionCodes, random).map((action) => ({
    before,
    after: sampleState(before),
    action,
  }));
}
