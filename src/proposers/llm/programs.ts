// Extracts the programs and the prose from a reply, and writes the feedback for a rejected one.

import { catchProgramError } from "../../dsl/diagnostics.ts";
import { computeFingerprint } from "../../dsl/fingerprint.ts";
import type { Weights } from "../../dsl/weights.ts";
import type { Outcome } from "../../llm/provider.ts";
import { removeTagged } from "../../llm/reply.ts";
import { analyzeCandidate } from "../../loop/candidates.ts";
import type { Candidate, ProposalContext } from "../../loop/proposer.ts";
import { getCandidate } from "../../store/records.ts";
import { findBudgetViolation } from "./budgets.ts";
import { type CodeBlock, isDiff, parseMarkdown } from "./code-blocks.ts";
import { formatWeight } from "./evidence/features.ts";
import { EXPERIMENT_TAG } from "./experiments.ts";
import { formatCodeBlock, joinParagraphs } from "./prompt-format.ts";

export interface ExtractedPrograms {
  /** Includes those that the loop will reject, so that it records why. */
  candidates: Candidate[];
  /** Present if there is nothing to train. `reason` is one line; `retryFeedback` is for the model. */
  rejection?: { reason: string; retryFeedback: string; hasNoProgram?: boolean };
  invalid: InvalidProgram[];
}

export interface InvalidProgram {
  /** Its position among the reply's programs, from 1. */
  number: number;
  source: string;
  error: string;
  isOverBudget?: boolean;
}

/** Earlier blocks of a reply are ignored. */
const MAX_BLOCK_COUNT = 64;
const MAX_PROSE_LENGTH = 20_000;
/** These tags hold drafts, but also the diagnosis, so providers do not remove them as reasoning. */
const DRAFT_TAGS = ["analysis", "reflection", "draft", "plan", "reason"];
const FORMAT_HINT = "Give the whole program, ending in a return, in a fenced code block.";

export async function extractPrograms(
  reply: Outcome,
  context: ProposalContext,
): Promise<ExtractedPrograms> {
  if (reply.status !== "complete") {
    const hint = reply.status === "cut-off" ? "Write less." : FORMAT_HINT;
    return createRejection(reply.reason || `the reply is ${reply.status}`, hint);
  }
  const allBlocks = findFinalBlocks(reply.text);
  // A command or a saved file has no finish reason, and a truncated program often parses.
  if (allBlocks.some(({ isClosed }) => !isClosed)) {
    return createRejection(
      "the reply ends inside a code block",
      "Write less, and close the fence.",
    );
  }
  const blocks = allBlocks.filter((block) => !isDiff(block, context.champion.source));
  if (blocks.length === 0) {
    const problem =
      allBlocks.length > 0
        ? "a diff, not a complete program"
        : "no fenced code that returns a value";
    return createRejection(`the reply has ${problem}`, FORMAT_HINT, allBlocks.length === 0);
  }

  const candidates: Candidate[] = [];
  const invalid: InvalidProgram[] = [];
  const duplicates: { source: string; originalId: string }[] = [];
  const keys = new Set<string>();
  let validCount = 0;
  for (const [index, { code }] of [...blocks.entries()].slice(-MAX_BLOCK_COUNT).reverse()) {
    if (validCount + invalid.length === context.settings.programs) break;
    const source = `${code}\n`;
    // `vet` reports the errors.
    const program = catchProgramError(() => analyzeCandidate(context, source));
    const weights = program?.initialWeights;
    const key = program ? computeFingerprint(program) + formatWeights(weights) : source;
    if (keys.has(key)) continue;
    keys.add(key);
    const violation = program && findBudgetViolation(context, program, context.champion);
    if (violation) {
      // The loop does not know the budgets, and would train it.
      invalid.unshift({ number: index + 1, source, error: violation, isOverBudget: true });
      continue;
    }
    const rejection = await context.vet(source);
    if (rejection?.status === "duplicate" && !hasNewWeights(context, rejection.of, weights)) {
      duplicates.unshift({ source, originalId: rejection.of });
      continue;
    }
    candidates.unshift({ source, weights });
    if (rejection?.status !== "invalid") validCount++;
    else invalid.unshift({ number: index + 1, source, error: rejection.error });
  }
  if (validCount > 0) return { candidates, invalid };
  if (invalid.length > 0) {
    // The errors come first, so that truncation removes the sources before them.
    const retryFeedback = joinParagraphs(
      "No program in it was valid. Mend the errors, and give whole programs again.",
      ...invalid.map(({ error }) => error),
      "You wrote:",
      ...invalid.map(({ source }) => formatCodeBlock(source)),
    );
    const reason = invalid[0].error.split("\n")[0];
    return { candidates, invalid, rejection: { reason, retryFeedback } };
  }
  const reason = `its program is a duplicate of version ${duplicates.map(({ originalId }) => originalId).join(" and ")}`;
  return {
    ...createRejection(
      reason,
      "Names and order change nothing: propose one that computes something else.",
    ),
    candidates: duplicates.map(({ source }) => ({ source })),
  };
}

/** With other initial weights, a known program is a new policy. */
function hasNewWeights(
  { history }: ProposalContext,
  originalId: string,
  weights: Weights | undefined,
): boolean {
  const learnedWeights = getCandidate(history, originalId).weights;
  return weights !== undefined && formatWeights(weights) !== formatWeights(learnedWeights);
}

/** Rounds as a prompt does, and omits the names. */
function formatWeights(weights: Weights = {}): string {
  return Object.values(weights).map(formatWeight).sort().join();
}

function createRejection(reason: string, hint: string, hasNoProgram = false): ExtractedPrograms {
  const retryFeedback = `It could not be used: ${reason}. ${hint}`;
  return { candidates: [], invalid: [], rejection: { reason, retryFeedback, hasNoProgram } };
}

/** Returns the blocks outside `DRAFT_TAGS`. If there are none, those inside are the answer. */
function findFinalBlocks(reply: string): CodeBlock[] {
  const text = removeRequests(reply);
  const { blocks } = parseMarkdown(DRAFT_TAGS.reduce(removeTagged, text));
  return blocks.length > 0 ? blocks : parseMarkdown(text).blocks;
}

function removeRequests(reply: string): string {
  return ["cases", EXPERIMENT_TAG].reduce(removeTagged, reply);
}

/** Returns `reply` without its cases, experiments and code blocks. */
export function extractProse(reply: string): string {
  return joinParagraphs(...parseMarkdown(removeRequests(reply)).prose).slice(0, MAX_PROSE_LENGTH);
}
