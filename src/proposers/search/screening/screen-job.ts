// Runs bytecode over stored samples, and returns each feature's statistics or values.

import { defineJob, type JobInput } from "../../../executor/job.ts";
import type { ModuleInstance } from "../../../wasm/instance.ts";
import { type Bytecode, INSTRUCTION, NEAREST_OPCODE } from "./bytecode.ts";
import { LANE_COUNT, VECTOR_BYTES } from "./sample-layout.ts";

/** The fields of Statistics in assembly/search/screening.ts. The sums of products follow. */
export const STATISTICS = { min: 0, max: 1, sum: 2, squareSum: 3, centeredSquareSum: 4 };
export const STATISTIC_COUNT = Object.keys(STATISTICS).length;

export interface ScreenInput extends JobInput {
  programs: Bytecode[];
  samples: Uint8Array;
  sampleCount: number;
  sampleBytes: number;
  /** 1 in the lanes of distinct actions, and 0 in the rest. */
  laneWeights: Float32Array;
  /** Columns to multiply by each centred feature, and by its square. */
  references: Float32Array[];
  squareReferences: Float32Array[];
  returnsColumns: boolean;
}

/** For each feature: its statistics, or with `returnsColumns` its value in each lane of each sample. */
export const screenJob = defineJob("screen", screenFeatures, { isLocal: true });

function screenFeatures(instance: ModuleInstance, input: ScreenInput): Float32Array[] {
  const { programs, sampleCount, sampleBytes, returnsColumns } = input;
  const { reserveBytes } = instance.exports;
  const findMax = (measure: (program: Bytecode) => number): number =>
    Math.max(0, ...programs.map(measure));
  const columns = [input.laneWeights, ...input.references, ...input.squareReferences];
  const referenceBytes = columns.length * VECTOR_BYTES;
  const samplesAddress = reserveBytes(sampleCount * sampleBytes);
  const referencesAddress = reserveBytes(sampleCount * referenceBytes);
  const codeAddress = reserveBytes(findMax(({ words }) => words.byteLength));
  const registersAddress = reserveBytes(findMax(({ registerBytes }) => registerBytes));
  const outputsAddress = reserveBytes(findMax(({ outputCount }) => outputCount) * VECTOR_BYTES);
  instance
    .getBytes(samplesAddress, sampleCount * sampleBytes)
    .set(input.samples.subarray(0, sampleCount * sampleBytes));
  const interleaved = instance.getFloat32s(referencesAddress, (sampleCount * referenceBytes) / 4);
  for (const [k, column] of columns.entries())
    for (let i = 0; i < sampleCount * LANE_COUNT; i++)
      interleaved[((i >> 2) * columns.length + k) * LANE_COUNT + (i & 3)] = column[i];

  return programs.flatMap(({ words, outputCount, registerBytes }) => {
    instance.getInt32s(codeAddress, words.length).set(relocateRegisters(words, registersAddress));
    // Items past a list's end are never written, and must be finite.
    instance.getBytes(registersAddress, registerBytes).fill(0);
    const statisticsAddress = instance.exports.startScreening({
      ...{ codeAddress, outputsAddress, codeBytes: words.byteLength, featureCount: outputCount },
      referenceCount: columns.length - 1,
      linearCount: input.references.length,
    });
    const statisticCount = STATISTIC_COUNT + columns.length - 1;
    const results = Array.from(
      { length: outputCount },
      () => new Float32Array(returnsColumns ? sampleCount * LANE_COUNT : statisticCount),
    );
    for (let i = 0; i < sampleCount; i++) {
      instance.exports.screenSample(
        samplesAddress + i * sampleBytes,
        referencesAddress + i * referenceBytes,
      );
      if (returnsColumns) {
        // A sample may grow the memory, which detaches an earlier view.
        const outputs = instance.getFloat32s(outputsAddress, outputCount * LANE_COUNT);
        for (let k = 0; k < outputs.length; k++)
          results[k >> 2][i * LANE_COUNT + (k & 3)] = outputs[k];
      }
      if (i % 64 === 0) instance.onSlice();
    }
    const lanes = instance.getFloat32s(
      statisticsAddress,
      outputCount * statisticCount * LANE_COUNT,
    );
    for (let i = 0; !returnsColumns && i < outputCount * statisticCount; i++) {
      const [a, b, c, d] = [lanes[4 * i], lanes[4 * i + 1], lanes[4 * i + 2], lanes[4 * i + 3]];
      const field = i % statisticCount;
      results[Math.floor(i / statisticCount)][field] =
        field === STATISTICS.min
          ? Math.min(a, b, c, d)
          : field === STATISTICS.max
            ? Math.max(a, b, c, d)
            : a + b + c + d;
    }
    return results;
  });
}

function relocateRegisters(words: Int32Array, address: number): Int32Array {
  const { opcode, output, a, b, length, p, q, r, wordCount } = INSTRUCTION;
  const relocated = words.slice();
  for (let first = 0; first < words.length; first += wordCount)
    for (const field of words[first + opcode] === NEAREST_OPCODE
      ? [output, a, b, length, p, q, r]
      : [output, a, b, length])
      if (words[first + field] !== 0) relocated[first + field] += address;
  return relocated;
}
