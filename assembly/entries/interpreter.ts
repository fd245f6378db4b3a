// The exports of a module that screens features.

export { failureAt } from "../env/faults";
export { reserveBytes, screenSample, startScreening } from "../search/screening";
