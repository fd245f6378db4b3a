// Temporary files, the command line, and error messages as text.

import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import * as assert from "uvu/assert";
import { runCommandLine } from "../../src/cli/command-line.ts";
import { Output } from "../../src/cli/output.ts";
import { UserError } from "../../src/util/errors.ts";

export const MAIN_PATH = resolve("src/cli/main.ts");
export const tempDirectory = mkdtempSync(join(tmpdir(), "twoloops-cli-"));
process.on("exit", () => rmSync(tempDirectory, { recursive: true, force: true }));

export function writeTempFile(name, contents) {
  const path = join(tempDirectory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
  return path;
}

/** Runs a command line in this process, which is much faster than `spawnCli`. */
export async function runCli(...args) {
  const result = { stdout: "", stderr: "" };
  const capture = (name) => ({ write: (text) => (result[name] += text) });
  const output = new Output(args, { stdout: capture("stdout"), stderr: capture("stderr") });
  const status = await runCommandLine(args, output, new AbortController().signal);
  return { ...result, status };
}

export function spawnCli(...args) {
  return spawnSync(process.execPath, [MAIN_PATH, ...args], { encoding: "utf8" });
}

/** Returns the message and the hint of the UserError that `work` must throw. */
export async function getErrorText(work) {
  try {
    await work();
  } catch (error) {
    if (error instanceof UserError) return `${error.message}\n${error.help}`;
    throw error;
  }
  assert.unreachable("no error was thrown");
}
