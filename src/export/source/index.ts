// A program and its weights as source code with no dependencies.

import {
  computeWeightLayout,
  flattenWeights,
  nameWeights,
  type Weights,
} from "../../dsl/weights.ts";
import type { Spaces } from "../../env/gym/spaces.ts";
import { CModule } from "./c.ts";
import { GymInterface } from "./gym.ts";
import { describeInputs } from "./inputs.ts";
import { JavaScriptEmitter } from "./javascript.ts";
import type { Plan } from "./plan.ts";
import { PythonEmitter } from "./python.ts";
import type { Vector } from "./vectors.ts";

const TARGETS = { js: JavaScriptEmitter, python: PythonEmitter, c: CModule };

export type Language = keyof typeof TARGETS;
export const LANGUAGES = Object.keys(TARGETS) as Language[];

export interface SourceOptions {
  language: Language;
  weights: Weights;
  envSpec: string;
  /** How many successors `choose` averages under sampled lookahead. */
  sampleCount: number;
  vectors?: Vector[];
  /** Those of a Gymnasium environment, whose observation `choose` then takes. */
  spaces?: Spaces;
}

export interface CompiledSource {
  code: string;
  /** Test vectors: a header for C, and JSON for the other languages. */
  vectors?: string;
}

export function exportSource(
  plan: Plan,
  { language, weights, envSpec, sampleCount, vectors, spaces }: SourceOptions,
): CompiledSource {
  const layout = computeWeightLayout(plan.program.weights);
  const target = new TARGETS[language](plan);
  const isSampled = plan.schema.lookahead === "sampled" && describeInputs(plan).readsSuccessor;
  const code = target.formatModule(
    nameWeights(layout.places, flattenWeights(layout, weights)),
    envSpec,
    isSampled ? sampleCount : 1,
    spaces && new GymInterface(plan, spaces),
  );
  if (!vectors) return { code };
  if (target instanceof CModule) return { code, vectors: target.formatVectors(vectors) };
  return {
    code,
    vectors: `{"vectors": [\n${vectors.map((vector) => JSON.stringify(vector)).join(",\n")}\n]}\n`,
  };
}
