// Compiles programs and runs jobs, on an executor's threads or queue.

import type { Program } from "../dsl/program.ts";
import { getTaskSet, type Problem, type Split } from "../env/problem.ts";
import { quoteValue } from "../util/text.ts";
import { type BuildSpecOptions, createBuildSpec } from "../wasm/build-spec.ts";
import {
  type InstanceSpec,
  type ModuleInstance,
  TASK_NUMBER,
  type WasmModule,
} from "../wasm/instance.ts";
import { RulesError } from "../wasm/rules-error.ts";
import type { Executor, JobDefinition, JobInput } from "./job.ts";

/** The frame count at which the optimiser's time pays off. */
const MIN_FRAMES_TO_OPTIMIZE = 4_000_000;
/** The operation count of a program whose frames count as one each toward that threshold. */
const REFERENCE_COST = 500;

/** A module, with the problem that it was compiled for. */
export interface CompiledModule extends WasmModule {
  problem: Problem;
}

export interface CompiledProgram extends CompiledModule {
  program: Program;
}

export interface CompileOptions extends Omit<BuildSpecOptions, "optimize"> {
  /** The approximate count of frames that the module will play, which decides whether to optimise it. */
  expectedFrameCount: number;
}

/** Runs jobs on one module. */
export interface JobRunner {
  threadCount: number;
  run<Input extends JobInput, Output>(
    job: JobDefinition<Input, Output>,
    input: Input,
  ): Promise<Awaited<Output>>;
}

/** Returns a runner for use inside a job, which runs other jobs of the same split on its instance. */
export function createInstanceRunner(instance: ModuleInstance): JobRunner {
  return { threadCount: 1, run: async (job, input) => job.handler(instance, input) as never };
}

export class Runtime {
  readonly executor: Executor;
  /** Aborts all compiling and all jobs of this runtime. */
  readonly signal: AbortSignal | undefined;

  constructor(executor: Executor, signal?: AbortSignal) {
    this.executor = executor;
    this.signal = signal;
  }

  /** Returns a runtime on the same executor that `signal` also aborts. */
  withSignal(signal: AbortSignal): Runtime {
    return new Runtime(
      this.executor,
      AbortSignal.any([signal, ...(this.signal ? [this.signal] : [])]),
    );
  }

  async compileProgram(
    problem: Problem,
    program: Program,
    { expectedFrameCount, ...options }: CompileOptions,
  ): Promise<CompiledProgram> {
    const createSpec = (optimize: boolean) =>
      createBuildSpec(problem.env, program, { ...options, optimize });
    const optimize =
      expectedFrameCount * Math.max(1, program.cost / REFERENCE_COST) >= MIN_FRAMES_TO_OPTIMIZE;
    // A module with extra features is never built twice.
    const cached =
      optimize || options.extras ? undefined : await this.executor.findModule(createSpec(true));
    const module = cached ?? (await this.executor.build(createSpec(optimize), this.signal));
    return { ...module, problem, program };
  }

  bind(compiled: CompiledModule): JobRunner {
    return {
      threadCount: this.executor.threadCount,
      run: (job, input) => this.runJob(job, compiled, input) as never,
    };
  }

  /** Runs a job on a module that has no environment. */
  runStandaloneJob<Input extends JobInput, Output>(
    { name, isLocal }: JobDefinition<Input, Output>,
    module: WasmModule,
    input: Input,
  ): Promise<Output> {
    return this.executor.run({ ...module, name, isLocal, input }, this.signal) as Promise<Output>;
  }

  runJob<Input extends JobInput, Output>(
    { name, isLocal }: JobDefinition<Input, Output>,
    compiled: CompiledModule,
    input: Input,
  ): Promise<Output> {
    const job = { ...createInstanceSpec(compiled, input.stream.split), name, isLocal, input };
    const result =
      compiled.problem.bridge?.withChannel(
        (gymChannel) => this.executor.run({ ...job, gymChannel }, this.signal),
        this.signal,
      ) ?? this.executor.run(job, this.signal);
    return result.catch((error) => {
      // A job has no names for its tasks.
      const names = getTaskSet(compiled.problem, input.stream.split)?.names;
      if (error instanceof RulesError && names)
        error.message = error.message.replace(
          TASK_NUMBER,
          (_, number) => ` in the task ${quoteValue(names[number - 1])}`,
        );
      throw error;
    }) as Promise<Output>;
  }
}

export function createInstanceSpec(
  { module, info, problem }: CompiledModule,
  split: Split,
): InstanceSpec {
  const { states: tasks, data: taskData } = getTaskSet(problem, split) ?? {};
  return {
    module,
    info,
    tasks,
    taskData,
    exclude: problem.exclude,
    excludeData: problem.excludeData,
  };
}
