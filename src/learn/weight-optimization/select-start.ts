// Chooses where a run of the evolution strategy begins, by successive halving of distant weight vectors.

import type { JobRunner } from "../../executor/runtime.ts";
import { SeededRandom } from "../../util/random.ts";
import { computeMean, computeSum } from "../../util/statistics.ts";
import { deriveSubstream } from "../../wasm/episode-stream.ts";
import { catchDivergence } from "../divergence.ts";
import { countFrames } from "../evaluation/results.ts";
import { applyChanges, playVariants, type Variant } from "../evaluation/variants-job.ts";
import { measureStepSizes, type WeightSearch } from "./step-sizes-job.ts";

export interface Start {
  weights: Float32Array;
  frameCount: number;
}

const MIN_SAMPLE_COUNT = 24;
const MAX_SAMPLE_COUNT = 1024;
/** The variants that each round keeps. The rounds have equal budgets. */
const SURVIVOR_COUNTS = [12, 3, 1];
/** The base-2 logarithm of a sample's magnitude, in measured steps, is normal with this mean and deviation. */
const LOG_MAGNITUDE = { mean: 1, deviation: 2 };
/** More samples than this with one return lie on a plateau, which gives a search no direction. */
const MAX_TIE_COUNT = 2;
/** The change of a probed weight, in measured steps. */
const PROBE_DISTANCE = 2;

function countRoundEpisodes({ frameCount, meanLength }: WeightSearch): number {
  return frameCount / meanLength / SURVIVOR_COUNTS.length;
}

/** Returns the best of many random weight vectors, whose magnitudes range widely where that saturates nothing. */
export async function sampleStart(runner: JobRunner, search: WeightSearch): Promise<Start> {
  const { indices, stream } = search;
  const random = new SeededRandom(stream.seed, ...(stream.path ?? []));
  const zeroed = search.weights.map((weight, index) => (indices.includes(index) ? 0 : weight));
  // The steps at zero are the natural scale of some programs, and those at the given weights of others.
  const scales = await Promise.all(
    [zeroed, search.weights].map((weights) =>
      catchDivergence(() => measureStepSizes(runner, { ...search, weights })),
    ),
  );
  const variants = Array.from(
    { length: Math.max(MIN_SAMPLE_COUNT, Math.min(MAX_SAMPLE_COUNT, countRoundEpisodes(search))) },
    (): Variant => {
      const { steps, canSaturate } = random.pick(scales.filter((sizes) => sizes !== undefined));
      const magnitude = 2 ** (LOG_MAGNITUDE.mean + LOG_MAGNITUDE.deviation * random.normal());
      return {
        changes: indices.map((index, i) => [
          index,
          (canSaturate[i] ? 1 : magnitude) * steps[i] * random.normal() * 2 ** random.normal(),
        ]),
      };
    },
  );
  return selectVariant(runner, search, variants, { keepsGiven: false });
}

/**
 * Returns the given weights, or a large change to one of them. That can leave a plateau, which a sample
 * of all weights together cannot: its changes to the others would cost more than the one gains.
 */
export async function probeStart(runner: JobRunner, search: WeightSearch): Promise<Start> {
  const { indices, weights } = search;
  const sizes =
    countRoundEpisodes(search) >= indices.length &&
    (await catchDivergence(() => measureStepSizes(runner, search)));
  if (!sizes) return { weights, frameCount: 0 };
  const variants = indices.flatMap((index, i) =>
    [-PROBE_DISTANCE, PROBE_DISTANCE].map(
      (distance): Variant => ({ changes: [[index, weights[index] + distance * sizes.steps[i]]] }),
    ),
  );
  return selectVariant(runner, search, variants, { keepsGiven: true });
}

/** With `keepsGiven`, the given weights play in every round and win ties. Otherwise variants on a plateau rank last. */
async function selectVariant(
  runner: JobRunner,
  search: WeightSearch,
  initial: Variant[],
  { keepsGiven }: { keepsGiven: boolean },
): Promise<Start> {
  let [survivors, frameCount] = [initial, 0];
  for (const survivorCount of SURVIVOR_COUNTS) {
    const changed = survivors.filter(({ changes }) => changes.length > 0);
    const variants = keepsGiven ? [{ changes: [] }, ...changed] : changed;
    const results = await playVariants(runner, search, variants, {
      stream: deriveSubstream(search.stream, survivorCount),
      episodeCount: Math.ceil(countRoundEpisodes(search) / variants.length),
      maxStepCount: search.maxStepCount,
    });
    frameCount += computeSum(results.map((each) => (each ? countFrames(each) : 0)));
    const means = results.map((each) => (each ? computeMean(each.returns) : -Number.MAX_VALUE));
    const ties = Map.groupBy(means, (mean) => mean);
    const isTied = means.map((mean) =>
      Number(!keepsGiven && (ties.get(mean) as number[]).length > MAX_TIE_COUNT),
    );
    const order = [...variants.keys()].sort((a, b) => isTied[a] - isTied[b] || means[b] - means[a]);
    survivors = order.slice(0, survivorCount).map((i) => variants[i]);
  }
  return { weights: applyChanges(search.weights, survivors[0].changes), frameCount };
}
