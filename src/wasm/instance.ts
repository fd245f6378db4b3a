// One instance of a module: typed access to its memory, and its failures as errors. Browser-safe.

import { type Diagnostic, ProgramError } from "../dsl/diagnostics.ts";
import type { GymHost } from "../env/gym/host.ts";
import {
  type CandidatesExports,
  type ConstantsExports,
  type ExperienceExports,
  type InterpreterExports,
  type MetaExports,
  type OnlineExports,
  PARAMETER_NAMES,
  type PlayExports,
  type ReplayExports,
  type RulesExports,
  type SamplesExports,
  type SlotsExports,
} from "./exports.ts";
import { createGymImports } from "./gym-imports.ts";
import type { ModuleInfo } from "./module-info.ts";
import { describeTrap, HOST_IMPORT_HELP, RulesError } from "./rules-error.ts";

/** A compiled module, ready to hand to any thread. */
export interface WasmModule {
  module: WebAssembly.Module;
  info: ModuleInfo;
  /** Plays the environment of `info.gymSpec`. */
  gymHost?: GymHost;
}

/** A module, and the initial states of its episodes. */
export interface InstanceSpec extends WasmModule {
  /** Initial states, concatenated, that replace the generator. */
  tasks?: Uint8Array;
  /** Initial states that the generator must never return. */
  exclude?: Uint8Array;
  /** What completes the partial states among `tasks` and `exclude`. See src/env/tasks/task-data.ts. */
  taskData?: Int32Array;
  excludeData?: Int32Array;
}

export type CommonExports = Pick<PlayExports, "failureAt" | "rulesFaultAt"> & {
  memory: WebAssembly.Memory;
};
/** A module has only the functions of the entry points that its build spec names. */
export type Exports = CommonExports &
  PlayExports &
  ReplayExports &
  OnlineExports &
  SamplesExports &
  MetaExports &
  ConstantsExports &
  RulesExports &
  SlotsExports &
  CandidatesExports &
  ExperienceExports &
  InterpreterExports & {
    /** Runs the top-level code of the traced module. Other modules run theirs when instantiated. */
    initialize?(): void;
  };

/** Instantiates `module`. Each function of PARAMETER_NAMES takes its arguments as one object. */
export function instantiate<E>(module: WebAssembly.Module, imports?: WebAssembly.Imports): E {
  const entries = Object.entries(new WebAssembly.Instance(module, imports).exports).map(
    ([name, value]) => {
      const names = PARAMETER_NAMES[name];
      if (!names || typeof value !== "function") return [name, value];
      return [
        name,
        (options: Record<string, unknown>) => value(...names.map((key) => options[key])),
      ];
    },
  );
  return Object.fromEntries(entries);
}

/** Exported modules need none of this, so it is apart from BaseInstance, which their loader bundles. */
function instantiateWithHost({ module, info: { gymSpec }, gymHost }: WasmModule): Exports {
  const imports = gymSpec ? createGymImports(gymSpec, gymHost, () => exports.memory) : undefined;
  const exports: Exports = instantiate(module, imports);
  return exports;
}

/** The value, the loss or a weight stopped being a finite number. */
export class NotFiniteError extends ProgramError {
  override name = "NotFiniteError";
}

/** Matches what an error of the rules says of the partial task that they were completing. */
export const TASK_NUMBER = / in supplied task number (\d+)/;

const NOT_FINITE = -1;
/** For the runtime checks of a module's candidate features, which `hazards` does not list. */
const CANDIDATE_FAILURE: Diagnostic = {
  code: "candidate-failed",
  message: "a candidate feature of the search failed a runtime check",
  help: "omit the field that it reads with --exclude-inputs",
  line: 1,
  column: 1,
  text: "error[candidate-failed]: a candidate feature of the search failed a runtime check",
};
/** A call into the core aims to last this long: Node swaps in optimised code only between calls. */
const SLICE_MS = 4;

/** The base class for instances of every kind of module. */
export class BaseInstance<E extends CommonExports> {
  readonly exports: E;
  readonly info: ModuleInfo;
  readonly gymHost: GymHost | undefined;

  constructor(
    { module, info, gymHost }: WasmModule,
    createExports = (): E => new WebAssembly.Instance(module).exports as E,
  ) {
    const imported = WebAssembly.Module.imports(module)[0];
    if (imported && !info.gymSpec) {
      throw new RulesError(
        `the rules in ${info.rulesName} import "${imported.name}" from their host`,
        { help: HOST_IMPORT_HELP },
      );
    }
    this.info = info;
    this.gymHost = gymHost;
    try {
      this.exports = createExports();
    } catch (error) {
      throw error instanceof WebAssembly.RuntimeError
        ? describeTrap(info, error, new Float64Array(3))
        : error;
    }
  }

  // Views last only until memory next grows, so they are made on demand and copied if kept.
  getBytes(address: number, length: number): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, address >>> 0, length);
  }

  getInt32s(address: number, length: number): Int32Array {
    return new Int32Array(this.exports.memory.buffer, address >>> 0, length);
  }

  getFloat32s(address: number, length: number): Float32Array {
    return new Float32Array(this.exports.memory.buffer, address >>> 0, length);
  }

  getFloat64s(address: number, length: number): Float64Array {
    return new Float64Array(this.exports.memory.buffer, address >>> 0, length);
  }

  get weights(): Float32Array {
    return this.getFloat32s(this.info.weightsAt, this.info.weights.count);
  }

  get gradient(): Float32Array {
    return this.getFloat32s(this.info.gradientAt, this.info.weights.count);
  }

  /** Returns a copy of the state at `address`. */
  copyState(address: number): Uint8Array {
    return this.getBytes(address, this.info.stateBytes).slice();
  }

  /** Makes calls into the core, and throws if the program or the rules failed in them. */
  call<T>(callback: (exports: E) => T): T {
    const { exports, info } = this;
    let result: T;
    try {
      result = callback(exports);
    } catch (error) {
      const trapped =
        error instanceof WebAssembly.RuntimeError ||
        (error instanceof RangeError && /stack/.test(error.message));
      throw trapped
        ? describeTrap(info, error, this.getFloat64s(exports.rulesFaultAt(), 3))
        : error;
    }
    const failure = this.getInt32s(exports.failureAt(), 1);
    const [checkNumber] = failure;
    if (checkNumber === 0) return result;
    failure[0] = 0;
    throw checkNumber === NOT_FINITE
      ? new NotFiniteError([info.notFinite])
      : new ProgramError([info.hazards[checkNumber - 1] ?? CANDIDATE_FAILURE]);
  }
}

export class ModuleInstance extends BaseInstance<Exports> {
  /** Called between the slices of a long job. It may throw to stop the job. */
  onSlice: () => void = () => {};
  readonly hasTasks: boolean;
  /** A slice that lasts longer is followed by a shorter one. */
  maxSliceMs = SLICE_MS;
  private sliceFrameCount = 1;

  constructor(spec: InstanceSpec) {
    super(spec, () => instantiateWithHost(spec));
    this.call(({ initialize }) => initialize?.());
    const {
      tasks,
      exclude,
      info: { trials },
    } = spec;
    this.hasTasks = tasks !== undefined;
    if (exclude) {
      this.loadTasks(exclude, spec.excludeData);
      super.call((exports) => exports.excludeTasks());
    }
    if (tasks) this.loadTasks(tasks, spec.taskData);
    if (!trials) return;
    const { attempts, gammaTraj, temperature } = trials;
    this.exports.setTrials({ attemptCount: attempts, discount: gammaTraj, temperature });
  }

  override call<T>(callback: (exports: Exports) => T): T {
    try {
      return super.call(callback);
    } catch (error) {
      const index = this.exports.takeIncompleteTaskIndex();
      if (error instanceof RulesError && index >= 0)
        error.message += ` in supplied task number ${index + 1}`;
      throw error;
    }
  }

  /** Replaces the generator with `states`, which are concatenated initial states. */
  loadTasks(states: Uint8Array, data: Int32Array = new Int32Array()): void {
    this.getInt32s(this.exports.reserveTaskData(data.length), data.length).set(data);
    this.getBytes(
      this.exports.reserveTasks(states.length / this.info.stateBytes),
      states.length,
    ).set(states);
  }

  /** Writes `states` to the buffer that `evaluateSuppliedMove` reads, and returns the first one's address. */
  supplyStates(...states: Uint8Array[]): number {
    const address = this.exports.getSuppliedStatesAddress();
    const { stateBytes } = this.info;
    for (const [i, state] of states.entries())
      this.getBytes(address + i * stateBytes, stateBytes).set(state);
    return address;
  }

  /** Calls `callback` with a frame count until it returns true. How it is sliced changes no result. */
  runInSlices(callback: (exports: Exports, frameCount: number) => boolean | number): void {
    for (let done = false; !done;) {
      const started = performance.now();
      done = Boolean(this.call((exports) => callback(exports, this.sliceFrameCount)));
      const elapsed = performance.now() - started;
      if (elapsed > this.maxSliceMs) this.sliceFrameCount = Math.ceil(this.sliceFrameCount / 2);
      else if (!done) this.sliceFrameCount = Math.min(this.sliceFrameCount * 2, 1 << 20);
      this.onSlice();
    }
  }
}
