// The bridge and the exports with the real gymnasium. $PYTHON needs that package, and $CC must compile C23.

import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compileToSource, evaluate, playEpisode, readPolicy, train } from "../../src/index.ts";
import { getErrorText, writeTempFile } from "../cli/support.ts";
import { assertExportsChoose } from "../gym/export-cases.ts";

process.env.PYTHONPATH = resolve("test/gym/python");
process.env.PYTHONDONTWRITEBYTECODE = "1";
const python = process.env.PYTHON ?? "python3";

async function scoreExport(policy, id) {
  const { code } = await compileToSource(policy, { language: "python" });
  const args = ["bench/peers/gymnasium_score.py", id, writeTempFile("policy.py", code)];
  return JSON.parse(execFileSync(python, args, { encoding: "utf8" })).mean;
}

test("a trained CartPole policy's export balances the pole alone", async () => {
  const program = "return (2 * action - 1) * (w.x * x + w.v * velocity + w.a * angle + w.s * spin)";
  const manifest = writeTempFile(
    "cartpole.toml",
    "[fields]\nx = {}\nvelocity = {}\nangle = {}\nspin = {}",
  );
  const options = { env: "gym:CartPole-v1", python, manifest, polishFrames: 200_000 };
  const { policy, score } = await train(program, options);
  assert.ok(score.mean > 450, `${score.mean}`);
  assert.ok((await scoreExport(policy, "CartPole-v1")) > 450);
});

test("a table learns Taxi under its action mask, and its export scores alone", async () => {
  const options = { env: "gym:Taxi-v4", python, seeds: 1, polish: false, frames: 150_000 };
  const { policy } = await train("return w.q[obs][action]", options);
  assert.ok((await scoreExport(policy, "Taxi-v4")) > 0);
});

test("keyword arguments and Tuple observations reach and leave Gymnasium", async () => {
  const env = "gym:FrozenLake-v1:is_slippery=false,desc=['SF', 'HG']";
  const policy = readPolicy(writeTempFile("lake.vf", "return action == 2 - obs"), { env, python });
  const { last } = await playEpisode(policy, { env, python });
  assert.equal([last.move, last.total], [2, 1]);
  const { score } = await evaluate("random", { env: "gym:Blackjack-v1", python, episodes: 2000 });
  assert.ok(score.mean > -0.5 && score.mean < -0.3);
});

test("every kind of space reaches step, and choose in each language", async () => {
  const { score } = await evaluate("random", { env: "gym:envs:Nested", python, episodes: 600 });
  assert.ok(score.mean > 5 && score.mean < 7);
  await assertExportsChoose(["js", "python", "c"], { python });
});

test("unknown ids, continuous actions and images are rejected", async () => {
  for (const [env, expected] of [
    ["gym:CartPol-v1", /is not registered.*Did you mean: `CartPole`/],
    ["gym:Pendulum-v1", /continuous action space Box\(-2.0, 2.0/],
    ["gym:envs:Image", /image observation of shape \(8, 8, 3\)/],
  ])
    assert.match(await getErrorText(() => evaluate("random", { env, python })), expected);
});

test.run();
