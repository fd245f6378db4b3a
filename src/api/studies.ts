// LaMer's studies, on any environment.

import { checkInteger } from "../config/resolve.ts";
import { defineEnvironment, type Environment } from "../env/environment.ts";
import { parseEnvSpec } from "../env/load.ts";
import type { Problem } from "../env/problem.ts";
import { loadProblem } from "../env/tasks/load.ts";
import { runStudies, STUDY_NAMES, type Study } from "../experiments/studies.ts";
import { UserError } from "../util/errors.ts";
import { getProgramOrExample, type MetaOptions, openMetaContext } from "./meta.ts";
import {
  type CommonOptions,
  type PhaseOptions,
  type ProgramText,
  toPhaseListener,
} from "./options.ts";

export interface StudiesOptions
  extends CommonOptions,
    PhaseOptions,
    Pick<MetaOptions, "reflection"> {
  /** The count of seeds that each row is trained with, from `seed` on. The default is 5. */
  runs?: number;
  /** Some of baselines, estimators, gamma, memory and harder. The default is all. */
  only?: string[];
  /** Parameters, as in "size=8", to test under too. The default is the manifest's `harder`. */
  harder?: string[];
  /** Tasks to test on under those, in place of generated ones. */
  harderTasks?: string;
}

export interface StudiesResult {
  env: string;
  runs: number;
  updates: number;
  /** True if the tasks were too few to split, so that the rates are on the training tasks. */
  inSample: boolean;
  studies: Study[];
}

const MAX_RUN_COUNT = 1000;

function loadHarderProblem(
  { source }: Environment,
  parameters: string,
  testTasks: string | undefined,
): Problem {
  const { given } = parseEnvSpec(`${source.origin}:${parameters}`);
  const names = Object.keys(given).map((name) => name.toLowerCase());
  const unchanged = Object.entries(source.given).filter(
    ([key]) => !names.includes(key.toLowerCase()),
  );
  const env = defineEnvironment({
    ...source,
    given: { ...Object.fromEntries(unchanged), ...given },
  });
  return loadProblem(env, {
    testTasks,
    holdsOut: false,
    generatedPerTask: 0,
    inheritsParameters: true,
  });
}

export async function studies(
  program?: ProgramText,
  { runs = 5, only, harder, harderTasks, onProgress, ...options }: StudiesOptions = {},
): Promise<StudiesResult> {
  const seedCount = checkInteger("runs", runs, MAX_RUN_COUNT);
  const unknown = only?.find((name) => !STUDY_NAMES.some((known) => known === name));
  if (unknown !== undefined)
    throw new UserError(`there is no study "${unknown}"`, {
      help: `choose among ${STUDY_NAMES.join(", ")}`,
    });
  await using context = openMetaContext(options, program);
  const {
    problem: { env, inSample },
    settings,
  } = context;
  const names = STUDY_NAMES.filter((name) => only?.includes(name) ?? true);
  const harderParameters = names.includes("harder") ? (harder ?? env.manifest.harder) : [];
  if (only?.includes("harder") && harderParameters.length === 0) {
    throw new UserError(`${env.spec} names no harder parameters to test under`, {
      help: "give some with --harder key=value",
    });
  }
  const results = await runStudies(context, getProgramOrExample(env, program), {
    names,
    seedCount,
    harderProblems: new Map(
      harderParameters.map((text) => [text, loadHarderProblem(env, text, harderTasks)]),
    ),
    onPhase: toPhaseListener(onProgress),
  });
  return { env: env.spec, runs: seedCount, updates: settings.updates, inSample, studies: results };
}
