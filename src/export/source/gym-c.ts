// The functions of a Gymnasium policy's .h export: one converts an observation to a state, and
// `choose` takes the observation.

import type { Column, Shape } from "../../dsl/schema.ts";
import { listObservedFields } from "../../env/gym/layout.ts";
import { formatCActionDecoder, STATUS_TYPE } from "./c-entry-points.ts";
import { formatFunction } from "./c-helpers.ts";
import { formatBounds, type GymInterface, type ObservationSyntax } from "./gym.ts";

const MAX_EXACT_FLOAT = 2 ** 24;

const SYNTAX: ObservationSyntax = {
  formatQuotient: (dividend, divisor) =>
    `vf_to_int(${dividend})${divisor > 1 ? ` / ${divisor}` : ""}`,
  formatValue(code, column) {
    if (column.type === "real") return `vf_to_real(${code}, ${formatBounds(column)})`;
    if (column.type === "boolean") return `${code} != 0`;
    return code.startsWith("vf_to_int") ? code : `vf_to_int(${code})`;
  },
};

function formatAssignments(gym: GymInterface, renameMember: (name: string) => string): string[] {
  const formatShape = (shape: Shape<Column>, target: string, index?: string): string[] =>
    gym.listParts(shape).map(({ keys, column }) => {
      const member = [target, ...keys.map(renameMember)].join(".");
      return `${member} = ${gym.formatColumn(column, SYNTAX, index)};`;
    });
  const formatLoop = (index: string, count: number, body: string): string =>
    `for (int ${index} = 0; ${index} < ${count}; ${index}++)\n${body.replace(/^/gm, "  ")}`;
  return listObservedFields(gym.schema)
    .filter(({ hidden }) => !hidden)
    .flatMap((field) => {
      const target = `state.${renameMember(field.name)}`;
      if (field.kind === "single") return formatShape(field.item, target);
      if (field.kind === "list")
        return formatShape(field.item, `${target}.items[i]`, "i").map((line) =>
          formatLoop("i", field.capacity, line),
        );
      const cell = gym.formatColumn(field.cell, SYNTAX, `${field.cols} * row + col`);
      const row = formatLoop("col", field.cols, `${target}.cells[row][col] = ${cell};`);
      return formatLoop("row", field.rows, row);
    });
}

export function formatCFunctions(
  gym: GymInterface,
  renameMember: (name: string) => string,
): string {
  const { schema, spaces, valueCount } = gym;
  const needsDouble = spaces.observation.some(
    ({ type, low, high }) =>
      type === "integer" && [...low, ...high].some((bound) => Math.abs(bound) > MAX_EXACT_FLOAT),
  );
  const formatParameter = (name: string): string =>
    `const ${needsDouble ? "double" : "float"} ${name}[${valueCount}]`;
  const toState = formatFunction(
    `vf_State to_state([[maybe_unused]] ${formatParameter("x")})`,
    ["vf_State state = {};", ...formatAssignments(gym, renameMember), "return state;"].join("\n"),
  );
  const numbers = gym.formatAction("best", {
    ...SYNTAX,
    formatQuotient: (dividend, divisor) => `${dividend} / ${divisor}`,
  });
  const isScalar = spaces.action.shape.length === 0;
  const assignments = numbers.map(
    (code, i) => `${isScalar ? "*action" : `action[${i}]`} = ${code};`,
  );
  const choose = formatFunction(
    `vf_Status choose(${formatParameter("observation")}, const bool *action_mask, ${isScalar ? "int *action" : `int action[${numbers.length}]`})`,
    `const vf_State state = to_state(observation);
if (vf_check_state(&state)) return VF_INVALID_INPUT;
bool has_mask = false;
for (int code = 0; action_mask && code < ${schema.actionCodes}; code++) has_mask = has_mask || action_mask[code];
int best = -1;
double best_value = 0;
for (int code = 0; code < ${schema.actionCodes}; code++) {
  if (has_mask && !action_mask[code]) continue;
  const vf_Action candidate = ${formatCActionDecoder(schema)};
  const double result = value(&state, nullptr, candidate);
  if (isnan(result)) return VF_RUNTIME_ERROR;
  if (best < 0 || result > best_value) {
    best_value = result;
    best = code;
  }
}
${assignments.join("\n")}
return VF_OK;`,
  );
  return `/** Returns the state that \`value\` takes, from the flat observation \`x\`. Reals are clamped to their ranges. */
${toState}

${STATUS_TYPE}

/** Sets \`action\` to the one with the highest value, of those that \`action_mask\` allows. That may be nullptr. */
${choose}`;
}
