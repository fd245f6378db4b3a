// The figures that a report measures by play, because a run's records lack them.

import { flattenWeights } from "../../dsl/weights.ts";
import { countTasks } from "../../env/problem.ts";
import type { CompiledProgram } from "../../executor/runtime.ts";
import { createStreamId, type RunContext, withDeadline } from "../../learn/context.ts";
import { evaluatePolicy } from "../../learn/evaluation/evaluate-policy.ts";
import {
  countFrames,
  estimateReturnDifference,
  estimateScores,
} from "../../learn/evaluation/results.ts";
import { scaleFrameBudgets } from "../../loop/budget.ts";
import { WeightEvaluator } from "../../loop/weight-evaluator.ts";
import type { TrainedCandidate } from "../../store/records.ts";
import { UserError } from "../../util/errors.ts";
import { getTestEpisodeKey, SELECTION_STREAMS } from "../../wasm/episode-stream.ts";
import { ModuleInstance } from "../../wasm/instance.ts";
import { createRecordingHost, getRecordBytes } from "../episode/recording.ts";
import { Replay } from "../episode/replay.ts";
import { MAX_MOVE_COUNT, type PlayerData, type ReportData } from "./data.ts";
import type { Instrumentation } from "./terms.ts";

export interface AblationBudget {
  budgetFraction: number;
  isRequired: boolean;
  /** Once it times out, the figure is omitted. */
  deadline?: AbortSignal;
}

const PILOT_EPISODE_COUNT = 2;
/** Random play may take this many frames, or as many as the incumbent's test score if that is more. */
const RANDOM_FRAME_BUDGET = 5_000_000;
/** For one episode, before compression. */
const MAX_RECORDING_BYTES = 250_000;

/** Other play than the policy's can reach a state in which the program or the rules fail. That omits one figure, as a deadline does. */
function ignorePlayError(error: unknown): undefined {
  const isTimeout = error instanceof DOMException && error.name === "TimeoutError";
  if (!(error instanceof UserError || isTimeout)) throw error;
}

/**
 * Returns the terms with their ablation losses: the recorded ones, or else measured in about
 * `budgetFraction` of --race-frames. `compiled` is the module of the instrumented program.
 */
export async function addAblationLosses(
  context: RunContext,
  { weights, worth = [], moves }: TrainedCandidate,
  { compiled, terms, gates }: Instrumentation & { compiled: CompiledProgram },
  { budgetFraction, isRequired, deadline }: AblationBudget,
): Promise<PlayerData["terms"]> {
  const losses = new Map(worth.map(({ weight, loss }) => [weight, loss]));
  const missing = terms.map(({ weight }) => weight).filter((name) => !losses.has(name));
  const { raceFrames } = scaleFrameBudgets(context, moves, compiled.program.cost).settings;
  const frameCount = (budgetFraction * raceFrames) / Math.max(4, missing.length);
  // Every variant plays a few whole episodes. That may exceed the budget only if `isRequired`.
  if (missing.length > 0 && (isRequired || frameCount >= moves)) {
    const layout = compiled.info.weights;
    const ablated = layout.places.filter(({ name }) => missing.includes(name));
    const variants = [[], ...ablated.map(({ first }): [number, number][] => [[first, 0]])].map(
      (changes) => ({ changes }),
    );
    const [baseline, ...results] =
      (await new WeightEvaluator(withDeadline(context, deadline), compiled, moves, [])
        .play(
          flattenWeights(layout, { ...weights, ...Object.fromEntries(gates.map((x) => [x, 1])) }),
          variants,
          frameCount,
          createStreamId(context, "selection", SELECTION_STREAMS.ablation),
        )
        .catch(ignorePlayError)) ?? [];
    for (const [i, result] of results.entries())
      if (baseline && result)
        losses.set(ablated[i].name, estimateReturnDifference(baseline, result));
  }
  return terms.map((term) => ({ ...term, ablationLoss: losses.get(term.weight) }));
}

/** Plays uniformly random legal actions on the test episodes, or on as many as the budget allows. */
export async function scoreRandomPlay(
  context: RunContext,
  compiled: CompiledProgram,
  { moves }: TrainedCandidate,
  deadline?: AbortSignal,
): Promise<ReportData["randomPlay"]> {
  const taskCount = countTasks(context.problem, "test") ?? 1;
  const testCount = Math.ceil(context.settings.evalEpisodes / taskCount) * taskCount;
  if (testCount === 0) return undefined;
  const policy = { compiled, weights: new Float32Array(compiled.info.weights.count) };
  const stream = createStreamId(context, "test");
  const playEpisodes = (episodeCount: number) =>
    evaluatePolicy(withDeadline(context, deadline), policy, {
      stream,
      episodeCount,
      epsilon: 1,
    }).catch(ignorePlayError);
  const pilot = await playEpisodes(PILOT_EPISODE_COUNT);
  if (!pilot) return undefined;
  const frameBudget = Math.max(RANDOM_FRAME_BUDGET, testCount * moves);
  const episodeCount = Math.min(
    testCount,
    PILOT_EPISODE_COUNT * Math.ceil(frameBudget / countFrames(pilot)),
  );
  const results = episodeCount === PILOT_EPISODE_COUNT ? pilot : await playEpisodes(episodeCount);
  return (
    results && { ...estimateScores(results), ...(episodeCount < testCount && { episodeCount }) }
  );
}

/** Plays `episodes` in Python and returns the recorded steps. It returns undefined for any other environment. */
export function recordEpisodes(
  { problem: { bridge, env }, settings }: RunContext,
  { module, info }: CompiledProgram,
  { weights }: TrainedCandidate,
  episodes: ReportData["episodes"],
): { bytes: Uint8Array; maxMoveCount: number } | undefined {
  if (!bridge) return undefined;
  const records: Uint8Array[] = [];
  const gymHost = createRecordingHost(bridge.connectLocally(), info.stateBytes, records);
  const instance = new ModuleInstance({ module, info, gymHost });
  instance.weights.set(flattenWeights(info.weights, weights));
  const maxMoveCount = Math.min(
    MAX_MOVE_COUNT,
    Math.ceil(MAX_RECORDING_BYTES / getRecordBytes(info.stateBytes)),
  );
  try {
    for (const [i, { state }] of episodes.entries()) {
      const key = getTestEpisodeKey(instance, settings.seed, i);
      new Replay(instance, env.schema, Uint8Array.fromBase64(state), key).seek(maxMoveCount);
    }
  } catch (error) {
    return ignorePlayError(error);
  }
  return { bytes: Buffer.concat(records), maxMoveCount };
}
