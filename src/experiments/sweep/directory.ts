// A sweep's run directory. A cell's result is one file, written atomically and last, so a cell is
// counted at most once, and no finished cell needs to stay in memory.

import { join } from "node:path";
import * as z from "zod";
import { RunDirectory, type RunFormat } from "../../store/run-directory.ts";
import type { StoredProblem } from "../../store/stored-problem.ts";
import { UserError } from "../../util/errors.ts";
import { checkGrid } from "./file.ts";
import { type Grid, getProblemKey, listRows, type Row } from "./grid.ts";

/** run.json: every input of the sweep, except a model's replies. */
export interface SweepRecord extends Grid {
  kind: "sweep";
  format: number;
  /** Of the package and its core. */
  version: string;
  /** The sweep file's name, without its extension. */
  name: string;
  /** By `getProblemKey`. */
  worlds: Record<string, StoredProblem>;
  /** Their text, by their path in the sweep file. */
  programs: Record<string, string>;
}

export const SWEEP_FORMAT: RunFormat<SweepRecord> = {
  kind: "sweep",
  version: 2,
  schema: z.looseObject({
    version: z.string(),
    name: z.string(),
    seeds: z.array(z.int()).min(1),
    variants: z.array(
      z.object({
        name: z.string(),
        axes: z.record(z.string(), z.array(z.union([z.string(), z.number(), z.boolean()]))),
      }),
    ),
    worlds: z.record(z.string(), z.looseObject({ environment: z.looseObject({}) })),
    programs: z.record(z.string(), z.string()),
  }) as z.ZodType as z.ZodType<SweepRecord>,
};

const boundSchemas = {
  low: z.number().or(z.literal(-Infinity)),
  high: z.number().or(z.literal(Infinity)),
};
const resultSchema = z.union([
  z.object({
    status: z.literal("ok"),
    /** On test episodes. */
    score: z.object({ mean: z.number(), ...boundSchemas }),
    metric: z
      .object({ name: z.string(), mean: z.number().catch(Number.NaN), ...boundSchemas })
      .optional(),
    /** True if the tasks were too few to split. */
    inSample: z.boolean().optional(),
    /** The count of learned numbers. */
    weights: z.number(),
    /** The best program, where a proposer wrote it. */
    source: z.string().optional(),
  }),
  z.object({ status: z.enum(["diverged", "failed", "paused"]), reason: z.string() }),
]);

export type CellResult = z.infer<typeof resultSchema>;

/** The rows and cells of a sweep, in its `RunDirectory`. */
export class SweepDirectory {
  readonly runDirectory: RunDirectory<SweepRecord>;
  readonly record: SweepRecord;
  readonly rows: Row[];
  readonly cellCount: number;

  constructor(runDirectory: RunDirectory<SweepRecord>) {
    this.runDirectory = runDirectory;
    this.record = runDirectory.run;
    this.rows = listRows(this.record);
    this.cellCount = this.rows.length * this.record.seeds.length;
  }

  static open(dir: string): SweepDirectory {
    const runDirectory = RunDirectory.open(dir, SWEEP_FORMAT);
    const { run } = runDirectory;
    const path = join(dir, "run.json");
    checkGrid(run, path);
    const directory = new SweepDirectory(runDirectory);
    const isComplete = directory.rows.every(
      ({ values }) =>
        getProblemKey(values) in run.worlds &&
        (values.program === undefined || Object.hasOwn(run.programs, values.program)),
    );
    if (isComplete) return directory;
    throw new UserError(`${path} lacks an environment or a program that it names`, {
      help: "restore the file, or start the sweep again",
    });
  }

  /** Returns the path, without an extension, of a cell's policy or run. */
  getCellPath(cell: number): string {
    return join(this.runDirectory.dir, this.getCellName(cell));
  }

  readResult(cell: number): CellResult | undefined {
    const help = "delete the file, and the cell will be run again";
    return this.runDirectory.readJson(`${this.getCellName(cell)}.json`, resultSchema, help);
  }

  saveResult(cell: number, result: CellResult): void {
    this.runDirectory.writeJson(`${this.getCellName(cell)}.json`, result);
  }

  private getCellName(cell: number): string {
    return join("cells", String(cell).padStart(String(this.cellCount - 1).length, "0"));
  }
}
