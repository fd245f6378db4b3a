// Vectorises a loop over a list or grid in chunks of 16 items. Short loops are unrolled, and loops
// over the same items are fused, so that they share their loads and comparisons.

import { getIndexBit, isConstant, isLoop, type Node, SUCCESSOR } from "../ir/nodes.ts";
import { getMagnitude } from "../ir/ranges.ts";
import { ELEMENT_BYTES } from "../schema.ts";
import { emitAddress, emitStore, getElementType } from "./arrays.ts";
import {
  canVectorize,
  emitOp,
  getLaneWidth,
  getSignSuffix,
  type InvariantEmitter,
  LANE_SHAPES,
  VectorEmitter,
  type Width,
} from "./lanes.ts";
import { formatFloatLiteral, Scope } from "./scope.ts";
import { LANES } from "./statics.ts";

const REDUCERS: Partial<Record<string, string>> = { minOf: "reduceMin", maxOf: "reduceMax" };

/** A loop of up to this many chunks is unrolled. */
const MAX_UNROLLED_CHUNKS = 2;
/** From this many chunks on, a final partial chunk is peeled, so that the others need no mask. */
const MIN_PEELED_CHUNKS = 8;
/** Fusing more loops than this would spill registers. */
const MAX_FUSED_LOOPS = 8;

interface Accumulator {
  /** Accumulates a chunk. `tailMask` selects the lanes that hold items, unless all do. */
  add(lanes: VectorEmitter, tailMask: Node | undefined): void;
  /** Returns the variable that holds the result. */
  finish(): string;
}

/** A reduction as instructions: `step` folds the terms into one vector, which `emitResult` reduces. */
interface Fold {
  initial: string;
  step: string;
  emitTerms(lanes: VectorEmitter, tailMask: Node | undefined): string[];
  emitResult(total: string): string;
}

function canVectorizeLoop(loop: Node, preciseNodes: Set<Node>): boolean {
  const [index, body] = loop.args;
  const usesF32 =
    loop.op !== "array" &&
    !preciseNodes.has(loop) &&
    getMagnitude(body) <= 2 ** 24 &&
    body.type === "real";
  return (
    (loop.type !== "real" || usesF32) &&
    loop.op !== "groups" &&
    index.count <= 16_384 &&
    canVectorize(body, getIndexBit(index), preciseNodes)
  );
}

export class LoopVectorizer {
  private readonly scalars: InvariantEmitter;
  private readonly loops: Node[];
  private readonly heights = new Map<Node, number>();

  /** `loops` are all the loops of the function. */
  constructor(scalars: InvariantEmitter, loops: Node[]) {
    this.scalars = scalars;
    this.loops = loops.filter((loop) => canVectorizeLoop(loop, scalars.preciseNodes));
  }

  /** Returns the longest chain of loops that `node` depends on. Loops of equal height are independent. */
  private getHeight(node: Node): number {
    return this.heights.getOrInsertComputed(
      node,
      () => Number(isLoop(node)) + Math.max(0, ...node.args.map((arg) => this.getHeight(arg))),
    );
  }

  /** Emits `loop` in `scope` and returns its result, or undefined if it cannot be vectorised. */
  emitLoop(loop: Node, scope: Scope): string | undefined {
    if (!this.loops.includes(loop)) return undefined;
    const [index, , bound] = loop.args;
    const { graph } = this.scalars;
    const chunkCount = Math.ceil(index.count / LANES);
    const fusable = this.loops.filter(
      (other) =>
        other !== loop &&
        chunkCount > MAX_UNROLLED_CHUNKS &&
        loop.dependencyMask <= SUCCESSOR &&
        other.dependencyMask === loop.dependencyMask &&
        other.args[0] === index &&
        other.args[2] === bound &&
        this.getHeight(other) === this.getHeight(loop) &&
        !scope.isMemoized(`${other.id}`),
    );
    const group = [loop, ...fusable.slice(0, MAX_FUSED_LOOPS - 1)];
    const accumulators = group.map((each) => this.createAccumulator(each, scope, chunkCount));
    const fullChunkCount = Math.floor(index.count / LANES);
    const tailMask =
      fullChunkCount === chunkCount
        ? undefined
        : graph.getTable(
            index,
            Array.from({ length: chunkCount * LANES }, (_, i) => Number(i < index.count)),
            true,
          );
    const addChunk = (chunk: Scope, mask?: Node): void => {
      const lanes = new VectorEmitter(this.scalars, chunk);
      for (const accumulator of accumulators) accumulator.add(lanes, mask);
    };
    const bit = getIndexBit(index);
    const emitUnrolledChunk = (chunk: number): void => {
      const createScope = (): Scope => new Scope(scope, bit, String(chunk * LANES), scope.lines);
      const mask = chunk < fullChunkCount ? undefined : tailMask;
      addChunk(scope.memoize(`chunk ${index.id} ${chunk}`, createScope), mask);
    };
    if (chunkCount <= MAX_UNROLLED_CHUNKS) {
      for (let chunk = 0; chunk < chunkCount; chunk++) emitUnrolledChunk(chunk);
    } else if (tailMask && chunkCount >= MIN_PEELED_CHUNKS && isConstant(bound)) {
      scope.emitLoop(bit, fullChunkCount * LANES, LANES, addChunk);
      emitUnrolledChunk(fullChunkCount);
    } else {
      const end = this.scalars.emitValue(bound, scope);
      scope.emitLoop(bit, end, LANES, (chunk) => addChunk(chunk, tailMask));
    }
    const results = accumulators.map((accumulator) => accumulator.finish());
    for (let i = 1; i < group.length; i++) scope.memoize(`${group[i].id}`, () => results[i]);
    return results[0];
  }

  private createAccumulator(loop: Node, scope: Scope, chunkCount: number): Accumulator {
    if (loop.op === "array") return this.createArrayWriter(loop);
    const { initial, step, emitTerms, emitResult } = selectFold(loop, chunkCount);
    const isUnrolled = chunkCount <= MAX_UNROLLED_CHUNKS;
    if (loop.op === "sum" && loop.args[1].type === "bool" && isUnrolled) {
      const bitmasks: string[] = [];
      return {
        add(lanes, tailMask) {
          const shift = bitmasks.length * LANES;
          bitmasks.push(`(i8x16.bitmask(${emitTerms(lanes, tailMask)}) << ${shift})`);
        },
        finish: () => scope.defineLocal(`popcnt(${bitmasks.join(" | ")})`),
      };
    }
    let total = isUnrolled ? undefined : scope.defineLocal(initial, "let");
    return {
      add(lanes, tailMask) {
        const term = emitTerms(lanes, tailMask).reduce((a, b) => `${step}(${a}, ${b})`);
        if (total) lanes.scope.lines.push(`${total} = ${step}(${total}, ${term});`);
        else total = scope.defineLocal(term, "let");
      },
      finish: () => scope.defineLocal(emitResult(total as string)),
    };
  }

  private createArrayWriter(loop: Node): Accumulator {
    const element = getElementType(loop);
    const bytes = ELEMENT_BYTES[element];
    const offset = this.scalars.statics.allocateScratch(element, loop.count);
    const location = { base: "0", offset, element };
    return {
      add(lanes) {
        const vectors = lanes.emitIntegers(loop.args[1], (bytes * 8) as Width);
        for (const [i, vector] of vectors.entries()) {
          const address = emitAddress(location, lanes.scope.counter, (i * LANES) / bytes);
          lanes.scope.lines.push(emitStore("v128.store", address, vector));
        }
      },
      finish: () => String(offset),
    };
  }
}

function selectFold(loop: Node, chunkCount: number): Fold {
  const body = loop.args[1];
  if (loop.type === "real") return createFloatFold(loop);
  if (loop.op === "minOf" || loop.op === "maxOf") return createIntegerExtremum(loop);
  const isAny = loop.op === "any";
  // A byte lane can count the true masks, which are -1, of 128 chunks.
  if (!isAny && (body.type !== "bool" || chunkCount > 128))
    return createIntegerSum(body, chunkCount);
  return {
    initial: "i8x16.splat(0)",
    step: isAny ? "v128.or" : "i8x16.add",
    emitTerms: (lanes, tailMask) => maskTail(lanes.emitMask(body), lanes, tailMask, 8),
    emitResult: (total) =>
      isAny ? `i32(v128.any_true(${total}))` : `-reduceSumI32(${widenLanes(total, 8, 32, "s")})`,
  };
}

/** Returns `vectors` with `identity` (or zero) in the lanes that hold no item. */
function maskTail(
  vectors: string[],
  lanes: VectorEmitter,
  tailMask: Node | undefined,
  width: Width,
  identity?: string,
): string[] {
  if (!tailMask) return vectors;
  const mask = lanes.emitMask(tailMask, width);
  if (!identity) return emitOp("v128.and", vectors, mask);
  return emitOp("v128.bitselect", vectors, Array(vectors.length).fill(identity), mask);
}

/** Adds adjacent lanes pairwise until they are `to` bits wide. */
function widenLanes(vector: string, from: Width, to: Width, sign: "s" | "u"): string {
  if (from >= to) return vector;
  const double = (from * 2) as Width;
  const instruction = `${LANE_SHAPES[double]}.extadd_pairwise_${LANE_SHAPES[from]}_${sign}`;
  return widenLanes(`${instruction}(${vector})`, double, to, "s");
}

function createIntegerSum(body: Node, chunkCount: number): Fold {
  const width = getLaneWidth(body);
  // A lane of the total accumulates totalWidth / 8 items of every chunk.
  const fitsTotal = (totalWidth: Width): boolean =>
    (getMagnitude(body) * chunkCount * totalWidth) / 8 < 2 ** (totalWidth - 1);
  const totalWidth = ([8, 16] as const).find((each) => each >= width && fitsTotal(each)) ?? 32;
  return {
    initial: "i32x4.splat(0)",
    step: `${LANE_SHAPES[totalWidth]}.add`,
    emitTerms: (lanes, tailMask) =>
      maskTail(lanes.emitIntegers(body, width), lanes, tailMask, width).map((vector) =>
        widenLanes(vector, width, totalWidth, getSignSuffix(body, width)),
      ),
    emitResult: (total) => `reduceSumI32(${widenLanes(total, totalWidth, 32, "s")})`,
  };
}

function createIntegerExtremum({ op, args: [, body] }: Node): Fold {
  const width = getLaneWidth(body);
  const sign = getSignSuffix(body, width);
  const type = `${sign === "s" ? "i" : "u"}${width}`;
  const initial = `v128.splat<${type}>(${op === "minOf" ? body.hi : body.lo})`;
  return {
    initial,
    step: `${LANE_SHAPES[width]}.${op === "minOf" ? "min" : "max"}_${sign}`,
    emitTerms: (lanes, tailMask) =>
      maskTail(lanes.emitIntegers(body, width), lanes, tailMask, width, initial),
    emitResult: (total) => `<i32>${REDUCERS[op]}<${type}>(${total})`,
  };
}

function createFloatFold({ op, args: [, body] }: Node): Fold {
  const isSum = op === "sum";
  const initial = `f32x4.splat(${formatFloatLiteral(isSum ? 0 : op === "minOf" ? body.hi : body.lo)})`;
  return {
    initial,
    step: `f32x4.${isSum ? "add" : op === "minOf" ? "pmin" : "pmax"}`,
    emitTerms: (lanes, tailMask) =>
      maskTail(lanes.emitFloats(body), lanes, tailMask, 32, isSum ? undefined : initial),
    emitResult: (total) => `<f64>${isSum ? "reduceSumF32" : `${REDUCERS[op]}<f32>`}(${total})`,
  };
}
