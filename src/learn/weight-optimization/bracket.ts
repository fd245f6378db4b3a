// Successive halving of runs of the evolution strategy. A bracket evolves the best weights so far beside
// some random restarts, drops the worse half after each round, and refines the last one.

import type { JobRunner } from "../../executor/runtime.ts";
import { computeMean, computeSum } from "../../util/statistics.ts";
import {
  type EpisodeStreamId,
  SELECTION_STREAMS,
  TRAINING_STREAMS,
} from "../../wasm/episode-stream.ts";
import { createStreamId, type RunContext } from "../context.ts";
import type { LoadedPolicy } from "../evaluation/evaluate-policy.ts";
import { countFrames, ungroupEpisodes } from "../evaluation/results.ts";
import { playVariants } from "../evaluation/variants-job.ts";
import {
  type EvolutionInput,
  evolveWeights,
  evolveWeightsJob,
  getPopulationSize,
} from "./evolve-weights.ts";
import {
  boundDifference,
  isBetter,
  type Lineage,
  MEMBER_ALPHA,
  PREVIOUS_ALPHA,
} from "./lineage.ts";

/** Episodes shorter than this are never truncated. */
export const MIN_STEP_LIMIT = 1000;
/** The fraction of a run's frames with which each of its results is validated. */
export const VALIDATION_FRACTION = 0.05;
/** A run's results: its start, its estimate and its best member. */
const ENTRIES_PER_RUN = 3;
const MIN_VALIDATION_EPISODES = 6;
const MAX_VALIDATION_EPISODES = 50_000;

/** A run has this many generations and one more for each weight, up to a limit past which episodes help more. */
const BASE_GENERATION_COUNT = 12;
const MAX_GENERATION_COUNT = 40;
/** The shortest run plays each member on about this many episodes. */
const MIN_RUN_EPISODES = 3;
const MAX_LINEAGE_COUNT = 16;
/** A run of fewer frames gains nothing from more threads. */
const MIN_PARALLEL_FRAMES = 100_000;

interface RunSettings {
  start: EvolutionInput["start"];
  /** In the first brackets, and in later ones. Large steps gain faster, but pass over a narrow optimum. */
  stepSizes: [coarse: number, fine: number];
}

const COARSE_BRACKET_COUNT = 2;
/** A restart's first run. Its start is the best of many samples, which large steps would undo. */
const RESTART: RunSettings = { start: "random", stepSizes: [0.5, 0.5] };
/** The other runs of elimination rounds. */
const ELIMINATION: RunSettings = { start: "given", stepSizes: [3, 1] };
/** The runs that refine a bracket's last lineage, each with its fraction of the bracket's frames. */
const REFINEMENTS: (RunSettings & { fraction: number })[] = [
  { fraction: 0.1, start: "given", stepSizes: [2.4, 0.8] },
  { fraction: 0.15, start: "probed", stepSizes: [1.2, 0.4] },
  { fraction: 0.3, start: "given", stepSizes: [0.2, 0.2] },
];
/** A bracket of less than this many shortest runs has only the second refinement, which needs its generations. */
const MIN_SPLIT_RUN_COUNT = 0.5;

export class BracketRunner {
  /** Of the best lineage's episodes. */
  meanLength = 1;
  /** The length at which episodes are truncated. */
  maxStepCount = MIN_STEP_LIMIT;
  frameCount = 0;
  validationEpisodeCount = 0;
  /** Whether every weight had an effect in the last run of the best lineage. */
  isIdentified = true;
  /** The count of episodes in the shortest run. */
  readonly episodesPerRun: number;
  readonly #context: RunContext;
  readonly #policy: LoadedPolicy;
  readonly #runner: JobRunner;
  readonly #path: number[];
  readonly #indices: number[];
  readonly #generationCount: number;
  #streamCount = 0;
  #bracketCount = 0;

  constructor(context: RunContext, policy: LoadedPolicy, path: number[], indices: number[]) {
    this.#context = context;
    this.#policy = policy;
    this.#runner = context.runtime.bind(policy.compiled);
    this.#path = path;
    this.#indices = indices;
    this.#generationCount =
      context.settings.polishGenerations ??
      Math.min(MAX_GENERATION_COUNT, BASE_GENERATION_COUNT + indices.length);
    this.episodesPerRun =
      this.#generationCount * getPopulationSize(indices.length) * MIN_RUN_EPISODES;
  }

  /** `runCount` is how many of the shortest runs fit in `frameCount`. `spread` is how far the last two lineages differ. */
  async runBracket(
    best: Lineage,
    frameCount: number,
    runCount: number,
    onRound: (leader: Lineage) => void,
  ): Promise<{ winner: Lineage; spread: number }> {
    const refinements = runCount < MIN_SPLIT_RUN_COUNT ? [REFINEMENTS[1]] : REFINEMENTS;
    const refinementFraction = computeSum(refinements.map(({ fraction }) => fraction));
    // Every lineage of the first round gets at least the shortest run.
    let roundCount = 0;
    while (
      2 ** (roundCount + 1) <= MAX_LINEAGE_COUNT &&
      (roundCount + 1) * 2 ** (roundCount + 1) <= runCount * (1 - refinementFraction)
    )
      roundCount++;
    let lineages = Array.from(
      { length: 2 ** roundCount },
      (_, i): Lineage => ({ ...best, restarts: i > 0 }),
    );
    let spread = Infinity;
    while (lineages.length > 1) {
      lineages = await this.#runRound(
        lineages,
        (frameCount * (1 - refinementFraction)) / roundCount,
        ELIMINATION,
      );
      spread = boundDifference(lineages[0], lineages[1]);
      lineages = lineages.slice(0, lineages.length / 2);
      onRound(lineages[0]);
    }
    for (const { fraction, ...settings } of refinements) {
      lineages = await this.#runRound(
        lineages,
        (frameCount * fraction) / (roundCount > 0 ? 1 : refinementFraction),
        settings,
      );
      onRound(lineages[0]);
    }
    this.#bracketCount++;
    return { winner: lineages[0], spread };
  }

  /** Evolves each lineage, and returns them best first. */
  async #runRound(
    lineages: Lineage[],
    frameCount: number,
    settings: RunSettings,
  ): Promise<Lineage[]> {
    const runFrames = frameCount / lineages.length;
    const runs = await Promise.all(
      lineages.map(({ weights, restarts }) => {
        const { start, stepSizes } = restarts ? RESTART : settings;
        const input: EvolutionInput = {
          weights,
          start,
          stepSize: stepSizes[this.#bracketCount < COARSE_BRACKET_COUNT ? 0 : 1],
          features: this.#policy.features,
          indices: this.#indices,
          stream: this.createStream("training"),
          frameCount: runFrames * (1 - ENTRIES_PER_RUN * VALIDATION_FRACTION),
          minGenerationCount: this.#generationCount,
          meanLength: this.meanLength,
          maxStepCount: this.maxStepCount,
        };
        // Either way the result is the same, but a whole run in one job has less overhead.
        const isParallel =
          lineages.length < this.#runner.threadCount && runFrames > MIN_PARALLEL_FRAMES;
        return isParallel
          ? evolveWeights(this.#runner, input)
          : this.#runner.run(evolveWeightsJob, input);
      }),
    );
    this.frameCount += computeSum(runs.map((run) => run.frameCount));
    const entries = await this.validate(
      runs.flatMap(({ average, bestMember }, i) => [
        lineages[i].restarts ? average : lineages[i].weights,
        average,
        bestMember,
      ]),
      runFrames * VALIDATION_FRACTION,
    );
    const survivors = runs.map((run, i) => {
      const [previous, average, member] = entries.slice(ENTRIES_PER_RUN * i);
      const candidate = isBetter(member, average, MEMBER_ALPHA) ? member : average;
      return { ...(isBetter(previous, candidate, PREVIOUS_ALPHA) ? previous : candidate), run };
    });
    survivors.sort((a, b) => b.score - a.score);
    const [{ results, run }] = survivors;
    if (results) this.meanLength = computeMean(results.lengths);
    this.isIdentified = run.isIdentified;
    return survivors;
  }

  createStream(split: "training" | "selection"): EpisodeStreamId {
    const purpose = (split === "training" ? TRAINING_STREAMS : SELECTION_STREAMS).polish;
    return createStreamId(this.#context, split, purpose, ...this.#path, this.#streamCount++);
  }

  /** Plays each of `weightsList` for about `frameCount` frames, on the same fresh selection episodes. */
  async validate(weightsList: Float32Array[], frameCount: number): Promise<Lineage[]> {
    const episodeCount = Math.max(
      MIN_VALIDATION_EPISODES,
      Math.min(MAX_VALIDATION_EPISODES, Math.ceil(frameCount / this.meanLength)),
    );
    const distinct = [...new Set(weightsList)];
    const variants = distinct.map((weights) => ({
      changes: this.#indices.map((index): [number, number] => [index, weights[index]]),
    }));
    const options = {
      stream: this.createStream("selection"),
      episodeCount,
      maxStepCount: this.maxStepCount,
    };
    const played = await playVariants(this.#runner, this.#policy, variants, options);
    this.frameCount += computeSum(played.map((results) => (results ? countFrames(results) : 0)));
    this.validationEpisodeCount = episodeCount;
    return weightsList.map((weights) => {
      const results = played[distinct.indexOf(weights)];
      return {
        weights,
        results: results && ungroupEpisodes(results),
        score: results ? computeMean(results.returns) : -Number.MAX_VALUE,
      };
    });
  }
}
