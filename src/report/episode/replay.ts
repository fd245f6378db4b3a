// One episode of a policy, with random access. It keeps no frames: an episode follows from
// its task and its key, so going back means playing it again. Browser-safe.

import type { Schema } from "../../dsl/schema.ts";
import { getOutcome, type Outcome } from "../../env/outcome.ts";
import { decodeState, type StateJson } from "../../env/states.ts";
import { getTestEpisodeKey } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";

export interface ActionValue {
  /** The action's code. */
  action: number;
  value: number;
}

export interface EpisodeFrame {
  /** Moves made so far. */
  move: number;
  state: StateJson;
  /** Of the last move, and of all so far. */
  reward: number;
  total: number;
  /** The manifest's metric, as if the episode ended here. Absent where it is not a finite number. */
  metric?: { name: string; value: number };
  /** Empty once the episode is over. */
  choices: ActionValue[];
  /** The index in `choices` of the action that is played. */
  chosen: number;
  outcome: Outcome | undefined;
}

/** The starting state of a test episode, from the instance's tasks or its generator. */
export function readTestTask(instance: ModuleInstance, seed: number, episode: number): Uint8Array {
  return instance.call((exports) => {
    exports.setHistoryCapacity(0);
    exports.beginEpisode(getTestEpisodeKey(instance, seed, episode), episode);
    return instance.copyState(exports.getCurrentStateAddress());
  });
}

export class Replay {
  /** The action's code and the reward of each move that has been played. */
  readonly steps: { action: number; reward: number }[];
  private readonly instance: ModuleInstance;
  private readonly schema: Schema;
  private readonly task: Uint8Array;
  private readonly key: bigint;
  /** -1 until the episode has begun. */
  private move = -1;
  private total = 0;
  private choices: ActionValue[] = [];
  private chosen = 0;

  /**
   * `instance` has the weights to play with, and serves one replay at a time. With the `steps` of
   * another replay, it plays their actions instead of its own.
   */
  constructor(
    instance: ModuleInstance,
    schema: Schema,
    task: Uint8Array,
    key: bigint,
    steps: Replay["steps"] = [],
  ) {
    this.instance = instance;
    this.schema = schema;
    this.task = task;
    this.key = key;
    this.steps = [...steps];
  }

  /** The episode after `move` moves, or at its end if that comes first. */
  seek(move: number): EpisodeFrame {
    const { instance } = this;
    if (this.move < 0 || move < this.move) {
      instance.call((exports) => {
        exports.setHistoryCapacity(0);
        if (instance.info.trials) exports.disableAutomaticRetry();
        exports.beginFrom(instance.supplyStates(this.task), this.key);
      });
      this.move = this.total = 0;
      this.evaluateActions();
    }
    while (this.move < move && this.choices.length > 0) {
      const { action } = this.steps[this.move] ?? this.choices[this.chosen];
      const reward = instance.call((exports) => exports.takeStep(action));
      this.steps[this.move++] = { action, reward };
      this.total += reward;
      this.evaluateActions();
    }
    const { total, choices, chosen } = this;
    const state = decodeState(this.schema, this.getStateBytes());
    const name = instance.info.metricName;
    const value = instance.exports.computeMetric(total, this.move);
    const metric = name && Number.isFinite(value) ? { metric: { name, value } } : {};
    return {
      move: this.move,
      state,
      reward: this.steps[this.move - 1]?.reward ?? 0,
      total,
      ...metric,
      choices,
      chosen,
      outcome: this.readOutcome(),
    };
  }

  /** Returns the scalar weights by name, each with the gradient of the value of choice `index`. */
  computeGradients(index: number): Map<string, { value: number; gradient: number }> {
    const { instance } = this;
    instance.exports.clearGradient();
    instance.exports.addActionGradient(index, 1);
    return new Map(
      instance.info.weights.places.map(({ name, first }) => [
        name,
        { value: instance.weights[first], gradient: instance.gradient[first] },
      ]),
    );
  }

  /** A view of the current state. */
  getStateBytes(): Uint8Array {
    return this.instance.getBytes(
      this.instance.exports.getCurrentStateAddress(),
      this.schema.stateBytes,
    );
  }

  private readOutcome(): Outcome | undefined {
    return getOutcome(this.schema.header, this.getStateBytes());
  }

  private evaluateActions(): void {
    this.choices = [];
    this.chosen = 0;
    if (this.readOutcome()) return;
    this.instance.call((exports) => {
      // A policy that samples or plans need not play the action with the highest value.
      const action = exports.selectPolicyAction();
      const length = exports.countActions(exports.getCurrentStateAddress());
      this.choices = Array.from({ length }, (_, i) => ({
        action: exports.getEvaluatedAction(i),
        value: exports.getActionValue(i),
      }));
      this.chosen = this.choices.findIndex((choice) => choice.action === action);
    });
  }
}
