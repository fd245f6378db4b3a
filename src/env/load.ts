// Loads the environment that `--env` names: NAME[:key=value,...], or the same with a directory's path.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { GYM_PREFIX } from "../config/names.ts";
import { UserError } from "../util/errors.ts";
import { readText } from "../util/files.ts";
import { getPackagePath } from "../util/package.ts";
import { suggestName } from "../util/suggest.ts";
import { findDuplicate } from "../util/validate.ts";
import {
  defineEnvironment,
  type Environment,
  type EnvSource,
  hashEnvironmentFiles,
} from "./environment.ts";
import { createNotStartedError } from "./gym/host.ts";
import { type Manifest, parseManifest } from "./manifest.ts";
import { resolveParameters } from "./parameters.ts";

const MAX_FILE_BYTES = 1_000_000;

/** These names always mean the package's environment, even beside a directory of that name. */
export function listBuiltInNames(): string[] {
  return ["drift", "house", "minesweeper", "sokoban"];
}

/** Returns the names of all the package's environments. */
export function listExampleNames(): string[] {
  const names = readdirSync(getPackagePath("examples")).sort();
  return names.filter((name) => existsSync(getPackagePath("examples", name, "env.toml")));
}

/** Returns the name of the package's environment that `origin` means, unless it means a directory. */
export function findExampleName(origin: string): string | undefined {
  const name = origin.toLowerCase();
  const isLocal = !listBuiltInNames().includes(name) && existsSync(join(origin, "env.toml"));
  return !isLocal && listExampleNames().includes(name) ? name : undefined;
}

function resolveEnvironmentDirectory(origin: string): string {
  const name = findExampleName(origin);
  return name ? getPackagePath("examples", name) : origin;
}

export function parseEnvSpec(spec: string): Pick<EnvSource, "origin" | "given"> {
  // Python parses its keyword arguments.
  if (GYM_PREFIX.test(spec)) return { origin: spec.trim(), given: {} };
  // A colon that a path separator follows belongs to the path.
  const [, origin, list = ""] = /^(.*?)(?::([^/\\]*))?$/s.exec(spec.trim()) as RegExpExecArray;
  const pairs = list
    // A comma between two names, as in families=pick,look, is part of one value.
    .replace(/(?<==\s*[a-z][\w+,\s]*),(?=\s*[a-z][\w+\s]*(,|$))/gi, "+")
    .split(",")
    .filter((pair) => pair.trim() !== "")
    .map((pair): [string, string] => {
      const [key, value, ...rest] = pair.split("=").map((part) => part.trim());
      if (value !== undefined && rest.length === 0) return [key, value];
      throw new UserError(`"${pair}" in the environment "${spec}" is not key=value`, {
        help: `write it as in ${origin}:key=1,other=2`,
      });
    });
  const duplicate = findDuplicate(pairs.map(([key]) => key.toLowerCase()));
  if (duplicate)
    throw new UserError(`the environment "${spec}" sets ${duplicate} twice`, { help: "keep one" });
  return { origin: origin.trim(), given: Object.fromEntries(pairs) };
}

export function loadEnvironment(spec: string): Environment {
  if (GYM_PREFIX.test(spec)) throw createNotStartedError(spec);
  const { origin, given } = parseEnvSpec(spec);
  const builtIn = findExampleName(origin) !== undefined;
  const directory = resolveEnvironmentDirectory(origin);
  if (!existsSync(join(directory, "env.toml"))) {
    const help = existsSync(directory)
      ? "an environment's directory contains env.toml and rules.ts"
      : `${suggestName(origin, listExampleNames())} (or give the path of a directory)`;
    throw new UserError(`there is no environment "${origin}"`, { help });
  }
  const files = readEnvironmentFiles(directory);
  if (files.rules.trim() === "" && existsSync(join(directory, "rules.ts"))) {
    throw new UserError(`${join(directory, "rules.ts")} is empty`, {
      help: "write the rules there, or delete the file if a host plays the environment",
    });
  }
  const env = defineEnvironment({
    format: 2,
    origin: builtIn ? origin.toLowerCase() : normalizeDirectory(origin),
    builtIn,
    ...files,
    given,
  });
  // An invalid baseline is rejected before a run, and not by its report.
  listBaselines(env);
  return env;
}

/** Returns the baselines of `manifest` whose parameters have the same values as those of `env`. */
export function listBaselines(env: Environment, manifest = env.manifest): Manifest["baselines"] {
  const location = `${env.source.origin}/env.toml`;
  return manifest.baselines.filter(({ parameters }, i) => {
    try {
      const { given } = parseEnvSpec(`${manifest.name}:${parameters}`);
      return isDeepStrictEqual(resolveParameters(env.manifest, given, location), env.parameters);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`${location}: baselines.${i}.parameters: ${error.message}`, error);
    }
  });
}

/** Returns the manifest that a stored environment's directory has now, unless that is another version. */
export function readCurrentManifest({ source, manifest }: Environment): Manifest {
  const directory = resolveEnvironmentDirectory(source.origin);
  if (!existsSync(join(directory, "env.toml"))) return manifest;
  const files = readEnvironmentFiles(directory);
  return hashEnvironmentFiles(files) === hashEnvironmentFiles(source)
    ? parseManifest(files.manifest, `${source.origin}/env.toml`)
    : manifest;
}

/** Removes trailing separators. A directory with a built-in's name gains "./", to stay a path. */
function normalizeDirectory(directory: string): string {
  const path = directory.replace(/(?<=.)[/\\]+$/, "");
  return listBuiltInNames().includes(path.toLowerCase()) ? `./${path}` : path;
}

function readEnvironmentFiles(directory: string): Pick<EnvSource, "manifest" | "rules"> {
  const rulesPath = join(directory, "rules.ts");
  return {
    manifest: readText(join(directory, "env.toml"), "manifest", MAX_FILE_BYTES),
    rules: existsSync(rulesPath) ? readText(rulesPath, "rules", MAX_FILE_BYTES) : "",
  };
}

/**
 * Returns the hash of the environment that `origin` names, with which its `version` starts, and then the
 * earlier versions that its manifest lists. It is empty if there is no environment.
 */
export function readEnvironmentVersions(origin: string): string[] {
  const directory = resolveEnvironmentDirectory(origin);
  if (!existsSync(join(directory, "env.toml"))) return [];
  const files = readEnvironmentFiles(directory);
  // The manifest is not parsed, so that a policy can still fall back to a copy if it is invalid.
  const text = files.manifest.replace(/#.*/g, "");
  const list = /^[ \t]*["']?earlierVersions["']?\s*=\s*\[[^\]]*/m.exec(text)?.[0] ?? "";
  return [hashEnvironmentFiles(files), ...(list.match(/\b[\da-f]{16}\b/g) ?? [])];
}

/** Returns the `envVersion` of a policy for `env`. A name that a directory can shadow needs one. */
export function getPolicyVersion({ source, version }: Environment): string | undefined {
  if (source.gym) return undefined;
  return source.builtIn && listBuiltInNames().includes(source.origin) ? undefined : version;
}
