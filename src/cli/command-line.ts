// Parses a command line, runs its command, and turns errors into exit codes.

import { inspect } from "node:util";
import yargs from "yargs";
import { UserError } from "../util/errors.ts";
import { getPackageVersion } from "../util/package.ts";
import {
  type Command,
  createInvocation,
  formatExamples,
  getCommandFlags,
  getCommandName,
} from "./command.ts";
import { COMMANDS } from "./commands/index.ts";
import { checkRemoteEnvironment } from "./flags/agents.ts";
import type { Output } from "./output.ts";
import { StoppedError } from "./stopped.ts";
import { createUsageError } from "./usage.ts";

declare module "yargs" {
  interface Argv<T> {
    /** Its published types lack this. */
    usageConfiguration(settings: { "hide-types": boolean }): this;
  }
}

export const EXIT_CODES = { failure: 1, invalidInput: 2, waiting: 3, interrupted: 130 };

export class InterruptedError extends Error {}

/** Turns `help`, and a command line with nothing to run, into --help. */
function expandHelp(words: string[]): string[] {
  if (words[0] === "help") return [...words.slice(1), "--help"];
  return ["", "env"].includes(words.join(" ")) ? [...words, "--help"] : words;
}

/** Returns the exit code. */
export function runCommandLine(
  words: string[],
  output: Output,
  signal: AbortSignal,
): Promise<number> {
  return runCommand(words, output, signal).catch((error) => reportError(error, output));
}

async function runCommand(words: string[], output: Output, signal: AbortSignal): Promise<number> {
  let code = 0;
  const parser = yargs(expandHelp(words))
    .scriptName("twoloops")
    .usage(
      "Finds a few readable lines of value function that play an environment well.\n\n$0 <command> [flags]",
    )
    .parserConfiguration({
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-positional-numbers": false,
      "greedy-arrays": false,
    })
    .version(getPackageVersion())
    .alias({ help: "h", version: "v" })
    .locale("en")
    .usageConfiguration({ "hide-types": true })
    .wrap(Math.min(110, process.stdout.columns || 100))
    .strict()
    .demandCommand()
    .exitProcess(false)
    .fail((message, error) => {
      throw message ? createUsageError(message, words) : error;
    });
  const addCommand = (target: typeof parser, command: Command, usage: string): void => {
    target.command(
      usage,
      command.summary,
      (builder) => {
        for (const [name, describe] of Object.entries(command.positionals ?? {}))
          builder.positional(name, { type: "string", describe });
        builder.options(getCommandFlags(command));
        if (command.examples) builder.epilogue(formatExamples(command));
      },
      async (args) => {
        await output.open();
        const invocation = await createInvocation(command, args, output, signal);
        checkRemoteEnvironment(getCommandName(command), invocation);
        code = (await command.run(invocation)) ?? 0;
      },
    );
  };
  for (const first of new Set(COMMANDS.map((command) => getCommandName(command).split(" ")[0]))) {
    const family = COMMANDS.filter((command) => getCommandName(command).split(" ")[0] === first);
    if (getCommandName(family[0]) === first) addCommand(parser, family[0], family[0].usage);
    else {
      const names = family.map((command) => getCommandName(command).split(" ")[1]);
      parser.command(first, `Environments: ${names.join(", ")}`, (builder) => {
        for (const command of family)
          addCommand(builder as typeof parser, command, command.usage.slice(first.length + 1));
        return builder.demandCommand();
      });
    }
  }
  await parser.parseAsync();
  return code;
}

async function reportError(error: unknown, output: Output): Promise<number> {
  output.close();
  if (error instanceof StoppedError) {
    const code = await reportError(error.cause, output);
    output.log(error.message);
    return code;
  }
  if (error instanceof InterruptedError) return EXIT_CODES.interrupted;
  if (error instanceof (await import("../llm/manual.ts")).AwaitingReply) {
    const { message, help, promptPath: prompt, replyPath: reply } = error;
    output.log(`${message}\n  help: ${help}`);
    output.printResult({ waiting: message, help, prompt, reply }, () => "");
    return EXIT_CODES.waiting;
  }
  if (!(error instanceof UserError)) {
    output.log(`twoloops failed with an internal error: ${inspect(error)}`);
    return EXIT_CODES.failure;
  }
  const { message, help } = error;
  const errors = "diagnostics" in error ? error.diagnostics : undefined;
  output.log(errors ? message : `error: ${message}${help ? `\n  help: ${help}` : ""}`);
  output.printResult({ error: message, help, errors }, () => "");
  return EXIT_CODES.invalidInput;
}
