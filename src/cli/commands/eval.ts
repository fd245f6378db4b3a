import { formatSkippedCounts } from "../../env/tasks/skipped.ts";
import { formatCount } from "../../util/text.ts";
import { type Command, parseNumberFlag } from "../command.ts";

export const evalCommand: Command = {
  usage: "eval <policy>",
  summary: "Score a policy on test episodes",
  positionals: { policy: 'A policy file, a run directory, or "random" for uniform legal moves' },
  flags: {
    episodes: {
      type: "string",
      describe: "How many episodes to play",
      defaultDescription: "1000, or each task once",
    },
  },
  settings: ["common", "lookahead", "planning"],
  defaults: { lookahead: "the policy's" },
  examples: [
    ["$0 eval best.policy.json --env drift:size=64", "Try a policy on a size it never saw"],
    ["$0 eval best.policy.json --tasks FILE", "Play every task of a collection"],
  ],
  async run({ getText, options, output }) {
    const { evaluate } = await import("../../api/evaluate.ts");
    const { readPolicyOrRun } = await import("../../api/files.ts");
    const { formatNumber, formatPercent, formatScore, formatScoreLines } = await import(
      "../../report/terminal.ts"
    );
    const path = getText("policy") as string;
    output.setStatus("playing");
    const result = await evaluate(path === "random" ? path : readPolicyOrRun(path, options), {
      ...options,
      episodes: parseNumberFlag(getText("episodes")),
    });
    const { success, winnable = true, episodes, moves, tasks, skipped, trials } = result;
    const winsText =
      trials && winnable
        ? `, and ${formatPercent(trials.passAt.at(-1) ?? 0)} are won within ${formatCount(trials.passAt.length, "attempt")}`
        : "";
    const trialsLine = trials
      ? `\nThose are first attempts. Complete trials score ${formatScore(trials.score)}${winsText}.`
      : "";
    const skippedLine = skipped ? `\nSkipped: ${formatSkippedCounts(skipped)}.` : "";
    const played =
      formatCount(episodes, "episode") + (tasks ? ` on ${formatCount(tasks, "task")}` : "");
    output.printResult(
      result,
      () =>
        `${formatScoreLines(result)}\n${winnable ? `Won ${formatPercent(success)} of` : "Played"} ${played}, which took ${formatNumber(moves)} moves on average.${trialsLine}${skippedLine}`,
    );
  },
};
