// Trains one seed by online TD, which fits the program either to values or to advantages.

import { defineJob } from "../../executor/job.ts";
import type { ModuleInstance } from "../../wasm/instance.ts";
import { catchDivergence } from "../divergence.ts";
import type { SeedTraining } from "../learner.ts";
import { fitAdvantages } from "./fit-advantages.ts";
import { fitValues } from "./fit-values.ts";
import { type TrainingInput, TrainingWindows } from "./training-windows.ts";

export interface OnlineTdInput extends TrainingInput {
  /** What the program is fitted to: its actions' values, or only the differences between them. */
  target: "values" | "advantages";
}

export const trainOnlineTdJob = defineJob("trainOnlineTd", trainOnlineTd);

export function trainOnlineTd(instance: ModuleInstance, input: OnlineTdInput): SeedTraining {
  const windows = new TrainingWindows(instance, input);
  const fit = input.target === "values" ? fitValues : fitAdvantages;
  instance.weights.set(input.weights);
  const weights = catchDivergence(() => fit(windows));
  return windows.recorder.finish(weights, windows.frameCount);
}
