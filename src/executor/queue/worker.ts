// Takes jobs from a queue and runs them on this machine's threads. The main thread stays free to
// renew the jobs' locks and to time out rules that never return.

import type { Job as QueueJob } from "bullmq";
import { getErrorMessage, UserError } from "../../util/errors.ts";
import { toMessage } from "../../wasm/messages.ts";
import { ThreadPool } from "../thread-pool.ts";
import {
  awaitWithTimeout,
  connectToRedis,
  isReplyError,
  type JobPayload,
  type JobResult,
  POLL_INTERVAL_MS,
  startPolling,
  type WorkerStatus,
} from "./redis.ts";
import { deserializeJob, encodeValue, getJobVersion } from "./serialization.ts";

/** If a worker does not renew a job's lock within this time, the job goes to another worker. */
const LOCK_TIMEOUT_MS = 6000;
/** A job that stalls this often is probably the cause of its workers' crashes. */
const MAX_STALL_COUNT = 5;

export interface Worker extends WorkerStatus {
  /** The queue's URL, without its password. */
  queue: string;
  /** Returns unfinished jobs to the queue. Resolves to the count of finished jobs. */
  close(): Promise<number>;
}

export async function openWorker(
  url: string,
  threadCount: number,
  log: (message: string) => void,
  onJob: (finishedCount: number) => void,
): Promise<Worker> {
  const status: WorkerStatus = { version: getJobVersion(), threads: threadCount };
  const relayOptions = { name: JSON.stringify(status), leaseDuration: LOCK_TIMEOUT_MS };
  const connection = await connectToRedis(url, log, relayOptions);
  const { bullmq, redis, relay, logError } = connection;
  const threadPool = new ThreadPool(threadCount);
  const closeController = new AbortController();
  const activeJobs = new Map<string, Promise<void>>();
  let finishedCount = 0;

  const processJob = async (job: QueueJob<JobPayload>, signal?: AbortSignal): Promise<void> => {
    // The id of an expired or cancelled job can remain in the queue, with no data.
    if (!job.data.senderId) return;
    const result = closeController.signal.aborted ? "" : await executeJob(job, threadPool, signal);
    if (closeController.signal.aborted) {
      await job.moveToWait(job.token);
      throw new bullmq.WaitingError();
    }
    if (signal?.aborted) return;
    await relay.publish(job.data.senderId, result);
    onJob(++finishedCount);
  };

  const worker = new bullmq.Worker<JobPayload>(
    connection.queueName,
    (job, _token, signal) => {
      const processing = processJob(job, signal).finally(() => activeJobs.delete(job.id as string));
      activeJobs.set(job.id as string, processing);
      return processing;
    },
    {
      ...connection.queueOptions,
      concurrency: threadCount,
      lockDuration: LOCK_TIMEOUT_MS,
      stalledInterval: POLL_INTERVAL_MS,
      // At this limit BullMQ would fail the job, and its sender would only send it again.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: POLL_INTERVAL_MS,
      removeOnComplete: { count: 0 },
      removeOnFail: { count: 0 },
    },
  );
  worker.on("failed", (_, error) => logError(error));
  worker.on("error", (error) => {
    logError(error);
    // BullMQ repeats a rejected fetch without delay. The next poll resumes the worker.
    if (isReplyError(error)) worker.pause(true);
  });
  startPolling(connection, closeController.signal, async () => {
    if (worker.isPaused()) await worker.resume();
    await Promise.all(
      [...activeJobs.keys()].map(async (jobId) => {
        if (!(await redis.exists(worker.toKey(jobId)))) worker.cancelJob(jobId);
      }),
    );
  });

  return {
    ...status,
    queue: connection.redactedUrl,
    async close() {
      if (closeController.signal.aborted) return finishedCount;
      closeController.abort();
      await worker.pause(true);
      worker.cancelAllJobs();
      await awaitWithTimeout([...activeJobs.values(), relay.close()]);
      await awaitWithTimeout([worker.close(true)]);
      redis.disconnect();
      return finishedCount;
    },
  };
}

/** Returns an encoded `JobResult`, also for an error: a job with no result would be sent again. */
async function executeJob(
  job: QueueJob<JobPayload>,
  threadPool: ThreadPool,
  signal?: AbortSignal,
): Promise<string> {
  const jobId = job.id as string;
  try {
    const outcome = await toMessage(async () => {
      if (job.stalledCounter < MAX_STALL_COUNT)
        return threadPool.run(await deserializeJob(job.data), signal);
      throw new UserError(
        `a ${job.name} job stalled ${MAX_STALL_COUNT} times: its lock was not renewed within ${LOCK_TIMEOUT_MS} ms`,
        { help: "check that the workers have the memory for it, or give them fewer --threads" },
      );
    });
    return encodeValue({ jobId, outcome } satisfies JobResult);
  } catch (error) {
    return encodeValue({ jobId, error: getErrorMessage(error) } satisfies JobResult);
  }
}
