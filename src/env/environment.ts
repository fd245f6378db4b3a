// An environment: its two files and its parameters, and all that is derived from them.

import { hash } from "node:crypto";
import { ELEMENT_BYTES, type Field, listColumns, type Schema } from "../dsl/schema.ts";
import type { Parameters } from "./formulas.ts";
import type { GymSource } from "./gym/spaces.ts";
import { createSchema } from "./layout.ts";
import { inferRealTypes, type Manifest, parseManifest } from "./manifest.ts";
import { compileMetric } from "./metric.ts";
import { formatParameter, resolveParameters, type UserParameters } from "./parameters.ts";
import type { TrialSetup } from "./trial-setup.ts";
import { createView } from "./view-spec.ts";
import type { View } from "./view-types.ts";

/** All that defines an environment, as plain data that a job or a run directory can store. */
export interface EnvSource {
  /**
   * Absent in a source of format 1, in which a number's type follows from its value, and the rules'
   * arithmetic and use of hidden fields are not checked.
   */
  format?: 2;
  /** A built-in's name, or the path of a directory. */
  origin: string;
  builtIn: boolean;
  manifest: string;
  /** Empty if a host owns the environment. */
  rules: string;
  /** The parameters that the user or the tasks set. */
  given: UserParameters;
  /** Present for a Gymnasium environment: what its manifest and rules are derived from. */
  gym?: GymSource;
}

export interface Environment {
  source: EnvSource;
  /** As `--env` takes it. */
  spec: string;
  /** The hash of its two files, with a suffix if format 1 types a number of theirs differently. */
  version: string;
  manifest: Manifest;
  parameters: Parameters;
  /** The parameters and constants that rules receive as f64 even if their values are integers. */
  realNames: string[];
  schema: Schema;
  view: View;
  /** The manifest's metric as AssemblyScript. It is 0 if there is none. */
  metricCode: string;
  /**
   * False if its state is in another process. Play can then start only from an episode's initial state,
   * and one episode at a time. A copy of a later state can be evaluated, but not stepped.
   */
  canCopyStates: boolean;
  /** Present if it is played in trials, and not in single episodes. */
  trials?: TrialSetup;
}

export function defineEnvironment(
  source: EnvSource,
  location = `${source.origin}/env.toml`,
): Environment {
  const manifest = parseManifest(source.manifest, location);
  const inferredNames = source.format ? inferRealTypes(manifest, source.manifest, location) : [];
  const parameters = resolveParameters(manifest, source.given, location);
  const names = Object.keys(parameters);
  const userNames = Object.keys(source.given).map((name) => name.toLowerCase());
  const assignments = names
    .filter((name) => userNames.includes(name.toLowerCase()))
    .map((name) => `${name}=${formatParameter(manifest.parameters[name], parameters[name])}`);
  const schema = createSchema(manifest, parameters, location);
  return {
    source,
    spec: source.origin + (assignments.length > 0 ? `:${assignments}` : ""),
    version: hashEnvironmentFiles(source) + (inferredNames.length > 0 ? "-real" : ""),
    manifest,
    parameters,
    realNames: [...inferredNames, ...names.filter((name) => manifest.parameters[name].real)],
    schema,
    view: createView(manifest, parameters, schema, location),
    metricCode: compileMetric(manifest, parameters, schema, location),
    canCopyStates: !source.gym,
  };
}

const LOOKAHEAD_REVEALS = /^[ \t]*["']?lookaheadReveals["']?\s*=\s*\[(?:#.*\n|[^\]#])*\].*\n?/m;

/** Omits [settings], [[baselines]] and lookaheadReveals, which change no episode, so that policies stay valid. */
export function hashEnvironmentFiles(files: Pick<EnvSource, "manifest" | "rules">): string {
  const tables = files.manifest
    .replaceAll("\r\n", "\n")
    .replace(LOOKAHEAD_REVEALS, "")
    .split(/^(?=\[)/m)
    .filter((table) => !table.startsWith("[settings]") && !table.startsWith("[[baselines]]"))
    .map((table) => table.trim());
  const rules = files.rules.replaceAll("\r\n", "\n");
  return hash("sha256", `${tables.join("\n")}\0${rules}`).slice(0, 16);
}

/** Without rules, the host may report any ending. */
function mayCall(rules: string, method: RegExp): boolean {
  return rules === "" || method.test(rules.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, ""));
}

/** Returns false if the rules never call `win`. */
export function isWinnable({ rules }: Pick<EnvSource, "rules">): boolean {
  return mayCall(rules, /\.\s*win\b/);
}

/** Returns false if only the move limit ends an episode. */
export function canTerminate({ rules }: Pick<EnvSource, "rules">): boolean {
  return mayCall(rules, /\.\s*(win|end)\b/);
}

/** Returns a mask of the bytes of an initial state that identify a task. */
export function createTaskMask({ manifest, schema }: Environment): Uint8Array {
  const { identity } = manifest.tasks;
  const mask = createFieldMask(
    schema,
    (field) => identity?.includes(field.name) ?? !field.transient,
  );
  for (const { offset } of schema.streams?.flatMap(({ cursor }) => cursor) ?? [])
    mask.fill(255, offset, offset + ELEMENT_BYTES.i32);
  return mask;
}

export function createFieldMask(schema: Schema, isIncluded: (field: Field) => boolean): Uint8Array {
  const mask = new Uint8Array(schema.stateBytes);
  for (const { offset, count, element } of schema.fields.filter(isIncluded).flatMap(listColumns))
    mask.fill(255, offset, offset + count * ELEMENT_BYTES[element]);
  return mask;
}
