// The run that the page shows: its data, its modules, and which version is selected.

import { flattenWeights, type Weights } from "../../dsl/weights.ts";
import { parseWithSchema } from "../../export/runtime/description.ts";
import type { Score } from "../../util/statistics.ts";
import { getTestEpisodeKey } from "../../wasm/episode-stream.ts";
import { ModuleInstance } from "../../wasm/instance.ts";
import { createPlaybackHost } from "../episode/recording.ts";
import { Replay } from "../episode/replay.ts";
import type { CandidateView, Payload, ReportData } from "../run/data.ts";

/** The address's fragment holds what a reload keeps, as in #version=2.1&theme=dark. */
export function readFragment(key: string): string | null {
  return new URLSearchParams(location.hash.slice(1)).get(key);
}

export function writeFragment(key: string, value: string): void {
  const entries = new URLSearchParams(location.hash.slice(1));
  entries.set(key, value);
  history.replaceState(null, "", `#${entries}`);
}

/** Test scores where the run has them, and otherwise those that chose its programs. */
export function getScore(candidate: CandidateView | undefined): Score | undefined {
  return candidate?.score ?? candidate?.selection;
}

function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export class Run {
  readonly data: ReportData;
  /** The selected iteration's index, and its selected candidate unless none was trained. */
  selected = 0;
  candidate: CandidateView | undefined;
  private readonly chunks: Uint8Array<ArrayBuffer>[];
  private readonly listeners: (() => void)[] = [];

  private constructor(data: ReportData, chunks: Uint8Array<ArrayBuffer>[]) {
    this.data = data;
    this.chunks = chunks;
    this.setSelection(readFragment("version") ?? this.findLargestGain() ?? data.incumbent);
  }

  static async unpack(base64: string): Promise<Run> {
    const stream = new Blob([decodeBase64(base64)])
      .stream()
      .pipeThrough(new DecompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    let end = 4 + new DataView(bytes.buffer).getUint32(0, true);
    const data = parseWithSchema<Payload>(new TextDecoder().decode(bytes.subarray(4, end)));
    const chunks = data.chunkBytes.map((length) => {
      end += length;
      return bytes.subarray(end - length, end);
    });
    return new Run(data, chunks);
  }

  getCandidate(id: string | null): CandidateView | undefined {
    const { candidates = [] } = this.data.iterations[Number.parseInt(id ?? "", 10)] ?? {};
    return candidates.find((candidate) => candidate.id === id);
  }

  /** The episodes that the displayed scores are from. */
  get scoreSplit(): string {
    if (this.data.inSample) return "training";
    return this.data.settings.evalEpisodes > 0 ? "test" : "selection";
  }

  /** The selected candidate, or in an iteration that trained none, the incumbent. */
  get playedId(): string {
    return this.candidate?.id ?? this.data.iterations[this.selected].incumbent;
  }

  /** Returns a candidate's displayed score minus its parent's. */
  computeGain(id: string | null): number | undefined {
    const candidate = this.getCandidate(id);
    const parent = this.getCandidate(candidate?.parent ?? null);
    const key = candidate?.score && parent?.score ? "score" : "selection";
    const [score, parentScore] = [candidate?.[key], parent?.[key]];
    return score && parentScore && score.mean - parentScore.mean;
  }

  /** Returns the kept candidate that gained most, if any gained. */
  findLargestGain(): string | undefined {
    return this.data.iterations
      .map(({ incumbent: id }) => ({ id, gain: this.computeGain(id) ?? 0 }))
      .sort((a, b) => b.gain - a.gain)
      .find(({ gain }) => gain > 0)?.id;
  }

  /** Takes a candidate's id, or an iteration's index for its best candidate. */
  select(id: string | number): void {
    const previous = this.candidate;
    this.setSelection(String(id));
    writeFragment("version", this.candidate?.id ?? String(this.selected));
    if (previous && previous === this.candidate) return;
    for (const listener of this.listeners) listener();
  }

  private setSelection(id: string): void {
    const { iterations } = this.data;
    this.selected = Math.max(0, Math.min(iterations.length - 1, Number.parseInt(id, 10) || 0));
    this.candidate = [id, iterations[this.selected].bestCandidate]
      .map((each) => this.getCandidate(each))
      .find((each) => each?.status === "ok");
  }

  /** Calls `listener` now, and whenever the selection changes. */
  subscribe(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  private joinChunks(indices: number[]): Uint8Array<ArrayBuffer> {
    const parts = indices.map((index) => this.chunks[index]);
    const bytes = new Uint8Array(parts.reduce((total, { length }) => total + length, 0));
    let offset = 0;
    for (const part of parts) {
      bytes.set(part, offset);
      offset += part.length;
    }
    return bytes;
  }

  /** It is empty if the report omits the candidate's player. */
  getWeights(id: string): Weights {
    const player = this.data.players[id];
    return player ? JSON.parse(new TextDecoder().decode(this.joinChunks(player.weights))) : {};
  }

  /** Instantiates one of a candidate's modules with its weights, if the report has it. */
  async instantiate(id: string, kind: "module" | "explainer"): Promise<ModuleInstance | undefined> {
    const player = this.data.players[id];
    if (!player?.[kind]) return undefined;
    const { info, chunks } = player[kind];
    const module = await WebAssembly.compile(this.joinChunks(chunks));
    const gymHost =
      player.recording &&
      createPlaybackHost(this.joinChunks(player.recording.chunks), info.stateBytes);
    const instance = new ModuleInstance({ module, info, gymHost });
    const gates = Object.fromEntries(player.gates.map((name) => [name, 1]));
    instance.weights.set(flattenWeights(info.weights, { ...this.getWeights(id), ...gates }));
    return instance;
  }

  /** Starts test episode number `episode`, or `task` with that episode's streams and random numbers. */
  createReplay(
    instance: ModuleInstance,
    episode: number,
    { task, steps }: { task?: Uint8Array; steps?: Replay["steps"] } = {},
  ): Replay {
    const { episodes, schema, settings } = this.data;
    const { state, streams } = episodes[episode];
    instance.loadTasks(new Uint8Array(), new Int32Array(decodeBase64(streams).buffer));
    const key = getTestEpisodeKey(instance, settings.seed, episode);
    return new Replay(instance, schema, task ?? decodeBase64(state), key, steps);
  }
}
