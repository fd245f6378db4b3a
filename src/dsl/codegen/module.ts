// Emits a program's AssemblyScript module, and the constants that assembly/ is compiled with.

import { listReachable, type Node } from "../ir/nodes.ts";
import { countFeatures, FeatureLayout } from "../ir/slots.ts";
import {
  listActiveMemoryInputs,
  MAX_LOGGED_STEPS,
  MEMORY_INPUTS,
  type MemoryInput,
  REFLECTION_PREFIX,
} from "../memory.ts";
import type { Program } from "../program.ts";
import { listColumns, type Schema, SMALL_STATE_BYTES } from "../schema.ts";
import { computeWeightLayout, type WeightLayout } from "../weights.ts";
import {
  emitCandidate,
  emitConstants,
  emitFeatureFunction,
  emitFeatures,
  FEATURE_PARAMETERS,
} from "./features.ts";
import { emitFunction } from "./scope.ts";
import { roundUp, StaticMemory } from "./statics.ts";
import { Tape } from "./tape.ts";

export interface EmitOptions {
  /** Successors sampled for each action. */
  sampleCount: number;
  /** Whether to add the function that computes the program's named constants. */
  constants?: boolean;
  /** Weight-free programs, of which any `extras` can be added to this one as features at run time. */
  candidates?: Program[];
  extras?: number;
  /** Returns whether TD resamples successors in every update, given the size of a cached transition. */
  resamples?: (cachedBytes: number) => boolean;
  /** With it, play searches this many moves ahead, and keeps `beam` states at each depth. */
  planning?: { depth: number; beam: number };
  /** Whether to simulate a small state's successors at fixed addresses, for scalar replacement. */
  replaceScalars?: boolean;
  /**
   * Adds memory across attempts. With `plays` the module plays trials; otherwise a host does.
   * The reflection is omitted unless the program reads `memory.note`.
   */
  trials?: { reflection: Program; plays: boolean };
}

export interface EmittedProgram {
  program: string;
  /** The constants of generated/sizes.ts. */
  sizes: Record<string, number | boolean>;
  /** The program's weights, then the reflection's, then those of the extra features. */
  weights: WeightLayout;
  weightsAt: number;
  gradientAt: number;
  /** The end of the statically allocated addresses. */
  memoryBase: number;
  /** The reflection, if the module has it. */
  reflection?: Program;
}

/** The limit for inlining one successor's features, of which a module may then hold nine copies. */
const MAX_SCALAR_REPLACED_LINES = 120;

/**
 * The addresses of assembly/learn/scalar-replaced.ts start at `scratchAddress`. Nothing else lies from
 * `start` to `end`, so the optimiser may treat any constant in that range as one of those addresses.
 */
export const SCRATCH_REGION = {
  start: 1280,
  scratchAddress: 2560,
  featuresAddress: 3328,
  end: 4096,
} as const;

const IMPORTS = `import { fillDistances } from "../features/distances";
import { fillFromLevels, findLevel, testBit, unpackBits } from "../features/bitboards";
import { copyChangedItems, moveGroupItem, replaceIfChanged } from "../features/group-sums";
import { getEpisodeEpoch } from "../learn/episode";
import { reduceMax, reduceMin, reduceSumI32 } from "../features/reduce";
import { getVisitCount } from "../learn/visits";
import { addGradient, scatterGradient } from "../math/adam";
import { callExpLanes, expLanes, logLanes, powLanes, sigmoidLanes, reduceSumF32, tanhLanes } from "../math/lanes";
import { backpropAbs, backpropBase, chain, backpropDenominator, backpropExp, backpropExponent, gather } from "../math/tape";
import { backpropLog, backpropNumerator, backpropSigmoid, backpropSqrt, backpropTanh } from "../math/tape";
import { atan2Lanes, cosLanes, sinLanes } from "../math/lanes";
import { backpropAtan2, backpropCos, backpropSin } from "../math/tape";
import { fail } from "../env/faults";
import { BLOCK_BYTES, GROUP_BYTES } from "./sizes";`;

const MEMORY_IMPORTS = `import * as trialMemory from "../meta/memory";
import { hashObservation } from "../env/identity";`;

/** The maximum number of the program's features that PPO's critic reads. */
const MAX_CRITIC_FEATURES = 60;

function listMemoryInputs(nodes: Node[]): MemoryInput[] {
  return nodes.flatMap(({ op, slot }) => (op === "memory" ? [MEMORY_INPUTS[slot]] : []));
}

export function emitProgram(program: Program, options: EmitOptions): EmittedProgram {
  const { sampleCount, candidates = [], extras = 0 } = options;
  const { graph, schema } = program;
  const roots = [program, ...candidates].flatMap(({ root, fault }) => [root, fault]);
  const programNodes = listReachable([
    ...roots,
    ...(options.constants ? program.constants.values() : []),
  ]);
  const readsNotes = listMemoryInputs(programNodes).some(({ source }) => source === "reflection");
  const reflection = readsNotes ? options.trials?.reflection : undefined;
  const nodes = [
    ...programNodes,
    ...(reflection ? listReachable([reflection.root, reflection.fault]) : []),
  ];
  const allWeights = [
    ...program.weights,
    ...(reflection?.weights ?? []).map(({ name, shape }) => ({
      name: REFLECTION_PREFIX + name,
      shape,
    })),
  ];
  const extraNodes = Array.from({ length: extras }, (_, i) =>
    graph.getInput("extra", { type: "real", lo: -1e30, hi: 1e30 }, i),
  );
  let { root } = program;
  for (const [i, extra] of extraNodes.entries())
    root = graph.apply(
      "add",
      root,
      graph.apply("mul", graph.getWeight(allWeights.length + i), extra),
    );
  const weights = computeWeightLayout([
    ...allWeights,
    ...extraNodes.map((_, i) => ({ name: `#${i}`, shape: [] })),
  ]);
  const memoryInputs = listMemoryInputs(nodes);
  const readsPersistentFields = nodes.some(({ column }) => column?.unknown !== undefined);
  const readsVisits = nodes.some(({ op }) => op === "visits");
  const cachedBytes = countFeatures(root) * 4 * sampleCount * (roundUp(schema.mostActions, 4) + 1);
  // Trial memory cannot be rebuilt from a stored state, so it requires cached features.
  const resamples = !readsVisits && !options.trials && (options.resamples?.(cachedBytes) ?? false);
  const featureLayout = new FeatureLayout(root, resamples, ({ slot, args }) =>
    args.reduce((cell, index, i) =>
      graph.apply("add", graph.apply("mul", cell, weights.places[slot].shape[i]), index),
    ),
  );
  const { blockBytes } = featureLayout;

  const overread = computeOverreadBytes(schema);
  const weightsAt = SCRATCH_REGION.end;
  const gradientAt = weightsAt + roundUp(weights.count * 4, 64);
  const statics = new StaticMemory(gradientAt + roundUp(weights.count * 4, 64) + overread);
  const tape = new Tape(root, featureLayout, weights.places, weightsAt);

  const featureCode = emitFeatures(program, statics, featureLayout);
  const featureLines = [...featureCode.shared, ...featureCode.perSuccessor];
  const isSmall =
    schema.stateBytes <= SMALL_STATE_BYTES && featureLines.length <= MAX_SCALAR_REPLACED_LINES;
  const replacesScalars =
    options.replaceScalars === true &&
    isSmall &&
    extras === 0 &&
    !options.planning &&
    schema.lookahead !== "none" &&
    !featureLines.some((line) => line.includes("for ("));
  const functions = [
    emitFunction(
      "@inline export function computeSuccessorFeatures",
      "before: usize, after: usize, action: i32, lane: usize",
      replacesScalars ? featureLines : [],
    ),
    emitFeatureFunction(
      "export function computeFeatures",
      featureCode,
      schema,
      extraNodes.map((node, i) => emitExtraFeature(i, featureLayout.getFeature(node, []).slot)),
    ),
    tape.emitForwardPass("value", true),
    tape.emitBackwardPass("backward"),
  ];
  if (options.constants) {
    const code = emitConstants(program, statics);
    functions.push(emitFeatureFunction("export function computeConstants", code, schema));
  }
  if (candidates.length > 0) {
    for (const [i, candidate] of candidates.entries()) {
      const code = emitCandidate(candidate, statics);
      functions.push(emitFeatureFunction(`function candidate${i}`, code, schema));
    }
    functions.push(
      `export const CANDIDATES: StaticArray<(${FEATURE_PARAMETERS}) => void> = [${candidates.map((_, i) => `candidate${i}`)}];`,
      `export const ACTIVE_CANDIDATES = memory.data<i32>([${Array(Math.max(1, extras)).fill(-1)}]);`,
    );
  }
  const noteLayout = reflection && new FeatureLayout(reflection.root);
  if (reflection && noteLayout) {
    const entries = weights.places.slice(program.weights.length);
    const noteTape = new Tape(reflection.root, noteLayout, entries, weightsAt);
    const code = emitFeatures(reflection, statics, noteLayout);
    functions.push(
      emitFeatureFunction("export function computeStepFeatures", code, reflection.schema),
      noteTape.emitForwardPass("computeNoteValue"),
      // It is called with one block, so it does not matter that BLOCK_BYTES is the program's.
      noteTape.emitBackwardPass("backpropNote"),
      `export const PROGRAM_CHECK_COUNT = ${program.runtimeChecks.length};`,
    );
  }
  const criticSlots = featureLayout.features
    .filter(({ node, indices }) => indices.length === 0 && !featureLayout.isStoredAsInteger(node))
    .slice(0, MAX_CRITIC_FEATURES)
    .map(({ slot }) => slot);
  functions.push(`@lazy export const CRITIC_SLOTS = memory.data<i32>([${[...criticSlots, 0]}]);`);
  const hasMemory = (kind: string): boolean =>
    listActiveMemoryInputs(schema).some(({ source }) => source === kind);
  const imports =
    memoryInputs.length > 0 || readsPersistentFields ? [IMPORTS, MEMORY_IMPORTS] : [IMPORTS];

  return {
    program: [...imports, ...statics.emitDeclarations(), ...functions].join("\n\n"),
    sizes: {
      REPLACES_SCALARS: replacesScalars,
      SCRATCH_ADDRESS: SCRATCH_REGION.scratchAddress,
      SCRATCH_FEATURES_ADDRESS: SCRATCH_REGION.featuresAddress,
      WEIGHTS_ADDRESS: weightsAt,
      GRADIENT_ADDRESS: gradientAt,
      SCALAR_WEIGHT_COUNT: weights.plain,
      WEIGHT_COUNT: weights.count,
      SAMPLE_COUNT: sampleCount,
      BLOCK_BYTES: blockBytes,
      GROUP_BYTES: blockBytes * sampleCount,
      OVERREAD_BYTES: overread,
      CONSTANT_COUNT: program.constants.size,
      PLAN_DEPTH: options.planning?.depth ?? 1,
      BEAM_WIDTH: options.planning?.beam ?? 1,
      READS_REWARD:
        options.planning !== undefined ||
        programNodes.some(({ column }) => column === schema.header.reward),
      READS_SUCCESSOR:
        options.planning !== undefined ||
        readsVisits ||
        memoryInputs.length > 0 ||
        nodes.some(({ column, dependencyMask }) => column && dependencyMask !== 0),
      READS_VISITS: readsVisits,
      RESAMPLES: resamples,
      REMEMBERS: options.trials !== undefined,
      PLAYS_TRIALS: options.trials?.plays ?? false,
      READS_STEPS: memoryInputs.some((input) => input.scope !== "trial"),
      READS_PERSISTENT_FIELDS: readsPersistentFields,
      KEEPS_TRAJECTORY: hasMemory("trajectory"),
      REFLECTS: reflection !== undefined && hasMemory("reflection"),
      NOTE_BLOCK_BYTES: noteLayout?.blockBytes ?? 0,
      LOGGED_STEPS: Math.min(schema.moveLimit, MAX_LOGGED_STEPS),
      CRITIC_FEATURE_COUNT: criticSlots.length,
    },
    reflection,
    weights,
    weightsAt,
    gradientAt,
    memoryBase: statics.end + overread,
  };
}

function emitExtraFeature(extra: number, slot: number): string {
  const candidateIndex = `load<i32>(ACTIVE_CANDIDATES, ${extra * 4})`;
  return `if (${candidateIndex} >= 0) unchecked(CANDIDATES[${candidateIndex}])(before, successors, codes, count, output + ${slot * 16});`;
}

/** Returns how far outside an array a shifted load can read. The lanes read there are masked. */
function computeOverreadBytes(schema: Schema): number {
  const grids = schema.fields.filter(({ kind }) => kind === "grid").flatMap(listColumns);
  return roundUp(Math.max(0, ...grids.map(({ count }) => count)) * 8 + 64, 64);
}
