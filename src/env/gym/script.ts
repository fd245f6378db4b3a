// The location of python/gym_bridge.py, and the errors that it reports.

import { UserError } from "../../util/errors.ts";
import { getPackagePath } from "../../util/package.ts";

export const SCRIPT_PATH = getPackagePath("python", "gym_bridge.py");

/** Returns the error for `output`: all that the script wrote in place of a response. */
export function createBridgeError(spec: string, output: string): UserError {
  if (output.startsWith("{")) {
    const { cause, help } = JSON.parse(output.split("\n")[0]);
    return new UserError(`${spec} ${cause}`, { help });
  }
  // faulthandler lists the main thread last, and its innermost frame first.
  const frames = (output.split(/^(?:Thread|Stack) .*$/m).at(-1) ?? "")
    .split("\n")
    .filter((line) => line.startsWith("  File") && !line.includes(SCRIPT_PATH));
  const traceback =
    frames.length > 0
      ? ["\nTraceback (most recent call last):", ...frames.reverse()].join("\n")
      : "";
  const [, hours, minutes, seconds] = /^Timeout \((\d+):(\d+):([\d.]+)\)/.exec(output) ?? [];
  if (seconds) {
    const timeout = 3600 * Number(hours) + 60 * Number(minutes) + Number(seconds);
    return new UserError(`${spec} did not return within ${timeout} seconds${traceback}`, {
      help: "look for an infinite loop or a blocked call, or raise --python-timeout",
    });
  }
  const cause = output.split("\n")[0] || "it exited or was killed, and left no traceback";
  return new UserError(`the Python process of ${spec} ended: ${cause}${traceback}`, {
    help: "look for a crash in native code, a call of os._exit, or a lack of memory; --python must name Python 3",
  });
}
