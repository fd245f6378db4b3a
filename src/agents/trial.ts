// One trial as a conversation: attempts at one task until a win, with a reflection between them.
// It returns a prompt and takes a reply, so the client of a model and the server of a trainer share it.

import type { Prompt } from "../llm/provider.ts";
import {
  type AttemptRecord,
  buildActionPrompt,
  buildReflectionPrompt,
  MAX_LISTED_STEPS,
  type PromptOptions,
} from "./prompts.ts";
import type {
  ActionValidity,
  EnvironmentSession,
  Observation,
  ResetOptions,
  TerminationReason,
} from "./text-environment.ts";

const MAX_REFLECTION_LENGTH = 2000;

export type Phase = "play" | "reflect";
/** The tag that holds the answer in each phase. */
export const TAGS: Record<Phase, string> = { play: "action", reflect: "remark" };

/** The result of one reply, under the keys that a trial's file stores. */
export interface Turn {
  /** From 0. A reflection belongs to the attempt that it prepares, whose return it earns. */
  attempt: number;
  phase: Phase;
  /** The action as it was parsed, or the reflection. */
  said: string;
  verdict: ActionValidity;
  reward: number;
  /** Set on an attempt's last turn. */
  ending?: TerminationReason;
}

export class Trial {
  /** Undefined once the trial is over. */
  phase: Phase | undefined = "play";
  observation: Observation = { text: "", actions: [] };
  /** The observation after the last action, even if a new attempt has begun since. */
  lastObservationText = "";
  readonly #attempts: AttemptRecord[] = [];
  readonly #session: EnvironmentSession;
  readonly #promptOptions: PromptOptions;
  readonly #resetOptions: Omit<ResetOptions, "attempt">;

  private constructor(
    session: EnvironmentSession,
    promptOptions: PromptOptions,
    resetOptions: Omit<ResetOptions, "attempt">,
  ) {
    this.#session = session;
    this.#promptOptions = promptOptions;
    this.#resetOptions = resetOptions;
  }

  static async begin(
    session: EnvironmentSession,
    promptOptions: PromptOptions,
    resetOptions: Omit<ResetOptions, "attempt">,
  ): Promise<Trial> {
    const trial = new Trial(session, promptOptions, resetOptions);
    await trial.#startAttempt();
    return trial;
  }

  /** The attempt that the next reply belongs to. */
  get attempt(): number {
    return this.#attempts.length - (this.phase === "reflect" ? 0 : 1);
  }

  get isWon(): boolean {
    return this.#attempts.at(-1)?.ending === "won";
  }

  buildPrompt(): Prompt {
    return this.phase === "reflect"
      ? buildReflectionPrompt(this.#promptOptions, this.#attempts)
      : buildActionPrompt(
          this.#promptOptions,
          this.#attempts,
          this.observation,
          this.#session.remainingTurnCount,
        );
  }

  /** `text` is what the reply had inside the phase's tag, if anything. */
  async applyReply(text: string | undefined): Promise<Turn> {
    const { attempt } = this;
    const currentAttempt = this.#attempts[this.#attempts.length - 1];
    if (this.phase === "reflect") {
      const said = truncateText(text ?? "", MAX_REFLECTION_LENGTH);
      currentAttempt.reflection = said;
      await this.#startAttempt();
      const verdict = said ? "legal" : "unreadable";
      return { attempt, phase: "reflect", said, verdict, reward: 0 };
    }
    const { observation, action, verdict, reward, ending } = await this.#session.step(
      text || undefined,
    );
    this.observation = observation;
    this.lastObservationText = observation.text;
    currentAttempt.steps.push({ action, verdict, reward, observation: observation.text });
    const unlistedStep = currentAttempt.steps.at(-MAX_LISTED_STEPS - 1);
    if (unlistedStep) unlistedStep.observation = undefined;
    currentAttempt.ending = ending;
    if (ending === "won" || (ending && attempt + 1 >= this.#promptOptions.attemptCount))
      this.phase = undefined;
    else if (ending && this.#promptOptions.includesReflections) this.phase = "reflect";
    else if (ending) await this.#startAttempt();
    return { attempt, phase: "play", said: action, verdict, reward, ending };
  }

  async #startAttempt(): Promise<void> {
    this.observation = await this.#session.reset({
      ...this.#resetOptions,
      attempt: this.#attempts.length,
    });
    this.#attempts.push({ initialObservation: this.observation.text, steps: [] });
    this.phase = "play";
  }
}

/** Returns a copy, since a slice would retain the whole reply. It also replaces a split surrogate pair. */
export function truncateText(text: string, length: number): string {
  return Buffer.from(text.slice(0, length)).toString();
}
