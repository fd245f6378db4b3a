// A differential test of the search's interpreter against the compiler, on random terms of the grammar.

import * as assert from "uvu/assert";
import { openContext } from "../../../src/api/context.ts";
import { compileProgram, createStreamId } from "../../../src/learn/context.ts";
import { analyzeCandidate } from "../../../src/loop/candidates.ts";
import { createDraft, DraftEditor } from "../../../src/proposers/search/draft.ts";
import { storeExpression } from "../../../src/proposers/search/grammar/builder.ts";
import { CostModel } from "../../../src/proposers/search/grammar/cost.ts";
import { enumerateExpressions } from "../../../src/proposers/search/grammar/enumerate.ts";
import { listSubexpressions } from "../../../src/proposers/search/grammar/expression.ts";
import { Grammar } from "../../../src/proposers/search/grammar/grammar.ts";
import { Mutator } from "../../../src/proposers/search/grammar/mutate.ts";
import { Dataset } from "../../../src/proposers/search/screening/dataset.ts";
import { collectSamplesJob } from "../../../src/proposers/search/screening/experience-job.ts";
import {
  compileInterpreter,
  Interpreter,
} from "../../../src/proposers/search/screening/interpreter.ts";
import { computeSampleLayout } from "../../../src/proposers/search/screening/sample-layout.ts";
import { SeededRandom } from "../../../src/util/random.ts";

const SEED = Number(process.env.FUZZ_SEED ?? 1);

/** Returns random terms, of which each has an operator that the earlier ones have least often. */
function sampleTerms(editor, schema, termCount) {
  const random = new SeededRandom(SEED);
  const grammar = new Grammar(editor.builder, editor.inputs, schema.lookahead !== "none");
  const { terms, levels } = enumerateExpressions(grammar, random, 400);
  const grown = new Mutator(grammar, random, {
    levels,
    distributions: new Map(),
    maxSize: 11,
  }).growTerms(random.shuffle(terms), 600, new Set());
  const pool = random
    .shuffle([...terms.slice(0, 600), ...grown])
    .flatMap((term) => grammar.listColumns(term).slice(0, 1));
  const costModel = new CostModel(schema, new Map(), 1);
  const byOperator = Map.groupBy(
    pool
      .filter((term) => costModel.getPenalizedSize(term) < Infinity)
      .flatMap((term) => listSubexpressions([term]).map(({ operator }) => ({ operator, term }))),
    ({ operator }) => operator,
  );
  const ranked = [...byOperator.values()].flatMap((group) =>
    group.map(({ term }, rank) => ({ term, rank })),
  );
  return [...new Set(ranked.sort((a, b) => a.rank - b.rank).map(({ term }) => term))].slice(
    0,
    termCount,
  );
}

/** Asserts that `termCount` terms are valid programs, interpret as they compile, and survive JSON. */
export async function assertInterpreterAgrees(options, termCount) {
  await using context = openContext({ ...options, threads: 1 });
  const { schema } = context.problem.env;
  const editor = new DraftEditor(context, createDraft("return 0"), false);
  const terms = sampleTerms(editor, schema, termCount);
  assert.is(terms.length, termCount);
  const features = [
    ...editor.computedInputs.map((input) => editor.builder.getInput(input)),
    ...terms,
  ];
  const compiled = await compileProgram(context, analyzeCandidate(context, "return 0"), {
    entryPoints: ["experience"],
    candidates: features.map((feature) => editor.analyzeFeature(feature)),
    expectedFrameCount: 0,
  });
  const layout = computeSampleLayout(
    schema,
    features.map(({ input }) => input?.source ?? ""),
    0,
  );
  const { bytes, laneCounts } = await context.runtime.runJob(collectSamplesJob, compiled, {
    ...{
      weights: new Float32Array(),
      weightIndices: [],
      layout,
      stream: createStreamId(context, "training"),
    },
    ...{
      maxSampleCount: 60,
      frameCount: 1e5,
      stride: 5,
      horizon: 1,
      rolloutCount: 1,
      epsilon: 1,
      maxStepCount: 200,
    },
  });
  const dataset = new Dataset(
    layout,
    laneCounts.map((laneCount, i) => ({
      laneCount,
      bytes: bytes.subarray(i * layout.byteCount, (i + 1) * layout.byteCount),
    })),
  );
  const columns = await new Interpreter(
    context,
    await compileInterpreter(context),
    dataset,
  ).computeColumns(terms);
  for (const term of terms) {
    const expected = dataset.readColumn(layout.firstInput + features.lastIndexOf(term));
    const actual = columns.get(term);
    const index = expected.findIndex(
      (value, i) => !(Math.abs(value - actual[i]) <= 1e-3 * (1 + Math.abs(value))),
    );
    assert.is(
      index,
      -1,
      `${editor.writeFeature(term)}interpreted ${actual[index]}, compiled ${expected[index]}`,
    );
    assert.is(editor.builder.restore(JSON.parse(JSON.stringify(storeExpression(term)))), term);
  }
}
