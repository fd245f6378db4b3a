// The jobs behind the evidence. An episode follows from its stream and its number, so any of its
// steps can be reached again by replaying it.

import { catchProgramError } from "../../../dsl/diagnostics.ts";
import type { Schema } from "../../../dsl/schema.ts";
import { getOutcome } from "../../../env/outcome.ts";
import { readColumn, writeColumn } from "../../../env/states.ts";
import { defineJob, type JobInput } from "../../../executor/job.ts";
import { openEpisodeStream, readHistory } from "../../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../../wasm/instance.ts";
import { sampleEvenly } from "./frequencies.ts";
import { getAction, type Step } from "./steps.ts";

export interface PolicyInput extends JobInput {
  weights: Float32Array;
  schema: Schema;
}

export interface ActionValue {
  action: number;
  value: number;
}

export interface Choice extends ActionValue {
  /** The partial derivative of `value` in each of the first scalar weights: x, for `w.a * x`. */
  features: number[];
}

export interface RecordedStep extends Step {
  /** The episode's return, this step included. */
  returnSoFar: number;
  /** The action taken, the best-scored others, and a sample of the rest. Empty in random play. */
  choices: Choice[];
}

const MAX_FEATURE_COUNT = 24;
const TOP_CHOICE_COUNT = 4;
const SAMPLED_CHOICE_COUNT = 2;
const MAX_SUCCESSOR_COUNT = 8;
/** Near the start of a stream, later rows are sampled too. */
const MIN_SHIFT_ROWS = 64;

export const recordStepsJob = defineJob("recordSteps", recordSteps);
export const simulateActionsJob = defineJob("simulateActions", simulateActions);
export const rollOutActionsJob = defineJob("rollOutActions", rollOutActions);
export const scoreActionsJob = defineJob("scoreActions", scoreActions);

/** Returns the stream's key. */
function prepareInstance(instance: ModuleInstance, input: PolicyInput, historyCapacity: number) {
  instance.weights.set(input.weights);
  instance.exports.setHistoryCapacity(historyCapacity);
  return openEpisodeStream(instance, input.stream);
}

function startEpisode(instance: ModuleInstance, streamKey: bigint, episode: number): void {
  instance.call((exports) =>
    exports.beginEpisode(exports.deriveSubkey(streamKey, episode - 1), episode - 1),
  );
}

function viewState(instance: ModuleInstance): Uint8Array {
  return instance.getBytes(instance.exports.getCurrentStateAddress(), instance.info.stateBytes);
}

export interface RecordInput extends PolicyInput {
  /** Records these steps, in ascending order, and any whose reward is a new extreme. */
  episodes: { episode: number; isRandom: boolean; stepNumbers: number[] }[];
}

function recordSteps(instance: ModuleInstance, input: RecordInput): RecordedStep[] {
  const { schema } = input;
  const key = prepareInstance(instance, input, 1);
  const steps: RecordedStep[] = [];
  let [minReward, maxReward] = [Infinity, -Infinity];
  for (const { episode, isRandom, stepNumbers } of input.episodes) {
    startEpisode(instance, key, episode);
    for (let stepNumber = 1, next = 0, returnSoFar = 0; next < stepNumbers.length; stepNumber++) {
      if (stepNumber % 64 === 1) instance.onSlice();
      if (getOutcome(schema.header, viewState(instance))) break;
      instance.call((exports) =>
        isRandom ? exports.playFrames(1, 1) : exports.takeStep(exports.selectPolicyAction()),
      );
      const reward = instance.exports.getEpisodeReturn() - returnSoFar;
      returnSoFar = instance.exports.getEpisodeReturn();
      if (stepNumber === stepNumbers[next]) next++;
      else if (reward >= minReward && reward <= maxReward) continue;
      // Without the margin, rewards that grow steadily would have every step recorded.
      minReward = Math.min(minReward, reward - Math.abs(reward) / 8);
      maxReward = Math.max(maxReward, reward + Math.abs(reward) / 8);
      const step = { ...readHistory(instance, 1)[0], episode, stepNumber, returnSoFar };
      const choices = isRandom ? [] : readChoices(instance, schema, step);
      steps.push({ ...step, choices });
    }
  }
  return steps;
}

export function listFeatureNames({ weights }: ModuleInstance["info"]): string[] {
  const scalars = weights.places.filter(({ shape }) => shape.length === 0);
  return scalars.slice(0, MAX_FEATURE_COUNT).map(({ name }) => name);
}

/** Reads the core's latest lookahead, which must be from `step.before`. */
function readChoices(instance: ModuleInstance, schema: Schema, step: Step): Choice[] {
  const featureCount = listFeatureNames(instance.info).length;
  const taken = getAction(schema, step);
  const ranked = listLegalActions(instance, step.before)
    .map((action, index) => ({ action, index, value: instance.exports.getActionValue(index) }))
    .sort((a, b) => Number(b.action === taken) - Number(a.action === taken) || b.value - a.value);
  const sampled = sampleEvenly(ranked.slice(TOP_CHOICE_COUNT), SAMPLED_CHOICE_COUNT);
  return [...ranked.slice(0, TOP_CHOICE_COUNT), ...sampled].map(({ index, ...choice }) => {
    // Tables are not read, and clearing large ones would take most of the time.
    const gradient = instance.gradient.fill(0, 0, instance.info.weights.plain);
    instance.exports.addActionGradient(index, 1);
    return { ...choice, features: [...gradient.subarray(0, featureCount)] };
  });
}

function listLegalActions(instance: ModuleInstance, state: Uint8Array): number[] {
  const length = instance.call((exports) => exports.countActions(instance.supplyStates(state)));
  return Array.from({ length }, (_, i) => instance.exports.getEvaluatedAction(i));
}

/** A recorded step, and actions to take instead of its own. */
export interface Branch extends Omit<Step, "after"> {
  actions?: number[];
}

/** Returns each branch's successors under common random numbers; by default, of sampled legal actions. */
function simulateActions(
  instance: ModuleInstance,
  input: PolicyInput & { branches: Branch[] },
): Step[][] {
  const key = prepareInstance(instance, input, 1);
  return input.branches.map(({ before, episode, stepNumber, actions }, i) => {
    instance.onSlice();
    actions ??= sampleEvenly(listLegalActions(instance, before), MAX_SUCCESSOR_COUNT);
    return actions.map((action) => {
      instance.call((exports) => {
        exports.beginFrom(instance.supplyStates(before), exports.deriveSubkey(key, -1 - i));
        exports.takeStep(action);
      });
      return { before, after: readHistory(instance, 1)[0].after, episode, stepNumber };
    });
  });
}

export interface RolloutInput extends PolicyInput {
  branches: Required<Branch>[];
  horizon: number;
  /** Repeats with different indices share no random numbers. */
  firstRepeat: number;
  repeatCount: number;
  /** True if the policy reads memory, which a state does not hold and only a replay restores. */
  replaysPrefix: boolean;
}

export interface ActionRollouts {
  action: number;
  /** One for each repeat. */
  returns: number[];
  /** The count of repeats that terminated without a win. */
  terminationCount: number;
}

/** Takes each action and then follows the policy. A branch on which the program fails has no result. */
function rollOutActions(instance: ModuleInstance, input: RolloutInput): ActionRollouts[][] {
  const { schema, horizon, firstRepeat, repeatCount } = input;
  const { exports } = instance;
  const key = prepareInstance(instance, input, 0);
  const playSteps = (stepCount: number): void =>
    instance.runInSlices((_, frameCount) => {
      const playedCount = exports.playFrames(Math.min(frameCount, stepCount), 0);
      stepCount -= playedCount;
      return playedCount < frameCount;
    });
  const rollOut = ({ before, episode, stepNumber }: Branch, action: number): ActionRollouts => {
    const branchKey = exports.deriveSubkey(exports.deriveSubkey(key, episode - 1), -stepNumber);
    let terminationCount = 0;
    const returns = Array.from({ length: repeatCount }, (_, i) => {
      const rolloutKey = exports.deriveSubkey(branchKey, firstRepeat + i);
      if (input.replaysPrefix) {
        startEpisode(instance, key, episode);
        playSteps(stepNumber - 1);
        exports.reseedEpisode(rolloutKey);
      } else exports.beginFrom(instance.supplyStates(before), rolloutKey);
      shiftStreams(schema, viewState(instance), rolloutKey);
      const prefixReturn = exports.getEpisodeReturn();
      instance.call(() => exports.takeStep(action));
      playSteps(horizon - 1);
      if (getOutcome(schema.header, viewState(instance)) === "ended") terminationCount++;
      return exports.getEpisodeReturn() - prefixReturn;
    });
    return { action, returns, terminationCount };
  };
  return input.branches.map(
    (branch) =>
      catchProgramError(() => branch.actions.map((action) => rollOut(branch, action))) ?? [],
  );
}

/** Moves a task's streams to a random earlier row. Otherwise every repeat would have the same future. */
function shiftStreams({ streams = [] }: Schema, state: Uint8Array, key: bigint): void {
  const fraction = Number(BigInt.asUintN(32, key)) / 2 ** 32;
  for (const { cursor } of streams) {
    const [start, position, end] = cursor.map((column) => readColumn(state, column));
    const rowCount = Math.min(end - start, Math.max(MIN_SHIFT_ROWS, position - start + 1));
    writeColumn(state, cursor[1], start + Math.floor(fraction * rowCount));
  }
}

/** Returns each state's actions, best first, by the mean of `sampleCount` lookaheads; none on a failure. */
function scoreActions(
  instance: ModuleInstance,
  input: PolicyInput & { states: Uint8Array[]; sampleCount: number },
): ActionValue[][] {
  const { sampleCount } = input;
  const key = prepareInstance(instance, input, 0);
  return input.states.map((state) => {
    instance.call((exports) => exports.beginFrom(instance.supplyStates(state), key));
    const means = listLegalActions(instance, state).map((action) => ({ action, value: 0 }));
    const isValid = catchProgramError(() => {
      for (let sample = 0; sample < sampleCount; sample++) {
        instance.onSlice();
        instance.call((exports) => exports.evaluateState(exports.getCurrentStateAddress()));
        for (const [i, mean] of means.entries())
          mean.value += instance.exports.getActionValue(i) / sampleCount;
      }
      return means.every(({ value }) => Number.isFinite(value));
    });
    // The sort is stable, so the first action wins a tie, as in the core.
    return isValid ? means.sort((a, b) => b.value - a.value) : [];
  });
}
