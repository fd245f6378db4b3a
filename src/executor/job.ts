// The unit of work: a compiled module, its tasks and a handler's input. A job's result depends on
// nothing else, so it can run on any thread in any order.

import { type GymChannel, GymConnection } from "../env/gym/connection.ts";
import type { BuildSpec } from "../wasm/build-spec.ts";
import type { EpisodeStreamId } from "../wasm/episode-stream.ts";
import { type InstanceSpec, ModuleInstance, type WasmModule } from "../wasm/instance.ts";

/** The split of `stream` selects the tasks that the job receives. */
export interface JobInput {
  stream: EpisodeStreamId;
}

export interface JobDefinition<Input extends JobInput = never, Output = unknown> {
  /** Identifies the handler on another thread or machine. */
  name: string;
  handler(instance: ModuleInstance, input: Input): Output;
  /** True if the job never goes to a queue. */
  isLocal?: boolean;
}

export interface Job extends InstanceSpec {
  name: string;
  input: JobInput;
  isLocal?: boolean;
  gymChannel?: GymChannel;
}

export interface Executor {
  /** The count of jobs that can run at once. */
  readonly threadCount: number;
  /** Loads the compiler, for a caller that will need it after other work. */
  warmCompiler?(): void;
  /** Returns the module if it needs no compiling. */
  findModule(spec: BuildSpec): Promise<WasmModule | undefined>;
  build(spec: BuildSpec, signal?: AbortSignal): Promise<WasmModule>;
  run(job: Job, signal?: AbortSignal): Promise<unknown>;
  close(): Promise<void>;
}

export function defineJob<Input extends JobInput, Output>(
  name: string,
  handler: (instance: ModuleInstance, input: Input) => Output,
  options: Pick<JobDefinition, "isLocal"> = {},
): JobDefinition<Input, Output> {
  return { name, handler, ...options };
}

/** Runs `job` on this thread, with the handler of that name among `definitions`. */
export function executeJob(
  definitions: JobDefinition[],
  job: Job,
  onSlice = (): void => {},
): unknown {
  const definition = definitions.find(({ name }) => name === job.name);
  if (!definition) throw new Error(`no handler is registered for the job "${job.name}"`);
  onSlice();
  const gymHost = job.gymChannel && new GymConnection(job.gymChannel);
  const instance = new ModuleInstance({ ...job, gymHost });
  instance.onSlice = onSlice;
  return definition.handler(instance, job.input as never);
}
