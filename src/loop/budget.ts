// Scales the frame budgets to the episode length and the program's cost. They count frames, never time.

import { type RunContext, withSettings } from "../learn/context.ts";

/** Longer episodes get more frames, since each episode is one sample. */
const REFERENCE_LENGTH = 500;
const MAX_LENGTH_SCALE = 3;
/** Programs that cost more operations get fewer frames, so that one cannot stall a run. */
const REFERENCE_COST = 50_000;

export function scaleFrameBudgets(
  context: RunContext,
  meanLength: number,
  programCost: number,
): RunContext {
  const { frames, polishFrames, raceFrames, seedEpisodes, warmup, select } = context.settings;
  // The article's loop trains every program alike.
  const costScale = select === "newest" ? 1 : Math.min(1, REFERENCE_COST / programCost);
  const scale = Math.min(MAX_LENGTH_SCALE, Math.max(1, meanLength / REFERENCE_LENGTH)) * costScale;
  return withSettings(context, {
    frames: frames && Math.max(Math.ceil(frames * costScale), Math.min(frames, 3 * warmup)),
    polishFrames: polishFrames && Math.ceil(polishFrames * scale),
    raceFrames: Math.ceil(raceFrames * scale),
    seedEpisodes:
      select === "newest"
        ? seedEpisodes
        : Math.min(seedEpisodes, Math.ceil((raceFrames * scale) / 8 / meanLength) + 4),
  });
}

/** Estimates the frames in which an iteration scores one candidate and tests it against the incumbent. */
export function estimateSelectionFrames(context: RunContext, meanLength: number): number {
  return 3 * scaleFrameBudgets(context, meanLength, 0).settings.raceFrames;
}
