import { cpSync, existsSync, linkSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, compileToJs, report, resume, run } from "../../src/index.ts";
import { checkOutputs } from "../../src/store/outputs.ts";
import { RunDirectory } from "../../src/store/run-directory.ts";
import { getErrorText, runCli, tempDirectory, writeTempFile } from "../cli/support.ts";

const getPath = (...parts) => join(tempDirectory, ...parts);
const assertRejected = async (outputs, context, expected) =>
  assert.match(await getErrorText(() => checkOutputs(outputs, context)), expected);

const runPath = getPath("run");
const { policy } = await run({
  ...{ env: "drift:size=8", iterations: 0, frames: 1500, seeds: 1, polish: false },
  ...{ evalEpisodes: 5, raceFrames: 2000, threads: 1, out: runPath },
});
const policyText = readFileSync(join(runPath, "best.policy.json"), "utf8");

test("an output never replaces an input under any name, even with force", async () => {
  const input = writeTempFile("inputs/policy.json", policyText);
  symlinkSync(input, getPath("symbolic.json"));
  linkSync(input, getPath("hard.json"));
  symlinkSync(getPath("inputs"), getPath("linked"));
  const names = ["inputs/policy.json", "symbolic.json", "hard.json", "linked/policy.json"];
  const contexts = [
    ...["tasks", "testTasks", "exclude"].flatMap((key) => [
      { [key]: input },
      { [key]: getPath("inputs") },
    ]),
    { inputFiles: [undefined, getPath("symbolic.json")] },
  ];
  for (const name of names) {
    for (const context of contexts)
      await assertRejected(
        { policy: getPath(name) },
        { ...context, force: true },
        "it is the input",
      );
  }
  const rules = writeTempFile("game/rules.ts", "// rules");
  await assertRejected(
    { js: rules },
    { env: `${getPath("game")}:size=3`, force: true },
    "it is the input",
  );
});

test("a new file is rejected in a task directory, and accepted in an environment's", async () => {
  const outputs = { policy: getPath("linked", "new", "policy.json") };
  await assertRejected(outputs, { tasks: getPath("inputs") }, "inside the task directory");
  assert.not.throws(() => checkOutputs(outputs, { tasks: getPath("inputs"), force: true }));
  assert.not.throws(() =>
    checkOutputs({ policy: getPath("game", "p.json") }, { env: getPath("game") }),
  );
});

test("two outputs cannot share a path, also through a link", () =>
  assertRejected(
    { metrics: getPath("inputs", "a.csv"), curves: getPath("linked", "a.csv") },
    {},
    "two outputs",
  ));

test("a run's own files are not replaced, though they are outputs of the same kind", async () => {
  for (const name of [
    "best.policy.json",
    "iterations/000/program.policy.json",
    "iterations/001/iteration.json",
  ]) {
    const path = join(runPath, name);
    await assertRejected({ policy: path }, {}, "belongs to the run");
    const text = await getErrorText(() => report(runPath, { csv: path, force: true }));
    assert.match(text, "belongs to the run");
  }
  assert.is(readFileSync(join(runPath, "best.policy.json"), "utf8"), policyText);
  await assertRejected(
    { calls: getPath("new", "run.json") },
    { runDirectory: getPath("new") },
    "belongs to the run",
  );
});

test("each output may replace an earlier one of its kind, and no other file without force", async () => {
  const { wasm, loader } = await compile(policy, { threads: 1 });
  const paths = {
    metrics: join(runPath, "metrics.csv"),
    curves: getPath("curves.csv"),
    gif: getPath("episode.gif"),
  };
  await report(runPath, { csv: paths.metrics, curves: paths.curves, threads: 1 });
  assert.is(
    (await runCli("watch", runPath, "--gif", paths.gif, "--moves=2", "--threads=1")).status,
    0,
  );
  const earlierOutputs = {
    ...paths,
    policy: writeTempFile("earlier.json", policyText),
    report: writeTempFile("earlier.html", readFileSync(join(runPath, "report.html"))),
    wasm: writeTempFile("agent.wasm", wasm),
    js: writeTempFile("value.js", await compileToJs(policy, { threads: 1 })),
    loader: writeTempFile("agent.loader.mjs", loader.code),
  };
  const declarations = writeTempFile("agent.loader.d.mts", loader.types);
  assert.not.throws(() =>
    checkOutputs({ ...earlierOutputs, declarations }, { runDirectory: runPath }),
  );
  const userFiles = [
    writeTempFile("package.json", '{"format": 1, "name": "mine"}'),
    writeTempFile("index.html", "<!doctype html>\n<title>Notes on twoloops</title>"),
    writeTempFile("main.js", 'import { value } from "./value.js"; // written by twoloops export'),
    writeTempFile("other.wasm", Buffer.from("0061736d01000000", "hex")),
    writeTempFile("other.gif", "GIF89a".padEnd(64, "x")),
  ];
  for (const [kind, ownPath] of Object.entries(earlierOutputs)) {
    for (const path of [...userFiles, ...Object.values(earlierOutputs)]) {
      if (path === ownPath) continue;
      await assertRejected({ [kind]: path }, {}, /is not an earlier .*--force/s);
      assert.not.throws(() => checkOutputs({ [kind]: path }, { force: true }));
    }
  }
});

test("every command that writes checks its outputs first, and --force overrides the check", async () => {
  const program = writeTempFile("mine.vf", "return w.a");
  const config = writeTempFile("config.toml", "seed = 1");
  const [notes, loaderPath] = [
    writeTempFile("notes.js", "mine"),
    writeTempFile("b.loader.mjs", "mine"),
  ];
  for (const [args, expected] of [
    [["train", program, "--config", config, "--out", config, "--force"], "it is the input"],
    [["meta", program, "--test-tasks", notes, "--out", notes, "--force"], "it is the input"],
    [["export", runPath, "--out", getPath("b.wasm")], loaderPath],
    [["watch", runPath, "--gif", join(runPath, "best.vf"), "--force"], "belongs to the run"],
    [["report", runPath, "--curves", notes], "not an earlier curves"],
    [["trials", "--llm", "command:true", "--export", notes], "not an earlier calls"],
  ]) {
    const { status, stderr } = await runCli(...args);
    assert.is(status, 2, stderr);
    assert.match(stderr, expected);
  }
  assert.equal([readFileSync(notes, "utf8"), existsSync(getPath("b.wasm"))], ["mine", false]);
  assert.is((await runCli("export", runPath, "--out", notes, "--force", "--threads=1")).status, 0);
  assert.match(readFileSync(notes, "utf8"), "export function value");
});

test("resume does not write through a symbolic link in a run directory", async () => {
  const [copy, target] = [getPath("copy"), writeTempFile("thesis.txt", "mine")];
  cpSync(runPath, copy, { recursive: true });
  rmSync(join(copy, "report.html"));
  symlinkSync(target, join(copy, "report.html"));
  assert.match(await getErrorText(() => resume(copy, { threads: 1 })), "symbolic link");
  assert.is(readFileSync(target, "utf8"), "mine");
});

test("a run stores why it stopped", async () => {
  const readStopReason = () => RunDirectory.open(runPath).readStopReason();
  assert.is(readStopReason(), "finished 0 iterations");
  const controller = new AbortController();
  const onProgress = () => {
    assert.is(readStopReason(), undefined);
    controller.abort(new Error("stop"));
  };
  const options = { iterations: 1, threads: 1, signal: controller.signal, onProgress };
  assert.is(await resume(runPath, options).catch(({ message }) => message), "stop");
  assert.is(readStopReason(), "was interrupted");
});

test.run();
