// An exported module as an object: its weights, its action in one state, and its training.

import { flattenWeights, nameWeights } from "../../dsl/weights.ts";
import { decodeAction, encodeAction, parseFlag, rejectUnknownKeys } from "../../env/states.ts";
import { splitWeights } from "../../store/policy-meta.ts";
import { UserError } from "../../util/errors.ts";
import { openEnvironments } from "./environments.ts";
import { checkInteger, checkRange, checkReward, checkSeed, ExportedModule } from "./module.ts";
import type { Agent, Environments, TrainingSettings } from "./types.ts";

const MOVE_KEYS = ["state", "action", "next", "reward", "terminated"];

export function createAgent<State, Action>(compiled: WebAssembly.Module): Agent<State, Action> {
  const module = new ExportedModule(compiled);
  const { description, exports } = module;
  const { schema, env, envVersion, source, lookahead, weights: layout } = description;
  const settingNames = Object.keys(description.settings) as (keyof TrainingSettings)[];
  const toAction = (code: number): Action => decodeAction(schema, code) as Action;
  /** Returns the best action's code. */
  const scoreActions = (state: State, legal: Action[] | undefined): number => {
    module.writeBytes(exports.stateAt(), module.encodeState(state, module.requiredKeys));
    module.writeActionList(exports.choicesAt(), module.encodeActionList(legal));
    return module.call(() => exports.score());
  };
  let currentEnvironments: Environments<State, Action> | undefined;
  /** Whether `train` would compare greedy episodes, although the policy's score is that of sampled trials. */
  let isSelectionInvalid = false;
  const updateSelectionValidity = (episodeCount = description.settings.selectionEpisodes): void => {
    isSelectionInvalid = Boolean(
      description.trials && episodeCount && module.weights.some(Boolean),
    );
  };
  updateSelectionValidity();

  return {
    description,
    get weights() {
      return nameWeights(layout.places, module.weights);
    },
    set weights(weights) {
      const names = layout.places.map(({ name }) => name);
      rejectUnknownKeys(weights, names, "there is no weight");
      const flatWeights = flattenWeights(layout, weights);
      const values = (Object.values(weights) as unknown[]).flat(Infinity);
      if (!values.every(Number.isFinite) || !flatWeights.every(Number.isFinite))
        throw new UserError("a weight is not a finite number", { help: "pass finite numbers" });
      module.weights.set(flatWeights);
    },
    score(state, legal) {
      scoreActions(state, legal);
      const [actionCount] = module.getInt32s(exports.choicesAt(), 1);
      const codes = module.getInt32s(exports.choicesAt() + 4, actionCount);
      const values = module.getFloat32s(exports.valuesAt(), actionCount);
      return Array.from(codes, (code, i) => ({ action: toAction(code), value: values[i] }));
    },
    act: (state, legal) => toAction(scoreActions(state, legal)),
    restart: (seed = 0) => exports.restart(checkSeed(seed)),
    remember(move) {
      // Everything is validated first, so that a rejected move changes nothing.
      rejectUnknownKeys(move, MOVE_KEYS, "a move has no key");
      const [state, next] = [move.state, move.next].map((each) => module.encodeState(each, []));
      const code = encodeAction(schema, move.action);
      const reward = checkReward(move.reward);
      const terminated = parseFlag("terminated", move.terminated) === 1;
      module.writeBytes(exports.stateAt(), state);
      exports.moveFrom(code);
      module.writeBytes(exports.stateAt(), next);
      exports.moveTo(reward, terminated);
    },
    retry: () => module.call(() => exports.retry()),
    open(count, seed = 0) {
      const isCurrent = (): boolean => currentEnvironments === environments;
      const environments = openEnvironments<State, Action>(module, { count, seed, isCurrent });
      currentEnvironments = environments;
      return environments;
    },
    startTraining({ seed = 0, ...overrides } = {}) {
      rejectUnknownKeys(overrides, settingNames, "there is no setting");
      const values = settingNames.map((name) =>
        checkRange(
          name,
          overrides[name] ?? description.settings[name],
          ...description.limits[name],
        ),
      );
      checkSeed(seed);
      const settings = module.getFloat64s(exports.settingsAt(), values.length);
      const previousValues = settings.slice();
      settings.set(values);
      if (!module.call(() => exports.startTraining(seed))) {
        // `train` and `observe` start with these settings if training has not started.
        settings.set(previousValues);
        throw new UserError("the replay buffer would take over 1 GB", { help: "lower replaySize" });
      }
      updateSelectionValidity(overrides.selectionEpisodes);
    },
    train(frameCount) {
      module.requireRules("train");
      if (isSelectionInvalid) {
        throw new UserError(
          "train cannot keep the best weights of a policy from meta: it plays no trials",
          {
            help: "train it with twoloops meta, or pass selectionEpisodes: 0 to startTraining to let TD replace its weights",
          },
        );
      }
      module.call(() => exports.train(checkInteger("frames", frameCount, 0)));
      return this.progress;
    },
    get progress() {
      const [frames, episodes, returnSum, updates, lossSum] = module.getFloat64s(
        exports.progressAt(),
        5,
      );
      return { frames, episodes, returnSum, updates, lossSum };
    },
    policy() {
      const version = envVersion ? { envVersion } : {};
      const { weights, meta } = splitWeights(this.weights, description.trials);
      return {
        format: 1,
        env,
        ...version,
        source,
        weights,
        lookahead,
        ...description.planning,
        ...(meta && { meta }),
      };
    },
    encodeAction: (action) => encodeAction(schema, action),
    decodeAction: (code) => toAction(checkInteger("code", code, 0, schema.actionCodes - 1)),
  };
}
