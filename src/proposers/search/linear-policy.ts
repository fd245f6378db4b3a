// The first proposals where the state is a few real numbers: a weight for each number and action. No one
// of those terms helps alone, and labels are too noisy to select them together.

import type { Draft, DraftEditor } from "./draft.ts";
import { Grammar, isFewReals, removeUndefined } from "./grammar/grammar.ts";
import type { SearchState } from "./state.ts";

/** It is trained in stages, for as long as they gain, so that a time limit loses only the last. */
const STAGE_FRAME_COUNTS = [400_000, 800_000, 1_200_000, 1_600_000, 1_600_000];
/** A stage has at least and at most these fractions of the search's budget. */
const STAGE_FRACTIONS = { min: 0.04, max: 0.16 };

/** Returns undefined if there is no such stage. `frameRate` is in frames a unit of work. */
export function computeStageWork(
  { linearStageCount, failureCount }: Pick<SearchState, "linearStageCount" | "failureCount">,
  { totalWork, frameRate }: { totalWork: number; frameRate: number },
): number | undefined {
  if (linearStageCount === STAGE_FRAME_COUNTS.length) return undefined;
  const work = STAGE_FRAME_COUNTS[linearStageCount] / frameRate;
  const minWork = STAGE_FRACTIONS.min * totalWork;
  // Where frames are costly, a stage may be too short to find a sparse reward, or for its gain to be significant.
  if (failureCount > Number(work > minWork)) return undefined;
  return Math.min(STAGE_FRACTIONS.max * totalWork, Math.max(minWork, work));
}

/** Returns undefined if the inputs do not suit one, or are more than `maxTerms`. */
export function createLinearDraft(editor: DraftEditor, maxTerms: number): Draft | undefined {
  const grammar = new Grammar(editor.builder, editor.inputs, false);
  const fields = grammar.atoms.filter(
    ({ input, domain, operator, dependsOnAction }) =>
      !domain && !dependsOnAction && (input?.location || operator === "gather"),
  );
  const terms = removeUndefined(fields.map((field) => grammar.toTerm(field)));
  const bias = grammar.build("byAction", 1);
  if (!grammar.weightedAction || !bias || !isFewReals(editor.inputs)) return undefined;
  if (terms.length < 2 || terms.length > maxTerms) return undefined;
  const weighted = [...terms, bias].map((expression) => ({ expression, weights: [] }));
  return editor.write(weighted.slice(0, maxTerms), []).draft;
}
