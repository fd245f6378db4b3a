// Greedy play on every example, at its usual size and at ten times it, through each interface.

import { join } from "node:path";
import { openPolicyContext } from "../../src/api/context.ts";
import { isUntrainedProgram } from "../../src/api/files.ts";
import { warmUp } from "../../src/experiments/benchmark.ts";
import type { Evaluation, Policy } from "../../src/index.ts";
import { loadPolicy } from "../../src/learn/evaluation/load-policy.ts";
import { writePolicy } from "../../src/store/policy.ts";
import { formatMillions, formatTable } from "../table.ts";
import {
  importBuiltLibrary,
  measureRate,
  repeatWork,
  runCli,
  type SpeedOptions,
  scratchDirectory,
} from "./timing.ts";

interface Example {
  name: string;
  /** The file in the example's directory, if not reference.vf. */
  programFile?: string;
  usualParameters?: string;
  /** About ten times the cells, list items or actions. Absent if no parameter sets a size. */
  largeParameters?: string;
}

export const EXAMPLES: Example[] = [
  { name: "2048", programFile: "lines.vf" },
  { name: "acrobot" },
  { name: "asterix" },
  { name: "binpacking", largeParameters: "capacity=1000" },
  { name: "binpacking-list", usualParameters: "items=500", largeParameters: "items=5000" },
  { name: "breakout" },
  { name: "drift", programFile: "careful.vf", largeParameters: "size=100,obstacles=320" },
  {
    name: "house",
    programFile: "search.vf",
    largeParameters: "mostReceptacles=250,mostObjects=1000",
  },
  { name: "inventory", largeParameters: "mean=50" },
  { name: "jobshop", largeParameters: "jobs=100,machines=30" },
  { name: "minesweeper", largeParameters: "size=19,mines=30,steps=70" },
  { name: "mountaincar" },
  { name: "snake", largeParameters: "size=32" },
  { name: "sokoban", largeParameters: "size=19,boxes=4,steps=210" },
  { name: "space-invaders" },
  { name: "taxi" },
  {
    name: "tetris",
    usualParameters: "pieces=1000",
    largeParameters: "rows=40,cols=20,pieces=1000",
  },
];

export interface SizedExample {
  label: string;
  env: string;
  programPath: string;
}

export function listSizedExamples(names: string[]): SizedExample[] {
  return EXAMPLES.filter(({ name }) => names.includes(name)).flatMap((example) => {
    const { name, programFile = "reference.vf", usualParameters, largeParameters } = example;
    const programPath = `examples/${name}/${programFile}`;
    const env = usualParameters ? `${name}:${usualParameters}` : name;
    const large = { label: `${name} x10`, env: `${name}:${largeParameters}`, programPath };
    return [{ label: name, env, programPath }, ...(largeParameters ? [large] : [])];
  });
}

/** The frames of TD that give weights to a program whose file has none. */
const TRAINING_FRAME_COUNT = 5000;
/** The environments that the exported module steps together. */
const VECTOR_SIZE = 16;
const STEPS_PER_CALL = 64;

/** Returns the program with the weights in its file, or else with those of a short training. */
export async function createExamplePolicy(env: string, programPath: string): Promise<Policy> {
  const { readPolicy, readProgram, train } = await importBuiltLibrary();
  if (!isUntrainedProgram(programPath)) return readPolicy(programPath, { env });
  const { policy } = await train(readProgram(programPath), {
    ...{ env, frames: TRAINING_FRAME_COUNT, seeds: 1, seedEpisodes: 1, threads: 1 },
    ...{ polish: false, evalEpisodes: 0 },
  });
  return policy;
}

async function measureExportedRate(policy: Policy, seconds: number): Promise<number> {
  const { compile, load } = await importBuiltLibrary();
  const environments = (await load((await compile(policy)).wasm)).open(VECTOR_SIZE);
  const playSteps = (): number => {
    const initialEpisodeCount = environments.totals.episodes;
    environments.play(STEPS_PER_CALL);
    // The step after an episode's end only resets it.
    return STEPS_PER_CALL * VECTOR_SIZE - (environments.totals.episodes - initialEpisodeCount);
  };
  warmUp(playSteps);
  return measureRate(() => repeatWork(playSteps, seconds));
}

/** Returns frames a second through the command line, the library and the exported module. Each plays for about `seconds`. */
async function measureExample(example: SizedExample, seconds: number): Promise<number[]> {
  const { evaluate } = await importBuiltLibrary();
  const policy = await createExamplePolicy(example.env, example.programPath);
  const policyPath = join(scratchDirectory, "example.policy.json");
  writePolicy(policyPath, policy);
  // Caches the optimised module, which a long evaluation would build and a short one then finds.
  await using context = openPolicyContext(policy, { threads: 1 });
  await loadPolicy(context, policy, Infinity);

  const exportedRate = await measureExportedRate(policy, seconds);
  const { moves: meanLength } = await evaluate(policy, { episodes: 4, threads: 1 });
  const episodes = Math.ceil((exportedRate * seconds) / meanLength);
  const countFrames = (evaluation: Evaluation): number => evaluation.episodes * evaluation.moves;
  const libraryRate = await measureRate(async () =>
    countFrames(await evaluate(policy, { episodes, threads: 1 })),
  );
  const command = runCli(["eval", policyPath, `--episodes=${episodes}`, "--threads=1", "--json"]);
  return [countFrames(JSON.parse(command.stdout)) / command.seconds, libraryRate, exportedRate];
}

export async function measureExamples(options: SpeedOptions): Promise<string> {
  // One long sample, since a command's start-up would dominate several short ones.
  const seconds = options.seconds * options.sampleCount;
  const rows: string[][] = [];
  for (const example of listSizedExamples(options.exampleNames))
    rows.push([example.label, ...(await measureExample(example, seconds)).map(formatMillions)]);
  return formatTable(
    `Millions of frames a second in ${seconds.toPrecision(2)} s of greedy play`,
    ["", "`eval`, with start-up", "`evaluate`, with start-up", "Exported module"],
    rows,
  );
}
