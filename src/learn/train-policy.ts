// The inner loop: compile and check a program, train several seeds, select the best, optimise its weights.

import type { Settings } from "../config/settings.ts";
import { removeInitialWeights } from "../dsl/frontend/initial-weights.ts";
import type { Program } from "../dsl/program.ts";
import { flattenWeights, nameWeights, type Weights } from "../dsl/weights.ts";
import type { CompiledProgram } from "../executor/runtime.ts";
import { createPolicy, type Policy } from "../store/policy.ts";
import { computeMean, computeSum } from "../util/statistics.ts";
import { SELECTION_STREAMS, TRAINING_STREAMS } from "../wasm/episode-stream.ts";
import { compileProgram, createStreamId, type RunContext } from "./context.ts";
import { catchDivergence, DivergedError } from "./divergence.ts";
import { evaluatePolicy, type LoadedPolicy } from "./evaluation/evaluate-policy.ts";
import { isSignificantGain, ungroupEpisodes } from "./evaluation/results.ts";
import type { Learner, SeedTraining } from "./learner.ts";
import { policyGradientLearner } from "./policy-gradient/learner.ts";
import { onlineTdLearner, replayTdLearner } from "./td/learner.ts";
import { checkProgram } from "./validation/validate.ts";
import {
  type OptimizationOptions,
  optimizeWeights,
} from "./weight-optimization/optimize-weights.ts";

/** The default budget of weight optimisation, in units of work (see budget.ts). */
export const OPTIMIZATION_WORK = 40;
/** Supplied weights are replaced only by ones that are better at this significance level. */
const REPLACEMENT_ALPHA = 0.1;

export function getLearner({ learner, td }: Settings): Learner {
  if (learner === "meta") return policyGradientLearner;
  return td === "online" ? onlineTdLearner : replayTdLearner;
}

export interface SeedResult extends SeedTraining {
  /** The mean return on selection episodes, or null if the seed diverged. */
  selectionReturn: number | null;
}

export interface TrainedPolicy extends LoadedPolicy<CompiledProgram> {
  policy: Policy;
  seeds: SeedResult[];
  bestSeed: SeedResult & { weights: Float32Array; selectionReturn: number };
  /** Of the gradient learner alone, over all threads. */
  framesPerSecond: number;
  /** Played by the gradient learner's seeds and by weight optimisation. */
  frameCount: number;
}

export interface TrainPolicyOptions {
  /** The result is never worse than these. By default, the program's own. */
  initialWeights?: Weights;
  /** Calls with different indices optimise on different episodes. */
  streamIndex?: number;
  /** Frames that the caller will play on the module afterwards. */
  extraFrameCount?: number;
  /** A factor of the default budgets. */
  workScale?: number;
  onPhase?: (phase: string) => void;
}

/** Estimates the cost of `trainPolicy`, in frames of play. */
export function estimateTrainingFrames(settings: Settings): number {
  return (
    getLearner(settings).estimateFrameCount(settings) +
    (settings.polish ? (settings.polishFrames ?? Infinity) : 0)
  );
}

/** Throws a DivergedError if every seed diverges. */
export async function trainPolicy(
  context: RunContext,
  program: Program,
  {
    initialWeights,
    streamIndex = 0,
    extraFrameCount = 0,
    workScale = 1,
    onPhase,
  }: TrainPolicyOptions = {},
): Promise<TrainedPolicy> {
  const { problem, settings } = context;
  const learner = getLearner(settings);
  onPhase?.("compiling");
  const compiled = await compileProgram(context, program, {
    expectedFrameCount: estimateTrainingFrames(settings) + extraFrameCount,
  });
  const supplied = initialWeights ?? program.initialWeights;
  const initial = flattenWeights(compiled.info.weights, supplied ?? {});
  await checkProgram(context, compiled, initial);
  const scoreWeights = async (weights: Float32Array | undefined): Promise<number | null> => {
    const options = {
      stream: createStreamId(context, "selection"),
      episodeCount: settings.seedEpisodes,
    };
    const results =
      weights &&
      (await catchDivergence(() => evaluatePolicy(context, { compiled, weights }, options)));
    return results ? computeMean(results.returns) : null;
  };

  onPhase?.("training");
  const streams = Array.from({ length: settings.seeds }, (_, i) =>
    createStreamId(context, "training", TRAINING_STREAMS.td, i),
  );
  const trainings = await learner.trainSeeds(
    context,
    { compiled, weights: initial },
    streams,
    workScale,
  );
  const seeds = await Promise.all(
    trainings.map(async (seed) => ({ ...seed, selectionReturn: await scoreWeights(seed.weights) })),
  );
  const [bestSeed] = seeds
    .filter((seed): seed is TrainedPolicy["bestSeed"] => seed.selectionReturn !== null)
    .sort((a, b) => b.selectionReturn - a.selectionReturn);
  if (!bestSeed) throw new DivergedError(learner.stepSizeFlag);

  let { weights } = bestSeed;
  let episodeCount = settings.seedEpisodes;
  let frameCount = computeSum(trainings.map((training) => training.frameCount));
  if (settings.polish) {
    let maxReturn = bestSeed.selectionReturn;
    for (const start of supplied ? [initial.map(() => 0), initial] : [initial]) {
      const selectionReturn = (await scoreWeights(start)) ?? -Infinity;
      if (selectionReturn > maxReturn) [weights, maxReturn] = [start, selectionReturn];
    }
    onPhase?.("polishing");
    const { polishFrames } = settings;
    const optimized = await optimizeWeights(
      context,
      { compiled, weights },
      {
        path: [streamIndex],
        budget: polishFrames
          ? { frameCount: polishFrames }
          : { work: OPTIMIZATION_WORK * workScale },
        onProgress: onPhase && createProgressReporter(onPhase),
      },
    );
    weights = optimized.weights;
    frameCount += optimized.frameCount;
    episodeCount = Math.max(episodeCount, optimized.validationEpisodeCount);
  }
  if (supplied) {
    const options = {
      stream: createStreamId(context, "selection", SELECTION_STREAMS.polish),
      episodeCount,
    };
    const [trained, baseline] = await Promise.all(
      [weights, initial].map((each) =>
        catchDivergence(() => evaluatePolicy(context, { compiled, weights: each }, options)),
      ),
    );
    if (
      baseline &&
      !(
        trained &&
        isSignificantGain(ungroupEpisodes(trained), ungroupEpisodes(baseline), REPLACEMENT_ALPHA)
      )
    )
      weights = initial;
  }
  const namedWeights = nameWeights(compiled.info.weights.places, weights);
  const policy = createPolicy(
    problem.env,
    removeInitialWeights(program.source.text),
    namedWeights,
    settings,
  );
  return {
    compiled,
    weights,
    policy,
    seeds,
    bestSeed,
    framesPerSecond: computeFrameRate(trainings),
    frameCount,
  };
}

function createProgressReporter(
  onPhase: (phase: string) => void,
): OptimizationOptions["onProgress"] {
  const startTime = performance.now();
  return ({ score, spentFraction }) => {
    const seconds = ((performance.now() - startTime) / 1000) * (1 / spentFraction - 1);
    // The first stages are mostly overhead.
    const estimate =
      spentFraction > 0.02 && seconds >= 1 ? `, up to ${Math.round(seconds)} s left` : "";
    onPhase(`polishing: score ${Number(score.toPrecision(4))}${estimate}`);
  };
}

function computeFrameRate(trainings: SeedTraining[]): number {
  const elapsedMs =
    Math.max(...trainings.map(({ endTime }) => endTime)) -
    Math.min(...trainings.map(({ startTime }) => startTime));
  return Math.round((computeSum(trainings.map(({ frameCount }) => frameCount)) / elapsedMs) * 1000);
}
