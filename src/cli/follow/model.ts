// Creates a model's proposer, and formats its retries, its spend and the hint for resuming a run.

import type { Cap, Spend } from "../../llm/budget.ts";
import type { ModelOptions } from "../../llm/model.ts";
import type { Proposer } from "../../loop/proposer.ts";
import type { ModelEvent } from "../../proposers/llm/proposer.ts";
import { formatCount } from "../../util/text.ts";
import {
  formatModelFlags,
  type ModelFlagValues,
  parseModelFlags,
  parseStoredModelFlags,
} from "../flags/model.ts";
import type { Output } from "../output.ts";
import { formatCommandLine } from "../stopped.ts";

/** Returns undefined if `flags` name no model. */
export async function createModelProposer(
  flags: ModelFlagValues,
  output: Output,
  onEvent?: (event: ModelEvent) => void,
): Promise<Proposer | undefined> {
  const model = parseModelFlags(flags);
  if (!model) return undefined;
  const { modelProposer } = await import("../../proposers/llm/proposer.ts");
  return modelProposer(model.spec, {
    ...model.options,
    onEvent,
    onRetry: createRetryLogger(output),
  });
}

export function createRetryLogger(output: Output): ModelOptions["onRetry"] {
  return ({ reason, delayMs }) =>
    output.log(`${reason}; trying again in ${(delayMs / 1000).toFixed(1)} s`);
}

export function formatSpend({ calls, tokens, cost, estimatedCalls }: Spend): string {
  const estimatePrefix = estimatedCalls > 0 ? "an estimated " : "";
  const dollars = cost === null ? "" : `, which cost $${cost.toFixed(cost < 1 ? 4 : 2)}`;
  return `The model took ${formatCount(calls, "call")} and ${estimatePrefix}${formatCount(tokens, "token")}${dollars}.`;
}

/** `cap` is the cap that stopped the run, if any. */
export function formatResumeHint(
  directory: string,
  modelArguments: string[],
  otherArguments: string[],
  cap?: Cap,
): string {
  const path = directory.startsWith("-") ? `./${directory}` : directory;
  if (cap === undefined)
    return `To go on: ${formatCommandLine(["resume", path, ...modelArguments, ...otherArguments])}`;
  const remainingArguments = formatModelFlags({
    ...parseStoredModelFlags(modelArguments),
    [`max-${cap}`]: undefined,
  });
  return `To go on, with a higher cap for N: ${formatCommandLine(["resume", path, ...remainingArguments, ...otherArguments, `--max-${cap}`, "N"])}`;
}
