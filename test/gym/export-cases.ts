// Policies for python/envs.py, each with observations and the action that its export must choose.

import * as assert from "uvu/assert";
import { compileToSource, readPolicy } from "../../src/index.ts";
import { writeTempFile } from "../cli/support.ts";
import { importJavaScript, runCSource, runPythonSource } from "../support/sources.ts";

const NESTED_OBSERVATION = {
  board: [
    [0, 1, 2],
    [3, 2, 1],
  ],
  flags: [0, 1],
  max: Array.from({ length: 40 }, (_, i) => i / 4),
  "pair of": [-1, [3, 999]],
};

/** A call is the observation, the mask, and the action, or null if the inputs are invalid. */
const CASES = [
  {
    env: "gym:envs:Signs",
    // Unclamped, 5 would choose action 0.
    program: "return action * (obs0 > 0 && obs0 <= 1 ? 1 : -1)",
    calls: [
      [[0.5, 0], null, 1],
      [[-0.5, 0], null, 0],
      [[5, 0], null, 1],
      [[0.5, 0], [1, 0], 0],
      [[0.5, 0], [0, 0], 1],
      [[0.5, Number.NaN], null, null],
    ],
  },
  {
    env: "gym:envs:Masked",
    manifest: "[fields]\nhalf = { min = 1, max = 2 }\nthird = { max = 2 }",
    program: "return -abs(action - (half == 1 ? third : 2 - third))",
    calls: [
      [10, null, 5],
      [12, null, 7],
      [13, null, 7],
      [15, [0, 1, 1], 6],
      [16, null, null],
      [9, null, null],
    ],
  },
  {
    env: "gym:envs:Nested",
    program: `const isIntact = at(board, point(1, 0)) == 3 && flags1 && !flags0 && max_[6] == 1.5 && pairOf1_1 == 999
return (isIntact ? 1 : -1) * action.part0 - abs(action.part1 - pairOf0 - 1)`,
    calls: [
      [NESTED_OBSERVATION, null, [1, 0]],
      [{ ...NESTED_OBSERVATION, "pair of": [1, [3, 0]] }, null, [0, 2]],
      [{ ...NESTED_OBSERVATION, "pair of": [0.5, [3, 0]] }, null, null],
    ],
  },
  {
    env: "gym:envs:Nested",
    manifest: `[action]\ntype = "integer"\ncount = 6
[fields]
corners = { type = "list", length = 3, of = { type = "point", rows = 4, cols = 4 } }
unused = { type = "list", length = 43, of = { type = "real", min = -9, max = 9 }, hidden = true }
pair = { type = "record", fields = { low = { type = "integer", max = 3 }, high = { type = "integer", max = 999 } } }`,
    program: "return -abs(action - corners[1].row - pair.low)",
    calls: [[NESTED_OBSERVATION, null, [1, 2]]],
  },
];

const flatten = (x) => (typeof x === "object" ? Object.values(x).flatMap(flatten) : [x]);

const CHOOSERS = {
  async js(code, calls) {
    const { choose } = await importJavaScript(code);
    return calls.map(([observation, mask]) => {
      try {
        return choose(observation, mask);
      } catch (error) {
        assert.instance(error, TypeError);
        return null;
      }
    });
  },
  python(code, calls) {
    const script = `import json, pathlib, policy
def choose_or_none(observation, mask, _):
    try:
        return policy.choose(observation, mask)
    except ValueError:
        return None
print(json.dumps([choose_or_none(*call) for call in json.loads(pathlib.Path("vectors.json").read_text())]))`;
    const json = JSON.stringify(calls, (_, x) => (Number.isNaN(x) ? "NaN" : x));
    return JSON.parse(runPythonSource(code, script, json.replaceAll('"NaN"', "NaN")));
  },
  c(code, calls) {
    const isScalar = typeof calls[0][2] === "number";
    const statements = calls.map(([observation, mask]) => {
      const values = flatten(observation).map((x) => (Number.isNaN(x) ? "NAN" : x));
      return `if (choose((float[]){${values}}, ${mask ? `(bool[]){${mask}}` : "nullptr"}, action)) puts("null");
else printf(${isScalar ? '"%d\\n", action[0]' : '"[%d, %d]\\n", action[0], action[1]'});`;
    });
    const main = `int main(void) {\nint action[2];\n${statements.join("\n")}\n}\n`;
    return runCSource(code, main)
      .split("\n")
      .map((line) => JSON.parse(line));
  },
};

export async function assertExportsChoose(languages, options = {}) {
  for (const { env, manifest, program, calls } of CASES) {
    const policy = readPolicy(writeTempFile("case.vf", program), {
      env,
      ...options,
      manifest: manifest && writeTempFile("case.toml", manifest),
    });
    for (const language of languages) {
      const { code } = await compileToSource(policy, { language });
      assert.equal(
        await CHOOSERS[language](code, calls),
        calls.map(([, , action]) => action),
        `${env} in ${language}`,
      );
    }
  }
}
