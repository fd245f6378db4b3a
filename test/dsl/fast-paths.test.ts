// Differential tests of the code paths that random programs seldom reach: bitboards and grouped sums.

import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { emitProgram } from "../../src/dsl/codegen/module.ts";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { nameWeights } from "../../src/dsl/weights.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { assertSameConstants } from "../support/agreement.ts";
import { createBoardEnvironment, createMarketEnvironment } from "../support/environments.ts";
import { forAllRandom } from "../support/fuzz-random.ts";
import { buildInstance } from "../support/modules.ts";
import { assertNear } from "../support/near.ts";
import { createOracle, readInputs } from "../support/oracle.ts";

/** In a production, a capital letter is a nonterminal, and p is the cell under test. */
const GRID_GRAMMAR = {
  R: "count(cells(lit), p => T)|sum(cells(lit), p => N)|some(cells(lit), p => T)|countRows(lit, p => T)|countCols(lit, p => T)|at(G, player)|sum(marks, q => at(G, q))|sum(cells(lit), p => at(G, p))|maxOf(cells(lit), p => at(mapGrid(lit, p => T), p) * p.col, 0)",
  G: "distances(lit, player, p => T)|distances(lit, marks, p => T)|distances(lit, filter(cells(lit), p => T), p => T)|mapGrid(lit, p => T)",
  N: "(T ? N : 0)|(T ? p.row : action.col)|(T + T)|(T * (p.col - 3))|(N - N)|(action.row * N)|countWhile(ray(lit, p, D), p => T)",
  T: "(T && T)|(T OR T)|(!T)|(T != T)|(T ? T : T)|some(ray(lit, p, D), p => T)|every(neighbors4(p), p => L)|(at(G, Q) >= 0)|(at(G, Q) == 1)|L|L|L",
  L: "(at(lit, Q) == 1)|(at(lit, Q) != 0)|(at(tiles, Q) == BOX)|(at(tiles, Q) < WALL)|(at(clues, Q) > action.row)|(3 <= at(clues, Q))|same(p, player)|(p.row < action.col)|(player.col <= p.col)|(action.row == 0)|some(marks, q => same(q, p))",
  Q: "p|p|point(p.row + 1, p.col)|point(p.row, p.col - 1)|point(p.row - 2, p.col + 3)",
  D: "1, 0|-1, 0|0, 1|0, -1|1, -1",
};

function expand(symbol, random, depth) {
  const fallbacks = { T: "L", N: "L" };
  const production =
    depth <= 0 && fallbacks[symbol]
      ? fallbacks[symbol]
      : random.pick(GRID_GRAMMAR[symbol].split("|"));
  return production.replace(/\b([RGNTLQD]|OR)\b/g, (letter) =>
    letter === "OR" ? "||" : expand(letter, random, depth - 1),
  );
}

function generateGridCases(env, random, count) {
  const cases = [];
  while (cases.length < count) {
    const text = expand("R", random, random.between(2, 4));
    // JavaScript computes an inner grid again at every cell.
    const gridCount = text.match(/cells|count[RC]|distances|mapGrid/g).length;
    if (env.schema.actionCodes ** gridCount > 20_000 && gridCount > 1) continue;
    try {
      const { cost, graph } = analyzeProgram(
        { name: "value.vf", text: `return ${text}` },
        env.schema,
      );
      if (cost < 60_000 && graph.size < 500) cases.push({ kind: "integer", text });
    } catch (error) {
      assert.is(error.diagnostics[0].code, "too-costly");
    }
  }
  return cases;
}

for (const [rows, cols, caseCount] of [
  [1, 1, 10],
  [7, 19, 20],
  [11, 12, 20],
  [21, 5, 4],
  [64, 64, 4],
]) {
  const env = createBoardEnvironment(rows, cols);
  const [height, width] = [rows, cols].map((count) => Math.min(count, 12));
  const lineCases = [
    `count(range(${height}), r => some(range(${width}), c => at(clues, point(r, c)) == 2))`,
    `sum(range(${width}), c => c * some(range(${height}), r => at(mapGrid(lit, p => at(tiles, p) == BOX && at(lit, p) == 1), point(r, c)) == 1))`,
    ...[1, -1].map(
      (sign) =>
        `count(cells(lit), p => some(range(${Math.min(rows, 21)}), k => at(clues, point(p.row + ${sign} * (k + 1), p.col)) == 2))`,
    ),
  ].map((text) => ({ kind: "integer", text }));
  test(`tests of cells match JavaScript on a grid of ${rows} by ${cols}`, () =>
    forAllRandom(rows, 1, (random) =>
      assertSameConstants(
        env,
        [...generateGridCases(env, random, caseCount), ...lineCases],
        random,
        false,
      ),
    ));
}

test("the Tetris program is compiled to bitboards, and the job-shop program to grouped sums", () => {
  const emit = (name) => {
    const text = readFileSync(`examples/${name}/reference.vf`, "utf8");
    return emitProgram(analyzeProgram({ name, text }, loadEnvironment(name).schema), {
      sampleCount: 1,
    }).program;
  };
  assert.match(emit("tetris"), /<i32>\(popcnt/);
  assert.is(emit("jobshop").match(/moveGroupItem\(/g).length, 3);
});

test("ranges as long as a tall grid's side are unrolled, unless that passes a limit", () => {
  const { schema } = loadEnvironment("tetris:rows=20");
  const text = readFileSync("examples/tetris/dellacherie.vf", "utf8");
  assert.ok(analyzeProgram({ name: "tall", text }, schema).cost < 200_000);
  const nested = `return w.a * count(cells(board), p => some(range(20), i => some(range(20), k =>
    some(range(20), j => at(board, point(i + k, j)) * (i * 400 + k * 20 + j) == piece + p.row))))`;
  assert.ok(
    analyzeProgram(
      { name: "nested", text: nested },
      loadEnvironment("tetris:rows=4,cols=5").schema,
    ),
  );
});

test("grouped sums match JavaScript", () =>
  forAllRandom(1, 1, (random) => {
    const texts = [
      "sum(before.goods, g => g.kind == action.shift ? g.amount : 0)",
      "count(before.goods, g => g.fresh && action.to.col == g.place.row - 2)",
      "maxOf(range(5), k => sum(goods, g => (g.kind == k - 1) * (g.amount - 100)), 0)",
      "sum(lots, k => sum(filter(goods, g => g.amount > season), g => g.place.row == k ? g.place.col : 0))",
      "sum(range(3), k => sum(goods, g => g.kind == k ? flags[g.place.row] + k : 0))",
      "sum(range(3), k => k * sum(goods, g => g.kind == k ? flags[g.place.row] : 0))",
    ];
    const cases = texts.map((text) => ({ kind: "integer", text }));
    return assertSameConstants(createMarketEnvironment(70), cases, random, false);
  }));

test("grouped sums stay exact from move to move, and across episodes, also in states that the host supplies", async () => {
  const env = loadEnvironment("jobshop:jobs=12,machines=6");
  const text = readFileSync("examples/jobshop/reference.vf", "utf8");
  const [instance, oracle] = [
    await buildInstance(env, text),
    createOracle(text.replace(/^const w = \{[^}]*\}/, "")),
  ];
  const { exports } = instance;
  instance.weights.set(instance.weights.map((_, i) => 1 / (i + 1)));
  const w = nameWeights(instance.info.weights.places, instance.weights);
  exports.setHistoryCapacity(0);
  for (let step = 0; step < 4 * 72; step++) {
    if (step % 72 === 0) exports.beginEpisode(BigInt(step), 0);
    const before = instance.copyState(exports.getCurrentStateAddress());
    const address =
      step < 2 * 72 ? exports.getCurrentStateAddress() : instance.supplyStates(before);
    const index = step % exports.evaluateState(address);
    const action = exports.getEvaluatedAction(index);
    assertNear(
      [exports.getActionValue(index)],
      [oracle({ ...readInputs(env.schema, { before, after: before, action }), w }).value],
      1e-3,
    );
    exports.takeStep(action);
  }
});

test.run();
