// Searches a policy's weights for return, in brackets (see bracket.ts) of growing budget. The search has
// converged when a bracket gains nothing and its restarts only reach the same return.

import { countCells, type WeightLayout } from "../../dsl/weights.ts";
import { computeMean, computeStandardDeviation } from "../../util/statistics.ts";
import { measureFramesPerUnit } from "../budget.ts";
import type { RunContext } from "../context.ts";
import { evaluatePolicy, type LoadedPolicy } from "../evaluation/evaluate-policy.ts";
import { BracketRunner, MIN_STEP_LIMIT, VALIDATION_FRACTION } from "./bracket.ts";
import { boundDifference, isBetter, type Lineage, PREVIOUS_ALPHA } from "./lineage.ts";

/** The covariance matrix is full, so larger tables keep the values that TD gave them. */
export const MAX_OPTIMIZED_COUNT = 128;

/** The first bracket has this many of the shortest runs, but at most this fraction of the budget, and at least one run. */
const FIRST_BRACKET_RUN_COUNT = 20;
const FIRST_BRACKET_FRACTION = 1 / 20;
/** With this growth, all earlier brackets cost a quarter of the last. */
const BRACKET_GROWTH = 5;
/** A remainder of under this many times a bracket joins it, since it could not make the next one. */
const MAX_MERGED_REMAINDER = 3;
/** Episodes are truncated where the budget would otherwise hold fewer than this many of the shortest runs. */
const MIN_RUN_COUNT = 4;

/** Episodes that last this long and end by themselves are so noisy that they get a larger budget, and no restarts. */
const LONG_EPISODE_LENGTH = 2000;
const LONG_EPISODE_FACTOR = 9;
/** Episodes count as ending by themselves if their mean length is under this fraction of the limit. */
const MAX_ENDING_FRACTION = 0.9;

/** A change in return counts as none below this fraction of the gain over random play, and of the standard deviation. */
const GAIN_TOLERANCE = 2e-4;
const NOISE_TOLERANCE = 0.02;
const RANDOM_EPISODE_COUNT = 32;
/** If the restarts disagree, the search stops only after this many brackets in a row with no change. */
const MAX_STALLED_COUNT = 3;

export interface OptimizationOptions {
  /** Calls with different paths play different episodes. */
  path: number[];
  /** A count of frames, or else units of work, which are spent only until the search converges. */
  budget: { frameCount: number } | { work: number };
  /** The indices of the weights that may change. By default, all that fit. */
  indices?: number[];
  onProgress?(progress: { score: number; spentFraction: number }): void;
}

export interface OptimizationResult {
  weights: Float32Array;
  frameCount: number;
  /** The episodes on which its last run was validated. */
  validationEpisodeCount: number;
}

/** Returns the indices of the weights to optimise: scalars, then tables, for as long as they fit. */
export function listOptimizableIndices({ places }: WeightLayout): number[] {
  const indices: number[] = [];
  for (const weight of places.toSorted((a, b) => countCells(a) - countCells(b))) {
    if (indices.length + countCells(weight) > MAX_OPTIMIZED_COUNT) break;
    for (let i = 0; i < countCells(weight); i++) indices.push(weight.first + i);
  }
  return indices;
}

export async function optimizeWeights(
  context: RunContext,
  policy: LoadedPolicy,
  {
    path,
    budget,
    indices = listOptimizableIndices(policy.compiled.info.weights),
    onProgress,
  }: OptimizationOptions,
): Promise<OptimizationResult> {
  if (indices.length === 0 || ("work" in budget && budget.work === 0))
    return { weights: policy.weights, frameCount: 0, validationEpisodeCount: 0 };
  const runner = new BracketRunner(context, policy, path, indices);
  const random = await evaluatePolicy(context, policy, {
    stream: runner.createStream("training"),
    episodeCount: RANDOM_EPISODE_COUNT,
    maxStepCount: MIN_STEP_LIMIT,
    epsilon: 1,
  });
  let [best] = await runner.validate([policy.weights], 0);
  runner.meanLength = computeMean((best.results ?? random).lengths);
  let [spentFraction, bracketFraction, budgetFactor, stalledCount] = [0, 0, 1, 0];
  while (spentFraction < budgetFactor) {
    // The cost of a frame changes with the policy, so fractions of the budget are converted afresh.
    const totalFrames =
      "work" in budget
        ? budget.work * (await measureFramesPerUnit(context, { ...policy, weights: best.weights }))
        : budget.frameCount;
    const { meanLength, episodesPerRun, frameCount: initialFrameCount } = runner;
    const isLong =
      meanLength > LONG_EPISODE_LENGTH && meanLength < MAX_ENDING_FRACTION * runner.maxStepCount;
    if (isLong && "work" in budget) budgetFactor = LONG_EPISODE_FACTOR;
    const affordableLength = (totalFrames * budgetFactor) / episodesPerRun / MIN_RUN_COUNT;
    runner.maxStepCount = Math.ceil(
      Math.min(policy.compiled.info.moveLimit, Math.max(MIN_STEP_LIMIT, affordableLength)),
    );
    const runFrames = episodesPerRun * meanLength;
    bracketFraction = computeBracketFraction(
      bracketFraction,
      runFrames / totalFrames,
      budgetFactor - spentFraction,
    );
    const frameCount = bracketFraction * totalFrames;
    const runCount = Math.min(isLong ? 1 : Infinity, frameCount / runFrames);
    const { winner, spread } = await runner.runBracket(best, frameCount, runCount, ({ score }) => {
      const fraction = spentFraction + (runner.frameCount - initialFrameCount) / totalFrames;
      onProgress?.({ score, spentFraction: Math.min(1, fraction / budgetFactor) });
    });
    // The winner is compared once more, since the rounds' small errors add up.
    const [previous, next] = await runner.validate(
      [best.weights, winner.weights],
      (frameCount * VALIDATION_FRACTION) / 2,
    );
    best = isBetter(previous, next, PREVIOUS_ALPHA) ? previous : next;
    spentFraction += bracketFraction;
    const tolerance = computeTolerance(best, computeMean(random.returns));
    stalledCount = boundDifference(next, previous) <= tolerance ? stalledCount + 1 : 0;
    const isUnanimous = spread <= tolerance && runner.isIdentified;
    if ("work" in budget && stalledCount >= (isUnanimous ? 1 : MAX_STALLED_COUNT)) break;
  }
  const { frameCount, validationEpisodeCount } = runner;
  return { weights: best.weights, frameCount, validationEpisodeCount };
}

/** All are fractions of the budget: the last bracket's or 0, the shortest run's, and what remains. */
function computeBracketFraction(previous: number, run: number, remaining: number): number {
  const fraction = Math.max(
    BRACKET_GROWTH * previous,
    Math.min(FIRST_BRACKET_RUN_COUNT * run, FIRST_BRACKET_FRACTION * remaining),
    run,
  );
  return MAX_MERGED_REMAINDER * fraction > remaining ? remaining : fraction;
}

/** Returns the change in return that counts as none. It is negative, so that the search goes on, until `best` beats random play. */
function computeTolerance({ score, results }: Lineage, randomScore: number): number {
  if (!(results && score > randomScore)) return -1;
  return Math.min(
    GAIN_TOLERANCE * (score - randomScore),
    NOISE_TOLERANCE * computeStandardDeviation(results.returns),
  );
}
