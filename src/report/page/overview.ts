// The parts of the page that are about the entire run.

import { toFlagName } from "../../config/names.ts";
import type { Score } from "../../util/statistics.ts";
import { formatCount } from "../../util/text.ts";
import type { CandidateView, IterationView } from "../run/data.ts";
import { createMetricColumns, formatInterval, formatNumber, formatScore } from "../terminal.ts";
import { type Chart, createFigure, createFigureRow, FAINT_OPACITY, type Point } from "./chart.ts";
import { type Child, createSection, createTable, html } from "./dom.ts";
import { getScore, type Run } from "./run.ts";

/** A button that selects a candidate or an iteration, and scrolls to it. */
export function createVersionLink(run: Run, id: string | number, text: Child = id): HTMLElement {
  const click = (): void => {
    run.select(id);
    document.getElementById("explorer")?.scrollIntoView();
  };
  return html("button", { class: "link", click }, text);
}

export function formatGain(gain: number | undefined): string {
  return `${gain && gain > 0 ? "+" : ""}${formatNumber(gain)}`;
}

export function formatOutcome({ index, bestCandidate, decision }: IterationView): string {
  if (index === 0 || !bestCandidate) return decision.reason;
  return `${decision.promoted ? "kept" : "dropped"}: ${decision.reason}`;
}

export function renderScores(run: Run): Child {
  const { iterations, archive } = run.data;
  const toPoints = (
    candidate: CandidateView | undefined,
    x: number,
    score: Score | undefined,
  ): Point[] => {
    if (!candidate || !score) return [];
    return [
      {
        ...{ x, y: score.mean, low: score.low, high: score.high },
        title: `Version ${candidate.id}: ${formatScore(score)}`,
        selected: candidate === run.candidate,
        onClick: () => run.select(candidate.id),
      },
    ];
  };
  const plotByIteration = (selectId: (each: IterationView) => string | null): Point[] =>
    iterations.flatMap((each) => {
      const candidate = run.getCandidate(selectId(each));
      return toPoints(candidate, each.index, getScore(candidate));
    });
  const plotBySize = (candidates: (CandidateView | undefined)[]): Point[] =>
    candidates.flatMap((each) => toPoints(each, each?.size?.weights ?? 0, each?.selection));

  // A poor start can flatten all that follows it.
  const zoom = html("input", { type: "checkbox", change: () => drawCharts() });
  const getDomain = (points: Point[]): [number, number] | undefined => {
    const best = points
      .toSorted((a, b) => b.y - a.y)
      .slice(0, Math.max(2, Math.ceil(points.length * 0.6)));
    const bounds = best
      .flatMap(({ y, low = y, high = y }) => [low, y, high])
      .filter(Number.isFinite);
    return zoom.checked ? [Math.min(...bounds), Math.max(...bounds)] : undefined;
  };
  const progress = createFigure(
    "Score by iteration",
    `Each iteration's best program: its mean return on ${run.scoreSplit} episodes, with a 95% interval. Select a point to see it below.`,
    undefined,
    html("label", { class: "quiet" }, zoom, "Zoom to the best"),
  );
  const sizes = createFigure(
    "Score against size",
    "Every program that was trained, on selection episodes. Select a point to see it below.",
  );
  const drawCharts = (): void => {
    const kept = plotByIteration((each) => (each.decision.promoted ? each.bestCandidate : null));
    const dropped = plotByIteration((each) => (each.decision.promoted ? null : each.bestCandidate));
    progress.showChart({
      x: { label: "Iteration", integer: true },
      y: { label: "Return", domain: getDomain([...kept, ...dropped]) },
      series: [
        {
          kind: "steps",
          color: "c0",
          label: "Best so far",
          opacity: FAINT_OPACITY,
          points: plotByIteration((each) => each.incumbent),
        },
        { kind: "rings", color: "muted", label: "Dropped", points: dropped },
        { kind: "dots", color: "c0", label: "Kept", points: kept },
      ],
    });
    const front = plotBySize(archive.map((id) => run.getCandidate(id)));
    const others = plotBySize(
      iterations.flatMap(({ candidates }) => candidates.filter(({ id }) => !archive.includes(id))),
    );
    const log = front[0].x > 0 && front[front.length - 1].x > 50 * front[0].x;
    sizes.showChart({
      x: { label: "Learned numbers", integer: !log, log },
      y: { label: "Return", domain: getDomain([...front, ...others]) },
      series: [
        { kind: "line", color: "c1", opacity: FAINT_OPACITY, points: front },
        {
          kind: "rings",
          color: "muted",
          label: "Others",
          points: others.map((point) => ({ ...point, low: undefined, high: undefined })),
        },
        { kind: "dots", color: "c1", label: "Best of its size", points: front },
      ],
    });
  };
  run.subscribe(drawCharts);
  return createSection(
    "How the score grew",
    html("div", { class: "columns" }, progress.element, sizes.element),
  );
}

export function renderModelUsage({ data: { iterations, spend } }: Run): Child {
  if (!spend) return undefined;
  const createChart = (
    label: string,
    color: string,
    values: (number | null | undefined)[],
  ): Chart => {
    const points = values.flatMap((y, x) =>
      typeof y === "number" ? [{ x, y, title: formatNumber(y) }] : [],
    );
    const series = (["line", "dots"] as const).map((kind) => ({ kind, color, points }));
    return { x: { label: "Iteration", integer: true }, y: { label }, series };
  };
  const spends = iterations.map((each) => each.spend);
  // The calls of an unfinished iteration.
  if (spend.calls > (spends.at(-1)?.calls ?? 0)) spends.push(spend);
  const listTotals = (key: "tokens" | "cost") =>
    spends.map((each, i) => (i === 0 ? 0 : each?.[key]));
  const estimated =
    spend.estimatedCalls > 0 &&
    ` Estimated for ${spend.estimatedCalls} of ${formatCount(spend.calls, "call")}.`;
  const figures = [
    createFigure(
      "Tokens",
      ["Input and output, cumulative.", estimated],
      createChart("Tokens", "c2", listTotals("tokens")),
    ),
    spend.cost !== null &&
      createFigure("Cost", "Cumulative.", createChart("Dollars", "c3", listTotals("cost"))),
    iterations.some(({ suite }) => suite) &&
      createFigure(
        "The suite",
        "The fraction of the model-written cases that each iteration's best program passes.",
        createChart(
          "Passed (%)",
          "c4",
          iterations.map(({ suite }) => suite && (100 * suite.passed) / suite.total),
        ),
      ),
  ];
  return createSection("The model's work", createFigureRow(figures));
}

export function renderIterationTable(run: Run): Child {
  const { iterations, settings } = run.data;
  const metrics = createMetricColumns(
    iterations.map((each) => run.getCandidate(each.bestCandidate)?.metric),
  );
  const rows = iterations.map((each, i) => {
    const candidate = run.getCandidate(each.bestCandidate);
    return [
      createVersionLink(run, each.index),
      html("span", { class: "sentence" }, candidate?.change ?? candidate?.origin ?? "-"),
      candidate?.size?.weights ?? "-",
      formatNumber(getScore(candidate)?.mean),
      html("span", { class: "unbroken" }, formatInterval(getScore(candidate))),
      ...metrics.rows[i].map((text) => html("span", { class: "unbroken" }, text)),
      formatGain(run.computeGain(each.bestCandidate)),
      formatOutcome(each),
    ];
  });
  const flags = Object.entries(settings).map(([name, value]) =>
    html("code", {}, `--${toFlagName(name)} ${value}`),
  );
  return createSection(
    "All iterations",
    createTable(
      [
        "Iteration",
        "Change",
        "Weights",
        run.data.inSample ? "Training score" : "Score",
        "95% interval",
        ...metrics.head,
        "Gain",
        "Outcome",
      ],
      `rlrrl${metrics.align}rl`,
      rows,
      { stacks: true },
    ),
    html("details", {}, html("summary", {}, "Settings"), html("p", { class: "weights" }, flags)),
  );
}
