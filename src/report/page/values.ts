// The player's table: a column for each action, and a row for each named const, each term and the value.

import { formatAction, type View } from "../../env/view.ts";
import type { EpisodeFrame, Replay } from "../episode/replay.ts";
import type { PlayerData } from "../run/data.ts";
import { createLabel } from "./code.ts";
import { type Child, createNote, createTable, html, observeWidth, setChildren } from "./dom.ts";

const MAX_COLUMN_COUNT = 6;
/** In pixels. */
const [DIGIT_WIDTH, CELL_PADDING] = [8, 12];
/** The labels' fraction of the width. On a phone, style.css puts them above the numbers instead. */
const LABEL_FRACTION = 0.3;
/** Gradients carry f32 rounding error beyond this many significant digits. */
const GRADIENT_DIGITS = 6;

const GROUP_TITLES = { constant: "Named consts", term: "What each term adds to the value" };

interface Step {
  frame: EpisodeFrame;
  player: PlayerData;
  /** The instrumented program's replay at the same move, unless it failed. */
  explainer?: Replay;
}

interface Row {
  kind: "constant" | "term" | "value";
  label: string;
  values: number[];
}

/** Formats `values` with four significant digits, with fewer if that is exact, and with more until unequal ones differ. */
export function formatDistinct(values: number[]): string[] {
  for (let digitCount = 1; ; digitCount++) {
    const texts = values.map((value) => {
      const magnitude = Math.abs(value);
      if (value !== 0 && (magnitude < 1e-3 || magnitude >= 1e9))
        return value.toExponential(digitCount - 1);
      return Number.isInteger(value) || magnitude >= 10 ** digitCount - 0.5
        ? value.toFixed(0)
        : value.toPrecision(digitCount);
    });
    const isPrecise = digitCount >= 4 || texts.every((text, i) => Number(text) === values[i]);
    if (isPrecise && new Set(texts).size === new Set(values).size) return texts;
  }
}

function computeRows({ frame, player, explainer }: Step, indices: number[]): Row[] {
  const values = indices.map((index) => frame.choices[index].value);
  const gradients = explainer && indices.map((index) => explainer.computeGradients(index));
  const createRows = (kind: Row["kind"], probes: PlayerData["constants"]): Row[] =>
    probes.flatMap(({ label, weight }) => {
      const values = gradients?.map((each) => {
        const { value = 0, gradient = 0 } = each.get(weight) ?? {};
        const exact = kind === "term" ? value * gradient : gradient;
        return Number.isInteger(exact) ? exact : Number(exact.toPrecision(GRADIENT_DIGITS));
      });
      return values ? [{ kind, label, values }] : [];
    });
  return [
    ...createRows("constant", player.constants),
    ...createRows("term", player.terms),
    { kind: "value", label: "Value", values },
  ];
}

function renderTable(view: View, frame: EpisodeFrame, indices: number[], rows: Row[]): Child {
  // What tells actions apart is how a term differs from its value for the action that is played.
  const chosenColumn = indices.indexOf(frame.chosen);
  const maxDifference = Math.max(
    ...rows.flatMap(({ kind, values }) =>
      kind === "term" ? values.map((value) => Math.abs(value - values[chosenColumn])) : [],
    ),
  );
  const renderCell = (text: string, column: number, isMarked: boolean, style?: string): Child =>
    html(
      "span",
      { class: isMarked && column === chosenColumn ? "cell played" : "cell", style },
      text,
    );
  const cells = rows.map(({ kind, label, values }) => [
    kind === "value" ? label : createLabel(label),
    ...formatDistinct(values).map((text, i) => {
      const difference = kind === "term" ? values[i] - values[chosenColumn] : 0;
      const strength = 10 + 35 * Math.sqrt(Math.abs(difference) / maxDifference);
      const style = `background: color-mix(in srgb, var(--${difference > 0 ? "good" : "bad"}) ${strength.toFixed(0)}%, transparent)`;
      return renderCell(text, i, kind === "value", difference ? style : undefined);
    }),
  ]);
  const header = indices.map((index, i) =>
    renderCell(formatAction(view, frame.choices[index].action), i, true),
  );
  const table = createTable(["Action", ...header], `l${"r".repeat(indices.length)}`, cells);
  for (const [i, element] of table.querySelectorAll("tbody tr").entries()) {
    const { kind } = rows[i];
    element.className = kind;
    if (kind !== "value" && kind !== rows[i - 1]?.kind)
      element.before(
        html("tr", {}, html("th", { colspan: indices.length + 1 }, GROUP_TITLES[kind])),
      );
  }
  return table;
}

export function createValueTable(view: View): {
  element: HTMLElement;
  showStep(step?: Step): void;
} {
  const element = html("div", { id: "values" });
  let currentStep: Step | undefined;
  /** Each of `offsets` is that of a page's first action among those that are not played. It draws the last. */
  const drawPage = (offsets = [0]): void => {
    const offset = offsets[offsets.length - 1];
    if (!currentStep?.frame.choices.length) {
      setChildren(element, currentStep && createNote("The episode is over."));
      return;
    }
    const { frame } = currentStep;
    const { choices, chosen } = frame;
    const others = [...choices.keys()]
      .filter((index) => index !== chosen)
      .sort((a, b) => choices[b].value - choices[a].value);
    const isPhone = matchMedia("(max-width: 760px)").matches;
    const width = (element.clientWidth || Infinity) * (isPhone ? 1 : 1 - LABEL_FRACTION);
    let [indices, rows]: [number[], Row[]] = [[], []];
    for (let columnCount = MAX_COLUMN_COUNT; columnCount >= 2; columnCount--) {
      indices = [chosen, ...others.slice(offset, offset + columnCount - 1)];
      if (indices.length === choices.length) indices.sort((a, b) => a - b);
      rows = computeRows(currentStep, indices);
      const words = indices.flatMap((i) => formatAction(view, choices[i].action).split(" "));
      const texts = [...words, ...rows.flatMap(({ values }) => formatDistinct(values))];
      const lengths = texts.map(({ length }) => length);
      if (indices.length * (CELL_PADDING + DIGIT_WIDTH * Math.max(5, ...lengths)) <= width) break;
    }
    const end = offset + indices.length - 1;
    const createPageButton = (name: string, sign: string, target: number[], disabled: boolean) =>
      html("button", { "aria-label": name, disabled, click: () => drawPage(target) }, sign);
    const isGreedy = others.every((i) => choices[i].value <= choices[chosen].value);
    const tieCount = others.filter((i) => choices[i].value === choices[chosen].value).length;
    setChildren(
      element,
      indices.length < choices.length &&
        html(
          "div",
          { class: "controls pager" },
          createPageButton("Better actions", "‹", offsets.slice(0, -1), offset === 0),
          createPageButton("Worse actions", "›", [...offsets, end], end === others.length),
          createNote(
            `The action played, and others ${offset + 1} to ${end} of ${others.length}, best first`,
          ),
        ),
      renderTable(view, frame, indices, rows),
      createNote(
        isGreedy
          ? tieCount > 0 && html("b", {}, `The action played ties with ${tieCount} more. `)
          : html("b", {}, "The policy planned or sampled an action without the highest value. "),
        rows.some(({ kind }) => kind === "term") &&
          "Red is worse than in the action played, and green better.",
      ),
    );
  };
  observeWidth(element, () => drawPage());
  return {
    element,
    showStep(step) {
      currentStep = step;
      drawPage();
    },
  };
}
