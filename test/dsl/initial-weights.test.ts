import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { addInitialWeights, removeInitialWeights } from "../../src/dsl/frontend/initial-weights.ts";
import { parseSource, WEIGHTS_STATEMENT } from "../../src/dsl/frontend/parse.ts";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { defineEnvironment } from "../../src/env/environment.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { readPolicy } from "../../src/index.ts";
import { createTempDirectory } from "../report/runs.ts";

const drift = loadEnvironment("drift");
const analyze = (text, env = drift) => analyzeProgram({ name: "value.vf", text }, env.schema);

test("weights that are added to a program are read back exactly, also a table beyond the source limit", () => {
  const source = "// A comment.\nreturn w.a * agent.row + w.t[agent.row][agent.col][goal.row]\n";
  const createTable = (depth) =>
    Array.from({ length: 32 }, (_, i) => (depth > 1 ? createTable(depth - 1) : i / 8 - 1));
  const weights = { a: -1e-7, t: createTable(3) };
  const text = addInitialWeights(source, weights);
  assert.equal(analyze(text).initialWeights, weights);
  assert.is(removeInitialWeights(text), source);
});

test("a nonzero initial weight may be a factor or a divisor", () => {
  assert.throws(() => analyze("return w.a * w.b * agent.row"), /stuck-weight/);
  assert.is(
    analyze("const w = { a: 1, c: 2 }\nreturn w.a * w.b * agent.row / w.c").weights.length,
    3,
  );
});

test("readPolicy reads a program's initial weights, with zero for the others", () => {
  const path = join(createTempDirectory(), "value.vf");
  writeFileSync(path, "const w = { a: -2 }\r\nreturn w.a * player.row + w.b * player.col");
  const { env, source, weights } = readPolicy(path, { env: "sokoban" });
  assert.equal(
    { env, source, weights },
    {
      env: "sokoban",
      source: "return w.a * player.row + w.b * player.col",
      weights: { a: -2, b: 0 },
    },
  );
  writeFileSync(path, "return w.a * agent.row");
  assert.throws(() => readPolicy(path), /no weights to play with/);
});

test("a field named round hides the function", () => {
  const manifest = drift.source.manifest.replace(
    "[fields]",
    '[fields]\nround = { type = "integer", max = 9 }',
  );
  const env = defineEnvironment({ ...drift.source, manifest });
  assert.is(analyze("return round + Math.round(1.5)", env).root.hi, 11);
});

test("hints name neither an unrelated function nor a missing bound", () => {
  assert.throws(
    () => analyze("return foo(1)"),
    (error) => !/did you mean/.test(error.message),
  );
  assert.throws(
    () => analyze("return w.t[agent.row][agent.col][goal.row][goal.col][action]"),
    /has 4,194,304 cells; the limit is 4,000,000/,
  );
});

test("WEIGHTS_STATEMENT skips comments as the parser does", () => {
  for (const head of [
    "/* tuned */ const w = { a: 1 }",
    "// tuned\nconst w = // by TD\n{ a: 1 }",
    "/*\nconst w = { a: 1 }\n*/",
    "// const w = { a: 1 }",
  ]) {
    const text = `${head}\nreturn w.a * agent.row\n`;
    assert.is(WEIGHTS_STATEMENT.test(text), parseSource(text).initialWeights !== undefined, head);
  }
});

test.run();
