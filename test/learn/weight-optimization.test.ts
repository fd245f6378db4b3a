// The evolution strategy, the weights that only it can move, and what `train` guarantees and warns of.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { measureFramesPerUnit } from "../../src/learn/budget.ts";
import { compileProgram, createStreamId } from "../../src/learn/context.ts";
import { diagnosePolicy } from "../../src/learn/diagnose-policy.ts";
import { trainPolicy } from "../../src/learn/train-policy.ts";
import { EvolutionStrategy } from "../../src/learn/weight-optimization/evolution-strategy.ts";
import { probeStart } from "../../src/learn/weight-optimization/select-start.ts";
import { loadCandidate } from "../../src/loop/candidates.ts";
import { createMatrix } from "../../src/util/linear-algebra.ts";
import { SeededRandom } from "../../src/util/random.ts";
import { createInlineContext } from "../support/contexts.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { assertNear } from "../support/near.ts";

/** Returns the mean of the search distribution, which starts at zero with a standard deviation of 1. */
function maximize(computeFitness, dimension, generationCount) {
  const factor = createMatrix(dimension, (i, j) => Number(i === j));
  const distribution = { mean: new Float64Array(dimension), factor, stepSize: 1 };
  const strategy = new EvolutionStrategy(distribution, 16, new SeededRandom(1));
  for (let i = 0; i < generationCount; i++) strategy.update(strategy.sample().map(computeFitness));
  return [...strategy.mean];
}

const computeValleyFitness = ([a, b, c, d]) =>
  -(1e4 * (a - b + 1) ** 2 + 100 * (b + c - 5) ** 2 + (a + b - 3) ** 2 + (d + 4) ** 2);

test("the evolution strategy finds the peak of a rotated quadratic with a condition number of over 10,000", () => {
  assertNear(maximize(computeValleyFitness, 4, 300), [1, 2, 3, -4], 1e-4);
});

test("the evolution strategy uses only the ranks of fitness values", () => {
  assert.equal(
    maximize((member) => 1e-9 * Math.cbrt(computeValleyFitness(member)), 4, 20),
    maximize(computeValleyFitness, 4, 20),
  );
});

test("the evolution strategy leaves a plateau of 50 standard deviations, and avoids members that diverge", () => {
  const computeFitness = ([x, y]) =>
    y > 10 ? -Infinity : x < 50 ? -1e9 : -((x - 60) ** 2) - y ** 2;
  assertNear(maximize(computeFitness, 2, 200), [60, 0], 1e-3);
});

/** Accepting an offer pays its price less 700, so the best rule is a threshold there. */
const env = createInlineEnvironment(
  `
name = "offers"
lookahead = "none"
moves = 10
action = { type = "integer", count = 2 }
fields = { price = { type = "integer", max = 999 } }`,
  `
import { Random, State } from "./env";
export function reset(s: State, random: Random): void { s.price = random.below(1000); }
export function step(s: State, action: i32, random: Random): f64 {
  const reward = action * (s.price - 700);
  s.price = random.below(1000);
  return reward;
}`,
);

async function trainOffers(text, settings, options = {}) {
  const context = createInlineContext(env, { frames: 3000, ...settings });
  const program = analyzeProgram({ name: "value.vf", text }, env.schema);
  const trained = await trainPolicy(context, program, options);
  return { weights: trained.policy.weights, warnings: await diagnosePolicy(context, trained) };
}

const THRESHOLD_RULE = "return price > w.cutoff ? action : -action";

test("a probe changes one weight if that gains, and otherwise none", async () => {
  const context = createInlineContext(env, {});
  const text = "return (w.slope * (price - 700) + w.offset) * action";
  const compiled = await compileProgram(
    context,
    analyzeProgram({ name: "value.vf", text }, env.schema),
  );
  const probe = async (weights) => {
    const search = {
      ...{
        weights: Float32Array.from(weights),
        indices: [0, 1],
        stream: createStreamId(context, "training"),
      },
      ...{ frameCount: 20_000, meanLength: 10, maxStepCount: 10 },
    };
    return [...(await probeStart(context.runtime.bind(compiled), search)).weights];
  };
  assert.equal(await probe([1, 0]), [1, 0]);
  const acceptsAll = [1, 800];
  const probed = await probe(acceptsAll);
  assert.is(probed.filter((weight, i) => weight !== acceptsAll[i]).length, 1, `${probed}`);
});

test("weight optimisation finds a threshold in a condition, from zero", async () => {
  const { weights, warnings } = await trainOffers(THRESHOLD_RULE, { polishFrames: 300_000 });
  assertNear([weights.cutoff], [700], 10);
  assert.equal(warnings, []);
});

test("optimal supplied weights are kept, with or without weight optimisation", async () => {
  for (const settings of [
    { polish: false },
    { polishFrames: 5000 },
    { td: "replay", polish: false },
  ]) {
    for (const [text, initialWeights] of [
      [THRESHOLD_RULE, { cutoff: 700 }],
      ["return action * (w.price * price + w.bias)", { price: 1, bias: -700 }],
    ])
      assert.equal((await trainOffers(text, settings, { initialWeights })).weights, initialWeights);
  }
});

test("the default budget stops once the search has converged", async () => {
  const context = createInlineContext(env);
  const program = analyzeProgram(
    { name: "value.vf", text: "return w.gain * action * (price - 700)" },
    env.schema,
  );
  const trained = await trainPolicy(context, program);
  const framesPerUnit = await measureFramesPerUnit(context, trained);
  assert.ok(trained.policy.weights.gain > 0);
  // The limit is 70 units.
  assert.ok(
    trained.frameCount < framesPerUnit,
    `${trained.frameCount} frames, ${framesPerUnit} a unit`,
  );
  assert.is(await measureFramesPerUnit(context, trained), framesPerUnit);
});

test("the measured cost of a frame does not depend on the clock", async () => {
  const env = loadEnvironment("mountaincar");
  const context = createInlineContext(env);
  const policy = await loadCandidate(context, { source: "return w.a * action", weights: {} });
  const expected = await measureFramesPerUnit(context, policy);
  let time = 0;
  performance.now = () => (time += 1000);
  try {
    assert.is(await measureFramesPerUnit(context, policy), expected);
  } finally {
    delete performance.now;
  }
});

test("poor supplied weights are replaced", async () => {
  const initialWeights = { cutoff: 300 };
  const { weights } = await trainOffers(
    THRESHOLD_RULE,
    { polishFrames: 100_000 },
    { initialWeights },
  );
  assertNear([weights.cutoff], [700], 20);
});

test("a weight that changes no choice is named, and so is a policy no better than random play", async () => {
  // The first term is the same for both actions, and the second accepts the worst offers.
  const { warnings } = await trainOffers("return w.price * price + action * (500 - price)", {
    polishFrames: 5000,
  });
  assert.is(warnings.length, 2);
  assert.match(warnings[0], /^w.price had no effect on the choice of action/);
  assert.match(warnings[1], /^the policy is worse than random play, which scores -\d+/);
});

test.run();
