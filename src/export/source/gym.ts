// What every target shares of a Gymnasium policy's export, whose `choose` takes the raw observation.

import { assignStrides, type Column, type Schema, type Shape } from "../../dsl/schema.ts";
import { shortenFloat } from "../../dsl/weights.ts";
import { mapObservation, type ObservedColumn } from "../../env/gym/layout.ts";
import { countObservationValues, type Spaces } from "../../env/gym/spaces.ts";
import { UserError } from "../../util/errors.ts";
import { describeInputs } from "./inputs.ts";
import type { Plan } from "./plan.ts";
import { formatNumber, formatString, formatSum } from "./text.ts";

export interface ObservationSyntax {
  /** Returns code for the integer quotient. */
  formatQuotient(dividend: string, divisor: number): string;
  /** Returns `code` as a value of `column`. A real is clamped to its range, as in training. */
  formatValue(code: string, column: Column): string;
}

export function formatBounds({ min, max }: Column): string {
  return [min, max].map((bound) => formatNumber(shortenFloat(bound))).join(", ");
}

export class GymInterface {
  readonly schema: Schema;
  readonly spaces: Spaces;
  readonly valueCount: number;
  /** True if the program's action is the index of the environment's action. */
  readonly isActionCode: boolean;
  readonly #columns: ObservedColumn[];

  constructor(plan: Plan, spaces: Spaces) {
    if (describeInputs(plan).blankMemory) {
      throw new UserError("the program reads memory, but choose receives only the observation", {
        help: "export a .wasm module, or remove memory from the program and train it again",
      });
    }
    const { action } = plan.schema;
    this.schema = plan.schema;
    this.spaces = spaces;
    this.valueCount = countObservationValues(spaces);
    this.isActionCode = action.kind === "number" && action.leaf.min === 0;
    this.#columns = mapObservation(plan.schema, spaces, "the policy's manifest");
  }

  /** Returns the arguments of a function that flattens each array of `observation`: itself, its size and its name. */
  listFlattenArguments(): string[] {
    return this.spaces.observation.map(({ path, low }) => {
      const subscripts = path.map(
        (key) => `[${typeof key === "string" ? formatString(key) : key}]`,
      );
      const name = formatString(["observation", ...path].join("."));
      return `observation${subscripts.join("")}, ${low.length}, ${name}`;
    });
  }

  /** Returns code for item `index` of `column`, from the flat observation `x`. */
  formatColumn(column: Column, syntax: ObservationSyntax, index?: string): string {
    const position = this.#columns.findIndex((each) => each.column.path === column.path);
    const { first, step, digit } = this.#columns[position];
    let code = `x[${index ? formatSum(step > 1 ? `${step} * ${index}` : index, first) : first}]`;
    if (digit) {
      if (digit.start !== 0) code = `(${formatSum(code, -digit.start)})`;
      if (digit.stride > 1 || position > 0) code = syntax.formatQuotient(code, digit.stride);
      // The first digit is not reduced, so that an excess is out of its range.
      if (position > 0) code += ` % ${column.max - column.min + 1}`;
      code = formatSum(code, column.min);
    }
    return syntax.formatValue(code, column);
  }

  /** Returns the columns of `shape`, each with its keys from there. */
  listParts(shape: Shape<Column>): { keys: string[]; column: Column }[] {
    if (shape.kind === "number") return [{ keys: [], column: shape.leaf }];
    if (shape.kind === "point")
      return (["row", "col"] as const).map((key) => ({ keys: [key], column: shape[key] }));
    return [...shape.fields].flatMap(([name, part]) =>
      this.listParts(part).map(({ keys, column }) => ({ keys: [name, ...keys], column })),
    );
  }

  /** Returns code for each number of the environment's action whose index is `code`. */
  formatAction(code: string, { formatQuotient }: ObservationSyntax): string[] {
    const { low, high } = this.spaces.action;
    const digits = low.map((min, i) => ({ min, max: high[i], stride: 1 }));
    assignStrides(digits);
    return digits.map(({ min, max, stride }, i) => {
      const quotient = stride > 1 ? formatQuotient(code, stride) : code;
      return formatSum(i > 0 ? `${quotient} % ${max - min + 1}` : quotient, min);
    });
  }
}
