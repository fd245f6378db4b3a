// The experiments that a reply may request, in plain text. They read only visible fields and training
// or selection episodes, and their results follow from the seed, so a resumed run repeats them exactly.

import type { Program } from "../../dsl/program.ts";
import { flattenWeights } from "../../dsl/weights.ts";
import { compileProgram } from "../../learn/context.ts";
import { DivergedError } from "../../learn/divergence.ts";
import { evaluatePolicy } from "../../learn/evaluation/evaluate-policy.ts";
import { estimateReturn } from "../../learn/evaluation/results.ts";
import { trainPolicy } from "../../learn/train-policy.ts";
import { extractTaggedTexts } from "../../llm/reply.ts";
import { scaleFrameBudgets } from "../../loop/budget.ts";
import { analyzeCandidate, catchInvalidProgram } from "../../loop/candidates.ts";
import { computeMean, computeSum, estimateDifference } from "../../util/statistics.ts";
import { findBudgetViolation } from "./budgets.ts";
import { replayEpisodes } from "./evidence/experience.ts";
import { formatWeight } from "./evidence/features.ts";
import { formatRange, sampleEvenly } from "./evidence/frequencies.ts";
import { scoreActionsJob } from "./evidence/jobs.ts";
import type { Measurements } from "./evidence/measured.ts";
import { groupByOutcome } from "./evidence/rewards.ts";
import { StepFormatter } from "./evidence/step-format.ts";
import { getAction, type Step } from "./evidence/steps.ts";
import { formatNumber, formatPercent, formatScore } from "./prompt-format.ts";
import type { ExperimentResult } from "./state.ts";

export const EXPERIMENT_TAG = "experiment";
const MAX_EXPERIMENT_COUNT = 4;
const MAX_SHOWN_STEPS = 12;
const MAX_REQUEST_LENGTH = 8000;
/** A draft's share of the default training budget. */
const DRAFT_WORK_SCALE = 1 / 6;
const MAX_EVALUATION_OPERATIONS = 2e10;
const STEPS_PER_OUTCOME = 100;
const LOOKAHEAD_SAMPLE_COUNT = 8;
const MIN_Z_SCORE = 3;

export const EXPERIMENT_INSTRUCTIONS = `You may ask for up to ${MAX_EXPERIMENT_COUNT} experiments in a reply, each in its own tags:
<experiment>evaluate EXPRESSION</experiment> gives its values over the recorded states, and whether it predicts which action is better. It may begin with const lines.
<experiment>score PROGRAM</experiment> trains a draft briefly, and compares it with the current program.
<experiment>show episode 3 steps 10 to 20</experiment> shows up to ${MAX_SHOWN_STEPS} steps.
If the reply also has programs, the results come with the next evidence. If it has none they come at once, but that uses one of your few replies.`;

export function extractExperiments(reply: string): string[] {
  return extractTaggedTexts(reply, EXPERIMENT_TAG).map((text) =>
    text
      .slice(0, MAX_REQUEST_LENGTH)
      .replace(/`{3,}(?:\w+$)?|`/gm, "")
      .trim(),
  );
}

/** Returns the results, and `numberedSteps` extended by the steps that they show. */
export async function runExperiments(
  requests: string[],
  measurements: Measurements,
  numberedSteps: Step[],
): Promise<{ results: ExperimentResult[]; steps: Step[] }> {
  const { policyInput, featureNames } = measurements.experience;
  const detail = { maxItemCount: 8, maxGridSize: 16 };
  const formatter = new StepFormatter(policyInput.schema, featureNames, detail, numberedSteps);
  const results: ExperimentResult[] = [];
  for (const request of requests.slice(0, MAX_EXPERIMENT_COUNT)) {
    const result = await catchInvalidProgram(() => runExperiment(request, measurements, formatter));
    if (typeof result === "string") results.push({ request, result });
    else if (result.status === "invalid") results.push({ request, result: result.error });
  }
  if (requests.length > MAX_EXPERIMENT_COUNT) {
    const result = `Not run: a reply may request ${MAX_EXPERIMENT_COUNT} experiments.`;
    results.push({ request: `${requests.length - MAX_EXPERIMENT_COUNT} more`, result });
  }
  return { results, steps: formatter.steps };
}

async function runExperiment(
  request: string,
  measurements: Measurements,
  formatter: StepFormatter,
): Promise<string> {
  const [, verb = "", argument = ""] = /^(\w+):?\s*(.*)$/s.exec(request) ?? [];
  const kind = verb.toLowerCase();
  if (kind === "show") return showSteps(argument, measurements, formatter);
  if (kind !== "evaluate" && kind !== "score")
    return 'Not run: an experiment begins with "evaluate", "score" or "show".';
  const { context, incumbent } = measurements.experience;
  const program = analyzeCandidate(context, addReturn(argument), false);
  const violation = findBudgetViolation(context, program, incumbent);
  if (violation) return `Not run: ${violation}.`;
  return kind === "score"
    ? scoreDraft(program, measurements)
    : evaluateExpression(program, measurements, formatter.steps);
}

/** Makes a program of an expression, which may follow const statements. */
function addReturn(text: string): string {
  if (/\breturn\b/.test(text)) return text;
  return /^const\b/.test(text) ? text.replace(/[^\n;]+;?$/, "return $&") : `return ${text}`;
}

async function showSteps(
  argument: string,
  { experience }: Measurements,
  formatter: StepFormatter,
): Promise<string> {
  const [episodeNumber, from, to] = (argument.match(/\d+/g) ?? []).map(Number);
  const episode = experience.episodes[episodeNumber - 1];
  if (!episode) return `Not run: give an episode from 1 to ${experience.episodes.length}.`;
  const first = from ?? Math.max(1, episode.length - MAX_SHOWN_STEPS + 1);
  const last = Math.min(to ?? Infinity, first + MAX_SHOWN_STEPS - 1, episode.length);
  if (first < 1 || first > last)
    return `Not run: give ascending steps from 1 to ${episode.length}.`;
  const stepNumbers = Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const steps = await replayEpisodes(experience, [{ ...episode, stepNumbers }]);
  return steps
    .filter(({ stepNumber }) => stepNumber >= first)
    .map((step, i) => formatter.formatStep(step, i === 0))
    .join("\n");
}

async function scoreDraft(program: Program, { experience }: Measurements): Promise<string> {
  const { context, incumbent, episodes, policyInput } = experience;
  const baseline = episodes.filter(({ isRandom }) => !isRandom);
  try {
    const trained = await trainPolicy(
      scaleFrameBudgets(context, incumbent.moves, program.cost),
      program,
      { workScale: DRAFT_WORK_SCALE },
    );
    const results = await evaluatePolicy(context, trained, {
      stream: policyInput.stream,
      // A better program may have far longer episodes, so the incumbent's count is not affordable.
      episodeCount: Math.min(100, baseline.length || 10),
    });
    const differences = baseline
      .slice(0, results.returns.length)
      .map((episode, i) => results.returns[i] - episode.return);
    const weights = Object.entries(trained.policy.weights).map(
      ([name, value]) => `${name} ${formatWeight(value)}`,
    );
    const comparison = `; minus the current program's on the same episodes: ${formatScore(estimateDifference(differences))}`;
    return `Mean return ${formatScore(estimateReturn(results))}${differences.length > 0 ? comparison : ""}\nweights: ${weights.join(", ") || "none"}`;
  } catch (error) {
    if (error instanceof DivergedError) return "It diverged in training.";
    throw error;
  }
}

async function evaluateExpression(
  program: Program,
  { experience, regret }: Measurements,
  numberedSteps: Step[],
): Promise<string> {
  const { context, policyInput } = experience;
  const { schema } = policyInput;
  const compiled = await compileProgram(context, program, { expectedFrameCount: 0 });
  const sampleCount = schema.lookahead === "sampled" ? LOOKAHEAD_SAMPLE_COUNT : 1;
  const stateCost = program.cost * schema.mostActions * sampleCount * context.settings.lookahead;
  const outcomes = groupByOutcome(schema, experience.steps);
  const maxCount = Math.ceil(MAX_EVALUATION_OPERATIONS / stateCost / (outcomes.length + 1));
  const groups = outcomes.map(([label, steps]) => ({
    label,
    steps: sampleEvenly(steps, Math.min(maxCount, STEPS_PER_OUTCOME)),
  }));
  const comparisons = sampleEvenly(regret?.comparisons ?? [], maxCount);
  const mistakes = regret?.mistakes.filter(({ step }) => numberedSteps.includes(step)) ?? [];
  const steps = [
    ...new Set([
      ...groups.flatMap((group) => group.steps),
      ...[...comparisons, ...mistakes].map(({ step }) => step),
    ]),
  ];
  const scored = await context.runtime.runJob(scoreActionsJob, compiled, {
    ...policyInput,
    weights: flattenWeights(compiled.info.weights, program.initialWeights ?? {}),
    states: steps.map(({ before }) => before),
    sampleCount,
  });
  const valuesByStep = new Map<Step, (typeof scored)[0]>(steps.map((step, i) => [step, scored[i]]));
  const getValue = (step: Step, action = getAction(schema, step)): number =>
    valuesByStep.get(step)?.find((each) => each.action === action)?.value ?? Number.NaN;
  const valid = scored.filter(({ length }) => length > 0).map((all) => all.map((x) => x.value));
  const failureNote = `It fails in ${steps.length - valid.length} of ${steps.length} states: an index is out of range, or a value is not finite.`;
  if (valid.length === 0) return failureNote;
  const differingCount = valid.filter((values) => values[0] !== values.at(-1)).length;
  const means = groups.flatMap((group) => {
    const values = group.steps.map((step) => getValue(step)).filter(Number.isFinite);
    return values.length > 0 ? `${formatNumber(computeMean(values))} with ${group.label}` : [];
  });
  const pairs = mistakes.map(({ step, rollouts }) => {
    const [taken, better] = rollouts.map(({ action }) => formatNumber(getValue(step, action)));
    return `#${numberedSteps.indexOf(step) + 1} ${taken}, ${better}`;
  });
  const samples = comparisons
    .map(({ step, rollouts }) => ({
      xs: rollouts.map(({ action }) => getValue(step, action)),
      ys: rollouts.map(({ returns }) => computeMean(returns)),
    }))
    .filter(({ xs }) => xs.every(Number.isFinite));
  return [
    valid.length < steps.length ? failureNote : "",
    `In ${valid.length} states it is ${formatRange(valid.flat())}, and differs between actions in ${formatPercent(differingCount, valid.length)}.`,
    `Its mean for the action taken: ${means.join("; ")}.`,
    formatCorrelation(samples, regret?.screeningHorizon),
    pairs.length > 0 ? `For the action taken and the better one: ${pairs.join("; ")}.` : "",
  ]
    .filter(Boolean)
    .join("\n");
}

/** Each sample is one state's actions. They are centered, and the state is the unit of the test. */
function formatCorrelation(samples: { xs: number[]; ys: number[] }[], horizon = 0): string {
  const sumProducts = (a: number[], b: number[]): number => {
    const [meanA, meanB] = [computeMean(a), computeMean(b)];
    return computeSum(a.map((value, i) => (value - meanA) * (b[i] - meanB)));
  };
  const products = samples.map(({ xs, ys }) => sumProducts(xs, ys));
  const [xx, yy] = (["xs", "ys"] as const).map((key) =>
    computeSum(samples.map((sample) => sumProducts(sample[key], sample[key]))),
  );
  if (!(xx > 0 && yy > 0)) return "";
  const zScore = computeSum(products) / Math.hypot(...products);
  return `Among the actions of one state, its correlation with the return of the next ${horizon} steps is ${(computeSum(products) / Math.sqrt(xx * yy)).toFixed(2)}: ${Math.abs(zScore) > MIN_Z_SCORE ? "beyond" : "within"} chance.`;
}
