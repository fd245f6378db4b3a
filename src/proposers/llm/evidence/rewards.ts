// Groups steps by their reward and ending.

import type { Schema } from "../../../dsl/schema.ts";
import { formatRange } from "./frequencies.ts";
import { getEnding, getReward, type Step } from "./steps.ts";

const MAX_DISTINCT_REWARDS = 6;
const BIN_COUNT = 3;

/** Returns each group's label and its steps, by ascending reward. Many rewards are binned by rank. */
export function groupByOutcome<T extends Step>(schema: Schema, steps: T[]): [string, T[]][] {
  const sorted = steps
    .map((step) => ({ step, reward: getReward(schema, step) }))
    .sort((a, b) => a.reward - b.reward);
  const byEnding = [...Map.groupBy(sorted, ({ step }) => getEnding(schema, step))];
  return byEnding.flatMap(([ending, some]) => {
    const byReward = [...Map.groupBy(some, ({ reward }) => reward).values()];
    const binCount = byReward.length <= MAX_DISTINCT_REWARDS ? byReward.length : BIN_COUNT;
    const bins = Map.groupBy(byReward, (_, i) => Math.floor((i * binCount) / byReward.length));
    return [...bins.values()].map((bin): [string, T[]] => {
      const rewards = bin.map(([{ reward }]) => reward);
      return [
        `reward ${formatRange(rewards)}${ending && `, ${ending}`}`,
        bin.flat().map(({ step }) => step),
      ];
    });
  });
}
