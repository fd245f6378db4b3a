// Sweep files, queue addresses and what crosses a queue. Nothing here compiles or connects.

import { deepStrictEqual } from "node:assert";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { parseRedisUrl } from "../../src/executor/queue/redis.ts";
import {
  decodeValue,
  deserializeJob,
  encodeValue,
  getJobVersion,
} from "../../src/executor/queue/serialization.ts";
import { readGrid } from "../../src/experiments/sweep/file.ts";
import { type Grid, listRows } from "../../src/experiments/sweep/grid.ts";
import { getErrorText, writeTempFile } from "../cli/support.ts";

function parseGrid(text: string): Grid {
  return readGrid(writeTempFile("s.toml", text));
}

test("lists multiply, and a variant replaces the keys that it sets", () => {
  const grid = parseGrid(
    '\uFEFFPrograms = ["a", "b"]\r\nseed = { from = 3, to = 5 }\r\n[learning]\r\nLearning_Rate = [1, 2]\r\n[variants.all]\r\n[variants.one]\r\nlearning-rate = 9\r\nenv = "x"',
  );
  assert.equal(grid.seeds, [3, 4, 5]);
  assert.equal(
    listRows(grid).map(
      ({ variant, values: v }) => `${variant} ${v.env} ${v.program} ${v.learningRate}`,
    ),
    ["all drift a 1", "all drift a 2", "all drift b 1", "all drift b 2", "one x a 9", "one x b 9"],
  );
});

test("the ablation example changes one setting at a time", () => {
  const grid = readGrid("examples/sweeps/ablation.toml");
  assert.equal(grid.seeds, [0, 1, 2]);
  assert.equal(
    listRows(grid).map(({ values }) => values),
    [{}, { ranking: "random" }, { polish: false }, { select: "best" }].map((overrides) => ({
      env: "drift",
      proposer: "search",
      iterations: 3,
      candidates: 2000,
      trialFrames: 2_000_000,
      ...overrides,
    })),
  );
});

test("an error in a sweep file is named, with its hint", async () => {
  const cases: [string, RegExp][] = [
    ["gama = 1", /gama is not a setting.*"gamma"/s],
    ["gamma = [0.5, 2]", /gamma cannot be 2/],
    ["gamma = []", /empty list/],
    ["seed = [1, 2, 1]", /lists 1 twice/],
    ["seeds = [1, 2, 3]", /write seed = /],
    ["seed = { from = 4, to = 1 }", /not a range/],
    ["seed = { from = 0, to = 4_000_000_000 }", /limit is 1,000,000/],
    ["frames = { from = 1, to = 200 }\nwarmup = { from = 1, to = 200 }", /40,000 rows/],
    ["[variants.a]\nframes = { from = 1, to = 10_001 }\n[variants.b]\nx = 1", /variant a, makes/],
    ["seed = 2024-01-02", /seed cannot be "2024-01-02/],
    ["eval-episodes = 0", /compares scores/],
    ['queue = "redis://:secret@127.0.0.1"', /^(?!.*secret).*queue cannot be set/s],
    ['[variants.a]\nllm = "claude"', /variants.a.llm cannot be set/],
    ["[variants.a]\nseed = 1", /cannot differ/],
    ['[[variants]]\nname = "a"', /tables with names/],
    ["env = 3", /must be text/],
  ];
  for (const [text, expected] of cases)
    assert.match(await getErrorText(() => parseGrid(`program = "a"\n${text}`)), expected);
  assert.match(await getErrorText(() => parseGrid("")), /no program or proposer/);
});

test("an address is shown without its password, and a bad one is not shown at all", async () => {
  const { options, redactedUrl } = parseRedisUrl("rediss://me:p%40ss@[::1]:7000/2");
  assert.equal(options, {
    host: "::1",
    port: 7000,
    db: 2,
    username: "me",
    password: "p@ss",
    tls: { servername: undefined },
  });
  assert.is(redactedUrl, "rediss://me:PASSWORD@[::1]:7000/2");
  assert.is(parseRedisUrl("redis://secret@localhost").redactedUrl, "redis://:PASSWORD@localhost");
  for (const url of [
    "secret@localhost",
    "redis://localhost?password=secret",
    "redis://me:1/secret@localhost",
    "redis://:secret%@localhost",
    "http://:secret@localhost",
  ])
    assert.match(await getErrorText(() => parseRedisUrl(url)), /^(?!.*secret).*not a Redis URL/s);
});

test("plain data crosses a queue unchanged, and nothing else crosses", () => {
  const value = {
    numbers: [-0, NaN, -Infinity, 0.1 + 0.2, undefined, null],
    part: new Float32Array([1, 0.1, -0, 4]).subarray(1, 3),
    lookalike: ["number", "1"],
    missing: undefined,
    map: new Map([["a", new Set([new Uint8Array([255])])]]),
  };
  deepStrictEqual(decodeValue(encodeValue(value)), value);
  assert.throws(() => encodeValue({ work() {} }), /only plain data/);
});

test("a worker rejects another version, and a module with an import", async () => {
  assert.match(
    await getErrorText(() => deserializeJob({ version: "0.0.1+0", body: "" })),
    /refused a job of version 0.0.1/,
  );
  // (module (import "a" "b" (func)))
  const binary = Buffer.from("0061736d01000000010401600000020701016101620000", "hex");
  assert.match(
    await getErrorText(() =>
      deserializeJob({ version: getJobVersion(), body: encodeValue({ binary }) }),
    ),
    /imports "b"/,
  );
});

test.run();
