#!/usr/bin/env node
// The executable: connects the command line to this process's streams, signals and exit code.

import { enableCompileCache } from "node:module";
import { getErrorCode } from "../util/errors.ts";
import { EXIT_CODES, InterruptedError, runCommandLine } from "./command-line.ts";
import { Output } from "./output.ts";

/** A signal this soon after the first is a duplicate: `atomically` and `npm` both send one again. */
const DUPLICATE_SIGNAL_MS = 1000;

// Loading the library is much of a short command's time.
enableCompileCache();
const words = process.argv.slice(2);
const output = new Output(words, process);
// A reader that closes the pipe, as `head` does, changes neither the work nor the exit code.
process.stdout.on("error", (error) => {
  output.isStdoutClosed = true;
  if (getErrorCode(error) !== "EPIPE") process.exitCode ||= EXIT_CODES.failure;
});
process.stderr.on("error", () => {});
process
  .removeAllListeners("warning")
  .on("warning", ({ message }) => output.log(`warning: ${message}`));
const controller = new AbortController();
let firstSignalTime: number | undefined;
for (const name of ["SIGINT", "SIGTERM"]) {
  process.on(name, () => {
    firstSignalTime ??= performance.now();
    controller.abort(new InterruptedError());
    if (performance.now() - firstSignalTime > DUPLICATE_SIGNAL_MS)
      process.exit(EXIT_CODES.interrupted);
  });
}
const exitCode = await runCommandLine(words, output, controller.signal);
if (exitCode !== 0) process.exitCode = exitCode;
