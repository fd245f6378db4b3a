// The report's data and modules, and the CSV files. test/outside/browser.check.ts opens the page.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { flattenWeights } from "../../src/dsl/weights.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { modelProposer, report, run, sweep } from "../../src/index.ts";
import { Replay } from "../../src/report/episode/replay.ts";
import { ChunkStore } from "../../src/report/run/chunk-store.ts";
import { formatMetricsCsv } from "../../src/report/run/csv.ts";
import { formatInterval, formatScore } from "../../src/report/terminal.ts";
import { RunDirectory } from "../../src/store/run-directory.ts";
import { getTestEpisodeKey } from "../../src/wasm/episode-stream.ts";
import { ModuleInstance } from "../../src/wasm/instance.ts";
import {
  createScriptedProposer,
  createTempDirectory,
  MARKUP,
  TINY_SETTINGS,
  unpackReport,
} from "./runs.ts";

const directory = createTempDirectory();
const [csv, curves] = [join(directory, "metrics.csv"), join(directory, "curves.csv")];
const result = await run({
  ...TINY_SETTINGS,
  frames: 10_000,
  iterations: 2,
  out: join(directory, "run"),
  proposer: createScriptedProposer(),
});
const files = await report(result.dir, { threads: 1, csv, curves });
const { data, chunks } = unpackReport(files.report);

function createReplay(id: string, episode: number): Replay {
  const {
    module: { info, chunks: module },
    weights,
  } = data.players[id];
  const joinChunks = (parts: number[]) => Buffer.concat(parts.map((i) => chunks[i]));
  const instance = new ModuleInstance({ module: new WebAssembly.Module(joinChunks(module)), info });
  instance.weights.set(flattenWeights(info.weights, JSON.parse(joinChunks(weights).toString())));
  const task = Buffer.from(data.episodes[episode].state, "base64");
  return new Replay(
    instance,
    loadEnvironment("drift").schema,
    task,
    getTestEpisodeKey(instance, 0, episode),
  );
}

test("every iteration's player reproduces the returns behind that iteration's score", () => {
  for (const { index, score } of result.iterations) {
    const totals = Array.from(
      { length: TINY_SETTINGS.evalEpisodes },
      (_, i) => createReplay(`${index}.1`, i).seek(Infinity).total,
    );
    assert.is(totals.reduce((a, b) => a + b) / totals.length, score?.mean);
  }
});

test("a linear program's contributions add up to each value, and going back changes nothing", () => {
  const replay = createReplay("2.1", 0);
  const early = replay.seek(10);
  const { terms } = data.players["2.1"];
  assert.equal(
    terms.map(({ weight }) => weight),
    ["distance", "near0", "near1"],
  );
  for (const [i, { value }] of early.choices.entries()) {
    const gradients = replay.computeGradients(i);
    const products = terms
      .map(({ weight }) => gradients.get(weight))
      .map((each) => each.value * each.gradient);
    assert.ok(Math.abs(products.reduce((a, b) => a + b) - value) < 1e-4);
  }
  replay.seek(30);
  assert.equal(replay.seek(10), early);
});

test("the report measures the ablation losses that the records lack, and random play", () => {
  // Without its distance, the agent plays until the move limit of 500, and not 62 moves.
  assert.ok(data.players["2.1"].terms[0].ablationLoss.low > 200);
  assert.ok(data.randomPlay.score.high < -500);
});

test("the model's text is stored intact, and none of it is in the markup", () => {
  assert.equal([data.iterations[1].notes, data.cases[0].reason], [MARKUP, MARKUP]);
  assert.equal(data.iterations[0].suite?.failed, { "c1.2": "left" });
  const page = readFileSync(files.report, "utf8");
  assert.is(page.match(/<\/script/gi)?.length, 2);
  assert.not.match(page, /onerror/);
  // The bundled Markdown library has templates for links, which the page never calls.
  assert.not.match(page.split('<script type="module">')[0], /(src|href)="(?!data:)/);
});

test("the metrics have a row for each program, with text that no spreadsheet runs", () => {
  const rows = parse(readFileSync(csv), { columns: true });
  assert.equal(
    rows.map(({ status }) => status),
    ["ok", "ok", "invalid", "ok", "invalid"],
  );
  assert.is(Number(rows[3].score), result.iterations[2].score?.mean);
  assert.is(rows[3].total_tokens, "18000");
  assert.is(rows[1].origin, `'=1+1, "${MARKUP}"`);
  assert.match(readFileSync(curves, "utf8"), /^2\.1,w\.near1,,10000,-?[\d.]/m);
});

test("ChunkStore adds only the chunks in which a module differs from another", () => {
  const module = Buffer.concat(data.players["0.1"].module.chunks.map((i) => chunks[i]));
  const edited = Buffer.concat([
    module.subarray(0, 5000),
    Buffer.from("new"),
    module.subarray(5000),
  ]);
  const store = new ChunkStore();
  store.add(module);
  const previousCount = store.chunks.length;
  assert.equal(Buffer.concat(store.add(edited).map((i) => store.chunks[i])), edited);
  assert.ok(store.chunks.length - previousCount <= 2 && previousCount > 10);
});

test("the report and the metrics count the calls of an unfinished iteration, and say why the run stopped", async () => {
  const out = join(directory, "capped");
  const proposer = modelProposer("command:echo no program", { maxCalls: 2 });
  const { stopped, iterations } = await run({
    ...TINY_SETTINGS,
    iterations: 2,
    retries: 5,
    out,
    proposer,
  });
  const { data: capped } = unpackReport(join(out, "report.html"));
  assert.equal([iterations.length, capped.spend?.calls, capped.stopReason], [1, 2, stopped]);
  const [row] = parse(formatMetricsCsv(RunDirectory.open(out).readIterations(), capped), {
    columns: true,
  });
  assert.equal([row.total_calls, row.stopped, row.in_sample], ["2", stopped, "false"]);
});

test("a sweep on too few tasks to split reports training scores", async () => {
  const state = { agent: [0, 0], goal: [2, 2], obstacles: [] };
  writeFileSync(join(directory, "tasks.jsonl"), JSON.stringify(state));
  writeFileSync(join(directory, "value.vf"), "return w.distance * manhattan(agent, goal)");
  const path = join(directory, "sweep.toml");
  writeFileSync(
    path,
    `env = "drift:size=3,obstacles=0"
tasks = "tasks.jsonl"
program = "value.vf"
seeds = 1
frames = 1100
polish = false
eval-episodes = 5`,
  );
  const written = await sweep(path, { out: join(directory, "sweep"), threads: 1 });
  const page = readFileSync(written.report, "utf8");
  assert.match(page, />Training score<[\s\S]*>training score</);
  assert.not.match(page, /NaN|Infinity|>test score</);
  assert.is(parse(readFileSync(written.csv), { columns: true })[0].in_sample, "true");
});

test("a score with infinite or null bounds prints with no interval", () => {
  for (const [low, high] of [
    [-Infinity, Infinity],
    [null, null],
  ]) {
    assert.is(formatInterval({ low, high }), "-");
    assert.match(formatScore({ mean: 2, low, high }), /^2\.00 \(no interval/);
  }
  assert.is(formatInterval({ low: -1, high: 0 }), "-1.00 to 0");
});

test.run();
