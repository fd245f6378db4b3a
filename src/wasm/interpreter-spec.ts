// The module that screens features. It is the same for every environment, so it comes with the package.

import { computeWeightLayout } from "../dsl/weights.ts";
import { type BuildSpec, createStandaloneSources } from "./build-spec.ts";

export function createInterpreterSpec(): BuildSpec {
  return {
    sources: createStandaloneSources("interpreter", { optimize: true, overreadBytes: 64 }),
    info: {
      stateBytes: 0,
      moveLimit: 0,
      weights: computeWeightLayout([]),
      weightsAt: 0,
      gradientAt: 0,
      resamples: false,
      constants: [],
      hazards: [],
      rulesName: "",
      columns: [],
      notFinite: { code: "not-finite", message: "", help: "", line: 1, column: 1, text: "" },
    },
  };
}
