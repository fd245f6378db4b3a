// Where the core records why it stopped, for the host to report.

export const enum RulesFault {
  None,
  ValueOutOfRange,
  IndexOutOfRange,
  ListFull,
  NoLegalAction,
  TooManyActions,
  BadAction,
  RewardNotFinite,
  Aborted,
  AllTasksExcluded,
  InfiniteLoop,
  Overflow,
  TruncatedFloor,
}

/** f64[3]: the RulesFault, then two details. */
export const RULES_FAULT_ADDRESS = memory.data(24, 8);

/** i32: 0, the number of the program's runtime check that failed, or NOT_FINITE. */
export const FAILURE_ADDRESS = memory.data(4, 4);
export const NOT_FINITE = -1;

export function failureAt(): usize {
  return FAILURE_ADDRESS;
}

export function rulesFaultAt(): usize {
  return RULES_FAULT_ADDRESS;
}

/**
 * Stops the module: the environment's rules broke their contract. It traps by a store out of bounds,
 * since the optimiser is told that `unreachable` never is, and would drop the checks that lead here.
 */
@inline
export function trapRulesFault(fault: RulesFault, subject: f64, value: f64): void {
  store<f64>(RULES_FAULT_ADDRESS, fault);
  store<f64>(RULES_FAULT_ADDRESS, subject, 8);
  store<f64>(RULES_FAULT_ADDRESS, value, 16);
  store<u8>(u32.MAX_VALUE, 0);
}

/** Records a failure of the program. Loops test `hasFailed` and return to the host. */
@inline
export function fail(checkNumber: i32): void {
  if (!hasFailed()) store<i32>(FAILURE_ADDRESS, checkNumber);
}


@inline
export function hasFailed(): bool {
  return load<i32>(FAILURE_ADDRESS) != 0;
}

/** Replaces AssemblyScript's imported `abort`, so that modules import nothing. */
function abort(message: usize, file: usize, line: u32, column: u32): void {
  trapRulesFault(RulesFault.Aborted, message, 0);
}
