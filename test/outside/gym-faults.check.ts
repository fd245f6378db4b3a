// Gymnasium environments that fail during play: each gets an error that names the cause, and leaves no
// process. It needs python3 and no package.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { evaluate } from "../../src/index.ts";
import { getErrorText, MAIN_PATH, spawnCli, tempDirectory } from "../cli/support.ts";
import { SIGNS } from "../gym/support.ts";

function playRandomly(env, options = {}) {
  return evaluate("random", { env, episodes: 30, threads: 1, ...options });
}

function readPids(path) {
  return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
}

/** A killed process may briefly remain a zombie. */
function listRunning(pids) {
  const { stdout } = spawnSync("ps", ["-o", "stat=,args=", "-p", pids.join()], {
    encoding: "utf8",
  });
  return stdout.split("\n").filter((line) => /^\s*[^Z\s]/.test(line));
}

async function waitUntil(isDone) {
  for (let i = 0; i < 600 && !isDone(); i++) await sleep(50);
  assert.ok(isDone());
}

for (const [fault, expected] of [
  ["exception", /Traceback.*envs.py", line \d+, in step.*ValueError: the valve is stuck/s],
  [
    "sleep",
    /did not return within 1 seconds\nTraceback.*in step\n.*in inject_fault\n.*--python-timeout/s,
  ],
  ["native", /did not return within 1 seconds\nTraceback.*in inject_fault/s],
  ["crash", /ended: Fatal Python error: Segmentation fault\nTraceback.*in inject_fault/s],
  ["exit", /ended: it exited or was killed/],
  ["nan", /an observation whose obs1 is NaN from step \d+ after reset\(seed=\d+\)/],
  ["reward", /a reward of Infinity from step \d+/],
  ["short", /the flat observation \[0\]\n.*the 2 that observation_space declares/],
]) {
  test(`the fault "${fault}" in a step is reported, and ends every process`, async () => {
    const pidPath = join(tempDirectory, fault);
    const env = `${SIGNS}:fault=${fault},pid_path=${pidPath}`;
    const pythonTimeout = ["sleep", "native"].includes(fault) ? 1 : undefined;
    assert.match(await getErrorText(() => playRandomly(env, { pythonTimeout })), expected);
    assert.is(readPids(pidPath).length, 4);
    await waitUntil(() => listRunning(readPids(pidPath)).length === 0);
  });
}

test("a crash while the spaces are read ends the environment's subprocess", async () => {
  const pidPath = join(tempDirectory, "early");
  const env = `${SIGNS}:fault=crash,fault_step=1,pid_path=${pidPath}`;
  assert.match(await getErrorText(() => playRandomly(env)), /Segmentation fault/);
  await waitUntil(() => listRunning(readPids(pidPath)).length === 0);
});

test("a real beyond its bounds and output to stdout change no result", async () => {
  const expected = await playRandomly(SIGNS);
  assert.equal(await playRandomly(`${SIGNS}:fault=excess`), expected);
  const { stdout } = spawnCli(
    "eval",
    "random",
    "--env",
    `${SIGNS}:fault=print`,
    "--episodes",
    "30",
    "--json",
  );
  assert.equal(JSON.parse(stdout), expected);
});

for (const [signal, fault] of [
  ["SIGTERM", "sleep"],
  ["SIGKILL", "none"],
  ["SIGKILL", "sleep"],
]) {
  test(`${signal} to twoloops, with the fault "${fault}", ends every Python process and subprocess`, async () => {
    const pidPath = join(tempDirectory, signal + fault);
    const env = `${SIGNS}:fault=${fault},fault_step=60,pid_path=${pidPath}`;
    const args = ["eval", "random", "--env", env, "--episodes", "10000000", "--threads", "2"];
    const child = spawn(process.execPath, [MAIN_PATH, ...args, "--python-timeout", "100"]);
    await waitUntil(() => readPids(pidPath).length === 6);
    await sleep(200);
    child.kill(signal);
    const [code] = await once(child, "exit");
    assert.is(code, signal === "SIGTERM" ? 130 : null);
    await waitUntil(() => listRunning(readPids(pidPath)).length === 0);
  });
}

test.run();
