// Mirror images of terms. Most environments are symmetric, but the states that one policy visits are
// not, so screening often finds only one side of a pair.

import type { ExpressionBuilder } from "./builder.ts";
import { DIRECTIONS, type Expression } from "./expression.ts";

type Axis = "row" | "col";

/** Returns the index in DIRECTIONS of the reflection of the direction at `index`. Other neighbourhoods are symmetric. */
function reflectDirection(index: number, axis: Axis): number {
  if (index >= DIRECTIONS.length) return index;
  const { down, right } = DIRECTIONS[index];
  const [rowSign, colSign] = axis === "row" ? [-1, 1] : [1, -1];
  return DIRECTIONS.findIndex(
    (other) => other.down === rowSign * down && other.right === colSign * right,
  );
}

function reflect(
  builder: ExpressionBuilder,
  expression: Expression,
  axis: Axis,
): Expression | undefined {
  const { operator, args, parameter, unit } = expression;
  if (args.length === 0) return expression;
  const isOffset = unit === axis && (operator === "add" || operator === "subtract");
  const operands = args.map((arg) =>
    isOffset && arg.operator === "constant" ? -arg.parameter : reflect(builder, arg, axis),
  );
  const hasDirection = /Neighbor|^scan$|^run$/.test(operator);
  return builder.build(
    operator,
    operands,
    hasDirection ? reflectDirection(parameter, axis) : parameter,
  );
}

/** Returns the distinct reflections of `term`, left to right and top to bottom. */
export function listMirrorImages(builder: ExpressionBuilder, term: Expression): Expression[] {
  return (["col", "row"] as const)
    .flatMap((axis) => reflect(builder, term, axis) ?? [])
    .filter((image) => image !== term);
}
