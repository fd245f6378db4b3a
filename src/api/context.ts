// Opens the context that a library call's options describe.

import { isDeepStrictEqual } from "node:util";
import { checkSettings } from "../config/resolve.ts";
import type { Settings } from "../config/settings.ts";
import { ProgramError, type Source } from "../dsl/diagnostics.ts";
import { analyzeProgram } from "../dsl/program.ts";
import type { Schema } from "../dsl/schema.ts";
import type { Weights } from "../dsl/weights.ts";
import { defineEnvironment, type Environment, hashEnvironmentFiles } from "../env/environment.ts";
import type { GymOptions } from "../env/gym/command.ts";
import { loadUserEnvironment } from "../env/gym/load.ts";
import { parseEnvSpec } from "../env/load.ts";
import type { Problem } from "../env/problem.ts";
import { loadProblem } from "../env/tasks/load.ts";
import { Runtime } from "../executor/runtime.ts";
import { resolveThreadCount, ThreadPool } from "../executor/thread-pool.ts";
import { type RunContext, resolveEnvironmentSettings, withSettings } from "../learn/context.ts";
import type { PolicyOrRandom } from "../learn/evaluation/load-policy.ts";
import { getPlaySettings, type Policy } from "../store/policy.ts";
import { loadPolicyEnvironment } from "../store/policy-env.ts";
import type { RunRecord } from "../store/records.ts";
import { deserializeProblem, type StoredProblem } from "../store/stored-problem.ts";
import { checkGymOptions, checkResumedEnvironment, openBridge } from "./gym.ts";
import type { CommonOptions } from "./options.ts";

/** Disposing of it stops the jobs that remain after an error. */
export type OpenContext = RunContext & AsyncDisposable;

export interface ContextOptions {
  /** True to hold some of the tasks out of training. */
  holdsOut?: boolean;
  /** The programs that will be played. Tasks that are too large for one of them are skipped. */
  programs?: Source[];
}

/** Opens a context for training, in which some of the tasks are held out. */
export function openContext(options: CommonOptions, programs?: Source[]): OpenContext {
  return openPolicyContext("random", options, { holdsOut: true, programs });
}

/** Opens a context that plays every task, with the policy's environment and lookahead unless `options` has others. */
export function openPolicyContext(
  policy: PolicyOrRandom,
  options: CommonOptions,
  { holdsOut = false, programs = [] }: ContextOptions = {},
): OpenContext {
  const { env: spec, tasks, testTasks, exclude, threads, signal, ...otherOptions } = options;
  const { python, pythonTimeout, manifest, ...userOptions } = otherOptions;
  const env =
    policy === "random"
      ? loadUserEnvironment(spec ?? "drift", options)
      : loadEnvironmentForPolicy(policy, spec, options);
  checkGymOptions(env, options);
  const userSettings = {
    ...(policy !== "random" && getPlaySettings(policy)),
    ...checkUserSettings(userOptions),
  };
  const { generated, learner, memory } = resolveEnvironmentSettings(env, userSettings);
  const problem = loadProblem(env, {
    tasks,
    testTasks,
    exclude,
    holdsOut,
    generatedPerTask: generated,
    inheritsParameters: policy !== "random" && spec === undefined,
    exceedsProgramLimits: ({ schema }) =>
      (policy !== "random" &&
        exceedsLimits(
          { text: policy.source, name: "policy" },
          { ...schema, remembers: policy.meta?.memory },
          policy.weights,
        )) ||
      programs.some((source) =>
        exceedsLimits(source, { ...schema, remembers: learner === "meta" ? memory : undefined }),
      ),
  });
  return createContext(problem, userSettings, options);
}

/**
 * Loads `spec`, or else the policy's own environment. A policy does not record whether it predates
 * format 2, so it is played in format 1 wherever it could have been trained in it.
 */
function loadEnvironmentForPolicy(
  policy: Policy,
  spec: string | undefined,
  options: GymOptions,
): Environment {
  const env =
    spec === undefined
      ? loadPolicyEnvironment(policy)
      : loadUserEnvironment(spec, options, policy.gym);
  if (policy.envVersion !== hashEnvironmentFiles(env.source)) return env;
  const hasOwnParameters = isDeepStrictEqual(parseEnvSpec(policy.env).given, env.source.given);
  const isFormat1 = hasOwnParameters || env.version !== policy.envVersion;
  return isFormat1 ? defineEnvironment({ ...env.source, format: undefined }) : env;
}

/** Returns true if the program is too costly under `schema`, or has a table that outgrows its `weights`. */
function exceedsLimits(source: Source, schema: Schema, weights: Weights = {}): boolean {
  try {
    return analyzeProgram(source, schema).weights.some(({ name, shape }) => {
      let table: unknown = weights[name];
      return shape.some((length) => {
        if (!Array.isArray(table)) return false;
        const isTooShort = table.length < length;
        table = table[0];
        return isTooShort;
      });
    });
  } catch (error) {
    return (
      error instanceof ProgramError && error.diagnostics.some(({ code }) => code === "too-costly")
    );
  }
}

/** Opens the context that a run had, with the settings in `options` over its own. */
export function openStoredContext(
  run: StoredProblem & Pick<RunRecord, "settings">,
  options: CommonOptions,
): OpenContext {
  const { threads, signal, env, python, pythonTimeout, ...changes } = options;
  const userSettings = { ...checkUserSettings(run.settings), ...checkUserSettings(changes) };
  const problem = deserializeProblem(run);
  checkResumedEnvironment(problem.env, options);
  return createContext(problem, userSettings, options);
}

function checkUserSettings(options: object): Partial<Settings> {
  return checkSettings({ ...options }, (key) => `the option ${key}`);
}

function createContext(
  problem: Problem,
  userSettings: Partial<Settings>,
  options: CommonOptions,
): OpenContext {
  const settings = resolveEnvironmentSettings(problem.env, userSettings);
  const runtime = new Runtime(new ThreadPool(resolveThreadCount(options.threads)), options.signal);
  const bridge = openBridge(problem.env, options, runtime.executor.threadCount);
  return {
    ...withSettings({ problem: { ...problem, ...(bridge && { bridge }) }, settings, runtime }, {}),
    [Symbol.asyncDispose]: async () => {
      await runtime.executor.close();
      await bridge?.close();
    },
  };
}
