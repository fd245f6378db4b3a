// Runs jobs on this machine's threads. A warm compiler holds a few hundred megabytes, so there are
// only a few of those, and the threads that run jobs are handed finished modules. Threads and modules
// outlive a call of the library, so that the next finds them warm; idle, they keep no process alive.

import { createHash } from "node:crypto";
import { addAbortListener, setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { Piscina } from "piscina";
import { checkInteger } from "../config/resolve.ts";
import { getErrorMessage } from "../util/errors.ts";
import { getModuleUrl } from "../util/package.ts";
import type { BuildSpec } from "../wasm/build-spec.ts";
import { readCachedModule } from "../wasm/cache.ts";
import { IDLE_MS, loadBinary, warmCompiler } from "../wasm/compiler-pool.ts";
import type { WasmModule } from "../wasm/instance.ts";
import { fromMessage } from "../wasm/messages.ts";
import type { Executor, Job } from "./job.ts";
import { createTimeoutError, RULES_TIMEOUT_SECONDS } from "./timeout.ts";

const MAX_CACHED_MODULES = 64;
const MAX_THREAD_COUNT = 1024;

const jobPools = new Map<number, Piscina>();
const modules = new Map<string, Promise<WebAssembly.Module>>();
const binaries = new WeakMap<WebAssembly.Module, Uint8Array>();

function createJobPool(maxThreads: number): Piscina {
  const pool = new Piscina({
    filename: getModuleUrl("api/job-thread").href,
    execArgv: [],
    minThreads: Math.min(maxThreads, 2),
    maxThreads,
    idleTimeout: IDLE_MS,
    recordTiming: false,
    // Under a lower ceiling V8 collects garbage sooner, which keeps a run within a gigabyte.
    resourceLimits: { maxOldGenerationSizeMb: 1024, maxYoungGenerationSizeMb: 16 },
  });
  // The result of a job that was stopped as it finished still arrives, and Piscina calls that an error.
  return pool.on("error", (error) => {
    if (!getErrorMessage(error).startsWith("Unexpected message from Worker")) throw error;
  });
}

function cacheModule(key: string, binary: Promise<Uint8Array>): Promise<WebAssembly.Module> {
  const module = binary.then((bytes) => {
    const compiled = new WebAssembly.Module(bytes as Uint8Array<ArrayBuffer>);
    binaries.set(compiled, bytes);
    return compiled;
  });
  module.catch(() => modules.delete(key));
  modules.set(key, module);
  for (const old of [...modules.keys()].slice(0, -MAX_CACHED_MODULES)) modules.delete(old);
  return module;
}

/** The bytes of a module that `ThreadPool` built, to send it to another machine. */
export function getModuleBytes(module: WebAssembly.Module): Uint8Array {
  return binaries.get(module) as Uint8Array;
}

/** The same bytes give the same module, which keeps the code that Node has optimised. */
export function compileBytes(bytes: Uint8Array): Promise<WebAssembly.Module> {
  const key = createHash("sha256").update(bytes).digest("hex");
  return modules.get(key) ?? cacheModule(key, Promise.resolve(bytes));
}

export function resolveThreadCount(threads: unknown): number {
  return checkInteger("threads", threads ?? availableParallelism(), MAX_THREAD_COUNT);
}

/** Starts the first threads that `new ThreadPool(count)` will use. An invalid `count` is ignored. */
export function warmThreads(count = availableParallelism()): void {
  if (Number.isInteger(count) && count >= 1) getJobPool(count);
}

function getJobPool(threads: number): Piscina {
  return jobPools.getOrInsertComputed(threads, createJobPool);
}

export class ThreadPool implements Executor {
  readonly threadCount: number;
  private readonly jobPool: Piscina;
  /** One for each job or compile that is waiting or under way. */
  private readonly pending = new Set<AbortController>();

  constructor(threads: number) {
    this.threadCount = threads;
    this.jobPool = getJobPool(threads);
  }

  readonly warmCompiler = warmCompiler;

  async findModule({ sources: { key }, info }: BuildSpec): Promise<WasmModule | undefined> {
    const binary = modules.has(key) ? undefined : readCachedModule(key);
    const known = binary ? cacheModule(key, Promise.resolve(binary)) : modules.get(key);
    // Another caller's compile may fail or be aborted.
    const module = await known?.catch(() => undefined);
    return module && { module, info };
  }

  async build(spec: BuildSpec, signal?: AbortSignal): Promise<WasmModule> {
    const { sources, info } = spec;
    // Another caller may start the same compile meanwhile, and its signal may abort that.
    do {
      const known = await this.findModule(spec);
      if (known) return known;
    } while (modules.has(sources.key));
    const maxProcessCount = Math.min(this.threadCount, this.threadCount > 8 ? 4 : 2);
    const binary = this.runAbortable(signal, (controller) =>
      loadBinary(sources, { maxProcessCount, signal: controller.signal }),
    );
    return { module: await cacheModule(sources.key, binary), info };
  }

  run(job: Job, signal?: AbortSignal): Promise<unknown> {
    return this.runAbortable(signal, async (controller) => {
      const heartbeatCounter = new Int32Array(new SharedArrayBuffer(4));
      // The watchdog counts its own ticks, not clock time, so a system suspend causes no timeout.
      let lastCount = 0;
      let silentSeconds = 0;
      const watchdog = setInterval(() => {
        const count = Atomics.load(heartbeatCounter, 0);
        silentSeconds = count === lastCount && count !== 0 ? silentSeconds + 1 : 0;
        lastCount = count;
        // A Python process has its own timeout, which gives a traceback.
        if (silentSeconds >= RULES_TIMEOUT_SECONDS && !job.gymChannel)
          controller.abort(createTimeoutError(job));
      }, 1000);
      try {
        return fromMessage(
          await this.jobPool.run({ job, heartbeatCounter }, { signal: controller.signal }),
        );
      } finally {
        clearInterval(watchdog);
      }
    });
  }

  /** Runs `work` with its own AbortController, which `signal` and `close` also abort. */
  private async runAbortable<T>(
    signal: AbortSignal | undefined,
    work: (controller: AbortController) => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    const controller = new AbortController();
    if (signal) setMaxListeners(0, signal);
    using _ = signal && addAbortListener(signal, () => controller.abort(signal.reason));
    this.pending.add(controller);
    try {
      return await work(controller);
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : error;
    } finally {
      this.pending.delete(controller);
    }
  }

  /** Aborts the jobs and compiles that remain after an error. */
  async close(): Promise<void> {
    // Last first, or each job that is stopped would start the next on a new thread.
    for (const controller of [...this.pending].reverse())
      controller.abort(new Error("the executor was closed"));
  }
}
