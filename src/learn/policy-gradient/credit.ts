// Cross-episode returns and advantages for plain rows, such as a language agent's turns. The
// arithmetic is assembly/meta/credit.ts, the same code that trains programs.

import { ESTIMATORS } from "../../config/names.ts";
import type { Settings } from "../../config/settings.ts";
import { UserError } from "../../util/errors.ts";
import { createStandaloneSources } from "../../wasm/build-spec.ts";
import { loadBinary } from "../../wasm/compiler-pool.ts";
import type { CreditExports } from "../../wasm/exports.ts";
import { type CommonExports, instantiate } from "../../wasm/instance.ts";

/** One step, or one reflection. A trial's rows must be in the order that they were played. */
export interface CreditRow {
  /** Rows of one task share a group. */
  group: string | number;
  /** Tells the trials of a group apart. */
  trial: string | number;
  attempt: number;
  /** A reflection's row stands between two attempts. Its `attempt`, `reward` and `anchor` are not read. */
  reflection?: boolean;
  reward: number;
  /** What the agent saw before it acted. GiGPO compares the rows of a group that share it. */
  anchor: string;
  /** A critic's estimate of the row's return, for PPO. The default is 0. */
  value?: number;
}

export interface Credit {
  /** The cross-episode return from this row on: G(n, t). For a reflection, that of the next attempt. */
  stepReturn: number;
  /** That of the whole trial: G(0, 0). */
  score: number;
  advantage: number;
}

export interface CreditOptions extends Pick<Settings, "gammaTraj" | "estimator"> {
  /** The discount from one step to the next. */
  gamma: number;
}

/** The Row class, in words of eight bytes, and its Turn. */
const ROW = { reward: 0, stepReturn: 1, score: 2, value: 3, advantage: 4, anchor: 5, turn: 6 };
const ROW_WORDS = 7;
const TURN = { step: 0n, lastOfAttempt: 1n, lastOfTrial: 2n, reflection: 3n };

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const sources = createStandaloneSources("credit", { optimize: false, overreadBytes: 0 });
  return new WebAssembly.Module(new Uint8Array(await loadBinary(sources)));
}

function groupIndices(indices: number[], getKey: (index: number) => unknown): number[][] {
  return [...Map.groupBy(indices, getKey).values()];
}

/**
 * A result for each row, in the same order. `suppliedReturns` replace a row's returns before the advantages
 * are estimated, for data whose returns were computed some other way.
 */
export async function assignCredit(
  rows: CreditRow[],
  { gamma, gammaTraj, estimator }: CreditOptions,
  suppliedReturns?: Pick<Credit, "stepReturn" | "score">[],
): Promise<Credit[]> {
  const invalidIndex = rows.findIndex((row) => !row.reflection && !Number.isFinite(row.reward));
  if (invalidIndex >= 0) {
    throw new UserError(`row ${invalidIndex + 1} has the reward ${rows[invalidIndex].reward}`, {
      help: "give finite rewards",
    });
  }
  compiled ??= compile();
  const exports = instantiate<CreditExports & CommonExports>(await compiled);
  const address = exports.reserveRows(rows.length) >>> 0;
  const length = rows.length * ROW_WORDS;
  const viewFloats = (): Float64Array => new Float64Array(exports.memory.buffer, address, length);

  const groups = groupIndices([...rows.keys()], (i) => rows[i].group).map((group) =>
    groupIndices(group, (i) => rows[i].trial),
  );
  const anchors = new Map<string | undefined, bigint>();
  const [numbers, words] = [
    viewFloats(),
    new BigUint64Array(exports.memory.buffer, address, length),
  ];
  const rowOffsets: number[] = Array(rows.length);
  let offset = 0;
  for (const trial of groups.flat()) {
    const lastStep = trial.findLastIndex((i) => !rows[i].reflection);
    for (const [k, i] of trial.entries()) {
      const { reflection, reward, attempt, value = 0 } = rows[i];
      const anchor = reflection ? undefined : rows[i].anchor;
      const next = rows[trial[k + 1]];
      // A reflection that nothing follows is a step worth nothing, in an attempt of its own.
      let turn = TURN.lastOfTrial;
      if (next && k > lastStep) turn = TURN.lastOfAttempt;
      else if (next && reflection) turn = TURN.reflection;
      else if (next)
        turn = next.reflection || next.attempt !== attempt ? TURN.lastOfAttempt : TURN.step;
      numbers[offset + ROW.reward] = reflection ? 0 : reward;
      numbers[offset + ROW.value] = value;
      words[offset + ROW.anchor] = anchors.getOrInsert(anchor, BigInt(anchors.size));
      words[offset + ROW.turn] = turn;
      rowOffsets[i] = offset;
      offset += ROW_WORDS;
    }
  }
  exports.fillReturns({ first: 0, end: rows.length, gamma, gammaTraj });
  for (const [i, { stepReturn, score }] of suppliedReturns?.entries() ?? []) {
    numbers[rowOffsets[i] + ROW.stepReturn] = stepReturn;
    numbers[rowOffsets[i] + ROW.score] = score;
  }
  let first = 0;
  for (const group of groups) {
    const end = first + group.flat().length;
    exports.fillAdvantages({ first, end, estimator: ESTIMATORS.indexOf(estimator) });
    first = end;
  }
  if (estimator === "ppo") exports.whiten(rows.length);
  const filled = viewFloats();
  return rowOffsets.map((start) => ({
    stepReturn: filled[start + ROW.stepReturn],
    score: filled[start + ROW.score],
    advantage: filled[start + ROW.advantage],
  }));
}
