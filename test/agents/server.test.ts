import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { reportAgentTrials } from "../../src/api/agent-report.ts";
import { resumeAgentTrials } from "../../src/api/agent-trials.ts";
import { serve } from "../../src/api/serve.ts";
import {
  createModelOptions,
  DOORS,
  formatAction,
  getRejectionText,
  isReflection,
  playTrials,
  writeDoorTasks,
} from "./support.ts";

const tasks = writeDoorTasks([111, 1], [222, 2]);

async function withServer(options, use) {
  const errors = [];
  const onError = (error) => errors.push(error);
  const { url, close } = await serve({
    env: DOORS,
    tasks,
    port: 0,
    threads: 1,
    onError,
    ...options,
  });
  const sendRequest = async (path, body?) => {
    const sent = typeof body === "object" ? JSON.stringify(body) : body;
    const response = await fetch(
      `${url}/${path}`,
      sent === undefined ? {} : { method: "POST", body: sent },
    );
    const value = await response.json();
    return value.error ? { status: response.status, ...value } : value;
  };
  await use(sendRequest, url).finally(close);
  assert.equal(errors, []);
}

test("an episode follows AgentGym's protocol, on loopback", () =>
  withServer({}, async (sendRequest, url) => {
    assert.match(url, "http://127.0.0.1:");
    const { id } = await sendRequest("create", "");
    assert.equal((await sendRequest("step", { id, action: "red" })).status, 200);
    const start = await sendRequest("reset", { id, game: 1, world_type: "Text" });
    assert.match(start.observation, /Find the prize.*label: 222/s);
    assert.not.match(JSON.stringify(await sendRequest(`detail?id=${id}`)), /9876543|secret/);
    assert.equal(await sendRequest(`available_actions?id=${id}`), ["red", "green", "blue", "wait"]);
    const wasted = await sendRequest("step", { id, action: "never" });
    assert.equal([wasted.verdict, wasted.reward, wasted.done], ["illegal", -1, false]);
    const end = await sendRequest("step", { id, action: "blue" });
    assert.equal([end.reward, end.done, end.won, end.truncated], [10, true, true, false]);
    assert.match((await sendRequest("step", { id, action: "blue" })).error, "finished");
    assert.match((await sendRequest("reset", { id, game: 2 })).error, "no game 2");
    assert.is(await sendRequest("close", { id }), true);
    assert.match((await sendRequest(`observation?id=${id}`)).error, "closed");
  }));

test("a trial has reflection turns, keeps its notes to itself, and ends with its returns", () =>
  withServer({ trials: true, gammaTraj: 0.5 }, async (sendRequest) => {
    const [{ id }, other] = [await sendRequest("create", {}), await sendRequest("create", {})];
    await sendRequest("reset", { id, game: 0 });
    await sendRequest("reset", { id: other.id, game: 0 });
    assert.is(
      (await sendRequest("step", { id, action: `Blue? No. ${formatAction("red")}` })).phase,
      "reflect",
    );
    const second = await sendRequest("step", { id, action: "<remark>NOT RED</remark>" });
    assert.equal([second.phase, second.attempt, second.done], ["play", 1, false]);
    assert.match(second.observation, "NOT RED");
    assert.not.match(await sendRequest(`observation?id=${other.id}`), "NOT RED");
    const end = await sendRequest("step", { id, action: "green" });
    assert.equal([end.done, end.won, end.trial_return, end.returns], [true, true, 3, [3, 10, 10]]);
    assert.not.match((await sendRequest("reset", { id, game: 0 })).observation, "NOT RED");
  }));

test("a trial lists its legal replies, and none for a reflection", () =>
  withServer({ trials: true }, async (sendRequest) => {
    const { id } = await sendRequest("create", {});
    const replies = (await sendRequest("reset", { id, game: 0 })).legal_replies;
    assert.equal(replies, ["red", "green", "blue", "wait"].map(formatAction));
    const end = await sendRequest("step", { id, action: replies[0] });
    assert.equal([end.verdict, end.phase, end.legal_replies], ["legal", "reflect", []]);
  }));

/** Sends `replies` to a new handle, and returns its id. */
async function playReplies(sendRequest, reset, replies: string[]) {
  const { id } = await sendRequest("create", {});
  await sendRequest("reset", { id, ...reset });
  for (const action of replies) await sendRequest("step", { id, action });
  return id;
}

// The turns of game 0 have the returns [3, 10, 10], [-3, -2, -2] and [10.5, 10], so the mean trial
// return over turns is 2.625. The anchors' means are 3.7 for the initial state, 4 for the
// reflections, and 10 for the state after a wait. Game 1 is a group of its own.
for (const [estimator, expected] of Object.entries({
  gigpo: [
    [-0.325, 6.375, 6.675],
    [0, 0],
    [-12.325, -11.625, -11.325],
    [14.675, 7.875],
  ],
  rloo: [
    [0.429, 0.429, 0.429],
    [0, 0],
    [-6.429, -6.429, -6.429],
    [9, 9],
  ],
})) {
  test(`/advantages compares the turns of one game by ${estimator}, reflections included`, () =>
    withServer({ attempts: 2, gammaTraj: 0.5, gammaStep: 1, estimator }, async (sendRequest) => {
      const ids = [
        await playReplies(sendRequest, { game: 0 }, ["red", "note", "green"]),
        await playReplies(sendRequest, { game: 1 }, ["wait", "blue"]),
        await playReplies(sendRequest, { game: 0 }, ["red", "note", "blue"]),
        await playReplies(sendRequest, { game: 0 }, ["red"]),
      ];
      await sendRequest("reset", { id: ids[3], game: 0 });
      for (const action of ["wait", "green"]) await sendRequest("step", { id: ids[3], action });
      const { advantages } = await sendRequest("advantages", { ids });
      assert.equal(
        advantages.map((turns) => turns.map((advantage) => Number(advantage.toFixed(3)))),
        expected,
      );
    }));
}

test("/advantages rejects episodes, unfinished trials, test games and invalid ids", () =>
  withServer({ attempts: 1, testTasks: writeDoorTasks([333, 1]) }, async (sendRequest) => {
    const id = await playReplies(sendRequest, { game: 0 }, ["green"]);
    for (const [otherId, message] of [
      [await playReplies(sendRequest, { game: 0, trial: false }, ["green"]), "no finished trial"],
      [await playReplies(sendRequest, { game: 0 }, ["wait"]), "no finished trial"],
      [await playReplies(sendRequest, { game: 0, set: "test" }, ["green"]), "test game"],
      [99, "never created"],
      [id, "twice"],
      [-1, "ids"],
    ])
      assert.match((await sendRequest("advantages", { ids: [id, otherId] })).error, message);
    assert.is((await sendRequest("advantages", { ids: [id] })).advantages.length, 1);
  }));

test("a handle's random stream is independent of other handles", () =>
  withServer({}, async (sendRequest) => {
    const [a, b] = [await sendRequest("create", {}), await sendRequest("create", {})];
    const sampleDie = async ({ id }) =>
      (await sendRequest("step", { id, action: "wait" })).observation;
    await sendRequest("reset", { ...a, game: 0 });
    const alone = [await sampleDie(a), await sampleDie(a)];
    await sendRequest("reset", { ...a, game: 0 });
    await sendRequest("reset", { ...b, game: 0, sample: 1 });
    const mixed = [await sampleDie(a), await sampleDie(b), await sampleDie(a)];
    assert.equal([mixed[0], mixed[2]], alone);
    assert.is(new Set(mixed).size, 3);
  }));

test("malformed, oversized and abandoned requests are rejected, and idle handles freed", () =>
  withServer({ maxHandles: 1, maxBytes: 200, idle: 0.4 }, async (sendRequest, url) => {
    const sendRaw = (request: string) => {
      const socket = connect(Number(new URL(url).port), "127.0.0.1");
      socket.write(request);
      return socket;
    };
    const head = "POST /step HTTP/1.1\r\nConnection: close\r\nHost: localhost\r\n";
    const stalled = text(sendRaw(`${head}Content-Length: 50\r\n\r\n{`));
    sendRaw(`${head}Content-Length: 50\r\n\r\n{"id"`).end().resume();
    assert.match(await text(sendRaw("\0nonsense\r\n\r\n")), "400");
    const chunked = `${head}Transfer-Encoding: chunked\r\n\r\n12c\r\n${"x".repeat(300)}\r\n0\r\n\r\n`;
    assert.match(await text(sendRaw(chunked)), "413");
    assert.match(await text(sendRaw(`${head}Origin: http://localhost\r\n\r\n`)), "403");
    assert.match(await text(sendRaw(`${head.replace("localhost", "elsewhere.test")}\r\n`)), "403");
    const bodies = {
      "{": 400,
      null: 422,
      '{"id":-1,"action":""}': 422,
      ["x".repeat(100_000)]: 413,
    };
    for (const [body, status] of Object.entries(bodies))
      assert.is((await sendRequest("step", body)).status, status);
    assert.is((await sendRequest("constructor")).status, 404);
    const { id } = await sendRequest("create", "");
    assert.is((await sendRequest("create", "")).status, 503);
    assert.match(await stalled, "408");
    while ((await sendRequest("info")).handles > 0) await sleep(50);
    assert.match((await sendRequest("reset", { id, game: 0 })).error, "idle");
    assert.is((await sendRequest("create", "")).id, id + 1);
  }));

test("our client plays our server, and closes its handles", () =>
  withServer({ trials: true }, async (sendRequest, agentgym) => {
    const script = (request) =>
      isReflection(request)
        ? "<remark>NOTE</remark>"
        : formatAction(request.user.includes("NOTE") ? "Green" : "red");
    const { result } = await playTrials(script, { agentgym, count: 3 });
    assert.equal([result.split, result.passAt], ["training", [0, 1 / 3, 1 / 3]]);
    assert.is(result.outcomes.outage, 1);
    assert.is((await reportAgentTrials(result.dir)).report, result.report);
    assert.match(result.outage, "no game 2");
    assert.is((await sendRequest("info")).handles, 0);
    assert.match(
      await getRejectionText(resumeAgentTrials(result.dir, createModelOptions(agentgym))),
      "command line",
    );
  }));

/** A server that gives each route's documented reply, and 404 for any other, as for /close. */
async function withAgentGymMock(routes, use) {
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    const reply = routes[request.url.slice(1).split("?")[0]]?.(body);
    response.writeHead(reply === undefined ? 404 : 200).end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await use(`http://127.0.0.1:${server.address().port}`).finally(() =>
    server.close().closeAllConnections(),
  );
}

test("in WebShop's dialect one handle serves a trial, and only a full score wins", async () => {
  const [resets, scores] = [[], [0.5, 1]];
  const routes = {
    create: () => 7,
    reset: (body) => resets.push(body) && ["Instruction: [SEP] socks", null],
    available_actions: () => ({ has_search_bar: true, clickables: ["search", "buy now"] }),
    step: ({ action }) =>
      action === "click[buy now]"
        ? { state: "Goal attributes: HIDDEN", reward: scores.shift(), done: true, info: null }
        : { state: "Results", reward: 0, done: false, info: null },
  };
  await withAgentGymMock(routes, async (agentgym) => {
    const script = [
      formatAction("search[Socks]"),
      formatAction("click[search]"),
      formatAction("click[Buy Now]"),
    ];
    const { result, rows } = await playTrials(script, {
      agentgym,
      first: 5,
      count: 1,
      memory: "trajectory",
    });
    assert.equal(result.passAt, [0, 1, 1]);
    assert.equal(result.actions, { legal: 3, illegal: 1, unreadable: 0, cutOff: 0 });
    assert.equal(resets, Array(2).fill({ env_idx: 7, session_id: 5 }));
    assert.equal(
      rows.map(({ reward }) => reward),
      [0, 0, 0, 1],
    );
    assert.match(rows.at(-1).prompt, "score is 0.5");
    assert.not.match(rows.at(-1).prompt, "HIDDEN");
  });
});

test("a remote attempt that the server truncates has run out of turns", async () => {
  const observation = { observation: "A room.", available_actions: ["look"] };
  const routes = {
    create: () => ({ id: 0 }),
    reset: () => observation,
    step: () => ({ ...observation, reward: 0, done: true, truncated: true }),
  };
  await withAgentGymMock(routes, async (agentgym) => {
    const { rows } = await playTrials([formatAction("look")], {
      agentgym,
      count: 1,
      memory: "trajectory",
    });
    assert.match(rows.at(-1).prompt, "you ran out of turns");
  });
});

test("an error with status 200 is an outage, and a server of no known dialect is rejected", async () => {
  const routes = {
    create: () => ({ id: 0 }),
    reset: () => ({ id: 0, observation: "A room.", available_actions: ["look"], task_type: "a/b" }),
    step: () => ({ error: "The id 0 is not valid." }),
  };
  await withAgentGymMock(routes, async (agentgym) => {
    const { result } = await playTrials([formatAction("look")], {
      agentgym,
      count: 9,
      concurrency: 2,
    });
    assert.equal([result.outcomes.lost, result.passAt[0]], [0, null]);
    assert.ok(result.outcomes.outage >= 3 && result.outcomes.stopped >= 5);
    assert.match(result.outage, "is not valid");
  });
  await withAgentGymMock({ create: () => "hello" }, async (agentgym) =>
    assert.match(await getRejectionText(playTrials([], { agentgym })), /^UserError: .*neither/),
  );
});

test.run();
