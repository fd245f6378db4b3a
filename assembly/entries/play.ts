// What every module exports: enough to play episodes and to look at single states.

import { getRecentTransition } from "../learn/history";

export { beginEpisode, beginFrom, deriveSplitKey, reseedEpisode, takeStep } from "../learn/episode";
export { getHistoryLength, setHistoryCapacity } from "../learn/history";
export {
  addActionGradient,
  getEvaluatedAction,
  getActionValue,
  computeMetric,
  countActions,
  getCurrentStateAddress,
  getEpisodeReturn,
  evaluateState,
  evaluateSuppliedMove,
  getSuppliedStatesAddress,
  selectPolicyAction,
} from "../learn/inspect";
export {
  isLastEpisodeDeterministic,
  playEpisodes,
  playFrames,
  startEpisodes,
  evaluateRepeatedly,
} from "../learn/rollout";
export { excludeTasks, reserveTasks, setTaskOffset, takeIncompleteTaskIndex } from "../learn/tasks";
export { failureAt, rulesFaultAt } from "../env/faults";
export { reserveTaskData } from "../env/streams";
export { clearGradient } from "../math/adam";
export { deriveSubkey } from "../math/random";

/** usize[2]: the states before and after the transition `age` steps before the newest. */
export function getTransitionAddress(age: i32): usize {
  return changetype<usize>(getRecentTransition(age));
}
