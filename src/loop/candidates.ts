// Turns a proposed program into a candidate record: validated, trained and scored on selection episodes.

import { ProgramError } from "../dsl/diagnostics.ts";
import { computeFingerprint, countOperations } from "../dsl/fingerprint.ts";
import { analyzeProgram, countWeights, type Program } from "../dsl/program.ts";
import { flattenWeights, nameWeights, WeightShapeError } from "../dsl/weights.ts";
import type { CompiledProgram } from "../executor/runtime.ts";
import { compileProgram, createStreamId, type RunContext } from "../learn/context.ts";
import { DivergedError } from "../learn/divergence.ts";
import { evaluatePolicy, type LoadedPolicy } from "../learn/evaluation/evaluate-policy.ts";
import { estimateReturn } from "../learn/evaluation/results.ts";
import {
  estimateTrainingFrames,
  type TrainPolicyOptions,
  trainPolicy,
} from "../learn/train-policy.ts";
import { checkProgram } from "../learn/validation/validate.ts";
import type { Outcome, Rejection, TrainedCandidate } from "../store/records.ts";
import { computeMean } from "../util/statistics.ts";
import { SELECTION_STREAMS } from "../wasm/episode-stream.ts";
import { NotFiniteError } from "../wasm/instance.ts";
import type { Contestant } from "./paired-selection.ts";
import type { Candidate } from "./proposer.ts";
import { tidyWeights } from "./tidy-weights.ts";

/** A run trains many programs, so each gets this fraction of the budgets of `train`. */
const DEFAULT_WORK_SCALE = 1 / 3;
const PILOT_EPISODE_COUNT = 10;
const MAX_EPISODE_COUNT = 20_000;

export function analyzeCandidate(
  { problem }: Pick<RunContext, "problem">,
  source: string,
  isStored = true,
): Program {
  return analyzeProgram({ text: source, name: "program", isStored }, problem.env.schema);
}

export function compileCandidate(context: RunContext, program: Program): Promise<CompiledProgram> {
  const { settings } = context;
  return compileProgram(context, program, {
    expectedFrameCount: estimateTrainingFrames(settings) + 2 * settings.raceFrames,
  });
}

export async function loadCandidate(
  context: RunContext,
  { source, weights }: Pick<TrainedCandidate, "source" | "weights">,
): Promise<LoadedPolicy<CompiledProgram>> {
  const compiled = await compileCandidate(context, analyzeCandidate(context, source));
  return { compiled, weights: flattenWeights(compiled.info.weights, weights) };
}

export function countEpisodesInBudget(frameCount: number, meanLength: number): number {
  return Math.max(
    PILOT_EPISODE_COUNT,
    Math.min(MAX_EPISODE_COUNT, Math.floor(frameCount / Math.max(1, meanLength))),
  );
}

/** Returns the result of `work`, or a rejection with the errors in the program or its weights. */
export async function catchInvalidProgram<T>(work: () => Promise<T>): Promise<T | Rejection> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ProgramError) return { status: "invalid", error: error.message };
    if (error instanceof WeightShapeError)
      return { status: "invalid", error: `${error.message}\n  help: ${error.help}` };
    throw error;
  }
}

export function validateCandidate(
  context: RunContext,
  source: string,
  idsByFingerprint: ReadonlyMap<string, string>,
): Promise<Rejection | undefined> {
  return catchInvalidProgram(async (): Promise<Rejection | undefined> => {
    const program = analyzeCandidate(context, source, false);
    const duplicateId = idsByFingerprint.get(computeFingerprint(program));
    return duplicateId === undefined
      ? checkProgram(context, await compileCandidate(context, program))
      : { status: "duplicate", of: duplicateId };
  });
}

export function trainCandidate(
  context: RunContext,
  { source, weights: initialWeights, workScale = DEFAULT_WORK_SCALE }: Candidate,
  {
    isStored,
    ...options
  }: Pick<TrainPolicyOptions, "streamIndex" | "onPhase"> & { isStored?: boolean },
): Promise<Outcome> {
  const { raceFrames } = context.settings;
  return catchInvalidProgram(async (): Promise<Outcome> => {
    const program = analyzeCandidate(context, source, isStored);
    let isTrained = false;
    try {
      const trained = await trainPolicy(context, program, {
        ...options,
        initialWeights,
        workScale,
        extraFrameCount: 2 * raceFrames,
      });
      isTrained = true;
      const stream = createStreamId(context, "selection", SELECTION_STREAMS.score);
      const pilot = await evaluatePolicy(context, trained, {
        stream,
        episodeCount: PILOT_EPISODE_COUNT,
      });
      const episodeCount = countEpisodesInBudget(raceFrames / 4, computeMean(pilot.lengths));
      if (context.settings.polish)
        trained.weights = await tidyWeights(context, trained, Math.ceil(episodeCount / 2));
      const results = await evaluatePolicy(context, trained, { stream, episodeCount });
      const { places } = trained.compiled.info.weights;
      const { bestSeed } = trained;
      return {
        status: "ok",
        source: trained.policy.source,
        fingerprint: computeFingerprint(program),
        weights: nameWeights(places, trained.weights),
        size: {
          weights: countWeights(program.weights),
          operations: countOperations(trained.policy.source),
        },
        selection: estimateReturn(results),
        moves: computeMean(results.lengths),
        td: {
          weights: nameWeights(places, bestSeed.weights),
          selection: bestSeed.selectionReturn,
          episodes: bestSeed.episodeCount,
          lastTen: bestSeed.lastTen,
          curves: bestSeed.curves,
        },
      };
    } catch (error) {
      // Before training, a value that is not finite makes the program invalid.
      if (error instanceof DivergedError || (isTrained && error instanceof NotFiniteError))
        return { status: "diverged" };
      throw error;
    }
  });
}

/** A candidate with fewer weights is simpler; among equals, one with fewer operations. */
export function createContestant(
  context: RunContext,
  candidate: TrainedCandidate,
  iteration: number,
): Contestant & { candidate: TrainedCandidate } {
  return {
    candidate,
    size: candidate.size.weights * 1e6 + candidate.size.operations,
    async play(round, episodeCount) {
      const policy = await loadCandidate(context, candidate);
      const stream = createStreamId(
        context,
        "selection",
        SELECTION_STREAMS.pairedTest,
        iteration,
        round,
      );
      const results = await catchInvalidProgram(() =>
        evaluatePolicy(context, policy, { stream, episodeCount }),
      );
      return "returns" in results ? results : undefined;
    },
  };
}
