// Sends requests to a provider within a budget, retries transient failures and journals each
// attempt. A request whose reply is in the journal is not sent again; one that failed is.

import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../util/errors.ts";
import { Budget, type Charge, checkLimits, type Limits, type Spend } from "./budget.ts";
import { Journal, type JournalEntry, type Store } from "./journal.ts";
import { checkCount } from "./option-checks.ts";
import { estimateUsage } from "./prices.ts";
import { type Call, formatPrompt, type Outcome, type Prompt, type Provider } from "./provider.ts";
import { formatReply, getPromptFileName, getReplyFileName } from "./transcript.ts";

export interface CompletionRequest extends Prompt {
  /** Unique in the run, and the same on resuming. It names files: 1 gives `001-prompt.md`. */
  key: number | string;
}

export interface CompletionResult extends Outcome {
  /** The charge for the attempt that gave this outcome. */
  charge: Charge;
}

export interface ModelOptions extends Limits {
  /** The limit on each reply, reasoning included. */
  maxReplyTokens?: number;
  /** The count of further attempts after a failure that is not fatal. */
  retries?: number;
  /** The limit on the delay before a retry. It also applies to `retry-after`. */
  maxRetryDelayMs?: number;
  /** Is called before each retry. */
  onRetry?: (retry: { key: string; reason: string; delayMs: number }) => void;
}

/** The journal has a reply under a request's key, but to a different prompt. */
export class PromptMismatchError extends UserError {}

const DEFAULT_MAX_REPLY_TOKENS = 16_000;
const DEFAULT_RETRY_COUNT = 3;
/** The delay doubles with each retry. */
const INITIAL_RETRY_DELAY_MS = 1000;

/** Validates `options` as `new Model` does, for callers that have no store yet. */
export function checkModelOptions(provider: Provider, options: ModelOptions): void {
  checkLimits({ ...options, price: options.price ?? provider.price }, provider.name);
  checkCount("--max-reply-tokens", options.maxReplyTokens, 1);
  checkCount("--llm-retries", options.retries, 0);
}

export class Model {
  readonly #provider: Provider;
  readonly #store: Store;
  readonly #options: ModelOptions;
  readonly #budget: Budget;
  readonly #journal: Journal;
  readonly #pendingKeys = new Set<string>();

  constructor(provider: Provider, store: Store, options: ModelOptions = {}) {
    checkModelOptions(provider, options);
    this.#provider = provider;
    this.#store = store;
    this.#options = options;
    this.#budget = new Budget({ ...options, price: options.price ?? provider.price });
    this.#journal = new Journal(store, (entry) => this.#budget.addCharge(entry.charge));
  }

  get name(): string {
    return this.#provider.name;
  }

  /** The run's spend, earlier processes included. */
  get totals(): Spend {
    return this.#budget.totals;
  }

  /**
   * Requests may be concurrent. Throws `BudgetExhaustedError`, `AwaitingReply`, `PromptMismatchError`
   * or the signal's reason. A failure of the model or its server is returned as a result.
   */
  async requestCompletion(
    request: CompletionRequest,
    signal?: AbortSignal,
  ): Promise<CompletionResult> {
    signal?.throwIfAborted();
    const call: Call = {
      key: formatKey(request.key),
      system: this.#provider.redact(request.system),
      user: this.#provider.redact(request.user),
      maxTokens: this.#options.maxReplyTokens ?? DEFAULT_MAX_REPLY_TOKENS,
    };
    if (this.#pendingKeys.has(call.key)) throw new Error(`request ${call.key} is already pending`);
    this.#pendingKeys.add(call.key);
    try {
      const entry = this.#journal.readLatest(call.key);
      // Node warns of a leak if many requests listen to one signal.
      const requestSignal = signal && AbortSignal.any([signal]);
      const result =
        replayEntry(call, entry) ??
        (await this.#sendWithRetries(call, getNextAttemptNumber(entry), requestSignal));
      this.#writeIfChanged(getReplyFileName(call.key), formatReply(result));
      return result;
    } finally {
      this.#pendingKeys.delete(call.key);
    }
  }

  async #sendWithRetries(
    call: Call,
    firstAttempt: number,
    signal?: AbortSignal,
  ): Promise<CompletionResult> {
    const { maxRetryDelayMs = 60_000, onRetry } = this.#options;
    for (let attempt = firstAttempt; ; attempt++) {
      const { outcome, charge, final, retryAfterMs } = await this.#sendOnce(call, attempt, signal);
      if (final) return { ...outcome, charge };
      // Jitter spreads the retries of calls that failed together.
      const backoffMs = INITIAL_RETRY_DELAY_MS * 2 ** (attempt - 1) * (1 - Math.random() / 4);
      const delayMs = Math.min(retryAfterMs ?? backoffMs, maxRetryDelayMs);
      onRetry?.({ key: call.key, reason: outcome.reason, delayMs });
      await sleep(delayMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }

  async #sendOnce(
    requestedCall: Call,
    attempt: number,
    signal?: AbortSignal,
  ): Promise<Required<JournalEntry> & { retryAfterMs?: number }> {
    const { offline, name } = this.#provider;
    const reservation = await this.#budget.reserve(requestedCall, requestedCall.maxTokens, signal);
    const { maxTokens, worstCase } = reservation;
    const call = { ...requestedCall, maxTokens };
    let charge: Charge | undefined;
    try {
      signal?.throwIfAborted();
      this.#writeIfChanged(getPromptFileName(call.key), formatPrompt(call));
      const header = {
        key: call.key,
        model: name,
        promptHash: hashPrompt(call),
        attempt,
        maxTokens,
      };
      let entryNumber: number | undefined;
      if (!offline) {
        entryNumber = this.#journal.append({ ...header, charge: worstCase, final: false });
        charge = worstCase;
      }

      const result = await this.#provider.send(call, signal);
      const { usage, retryAfterMs, isRetryForbidden, reasoningBytes: _, ...outcome } = result;
      charge = this.#budget.createCharge(usage ?? estimateUsage(call, result), !usage);
      const isRetryable =
        outcome.status === "failed" && !outcome.fatal && !isRetryForbidden && !offline;
      const final = !isRetryable || attempt > (this.#options.retries ?? DEFAULT_RETRY_COUNT);
      const entry = { ...header, charge, final, outcome };
      if (entryNumber === undefined) this.#journal.append(entry);
      else this.#journal.replace(entryNumber, entry);
      return { ...entry, retryAfterMs };
    } finally {
      this.#budget.release(reservation, charge);
    }
  }

  #writeIfChanged(fileName: string, text: string): void {
    if (this.#store.read(fileName) !== text) this.#store.write(fileName, text);
  }
}

function replayEntry(call: Call, entry: JournalEntry | undefined): CompletionResult | undefined {
  if (!entry?.final || !entry.outcome || entry.outcome.status === "failed") return undefined;
  if (entry.promptHash === hashPrompt(call)) return { ...entry.outcome, charge: entry.charge };
  throw new PromptMismatchError(
    `the saved ${getReplyFileName(call.key)} answers a different prompt`,
    {
      help: "resume with the settings and the version of twoloops that began the run, or start a new one",
    },
  );
}

/** An interrupted attempt is repeated under the same number, since the server did not fail. */
function getNextAttemptNumber(entry: JournalEntry | undefined): number {
  if (!entry || entry.final) return 1;
  return entry.outcome ? entry.attempt + 1 : entry.attempt;
}

function formatKey(key: number | string): string {
  const text = typeof key === "number" ? String(key).padStart(3, "0") : key;
  if (!/^\w[\w.-]{0,199}$/.test(text)) throw new Error(`the key "${text}" cannot name a file`);
  return text;
}

function hashPrompt({ system, user }: Prompt): string {
  return hash("sha256", JSON.stringify([system, user])).slice(0, 16);
}
