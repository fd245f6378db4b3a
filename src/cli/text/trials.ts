// The outcome of trials, for a terminal.

import type { AgentTrialsResult } from "../../api/agent-trials.ts";
import { formatSkippedCounts } from "../../env/tasks/skipped.ts";
import { describeAgent, formatCountLines } from "../../report/agents/summary-text.ts";
import { formatPercent, formatScore, formatTable } from "../../report/terminal.ts";
import type { PassRates } from "../../util/pass-rates.ts";
import type { Score } from "../../util/statistics.ts";
import { formatCount } from "../../util/text.ts";

export function formatTrials(
  result: Pick<PassRates, "intervals"> & {
    tasks: number;
    trials?: number;
    entropy: number | null;
    winnable?: false;
    score?: Score;
    skipped?: Record<string, number>;
  },
): string {
  const { intervals, tasks, trials = tasks, entropy, skipped } = result;
  const rows = intervals.map(({ mean, low, high }, k) => [
    `pass@${k + 1}`,
    formatPercent(mean),
    `${formatPercent(low)} to ${formatPercent(high)}`,
  ]);
  const scoreLines = result.score ? [`Score: ${formatScore(result.score)}`] : [];
  return [
    ...(result.winnable === false
      ? scoreLines
      : [formatTable(["", "Won", "95% interval"], "lrl", rows)]),
    `${formatCount(trials, "trial")} on ${formatCount(tasks, "task")}.` +
      (entropy === null ? "" : ` First attempts have an entropy of ${entropy.toFixed(2)} nats.`) +
      (skipped ? `\nSkipped: ${formatSkippedCounts(skipped)}.` : ""),
  ].join("\n\n");
}

export function formatAgentTrials(result: AgentTrialsResult): string {
  const { intervals, trials, tasks } = result;
  const entropy = trials > tasks ? result.entropy : null;
  const stopped = result.capped ? `The run stopped because ${result.capped.message}.\n` : "";
  return [
    `${describeAgent(result)}, on ${result.split === "training" ? "training tasks of " : ""}${result.env}`,
    intervals.length > 0 ? formatTrials({ ...result, entropy }) : "No trial was played to its end.",
    formatCountLines(result).join("\n"),
    `${stopped}Read the trials in ${result.report}. ${result.calls} has a row for each call.`,
  ].join("\n\n");
}
