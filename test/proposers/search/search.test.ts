// Whole runs of the search. They assert only what any sound search must find.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { evaluate, resume } from "../../../src/index.ts";
import { RunDirectory } from "../../../src/store/run-directory.ts";
import { getErrorText } from "../../cli/support.ts";
import { LOOKUP, LOOKUP_SOLUTION, OFFERS, PLANE, runSearch } from "./fixtures.ts";

const reference = await runSearch({ env: OFFERS, iterations: 2 });

function omitTimes({ iterations, archive, policy, score }) {
  return [iterations.map(({ seconds, ...rest }) => rest), archive, policy, score];
}

test("from `return 0` it beats random play, and any policy that reads one field", async () => {
  const random = await evaluate("random", { env: OFFERS, episodes: 200, threads: 1 });
  assert.ok(reference.score.low > random.score.high);
  assert.ok(reference.score.mean > 15, reference.policy.source);
});

test("each term has a comment", () => {
  const { source, weights } = reference.policy;
  assert.ok(Object.keys(weights).length > 0);
  for (const name of Object.keys(weights))
    assert.match(source, new RegExp(`^// \\S.*\nconst ${name} = |^const ${name} = .* // \\S`, "m"));
});

test("two threads give the same run as one", async () => {
  const result = await runSearch({ env: OFFERS, iterations: 2, threads: 2 });
  assert.equal(omitTimes(result), omitTimes(reference));
});

test("a resumed run is the same as an uninterrupted one", async () => {
  const { dir } = await runSearch({ env: OFFERS, iterations: 1 });
  assert.equal(omitTimes(await resume(dir, { iterations: 2, threads: 1 })), omitTimes(reference));
});

test("the scale and the offset of rewards do not change the terms", async () => {
  const { iterations } = await runSearch({ env: `${OFFERS}:scale=64,offset=1000` });
  assert.is(iterations[1].source, reference.iterations[1].source);
});

test("maxTerms limits the count of terms", async () => {
  assert.ok(reference.iterations[1].size > 1, "the limit must bind");
  const { policy, score } = await runSearch({ env: OFFERS, maxTerms: 1 });
  assert.is(Object.keys(policy.weights).length, 1, policy.source);
  assert.ok(score.mean > 0);
});

test("no term reads an input in excludeInputs", async () => {
  assert.match(reference.iterations[1].source, "mass");
  const { policy } = await runSearch({ env: OFFERS, excludeInputs: "offers.mass" });
  assert.not.match(policy.source, "mass");
  assert.match(policy.source, "gain");
});

test("a useless term is removed, unless it is in freezeTerms", async () => {
  const start = `const fee = offers[action].fee
const isFirst = action == 0
return w.fee * fee + w.isFirst * isFirst`;
  const { policy, score } = await runSearch({ env: OFFERS, start, freezeTerms: "fee" });
  assert.match(policy.source, "w.fee * fee");
  assert.not.match(policy.source, "w.isFirst");
  assert.ok(score.mean > 0, policy.source);
});

test("an unknown name in excludeInputs or freezeTerms is an error with a suggestion", async () => {
  const start = "return w.fee * offers[action].fee";
  for (const [options, expected] of [
    [{ excludeInputs: "ofers" }, /--exclude-inputs names "ofers".*did you mean "offers"/s],
    [{ start, freezeTerms: "fees" }, /--freeze-terms names "fees".*did you mean "fee"/s],
    [{ freezeTerms: "fee" }, /no weight of the starting program.*--start/s],
  ])
    assert.match(await getErrorText(() => runSearch({ env: OFFERS, ...options })), expected);
});

test("an action index that equals its list's length is guarded", async () => {
  const { policy, score, iterations } = await runSearch({ env: `${OFFERS}:passes=1` });
  assert.ok(score.low > iterations[0].score.high, policy.source);
  assert.match(policy.source, "offers.length");
});

test("after a failed round on a small discrete task, a table is offered and learned", async () => {
  const { dir } = await runSearch({ env: LOOKUP, start: LOOKUP_SOLUTION, iterations: 2 });
  const { versions } = RunDirectory.open(dir).readIterations()[2];
  const table = versions.find(({ source }) => source.includes("[key][action]"));
  assert.is(table?.selection.mean, 10);
});

test("with a few real fields, it begins with a linear policy", async () => {
  const { iterations, policy, score } = await runSearch({ env: PLANE });
  assert.is(iterations[1].origin, "a linear policy");
  assert.equal(Object.keys(policy.weights), ["speed", "tilt", "bias"]);
  assert.ok(score.mean > 9.3, `${score.mean}`);
});

test.run();
