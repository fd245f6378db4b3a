// Runs features' instructions on one stored sample, so that screening needs no compiling.

import { span } from "../math/buffers";
import { broadcastMax, cosLanes, sinLanes } from "../math/lanes";
import { measureDistances, scanGrid, shiftGrid } from "./grid-kernels";
import { Instruction, Opcode } from "./instruction";

/** A condition is 0 or 1. */
@inline
function applyOperation(opcode: i32, a: v128, b: v128): v128 {
  if (opcode == Opcode.Add) return f32x4.add(a, b);
  if (opcode == Opcode.Subtract) return f32x4.sub(a, b);
  if (opcode == Opcode.Multiply) return f32x4.mul(a, b);
  if (opcode == Opcode.Divide) return f32x4.div(a, b);
  if (opcode == Opcode.Min) return f32x4.pmin(a, b);
  if (opcode == Opcode.Max) return f32x4.pmax(a, b);
  if (opcode == Opcode.Less) return v128.and(f32x4.lt(a, b), f32x4.splat(1));
  if (opcode == Opcode.Equal) return v128.and(f32x4.eq(a, b), f32x4.splat(1));
  if (opcode == Opcode.Abs) return f32x4.abs(a);
  if (opcode == Opcode.Sqrt) return f32x4.sqrt(a);
  return opcode == Opcode.Sin ? sinLanes(a) : cosLanes(a);
}

/** `opcode` is a constant wherever this is inlined, so the loop has no branch on it. */
@inline
function mapItems(opcode: i32, instruction: Instruction, count: i32): void {
  const strideA = instruction.strideA;
  const strideB = instruction.strideB;
  let a = instruction.a;
  let b = instruction.b;
  for (let to = instruction.output, end = to + (count << 4); to < end; to += 16) {
    v128.store(to, applyOperation(opcode, v128.load(a), v128.load(b)));
    a += strideA;
    b += strideB;
  }
}

/** `p` is the column's offset in the sample, and `q` the distance from one lane's column to the next. */
function loadColumn<T>(instruction: Instruction, sample: usize, count: i32): void {
  const column = sample + instruction.p;
  const laneStride = instruction.q;
  for (let i = 0; i < count; i++) {
    const item = column + i * sizeof<T>();
    let lanes = f32x4.splat(<f32>load<T>(item));
    if (laneStride != 0) {
      lanes = f32x4.replace_lane(lanes, 1, <f32>load<T>(item + laneStride));
      lanes = f32x4.replace_lane(lanes, 2, <f32>load<T>(item + 2 * laneStride));
      lanes = f32x4.replace_lane(lanes, 3, <f32>load<T>(item + 3 * laneStride));
    }
    v128.store(instruction.output + (i << 4), lanes);
  }
}

function sumItems(instruction: Instruction, count: i32): v128 {
  let sum = f32x4.splat(0);
  for (let a = instruction.a, end = a + (count << 4); a < end; a += 16)
    sum = f32x4.add(sum, v128.load(a));
  return sum;
}

/** The minimum of `value` times `a` where `b` holds, times `value` again. It is 0 if `b` never holds. */
function findMinimum(instruction: Instruction, count: i32): v128 {
  const sign = f32x4.splat(instruction.value);
  const infinity = f32x4.splat(Infinity);
  let minimum = infinity;
  for (let i = 0; i < count; i++) {
    const holds = f32x4.ne(v128.load(instruction.b + i * instruction.strideB), f32x4.splat(0));
    const item = f32x4.mul(sign, v128.load(instruction.a + (i << 4)));
    minimum = f32x4.pmin(minimum, v128.bitselect(item, infinity, holds));
  }
  return v128.and(f32x4.mul(sign, minimum), f32x4.lt(minimum, infinity));
}

/** They are wherever a value does not depend on the action. */
@inline
function areLanesEqual(lanes: v128): bool {
  return i32x4.all_true(f32x4.eq(lanes, f32x4.splat(f32x4.extract_lane(lanes, 0))));
}

/** Gives `a[b]`, or `value` unless the index is from 0 to `p` - 1. */
function gatherItems(instruction: Instruction, count: i32): void {
  const itemCount = <u32>instruction.p;
  const source = instruction.a;
  for (let i = 0; i < count; i++) {
    const indices = v128.load(instruction.b + (i << 4));
    const output = instruction.output + (i << 4);
    const firstIndex = <u32>(<i32>f32x4.extract_lane(indices, 0));
    if (firstIndex < itemCount && areLanesEqual(indices)) {
      v128.store(output, v128.load(source + (firstIndex << 4)));
      continue;
    }
    for (let lane = 0; lane < 4; lane++) {
      const index = <u32>(<i32>span<f32>(instruction.b)[4 * i + lane]);
      span<f32>(output)[lane] =
        index < itemCount ? span<f32>(source)[4 * index + lane] : instruction.value;
    }
  }
}

/** Gives `p` sums: that of the items of `a` with each key in `b`. */
function scatterItems(instruction: Instruction, count: i32): void {
  const output = instruction.output;
  const keyCount = <u32>instruction.p;
  for (let i: u32 = 0; i < keyCount; i++) v128.store(output + (i << 4), f32x4.splat(0));
  for (let i = 0; i < count; i++) {
    const keys = v128.load(instruction.b + (i << 4));
    const item = instruction.a + i * instruction.strideA;
    const firstKey = <u32>(<i32>f32x4.extract_lane(keys, 0));
    if (areLanesEqual(keys)) {
      const sum = output + (firstKey << 4);
      if (firstKey < keyCount) v128.store(sum, f32x4.add(v128.load(sum), v128.load(item)));
      continue;
    }
    for (let lane = 0; lane < 4; lane++) {
      const key = <u32>(<i32>span<f32>(instruction.b)[4 * i + lane]);
      if (key < keyCount) span<f32>(output)[4 * key + lane] += span<f32>(item)[lane];
    }
  }
}

/** For each point (`a`, `b`), the Manhattan distance to the nearest (`p`, `q`). `r` holds their count. */
function measureNearest(instruction: Instruction, count: i32): void {
  const lengths = v128.load(instruction.r);
  const otherCount = <i32>f32x4.extract_lane(broadcastMax(lengths), 0);
  const infinity = f32x4.splat(Infinity);
  for (let i = 0; i < count << 4; i += 16) {
    let minimum = infinity;
    for (let k = 0; k < otherCount; k++) {
      const down = f32x4.sub(v128.load(instruction.a + i), v128.load(instruction.p + (k << 4)));
      const right = f32x4.sub(v128.load(instruction.b + i), v128.load(instruction.q + (k << 4)));
      const distance = f32x4.add(f32x4.abs(down), f32x4.abs(right));
      const isListed = f32x4.lt(f32x4.splat(<f32>k), lengths);
      minimum = f32x4.pmin(minimum, v128.bitselect(distance, infinity, isListed));
    }
    v128.store(instruction.output + i, v128.and(minimum, f32x4.lt(minimum, infinity)));
  }
}

/** Runs the instructions from `first` up to `end`. Output number `p` goes to `outputs`. */
export function interpret(first: usize, end: usize, sample: usize, outputs: usize): void {
  for (let address = first; address < end; address += offsetof<Instruction>()) {
    const instruction = changetype<Instruction>(address);
    const output = instruction.output;
    const count =
      instruction.length == 0
        ? instruction.count
        : <i32>f32x4.extract_lane(broadcastMax(v128.load(instruction.length)), 0);
    // prettier-ignore
    switch (instruction.opcode) {
      case Opcode.Add: mapItems(Opcode.Add, instruction, count); break;
      case Opcode.Subtract: mapItems(Opcode.Subtract, instruction, count); break;
      case Opcode.Multiply: mapItems(Opcode.Multiply, instruction, count); break;
      case Opcode.Divide: mapItems(Opcode.Divide, instruction, count); break;
      case Opcode.Min: mapItems(Opcode.Min, instruction, count); break;
      case Opcode.Max: mapItems(Opcode.Max, instruction, count); break;
      case Opcode.Less: mapItems(Opcode.Less, instruction, count); break;
      case Opcode.Equal: mapItems(Opcode.Equal, instruction, count); break;
      case Opcode.Abs: mapItems(Opcode.Abs, instruction, count); break;
      case Opcode.Sqrt: mapItems(Opcode.Sqrt, instruction, count); break;
      case Opcode.Sin: mapItems(Opcode.Sin, instruction, count); break;
      case Opcode.Cos: mapItems(Opcode.Cos, instruction, count); break;
      case Opcode.Constant: v128.store(output, f32x4.splat(instruction.value)); break;
      case Opcode.Sum: v128.store(output, sumItems(instruction, count)); break;
      case Opcode.MinOf: v128.store(output, findMinimum(instruction, count)); break;
      case Opcode.Gather: gatherItems(instruction, count); break;
      case Opcode.Scatter: scatterItems(instruction, count); break;
      case Opcode.Shift: shiftGrid(instruction); break;
      case Opcode.Scan: case Opcode.RunLength: scanGrid(instruction); break;
      case Opcode.Distances: measureDistances(instruction); break;
      case Opcode.Nearest: measureNearest(instruction, count); break;
      case Opcode.Output: v128.store(outputs + (instruction.p << 4), v128.load(instruction.a)); break;
      case Opcode.Position:
        // Item i gets floor(i / p) mod q.
        for (let i = 0; i < count; i++)
          v128.store(output + (i << 4), f32x4.splat(<f32>((i / instruction.p) % instruction.q)));
        break;
      case Opcode.Load:
        // `r` is the element type's index in ELEMENT_BYTES.
        if (instruction.r == 0) loadColumn<i8>(instruction, sample, count);
        else if (instruction.r == 1) loadColumn<u8>(instruction, sample, count);
        else if (instruction.r == 2) loadColumn<i16>(instruction, sample, count);
        else if (instruction.r == 3) loadColumn<i32>(instruction, sample, count);
        else if (instruction.r == 4) loadColumn<f32>(instruction, sample, count);
        else loadColumn<f64>(instruction, sample, count);
    }
  }
}
