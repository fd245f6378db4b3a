// Locates the environment that a policy or a run was made for, if it is a directory and not built in.

import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Environment, type EnvSource, hashEnvironmentFiles } from "../env/environment.ts";
import { defineGymEnvironment, isGymSpec } from "../env/gym/load.ts";
import type { GymSource } from "../env/gym/spaces.ts";
import {
  findExampleName,
  listBuiltInNames,
  loadEnvironment,
  parseEnvSpec,
  readEnvironmentVersions,
} from "../env/load.ts";
import { UserError } from "../util/errors.ts";
import { readText, resolveFromFile } from "../util/files.ts";
import { getPackagePath } from "../util/package.ts";
import { listAncestors } from "./write.ts";

/** The subdirectory of a run directory that holds its copy of the environment. */
export const ENV_COPY_DIRECTORY = "env";
export const ENV_FILE_NAMES = ["env.toml", "rules.ts"];

export interface EnvironmentReference {
  /** As `--env` takes it, parameters included. */
  env: string;
  /** For an environment that is not built in, the hash of its files. */
  envVersion?: string;
  /** For a Gymnasium environment, what defines its fields without Python. */
  gym?: GymSource;
}

function replaceOrigin(spec: string, directory: string): string {
  return directory + spec.trim().slice(parseEnvSpec(spec).origin.length);
}

/** Returns `spec`, which was written in `file`, with any path made relative to the working directory. */
export function resolveEnvSpecFromFile(file: string, spec: string): string {
  const isBuiltIn = (name: string): boolean => listBuiltInNames().includes(name.toLowerCase());
  const { origin } = parseEnvSpec(spec);
  if (isBuiltIn(origin) || isGymSpec(origin)) return spec;
  const directory = resolveFromFile(file, origin);
  if (findExampleName(origin) && !existsSync(join(directory, "env.toml"))) return spec;
  return replaceOrigin(spec, isBuiltIn(directory) ? `./${directory}` : directory);
}

/** Returns the directories that may hold the environment of the policy at `path`, from any working directory. */
function listCandidateDirectories(origin: string, path: string): string[] {
  return [
    dirname(resolve(path)),
    ...listAncestors(path).flatMap((each) => [
      join(each, ENV_COPY_DIRECTORY),
      resolve(each, origin),
    ]),
    getPackagePath("examples", origin),
  ];
}

/** Returns the policy that was read from `path`, naming a directory that has its version if one exists. */
export function locateEnvironment<Policy extends EnvironmentReference>(
  policy: Policy,
  path: string,
): Policy {
  const { env, envVersion } = policy;
  if (envVersion === undefined) return policy;
  const { origin } = parseEnvSpec(env);
  const hasVersion = (directory: string): boolean =>
    readEnvironmentVersions(directory).includes(envVersion.split("-")[0]);
  if (hasVersion(origin)) return policy;
  const directory = listCandidateDirectories(origin, path).find(hasVersion);
  if (!directory) return policy;
  // An environment that was only moved, together with its policy, needs no warning.
  const isExample = directory === getPackagePath("examples", origin);
  if (!isExample && (basename(directory) === ENV_COPY_DIRECTORY || findOriginal(origin, path))) {
    const [manifest, rules] = readEnvironmentFiles(directory);
    warnIfEnvironmentChanged({ origin, manifest, rules, builtIn: false }, directory);
  }
  return { ...policy, env: replaceOrigin(env, directory) };
}

/** `origin` may be relative to an earlier working directory, which is usually an ancestor of `path`. */
function findOriginal(origin: string, path: string): string | undefined {
  return [origin, ...listAncestors(path).map((each) => resolve(each, origin))].find((directory) =>
    existsSync(join(directory, "env.toml")),
  );
}

function readEnvironmentFiles(directory: string): string[] {
  return ENV_FILE_NAMES.map((name) => join(directory, name)).map((path) =>
    existsSync(path) ? readText(path, "environment", 2 ** 28) : "",
  );
}

/** Emits a process warning if the original of `copy`, which is stored at `copyPath`, differs or is missing. */
export function warnIfEnvironmentChanged(
  copy: Pick<EnvSource, "origin" | "builtIn" | "manifest" | "rules" | "gym">,
  copyPath: string,
): void {
  if (copy.builtIn || copy.gym) return;
  const original = findOriginal(copy.origin, copyPath);
  let message = `the environment ${copy.origin} is missing; using the copy in ${copyPath}`;
  if (original) {
    const [manifest, rules] = readEnvironmentFiles(original);
    // The version ignores a manifest's [settings].
    const differs = [
      hashEnvironmentFiles({ ...copy, manifest }) !== hashEnvironmentFiles(copy),
      rules !== copy.rules,
    ];
    const paths = ENV_FILE_NAMES.filter((_, i) => differs[i]).map((name) => join(original, name));
    if (paths.length === 0) return;
    message = `${paths.join(" and ")} changed after the run began; using the copy in ${copyPath}. To play a policy with the current files, give --env ${original}`;
  }
  process.emitWarning(message, { code: "TWOLOOPS_ENVIRONMENT_CHANGED" });
}

/** Returns the policy to save at `path`: with an absolute path to its environment, unless `locateEnvironment` would find it. */
export function withPortableEnvironment<Policy extends EnvironmentReference>(
  policy: Policy,
  path: string,
): Policy {
  const { origin } = parseEnvSpec(policy.env);
  if (policy.envVersion === undefined || findExampleName(origin)) return policy;
  return listCandidateDirectories(origin, path).includes(resolve(origin))
    ? policy
    : { ...policy, env: replaceOrigin(policy.env, resolve(origin)) };
}

/** Throws if the environment is missing or has changed since the policy was made. */
export function loadPolicyEnvironment({ env, envVersion, gym }: EnvironmentReference): Environment {
  if (gym) return defineGymEnvironment(env, gym);
  if (envVersion === undefined) return loadEnvironment(env);
  const { origin } = parseEnvSpec(env);
  const versions = readEnvironmentVersions(origin);
  // A suffix tells how the files were interpreted, and is no part of their hash.
  const [filesHash] = envVersion.split("-");
  if (versions.includes(filesHash)) return loadEnvironment(env);
  if (versions.length === 0) {
    throw new UserError(`this policy was made for the environment ${origin}, which is not there`, {
      help: "give its path with --env DIRECTORY",
    });
  }
  throw new UserError(`the environment ${origin} has changed since this policy was made`, {
    help: `train it again, or play it in the changed one with --env ${env}; if it plays as before, add earlierVersions = ["${filesHash}"] to its manifest`,
  });
}
