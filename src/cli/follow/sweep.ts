// Prints the progress and the result of a sweep, for `sweep` and `resume`.

import type { ResumeSweepOptions, SweepEvent, SweepResult } from "../../api/sweep.ts";
import { MODEL_PROPOSER } from "../../experiments/sweep/grid.ts";
import { listColumns } from "../../experiments/sweep/summary.ts";
import { DEFAULT_MAX_CALLS } from "../../llm/budget.ts";
import { formatRowLabel, formatSweep } from "../../report/sweep/table.ts";
import { formatNumber, IN_SAMPLE_NOTE } from "../../report/terminal.ts";
import { UserError } from "../../util/errors.ts";
import type { Invocation } from "../command.ts";
import { formatModelFlags, parseStoredModelFlags, readModelFlags } from "../flags/model.ts";
import { formatQueueArguments, readQueueOptions } from "../flags/queue.ts";
import { formatCommandLine, StoppedError } from "../stopped.ts";
import { createModelProposer } from "./model.ts";

/** The approximate count of progress lines, for a sweep of any size. */
const MAX_PROGRESS_LINES = 50;

/** Returns the exit code: 1 if no cell has a score. */
export async function followSweep(
  invocation: Invocation,
  start: (options: ResumeSweepOptions) => Promise<SweepResult>,
): Promise<number> {
  const { output, getText } = invocation;
  const { threads, signal } = invocation.options;
  const flags = readModelFlags(getText);
  if (/^\s*manual\b/i.test(flags.llm ?? "")) {
    throw new UserError("a sweep cannot wait for replies that are pasted by hand", {
      help: "name another provider, or use: twoloops run --llm manual:DIR",
    });
  }
  const model = await createModelProposer(flags, output);
  const resumeFlags = [
    ...formatModelFlags(parseStoredModelFlags(model?.repeat)),
    ...(await formatQueueArguments(invocation)),
  ];
  let resumeCommand: string | undefined;
  let onCell = (_: Extract<SweepEvent, { type: "cell" }>): void => {};

  const onProgress = (event: SweepEvent): void => {
    if (event.type === "cell") {
      onCell(event);
      return;
    }
    if (event.type === "notice") {
      output.log(event.message);
      return;
    }
    const { dir, rows, cells, done: initialDoneCount } = event;
    const { varied } = listColumns(rows);
    const startTime = performance.now();
    resumeCommand = formatCommandLine([
      "sweep",
      dir.startsWith("-") ? `./${dir}` : dir,
      ...resumeFlags,
    ]);
    output.log(`${dir}: ${initialDoneCount} of ${cells} cells done`);
    if (model) {
      const modelCellCount =
        (rows.filter(({ values }) => values.proposer === MODEL_PROPOSER).length * cells) /
        rows.length;
      const dollars = flags["max-cost"] === undefined ? "" : ` and a cost of ${flags["max-cost"]}`;
      output.log(
        `Cells that ask the model: ${modelCellCount}. Each has its own cap of ${flags["max-calls"] ?? DEFAULT_MAX_CALLS} calls${dollars}.`,
      );
    }
    output.setStatus(`${initialDoneCount} of ${cells} cells`);
    onCell = ({ row, seed, result, done }) => {
      const remainingSeconds =
        ((performance.now() - startTime) / 1000 / (done - initialDoneCount)) * (cells - done);
      output.setStatus(
        `${done} of ${cells} cells, about ${remainingSeconds < 120 ? `${Math.ceil(remainingSeconds)} s` : `${Math.round(remainingSeconds / 60)} min`} left`,
      );
      if (done % Math.ceil(cells / MAX_PROGRESS_LINES) !== 0) return;
      const label = [formatRowLabel(rows[row], varied), `seed ${seed}`].filter(Boolean).join(", ");
      output.log(
        `${done}/${cells}  ${label}: ${result.status === "ok" ? formatNumber(result.score.mean) : result.status}`,
      );
    };
  };

  const proposers = model && { [MODEL_PROPOSER]: model };
  const result = await start({
    threads,
    signal,
    proposers,
    onProgress,
    ...readQueueOptions(invocation),
  }).catch((error) => {
    if (!resumeCommand) throw error;
    throw signal?.aborted
      ? new StoppedError(`Stopped. To go on: ${resumeCommand}`, { cause: signal.reason })
      : new StoppedError(`To go on: ${resumeCommand}`, { cause: error });
  });
  output.log("");
  output.printResult(result, () => formatSweep(result));
  if (result.rows.some(({ inSample }) => inSample)) output.log(IN_SAMPLE_NOTE);
  if (result.rows.some(({ statuses }) => statuses.paused))
    output.log(
      `To go on with the paused cells, under higher caps if they met one: ${resumeCommand}`,
    );
  return result.rows.some(({ score }) => score) ? 0 : 1;
}
