// The inputs that every algorithm shares, and the module that its settings call for.

import { normalizeKey } from "../config/names.ts";
import { checkSettings, resolveSettings } from "../config/resolve.ts";
import { SETTINGS, type Settings } from "../config/settings.ts";
import type { Source } from "../dsl/diagnostics.ts";
import type { Program } from "../dsl/program.ts";
import type { Environment } from "../env/environment.ts";
import { evaluateFormula } from "../env/formulas.ts";
import type { Problem, Split } from "../env/problem.ts";
import { DEFAULT_REFLECTION } from "../env/trial-setup.ts";
import type { CompiledProgram, CompileOptions, Runtime } from "../executor/runtime.ts";
import { UserError } from "../util/errors.ts";
import type { EpisodeStreamId } from "../wasm/episode-stream.ts";
import { resolvePlanning } from "./planning.ts";

export interface RunContext {
  problem: Problem;
  settings: Settings;
  runtime: Runtime;
  /** What a proposer needs in each program's module, so that it does not compile one of its own. */
  moduleExtras?: ModuleExtras;
}

export type ModuleExtras = Required<Pick<CompileOptions, "entryPoints" | "candidates">>;

/** Layers `userSettings` over the manifest's [settings] and the defaults. */
export function resolveEnvironmentSettings(
  { manifest, parameters, source }: Environment,
  userSettings: Partial<Settings>,
): Settings {
  const locateKey = (key: string): string => `${source.origin}/env.toml: settings.${key}`;
  const entries = Object.entries(manifest.settings).map(([key, value]) => {
    const type = Object.entries(SETTINGS).find(
      ([name]) => normalizeKey(name) === normalizeKey(key),
    )?.[1].type;
    const isFormula = typeof value === "string" && (type === "integer" || type === "number");
    return [key, isFormula ? evaluateFormula(value, parameters, locateKey(key)) : value];
  });
  const environmentDefaults = checkSettings(Object.fromEntries(entries), locateKey);
  // The seeds of a policy gradient differ little, and each costs as much as many of TD's.
  const isMeta = (userSettings.learner ?? environmentDefaults.learner) === "meta";
  return resolveSettings(
    isMeta ? { ...environmentDefaults, seeds: 1 } : environmentDefaults,
    userSettings,
  );
}

/**
 * Returns `context` with `changes` to its settings. Its environment is played in single episodes
 * under TD, and in trials with `reflection` under the meta learner.
 */
export function withSettings(
  { problem, settings: previous, runtime, moduleExtras }: RunContext,
  changes: Partial<Settings>,
  reflection: Source = problem.env.trials?.reflection ?? DEFAULT_REFLECTION,
): RunContext {
  const settings = { ...previous, ...changes };
  const { learner, attempts, memory, gammaTraj, temperature } = settings;
  const trials =
    learner === "meta" ? { attempts, memory, gammaTraj, temperature, reflection } : undefined;
  const schema = { ...problem.env.schema, remembers: trials?.memory };
  const env = trials || problem.env.trials ? { ...problem.env, trials, schema } : problem.env;
  return { problem: { ...problem, env }, settings, runtime, moduleExtras };
}

/** Returns a signal that times out when `performance.now()` reaches `time`, unless no timer can last that long. */
export function createDeadline(time: number): AbortSignal | undefined {
  const remainingMs = Math.ceil(time - performance.now());
  if (remainingMs >= 2 ** 31) return undefined;
  return remainingMs > 0 ? AbortSignal.timeout(remainingMs) : AbortSignal.abort();
}

export function withDeadline(context: RunContext, deadline: AbortSignal | undefined): RunContext {
  return deadline ? { ...context, runtime: context.runtime.withSignal(deadline) } : context;
}

export function createStreamId(
  { settings }: Pick<RunContext, "settings">,
  split: Split,
  ...path: number[]
): EpisodeStreamId {
  return { seed: settings.seed, split, path };
}

/** Returns the options of the module that serves every use of a program, so that it is compiled once. */
export function getModuleOptions({
  problem,
  settings,
  moduleExtras,
}: RunContext): Omit<CompileOptions, "expectedFrameCount"> {
  const { td, lookahead, resample, replaySize, cacheMegabytes } = settings;
  return {
    entryPoints: [
      ...(problem.env.trials ? [] : [td]),
      "samples",
      ...(moduleExtras?.entryPoints ?? []),
    ],
    candidates: moduleExtras?.candidates,
    planning: resolvePlanning(problem.env, settings),
    sampleCount: lookahead,
    resamples: (transitionBytes) =>
      td === "replay" && (resample || transitionBytes * replaySize > cacheMegabytes * 2 ** 20),
  };
}

export async function compileProgram(
  context: RunContext,
  program: Program,
  options: Partial<CompileOptions> & Pick<CompileOptions, "expectedFrameCount">,
): Promise<CompiledProgram> {
  requireRules(context.problem.env);
  return context.runtime.compileProgram(context.problem, program, {
    ...getModuleOptions(context),
    ...options,
  });
}

export function requireRules({ source: { origin, rules } }: Environment): void {
  if (rules) return;
  throw new UserError(`${origin} has no rules, so only a host can play it`, {
    help: `write ${origin}/rules.ts, or export a module for a host that owns the environment`,
  });
}
