// Makes trained weights easier to read, where that changes no choice or costs no return.

import { isLinear } from "../dsl/frontend/source-edits.ts";
import type { CompiledProgram } from "../executor/runtime.ts";
import { createStreamId, type RunContext } from "../learn/context.ts";
import { catchDivergence } from "../learn/divergence.ts";
import { evaluatePolicy, type LoadedPolicy } from "../learn/evaluation/evaluate-policy.ts";
import {
  type EpisodeResults,
  isSignificantGain,
  ungroupEpisodes,
} from "../learn/evaluation/results.ts";
import { TRAINING_STREAMS } from "../wasm/episode-stream.ts";

/** Rounding is undone if it loses return at this significance level. */
const ALPHA = 0.01;
/** Larger tables are not read, so they are left as they are. */
const MAX_WEIGHT_COUNT = 128;
/** One term overrides another long before their weights differ by this factor. */
const MAX_GAP = 1000;
const NARROWED_GAP = 30;

function normalize(weights: Float32Array): Float32Array {
  const scale = Math.max(...weights.map(Math.abs));
  return weights.map((weight) => weight / scale);
}

/** Scales down the weights above each wide gap in magnitude. Returns `weights` itself if there is none. */
export function narrowGaps(weights: Float32Array): Float32Array {
  const magnitudes = weights.filter(Boolean).map(Math.abs).sort();
  let narrowed = weights;
  for (const [i, magnitude] of magnitudes.entries()) {
    const gap = magnitude / magnitudes[i - 1];
    if (gap > MAX_GAP)
      narrowed = narrowed.map((weight, k) =>
        Math.abs(weights[k]) >= magnitude ? (weight * NARROWED_GAP) / gap : weight,
      );
  }
  return narrowed;
}

/** Returns the weights rounded to three digits, or else five, and scaled so that the largest is 1 if only their ratios matter. */
export async function tidyWeights(
  context: RunContext,
  policy: LoadedPolicy<CompiledProgram>,
  episodeCount: number,
): Promise<Float32Array> {
  const { compiled, weights } = policy;
  if (weights.length > MAX_WEIGHT_COUNT || !weights.some(Boolean)) return weights;
  const isScaleFree =
    isLinear(compiled.program.source.text) &&
    !context.problem.env.trials &&
    context.settings.depth === 1;
  const round = (values: Float32Array, digitCount: number): Float32Array =>
    values.map((value) => Number(value.toPrecision(digitCount)));
  const scaled = isScaleFree ? [...new Set([narrowGaps(weights), weights])].map(normalize) : [];
  const choices = [...[...scaled, weights].map((each) => round(each, 3)), round(weights, 5)];
  const stream = createStreamId(context, "training", TRAINING_STREAMS.check);
  const play = async (each: Float32Array): Promise<EpisodeResults | undefined> => {
    const results = await catchDivergence(() =>
      evaluatePolicy(context, { ...policy, weights: each }, { stream, episodeCount }),
    );
    return results && ungroupEpisodes(results);
  };
  const baseline = await play(weights);
  for (const choice of choices) {
    const results = await play(choice);
    if (baseline && results && !isSignificantGain(baseline, results, ALPHA)) return choice;
  }
  return weights;
}
