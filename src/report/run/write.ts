// Writes a run's report: one HTML file that holds its data, its modules and the page's code.

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Program } from "../../dsl/program.ts";
import { listBaselines } from "../../env/load.ts";
import type { Manifest } from "../../env/manifest.ts";
import { cropStreams } from "../../env/tasks/task-data.ts";
import type { CompiledProgram } from "../../executor/runtime.ts";
import { createLocalInstance } from "../../executor/timeout.ts";
import { readAsset } from "../../export/assets.ts";
import { stringifyWithSchema } from "../../export/runtime/description.ts";
import { getModuleOptions, type RunContext } from "../../learn/context.ts";
import { analyzeCandidate } from "../../loop/candidates.ts";
import { parseModelState } from "../../proposers/llm/state.ts";
import {
  getCandidate,
  getIncumbent,
  type IterationRecord,
  listArchive,
  listTrainedCandidates,
  type TrainedCandidate,
} from "../../store/records.ts";
import type { RunDirectory } from "../../store/run-directory.ts";
import { writeAtomically } from "../../store/write.ts";
import { UserError } from "../../util/errors.ts";
import { type BuildSpec, type BuildSpecOptions, createBuildSpec } from "../../wasm/build-spec.ts";
import { readCachedModule } from "../../wasm/cache.ts";
import { loadBinary } from "../../wasm/compiler-pool.ts";
import { readTestTask } from "../episode/replay.ts";
import { html, Markup, renderPage } from "../markup.ts";
import { ChunkStore } from "./chunk-store.ts";
import { MAX_MOVE_COUNT, type Payload, type PlayerData, type ReportData } from "./data.ts";
import {
  type AblationBudget,
  addAblationLosses,
  recordEpisodes,
  scoreRandomPlay,
} from "./measurements.ts";
import { readRunStatus } from "./status.ts";
import { instrumentProgram } from "./terms.ts";
import { createTrialViews } from "./trial-views.ts";
import { createActionFormatter, createCaseViews, createIterationViews } from "./views.ts";

/** Gzipped bytes. In base64, and with the page's code, they come to under 5 MB. */
const MAX_PAYLOAD_BYTES = 3_300_000;
const MAX_EPISODE_COUNT = 50;
/** For a Gymnasium environment, whose episodes are recorded for each candidate. */
const MAX_RECORDED_EPISODE_COUNT = 4;
const MAX_TASK_BYTES = 300_000;
/** Of the candidates that were not their iteration's best, this many get a player. */
const MAX_OTHER_CANDIDATES = 20;
/** Of --race-frames, the most that one candidate's ablations take. All but the incumbent's share one whole. */
const MAX_ABLATION_FRACTION = 0.5;

export interface ReportOptions {
  /** The default is report.html in the run's directory. */
  out?: string;
  /** The manifest whose baselines it shows. The default is the run's copy. */
  manifest?: Manifest;
  onStage?: (stage: string) => void;
  /** Once it times out, the figures that need play are omitted. */
  deadline?: AbortSignal;
}

/** `context` is the run's own. Returns the file's path. */
export async function writeReport(
  context: RunContext,
  directory: RunDirectory,
  { out = join(directory.dir, "report.html"), manifest, onStage, deadline }: ReportOptions = {},
): Promise<string> {
  const records = directory.readIterations();
  if (records.length === 0) {
    throw new UserError(`${directory.dir} has no finished iteration to report`, {
      help: `continue it with: twoloops resume ${directory.dir}`,
    });
  }
  const { problem, settings } = context;
  const { env } = problem;
  const formatAction = createActionFormatter(env.schema, env.view);
  const model = records.map(({ state }) => parseModelState(state)).findLast(Boolean);
  const incumbent = getIncumbent(records);
  const { compiled } = await loadModule(context, analyzeCandidate(context, incumbent.source));
  // Other methods' figures are for single episodes, and without a `tasks` label, for generated ones.
  const baselines = listBaselines(env, manifest).filter(
    ({ tasks }) => (env.trials?.attempts ?? 1) === 1 && (tasks || !problem.splits.test),
  );
  const data: ReportData = {
    ...readRunStatus(directory, records, problem),
    env: { name: env.manifest.name, spec: env.spec, description: env.manifest.description },
    proposer: directory.run.proposer,
    model: model?.model,
    settings,
    iterations: createIterationViews(records, formatAction),
    incumbent: incumbent.id,
    archive: listArchive(records).map(({ id }) => id),
    cases: createCaseViews(records, formatAction),
    schema: env.schema,
    view: env.view,
    episodes: readEpisodes(context, compiled),
    baselines,
    randomPlay: await scoreRandomPlay(context, compiled, incumbent, deadline),
    players: {},
    trials: env.trials && (await createTrialViews(context, incumbent)),
  };

  const store = new ChunkStore();
  const availableBytes = MAX_PAYLOAD_BYTES - gzipSync(stringifyWithSchema(data)).length;
  const ids = listByPriority(records);
  for (const [i, id] of ids.entries()) {
    context.runtime.signal?.throwIfAborted();
    onStage?.(`packing program ${i + 1} of ${ids.length}`);
    const previousCount = store.chunks.length;
    const budgetFraction = Math.min(MAX_ABLATION_FRACTION, i === 0 ? 1 : 1 / (ids.length - 1));
    const isRequired = records.some(({ leader }) => leader === id);
    const player = await createPlayer(context, getCandidate(records, id), data.episodes, store, {
      budgetFraction,
      isRequired,
      deadline,
    });
    if (i > 0 && store.compressedBytes > availableBytes) {
      store.chunks.length = previousCount;
      break;
    }
    data.players[id] = player;
  }

  const payload: Payload = { ...data, chunkBytes: store.chunks.map(({ length }) => length) };
  const json = Buffer.from(stringifyWithSchema(payload));
  const length = Buffer.alloc(4);
  length.writeUInt32LE(json.length);
  const compressed = gzipSync(Buffer.concat([length, json, ...store.chunks]));
  // The page adds every text of the run as a text node, so none of it is in the markup.
  const body = html`<noscript>This report needs JavaScript. It uses no network.</noscript>
<script id="payload" type="text/plain">${new Markup(compressed.toString("base64"))}</script>`;
  const script = await readAsset("report.js");
  writeAtomically(
    out,
    await renderPage({ title: `${env.manifest.name}: a twoloops run`, body, script }),
  );
  return out;
}

/** Lists each iteration's best candidate, incumbents and later ones first, and then some of the others. */
function listByPriority(records: IterationRecord[]): string[] {
  const latest = records.toReversed();
  const bestIds = latest.flatMap(({ leader }) => leader ?? []);
  const otherIds = [...listArchive(records), ...listTrainedCandidates(latest)].map(({ id }) => id);
  return [
    ...new Set([
      latest[0].champion,
      bestIds.at(-1) as string,
      ...latest.map(({ champion }) => champion),
      ...bestIds,
    ]),
    ...new Set(otherIds).difference(new Set(bestIds)).values().take(MAX_OTHER_CANDIDATES),
  ];
}

/** Loads the module that the run built for `program`, or if that is not cached, one that only plays. */
async function loadModule(
  context: RunContext,
  program: Program,
): Promise<{ compiled: CompiledProgram; spec: BuildSpec }> {
  const { problem, runtime } = context;
  const createSpec = (options: Partial<BuildSpecOptions>): BuildSpec =>
    createBuildSpec(problem.env, program, {
      ...getModuleOptions(context),
      optimize: false,
      ...options,
    });
  const spec =
    [true, false]
      .values()
      .map((optimize) => createSpec({ optimize }))
      .find(({ sources }) => readCachedModule(sources.key)) ?? createSpec({ entryPoints: [] });
  const module = await runtime.executor.build(spec, runtime.signal);
  return { compiled: { ...module, problem, program }, spec };
}

async function createPlayer(
  context: RunContext,
  candidate: TrainedCandidate,
  episodes: ReportData["episodes"],
  store: ChunkStore,
  budget: AblationBudget,
): Promise<PlayerData> {
  const program = analyzeCandidate(context, candidate.source);
  const instrumentation = instrumentProgram(program);
  // Added weights change the rounding, and so the ties. Only the run's own module repeats its episodes.
  const programs = [...new Set([program, instrumentation.program])];
  const loaded = await Promise.all(programs.map((each) => loadModule(context, each)));
  const binaries = await Promise.all(loaded.map(({ spec }) => loadBinary(spec.sources)));
  const [module, explainer] = loaded.map(({ spec: { info } }, i) => ({
    info,
    chunks: store.add(binaries[i]),
  }));
  const { compiled } = loaded[loaded.length - 1];
  const { gates, constants } = instrumentation;
  const terms = await addAblationLosses(
    context,
    candidate,
    { ...instrumentation, compiled },
    budget,
  );
  store.compressedBytes += gzipSync(
    JSON.stringify([module.info, explainer?.info, terms, constants]),
  ).length;
  const weights = store.add(Buffer.from(JSON.stringify(candidate.weights)));
  const recorded = recordEpisodes(context, loaded[0].compiled, candidate, episodes);
  const recording = recorded && {
    chunks: store.add(recorded.bytes),
    maxMoveCount: recorded.maxMoveCount,
  };
  return { weights, module, explainer, recording, gates, terms, constants };
}

function readEpisodes(
  { problem, settings }: RunContext,
  compiled: CompiledProgram,
): ReportData["episodes"] {
  const { schema } = problem.env;
  const { names, data } = problem.splits.test ?? {};
  // Without its Python process, a Gymnasium environment has no initial state.
  if (!problem.env.canCopyStates && !problem.bridge) return [];
  const instance = createLocalInstance(compiled, "test");
  const episodes: ReportData["episodes"] = [];
  const count = problem.bridge
    ? MAX_RECORDED_EPISODE_COUNT
    : Math.min(MAX_EPISODE_COUNT, names?.length ?? Infinity);
  for (let i = 0, byteCount = 0; i < count; i++) {
    const state = readTestTask(instance, settings.seed, i);
    const streams = cropStreams(schema, state, data, MAX_MOVE_COUNT);
    byteCount += state.length + streams.byteLength;
    if (i > 0 && byteCount > MAX_TASK_BYTES) break;
    episodes.push({
      title: names?.[i].slice(0, 200) ?? `Episode ${i}`,
      state: state.toBase64(),
      streams: new Uint8Array(streams.buffer).toBase64(),
    });
  }
  return episodes;
}
