// The .js export and the loader accept and reject the same inputs, and an export holds no absolute path.

import { writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { toPortablePath } from "../../src/export/portable-path.ts";
import { compile, compileToJs, load, readProgram } from "../../src/index.ts";
import { createTempDirectory } from "../report/runs.ts";

const env = createTempDirectory();
writeFileSync(
  join(env, "env.toml"),
  `name = "inputs"
lookahead = "afterstate"
moves = 10
action = { type = "integer", names = ["stay", "go"] }
[fields]
level = { type = "real", min = 0, max = 10 }
mode = { type = "enum", values = ["idle", "active"] }
lit = { type = "boolean" }
spot = { type = "point", rows = 3, cols = 3 }
tiles = { type = "grid", rows = 1, cols = 2, of = { type = "integer", max = 5 } }
items = { type = "list", capacity = 2, of = { type = "record", fields = { size = { type = "integer", max = 9 } } } }
moved = { type = "boolean", transient = true }
locked = { type = "boolean", hidden = true }
wind = { type = "integer", max = 2, hidden = true }`,
);
writeFileSync(
  join(env, "rules.ts"),
  `import { Actions, Random, State } from "./env";
export function reset(s: State, random: Random): void { s.wind = 2; }
function isLocked(s: State): bool { return s.locked; }
export function actions(s: State, legal: Actions): void { legal.add(0); if (!isLocked(s)) legal.add(1); }
export function move(s: State, action: i32): f64 { /* The wind comes later. */ return 0; }
export function chance(s: State, random: Random): f64 { return f64(s.wind); }`,
);
const programPath = join(env, "value.vf");
writeFileSync(
  programPath,
  `return w.bias + level + 10 * mode + 100 * lit + 1000 * spot.col + at(tiles, point(0, 1))
  + sum(items, item => item.size) + 0 / level + (movesLeft > 10)`,
);
const options = { env, threads: 1 };
const importCode = (code) => import(`data:text/javascript,${encodeURIComponent(code)}`);
const { wasm, loader } = await compile(readProgram(programPath), options);
const code = await compileToJs(readProgram(programPath), options);
const [agent, { value }] = await Promise.all([load(wasm), importCode(code)]);
const STATE = {
  ...{ level: 0.5, mode: 1, lit: true, spot: [1, 2], tiles: [[0, 3]], items: [{ size: 4 }] },
  ...{ locked: false, movesLeft: 5 },
};

test("both exports give one value for every form of a valid state", () => {
  for (const changes of [
    {},
    { mode: "active" },
    { mode: "ACTIVE" },
    { lit: 1 },
    { spot: { row: 1, col: 2 } },
    { tiles: [Uint8Array.of(0, 3)] },
    { wind: 1, moved: true },
  ]) {
    const state = { ...STATE, ...changes };
    assert.equal([value(state, state, "go"), agent.score(state)[1].value], [2117.5, 2117.5]);
  }
});

test("both exports reject a missing, unknown or invalid value, and name it", () => {
  for (const [changes, message] of [
    [{ level: undefined }, /level is missing/],
    [{ movesLeft: undefined }, /movesLeft is missing/],
    [{ levle: 1 }, /"levle"/],
    [{ level: Number.NaN }, /level is NaN/],
    [{ level: Infinity }, /level is Infinity/],
    [{ level: "1" }, /level is "1"/],
    [{ level: null }, /level is null/],
    [{ level: 11 }, /level is 11/],
    [{ mode: 0.5 }, /mode is 0.5/],
    [{ mode: "asleep" }, /mode is "asleep"/],
    [{ lit: 2 }, /lit is 2/],
    [{ spot: [1] }, /spot/],
    [{ spot: { row: 1, column: 2 } }, /spot has .*"column"/],
    [{ tiles: [[0]] }, /tiles\[0\]/],
    [{ items: [{}] }, /items\[0\]\.size is missing/],
    [{ items: [{ size: 1, mass: 2 }] }, /"mass"/],
    [{ items: Array(3).fill({ size: 1 }) }, /items/],
    [{ wind: 3 }, /wind is 3/],
  ]) {
    const state = { ...STATE, ...changes };
    assert.throws(() => value(state, state, 0), message);
    assert.throws(() => agent.act(state), message);
  }
  assert.throws(() => value(STATE, STATE, 2), /action is 2/);
});

test("the .js export requires each further input that its program reads", async () => {
  const source =
    "return w.tried + memory.visits + before.level + action + reward + terminated + won + moved";
  const exported = await importCode(await compileToJs(source, options));
  const inputs = { memory: { visits: 2 }, reward: 10, terminated: true, won: false, moved: true };
  const state = { ...STATE, ...inputs };
  assert.is(exported.value(state, STATE, 1), 15.5);
  assert.equal(exported.blankMemory, { visits: 0 });
  for (const key of Object.keys(inputs))
    assert.throws(
      () => exported.value({ ...state, [key]: undefined }, STATE, 1),
      new RegExp(`${key} is missing`),
    );
  assert.throws(() => exported.value({ ...state, memory: {} }, STATE, 1), /visits is missing/);
  assert.throws(() => exported.value(state, undefined, 1), /before is missing/);
  assert.throws(() => exported.value(state, STATE), /action is missing/);
  const aliased = await importCode(await compileToJs("const m = memory\nreturn m.visits", options));
  assert.throws(() => aliased.value({ ...STATE, memory: {} }), /visits is missing/);
});

test("the loader requires the hidden fields that the rules would read, and no others", () => {
  assert.equal(agent.description.requiredKeys, ["locked", "movesLeft"]);
  assert.is(agent.score({ ...STATE, locked: true }).length, 1);
  const environments = agent.open(1);
  const { locked, ...visible } = STATE;
  assert.throws(() => agent.score(visible), /locked is missing/);
  assert.throws(() => environments.observe([{ state: visible }]), /locked is missing/);
  assert.throws(() => environments.setState(0, STATE), /wind is missing/);
  assert.equal([environments.state(0).wind, environments.state(0).movesLeft], [undefined, 10]);
  environments.setState(0, { ...environments.state(0, { hidden: true }), wind: 1 });
  environments.step();
  assert.is(environments.rewards[0], 1);
});

test("no export holds an absolute path", () => {
  const binaryTexts = ["latin1", "utf16le"].map((encoding) => Buffer.from(wasm).toString(encoding));
  for (const text of [...binaryTexts, code, loader.code, loader.types])
    assert.not(text.includes(env) || text.includes(process.cwd()));
  assert.is(agent.policy().env, `./${basename(env)}`);
  assert.throws(() => agent.act({ ...STATE, level: 0 }), /\.\/value\.vf:2/);
  assert.is(toPortablePath(resolve("examples/2048")), "./examples/2048");
  assert.is(toPortablePath(process.cwd()), ".");
});

test.run();
