// The command line of python/gym_bridge.py.

import { spawnSync } from "node:child_process";
import { GYM_PREFIX } from "../../config/names.ts";
import { defineNumber, parseOption } from "../../config/option.ts";
import { getErrorCode, UserError } from "../../util/errors.ts";
import { createBridgeError, SCRIPT_PATH } from "./script.ts";
import { type Spaces, spacesSchema } from "./spaces.ts";

/** No file can set these. */
export interface GymOptions {
  /** The interpreter that runs a `gym:` environment. The default is python3. */
  python?: string;
  /** The seconds that one call of its `step` or `reset` may take. The default is 10. */
  pythonTimeout?: number;
  /** The path of a manifest that names the parts of its observation. */
  manifest?: string;
}

export interface BridgeCommand {
  spec: string;
  python: string;
  /** The script's arguments after its mode. */
  args: string[];
}

const TIMEOUT_SECONDS = defineNumber([0.1, 86_400]).default(10);

/** Parses `gym:[MODULE:]ID[:key=value,...]`. */
export function parseGymSpec(text: string): { spec: string; id: string; keywords: string } {
  const body = text.replace(GYM_PREFIX, "").trim();
  const [, id, keywords = ""] = /^((?:[\w.]+:)?\w[\w./-]*)(?::(\s*\w+\s*=.*))?$/s.exec(body) ?? [];
  if (id) return { spec: `gym:${body}`, id, keywords };
  throw new UserError(`"${text}" does not name a Gymnasium environment`, {
    help: "write gym:ID or gym:MODULE:ID, and then any keyword arguments, as in gym:FrozenLake-v1:is_slippery=false",
  });
}

export function createBridgeCommand(text: string, options: GymOptions): BridgeCommand {
  const { spec, id, keywords } = parseGymSpec(text);
  const timeout = parseOption(TIMEOUT_SECONDS, options.pythonTimeout, "--python-timeout");
  return { spec, python: options.python || "python3", args: [id, keywords, String(timeout)] };
}

/** The script leads a process group, in which the environment's subprocesses outlive a crash. */
export function killProcessGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch (error) {
    if (!["ESRCH", "EPERM"].includes(String(getErrorCode(error)))) throw error;
  }
}

/** Runs the script once, to read the environment's spaces. */
export function readSpaces({ spec, python, args }: BridgeCommand): Spaces {
  const { error, output, pid } = spawnSync(python, [SCRIPT_PATH, "describe", ...args], {
    stdio: ["ignore", "ignore", "inherit", "pipe"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  killProcessGroup(pid);
  if (error) {
    const cause = getErrorCode(error) === "ENOENT" ? "there is no such program" : error.message;
    throw new UserError(`${spec} needs Python, and cannot start ${python}: ${cause}`, {
      help: "install Python 3 and gymnasium, and give the interpreter's path with --python",
    });
  }
  const text = output[3] ?? "";
  if (!text.startsWith("\0")) throw createBridgeError(spec, text);
  return spacesSchema.parse(JSON.parse(text.slice(1).split("\n")[0]));
}
