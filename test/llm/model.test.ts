// Budgets, and resuming from the journal.

import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { BudgetExhaustedError, createProvider, Model } from "../../src/llm/index.ts";
import { CLAUDE_PRICES, computeCost, estimateTokens, parsePrice } from "../../src/llm/prices.ts";
import {
  captureRejection,
  captureUserError,
  createMockProvider,
  MemoryStore,
  NO_RETRY_DELAY,
  REQUEST,
} from "./fixtures.ts";
import { MOCK_KEY, type Script, withMock } from "./mock.ts";

test("failed calls count, and the cap holds across processes", () =>
  withMock([{ status: 529 }], async (mock) => {
    const store = new MemoryStore();
    for (const _ of ["first", "resumed"]) {
      const model = new Model(createMockProvider("openai", mock), store, {
        ...NO_RETRY_DELAY,
        maxCalls: 2,
      });
      assert.instance(
        await captureRejection(model.requestCompletion(REQUEST)),
        BudgetExhaustedError,
      );
      assert.equal([mock.requests.length, model.totals.calls], [2, 2]);
    }
  }));

test("calls are finite by default", () =>
  withMock(["prose"], async (mock) => {
    const model = new Model(createMockProvider("openai", mock), new MemoryStore());
    const requestUntilCapped = async () => {
      for (let key = 1; ; key++) await model.requestCompletion({ ...REQUEST, key });
    };
    assert.match(
      String(await captureRejection(requestUntilCapped())),
      /--max-calls 100 allows no further/,
    );
    assert.is(mock.requests.length, 100);
  }));

const fullLengthScript: Script = ({ maxTokens }) => ({
  text: "hi",
  usage: { input: 15, output: maxTokens },
});

test("a call that could exceed the token cap gets a lower reply limit, and the next is not sent", () =>
  withMock(fullLengthScript, async (mock) => {
    const model = new Model(createMockProvider("openai", mock), new MemoryStore(), {
      maxTokens: 5000,
    });
    await model.requestCompletion(REQUEST);
    assert.is(mock.requests[0]?.maxTokens, 4921); // less 15 bytes of prompt and 64 of template
    assert.match(
      String(await captureRejection(model.requestCompletion({ ...REQUEST, key: 2 }))),
      /--max-tokens 5000/,
    );
    assert.is(mock.requests.length, 1);
  }));

for (const [limits, total, cap] of [
  [{ maxCalls: 7 }, "calls", 7],
  [{ maxTokens: 9500 }, "tokens", 9500],
  [{ maxCost: 0.095, price: { input: 2, output: 10 } }, "cost", 0.095],
] as const) {
  test(`twenty concurrent calls use over 95% of the ${total} cap and never exceed it`, () =>
    withMock(fullLengthScript, async (mock) => {
      const model = new Model(createMockProvider("openai", mock), new MemoryStore(), {
        ...limits,
        maxReplyTokens: 2000,
      });
      const results = await Promise.allSettled(
        Array.from({ length: 20 }, (_, key) => model.requestCompletion({ ...REQUEST, key })),
      );
      const used = model.totals[total] ?? Number.NaN;
      assert.ok(used <= cap && used > 0.95 * cap, `${used} of ${cap}`);
      const caps = results.flatMap((result) =>
        result.status === "rejected" ? result.reason.cap : [],
      );
      assert.equal(caps, Array(20 - mock.requests.length).fill(total));
    }));
}

test("a call waits for the reservations of others, and keeps its reply limit", () =>
  withMock(["hi"], async (mock) => {
    const model = new Model(createMockProvider("openai", mock), new MemoryStore(), {
      maxTokens: 20_000,
    });
    await Promise.all([1, 2, 3, 4].map((key) => model.requestCompletion({ ...REQUEST, key })));
    assert.equal(
      mock.requests.map((request) => request.maxTokens),
      Array(4).fill(16_000),
    );
  }));

test("a cost cap needs a price, and limits must be numbers", () => {
  const provider = createProvider("claude:unheard-of", { env: { ANTHROPIC_API_KEY: MOCK_KEY } });
  const createModelLazily = (options: object) => () =>
    new Model(provider, new MemoryStore(), options);
  assert.match(captureUserError(createModelLazily({ maxCost: 1 })), /no known price; pass --price/);
  assert.not.throws(createModelLazily({ maxCost: 1, price: parsePrice("0.5, 2") }));
  assert.match(
    captureUserError(createModelLazily({ maxCalls: Number.NaN })),
    /--max-calls cannot be NaN/,
  );
  assert.match(captureUserError(createModelLazily({ maxCost: -1 })), /--max-cost cannot be -1/);
  assert.match(
    captureUserError(() => parsePrice("3")),
    /as in --price 2,10/,
  );
});

test("every model with a price is in the SDK's model list, the default included", () => {
  const declarations = readFileSync(
    "node_modules/@anthropic-ai/sdk/resources/messages/messages.d.ts",
    "utf8",
  );
  const [sdkModels] = /^export type Model = .*/m.exec(declarations);
  assert.equal(
    [...CLAUDE_PRICES.keys()].filter((model) => !sdkModels.includes(`'${model}'`)),
    [],
  );
  assert.ok(createProvider("claude", { env: { ANTHROPIC_API_KEY: MOCK_KEY } }).price);
});

for (const [model, usage, expected] of [
  ["fable-5-1", { cacheRead: 1e6 }, 0.25],
  ["fable-5", { cacheRead: 1e6 }, 1],
  ["opus-5-5", { cacheRead: 1e6, cacheWrite: 1e6 }, 0.2 + 5],
  ["haiku-5-5", { input: 100_000, output: 10_000 }, 0.01 + 0.005],
  ["haiku-5-5", { input: 200_000, output: 10_000 }, 0.1 + 0.025],
] as const) {
  test(`claude-${model} charges $${expected} for ${JSON.stringify(usage)}`, () => {
    const cost = computeCost(
      { input: 0, output: 0, cacheWrite: 0, cacheRead: 0, ...usage },
      CLAUDE_PRICES.get(`claude-${model}`),
    );
    assert.ok(Math.abs(cost - expected) < 1e-12, String(cost));
  });
}

test("estimates allow a token for every byte of a table of numbers", () => {
  assert.equal([estimateTokens("1 2 3 "), estimateTokens("a b c ")], [6, 3]);
});

/** Simulates a kill before or after its nth write. */
class FailingStore extends MemoryStore {
  remainingWriteCount = Infinity;
  completesLastWrite = false;

  override write(name: string, text: string): void {
    if (--this.remainingWriteCount > 0 || this.completesLastWrite) super.write(name, text);
    if (this.remainingWriteCount <= 0) throw new Error("killed");
  }
}

test("after a kill at any write, no saved reply is requested again and no call goes uncounted", async () => {
  const script: Script = ({ user }) => {
    if (user.startsWith("2")) return { status: 529 };
    return { text: `re ${user}`, stop: user.startsWith("3") ? "limit" : "end" };
  };
  await withMock(script, async (mock) => {
    const runRequests = async (store: MemoryStore) => {
      const model = new Model(createMockProvider("openai", mock), store, {
        ...NO_RETRY_DELAY,
        retries: 1,
      });
      let transcript = "";
      for (const key of [1, 2, 3, 4]) {
        const { status, text } = await model.requestCompletion({
          key,
          system: "",
          user: `${key} ${transcript}`,
        });
        transcript += `${status}(${text})`;
      }
      return { transcript, calls: model.totals.calls };
    };
    const listTranscripts = (store: MemoryStore) =>
      [...store.files].filter(([name]) => name.endsWith(".md"));
    const referenceStore = new MemoryStore();
    const expected = await runRequests(referenceStore);
    assert.is(expected.calls, 5);

    const writeCount = 2 * 4 + 2 * 5; // a prompt and a reply for each request, and two for each call
    for (let write = 1; write <= writeCount; write++) {
      for (const completesLastWrite of [false, true]) {
        mock.requests.length = 0;
        const store = Object.assign(new FailingStore(), {
          remainingWriteCount: write,
          completesLastWrite,
        });
        assert.match(String(await captureRejection(runRequests(store))), "killed");
        const entries = [...store.files].filter(([name]) => name.endsWith(".json"));
        const inFlightCount = entries.filter(([, text]) => !JSON.parse(text).outcome).length;
        // A request that exhausted its retries is sent again, with its retry.
        const repeatedCount = entries.some(([, text]) => /"final": true,.*"failed"/s.test(text))
          ? 2
          : 0;
        const sentBefore = mock.requests.length;

        store.remainingWriteCount = Infinity;
        assert.equal(await runRequests(store), {
          transcript: expected.transcript,
          calls: 5 + inFlightCount + repeatedCount,
        });
        assert.is(
          mock.requests.length - sentBefore,
          5 + repeatedCount - (entries.length - inFlightCount),
        );
        assert.equal(listTranscripts(store), listTranscripts(referenceStore));
      }
    }
  });
});

test("spend is rebuilt before anything is asked, with an interrupted call at its worst case", () =>
  withMock(["hi"], async (mock) => {
    const store = Object.assign(new FailingStore(), { remainingWriteCount: 7 });
    const model = new Model(createMockProvider("openai", mock), store);
    await model.requestCompletion(REQUEST);
    await captureRejection(model.requestCompletion({ ...REQUEST, key: "task-2.step-1" }));
    const { totals } = new Model(createMockProvider("openai", mock), store);
    assert.equal([totals.calls, totals.tokens, totals.estimatedCalls], [2, 120 + 79 + 16_000, 1]);
  }));

test("a saved reply is served with the budget exhausted, but not for another prompt", () =>
  withMock(["hi"], async (mock) => {
    const store = new MemoryStore();
    await new Model(createMockProvider("openai", mock), store).requestCompletion(REQUEST);
    const model = new Model(createMockProvider("openai", mock), store, { maxCalls: 0 });
    assert.equal([(await model.requestCompletion(REQUEST)).text, mock.requests.length], ["hi", 1]);
    const error = await captureRejection(model.requestCompletion({ ...REQUEST, user: "Other?" }));
    assert.match(String(error), /UserError: the saved 001-reply.md answers a different prompt/);
  }));

test("resuming asks again after any failure, and never after a reply", () =>
  withMock([{ status: 401 }, { status: 529 }, "hi"], async (mock) => {
    const store = new MemoryStore();
    const resume = async () => {
      await new Model(createMockProvider("openai", mock), store, { retries: 0 }).requestCompletion(
        REQUEST,
      );
      return mock.requests.length;
    };
    assert.equal([await resume(), await resume(), await resume(), await resume()], [1, 2, 3, 3]);
    assert.is(store.read("001-reply.md"), "hi\n");
  }));

test("an abort ends the wait before a retry", () =>
  withMock([{ status: 429, headers: { "retry-after": "60" } }], async (mock) => {
    const controller = new AbortController();
    const onRetry = () => controller.abort("stop");
    const model = new Model(createMockProvider("openai", mock), new MemoryStore(), { onRetry });
    assert.is(await captureRejection(model.requestCompletion(REQUEST, controller.signal)), "stop");
  }));

test("a corrupt record is named, not skipped", () => {
  const store = new MemoryStore();
  store.write("call-0001.json", "{}");
  const provider = createProvider("command:cat", { env: {} });
  assert.match(
    captureUserError(() => new Model(provider, store)),
    /call-0001.json is corrupt/,
  );
});

test.run();
