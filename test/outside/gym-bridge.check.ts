// Gymnasium environments from the library and the command line. It needs python3 and no package.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import {
  checkEnvironment,
  compare,
  evaluate,
  listEnvironments,
  playEpisode,
  readPolicy,
  report,
  train,
} from "../../src/index.ts";
import { getErrorText, spawnCli, tempDirectory, writeTempFile } from "../cli/support.ts";
import { MASKED, NESTED, QUICK, SIGN_PROGRAM, SIGNS } from "../gym/support.ts";

const trained = await train(SIGN_PROGRAM, { env: SIGNS, ...QUICK });

function readProgramPolicy(text, env, options = {}) {
  return readPolicy(writeTempFile("program.vf", text), { ...options, env });
}

test("keyword arguments reach the constructor, and the lower of two limits truncates", async () => {
  for (const [keywords, moves] of [
    ["length=7", 7],
    ["length=7,max_episode_steps=3", 3],
  ]) {
    const env = `${SIGNS}:${keywords}`;
    const { last } = await playEpisode(trained.policy, { env });
    assert.equal([last.move, last.total, last.outcome], [moves, moves, "out of moves"]);
  }
});

test("random play follows the seed, whatever the count of threads", async () => {
  const scoreRandomPlay = async (options) =>
    (await evaluate("random", { env: SIGNS, episodes: 30, ...options })).score;
  const score = await scoreRandomPlay({ threads: 1 });
  assert.equal(await scoreRandomPlay({ threads: 2 }), score);
  assert.not.equal(await scoreRandomPlay({ threads: 2, seed: 1 }), score);
});

test("independent copies are played in batches, which changes no result", async () => {
  const independent = `${SIGNS}:is_independent=true`;
  const options = { ...QUICK, frames: 0, polish: true, polishFrames: 3000, threads: 1 };
  // Some of the search's weights make this diverge.
  const program = "return (w.a * obs0 + w.b * obs1) * action + exp(w.c * action) / 1e30\n";
  const [batched, sequential] = await Promise.all(
    [independent, SIGNS].map(async (env) => {
      const { policy, score } = await train(program, { env, ...options });
      return [policy.weights, score, await evaluate("random", { env, threads: 1 })];
    }),
  );
  assert.equal(batched, sequential);
  const playWithTwoCopies = (keyword) =>
    evaluate("random", { env: `${SIGNS}:fault=copy,${keyword}`, threads: 1 });
  assert.match(await getErrorText(() => playWithTwoCopies("is_independent=true")), /a third copy/);
  assert.equal(await playWithTwoCopies("is_independent=false"), sequential[2]);
});

test("playEpisode's frames can be read twice after Python has ended", async () => {
  const { moments } = await playEpisode(trained.policy, { env: SIGNS });
  assert.is([...moments].length, 11);
  assert.equal([...moments], [...moments]);
});

test("every kind of space becomes fields, and a MultiDiscrete action reaches step", async () => {
  const policy = readProgramPolicy("return action.part0 - abs(action.part1 - 2)\n", NESTED);
  const { last } = await playEpisode(policy, { env: NESTED });
  const { max_: list, movesLeft: _, ...state } = last.state;
  assert.equal(state, {
    board: [
      [0, 1, 2],
      [3, 2, 1],
    ],
    ...{ flags0: false, flags1: true, pairOf0: -1, pairOf1_0: 3, pairOf1_1: 999 },
  });
  assert.equal([list.length, list[39], last.total], [40, 9.75, 12]);
});

test("a manifest names the values, the digits of a Discrete, and the actions", async () => {
  const manifest = writeTempFile(
    "digits.toml",
    `[action]\nnames = ["low", "middle", "high"]
[fields]\nhalf = { max = 1, min = 0 }\nblocked = { type = "enum", values = ["a", "b", "c"] }`,
  );
  const policy = readProgramPolicy("return action\n", MASKED, { manifest });
  for (let episode = 0; episode < 3; episode++) {
    // The policy keeps the manifest.
    const [first, last] = (await playEpisode(policy, { env: MASKED, episode })).moments;
    assert.is(last.total, ["c", 2].includes(first.state.blocked) ? 6 : 7);
  }
  const names = writeTempFile(
    "names.toml",
    '[fields]\nlean = { help = "why" }\nnoise = { max = 0.5 }',
  );
  const [{ fields }] = listEnvironments(SIGNS, { manifest: names });
  assert.equal(
    fields.slice(0, 2).map(({ name, type, help }) => [name, type, help]),
    [
      ["lean", "real -1 to 1", "why"],
      ["noise", "real -1 to 0.5", ""],
    ],
  );
});

test("a manifest that does not match the spaces is rejected with its key", async () => {
  for (const [env, text, expected] of [
    [SIGNS, "[fields]\nonly = {}", /bad.toml: fields covers 1 values, and the observation has 2/],
    [SIGNS, '[action]\nnames = ["a"]', /bad.toml: action.names has 1 names\ngive 2/],
    [SIGNS, 'lookahead = "sampled"', /bad.toml: lookahead needs rules/],
    [MASKED, "[fields]\na = { min = 0, max = 1 }\nb = { type = 'boolean' }", /has 4 combinations/],
  ]) {
    const manifest = writeTempFile("bad.toml", text);
    assert.match(await getErrorText(() => listEnvironments(env, { manifest })), expected);
  }
});

test("checkEnvironment plays random episodes, and shows the first observation", async () => {
  const { episodes, steps, start } = await checkEnvironment({ env: SIGNS, threads: 1 });
  assert.equal([episodes, steps], [20, 200]);
  assert.ok(Math.abs(start.obs0) >= 0.1);
});

test("compare ranks a policy above random play", async () => {
  const path = writeTempFile("signs.json", JSON.stringify(trained.policy));
  const { ranking } = await compare(["random", path], { env: SIGNS, episodes: 20 });
  assert.equal(
    ranking.map(({ name }) => name),
    [path, "random"],
  );
});

test("a run with a model resumes only with --env, and its report needs no Python", async () => {
  const [out, replies] = ["run", "replies"].map((name) => join(tempDirectory, name));
  mkdirSync(replies);
  const flags = ["--frames", "1500", "--seeds", "1", "--no-polish", "--no-refine"];
  const started = spawnCli(
    ...["run", "--env", SIGNS, "--out", out, "--llm", `manual:${replies}`, "--iterations", "1"],
    ...["--race-frames", "2000", "--threads", "1", "--json", ...flags],
  );
  assert.is(started.status, 3, started.stderr);
  assert.match(started.stderr, /twoloops resume .* --env gym:envs:Signs/);
  const { prompt, reply } = JSON.parse(started.stdout);
  assert.match(readFileSync(prompt, "utf8"), /obs0/);
  assert.not.match(readFileSync(prompt, "utf8"), /gymSeed/);
  writeFileSync(reply, `\`\`\`js\n${SIGN_PROGRAM}\`\`\`\n`);

  assert.match(spawnCli("resume", out).stderr, /never starts by itself/);
  assert.match(
    spawnCli("resume", out, "--env", MASKED).stderr,
    /is gym:envs:Signs, not gym:envs:Masked/,
  );
  const resumed = spawnCli("resume", out, "--env", SIGNS, "--threads", "1", "--json");
  assert.is(resumed.status, 0, resumed.stderr);
  assert.is(JSON.parse(resumed.stdout).score.mean, 10);
  assert.ok(existsSync((await report(out, { out: join(tempDirectory, "r.html") })).report));
});

test.run();
