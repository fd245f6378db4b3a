// Trains one seed by policy gradients on trials.

import { ESTIMATORS } from "../../config/names.ts";
import type { Settings } from "../../config/settings.ts";
import { MAX_LOGGED_STEPS } from "../../dsl/memory.ts";
import { defineJob, type JobInput } from "../../executor/job.ts";
import { UserError } from "../../util/errors.ts";
import { deriveSubstream, openEpisodeStream } from "../../wasm/episode-stream.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { startAdam } from "../adam.ts";
import { CurveRecorder } from "../curve-recorder.ts";
import { catchDivergence } from "../divergence.ts";
import type { SeedTraining } from "../learner.ts";
import { ActionSample, setRateScale } from "../sensitivity.ts";

const CHECKPOINT_COUNT = 100;
const MAX_BATCH_BYTES = 1e9;
/** A batch must hold attempts of this many steps, or of the move limit if that is less. */
const MIN_ATTEMPT_STEPS = 50;

export const trainPolicyGradientJob = defineJob("trainPolicyGradient", trainPolicyGradient);

/** Returns the step at which training truncates an attempt: the move limit, unless a batch would be too large. */
function computeMaxStepCount(instance: ModuleInstance, attemptCount: number): number {
  const capacity =
    Math.floor(MAX_BATCH_BYTES / attemptCount / (instance.exports.getRecordBytes() + 64)) - 1;
  const { moveLimit } = instance.info;
  if (capacity >= Math.min(moveLimit, MIN_ATTEMPT_STEPS))
    return Math.min(moveLimit, MAX_LOGGED_STEPS, capacity);
  throw new UserError(
    `a batch of ${attemptCount} attempts would take over 1 GB with this program`,
    {
      help: "lower --tasks-per-update or --episodes-per-task, or use fewer features",
    },
  );
}

/** In the result an episode is a trial, and the curve of returns has a point for each checkpoint. */
function trainPolicyGradient(
  instance: ModuleInstance,
  {
    settings,
    stream,
    weights: initialWeights,
  }: JobInput & { settings: Settings; weights: Float32Array },
): SeedTraining {
  const { exports } = instance;
  const { updates, attempts, tasksPerUpdate } = settings;
  const trialsPerTask = Math.max(2, Math.floor(settings.episodesPerTask / attempts));
  const updatesPerCheckpoint = Math.ceil(updates / CHECKPOINT_COUNT);
  const trialsPerCheckpoint = updatesPerCheckpoint * tasksPerUpdate * trialsPerTask;
  const recorder = new CurveRecorder(instance);
  instance.weights.set(initialWeights);
  exports.setTrials({ attemptCount: attempts, discount: settings.gammaTraj, temperature: 1 });
  startAdam(instance, settings, settings.policyRate);
  const sample = new ActionSample(instance, {
    stream: deriveSubstream(stream, 0),
    stateCount: 512,
    stride: 2,
    epsilon: 0,
    maxStepCount: MAX_LOGGED_STEPS,
  });
  for (const entry of instance.info.weights.places)
    setRateScale(instance, entry, 1 / (sample.measureSlope(entry, true) || 1));
  const totalsAddress = instance.call(() => {
    exports.startUpdates({
      minibatchCount: settings.minibatches,
      ratioClip: settings.clip,
      entropyWeight: settings.entropyBonus,
    });
    return exports.startBatches({
      streamKey: openEpisodeStream(instance, stream),
      taskCount: tasksPerUpdate,
      trialCount: trialsPerTask,
      maxStepCount: computeMaxStepCount(instance, tasksPerUpdate * trialsPerTask * attempts),
      estimatorIndex: ESTIMATORS.indexOf(settings.estimator),
      discount: settings.gammaStep,
      noteStdDev: settings.noteNoise,
    });
  });

  const weights = catchDivergence(() => {
    let previousReturnSum = 0;
    for (let update = 1; update <= updates; update++) {
      instance.runInSlices((_, frameCount) => exports.collectFrames(frameCount));
      instance.runInSlices((_, rowCount) => exports.learnRows(rowCount));
      if (update % updatesPerCheckpoint !== 0) continue;
      const [frameCount, , returnSum] = instance.getFloat64s(totalsAddress, 3);
      recorder.addReturn((returnSum - previousReturnSum) / trialsPerCheckpoint);
      recorder.addCheckpoint(frameCount, null);
      previousReturnSum = returnSum;
    }
    return instance.weights.every(Number.isFinite) ? instance.weights.slice() : undefined;
  });
  const [frameCount, episodeCount] = instance.getFloat64s(totalsAddress, 2);
  const training = recorder.finish(weights, frameCount);
  const curves = { ...training.curves, stride: trialsPerCheckpoint };
  return { ...training, episodeCount, curves, lastTen: curves.returns.at(-1) ?? null };
}
