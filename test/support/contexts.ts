// Contexts whose compiles and jobs run on the test's own thread, so that one compiler serves them all.

import { JOB_DEFINITIONS } from "../../src/api/job-registry.ts";
import { executeJob } from "../../src/executor/job.ts";
import { Runtime } from "../../src/executor/runtime.ts";
import { compileBytes } from "../../src/executor/thread-pool.ts";
import { resolveEnvironmentSettings, withSettings } from "../../src/learn/context.ts";
import { readCachedModule } from "../../src/wasm/cache.ts";
import { loadBinary } from "../../src/wasm/compiler-pool.ts";

const modules = new Map();

const executor = {
  threadCount: 1,
  findModule: async (spec) => readCachedModule(spec.sources.key) && executor.build(spec),
  async build({ sources, info }) {
    const compile = async () => compileBytes(await loadBinary(sources));
    return { module: await modules.getOrInsertComputed(sources.key, compile), info };
  },
  run: async (job) => executeJob(JOB_DEFINITIONS, job),
  close: async () => {},
};

export function createInlineContext(env, settings = {}, reflection = undefined) {
  const context = {
    problem: { env, splits: {}, inSample: false },
    settings: resolveEnvironmentSettings(env, settings),
    runtime: new Runtime(executor),
  };
  return withSettings(context, {}, reflection);
}
