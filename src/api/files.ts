// Reads the policy that a path on the command line stands for.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeInitialWeights } from "../dsl/frontend/initial-weights.ts";
import { WEIGHTS_STATEMENT } from "../dsl/frontend/parse.ts";
import { analyzeProgram } from "../dsl/program.ts";
import { computeWeightLayout, flattenWeights, nameWeights } from "../dsl/weights.ts";
import { loadUserEnvironment } from "../env/gym/load.ts";
import { loadEnvironment } from "../env/load.ts";
import { createPolicy, getPlaySettings, type Policy, readPolicy } from "../store/policy.ts";
import { loadPolicyEnvironment } from "../store/policy-env.ts";
import { isRunDirectory } from "../store/run-directory.ts";
import { UserError } from "../util/errors.ts";
import { type CommonOptions, readProgram } from "./options.ts";

/** A run directory stands for its best policy. `options.env` is the environment of a .vf file. */
export function readPolicyOrRun(path: string, options: CommonOptions = {}): Policy {
  if (/\.vf$/i.test(path)) return readProgramAsPolicy(path, options);
  return readPolicy(isRunDirectory(path) ? join(path, "best.policy.json") : path);
}

/** Returns true for a .vf file that gives no initial weights. */
export function isUntrainedProgram(path: string): boolean {
  return /\.vf$/i.test(path) && !WEIGHTS_STATEMENT.test(readProgram(path).text);
}

/**
 * Returns a program with its initial weights. The policy file of the same name, if there is one, gives
 * all else. Otherwise the default environment is the one in the program's directory, or drift.
 */
function readProgramAsPolicy(path: string, options: CommonOptions): Policy {
  const policyPath = path.replace(/vf$/i, "policy.json");
  const stored = existsSync(policyPath) ? readPolicy(policyPath) : undefined;
  const defaultSpec = existsSync(join(dirname(path), "env.toml")) ? dirname(path) : "drift";
  const env =
    options.env !== undefined
      ? loadUserEnvironment(options.env, options, stored?.gym)
      : stored
        ? loadPolicyEnvironment(stored)
        : loadEnvironment(defaultSpec);
  const source = { ...readProgram(path), isStored: stored !== undefined };
  const { weights, initialWeights } = analyzeProgram(source, env.schema);
  if (weights.length > 0 && !initialWeights) {
    throw new UserError(`${path} is a program, and has no weights to play with`, {
      help: `start it with const w = { ... }, or make a policy of it with: twoloops train ${path} --out policy.json`,
    });
  }
  const layout = computeWeightLayout(weights);
  const allWeights = nameWeights(layout.places, flattenWeights(layout, initialWeights ?? {}));
  const policy = createPolicy(
    env,
    removeInitialWeights(source.text),
    allWeights,
    getPlaySettings(stored ?? "random"),
  );
  return stored ? { ...stored, source: policy.source, weights: allWeights } : policy;
}
