// The basic terms about space: paths and patterns on a grid, and what is around a point. Each has three operands or
// more, so a sample of all expressions of its size seldom includes it.

import type { SeededRandom } from "../../../util/random.ts";
import {
  DIRECTIONS,
  type Expression,
  listSubexpressions,
  NEIGHBORHOODS,
  type Operator,
} from "./expression.ts";
import { type Grammar, removeUndefined } from "./grammar.ts";
import { isOnGrid, isOnList } from "./types.ts";

const MAX_TERM_COUNT = 120;
const SIDES = ["right", "below", "left", "above"];
/** Each operator with the names of its NEIGHBORHOODS. */
const PATTERN_RELATIONS: [Operator, string[]][] = [
  ["anyNeighbor", [...SIDES, "adjacent"]],
  ["allNeighbors", ["beside", "above and below"]],
  ["scan", SIDES],
];

function isGridCondition(atom: Expression): boolean {
  return isOnGrid(atom) && atom.kind === "condition";
}

function isMask({ operator }: Expression): boolean {
  return operator === "same" || operator === "occupied";
}

/** Returns the terms on `distances`: the size of the region, what is outside it, and the way to each point. */
function listRegionTerms(
  grammar: Grammar,
  distances: Expression,
  points: Expression[],
): (Expression | undefined)[] {
  const [passable, sources] = distances.args;
  const isUnreachable = grammar.build("less", distances, 0);
  return [
    grammar.build("sum", isUnreachable),
    grammar.build("sum", grammar.build("and", passable, isUnreachable)),
    ...points
      .filter((point) => !sources.args.includes(point))
      .flatMap((point) =>
        [distances, isUnreachable].map((grid) => {
          const value = grammar.build("at", grid, point);
          return point.domain ? grammar.build("sum", value) : value;
        }),
      ),
  ];
}

/** Returns the atoms that read nothing from before the move: its points, their cells, and each kind of cell. */
function listCurrentAtoms(grammar: Grammar): Record<"points" | "masks" | "kinds", Expression[]> {
  const atoms = grammar.atoms.filter((atom) =>
    listSubexpressions([atom]).every(({ input }) => !input?.source.startsWith("before.")),
  );
  const conditions = atoms.filter(isGridCondition);
  const kinds = conditions
    .filter((condition) => !isMask(condition))
    .flatMap((condition) => [condition, grammar.build("not", condition)]);
  return {
    points: atoms.filter(({ kind }) => kind === "point"),
    masks: conditions.filter(isMask),
    kinds: removeUndefined(kinds),
  };
}

/** Returns the terms on the walking distances from each point or list of points, through each kind of cell. */
function listPathTerms(grammar: Grammar): (Expression | undefined)[] {
  const { points, masks, kinds } = listCurrentAtoms(grammar);
  const distances = masks.flatMap((sources) =>
    kinds.map((passable) => grammar.build("distances", passable, sources)),
  );
  return removeUndefined(distances).flatMap((each) => listRegionTerms(grammar, each, points));
}

/** Returns the counts of the cells of one kind that have another kind nearby, and of the rows with such a cell. */
function listPatternTerms(grammar: Grammar): (Expression | undefined)[] {
  const { masks, kinds } = listCurrentAtoms(grammar);
  const surroundings = kinds.flatMap((kind) =>
    PATTERN_RELATIONS.flatMap(([operator, names]) =>
      names.map((name) =>
        grammar.builder.build(
          operator,
          [kind],
          NEIGHBORHOODS.findIndex((each) => each.name === name),
        ),
      ),
    ),
  );
  return [...kinds, ...masks]
    .flatMap((cells) => surroundings.map((each) => grammar.build("and", cells, each)))
    .flatMap((pattern) => [grammar.build("sum", pattern), grammar.build("countRows", pattern)]);
}

/** Returns the terms on the cells around each point that an action moves: their kinds, and the items on them. */
function listWindowTerms(grammar: Grammar): (Expression | undefined)[] {
  const points = grammar.atoms.filter(({ kind }) => kind === "point");
  const conditions = grammar.atoms.filter((atom) => isGridCondition(atom) && !isMask(atom));
  const cells = points
    .filter(({ domain, dependsOnAction, isInteger }) => !domain && dependsOnAction && isInteger)
    .flatMap((point) => DIRECTIONS.map((direction) => grammar.shiftPoint(point, direction)));
  return cells.flatMap((cell) => [
    ...conditions.map((condition) => grammar.build("at", condition, cell)),
    ...points
      .filter(isOnList)
      .map((items) => grammar.build("sum", grammar.build("same", items, cell))),
  ]);
}

/** Returns up to MAX_TERM_COUNT of each family. */
export function sampleSpatialTerms(grammar: Grammar, random: SeededRandom): Expression[] {
  return [listPathTerms, listPatternTerms, listWindowTerms].flatMap((listTerms) => {
    const terms = removeUndefined(listTerms(grammar).map((each) => each && grammar.toTerm(each)));
    return random.shuffle(terms).slice(0, MAX_TERM_COUNT);
  });
}
