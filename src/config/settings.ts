// The schema of the settings. Each is a flag, a key of a --config file, a key of a manifest's
// [settings] and an option of the library. Providers and URLs are not settings: no file may set them.

import * as z from "zod";
import { ESTIMATORS } from "./names.ts";
import {
  defineBoolean,
  defineChoice,
  defineInteger,
  defineNames,
  defineNumber,
  describeOption,
  type OptionInfo,
  type OptionShape,
} from "./option.ts";

const MAX_FRAMES = 1e12;

// biome-ignore format: one line for each setting
export const SETTING_GROUPS = {
  common: {
    seed: defineInteger([0, 2 ** 32 - 1], "Seeds every random choice").default(0),
    preset: defineChoice(["default", "article"], "article: the two-loops article's method, exactly"),
    generated: defineInteger([0, 1000], "With --tasks: generated tasks to mix in for each one").default(0),
  },
  learning: {
    td: defineChoice(["online", "replay"], "online needs no tuning; replay is the article's Q-learning, which any of its settings selects"),
    frames: defineInteger([0, MAX_FRAMES], "Frames of TD learning for each seed; by default, until it converges").optional(),
    seeds: defineInteger([1, 10_000], "Independent trainings; the best is kept").default(2),
    lookahead: defineInteger([1, 256], "Sampled successors averaged for each action").default(1),
    gamma: defineNumber([0, 1], "Discount; by default, it follows from the episodes' length").optional(),
  },
  planning: {
    depth: defineInteger([1, 1000], "Moves that play searches ahead; by default the policy's, or 1").default(1),
    beam: defineInteger([1, 100_000], "States that the search keeps at each depth").default(1),
  },
  replay: {
    learningRate: defineNumber([0, 1e38], "Adam's step size").default(0.01),
    adamBeta1: defineNumber([0, 0.999999], "Adam's decay of the mean gradient").default(0.9),
    adamBeta2: defineNumber([0, 0.999999], "Adam's decay of the squared gradient").default(0.999),
    adamEpsilon: defineNumber([1e-30, 1], "Added to Adam's divisor").default(1e-8),
    batchSize: defineInteger([1, 4096], "Transitions in an update").default(32),
    replaySize: defineInteger([1, 10_000_000], "Transitions that the replay holds").default(5000),
    warmup: defineInteger([0, 1e9], "Frames before the first update").default(1000),
    epsilonStart: defineNumber([0, 1], "Initial probability of a random action").default(1),
    epsilonEnd: defineNumber([0, 1], "Final probability of a random action").default(0.01),
    epsilonDecay: defineNumber([1, MAX_FRAMES], "Frames in which their difference shrinks by a factor of e").default(10_000),
    resample: defineBoolean("Sample successors afresh in every update, instead of caching features").default(false),
    cacheMegabytes: defineInteger([0, 1500], "Resample if one training's cached features need more").default(128),
  },
  trials: {
    attempts: defineInteger([1, 100], "Attempts in a trial, which ends at the first win").default(3),
    gammaTraj: defineNumber([0, 1], "Discount from one attempt to the next").default(0.6),
    temperature: defineNumber([0, 1000], "Of the softmax that samples actions; 0 plays greedily").default(1),
  },
  meta: {
    estimator: defineChoice(ESTIMATORS, "How returns become advantages"),
    gammaStep: defineNumber([0, 1], "Discount from one step of an attempt to the next").default(0.95),
    updates: defineInteger([0, 1e9], "Batches of trials to learn from").default(300),
    tasksPerUpdate: defineInteger([1, 4096], "Tasks in a batch").default(16),
    episodesPerTask: defineInteger([2, 4096], "Attempts that a task may get in a batch: 8 trials of 3, or 24 of 1").default(24),
    minibatches: defineInteger([1, 1024], "Adam steps in the one pass over a batch").default(4),
    policyRate: defineNumber([0, 1e38], "Adam's step size").default(0.03),
    clip: defineNumber([0, 1_000_000], "How far a batch may move an action's probability, as a ratio").default(0.2),
    entropyBonus: defineNumber([0, 1_000_000], "Weight of the policy's entropy in the objective").default(0.001),
    noteNoise: defineNumber([1e-6, 1_000_000], "Standard deviation of a reflection's notes in training").default(0.5),
  },
  polish: {
    polish: defineBoolean("After TD, optimise the weights for return; --no-polish turns it off").default(true),
    polishFrames: defineInteger([1, MAX_FRAMES], "Frames that weight optimisation plays; by default, until it converges").optional(),
    polishGenerations: defineInteger([1, 100_000], "The minimum count of generations in each of its stages").optional(),
  },
  scoring: {
    evalEpisodes: defineInteger([0, 10_000_000], "Test episodes behind a score; 0 skips scoring").default(1000),
  },
  selection: {
    seedEpisodes: defineInteger([1, 1_000_000], "Selection episodes that rank the seeds").default(100),
    raceFrames: defineInteger([1, MAX_FRAMES], "Frames that each program plays in the paired test's last round").default(500_000),
  },
  loop: {
    learner: defineChoice(["td", "meta"], "The inner loop: TD on episodes, or policy gradients on trials with memory"),
    iterations: defineInteger([0, 100_000], "Rounds of proposals after the starting program; by default 5, but the search runs until it converges").optional(),
    select: defineChoice(["race", "best", "newest"], "Which program is kept: the winner of a paired test, the best single score, or the newest"),
    alpha: defineNumber([1e-6, 0.5], "Probability that the paired test promotes a program that is no better and no simpler").default(0.01),
    refine: defineBoolean("Prune each proposal's features and tune its constants").default(true),
    timeLimit: defineNumber([0, 10_000_000], "Stop after this many seconds, with the best so far").optional(),
    target: defineNumber([-Infinity, Infinity], "Stop once the best selection score reaches this").optional(),
  },
  search: {
    maxTerms: defineInteger([1, 32], "The maximum count of terms in a program").default(8),
    searchWork: defineNumber([0, 1e9], "The search's whole budget, in units of about a second on one core").default(200),
    excludeInputs: defineNames("Fields or other inputs that no new term may read"),
    freezeTerms: defineNames("Weights of the starting program whose terms must stay"),
    candidates: defineInteger([1, 200_000], "The most features that a round screens").default(12_000),
    trialFrames: defineInteger([1, MAX_FRAMES], "Frames that a round may spend evaluating features; by default, it grows with each round").optional(),
    minGain: defineNumber([0, 1], "The fraction of the gain over random play that a term must add").default(0.0002),
    ranking: defineChoice(["screen", "random"], "How features are chosen for evaluation; random is a baseline"),
  },
  model: {
    style: defineChoice(["diagnose", "notes", "critique"], "What the model is asked to write"),
    evidence: defineChoice(["measured", "sample"], "measured: regret, effects of actions and whole episodes; sample: transitions only"),
    memory: defineChoice(["both", "trajectory", "reflection", "none"], "What carries over between attempts, and between a model's iterations"),
    describe: defineBoolean("Tell the model what the task is").default(false),
    retries: defineInteger([0, 20], "Times that a rejected reply goes back with its errors").default(2),
    experiments: defineInteger([0, 20], "Replies in an iteration that may hold only experiments; 0 turns experiments off").default(1),
    suggestions: defineInteger([0, 20], "Terms from the search that a prompt shows; 0 skips the search").default(4),
    maxOperations: defineInteger([1, 2_000_000], "Operations that a model's program may take to score one move").default(100_000),
    programs: defineInteger([1, 16], "Programs taken from one reply; the last ones count").default(4),
    promptTokens: defineInteger([4000, 1_000_000], "Size that a prompt is kept within").default(12_000),
  },
} satisfies Record<string, OptionShape>;

export type SettingGroup = keyof typeof SETTING_GROUPS;

export const GROUP_TITLES: Record<SettingGroup, string> = {
  common: "Common",
  learning: "TD learning",
  planning: "Planning",
  replay: "TD with a replay",
  trials: "Trials",
  meta: "Policy gradients",
  polish: "Weight optimisation",
  scoring: "Scoring",
  selection: "Selection",
  loop: "Outer loop",
  search: "Search",
  model: "Prompts",
};

/** The intersection of the members of a union. */
type Intersect<T> = (T extends unknown ? (member: T) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;

export const SETTINGS_SCHEMA = z.object(
  Object.assign({}, ...Object.values(SETTING_GROUPS)) as Intersect<
    (typeof SETTING_GROUPS)[SettingGroup]
  >,
);

export type Settings = z.output<typeof SETTINGS_SCHEMA>;
export type SettingName = keyof Settings;

export const SETTINGS = Object.fromEntries(
  Object.entries(SETTINGS_SCHEMA.shape).map(([name, option]) => [name, describeOption(option)]),
) as Record<SettingName, OptionInfo>;

/** What `--preset` changes. */
export const PRESETS: Record<Settings["preset"], Partial<Settings>> = {
  default: {},
  article: {
    seeds: 1,
    seedEpisodes: 2000,
    resample: true,
    polish: false,
    select: "newest",
    refine: false,
    evidence: "sample",
    memory: "none",
    experiments: 0,
    maxOperations: 2_000_000,
    programs: 1,
    promptTokens: 64_000,
  },
};
