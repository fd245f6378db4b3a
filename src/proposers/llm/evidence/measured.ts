// The default evidence: measures the incumbent once, and formats the results within any token count.

import type { RunContext } from "../../../learn/context.ts";
import { estimateTokens } from "../../../llm/index.ts";
import type { TrainedCandidate } from "../../../store/records.ts";
import { formatSection, joinParagraphs, truncateToTokens } from "../prompt-format.ts";
import { formatEffects, measureEffects } from "./effects.ts";
import { formatEpisode, formatReturns, formatReturnsByStart } from "./episodes.ts";
import { collectExperience, type Experience } from "./experience.ts";
import { formatFeatures } from "./features.ts";
import { sampleEvenly } from "./frequencies.ts";
import { analyzeRegret, formatRegret, type RegretAnalysis } from "./regret.ts";
import { groupByOutcome } from "./rewards.ts";
import { NOTATION, StepFormatter } from "./step-format.ts";
import { dropRepeatedStates, type EvidenceText, type Step } from "./steps.ts";

export interface Measurements {
  experience: Experience;
  /** The successors of each sampled state. */
  forks: Step[][];
  /** Absent if the environment's states cannot be copied. */
  regret?: RegretAnalysis;
  outcomes: [label: string, steps: Experience["steps"]][];
  /** The sections that show no step, each with its maximum fraction of the tokens. */
  summaries: [text: string, fraction: number][];
}

/** The tokens that the examples take at scale 1, roughly. */
const REFERENCE_TOKENS = 5000;

export async function measureIncumbent(
  context: RunContext,
  incumbent: TrainedCandidate,
  iteration: number,
): Promise<Measurements> {
  const experience = await collectExperience(context, incumbent, iteration);
  const { schema, canCopyStates } = context.problem.env;
  const forks = await measureEffects(experience);
  return {
    experience,
    forks,
    regret: canCopyStates ? await analyzeRegret(experience) : undefined,
    outcomes: groupByOutcome(schema, experience.steps),
    summaries: [
      [formatReturns(experience), 0.1],
      [await formatReturnsByStart(experience), 0.08],
      [formatFeatures(experience), 0.15],
      [formatEffects(schema, forks, canCopyStates), 0.25],
    ],
  };
}

/** `numberedSteps` keep their numbers. */
export function formatMeasurements(
  measurements: Measurements,
  maxTokens: number,
  numberedSteps: Step[] = [],
): EvidenceText {
  const { policyInput, featureNames } = measurements.experience;
  const summaries = measurements.summaries.map(([text, fraction]) =>
    truncateToTokens(text, maxTokens * fraction),
  );
  for (let scale = Math.min(6, (2 * maxTokens) / REFERENCE_TOKENS); ; scale *= 0.9) {
    const detail = {
      maxItemCount: Math.max(3, Math.round(8 * Math.sqrt(scale))),
      maxGridSize: Math.max(3, Math.round(24 * Math.sqrt(scale))),
    };
    const formatter = new StepFormatter(policyInput.schema, featureNames, detail, numberedSteps);
    const text = joinParagraphs(...summaries, ...formatExamples(measurements, formatter, scale));
    if (estimateTokens(text) <= maxTokens || scale < 0.02)
      return { text: truncateToTokens(text, maxTokens), steps: formatter.steps };
  }
}

/** Returns sections in order of priority, since truncation removes the last. */
function formatExamples(
  { experience, forks, regret, outcomes }: Measurements,
  formatter: StepFormatter,
  scale: number,
): string[] {
  const scaleCount = (count: number, minCount = 1): number =>
    Math.max(minCount, Math.round(count * scale));
  const formatOutcome = ([label, steps]: (typeof outcomes)[0], index: number): string[] => {
    // A range of rewards is shown by its extreme.
    const extreme = index === 0 ? steps.slice(0, 1) : steps.slice(-1);
    const distinct = dropRepeatedStates(formatter.schema, sampleEvenly(steps, 20));
    const examples = label.includes(" to ") ? extreme : distinct.slice(0, scaleCount(1));
    return [`With ${label}:`, ...examples.map((step) => formatter.formatStep(step))];
  };
  const choices = forks.filter(({ length }) => length > 1);
  // Without mistakes to show, the steps before an episode's end take their tokens.
  const lastStepCount = regret?.mistakes.length ? scaleCount(2, 0) : scaleCount(5, 0);
  return [
    formatSection("Notation", [NOTATION]),
    regret ? formatRegret(regret, formatter, scaleCount(6, 2)) : "",
    formatSection(
      "Different actions from one state",
      sampleEvenly(choices, scaleCount(1.5)).map((each) => formatter.formatFork(each)),
    ),
    formatSection("Rewards", sampleEvenly(outcomes, scaleCount(12, 3)).flatMap(formatOutcome)),
    ...experience.extremes.map((episode, i, { length }) =>
      formatEpisode(experience, episode, formatter, i === length - 1 ? lastStepCount : 0),
    ),
  ];
}
