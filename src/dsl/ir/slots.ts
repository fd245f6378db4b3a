// Splits a program into features and a weighted part. A feature is a weight-free node that the
// weighted part reads. It has a slot in a successor's row for each iteration of the loops it depends on.

import { getIndexBit, isConstant, isLoop, type Node } from "./nodes.ts";
import { getMagnitude } from "./ranges.ts";

export interface Feature {
  node: Node;
  /** The loop indices that it depends on, outermost first. */
  indices: Node[];
  /** Its first slot. */
  slot: number;
}

export class FeatureLayout {
  readonly features: Feature[] = [];
  count = 0;
  /** The nodes that index a weight table. */
  private readonly tableIndices = new Set<Node>();
  /** For each cell of a weight table, the features that locate it: its indices, or one flat index. */
  readonly cellIndices = new Map<Node, Node[]>();
  private readonly featuresByKey = new Map<string, Feature>();

  /**
   * Whether integers are stored unconverted, and converted and scaled on the tape, four at a time.
   * That is faster if a row is read once, and slower if it is cached and read many times.
   */
  readonly deferConversion: boolean;

  /** `flattenCell` returns one index that stands for all of a cell's. */
  constructor(root: Node, deferConversion = false, flattenCell?: (cell: Node) => Node) {
    this.deferConversion = deferConversion;
    const seen = new Set<string>();
    const visit = (node: Node, loopIndices: Node[]): void => {
      const key = getFeatureKey(node, loopIndices);
      if (seen.has(key) || isConstant(node)) return;
      seen.add(key);
      const indices = loopIndices.filter((index) => node.dependencyMask & getIndexBit(index));
      if (node.op === "cell") {
        // Indices that vary with different loops take fewer slots apart.
        const isFlat = node.args.some((arg) => arg.dependencyMask === node.dependencyMask);
        const parts = flattenCell && isFlat ? [flattenCell(node)] : node.args;
        this.cellIndices.set(node, parts);
        for (const part of parts) {
          this.tableIndices.add(part);
          visit(part, indices);
        }
      } else if (!node.weighted && !this.isOnTape(node)) {
        const feature = { node, indices, slot: this.count };
        this.features.push(feature);
        this.featuresByKey.set(key, feature);
        this.count += indices.reduce((product, index) => product * index.count, 1);
      } else if (isLoop(node)) visit(node.args[1], [...indices, node.args[0]]);
      else for (const arg of node.args) visit(arg, indices);
    };
    visit(root, []);
  }

  /** The size of a block, which holds the features of four rows. */
  get blockBytes(): number {
    return Math.max(1, this.count) * 16;
  }

  /** Whether the tape computes this weight-free node from features. */
  isOnTape(node: Node): boolean {
    return this.deferConversion && isScaling(node);
  }

  /** Whether a feature's slot holds an i32, and not an f32. */
  isStoredAsInteger(node: Node): boolean {
    return node.type !== "real" && (this.deferConversion || this.tableIndices.has(node));
  }

  /** Returns the feature of `node` inside the weighted loops whose indices are `loopIndices`. */
  getFeature(node: Node, loopIndices: Node[]): Feature {
    return this.featuresByKey.get(getFeatureKey(node, loopIndices)) as Feature;
  }
}

/** Returns true for a product, or a division by a constant, that is accurate in f32. */
export function isScaling({ op, type, args, weighted }: Node): boolean {
  const isProduct =
    op === "mul" || (op === "div" && isConstant(args[1]) && Math.abs(args[1].lo) > 1e-15);
  return isProduct && !weighted && type === "real" && args.every((arg) => getMagnitude(arg) < 1e15);
}

function getFeatureKey(node: Node, loopIndices: Node[]): string {
  return `${node.id} ${loopIndices.filter((index) => node.dependencyMask & getIndexBit(index)).map(({ id }) => id)}`;
}

export function countFeatures(root: Node): number {
  return new FeatureLayout(root).count;
}

/** Emits the byte offset of a feature's slot in a block. `getCounter` names each loop's counter. */
export function emitSlotOffset(
  { indices, slot }: Feature,
  getCounter: (index: Node) => string,
): string {
  let stride = 16;
  const terms = indices.toReversed().map((index) => {
    const term = `${getCounter(index)} * ${stride}`;
    stride *= index.count;
    return term;
  });
  return [...terms, slot * 16].join(" + ");
}
