// Trains seeds by Q-learning with a replay, each from zero weights.

import { REPLAY_DEFAULTS } from "../../config/replay-defaults.ts";
import type { Settings } from "../../config/settings.ts";
import { defineJob, type JobInput } from "../../executor/job.ts";
import { type EpisodeStreamId, openEpisodeStream, readHistory } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { startAdam } from "../adam.ts";
import { CurveRecorder } from "../curve-recorder.ts";
import { catchDivergence } from "../divergence.ts";
import type { SeedTraining } from "../learner.ts";

interface TdInput extends JobInput {
  settings: Settings;
  /** The count of final transitions to return. */
  historyCapacity?: number;
}

const CHECKPOINT_COUNT = 50;
/** The most frames that `trainFrames` takes in one call. */
const MAX_SLICE_FRAMES = 16_384;

export const trainReplayTdJob = defineJob(
  "trainReplayTd",
  (instance, { streams, ...input }: TdInput & { streams: EpisodeStreamId[] }) =>
    streams.map((stream) => trainReplayTd(instance, { ...input, stream })),
);

export function trainReplayTd(
  instance: ModuleInstance,
  { settings, stream, historyCapacity = 0 }: TdInput,
): SeedTraining {
  const { exports } = instance;
  const { frames = REPLAY_DEFAULTS.frames, gamma = REPLAY_DEFAULTS.gamma } = settings;
  const replaySize = Math.max(1, Math.min(settings.replaySize, frames));
  const recorder = new CurveRecorder(instance);
  let frameCount = 0;
  instance.weights.fill(0);

  const weights = catchDivergence(() => {
    instance.call(() => {
      exports.setHistoryCapacity(
        Math.max(historyCapacity, instance.info.resamples ? replaySize : 0),
      );
      startAdam(instance, settings, settings.learningRate);
      exports.setExploration({
        start: settings.epsilonStart,
        end: settings.epsilonEnd,
        factor: Math.exp(-1 / settings.epsilonDecay),
      });
      exports.startTd({
        streamKey: openEpisodeStream(instance, stream),
        discount: gamma,
        replaySize,
        warmupFrameCount: settings.warmup,
        batchSize: settings.batchSize,
      });
    });
    for (let checkpoint = 1; frameCount < frames; checkpoint++) {
      const endFrame = Math.max(
        frameCount + 1,
        Math.round((frames * checkpoint) / CHECKPOINT_COUNT),
      );
      const [previousLossSum, previousUpdateCount] = [
        exports.getLossSum(),
        exports.getUpdateCount(),
      ];
      instance.runInSlices((_, maxFrameCount) => {
        const sliceFrames = Math.min(maxFrameCount, MAX_SLICE_FRAMES, endFrame - frameCount);
        exports.trainFrames(sliceFrames);
        for (const value of instance.getFloat64s(
          exports.getTrainingReturnsAddress(),
          exports.getFinishedEpisodeCount(),
        ))
          recorder.addReturn(value);
        frameCount += sliceFrames;
        return frameCount === endFrame;
      });
      const updateCount = exports.getUpdateCount() - previousUpdateCount;
      recorder.addCheckpoint(
        frameCount,
        updateCount > 0 ? (exports.getLossSum() - previousLossSum) / updateCount : null,
      );
    }
    return instance.weights.every(Number.isFinite) ? instance.weights.slice() : undefined;
  });
  return {
    ...recorder.finish(weights, frameCount),
    history: readHistory(instance, historyCapacity),
  };
}
