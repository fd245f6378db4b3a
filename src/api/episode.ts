// One test episode of a policy, move by move.

import type { View } from "../env/view.ts";
import { createLocalInstance } from "../executor/timeout.ts";
import { checkInteger } from "../export/runtime/module.ts";
import { loadPolicy, withEpisodeSettings } from "../learn/evaluation/load-policy.ts";
import { type EpisodeFrame, Replay, readTestTask } from "../report/episode/replay.ts";
import { checkPolicy, type Policy } from "../store/policy.ts";
import { getTestEpisodeKey } from "../wasm/episode-stream.ts";
import { openPolicyContext } from "./context.ts";
import type { CommonOptions } from "./options.ts";

export interface EpisodeOptions extends CommonOptions {
  /** Which of the episodes that `evaluate` plays, from 0. */
  episode?: number;
  /** Truncates the episode after this many moves. The default is 1,000. */
  moves?: number;
}

export interface Episode {
  /** The environment, and the episode's number or its task's title. */
  title: string;
  view: View;
  /** From the start to the end. It can be read more than once. */
  moments: Iterable<EpisodeFrame>;
  last: EpisodeFrame;
}

const MAX_MOVE_COUNT = 1_000_000;

export async function playEpisode(
  inputPolicy: Policy,
  { episode = 0, moves = 1000, ...options }: EpisodeOptions = {},
): Promise<Episode> {
  const policy = checkPolicy(inputPolicy, "the policy");
  checkInteger("episode", episode, 0);
  checkInteger("moves", moves, 1, MAX_MOVE_COUNT);
  await using opened = openPolicyContext(policy, options);
  const context = await withEpisodeSettings(opened, policy);
  const {
    problem: { env, splits },
    settings,
  } = context;
  const { compiled, weights } = await loadPolicy(context, policy, moves);
  const instance = createLocalInstance(compiled, "test");
  instance.weights.set(weights);
  const task = readTestTask(instance, settings.seed, episode);
  const replay = new Replay(
    instance,
    env.schema,
    task,
    getTestEpisodeKey(instance, settings.seed, episode),
  );
  // The frames outlive the context, and so any Python process.
  const recorded = context.problem.env.canCopyStates ? undefined : recordFrames(replay, moves);
  const last = recorded?.at(-1) ?? replay.seek(moves);
  const names = splits.test?.names;
  return {
    title: `${env.spec}, ${names ? names[episode % names.length] : `episode ${episode}`}`,
    view: env.view,
    moments: recorded ?? {
      *[Symbol.iterator]() {
        for (let move = 0; move <= last.move; move++) yield replay.seek(move);
      },
    },
    last,
  };
}

function recordFrames(replay: Replay, maxMoveCount: number): EpisodeFrame[] {
  const frames = [replay.seek(0)];
  while (frames.length <= maxMoveCount && !frames[frames.length - 1].outcome)
    frames.push(replay.seek(frames.length));
  return frames;
}
