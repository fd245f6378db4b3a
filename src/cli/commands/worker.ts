import { once } from "node:events";
import type { Command } from "../command.ts";
import { readQueueOptions } from "../flags/queue.ts";

export const workerCommand: Command = {
  usage: "worker",
  summary: "Run the jobs that sweeps and runs send to a queue",
  flags: {
    queue: {
      type: "string",
      describe: "redis://HOST:PORT, or rediss:// for TLS",
      demandOption: true,
    },
  },
  without: ["env", "config"],
  examples: [["$0 worker --queue redis://127.0.0.1:6379", "Work on all cores until Ctrl-C"]],
  async run(invocation) {
    const { options, output } = invocation;
    const { startWorker } = await import("../../api/worker.ts");
    const { queue, onQueue } = readQueueOptions(invocation);
    const { close, ...worker } = await startWorker({
      queue: queue as string,
      onQueue,
      threads: options.threads,
      onJob: (finishedCount) => output.setStatus(`jobs finished: ${finishedCount}`),
    });
    output.log(
      `Taking jobs of version ${worker.version} from ${worker.queue}, ${worker.threads} at a time. Ctrl-C stops it.`,
    );
    const signal = options.signal as AbortSignal;
    if (!signal.aborted) await once(signal, "abort");
    const jobs = await close();
    output.printResult({ ...worker, jobs }, () => `Stopped. Jobs finished: ${jobs}.`);
  },
};
