// Screens terms in waves, as in matching pursuit. After each wave its best terms join the regression, so
// the next one, which is grown from them, gets credit only for what they do not explain.

import type { SeededRandom } from "../../../util/random.ts";
import { type Expression, listSubexpressions } from "../grammar/expression.ts";
import type { Mutator } from "../grammar/mutate.ts";
import {
  type Column,
  listColumns,
  listExpressions,
  type Regression,
  type Term,
} from "./regression.ts";
import type { Screener } from "./screener.ts";

/** The fraction of the candidates and of the work in the enumerated wave. */
export const ENUMERATED_FRACTION = 0.4;
/**
 * The same for each grown wave, and the most of it that is small edits of its origins. The rest are random
 * mutations. The last waves only edit, so that a term found late is still simplified or mirrored.
 */
const GROWN_WAVES = [
  { fraction: 0.16, editFraction: 0.35 },
  { fraction: 0.16, editFraction: 0.35 },
  { fraction: 0.16, editFraction: 0.35 },
  { fraction: 0.06, editFraction: 1 },
  { fraction: 0.06, editFraction: 1 },
];
/** The terms of a wave that are evaluated on all samples. */
const FINALIST_COUNTS = { enumerated: 70, grown: 24 };
/** A wave grows from the selected terms, the parent's, the best beside the parent's alone, other finalists, and small scalars. */
const ORIGIN_COUNTS = { leaders: 6, finalists: 20, scalars: 10 };

interface WaveOptions {
  screener: Screener;
  /** Absent if no wave is to be grown. */
  mutator?: Mutator;
  regression: Regression;
  labels: Column[];
  /** The parent's terms, and other columns that no new term should get credit for. */
  baseline: Term[];
  /** In order of size. */
  scalars: Expression[];
  candidateCount: number;
  work: number;
  random: SeededRandom;
}

export function isScalarNumber({ domain, kind, operator }: Expression): boolean {
  return !domain && kind === "number" && operator !== "constant" && operator !== "byAction";
}

/** Returns the best terms of all waves. Those that joined the regression are first. */
export async function screenInWaves(
  enumerated: Expression[],
  options: WaveOptions,
): Promise<Term[]> {
  const { screener, mutator, regression, labels, baseline, candidateCount, work, random } = options;
  const finalists = new Set<Term>();
  let selected: Term[] = [];
  const screenWave = async (wave: Expression[], fraction: number, count: number): Promise<void> => {
    const screened = await screener.screen(wave, fraction * work, listColumns(selected));
    for (const term of await screener.loadTerms(screener.listBest(count, 0.98, screened)))
      finalists.add(term);
    for (const label of labels) {
      const terms = [...baseline, ...selected];
      selected = regression
        .extend(terms, [...finalists], label, terms.length + 1)
        .slice(baseline.length);
    }
  };
  await screenWave(enumerated, ENUMERATED_FRACTION, FINALIST_COUNTS.enumerated);
  for (const { fraction, editFraction } of GROWN_WAVES) {
    if (!mutator) break;
    const others = regression.rank(
      [...baseline, ...selected],
      [...finalists],
      labels,
      ORIGIN_COUNTS.finalists,
    );
    const leaders = regression.rank(baseline, [...finalists], labels, ORIGIN_COUNTS.leaders);
    const best = random.shuffle([...new Set([...selected, ...leaders, ...baseline])]);
    const origins = [
      ...listExpressions([...best, ...others]),
      ...random
        .shuffle(options.scalars.slice(0, 4 * ORIGIN_COUNTS.scalars))
        .slice(0, ORIGIN_COUNTS.scalars),
    ];
    await screener.measureDistributions(listSubexpressions(origins).filter(isScalarNumber));
    const count = fraction * candidateCount;
    const edits = origins
      .values()
      .flatMap((origin) => mutator.listSmallEdits(origin))
      .filter((edit) => !screener.seen.has(edit))
      .take(editFraction * count)
      .toArray();
    const mutations =
      editFraction < 1 ? mutator.growTerms(origins, count - edits.length, screener.seen) : [];
    const wave = [...new Set([...edits, ...mutations])];
    await screenWave(wave, fraction, FINALIST_COUNTS.grown);
  }
  return [...new Set([...selected, ...finalists])];
}
