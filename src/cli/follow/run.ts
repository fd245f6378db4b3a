// Prints the progress and the result of a run, for `run` and `resume`.

import type { Spend } from "../../llm/budget.ts";
import { AwaitingReply } from "../../llm/manual.ts";
import type { ProgressEvent, RunResult } from "../../loop/loop.ts";
import type { Proposer } from "../../loop/proposer.ts";
import type { ModelEvent } from "../../proposers/llm/proposer.ts";
import { formatNumber } from "../../report/terminal.ts";
import { formatModelFlags, type ModelFlagValues, parseStoredModelFlags } from "../flags/model.ts";
import type { Output } from "../output.ts";
import { StoppedError } from "../stopped.ts";
import { formatOutcome, formatRun } from "../text/run.ts";
import { createModelProposer, formatResumeHint, formatSpend } from "./model.ts";

type StartRun = (options: {
  proposer?: Proposer;
  onProgress: (event: ProgressEvent) => void;
}) => Promise<RunResult>;

/** `otherFlags` are those that resuming would also need. Returns the exit code. */
export async function followRun(
  output: Output,
  signal: AbortSignal | undefined,
  flags: ModelFlagValues,
  otherFlags: string[],
  start: StartRun,
): Promise<number> {
  let dir: string | undefined;
  let lastIteration: number | undefined;
  let spend: Spend | undefined;
  let pauseCause: Extract<ModelEvent, { type: "paused" }>["cause"] | undefined;
  const proposer = await createModelProposer(flags, output, (event) => {
    if (event.type === "spend") spend = event.spend;
    else if (event.type === "paused") pauseCause = event.cause;
    else output.log(`reply ${event.question}: ${event.reason}`);
  });
  const formatRunHint = (directory: string): string =>
    formatResumeHint(
      directory,
      formatModelFlags(parseStoredModelFlags(proposer?.repeat)),
      otherFlags,
      pauseCause === "failure" ? undefined : pauseCause,
    );
  const onProgress = (event: ProgressEvent): void => {
    if (event.type === "start") [dir, lastIteration] = [event.dir, event.iterations];
    else if (event.type === "notice") output.log(event.message);
    else if (event.type === "stage")
      output.setStatus(
        `iteration ${event.iteration}${lastIteration === undefined ? "" : ` of ${lastIteration}`}: ${event.stage}`,
      );
    else {
      const { summary } = event;
      const score = summary.score ?? summary.selection;
      output.log(
        `iteration ${summary.index}: ${score ? `${formatNumber(score.mean)}, ` : ""}${formatOutcome(summary)}${summary.index > 0 && summary.origin ? ` (${summary.origin})` : ""}`,
      );
    }
  };

  output.setStatus("compiling");
  let result: RunResult;
  try {
    result = await start({ proposer, onProgress });
  } catch (error) {
    if (dir && signal?.aborted)
      throw new StoppedError(`Stopped. ${formatRunHint(dir)}`, { cause: signal.reason });
    throw dir && (pauseCause || error instanceof AwaitingReply)
      ? new StoppedError(formatRunHint(dir), { cause: error })
      : error;
  }
  output.log("");
  output.printResult({ ...result, spend }, () =>
    [formatRun(result), ...(spend ? [formatSpend(spend)] : [])].join("\n"),
  );
  if (pauseCause) output.log(formatRunHint(result.dir));
  // Reaching a cap is a normal exit. An unreachable model is a failure.
  return pauseCause === "failure" ? 1 : 0;
}
