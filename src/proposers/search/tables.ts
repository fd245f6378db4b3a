// Programs that learn a table by TD: over a small discrete state, or over the lines of a small grid.

import type { Schema } from "../../dsl/schema.ts";
import type { Input } from "./grammar/expression.ts";

export const TABLE_ORIGIN = "a table";
const MAX_STATE_CELLS = 20_000;
const MAX_LINE_CELLS = 250_000;

const countValues = ({ min, max }: Input): number => max - min + 1;

function formatIndex({ source, min }: Input): string {
  return `[${source}${min === 0 ? "" : min < 0 ? ` + ${-min}` : ` - ${min}`}]`;
}

/** The table is indexed by the fields with the fewest values, for as long as they fit. */
function writeStateTable(fields: Input[], schema: Schema): string | undefined {
  const hasLookahead = schema.lookahead !== "none";
  if (!hasLookahead && schema.action.kind !== "number") return undefined;
  let cellCount = hasLookahead ? 1 : schema.actionCodes;
  const scalars = fields
    .filter((input) => !input.domain && input.isInteger)
    .sort((a, b) => countValues(a) - countValues(b));
  const indices = scalars.filter((input) => {
    cellCount *= countValues(input);
    return cellCount <= MAX_STATE_CELLS;
  });
  // A table of a small part of the state cannot play well.
  if (indices.length === 0 || 2 * indices.length < fields.length) return undefined;
  const cell = `w.value${fields
    .filter((input) => indices.includes(input))
    .map(formatIndex)
    .join("")}`;
  if (hasLookahead)
    return `// The reward, and the learned value of the state that the move leads to.\nreturn reward + (terminated ? 0 : ${cell})\n`;
  const { min } = schema.action.kind === "number" ? schema.action.leaf : { min: 0 };
  return `// The learned value of each action in each state.\nreturn ${cell}[action${min === 0 ? "" : ` - ${min}`}]\n`;
}

function writeLineTable(grid: Input): string | undefined {
  const { capacity, cols = 1 } = grid.domain ?? { capacity: 1 };
  const rows = capacity / cols;
  if (
    grid.kind === "condition" ||
    countValues(grid) ** Math.max(rows, cols) > MAX_LINE_CELLS ||
    Math.min(rows, cols) < 2
  )
    return undefined;
  const listCells = (count: number, format: (i: number) => string): string =>
    Array.from({ length: count }, (_, i) => `[at(${grid.source}, point(${format(i)}))]`).join("");
  return [
    "// The reward, and the learned value of each row and column that the move leaves.",
    `const rowValue = r => w.line${listCells(cols, (i) => `r, ${i}`)}`,
    `const colValue = c => w.${rows === cols ? "line" : "column"}${listCells(rows, (i) => `${i}, c`)}`,
    `return reward + sum(range(${rows}), rowValue) + sum(range(${cols}), colValue)\n`,
  ].join("\n");
}

/** Returns the sources of the table programs that suit `inputs`. */
export function listTablePrograms(inputs: Input[], schema: Schema): string[] {
  const fields = inputs.filter(
    ({ location, source }) => location && !/^(before|memory)\./.test(source),
  );
  const grids =
    schema.lookahead === "none"
      ? []
      : fields.filter(({ domain, dependsOnAction }) => domain?.cols && dependsOnAction);
  return [writeStateTable(fields, schema), ...grids.map(writeLineTable)].filter(
    (source) => source !== undefined,
  );
}
