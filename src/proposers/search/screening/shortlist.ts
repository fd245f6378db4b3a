// A round's screening: enumerates terms, grows the best in waves, and selects those worth playing.

import type { RunContext } from "../../../learn/context.ts";
import type { ExpressionBuilder } from "../grammar/builder.ts";
import { enumerateExpressions } from "../grammar/enumerate.ts";
import { type Expression, listSubexpressions } from "../grammar/expression.ts";
import { Grammar } from "../grammar/grammar.ts";
import { listMirrorImages } from "../grammar/mirror.ts";
import { Mutator } from "../grammar/mutate.ts";
import { sampleSpatialTerms } from "../grammar/spatial-terms.ts";
import { listConstantAtoms } from "./constant-atoms.ts";
import { collectDataset, type Dataset, type DatasetOptions } from "./dataset.ts";
import { compileInterpreter, Interpreter } from "./interpreter.ts";
import { computeLabels } from "./labels.ts";
import { loadParent, type Parent } from "./parent.ts";
import {
  type Column,
  isExempt,
  listColumns,
  listExpressions,
  Regression,
  type Term,
} from "./regression.ts";
import { Screener } from "./screener.ts";
import { type Single, selectSingles } from "./singles.ts";
import { restoreTermMemory, storeTermMemory, type TermMemory } from "./term-memory.ts";
import { ENUMERATED_FRACTION, isScalarNumber, screenInWaves } from "./waves.ts";

/** Terms that together explain `label`. */
export interface Subset {
  terms: Term[];
  label: Column;
  /** Its order among those of its label. */
  rank: number;
}

export interface ShortlistOptions extends DatasetOptions {
  memory?: TermMemory;
  /** True to select `wideTerms`. */
  isWide: boolean;
}

export interface Shortlist extends Parent {
  memory: TermMemory;
  dataset: Dataset;
  regression: Regression;
  labels: Column[];
  /** The best terms by screening. */
  finalists: Term[];
  subsets: Subset[];
  singles: Single[];
  /** Small terms to tune all at once, beside the parent's. */
  wideTerms: Term[];
  screenedCount: number;
}

/** The finalists that are ranked beside the parent. */
const LEADER_COUNT = 40;
const MIRRORED_COUNT = 5;
const WIDE = { termCount: 12, maxSize: 4, poolSize: 70 };
/** Generating candidates costs more than screening them in a small round, which so has fewer. */
const CANDIDATES_PER_UNIT = 2000;

function selectSubsets(
  regression: Regression,
  parent: Term[],
  finalists: Term[],
  label: Column,
  maxTerms: number,
  control: Column,
): Term[][] {
  const frozen = parent.filter(isExempt);
  const candidates = [...parent, ...finalists];
  const countWith = (added: number): number =>
    Math.min(Math.max(maxTerms, parent.length), parent.length + added);
  const controlTerm = { columns: [control], size: 0, isFrozen: true };
  const extended = regression.extend([controlTerm, ...parent], finalists, label, 1 + countWith(3));
  const fresh = regression.extend(frozen, candidates, label, countWith(4));
  const subsets = [
    extended,
    regression.exchange(fresh, candidates, label),
    regression.exchange(extended, candidates, label),
    extended.slice(0, 1 + countWith(2)),
  ];
  return subsets.map((terms) => terms.filter((term) => term !== controlTerm));
}

/** Returns subsets that add to `parent` one of the first `leaders` with a mirror image, and that image. */
async function selectMirroredSubsets(
  {
    screener,
    regression,
    builder,
  }: { screener: Screener; regression: Regression; builder: ExpressionBuilder },
  { parent, leaders, labels }: { parent: Term[]; leaders: Term[]; labels: Column[] },
): Promise<Subset[]> {
  const pairs = leaders
    .flatMap((leader) =>
      listMirrorImages(builder, leader.expression as Expression).map((image) => ({
        leader,
        image,
      })),
    )
    .filter(({ image }) => !listExpressions(parent).includes(image))
    .slice(0, MIRRORED_COUNT);
  const images = await screener.loadTerms(pairs.map(({ image }) => image));
  return pairs.flatMap(({ leader, image }) => {
    const term = images.find(({ expression }) => expression === image);
    const gains = labels.map((label) => regression.measureGains(parent, [leader], label)[0]);
    const label = labels[gains.indexOf(Math.max(...gains))];
    return term ? { terms: [...parent, leader, term], label, rank: 1 } : [];
  });
}

/** Returns small terms that together explain the labels. They do not depend on the parent's, which they may replace. */
async function selectWideTerms(
  screener: Screener,
  regression: Regression,
  parent: Term[],
  labels: Column[],
): Promise<Term[]> {
  const small = screener.screened.filter(({ expression }) => expression.size <= WIDE.maxSize);
  const pool = await screener.loadTerms(screener.listBest(WIDE.poolSize, 0.98, small));
  const selected = labels.reduce(
    (terms, label, i) =>
      regression.extend(terms, pool, label, ((i + 1) * WIDE.termCount) / labels.length),
    [] as Term[],
  );
  return selected.filter(({ expression }) =>
    parent.every((term) => term.expression !== expression),
  );
}

/** Returns undefined if no state has a choice of actions. */
export async function createShortlist(
  context: RunContext,
  options: ShortlistOptions,
  onStage: (stage: string) => void,
): Promise<Shortlist | undefined> {
  const { editor, budget, random, maxTermSize: maxSize } = options;
  const { candidates, ranking, maxTerms } = context.settings;
  const candidateCount = Math.min(candidates, Math.ceil(CANDIDATES_PER_UNIT * budget.work));
  onStage("collecting samples");
  const [dataset, compiled] = await Promise.all([
    collectDataset(context, options),
    compileInterpreter(context),
  ]);
  if (dataset.sampleCount === 0) return undefined;

  onStage("screening features");
  const interpreter = new Interpreter(context, compiled, dataset, options.parent.moves);
  const grammar = new Grammar(
    editor.builder,
    editor.inputs,
    context.problem.env.schema.lookahead !== "none",
  );
  grammar.removeAtoms(await listConstantAtoms(interpreter, grammar));
  const enumeratedCount = Math.ceil(ENUMERATED_FRACTION * candidateCount);
  const { terms: enumerated, levels } = enumerateExpressions(
    grammar,
    random,
    enumeratedCount,
    maxSize,
  );
  const scalars = levels.flat().filter(isScalarNumber);
  const clock = grammar.atoms.filter(({ input }) => input?.source === "movesLeft");
  const labels = await computeLabels(interpreter, [
    ...clock,
    ...scalars.filter((each) => !each.dependsOnAction),
  ]);
  const { parent, remainder } = await loadParent(context, interpreter, grammar, options);
  // A term that only rescales the parent's values changes no choice, so it must not get credit for that.
  const control = { values: dataset.center(dataset.gaps.slice()) };
  const controls = [...(remainder ? [{ values: remainder }] : []), control];
  const parentColumns = [...listColumns(parent.terms), ...controls];
  const screener = new Screener(interpreter, grammar, parentColumns, labels, random);
  const mutator = new Mutator(grammar, random, {
    levels,
    distributions: screener.distributions,
    maxSize,
  });
  const parentExpressions = listExpressions(parent.terms);
  interpreter.costModel.reusableTerms = parentExpressions;
  const earlier = restoreTermMemory(editor.builder, options.memory);
  await screener.measureDistributions(listSubexpressions(parentExpressions).filter(isScalarNumber));
  const edits = parent.terms
    .flatMap((replaces) =>
      (replaces.expression ? mutator.listSmallEdits(replaces.expression) : []).map(
        (expression) => ({ expression, replaces }),
      ),
    )
    .filter(({ expression }) => interpreter.costModel.getPenalizedSize(expression) < Infinity);
  const firstWave = new Set([
    ...edits.map(({ expression }) => expression),
    ...earlier.leaders,
    ...earlier.sampled,
    ...sampleSpatialTerms(grammar, random),
    ...enumerated.slice(0, enumeratedCount),
  ]);
  const regression = new Regression();
  const isScreened = ranking === "screen" && labels.length > 0;
  const baseline = [...parent.terms, ...controls.map((column) => ({ columns: [column], size: 0 }))];
  const finalists = await screenInWaves([...firstWave], {
    ...{ screener, regression, labels, baseline, scalars, candidateCount, random },
    mutator: isScreened ? mutator : undefined,
    work: budget.screeningWork,
  });
  budget.spentWork += screener.spentWork;

  const leaders = isScreened ? regression.rank(baseline, finalists, labels, LEADER_COUNT) : [];
  const subsets = (isScreened ? labels : []).flatMap((label) =>
    selectSubsets(regression, parent.terms, finalists, label, maxTerms, control).map(
      (terms, rank) => ({ terms, label, rank }),
    ),
  );
  if (parent.terms.length + 2 <= maxTerms)
    subsets.push(
      ...(await selectMirroredSubsets(
        { screener, regression, builder: editor.builder },
        { parent: parent.terms, leaders, labels },
      )),
    );
  const { singles, sampled } = await selectSingles(screener, {
    earlierSampled: earlier.sampled,
    leaders,
    parent: parent.terms,
    edits,
    isScreened,
    isUniform: ranking === "random",
    random,
  });
  return {
    dataset,
    regression,
    labels,
    parent,
    remainder,
    finalists,
    subsets,
    singles,
    wideTerms:
      options.isWide && isScreened
        ? await selectWideTerms(screener, regression, parent.terms, labels)
        : [],
    memory: storeTermMemory({
      leaders: listExpressions([...finalists.slice(0, LEADER_COUNT / 2), ...leaders]),
      sampled: [...sampled, ...earlier.sampled],
    }),
    screenedCount: screener.seen.size,
  };
}
