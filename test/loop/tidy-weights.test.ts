import { test } from "uvu";
import * as assert from "uvu/assert";
import { narrowGaps } from "../../src/loop/tidy-weights.ts";

test("a wide gap between weights is narrowed, and the ratios on each side are kept", () => {
  const narrowed = narrowGaps(Float32Array.of(-(2 ** 30), 2, 0, 2 ** 31, -1));
  assert.equal([...narrowed], [-60, 2, 0, 120, -1]);
});

test("weights with no wide gap are returned as they are", () => {
  const weights = Float32Array.of(1, -500, 0);
  assert.is(narrowGaps(weights), weights);
});

test.run();
