// Online TD with no weight optimisation after it.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { nameWeights } from "../../src/dsl/weights.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { trainPolicy } from "../../src/learn/train-policy.ts";
import { createInlineContext } from "../support/contexts.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { assertNear } from "../support/near.ts";

function trainByTd(env, text, settings) {
  return trainPolicy(
    createInlineContext(env, { polish: false, ...settings }),
    analyzeProgram({ name: "value.vf", text }, env.schema),
  );
}

/** Every episode has 12 moves on a line. A move pays `offset`, and `scale` more if it ends in cell 7. */
function createLineEnvironment(scale, offset) {
  const manifest = `
name = "line"
lookahead = "sampled"
moves = 12
action = { type = "integer", count = 3 }
fields = { cell = { type = "integer", max = 9 } }`;
  const rules = `
import { Random, State } from "./env";
export function reset(s: State, random: Random): void { s.cell = random.chance(0.5) ? 3 : 4; }
export function step(s: State, action: i32, random: Random): f64 {
  s.cell = max(0, min(9, s.cell + action - 1));
  return <f64>${offset} + <f64>${scale} * f64(s.cell == 7);
}`;
  return createInlineEnvironment(manifest, rules);
}

for (const [scale, offset, featureScale] of [
  [1, 0, 1],
  [1e-6, 0, 1e4],
  [1e6, -1e8, 1e-4],
]) {
  test(`both targets are optimal with rewards times ${scale} plus ${offset}, and features times ${featureScale}`, async () => {
    // With a small table, the first seed fits values and the second advantages.
    const text = `return w.distance * abs(cell - 7) * ${featureScale} + w.table[cell]`;
    const env = createLineEnvironment(scale, offset);
    const { seeds } = await trainByTd(env, text, { frames: 20_000, seeds: 2 });
    // The best return is 9 or 10, by the first cell, and any detour loses 1.
    for (const { selectionReturn } of seeds)
      assertNear([(selectionReturn - 12 * offset) / scale], [9.5], 0.2);
  });
}

test("the fit of advantages finds the true weights of correlated features, and of a rare large reward", async () => {
  const manifest = `
name = "offer"
lookahead = "none"
moves = 1
action = { type = "integer", count = 2 }
[fields]
x = { type = "real", min = -1, max = 1 }
y = { type = "real", min = -2, max = 2 }
isRisky = { type = "boolean" }`;
  const rules = `
import { Random, State } from "./env";
export function reset(s: State, random: Random): void {
  s.x = 2 * random.uniform() - 1;
  s.y = s.x + 0.4 * (random.uniform() - 0.5);
  s.isRisky = random.chance(0.2);
}
export function step(s: State, action: i32, random: Random): f64 {
  s.end();
  return action * (10 * s.x - 8 * s.y - (s.isRisky && random.chance(0.1) ? 10.0 : 0.0));
}`;
  const text = "return w.x * (action * x) + w.y * (action * y) + w.risk * (action * isRisky)";
  const { bestSeed, compiled } = await trainByTd(createInlineEnvironment(manifest, rules), text, {
    frames: 200_000,
    seeds: 1,
  });
  const { x, y, risk } = bestSeed.curves.weights;
  assertNear([x.at(-1) / 10, y.at(-1) / 8, risk.at(-1)], [1, -1, -1], 0.2);
  assert.ok(nameWeights(compiled.info.weights.places, bestSeed.weights).risk < 0);
  assert.is(bestSeed.episodeCount, 200_000);
});

test("TD alone crosses drift safely with two correlated distances", async () => {
  const text = `
const risk = count(before.obstacles, o => o.row == agent.row && abs(o.col - agent.col) <= 1)
return w.manhattan * manhattan(agent, goal) + w.chebyshev * chebyshev(agent, goal) + w.risk * risk`;
  const { seeds } = await trainByTd(loadEnvironment("drift"), text, { frames: 100_000, seeds: 3 });
  // A shortest path with no collision scores -62, and one that ignores obstacles about -160.
  for (const { selectionReturn } of seeds) assert.ok(selectionReturn > -75, `${selectionReturn}`);
});

test("a table learns to reach a goal that its first random episodes all miss", async () => {
  const text =
    "return reward + (terminated ? 0 : w.value[taxi.row][taxi.col][passenger][destination])";
  const { seeds } = await trainByTd(loadEnvironment("taxi"), text, {
    seed: 3,
    seeds: 4,
    frames: 300_000,
  });
  for (const { selectionReturn } of seeds) assert.ok(selectionReturn > 0, `${selectionReturn}`);
});

test.run();
