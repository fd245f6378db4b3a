// Plays the episodes of a Gymnasium environment in several copies of it at once. A round trip to Python
// costs more than a small environment's step, and this shares one among all copies. It changes no result.

import { GymConnection } from "../../env/gym/connection.ts";
import { openEpisodeStream } from "../../wasm/episode-stream.ts";
import { type ModuleInstance, NotFiniteError } from "../../wasm/instance.ts";
import type { EpisodeOptions, EpisodeResults } from "./results.ts";

/** An episode in progress. `index` is that of its slot in the core, and of its copy in Python. */
interface Slot {
  index: number;
  policyIndex: number;
  episodeIndex: number;
  stepCount: number;
  action: number;
}

/**
 * Plays the same episodes under each policy, whose function loads it into `instance`. A policy whose value
 * diverges has its error in place of results. Returns undefined if the episodes cannot be batched.
 */
export function playInBatches(
  instance: ModuleInstance,
  policyLoaders: (() => void)[],
  options: EpisodeOptions,
): (EpisodeResults | NotFiniteError)[] | undefined {
  const { gymHost: host, exports, info } = instance;
  const { episodeCount, firstEpisode = 0, repeatCount = 1, epsilon = 0 } = options;
  const totalCount = policyLoaders.length * episodeCount;
  if (!(host instanceof GymConnection)) return undefined;
  if (totalCount < 2 || repeatCount > 1 || options.historyCapacity) return undefined;
  const slotCount = Math.min(totalCount, host.countCopies());
  if (slotCount < 2 || !exports.reserveSlots(slotCount)) return undefined;

  exports.setHistoryCapacity(0);
  const streamKey = openEpisodeStream(instance, options.stream);
  const { maxStepCount = info.moveLimit } = options;
  const results = policyLoaders.map(() => createResults(instance, episodeCount, firstEpisode));
  const errors = new Map<number, NotFiniteError>();
  let [startedCount, loadedIndex] = [0, -1];

  /** Returns false if no episode remains for `slot`. */
  const beginNextEpisode = (slot: Slot): boolean => {
    while (errors.has(Math.floor(startedCount / episodeCount))) startedCount++;
    if (startedCount === totalCount) return false;
    slot.policyIndex = Math.floor(startedCount / episodeCount);
    slot.episodeIndex = startedCount++ % episodeCount;
    slot.stepCount = 0;
    const episode = firstEpisode + slot.episodeIndex;
    const key = exports.deriveSubkey(streamKey, episode);
    host.copyIndex = slot.index;
    exports.beginSlot({ index: slot.index, key, episode });
    return true;
  };
  /** Returns false if no episode remains for `slot`. */
  const selectAction = (slot: Slot): boolean => {
    while (errors.has(slot.policyIndex)) if (!beginNextEpisode(slot)) return false;
    if (loadedIndex !== slot.policyIndex) policyLoaders[slot.policyIndex]();
    loadedIndex = slot.policyIndex;
    try {
      slot.action = instance.call(() => exports.selectSlotAction(slot.index, epsilon));
      return true;
    } catch (error) {
      if (!(error instanceof NotFiniteError)) throw error;
      errors.set(slot.policyIndex, error);
      return selectAction(slot);
    }
  };
  /** Returns false if no episode remains for `slot`. */
  const takeStep = (slot: Slot): boolean => {
    const { index, policyIndex, episodeIndex } = slot;
    host.copyIndex = index;
    const isOver = exports.stepSlot(index, slot.action);
    if (++slot.stepCount < maxStepCount && !isOver) return true;
    const { returns, lengths, metrics } = results[policyIndex];
    returns[episodeIndex] = exports.getSlotReturn(index);
    lengths[episodeIndex] = slot.stepCount;
    if (info.metricName) metrics[episodeIndex] = exports.computeSlotMetric(index, slot.stepCount);
    return beginNextEpisode(slot);
  };

  let slots = Array.from({ length: slotCount }, (_, index) => createSlot(index));
  slots = slots.filter(beginNextEpisode).filter(selectAction);
  while (slots.length > 0) {
    host.prefetchSteps(slots);
    slots = slots.filter(takeStep).filter(selectAction);
    instance.onSlice();
  }
  host.copyIndex = 0;
  return results.map((each, i) => errors.get(i) ?? each);
}

function createSlot(index: number): Slot {
  return { index, policyIndex: 0, episodeIndex: 0, stepCount: 0, action: 0 };
}

function createResults(
  { info: { metricName } }: ModuleInstance,
  episodeCount: number,
  firstEpisode: number,
): EpisodeResults {
  return {
    taskIds: new Float64Array(episodeCount).map((_, i) => -1 - firstEpisode - i),
    returns: new Float64Array(episodeCount),
    lengths: new Float64Array(episodeCount),
    wins: new Float64Array(episodeCount),
    pathHashes: new BigUint64Array(),
    metricName,
    metrics: new Float64Array(metricName ? episodeCount : 0),
    isDeterministic: false,
  };
}
