// The built-in search. It decides what each iteration does and may spend, and when to stop. round.ts has
// the usual iteration.

import { ProgramError } from "../../dsl/diagnostics.ts";
import { measureFramesPerUnit } from "../../learn/budget.ts";
import type { ModuleExtras, RunContext } from "../../learn/context.ts";
import { OPTIMIZATION_WORK } from "../../learn/train-policy.ts";
import { estimateSelectionFrames } from "../../loop/budget.ts";
import { loadCandidate } from "../../loop/candidates.ts";
import type { Candidate, Proposal, ProposalContext, Proposer } from "../../loop/proposer.ts";
import type { TrainedCandidate } from "../../store/records.ts";
import { SeededRandom } from "../../util/random.ts";
import { RoundBudget, SHARES } from "./budget.ts";
import { checkNamedSettings, createDraft, DraftEditor } from "./draft.ts";
import { isFewReals } from "./grammar/grammar.ts";
import { computeStageWork, createLinearDraft } from "./linear-policy.ts";
import { type RoundResult, runRound } from "./round.ts";
import { getCollectorExtras } from "./screening/dataset.ts";
import { findDraft, readState, type SearchState, selectParent } from "./state.ts";
import { areEpisodesOpen, selectStrategy } from "./strategy.ts";
import { listTablePrograms, TABLE_ORIGIN } from "./tables.ts";

/** The first round's fraction of the budget, and its growth from round to round. */
const INITIAL_FRACTION = 0.014;
const GROWTH = 1.55;
const MAX_FRACTION = 0.11;
/** The fraction that is kept for the last optimisation of the weights. */
const FINAL_FRACTION = 0.1;
/** What a round's compiling, enumerating and regression cost. */
const OVERHEAD_WORK = 8;
/** Long episodes that end by themselves are so noisy that they get a larger budget. */
const LONG_EPISODE_LENGTH = 200;
const LONG_EPISODE_FACTOR = 2.5;
/** The loop optimises a round's result further only if its share holds this much work, and this many episodes. */
const MIN_TRAINING_WORK = 1;
const MIN_TRAINING_EPISODES = 3000;
const MAX_FAILURE_COUNT = 4;
/** Tables are offered once: after the first failure, or else in this round. */
const TABLE_ROUND = 4;
const TABLE_WORK_SCALE = 0.3;
/** About what TD spends on one. */
const TABLE_WORK = 10;

export const searchProposer: Proposer = {
  name: "search",
  refines: true,
  converges: true,
  checkSettings: checkNamedSettings,
  getModuleExtras,
  propose,
};

interface Progress {
  state: SearchState;
  parent: TrainedCandidate;
  totalWork: number;
  /** The parent's frames in a unit of work. */
  frameRate: number;
}

function getModuleExtras(context: RunContext, start: string): ModuleExtras | undefined {
  const editor = new DraftEditor(context, createDraft(start), false);
  // The extras would keep a replay from resampling, and make a linear policy simulate its successors.
  if (context.settings.td === "replay" || isFewReals(editor.inputs)) return undefined;
  return getCollectorExtras(editor);
}

async function propose(context: ProposalContext): Promise<Proposal> {
  const { settings, problem } = context;
  const state = readState(context);
  const parent = selectParent(context, state);
  const episodes = { meanLength: parent.moves, moveLimit: problem.env.schema.moveLimit };
  state.hasLongEpisodes ||= parent.moves > LONG_EPISODE_LENGTH && areEpisodesOpen(episodes);
  const totalWork = settings.searchWork * (state.hasLongEpisodes ? LONG_EPISODE_FACTOR : 1);
  const frameRate = await measureFramesPerUnit(context, await loadCandidate(context, parent));
  const progress = { state, parent, totalWork, frameRate };
  state.spentWork += estimateSelectionFrames(context, parent.moves) / frameRate;
  const linearStage = proposeLinearStage(context, progress);
  if (linearStage) return linearStage;

  state.spentWork += OVERHEAD_WORK;
  const availableWork = (1 - FINAL_FRACTION) * totalWork - state.spentWork;
  const plannedWork =
    Math.min(MAX_FRACTION, INITIAL_FRACTION * GROWTH ** state.roundCount) * totalWork;
  if (state.failureCount >= MAX_FAILURE_COUNT)
    return proposeFinalTuning(context, progress, "converged");
  if (state.roundCount > 0 && availableWork < plannedWork / 2)
    return proposeFinalTuning(context, progress, `spent its budget of ${totalWork} units of work`);
  const work = Math.max(plannedWork / 2, Math.min(plannedWork, availableWork));
  return proposeRound(context, progress, new RoundBudget(context, work));
}

/** Returns undefined unless the search is to begin with a linear policy, or to go on training it. */
function proposeLinearStage(
  context: ProposalContext,
  { state, parent, totalWork, frameRate }: Progress,
): Proposal | undefined {
  const { iteration, settings } = context;
  const stage = state.linearStageCount;
  if (stage !== iteration - 1) return undefined;
  const isFirst = stage === 0;
  const work = computeStageWork(state, { totalWork, frameRate });
  if (work === undefined || (isFirst && parent.size.weights > 0)) return undefined;
  const editor = new DraftEditor(context, findDraft(state, parent), false);
  const draft = isFirst ? createLinearDraft(editor, settings.maxTerms) : state.drafts.at(-1);
  if (!draft) return undefined;
  const candidate = {
    source: draft.source,
    weights: isFirst ? undefined : parent.weights,
    origin: isFirst ? "a linear policy" : "tuned again",
    workScale: work / OPTIMIZATION_WORK,
  };
  const changes = {
    drafts: [draft],
    linearStageCount: stage + 1,
    spentWork: state.spentWork + work,
  };
  return { candidates: [candidate], state: { ...state, ...changes } };
}

function proposeFinalTuning(
  { champion }: ProposalContext,
  { state, parent, totalWork }: Progress,
  stop: string,
): Proposal {
  const finalWork = FINAL_FRACTION * totalWork;
  const work = Math.min(2 * finalWork, Math.max(totalWork - state.spentWork, finalWork));
  const { source, weights } = champion.origin === TABLE_ORIGIN ? champion : parent;
  const candidate = { source, weights, origin: "tuned again", workScale: work / OPTIMIZATION_WORK };
  return { candidates: [candidate], stop };
}

async function proposeRound(
  context: ProposalContext,
  { state, parent, frameRate }: Progress,
  budget: RoundBudget,
): Promise<Proposal> {
  const { champion, iteration, settings, problem, onStage } = context;
  const { schema } = problem.env;
  // Failures to improve a linear policy say nothing about terms.
  if (state.roundCount++ === 0) state.failureCount = 0;
  context.runtime.executor.warmCompiler?.();
  const tryRound = (): Promise<RoundResult | undefined> => {
    const editor = new DraftEditor(context, findDraft(state, parent), state.guardsIndices);
    const strategy = selectStrategy({
      ...state,
      meanLength: parent.moves,
      moveLimit: schema.moveLimit,
      isAboveRandom: parent.selection.mean > (state.randomScore ?? -Infinity),
    });
    const random = new SeededRandom(settings.seed, iteration);
    const options = { editor, parent, budget, memory: state.memory, path: [iteration], random };
    return runRound(context, { ...options, ...strategy }, onStage);
  };
  const result = await tryRound().catch((error) => {
    if (!(error instanceof ProgramError) || state.guardsIndices) throw error;
    state.guardsIndices = true;
    return tryRound();
  });
  if (!result) return { candidates: [], stop: "found no state with a choice of actions" };

  const { draft, weights, origin, notes, randomScore, memory, meanLength } = result;
  const share = SHARES.training * budget.work;
  const minShare = Math.max(MIN_TRAINING_WORK, (MIN_TRAINING_EPISODES * meanLength) / frameRate);
  const trainingWork = share < minShare ? 0 : share;
  const candidates: Candidate[] = [
    { source: draft.source, weights, origin, workScale: trainingWork / OPTIMIZATION_WORK },
  ];
  if (!state.hasTriedTables && (state.failureCount > 0 || state.roundCount >= TABLE_ROUND)) {
    state.hasTriedTables = true;
    const { inputs } = new DraftEditor(context, draft, state.guardsIndices);
    // A table would replace the terms that must stay.
    for (const source of settings.freezeTerms ? [] : listTablePrograms(inputs, schema))
      candidates.push({ source, origin: TABLE_ORIGIN, workScale: TABLE_WORK_SCALE });
    state.spentWork += (candidates.length - 1) * TABLE_WORK;
  }
  state.drafts = [findDraft(state, champion), draft];
  state.spentWork += budget.spentWork + trainingWork;
  return { candidates, notes, state: { ...state, randomScore, memory } };
}
