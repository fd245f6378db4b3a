// A sweep's two files: a CSV with a line for each cell, and one HTML page with no script.

import { basename } from "node:path";
import type { SweepDirectory } from "../../experiments/sweep/directory.ts";
import { listColumns, type RowSummary, readRowResults } from "../../experiments/sweep/summary.ts";
import { formatCsv, listMetricCells, METRIC_COLUMNS } from "../csv.ts";
import { html, type Markup, renderPage } from "../markup.ts";
import { formatInterval, formatNumber } from "../terminal.ts";
import { createSweepTable, formatRowLabel } from "./table.ts";

/** Characters of markup for single cells. Rows past it are only in the table. */
const MAX_CELL_MARKUP_LENGTH = 1_500_000;
const MAX_CELLS_PER_ROW = 50;
const MAX_CHARTED_ROWS = 200;

const STYLE = `
table{margin-top:12px}
.intervals{display:grid;grid-template-columns:fit-content(45%) minmax(0,1fr);gap:4px 24px;align-items:center;font-size:14px}
.track{position:relative;height:26px;margin:0 6px;background:linear-gradient(var(--rule),var(--rule)) center/100% 1px no-repeat}
.track *{position:absolute;top:50%;translate:-50% -50%;border-radius:6px}
.track i{height:3px;translate:0 -50%;background:var(--c0)}
.track b{width:11px;height:11px;background:var(--c0)}
.track u{width:2px;height:16px;background:var(--muted);opacity:.6}
.ends{display:flex;justify-content:space-between;border-top:1px solid var(--muted);margin:0 6px}
.cells{border-top:1px solid var(--rule);padding:8px 0;margin:0}.cells summary{overflow-wrap:anywhere}.cells table{scroll-margin-top:60px}
.failed,.diverged,.paused{color:var(--bad)}
@media(max-width:760px){.intervals{grid-template-columns:minmax(0,1fr);gap:0}}`;

export function formatSweepCsv(directory: SweepDirectory): string {
  const { rows, record } = directory;
  const { varied, fixed } = listColumns(rows);
  const columns = [...varied, ...fixed];
  const head = [
    "cell",
    ...columns.map(({ title }) => title.replaceAll("-", "_")),
    ...["seed", "status", "score", "score_low", "score_high", "weights", "reason", "in_sample"],
    ...METRIC_COLUMNS,
  ];
  const csvRows = rows.flatMap((row, index) =>
    record.seeds.map((seed, i) => {
      const cell = index * record.seeds.length + i;
      const result = directory.readResult(cell);
      const scored = result?.status === "ok" ? result : undefined;
      return [
        cell,
        ...columns.map(({ getValue }) => getValue(row)),
        ...[seed, result?.status, scored?.score.mean, scored?.score.low, scored?.score.high],
        scored?.weights,
        result?.status === "ok" ? null : result?.reason,
        scored && (scored.inSample ?? false),
        ...listMetricCells(scored?.metric),
      ];
    }),
  );
  return formatCsv(head, csvRows);
}

/** Rows that play the same episodes, on one scale. */
function renderChart(directory: SweepDirectory, rows: RowSummary[], indices: number[]): Markup {
  const { varied, fixed } = listColumns(indices.map((i) => rows[i]));
  const lines = indices.map((i) => ({
    row: rows[i],
    seeds: readRowResults(directory, i)
      .slice(0, MAX_CELLS_PER_ROW)
      .flatMap((each) => (each?.status === "ok" ? [each.score.mean] : [])),
  }));
  const values = lines.flatMap(({ row: { score }, seeds }) =>
    score ? [...seeds, score.low ?? score.mean, score.high ?? score.mean] : [],
  );
  if (values.length === 0) return html``;
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const toPercent = (value: number): number =>
    max > min ? (100 * (value - min)) / (max - min) : 50;
  const formatPosition = (value: number): string => `left:${toPercent(value).toFixed(2)}%`;
  const tracks = lines.map(({ row, seeds }) => {
    const { score } = row;
    const bar =
      score && score.low !== null
        ? html`<i style="${formatPosition(score.low)};width:${(toPercent(score.high) - toPercent(score.low)).toFixed(2)}%"></i>`
        : "";
    const dot = score
      ? html`<b style="${formatPosition(score.mean)}" title="${formatNumber(score.mean)}"></b>`
      : "";
    return html`<span>${formatRowLabel(row, varied)}</span><div class="track">${seeds.map((seed) => html`<u style="${formatPosition(seed)}"></u>`)}${bar}${dot}</div>`;
  });
  const problemColumns = fixed.filter(({ title }) =>
    ["env", "tasks", "test-tasks", "exclude", "generated"].includes(title),
  );
  return html`<h3>${formatRowLabel(lines[0].row, problemColumns)}</h3><div class="intervals">${tracks}<span></span><div class="ends note"><span>${formatNumber(min)}</span><span>${lines[0].row.inSample ? "training" : "test"} score</span><span>${formatNumber(max)}</span></div></div>`;
}

/** `align` is as formatTable takes it. On a narrow page each row is stacked, with the titles as labels. */
function renderTable(
  id: string,
  head: string[],
  align: string,
  rows: (Markup | string)[][],
): Markup {
  const getClass = (i: number): string => (align[i] === "r" ? "number" : "");
  const lines = rows.map(
    (row) =>
      html`<tr>${row.map((cell, i) => html`<td class="${getClass(i)}" data-label="${head[i]}">${cell}</td>`)}\n`,
  );
  return html`<table id="${id}" class="stacks"><thead><tr>${head.map((title, i) => html`<th class="${getClass(i)}">${title}`)}<tbody>${lines}</table>`;
}

/** A cell's number links to its policy, or if it has none, to its result. */
function listCellColumns(directory: SweepDirectory, cell: number): (Markup | string)[] {
  const { seeds } = directory.record;
  const result = directory.readResult(cell);
  const path = `cells/${basename(directory.getCellPath(cell))}`;
  const createColumns = (suffix: string, score: Markup | string, interval: string, text = "") => [
    result ? html`<a href="${path}${suffix}">${cell}</a>` : String(cell),
    String(seeds[cell % seeds.length]),
    score,
    interval,
    text && html`<pre>${text}</pre>`,
  ];
  if (result?.status !== "ok") {
    const status = html`<span class="${result?.status ?? ""}">${result?.status ?? "-"}</span>`;
    return createColumns(".json", status, "", result?.reason);
  }
  const { score, source } = result;
  const suffix = source === undefined ? ".policy.json" : "/best.policy.json";
  return createColumns(suffix, formatNumber(score.mean), formatInterval(score), source);
}

export function renderSweepReport(directory: SweepDirectory, rows: RowSummary[]): Promise<string> {
  const { name, seeds } = directory.record;
  const { varied, fixed } = listColumns(rows);
  const { head, align, body } = createSweepTable(rows);
  const chartedIndices = [...rows.keys()].slice(0, MAX_CHARTED_ROWS);
  const groups = Map.groupBy(chartedIndices, (i) => rows[i].baseline);

  const details: Markup[] = [];
  for (
    let i = 0, remainingLength = MAX_CELL_MARKUP_LENGTH;
    i < rows.length && remainingLength > 0;
    i++
  ) {
    const cells = seeds
      .slice(0, MAX_CELLS_PER_ROW)
      .map((_, k) => listCellColumns(directory, i * seeds.length + k));
    const titles = [
      "Cell",
      "Seed",
      rows[i].inSample ? "Training score" : "Score",
      "95% interval over episodes",
      "",
    ];
    const section = html`<details class="cells" ${rows[i].reason === null ? "" : "open"}><summary>${formatRowLabel(rows[i], varied) || name}</summary>${renderTable(`row-${i}`, titles, "rrrll", cells)}</details>`;
    remainingLength -= section.text.length;
    details.push(section);
  }
  // A browser opens the details element around a link's target.
  const linkedBody = body.map(([first, ...rest], i) => [
    i < details.length ? html`<a href="#row-${i}">${first}</a>` : first,
    ...rest.map((text) => (text === "-" ? "" : text)),
  ]);
  const isTruncated = details.length < rows.length || seeds.length > MAX_CELLS_PER_ROW;
  const okCount = rows.reduce((total, { statuses }) => total + (statuses.ok ?? 0), 0);
  const stats = Object.entries({
    "Cells with a score": okCount,
    "Cells without": directory.cellCount - okCount,
    Rows: rows.length,
    "Seeds in a row": seeds.length,
  }).map(
    ([title, count]) =>
      html`<div><dt>${title}</dt><dd class="big">${count.toLocaleString("en")}</dd></div>`,
  );

  return renderPage({
    title: `${name}: a twoloops sweep`,
    style: STYLE,
    body: html`<main><h1><small>twoloops sweep</small>${name}</h1>
<p class="lead">${fixed.length > 0 ? `Throughout: ${formatRowLabel(rows[0], fixed)}.` : ""}</p>
<dl class="stats">${stats}</dl>
<h2>Results</h2>
<p class="note">A score is the mean over seeds of the greedy return on test episodes. A training score is on the training tasks, which were too few to split. A difference is taken seed by seed, from the first row that has a score with the same environment and tasks. Cells that are not ok count in neither.</p>
<div class="scroll">${renderTable("results", head, align, linkedBody)}</div>
<h2>Spread</h2>
<p class="note">A dot is a row's mean, its bar the 95% interval, and each tick a seed.${rows.length > MAX_CHARTED_ROWS ? ` These are the first ${MAX_CHARTED_ROWS} rows.` : ""}</p>
${[...groups.values()].map((indices) => renderChart(directory, rows, indices))}
<h2>Cells</h2>
<p class="note">A cell's number links to its file under cells/.${isTruncated ? " Not all fit in this page; results.csv has them all." : ""}</p>
${details}</main>`,
  });
}
