// An upper bound on the operations that score one successor.

import { LIMITS } from "../limits.ts";
import { getIndexBit, isLoop, type Node, SUCCESSOR } from "./nodes.ts";

const DISTANCES_COST = 8;
/** A weighted node is emitted in the forward and the backward pass, at this many times the code size. */
const WEIGHTED_SIZE = 8;

export interface Cost {
  operations: number;
  /** True if the code exceeds LIMITS.nodes, in which case `operations` is incomplete. */
  exceedsNodeLimit: boolean;
  /** The loop with the highest total trip count. */
  hottestLoop: Node | undefined;
}

interface LoopLevel {
  bit: number;
  tripCount: number;
  visited: Set<Node>;
  outer?: LoopLevel;
}

/** Counts each node once for every iteration of the loops that it depends on. */
export function estimateCost(roots: Node[]): Cost {
  let operations = 0;
  let hottestLoop: Node | undefined;
  let maxTripCount = 0;
  // A node that several loops share is emitted in each of them.
  let codeSize = 0;
  const visit = (node: Node, innermost: LoopLevel): void => {
    let level = innermost;
    while (level.outer && (node.dependencyMask & level.bit) === 0) level = level.outer;
    if (level.visited.has(node) || codeSize > LIMITS.nodes) return;
    codeSize += node.weighted ? WEIGHTED_SIZE : 1;
    level.visited.add(node);
    operations += level.tripCount * (node.op === "distances" ? DISTANCES_COST * node.count : 1);
    if (!isLoop(node)) {
      for (const arg of node.args) visit(arg, level);
      return;
    }
    const [index, body, bound, key = body] = node.args;
    const tripCount = level.tripCount * index.count;
    if (tripCount > maxTripCount) [hottestLoop, maxTripCount] = [node, tripCount];
    operations += tripCount;
    visit(bound, level);
    const inner = { bit: getIndexBit(index), tripCount, visited: new Set([index]), outer: level };
    for (const each of [body, key]) visit(each, inner);
  };
  const topLevel: LoopLevel = { bit: SUCCESSOR, tripCount: 1, visited: new Set() };
  for (const root of roots) visit(root, topLevel);
  return { operations, exceedsNodeLimit: codeSize > LIMITS.nodes, hottestLoop };
}
