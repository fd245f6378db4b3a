// Collects a round's samples on all threads, and reads their columns.

import { flattenWeights } from "../../../dsl/weights.ts";
import {
  compileProgram,
  createStreamId,
  type ModuleExtras,
  type RunContext,
} from "../../../learn/context.ts";
import { analyzeCandidate } from "../../../loop/candidates.ts";
import type { TrainedCandidate } from "../../../store/records.ts";
import type { SeededRandom } from "../../../util/random.ts";
import { computeMedian, computeSum } from "../../../util/statistics.ts";
import { TRAINING_STREAMS } from "../../../wasm/episode-stream.ts";
import { type RoundBudget, SHARES } from "../budget.ts";
import type { DraftEditor } from "../draft.ts";
import type { Expression } from "../grammar/expression.ts";
import { removeUndefined } from "../grammar/grammar.ts";
import { collectSamplesJob } from "./experience-job.ts";
import { computeSampleLayout, HEADER, LANE_COUNT, type SampleLayout } from "./sample-layout.ts";

/** It does not depend on the count of threads, so neither does the result. */
const JOB_COUNT = 8;
const MAX_SAMPLE_COUNT = 12_000;
/** The best terms are evaluated on every sample, so a small round has fewer. */
const SAMPLES_PER_UNIT = 500;
/** The horizon is shortened, down to MIN_HORIZON, if it would leave fewer samples than this. */
const MIN_SAMPLE_COUNT = 1500;
const MIN_HORIZON = 12;
const MAX_SAMPLE_BYTES = 32 * 2 ** 20;
const MAX_ROLLOUT_COUNT = 16;
/** The steps between samples cost about this fraction of what their rollouts do. */
const WALK_FRACTION = 0.1;
/** Without rollouts, one step in this many is random. */
const ON_POLICY_STRIDE = 5;

/** An action's weight starts to fall at this many times the median gap. */
const GAP_TOLERANCE = 1.5;
const MIN_LANE_WEIGHT = 0.01;

export interface DatasetOptions {
  editor: DraftEditor;
  parent: Pick<TrainedCandidate, "weights" | "moves">;
  budget: RoundBudget;
  maxTermSize: number;
  horizon: number;
  /** The most steps between samples, on average. */
  maxStride: number;
  /** The probability of a random action, in the walk and in rollouts. */
  epsilon: number;
  /** Datasets with different paths have different episodes. */
  path: number[];
  random: SeededRandom;
}

/** A column has a number for each lane of each sample. */
export class Dataset {
  readonly layout: SampleLayout;
  readonly bytes: Uint8Array;
  readonly sampleCount: number;
  /** From 1 for the parent's own action down to 0 for a lane that repeats one. */
  readonly laneWeights: Float32Array;
  /** From 0 to 1: how far the parent values each action below its best. */
  readonly gaps: Float32Array;
  /** Present if only one action of each sample was played. */
  readonly takenLanes: number[] | undefined;

  constructor(
    layout: SampleLayout,
    samples: { bytes: Uint8Array; laneCount: number; takenLane?: number }[],
  ) {
    this.layout = layout;
    this.sampleCount = samples.length;
    this.bytes = new Uint8Array(new SharedArrayBuffer(samples.length * layout.byteCount));
    for (const [i, { bytes }] of samples.entries()) this.bytes.set(bytes, i * layout.byteCount);
    this.laneWeights = new Float32Array(samples.length * LANE_COUNT).map((_, i) =>
      Number((i & 3) < samples[i >> 2].laneCount),
    );
    this.takenLanes =
      samples[0]?.takenLane === undefined
        ? undefined
        : samples.map(({ takenLane = 0 }) => takenLane);
    // An action that the parent ranks far below its best, or avoids as a loss, says little about close decisions.
    const values = this.readLabels("values");
    const gaps = values.map(
      (value, i) =>
        Math.max(values[i & ~3], values[(i & ~3) + 1], values[(i | 3) - 1], values[i | 3]) - value,
    );
    const typicalGap =
      computeMedian(gaps.filter((gap, i) => gap > 0 && (i & 3) < 3 && this.laneWeights[i] > 0)) ||
      1;
    this.gaps = gaps.map((gap) => gap / (gap + typicalGap));
    for (let i = 0; !this.takenLanes && i < gaps.length; i++)
      this.laneWeights[i] *=
        gaps[i] > 0 && this.#isLoss(i)
          ? MIN_LANE_WEIGHT
          : Math.max(MIN_LANE_WEIGHT, 1 / Math.hypot(1, gaps[i] / typicalGap / GAP_TOLERANCE));
  }

  /** Returns true if lookahead shows that the lane's action ends the episode without a win. */
  #isLoss(lane: number): boolean {
    const { byteCount, offsets, successorBytes, statusOffset } = this.layout;
    return (
      successorBytes > 0 &&
      this.bytes[
        (lane >> 2) * byteCount + offsets.successor + (lane & 3) * successorBytes + statusOffset
      ] === 1
    );
  }

  /** Returns the stored vector at `index` of every sample. */
  readColumn(index: number): Float32Array {
    const floats = new Float32Array(this.bytes.buffer);
    const stride = this.layout.byteCount / 4;
    return this.laneWeights.map((_, i) => floats[(i >> 2) * stride + index * LANE_COUNT + (i & 3)]);
  }

  /** Subtracts from `column`, in place, its mean over each sample's actions, and applies the lanes' weights. */
  center(column: Float32Array): Float32Array {
    const { laneWeights } = this;
    for (let first = 0; first < column.length; first += LANE_COUNT) {
      const origin = column[first];
      let sum = 0;
      let weightSum = 0;
      for (let i = first; i < first + LANE_COUNT; i++) {
        sum += laneWeights[i] * (column[i] - origin);
        weightSum += laneWeights[i];
      }
      for (let i = first; i < first + LANE_COUNT; i++)
        column[i] = laneWeights[i] * (column[i] - origin - sum / weightSum);
    }
    return column;
  }

  readLabels(name: Exclude<keyof typeof HEADER, "actionCodes">): Float32Array {
    return this.readColumn(HEADER[name]);
  }
}

/** Returns the expressions that the collector's candidate features compute. */
function listComputedFeatures({ builder, computedInputs, inputs }: DraftEditor): Expression[] {
  // The core maintains persistent fields only if a program reads one.
  const persistent = inputs.filter(({ location }) => location?.region === "persistent");
  const readers = persistent.map((input) =>
    input.domain ? builder.build("sum", [builder.getInput(input)]) : builder.getInput(input),
  );
  return [
    ...computedInputs.map((input) => builder.getInput(input)),
    ...removeUndefined(readers).slice(0, 1),
  ];
}

/** Returns what a module needs to collect samples. */
export function getCollectorExtras(editor: DraftEditor): ModuleExtras {
  const candidates = listComputedFeatures(editor).map((feature) => editor.analyzeFeature(feature));
  return { entryPoints: ["experience"], candidates };
}

export async function collectDataset(
  context: RunContext,
  options: DatasetOptions,
): Promise<Dataset> {
  const { editor, parent, budget, path, random } = options;
  const { schema, canCopyStates } = context.problem.env;
  const compiled = await compileProgram(
    { ...context, moduleExtras: getCollectorExtras(editor) },
    analyzeCandidate(context, editor.draft.source),
    { planning: undefined, expectedFrameCount: budget.expectedFrameCount },
  );
  const weights = flattenWeights(compiled.info.weights, parent.weights);
  const weightIndices = editor.droppableWeights.map(
    (weight) => compiled.info.weights.places.find(({ name }) => name === weight)?.first as number,
  );
  const layout = computeSampleLayout(
    schema,
    listComputedFeatures(editor).map(({ input }) => input?.source ?? ""),
    weightIndices.length,
  );
  const frameRate = await budget.measureFrameRate({ compiled, weights });
  const frameCount = SHARES.rollouts * budget.work * frameRate;
  const maxSampleCount = Math.max(
    JOB_COUNT,
    Math.min(
      MAX_SAMPLE_COUNT,
      SAMPLES_PER_UNIT * budget.work + MIN_SAMPLE_COUNT,
      MAX_SAMPLE_BYTES / layout.byteCount,
    ),
  );
  const affordableHorizon = frameCount / MIN_SAMPLE_COUNT / LANE_COUNT;
  const isAffordable =
    !canCopyStates || Math.min(options.horizon, parent.moves / 2) <= affordableHorizon;
  const horizon = isAffordable
    ? options.horizon
    : Math.ceil(Math.min(options.horizon, Math.max(MIN_HORIZON, affordableHorizon)));
  const rolloutFrames =
    Math.min(LANE_COUNT, schema.mostActions) * Math.min(horizon, parent.moves / 2 + 1);
  const rolloutCount = Math.max(
    1,
    Math.min(MAX_ROLLOUT_COUNT, Math.ceil(frameCount / maxSampleCount / rolloutFrames)),
  );
  const stride = Math.min(
    options.maxStride,
    parent.moves / 2,
    WALK_FRACTION * rolloutCount * rolloutFrames,
  );
  const parts = await Promise.all(
    Array.from({ length: JOB_COUNT }, (_, i) =>
      context.runtime.runJob(collectSamplesJob, compiled, {
        ...{ weights, weightIndices, layout, horizon },
        stream: createStreamId(context, "training", TRAINING_STREAMS.search, ...path, i),
        maxSampleCount: Math.ceil(maxSampleCount / JOB_COUNT),
        frameCount: frameCount / JOB_COUNT,
        stride: canCopyStates ? stride : ON_POLICY_STRIDE,
        rolloutCount: canCopyStates ? rolloutCount : 0,
        // A program with no effective weights always takes the first action.
        epsilon: weights.some(Boolean) ? options.epsilon : 1,
        maxStepCount: Math.max(1000, 4 * parent.moves),
      }),
    ),
  );
  budget.spentWork += computeSum(parts.map((part) => part.frameCount)) / frameRate;
  const samples = parts.flatMap(({ bytes, laneCounts, takenLanes }) =>
    laneCounts.map((laneCount, i) => ({
      laneCount,
      takenLane: takenLanes[i],
      bytes: bytes.subarray(i * layout.byteCount, (i + 1) * layout.byteCount),
    })),
  );
  return new Dataset(layout, random.shuffle(samples));
}
