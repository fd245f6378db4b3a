// Improves any proposer's program: drops terms, tunes constants, and measures each term's ablation loss.

import { dropTerms, perturbConstants } from "../dsl/frontend/source-edits.ts";
import { flattenWeights, nameWeights, type Weights } from "../dsl/weights.ts";
import { compileProgram, createStreamId, type RunContext } from "../learn/context.ts";
import { evaluatePolicy } from "../learn/evaluation/evaluate-policy.ts";
import { estimateReturnDifference } from "../learn/evaluation/results.ts";
import { listOptimizableIndices } from "../learn/weight-optimization/optimize-weights.ts";
import type { TermAblation, TrainedCandidate } from "../store/records.ts";
import { SELECTION_STREAMS, TRAINING_STREAMS } from "../wasm/episode-stream.ts";
import {
  analyzeCandidate,
  catchInvalidProgram,
  countEpisodesInBudget,
  loadCandidate,
} from "./candidates.ts";
import { type Contestant, selectByPairedTest } from "./paired-selection.ts";
import type { Candidate } from "./proposer.ts";
import { findDroppableIndices, WeightEvaluator } from "./weight-evaluator.ts";

/** Each perturbed constant needs a module of its own. */
const MAX_PERTURBATION_COUNT = 16;
const TUNING_PASS_COUNT = 2;
const TUNING_ALPHA = 0.05;

/** Returns a pruned and tuned form of `candidate`, if there is one. */
export async function pruneAndTuneProgram(
  context: RunContext,
  candidate: TrainedCandidate,
  iteration: number,
  onPhase: (phase: string) => void,
): Promise<Candidate[]> {
  const { raceFrames, polishFrames = 2 * raceFrames } = context.settings;
  onPhase("pruning");
  const { compiled, weights } = await loadCandidate(context, candidate);
  const layout = compiled.info.weights;
  const indices = findDroppableIndices(candidate.source, layout);
  const pruned = await new WeightEvaluator(context, compiled, candidate.moves, [
    iteration,
    1,
  ]).prune(
    { weights, tuned: listOptimizableIndices(layout) },
    [...indices.values()],
    2 * polishFrames,
  );
  const dropped = [...indices]
    .filter(([, index]) => pruned.dropped.includes(index))
    .map(([name]) => name);
  const prunedWeights = nameWeights(layout.places, pruned.weights);
  const changes = dropped.length > 0 ? [`without ${dropped.join(", ")}`] : [];
  let source = dropped.length > 0 ? dropTerms(candidate.source, dropped) : candidate.source;

  onPhase("tuning constants");
  for (let pass = 0; pass < TUNING_PASS_COUNT; pass++) {
    const toContestant = (text: string): Contestant =>
      createFixedContestant(context, text, prunedWeights, [iteration, 2, pass]);
    const perturbations = perturbConstants(source);
    const stride = Math.ceil(perturbations.length / MAX_PERTURBATION_COUNT);
    const contestants = perturbations
      .filter((_, i) => (i + iteration + pass) % stride === 0)
      .map((perturbation) => ({ ...perturbation, ...toContestant(perturbation.source) }));
    if (contestants.length === 0) break;
    const { finalist, decision } = await selectByPairedTest(toContestant(source), contestants, {
      episodeCount: countEpisodesInBudget(raceFrames, candidate.moves),
      alpha: TUNING_ALPHA,
    });
    if (!finalist || !decision.promoted) break;
    source = finalist.source;
    changes.push(`with ${finalist.change}`);
  }
  return changes.length > 0
    ? [{ source, weights: prunedWeights, origin: `${candidate.id} ${changes.join(", ")}` }]
    : [];
}

/** Returns a contestant that plays training episodes with `weights`, which were fitted to another program. */
function createFixedContestant(
  context: RunContext,
  source: string,
  weights: Weights,
  path: number[],
): Contestant {
  return {
    size: 0,
    async play(round, episodeCount) {
      const results = await catchInvalidProgram(async () => {
        // Most contestants play only the first elimination round.
        const expectedFrameCount = context.settings.raceFrames / 16;
        const compiled = await compileProgram(context, analyzeCandidate(context, source), {
          expectedFrameCount,
        });
        const stream = createStreamId(context, "training", TRAINING_STREAMS.search, ...path, round);
        return evaluatePolicy(
          context,
          { compiled, weights: flattenWeights(compiled.info.weights, weights) },
          { stream, episodeCount },
        );
      });
      return "returns" in results ? results : undefined;
    },
  };
}

/** Measures what the selection score loses when each term is dropped and the others are unchanged. */
export async function measureAblationLosses(
  context: RunContext,
  candidate: TrainedCandidate,
): Promise<TermAblation[]> {
  const { compiled, weights } = await loadCandidate(context, candidate);
  const indices = [...findDroppableIndices(candidate.source, compiled.info.weights)];
  const variants = [[], ...indices.map(([, index]): [number, number][] => [[index, 0]])].map(
    (changes) => ({ changes }),
  );
  const [baseline, ...ablated] = await new WeightEvaluator(
    context,
    compiled,
    candidate.moves,
    [],
  ).play(
    weights,
    variants,
    context.settings.raceFrames / Math.max(4, indices.length),
    createStreamId(context, "selection", SELECTION_STREAMS.ablation),
  );
  return indices.flatMap(([weight], i) =>
    baseline && ablated[i]
      ? [{ weight, loss: estimateReturnDifference(baseline, ablated[i]) }]
      : [],
  );
}
