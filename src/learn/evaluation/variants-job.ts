// Plays many small variants of one policy, all on the same episodes.

import { defineJob } from "../../executor/job.ts";
import type { JobRunner } from "../../executor/runtime.ts";
import { getTaskOffset, openEpisodeStream } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { catchDivergence } from "../divergence.ts";
import { playInBatches } from "./batched-play.ts";
import { generateTasks, loadWeights, type PlayInput, playEpisodes } from "./job.ts";
import type { EpisodeResults } from "./results.ts";

export interface Variant {
  /** Indices in the weights, and their new values. */
  changes: [number, number][];
  /** The candidate features that fill the module's extra features, if not the policy's. */
  features?: number[];
}

type VariantOptions = Pick<PlayInput, "stream" | "episodeCount" | "maxStepCount">;

const MAX_CACHED_TASK_BYTES = 64 * 2 ** 20;

/** Returns the changes that turn `base` into `weights`. */
export function listChanges(base: Float32Array, weights: Float32Array): Variant["changes"] {
  return [...weights.entries().filter(([index, value]) => value !== base[index])];
}

/** Returns a copy of `base` with `changes`. */
export function applyChanges(base: Float32Array, changes: Variant["changes"]): Float32Array {
  const weights = base.slice();
  for (const [index, value] of changes) weights[index] = value;
  return weights;
}

/** A variant whose value diverges has no results. Tasks of equal content keep different ids. */
export async function playVariants(
  runner: JobRunner,
  { weights, features }: Pick<PlayInput, "weights" | "features">,
  variants: Variant[],
  options: VariantOptions,
): Promise<(EpisodeResults | undefined)[]> {
  const jobCount = Math.min(variants.length, runner.threadCount);
  const outputs = await Promise.all(
    Array.from({ length: jobCount }, (_, job) =>
      runner.run(playVariantsJob, {
        ...options,
        weights,
        features,
        variants: variants.filter((_, i) => i % jobCount === job),
      }),
    ),
  );
  return variants.map((_, i) => outputs[i % jobCount][Math.floor(i / jobCount)]);
}

export const playVariantsJob = defineJob(
  "playVariants",
  (instance, { weights, variants, ...input }: PlayInput & { variants: Variant[] }) => {
    const loaders = variants.map(({ changes, features = input.features }) => () => {
      loadWeights(instance, { weights, features });
      const loaded = instance.weights;
      for (const [index, value] of changes) loaded[index] = value;
    });
    const batched = playInBatches(instance, loaders, input);
    if (batched) return batched.map((each) => (each instanceof Error ? undefined : each));
    if (!instance.hasTasks) cacheGeneratedTasks(instance, input);
    const results = variants.map(({ changes, features = input.features }) =>
      catchDivergence(() =>
        playEpisodes(instance, { ...input, weights: applyChanges(weights, changes), features }),
      ),
    );
    if (!instance.hasTasks) instance.exports.reserveTasks(0);
    return results;
  },
);

/** Generates each episode's task once, since a generator may cost more than an episode. */
function cacheGeneratedTasks(
  instance: ModuleInstance,
  { stream, episodeCount: taskCount }: VariantOptions,
): void {
  const { stateBytes } = instance.info;
  // Python must repeat the reset of a copied state anyway.
  if (taskCount * stateBytes > MAX_CACHED_TASK_BYTES || instance.info.gymSpec) return;
  const states = generateTasks(instance, { stream, taskCount });
  // Rotated, so that each episode still gets its own task.
  const split =
    (taskCount - (getTaskOffset(openEpisodeStream(instance, stream)) % taskCount)) * stateBytes;
  instance.loadTasks(Buffer.concat([states.subarray(split), states.subarray(0, split)]));
}
