// Source exports of Gymnasium policies. test/outside/gymnasium.check.ts has the C.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { compileToSource, readPolicy } from "../../src/index.ts";
import { getErrorText, writeTempFile } from "../cli/support.ts";
import { computeSourceValues, importJavaScript } from "../support/sources.ts";
import { assertExportsChoose } from "./export-cases.ts";
import { SIGNS } from "./support.ts";

const readSignsPolicy = (text) => readPolicy(writeTempFile("signs.vf", text), { env: SIGNS });

test("choose takes a raw observation and a mask, in JavaScript and Python", async () => {
  await assertExportsChoose(["js", "python"]);
});

test("choose names an observation or a mask of the wrong size", async () => {
  const { code } = await compileToSource(readSignsPolicy("return obs0 * action"), {
    language: "js",
  });
  const { choose } = await importJavaScript(code);
  assert.throws(() => choose([0]), /observation is \[0\]; expected 2 number/);
  assert.throws(() => choose([0, 0], [1]), /actionMask has 1 values; expected 2/);
});

test("test vectors need no Python process, and hold for value", async () => {
  const policy = { ...readSignsPolicy("return obs0 * action + obs1"), env: "gym:absent:X" };
  const source = await compileToSource(policy, { language: "js", vectors: true });
  const expected = JSON.parse(source.vectors).vectors.flatMap(({ values }) => values);
  const actual = await computeSourceValues("js", source);
  assert.is(actual.length, 40);
  assert.ok(actual.every((value, i) => Math.abs(value - expected[i]) < 1e-6));
});

test("a program that reads memory has no source export", async () => {
  const policy = readSignsPolicy("return memory.visits * action");
  const text = await getErrorText(() => compileToSource(policy, { language: "python" }));
  assert.match(text, /reads memory, but choose receives only the observation/);
});

test.run();
