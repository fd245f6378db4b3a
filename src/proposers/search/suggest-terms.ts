// Screens the grammar for another proposer, such as a model. Nothing is played but the rollouts.

import type { ProposalContext } from "../../loop/proposer.ts";
import { SeededRandom } from "../../util/random.ts";
import { RoundBudget } from "./budget.ts";
import { createDraft, DraftEditor } from "./draft.ts";
import type { Expression } from "./grammar/expression.ts";
import { createShortlist } from "./screening/shortlist.ts";
import { selectStrategy } from "./strategy.ts";

export interface TermSuggestion {
  /** The consts to add, with a comment, and the term as a `return` of its own. */
  source: string;
  /** The sign that its weight should have, unless it has one for each action. */
  sign: number;
  /** Its t statistic beside the incumbent's terms. */
  significance: number;
}

/** Its fraction of `searchWork`. */
const WORK_FRACTION = 0.05;

/** Returns up to `count` terms that together explain most of what the incumbent misses. They may read its consts. */
export async function suggestTerms(context: ProposalContext, count = 4): Promise<TermSuggestion[]> {
  const { champion: parent, iteration, settings, onStage } = context;
  const editor = new DraftEditor(context, createDraft(parent.source), true);
  const episodes = { meanLength: parent.moves, moveLimit: context.problem.env.schema.moveLimit };
  const shortlist = await createShortlist(
    context,
    {
      ...selectStrategy({ ...episodes, roundCount: 1, failureCount: 0, isAboveRandom: true }),
      ...{ editor, parent, path: [iteration] },
      budget: new RoundBudget(context, WORK_FRACTION * settings.searchWork),
      random: new SeededRandom(settings.seed, iteration),
    },
    onStage,
  );
  const [label] = shortlist?.labels ?? [];
  if (!shortlist || !label) return [];
  const { regression, finalists } = shortlist;
  const { terms } = shortlist.parent;
  const selected = regression.extend(terms, finalists, label, terms.length + count);
  return selected.slice(terms.length).map((term, i) => {
    const others = selected.slice(0, terms.length + i);
    const columns = [...others, term].flatMap((each) => each.columns);
    return {
      source: editor.writeAddition(term.expression as Expression),
      sign:
        term.columns.length === 1
          ? Math.sign(regression.fit(columns, label)[columns.length - 1])
          : 0,
      significance: Math.sqrt(regression.measureGains(others, [term], label)[0]),
    };
  });
}
