// The top of the page: the run's result, its best program, and the figures to compare them with.

import { hasInterval, type Score } from "../../util/statistics.ts";
import { formatCount } from "../../util/text.ts";
import type { CandidateView } from "../run/data.ts";
import {
  formatInterval,
  formatMetricName,
  formatMetricValue,
  formatNumber,
  IN_SAMPLE_NOTE,
} from "../terminal.ts";
import { type Child, createNote, createSection, createTable, html } from "./dom.ts";
import { createVersionLink } from "./overview.ts";
import { renderProgram } from "./program.ts";
import { getScore, type Run } from "./run.ts";

function describeInterval(score: Score | undefined, formatBound = formatNumber): string {
  return score && hasInterval(score) ? `95%: ${formatInterval(score, formatBound)}` : "no interval";
}

function formatDollars(cost: number): string {
  return `$${cost.toFixed(cost < 1 ? 3 : 2)}`;
}

export function renderSummary(run: Run): Child {
  const { env, iterations, model, proposer, settings, spend, stopReason, inSample } = run.data;
  const best = run.getCandidate(run.data.incumbent) as CandidateView;
  const first = getScore(run.getCandidate(iterations[0].bestCandidate));
  const seconds = iterations.reduce((total, each) => total + each.seconds, 0);
  const renderStatistic = (value: Child, name: string, detail: Child): Child =>
    html(
      "div",
      {},
      html("dt", {}, name),
      html("dd", { class: "big" }, value),
      html("dd", {}, detail),
    );
  const candidateCount = iterations.reduce((total, { candidates }) => total + candidates.length, 0);
  const author = model
    ? `Programs written by ${model}`
    : `Programs from the proposer “${proposer}”`;
  return [
    html("p", { class: "lead" }, env.description),
    createNote(`${env.spec} · ${author} · seed ${settings.seed}`),
    stopReason && html("p", { id: "stopped" }, `The run ${stopReason}.`),
    inSample && createNote(IN_SAMPLE_NOTE),
    html(
      "dl",
      { class: "stats" },
      renderStatistic(
        formatNumber(getScore(best)?.mean),
        `Best ${run.scoreSplit} score`,
        describeInterval(getScore(best)),
      ),
      best.metric &&
        renderStatistic(
          formatMetricValue(best.metric.mean),
          formatMetricName(best.metric),
          describeInterval(best.metric, formatMetricValue),
        ),
      renderStatistic(formatNumber(first?.mean), "Starting program", describeInterval(first)),
      renderStatistic(
        best.size?.weights.toLocaleString("en"),
        "Learned numbers",
        `in version ${best.id}`,
      ),
      renderStatistic(
        iterations.length - 1,
        "Iterations",
        `${formatCount(candidateCount, "program")} in ${seconds.toFixed(seconds < 10 ? 1 : 0)} s`,
      ),
      spend &&
        (spend.cost === null
          ? renderStatistic(
              spend.tokens.toLocaleString("en"),
              "Model tokens",
              formatCount(spend.calls, "call"),
            )
          : renderStatistic(
              formatDollars(spend.cost),
              "Model cost",
              `${formatCount(spend.tokens, "token")}, ${formatCount(spend.calls, "call")}`,
            )),
    ),
    createSection(
      "The best program",
      createNote(createVersionLink(run, best.id, `See version ${best.id} play`)),
      renderProgram(run, best),
    ),
  ];
}

export function renderBaselines(run: Run): Child {
  const { baselines, randomPlay, incumbent, iterations } = run.data;
  if (!randomPlay && baselines.length === 0) return undefined;
  const best = run.getCandidate(incumbent) as CandidateView;
  const start = run.getCandidate(iterations[0].bestCandidate);
  const { metricName } = run.data.players[incumbent].module.info;
  const renderCell = (text: Child, detail?: Child): Child => [text, detail && createNote(detail)];
  const createRow = (name: Child, ...scores: (Score | undefined)[]): Child[] => [
    name,
    ...scores.slice(0, metricName ? 2 : 1).map((score, i) => {
      const format = i === 0 ? formatNumber : formatMetricValue;
      return renderCell(
        format(score?.mean),
        score && hasInterval(score) && formatInterval(score, format),
      );
    }),
  ];
  const rows = [
    createRow(html("b", {}, "This run's best program"), getScore(best), best.metric),
    ...baselines.map(({ name, tasks, value }) => [
      renderCell(name, tasks && `On ${tasks}`),
      ...(metricName ? ["-"] : []),
      String(value),
    ]),
    start !== best && createRow("The starting program", getScore(start), start?.metric),
    randomPlay &&
      createRow(
        renderCell(
          "Random play",
          randomPlay.episodeCount && `On the first ${randomPlay.episodeCount} episodes`,
        ),
        randomPlay.score,
        randomPlay.metric,
      ),
  ];
  const header = [
    "Policy",
    "Return",
    ...(metricName ? [formatMetricName({ name: metricName })] : []),
  ];
  return createSection(
    "Against baselines",
    html("div", { id: "baselines" }, createTable(header, "lrr", rows.filter(Array.isArray))),
    createNote(
      `Means on ${run.scoreSplit} episodes, with 95% intervals.`,
      baselines.length > 0 &&
        " The other methods' figures are from the manifest, and were measured on other episodes.",
    ),
  );
}
