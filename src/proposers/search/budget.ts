// Converts a round's work to frames, and counts what it spends. Work is metered, never timed.

import { measureFramesPerUnit } from "../../learn/budget.ts";
import type { RunContext } from "../../learn/context.ts";
import type { LoadedPolicy } from "../../learn/evaluation/evaluate-policy.ts";

/** The fractions of a round's work that go to each step. */
export const SHARES = { rollouts: 0.22, screening: 0.18, play: 0.5, training: 0.1 };
const MIN_SCREENING_FRACTION = 0.1;
const MAX_SCREENING_WORK = 6;
/** A round that plays fewer frames is not worth optimising its modules for. */
const MIN_FRAMES_TO_OPTIMIZE = 4_000_000;

export class RoundBudget {
  readonly work: number;
  spentWork = 0;
  readonly #context: RunContext;

  constructor(context: RunContext, work: number) {
    this.#context = context;
    this.work = work;
  }

  /** It includes what the rollouts have not spent. */
  get screeningWork(): number {
    const share = (SHARES.rollouts + SHARES.screening) * this.work - this.spentWork;
    return Math.max(MIN_SCREENING_FRACTION * this.work, Math.min(MAX_SCREENING_WORK, share));
  }

  /** For the options of `compileProgram`. */
  get expectedFrameCount(): number {
    return (this.#context.settings.trialFrames ?? Infinity) < MIN_FRAMES_TO_OPTIMIZE ? 0 : Infinity;
  }

  /** Returns the frames of `policy` in a unit of work. With --trial-frames, those are the round's work. */
  async measureFrameRate(policy: LoadedPolicy): Promise<number> {
    const { trialFrames } = this.#context.settings;
    return trialFrames
      ? trialFrames / (SHARES.rollouts + SHARES.play) / this.work
      : measureFramesPerUnit(this.#context, policy);
  }
}
