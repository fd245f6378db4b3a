// Apart from settings.ts, so that a job thread does not load the schema library.

/** The defaults that differ under `--td replay`. */
export const REPLAY_DEFAULTS = { frames: 20_000, gamma: 0.9, seeds: 8 };
