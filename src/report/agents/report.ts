// The report of a language agent's trials: one HTML file with no script. Every text in it that came
// from a model, a server or a user is escaped by the `html` tag.

import type { CallRecord, TrialRecord, TrialsRun } from "../../agents/directory.ts";
import {
  groupByAttempt,
  summarizeTrials,
  sumRewards,
  type TrialsSummary,
} from "../../agents/summary.ts";
import { hasInterval } from "../../util/statistics.ts";
import { formatCount } from "../../util/text.ts";
import { formatCsv } from "../csv.ts";
import { html, type Markup, renderPage } from "../markup.ts";
import { formatInterval, formatNumber, formatPercent } from "../terminal.ts";
import { describeAgent, formatCountLines } from "./summary-text.ts";

/** Bytes of markup for transcripts. Trials past it are listed without theirs. */
const MAX_TRANSCRIPT_BYTES = 3_500_000;
const MAX_LISTED_TRIALS = 2000;
const MAX_TEXT_LENGTH = 4000;

const STYLE = `
.rates{display:grid;grid-template-columns:auto 1fr auto;gap:10px 16px;align-items:center;max-width:760px;margin-top:28px}
.track{position:relative;height:22px;background:var(--panel)}
.track b{position:absolute;inset:0 auto 0 0;background:var(--c0)}
.track i{position:absolute;top:10px;height:2px;background:var(--foreground)}
.trial{border-top:1px solid var(--rule);padding:8px 0;margin:0}
.trial summary{cursor:pointer}
.won{color:var(--good)}.illegal,.unreadable,.refused,.outage{color:var(--bad)}
.tries{display:grid;grid-template-columns:repeat(auto-fit,minmax(280px,1fr));gap:20px}
.tries section{min-width:0}.tries h3{margin-top:12px}
.trial pre{margin:4px 0;padding:6px 8px;background:var(--panel);font:12px/1.3 var(--mono);white-space:pre-wrap;overflow-wrap:anywhere;max-height:420px;overflow:auto}
.trial blockquote{margin:8px 0;padding-left:10px;border-left:3px solid var(--c1);white-space:pre-wrap}
.turn{margin:0 0 10px;font-size:13px}`;

function renderText(text: string): Markup {
  const isLong = text.length > MAX_TEXT_LENGTH;
  return html`<pre>\n${isLong ? `${text.slice(0, MAX_TEXT_LENGTH)} [...]` : text}</pre>`;
}

function renderCall(call: CallRecord): Markup {
  const { phase, seen, said = "", verdict, status, reward, completion, last } = call;
  const reply = html`${renderText(completion)}<p class="note">In llm/${call.key}-reply.md</p>`;
  if (phase === "reflect") {
    const note = said ? html`<blockquote>${said}</blockquote>` : "";
    return html`${note}<details class="turn"><summary>${said ? "The full reply" : `No reflection: ${verdict ?? status}`}</summary>${reply}</details>`;
  }
  const verdictLabel =
    verdict === "legal"
      ? ""
      : html` <span class="${verdict ?? "refused"}">${verdict ?? status}</span>`;
  const rewardText = reward === undefined ? "" : `, reward ${reward}`;
  return html`${renderText(seen)}<details class="turn"><summary><b>${said}</b>${verdictLabel}${rewardText}</summary>${reply}</details>${last === undefined ? "" : renderText(last)}`;
}

function renderHeading(trial: TrialRecord): Markup {
  const { title, index, outcome, reason } = trial;
  const attemptText = outcome === "won" ? ` in attempt ${groupByAttempt(trial).length}` : "";
  return html`Trial ${index}, ${title}: <b class="${outcome}">${outcome}${attemptText}</b>${reason ? ` (${reason})` : ""}`;
}

function renderTranscript(trial: TrialRecord, isOpen: boolean): Markup {
  const attempts = groupByAttempt(trial).map(
    (calls, i) =>
      html`<section><h3>Attempt ${i + 1}: ${calls.at(-1)?.ending ?? "unfinished"}, return ${formatNumber(sumRewards(calls))}</h3>${calls.map(renderCall)}</section>`,
  );
  return html`<details class="trial" ${isOpen ? "open" : ""}><summary>${renderHeading(trial)}</summary><div class="tries">${attempts}</div></details>`;
}

function renderPassRates({ intervals, winnable }: TrialsSummary): Markup {
  if (winnable === false) return html``;
  const bars = intervals.map(
    (rate, k) =>
      html`<b>pass@${k + 1}</b><div class="track"><b style="width:${formatPercent(rate.mean)}"></b>${hasInterval(rate) ? html`<i style="left:${formatPercent(rate.low)};width:${formatPercent(rate.high - rate.low)}"></i>` : ""}</div><span><b>${formatPercent(rate.mean)}</b> <span class="note">${formatInterval(rate, formatPercent)}</span></span>`,
  );
  return intervals.length > 0
    ? html`<div class="rates">${bars}</div><p class="note">The fraction of trials won within k attempts, with 95% intervals over tasks.</p>`
    : html`<p>No trial was played to its end.</p>`;
}

export async function renderAgentReport(run: TrialsRun, groups: TrialRecord[][]): Promise<string> {
  const summary = summarizeTrials(run, groups);
  const trials = groups.flat();
  let remainingBytes = MAX_TRANSCRIPT_BYTES;
  const sections = trials.slice(0, MAX_LISTED_TRIALS).map((trial, i) => {
    const transcript = remainingBytes > 0 ? renderTranscript(trial, i === 0) : undefined;
    remainingBytes -= Buffer.byteLength(transcript?.text ?? "");
    return transcript && remainingBytes >= 0
      ? transcript
      : html`<p class="trial">${renderHeading(trial)}</p>`;
  });
  const isTruncated = remainingBytes < 0 || trials.length > MAX_LISTED_TRIALS;
  return renderPage({
    title: `${run.env}: a language agent's trials`,
    style: STYLE,
    body: html`<main><h1><small>twoloops trials</small>${run.env}</h1>
<p class="lead">${describeAgent(summary)}: ${formatCount(summary.trials, "trial")} on ${formatCount(summary.tasks, "task")}.</p>
${renderPassRates(summary)}
<p>${formatCountLines(summary).map((line) => html`${line}<br>`)}</p>
<h2>Trials</h2>
<p class="note">Actions and reflections are model-written. Open an action to read its reply.${isTruncated ? " Not every transcript fits in this page; the run's trials/ directory has them all." : ""}</p>
<details class="trial"><summary>What every prompt begins with</summary>${renderText(trials.find(({ system }) => system)?.system ?? "")}</details>
${sections}</main>`,
  });
}

/** A row for each trial. */
export function formatAgentCsv(trials: TrialRecord[]): string {
  const rows = trials.map((trial) => {
    const { index, task, sample, outcome, calls } = trial;
    const attempts = groupByAttempt(trial);
    const countVerdicts = (verdict: string): number =>
      calls.filter((call) => call.phase === "play" && call.verdict === verdict).length;
    const firstReturn = attempts[0]?.at(-1)?.ending ? sumRewards(attempts[0]) : null;
    return [
      index,
      task,
      sample,
      outcome,
      attempts.length,
      calls.length,
      countVerdicts("illegal"),
      countVerdicts("unreadable"),
      firstReturn,
    ];
  });
  const header = "trial,task,sample,outcome,attempts,calls,illegal,unreadable,first_return";
  return formatCsv(header.split(","), rows);
}
