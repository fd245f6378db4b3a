// What the outer loop asks of whoever rewrites programs: the search, a model, or the caller's own.

import type { Settings } from "../config/settings.ts";
import type { Weights } from "../dsl/weights.ts";
import type { Environment } from "../env/environment.ts";
import type { ModuleExtras, RunContext } from "../learn/context.ts";
import type {
  CandidateRecord,
  IterationRecord,
  Rejection,
  TrainedCandidate,
} from "../store/records.ts";
import type { Files } from "../store/run-directory.ts";

export interface Candidate {
  source: string;
  /** Weights to polish from, if they play better than TD's. */
  weights?: Weights;
  /** How it came to be, in a few words. */
  origin?: string;
  /** A factor of the default budgets of `train`. */
  workScale?: number;
}

export interface Proposal {
  candidates: (Candidate | string)[];
  /** For readers of the run. */
  notes?: string;
  /** Ends the run after this iteration, and says why. */
  stop?: string;
  /** JSON that is stored with the iteration and handed back with the next, also after `resume`. */
  state?: unknown;
  /** Gives the state instead, once this iteration's versions are trained. */
  review?(versions: CandidateRecord[]): Promise<unknown>;
}

/** It has no test score, and its `problem` has no test split, so that neither can influence a proposal. */
export interface ProposalContext extends RunContext {
  /** Counts from 1. */
  iteration: number;
  champion: TrainedCandidate;
  history: IterationRecord[];
  /** The last proposal's `state`. */
  state: unknown;
  lab: { env: Environment; settings: Settings };
  /** This iteration's directory, for evidence. */
  files: Files;
  /** A directory of the run's, by name, for what outlives an iteration. */
  folder(name: string): Files;
  /** Validates a program as the loop will, without training it. */
  vet(source: string): Promise<Rejection | undefined>;
  /** Says what the proposer is doing. */
  onStage(stage: string): void;
}

export interface Proposer {
  /** Stored with the run; `resume` needs a proposer of the same name. */
  name: string;
  /** True if its candidates come pruned and tuned already. */
  refines?: boolean;
  /** True if it stops by itself, so that `iterations` has no default. */
  converges?: boolean;
  /** Throws if the run's settings do not suit its environment and starting program. */
  checkSettings?(context: RunContext, start: string): void;
  /** Returns what it needs in the module of each program of a run. */
  getModuleExtras?(context: RunContext, start: string): ModuleExtras | undefined;
  /** The flags that make it again, for `resume` to show. Never a key. */
  repeat?: string[];
  /** Given the same context it must propose the same, or a resumed run will differ from an unbroken one. */
  propose(context: ProposalContext): Proposal | Promise<Proposal>;
}

/** Returns the context in which a run's programs are compiled. */
export function addModuleExtras(
  context: RunContext,
  proposer: Proposer,
  start: string,
): RunContext {
  return { ...context, moduleExtras: proposer.getModuleExtras?.(context, start) };
}

/**
 * A proposer throws this to end the run for now, with the best so far. Nothing of the iteration is
 * stored, so `resume` asks again. The message follows "The run ...".
 */
export class PauseRun extends Error {
  override name = "PauseRun";
}
