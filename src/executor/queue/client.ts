// Sends jobs to workers through a BullMQ queue. A job is kept here until its result arrives, and is
// sent again if Redis loses it. Jobs are deterministic, so the first result counts.

import { addAbortListener, setMaxListeners } from "node:events";
import type { Queue } from "bullmq";
import { formatCount } from "../../util/text.ts";
import type { BuildSpec } from "../../wasm/build-spec.ts";
import type { WasmModule } from "../../wasm/instance.ts";
import { fromMessage } from "../../wasm/messages.ts";
import type { Executor, Job } from "../job.ts";
import {
  awaitWithTimeout,
  connectToRedis,
  type JobPayload,
  type JobResult,
  POLL_INTERVAL_MS,
  type RedisConnection,
  startPolling,
  type WorkerStatus,
} from "./redis.ts";
import { decodeValue, getJobVersion, serializeJob } from "./serialization.ts";

export interface QueueOptions {
  /** `redis://...`: jobs run on the workers there instead of this machine's threads. */
  queue?: string;
  /** Is called when workers or Redis connect or disconnect. */
  onQueue?: (message: string) => void;
}

/** BullMQ has no expiry for a waiting job, so the sender sets one on the job's key and renews it. */
const JOB_TTL_MS = 30_000;
/** A finished job is deleted from Redis shortly before its result is read. */
const MISSES_BEFORE_RESENDING = 2;
/** Workers register again within this time after Redis restarts. */
const WORKER_GRACE_MS = 3 * POLL_INTERVAL_MS;

interface PendingJob extends PromiseWithResolvers<JobResult> {
  job: Job;
  /** The count of consecutive polls at which Redis did not have the job. */
  missCount: number;
}

/** Returns `local` if there is no queue. Otherwise the result compiles on `local`, and closes it. */
export async function createExecutor(
  local: Executor,
  { queue, onQueue = () => {} }: QueueOptions,
): Promise<Executor> {
  if (queue === undefined) return local;
  const connection = await connectToRedis(queue, onQueue, { leaseDuration: JOB_TTL_MS });
  return new QueueExecutor(local, connection, onQueue).start();
}

class QueueExecutor implements Executor {
  /** The total over all workers. */
  threadCount = 1;
  private readonly local: Executor;
  private readonly connection: RedisConnection;
  private readonly log: (message: string) => void;
  private readonly queue: Queue<JobPayload>;
  private readonly pendingJobs = new Map<string, PendingJob>();
  private readonly closeController = new AbortController();
  private sentCount = 0;
  private msWithoutWorkers = WORKER_GRACE_MS;
  private lastStatus = "";

  constructor(local: Executor, connection: RedisConnection, log: (message: string) => void) {
    this.local = local;
    this.connection = connection;
    this.log = log;
    this.queue = new connection.bullmq.Queue<JobPayload>(connection.queueName, {
      ...connection.queueOptions,
      streams: { events: { maxLen: 100 } },
    }).on("error", connection.logError);
  }

  async start(): Promise<this> {
    const { relay } = this.connection;
    await relay.subscribe<string>(relay.nodeId, ({ data }) => {
      const result = decodeValue<JobResult>(data);
      this.pendingJobs.get(result.jobId)?.resolve(result);
      this.pendingJobs.delete(result.jobId);
    });
    await this.countWorkers();
    startPolling(this.connection, this.closeController.signal, async () => {
      await Promise.all([
        this.countWorkers(),
        ...Array.from(this.pendingJobs, (entry) => this.renewJob(...entry)),
      ]);
    });
    return this;
  }

  findModule(spec: BuildSpec): Promise<WasmModule | undefined> {
    return this.local.findModule(spec);
  }

  build(spec: BuildSpec, signal?: AbortSignal): Promise<WasmModule> {
    return this.local.build(spec, signal);
  }

  async run(job: Job, signal?: AbortSignal): Promise<unknown> {
    if (job.isLocal) return this.local.run(job, signal);
    signal?.throwIfAborted();
    this.closeController.signal.throwIfAborted();
    const jobId = `${this.connection.relay.nodeId}-${this.sentCount++}`;
    this.sendJob(jobId, job);
    const pending = { ...Promise.withResolvers<JobResult>(), job, missCount: 0 };
    this.pendingJobs.set(jobId, pending);
    if (signal) setMaxListeners(0, signal);
    using _ = signal && addAbortListener(signal, () => this.cancelJob(jobId, signal.reason));
    const result = await pending.promise;
    if ("error" in result) throw new Error(`job ${jobId} failed on a worker: ${result.error}`);
    return fromMessage(result.outcome);
  }

  /** If Redis rejects the job, `renewJob` finds it missing. BullMQ ignores a duplicate id. */
  private sendJob(jobId: string, job: Job): void {
    const { redis, relay, logError } = this.connection;
    this.queue
      .add(job.name, { ...serializeJob(job), senderId: relay.nodeId }, { jobId })
      .then(() => redis.pexpire(this.queue.toKey(jobId), JOB_TTL_MS))
      .catch(logError);
  }

  private async renewJob(jobId: string, pending: PendingJob): Promise<void> {
    const exists = await this.connection.redis.pexpire(this.queue.toKey(jobId), JOB_TTL_MS);
    pending.missCount = exists ? 0 : pending.missCount + 1;
    if (pending.missCount < MISSES_BEFORE_RESENDING || !this.pendingJobs.has(jobId)) return;
    pending.missCount = 0;
    this.sendJob(jobId, pending.job);
  }

  private async cancelJob(jobId: string, reason: unknown): Promise<void> {
    this.pendingJobs.get(jobId)?.reject(reason);
    this.pendingJobs.delete(jobId);
    // `remove` skips an active job. Its worker aborts it when its key is gone.
    await this.queue
      .remove(jobId)
      .then((isRemoved) => isRemoved || this.connection.redis.del(this.queue.toKey(jobId)))
      .catch(this.connection.logError);
  }

  private async countWorkers(): Promise<void> {
    const { relay, redactedUrl } = this.connection;
    // A node whose lease has expired has no heartbeat, and a sender has no name.
    const allWorkers = (await relay.getNodes()).flatMap(
      ({ info, lastHeartbeat }): WorkerStatus[] =>
        info.name && lastHeartbeat ? [JSON.parse(info.name)] : [],
    );
    const workers = allWorkers.filter(({ version }) => version === getJobVersion());
    this.msWithoutWorkers = workers.length > 0 ? 0 : this.msWithoutWorkers + POLL_INTERVAL_MS;
    if (workers.length === 0 && this.msWithoutWorkers < WORKER_GRACE_MS) return;
    this.threadCount = workers.reduce((total, { threads }) => total + threads, 0) || 1;
    let status =
      workers.length > 0
        ? `${formatCount(workers.length, "worker")} with ${formatCount(this.threadCount, "thread")}`
        : `no worker is connected; waiting for: twoloops worker --queue ${redactedUrl}`;
    const incompatible = allWorkers.find(({ version }) => version !== getJobVersion());
    if (incompatible) {
      status += ` (a worker of version ${incompatible.version} refuses these jobs, which are of ${getJobVersion()})`;
    }
    if (status !== this.lastStatus) this.log(status);
    this.lastStatus = status;
  }

  async close(): Promise<void> {
    const { connection, closeController } = this;
    if (closeController.signal.aborted) return;
    closeController.abort(new Error("the executor was closed"));
    const cancellations = [...this.pendingJobs.keys()].map((jobId) =>
      this.cancelJob(jobId, closeController.signal.reason),
    );
    await this.local.close();
    await awaitWithTimeout([...cancellations, connection.relay.close()]);
    await awaitWithTimeout([this.queue.close()]);
    connection.redis.disconnect();
  }
}
