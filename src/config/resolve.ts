// Checks settings from any source, and layers them: defaults, the manifest, the preset, the user's.

import { UserError } from "../util/errors.ts";
import { suggestName } from "../util/suggest.ts";
import { normalizeKey, toFlagName } from "./names.ts";
import { defineInteger, parseOption } from "./option.ts";
import { REPLAY_DEFAULTS } from "./replay-defaults.ts";
import {
  PRESETS,
  SETTING_GROUPS,
  SETTINGS_SCHEMA,
  type SettingName,
  type Settings,
} from "./settings.ts";

const NAMES = Object.keys(SETTINGS_SCHEMA.shape) as SettingName[];

/** `locateKey` names a key in errors. Keys whose value is undefined are ignored. */
export function checkSettings(
  values: Record<string, unknown>,
  locateKey: (key: string) => string,
): Partial<Settings> {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(values)) {
    if (value === undefined) continue;
    const name = NAMES.find((each) => normalizeKey(each) === normalizeKey(key));
    if (!name) {
      throw new UserError(`${locateKey(key)} is not a setting`, {
        help: suggestName(key, NAMES.map(toFlagName)),
      });
    }
    if (name in settings)
      throw new UserError(`${locateKey(key)} is set twice`, { help: "keep one" });
    settings[name] = parseOption(SETTINGS_SCHEMA.shape[name], value, locateKey(key));
  }
  return settings;
}

export function resolveSettings(
  environmentDefaults: Partial<Settings>,
  userSettings: Partial<Settings>,
): Settings {
  const chosen = {
    ...environmentDefaults,
    ...PRESETS[userSettings.preset ?? "default"],
    ...userSettings,
  };
  // Policy gradients share Adam's settings.
  const setsReplay = Object.keys(SETTING_GROUPS.replay).some(
    (name) => name in chosen && !name.startsWith("adam"),
  );
  const td = chosen.td ?? (setsReplay ? "replay" : "online");
  return { ...SETTINGS_SCHEMA.parse({}), ...(td === "replay" && REPLAY_DEFAULTS), ...chosen, td };
}

/** Returns `value` if it is an integer from 1 to `max`. `name` names it in the error. */
export function checkInteger(name: string, value: unknown, max: number): number {
  return parseOption(defineInteger([1, max]).default(1), value ?? null, name);
}
