// Complete sweeps on threads, at a tiny size.

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { resumeSweep, type SweepEvent, sweep } from "../../src/api/sweep.ts";
import { train } from "../../src/api/train.ts";
import { SweepDirectory } from "../../src/experiments/sweep/directory.ts";
import { summarizeRows } from "../../src/experiments/sweep/summary.ts";
import { PauseRun, type Proposer } from "../../src/loop/proposer.ts";
import { checkOutputs } from "../../src/store/outputs.ts";
import { runCli } from "../cli/support.ts";

const dir = mkdtempSync(join(tmpdir(), "twoloops-sweep-"));
const PROGRAM = readFileSync("examples/drift/function0.vf", "utf8");
const SMALL = { frames: 1500, seeds: 1, polish: false, evalEpisodes: 5, seedEpisodes: 2 };
const readTempFile = (...parts: string[]): string => readFileSync(join(dir, ...parts), "utf8");
const getRejectionText = (work: Promise<unknown>): Promise<string> =>
  work.then(() => "no error", String);

function writeSweepFile(text: string): string {
  const small = Object.entries(SMALL).map(([key, value]) => `${key} = ${value}\n`);
  writeFileSync(join(dir, "a.vf"), PROGRAM);
  writeFileSync(join(dir, "bad.vf"), "return <script>");
  writeFileSync(join(dir, "s.toml"), `program = "a.vf"\n${small.join("")}${text}`);
  return join(dir, "s.toml");
}

const MIXED = `seed = [4, 5, 6]
[variants."=plain"]
[variants.wild]
learning-rate = 1e36
[variants."<b>broken"]
program = "bad.vf"`;

test.after(() => rmSync(dir, { recursive: true }));

test("a cell equals the result of train, and a failure or divergence is its status", async () => {
  const { rows } = await sweep(writeSweepFile(MIXED), { out: join(dir, "complete"), threads: 1 });
  assert.equal(
    rows.map(({ statuses }) => statuses),
    [{ ok: 3 }, { diverged: 3 }, { failed: 3 }],
  );
  assert.equal([rows[1].score, rows[2].difference], [null, null]);
  const alone = await train(PROGRAM, { ...SMALL, seed: 5, threads: 1 });
  assert.equal(JSON.parse(readTempFile("complete", "cells", "1.json")).score, alone.score);
  assert.equal(JSON.parse(readTempFile("complete", "cells", "1.policy.json")), alone.policy);
});

test("names and errors stay text in the CSV and the report", () => {
  assert.match(readTempFile("complete", "results.csv"), "\n0,'=plain,a.vf,");
  assert.match(readTempFile("complete", "report.html"), "&#60;b&#62;broken");
  assert.not.match(readTempFile("complete", "report.html"), "<script");
});

test("a stopped sweep resumes from its directory alone, and plays each cell once", async () => {
  const [stop, out, cells] = [new AbortController(), join(dir, "resumed"), [] as number[]];
  const onProgress = (event: SweepEvent): void => {
    if (event.type === "cell" && cells.push(event.cell) === 2) stop.abort(new Error("enough"));
  };
  assert.match(
    await getRejectionText(
      sweep(writeSweepFile(MIXED), { out, threads: 1, signal: stop.signal, onProgress }),
    ),
    "enough",
  );
  assert.ok(cells.length < 9);
  for (const name of ["a.vf", "s.toml"]) rmSync(join(dir, name));
  await resumeSweep(out, { threads: 1, onProgress });
  assert.equal(cells.sort(), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
  for (const name of ["results.csv", "report.html"])
    assert.is(readTempFile("resumed", name), readTempFile("complete", name));
});

test("intervals are Student's over seeds, and differences pair the seeds that both rows have", () => {
  cpSync(join(dir, "complete"), join(dir, "edited"), { recursive: true });
  const directory = SweepDirectory.open(join(dir, "edited"));
  for (const [cell, mean] of [
    [0, 10],
    [1, 20],
    [2, 30],
    [3, 11],
    [5, 33],
    [7, 25],
  ])
    directory.saveResult(cell, {
      status: "ok",
      score: { mean, low: mean, high: mean },
      weights: 1,
    });
  const [first, second, third] = summarizeRows(directory);
  // Student's 97.5% points are 4.303 with two degrees of freedom and 12.706 with one.
  assert.is(first.score?.high?.toFixed(1), (20 + (4.303 * 10) / Math.sqrt(3)).toFixed(1));
  assert.is(second.difference?.low?.toFixed(1), (2 - 12.706).toFixed(1));
  assert.equal(third.difference, { mean: 5, low: null, high: null });
});

test("differences are from the first row that has a score", () => {
  const directory = SweepDirectory.open(join(dir, "edited"));
  for (const cell of [0, 1, 2]) directory.saveResult(cell, { status: "failed", reason: "" });
  directory.saveResult(6, { status: "ok", score: { mean: 15, low: 15, high: 15 }, weights: 1 });
  const rows = summarizeRows(directory);
  assert.equal(
    rows.map(({ baseline, difference }) => [baseline, difference?.mean]),
    [
      [1, undefined],
      [1, undefined],
      [1, 4],
    ],
  );
});

test("a directory of a later format, or one in use, is rejected", async () => {
  const out = join(dir, "edited");
  const record = JSON.parse(readTempFile("edited", "run.json"));
  const resumeSweepCopy = () => getRejectionText(resumeSweep(out, { threads: 1 }));
  assert.match(
    await SweepDirectory.open(out).runDirectory.withLock(resumeSweepCopy),
    "another process",
  );
  assert.is(await resumeSweepCopy(), "no error");
  for (const [change, expected] of [
    [{ format: 3 }, "has format 3"],
    [{ worlds: {} }, "lacks an environment"],
  ] as const) {
    writeFileSync(join(out, "run.json"), JSON.stringify({ ...record, ...change }));
    assert.match(await getRejectionText(resumeSweep(out)), expected);
  }
});

test("a model comes only from the caller, and a run that it pauses resumes later", async () => {
  const [file, out] = [writeSweepFile('proposer = "model"\niterations = 1'), join(dir, "runs")];
  assert.match(await getRejectionText(sweep(file, { out })), "only the command line can name one");
  const createOptions = (propose: Proposer["propose"]) => ({
    threads: 1,
    proposers: { model: { name: "mine", propose } },
  });
  const paused = await sweep(file, {
    out,
    ...createOptions(() => Promise.reject(new PauseRun("met its cap"))),
  });
  assert.equal([paused.rows[0].statuses, paused.rows[0].score], [{ paused: 1 }, null]);
  const first = readTempFile("runs", "cells", "0", "iterations", "000", "iteration.json");
  const { rows } = await resumeSweep(
    out,
    createOptions(() => ({ candidates: [] })),
  );
  assert.equal(rows[0].statuses, { ok: 1 });
  assert.is(readTempFile("runs", "cells", "0", "iterations", "000", "iteration.json"), first);
});

test("a cell runs a converging proposer past the default iteration count, as run does", async () => {
  let lastIteration = 0;
  const model: Proposer = {
    name: "mine",
    converges: true,
    propose({ iteration }) {
      lastIteration = iteration;
      return { candidates: [PROGRAM], stop: iteration === 7 ? "converged" : undefined };
    },
  };
  const options = { out: join(dir, "converging"), threads: 1, proposers: { model } };
  await sweep(writeSweepFile('proposer = "model"'), options);
  assert.is(lastIteration, 7);
});

test("a row reports a training score unless test-tasks or a split holds tasks out", async () => {
  const formatTask = (row) =>
    JSON.stringify({ agent: [row, 0], goal: [3, 3], obstacles: [[0, 3]] });
  writeFileSync(join(dir, "few.jsonl"), [0, 1].map(formatTask).join("\n"));
  writeFileSync(join(dir, "test.jsonl"), formatTask(2));
  const variants = '[variants.few]\n[variants.held-out]\ntest-tasks = "test.jsonl"';
  const file = writeSweepFile(`env = "drift:size=4,obstacles=1"\ntasks = "few.jsonl"\n${variants}`);
  const { rows, report } = await sweep(file, { out: join(dir, "tasks"), threads: 1 });
  assert.equal(
    rows.map(({ statuses, inSample, baseline }) => [statuses.ok, inSample, baseline]),
    [
      [1, true, 0],
      [1, false, 1],
    ],
  );
  assert.not.throws(() => checkOutputs({ report }, {}));
  assert.match(
    (await runCli("resume", join(dir, "tasks"), "--threads=1")).stdout,
    /^few .*\(training\).*\nheld-out(?!.*training)/m,
  );
});

test.run();
