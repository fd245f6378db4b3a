import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { bench } from "../../src/api/bench.ts";
import { compare } from "../../src/api/compare.ts";
import { readPolicyOrRun } from "../../src/api/files.ts";
import { readConfig, readProgram } from "../../src/api/options.ts";
import { getCommandFlags, getCommandName } from "../../src/cli/command.ts";
import { COMMANDS } from "../../src/cli/commands/index.ts";
import { createUsageError } from "../../src/cli/usage.ts";
import { check, evaluate, featureReader, readPolicy, run, train } from "../../src/index.ts";
import {
  getErrorText,
  MAIN_PATH,
  runCli,
  spawnCli,
  tempDirectory,
  writeTempFile,
} from "./support.ts";

const getExamplePath = (number) => `examples/drift/function${number}.vf`;
const readExample = (number) => readFileSync(getExamplePath(number), "utf8");

test("train saves a policy that eval scores the same, with flags over the config file", async () => {
  // This also caches the module, which saves the child processes from loading the compiler.
  const expected = await train(readExample(3), {
    ...{ env: "drift:size=8", frames: 2000, seeds: 2, polishFrames: 2e4 },
    ...{ evalEpisodes: 50, threads: 1 },
  });
  const config = writeTempFile(
    "c.toml",
    '\uFEFF# Small.\r\nEnv = "drift:size=8"\r\n[learning]\r\nFrames = 2_000\r\nseeds = 5\r\neval_episodes = 50\r\n',
  );
  const out = join(tempDirectory, "policy.json");
  const trained = JSON.parse(
    spawnCli(
      "train",
      getExamplePath(3),
      "--config",
      config,
      "--seeds",
      "2",
      "--polish-frames=2e4",
      "--out",
      out,
      "--json",
    ).stdout,
  );
  assert.equal(
    [trained.seeds.length, trained.policy.env, trained.polish.after],
    [2, "drift:size=8", trained.score],
  );
  assert.equal(trained.policy.weights, expected.policy.weights);
  assert.ok(trained.frames > 1e4, "frames includes those of weight optimisation");
  assert.equal(
    JSON.parse((await runCli("eval", out, "--episodes", "50", "--json")).stdout).score,
    trained.score,
  );
});

test("invalid arguments exit 2, with the nearest valid name", async () => {
  for (const [args, expected] of [
    [["train", getExamplePath(3), "--framez", "3"], /no flag --framez.*did you mean --frames/s],
    [["trian"], /did you mean "train"/],
    [["train", getExamplePath(3), "--frames", "many"], /--frames cannot be "many".*an integer/s],
  ]) {
    const { status, stdout, stderr } = await runCli(...args);
    assert.equal([status, stdout], [2, ""]);
    assert.match(stderr, expected);
  }
  const { status, stdout, stderr } = spawnCli(
    "check",
    writeTempFile("bad.vf", "const a = agnet.row\nreturn w.x * a + \x1b[2J"),
    "--json",
  );
  assert.equal([status, JSON.parse(stdout).errors[0].line], [2, 2]);
  assert.not.match(stderr, "\x1b");
});

test("a usage error quotes the argument as it was typed", () => {
  for (const [line, parserMessage, expected] of [
    ["meta --no-polish", "Unknown argument: polish", "meta has no flag --no-polish"],
    ["run --no-polsh", "Unknown argument: polsh", "did you mean --no-polish?"],
    ["run -x", "Unknown argument: x", "run has no flag -x\n"],
    ["run --key=secret", "Unknown argument: key", "run has no flag --key\n"],
    ["run a.vf", "Unknown argument: a.vf", "did you mean --start a.vf?"],
    ["run redis://:secret@h", "Unknown argument: redis://:secret@h", "--queue redis://...?"],
    ["train", "Not enough non-option arguments: got 0, need at least 1", "train needs <file>"],
  ]) {
    const { message, help } = createUsageError(parserMessage, line.split(" "));
    assert.match(`${message}\n${help}`, expected);
  }
});

test("a run continues when standard error is closed", async () => {
  const tiny = ["--iterations=0", "--frames=1500", "--seeds=1", "--no-polish", "--threads=1"];
  const expected = await run({
    ...{ iterations: 0, frames: 1500, seeds: 1, polish: false, threads: 1 },
    ...{ evalEpisodes: 5, out: join(tempDirectory, "read") },
  });
  const words = ["run", ...tiny, "--eval-episodes=5", "--out", join(tempDirectory, "unread")];
  const child = spawn(process.execPath, [MAIN_PATH, ...words], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  child.stderr.destroy();
  assert.equal(await once(child, "exit"), [0, null]);
  const { env, weights } = readPolicyOrRun(join(tempDirectory, "unread"));
  assert.equal([env, weights], ["drift", expected.policy.weights]);
});

test("a closed standard output leaves the exit code unchanged", async () => {
  for (const [args, expected] of [
    [["check", writeTempFile("invalid.vf", "return nothing"), "--json"], 2],
    [["env", "list"], 0],
  ]) {
    const child = spawn(process.execPath, [MAIN_PATH, ...args], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    child.stdout.destroy();
    assert.equal(await once(child, "exit"), [expected, null]);
  }
});

test("--json escapes every control character, in results and in errors", async () => {
  const name = "a\x1b\x7f\x9b\u202e\u2066\u2028b";
  for (const [args, key] of [
    [["env", "new", join(tempDirectory, name)], "env"],
    [["eval", name], "error"],
  ]) {
    const { stdout } = await runCli(...args, "--json");
    assert.match(stdout, /^[ -~]+\n$/);
    assert.match(JSON.parse(stdout)[key], name);
  }
});

test("paths in a config file are relative to that file", () => {
  const readOptions = (text) => readConfig(writeTempFile("nested/c.toml", text));
  assert.equal(
    readOptions('env = "./game:size=3"\ntasks = "../a"\ntest-tasks = "b"\nexclude = "/c"'),
    {
      env: join(tempDirectory, "nested/game:size=3"),
      tasks: join(tempDirectory, "a"),
      testTasks: join(tempDirectory, "nested/b"),
      exclude: "/c",
    },
  );
  assert.equal(readOptions('env = "drift:size=8"'), { env: "drift:size=8" });
});

test("UTF-16 with a byte-order mark is read in either byte order", async () => {
  const encode = () => Buffer.from("\uFEFF// größe\r\nreturn 0", "utf16le");
  for (const bytes of [encode(), encode().swap16()])
    assert.is(readProgram(writeTempFile("wide.vf", bytes)).text, "// größe\nreturn 0");
  const unmarked = writeTempFile("wide.vf", encode().subarray(2));
  assert.match(await getErrorText(() => readProgram(unmarked)), "save it as UTF-8");
});

test("only the commands that split their tasks take --test-tasks", () => {
  assert.equal(
    COMMANDS.filter((command) => "test-tasks" in getCommandFlags(command)).map(getCommandName),
    ["run", "train", "compare", "meta", "studies", "trials", "env serve"],
  );
});

test("trials reads a .vf policy's Gymnasium environment with the interpreter of --python", async () => {
  const program = writeTempFile("gym.vf", "return 0");
  const python = join(tempDirectory, "missing-python");
  const { stderr } = await runCli(
    "trials",
    "--policy",
    program,
    "--env=gym:Any-v0",
    "--python",
    python,
  );
  assert.match(stderr, `cannot start ${python}`);
});

test("a file of the wrong kind is named", async () => {
  const program = writeTempFile("mine.vf", "return w.a * agent.row");
  for (const [work, expected] of [
    [() => readPolicyOrRun(program), /is a program.*twoloops train/s],
    [() => readProgram("best.policy.json"), /not a program/],
  ]) {
    assert.match(await getErrorText(work), expected);
  }
});

test("an unknown environment, parameter or setting is named", async () => {
  assert.match(
    await getErrorText(() => check("return 0", { env: "drfit" })),
    /did you mean "drift"/,
  );
  assert.match(
    await getErrorText(() => check("return 0", { env: "drift:sise=4" })),
    /did you mean "size"/,
  );
  assert.match(
    await getErrorText(() => check("return 0", { env: "drift:size=300" })),
    /from 2 to 256/,
  );
  assert.match(
    await getErrorText(() => readConfig(writeTempFile("a.toml", "learning-rat = 1"))),
    /a.toml: learning-rat.*learning-rate/s,
  );
  assert.match(
    await getErrorText(() => readConfig(writeTempFile("b.toml", 'llm = "command:true"'))),
    /cannot be set in a file/,
  );
});

test("a TOML table as the value of a setting is rejected with its key", async () => {
  for (const [text, expected] of [
    ["[learning.td]\nx = 1", /td cannot be \{"x":1\}.*online, replay/s],
    ["exclude-inputs = [{ x = 1 }]", /exclude-inputs cannot be \[\{"x":1\}\]/],
  ])
    assert.match(await getErrorText(() => readConfig(writeTempFile("d.toml", text))), expected);
});

test("a corrupt policy is rejected with its cause", async () => {
  const validPolicy = {
    format: 1,
    env: "drift",
    source: "return w.d * manhattan(agent, goal)",
    weights: { d: -1 },
    lookahead: 1,
  };
  const evaluateFile = (policy) =>
    evaluate(
      readPolicy(
        writeTempFile("p.json", typeof policy === "string" ? policy : JSON.stringify(policy)),
      ),
      { episodes: 20, threads: 1 },
    );
  assert.is((await evaluateFile(validPolicy)).moves, 62);
  for (const [policy, expected] of [
    [JSON.stringify(validPolicy).slice(0, 40), /not valid JSON/],
    [{ ...validPolicy, source: undefined }, /source is missing/],
    [{ ...validPolicy, weights: {} }, /no weight for w.d/],
    [{ ...validPolicy, weights: { d: "1" } }, /finite number/],
    [{ ...validPolicy, weights: { d: [1] } }, /not nested as the program/],
    [{ ...validPolicy, format: 2 }, /upgrade/],
  ]) {
    assert.match(await getErrorText(() => evaluateFile(policy)), expected);
  }
  assert.match(
    await getErrorText(() => evaluate(validPolicy, { env: "sokoban", threads: 1 })),
    /made for drift, and does not fit sokoban/,
  );
});

test("a runtime check that only play can fail is run before training, and divergence is reported", async () => {
  const { errors } = await check("return w.a / manhattan(agent, goal)", { threads: 1 });
  assert.equal(
    errors.map(({ code, column }) => [code, column]),
    [["division-by-zero", 8]],
  );
  assert.match(
    await getErrorText(() =>
      train(readExample(0), { learningRate: 1e36, frames: 1500, seeds: 1, threads: 1 }),
    ),
    /training diverged/,
  );
});

test("features reads states, with or without `before`", async () => {
  const read = await featureReader(
    "const moved = before.agent.col - agent.col\nconst on = same(obstacles[0], agent)\nconst third = goal.row / 3 + action\nreturn w.a * moved",
    { env: "drift:obstacles=1" },
  );
  const state = { agent: [2, 3], goal: [1, 31], obstacles: [[2, 3]] };
  assert.equal(read(state), { moved: 0, on: 1, third: 1 / 3 });
  assert.equal(read({ ...state, action: 2, before: { ...state, agent: [2, 4] } }), {
    moved: 1,
    on: 1,
    third: 1 / 3 + 2,
  });
  assert.throws(() => read({ ...state, agent: [2, 32] }), /column of agent is 32/);
});

test("compare ranks the article's function 4 above its function 3, and calls equals a tie", async () => {
  const options = { seeds: 2, polish: false, episodes: 1500, threads: 1 };
  const { ranking, verdict } = await compare([getExamplePath(3), getExamplePath(4)], options);
  assert.equal(
    ranking.map(({ name, verdict }) => [name, verdict]),
    [
      [getExamplePath(4), "best"],
      [getExamplePath(3), "worse"],
    ],
  );
  assert.match(verdict, /function4.vf is better/);
  assert.match(
    (
      await compare([getExamplePath(3), writeTempFile("copy.vf", readExample(3))], {
        ...options,
        episodes: 50,
      })
    ).verdict,
    /cannot tell/,
  );
});

test("bench measures the workloads that it is asked for", async () => {
  const measured = await bench(readExample(3), {
    workloads: ["features", "default"],
    seconds: 0.01,
    frames: 2000,
    threads: 1,
  });
  assert.equal(
    measured.map(({ workload, framesPerSecond }) => [workload, framesPerSecond > 0]),
    [
      ["features", true],
      ["default", true],
    ],
  );
});

test("the article's loop on function 3 ends where the reference implementation does", async () => {
  const { seeds } = await train(readExample(3), { preset: "article", seeds: 9, threads: 1 });
  const getMedian = (read) => seeds.map(read).sort((a, b) => a - b)[4];
  for (const [value, low, high] of [
    [getMedian((seed) => seed.lastTen), -186, -110],
    [getMedian((seed) => seed.episodes), 159, 166],
    [getMedian((seed) => seed.greedy), -134, -113],
    [getMedian((seed) => seed.weights.hit), -26.6, -22],
  ]) {
    assert.ok(value >= low && value <= high, `${value} is outside ${low} to ${high}`);
  }
});

test.run();
