// Numbers, tables and programs as plain text. Text from users and models goes through `sanitizeText`.

import Table from "cli-table3";
import type { Weights, WeightValue } from "../dsl/weights.ts";
import { hasInterval, type MetricScore, type Score } from "../util/statistics.ts";
import { sanitizeText } from "../util/text.ts";

export const IN_SAMPLE_NOTE =
  "The tasks are too few to hold any out; give --test-tasks for a test score.";

const BORDERS = [
  "top",
  "top-mid",
  "top-left",
  "top-right",
  "bottom",
  "bottom-mid",
  "bottom-left",
  "bottom-right",
  "left",
  "left-mid",
  "mid",
  "mid-mid",
  "right",
  "right-mid",
];

/** `align` has an l or an r for each column. */
export function formatTable(head: string[], align: string, rows: (string | number)[][]): string {
  const table = new Table({
    head,
    chars: { ...Object.fromEntries(BORDERS.map((name) => [name, ""])), middle: "  " },
    colAligns: [...align].map((letter) => (letter === "r" ? "right" : "left")),
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
  });
  for (const row of rows) table.push(row.map((cell) => sanitizeText(String(cell))));
  return table.toString().replace(/ +$/gm, "");
}

/** About four significant digits. */
export function formatNumber(value: number | null | undefined): string {
  if (value === null || value === undefined) return "-";
  const magnitude = Math.abs(value);
  if (magnitude !== 0 && (magnitude < 0.001 || magnitude >= 1e9)) return value.toExponential(2);
  return value.toFixed(
    magnitude >= 1000 || magnitude === 0 ? 0 : magnitude >= 10 ? 1 : magnitude >= 1 ? 2 : 3,
  );
}

/** A bound is infinite, or null after JSON, if the score has no interval. */
export function formatInterval(
  score: { low: number | null; high: number | null } | null | undefined,
  formatBound: (bound: number) => string = formatNumber,
): string {
  const bounds = [score?.low ?? Number.NaN, score?.high ?? Number.NaN];
  return bounds.every(Number.isFinite)
    ? bounds.map((bound) => formatBound(bound)).join(" to ")
    : "-";
}

export function formatScore(
  score: Score | null,
  formatValue: (value: number) => string = formatNumber,
): string {
  if (!score) return "not scored";
  const interval = !hasInterval(score)
    ? "no interval: the sample has no variance"
    : score.low < score.high
      ? `95% interval ${formatInterval(score, formatValue)}`
      : "exact";
  return `${formatValue(score.mean)} (${interval})`;
}

/** One more digit than `formatNumber` gives, since published results differ there. */
export function formatMetricValue(value: number | null | undefined): string {
  if (typeof value !== "number" || !Number.isFinite(value)) return "-";
  return Math.abs(value) >= 1 && Math.abs(value) < 100 ? value.toPrecision(4) : formatNumber(value);
}

export function formatMetricName({ name }: Pick<MetricScore, "name">): string {
  return sanitizeText(name.replace(/^./u, (letter) => letter.toUpperCase()));
}

export function formatMetric(metric: MetricScore): string {
  const text = Number.isFinite(metric.mean)
    ? formatScore(metric, formatMetricValue)
    : "not a finite number in some episodes";
  return `${formatMetricName(metric)}: ${text}`;
}

type MetricEstimate = { name: string; mean: number; low: number | null; high: number | null };

/** Returns a table's extra columns for `metrics`, which has an entry for each row. There may be none. */
export function createMetricColumns(metrics: (MetricEstimate | undefined)[]): {
  head: string[];
  align: string;
  rows: string[][];
} {
  const names = new Set(metrics.flatMap((metric) => (metric ? formatMetricName(metric) : [])));
  if (names.size === 0) return { head: [], align: "", rows: metrics.map(() => []) };
  const rows = metrics.map((metric) => [
    (metric && names.size > 1 ? `${metric.name} ` : "") + formatMetricValue(metric?.mean),
    formatInterval(metric, formatMetricValue),
  ]);
  return { head: [names.size > 1 ? "Metric" : [...names][0], "95% interval"], align: "rl", rows };
}

/** Labels a score on the training tasks as such. */
export function formatScoreLines({
  score,
  metric,
  inSample,
}: {
  score: Score | null;
  metric?: MetricScore;
  inSample?: boolean;
}): string {
  return [
    `${inSample ? "Training score" : "Score"}: ${formatScore(score)}`,
    ...(metric ? [formatMetric(metric)] : []),
    ...(inSample ? [IN_SAMPLE_NOTE] : []),
  ].join("\n");
}

function getShape(value: WeightValue): number[] {
  return Array.isArray(value) ? [value.length, ...getShape(value[0])] : [];
}

export function formatWeight(value: WeightValue): string {
  if (!Array.isArray(value))
    return value !== 0 && Math.abs(value) < 0.1
      ? String(Number(value.toPrecision(3)))
      : formatNumber(value);
  const shape = getShape(value);
  return shape.length === 1 && shape[0] <= 10
    ? `[${value.map(formatWeight).join(", ")}]`
    : `a table of ${shape.join(" x ")}`;
}

/** A program, indented, with its weights as comments. */
export function formatProgram(source: string, weights: Weights): string {
  const width = Math.max(0, ...Object.keys(weights).map((name) => name.length));
  const comments = Object.entries(weights).map(
    ([name, value]) => `// w.${name.padEnd(width)} = ${formatWeight(value)}`,
  );
  return sanitizeText([source.trimEnd(), ...comments].join("\n")).replace(/^(?=.)/gm, "  ");
}

export function formatPercent(rate: number): string {
  return `${(rate * 100).toFixed(1)}%`;
}
