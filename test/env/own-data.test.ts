// Streams, partial tasks, metrics, indices and grid moves in the core, and what commands show of them.

import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { formatRun } from "../../src/cli/text/run.ts";
import { formatTrials } from "../../src/cli/text/trials.ts";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { decodeState, encodeAction } from "../../src/env/states.ts";
import { loadProblem } from "../../src/env/tasks/load.ts";
import { decodeValue, encodeValue } from "../../src/executor/queue/serialization.ts";
import { createInstanceSpec } from "../../src/executor/runtime.ts";
import { compare, evaluate, playEpisode, run, sweep, train } from "../../src/index.ts";
import { formatSweep } from "../../src/report/sweep/table.ts";
import { createBuildSpec } from "../../src/wasm/build-spec.ts";
import { loadBinary } from "../../src/wasm/compiler-pool.ts";
import { ModuleInstance } from "../../src/wasm/instance.ts";
import { runCli } from "../cli/support.ts";
import { TINY_SETTINGS, unpackReport } from "../report/runs.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { tempDirectory, writeTempFile } from "./fixtures.ts";

const env = createInlineEnvironment(
  `
name = "feed"
lookahead = "sampled"
moves = 50
action = { type = "index", of = "items", optional = true }
metric = { name = "m", value = "return + 100 * moves + secret / 2 + (seen > 0 && 1 ? max(1, 2, ceil(2.5)) % 2 : -1)" }
[fields]
values = { type = "stream", of = { type = "integer", min = -1, max = 999 } }
halves = { type = "stream", of = { type = "real", min = -1, max = 999 } }
seen = { type = "integer", min = -1, max = 999 }
half = { type = "real", min = -1, max = 999 }
noise = { type = "integer", max = 2 }
total = { type = "integer", max = 999 }
secret = { type = "integer", max = 9, hidden = true }
items = { type = "list", capacity = 3, of = { type = "record", fields = { size = { type = "integer", max = 9 }, tag = { type = "integer", max = 9 } } } }
narrow = { type = "grid", rows = 3, cols = 5, of = { type = "integer", max = 99 } }
wide = { type = "grid", rows = 4, cols = 9, of = { type = "integer", max = 100_000 } }`,
  `
import { Random, State } from "./env";
export function reset(s: State, random: Random): void {
  s.noise = random.below(3);
  s.secret = 4;
  for (let i = 0; i < 3; i++) s.items.push().tag = 7;
  for (let i = 0; i < 15; i++) s.narrow.set(i / 5, i % 5, i + 1);
  for (let i = 0; i < 36; i++) s.wide.set(i / 9, i % 9, 1000 * i + 1);
}
export function prepare(s: State): void {
  for (let i = 0; i < s.items.length; i++) s.total += 10 + s.items[i].size;
  if (s.total == 19) throw new Error("nine");
}
export function step(s: State, action: i32, random: Random): f64 {
  s.seen = s.values.next(-1);
  s.half = s.halves.next(-1);
  if (action == 2) { s.narrow.copyRow(2, 0); s.wide.copyRow(1, 3); }
  else { s.narrow.roll(action, 7 * action - 1); s.wide.roll(-5 * action, 3 * action); }
  return action;
}`,
);
const spec = createBuildSpec(
  env,
  analyzeProgram({ text: "return seen + 1000 * (seen != 2 * half)", name: "value.vf" }, env.schema),
  {
    sampleCount: 1,
    entryPoints: [],
    optimize: false,
  },
);
const compiled = {
  module: new WebAssembly.Module(await loadBinary(spec.sources)),
  info: spec.info,
};

function createInstance(files) {
  const paths = Object.entries(files).map(([key, text]) => [
    key,
    writeTempFile(`${key}.${text.startsWith("{") ? "jsonl" : "csv"}`, text),
  ]);
  const problem = loadProblem(env, {
    ...Object.fromEntries(paths),
    holdsOut: false,
    generatedPerTask: 0,
    inheritsParameters: false,
  });
  const { module, ...job } = createInstanceSpec({ ...compiled, problem }, "test");
  // As a queue's worker receives it.
  const instance = new ModuleInstance({ ...decodeValue(encodeValue(job)), module });
  instance.exports.setHistoryCapacity(0);
  return instance;
}

function readState(instance) {
  return decodeState(env.schema, instance.copyState(instance.exports.getCurrentStateAddress()));
}

function beginEpisode(instance, episode) {
  instance.call((exports) => exports.beginEpisode(BigInt(episode), episode));
  return readState(instance);
}

const takeStep = (instance, action) =>
  instance.call((exports) => exports.takeStep(encodeAction(env.schema, action)));

test("a step reads a task's streams in order, and lookahead reads only rows that the task has passed", () => {
  const instance = createInstance({
    tasks: "task,values,halves\na,90,45\nb,11,5.5\nb,12,6\nb,13,6.5",
  });
  beginEpisode(instance, 1);
  for (const expected of [[-1], [11], [11, 12]]) {
    const sampled = new Set();
    for (let i = 0; i < 40; i++) {
      instance.exports.evaluateState(instance.exports.getCurrentStateAddress());
      sampled.add(instance.exports.getActionValue(i % 4));
    }
    // The generated values are both -1, for which the program adds 1000.
    assert.equal([...sampled].map((value) => (value === 999 ? -1 : value)).sort(), expected);
    takeStep(instance, 0);
    assert.is(readState(instance).seen, Math.max(10, ...expected) + 1);
  }
  const generated = createInstance({});
  beginEpisode(generated, 0);
  takeStep(generated, 0);
  assert.is(readState(generated).seen, -1);
});

test("a CSV task is reset, then its columns, then prepare; a JSON state is complete", () => {
  const instance = createInstance({ tasks: "size,seen\n3,8\n4," });
  const states = Array.from({ length: 20 }, (_, i) => beginEpisode(instance, i));
  const { items, seen, total } = states[0];
  assert.equal(
    { items, seen, total },
    {
      items: [
        { size: 3, tag: 7 },
        { size: 4, tag: 7 },
      ],
      seen: 8,
      total: 27,
    },
  );
  assert.is(new Set(states.map(({ noise }) => noise)).size, 3);
  assert.is(beginEpisode(createInstance({}), 0).total, 30);
  assert.is(
    beginEpisode(createInstance({ tasks: JSON.stringify({ ...states[0], secret: 0 }) }), 0).total,
    27,
  );
  assert.throws(
    () => beginEpisode(createInstance({ tasks: "task,size\na,1\nb,9" }), 1),
    /threw "nine" in supplied task number 2/,
  );
});

test("the generator never returns an excluded CSV task", () => {
  const instance = createInstance({ exclude: "noise\n0\n2" });
  for (let i = 0; i < 20; i++) assert.is(beginEpisode(instance, i).noise, 1);
});

test("roll and copyRow move whole rows, and an optional index action reaches the rules as -1", () => {
  const rollGrid = (grid, down, right) =>
    grid.map((_, row) =>
      grid
        .at((row - down) % grid.length)
        .map((_, col, cells) => cells.at((col - right) % cells.length)),
    );
  const instance = createInstance({});
  for (const action of [-1, 0, 1, 2]) {
    const before = beginEpisode(instance, 0);
    const { narrow, wide } = before;
    assert.is(takeStep(instance, action), action);
    const expected =
      action === 2
        ? { narrow: narrow.with(2, narrow[0]), wide: wide.with(1, wide[3]) }
        : {
            narrow: rollGrid(narrow, action, 7 * action - 1),
            wide: rollGrid(wide, -5 * action, 3 * action),
          };
    assert.equal(readState(instance), { ...before, ...expected, seen: -1, half: -1 });
  }
});

test("a metric reads the return, the moves and hidden fields", () => {
  const instance = createInstance({ tasks: "values\n5" });
  beginEpisode(instance, 0);
  assert.is(instance.exports.computeMetric(0.25, 3), 0.25 + 300 + 2 - 1);
  takeStep(instance, 0);
  assert.is(instance.exports.computeMetric(0.25, 3), 0.25 + 300 + 2 + 1);
});

// Best fit packs each window of 20 items into 15 bins, and their bound is 10.
const tasks = writeTempFile("sizes.csv", `size\n${"60\n60\n60\n20\n".repeat(100)}`);
const BEST_FIT = "return -action\n";
const options = { ...TINY_SETTINGS, frames: 100, env: "binpacking:items=20", tasks };
const METRIC = { name: "excess over L1 (%)", mean: 50, low: -Infinity, high: Infinity };

test("run, train, eval, compare, watch and sweep give the metric of held-out windows", async () => {
  const out = join(tempDirectory, "run");
  const result = await run({ ...options, start: BEST_FIT, iterations: 0, out });
  assert.equal([result.score.mean, result.metric, result.inSample], [-15, METRIC, false]);
  assert.match(formatRun(result), "Excess over L1 (%): 50.00");
  assert.equal((await train(BEST_FIT, options)).metric, METRIC);
  const { taskScores } = await evaluate(result.policy, options);
  assert.equal(
    [taskScores.length, taskScores[1]],
    [20, { task: `${tasks}, rows 22 to 41`, mean: -15, metric: 50 }],
  );
  assert.equal(
    (await compare([out, "random"], { ...options, episodes: 20 })).ranking[0].metric,
    METRIC,
  );
  assert.equal((await playEpisode(result.policy, options)).last.metric, {
    name: METRIC.name,
    value: 50,
  });

  const { data } = unpackReport(join(out, "report.html"));
  assert.is(data.iterations[0].candidates[0].metric.mean, 50);
  const words = new Int32Array(Uint8Array.fromBase64(data.episodes[0].streams).buffer);
  assert.equal([...words.subarray(1, 5), words.length], [60, 60, 60, 20, 21]);

  writeTempFile("best-fit.vf", BEST_FIT);
  const sweepFile = writeTempFile(
    "sweep.toml",
    'env = "binpacking:items=20"\ntasks = "sizes.csv"\nprogram = "best-fit.vf"\nseeds = 1\npolish = false\nframes = 100\nevalEpisodes = 4',
  );
  assert.match(
    formatSweep(await sweep(sweepFile, { threads: 1, out: join(tempDirectory, "sweep") })),
    /Excess over L1.*\n.* 50\.00/,
  );

  const { stdout } = await runCli(
    "eval",
    out,
    "--env",
    options.env,
    "--tasks",
    tasks,
    "--threads=1",
  );
  assert.match(
    stdout,
    /^Score: -15\.0 .*\nExcess over L1 \(%\): 50\.00 .*\nPlayed 20 episodes on 20 tasks/,
  );
});

test("trials have no table of wins where nothing can be won", () => {
  const result = { intervals: [{ mean: 0, low: 0, high: 0.1 }], tasks: 3, entropy: null };
  assert.match(formatTrials(result), "Won");
  assert.not.match(formatTrials({ ...result, winnable: false }), /Won|0\.0%/);
});

test("an error of prepare names the task", async () => {
  const text = "task,job,operation,machine,duration\nok,1,1,1,5\ntwice,1,0,0,5\ntwice,1,0,1,5";
  const error = await evaluate("random", {
    env: "jobshop",
    tasks: writeTempFile("jobs.csv", text),
    threads: 1,
  }).catch((each) => each);
  assert.match(error.message, /same number" in the task "twice"/);
});

test.run();
