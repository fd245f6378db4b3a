// Emits operations on a bitboard: a set of a grid's cells, in row-major order, as 64-bit words. The bits
// that are known at compile time are tracked, which removes most masks.

import type { Scope } from "./scope.ts";
import type { StaticMemory } from "./statics.ts";

export const WORD_BITS = 64;
const ALL_BITS = 2n ** 64n - 1n;

export interface Word {
  /** A local or a literal, of type u64. */
  code: string;
  /** The bits that may be 1. */
  possible: bigint;
  isConstant?: boolean;
}

/** No bit past the last cell is 1. */
export type Bitboard = Word[];

/** The union of `length` shifts of `source`: by `offset`, and then by `stride` more each. */
interface Scan {
  source: Bitboard;
  offset: number;
  stride: number;
  length: number;
  /** The unions of its first 1, 2, 4... shifts. */
  halves?: Bitboard[];
}

/** What is known of how boards were made. The code that it makes unused is removed later. */
const complements = new WeakMap<Bitboard, Bitboard>();
const scans = new WeakMap<Bitboard, Scan>();

function createConstantWord(value: bigint): Word {
  return { code: `<u64>0x${value.toString(16)}`, possible: value, isConstant: true };
}

export function createConstantBoard(cellCount: number, isSet: (cell: number) => boolean): Bitboard {
  const values = Array<bigint>(Math.ceil(cellCount / WORD_BITS)).fill(0n);
  for (let cell = 0; cell < cellCount; cell++)
    if (isSet(cell)) values[Math.floor(cell / WORD_BITS)] |= 1n << BigInt(cell % WORD_BITS);
  return values.map(createConstantWord);
}

/** Emits into one scope, and reuses equal expressions. */
export class WordEmitter {
  readonly scope: Scope;
  /** The board of all cells. */
  readonly full: Bitboard;

  constructor(scope: Scope, cellCount: number) {
    this.scope = scope;
    this.full = scope.memoize(`cells ${cellCount}`, () =>
      createConstantBoard(cellCount, () => true),
    );
  }

  define(expression: string, possible: bigint): Word {
    if (possible === 0n) return createConstantWord(0n);
    return {
      code: this.scope.memoize(expression, () => this.scope.defineLocal(expression)),
      possible,
    };
  }

  private andWords(a: Word, b: Word): Word {
    if (a.isConstant && b.isConstant) return createConstantWord(a.possible & b.possible);
    if (a.isConstant) return this.andWords(b, a);
    if (b.isConstant && (a.possible & ~b.possible) === 0n) return a;
    return this.define(`${a.code} & ${b.code}`, a.possible & b.possible);
  }

  private combineWords(operator: "|" | "^", a: Word, b: Word): Word {
    if (a.possible === 0n) return b;
    if (b.possible === 0n) return a;
    if (a.isConstant && b.isConstant)
      return createConstantWord(
        operator === "|" ? a.possible | b.possible : a.possible ^ b.possible,
      );
    return this.define(`${a.code} ${operator} ${b.code}`, a.possible | b.possible);
  }

  /** A positive `distance` shifts toward the low bits. */
  private shiftWord(word: Word | undefined, distance: number): Word {
    if (!word || Math.abs(distance) >= WORD_BITS) return createConstantWord(0n);
    const possible = (word.possible >> BigInt(distance)) & ALL_BITS;
    if (word.isConstant) return createConstantWord(possible);
    return distance === 0
      ? word
      : this.define(`${word.code} ${distance > 0 ? ">>" : "<<"} ${Math.abs(distance)}`, possible);
  }

  and(a: Bitboard, b: Bitboard): Bitboard {
    const [x, y] = [a, b].map((board) => complements.get(board));
    if (x && y) return this.not(this.or(x, y));
    // A mask that removes nothing leaves the board's structure known.
    const covers = (mask: Bitboard, board: Bitboard): boolean =>
      mask.every((word, i) => word.isConstant && (board[i].possible & ~word.possible) === 0n);
    if (covers(a, b) || covers(b, a)) return covers(a, b) ? b : a;
    return a.map((word, i) => this.andWords(word, b[i]));
  }

  or(a: Bitboard, b: Bitboard): Bitboard {
    const [x, y] = [a, b].map((board) => complements.get(board));
    if (x && y) return this.not(this.and(x, y));
    return this.extendScan(a, b) ?? this.extendScan(b, a) ?? this.unite(a, b);
  }

  private unite(a: Bitboard, b: Bitboard): Bitboard {
    return a.map((word, i) => this.combineWords("|", word, b[i]));
  }

  /** If `next` is the shift that continues `scan`, returns their union, in a logarithmic count of shifts. */
  private extendScan(scan: Bitboard, next: Bitboard): Bitboard | undefined {
    const [first, last] = [scans.get(scan), scans.get(next)];
    if (!first || first.source !== last?.source || last.length > 1) return undefined;
    const { source, offset, length } = first;
    const stride = length > 1 ? first.stride : last.offset - offset;
    // Shifts in opposite directions would lose the cells at the edge.
    if (stride * offset <= 0 || last.offset !== offset + length * stride) return undefined;
    const halves = [...(first.halves ?? [scan])];
    const half = halves[halves.length - 1];
    const halfLength = 2 ** (halves.length - 1);
    const union = this.unite(half, this.shift(half, (length + 1 - halfLength) * stride));
    if (length + 1 === 2 * halfLength) halves.push(union);
    scans.set(union, { source, offset, stride, length: length + 1, halves });
    return union;
  }

  xor(a: Bitboard, b: Bitboard): Bitboard {
    return a.map((word, i) => this.combineWords("^", word, b[i]));
  }

  not(a: Bitboard): Bitboard {
    const known = complements.get(a);
    if (known) return known;
    return this.scope.memoize(`not ${[...a, ...this.full].map(({ code }) => code)}`, () => {
      const negation = this.xor(a, this.full);
      if (!a.every(({ isConstant }) => isConstant)) complements.set(negation, a);
      return negation;
    });
  }

  /** Returns the board whose cell i is cell i + `offset` of `board`, where `mask` has cell i. */
  shift(board: Bitboard, offset: number, mask = this.full): Bitboard {
    if (offset === 0) return this.and(board, mask);
    const wordOffset = Math.floor(offset / WORD_BITS);
    const distance = offset - wordOffset * WORD_BITS;
    const shifted = mask.map((maskWord, i) => {
      const [low, high] = [0, 1].map((k) =>
        this.shiftWord(board[i + wordOffset + k], distance - k * WORD_BITS),
      );
      const parts = [low, high].filter(({ possible }) => (possible & maskWord.possible) !== 0n);
      const word = parts.reduce((a, b) => this.combineWords("|", a, b), createConstantWord(0n));
      return this.andWords(word, maskWord);
    });
    if (mask === this.full) scans.set(shifted, { source: board, offset, stride: 0, length: 1 });
    return shifted;
  }

  /** Returns an i32 expression. */
  count(board: Bitboard): string {
    const terms = board
      .filter(({ possible }) => possible !== 0n)
      .map(({ code }) => `popcnt(${code})`);
    return terms.length > 0 ? `<i32>(${terms.join(" + ")})` : "0";
  }

  /** Returns an i32 expression that is 1 if any cell is set, and otherwise 0. */
  testAny(board: Bitboard): string {
    const codes = board.filter(({ possible }) => possible !== 0n).map(({ code }) => code);
    return codes.length > 0 ? `i32((${codes.join(" | ")}) != 0)` : "0";
  }

  /** Emits stores of `board` at `address`, an expression. */
  store(board: Bitboard, address: string): void {
    for (const [i, { code }] of board.entries())
      this.scope.lines.push(`store<u64>(${address}, ${code}, ${8 * i});`);
  }

  /** Returns the one of the constant `boards` at `index`, an expression. */
  lookUp(boards: Bitboard[], statics: StaticMemory, index: string): Bitboard {
    const halves = new Int32Array(
      BigUint64Array.from(boards.flat(), ({ possible }) => possible).buffer,
    );
    const address = `${statics.internTable("i32", [...halves])} + <usize>${index} * ${8 * this.full.length}`;
    return this.full.map(({ possible }, i) =>
      this.define(`load<u64>(${address}, ${8 * i})`, possible),
    );
  }
}
