// Translates expressions to the instructions of assembly/search/interpreter.ts. Common subexpressions
// are computed once.

import { ELEMENT_BYTES } from "../../../dsl/schema.ts";
import {
  AXES,
  DIRECTIONS,
  type Direction,
  type Domain,
  type Expression,
  getMinDivisor,
  getOutsideValue,
  type Input,
  NEIGHBORHOODS,
} from "../grammar/expression.ts";
import { type SampleLayout, VECTOR_BYTES } from "./sample-layout.ts";

// biome-ignore format: the order of Opcode in assembly/search/instruction.ts
const OPCODES = [
  "add", "subtract", "multiply", "divide", "min", "max", "less", "equal", "abs", "sqrt", "sin", "cos",
  "constant", "position", "load", "sum", "minOf", "gather", "scatter", "shift", "scan", "run",
  "distances", "nearest", "output",
] as const;
type Opcode = (typeof OPCODES)[number];

/** The fields of Instruction, as indices of words. */
export const INSTRUCTION = {
  opcode: 0,
  output: 1,
  a: 2,
  b: 3,
  length: 7,
  p: 8,
  q: 9,
  r: 10,
  wordCount: 12,
};
export const NEAREST_OPCODE = OPCODES.indexOf("nearest");
/** What an item costs in these operations, in units of an elementwise one. */
const ITEM_COSTS: Partial<Record<Opcode, number>> = {
  gather: 4,
  scatter: 4,
  distances: 60,
  sin: 10,
  cos: 10,
  load: 3,
  position: 8,
  scan: 2,
  run: 2,
};
const DISPATCH_COST = 6;
const OUTPUT_COST = 40;

/** Instructions whose registers are offsets, from VECTOR_BYTES up to `registerBytes`. */
export interface Bytecode {
  words: Int32Array;
  registerBytes: number;
  outputCount: number;
}

interface Register {
  offset: number;
  domain?: Domain;
}

interface InstructionFields {
  a?: Register;
  b?: Register;
  p?: number;
  q?: number;
  r?: number;
  value?: number;
  /** The domain of its loop, if not that of its result. */
  over?: Domain;
}

const floatBits = new DataView(new ArrayBuffer(4));

export class BytecodeWriter {
  /** An estimate of the vector operations for one sample. */
  cost = 0;
  registerBytes = VECTOR_BYTES;
  outputCount = 0;
  readonly #layout: SampleLayout;
  readonly #meanLengths: ReadonlyMap<Domain, number>;
  readonly #words: number[] = [];
  readonly #registers = new Map<string, Register>();

  /** `meanLengths` serves only `cost`. */
  constructor(layout: SampleLayout, meanLengths: ReadonlyMap<Domain, number> = new Map()) {
    this.#layout = layout;
    this.#meanLengths = meanLengths;
  }

  addOutput(expression: Expression): void {
    this.#emit("output", undefined, { a: this.#lower(expression), p: this.outputCount++ });
    this.cost += OUTPUT_COST;
  }

  finish(): Bytecode {
    const { registerBytes, outputCount } = this;
    return { words: Int32Array.from(this.#words), registerBytes, outputCount };
  }

  #countItems(domain: Domain | undefined): number {
    return domain ? (this.#meanLengths.get(domain) ?? domain.capacity) : 1;
  }

  #emit(opcode: Opcode, domain: Domain | undefined, fields: InstructionFields): Register {
    const { a, b = a, p = 0, q = 0, r = 0, value = 0, over = domain } = fields;
    const key = `${opcode} ${a?.offset} ${b?.offset} ${p} ${q} ${r} ${value} ${domain?.source}`;
    return this.#registers.getOrInsertComputed(key, () => {
      const length = over?.length && this.#loadInput(over.length);
      const offset = this.registerBytes;
      this.registerBytes += (domain?.capacity ?? 1) * VECTOR_BYTES;
      this.cost += DISPATCH_COST + this.#countItems(over) * (ITEM_COSTS[opcode] ?? 1);
      floatBits.setFloat32(0, value);
      const strides = [a, b].map((operand) => (operand?.domain ? VECTOR_BYTES : 0));
      this.#words.push(OPCODES.indexOf(opcode), offset, a?.offset ?? 0, b?.offset ?? 0, ...strides);
      this.#words.push(over?.capacity ?? 1, length?.offset ?? 0, p, q, r, floatBits.getInt32(0));
      return { offset, domain };
    });
  }

  #apply(opcode: Opcode, first: Register | number, second: Register | number = first): Register {
    const [a, b] = [first, second].map((value) =>
      typeof value === "number" ? this.#emit("constant", undefined, { value }) : value,
    );
    return this.#emit(opcode, a.domain ?? b.domain, { a, b });
  }

  #loadInput({ location, domain, source }: Input): Register {
    const { offsets, successorBytes, firstInput, computedInputs } = this.#layout;
    const elements = Object.keys(ELEMENT_BYTES);
    if (!location) {
      const p = (firstInput + computedInputs.indexOf(source)) * VECTOR_BYTES;
      return this.#emit("load", undefined, { p, q: 4, r: elements.indexOf("f32") });
    }
    const { column, region } = location;
    return this.#emit("load", domain, {
      p: offsets[region] + column.offset,
      q: region === "successor" ? successorBytes : 0,
      r: elements.indexOf(column.element),
    });
  }

  #getLength(domain: Domain): Register {
    return domain.length
      ? this.#loadInput(domain.length)
      : this.#emit("constant", undefined, { value: domain.capacity });
  }

  #getPositions(domain: Domain, divisor = 1, modulus = domain.capacity): Register {
    return this.#emit("position", domain, { p: divisor, q: modulus });
  }

  /** Returns `x` with 0 for the items past each lane's length. */
  #maskUnlisted(x: Register | undefined, domain: Domain): Register {
    const isListed =
      domain.length?.dependsOnAction &&
      this.#apply("less", this.#getPositions(domain), this.#getLength(domain));
    if (!isListed) return x ?? this.#emit("constant", undefined, { value: 1 });
    return x ? this.#apply("multiply", x, isListed) : isListed;
  }

  #sum(x: Register): Register {
    return this.#emit("sum", undefined, {
      a: this.#maskUnlisted(x, x.domain as Domain),
      over: x.domain,
    });
  }

  #findExtreme(value: number, x: Register, condition?: Register): Register {
    const b = this.#maskUnlisted(condition, x.domain as Domain);
    return this.#emit("minOf", undefined, { a: x, b, value, over: x.domain });
  }

  #gather(x: Register, index: Register, value = 0): Register {
    return this.#emit("gather", index.domain, { a: x, b: index, p: x.domain?.capacity, value });
  }

  /** Returns the cell's index, or -1 outside the grid. */
  #locateCell([row, col]: Register[], { capacity, cols = 1 }: Domain): Register {
    const isInside = [[row, capacity / cols] as const, [col, cols] as const]
      .map(([x, count]) =>
        this.#apply("multiply", this.#apply("less", -1, x), this.#apply("less", x, count)),
      )
      .reduce((a, b) => this.#apply("multiply", a, b));
    const number = this.#apply(
      "add",
      this.#apply("multiply", row, cols),
      this.#apply("add", col, 1),
    );
    return this.#apply("subtract", this.#apply("multiply", number, isInside), 1);
  }

  #emitOnGrid(
    opcode: Opcode,
    a: Register,
    { down, right }: Pick<Direction, "down" | "right">,
    value = 0,
  ): Register {
    return this.#emit(opcode, a.domain, { a, p: a.domain?.cols, q: down, r: right, value });
  }

  /** With `index`, returns only the items that it names, which spares computing the others. */
  #lower(expression: Expression, index?: Register): Register {
    const itemIndex = expression.domain && index;
    return this.#registers.getOrInsertComputed(`${expression.id} ${itemIndex?.offset}`, () => {
      const elementwise = this.#lowerElementwise(expression, itemIndex);
      if (elementwise) return elementwise;
      return itemIndex
        ? this.#gather(this.#lower(expression), itemIndex)
        : this.#lowerWhole(expression);
    });
  }

  #lowerElementwise(
    { operator, args, parameter }: Expression,
    index?: Register,
  ): Register | undefined {
    const lowerArg = (i: number): Register => this.#lower(args[i], index);
    const apply = this.#apply.bind(this);
    const listOffsets = (): Register[] =>
      [0, 1].map((axis) =>
        apply(
          "abs",
          apply(
            "subtract",
            this.#lower(args[0].args[axis], index),
            this.#lower(args[1].args[axis], index),
          ),
        ),
      );
    switch (operator) {
      case "constant":
        return this.#emit("constant", undefined, { value: parameter });
      case "abs":
      case "sqrt":
      case "sin":
      case "cos":
        return apply(operator, lowerArg(0));
      case "add":
      case "subtract":
      case "multiply":
      case "min":
      case "max":
      case "less":
      case "equal":
        return apply(operator, lowerArg(0), lowerArg(1));
      case "and":
      case "or":
        return apply(operator === "and" ? "min" : "max", lowerArg(0), lowerArg(1));
      case "xor":
        return apply("abs", apply("subtract", lowerArg(0), lowerArg(1)));
      case "not":
        return apply("subtract", 1, lowerArg(0));
      case "square":
        return apply("multiply", lowerArg(0));
      case "inverse":
        return apply("divide", 1, apply("max", 1, apply("add", 1, lowerArg(0))));
      case "ratio":
        return apply("divide", lowerArg(0), apply("max", getMinDivisor(args[1]), lowerArg(1)));
      case "relative":
        return apply(
          "divide",
          lowerArg(0),
          apply("max", 1, this.#findExtreme(-1, this.#lower(args[0]))),
        );
      case "manhattan":
      case "chebyshev":
        return listOffsets().reduce((a, b) =>
          apply(operator === "manhattan" ? "add" : "max", a, b),
        );
      case "same":
        return apply(
          "equal",
          listOffsets().reduce((a, b) => apply("add", a, b)),
          0,
        );
      case "euclidean":
        return apply(
          "sqrt",
          listOffsets()
            .map((x) => apply("multiply", x))
            .reduce((a, b) => apply("add", a, b)),
        );
      case "gather": {
        const inner = lowerArg(1);
        const length = this.#getLength(args[0].domain as Domain);
        const isValid = apply("multiply", apply("less", -1, inner), apply("less", inner, length));
        const items = inner.domain
          ? this.#gather(this.#lower(args[0]), inner)
          : this.#lower(args[0], inner);
        return apply("multiply", items, isValid);
      }
      default:
        return undefined;
    }
  }

  #lowerWhole(expression: Expression): Register {
    const { operator, args, parameter, input } = expression;
    if (input) return this.#loadInput(input);
    const domain = expression.domain as Domain;
    if (operator === "position") return this.#getPositions(domain);
    if (operator === "row") return this.#getPositions(domain, domain.cols);
    if (operator === "col") return this.#getPositions(domain, 1, domain.cols);
    const lowerPoint = (point: Expression): Register[] => point.args.map((arg) => this.#lower(arg));
    const source = args[0].domain as Domain;
    if (operator === "nearest") {
      const [[a, b], [rows, cols]] = args.map(lowerPoint);
      const others = args[1].domain as Domain;
      this.cost += 4 * this.#countItems(domain) * this.#countItems(others);
      return this.#emit("nearest", domain, {
        a,
        b,
        p: rows.offset,
        q: cols.offset,
        r: this.#getLength(others).offset,
      });
    }
    if (operator === "occupied") {
      const cells = this.#locateCell(lowerPoint(args[0]), domain);
      const fields = {
        a: this.#maskUnlisted(undefined, source),
        b: cells,
        p: domain.capacity,
        over: source,
      };
      return this.#apply("min", this.#emit("scatter", domain, fields), 1);
    }
    const x = this.#lower(args[0]);
    switch (operator) {
      case "sum":
        return this.#sum(x);
      case "some":
        return this.#apply("min", this.#sum(x), 1);
      case "countRows":
      case "countCols": {
        const isRows = operator === "countRows";
        const later = this.#emitOnGrid("scan", x, DIRECTIONS[isRows ? 0 : 1]);
        return this.#sum(this.#apply("less", later, x));
      }
      case "minOf":
      case "maxOf":
        return this.#findExtreme(operator === "minOf" ? 1 : -1, x, args[1] && this.#lower(args[1]));
      case "groupSum":
        return this.#emit("scatter", domain, {
          a: this.#maskUnlisted(x, source),
          b: this.#lower(args[1]),
          p: domain.capacity,
          over: source,
        });
      case "at":
        return this.#gather(
          x,
          this.#locateCell(lowerPoint(args[1]), source),
          getOutsideValue(args[0]),
        );
      case "scan":
      case "run":
        return this.#emitOnGrid(operator, x, DIRECTIONS[parameter]);
      case "line":
        return AXES.map(({ down, right }) =>
          this.#apply(
            "add",
            this.#emitOnGrid("run", x, { down, right }),
            this.#emitOnGrid("run", x, { down: -down, right: -right }),
          ),
        ).reduce((a, b) => this.#apply("max", a, b));
      case "distances":
        return this.#emit("distances", domain, { a: x, b: this.#lower(args[1]), p: domain.cols });
      default: {
        const opcode =
          operator === "allNeighbors" ? "min" : operator === "countNeighbors" ? "add" : "max";
        const outside = getOutsideValue(args[0]);
        const combineShifts = (cells: Register, directions: Direction[], value: number): Register =>
          directions
            .map((direction) => this.#emitOnGrid("shift", cells, direction, value))
            .reduce((a, b) => this.#apply(opcode, a, b));
        const { directions } = NEIGHBORHOODS[parameter];
        if (directions !== DIRECTIONS) return combineShifts(x, directions, outside);
        // Eight neighbours are the two beside a cell, and the rows of three above and below it.
        const [right, below, left, above] = DIRECTIONS;
        const beside = combineShifts(x, [left, right], outside);
        const rows = this.#apply(opcode, beside, x);
        return this.#apply(
          opcode,
          beside,
          combineShifts(rows, [above, below], opcode === "add" ? 3 * outside : outside),
        );
      }
    }
  }
}
