// The entry point of a thread that runs jobs.

import { executeJob, type Job } from "../executor/job.ts";
import { type Message, toMessage } from "../wasm/messages.ts";
import { JOB_DEFINITIONS } from "./job-registry.ts";

/** `heartbeatCounter` counts the core's returns to this thread, for the pool's watchdog. */
export default function runJob(task: {
  job: Job;
  heartbeatCounter: Int32Array;
}): Promise<Message<unknown>> {
  return toMessage(() =>
    executeJob(JOB_DEFINITIONS, task.job, () => Atomics.add(task.heartbeatCounter, 0, 1)),
  );
}
