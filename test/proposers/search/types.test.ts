// The typing rules of the search's grammar.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { ExpressionBuilder } from "../../../src/proposers/search/grammar/builder.ts";
import { enumerateExpressions } from "../../../src/proposers/search/grammar/enumerate.ts";
import { getMinDivisor } from "../../../src/proposers/search/grammar/expression.ts";
import { Grammar } from "../../../src/proposers/search/grammar/grammar.ts";
import { listInputs } from "../../../src/proposers/search/grammar/inputs.ts";
import { Mutator } from "../../../src/proposers/search/grammar/mutate.ts";
import { getRefinementPenalty } from "../../../src/proposers/search/grammar/refinements.ts";
import { sampleSpatialTerms } from "../../../src/proposers/search/grammar/spatial-terms.ts";
import { describeExpression } from "../../../src/proposers/search/text/comments.ts";
import { listNames } from "../../../src/proposers/search/text/names.ts";
import { SeededRandom } from "../../../src/util/random.ts";
import { createInlineEnvironment, NO_RULES } from "../../support/environments.ts";

const { schema } = createInlineEnvironment(
  `name = "typed"
lookahead = "none"
moves = 10
action = { type = "index", of = "jobs" }
[fields]
jobs = { type = "list", length = 5, of = { type = "integer", max = 9, unit = "time" } }
current = { type = "index", of = "jobs" }
now = { type = "integer", max = 9, unit = "time" }
deadline = { type = "integer", max = 9, unit = "time" }
load = { type = "integer", max = 9, unit = "kg" }
season = { type = "enum", values = ["dry", "wet", "cold"] }`,
  NO_RULES,
);
const inputs = listInputs(schema, false);
const builder = new ExpressionBuilder(inputs);
const { action, current, jobs, now, deadline, load, season } = Object.fromEntries(
  inputs.map((input) => [input.source, builder.getInput(input)]),
);
const ADDITIVE_OPERATORS = ["add", "subtract", "min", "max", "less"];

test("an index or an enum is tested for equality, and takes no arithmetic", () => {
  assert.ok(builder.build("equal", [action, current]));
  assert.ok(builder.build("equal", [season, 1]));
  for (const operand of [action, season]) {
    for (const operator of [...ADDITIVE_OPERATORS, "multiply", "ratio"])
      for (const other of [current, now, 2])
        assert.is(builder.build(operator, [operand, other]), undefined, operator);
    for (const operator of ["square", "inverse"])
      assert.is(builder.build(operator, [operand]), undefined, operator);
  }
});

test("an index dereferences its list, whose unit the result has", () => {
  assert.is(builder.build("gather", [jobs, action]).unit, "time");
  assert.is(builder.build("gather", [jobs, load]), undefined);
});

test("only numbers of one unit are added or compared, but any are multiplied", () => {
  for (const operator of [...ADDITIVE_OPERATORS, "equal"]) {
    assert.ok(builder.build(operator, [now, deadline]), operator);
    assert.is(builder.build(operator, [now, load]), undefined, operator);
  }
  assert.ok(builder.build("multiply", [now, load]));
});

test("no operation applies to a constant alone, so terms grow from a bias with no error", () => {
  assert.is(builder.build("square", [0.3]), undefined);
  const control = createInlineEnvironment(
    `name = "control"
lookahead = "none"
moves = 10
action = { type = "integer", count = 3 }
fields.speed = { type = "real", min = -1, max = 1 }
fields.tilt = { type = "real", min = -1, max = 1 }`,
    NO_RULES,
  );
  const controlInputs = listInputs(control.schema, false);
  const grammar = new Grammar(new ExpressionBuilder(controlInputs), controlInputs, false);
  const random = new SeededRandom(1);
  const { terms, levels } = enumerateExpressions(grammar, random, 100);
  const mutator = new Mutator(grammar, random, { levels, distributions: new Map(), maxSize: 8 });
  const bias = grammar.build("byAction", 1);
  assert.equal(mutator.listSmallEdits(bias), []);
  const grown = mutator.growTerms([bias, ...terms], 1000, new Set());
  assert.ok(grown.length > 100);
  const edits = grown.flatMap((term) => mutator.listSmallEdits(term));
  assert.ok([...grown, ...edits].every((term) => grammar.listColumns(term).every(Boolean)));
});

test("arithmetic that repeats an operand is refused, and each refinement costs more than the last", () => {
  const squared = builder.build("square", [now]);
  for (const operator of ["multiply", "ratio"])
    assert.is(builder.build(operator, [now, squared]), undefined, operator);
  const product = builder.build("multiply", [load, squared]);
  assert.equal([now, squared, product].map(getRefinementPenalty), [0, 1, 3]);
});

function createGrammar(manifest) {
  const env = createInlineEnvironment(`name = "inline"\nmoves = 10\n${manifest}`, NO_RULES);
  const inputs = listInputs(env.schema, false);
  const builder = new ExpressionBuilder(inputs);
  const grammar = new Grammar(builder, inputs, env.schema.lookahead !== "none");
  const getInput = (source) => builder.getInput(inputs.find((input) => input.source === source));
  return { grammar, getInput };
}

test("a ratio's least divisor follows the scale of a real", () => {
  const { grammar, getInput } = createGrammar(`lookahead = "none"
action = { type = "integer", count = 2 }
fields.value = { type = "real", min = 0, max = 1 }
fields.weight = { type = "real", min = 0, max = 0.01 }`);
  assert.is(getMinDivisor(getInput("weight")), 1e-5);
  assert.ok(grammar.build("ratio", getInput("value"), getInput("weight")).max > 1e4);
});

test("an action is not taken for an index of a transient list", () => {
  const listTargets = (transient) =>
    createGrammar(`lookahead = "sampled"
action = { type = "integer", count = 4 }
fields.slots = { type = "list", capacity = 4, of = { type = "integer", max = 9 }, transient = ${transient} }`).getInput(
      "action",
    ).targets;
  assert.ok(listTargets(false).length > 0);
  assert.is(listTargets(true).length, 0);
});

test("the name of a point gives each of its offsets", () => {
  const { grammar, getInput } = createGrammar(`lookahead = "sampled"
action = { type = "integer", count = 2 }
fields.agent = { type = "point", rows = 9, cols = 9 }`);
  const [row, col] = ["agent.row", "agent.col"].map(getInput);
  for (const [point, expected] of [
    [[row, grammar.build("subtract", col, 1)], "leftOfAgent"],
    [[grammar.build("add", row, 2), grammar.build("add", col, 1)], "value2BelowRightOfAgent"],
  ])
    assert.is(listNames(grammar.build("point", ...point)).next().value, expected);
});

test("the comment of a point's neighbours names the point", () => {
  const { grammar, getInput } = createGrammar(`lookahead = "sampled"
action = { type = "integer", count = 2 }
fields.agent = { type = "point", rows = 9, cols = 9 }
fields.rocks = { type = "grid", rows = 9, cols = 9, of = { type = "boolean" } }`);
  const agent = grammar.build("point", getInput("agent.row"), getInput("agent.col"));
  const counts = grammar.builder.build("countNeighbors", [getInput("rocks")], 10);
  assert.is(
    describeExpression(grammar.build("at", counts, agent), () => undefined),
    "The count of cells adjacent to agent where rocks is set.",
  );
});

test("a comment follows indices from the chosen item, and a summary name keeps a negation", () => {
  const { grammar, getInput } = createGrammar(`lookahead = "none"
action = { type = "index", of = "orders" }
fields.depots = { type = "list", length = 4, of = { type = "record", fields = { stock = { type = "integer", max = 9 } } } }
[fields.orders]
type = "list"
length = 5
of.type = "record"
of.fields.depot = { type = "index", of = "depots" }
of.fields.outstandingQuantityInCrates = { type = "integer", max = 9 }
of.fields.shipped = { type = "boolean" }`);
  const stock = grammar.build("gather", getInput("depots.stock"), getInput("orders.depot"));
  const chosenStock = grammar.build("gather", stock, getInput("action"));
  for (const [term, expected] of [
    [
      grammar.build("less", chosenStock, 3),
      "Whether the chosen order's depot.stock is less than 3.",
    ],
    [
      grammar.build("sqrt", grammar.build("min", chosenStock, 3)),
      "The square root of (the chosen order's depot.stock, but at most 3).",
    ],
  ])
    assert.is(
      describeExpression(term, () => undefined),
      expected,
    );
  const isOpen = grammar.build("not", getInput("orders.shipped"));
  const quantity = grammar.build(
    "multiply",
    isOpen,
    getInput("orders.outstandingQuantityInCrates"),
  );
  assert.is(listNames(grammar.build("sum", quantity)).next().value, "notShippedTotal");
});

test("a term's small edits include its mirror image, and the same term before the move", () => {
  const { grammar, getInput } = createGrammar(`lookahead = "sampled"
action = { type = "integer", count = 2 }
fields.agent = { type = "point", rows = 9, cols = 9 }
fields.rocks = { type = "list", length = 4, of = { type = "point", rows = 9, cols = 9 } }`);
  const countRocks = (list, offset) => {
    const rock = grammar.build("point", getInput(`${list}.row`), getInput(`${list}.col`));
    const col = grammar.build("add", getInput("agent.col"), offset);
    const cell = grammar.build("point", getInput("agent.row"), col);
    return grammar.build("sum", grammar.build("same", rock, cell));
  };
  const options = { levels: [], distributions: new Map(), maxSize: 11 };
  const edits = new Mutator(grammar, new SeededRandom(1), options).listSmallEdits(
    countRocks("rocks", 3),
  );
  assert.ok(edits.includes(countRocks("rocks", -3)));
  assert.ok(edits.includes(countRocks("before.rocks", 3)));
});

test("the size of a reachable region and the cells around a point are always candidates, in plain words", () => {
  const { grammar } = createGrammar(`lookahead = "sampled"
action = { type = "integer", count = 2 }
fields.agent = { type = "point", rows = 9, cols = 9 }
fields.rocks = { type = "grid", rows = 9, cols = 9, of = { type = "boolean" } }`);
  const comments = new Map(
    sampleSpatialTerms(grammar, new SeededRandom(1)).map((term) => [
      describeExpression(term, () => undefined),
      listNames(term).next().value,
    ]),
  );
  assert.is(
    comments.get(
      "The count of cells where it cannot be reached from agent through cells where rocks is not set.",
    ),
    "unreachableCount",
  );
  assert.ok(
    [...comments.values()].includes("rocksAtBelowLeftOfAgent"),
    [...comments.values()].join(),
  );
});

test.run();
