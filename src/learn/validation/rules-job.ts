// Plays an environment's rules at random, in the traced module, and checks their contract. No value
// program takes part, so an error is always the rules'.

import { isDeepStrictEqual } from "node:util";
import { type Column, ELEMENT_BYTES, listColumns, type Schema } from "../../dsl/schema.ts";
import { readColumn } from "../../env/states.ts";
import { defineJob, type JobInput } from "../../executor/job.ts";
import { TRACED_MEMORY_BYTES } from "../../wasm/build-spec.ts";
import { openEpisodeStream } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { RulesErrorLocator } from "./rules-locator.ts";

interface CheckRulesInput extends JobInput {
  schema: Schema;
  rules: string;
  sourceMap: string;
}

export interface RulesReport {
  episodes: number;
  /** The steps that were checked, including those of actions that were only tried. */
  steps: number;
  mostActions: number;
  /** The initial state of the first episode. */
  start: Uint8Array;
}

const MAX_EPISODE_COUNT = 200;
const MAX_EPISODE_LENGTH = 1000;
const MAX_STEP_COUNT = 20_000;
/** Up to this many of a state's legal actions are tried, as lookahead would try them. */
const MAX_TRIED_ACTIONS = 8;
/** The sum of loop iterations and state bytes, over all calls, at which the check stops. */
const MAX_COST = 30_000_000;

export const checkRulesJob = defineJob(
  "checkRules",
  (instance, input: CheckRulesInput): RulesReport =>
    new RulesChecker(instance, input).playEpisodes(),
  { isLocal: true },
);

class RulesChecker {
  private readonly instance: ModuleInstance;
  private readonly schema: Schema;
  private readonly locator: RulesErrorLocator;
  private readonly key: bigint;
  private readonly stepFunctionName: string;
  private readonly fixedColumns: Column[];
  /** Each repeats an earlier call, and throws if the result differs. */
  private readonly replays: (() => void)[] = [];
  private cost = 0;

  constructor(instance: ModuleInstance, { schema, rules, sourceMap, stream }: CheckRulesInput) {
    this.instance = instance;
    this.schema = schema;
    this.locator = new RulesErrorLocator(instance.info.rulesName, rules, sourceMap);
    this.key = openEpisodeStream(instance, stream);
    this.fixedColumns = schema.fields.flatMap(listColumns).filter(({ fixed }) => fixed);
    this.stepFunctionName = schema.lookahead === "afterstate" ? "move" : "step";
  }

  playEpisodes(): RulesReport {
    const { exports } = this.instance;
    const { status, movesLeft } = this.schema.header;
    exports.setHistoryCapacity(0);
    exports.sealHeap(TRACED_MEMORY_BYTES);
    const report = {
      episodes: 0,
      steps: 0,
      mostActions: 0,
      start: new Uint8Array(this.checkReset(0)),
    };
    const hasBudget = (): boolean => report.steps < MAX_STEP_COUNT && this.cost < MAX_COST;
    for (
      ;
      report.episodes < MAX_EPISODE_COUNT && (hasBudget() || report.episodes < 3);
      report.episodes++
    ) {
      let state = this.checkReset(report.episodes);
      for (let move = 0; move < MAX_EPISODE_LENGTH && (hasBudget() || move < 3); move++) {
        if (readColumn(state, status) !== 0 || readColumn(state, movesLeft) <= 0) break;
        const legal = this.checkActions(state);
        const key = exports.deriveSubkey(this.key, MAX_EPISODE_COUNT + report.steps);
        const playedIndex = Number(BigInt.asUintN(32, key)) % legal.length;
        const triedCount = Math.min(legal.length, MAX_TRIED_ACTIONS);
        const before = state;
        for (let i = triedCount - 1; i >= 0; i--) {
          const index = playedIndex + Math.floor((i * legal.length) / triedCount);
          state = this.checkStep(before, legal[index % legal.length], key);
        }
        this.checkRanges(state, this.stepFunctionName);
        report.steps += triedCount;
        report.mostActions = Math.max(report.mostActions, legal.length);
      }
    }
    // In reverse, so that any state that the rules keep from one call is wrong for the next.
    for (const replay of this.replays.reverse()) replay();
    return report;
  }

  /** Runs `callback`, which calls the rules' `functionName`, and schedules its replay. */
  private callRules<T extends Uint8Array | number[]>(functionName: string, callback: () => T): T {
    const { instance, locator } = this;
    const callOnce = (): T => {
      try {
        return instance.call(callback);
      } catch (error) {
        throw locator.locateTrap(error, functionName);
      } finally {
        this.cost += instance.exports.takeIterationCount() + this.schema.stateBytes;
        instance.onSlice();
      }
    };
    const expected = callOnce();
    this.replays.push(() => {
      if (!isDeepStrictEqual(callOnce(), expected))
        throw locator.createNondeterminismError(functionName);
    });
    return expected;
  }

  /** A Buffer comes from a pool, so it is much cheaper to allocate than a typed array. */
  private copyCurrentState(): Buffer {
    const { instance, schema } = this;
    return Buffer.from(
      instance.getBytes(instance.exports.getCurrentStateAddress(), schema.stateBytes),
    );
  }

  private checkReset(episode: number): Uint8Array {
    const { instance, locator } = this;
    const state = this.callRules("reset", () => {
      instance.exports.beginEpisode(instance.exports.deriveSubkey(this.key, episode), episode);
      return this.copyCurrentState();
    });
    if (readColumn(state, this.schema.header.status) !== 0) {
      const help = "call win() and end() only in a step; in reset, draw again";
      throw locator.createContractError("reset", "ended the episode before its first move", help);
    }
    this.checkRanges(state, "reset");
    return state;
  }

  private checkActions(state: Uint8Array): number[] {
    const { instance, locator } = this;
    const legal = this.callRules("actions", () => {
      const address = instance.supplyStates(state);
      const length = instance.exports.countActions(address);
      if (Buffer.compare(instance.getBytes(address, state.length), state) !== 0)
        throw locator.createContractError("actions", "changed the state", "only read it there");
      return Array.from({ length }, (_, i) => instance.exports.getEvaluatedAction(i));
    });
    if (new Set(legal).size < legal.length)
      throw locator.createContractError("actions", "listed an action twice", "add each one once");
    return legal;
  }

  private checkStep(before: Uint8Array, action: number, key: bigint): Uint8Array {
    const { instance, stepFunctionName } = this;
    const after = this.callRules(stepFunctionName, () => {
      instance.exports.beginFrom(instance.supplyStates(before), key);
      instance.exports.takeStep(action);
      return this.copyCurrentState();
    });
    for (const { offset, count, element, path } of this.fixedColumns) {
      const end = offset + count * ELEMENT_BYTES[element];
      if (after.compare(before, offset, end, offset, end) === 0) continue;
      throw this.locator.createContractError(
        stepFunctionName,
        `changed ${path}, which the manifest declares fixed`,
        "set it only in reset, or remove its fixed flag",
      );
    }
    return after;
  }

  /** Writes are checked as they happen. This finds what was never written, and so is still 0. */
  private checkRanges(state: Uint8Array, functionName: string): void {
    for (const field of this.schema.fields) {
      const length =
        field.kind === "list" && field.length ? readColumn(state, field.length) : undefined;
      for (const column of listColumns(field).filter(({ min, max }) => min > 0 || max < 0)) {
        for (let i = 0; i < (length ?? column.count); i++) {
          if (readColumn(state, column, i) !== 0) continue;
          throw this.locator.createContractError(
            functionName,
            `left ${column.path} at 0, outside its range`,
            `set it to a value from ${column.min} to ${column.max}, or widen its range`,
          );
        }
      }
    }
  }
}
