// Reads a valid program's text as named consts and the terms of a sum, and instruments it so that a
// module reveals their values: each gets a weight whose gradient is that value.

import type { AnyNode, ReturnStatement } from "acorn";
import { catchProgramError, type Span } from "../../dsl/diagnostics.ts";
import { parseSource } from "../../dsl/frontend/parse.ts";
import { getWeightName, listNames } from "../../dsl/frontend/source-edits.ts";
import { analyzeProgram, type Program } from "../../dsl/program.ts";
import type { Probe } from "./data.ts";

const MAX_LABEL_LENGTH = 80;
const MAX_DESCRIPTION_LENGTH = 200;
const MAX_CONSTANT_COUNT = 100;
const MAX_LISTED_NAMES = 4;

interface Term {
  node: AnyNode;
  label: string;
  /** True for a literal, a bare weight or a whole branch. Such terms do not make a factor a sum. */
  isMinor: boolean;
}

export interface Instrumentation {
  /** The original program if its own weights suffice. */
  program: Program;
  /** The added weights that are 1. The other added weights are 0. */
  gates: string[];
  /** A term's value is its weight times that weight's gradient, and a zero weight removes it. */
  terms: Probe[];
  /** A const's value is its weight's gradient. */
  constants: Probe[];
}

function listAddends(node: AnyNode): { node: AnyNode; isNegated: boolean }[] {
  const addends = [];
  for (; node.type === "BinaryExpression" && /^[-+]$/.test(node.operator); node = node.left)
    addends.push({ node: node.right, isNegated: node.operator === "-" });
  return [{ node, isNegated: false }, ...addends.reverse()];
}

/** Returns the factors in which `node` is linear. */
function listFactors(node: AnyNode): AnyNode[] {
  if (node.type === "UnaryExpression" && node.operator !== "!") return listFactors(node.argument);
  if (node.type !== "BinaryExpression" || !/^[*/]$/.test(node.operator)) return [node];
  return [...listFactors(node.left), ...(node.operator === "*" ? listFactors(node.right) : [])];
}

class Outline {
  readonly source: string;
  readonly definitions = new Map<string, AnyNode>();
  /** By const name, the text of the `//` lines directly above it. */
  readonly comments = new Map<string, string>();
  readonly result: AnyNode;
  readonly occurrences: Map<string, string[]>;

  constructor(source: string) {
    const { body } = parseSource(source).tree;
    for (const [i, statement] of body.entries()) {
      if (statement.type !== "VariableDeclaration") continue;
      const precedingText = source.slice(body[i - 1]?.end ?? 0, statement.start);
      const lines = precedingText.split("\n").slice(i === 0 ? 0 : 1, -1);
      const commentLines = lines.slice(lines.findLastIndex((line) => !/^\s*\/\//.test(line)) + 1);
      const comment = commentLines.map((line) => line.trim().slice(2).trim()).join(" ");
      for (const { id, init } of statement.declarations) {
        const name = source.slice(id.start, id.end);
        this.definitions.set(name, init as AnyNode);
        if (comment) this.comments.set(name, comment);
      }
    }
    this.source = source;
    this.result = (body.findLast(({ type }) => type === "ReturnStatement") as ReturnStatement)
      .argument as AnyNode;
    this.occurrences = Map.groupBy(listNames(source), (name) => name);
  }

  /** Returns the text of a span on one line, without comments. */
  getText({ start, end }: Span): string {
    return this.source.slice(start, end).replace(/(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)+/g, " ");
  }

  /** Returns for each term the comment of the one const that it names, if that has a comment. */
  describeTerms(terms: Term[]): (string | undefined)[] {
    const names = terms.map(({ node }) => {
      const constants = new Set(listNames(this.getText(node))).intersection(this.definitions);
      return constants.size === 1 ? [...constants][0] : undefined;
    });
    // Above the first const, a comment is about the whole program unless every term has its own.
    const [firstName] = this.definitions.keys();
    const hasHeader = names.some((name) => name && !this.comments.has(name));
    return names.map((name) =>
      name && !(hasHeader && name === firstName) ? this.comments.get(name) : undefined,
    );
  }

  /** Returns a scalar weight that is a factor of `node` and occurs nowhere else. */
  findOwnWeight(node: AnyNode): string | undefined {
    return listFactors(node)
      .map(getWeightName)
      .find((name) => this.occurrences.get(`w.${name}`)?.length === 1);
  }

  /** Splits sums and conditionals, and a product with one factor that is a sum, as in `w.cost * (a + b)`. */
  listTerms(node = this.result, isAlone = true): Term[] {
    const addends = listAddends(node);
    if (addends.length > 1)
      return addends.flatMap((addend) =>
        this.listTerms(addend.node, false).map((term) =>
          addend.isNegated && term.node === addend.node
            ? { ...term, label: `- ${term.label}` }
            : term,
        ),
      );
    if (node.type === "ConditionalExpression")
      return [node.consequent, node.alternate].flatMap((branch, i) =>
        this.listTerms(branch, isAlone).map((term) => {
          if (term.node !== branch || this.findOwnWeight(branch)) return term;
          const label = `${term.label} ${i === 0 ? "if" : "unless"} ${this.getText(node.test)}`;
          return { ...term, label, isMinor: true };
        }),
      );
    if (node.type === "Literal" && !node.value) return [];
    const factors = listFactors(node);
    const sums = factors
      .map((factor) => {
        // A const that is used once can be split where it is defined.
        const name = factor.type === "Identifier" ? factor.name : "";
        const inner =
          (this.occurrences.get(name)?.length === 2 && this.definitions.get(name)) || factor;
        const isComposite = (each: string): boolean =>
          each.startsWith("w.") || (inner === factor && this.definitions.has(each));
        if (inner === node || !(isAlone || listNames(this.getText(inner)).some(isComposite)))
          return [];
        const outerText = [
          { start: node.start, end: factor.start },
          { start: factor.end, end: node.end },
        ]
          .map((span) => this.getText(span))
          .join("…");
        return this.listTerms(inner, isAlone).map((term) =>
          term.isMinor && factor !== node
            ? { ...term, label: `${term.label} in ${outerText}` }
            : term,
        );
      })
      .filter((terms) => terms.filter(({ isMinor }) => !isMinor).length > 1);
    if (sums.length === 1) return sums[0];
    const isMinor = factors.every((each) => each.type === "Literal" || getWeightName(each));
    return [{ node, label: this.getText(node), isMinor }];
  }
}

function truncateLabel(label: string, maxLength = MAX_LABEL_LENGTH): string {
  return label.length > maxLength ? `${label.slice(0, maxLength)}…` : label;
}

/** Keeps only what the program's own weights reveal if the added ones would exceed a limit of the language. */
export function instrumentProgram(original: Program): Instrumentation {
  const outline = new Outline(original.source.text);
  const { source, result, definitions } = outline;
  let prefix = "probe";
  while (source.includes(prefix)) prefix += "_";
  const edits: { offset: number; text: string }[] = [];
  const wrapNode = ({ start, end }: AnyNode, before: string, after: string) => [
    { offset: start, text: before },
    { offset: end, text: after },
  ];
  const tryAnalyzing = (addedTerms: string[]): Program | undefined => {
    const [opening, closing] = wrapNode(result, "(", [")", ...addedTerms].join(" + "));
    const text = [opening, ...edits, closing]
      .sort((a, b) => a.offset - b.offset)
      .reduceRight(
        (all, { offset, text }) => all.slice(0, offset) + text + all.slice(offset),
        source,
      );
    return catchProgramError(() =>
      analyzeProgram({ ...original.source, text, isStored: true }, original.schema),
    );
  };

  const gates: string[] = [];
  const allTerms = outline.listTerms();
  const descriptions = outline.describeTerms(allTerms);
  const terms = allTerms.flatMap(({ node, label }, i): Probe[] => {
    let weight = outline.findOwnWeight(node);
    if (!weight && allTerms.length === 1) return [];
    if (!weight) {
      weight = `${prefix}Term${i}`;
      gates.push(weight);
      edits.push(...wrapNode(node, `(w.${weight} * (`, "))"));
    }
    const text = descriptions[i];
    const description = text && { description: truncateLabel(text, MAX_DESCRIPTION_LENGTH) };
    return [{ label: truncateLabel(label), weight, ...description }];
  });

  // The gradient of w.k in a top-level term `w.k * name` is that const already.
  const ownWeights = new Map(
    listAddends(result).flatMap(({ node, isNegated }) => {
      const weight = outline.findOwnWeight(node);
      const isBare = !isNegated && /^[^*/+-]+\*[^*/+-]+$/.test(outline.getText(node));
      return listFactors(node).flatMap((factor) =>
        weight && isBare && factor.type === "Identifier" ? [[factor.name, weight] as const] : [],
      );
    }),
  );
  const isNumber = (text: string): boolean =>
    original.constants.has(text) || tryAnalyzing([`w.${prefix} * ${text}`]) !== undefined;
  const constants = [...definitions]
    .filter(([, { type }]) => type !== "ArrowFunctionExpression")
    .slice(-MAX_CONSTANT_COUNT)
    .flatMap(([name]) =>
      isNumber(name) ? [name] : isNumber(`${name}.row`) ? [`${name}.row`, `${name}.col`] : [],
    )
    .map((label, i) => ({ label, weight: ownWeights.get(label) ?? `${prefix}Const${i}` }));

  const isAdded = ({ weight }: Probe): boolean => weight.startsWith(prefix);
  const addedTerms = constants.filter(isAdded).map(({ label, weight }) => `w.${weight} * ${label}`);
  const program = gates.length + addedTerms.length > 0 && tryAnalyzing(addedTerms);
  if (program) return { program, gates, terms, constants };
  const omitAdded = (probes: Probe[]): Probe[] => probes.filter((probe) => !isAdded(probe));
  return { program: original, gates: [], terms: omitAdded(terms), constants: omitAdded(constants) };
}

/** Names the consts, or else the terms, in which `source` differs from `parentSource`. */
export function describeChange(source: string, parentSource: string): string {
  const [current, parent] = [source, parentSource].map((text) => new Outline(text));
  const listMissing = (names: string[], others: string[]): string[] => [
    ...new Set(names).difference(new Set(others)),
  ];
  const [names, parentNames] = [current, parent].map((outline) => {
    const { definitions, occurrences, result } = outline;
    const isWeightName = (name: string): boolean =>
      name.startsWith("w.") && !definitions.has(name.slice(2));
    // The consts that the return names come before their helpers.
    return [...listNames(outline.getText(result)), ...occurrences.keys()].filter(
      (name) => definitions.has(name) || isWeightName(name),
    );
  });
  const [labels, parentLabels] = [current, parent].map((outline) =>
    outline.listTerms().map(({ label }) => truncateLabel(label)),
  );
  const changed = [...current.definitions].flatMap(([name, node]) => {
    const other = parent.definitions.get(name);
    const texts = other && [current.getText(node), parent.getText(other)];
    return texts && texts[0].replaceAll(" ", "") !== texts[1].replaceAll(" ", "") ? [name] : [];
  });
  const formatLists = (lists: Record<string, string[]>): string =>
    Object.entries(lists)
      .filter(([, list]) => list.length > 0)
      .map(([verb, list]) => {
        const omittedCount = list.length - MAX_LISTED_NAMES;
        return `${verb} ${list.slice(0, MAX_LISTED_NAMES).join(", ")}${omittedCount > 0 ? ` and ${omittedCount} more` : ""}`;
      })
      .join("; ");
  return (
    formatLists({
      adds: listMissing(names, parentNames),
      changes: changed,
      drops: listMissing(parentNames, names),
    }) ||
    formatLists({
      adds: listMissing(labels, parentLabels),
      drops: listMissing(parentLabels, labels),
    }) ||
    (current.getText(current.result) === parent.getText(parent.result)
      ? "retrains the weights"
      : "changes the return")
  );
}
