// 2048. A cell holds n for the tile 2 ** n. A line is a row or a column, packed a cell to a byte.

import { Actions, EMPTY, Random, size, State } from "./env";

const RIGHT = 0;
const DOWN = 1;
const LEFT = 2;
const UP = 3;

/** Returns the line after it slides toward its first cell, or its last, with the reward in the high half. */
function computeSlide(line: u64, isForward: bool): u64 {
  let result: u64 = 0;
  let count = 0;
  let mergeable: u64 = EMPTY;
  for (let i = 0; i < size; i++) {
    const tile = (line >> (8 * (isForward ? size - 1 - i : i))) & 255;
    if (tile == EMPTY) continue;
    const merges = tile == mergeable;
    if (!merges) count++;
    const shift = 8 * (isForward ? size - count : count - 1);
    result += merges ? ((<u64>1) << shift) + ((<u64>2) << (32 + tile)) : tile << shift;
    mergeable = merges ? EMPTY : tile;
  }
  return result;
}

/** The results of `computeSlide` so far, in both directions, for four cells of 18 values each. */
const slides = new StaticArray<u64>(2 * 18 * 18 * 18 * 18);
/** Marks an entry as computed. Rewards are even, so their lowest bit is free. */
const KNOWN: u64 = 1 << 32;


@inline
function slide(line: u64, isForward: bool): u64 {
  const pairs = (line & 0xff_00ff) + 18 * ((line >> 8) & 0xff_00ff);
  const index = 2 * i32((pairs & 0xffff) + 324 * (pairs >> 16)) + i32(isForward);
  const known = unchecked(slides[index]);
  return (known != 0 ? known : (slides[index] = computeSlide(line, isForward) | KNOWN)) ^ KNOWN;
}

/** Returns a bit for each direction in which some tile can move. */
function findDirections(s: State): i32 {
  let directions = 0;
  for (let i = 0; i < size; i++) {
    const row = s.board.getRow(i);
    const col = s.board.getCol(i);
    directions |= (i32(slide(row, true) != row) << RIGHT) | (i32(slide(row, false) != row) << LEFT);
    directions |= (i32(slide(col, true) != col) << DOWN) | (i32(slide(col, false) != col) << UP);
  }
  return directions;
}

export function reset(s: State, random: Random): void {
  chance(s, random);
  chance(s, random);
}

export function actions(s: State, legal: Actions): void {
  for (let directions = findDirections(s); directions != 0; directions &= directions - 1)
    legal.add(ctz(directions));
}

export function move(s: State, direction: i32): f64 {
  const isVertical = direction == DOWN || direction == UP;
  let reward: u64 = 0;
  for (let i = 0; i < size; i++) {
    const line = slide(isVertical ? s.board.getCol(i) : s.board.getRow(i), direction < LEFT);
    if (isVertical) s.board.setCol(i, line);
    else s.board.setRow(i, line);
    reward += line >> 32;
  }
  return f64(i32(reward));
}

export function chance(s: State, random: Random): f64 {
  const emptyCount = s.board.count(EMPTY);
  const cell = s.board.indexOf(EMPTY, random.below(emptyCount));
  const tile = random.chance(0.1) ? 2 : 1;
  if (cell >= 0) s.board.set(cell / size, cell % size, tile);
  if (emptyCount <= 1 && findDirections(s) == 0) s.end();
  return 0;
}
