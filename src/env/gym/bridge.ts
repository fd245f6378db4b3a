// The Python processes of one library call. Each serves one job at a time, and starts when a job needs it.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { closeSync, constants, mkdtempDisposableSync, openSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ProgramError } from "../../dsl/diagnostics.ts";
import { type BridgeCommand, killProcessGroup } from "./command.ts";
import { type GymChannel, GymConnection } from "./connection.ts";
import type { GymLayout } from "./layout.ts";
import { SCRIPT_PATH } from "./script.ts";

/** The time that a process has to close its environment before it is killed. */
const CLOSE_TIMEOUT_MS = 2000;

/** Returns two blocking pipes. Those that `spawn` creates can only be read asynchronously. */
function createPipes(): { readFd: number; writeFd: number }[] {
  using directory = mkdtempDisposableSync(join(tmpdir(), "twoloops-"));
  const paths = ["request", "response"].map((name) => join(directory.path, name));
  execFileSync("mkfifo", paths);
  return paths.map((path) => {
    // A blocking open waits until the other end is open.
    const temporaryFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writeFd = openSync(path, "w");
    const readFd = openSync(path, "r");
    closeSync(temporaryFd);
    return { readFd, writeFd };
  });
}

class BridgeProcess {
  readonly channel: GymChannel;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  #stopped: Promise<void> | undefined;

  constructor({ python, args }: BridgeCommand, mode: string, layout: GymLayout) {
    const [request, response] = createPipes();
    this.#child = spawn(python, [SCRIPT_PATH, mode, ...args], {
      stdio: ["ignore", "ignore", "inherit", response.writeFd, request.readFd],
    });
    closeSync(response.writeFd);
    closeSync(request.readFd);
    this.channel = { requestFd: request.writeFd, responseFd: response.readFd, layout };
    // A job learns of a failure from the end of the pipe.
    this.#exited = new Promise((resolve) =>
      this.#child.on("exit", resolve).on("error", resolve),
    ).then(() => killProcessGroup(this.#child.pid));
  }

  /** The pipes are closed last, since a thread may be blocked on them until the process ends. */
  stop(): Promise<void> {
    this.#stopped ??= (async () => {
      this.#child.kill("SIGTERM");
      using _ = setTimeout(() => this.#child.kill("SIGKILL"), CLOSE_TIMEOUT_MS);
      await this.#exited;
      closeSync(this.channel.requestFd);
      closeSync(this.channel.responseFd);
    })();
    return this.#stopped;
  }
}

export class GymBridge {
  readonly #startProcess: () => BridgeProcess;
  readonly #processes: BridgeProcess[] = [];
  /** One entry for each job that may start now. It is undefined where that needs a new process. */
  readonly #idle: (BridgeProcess | undefined)[];
  readonly #waiting: ((process: BridgeProcess | undefined) => void)[] = [];
  #localConnection: GymConnection | undefined;
  #isClosed = false;

  constructor(command: BridgeCommand, layout: GymLayout, hasMask: boolean, threadCount: number) {
    this.#idle = Array.from({ length: threadCount });
    this.#startProcess = () => {
      if (this.#isClosed) throw new Error(`the bridge to ${command.spec} was closed`);
      const started = new BridgeProcess(command, hasMask ? "serve-with-mask" : "serve", layout);
      this.#processes.push(started);
      return started;
    };
  }

  /** Runs `work` once a process is free for it. */
  async withChannel<T>(
    work: (channel: GymChannel) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    let acquired =
      this.#idle.length > 0
        ? this.#idle.pop()
        : await new Promise<BridgeProcess | undefined>((resolve) => this.#waiting.push(resolve));
    try {
      signal?.throwIfAborted();
      acquired ??= this.#startProcess();
      return await work(acquired.channel);
    } catch (error) {
      // Any other failure may have left a request unanswered.
      if (!(error instanceof ProgramError)) {
        void acquired?.stop();
        acquired = undefined;
      }
      throw error;
    } finally {
      (this.#waiting.shift() ?? ((each) => this.#idle.push(each)))(acquired);
    }
  }

  /** Returns the connection that this thread's instances share. */
  connectLocally(): GymConnection {
    this.#localConnection ??= new GymConnection(this.#startProcess().channel);
    return this.#localConnection;
  }

  /** Resolves when every process has ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#processes.map((each) => each.stop()));
  }
}
