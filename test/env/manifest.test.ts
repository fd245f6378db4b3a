import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { generateAccessors } from "../../src/env/accessors.ts";
import { defineEnvironment } from "../../src/env/environment.ts";
import { loadEnvironment, readEnvironmentVersions } from "../../src/env/load.ts";
import { UserError } from "../../src/util/errors.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { tempDirectory, writeTempFile } from "./fixtures.ts";

const STARTER = readFileSync("examples/starter/env.toml", "utf8");
const joinItems = (count: number, item: (i: number) => string, separator: string): string =>
  Array.from({ length: count }, (_, i) => item(i)).join(separator);

const FAULTS: [from: string, to: string, expected: RegExp][] = [
  ['"left"', '"down"', /action.names: "down" is listed twice/],
  ['"pit"]', '"pit", "grass"]', /values: "grass" is listed twice/],
  ["moves =", 'lookaheadReveals = ["agent"]\nmoves =', /"agent", which is not a hidden field/],
  ["default = 8", "default = 2", /parameters.size.default cannot be 2/],
  ['"grass"', joinItems(4000, (i) => `"v${i}"`, ","), /4001 constants, and the limit is 4000/],
  ["[view]", `${joinItems(995, (i) => `f${i}.type = "boolean"`, "\n")}\n[view]`, /1001 fields and/],
  ["[view]", `[${"a.".repeat(20_000)}a]\n[view]`, /Unrecognized key/],
  ["moves =", "moves\u00a0=", /:7:.*no-break space/s],
  ["moves =", 'example = "C:\\Users\\a.vf"\nmoves =', /:7:.*single quotes/s],
];

test("defineEnvironment reports the location and cause of an error in a manifest", () => {
  for (const [from, to, expected] of FAULTS) {
    const manifest = STARTER.replace(from, to);
    assert.throws(
      () =>
        defineEnvironment({
          format: 2,
          origin: "mine",
          builtIn: false,
          manifest,
          rules: "",
          given: {},
        }),
      (error: unknown) =>
        error instanceof UserError && expected.test(`${error.message} ${error.help}`),
      String(expected),
    );
  }
});

test("a constant or a parameter is a real if it is written as one, or computed from one", () => {
  const env = createInlineEnvironment(
    `name = "types"
lookahead = "none"
moves = 1
action = { type = "integer", count = 2 }
fields = {}
[parameters]
size = { default = 8, min = 1, max = 1e6 }
rate = { default = 1.0, min = 0, max = 9 }
derived = { default = "2 * rate", min = 0, max = 99 }
[constants]
integer = 10
full = 10.0
exponent = 1e3
scaled = "size * 0.5"
copied = "rate"
floored = "floor(size * 0.5)"
chosen = "rate > 0.5 && size != 3 ? 1 : 2"`,
    "",
    { derived: 2.5 },
  );
  const constants = [...generateAccessors(env).matchAll(/const (\w+): (\w+) = \D*([\d.]+)/g)];
  assert.is(
    constants.map(([, name, type, value]) => `${name} ${type} ${Number(value)}`).join(", "),
    "size i32 8, rate f64 1, derived f64 2.5, integer i32 10, full f64 10, exponent f64 1000, scaled f64 4, copied f64 1, floored i32 4, chosen i32 1",
  );
});

test("default move limits grow with the board, except at LaMer's sizes", () => {
  for (const [spec, expected] of Object.entries({
    sokoban: 21,
    "sokoban:boxes=3": 21,
    "sokoban:size=10,boxes=4": 400,
    "sokoban:size=10,steps=5": 5,
    minesweeper: 7,
    "minesweeper:mines=5": 7,
    "minesweeper:size=9,mines=10": 81,
  }))
    assert.is(loadEnvironment(spec).schema.moveLimit, expected, spec);
});

test("a parameter cannot be given twice in different letter cases", () => {
  assert.throws(() => loadEnvironment("drift:size=8,Size=9"), /sets size twice/);
});

test("line ends make no difference to an environment, and empty rules are rejected", () => {
  const directory = join(tempDirectory, "mine");
  mkdirSync(directory);
  const loadWithLineEnding = (end: string) => {
    writeTempFile("mine/env.toml", STARTER.replaceAll("\n", end));
    return loadEnvironment(directory);
  };
  for (const end of ["\r\n", "\r"]) assert.equal(loadWithLineEnding(end), loadWithLineEnding("\n"));
  writeTempFile("mine/rules.ts", "\n");
  assert.throws(() => loadEnvironment(directory), /rules.ts is empty/);
});

test("earlierVersions may be indented or quoted, and a version in a comment is not listed", () => {
  const directory = join(tempDirectory, "versions");
  mkdirSync(directory);
  const [commented, listed] = ["a", "b"].map((digit) => digit.repeat(16));
  for (const key of ["earlierVersions", "  earlierVersions", '"earlierVersions"']) {
    const entry = `${key} = [\n  # "${commented}", before [view]\n  "${listed}",\n]\n`;
    writeTempFile("versions/env.toml", entry + STARTER);
    assert.equal(readEnvironmentVersions(directory), [loadEnvironment(directory).version, listed]);
  }
});

test.run();
