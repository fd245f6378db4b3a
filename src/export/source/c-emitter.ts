// Translates names and functions to C. Functions exist only during translation: one that captures no local
// variable becomes a C function for each list of argument types, and any other is inlined.

import type { AnyNode, ArrowFunctionExpression } from "acorn";
import { UserError } from "../../util/errors.ts";
import { C_BUILTINS } from "./c-builtins.ts";
import { formatCall } from "./c-calls.ts";
import { COperatorEmitter, toIndex } from "./c-operators.ts";
import {
  type CCode,
  type CType,
  DOUBLE,
  dereference,
  describeType,
  formatAddress,
  formatConstant,
  INT,
  isLarge,
  type StaticType,
} from "./c-types.ts";
import { createRootBlock, formatDefinition } from "./c-writer.ts";
import { createCode, type Operation } from "./emitter.ts";
import { type Definition, getName, getRootName } from "./plan.ts";
import { allocateName, listVariables } from "./text.ts";

type Locals = Map<string, CCode>;

/** Only functions that are composed with themselves at many levels reach it. */
const MAX_INLINED_CALLS = 100_000;
const RESULT_NAMES: Record<string, string> = {
  sum: "total",
  fold: "total",
  some: "found",
  every: "holds",
  filter: "filtered",
  mapGrid: "grid",
  distances: "steps",
};

export class CEmitter extends COperatorEmitter {
  /** The members of vf_Scope for values that outlive a function. */
  readonly scopeMembers: string[] = [];
  readonly stateSpec = {
    kind: "record",
    fields: new Map([...this.inputs.state.fields, ...this.inputs.successorKeys]),
  } as const;
  readonly stateType = this.writer.file.declareInputType("vf_State", this.stateSpec);
  readonly actionType = this.writer.file.declareInputType("vf_Action", this.plan.schema.action);
  readonly constantNames = new Map(
    Object.keys(this.plan.schema.constants).map((name) => [
      name,
      this.writer.file.allocateName(name, "VF_"),
    ]),
  );
  private readonly memberNames = new Set(["state", "before", "action", "movesLeft", "failure"]);
  private readonly definitions = new Map<AnyNode, Definition>(
    [
      ...this.plan.sharedDefinitions,
      ...this.plan.moveDefinitions,
      ...[...this.plan.localDefinitions.values()].flat(),
    ].map((each) => [each.node, each]),
  );
  /** True while a const that holds a function is evaluated. What that function captures must outlive the block. */
  private storesArguments = false;
  private inlinedCallCount = 0;
  private staticCount = 0;

  /** Returns the function that evaluates `definitions`. */
  formatStage(name: string, definitions: Definition[], header: string[]): string {
    const { plan, writer } = this;
    const readers = [...plan.sharedDefinitions, ...plan.moveDefinitions].filter(
      (each) => plan.mayBeFunction(each.node) || !definitions.includes(each),
    );
    const outlivingNames = new Set(
      readers.flatMap(({ node }) => [...plan.getFreeNames(node)].map(getRootName)),
    );
    const block = createRootBlock();
    writer.writeTo(block, () => {
      writer.addLine(...header);
      for (const definition of definitions)
        this.writeDefinition(definition, outlivingNames.has(definition.name), block.lines);
      if (definitions.at(-1)?.name !== "return") writer.addLine("return 0;");
    });
    return formatDefinition(`double ${name}`, ["vf_Scope *s"], block);
  }

  private writeDefinition(
    { name, node, comments, trailingComment }: Definition,
    isStored: boolean,
    lines: string[],
  ): void {
    const { writer } = this;
    // The comments of a function go above its C function, unless it may be inlined at every call.
    const hasOwnComments =
      node.type === "ArrowFunctionExpression" &&
      [...node.params, node.body].every((part) => !this.plan.mayBeFunction(part));
    if (!hasOwnComments && comments.length > 0)
      writer.addLine(...(lines.length > 0 ? [""] : []), ...this.formatComments(comments));
    this.storesArguments = this.plan.mayBeFunction(node);
    const code = this.emitInPlace(node, new Map());
    if (name === "return") writer.addLine(`return ${code.text};`);
    else
      this.consts.set(
        name,
        isStored ? this.storeInScope(name, code) : this.bindResult(name, code, node),
      );
    if (!hasOwnComments && trailingComment)
      writer.addLine([lines.pop(), ...this.formatComments([trailingComment])].join(" "));
  }

  /** A loop that computes a const has already given its result that name. */
  private bindResult(name: string, code: CCode, node: AnyNode): CCode {
    return node.type === "CallExpression" && code.text === name
      ? code
      : this.writer.bind(name, code);
  }

  private storeInScope(name: string, code: CCode): CCode {
    if (code.type.kind === "static") return code;
    const member = allocateName(this.writer.file.renameMember(name), this.memberNames);
    this.scopeMembers.push(`${code.type.name} ${member};`);
    this.writer.addLine(`s->${member} = ${code.text};`);
    return { ...createCode(`s->${member}`, code.type), isGlobal: true };
  }

  private createStatic(name: string, members: Partial<StaticType>, isGlobal = true): CCode {
    return {
      ...createCode<CType>("", {
        kind: "static",
        name,
        key: `static ${this.staticCount++}`,
        ...members,
      }),
      isGlobal,
    };
  }

  protected emitName(name: string, kind: string): CCode {
    if (kind === "constant")
      return createCode(
        this.constantNames.get(name) as string,
        formatConstant(this.plan.schema.constants[name]).type,
      );
    if (name === "action" || name === "movesLeft")
      return createCode(`s->${name}`, name === "action" ? this.actionType : INT);
    if (name !== "w") return dereference(`s->${name}`, this.stateType);
    const getProperty = (key: string): CCode =>
      this.readWeight(
        `vf_w.${this.writer.file.renameMember(key)}`,
        this.plan.program.weights.find((each) => each.name === key)?.shape ?? [],
      );
    return this.createStatic("w", { getProperty });
  }

  private readWeight(text: string, [extent, ...rest]: number[]): CCode {
    if (extent === undefined) return createCode(text, DOUBLE);
    return this.createStatic("table", {
      getItem: (index, isChecked) =>
        this.readWeight(`${text}[${toIndex(index, isChecked, `${extent}`).text}]`, rest),
    });
  }

  protected emitBuiltinValue(name: string): CCode {
    const getProperty = (key: string): CCode =>
      key === "PI" ? formatConstant(Math.PI) : { ...this.emitBuiltinValue(key), builtin: key };
    return this.createStatic(
      "item",
      name === "Math" ? { getProperty } : { call: (args) => this.applyBuiltin(name, args) },
    );
  }

  protected emitBuiltinCall({ name, facts, node }: Operation, args: CCode[]): CCode {
    const callback = args.find(({ type }) => type.kind === "static");
    const defaultName = RESULT_NAMES[name] ?? (name.startsWith("count") ? "count" : "best");
    const definedName = node && this.definitions.get(node)?.name;
    return C_BUILTINS[name]({
      name,
      writer: this.writer,
      args,
      facts,
      resultName: definedName && definedName !== "return" ? definedName : defaultName,
      itemName: callback?.type.name ?? "item",
      checksEmpty: !node || this.plan.hasCheck(node, "index-out-of-range"),
    });
  }

  protected emitCall(callee: CCode, args: CCode[]): CCode {
    return (callee.type as Required<StaticType>).call(args);
  }

  /** The name of a function's type is that of its last parameter, which a loop gives to its item. */
  protected emitArrow(node: ArrowFunctionExpression, locals: Locals, isCallback: boolean): CCode {
    const isGlobal =
      !isCallback &&
      this.plan
        .getFreeNames(node)
        .values()
        .map(getRootName)
        .every((name) => {
          const code: CCode | undefined = locals.get(name) ?? this.consts.get(name);
          return !code || code.isGlobal;
        });
    const specializations = new Map<string, CFunction | undefined>();
    const call = (allArgs: CCode[]): CCode => {
      // An extra argument is evaluated too, since it may fail.
      for (const arg of allArgs.slice(node.params.length)) this.writer.stabilize("ignored", arg);
      const args = allArgs.slice(0, node.params.length);
      const canSpecialize =
        isGlobal && args.every((arg) => arg.type.kind !== "static" || arg.isGlobal);
      const key = args.map(({ type }) => describeType(type)).join();
      const target = canSpecialize
        ? specializations.getOrInsertComputed(key, () => this.specialize(node, locals, args))
        : undefined;
      return {
        ...(target ? this.callFunction(target, args) : this.inline(node, locals, args)),
        facts: this.getFacts(node.body),
      };
    };
    return this.createStatic(
      node.params.map(getName).at(-1) ?? "item",
      { call, isNeverCalled: !this.plan.isCalled(node) },
      isGlobal,
    );
  }

  private inline(node: ArrowFunctionExpression, outer: Locals, args: CCode[]): CCode {
    if (++this.inlinedCallCount > MAX_INLINED_CALLS) {
      throw new UserError(`in C, the program needs over ${MAX_INLINED_CALLS} inlined calls`, {
        help: "give the functions that it passes to other functions their own consts, and pass them what they capture",
      });
    }
    const locals = new Map(outer);
    const bind = (name: string, code: CCode) =>
      locals.set(
        name,
        this.storesArguments ? this.storeInScope(name, code) : this.writer.stabilize(name, code),
      );
    for (const [i, parameter] of node.params.entries()) bind(getName(parameter), args[i]);
    for (const local of this.plan.localDefinitions.get(node) ?? [])
      bind(local.name, this.emitInPlace(local.node, locals));
    return this.emit(node.body, locals);
  }

  /** Declares `node` as a C function for the types of `args`, unless its result has no C type. */
  private specialize(
    node: ArrowFunctionExpression,
    locals: Locals,
    args: CCode[],
  ): CFunction | undefined {
    const { writer, storesArguments } = this;
    const block = createRootBlock();
    const parameters: string[] = [];
    this.storesArguments = false;
    const result = writer.writeTo(block, () => {
      const boundArgs = args.map((arg, i) => {
        const { type } = arg;
        if (type.kind === "static") return arg;
        const name = writer.allocateName(getName(node.params[i]));
        parameters.push(isLarge(type) ? `const ${type.name} *${name}` : `${type.name} ${name}`);
        return isLarge(type) ? dereference(name, type) : createCode(name, type);
      });
      return this.inline(node, locals, boundArgs);
    });
    this.storesArguments = storesArguments;
    if (result.type.kind === "static") return undefined;
    block.lines.push(`return ${result.text};`);
    const usesScope = listVariables(block.lines.join("\n"), "//").includes("s");
    const { name = "lambda", comments = [], trailingComment } = this.definitions.get(node) ?? {};
    const identifier = writer.file.allocateName(name);
    const definition = formatDefinition(
      `${result.type.name} ${identifier}`,
      usesScope ? ["vf_Scope *s", ...parameters] : parameters,
      block,
    );
    writer.file.declarations.set(
      identifier,
      [...this.formatComments([...comments, trailingComment ?? []].flat()), definition].join("\n"),
    );
    return { identifier, usesScope, resultType: result.type };
  }

  private callFunction({ identifier, usesScope, resultType }: CFunction, args: CCode[]): CCode {
    const texts = args
      .filter(({ type }) => type.kind !== "static")
      .map((arg) => (isLarge(arg.type) ? formatAddress(arg) : arg.text));
    const code = formatCall(identifier, usesScope ? ["s", ...texts] : texts, resultType);
    return isLarge(resultType)
      ? this.writer.declare(this.writer.allocateName("result"), resultType, code.text, "const ")
      : code;
  }
}

interface CFunction {
  identifier: string;
  usesScope: boolean;
  resultType: CType;
}
