// The commands of language agents, each in a process of its own. It needs nothing installed.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { serve } from "../../src/api/serve.ts";
import { createTempPath, DOORS, formatAction, writeDoorTasks } from "../agents/support.ts";
import { spawnCli } from "../cli/support.ts";

test("a file cannot name a remote environment", () => {
  const config = `${createTempPath()}.toml`;
  writeFileSync(config, 'env = "AgentGym:nowhere"');
  const { status, stderr } = spawnCli("trials", "--config", config, "--llm", "command:true");
  assert.is(status, 2);
  assert.match(stderr, "cannot name a server in a file");
});

test("trials stop at a cap, and resume under a higher one", () => {
  const out = createTempPath();
  const model = ["--llm", "command:echo pass", "--threads", "1", "--json"];
  const size = ["--env", "minesweeper", "--count", "1", "--turns", "1", "--attempts", "2"];
  const first = spawnCli("trials", ...model, ...size, "--max-calls", "1", "--out", out);
  assert.equal([first.status, JSON.parse(first.stdout).passAt], [0, [null, null]]);
  assert.match(first.stderr, "--max-calls N");
  const { passAt, spend } = JSON.parse(
    spawnCli("resume", out, ...model, "--max-calls", "9").stdout,
  );
  assert.equal([passAt, spend.calls], [[0, 0], 3]);
  assert.match(readFileSync(join(out, "report.html"), "utf8"), "2 unreadable");
});

/** The doors, with rules that hang if the first wait is on the last turn, which random play cannot reach. */
function createHangingOptions() {
  const env = createTempPath();
  cpSync(DOORS, env, { recursive: true });
  const rules = readFileSync(join(env, "rules.ts"), "utf8");
  const hang = "while (s.die == 0 && s.movesLeft < 2) s.die = random.below(1);";
  writeFileSync(join(env, "rules.ts"), rules.replace("if (action == 3) {", `$& ${hang}`));
  return { env, tasks: writeDoorTasks([1, 0]), turns: 1 };
}

test("rules that never return end a model's trials, and are named", () => {
  const { env, tasks } = createHangingOptions();
  const model = ["--llm", `command:echo '${formatAction("wait")}'`];
  const { status, stderr } = spawnCli(
    ...["trials", "--env", env, "--tasks", tasks, "--turns=1", "--repeats=4"],
    ...[...model, "--threads=1", "--out", createTempPath()],
  );
  assert.is(status, 2);
  assert.match(stderr, /rules.ts did not return within 8 seconds.*To go on/s);
});

test("rules that never return fail one request, and the server continues", async () => {
  const { url, close } = await serve({ ...createHangingOptions(), port: 0, threads: 1 });
  const postJson = async (path, body) =>
    (await fetch(`${url}/${path}`, { method: "POST", body: JSON.stringify(body) })).json();
  try {
    const { id } = await postJson("create", {});
    await postJson("reset", { id, game: 0 });
    assert.match((await postJson("step", { id, action: "wait" })).error, "did not return");
    await postJson("reset", { id, game: 0 });
    assert.is((await postJson("step", { id, action: "red" })).won, true);
  } finally {
    await close();
  }
});

test.run();
