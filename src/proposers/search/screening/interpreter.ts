// Evaluates expressions on a dataset, in the core's interpreter, on all threads.

import { createStreamId, type RunContext } from "../../../learn/context.ts";
import { computeSum } from "../../../util/statistics.ts";
import type { WasmModule } from "../../../wasm/instance.ts";
import { createInterpreterSpec } from "../../../wasm/interpreter-spec.ts";
import { CostModel } from "../grammar/cost.ts";
import type { Domain, Expression } from "../grammar/expression.ts";
import { BytecodeWriter } from "./bytecode.ts";
import type { Dataset } from "./dataset.ts";
import { type ScreenInput, screenJob } from "./screen-job.ts";

/** One program's registers should stay in the processor's cache. */
const MAX_REGISTER_BYTES = 512 * 1024;
const MAX_OUTPUT_COUNT = 512;
const MIN_PROGRAM_COUNT = 6;

/** Expressions as bytecode, in programs that each share subexpressions. */
export interface Batch {
  /** In the order of the programs' outputs. */
  expressions: Expression[];
  writers: BytecodeWriter[];
  /** The vector operations for one sample. */
  cost: number;
}

export function compileInterpreter({ runtime }: RunContext): Promise<WasmModule> {
  return runtime.executor.build(createInterpreterSpec(), runtime.signal);
}

export class Interpreter {
  readonly dataset: Dataset;
  /** Of the lists whose length varies. It makes the estimates of cost more exact. */
  readonly meanLengths = new Map<Domain, number>();
  readonly costModel: CostModel;
  readonly #context: RunContext;
  readonly #compiled: WasmModule;

  constructor(context: RunContext, compiled: WasmModule, dataset: Dataset, episodeLength = 1) {
    this.#context = context;
    this.#compiled = compiled;
    this.dataset = dataset;
    this.costModel = new CostModel(context.problem.env.schema, this.meanLengths, episodeLength);
  }

  createBatch(unordered: Expression[]): Batch {
    const getSortKey = ({ id, domain, args }: Expression): number =>
      domain ? id : Math.max(0, ...args.map(getSortKey));
    const keys = new Map(unordered.map((expression) => [expression, getSortKey(expression)]));
    const expressions = [...keys].sort((a, b) => a[1] - b[1]).map(([expression]) => expression);
    const writers: BytecodeWriter[] = [];
    // A small batch still has several programs, to share among threads.
    const maxOutputCount = Math.min(
      MAX_OUTPUT_COUNT,
      Math.ceil(unordered.length / MIN_PROGRAM_COUNT),
    );
    for (const expression of expressions) {
      const last = writers.at(-1);
      if (!last || last.registerBytes > MAX_REGISTER_BYTES || last.outputCount === maxOutputCount)
        writers.push(new BytecodeWriter(this.dataset.layout, this.meanLengths));
      writers[writers.length - 1].addOutput(expression);
    }
    return { expressions, writers, cost: computeSum(writers.map(({ cost }) => cost)) };
  }

  /** Returns each expression's statistics, as screen-job.ts describes them. */
  async run(
    { expressions, writers }: Batch,
    options: Partial<ScreenInput> = {},
  ): Promise<Map<Expression, Float32Array>> {
    const { runtime } = this.#context;
    const { bytes, sampleCount, layout, laneWeights } = this.dataset;
    const totalCost = computeSum(writers.map(({ cost }) => cost));
    let cumulativeCost = 0;
    const groups = Map.groupBy(writers, ({ cost }) => {
      cumulativeCost += cost;
      return Math.floor(((cumulativeCost - cost / 2) / totalCost) * runtime.executor.threadCount);
    });
    const outputs = await Promise.all(
      [...groups.values()].map((group) =>
        runtime.runStandaloneJob(screenJob, this.#compiled, {
          stream: createStreamId(this.#context, "training"),
          programs: group.map((writer) => writer.finish()),
          ...{ samples: bytes, sampleCount, sampleBytes: layout.byteCount, laneWeights },
          ...{ references: [], squareReferences: [], returnsColumns: false },
          ...options,
        }),
      ),
    );
    return new Map(outputs.flat().map((output, i) => [expressions[i], output]));
  }

  /** Returns each expression's value in every lane of every sample. */
  computeColumns(expressions: Expression[]): Promise<Map<Expression, Float32Array>> {
    return this.run(this.createBatch(expressions), { returnsColumns: true });
  }
}
