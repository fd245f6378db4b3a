// One run of the evolution strategy on a policy's return, within a budget of frames. All members of a
// generation play the same episodes, whose count follows the noise that they show.

import { defineJob } from "../../executor/job.ts";
import { createInstanceRunner, type JobRunner } from "../../executor/runtime.ts";
import { addScaled, type Vector } from "../../util/linear-algebra.ts";
import { SeededRandom } from "../../util/random.ts";
import { computeMean, computeSum } from "../../util/statistics.ts";
import { deriveSubstream } from "../../wasm/episode-stream.ts";
import { catchDivergence } from "../divergence.ts";
import { countFrames } from "../evaluation/results.ts";
import { applyChanges, playVariants, type Variant } from "../evaluation/variants-job.ts";
import { estimateNeededEpisodes } from "./episode-count.ts";
import { EvolutionStrategy } from "./evolution-strategy.ts";
import { probeStart, sampleStart } from "./select-start.ts";
import { measureStepSizes, type WeightSearch } from "./step-sizes-job.ts";

export interface EvolutionInput extends WeightSearch {
  /** Where the run begins: at the given weights, at random ones, or after a large change to one of them. */
  start: "given" | "random" | "probed";
  /** The initial spread of all weights together, in units of their measured steps. */
  stepSize: number;
  /** The budget is spread over at least this many generations. */
  minGenerationCount: number;
}

export interface EvolutionResult {
  /** The estimate of the optimum. */
  average: Float32Array;
  /** On a rugged landscape, this can be better. */
  bestMember: Float32Array;
  frameCount: number;
  /** Whether every weight had an effect at the start. */
  isIdentified: boolean;
}

/** The fraction of a run's frames that chooses its first weights, unless they are given. */
const START_FRACTION = 0.35;
const MAX_EPISODE_COUNT = 20_000;
/** Generations that need fewer episodes than the budget allows extend a run by at most this factor. */
const MAX_GENERATION_FACTOR = 3;
/** The population doubles once each member could play four times this many episodes, and so on, up to a limit. */
const GROWTH_EPISODE_COUNT = 8;
const MAX_POPULATION_FACTOR = 8;
/** The step size shrinks by this factor over the budget, since noise keeps its own adaptation from settling. */
const STEP_SIZE_DECAY = 0.5;
/** The estimate is the average of the means of this last fraction of the generations, which reduces its noise. */
const AVERAGED_FRACTION = 0.25;
/** After this many generations in a row whose members all tie, the run stops. */
const MAX_FLAT_GENERATIONS = 6;

/** It is even, for mirrored pairs, and larger than the usual 4 + 3 ln n, since returns are noisy and have plateaus. */
export function getPopulationSize(weightCount: number): number {
  return 2 * Math.ceil(4 + 2 * Math.log(weightCount));
}

export const evolveWeightsJob = defineJob("evolveWeights", (instance, input: EvolutionInput) =>
  evolveWeights(createInstanceRunner(instance), input),
);

export async function evolveWeights(
  runner: JobRunner,
  options: EvolutionInput,
): Promise<EvolutionResult> {
  const { indices, stream, minGenerationCount, maxStepCount } = options;
  const selectStart = { given: undefined, random: sampleStart, probed: probeStart }[options.start];
  const start = (await selectStart?.(runner, {
    ...options,
    stream: deriveSubstream(stream, 0, 0),
    frameCount: options.frameCount * START_FRACTION,
  })) ?? { weights: options.weights, frameCount: 0 };
  const policy = { weights: start.weights, features: options.features };
  const sizes = await catchDivergence(() => measureStepSizes(runner, { ...options, ...policy }));
  if (!sizes)
    return {
      average: start.weights,
      bestMember: start.weights,
      frameCount: start.frameCount,
      isIdentified: false,
    };
  const { factor, invariance } = sizes;
  const stepSize = options.stepSize / Math.sqrt(indices.length);
  const budget = options.frameCount * (start.frameCount > 0 ? 1 - START_FRACTION : 1);
  const generationFrames = budget / minGenerationCount;
  const baseSize = getPopulationSize(indices.length);
  // A large budget goes partly to more members, which also smooths a rugged landscape.
  const growth = Math.sqrt(
    generationFrames / (baseSize * options.meanLength * GROWTH_EPISODE_COUNT),
  );
  const populationSize =
    baseSize * Math.max(1, Math.min(MAX_POPULATION_FACTOR, Math.floor(growth)));
  const mean = Float64Array.from(indices, (index) => policy.weights[index]);
  const random = new SeededRandom(stream.seed, ...(stream.path ?? []));
  const strategy = new EvolutionStrategy(
    { mean, factor, stepSize, invariance },
    populationSize,
    random,
  );
  const toVariant = (values: Vector): Variant => ({
    changes: indices.map((index, i) => [index, values[i]]),
  });
  const means: Vector[] = [];
  let best = { member: mean as Vector, fitness: -Infinity };
  let { meanLength } = options;
  let [frameCount, flatCount, neededEpisodeCount] = [0, 0, Infinity];
  while (
    frameCount < budget &&
    flatCount < MAX_FLAT_GENERATIONS &&
    means.length < MAX_GENERATION_FACTOR * minGenerationCount
  ) {
    const affordableCount = Math.round(generationFrames / (populationSize * meanLength));
    const episodeCount = Math.max(
      1,
      Math.min(MAX_EPISODE_COUNT, affordableCount, neededEpisodeCount),
    );
    const members = strategy.sample();
    const results = await playVariants(runner, policy, members.map(toVariant), {
      stream: deriveSubstream(stream, means.length),
      episodeCount,
      maxStepCount,
    });
    const fitness = results.map((each) => (each ? computeMean(each.returns) : -Infinity));
    const finished = results.filter((each) => each !== undefined);
    const playedCount = computeSum(finished.map(countFrames));
    frameCount += playedCount;
    if (finished.length > 0) meanLength = playedCount / (finished.length * episodeCount);
    if (episodeCount > 1) neededEpisodeCount = estimateNeededEpisodes(finished);
    flatCount = fitness.every((value) => value === fitness[0]) ? flatCount + 1 : 0;
    const maxFitness = Math.max(...fitness);
    // Fitness can be compared across generations only if it has no noise.
    if (maxFitness >= best.fitness || neededEpisodeCount > 1)
      best = { member: members[fitness.indexOf(maxFitness)], fitness: maxFitness };
    strategy.update(fitness);
    strategy.stepSize *= STEP_SIZE_DECAY ** (playedCount / budget);
    means.push(strategy.mean.slice());
  }
  const average = new Float64Array(indices.length);
  const lastMeans = means.slice(-Math.ceil(means.length * AVERAGED_FRACTION));
  for (const each of lastMeans) addScaled(average, each, 1 / lastMeans.length);
  return {
    average: applyChanges(policy.weights, toVariant(average).changes),
    bestMember: applyChanges(policy.weights, toVariant(best.member).changes),
    frameCount: start.frameCount + frameCount,
    isIdentified: sizes.hasEffect.every(Boolean),
  };
}
