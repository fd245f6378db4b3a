// The exports of a module for other hosts. docs/embedding.md is their reference. Adding one keeps
// the version; changing what one means raises it, here and in src/export/runtime/description.ts.

import { WEIGHTS_ADDRESS } from "../generated/sizes";

export { failureAt, rulesFaultAt } from "../env/faults";
export { choicesAt, restart, score, stateAt, valuesAt } from "../embed/single";
export { moveFrom, moveTo, retry } from "../embed/single";
export { observe, progressAt, settingsAt, startTraining, train } from "../embed/training";
export {
  act,
  actionsAt,
  flagsAt,
  legalAt,
  listLegal,
  open,
  play,
  reset,
  returnsAt,
  rewardsAt,
  statesAt,
  step,
  totalsAt,
} from "../embed/vector";

export function version(): i32 {
  return 1;
}

export function weightsAt(): usize {
  return WEIGHTS_ADDRESS;
}
