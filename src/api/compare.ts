// Plays programs, policies and runs on the same test episodes, and ranks them.

import { checkInteger } from "../config/resolve.ts";
import { analyzeProgram } from "../dsl/program.ts";
import { type Comparison as Ranking, rankPolicies } from "../experiments/comparison.ts";
import { withSettings } from "../learn/context.ts";
import {
  MAX_TEST_EPISODES,
  type PolicyOrRandom,
  playTestEpisodes,
  withEpisodeSettings,
  withTrialSettings,
} from "../learn/evaluation/load-policy.ts";
import { trainPolicy } from "../learn/train-policy.ts";
import { getPlaySettings, type Policy } from "../store/policy.ts";
import { isRunDirectory } from "../store/run-directory.ts";
import { UserError } from "../util/errors.ts";
import { readText } from "../util/files.ts";
import { openPolicyContext } from "./context.ts";
import { isUntrainedProgram, readPolicyOrRun } from "./files.ts";
import { type CommonOptions, type PhaseOptions, readProgram, toPhaseListener } from "./options.ts";

export interface CompareOptions extends CommonOptions, PhaseOptions {
  /** Test episodes that each plays. The default is ten times the `evalEpisodes` setting. */
  episodes?: number;
}

export interface Comparison extends Ranking {
  /** True if a program was trained on the tasks that it was then scored on. */
  inSample: boolean;
}

const MAX_PATH_COUNT = 100;

/** Returns undefined for a program, which must be trained first. */
function readContestant(path: string, options: CommonOptions): PolicyOrRandom | undefined {
  if (path === "random") return path;
  const isPolicy =
    isRunDirectory(path) ||
    (/\.(json|vf)$/i.test(path) && !isUntrainedProgram(path)) ||
    /^\s*\{/.test(readText(path, "program or policy", 2 ** 28));
  return isPolicy ? readPolicyOrRun(path, options) : undefined;
}

function requireSameEnvironment(policies: Policy[]): void {
  const keys = policies.map(({ env, envVersion }) =>
    envVersion ? `${envVersion}${/:[^/\\]*$/.exec(env) ?? ""}` : env,
  );
  if (new Set(keys).size <= 1) return;
  const names = [...new Set(policies.map(({ env }) => env))].join(" and ");
  throw new UserError(`these were made for different environments: ${names}`, {
    help: "say which to compare them on, with --env",
  });
}

/** Each path is a program, a policy, a run directory, or "random". */
export async function compare(
  paths: string[],
  { episodes, onProgress, ...options }: CompareOptions = {},
): Promise<Comparison> {
  if (paths.length < 2 || paths.length > MAX_PATH_COUNT) {
    throw new UserError(`compare takes 2 to ${MAX_PATH_COUNT} paths, not ${paths.length}`, {
      help: "name programs, policies or run directories",
    });
  }
  const contestants = paths.map((path) => readContestant(path, options));
  const policies = contestants.filter((contestant) => typeof contestant === "object");
  if (options.env === undefined) requireSameEnvironment(policies);
  await using context = openPolicyContext(
    policies[0] ?? "random",
    policies.length > 0 ? { ...getPlaySettings("random"), ...options } : options,
    {
      holdsOut: contestants.includes(undefined),
      programs: paths.filter((_, i) => contestants[i] === undefined).map(readProgram),
    },
  );
  const { problem, settings } = context;
  const episodeCount = checkInteger(
    "episodes",
    episodes ?? Math.min(MAX_TEST_EPISODES, 10 * settings.evalEpisodes),
    MAX_TEST_EPISODES,
  );
  // The returns of whole trials are comparable only if all are discounted alike.
  const trialKeys = contestants.map(
    (policy) =>
      typeof policy === "object" &&
      policy.meta &&
      `${policy.meta.attempts} ${policy.meta.gammaTraj}`,
  );
  const playsTrials =
    trialKeys.every((key) => key && key === trialKeys[0]) && policies[0].meta?.attempts !== 1;
  const entries = [];
  for (const [i, name] of paths.entries()) {
    toPhaseListener(onProgress)(`${contestants[i] ? "playing" : "training"} ${name}`);
    const policy =
      contestants[i] ??
      (await trainPolicy(context, analyzeProgram(readProgram(name), problem.env.schema))).policy;
    const stored = getPlaySettings(policy);
    const { lookahead = stored.lookahead, depth = stored.depth, beam = stored.beam } = options;
    const policyContext = await (playsTrials ? withTrialSettings : withEpisodeSettings)(
      withSettings(context, { lookahead, depth, beam }),
      policy,
    );
    entries.push({ name, results: await playTestEpisodes(policyContext, policy, episodeCount) });
  }
  return { ...rankPolicies(entries), inSample: problem.inSample };
}
