// Real constants, and the runs and policies that were stored before they and the rules' analysis existed.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openStoredContext } from "../../src/api/context.ts";
import { evaluate } from "../../src/api/evaluate.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { playTestEpisodes } from "../../src/learn/evaluation/load-policy.ts";
import { loadPolicyEnvironment } from "../../src/store/policy-env.ts";
import { tempDirectory, writeTempFile } from "./fixtures.ts";

const MANIFEST = `name = "ratio"
lookahead = "sampled"
moves = 1
action = { type = "integer", count = 2 }
[constants]
full = 10.0
[fields]
x = { type = "integer", max = 10, hidden = true }
`;
const RULES = `import { full, Random, State } from "./env";
export function reset(s: State, random: Random): void { s.x = 5; }
export function step(s: State, action: i32, random: Random): f64 { return 1 + s.x / full; }
`;
/** The envVersion that version 0.1.0 gave these files. */
const FORMAT_1_VERSION = "9ba503ca32d659dc";

const directory = join(tempDirectory, "ratio");
mkdirSync(directory);
const manifestPath = writeTempFile("ratio/env.toml", MANIFEST);
writeTempFile("ratio/rules.ts", RULES);
const createPolicy = (envVersion) => ({
  format: 1,
  env: directory,
  envVersion,
  source: "return 0",
  weights: {},
  lookahead: 1,
});
const getMeanReturn = async (policy, options = {}) =>
  (await evaluate(policy, { threads: 1, episodes: 2, ...options })).score.mean;

test("a policy and a run of format 1 keep their integer constants and their unchecked rules", async () => {
  const policy = createPolicy(FORMAT_1_VERSION);
  assert.is(await getMeanReturn(policy), 1);
  assert.is(await getMeanReturn(policy, { env: directory }), 1);
  const environment = {
    origin: "ratio",
    builtIn: false,
    manifest: MANIFEST,
    rules: RULES,
    given: {},
  };
  await using context = openStoredContext({ environment, settings: {} }, { threads: 1 });
  assert.equal([...(await playTestEpisodes(context, policy, 2)).returns], [1, 1]);
  const error = await getMeanReturn("random", { env: directory }).catch((thrown) => thrown);
  assert.match(error.message, "the hidden field x reaches the reward");
});

test("5 / 10.0 is 0.5, and adding lookaheadReveals keeps policies valid", async () => {
  const { version } = loadEnvironment(directory);
  const key = 'lookaheadReveals = [\n  "x", # see [fields]\n]\n';
  writeFileSync(manifestPath, readFileSync(manifestPath, "utf8").replace("moves", `${key}moves`));
  assert.is(await getMeanReturn(createPolicy(version)), 1.5);
  assert.is(await getMeanReturn(createPolicy(FORMAT_1_VERSION)), 1);
});

test("a policy of an environment with a real constant finds it unchanged", () => {
  const { version } = loadEnvironment(directory);
  assert.match(version, /-real$/);
  assert.is(loadPolicyEnvironment(createPolicy(version)).version, version);
});

test.run();
