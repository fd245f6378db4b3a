// An exported module against the commands that it must agree with, and against values computed by hand.

import { test } from "uvu";
import * as assert from "uvu/assert";
import {
  compile,
  evaluate,
  load,
  type Policy,
  playEpisode,
  readProgram,
  train,
} from "../../src/index.ts";
import { playEpisodes } from "./episodes.ts";

type Point = [number, number];
type Drift = { agent: Point; goal: Point; obstacles: Point[] };

const program = readProgram("examples/drift/function4.vf");
const weights = { distance: -31, hit: -20, right: -5, left: -3, farRight: -1.5 };
const policy: Policy = { format: 1, env: "drift", source: program.text, weights, lookahead: 1 };
const { wasm } = await compile(policy, { threads: 1 });
const loadAgent = () => load<Drift, number>(wasm);

test("drift's module is within 30 KB, imports nothing and carries its policy", async () => {
  assert.ok(wasm.length <= 30_000, `${wasm.length} bytes`);
  assert.equal(WebAssembly.Module.imports(new WebAssembly.Module(wasm)), []);
  assert.equal((await loadAgent()).policy(), policy);
});

test("score returns the program's values for a host's state", async () => {
  const agent = await loadAgent();
  const state: Drift = { agent: [5, 0], goal: [31, 31], obstacles: Array(32).fill([20, 20]) };
  const values = agent.score(state).map(({ value }) => Math.round(value * 1000) / 1000);
  assert.equal(values, [-56, -56, -57, -58]);
  state.obstacles[0] = [5, 2];
  assert.is(agent.act(state), 1);
});

test("open divides the test episodes of its seed among the environments", async () => {
  const returns = playEpisodes((await loadAgent()).open(4, 7), 8);
  const { score } = await evaluate(policy, { seed: 7, episodes: 8, threads: 1 });
  assert.is(returns.reduce((a, b) => a + b) / 8, score.mean);
  assert.is(
    (await playEpisode(policy, { seed: 7, episode: 5, threads: 1 })).last.total,
    returns[5],
  );
});

test("two seeds of open share no initial state", async () => {
  const agent = await loadAgent();
  const states = [0, 1, 2].flatMap((seed) => {
    const environments = agent.open(8, seed);
    return Array.from({ length: 8 }, (_, i) => JSON.stringify(environments.state(i)));
  });
  assert.is(new Set(states).size, 24);
});

async function trainFurther(initialWeights, settings, frameCounts = [100_000]) {
  const agent = await loadAgent();
  agent.weights = initialWeights;
  agent.startTraining({ seed: 1, epsilonStart: 0.1, ...settings });
  for (const frameCount of frameCounts) agent.train(frameCount);
  const { score } = await evaluate(agent.policy(), { episodes: 1000, threads: 1 });
  return { mean: score.mean, weights: agent.weights };
}

test("further training keeps a policy that TD would make worse", async () => {
  const initial = await trainFurther(weights, {}, []);
  const settings = { learningRate: 10, gamma: 0 };
  assert.ok(
    (await trainFurther(weights, { ...settings, selectionEpisodes: 0 })).mean < initial.mean - 10,
  );
  assert.ok((await trainFurther(weights, settings)).mean >= initial.mean);
});

test("further training improves a poor policy, however its frames are divided among calls", async () => {
  const poorWeights = { ...weights, distance: 1 };
  assert.ok((await trainFurther(poorWeights, {}, [])).mean < -400);
  const trained = await trainFurther(poorWeights, {});
  assert.ok(trained.mean > -150, `${trained.mean}`);
  assert.equal(await trainFurther(poorWeights, {}, [1, 5998, 12_345, 81_656]), trained);
});

test("play equals repeated calls of act and step, exploration included", async () => {
  const [one, other] = [(await loadAgent()).open(5), (await loadAgent()).open(5)];
  one.play(300, 0.2);
  for (let step = 0; step < 300; step++) {
    other.act(0.2);
    other.step();
  }
  assert.ok(one.totals.episodes > 5);
  assert.equal([one.states, one.totals], [other.states, other.totals]);
});

test("training from zero learns the weights of train's first seed, despite calls in between", async () => {
  const agent = await loadAgent();
  agent.weights = {};
  agent.startTraining({ seed: 4, warmup: 500 });
  const environments = agent.open(2);
  for (const frames of [0, 1, 699, 19_300]) {
    agent.train(frames);
    environments.play(10, 0.5);
    agent.score(environments.state(1));
  }
  const options = { seed: 4, warmup: 500, seeds: 1, polish: false, evalEpisodes: 0, threads: 1 };
  const { seeds } = await train(program, options);
  assert.equal(agent.weights, seeds[0].weights);
  assert.equal([agent.progress.frames, agent.progress.episodes], [20_000, seeds[0].episodes]);
});

test("a rejected startTraining leaves the settings that train starts with", async () => {
  const trainAfterRejection = async (options?: object) => {
    const agent = await loadAgent();
    if (options) assert.throws(() => agent.startTraining(options), /seed cannot be|over 1 GB/);
    return agent.train(2000);
  };
  const expected = await trainAfterRejection();
  const [, maxReplaySize] = (await loadAgent()).description.limits.replaySize;
  assert.equal(await trainAfterRejection({ replaySize: maxReplaySize }), expected);
  assert.equal(await trainAfterRejection({ seed: -1, warmup: 1 }), expected);
});

test("an action that is not legal only spends a move, and the limit truncates", async () => {
  const environments = (await loadAgent()).open(1);
  const start = environments.state(0);
  for (let move = 0; move < 500; move++) {
    environments.actions[0] = move % 2 ? 4 : -1;
    environments.step();
    assert.is(environments.flags[0], move < 499 ? 8 : 10);
  }
  assert.equal(
    [environments.state(0), environments.returns[0], environments.legal()],
    [start, 0, [[]]],
  );
  environments.step();
  assert.equal([environments.flags[0], environments.legal()], [0, [[0, 1, 2, 3]]]);
});

test("the loader's errors name the invalid argument", async () => {
  const agent = await loadAgent();
  const replaced = agent.open(1);
  assert.throws(() => agent.act({ ...replaced.state(0), agent: [32, 0] }), /row of agent is 32/);
  assert.throws(() => agent.startTraining({ gamma: 2 }), /gamma cannot be 2/);
  assert.throws(() => agent.startTraining({ gama: 1 } as object), /no setting "gama"/);
  assert.throws(() => agent.open(1e8), /over 1 GB/);
  assert.throws(() => replaced.state(1), /index cannot be 1/);
  assert.throws(() => Object.assign(agent, { weights: { hit: Number.NaN } }), /not a finite/);
  assert.throws(() => Object.assign(agent, { weights: { hit: null } }), /not a finite/);
  const move = { state: replaced.state(0), action: 0, next: replaced.state(0), reward: 0 };
  assert.throws(() => agent.remember({ ...move, done: true }), /no key "done"/);
  agent.open(2);
  assert.throws(() => replaced.step(), /replaced/);
  agent.weights = { distance: 3e38 };
  assert.throws(() => agent.open(1).act(), /not-finite/);
  const empty = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
  assert.match(await load(empty).then(String, String), /no "twoloops" section/);
  assert.match(await load(wasm.slice(0, 999)).then(String, String), /cannot load/);
});

test.run();
