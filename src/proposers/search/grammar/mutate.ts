// Grows new terms from good ones: by one more operation, by replacing or removing a part, or by joining two.

import type { SeededRandom } from "../../../util/random.ts";
import {
  DIRECTIONS,
  type Domain,
  type Expression,
  getFactor,
  listSubexpressions,
  NEIGHBORHOODS,
} from "./expression.ts";
import { type Grammar, type Production, removeUndefined } from "./grammar.ts";
import { listMirrorImages } from "./mirror.ts";
import { PartLibrary } from "./part-library.ts";
import { getRefinementPenalty, MAX_REFINEMENT_COUNT } from "./refinements.ts";

/** A larger term is too hard to read. */
export const MAX_TERM_SIZE = 11;
/** Sampling stops after this many attempts for each term asked for. */
const ATTEMPTS_PER_TERM = 6;
/** The probabilities that a mutation changes a list or grid if the term has one, and that it combines that with a scalar. */
const ARRAY_RATE = 0.75;
const SCALAR_PARTNER_RATE = 0.15;
/** The probabilities that a partner is a part of a good term, and that a combination is transformed too. */
const LIBRARY_RATE = 0.8;
const SECOND_STEP_RATE = 0.25;

export interface Distribution {
  mean: number;
  deviation: number;
}

interface MutatorOptions {
  /** The expressions to combine terms with, by size. */
  levels: Expression[][];
  /** They give thresholds their positions. */
  distributions: ReadonlyMap<Expression, Distribution>;
  maxSize: number;
}

/** Rounds to the first digit of `scale`. */
function roundToScale(value: number, scale: number): number {
  const step = 10 ** Math.floor(Math.log10(scale));
  return Number((Math.round(value / step) * step).toPrecision(6));
}

export class Mutator {
  readonly #grammar: Grammar;
  readonly #random: SeededRandom;
  readonly #levels: Map<Domain | undefined, Expression[]>[];
  readonly #distributions: ReadonlyMap<Expression, Distribution>;
  readonly #maxSize: number;

  constructor(
    grammar: Grammar,
    random: SeededRandom,
    { levels, distributions, maxSize }: MutatorOptions,
  ) {
    this.#grammar = grammar;
    this.#random = random;
    this.#levels = levels.map((level) => Map.groupBy(level, ({ domain }) => domain));
    this.#distributions = distributions;
    this.#maxSize = maxSize;
  }

  /** Returns up to `count` terms that are not in `excluded`. Earlier parents are used more. */
  growTerms(parents: Expression[], count: number, excluded: ReadonlySet<Expression>): Expression[] {
    const random = this.#random;
    const library = new PartLibrary(parents, this.#grammar.atoms, random);
    const terms = new Set<Expression>();
    for (
      let i = 0;
      parents.length > 0 && i < ATTEMPTS_PER_TERM * count && terms.size < count;
      i++
    ) {
      const parent = getFactor(parents[Math.floor(random.uniform() ** 2 * parents.length)]);
      const term = this.#toTerm(this.#mutate(parent, library));
      if (
        term &&
        !excluded.has(term) &&
        random.uniform() < 2 ** (1 - getRefinementPenalty(term) / 2)
      )
        terms.add(term);
    }
    return [...terms];
  }

  /** Returns the terms that mirror `term`, differ from it in one constant, direction or field's time, or lack one operation. */
  listSmallEdits(term: Expression): Expression[] {
    const { builder } = this.#grammar;
    const edits = listSubexpressions([term]).flatMap((part) =>
      [...part.args, ...this.#listVariations(part)].map((other) =>
        this.#toTerm(builder.replace(term, new Map([[part, other]]))),
      ),
    );
    const images = [...this.#grammar.listTimeShifts(term), ...listMirrorImages(builder, term)];
    edits.unshift(...images.map((image) => this.#toTerm(image)));
    return [...new Set(removeUndefined(edits))].filter((edit) => edit !== term);
  }

  #toTerm(expression: Expression | undefined): Expression | undefined {
    return expression &&
      expression.size <= this.#maxSize &&
      expression.refinementCount <= MAX_REFINEMENT_COUNT &&
      !this.#grammar.hasConstantAtom(expression)
      ? this.#grammar.toTerm(expression)
      : undefined;
  }

  #pick(expressions: (Expression | undefined)[]): Expression | undefined {
    return this.#random.pick(removeUndefined(expressions));
  }

  /** Applies a random one of the `productions` that are valid. */
  #applyAny(productions: Production[]): Expression | undefined {
    for (const production of this.#random.shuffle(productions)) {
      const result = this.#grammar.apply(production);
      if (result) return result;
    }
    return undefined;
  }

  /** Returns a part of a good term, or else a small expression, that can meet `part`. */
  #pickPartner(part: Expression, library: PartLibrary): Expression {
    const random = this.#random;
    const domain = random.uniform() < SCALAR_PARTNER_RATE ? undefined : part.domain;
    if (random.uniform() < LIBRARY_RATE) return library.pickPart(domain) ?? part;
    const level = this.#levels[random.uniform() < 0.6 ? 2 : 3].get(domain) ?? [];
    return level[Math.floor(random.uniform() ** 2 * level.length)] ?? part;
  }

  #mutate(parent: Expression, library: PartLibrary): Expression | undefined {
    const grammar = this.#grammar;
    const random = this.#random;
    const parts = listSubexpressions([parent]).filter(({ operator }) => operator !== "constant");
    const arrays = parts.filter(({ domain }) => domain);
    const part =
      random.pick(arrays.length > 0 && random.uniform() < ARRAY_RATE ? arrays : parts) ?? parent;
    const transform = (x: Expression): Expression | undefined => {
      const production = library.pickOperation(grammar.listTransforms(x));
      return production && grammar.apply(production);
    };
    const combine = (x: Expression): Expression | undefined => {
      const result = this.#applyAny(grammar.listCombinations(x, this.#pickPartner(x, library)));
      return result && random.uniform() < SECOND_STEP_RATE ? transform(result) : result;
    };
    const extend = (x: Expression): Expression | undefined => {
      const draw = random.uniform();
      return draw < 0.15
        ? this.#pick(this.#listThresholds(x))
        : draw < 0.35
          ? transform(x)
          : combine(x);
    };
    const project = (x: Expression | undefined): Expression | undefined => {
      let result = x;
      for (let i = 0; i < 4 && result?.domain; i++)
        result = library.pickOperation(grammar.listProjections(result));
      return result;
    };
    const replace = (x: Expression | undefined): Expression | undefined =>
      x && grammar.builder.replace(parent, new Map([[part, x]]));
    const draw = random.uniform();
    if (draw < 0.15) return parent.size < this.#maxSize ? project(extend(parent)) : undefined;
    if (draw < 0.2) return project(part.domain ? part : extend(part));
    if (draw < 0.4) return project(extend(part));
    if (draw < 0.7) return replace(extend(part));
    if (draw < 0.82) return replace(combine(this.#pickPartner(part, library)));
    if (draw < 0.92) return replace(this.#pickPartner(part, library));
    return replace(this.#pick([...part.args, ...this.#listVariations(part)]));
  }

  #listThresholds(x: Expression): (Expression | undefined)[] {
    if (x.kind !== "number") return [];
    const grammar = this.#grammar;
    const { mean, deviation } = this.#distributions.get(x) ?? {
      mean: Math.max(x.min, 0) + 2,
      deviation: 2,
    };
    if (!(deviation > 0) || !(x.isInteger || this.#distributions.has(x))) return [];
    const position = mean + this.#random.normal() * deviation;
    const threshold = roundToScale(position, Math.max(deviation / 2, Number(x.isInteger)));
    return [
      ...(["less", "min", "max"] as const).map((operator) => grammar.build(operator, x, threshold)),
      grammar.build("abs", grammar.build("subtract", x, threshold)),
      grammar.build("subtract", x, threshold),
    ];
  }

  /** Returns `part` with another constant, direction or similar operator. */
  #listVariations(part: Expression): Expression[] {
    const { builder } = this.#grammar;
    const { operator, args, parameter } = part;
    const variations = [builder.build("not", [part])];
    const constantIndex = args.findIndex((arg) => arg.operator === "constant");
    if (constantIndex >= 0 && args.length === 2) {
      const value = args[constantIndex].parameter;
      const variable = args[1 - constantIndex];
      const scale = this.#distributions.get(variable)?.deviation ?? Math.abs(value);
      const step = Math.max(scale / 4, Number(variable.isInteger));
      for (const factor of step > 0 ? [-2, -1, 1, 2] : []) {
        const constant = builder.getConstant(roundToScale(value + factor * step, step));
        variations.push(builder.build(operator, args.with(constantIndex, constant), parameter));
      }
    }
    // A count can become a sum of a field, and a code another code.
    const [first] = args;
    const siblings = this.#grammar.atoms.filter(({ domain }) => domain && domain === first?.domain);
    if (/^(sum|groupSum)$/.test(operator) && first.kind === "condition")
      for (const field of siblings.filter(({ kind }) => kind === "number"))
        variations.push(
          builder.build(operator, [builder.build("multiply", [first, field]), ...args.slice(1)]),
        );
    if (operator === "equal")
      variations.push(
        ...siblings
          .filter((test) => test.operator === "equal" && test.args[0] === first)
          .flatMap((test) => [test, builder.build("not", [test])]),
      );
    if (/^(minOf|maxOf)$/.test(operator) && args.length === 2)
      variations.push(builder.build("some", [args[1]]));
    if (operator === "gather")
      variations.push(builder.build(operator, [builder.build("relative", [first]), args[1]]));
    if (operator === "run" || operator === "countNeighbors")
      variations.push(builder.build("line", args));
    const parameters = /Neighbor/.test(operator)
      ? NEIGHBORHOODS
      : /^(scan|run)$/.test(operator)
        ? DIRECTIONS
        : [];
    for (const other of parameters.keys()) variations.push(builder.build(operator, args, other));
    for (const family of OPERATOR_FAMILIES.filter((each) => each.includes(operator)))
      for (const other of family) variations.push(builder.build(other, args, parameter));
    return removeUndefined(variations).filter((variation) => variation !== part);
  }
}

const OPERATOR_FAMILIES: Expression["operator"][][] = [
  ["add", "subtract", "min", "max"],
  ["and", "or", "xor"],
  ["less", "equal"],
  ["abs", "square", "sqrt"],
  ["sin", "cos"],
  ["manhattan", "chebyshev", "euclidean"],
  ["sum", "some", "minOf", "maxOf", "countRows", "countCols"],
  ["anyNeighbor", "allNeighbors", "countNeighbors"],
  ["scan", "run"],
];
