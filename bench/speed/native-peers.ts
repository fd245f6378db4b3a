// Tetris, the job shop and 2048 on one thread, beside C programs that were written for each one.

import { openContext, openPolicyContext } from "../../src/api/context.ts";
import { createLocalInstance } from "../../src/executor/timeout.ts";
import { createWorkload, type RepeatableWork, warmUp } from "../../src/experiments/benchmark.ts";
import { type Policy, readPolicy, readProgram, train } from "../../src/index.ts";
import { createStreamId } from "../../src/learn/context.ts";
import { playEpisodes } from "../../src/learn/evaluation/job.ts";
import { loadPolicy } from "../../src/learn/evaluation/load-policy.ts";
import { countFrames } from "../../src/learn/evaluation/results.ts";
import { runCPeer } from "../peers.ts";
import { formatMillions, formatRatio, formatTable } from "../table.ts";
import { createExamplePolicy } from "./examples.ts";
import { measureMedians, measureRate, repeatWork, type SpeedOptions } from "./timing.ts";

/** Both sides train on 2048 for this many frames, and play greedily with the resulting weights. */
const TRAINING_FRAME_COUNT = 1_000_000;
const PROGRAM_2048 = "examples/2048/lines.vf";

interface PeerCase {
  label: string;
  createWork(): Promise<RepeatableWork>;
  measurePeerRate(seconds: number): number;
}

/** Each call plays `episodeCount` new episodes, so that the branch predictor cannot memorise them. */
async function createGreedyWork(policy: Policy, episodeCount: number): Promise<RepeatableWork> {
  await using context = openPolicyContext(policy, { threads: 1 });
  const { compiled, weights } = await loadPolicy(context, policy, Infinity);
  const instance = createLocalInstance(compiled, "test");
  const input = { weights, stream: createStreamId(context, "test"), episodeCount };
  let callCount = 0;
  return () =>
    countFrames(playEpisodes(instance, { ...input, firstEpisode: episodeCount * callCount++ }));
}

function measureTetrisPeerRate(seconds: number): number {
  return runCPeer("tetris", [Math.ceil(1e6 * seconds)]).fps;
}

const PEER_CASES: PeerCase[] = [
  {
    label: "Tetris 10x10, greedy play, `dellacherie.vf`",
    createWork: () => createGreedyWork(readPolicy("examples/tetris/dellacherie.policy.json"), 1),
    measurePeerRate: measureTetrisPeerRate,
  },
  {
    label: "The same with `reference.vf`, which has a ninth feature",
    async createWork() {
      const policy = await createExamplePolicy("tetris", "examples/tetris/reference.vf");
      return createGreedyWork(policy, 1);
    },
    measurePeerRate: measureTetrisPeerRate,
  },
  {
    label: "Job shop 20x20, greedy play",
    createWork: () =>
      createGreedyWork(
        readPolicy("bench/suite/rules/six-terms.vf", { env: "jobshop:machines=20" }),
        25,
      ),
    measurePeerRate: (seconds) => runCPeer("jobshop", [Math.ceil(1e7 * seconds)]).fps,
  },
  {
    label: "2048, greedy play",
    async createWork() {
      const { policy } = await train(readProgram(PROGRAM_2048), {
        ...{ env: "2048", frames: TRAINING_FRAME_COUNT, seeds: 1, threads: 1 },
        ...{ polish: false, evalEpisodes: 0 },
      });
      return createGreedyWork(policy, 200);
    },
    measurePeerRate: () => runCPeer("2048", [TRAINING_FRAME_COUNT]).fps,
  },
  {
    label: "2048, online TD",
    async createWork() {
      await using context = openContext({ env: "2048", frames: TRAINING_FRAME_COUNT, threads: 1 });
      return await createWorkload(context, readProgram(PROGRAM_2048), "default");
    },
    measurePeerRate: () => Number(runCPeer("2048", [TRAINING_FRAME_COUNT]).trainingFps),
  },
];

export async function measureNativePeers({ seconds, sampleCount }: SpeedOptions): Promise<string> {
  const rows: string[][] = [];
  for (const { label, createWork, measurePeerRate } of PEER_CASES) {
    const work = await createWork();
    warmUp(work);
    const [rate, peerRate] = await measureMedians(
      sampleCount,
      () => measureRate(() => repeatWork(work, seconds)),
      () => measurePeerRate(seconds),
    );
    rows.push([label, formatMillions(rate), formatMillions(peerRate), formatRatio(rate, peerRate)]);
  }
  return formatTable("Millions of frames a second", ["", "twoloops", "C", "Ratio"], rows);
}
