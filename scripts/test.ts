// Runs the uvu test files in one worker process for each core, and ends with a plain count.
// Arguments pick the files whose path contains any of them. With --outside it runs the checks of
// test/outside instead, one at a time and each in a new process.

import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import type { FileResult } from "./test-worker.ts";

const outside = process.argv.includes("--outside");
const patterns = process.argv.slice(2).filter((word) => word !== "--outside");
const files = readdirSync("test", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(outside ? ".check.ts" : ".test.ts"))
  .filter((file) => patterns.length === 0 || patterns.some((part) => file.includes(part)))
  .sort();
let passed = 0;
let failed = 0;

/** Runs files from the queue in one process, until that exits or the queue is empty. */
async function runWorker(): Promise<void> {
  const child = fork("scripts/test-worker.ts", {
    // V8 then optimises only the hottest of Binaryen's functions, which repays its time in a short run,
    // and collects young objects less often.
    execArgv: ["--wasm-tiering-budget=200000000", "--min-semi-space-size=64"],
    env: {
      ...process.env,
      NO_COLOR: "1",
      TWOLOOPS_CACHE: resolve("node_modules/.cache/twoloops"),
      NODE_COMPILE_CACHE: resolve("node_modules/.cache/node"),
    },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding("utf8").on("data", (chunk) => {
      output += chunk;
    });
  const exited = once(child, "exit").then(([code, signal]) => signal ?? code);

  for (let file = files.shift(); file; file = outside ? undefined : files.shift()) {
    const startTime = performance.now();
    output = "";
    child.send(file);
    const result = await Promise.race([
      once(child, "message").then(([message]) => message as FileResult),
      exited.then(() => undefined),
    ]);
    const { passedCount = 0, totalCount = 0, errorText = "" } = result ?? {};
    // A file that omits `test.run()` has no tests; that is a failure too.
    const isPassed = totalCount > 0 && passedCount === totalCount;
    passed += passedCount;
    if (!isPassed) failed += Math.max(1, totalCount - passedCount);
    const seconds = ((performance.now() - startTime) / 1000).toFixed(1);
    console.log(
      `${isPassed ? "ok  " : "FAIL"} ${file} (${passedCount}/${totalCount}, ${seconds} s)`,
    );
    if (!isPassed) console.log(`${output}\n${errorText}`);
    if (!result) return;
  }

  child.disconnect();
  const status = await exited;
  if (status === 0) return;
  failed++;
  console.log(`FAIL a worker exited with status ${status} after its last file\n${output}`);
}

await Promise.all(
  Array.from({ length: outside ? 1 : availableParallelism() }, async () => {
    while (files.length > 0) await runWorker();
  }),
);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
