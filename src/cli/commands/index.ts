// The commands, in the order that --help lists them.

import type { Command } from "../command.ts";
import { benchCommand } from "./bench.ts";
import { checkCommand } from "./check.ts";
import { compareCommand } from "./compare.ts";
import { envCommands } from "./env.ts";
import { evalCommand } from "./eval.ts";
import { exportCommand } from "./export.ts";
import { featuresCommand } from "./features.ts";
import { metaCommands } from "./meta.ts";
import { reportCommand } from "./report.ts";
import { resumeCommand } from "./resume.ts";
import { runCommand } from "./run.ts";
import { serveCommand } from "./serve.ts";
import { sweepCommand } from "./sweep.ts";
import { trainCommand } from "./train.ts";
import { trialsCommand } from "./trials.ts";
import { watchCommand } from "./watch.ts";
import { workerCommand } from "./worker.ts";

export const COMMANDS: Command[] = [
  runCommand,
  resumeCommand,
  trainCommand,
  evalCommand,
  compareCommand,
  ...metaCommands,
  trialsCommand,
  checkCommand,
  featuresCommand,
  reportCommand,
  watchCommand,
  exportCommand,
  benchCommand,
  sweepCommand,
  workerCommand,
  ...envCommands,
  serveCommand,
];
