// Enforces the caps on calls, tokens and cost. A call reserves its worst case while it is in flight,
// so that concurrent calls cannot exceed a cap together.

import { EventEmitter, once } from "node:events";
import { UserError } from "../util/errors.ts";
import { checkCount, checkDollars } from "./option-checks.ts";
import { computeCost, computeWorstCaseUsage, countTokens, getPriceMultiplier } from "./prices.ts";
import type { Price, Prompt, Usage } from "./provider.ts";

export interface Limits {
  /** Counts attempts, failed ones included. */
  maxCalls?: number;
  /** Counts input and output, cached or not. */
  maxTokens?: number;
  /** In dollars. */
  maxCost?: number;
  /** Overrides the provider's list price. */
  price?: Price;
}

export interface Spend {
  /** The count of attempts, failed ones included. */
  calls: number;
  tokens: number;
  /** In dollars; null if there is no price. */
  cost: number | null;
  /** The count of calls that were charged by estimate. */
  estimatedCalls: number;
}

export interface Charge {
  usage: Usage;
  /** True if the provider did not report `usage`. */
  estimated: boolean;
  cost?: number;
}

interface Reservation {
  /** The reply limit that fits under the caps. */
  maxTokens: number;
  worstCase: Charge;
}

export const DEFAULT_MAX_CALLS = 100;
/** A reply under a lower limit would probably be billed and truncated. */
const MIN_REPLY_TOKENS = 1024;

export type Cap = "calls" | "tokens" | "cost";

/** The next call could exceed `cap`, and was not sent. The run can resume under a higher cap. */
export class BudgetExhaustedError extends Error {
  override name = "BudgetExhaustedError";
  readonly cap: Cap;
  readonly help: string;

  constructor(cap: Cap, limit: number, used: number) {
    super(`--max-${cap} ${limit} allows no further model call (${Number(used.toFixed(4))} used)`);
    this.cap = cap;
    this.help = `raise --max-${cap}`;
  }
}

/** Rejects limits that are invalid or cannot be enforced. */
export function checkLimits(limits: Limits, modelName: string): void {
  checkCount("--max-calls", limits.maxCalls, 0);
  checkCount("--max-tokens", limits.maxTokens, 0);
  checkDollars("--max-cost", limits.maxCost);
  checkDollars("--price", limits.price?.input);
  checkDollars("--price", limits.price?.output);
  if (limits.maxCost !== undefined && !limits.price) {
    throw new UserError(`--max-cost cannot be enforced: ${modelName} has no known price`, {
      help: "pass --price IN,OUT in dollars per million tokens, or cap --max-tokens instead",
    });
  }
}

export class Budget {
  readonly #caps: Record<Cap, number>;
  readonly #price: Price | undefined;
  readonly #spent = { calls: 0, tokens: 0, cost: 0, estimatedCalls: 0 };
  readonly #reservations = new Set<Reservation>();
  readonly #events = new EventEmitter().setMaxListeners(0);

  constructor({
    maxCalls = DEFAULT_MAX_CALLS,
    maxTokens = Infinity,
    maxCost = Infinity,
    price,
  }: Limits) {
    this.#caps = { calls: maxCalls, tokens: maxTokens, cost: maxCost };
    this.#price = price;
  }

  /** The spend of finished calls. */
  get totals(): Spend {
    const { cost } = this.#spent;
    return { ...this.#spent, cost: this.#price || cost > 0 ? cost : null };
  }

  createCharge(usage: Usage, estimated: boolean): Charge {
    return { usage, estimated, cost: this.#price && computeCost(usage, this.#price) };
  }

  addCharge({ usage, estimated, cost }: Charge): void {
    this.#spent.calls++;
    this.#spent.tokens += countTokens(usage);
    this.#spent.cost += cost ?? this.createCharge(usage, estimated).cost ?? 0;
    if (estimated) this.#spent.estimatedCalls++;
  }

  /**
   * Reserves a call's worst case. Calls seldom use all of that, so one that does not fit waits for
   * those in flight. Only then is its reply limit lowered, or the call rejected.
   */
  async reserve(
    prompt: Prompt,
    requestedTokens: number,
    signal?: AbortSignal,
  ): Promise<Reservation> {
    const promptCharge = this.createCharge(computeWorstCaseUsage(prompt, 0), true);
    let capacity = this.#computeCapacity(promptCharge);
    while (capacity.tokens < requestedTokens && this.#reservations.size > 0) {
      await once(this.#events, "release", { signal }).catch(() => signal?.throwIfAborted());
      capacity = this.#computeCapacity(promptCharge);
    }
    const { cap, tokens } = capacity;
    if (tokens < Math.min(requestedTokens, MIN_REPLY_TOKENS)) {
      throw new BudgetExhaustedError(cap, this.#caps[cap], this.#spent[cap]);
    }
    const maxTokens = Math.min(requestedTokens, tokens);
    const worstCase = this.createCharge(computeWorstCaseUsage(prompt, maxTokens), true);
    const reservation = { maxTokens, worstCase };
    this.#reservations.add(reservation);
    return reservation;
  }

  /** Ends `reservation`. `charge` is undefined if the call was not made. */
  release(reservation: Reservation, charge: Charge | undefined): void {
    this.#reservations.delete(reservation);
    if (charge) this.addCharge(charge);
    this.#events.emit("release");
  }

  /** Returns the longest reply that fits after `promptCharge`, and the cap that limits it. */
  #computeCapacity(promptCharge: Charge): { cap: Cap; tokens: number } {
    if (this.#spent.calls + this.#reservations.size >= this.#caps.calls) {
      return { cap: "calls", tokens: 0 };
    }
    let tokens = this.#caps.tokens - this.#spent.tokens;
    let dollars = this.#caps.cost - this.#spent.cost;
    for (const charge of [
      promptCharge,
      ...Array.from(this.#reservations, ({ worstCase }) => worstCase),
    ]) {
      tokens -= countTokens(charge.usage);
      dollars -= charge.cost ?? 0;
    }
    if (dollars < 0) return { cap: "cost", tokens: 0 };
    const price = this.#price;
    const outputPrice = price && price.output * getPriceMultiplier(promptCharge.usage, price);
    const affordable = outputPrice ? Math.floor((dollars * 1e6) / outputPrice) : Infinity;
    return affordable < tokens ? { cap: "cost", tokens: affordable } : { cap: "tokens", tokens };
  }
}
