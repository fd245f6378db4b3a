import { setTimeout as sleep } from "node:timers/promises";
import { defineNumber, parseOption } from "../../config/option.ts";
import { UserError } from "../../util/errors.ts";
import { type Command, checkCommandOutputs, FORCE_FLAG, parseNumberFlag } from "../command.ts";

const MAX_GIF_MOVES = 5000;
/** Browsers slow a GIF down whose frames are shorter than this allows. */
const MAX_FPS = 50;

export const watchCommand: Command = {
  usage: "watch <policy>",
  summary: "Play an episode in the terminal, or save it as a GIF",
  positionals: { policy: "A policy file or a run directory" },
  flags: {
    episode: { type: "string", describe: "Which test episode to play", defaultDescription: "0" },
    moves: { type: "string", describe: "Stop after this many", defaultDescription: "1000" },
    fps: {
      type: "string",
      describe: "Moves a second",
      defaultDescription: "2 to 20, by the episode's length",
    },
    gif: { type: "string", describe: "Save the episode to this file instead" },
    ...FORCE_FLAG,
  },
  settings: ["seed", "lookahead", "planning"],
  defaults: { lookahead: "the policy's" },
  examples: [["$0 watch best.policy.json --gif agent.gif", "An animation for a page or a talk"]],
  async run(invocation) {
    const { getText, options, output } = invocation;
    const { playEpisode } = await import("../../api/episode.ts");
    const { readPolicyOrRun } = await import("../../api/files.ts");
    const { formatFrame, formatStatus } = await import("../../report/episode/frames.ts");
    const { writeAtomically } = await import("../../store/write.ts");
    const [path, gif] = [getText("policy") as string, getText("gif")];
    const [episode, moves] = ["episode", "moves"].map((name) => parseNumberFlag(getText(name)));
    const userFps = parseOption(defineNumber([0.1, MAX_FPS]).optional(), getText("fps"), "--fps");
    const policy = readPolicyOrRun(path, options);
    await checkCommandOutputs(invocation, { gif }, [path], policy.env);
    output.setStatus("playing");
    const { title, view, moments, last } = await playEpisode(policy, {
      ...options,
      episode,
      moves,
    });
    const fps = userFps ?? Math.max(2, Math.min(20, Math.round(last.move / 6)));

    if (gif !== undefined) {
      if (last.move > MAX_GIF_MOVES) {
        throw new UserError(`a GIF holds ${MAX_GIF_MOVES} moves at most, not ${last.move}`, {
          help: "lower --moves",
        });
      }
      const { encodeGif } = await import("../../report/episode/gif.ts");
      writeAtomically(gif, encodeGif(view, moments, fps));
    } else if (!output.json) {
      output.close();
      const { stdout } = process;
      const live = stdout.isTTY ? (await import("log-update")).default : undefined;
      const color = Boolean(live) && stdout.hasColors();
      for (const moment of moments) {
        if (output.isStdoutClosed) break;
        const frame = formatFrame(view, moment, title, { color, rows: stdout.rows || Infinity });
        if (live) live(frame);
        else stdout.write(`${frame}\n\n`);
        await sleep(live && moment.move < last.move ? 1000 / fps : 0);
        options.signal?.throwIfAborted();
      }
      live?.done();
    }
    const outcome = last.outcome ?? "cut off";
    output.printResult(
      { title, return: last.total, metric: last.metric, moves: last.move, outcome, gif },
      () => {
        const saved = gif === undefined ? [] : [`Wrote ${gif}: ${formatStatus(last)}`];
        const truncation = last.outcome
          ? []
          : [`Stopped after ${last.move} moves; --moves allows more.`];
        return [...saved, ...truncation].join("\n");
      },
    );
  },
};
