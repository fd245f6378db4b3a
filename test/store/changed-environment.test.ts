import { appendFileSync, cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { evaluate, readPolicy, report, resume, run } from "../../src/index.ts";
import { spawnCli, tempDirectory } from "../cli/support.ts";

const warningListeners = process.listeners("warning");
test.after(() => {
  process.removeAllListeners("warning");
  for (const listener of warningListeners) process.on("warning", listener);
});

const [env, out] = ["game", "run"].map((name) => join(tempDirectory, name));
const options = { threads: 1 };
cpSync("examples/starter", env, { recursive: true });
await run({
  ...options,
  env,
  out,
  iterations: 0,
  frames: 100,
  seeds: 1,
  polish: false,
  evalEpisodes: 2,
  raceFrames: 500,
});

async function collectWarnings(work) {
  const messages = [];
  process.removeAllListeners("warning").on("warning", ({ message }) => messages.push(message));
  await work();
  await setImmediate();
  return messages.join("\n");
}

const readBestPolicy = () => readPolicy(join(out, "best.policy.json"));

test("an unchanged environment, or a change to its [settings], gives no warning", async () => {
  appendFileSync(join(env, "env.toml"), "\n[settings]\ngamma = 0.5\n");
  assert.is(await collectWarnings(readBestPolicy), "");
  assert.is(await collectWarnings(() => resume(out, options)), "");
});

test("each use of a run's copy names the files that changed", async () => {
  appendFileSync(join(env, "rules.ts"), "// changed\n");
  for (const work of [readBestPolicy, () => resume(out, options), () => report(out, options)])
    assert.ok((await collectWarnings(work)).startsWith(`${join(env, "rules.ts")} changed`));
  appendFileSync(join(env, "env.toml"), "\n[text]\n");
  // This also caches the module, which saves the child process from loading the compiler.
  const { score } = await evaluate(readBestPolicy(), { ...options, episodes: 2 });
  const { status, stdout, stderr } = spawnCli("eval", out, "--episodes=2", "--threads=1", "--json");
  assert.equal([status, JSON.parse(stdout).score.mean], [0, score.mean]);
  assert.match(stderr, `warning: ${join(env, "env.toml")} and ${join(env, "rules.ts")} changed`);
});

test("a missing environment is named", async () => {
  rmSync(env, { recursive: true });
  assert.is(
    await collectWarnings(readBestPolicy),
    `the environment ${env} is missing; using the copy in ${join(out, "env")}`,
  );
});

test.run();
