// An AgentGym server as a text environment, in its ALFWorld dialect (which `env serve` also uses) or
// its WebShop dialect. The reply to /create says which: an object, or a bare number.

import * as z from "zod";
import { formatBaseUrl, parseUrl } from "../llm/endpoint.ts";
import { classifyTransportError } from "../llm/http.ts";
import { isRecord } from "../util/documents.ts";
import { UserError } from "../util/errors.ts";
import { sanitizeText } from "../util/text.ts";
import {
  type EnvironmentSession,
  type Observation,
  OutageError,
  type ResetOptions,
  roundReward,
  type StepResult,
  type TextEnvironment,
} from "./text-environment.ts";
import { truncateText } from "./trial.ts";

const TIMEOUT_MS = 300_000;
const CLOSE_TIMEOUT_MS = 2000;
const MAX_REPLY_BYTES = 1 << 20;
const MAX_ACTION_LENGTH = 500;

type SendRequest = <T>(schema: z.ZodType<T>, path: string, body?: object) => Promise<T>;

interface RemoteStep {
  observation: Observation;
  reward: number;
  done: boolean;
  /** These four come only from `env serve`. */
  won?: boolean;
  truncated?: boolean;
  verdict?: StepResult["verdict"];
  turnLimit?: number;
}

interface Dialect {
  description: string;
  /** LaMer's limit on an attempt. */
  turnLimit: number;
  idKey: string;
  reset(sendRequest: SendRequest, id: number, start: ResetOptions): Promise<RemoteStep>;
  step(sendRequest: SendRequest, id: number, action: string): Promise<RemoteStep>;
  /** Returns the action as the server spells it, if it is legal. */
  findLegalAction(action: string, legal: string[]): string | undefined;
}

const createReplySchema = z.union([
  z.int(),
  z.object({ id: z.int(), in_sample: z.boolean().optional() }),
]);
const observationSchema = z.object({
  observation: z.string(),
  available_actions: z.array(z.string()),
});
const normalizeAction = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").trim();

const ALFWORLD_DIALECT: Dialect = {
  description:
    "The first observation states your task. Copy each action from the list of legal ones.",
  turnLimit: 10,
  idKey: "id",
  async reset(sendRequest, id, { task, sample, attempt, set }) {
    const body = { id, game: task, world_type: "Text", trial: false, sample, attempt, set };
    const reply = await sendRequest(
      observationSchema.extend({ turns_left: z.int().min(1).optional() }),
      "reset",
      body,
    );
    const observation = { text: reply.observation, actions: reply.available_actions };
    return { observation, reward: 0, done: false, turnLimit: reply.turns_left };
  },
  async step(sendRequest, id, action) {
    const stepReplySchema = observationSchema.extend({
      reward: z.number(),
      done: z.boolean(),
      won: z.boolean().optional(),
      truncated: z.boolean().optional(),
      verdict: z.enum(["legal", "illegal", "unreadable"]).optional(),
    });
    const { observation, available_actions, ...rest } = await sendRequest(stepReplySchema, "step", {
      id,
      action,
    });
    return { observation: { text: observation, actions: available_actions }, ...rest };
  },
  findLegalAction: (action, legal) =>
    legal.find((each) => normalizeAction(each) === normalizeAction(action)),
};

const SEARCH_ACTION = "search[your keywords]";

async function observePage(
  sendRequest: SendRequest,
  id: number,
  text: string,
): Promise<Observation> {
  const actionsSchema = z.object({ has_search_bar: z.boolean(), clickables: z.array(z.string()) });
  const { has_search_bar, clickables } = await sendRequest(
    actionsSchema,
    `available_actions?env_idx=${id}`,
  );
  // The search button is listed, but clicking it does nothing.
  const clicks = clickables.filter((label) => label !== "search").map((label) => `click[${label}]`);
  return { text, actions: has_search_bar ? [SEARCH_ACTION, ...clicks] : clicks };
}

const WEBSHOP_DIALECT: Dialect = {
  description:
    "You are on a web site. Each page states your instruction, and [SEP] separates its parts. " +
    "An action is search[KEYWORDS] or click[LABEL].",
  turnLimit: 12,
  idKey: "env_idx",
  async reset(sendRequest, id, { task }) {
    const body = { env_idx: id, session_id: task };
    const [text] = await sendRequest(z.tuple([z.string(), z.unknown()]), "reset", body);
    return { observation: await observePage(sendRequest, id, text), reward: 0, done: false };
  },
  async step(sendRequest, id, action) {
    const stepReplySchema = z.object({ state: z.string(), reward: z.number(), done: z.boolean() });
    const { state, reward, done } = await sendRequest(stepReplySchema, "step", {
      env_idx: id,
      action,
    });
    // The page after a purchase can print the goal's attributes, which the site otherwise hides.
    const finalObservation = {
      text: `The episode is over. Your score is ${roundReward(reward)}, out of 1.`,
      actions: [],
    };
    // As in LaMer, only a full score is rewarded. Otherwise three near misses would return more than a win.
    return {
      observation: done ? finalObservation : await observePage(sendRequest, id, state),
      reward: Number(reward >= 1),
      done,
    };
  },
  findLegalAction: (action, legal) =>
    /^search\[.+\]$/.test(normalizeAction(action))
      ? normalizeAction(action)
      : ALFWORLD_DIALECT.findLegalAction(action, legal),
};

export interface RemoteOptions {
  turns?: number;
  penalty?: number;
  signal?: AbortSignal;
}

/** Contacts the server once, so that a wrong address is rejected before any work. */
export async function openRemoteEnvironment(
  address: string,
  options: RemoteOptions,
): Promise<TextEnvironment> {
  const url = formatBaseUrl(
    parseUrl(address, "the address after agentgym:", "http://127.0.0.1:36001"),
  );
  const sendRequest = createRequestSender(url, TIMEOUT_MS, options.signal);
  const firstReply = await sendRequest(createReplySchema, "create", {}).catch((error) => {
    if (!(error instanceof OutageError)) throw error;
    throw new UserError(error.message, {
      help: "start the AgentGym server, and give its address as in agentgym:http://127.0.0.1:36001",
    });
  });
  const dialect = typeof firstReply === "number" ? WEBSHOP_DIALECT : ALFWORLD_DIALECT;
  const handleIds: number[] = [];
  const registerHandle = (reply: z.infer<typeof createReplySchema>): number => {
    handleIds.push(typeof reply === "number" ? reply : reply.id);
    return handleIds[handleIds.length - 1];
  };
  // AgentGym's servers never free a handle, so handles are reused.
  const idleIds = [registerHandle(firstReply)];
  return {
    name: `agentgym:${url}`,
    description: dialect.description,
    isFullyObserved: false,
    inSample: typeof firstReply === "object" && firstReply.in_sample === true,
    getTaskTitle: (task) => `game ${task}`,
    async openSession() {
      const id =
        idleIds.pop() ?? registerHandle(await sendRequest(createReplySchema, "create", {}));
      return createRemoteSession(sendRequest, dialect, id, options, () => idleIds.push(id));
    },
    async [Symbol.asyncDispose]() {
      const sendCloseRequest = createRequestSender(url, CLOSE_TIMEOUT_MS);
      await Promise.allSettled(
        handleIds.map((id) => sendCloseRequest(z.unknown(), "close", { [dialect.idKey]: id })),
      );
    },
  };
}

function createRemoteSession(
  sendRequest: SendRequest,
  dialect: Dialect,
  id: number,
  { turns, penalty = 0 }: RemoteOptions,
  release: () => void,
): EnvironmentSession {
  let currentObservation: Observation = { text: "", actions: [] };
  // A handle whose last request failed may no longer exist, and is not reused.
  let isValid = true;
  const trackRequest = async (request: Promise<RemoteStep>): Promise<RemoteStep> => {
    isValid = false;
    const remoteStep = await request;
    [isValid, currentObservation] = [true, remoteStep.observation];
    return remoteStep;
  };
  const session = {
    remainingTurnCount: 0,
    async reset(start: ResetOptions): Promise<Observation> {
      const remoteStep = await trackRequest(dialect.reset(sendRequest, id, start));
      session.remainingTurnCount = Math.min(
        turns ?? remoteStep.turnLimit ?? dialect.turnLimit,
        remoteStep.turnLimit ?? Infinity,
      );
      return currentObservation;
    },
    async step(text: string | undefined): Promise<StepResult> {
      const turnLimitReason = --session.remainingTurnCount > 0 ? undefined : "out of turns";
      if (text === undefined || text.length > MAX_ACTION_LENGTH)
        return {
          observation: currentObservation,
          action: "",
          verdict: "unreadable",
          reward: 0 - penalty,
          ending: turnLimitReason,
        };
      const legalAction = dialect.findLegalAction(text, currentObservation.actions);
      const action = truncateText(legalAction ?? normalizeAction(text), MAX_ACTION_LENGTH);
      // Only the server knows what an unlisted action does, so it is sent.
      const remoteStep = await trackRequest(dialect.step(sendRequest, id, action));
      const won = remoteStep.won ?? (remoteStep.done && remoteStep.reward >= 1);
      const verdict = remoteStep.verdict ?? (legalAction === undefined ? "illegal" : "legal");
      const reward = remoteStep.reward - (verdict === "legal" ? 0 : penalty);
      const doneReason = remoteStep.truncated ? "out of turns" : "ended";
      return {
        observation: currentObservation,
        action,
        verdict,
        reward,
        ending: won ? "won" : remoteStep.done ? doneReason : turnLimitReason,
      };
    },
    close: () => void (isValid && release()),
  };
  return session;
}

/** Posts if there is a body. Nothing is retried: a step that seemed to fail may have been made. */
function createRequestSender(url: string, timeoutMs: number, signal?: AbortSignal): SendRequest {
  return async (schema, path, body) => {
    const endpoint = `${url}/${path}`;
    const controller = new AbortController();
    using _timer = setTimeout(
      () => controller.abort(new Error(`no reply within ${timeoutMs} ms`)),
      timeoutMs,
    );
    const createError = (summary: string, detail: string): OutageError =>
      new OutageError(
        `${endpoint} ${summary}: ${sanitizeText(detail.replace(/\s+/g, " ").slice(0, 200))}`,
      );
    try {
      const response = await fetch(endpoint, {
        ...(body && { method: "POST", body: JSON.stringify(body) }),
        headers: { "content-type": "application/json" },
        redirect: "manual",
        signal: AbortSignal.any(signal ? [signal, controller.signal] : [controller.signal]),
      });
      const text = await readBoundedText(response);
      if (response.status !== 200) throw createError(`answered ${response.status}`, text);
      const reply = tryParseJson(text);
      if (isRecord(reply) && reply.error != null) throw createError("failed", String(reply.error));
      const result = schema.safeParse(reply);
      if (result.success) return result.data;
      throw createError("answered in neither of AgentGym's dialects", text);
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof OutageError
        ? error
        : new OutageError(classifyTransportError(url, error).reason);
    }
  };
}

async function readBoundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of body ?? []) {
    byteCount += chunk.length;
    if (byteCount > MAX_REPLY_BYTES) throw new Error(`its reply exceeded ${MAX_REPLY_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
