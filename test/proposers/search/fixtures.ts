// Environments with known optimal policies, and settings under which a round of the search is quick.

import { dirname, join } from "node:path";
import { run } from "../../../src/index.ts";
import { tempDirectory, writeTempFile } from "../../cli/support.ts";

const SMALL_SETTINGS = {
  start: "return 0",
  iterations: 1,
  threads: 1,
  candidates: 100,
  trialFrames: 40_000,
  frames: 2000,
  seeds: 1,
  polishFrames: 5000,
  raceFrames: 5000,
  evalEpisodes: 200,
};
let runCount = 0;

export function runSearch(options) {
  return run({ ...SMALL_SETTINGS, out: join(tempDirectory, `run-${runCount++}`), ...options });
}

function writeEnvironment(name, manifest, rules) {
  writeTempFile(`${name}/rules.ts`, rules);
  return dirname(writeTempFile(`${name}/env.toml`, `name = "${name}"\n${manifest}`));
}

/**
 * Each of 10 moves takes one of four offers, for its gain less twice its mass. The mean return is -45
 * under random play, about 12 for the least mass, and about 21 at best. With `passes=1` there are three
 * offers, and the action that equals their count pays 0.
 */
export const OFFERS = writeEnvironment(
  "offers",
  `lookahead = "none"
moves = 10
action = { type = "index", of = "offers" }
[parameters]
scale = { default = 1, min = 1, max = 1000 }
offset = { default = 0, min = 0, max = 1000 }
passes = { default = 0, min = 0, max = 1 }
[fields.offers]
type = "list"
capacity = 4
[fields.offers.of]
type = "record"
[fields.offers.of.fields]
gain = { type = "integer", max = 9, unit = "coins" }
fee = { type = "integer", max = 9, unit = "coins" }
mass = { type = "integer", max = 9, unit = "kg" }`,
  `import { Actions, offset, passes, Random, scale, State } from "./env";
export function reset(s: State, random: Random): void {
  s.offers.clear();
  for (let i = 0; i < 4 - passes; i++) {
    const offer = s.offers.push();
    offer.gain = random.below(10);
    offer.fee = random.below(10);
    offer.mass = random.below(10);
  }
}
export function actions(s: State, legal: Actions): void {
  for (let action = 0; action < 4; action++) legal.add(action);
}
export function step(s: State, action: i32, random: Random): f64 {
  const profit = action < s.offers.length ? s.offers[action].gain - 2 * s.offers[action].mass : 0;
  reset(s, random);
  return scale * profit + offset;
}`,
);

/** Each of 10 moves pays 1 for the action that `LOOKUP_SOLUTION` takes. */
export const LOOKUP = writeEnvironment(
  "lookup",
  `lookahead = "none"
moves = 10
action = { type = "integer", count = 3 }
[fields]
key = { type = "integer", max = 5 }`,
  `import { Random, State } from "./env";
export function reset(s: State, random: Random): void { s.key = random.below(6); }
export function step(s: State, action: i32, random: Random): f64 {
  const isCorrect = action == s.key % 3;
  reset(s, random);
  return isCorrect ? 1 : 0;
}`,
);
export const LOOKUP_SOLUTION = "return +(action == key % 3)";

/** Each of 10 moves pays 1 for the action that has the sign of speed - 2 * tilt. */
export const PLANE = writeEnvironment(
  "plane",
  `lookahead = "none"
moves = 10
action = { type = "integer", count = 2 }
[fields]
speed = { type = "real", min = -1, max = 1 }
tilt = { type = "real", min = -1, max = 1 }`,
  `import { Random, State } from "./env";
export function reset(s: State, random: Random): void {
  s.speed = 2 * random.uniform() - 1;
  s.tilt = 2 * random.uniform() - 1;
}
export function step(s: State, action: i32, random: Random): f64 {
  const isCorrect = action == i32(s.speed > 2 * s.tilt);
  reset(s, random);
  return isCorrect ? 1 : 0;
}`,
);
