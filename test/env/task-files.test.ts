import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openContext, openPolicyContext } from "../../src/api/context.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { readColumn } from "../../src/env/states.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { loadTasks } from "../support/tasks.ts";
import { decodeAllFields, splitStates, tempDirectory, writeTempFile } from "./fixtures.ts";

const loadText = (env: string, text: string, inherited = false) =>
  loadTasks(loadEnvironment(env), { tasks: writeTempFile("tasks.txt", text) }, inherited);

const LEVEL = "  ####\n###  #\n#@$. #\n######";
const WIDE = "#########\n#@ $$*..#\n#########";

test("a level is the same however it is saved", () => {
  const plain = loadText("sokoban", LEVEL);
  assert.is(plain.env.spec, "sokoban:rows=4,boxes=1");
  const styles = [
    `\uFEFF${LEVEL.replaceAll("\n", "\r\n")}\r\n`,
    LEVEL.replaceAll(" ", "-"),
    LEVEL.replaceAll(" ", "_"),
    LEVEL.replaceAll(" ", "\u00a0"),
    LEVEL.replace(/^/gm, "    ").replace(/$/gm, " \t"),
    "2-4#\n3#2-#\n#@$.-#\n6#",
    "2-4#|3#2-#|#pb.-#|3(2#)",
    `My levels\n=========\n-----\n# first ones\n#1\n${LEVEL}\nTitle: One\nAuthor: A. N. Other\nSolution: 2r(lu)R`,
    `${LEVEL} ; the end\nComment:\n#####\n#@$.#\nComment-End:\n`,
  ];
  for (const style of styles) assert.equal(loadText("sokoban", style).tasks, plain.tasks, style);
});

test("titles come from before or after a board", () => {
  const text = `; First\n\n${LEVEL}\n\nTitle: Second\n${LEVEL}\n\n${LEVEL}\nTitle: Third\nFourth\n${LEVEL}\n\n${LEVEL}`;
  assert.equal(loadText("sokoban", text).taskTitles, [
    "First",
    "Second",
    "Third",
    "Fourth",
    "level 5",
  ]);
});

test("an invalid level is reported with its line and cause", () => {
  const cases: [string, RegExp][] = [
    ["#####\n# $.#\n#####", /:6: level 2 has no player/],
    ["######\n#@$.@#\n######", /:7: .* 2 players/],
    ["######\n#@$$.#\n######", /2 boxes but 1 target/],
    ["#####\n#@$.\n#####", /:7: .* gap in its outer wall/],
    ["######\n#@$x.#\n######", /:7: .* the character "x"/],
    ["######\n#@$\t.#\n######", /a tab/],
    ["######\n#@$#.#\n######", /target that is walled off/],
    ["####\n#@*#\n####", /solved already/],
    ["#######\n#@$$..#\n#######", /no move/],
    ["5#|#@$.#|5# The second", /:6: .* the character "T"/],
    ["5#|(#@$.#|5#", /malformed run length/],
  ];
  for (const [level, cause] of cases)
    assert.throws(() => loadText("sokoban", `${LEVEL}\n\n${level}`), cause);
  const two = `${cases[0][0]}\n\n${LEVEL}\n\n${cases[2][0]}`;
  assert.throws(() => loadText("sokoban", two), /2 of 3 tasks are invalid\n.*:1: .*\n.*:10: /);
  assert.throws(() => loadText("sokoban", "no levels here"), /holds no tasks/);
});

test("tasks set the parameters that the user has not set", () => {
  const both = `${LEVEL}\n\n${WIDE}`;
  const getSize = (env: string, inherited = false): string => {
    const { rows, cols, boxes } = loadText(env, both, inherited).env.parameters;
    return `${rows}x${cols}, ${boxes}`;
  };
  assert.is(getSize("sokoban"), "4x9, 3");
  assert.is(getSize("sokoban:size=10"), "10x10, 3");
  assert.is(getSize("sokoban:size=7,boxes=2", true), "7x9, 3");
  assert.throws(() => loadText("sokoban:size=7", WIDE), /:1: this task needs cols=9/);
  assert.is(loadText("sokoban", `64#|#@$.59-#|${"#62-#|".repeat(61)}64#`).env.parameters.rows, 64);
});

test("a directory supplies the tasks of its files, and exclude removes some", () => {
  mkdirSync(join(tempDirectory, "set"));
  writeTempFile("set/a.xsb", LEVEL);
  writeTempFile("set/b.SOK", "#####\n#@$.#\n#####");
  writeTempFile("set/README.txt", "Two levels");
  const [env, tasks] = [loadEnvironment("sokoban"), join(tempDirectory, "set")];
  assert.is(loadTasks(env, { tasks }).taskTitles?.length, 2);
  assert.is(loadTasks(env, { tasks, exclude: join(tasks, "a.xsb") }).taskTitles?.length, 1);
  assert.throws(() => loadTasks(env, { tasks, exclude: tasks }), /every task/);
});

const formatBoard = (rows: number, mines: string, open: string): string =>
  `{"rows":${rows},"cols":3,"mines":${mines},"open":${open}}`;

test("Minesweeper boards are opened, padded, and excluded by their mines", () => {
  const text = `${formatBoard(2, "[[0,0]]", "[0,2]")}\r\n\r\n${formatBoard(3, "[[0,0],[2,2]]", "[1,1]")}`;
  const { env, tasks } = loadText("minesweeper", text);
  assert.is(env.spec, "minesweeper:rows=3,cols=3,mines=2");
  const first = decodeAllFields<{ board: number[][]; mineCount: number }>(
    env,
    splitStates(env, tasks)[0],
  );
  assert.equal([first.board.join(" "), first.mineCount], ["9,1,0 9,1,0 11,11,11", 1]);
  const exclude = writeTempFile("out.jsonl", formatBoard(3, "[[2,2],[0,0]]", "[0,1]"));
  assert.is(
    loadTasks(env, { tasks: writeTempFile("in.jsonl", text), exclude }).taskTitles?.length,
    1,
  );
});

test("an invalid board is reported with its line and cause", () => {
  const cases: [string, RegExp][] = [
    [formatBoard(3, "[[3,0]]", "[0,0]"), /:2: \[3,0\] is off/],
    [formatBoard(3, "[[0,0]]", "[0,0]"), /on a mine/],
    [formatBoard(3, "[[0,0],[0,0]]", "[1,1]"), /twice/],
    [formatBoard(3, "[[0,0]]", "[2,2]"), /clears the entire board/],
    [formatBoard(0, "[[0,0]]", "[2,2]"), /rows/],
    ['{"rows":3', /:2 is not valid JSON/],
  ];
  for (const [text, cause] of cases)
    assert.throws(() => loadText("minesweeper", `\n${text}`), cause);
});

test("any other environment takes states, which set its sizes", () => {
  const state = '{"agent":[0,0],"goal":[3,3],"obstacles":[[1,2],[2,0]],"size":4}';
  assert.is(loadText("drift", state).env.spec, "drift:size=4,obstacles=2");
  assert.throws(
    () => loadText("drift", `${state}\n${state.replace("[0,0]", "[4,0]")}`),
    /:2: the row of agent is 4/,
  );
  assert.throws(() => loadText("drift", state.replace('"goal":[3,3],', "")), /:1: goal is missing/);
  const withKey = (pair: string) => () => loadText("drift", state.replace("{", `{${pair},`));
  assert.throws(withKey('"movesLeft":0'), /:1: this state has no moves left/);
  assert.throws(withKey('"won":"false"'), /:1: won is "false"/);
  assert.throws(withKey('"reward":null'), /:1: reward is null/);
  assert.throws(withKey(`"reward":${"[".repeat(50_000)}${"]".repeat(50_000)}`), /reward is \[\[/);
});

const SMALLEST = "5#|#@$.#|5#\n\n";
const LARGEST = "64#|#@$.59-#|61(#62-#|)64#\n\n";

test("a file that is far too large or invalid is rejected before its end is read", () => {
  assert.throws(() => loadText("sokoban", "#@\n\n".repeat(100_000)), /over 10 tasks are invalid/);
  const state = '{"agent":[0,0],"goal":[3,3],"obstacles":[],"size":4}\n';
  const manifest = readFileSync("examples/drift/env.toml", "utf8").replace(
    "[fields]",
    '[fields]\ntrail = { type = "list", length = 16000, transient = true, of = { type = "point", rows = 999, cols = 999 } }',
  );
  const tasks = writeTempFile("many.jsonl", `${state.repeat(5000)}{`);
  assert.throws(
    () => loadTasks(createInlineEnvironment(manifest, ""), { tasks }),
    /:\d+: at this size, only 2\d{3} tasks fit/,
  );
});

test("each task has the move limit of its own size, unless steps is set", () => {
  const listMoveLimits = (spec: string, inherited = false): number[] => {
    const { env, tasks } = loadText(spec, `${LEVEL}\n\n${WIDE}`, inherited);
    return splitStates(env, tasks).map((state) => readColumn(state, env.schema.header.movesLeft));
  };
  assert.equal(listMoveLimits("sokoban"), [21, 3 * 9 * 3]);
  assert.equal(listMoveLimits("sokoban:size=12", true), [21, 3 * 9 * 3]);
  assert.equal(listMoveLimits("sokoban:steps=50"), [50, 50]);
});

test("a task that is too large is skipped and counted, and the others are played", () => {
  for (const [spec, text, skipped, taskCount] of [
    [
      "sokoban",
      `65#|#@$.60-#|65#\n\n${SMALLEST}999999999(9999#)|#@$.#`,
      { "larger than 64 x 64": 2 },
      1,
    ],
    [
      "minesweeper",
      `${formatBoard(65, "[[0,0]]", "[1,1]")}\n${formatBoard(3, "[[0,0]]", "[1,1]")}`,
      { "larger than 64 x 64": 1 },
      1,
    ],
    ["sokoban:size=7", `${WIDE}\n\n${LEVEL}`, { "larger than sokoban:size=7": 1 }, 1],
    ["sokoban", LARGEST + SMALLEST.repeat(33_000), { "too large to pad the others to": 1 }, 33_000],
  ]) {
    const problem = loadText(spec, text);
    assert.equal([problem.skipped, problem.taskTitles.length], [skipped, taskCount]);
  }
  assert.throws(
    () => loadText("sokoban", "65#|#@$.60-#|65#"),
    /every task .* 1 larger than 64 x 64/,
  );
});

test("a level that is too large for the program, or for a policy's table, is skipped", async () => {
  const crowded = `64#|#@20($.)21-#|61(#62-#|)64#\n\n`;
  const tasks = writeTempFile("costly.xsb", `${crowded}${WIDE}\n\n${SMALLEST}`);
  const program = { name: "pushes.vf", text: readFileSync("examples/sokoban/pushes.vf", "utf8") };
  await using training = openContext({ env: "sokoban", tasks, threads: 1 }, [program]);
  assert.equal(
    [training.problem.skipped, training.problem.env.spec],
    [{ "too large for the program": 1 }, "sokoban:rows=3,cols=9,boxes=3"],
  );
  for (const [source, weights, skippedCount] of [
    [program.text, {}, 1],
    ["return w.column[player.col]", { column: [1, 2, 3, 4, 5, 6] }, 2],
  ]) {
    const policy = { format: 1, env: "sokoban", source, weights, lookahead: 1 };
    await using playing = openPolicyContext(policy, { tasks, threads: 1 });
    assert.equal(playing.problem.skipped, { "too large for the program": skippedCount });
  }
});

test.run();
