// A program and its weights as one WASM module that any host can load.

import { REPLAY_DEFAULTS } from "../config/replay-defaults.ts";
import { SETTINGS } from "../config/settings.ts";
import type { Program } from "../dsl/program.ts";
import { flattenWeights, type Weights } from "../dsl/weights.ts";
import { getPolicyVersion } from "../env/load.ts";
import { getModuleOptions, type RunContext } from "../learn/context.ts";
import { UserError } from "../util/errors.ts";
import { createBuildSpec, hasRules } from "../wasm/build-spec.ts";
import { loadBinary } from "../wasm/compiler-pool.ts";
import { BaseInstance } from "../wasm/instance.ts";
import { withCustomSection, withDataSegment } from "../wasm/sections.ts";
import { getPortableSpec, toPortablePath } from "./portable-path.ts";
import { findRequiredKeys } from "./required-keys.ts";
import {
  EMBED_VERSION,
  type EmbedExports,
  type FullDescription,
  SECTION_NAME,
  stringifyWithSchema,
} from "./runtime/description.ts";

/** In the order of the Settings class in assembly/embed/training.ts, which ends with `selectionEpisodes`. */
const TD_SETTINGS = [
  ...(["gamma", "learningRate", "adamBeta1", "adamBeta2", "adamEpsilon"] as const),
  ...(["batchSize", "replaySize", "warmup", "epsilonStart", "epsilonEnd", "epsilonDecay"] as const),
];
/** A host's episodes cost far more than the module's own. */
const SELECTION_EPISODES = { withRules: 1000, hosted: 100, max: 1_000_000 };

export async function exportWasm(
  context: RunContext,
  program: Program,
  weights: Weights,
): Promise<Uint8Array<ArrayBuffer>> {
  const { env } = context.problem;
  const hosted = !hasRules(env);
  if (hosted && env.schema.lookahead !== "none") {
    throw new UserError(`${env.source.origin} has no rules to look ahead with`, {
      help: 'set lookahead = "none" in its env.toml, or export .js, .py or .h source and make the successors in the host',
    });
  }
  const settings = { ...context.settings, gamma: context.settings.gamma ?? REPLAY_DEFAULTS.gamma };
  const source = { ...program.source, name: toPortablePath(program.source.name) };
  const spec = createBuildSpec(
    env,
    { ...program, source },
    {
      ...getModuleOptions(context),
      optimize: true,
      entryPoints: ["embed"],
      // An export always caches features, so its replay buffer holds as many as fit in `cacheMegabytes`.
      resamples(recordBytes) {
        const capacity = Math.floor((settings.cacheMegabytes * 2 ** 20) / Math.max(1, recordBytes));
        settings.replaySize = Math.max(1, Math.min(settings.replaySize, capacity));
        return false;
      },
    },
  );
  const { info } = spec;
  const module = await context.runtime.executor.build(spec, context.runtime.signal);
  const { exports } = new BaseInstance<EmbedExports>(module);
  const description = {
    version: EMBED_VERSION,
    env: getPortableSpec(env),
    envVersion: getPolicyVersion(env),
    hosted,
    source: source.text,
    lookahead: settings.lookahead,
    settings: Object.fromEntries([
      ...TD_SETTINGS.map((name) => [name, settings[name]]),
      ["selectionEpisodes", SELECTION_EPISODES[hosted ? "hosted" : "withRules"]],
    ]),
    limits: Object.fromEntries([
      ...TD_SETTINGS.map((name) => {
        const { min, max } = SETTINGS[name] as { min: number; max: number };
        return [name, [min, max]];
      }),
      ["selectionEpisodes", [0, SELECTION_EPISODES.max]],
    ]),
    schema: env.schema,
    requiredKeys: findRequiredKeys(env, program, info.planning !== undefined),
    ...info,
    rulesName: `${toPortablePath(env.source.origin)}/rules.ts`,
  } satisfies FullDescription;
  const flatWeights = flattenWeights(info.weights, weights);
  const settingValues = Float64Array.from(Object.values(description.settings));
  let binary = await loadBinary(spec.sources);
  // Memory starts as zeros, so trailing zero weights need no data.
  const storedCount = flatWeights.findLastIndex((weight) => weight !== 0) + 1;
  binary = withDataSegment(
    binary,
    info.weightsAt,
    new Uint8Array(flatWeights.buffer, 0, storedCount * 4),
  );
  binary = withDataSegment(binary, exports.settingsAt(), new Uint8Array(settingValues.buffer));
  return new Uint8Array(withCustomSection(binary, SECTION_NAME, stringifyWithSchema(description)));
}
