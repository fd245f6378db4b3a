// Runs a model's trials, several at a time.

import { hash } from "node:crypto";
import {
  BudgetExhaustedError,
  type CompletionResult,
  extractLastTaggedText,
  type Model,
} from "../llm/index.ts";
import { UserError } from "../util/errors.ts";
import {
  type CallRecord,
  countTrials,
  isFinal,
  readTrial,
  saveTrial,
  type TrialRecord,
  type TrialsDirectory,
  type TrialsRun,
} from "./directory.ts";
import { createPromptOptions } from "./prompts.ts";
import { type EnvironmentSession, OutageError, type TextEnvironment } from "./text-environment.ts";
import { TAGS, Trial } from "./trial.ts";

/** After this many consecutive outages, no further trial starts. */
const MAX_CONSECUTIVE_OUTAGES = 3;

export type TrialsEvent =
  | { type: "start"; dir: string; trials: number }
  | { type: "call"; calls: number }
  | ({ type: "trial"; attempts: number } & Pick<
      TrialRecord,
      "index" | "title" | "outcome" | "reason"
    >);

export interface TrialsContext {
  directory: TrialsDirectory;
  environment: TextEnvironment;
  model: Model;
  /** Removes API keys from text. */
  redact(text: string): string;
  signal?: AbortSignal;
  onProgress(event: TrialsEvent): void;
}

/** Returns the cap that stopped it, if one did. It throws only once every running trial is saved. */
export async function playTrials(
  context: TrialsContext,
): Promise<BudgetExhaustedError | undefined> {
  const { directory, onProgress } = context;
  const { dir, run } = directory;
  onProgress({ type: "start", dir, trials: countTrials(run) });
  const { concurrency } = run.batch;
  const errors: unknown[] = [];
  let [nextIndex, outageCount, earlierCallCount] = [0, 0, 0];
  // With no concurrency, calls are numbered 001, 002 and so on, so no trial can be skipped.
  const isNumbered = concurrency === 1;
  const maxOutageCount = isNumbered ? 1 : MAX_CONSECUTIVE_OUTAGES;

  const runWorker = async (): Promise<void> => {
    while (nextIndex < countTrials(run) && errors.length === 0 && outageCount < maxOutageCount) {
      const index = nextIndex++;
      let trial = readTrial(directory, index);
      if (!trial || !isFinal(trial)) {
        trial = await playTrial(context, index, isNumbered ? earlierCallCount : undefined, errors);
        outageCount = trial.outcome === "outage" ? outageCount + 1 : 0;
        if (trial.calls.length > 0 || trial.outcome !== "stopped") saveTrial(directory, trial);
      }
      earlierCallCount += trial.calls.length;
      const { title, outcome, reason, calls } = trial;
      const attempts = (calls.at(-1)?.attempt ?? 0) + 1;
      onProgress({ type: "trial", index, title, outcome, reason, attempts });
    }
  };
  await Promise.all(
    Array.from({ length: concurrency }, () => runWorker().catch((error) => errors.push(error))),
  );
  const failure = errors.find((error) => !(error instanceof BudgetExhaustedError));
  if (failure) throw failure;
  return errors[0] as BudgetExhaustedError | undefined;
}

/** An error that stops the run is added to `errors`, and a `UserError` there stops this trial too. */
async function playTrial(
  context: TrialsContext,
  index: number,
  earlierCallCount: number | undefined,
  errors: unknown[],
): Promise<TrialRecord> {
  const { directory, environment, model, redact, signal, onProgress } = context;
  const { run } = directory;
  const { split } = run.batch;
  const task = run.batch.first + Math.floor(index / run.batch.repeats);
  const sample = index % run.batch.repeats;
  const title = environment.getTaskTitle(task, split);
  const calls: CallRecord[] = [];
  let system = "";
  const createRecord = (outcome: TrialRecord["outcome"], reason?: string): TrialRecord => {
    return { index, task, title, sample, outcome, reason, system, calls };
  };
  let session: EnvironmentSession | undefined;
  try {
    session = await environment.openSession();
    const promptOptions = createPromptOptions(environment, run.agent, run.settings);
    const trial = await Trial.begin(session, promptOptions, { task, sample, set: split });
    while (trial.phase) {
      // After a cap, or while a manual reply is pending, other trials still use their saved replies.
      if (errors.some((error) => error instanceof UserError)) return createRecord("stopped");
      const { phase, attempt } = trial;
      const prompt = trial.buildPrompt();
      const user = redact(prompt.user);
      system = redact(prompt.system);
      const key = createCallKey(run, index, calls.length + 1, earlierCallCount, user);
      const answer = await model.requestCompletion({ key, system, user }, signal);
      const { status, text: completion } = answer;
      const seen = redact(trial.observation.text);
      const call: CallRecord = { key, attempt, phase, user, seen, completion, status };
      calls.push(call);
      onProgress({ type: "call", calls: model.totals.calls });
      if (status === "refused") return createRecord("refused", answer.reason);
      if (status === "failed") throw createFailureError(model, answer);
      const text =
        status === "complete" ? extractLastTaggedText(completion, TAGS[phase]) : undefined;
      Object.assign(call, await trial.applyReply(text));
      if (call.ending) call.last = redact(trial.lastObservationText);
    }
    return createRecord(trial.isWon ? "won" : "lost");
  } catch (error) {
    if (error instanceof OutageError) return createRecord("outage", redact(error.message));
    errors.push(error);
    return createRecord("stopped");
  } finally {
    session?.close();
  }
}

function createCallKey(
  run: TrialsRun,
  index: number,
  callNumber: number,
  earlierCallCount: number | undefined,
  user: string,
): string {
  const padNumber = (value: number, width: number): string => String(value).padStart(width, "0");
  if (earlierCallCount !== undefined) return padNumber(earlierCallCount + callNumber, 3);
  const key = `t${padNumber(index, 4)}-${padNumber(callNumber, 3)}`;
  // A remote game may differ when it is played again, and then its saved replies no longer apply.
  return run.environment ? key : `${key}-${hash("sha256", user).slice(0, 8)}`;
}

function createFailureError(model: Model, { reason, fatal, help }: CompletionResult): Error {
  const failure = `${model.name} failed: ${reason}`;
  return fatal ? new UserError(failure, { help }) : new OutageError(failure);
}
