// The definition of a command, and how its flags become the library's options. A command's file
// imports the library only when it runs, so that --help stays quick.

import type { Options } from "yargs";
import type { CommonOptions } from "../api/options.ts";
import { toFlagName } from "../config/names.ts";
import { describeOption, type OptionShape } from "../config/option.ts";
import { checkSettings } from "../config/resolve.ts";
import {
  GROUP_TITLES,
  SETTING_GROUPS,
  type SettingGroup,
  type SettingName,
} from "../config/settings.ts";
import type { OutputContext, Outputs } from "../store/outputs.ts";
import { UserError } from "../util/errors.ts";
import { GYM_FLAGS, readGymOptions } from "./flags/gym.ts";
import type { Output } from "./output.ts";

export interface Invocation {
  /** Returns a positional argument, or a flag of the command's own, as it was typed. */
  getText(name: string): string | undefined;
  getList(name: string): string[];
  isEnabled(name: string): boolean;
  /** The config file's options, overridden by those of the command line. */
  options: CommonOptions;
  output: Output;
}

export interface Command {
  /** As yargs takes it, such as "train <file>". */
  usage: string;
  summary: string;
  /** The description of each positional argument. */
  positionals?: Record<string, string>;
  /** Flags of its own. Give numbers the type "string", and check them in the library. */
  flags?: Record<string, Options>;
  /** The settings that it takes as flags: groups, or single ones. */
  settings?: (SettingGroup | SettingName)[];
  /** What --help shows as a setting's default, where that comes from elsewhere. */
  defaults?: Partial<Record<SettingName, string>>;
  /** The shared flags that it does not take. Without `env` it has no `tasks` or `exclude` either. */
  without?: (keyof typeof SHARED_FLAGS)[];
  /** True if it holds out some of `--tasks`, and so takes `--test-tasks`. */
  splitsTasks?: boolean;
  examples?: [command: string, description: string][];
  /** Returns the exit code, or nothing for 0. */
  run(invocation: Invocation): Promise<number | undefined> | Promise<void>;
}

export const FORCE_FLAG = {
  force: { type: "boolean", describe: "Replace a file that is not an earlier output" },
} satisfies Record<string, Options>;

const SHARED_FLAGS = {
  env: {
    type: "string",
    describe: "NAME[:key=value,...], a directory, or gym:ID",
    defaultDescription: "drift, or a policy's own",
  },
  ...GYM_FLAGS,
  tasks: {
    type: "string",
    describe: "A file or directory of tasks to play, instead of generated ones",
  },
  "test-tasks": {
    type: "string",
    describe: "A file or directory of tasks to score on",
    defaultDescription: "a fifth of --tasks",
  },
  exclude: { type: "string", describe: "A file or directory of tasks never to play" },
  threads: {
    type: "string",
    describe: "Threads to use; results do not depend on it",
    defaultDescription: "all cores",
  },
  config: { type: "string", describe: "A TOML file of settings, named as the flags are" },
  json: { type: "boolean", describe: "Print the result as one JSON value" },
} satisfies Record<string, Options>;

const PROBLEM_OPTIONS = ["env", "tasks", "testTasks", "exclude"] as const;

/** The heading under which yargs lists --help. */
const DEFAULT_HEADING = "Options:";

/** Returns the words that name a command, such as "env new". */
export function getCommandName({ usage }: Command): string {
  return usage.replace(/ [<[].*/, "");
}

/** Puts each example on its own line, so that it can be copied. */
export function formatExamples({ examples = [] }: Command): string {
  const lines = examples.map(([command, description]) => `  # ${description}\n  ${command}`);
  return ["Examples:", ...lines].join("\n");
}

/** Returns a flag for each option of `shape`, under the heading `group`. */
export function createFlags(
  shape: OptionShape,
  group: string,
  defaults: Record<string, string> = {},
): Record<string, Options> {
  const entries = Object.entries(shape).map(([name, option]): [string, Options] => {
    const { type, help, choices, default: defaultValue } = describeOption(option);
    return [
      toFlagName(name),
      {
        type: type === "boolean" ? type : "string",
        describe: choices ? `${help} (${choices.join(", ")})` : help,
        defaultDescription: defaults[name] ?? defaultValue?.toString(),
        group,
      },
    ];
  });
  return Object.fromEntries(entries);
}

/** Returns the flags of `shape` as they were typed, by option name. The library checks them. */
export function readFlags(shape: OptionShape, { getText }: Invocation): object {
  return Object.fromEntries(Object.keys(shape).map((name) => [name, getText(toFlagName(name))]));
}

function createSettingFlags({ settings = [], defaults }: Command): Record<string, Options> {
  const names = new Set<string>(settings);
  const groups = Object.entries<OptionShape>(SETTING_GROUPS).map(([group, shape]) => {
    const entries = Object.entries(shape).filter(([name]) => names.has(group) || names.has(name));
    // The title of a group would mislead over one of its settings alone.
    const hasTitle = group === "common" || names.has(group);
    const heading = hasTitle ? `${GROUP_TITLES[group as SettingGroup]}:` : DEFAULT_HEADING;
    return createFlags(Object.fromEntries(entries), heading, defaults);
  });
  return Object.assign({}, ...groups);
}

/** Returns all of a command's flags. None has a default here, so that the lower layers apply. */
export function getCommandFlags(command: Command): Record<string, Options> {
  const omitted = new Set<string>(command.without);
  if (omitted.has("env"))
    for (const name of [...PROBLEM_OPTIONS, ...Object.keys(GYM_FLAGS)])
      omitted.add(toFlagName(name));
  if (!command.splitsTasks) omitted.add("test-tasks");
  const sharedFlags = Object.entries(SHARED_FLAGS)
    .filter(([name]) => !omitted.has(name))
    .map(([name, flag]) => [name, { ...flag, group: `${GROUP_TITLES.common}:` }]);
  const flags: Record<string, Options> = {
    ...command.flags,
    ...Object.fromEntries(sharedFlags),
    ...createSettingFlags(command),
  };
  return Object.fromEntries(
    Object.entries(flags).map(
      ([name, { describe, defaultDescription, group = DEFAULT_HEADING, ...flag }]) => [
        name,
        {
          ...flag,
          group,
          // yargs would right-align a default, where it runs into the text.
          describe: `${describe}${defaultDescription ? ` [default: ${defaultDescription}]` : ""}${flag.demandOption ? " [required]" : ""}`,
          requiresArg: flag.type === "string",
        },
      ],
    ),
  );
}

export async function createInvocation(
  command: Command,
  args: Record<string, unknown>,
  output: Output,
  signal: AbortSignal,
): Promise<Invocation> {
  // The last occurrence of a repeated flag applies.
  const getValue = (name: string): unknown => [args[name]].flat().at(-1);
  for (const [name, { type }] of Object.entries(getCommandFlags(command))) {
    if (type !== "string" || getValue(name) !== false) continue;
    throw new UserError(`${getCommandName(command)} has no flag --no-${name}`, {
      help: `--${name} takes a value; omit it for its default`,
    });
  }
  const getText = (name: string): string | undefined => getValue(name)?.toString();
  const settingValues = Object.keys(createSettingFlags(command)).map((flag) => [
    flag,
    getValue(flag),
  ]);
  const [config, threads] = ["config", "threads"].map(getText);
  const options: CommonOptions = {
    ...(config === undefined ? {} : (await import("../api/options.ts")).readConfig(config)),
    ...checkSettings(Object.fromEntries(settingValues), (flag) => `--${flag}`),
    ...readGymOptions(getText),
    signal,
  };
  // Such a command plays the config file's test-tasks, unless --tasks names others.
  if (!command.splitsTasks && getText("tasks") !== undefined) options.testTasks = undefined;
  for (const name of PROBLEM_OPTIONS) options[name] = getText(toFlagName(name)) ?? options[name];
  if (threads !== undefined) options.threads = parseNumberFlag(threads);
  return {
    getText,
    getList: (name) => [args[name] ?? []].flat().map(String),
    isEnabled: (name) => getValue(name) === true,
    options,
    output,
  };
}

/**
 * Checks `outputs` against the command's inputs: the shared flags, the files and runs in `inputPaths`,
 * and the environment `policyEnv` of a policy that it has read.
 */
export async function checkCommandOutputs(
  { getText, isEnabled, options }: Invocation,
  outputs: Outputs,
  inputPaths: OutputContext["inputFiles"] = [],
  policyEnv?: string,
): Promise<void> {
  const { checkOutputs } = await import("../store/outputs.ts");
  const { isRunDirectory } = await import("../store/run-directory.ts");
  checkOutputs(outputs, {
    ...options,
    env: options.env ?? policyEnv,
    force: isEnabled("force"),
    inputFiles: [getText("config"), ...inputPaths],
    runDirectory: inputPaths.find((path) => path && isRunDirectory(path)),
  });
}

/** Throws if any of `flags` is set. The command takes them for other work than `subject`. */
export function rejectFlags({ getText }: Invocation, flags: string[], subject: string): void {
  const unused = flags.find((flag) => getText(flag) !== undefined);
  if (unused) throw new UserError(`--${unused} has no effect on ${subject}`, { help: "omit it" });
}

/** Parses a flag's number. Other text is returned unchanged, for the library to reject by name. */
export function parseNumberFlag<T extends string | undefined>(
  text: T,
): T extends string ? number : undefined {
  return (text?.trim() && !Number.isNaN(Number(text)) ? Number(text) : text) as T extends string
    ? number
    : undefined;
}
