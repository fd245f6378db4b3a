import * as assert from "uvu/assert";

export function assertNear(found: ArrayLike<number>, expected: number[], tolerance: number): void {
  const isNear = expected.every((value, i) => Math.abs(found[i] - value) <= tolerance);
  assert.ok(isNear, `${Array.from(found)} is not within ${tolerance} of ${expected}`);
}
