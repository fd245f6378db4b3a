import { type Builtin, type BuiltinCall, callNumeric, toCell } from "./c-calls.ts";
import { formatDistancesBody, formatFunction } from "./c-helpers.ts";
import {
  BOOL,
  type CCode,
  type CType,
  DOUBLE,
  describeType,
  type GridType,
  INT,
  type ListType,
  MAX_INT,
  type StaticType,
} from "./c-types.ts";
import { formatCell, formatPush, listCells } from "./c-writer.ts";
import { createCode, formatOperand, PRECEDENCE } from "./emitter.ts";

function callBack(f: CCode, ...args: CCode[]): CCode {
  return (f.type as Required<StaticType>).call(args);
}

interface Accumulation {
  type: CType;
  initial: string;
  statement: string;
}

/**
 * Writes a loop that updates one variable. `describe` is given the callback's result, the variable, the
 * item and its index. The loop continues while the variable meets `condition`, in which it is `$`.
 */
function defineLoop(
  describe: (
    term: CCode,
    result: string,
    call: BuiltinCall,
    item: CCode,
    index: string,
  ) => Accumulation,
  condition = "",
): Builtin {
  return (call) => {
    const { writer, args, resultName, itemName } = call;
    const list = writer.stabilize("list", args[0]);
    const result = writer.allocateName(resultName);
    let accumulation!: Accumulation;
    const writeBody = (item: CCode, index: string): void => {
      accumulation = describe(callBack(args[1], item), result, call, item, index);
      writer.addLine(accumulation.statement);
    };
    const loop = writer.formatLoop(list, itemName, writeBody, condition.replace("$", result));
    const code = writer.declare(result, accumulation.type, accumulation.initial);
    writer.addLine(loop);
    return code;
  };
}

const writeSum = defineLoop((term, total, { args: [list] }) => {
  const isInt =
    term.type === BOOL ||
    (term.type === INT && term.facts.magnitude * (list.type as ListType).capacity <= MAX_INT);
  return { type: isInt ? INT : DOUBLE, initial: "0", statement: `${total} += ${term.text};` };
});

const writeExtremum = defineLoop((term, best, { name, writer, args: [, , ifEmpty] }, _, index) => {
  const x = writer.stabilize("term", term);
  const next = callNumeric(name.slice(0, 3), [{ ...ifEmpty, text: best }, x]);
  return {
    type: next.type,
    initial: ifEmpty.text,
    statement: `${best} = ${index} == 0 ? ${writer.convert(x, next.type).text} : ${next.text};`,
  };
});

const writeArgExtremum: Builtin = (call) => {
  const { name, writer, checksEmpty } = call;
  const list = writer.stabilize("list", call.args[0]);
  const { item: itemType, formatLength } = list.type as ListType;
  const [, f, ifEmpty] = call.args;
  const type = ifEmpty ? writer.file.joinTypes(itemType, ifEmpty.type) : itemType;
  const initial = ifEmpty ? writer.convert(ifEmpty, type).text : "{}";
  if (!ifEmpty && checksEmpty) writer.addLine(`if (${formatLength(list)} == 0) vf_fail(s);`);
  const isMin = name === "argMin";
  const bestKey = writer.declare(
    writer.allocateName("bestKey"),
    DOUBLE,
    isMin ? "INFINITY" : "-INFINITY",
  ).text;
  return defineLoop((term, best, _, item) => {
    const key = writer.stabilize("key", term).text;
    const update = `${bestKey} = ${key};\n  ${best} = ${writer.convert(item, type).text};`;
    return {
      type,
      initial,
      statement: `if (${key} ${isMin ? "<" : ">"} ${bestKey}) {\n  ${update}\n}`,
    };
  })({ ...call, args: [list, f] });
};

const writeFold: Builtin = ({ writer, args: [items, f, initial], resultName, itemName }) => {
  const list = writer.stabilize("list", items);
  if ((list.type as ListType).capacity === 0 || (f.type as StaticType).isNeverCalled)
    return initial;
  const total = writer.allocateName(resultName);
  // The total's type is widened until it holds the callback's result.
  for (let { type } = initial; ;) {
    const previous = type;
    const loop = writer.formatLoop(list, itemName, (item) => {
      const next = callBack(f, createCode(total, type), item);
      type = writer.file.joinTypes(type, next.type);
      writer.addLine(`${total} = ${writer.convert(next, type).text};`);
    });
    if (describeType(type) !== describeType(previous)) continue;
    const code = writer.declare(total, type, writer.convert(initial, type).text);
    writer.addLine(loop);
    return code;
  }
};

const writeLineCount: Builtin = (call) => {
  const {
    name,
    writer,
    args: [grid, f],
  } = call;
  const size = grid.type as GridType;
  const [axis, lineCount] = name === "countRows" ? ["row", size.rows] : ["col", size.cols];
  const counted = writer.allocateName("isCounted");
  writer.addLine(`bool ${counted}[${lineCount}] = {};`);
  return defineLoop((term, count, _, point) => {
    const flag = `${counted}[${point.text}.${axis}]`;
    return {
      type: INT,
      initial: "0",
      statement: `if (${formatOperand(term, PRECEDENCE.not)} && !${flag}) {\n  ${flag} = true;\n  ${count}++;\n}`,
    };
  })({ ...call, args: [listCells(size), f] });
};

const writeMapGrid: Builtin = ({ writer, args: [grid, f], resultName, itemName }) =>
  writer.writeGrid(resultName, grid.type as GridType, itemName, (point) => callBack(f, point));

const writeDistances: Builtin = (call) => {
  const {
    writer,
    resultName,
    args: [grid, from, isPassable],
  } = call;
  const size = grid.type as GridType;
  const passable = writeMapGrid({ ...call, args: [grid, isPassable], resultName: "passable" });
  const sources = writer.declare(writer.allocateName("sources"), passable.type, "{}");
  const addSource = (point: CCode): void => {
    const cell = writer.stabilize("source", toCell(point));
    writer.addLine(
      `if (vf_is_inside(${cell.text}, ${size.rows}, ${size.cols})) ${formatCell(sources, cell)} = true;`,
    );
  };
  if (from.type.kind === "list")
    writer.addLine(writer.formatLoop(writer.stabilize("list", from), "source", addSource));
  else addSource(from);
  const type = writer.file.createGrid(size, INT);
  const helper = writer.file.declare("distances", `distances ${type.key}`, (name) =>
    formatFunction(
      `${type.name} ${name}(const ${passable.type.name} *passable, const ${passable.type.name} *sources)`,
      formatDistancesBody(type.name, size.rows, size.cols),
    ),
  );
  return writer.declare(
    writer.allocateName(resultName),
    type,
    `${helper}(&${passable.text}, &${sources.text})`,
    "const ",
  );
};

export const C_LOOPS: Record<string, Builtin> = {
  sum: writeSum,
  count: writeSum,
  minOf: writeExtremum,
  maxOf: writeExtremum,
  fold: writeFold,
  argMin: writeArgExtremum,
  argMax: writeArgExtremum,
  countRows: writeLineCount,
  countCols: writeLineCount,
  mapGrid: writeMapGrid,
  distances: writeDistances,
  some: defineLoop(
    (term, found) => ({ type: BOOL, initial: "false", statement: `${found} = ${term.text};` }),
    " && !$",
  ),
  every: defineLoop(
    (term, holds) => ({ type: BOOL, initial: "true", statement: `${holds} = ${term.text};` }),
    " && $",
  ),
  countWhile: defineLoop((term, count) => ({
    type: INT,
    initial: "0",
    statement: `if (!${formatOperand(term)}) break;\n${count}++;`,
  })),
  filter: defineLoop((term, name, { writer, args: [list] }, item) => {
    const type = writer.file.createArray("list", item.type, (list.type as ListType).capacity);
    return {
      type,
      initial: "{}",
      statement: `if (${term.text}) ${formatPush(createCode(name, type), item)}`,
    };
  }),
};
