// The Redis connection of a sender or a worker. BullMQ and ioredis are optional dependencies, so
// they are loaded on demand. Their errors may hold the password, and are never passed on unredacted.
//
// Jobs go through a BullMQ queue. Worker status and results go through a BullMQ relay: `getWorkers`
// needs CLIENT LIST, which restricted users lack, and queue events would keep results in Redis.

import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Relay, RelayOptions } from "bullmq";
import type { Redis, RedisOptions } from "ioredis";
import { getErrorCode, getErrorMessage, UserError } from "../../util/errors.ts";
import type { Message } from "../../wasm/messages.ts";
import { getJobVersion, MAX_MESSAGE_BYTES, type SerializedJob } from "./serialization.ts";

export const KEY_PREFIX = "twoloops";
export const POLL_INTERVAL_MS = 1000;
/** Bounds each step of a shutdown while Redis is down. */
const SHUTDOWN_TIMEOUT_MS = 1500;

/** `senderId` is the relay topic for the result. */
export type JobPayload = SerializedJob & { senderId: string };
export type JobResult = { jobId: string } & ({ outcome: Message<unknown> } | { error: string });

/** A worker's relay node has this as its name, in JSON. */
export interface WorkerStatus {
  version: string;
  threads: number;
}

export interface RedisConnection {
  bullmq: typeof import("bullmq");
  redis: Redis;
  relay: Relay;
  queueName: string;
  queueOptions: { connection: Redis; prefix: string; skipVersionCheck: boolean };
  redactedUrl: string;
  /** Logs an error reply from Redis, unless it repeats the previous one. */
  logError(error: unknown): void;
}

interface RedisAddress {
  options: Pick<RedisOptions, "host" | "port" | "db" | "username" | "password" | "tls">;
  /** The URL, with PASSWORD for any password. */
  redactedUrl: string;
}

export function parseRedisUrl(text: string): RedisAddress {
  try {
    const url = new URL(text);
    const isRedis = ["redis:", "rediss:"].includes(url.protocol) && url.hostname !== "";
    if (isRedis && /^\/?\d*$/.test(url.pathname + url.search + url.hash)) {
      const host = url.hostname.replace(/^\[|\]$/g, "");
      // As in redis-cli, a single word before the @ is the password.
      const [username, password] = url.password ? [url.username, url.password] : ["", url.username];
      const options = {
        host,
        port: Number(url.port || 6379),
        db: Number(url.pathname.slice(1)),
        username: decodeURIComponent(username),
        password: decodeURIComponent(password),
        tls: url.protocol === "rediss:" ? { servername: isIP(host) ? undefined : host } : undefined,
      };
      const credentials = password && `${username}:PASSWORD@`;
      return { options, redactedUrl: `${url.protocol}//${credentials}${url.host}${url.pathname}` };
    }
  } catch {}
  throw new UserError("the queue is not a Redis URL", {
    help: "write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, with any special characters in the password percent-encoded",
  });
}

async function importLibraries(): Promise<[RedisConnection["bullmq"], { Redis: typeof Redis }]> {
  try {
    return await Promise.all([import("bullmq"), import("ioredis")]);
  } catch (error) {
    if (!String(getErrorCode(error)).endsWith("MODULE_NOT_FOUND")) throw error;
    throw new UserError("a queue needs the packages bullmq and ioredis, which are not installed", {
      help: "install twoloops again with: npm install --include=optional",
    });
  }
}

/** Throws if the first connection fails. After that, commands wait while Redis is down. */
export async function connectToRedis(
  url: string,
  log: (message: string) => void,
  relayOptions: Pick<RelayOptions, "name" | "leaseDuration">,
): Promise<RedisConnection> {
  const { options, redactedUrl } = parseRedisUrl(url);
  const [bullmq, { Redis }] = await importLibraries();
  const formatError = (error: unknown): string => {
    const message = getErrorMessage(error) || String(getErrorCode(error));
    return options.password ? message.replaceAll(options.password, "PASSWORD") : message;
  };
  let state: "new" | "up" | "down" = "new";
  let lastMessage: string | undefined;
  const logError = (error: unknown): void => {
    const message = formatError(error);
    if (state === "new" || !isReplyError(error) || message === lastMessage) return;
    log(`Redis answered "${message}"; trying again`);
    lastMessage = message;
  };
  // Both the ready check and the version check send INFO, which `-@dangerous` denies.
  const redis = new Redis({
    ...options,
    enableReadyCheck: false,
    maxRetriesPerRequest: null,
    retryStrategy: () => (state === "new" ? null : POLL_INTERVAL_MS / 2),
    // Longer than any blocking read. It detects a server that is lost without closing the socket.
    socketTimeout: 20_000,
    disconnectTimeout: 100,
  });
  const queueOptions = { connection: redis, prefix: KEY_PREFIX, skipVersionCheck: true };
  const relay = new bullmq.Relay({
    ...queueOptions,
    ...relayOptions,
    heartbeatInterval: POLL_INTERVAL_MS,
    maxMessageSize: MAX_MESSAGE_BYTES,
  }).on("error", logError);
  await new Promise((resolve, reject) => {
    redis.on("error", reject).once("end", () => reject(new Error("it closed the connection")));
    // Registering runs a script, and so also checks the user's permissions.
    relay.waitUntilReady().then(resolve, reject);
  }).catch(async (error) => {
    redis.disconnect();
    await awaitWithTimeout([relay.close()]);
    throw new UserError(`cannot use the queue at ${redactedUrl}: ${formatError(error)}`, {
      help: `check that Redis is running there, the URL's port, password and database, and that the user may run scripts on ${KEY_PREFIX}:* keys`,
    });
  });
  state = "up";
  redis.on("error", logError);
  redis.on("reconnecting", () => {
    if (state === "up") log(`lost Redis at ${redactedUrl}; waiting for it to come back`);
    state = "down";
  });
  redis.on("ready", () => {
    [state, lastMessage] = ["up", undefined];
    log("Redis is back");
  });
  // Each version has its own queue, so that a worker of another version never takes a job.
  const queueName = `jobs-${getJobVersion()}`;
  return { bullmq, redis, relay, queueName, queueOptions, redactedUrl, logError };
}

export function isReplyError(error: unknown): boolean {
  return error instanceof Error && error.name === "ReplyError";
}

/** Calls `poll` every `POLL_INTERVAL_MS`, never concurrently, until `signal` aborts. */
export async function startPolling(
  { logError }: RedisConnection,
  signal: AbortSignal,
  poll: () => Promise<void>,
): Promise<void> {
  while (await sleep(POLL_INTERVAL_MS, true, { signal }).catch(() => false))
    await poll().catch(logError);
}

/** Waits until `commands` settle, or for `SHUTDOWN_TIMEOUT_MS`. */
export async function awaitWithTimeout(commands: Iterable<Promise<unknown>>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([
    Promise.allSettled(commands),
    sleep(SHUTDOWN_TIMEOUT_MS, 0, { signal: timer.signal }),
  ]);
  timer.abort();
}
