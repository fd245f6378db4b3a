// Temporal-difference learning: online by default, or the article's Q-learning with a replay.

import { REPLAY_DEFAULTS } from "../../config/replay-defaults.ts";
import type { Settings } from "../../config/settings.ts";
import type { WeightLayout } from "../../dsl/weights.ts";
import { canTerminate } from "../../env/environment.ts";
import { UserError } from "../../util/errors.ts";
import { measureFramesPerUnit } from "../budget.ts";
import type { Learner, SeedTraining } from "../learner.ts";
import { listOptimizableIndices } from "../weight-optimization/optimize-weights.ts";
import { type OnlineTdInput, trainOnlineTdJob } from "./online-job.ts";
import { trainReplayTdJob } from "./replay-job.ts";

const MAX_REPLAY_BYTES = 1.5e9;
/** A seed's budget, where the weight optimiser can continue from it, and where it cannot. */
const START_BUDGET = { work: 0.5, frameCount: 100_000 };
const FULL_BUDGET = { work: 15, frameCount: 1e9 };
const MIN_FRAME_COUNT = 100;

function hasLargeTables(layout: WeightLayout): boolean {
  return listOptimizableIndices(layout).length < layout.count - layout.plain;
}

/** Small tables can suit either target, so their seeds alternate. */
export function selectTdTarget(layout: WeightLayout, seedIndex: number): OnlineTdInput["target"] {
  return hasLargeTables(layout) || (layout.count > layout.plain && seedIndex % 2 === 0)
    ? "values"
    : "advantages";
}

export const onlineTdLearner: Learner = {
  stepSizeFlag: "gamma",

  estimateFrameCount: ({ frames = Infinity, seeds }) => frames * seeds,

  async trainSeeds(context, { compiled, weights }, streams, workScale) {
    const { problem, settings, runtime } = context;
    const layout = compiled.info.weights;
    const cellCount = layout.count - layout.plain;
    const budget = hasLargeTables(layout) ? FULL_BUDGET : START_BUDGET;
    const maxFrameCount =
      settings.frames ??
      Math.ceil(
        Math.min(
          budget.frameCount * (cellCount > 0 ? 10 : 1),
          Math.max(
            MIN_FRAME_COUNT,
            budget.work * workScale * (await measureFramesPerUnit(context, { compiled, weights })),
          ),
        ),
      );
    const mayEndSooner = canTerminate(problem.env.source) && compiled.info.moveLimit > 1;
    return Promise.all(
      streams.map((stream, i) => {
        const target = selectTdTarget(layout, i);
        return runtime.runJob(trainOnlineTdJob, compiled, {
          ...{ stream, target, maxFrameCount },
          weights: i % 2 === 0 ? weights : weights.map(() => 0),
          mayEndSooner: target === "values" && mayEndSooner,
          stopsEarly: settings.frames === undefined,
          discount: settings.gamma,
        });
      }),
    );
  },
};

export const replayTdLearner: Learner = {
  stepSizeFlag: "learning-rate",

  // The article's loop is the benchmark of speed, so it is always optimised.
  estimateFrameCount: ({ frames = REPLAY_DEFAULTS.frames, seeds, resample, batchSize }) =>
    resample ? Infinity : frames * seeds * (1 + batchSize / 8),

  async trainSeeds({ settings, runtime }, { compiled }, streams) {
    checkReplaySize(settings, compiled.info.resamples ? 2 * compiled.info.stateBytes : 0);
    // A seed can take less time than a job's dispatch, so a job has several. Each takes a fraction
    // of those that remain, so that the threads finish together.
    const batches: Promise<SeedTraining[]>[] = [];
    for (const remaining = [...streams]; remaining.length > 0;) {
      const batch = remaining.splice(
        0,
        Math.ceil(remaining.length / (2 * runtime.executor.threadCount)),
      );
      batches.push(
        runtime.runJob(trainReplayTdJob, compiled, { settings, stream: batch[0], streams: batch }),
      );
    }
    return (await Promise.all(batches)).flat();
  },
};

function checkReplaySize(
  { replaySize, frames = REPLAY_DEFAULTS.frames }: Settings,
  transitionBytes: number,
): void {
  const replayBytes = Math.min(replaySize, frames) * transitionBytes;
  if (replayBytes <= MAX_REPLAY_BYTES) return;
  throw new UserError(
    `a replay of ${replaySize} transitions would take ${(replayBytes / 1e9).toFixed(1)} GB here`,
    { help: `lower --replay-size to ${Math.floor(MAX_REPLAY_BYTES / transitionBytes)} or less` },
  );
}
