// Converts a budget of work to frames. Work is counted in WASM operations, which unlike seconds are the
// same on every machine, so results still follow from the seed.

import { defineJob } from "../executor/job.ts";
import { compileBytes, getModuleBytes } from "../executor/thread-pool.ts";
import { TRAINING_STREAMS } from "../wasm/episode-stream.ts";
import type { ModuleInstance } from "../wasm/instance.ts";
import { addMetering, OPERATION_COUNT_ADDRESS } from "../wasm/metering.ts";
import { createStreamId, type RunContext } from "./context.ts";
import { catchDivergence } from "./divergence.ts";
import type { LoadedPolicy } from "./evaluation/evaluate-policy.ts";
import { type PlayInput, playEpisodes } from "./evaluation/job.ts";
import { countFrames } from "./evaluation/results.ts";

/** The unit of work: about what one core does in a second. */
const OPERATIONS_PER_UNIT = 1e10;
/** The probe stops after this much work. */
const PROBE_WORK = 5e-3;
/** What the host spends on the task and the result of an episode. It outweighs the frames of a very short one. */
const EPISODE_OPERATIONS = 20_000n;

const meteredModules = new WeakMap<WebAssembly.Module, Promise<WebAssembly.Module>>();

export const measureFrameCostJob = defineJob("measureFrameCost", measureOperations, {
  isLocal: true,
});

/** Returns how many frames of `policy` one unit of work plays. Its module must be optimised. */
export async function measureFramesPerUnit(
  context: RunContext,
  { compiled, weights, features }: LoadedPolicy,
  maxStepCount = 1000,
): Promise<number> {
  const module = await meteredModules.getOrInsertComputed(compiled.module, (plain) =>
    compileBytes(addMetering(getModuleBytes(plain))),
  );
  const stream = createStreamId(context, "training", TRAINING_STREAMS.check);
  const input = { weights, features, stream, maxStepCount };
  return (
    OPERATIONS_PER_UNIT /
    (await context.runtime.runJob(measureFrameCostJob, { ...compiled, module }, input))
  );
}

/** Returns the mean count of operations in a frame. */
function measureOperations(
  instance: ModuleInstance,
  input: Omit<PlayInput, "episodeCount">,
): number {
  const getCounter = (): BigUint64Array =>
    new BigUint64Array(instance.exports.memory.buffer, OPERATION_COUNT_ADDRESS, 1);
  const { maxStepCount = Infinity } = input;
  // Each slice adds operations, so their count must not depend on the clock.
  instance.maxSliceMs = Infinity;
  getCounter()[0] = 0n;
  let frameCount = 0;
  for (
    let episode = 0;
    Number(getCounter()[0]) < PROBE_WORK * OPERATIONS_PER_UNIT && episode < 64;
    episode++
  ) {
    // The first episodes are short, since one frame may be very costly.
    const options = {
      firstEpisode: episode,
      episodeCount: 1,
      maxStepCount: Math.min(maxStepCount, 4 ** (episode + 2)),
    };
    const results = catchDivergence(() => playEpisodes(instance, { ...input, ...options }));
    frameCount += results ? countFrames(results) : 1;
    getCounter()[0] += EPISODE_OPERATIONS;
  }
  return Number(getCounter()[0]) / frameCount;
}
