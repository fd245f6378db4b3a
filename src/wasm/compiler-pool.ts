// Compiles modules in child processes. They are not threads because V8's flags apply to a whole process,
// and those that suit the compiler would slow the jobs. An idle one does not keep its parent alive.

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { getModuleUrl } from "../util/package.ts";
import type { Sources } from "./build-spec.ts";
import { readCachedModule } from "./cache.ts";
import { fromMessage, type Message } from "./messages.ts";

export const IDLE_MS = 120_000;

const children = new Set<ChildProcess>();
/** The most recently used is last. */
const idleTimers = new Map<ChildProcess, NodeJS.Timeout>();
/** Resolves when a child has become idle or has exited. */
let released = Promise.withResolvers<void>();

function notifyWaiters(): void {
  released.resolve();
  released = Promise.withResolvers();
}

function stopChildren(): void {
  for (const child of children) child.kill();
}

function removeChild(child: ChildProcess): void {
  clearTimeout(idleTimers.get(child));
  idleTimers.delete(child);
  children.delete(child);
  child.kill();
  if (children.size === 0) process.off("exit", stopChildren);
  notifyWaiters();
}

function startChild(): ChildProcess {
  const child = fork(getModuleUrl("wasm/compiler-process"), {
    // Under a lower ceiling V8 collects garbage sooner.
    execArgv: ["--max-old-space-size=1024", "--max-semi-space-size=16"],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  if (children.size === 0) process.on("exit", stopChildren);
  children.add(child);
  return child
    .on("error", () => removeChild(child))
    .on("exit", (code, signal) =>
      child.emit("error", new Error(`the compiler's process exited with ${signal ?? code}`)),
    );
}

function releaseChild(child: ChildProcess): void {
  child.unref();
  child.channel?.unref();
  idleTimers.set(child, setTimeout(removeChild, IDLE_MS, child).unref());
  notifyWaiters();
}

/** Starts a compiler if there is none, for a caller that will need it after other work. */
export function warmCompiler(): void {
  if (children.size === 0) releaseChild(startChild());
}

/** Reads a module from the cache, or else compiles it, once fewer than `maxProcessCount` compilers are busy. */
export async function loadBinary(
  sources: Sources,
  { maxProcessCount = 1, signal }: { maxProcessCount?: number; signal?: AbortSignal } = {},
): Promise<Uint8Array> {
  const cached = readCachedModule(sources.key);
  if (cached) return cached;
  while (idleTimers.size === 0 && children.size >= maxProcessCount) await released.promise;
  signal?.throwIfAborted();
  const child = [...idleTimers.keys()].at(-1) ?? startChild();
  clearTimeout(idleTimers.get(child));
  idleTimers.delete(child);
  child.ref();
  child.send(sources);
  const [reply] = (await once(child, "message", { signal }).catch((error) => {
    removeChild(child);
    throw error;
  })) as [Message<Uint8Array> | { error: unknown }];
  releaseChild(child);
  if ("error" in reply) throw reply.error;
  return fromMessage(reply);
}
