// What one iteration of the search leaves for the next, and which program that one starts from.

import type { ProposalContext } from "../../loop/proposer.ts";
import { isTrained, type TrainedCandidate } from "../../store/records.ts";
import { createDraft, type Draft } from "./draft.ts";
import type { TermMemory } from "./screening/term-memory.ts";
import { TABLE_ORIGIN } from "./tables.ts";

/** JSON, which the run stores with each iteration. */
export interface SearchState {
  /** Those of the incumbent and the last proposal. */
  drafts: Draft[];
  spentWork: number;
  /** The iterations that screened features, and those that trained a linear policy before them. */
  roundCount: number;
  linearStageCount: number;
  /** The iterations in a row that the paired test has not found better. */
  failureCount: number;
  hasTriedTables: boolean;
  hasLongEpisodes?: boolean;
  memory?: TermMemory;
  /** The mean return of random play, once it is known. */
  randomScore?: number;
  /** True once a declared index was past its list's end. */
  guardsIndices: boolean;
}

export function readState({ state, history }: ProposalContext): SearchState {
  const stored = state as Partial<SearchState> | undefined;
  // A run that another version of the search began has only its incumbent.
  if (stored?.roundCount === undefined) {
    const counts = { spentWork: 0, roundCount: 0, linearStageCount: 0, failureCount: 0 };
    return { ...counts, drafts: [], hasTriedTables: false, guardsIndices: false };
  }
  const { promoted, difference } = history[history.length - 1].verdict;
  const hasImproved = promoted && (difference?.mean ?? 1) > 0;
  const { failureCount } = stored as SearchState;
  return { ...(stored as SearchState), failureCount: hasImproved ? 0 : failureCount + 1 };
}

export function findDraft({ drafts }: SearchState, { source }: TrainedCandidate): Draft {
  return drafts.find((draft) => draft.source === source) ?? createDraft(source);
}

/**
 * Small gains add up, so the search goes on from a program that was ahead but not significantly so.
 * Terms add little to a table, so while one leads, the search goes on from its own last program.
 */
export function selectParent(
  { champion, history }: ProposalContext,
  { drafts }: SearchState,
): TrainedCandidate {
  const { versions, leader, verdict } = history[history.length - 1];
  const proposed = versions
    .filter(isTrained)
    .find(({ source }) => source === drafts.at(-1)?.source);
  const isAhead = proposed?.id === leader && (verdict.difference?.mean ?? -1) >= 0;
  return proposed && (isAhead || champion.origin === TABLE_ORIGIN) ? proposed : champion;
}
