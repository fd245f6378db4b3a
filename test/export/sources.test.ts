// Source exports through the command line, and `choose` in JavaScript. test/outside runs the Python and C.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compileToSource, readProgram } from "../../src/index.ts";
import { runCli } from "../cli/support.ts";
import { createTempDirectory } from "../report/runs.ts";
import { forAllRandom } from "../support/fuzz-random.ts";
import { SOURCE_CASES } from "../support/source-cases.ts";
import { ACTION_CASES, exportProgram, STATE, TIED_PROGRAM } from "../support/source-inputs.ts";
import {
  assertSourcesAgree,
  assertVectorsHold,
  importJavaScript,
  readWeightedProgram,
} from "../support/sources.ts";

test("the .js export agrees with the core on the corners of arithmetic, such as atan2 of -0", () => {
  const { title, env, ...program } = SOURCE_CASES[1];
  return forAllRandom(1, 1, async (random) => {
    await assertSourcesAgree(env, random, { languages: ["js"], ...program });
  });
});

test("the .js export has the values and choices of its test vectors", () =>
  assertVectorsHold(readWeightedProgram("examples/drift/function4.vf", "drift"), "drift", ["js"]));

test("choose returns the first of the best legal actions, and rejects a mask", async () => {
  const { choose } = await importJavaScript(exportProgram("js", TIED_PROGRAM));
  assert.equal(
    [choose(STATE), choose(STATE, [3, 2, 1]), choose(STATE, Int32Array.of(3, 0))],
    [1, 2, 3],
  );
  assert.throws(() => choose(STATE, [1, 0, 1, 1]), /not a mask/);
  assert.throws(() => choose(STATE, []), /one or more/);
  assert.throws(() => choose(STATE, [4]), /action is 4/);
  assert.throws(() => choose({ ...STATE, level: 11 }), /state\.level is 11/);
});

test("choose lists every action of each shape by default", async () => {
  for (const { action, text, expected } of ACTION_CASES)
    assert.equal(
      (await importJavaScript(exportProgram("js", text, { action }))).choose(STATE),
      expected,
    );
});

test("choose averages sampled successors, and validates each", async () => {
  const { choose } = await importJavaScript(
    exportProgram("js", "return level", { lookahead: "sampled", sampleCount: 3 }),
  );
  const levels = [5, 0, 5, 4, 4, 4];
  assert.is(
    choose(STATE, [0, 1], (state) => ({ ...state, level: levels.shift() })),
    1,
  );
  assert.equal(levels, []);
  assert.throws(() => choose(STATE), /simulate is missing/);
  assert.throws(() => choose(STATE, [0], () => ({})), /successor\.level is missing/);
});

test("the job-shop rule is under 60 lines of Python, with its names and comments", async () => {
  const text = readWeightedProgram("examples/jobshop/reference.vf", "jobshop");
  const { code } = await compileToSource(text, { env: "jobshop", language: "python", threads: 1 });
  assert.ok(code.trimEnd().split("\n").length < 60, code);
  for (const [, name] of text.matchAll(/^const (\w+)/gm))
    assert.match(code, new RegExp(`\\b${name}( =|\\()`));
  for (const [, comment] of text.matchAll(/^\/\/ (.+)/gm)) assert.match(code, `# ${comment}`);
});

test("export writes vectors beside the source, and replaces only files that it wrote", async () => {
  const directory = createTempDirectory();
  const options = { language: "python", vectors: true, threads: 1 };
  const expected = await compileToSource(readProgram("examples/drift/function4.vf"), options);
  const exportTo = (name) =>
    runCli(
      "export",
      "examples/drift/function4.vf",
      "--out",
      join(directory, name),
      "--vectors",
      "--threads=1",
    );
  for (const [name, vectorsName, pattern] of [
    ["rule.py", "rule.vectors.json", /^def choose\(/m],
    ["rule.h", "rule.vectors.h", /vf_Status choose\(/],
  ]) {
    for (let i = 0; i < 2; i++) assert.is((await exportTo(name)).status, 0);
    assert.match(readFileSync(join(directory, name), "utf8"), pattern);
    assert.match(readFileSync(join(directory, vectorsName), "utf8"), "obstacles");
  }
  assert.is(readFileSync(join(directory, "rule.vectors.json"), "utf8"), expected.vectors);
  writeFileSync(join(directory, "own.py"), "print(1)\n");
  assert.match((await exportTo("own.py")).stderr, "--force");
  assert.is(readFileSync(join(directory, "own.py"), "utf8"), "print(1)\n");
  assert.match((await exportTo("agent.wasm")).stderr, "--vectors has no effect");
  assert.match((await exportTo("rule.rs")).stderr, ".py or .h");
});

test("a policy that plans is exported as source only at depth 1", async () => {
  const policy = {
    format: 1,
    env: "drift",
    source: "return w.a * agent.row",
    weights: { a: 1 },
    lookahead: 1,
    depth: 4,
    beam: 2,
  };
  const options = { language: "python", threads: 1 };
  const error = await compileToSource(policy, options).catch((error) => error);
  assert.match(error.message, "plans to depth 4");
  assert.match((await compileToSource(policy, { ...options, depth: 1 })).code, "def choose(");
});

test.run();
