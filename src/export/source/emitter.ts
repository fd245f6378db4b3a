// Translates a program's expressions for any target: it resolves names, orders the operands, inserts
// the runtime checks, and keeps comments and line breaks. A subclass spells each operation.

import type {
  AnyNode,
  ArrowFunctionExpression,
  CallExpression,
  Comment,
  MemberExpression,
} from "acorn";
import { BUILTINS } from "../../dsl/frontend/builtins.ts";
import type { Facts } from "../../dsl/frontend/facts.ts";
import { F32_MAX } from "../../dsl/frontend/numbers.ts";
import { flattenChain } from "../../dsl/frontend/syntax.ts";
import { listVisibleFields } from "../../dsl/schema.ts";
import { describeInputs, type Inputs } from "./inputs.ts";
import { getName, type Plan } from "./plan.ts";
import { LINE_WIDTH, splitComment } from "./text.ts";

/** One order of precedence that needs no more brackets in any of the targets. */
export const PRECEDENCE = {
  lambda: 0,
  conditional: 1,
  logical: 2,
  not: 3,
  comparison: 4,
  sum: 5,
  product: 6,
  unary: 7,
  atom: 8,
};

/** An expression of the target. `Type` is what a subclass knows of its representation. */
export interface Code<Type> {
  text: string;
  precedence: number;
  type: Type;
  facts: Facts;
  /** Its outermost infix operator. */
  operator?: string;
  /** Set for a built-in function, and for `Math`. */
  builtin?: string;
}

/** The parameters and hoisted values in scope. */
export type Locals<Type> = Map<string, Code<Type>>;

/** One evaluation of an operator or a built-in function. */
export interface Operation {
  name: string;
  facts: Facts;
  /** True if its result is checked for being finite. */
  isChecked: boolean;
  /** What precedes an infix operator in a chain that has its own line breaks: a space, or comments and a break. */
  gap?: string;
  /** Absent for a built-in function that is called as a callback. */
  node?: AnyNode;
}

export type Check = "finite" | "f32" | "divisor";

const UNKNOWN_FACTS: Facts = {
  kinds: new Set(),
  min: -Infinity,
  magnitude: Infinity,
  mayBeWeighted: true,
  mayBeWeightFree: true,
};

/** The built-in functions whose result can be non-finite for finite arguments. */
export const OVERFLOWING_BUILTINS = ["sqrt", "exp", "log", "sum", "manhattan", "chebyshev"];

export function createCode<Type>(
  text: string,
  type: Type,
  precedence = PRECEDENCE.atom,
): Code<Type> {
  return { text, precedence, type, facts: UNKNOWN_FACTS };
}

/** Returns the text of `code` as an operand that needs at least `precedence`. */
export function formatOperand(code: Code<unknown>, precedence = PRECEDENCE.atom): string {
  return code.precedence < precedence ? `(${code.text})` : code.text;
}

export function isInteger({ kinds }: Facts): boolean {
  return kinds.size > 0 && kinds.isSubsetOf(new Set(["int", "bool"]));
}

export abstract class Emitter<Type> {
  readonly plan: Plan;
  readonly inputs: Inputs;
  /** The consts that have been emitted. */
  protected readonly consts: Locals<Type> = new Map();
  protected abstract readonly indent: string;
  protected abstract readonly commentMarker: string;
  /** The operators that the target spells differently from JavaScript. */
  protected readonly spellings: Record<string, string> = {};

  constructor(plan: Plan) {
    this.plan = plan;
    this.inputs = describeInputs(plan);
  }

  protected abstract emitLiteral(value: number | boolean): Code<Type>;
  /** Emits a const, a constant, `w`, `action`, `movesLeft`, `state` or `before`. */
  protected abstract emitName(name: string, kind: "const" | "constant" | "input"): Code<Type>;
  protected abstract emitBuiltinValue(name: string): Code<Type>;
  protected abstract emitUnary(operator: string, operand: Code<Type>): Code<Type>;
  protected abstract emitBinary(
    operation: Operation,
    left: Code<Type>,
    right: Code<Type>,
  ): Code<Type>;
  protected abstract emitLogical(
    operation: Operation,
    left: Code<Type>,
    emitRight: () => Code<Type>,
  ): Code<Type>;
  protected abstract emitConditional(
    test: Code<Type>,
    emitBranches: (() => Code<Type>)[],
  ): Code<Type>;
  protected abstract emitProperty(object: Code<Type>, name: string): Code<Type>;
  protected abstract emitIndex(list: Code<Type>, index: Code<Type>, isChecked: boolean): Code<Type>;
  /** `isCallback` is true for an arrow function that is written as a built-in function's argument. */
  protected abstract emitArrow(
    node: ArrowFunctionExpression,
    locals: Locals<Type>,
    isCallback: boolean,
  ): Code<Type>;
  protected abstract emitCall(callee: Code<Type>, args: Code<Type>[]): Code<Type>;
  protected abstract emitBuiltinCall(operation: Operation, args: Code<Type>[]): Code<Type>;
  protected abstract emitCheck(check: Check, code: Code<Type>): Code<Type>;

  formatComments(comments: Comment[]): string[] {
    return comments
      .flatMap(({ value }) => splitComment(value))
      .map((line) => `${this.commentMarker} ${line}`);
  }

  /** Emits `node`, or the name that it was hoisted to. */
  protected emit(node: AnyNode, locals: Locals<Type>): Code<Type> {
    const hoisted = this.plan.hoisted.get(node);
    return hoisted
      ? { ...this.lookUpName(hoisted.name, locals), facts: this.getFacts(node) }
      : this.emitInPlace(node, locals);
  }

  protected emitInPlace(node: AnyNode, locals: Locals<Type>): Code<Type> {
    return { ...this.dispatch(node, locals), facts: this.getFacts(node) };
  }

  protected getFacts(node: AnyNode | undefined): Facts {
    return (node && this.plan.facts.get(node)) ?? UNKNOWN_FACTS;
  }

  protected formatInfix(
    { name, gap }: Pick<Operation, "name" | "gap">,
    left: Code<Type>,
    right: Code<Type>,
    type: Type,
  ): Code<Type> {
    const operator = this.spellings[name] ?? name;
    const { logical, comparison, sum, product, unary, atom } = PRECEDENCE;
    const precedence =
      {
        "&&": logical,
        "||": logical,
        "+": sum,
        "-": sum,
        "*": product,
        "/": product,
        "%": product,
        "**": unary,
      }[name] ?? comparison;
    // Python chains comparisons, and C warns of && inside ||.
    const isLeftAssociative =
      precedence === sum ||
      precedence === product ||
      (precedence === logical && left.operator === name);
    const rightText = formatOperand(right, precedence + 1);
    const leftText = formatOperand(
      left,
      name === "**" ? atom : precedence + Number(!isLeftAssociative),
    );
    const width = leftText.length - leftText.lastIndexOf("\n") + rightText.split("\n")[0].length;
    const isTooLong = width > LINE_WIDTH - 15 && (precedence === sum || precedence === logical);
    const text = `${leftText}${gap ?? (isTooLong ? `\n${this.indent}` : " ")}${operator} ${rightText}`;
    return { ...createCode(text, type, precedence), operator: name };
  }

  /** Calls a built-in function. Without `node` nothing is known of the call, so it has every check. */
  protected applyBuiltin(name: string, args: Code<Type>[], node?: AnyNode): Code<Type> {
    if (args.length === 1 && (name === "min" || name === "max")) return args[0];
    const operation = this.describeOperation(name, node);
    operation.isChecked &&= OVERFLOWING_BUILTINS.includes(name);
    const code = this.emitBuiltinCall(
      operation,
      args.map((arg) => this.checkOperand(arg, node)),
    );
    return operation.isChecked ? this.emitCheck("finite", code) : code;
  }

  private describeOperation(name: string, node: AnyNode | undefined): Operation {
    const facts = this.getFacts(node);
    const isChecked =
      !node ||
      (facts.mayBeWeightFree && !facts.kinds.has("bool") && this.plan.hasCheck(node, "not-finite"));
    return { name, facts, isChecked, node };
  }

  /** Checks that a weight-free operand of the weighted operation `node` fits in an f32. */
  private checkOperand(operand: Code<Type>, node: AnyNode | undefined): Code<Type> {
    const { kinds, magnitude, mayBeWeighted } = operand.facts;
    const isWide = kinds.has("real") && magnitude > F32_MAX && !mayBeWeighted;
    const isChecked =
      isWide &&
      node &&
      !this.getFacts(node).mayBeWeightFree &&
      this.plan.hasCheck(node, "not-finite");
    return isChecked ? { ...this.emitCheck("f32", operand), facts: operand.facts } : operand;
  }

  private dispatch(node: AnyNode, locals: Locals<Type>): Code<Type> {
    switch (node.type) {
      case "Literal":
        return this.emitLiteral(node.value as number | boolean);
      case "UnaryExpression":
        return this.emitUnary(node.operator, this.emit(node.argument, locals));
      case "BinaryExpression":
      case "LogicalExpression":
        return this.emitChain(flattenChain(node), locals);
      case "ConditionalExpression": {
        const emitBranches = [node.consequent, node.alternate].map(
          (branch) => () => this.emit(branch, locals),
        );
        return this.emitConditional(this.emit(node.test, locals), emitBranches);
      }
      case "MemberExpression":
        return this.emitMember(node, locals);
      case "ArrowFunctionExpression":
        return this.emitArrow(node, locals, false);
      case "CallExpression":
        return this.emitCallExpression(node, locals);
      default:
        return this.lookUpName(getName(node), locals);
    }
  }

  private lookUpName(name: string, locals: Locals<Type>): Code<Type> {
    const { plan, inputs } = this;
    const bound = locals.get(name) ?? this.consts.get(name);
    if (bound) return bound;
    if (plan.isConst(name)) return this.emitName(name, "const");
    if (Object.hasOwn(plan.schema.constants, name)) return this.emitName(name, "constant");
    if (["w", "action", "movesLeft"].includes(name)) return this.emitName(name, "input");
    if (name === "before") return this.emitName(inputs.currentName, "input");
    const isField = listVisibleFields(plan.schema).some((field) => field.name === name);
    if (!isField && (name === "Math" || Object.hasOwn(BUILTINS, name)))
      return { ...this.emitBuiltinValue(name), builtin: name };
    if (name !== "terminated") return this.readInput(name);
    return this.emitLogical(this.describeOperation("||", undefined), this.readInput(name), () =>
      this.readInput("won"),
    );
  }

  /** Reads a key of a state. `name` is as in `Plan.inputs`. */
  private readInput(name: string): Code<Type> {
    const state = this.emitName(
      this.plan.isSuccessorInput(name) ? "state" : this.inputs.currentName,
      "input",
    );
    return name.split(".").reduce((object, key) => this.emitProperty(object, key), state);
  }

  private emitMember(
    { object, property, computed }: MemberExpression,
    locals: Locals<Type>,
  ): Code<Type> {
    const name = getName(property);
    if (getName(object) === "memory" && !locals.has("memory") && !this.plan.isConst("memory"))
      return this.readInput(`memory.${name}`);
    const code = this.emit(object, locals);
    if (computed)
      return this.emitIndex(
        code,
        this.emit(property, locals),
        this.plan.hasCheck(property, "index-out-of-range"),
      );
    if (code.builtin !== "Math") return this.emitProperty(code, name);
    return name === "PI"
      ? this.emitLiteral(Math.PI)
      : { ...this.emitBuiltinValue(name), builtin: name };
  }

  private emitCallExpression(node: CallExpression, locals: Locals<Type>): Code<Type> {
    const callee = this.emit(node.callee, locals);
    const args = node.arguments.map((arg) =>
      callee.builtin && arg.type === "ArrowFunctionExpression"
        ? this.emitArrow(arg, locals, true)
        : this.emit(arg, locals),
    );
    return callee.builtin
      ? this.applyBuiltin(callee.builtin, args, node)
      : this.emitCall(callee, args);
  }

  private emitChain(operations: ReturnType<typeof flattenChain>, locals: Locals<Type>): Code<Type> {
    let left = this.emit(operations[0].left, locals);
    let isCheckPending = false;
    const startsLine = (node: (typeof operations)[number]): boolean =>
      this.plan.program.source.text.slice(node.left.end, node.right.start).includes("\n");
    const hasLineBreaks = operations.some(startsLine);
    for (const [i, node] of operations.entries()) {
      const operation = this.describeOperation(node.operator.slice(0, 2), node);
      const comments = this.formatComments(this.plan.termComments.get(node.right) ?? []);
      if (hasLineBreaks) operation.gap = " ";
      if (startsLine(node) || comments.length > 0)
        operation.gap = `${comments.length > 0 ? "  " : ""}${comments.join(`\n${this.indent}`)}\n${this.indent}`;
      const emitRight = (): Code<Type> => {
        const right = this.checkOperand(this.emit(node.right, locals), node);
        const checksDivisor =
          this.plan.hasCheck(node, "division-by-zero") &&
          !(operation.isChecked && node.operator === "/");
        return checksDivisor ? { ...this.emitCheck("divisor", right), facts: right.facts } : right;
      };
      let code =
        node.type === "LogicalExpression"
          ? this.emitLogical(operation, left, emitRight)
          : this.emitBinary(operation, this.checkOperand(left, node), emitRight());
      // A non-finite left operand of these operators gives a non-finite result, so one check serves a run.
      const next = operations[i + 1];
      const propagates =
        next && /^[-+*/]$/.test(next.operator) && !this.getFacts(next).mayBeWeighted;
      isCheckPending ||= operation.isChecked;
      if (isCheckPending && !propagates)
        [code, isCheckPending] = [this.emitCheck("finite", code), false];
      left = { ...code, facts: operation.facts };
    }
    return left;
  }
}
