// One program: its text with a Copy button, its weights, and the ablation loss of each term.

import { addInitialWeights } from "../../dsl/frontend/initial-weights.ts";
import { REFLECTION_PREFIX } from "../../dsl/memory.ts";
import { type CandidateView, type PlayerData, TRUNCATION_NOTICE } from "../run/data.ts";
import { formatInterval, formatNumber } from "../terminal.ts";
import { createCodeBlock, createLabel } from "./code.ts";
import { type Child, createNote, createTable, html, setChildren } from "./dom.ts";
import type { Run } from "./run.ts";

const COPY_FEEDBACK_MS = 1500;

/** Returns the text of `candidate`, with a button that copies it with its weights if it was trained. */
export function renderSource(run: Run, candidate: CandidateView, parentSource?: string): Child {
  const { id, source, status } = candidate;
  const block = createCodeBlock(source, parentSource);
  if (status === "invalid" || source.endsWith(TRUNCATION_NOTICE)) return block;
  const label =
    candidate.weights?.length && !run.data.players[id] ? "Copy without weights" : "Copy";
  const copySource = async (): Promise<void> => {
    const entries = Object.entries(run.getWeights(id));
    const text = addInitialWeights(
      source,
      Object.fromEntries(entries.filter(([name]) => !name.startsWith(REFLECTION_PREFIX))),
    );
    try {
      await navigator.clipboard.writeText(text);
      setChildren(button, "Copied");
      setTimeout(() => setChildren(button, label), COPY_FEEDBACK_MS);
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      block.replaceChildren(...createCodeBlock(text).children);
      getSelection()?.selectAllChildren(block);
      setChildren(button, "Selected: copy it by hand");
    }
  };
  const button = html("button", { class: "copy", click: copySource }, label);
  return html("div", { class: "source" }, button, block);
}

function renderAblationTable(terms: PlayerData["terms"]): Child {
  const maxLoss = Math.max(...terms.map(({ ablationLoss }) => Math.abs(ablationLoss?.mean ?? 0)));
  const rows = terms.map(({ label, ablationLoss: loss }) => {
    const percent = loss?.mean ? (100 * Math.abs(loss.mean)) / maxLoss : 0;
    const style = `--fill: ${percent}%; --tint: var(--${loss && loss.mean < 0 ? "bad" : "c0"})`;
    return [
      createLabel(label),
      html("span", { class: "bar", style }, formatNumber(loss?.mean)),
      html("span", { class: "note" }, formatInterval(loss)),
    ];
  });
  const table = createTable(["Term", "Worth", "95% interval"], "lrr", rows);
  for (const [i, row] of table.querySelectorAll("tbody tr").entries()) {
    const { description } = terms[i];
    if (description)
      row.after(
        html("tr", { class: "description" }, html("td", { colspan: 3 }, createNote(description))),
      );
  }
  return html(
    "div",
    { class: "worth" },
    table,
    createNote(
      "Worth is the return lost without that term alone, on selection episodes.",
      terms.some((term) => !term.ablationLoss) &&
        " A term has none if play fails without it, or would take too long.",
    ),
  );
}

export function renderProgram(run: Run, candidate: CandidateView, parentSource?: string): Child {
  const { terms = [] } = run.data.players[candidate.id] ?? {};
  const weights = candidate.weights?.map(({ name, value, td }) =>
    html(
      "code",
      {},
      html("span", { class: "weight" }, `w.${name}`),
      ` = ${value}`,
      td && parentSource && html("span", { class: "note" }, ` (unpolished ${td})`),
    ),
  );
  return html(
    "div",
    { class: terms.length > 0 && "columns uneven" },
    html(
      "div",
      {},
      renderSource(run, candidate, parentSource),
      html("p", { class: "weights" }, weights),
    ),
    terms.length > 0 && renderAblationTable(terms),
  );
}
