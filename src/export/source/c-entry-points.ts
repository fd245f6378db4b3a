// The public functions of a .h export. `canFail` is true if the program has a runtime check.

import { listLeaves, type Schema } from "../../dsl/schema.ts";
import type { CEmitter } from "./c-emitter.ts";
import { formatFunction } from "./c-helpers.ts";
import { INDENT } from "./c-types.ts";
import { findIndexedList, formatActionDecoder } from "./inputs.ts";
import { indentLines } from "./text.ts";

export const STATUS_TYPE = "typedef enum { VF_OK, VF_INVALID_INPUT, VF_RUNTIME_ERROR } vf_Status;";
const CHOOSE_TYPES = `${STATUS_TYPE}

/** Changes \`successor\`, which starts as a copy of \`state\`, to the state that \`value\` takes. */
typedef void vf_Simulate(const vf_State *state, vf_Action action, vf_State *successor, void *context);`;

/** Returns the initialiser of the action whose number is the variable `code`. */
export function formatCActionDecoder(schema: Schema): string {
  return formatActionDecoder(
    schema,
    (divisor) => `code / ${divisor}`,
    (entries) => `{${entries.map(([, code]) => code).join(", ")}}`,
  );
}

function formatRun(stage: string, canFail: boolean): string {
  return canFail ? `vf_run(${stage}, &scope)` : `${stage}(&scope)`;
}

function formatLines(...lines: (string | false)[]): string {
  return lines.filter(Boolean).join("\n");
}

export function formatValue({ plan }: CEmitter, canFail: boolean): string {
  const { schema } = plan;
  const readsMovesLeft = plan.inputs.has("movesLeft");
  const isStaged = plan.sharedDefinitions.length > 0;
  const hasLookahead = schema.lookahead !== "none";
  const readsBefore = hasLookahead && plan.inputs.has("before");
  const value = formatFunction(
    `double value(const vf_State *state, ${hasLookahead ? "" : "[[maybe_unused]] "}const vf_State *before, vf_Action action)`,
    formatLines(
      "if (!state || vf_check_state(state) || vf_check_action(action)) return NAN;",
      readsBefore && "if (!before || vf_check_state(before)) return NAN;",
      readsMovesLeft && `if (state->movesLeft == ${schema.moveLimit}) return NAN;`,
      "vf_Scope scope = {};\nscope.state = state;",
      `scope.before = ${hasLookahead ? "before" : "state"};`,
      "scope.action = action;",
      readsMovesLeft && "scope.movesLeft = state->movesLeft;",
      isStaged && `if (isnan(${formatRun("vf_prepare", canFail)})) return NAN;`,
      `const double result = ${formatRun("vf_score", canFail)};`,
      "return fabs(result) <= 3.4e38 ? result : NAN;",
    ),
  );
  return `/**
 * Returns the value of \`action\`${hasLookahead ? ", which leads from `before` to `state`" : " in `state`"}. It is NAN if an input is out of range or the
 * program fails.${readsBefore ? "" : " `before` may be nullptr."}
 */
${value}`;
}

export function formatChoose(emitter: CEmitter, canFail: boolean, sampleCount: number): string {
  const { plan, inputs } = emitter;
  const { schema } = plan;
  const readsMovesLeft = plan.inputs.has("movesLeft");
  const isStaged = plan.sharedDefinitions.length > 0;
  const { readsSuccessor, currentName } = inputs;
  const list = findIndexedList(schema);
  const hasAllActions = schema.actionCodes <= schema.mostActions;
  const optionalCount = listLeaves(schema.action)[0].min < 0 ? " + 1" : "";
  const decoder = formatCActionDecoder(schema);
  const scoreLines = formatLines(
    readsSuccessor &&
      "vf_State successor = *state;\nsimulate(state, scope.action, &successor, context);",
    readsSuccessor &&
      "if (vf_check_state(&successor)) return VF_INVALID_INPUT;\nscope.state = &successor;",
    `const double result = ${formatRun("vf_score", canFail)};`,
    "if (!(fabs(result) <= 3.4e38)) return VF_RUNTIME_ERROR;",
  );
  const sampleLines = `double total = 0;\nfor (int sample = 0; sample < ${sampleCount}; sample++) {\n${indentLines([scoreLines, "total += result;"], INDENT)}\n}`;
  const total = sampleCount > 1 ? "total" : "result";
  const unused = readsSuccessor ? "" : "[[maybe_unused]] ";
  const choose = formatFunction(
    `vf_Status choose(\n    const vf_State *state, const vf_Action *actions, int action_count,\n    ${unused}vf_Simulate *simulate, ${unused}void *context, vf_Action *best)`,
    formatLines(
      `if (!state || vf_check_state(state) || !best${readsSuccessor ? " || !simulate" : ""}${hasAllActions ? "" : " || !actions"}) return VF_INVALID_INPUT;`,
      hasAllActions &&
        `if (!actions) action_count = ${list ? `state->${emitter.writer.file.renameMember(list)}.length${optionalCount}` : schema.actionCodes};`,
      `if (action_count < 1${readsMovesLeft ? " || state->movesLeft == 0" : ""}) return VF_INVALID_INPUT;`,
      `vf_Scope scope = {};\nscope.${currentName} = state;`,
      readsMovesLeft && "scope.movesLeft = state->movesLeft - 1;",
      isStaged && `if (isnan(${formatRun("vf_prepare", canFail)})) return VF_RUNTIME_ERROR;`,
      "double best_value = 0;",
      "for (int code = 0; code < action_count; code++) {",
      indentLines(
        [
          `scope.action = ${hasAllActions ? `actions ? actions[code] : ${schema.action.kind === "number" ? "" : "(vf_Action)"}${decoder}` : "actions[code]"};`,
          "if (vf_check_action(scope.action)) return VF_INVALID_INPUT;",
          sampleCount > 1 ? sampleLines : scoreLines,
          `if (code == 0 || ${total} > best_value) {\n  best_value = ${total};\n  *best = scope.action;\n}`,
        ],
        INDENT,
      ),
      "}",
      "return VF_OK;",
    ),
  );
  return `${CHOOSE_TYPES}

/**
 * Sets \`best\` to the first of the legal \`actions\` with the highest value.${hasAllActions ? " If `actions` is nullptr, all are legal." : ""}
 * ${readsSuccessor ? "`context` is passed to `simulate`." : "This program needs no `simulate`."}
 */
${choose}`;
}
