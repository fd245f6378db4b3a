// The article's evidence: at most 100 transitions of the last five training episodes.

import { REPLAY_DEFAULTS } from "../../../config/replay-defaults.ts";
import type { Schema } from "../../../dsl/schema.ts";
import { nameWeights } from "../../../dsl/weights.ts";
import { readColumn } from "../../../env/states.ts";
import { createStreamId, type RunContext } from "../../../learn/context.ts";
import type { SeedTraining } from "../../../learn/learner.ts";
import { trainReplayTdJob } from "../../../learn/td/replay-job.ts";
import { estimateTokens } from "../../../llm/index.ts";
import { analyzeCandidate, compileCandidate } from "../../../loop/candidates.ts";
import type { TrainedCandidate } from "../../../store/records.ts";
import { TRAINING_STREAMS } from "../../../wasm/episode-stream.ts";
import { formatSection, truncateToTokens } from "../prompt-format.ts";
import { countValues, sampleEvenly } from "./frequencies.ts";
import { type Detail, type EvidenceText, getEnding, getReward, type Step } from "./steps.ts";
import { formatTransition } from "./transition-format.ts";

const EPISODE_COUNT = 5;
const MAX_STEP_COUNT = 100;
const MAX_HISTORY_BYTES = 100_000_000;
const MAX_HISTORY_LENGTH = 100_000;
const TITLE = "Steps from the last training episodes, in which some moves are random";
const NOTATION =
  "Points are (row,col). `a>b` means a before the step and b after it; a lone value did not change.";

export async function buildSampleEvidence(
  context: RunContext,
  incumbent: TrainedCandidate,
  maxTokens: number,
): Promise<EvidenceText> {
  const { schema } = context.problem.env;
  const allSteps = listLastEpisodeSteps(schema, await repeatTraining(context, incumbent));
  // To fit `maxTokens`, the states are cropped before the step count is reduced.
  const sizes: [number, Detail][] = [256, 64, 32, 16, 8].map((maxItemCount) => [
    MAX_STEP_COUNT,
    { maxItemCount, maxGridSize: maxItemCount / 2 + 4 },
  ]);
  for (let count = MAX_STEP_COUNT; count > 1; count = Math.floor(count * 0.85))
    sizes.push([count, { maxItemCount: 4, maxGridSize: 5 }]);
  let evidence: EvidenceText = { text: "", steps: [] };
  for (const [count, detail] of sizes) {
    const steps = sampleSteps(schema, allSteps, count);
    const lines = steps.map(
      (step, i) =>
        `#${i + 1} episode ${step.episode} step ${step.stepNumber}: ${formatTransition(schema, step, detail)}`,
    );
    evidence = { text: formatSection(TITLE, [NOTATION, ...lines]), steps };
    if (estimateTokens(evidence.text) <= maxTokens) break;
  }
  return { ...evidence, text: truncateToTokens(evidence.text, maxTokens) };
}

/** Training is deterministic, so repeating the best seed reproduces its transitions. */
async function repeatTraining(
  context: RunContext,
  incumbent: TrainedCandidate,
): Promise<SeedTraining> {
  const {
    settings,
    problem: { env },
  } = context;
  const compiled = await compileCandidate(
    { ...context, settings: { ...settings, td: "replay" } },
    analyzeCandidate(context, incumbent.source),
  );
  const { places } = compiled.info.weights;
  const historyCapacity = Math.floor(
    Math.min(
      settings.frames ?? REPLAY_DEFAULTS.frames,
      (EPISODE_COUNT + 1) * env.schema.moveLimit,
      MAX_HISTORY_BYTES / (2 * env.schema.stateBytes),
      MAX_HISTORY_LENGTH,
    ),
  );
  for (let seed = 0; ; seed++) {
    const stream = createStreamId(context, "training", TRAINING_STREAMS.td, seed);
    const [trained] = await context.runtime.runJob(trainReplayTdJob, compiled, {
      settings,
      stream,
      streams: [stream],
      historyCapacity,
    });
    const weights = trained.weights && nameWeights(places, trained.weights);
    if (
      JSON.stringify(weights) === JSON.stringify(incumbent.td.weights) ||
      seed === settings.seeds - 1
    )
      return trained;
  }
}

/** Returns the steps of the last five finished episodes, or of the unfinished one if there are none. */
function listLastEpisodeSteps(
  schema: Schema,
  { history, episodeCount: episodes }: SeedTraining,
): Step[] {
  const { movesLeft } = schema.header;
  let episode = episodes + 1;
  const steps = history
    .toReversed()
    .map((transition): Step => {
      const step = {
        ...transition,
        episode,
        stepNumber: schema.moveLimit - readColumn(transition.after, movesLeft),
      };
      if (getEnding(schema, step) || step.stepNumber === schema.moveLimit) step.episode = --episode;
      return step;
    })
    .reverse();
  const finished = steps.filter(
    (step) => step.episode <= episodes && step.episode > episodes - EPISODE_COUNT,
  );
  return finished.length > 0 ? finished : steps;
}

/** Rewards other than the most frequent take up to half of `count`. Both kinds are evenly spaced. */
function sampleSteps(schema: Schema, steps: Step[], count: number): Step[] {
  if (steps.length <= count) return steps;
  const [[modalReward]] = countValues(steps.map((step) => getReward(schema, step)));
  const isModal = (step: Step): boolean => getReward(schema, step) === modalReward;
  const rare = sampleEvenly(
    steps.filter((step) => !isModal(step)),
    Math.floor(count / 2),
  );
  const kept = new Set([...rare, ...sampleEvenly(steps.filter(isModal), count - rare.length)]);
  return steps.filter((step) => kept.has(step));
}
