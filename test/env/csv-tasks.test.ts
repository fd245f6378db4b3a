// CSV files as tasks, without the core: numbers, headers, errors, sizes and the split of a history.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadEnvironment } from "../../src/env/load.ts";
import { listTasks, sampleTasks } from "../../src/env/problem.ts";
import { readColumn } from "../../src/env/states.ts";
import { loadProblem } from "../../src/env/tasks/load.ts";
import { deserializeProblem, serializeProblem } from "../../src/store/stored-problem.ts";
import { createInlineEnvironment } from "../support/environments.ts";
import { decodeAllFields, splitStates, tempDirectory, writeTempFile } from "./fixtures.ts";

const SHOP_MANIFEST = `
name = "shop"
lookahead = "sampled"
moves = "days"
parameters.days = { default = 100, min = 1, max = 5000 }
action = { type = "integer", count = 2 }
[fields]
stock = { type = "integer", max = 9 }
price = { type = "stream", of = { type = "real", min = -1e5, max = 1e5 } }
demand = { type = "stream", of = { type = "integer", max = 1_000_000 } }
sky = { type = "stream", of = { type = "enum", values = ["dry", "wet"] } }
open = { type = "stream", of = { type = "boolean" } }`;
const shop = createInlineEnvironment(SHOP_MANIFEST, "");
const jobshop = loadEnvironment("jobshop");

function loadCsv(env, text, options = {}) {
  const defaults = { holdsOut: false, generatedPerTask: 0, inheritsParameters: false };
  return loadProblem(env, { tasks: writeTempFile("tasks.csv", text), ...defaults, ...options });
}

/** Returns each task's values of the stream `name`. */
function readStream({ env, splits }, name, split = "test") {
  const { cursor, item } = env.schema.streams.find((stream) => stream.name === name);
  return listTasks(env, splits[split]).map(({ state, record }) => {
    const words = record.slice(readColumn(state, cursor[0]), readColumn(state, cursor[2]));
    return [...(item.type === "real" ? new Float32Array(words.buffer) : words)];
  });
}

function listMoveLimits({ env, splits }) {
  return splitStates(env, splits.test.states).map((state) =>
    readColumn(state, env.schema.header.movesLeft),
  );
}

const createHistory = (count) => `demand\n${Array.from({ length: count }, (_, i) => i).join("\n")}`;

test("every way in which a spreadsheet saves a table gives the same values", () => {
  const files = [
    "price,demand\n1.5,1200\n-1234.25,7",
    "\ufeffDate, PRICE ,Demand (units)\r\n2024-01-01,1.5,1200\r\n\r\n,,\r\n2024-01-02,−1234.25,7.0\r\n",
    "Sales, 2024\n\nprice;demand;note\n1,5;1.200;a, b\n-1.234,25;7;",
    "sep=;\nprice;demand\n1,50 €;1 200\n-1234,25 €;7",
    "Demand\ndemand\tprice\n1200\t15e-1\n7\t-1234.25",
    'price,demand,\n"$1.50","1,200",\n"($1,234.25)",7,',
    '"price","demand"\n"1,5","1200"\n"-1234,25","7"',
  ];
  for (const text of files) {
    const problem = loadCsv(shop, text);
    assert.equal(
      [readStream(problem, "price"), readStream(problem, "demand")],
      [[[1.5, -1234.25]], [[1200, 7]]],
      text,
    );
  }
  assert.equal(readStream(loadCsv(shop, "price\n1,5\n2,125"), "price"), [[1.5, 2.125]]);
  assert.equal(readStream(loadCsv(shop, "Price\nday,price\na,2.125"), "price"), [[2.125]]);
  const named = loadCsv(shop, "sky,open\nWet,TRUE\n0,no");
  assert.equal([readStream(named, "sky"), readStream(named, "open")], [[[1, 0]], [[1, 0]]]);
});

const JOBSHOP_HEADER = "task,job,operation,machine,duration\n";
const FAULTS = [
  [
    shop,
    "Title\n\nprice,demand\n1,2\n\n1,n/a",
    /row 6, column "demand": "n\/a" is not valid\n.*an integer$/,
  ],
  [shop, "price,demand\n1,2\n1,", /row 3, column "demand": the cell is empty/],
  [shop, "price,demand\n1,2.5", /row 2, column "demand": "2.5" is not valid/],
  [shop, "price,demand\n1,-1", /"-1" is not valid\n.*from 0 to 1000000/],
  [shop, "price;demand\n1;1.200", /row 2, column "demand": "1.200" could mean 1.2 or 1200/],
  [shop, 'price,demand\n"1,250",3', /"1,250" could mean 1.25 or 1250/],
  [shop, "price,demand\n1,5,3", /row 2 has 3 cells, and the header has 2/],
  [shop, 'price,demand\n1,2\n"1,3', /row 3 has unbalanced quotes/],
  [shop, "demand\n1\ndemand\n2", /row 3, column "demand": "demand" is not valid/],
  [shop, "day,demand\na,1\nb,2\nTotal,3", /row 4, column "day": "Total" labels a summary/],
  [shop, "sky\nwett", /did you mean "wet"/],
  [shop, "stock,demand\n1,2\n3,4", /row 3, column "stock": "3" differs from row 2/],
  [shop, "demand,Demand\n1,2", /"Demand" is the second column for demand/],
  [shop, "price,demnad\n1,2", /"demnad" is not a known column.*\nrename it to demand/],
  [shop, "task,demand\na,1\n,2", /row 3, column "task": the cell is empty/],
  [shop, "4\n5", /no header row.*\n.*reads task, price, demand/],
  [shop, "demand\n", /holds no tasks/],
  [jobshop, "job,operation,machine,time\n0,0,0,5", /"time" is not a known column.*"duration"/],
  [jobshop, "job,free\n0,5", /"free" could mean jobs.free or machines.free/],
  [jobshop, `${JOBSHOP_HEADER}a,0,0,0,5\nb,9999,0,0,5`, /row 3, column "job": "9999" is not valid/],
  [jobshop, `${JOBSHOP_HEADER}a,0,0,0,5\na,,,,`, /row 3, column "job": the cell is empty/],
  [
    jobshop,
    `${JOBSHOP_HEADER}a,0,0,0,5\na,0,0,0,5`,
    /2 rows for operations, which holds at most 1/,
  ],
  [loadEnvironment("binpacking"), "size\n120", /from 1 to 100, unless --env raises capacity/],
  [
    createInlineEnvironment(SHOP_MANIFEST.replace('moves = "days"', "moves = 1"), ""),
    "task,demand\na,1\na,2",
    /2 rows, and an episode has at most 1/,
  ],
  [
    createInlineEnvironment(`${SHOP_MANIFEST}\n[tasks.columns]\nsold = "demnd"`, ""),
    "sold\n1",
    /tasks.columns.sold names "demnd".*\ndid you mean "demand"/,
  ],
];

test("an invalid file is rejected with the row, the column and the cause", () => {
  for (const [env, text, expected] of FAULTS) {
    assert.throws(
      () => loadCsv(env, text),
      ({ message, help }) => {
        assert.match(`${message}\n${help}`, expected);
        return true;
      },
      text,
    );
  }
});

test("an unknown column of numbers gives a warning if a stream has no column", async () => {
  await setImmediate();
  const messages = [];
  process.removeAllListeners("warning").on("warning", ({ message }) => messages.push(message));
  loadCsv(shop, "week,demand\n1,2");
  loadCsv(loadEnvironment("binpacking"), "week,item,size\n1,1,2\n1,2,2");
  await setImmediate();
  assert.is(messages.length, 1);
  assert.match(messages[0], 'the column "week" is ignored, and reset sets price, sky, open');
});

test("the largest task sets the parameters, and each task keeps its own move limit", () => {
  const text = `${JOBSHOP_HEADER}b,0,0,2,5\na,1,0,0,6\nb,0,1,0,7\na,0,0,0,8`;
  const problem = loadCsv(jobshop, text);
  assert.is(problem.env.spec, "jobshop:jobs=2,machines=3");
  assert.equal(
    [problem.splits.test.names, listMoveLimits(problem)],
    [
      ["b", "a"],
      [3, 2],
    ],
  );
  const [first] = splitStates(problem.env, problem.splits.test.states);
  assert.equal(
    decodeAllFields(problem.env, first).operations.map(({ duration }) => duration),
    [5, 7],
  );
  assert.equal(loadCsv(loadEnvironment("jobshop:machines=2"), text).skipped, {
    "larger than jobshop:machines=2": 1,
  });

  const bins = loadCsv(
    loadEnvironment("binpacking"),
    "task,capacity,size\na,150,120\na,,3\nb,150,4",
  );
  assert.equal([bins.env.spec, listMoveLimits(bins)], ["binpacking:capacity=150,items=2", [2, 1]]);
});

test("without a task column, a list or a stream, each row is a task", () => {
  const { env, splits } = loadCsv(
    loadEnvironment("taxi"),
    "row,taxi.col,passenger\n1,2,red\n3,4,Blue",
  );
  const states = splitStates(env, splits.test.states).map((state) => decodeAllFields(env, state));
  assert.equal(
    states.map(({ taxi, passenger }) => [taxi, passenger]),
    [
      [[1, 2], 0],
      [[3, 4], 3],
    ],
  );
});

test("a directory has a task in each CSV file, unless it has files of the manifest's format", () => {
  mkdirSync(join(tempDirectory, "many"));
  const options = { tasks: join(tempDirectory, "many") };
  for (const i of [1, 2]) writeTempFile(`many/${i}.csv`, `demand\n${i}`);
  assert.equal(readStream(loadCsv(shop, "", options), "demand"), [[1], [2]]);
  writeTempFile("many/states.jsonl", '{"stock": 3}');
  assert.is(loadCsv(shop, "", options).splits.test.names.length, 1);
});

test("named tasks are split by their streams' content", () => {
  const rows = Array.from({ length: 40 }, (_, i) => `t${i},${i % 20}`);
  const problem = loadCsv(shop, `task,demand\n${rows.join("\n")}`, { holdsOut: true });
  const [training, heldOut] = ["training", "test"].map(
    (split) => new Set(readStream(problem, "demand", split).flat()),
  );
  assert.equal([training.size, heldOut.size, training.isDisjointFrom(heldOut)], [16, 4, true]);
});

test("a history is split by time into windows of one length", () => {
  for (const [rowCount, length] of [
    [1000, 50],
    [4000, 100],
  ]) {
    const loaded = loadCsv(shop, createHistory(rowCount), { holdsOut: true });
    const problem = deserializeProblem(JSON.parse(JSON.stringify(serializeProblem(loaded))));
    const [training, selection, heldOut] = ["training", "selection", "test"].map((split) =>
      readStream(problem, "demand", split),
    );
    const listRows = (start, end) =>
      Array.from({ length: ((end - start) * rowCount) / 5 }, (_, i) => (start * rowCount) / 5 + i);
    const sortRows = (rows) => [...rows].sort((a, b) => a - b);
    assert.equal(sortRows(new Set(training.flat())), listRows(0, 3));
    assert.equal(
      [sortRows(selection.flat()), sortRows(heldOut.flat())],
      [listRows(3, 4), listRows(4, 5)],
    );
    for (const window of [...training, ...selection, ...heldOut])
      assert.equal([window.length, window.at(-1) - window[0]], [length, length - 1]);
    assert.equal(
      [problem.inSample, problem.env.parameters.days, training.length > 500],
      [false, length, true],
    );
    // The windows share their values, and the training split has no later ones.
    assert.ok(problem.splits.training.data.length < 0.6 * rowCount + training.length + 10);
    const sample = sampleTasks(problem.env, problem.splits.training, 3);
    const sampled = readStream({ ...problem, splits: { test: sample } }, "demand");
    assert.equal(
      sampled.map((window) => window.at(-1) - window[0] + 1),
      [length, length, length],
    );
  }
  assert.is(loadCsv(shop, createHistory(19), { holdsOut: true }).inSample, true);
});

test("with --test-tasks a history gives only training and selection windows, and may not be the test", () => {
  const testTasks = writeTempFile("test.csv", "demand\n7\n8");
  const problem = loadCsv(shop, createHistory(1000), { holdsOut: true, testTasks });
  assert.equal(readStream(problem, "demand"), [[7, 8]]);
  assert.is(Math.min(...readStream(problem, "demand", "selection").flat()), 800);
  const same = writeTempFile("same.csv", createHistory(1000));
  assert.throws(
    () => loadCsv(shop, createHistory(1000), { holdsOut: true, testTasks: same }),
    /also in --test-tasks/,
  );
});

test("eval plays every row of a history, in as few episodes as the move limit allows", () => {
  assert.equal(listMoveLimits(loadCsv(shop, createHistory(250))), [250]);
  assert.equal(listMoveLimits(loadCsv(shop, createHistory(5001))), [2501, 2500]);
  const limited = loadCsv(
    createInlineEnvironment(SHOP_MANIFEST, "", { days: 2 }),
    createHistory(5),
  );
  assert.equal(readStream(limited, "demand"), [[0, 1], [2, 3], [4]]);
});

test.run();
