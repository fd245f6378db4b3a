// One iteration of the outer loop: propose, train, select.

import { addAbortListener } from "node:events";
import { catchProgramError } from "../dsl/diagnostics.ts";
import { computeFingerprint } from "../dsl/fingerprint.ts";
import { countWeights, type Program } from "../dsl/program.ts";
import { isWinnable } from "../env/environment.ts";
import { hideTestSplit } from "../env/problem.ts";
import type { RunContext } from "../learn/context.ts";
import { catchDivergence, DivergedError } from "../learn/divergence.ts";
import { evaluateOnTestSplit } from "../learn/evaluation/evaluate-policy.ts";
import { estimatePassRates, estimateScores } from "../learn/evaluation/results.ts";
import { getLearner } from "../learn/train-policy.ts";
import { MAX_OPTIMIZED_COUNT } from "../learn/weight-optimization/optimize-weights.ts";
import {
  type CandidateRecord,
  getIncumbent,
  type IterationRecord,
  isTrained,
  listTrainedCandidates,
  type SelectionDecision,
  type TrainedCandidate,
} from "../store/records.ts";
import type { RunDirectory } from "../store/run-directory.ts";
import { UserError } from "../util/errors.ts";
import { scaleFrameBudgets } from "./budget.ts";
import {
  analyzeCandidate,
  countEpisodesInBudget,
  createContestant,
  loadCandidate,
  trainCandidate,
  validateCandidate,
} from "./candidates.ts";
import { selectByPairedTest } from "./paired-selection.ts";
import type { Candidate, Proposer } from "./proposer.ts";
import { measureAblationLosses, pruneAndTuneProgram } from "./prune-and-tune.ts";

/** A proposer that tunes weights itself needs only a rough start. */
const START_WORK_SCALE = 0.002;
/** But it leaves a large table to TD. */
const START_TABLE_WORK_SCALE = 0.5;

const MAX_INTERIM_FRAMES = 1_000_000;
const MIN_INTERIM_EPISODES = 50;

export type Iteration = Omit<IterationRecord, "seconds">;

interface IterationOptions {
  proposer: Proposer;
  history: IterationRecord[];
  directory: RunDirectory;
  onPhase(phase: string): void;
}

export async function runFirstIteration(
  context: RunContext,
  { proposer, directory, onPhase }: IterationOptions,
): Promise<Iteration> {
  const source = directory.run.start;
  const hasLargeTable =
    countWeights(analyzeCandidate(context, source).weights) > MAX_OPTIMIZED_COUNT;
  const startScale = hasLargeTable ? START_TABLE_WORK_SCALE : START_WORK_SCALE;
  const workScale = proposer.refines ? startScale : undefined;
  const outcome = await trainCandidate(context, { source, workScale }, { onPhase });
  if (outcome.status === "invalid")
    throw new UserError(`the starting program failed in training\n${outcome.error}`);
  if (outcome.status !== "ok") throw new DivergedError(getLearner(context.settings).stepSizeFlag);
  const candidate = { id: "0.1", parent: null, origin: "the starting program", ...outcome };
  await scoreCandidate(context, candidate, true);
  return {
    index: 0,
    versions: [candidate],
    leader: candidate.id,
    verdict: { promoted: true, reason: "the start" },
    champion: candidate.id,
    notes: "",
  };
}

export async function runNextIteration(
  context: RunContext,
  { proposer, history, directory, onPhase }: IterationOptions,
): Promise<Iteration> {
  const { problem, settings } = context;
  const index = history.length;
  const incumbent = getIncumbent(history);
  // A stored fingerprint may be from another version of the algorithm.
  const idsByFingerprint = new Map(
    listTrainedCandidates(history).map(({ source, id }) => [
      computeFingerprint(analyzeCandidate(context, source)),
      id,
    ]),
  );
  // Edits of a stored incumbent inherit its exemptions.
  const isStored = !tryAnalyzing(context, incumbent.source, false);
  const visibleHistory = history.map(removeTestScores);
  onPhase("proposing");
  const proposing = proposer.propose({
    ...context,
    problem: hideTestSplit(problem),
    lab: { env: problem.env, settings },
    iteration: index,
    champion: getIncumbent(visibleHistory),
    history: visibleHistory,
    state: history[index - 1].state,
    files: directory.getIterationFiles(index),
    folder: (name) => directory.getFiles(name),
    vet: (source) => validateCandidate(context, source, idsByFingerprint),
    onStage: onPhase,
  });
  const proposal = await awaitUnlessAborted(proposing, context.runtime.signal);

  const scaleBudgets = (...programs: { source: string }[]): RunContext =>
    scaleFrameBudgets(
      context,
      incumbent.moves,
      Math.max(...programs.map(({ source }) => tryAnalyzing(context, source)?.cost ?? 0)),
    );
  const records: CandidateRecord[] = [];
  const trainAll = async (candidates: Candidate[]): Promise<void> => {
    const pending = candidates.map(async (candidate, i): Promise<CandidateRecord> => {
      const { source, origin = proposer.name } = candidate;
      const label = {
        id: `${index}.${records.length + i + 1}`,
        parent: incumbent.id,
        source,
        origin,
      };
      const program = tryAnalyzing(context, source, isStored);
      const firstId = program
        ? idsByFingerprint.getOrInsert(computeFingerprint(program), label.id)
        : label.id;
      // With initial weights, a known program is a new policy.
      if (firstId !== label.id && !candidate.weights)
        return { ...label, status: "duplicate", of: firstId };
      return {
        ...label,
        ...(await trainCandidate(scaleBudgets(candidate), candidate, {
          streamIndex: index,
          isStored,
        })),
      };
    });
    records.push(...(await Promise.all(pending)));
  };
  const { candidates } = proposal;
  onPhase(`training ${candidates.length} program${candidates.length === 1 ? "" : "s"}`);
  await trainAll(
    candidates.map((candidate) =>
      typeof candidate === "string" ? { source: candidate } : candidate,
    ),
  );
  const best = findBestCandidate(records.filter(isTrained));
  if (best && settings.refine && !proposer.refines)
    await trainAll(await pruneAndTuneProgram(scaleBudgets(best), best, index, onPhase));

  onPhase("selecting");
  const trained = records.filter(isTrained);
  const { finalist, decision } = await selectCandidate(
    scaleBudgets(incumbent, ...trained),
    incumbent,
    trained,
    index,
  );
  const state = proposal.review ? await proposal.review(records) : proposal.state;
  if (finalist) await scoreCandidate(scaleBudgets(finalist), finalist, !proposer.refines);
  return {
    index,
    versions: records,
    leader: finalist?.id ?? null,
    verdict: decision,
    champion: decision.promoted && finalist ? finalist.id : incumbent.id,
    notes: proposal.notes ?? "",
    stop: proposal.stop,
    state,
  };
}

/** Returns undefined for a program with errors, which `trainCandidate` reports. */
function tryAnalyzing(context: RunContext, source: string, isStored = true): Program | undefined {
  return catchProgramError(() => analyzeCandidate(context, source, isStored));
}

function findBestCandidate(candidates: TrainedCandidate[]): TrainedCandidate | undefined {
  return candidates.toSorted((a, b) => b.selection.mean - a.selection.mean)[0];
}

async function selectCandidate(
  context: RunContext,
  incumbent: TrainedCandidate,
  candidates: TrainedCandidate[],
  iteration: number,
): Promise<{ finalist?: TrainedCandidate; decision: SelectionDecision }> {
  const { select, raceFrames, alpha } = context.settings;
  const best = findBestCandidate(candidates);
  if (!best) return { decision: { promoted: false, reason: "nothing new to train" } };
  if (select === "newest")
    return { finalist: candidates.at(-1), decision: { promoted: true, reason: "the newest" } };
  if (select === "best") {
    const promoted = best.selection.mean > incumbent.selection.mean;
    return {
      finalist: best,
      decision: { promoted, reason: promoted ? "scored higher" : "scored no higher" },
    };
  }
  const { training, selection } = context.problem.splits;
  const { finalist, decision } = await selectByPairedTest(
    createContestant(context, incumbent, iteration),
    candidates.map((candidate) => createContestant(context, candidate, iteration)),
    {
      episodeCount: countEpisodesInBudget(raceFrames, Math.max(incumbent.moves, best.moves)),
      alpha,
      isInSample: selection !== undefined && selection === training,
    },
  );
  return { finalist: finalist?.candidate, decision };
}

async function scoreCandidate(
  context: RunContext,
  candidate: TrainedCandidate,
  measuresTerms: boolean,
): Promise<void> {
  if (measuresTerms && context.settings.refine)
    candidate.worth = await measureAblationLosses(context, candidate);
  await addTestScore(context, candidate, countInterimEpisodes(context, candidate));
}

/** Returns how many test episodes score a candidate before the run's end. Long ones would take most of a run. */
export function countInterimEpisodes(
  { settings }: RunContext,
  { moves }: TrainedCandidate,
): number {
  return Math.min(
    settings.evalEpisodes,
    Math.max(MIN_INTERIM_EPISODES, Math.ceil(MAX_INTERIM_FRAMES / moves)),
  );
}

export async function addTestScore(
  context: RunContext,
  candidate: TrainedCandidate,
  minEpisodeCount: number,
): Promise<void> {
  const { problem, settings } = context;
  if (minEpisodeCount === 0) return;
  const policy = await loadCandidate(context, candidate);
  const results = await catchDivergence(() =>
    evaluateOnTestSplit(context, policy, { minEpisodeCount }),
  );
  Object.assign(candidate, results && estimateScores(results));
  if (problem.env.trials && isWinnable(problem.env.source))
    candidate.passes = results && estimatePassRates(results, settings.attempts);
}

function removeTestScores(record: IterationRecord): IterationRecord {
  const versions = record.versions.map((candidate) =>
    isTrained(candidate)
      ? { ...candidate, score: undefined, metric: undefined, passes: undefined }
      : candidate,
  );
  return { ...record, versions };
}

/** A user's proposer may ignore the signal, and must not outlast the time limit. */
async function awaitUnlessAborted<T>(
  work: T | Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  using _ = signal && addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([work, aborted.promise]);
}
