// What each action changes. All actions are taken from the same states with the same random numbers,
// so their effects are not confounded with where the policy uses them. If states cannot be copied,
// steps of random play are used instead, in which the action is independent of the state.

import { type Column, type Field, listVisibleFields, type Schema } from "../../../dsl/schema.ts";
import { readElement } from "../../../env/states.ts";
import { computeMean, computeStandardDeviation, computeSum } from "../../../util/statistics.ts";
import { formatNumber, formatPercent, formatSection, formatSigned } from "../prompt-format.ts";
import type { Experience } from "./experience.ts";
import { countValues, formatRange, sampleEvenly } from "./frequencies.ts";
import { simulateActionsJob } from "./jobs.ts";
import {
  dropRepeatedStates,
  formatAction,
  getAction,
  listNamedLeaves,
  type Step,
} from "./steps.ts";

/** The values of one column's items before and after a step. */
type ValuePairs = [from: number, to: number][];

const MAX_STATE_COUNT = 1000;
const MAX_STATE_BYTES = 4_000_000;
/** Of one column, over all states. */
const MAX_ITEM_COUNT = 15_000;
/** With more actions, their effects are pooled. */
const MAX_LISTED_ACTIONS = 8;
/** Many fields are tested for each prompt, so a mean must be this many standard errors from 0. */
export const MIN_Z_SCORE = 4;

/** Returns the successors of each sampled state. */
export async function measureEffects(experience: Experience): Promise<Step[][]> {
  const { context, compiled, policyInput } = experience;
  if (!context.problem.env.canCopyStates)
    return experience.steps.filter(({ choices }) => choices.length === 0).map((step) => [step]);
  const affordableCount = Math.ceil(MAX_STATE_BYTES / policyInput.schema.stateBytes);
  const branches = sampleEvenly(
    dropRepeatedStates(policyInput.schema, experience.steps),
    Math.max(20, Math.min(MAX_STATE_COUNT, affordableCount)),
  );
  return context.runtime.runJob(simulateActionsJob, compiled, { ...policyInput, branches });
}

export function formatEffects(schema: Schema, groups: Step[][], isPaired: boolean): string {
  const lines = listVisibleFields(schema).flatMap((field) =>
    listNamedColumns(field).flatMap(([name, column]) => {
      const sample = sampleEvenly(groups, Math.max(20, Math.floor(MAX_ITEM_COUNT / column.count)));
      const summary = summarizeColumn(schema, field, column, sample, isPaired);
      const codes = Object.entries(column.codes ?? {}).map(
        ([key, code]) => `, ${key.toUpperCase()} = ${code}`,
      );
      return summary ? `- ${name}${codes.join("")}${summary}` : [];
    }),
  );
  const title = isPaired
    ? `How each field changes, with each action taken from the same states`
    : `How each field changes, in ${groups.length} steps with random actions`;
  return formatSection(title, lines);
}

export function listNamedColumns(field: Field): [string, Column][] {
  if (field.kind === "grid") return [[`${field.name}(row,col)`, field.cell]];
  if (field.kind === "single") return listNamedLeaves(field.item, field.name);
  const items = listNamedLeaves(field.item, `${field.name}[i]`);
  return field.length ? [[`${field.name}.length`, field.length], ...items] : items;
}

export function readItems(field: Field, column: Column, state: Uint8Array): number[] {
  let count = field.kind === "grid" ? field.rows * field.cols : 1;
  if (field.kind === "list" && column !== field.length)
    count = field.length ? readElement(state, field.length) : field.capacity;
  return new Array<number>(count).fill(0).map((_, i) => readElement(state, column, i));
}

function summarizeColumn(
  schema: Schema,
  field: Field,
  column: Column,
  groups: Step[][],
  isPaired: boolean,
): string {
  const changeGroups = groups.map((steps) =>
    steps.flatMap((step) => {
      const [from, to] = [step.before, step.after].map((state) => readItems(field, column, state));
      // If a list's length changes, an index may name another item afterwards.
      if (from.length !== to.length) return [];
      const pairs: ValuePairs = from.map((value, i) => [value, to[i]]);
      return { action: getAction(schema, step), pairs };
    }),
  );
  const changes = changeGroups.flat();
  const allPairs = changes.flatMap(({ pairs }) => pairs);
  if (allPairs.length === 0) return "";
  const values = formatRange([
    allPairs.reduce((min, [from, to]) => Math.min(min, from, to), Infinity),
    allPairs.reduce((max, [from, to]) => Math.max(max, from, to), -Infinity),
  ]);
  if (!values.includes(" to ")) return `: always ${values}`;
  const range = `, from ${values}`;
  if (allPairs.every(([from, to]) => from === to)) return `${range}: never changes`;
  const dependentCount = changeGroups.filter((group) =>
    group.some(({ pairs }) => pairs.some(([, to], i) => to !== group[0].pairs[i][1])),
  ).length;
  if (isPaired && dependentCount === 0) {
    const samples = changeGroups.flatMap((group) => group.slice(0, 1));
    return `${range}, the same for every action: ${formatDistribution(column, samples)}${formatBias(column, samples)}`;
  }
  const heading = `${range}${isPaired ? `, differs between actions in ${formatPercent(dependentCount, groups.length)} of states` : ""}:`;
  if (schema.actionCodes > MAX_LISTED_ACTIONS || (isPaired && dependentCount < groups.length / 20))
    return `${heading} ${formatDistribution(column, changes)}`;
  const lines = [...Map.groupBy(changes, ({ action }) => action)]
    .sort(([a], [b]) => a - b)
    .map(([action, some]) => [formatAction(schema, action), formatDistribution(column, some)]);
  const merged = [...Map.groupBy(lines, ([, text]) => text)].map(
    ([text, same]) => `\n  action ${same.map(([action]) => action).join(", ")}: ${text}`,
  );
  return heading + merged.join("");
}

function formatDistribution(column: Column, samples: { pairs: ValuePairs }[]): string {
  const pairs = samples.flatMap((sample) => sample.pairs);
  const changed = pairs.filter(([from, to]) => from !== to);
  if (changed.length === 0) return "no change";
  const formatPairs = (some: ValuePairs): string => {
    const labels = isNominal(column)
      ? some.map((pair) => pair.join(">"))
      : subtract(some).map(formatSigned);
    const top = countValues(labels).slice(0, 4);
    const topCount = computeSum(top.map(([, count]) => count));
    if (!isNominal(column) && topCount < 0.75 * some.length) {
      const values = subtract(some);
      return `${formatRange(values)}, mean ${formatSigned(computeMean(values))}, sd ${formatNumber(computeStandardDeviation(values))}`;
    }
    const parts = top.map(([label, count]) => `${label} in ${formatPercent(count, some.length)}`);
    return parts.join(", ") + (topCount < some.length ? ", others" : "");
  };
  if (pairs.length > 2 * samples.length && changed.length < pairs.length / 4)
    return `on average ${formatNumber(changed.length / samples.length)} of them in a step, ${formatPairs(changed)}`;
  const inner = isNominal(column) ? pairs : excludeLimits(column, pairs);
  const limits = [column.min, column.max].flatMap((limit) => {
    const atLimit = inner === pairs ? [] : pairs.filter(([from]) => from === limit);
    const shift = Math.abs(computeMean(subtract(atLimit)) - computeMean(subtract(inner)));
    const isDifferent = shift > computeStandardDeviation(subtract(inner)) / 3;
    return isDifferent ? `; from ${formatNumber(limit)}: ${formatPairs(atLimit)}` : [];
  });
  return formatPairs(inner) + limits.join("");
}

const subtract = (pairs: ValuePairs): number[] => pairs.map(([from, to]) => to - from);
const isNominal = ({ type, codes }: Column): boolean => type === "boolean" || codes !== undefined;

/** A limit reflects or stops changes, which would look like a bias. */
function excludeLimits({ min, max }: Column, pairs: ValuePairs): ValuePairs {
  const inner = pairs.filter(([from]) => from > min && from < max);
  return inner.length > 0 ? inner : pairs;
}

/** The items of one step need not be independent, so each step's changes are summed first. */
function formatBias(column: Column, samples: { pairs: ValuePairs }[]): string {
  const pairs = samples.flatMap((sample) => sample.pairs);
  const inner = new Set(excludeLimits(column, pairs));
  const signs = new Set(subtract([...inner]).map(Math.sign));
  if (!signs.has(1) || !signs.has(-1) || isNominal(column)) return "";
  const sums = samples.map((each) => computeSum(subtract(each.pairs.filter((x) => inner.has(x)))));
  const zScore = computeSum(sums) / Math.hypot(...sums);
  return Math.abs(zScore) > MIN_Z_SCORE ? "; the bias is real" : "; no bias beyond chance";
}
