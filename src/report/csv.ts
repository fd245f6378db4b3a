// Rows as CSV, in which text stays text.

import type { MetricScore } from "../util/statistics.ts";
import { sanitizeText } from "../util/text.ts";

export type Cell = string | number | boolean | null | undefined;

function formatCell(cell: Cell): string {
  if (typeof cell === "number" && !Number.isFinite(cell)) return "";
  if (typeof cell !== "string") return String(cell ?? "");
  // A spreadsheet would take such text for a formula.
  const text = sanitizeText(cell).replace(/^(?=\s*[=+\-@])/, "'");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function formatCsv(header: string[], rows: Cell[][]): string {
  return [header, ...rows].map((row) => `${row.map(formatCell).join(",")}\n`).join("");
}

export const METRIC_COLUMNS = ["metric_name", "metric", "metric_low", "metric_high"];

export function listMetricCells(metric: MetricScore | undefined): Cell[] {
  return [metric?.name, metric?.mean, metric?.low, metric?.high];
}
