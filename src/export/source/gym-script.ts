// The functions of a Gymnasium policy's .py and .js exports: one converts an observation to a state,
// and `choose` takes the observation.

import type { Column, Shape } from "../../dsl/schema.ts";
import { listObservedFields } from "../../env/gym/layout.ts";
import { formatBounds, type GymInterface, type ObservationSyntax } from "./gym.ts";
import { DATA, formatHanging, INDENT } from "./python-syntax.ts";
import { type DataSyntax, indentLines } from "./text.ts";

interface ScriptSyntax extends ObservationSyntax, DataSyntax {
  /** Returns a list of `item` for each `variable` below `count`. */
  formatComprehension(variable: string, count: number, item: string): string;
}

/** The parts of the `choose` that takes a state. */
export interface ChooseParts {
  variables: [name: string, code: string][];
  allActions?: string;
  actionValue: string;
}

const CLAMP_HELP = "Reals are clamped to their ranges.";
const CHOOSE_HELP = "Returns the action with the highest value, of those that the mask allows.";

function formatValue(code: string, column: Column): string {
  return column.type === "real" ? `clamp(${code}, ${formatBounds(column)})` : code;
}

function formatState(gym: GymInterface, syntax: ScriptSyntax): string {
  const formatShape = (shape: Shape<Column>, index?: string): string => {
    if (shape.kind === "number") return gym.formatColumn(shape.leaf, syntax, index);
    if (shape.kind === "point")
      return syntax.formatList(
        [shape.row, shape.col].map((x) => gym.formatColumn(x, syntax, index)),
      );
    return syntax.formatRecord([...shape.fields].map(([key, x]) => [key, formatShape(x, index)]));
  };
  const entries = listObservedFields(gym.schema)
    .filter(({ hidden }) => !hidden)
    .map((field): [string, string] => {
      if (field.kind === "single") return [field.name, formatShape(field.item)];
      if (field.kind === "list")
        return [
          field.name,
          syntax.formatComprehension("i", field.capacity, formatShape(field.item, "i")),
        ];
      const cell = gym.formatColumn(field.cell, syntax, `${field.cols} * row + col`);
      const row = syntax.formatComprehension("col", field.cols, cell);
      return [field.name, syntax.formatComprehension("row", field.rows, row)];
    });
  return syntax.formatRecord(entries);
}

function formatAction(gym: GymInterface, syntax: ScriptSyntax): string {
  const numbers = gym.formatAction("code", syntax);
  return gym.spaces.action.shape.length === 0 ? numbers[0] : syntax.formatList(numbers);
}

export function formatPythonFunctions(gym: GymInterface, choose: ChooseParts): string {
  const syntax: ScriptSyntax = {
    ...DATA,
    formatQuotient: (dividend, divisor) => (divisor > 1 ? `${dividend} // ${divisor}` : dividend),
    formatValue,
    formatComprehension: (variable, count, item) => `[${item} for ${variable} in range(${count})]`,
  };
  const arrays = gym.listFlattenArguments().map((args) => `_flatten(${args})`);
  const stateLines = [
    `"""Returns the state that \`value\` takes. ${CLAMP_HELP}"""`,
    `x = ${arrays.length > 1 ? `[${formatHanging(arrays.map((each) => `*${each}`))}]` : arrays[0]}`,
    `return ${formatState(gym, syntax)}`,
  ];
  const best = `max(_list_legal(${choose.allActions}, action_mask), key=lambda action: ${choose.actionValue})`;
  const action = formatAction(gym, syntax);
  const chooseLines = [
    `"""${CHOOSE_HELP}"""`,
    "state = to_state(observation)",
    ...choose.variables.map(([name, code]) => `${name} = ${code}`),
    ...(gym.isActionCode && action === "code"
      ? [`return ${best}`]
      : [`best = ${best}`, `code = ${choose.allActions}.index(best)`, `return ${action}`]),
  ];
  return `def to_state(observation) -> dict:
${indentLines(stateLines, INDENT)}

def choose(observation, action_mask=None):
${indentLines(chooseLines, INDENT)}`;
}

export function formatJavaScriptFunctions(
  gym: GymInterface,
  choose: ChooseParts,
  data: DataSyntax,
): string {
  const syntax: ScriptSyntax = {
    ...data,
    formatQuotient: (dividend, divisor) =>
      divisor > 1 ? `Math.floor(${dividend} / ${divisor})` : dividend,
    formatValue,
    formatComprehension: (variable, count, item) =>
      `range(${count}).map((${variable}) => ${item.startsWith("{") ? `(${item})` : item})`,
  };
  const arrays = gym.listFlattenArguments().map((args) => `$flatten(${args})`);
  const concatenation = `${data.formatList(arrays)}.flat()`;
  const stateLines = [
    `const x = ${arrays.length > 1 ? concatenation : arrays[0]};`,
    `return ${formatState(gym, syntax)};`,
  ];
  const chooseLines = [
    "const state = toState(observation);",
    ...choose.variables.map(([name, code]) => `const ${name} = ${code};`),
    `const actions = ${choose.allActions};`,
    `const best = argMax($listLegal(actions, actionMask), (action) => ${choose.actionValue});`,
    "const code = actions.indexOf(best);",
    `return ${formatAction(gym, syntax)};`,
  ];
  return `/** Returns the state that \`value\` takes. ${CLAMP_HELP} */
export function toState(observation) {
${indentLines(stateLines, "  ")}
}

/** ${CHOOSE_HELP} */
export function choose(observation, actionMask) {
${indentLines(chooseLines, "  ")}
}`;
}
