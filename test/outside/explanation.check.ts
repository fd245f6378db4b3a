// What the report explains of a policy, and its layout at desktop and phone width, in Chromium.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { analyzeProgram } from "../../src/dsl/program.ts";
import { loadEnvironment } from "../../src/env/load.ts";
import { playEpisode, report, resume, run, sweep } from "../../src/index.ts";
import { getCandidate } from "../../src/store/records.ts";
import { RunDirectory } from "../../src/store/run-directory.ts";
import { spawnCli } from "../cli/support.ts";
import { SIGNS } from "../gym/support.ts";
import {
  assertNothingClipped,
  DESKTOP_WIDTH,
  PHONE_WIDTH,
  selectIteration,
  waitForVersion,
  withReport,
} from "../report/browser.ts";
import {
  createScriptedProposer,
  createTempDirectory,
  MARKUP,
  TINY_SETTINGS,
} from "../report/runs.ts";

const directory = createTempDirectory();
const DISTANCE = "const distance = manhattan(agent, goal)";
const RISK_COMMENT = `Obstacles that can reach the agent. ${MARKUP}`;
const RISK = `// ${RISK_COMMENT}
const risk = count(before.obstacles, o => o.row == agent.row && abs(o.col - agent.col) <= 1)`;
const PROPOSALS = [
  [
    `${DISTANCE}\n${RISK}\nreturn w.cost * (distance + 20 * risk)`,
    `${DISTANCE}\nreturn w.cost * distance + w.row * agent.row + w.col * agent.col`,
  ],
  [`${DISTANCE}\n${RISK}\nreturn w.cost * (distance + 20 * risk + 0.0002 * agent.row)`],
];
const DIAGNOSIS = `## The gap

It **collides**, since \`spread\` ignores *adjacent* obstacles:

- ${MARKUP}
- [a link](https://example.invalid/) and ![an image](https://example.invalid/x.png)

| Step | ${"Unbroken".repeat(12)} |
|---|---|
| 6 | ${"word ".repeat(40)} |

\`\`\`
${"const unbroken".repeat(20)}
\`\`\`
${"\nOne more paragraph.\n".repeat(30)}`;

const scripted = createScriptedProposer((iteration) =>
  iteration === 1 ? DIAGNOSIS : ">".repeat(20_000),
);
const result = await run({
  ...TINY_SETTINGS,
  frames: 10_000,
  raceFrames: 100_000,
  iterations: 2,
  start: `${DISTANCE}\nreturn w.distance * distance`,
  out: join(directory, "drift"),
  proposer: {
    name: "scripted",
    async propose(context) {
      return { ...(await scripted.propose(context)), candidates: PROPOSALS[context.iteration - 1] };
    },
  },
});
const path = join(result.dir, "report.html");
const records = RunDirectory.open(result.dir).readIterations();

/** Returns the texts of a table's cells, row by row. */
function readRows(page, selector) {
  return page
    .locator(selector)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

async function readNumbers(page, kind) {
  const rows = await readRows(page, `#values tr.${kind}`);
  return Object.fromEntries(rows.map(([label, ...texts]) => [label, texts.map(Number)]));
}

async function loadMoments(id) {
  const { source, weights } = getCandidate(records, id);
  const { moments } = await playEpisode({ ...result.policy, source, weights }, { threads: 1 });
  return [...moments];
}

async function createReport(name, options) {
  const out = join(directory, name);
  await run({ ...TINY_SETTINGS, iterations: 0, out, ...options });
  return join(out, "report.html");
}

const mountainCarPath = await createReport("mountaincar", {
  env: "mountaincar",
  start: "return (action - 1) * before.velocity",
});
const inventoryPath = await createReport("inventory", {
  env: "inventory",
  start: "const position = onHand + orders[0]\nreturn -abs(action - min(5, 17 - position))",
});

writeFileSync(join(directory, "bad.vf"), `return ${"undefinedName".repeat(8)}`);
writeFileSync(join(directory, "value.vf"), `${DISTANCE}\nreturn w.distance * distance`);
writeFileSync(
  join(directory, "sweep.toml"),
  `seed = [0, 1]
program = "value.vf"
seeds = 1
frames = 3000
polish = false
eval-episodes = 5
[variants."a first row that fails"]
program = "bad.vf"
[variants.plain]
gamma = [0.9, 0.5]`,
);
const swept = await sweep(join(directory, "sweep.toml"), {
  out: join(directory, "sweep"),
  threads: 1,
});

for (const width of [DESKTOP_WIDTH, PHONE_WIDTH]) {
  const testReport = (title, file, work, options = {}) =>
    test(`${width} px: ${title}`, () => withReport(file, work, { width, ...options }));

  testReport("it opens on the largest gain, and each row names its change", path, async (page) => {
    assert.is(await page.textContent("#version"), "Version 1.1: adds w.cost, risk");
    const rows = await readRows(page, "section:last-child tbody tr");
    assert.equal(
      rows.map((row) => row[1]),
      ["the starting program", "adds w.cost, risk", "adds 0.0002 * agent.row"],
    );
  });

  testReport("w.cost * (...) shows each const and term for every action", path, async (page) => {
    const moments = await loadMoments("1.1");
    const offsets = { right: [0, 1], down: [1, 0], left: [0, -1], up: [-1, 0] };
    const { cost } = getCandidate(records, "1.1").weights;
    let riskCount = 0;
    for (const move of [...moments.keys()].slice(0, 40)) {
      await page.fill("#move", String(move));
      const [[, ...actions]] = await readRows(page, "#values thead tr");
      const { agent, obstacles } = moments[move].state;
      const cells = actions.map((name) =>
        offsets[name].map((d, i) => Math.min(31, Math.max(0, agent[i] + d))),
      );
      const distance = cells.map(([row, col]) => 62 - row - col);
      const risk = cells.map(
        ([row, col]) => obstacles.filter((o) => o[0] === row && Math.abs(o[1] - col) <= 1).length,
      );
      riskCount += Math.max(...risk);
      assert.is(actions.length, 4);
      assert.equal(await readNumbers(page, "constant"), { distance, risk });
      const terms = await readNumbers(page, "term");
      for (const [label, expected] of Object.entries({
        distance,
        "20 * risk": risk.map((x) => 20 * x),
      }))
        for (const [i, x] of expected.entries())
          assert.ok(Math.abs(terms[label][i] - cost * x) <= 1e-3 * Math.abs(cost * x));
    }
    assert.ok(riskCount > 0);
  });

  testReport("values that differ in the sixth digit are shown apart", path, async (page) => {
    await selectIteration(page, 2);
    const [[, ...actions]] = await readRows(page, "#values thead tr");
    const { Value: values } = await readNumbers(page, "value");
    assert.ok(values[actions.indexOf("right")] > values[actions.indexOf("down")]);
    await assertNothingClipped(page);
  });

  testReport("each term has its worth, and random play its score", path, async (page) => {
    const [distance, risk, description] = await readRows(page, "#explorer .worth tbody tr");
    // Without risk it plays as the starting program does, and without distance it never arrives.
    const gain =
      getCandidate(records, "1.1").selection.mean - getCandidate(records, "0.1").selection.mean;
    assert.equal([distance[0], risk[0], description], ["distance", "20 * risk", [RISK_COMMENT]]);
    assert.ok(Number(distance[1]) > 400 && Math.abs(Number(risk[1]) - gain) < 0.3 * gain);
    const random = await page.locator('#baselines tr:has-text("Random play") .number').innerText();
    assert.ok(Number.parseFloat(random) < -500);
  });

  testReport("collisions are marked, with their reward", path, async (page) => {
    await selectIteration(page, 0);
    const moves = (await loadMoments("0.1"))
      .filter(({ reward }) => reward === -50)
      .map(({ move }) => move);
    assert.is(await page.locator("#marks button").count(), moves.length);
    await page.locator("#marks button").last().click();
    assert.is(await page.inputValue("#move"), String(moves.at(-1)));
    assert.is(await page.textContent("#reward"), "reward -50  collision");
    await page.fill("#move", String(moves[0] - 1));
    assert.is(await page.textContent("#reward"), "reward -1");
  });

  testReport(
    "Copy gives the policy, and a selected diff has no removed line",
    path,
    async (page) => {
      const readClipboard = () => page.evaluate(() => navigator.clipboard.readText());
      await page.locator("#explorer .copy").first().click();
      await page.waitForSelector('.copy:text-is("Copied")');
      const text = await readClipboard();
      const { source, weights } = getCandidate(records, "1.1");
      assert.ok(text.endsWith(source));
      assert.equal(
        analyzeProgram({ text, name: "copy" }, loadEnvironment("drift").schema).initialWeights,
        weights,
      );
      await page.locator("#explorer .changes").first().selectText();
      await page.keyboard.press("ControlOrMeta+c");
      assert.is((await readClipboard()).trim(), source);
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  );

  testReport("a point opens the version that its tooltip names", path, async (page) => {
    await page
      .locator('svg[aria-label="Score against size"] .clickable:has(title:text("Version 1.2"))')
      .click();
    await waitForVersion(page, "1.2");
    assert.match(await page.textContent("#version"), /^Version 1\.2:/);
    assert.equal(Object.keys(await readNumbers(page, "term")), [
      "w.cost * distance",
      "w.row * agent.row",
      "w.col * agent.col",
    ]);
  });

  testReport(
    "a diagnosis is rendered from Markdown, and its markup is inert",
    path,
    async (page) => {
      const readTexts = (selector) => page.locator(`#notes ${selector}`).allTextContents();
      assert.equal(await readTexts(":is(h4, strong, em, p code)"), [
        "The gap",
        "collides",
        "spread",
        "adjacent",
      ]);
      const [markup, link] = await readTexts("li");
      assert.is(markup, MARKUP);
      assert.match(link, "[a link](https://example.invalid/)");
      assert.equal([(await readTexts("td")).length, await readTexts(":is(a, b)")], [2, []]);
    },
  );

  testReport(
    "zooming keeps the player's move, and a reload the theme and the version",
    path,
    async (page) => {
      const getBackground = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
      await selectIteration(page, 2);
      await page.fill("#move", "7");
      await page.getByLabel("Zoom to the best").check();
      await page.setViewportSize({ width: width - 20, height: 700 });
      await page.waitForTimeout(200);
      assert.match(await page.textContent("#status"), /^move 7 /);
      const light = await getBackground();
      await page.click("#theme");
      const dark = await getBackground();
      await page.reload();
      await waitForVersion(page, "2.1");
      assert.equal([await getBackground(), dark === light], [dark, false]);
    },
  );

  testReport(
    "an SVG that is saved in dark mode has dark text on white",
    path,
    async (page) => {
      const [saved] = await Promise.all([
        page.waitForEvent("download"),
        page.click("figure button"),
      ]);
      const svg = readFileSync(await saved.path(), "utf8");
      assert.match(svg, /^<svg [^>]*><rect [^>]*fill="white"/);
      assert.equal(
        [...new Set(svg.match(/(?<=<text [^>]*fill=")[^"]+(?="[^>]*>(Return|Kept)<)/g))],
        ["rgb(92, 102, 112)"],
      );
    },
    { colorScheme: "dark" },
  );

  testReport("nothing of a model's run is cut off", path, async (page) => {
    for (const iteration of [0, 1]) {
      await selectIteration(page, iteration);
      await page.locator('svg[aria-label="Weights"]').waitFor();
      await assertNothingClipped(page);
    }
    assert.is(await page.locator('td[data-label="Why"]').count(), 2);
  });

  testReport("a state of two numbers has a plot of the decision", mountainCarPath, async (page) => {
    await page.waitForSelector("#decision svg");
    const [left, right] = await page
      .locator('#decision [aria-label="rect"]')
      .evaluateAll((groups) => groups.map((group) => group.getBoundingClientRect().toJSON()));
    // It pushes right at positive velocities, which are the upper half.
    assert.ok(Math.abs(right.bottom - left.top) < 1 && Math.abs(right.height - left.height) < 1);
    assert.match(await page.textContent("#decision svg"), /velocity.*position.*■left■right/s);
    assert.match(await page.textContent("#baselines"), /PPO \(rl-baselines3-zoo\)-110\.4/);
    await assertNothingClipped(page);
  });

  testReport(
    "paging reaches every action, and the metric has its baselines",
    inventoryPath,
    async (page) => {
      const actions = new Set();
      for (const button = page.getByLabel("Worse actions"); ; await button.click()) {
        for (const name of (await readRows(page, "#values thead tr"))[0].slice(1))
          actions.add(name);
        if (await button.isDisabled()) break;
      }
      assert.is(actions.size, 16);
      assert.equal((await readRows(page, "#baselines tbody tr")).slice(1, 3), [
        ["Capped base stock (computed)", "-", "4.406"],
        ["Optimum (relative value iteration)", "-", "4.395"],
      ]);
      await page.waitForSelector("#decision svg");
      await assertNothingClipped(page);
    },
  );

  testReport(
    "a sweep has differences after a failed row, and links to its cells",
    swept.report,
    async (page) => {
      const differences = await page
        .locator('#results [data-label="Difference"]')
        .allTextContents();
      assert.equal(differences.slice(0, 2), ["", "baseline"]);
      assert.match(differences[2], /^[-+]?\d/);
      assert.not.ok(await page.isVisible("#row-2"));
      await page.locator("#results a").last().click();
      await page.waitForSelector("#row-2");
      const links = await page
        .locator("#row-2 a")
        .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
      assert.equal(links, ["cells/4.policy.json", "cells/5.policy.json"]);
      assert.ok(links.every((link) => existsSync(join(swept.dir, link))));
      await assertNothingClipped(page);
    },
  );
}

test("a language agent's report fits a phone", async () => {
  const out = join(directory, "trials");
  const options = ["--env", "minesweeper", "--count", "1", "--turns", "1", "--attempts", "2"];
  spawnCli("trials", "--llm", "command:echo pass", "--threads", "1", ...options, "--out", out);
  await withReport(join(out, "report.html"), assertNothingClipped, { width: PHONE_WIDTH });
});

test("the player repeats a Gymnasium environment's episodes with no Python", async () => {
  const start = "const lean = obs0 + obs1\nreturn lean * (2 * action - 1)";
  const out = join(directory, "gym");
  const { policy } = await run({ ...TINY_SETTINGS, env: SIGNS, start, iterations: 0, out });
  const { moments } = await playEpisode(policy, { env: SIGNS, episode: 2, threads: 1 });
  const frames = [...moments];
  const checkPlayer = async (page) => {
    await page.selectOption("#episode", { index: 2 });
    for (const move of [9, 3]) {
      await page.fill("#move", String(move));
      const { total, state } = frames[move];
      assert.is(await page.textContent("#status"), `move ${move}  return ${total}`);
      const { lean } = await readNumbers(page, "constant");
      assert.ok(Math.abs(lean[0] - state.obs0 - state.obs1) < 1e-3);
    }
    await page.waitForSelector("#decision svg");
  };
  const file = join(out, "report.html");
  await withReport(file, checkPlayer);
  await report(out, { threads: 1 });
  await withReport(file, async (page) =>
    assert.match(await page.textContent("#player .error"), /no recorded episodes.*--env/),
  );
  await resume(out, { env: SIGNS, threads: 1 });
  await withReport(file, checkPlayer, { width: PHONE_WIDTH });
});

test("a state of one number has a line from the state to the action", async () => {
  const file = await createReport("lead", {
    env: "inventory:lead=1",
    start: "return -abs(action + onHand - 12)",
  });
  await withReport(file, async (page) => {
    await page.waitForSelector("#decision svg");
    const heights = await page
      .locator("#decision .target circle")
      .evaluateAll((circles) => circles.map((circle) => Number(circle.getAttribute("cy"))));
    const actions = heights.map((y) =>
      Math.round((12 * (heights[12] - y)) / (heights[12] - heights[0])),
    );
    assert.equal(
      actions,
      actions.map((_, onHand) => Math.max(0, 12 - onHand)),
    );
    assert.not.match(await page.textContent("#baselines"), "Optimum");
  });
});

test.run();
