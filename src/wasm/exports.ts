// Generated from assembly/entries/ by scripts/generate-exports.ts. Addresses are numbers.

export interface CandidatesExports {
  getActiveCandidatesAddress(): number;
}

export interface ConstantsExports {
  computeSuppliedConstants(action: number): number;
}

export interface CreditExports {
  reserveRows(count: number): number;
  fillReturns(options: { first: number; end: number; gamma: number; gammaTraj: number }): void;
  fillAdvantages(options: { first: number; end: number; estimator: number }): void;
  whiten(end: number): void;
}

export interface EmbedExports {
  failureAt(): number;
  rulesFaultAt(): number;
  stateAt(): number;
  choicesAt(): number;
  valuesAt(): number;
  restart(seed: number): void;
  score(): number;
  moveFrom(action: number): void;
  moveTo(reward: number, terminated: boolean): void;
  retry(): void;
  settingsAt(): number;
  progressAt(): number;
  startTraining(seed: number): number;
  train(frameCount: number): void;
  observe(learns: boolean): void;
  open(count: number, seed: number): number;
  reset(index: number, seed: number): void;
  step(): void;
  act(epsilon: number): void;
  play(stepCount: number, epsilon: number): void;
  listLegal(): void;
  statesAt(): number;
  legalAt(): number;
  actionsAt(): number;
  rewardsAt(): number;
  flagsAt(): number;
  returnsAt(): number;
  totalsAt(): number;
  version(): number;
  weightsAt(): number;
}

export interface ExperienceExports {
  reserveSample(options: {
    byteCount: number;
    weightCount: number;
    persistentByteCount: number;
  }): number;
  beginWalk(streamKey: bigint, episode: number): void;
  isWalkOver(): number;
  getWalkReturn(): number;
  takeWalkStep(action: number): void;
  walk(maxStepCount: number, epsilon: number): number;
  captureSample(): number;
  labelSample(options: {
    key: bigint;
    laneCount: number;
    horizon: number;
    epsilon: number;
  }): number;
}

export interface InterpreterExports {
  failureAt(): number;
  reserveBytes(byteCount: number): number;
  startScreening(options: {
    codeAddress: number;
    codeBytes: number;
    outputsAddress: number;
    featureCount: number;
    referenceCount: number;
    linearCount: number;
  }): number;
  screenSample(sample: number, references: number): void;
}

export interface MetaExports {
  startNextAttempt(): void;
  startAdam(options: {
    learningRate: number;
    meanDecay: number;
    varianceDecay: number;
    denominatorEpsilon: number;
  }): void;
  getRateScalesAddress(): number;
  reflect(): void;
  getNote(index: number): number;
  getRecordBytes(): number;
  startBatches(options: {
    streamKey: bigint;
    taskCount: number;
    trialCount: number;
    maxStepCount: number;
    estimatorIndex: number;
    discount: number;
    noteStdDev: number;
  }): number;
  collectFrames(frameCount: number): number;
  setTrials(options: { attemptCount: number; discount: number; temperature: number }): void;
  disableAutomaticRetry(): void;
  startUpdates(options: { minibatchCount: number; ratioClip: number; entropyWeight: number }): void;
  learnRows(rows: number): number;
}

export interface OnlineExports {
  clearAdvantageFit(): void;
  startAdvantageTd(memoryFrameCount: number): void;
  getAdvantageScale(): number;
  trainAdvantages(frameCount: number): void;
  setSchedule(options: {
    discount: number;
    epsilon: number;
    rewardOffset: number;
    stepSize: number;
  }): void;
  startTrainingEpisodes(key: bigint, maxSliceFrameCount: number): number;
  getFinishedReturnsAddress(): number;
  takeFinishedEpisodes(): number;
  startValueTd(): void;
  trainValues(frameCount: number): void;
  setPriorMeans(): void;
  setPriorPrecision(options: { firstWeight: number; weightCount: number; precision: number }): void;
  getRateScalesAddress(): number;
  startDirectUpdates(): void;
}

export interface PlayExports {
  deriveSplitKey(seed: number, set: number): bigint;
  beginEpisode(key: bigint, episode: number): void;
  beginFrom(task: number, key: bigint): void;
  reseedEpisode(key: bigint): void;
  takeStep(action: number): number;
  setHistoryCapacity(count: number): void;
  getHistoryLength(): number;
  getSuppliedStatesAddress(): number;
  getCurrentStateAddress(): number;
  getEpisodeReturn(): number;
  computeMetric(episodeReturn: number, moves: number): number;
  countActions(stateAddress: number): number;
  evaluateState(stateAddress: number): number;
  evaluateSuppliedMove(action: number): void;
  getEvaluatedAction(index: number): number;
  getActionValue(index: number): number;
  addActionGradient(index: number, factor: number): void;
  selectPolicyAction(): number;
  playFrames(frameCount: number, epsilon: number): number;
  startEpisodes(options: {
    key: bigint;
    firstEpisode: number;
    taskCount: number;
    repeatCount: number;
    epsilon: number;
    maxStepCount: number;
  }): number;
  playEpisodes(frameCount: number): number;
  isLastEpisodeDeterministic(): number;
  evaluateRepeatedly(times: number): void;
  reserveTasks(count: number): number;
  excludeTasks(): void;
  setTaskOffset(offset: number): void;
  takeIncompleteTaskIndex(): number;
  failureAt(): number;
  rulesFaultAt(): number;
  reserveTaskData(wordCount: number): number;
  clearGradient(): void;
  deriveSubkey(key: bigint, index: number): bigint;
  getTransitionAddress(age: number): number;
}

export interface ReplayExports {
  setExploration(options: { start: number; end: number; factor: number }): void;
  startTd(options: {
    streamKey: bigint;
    discount: number;
    replaySize: number;
    warmupFrameCount: number;
    batchSize: number;
  }): void;
  trainFrames(frameCount: number): void;
  getTrainingReturnsAddress(): number;
  getFinishedEpisodeCount(): number;
  getLossSum(): number;
  getUpdateCount(): number;
  startAdam(options: {
    learningRate: number;
    meanDecay: number;
    varianceDecay: number;
    denominatorEpsilon: number;
  }): void;
  stepAdam(): void;
}

export interface RulesExports {
  takeIterationCount(): number;
  sealHeap(bytes: number): void;
}

export interface SamplesExports {
  startSampling(options: {
    key: bigint;
    capacity: number;
    epsilon: number;
    maxStepCount: number;
  }): void;
  sampleState(meanStride: number): void;
  computeSampleValues(): number;
  measureFeatureScale(): number;
}

export interface SlotsExports {
  reserveSlots(count: number): number;
  beginSlot(options: { index: number; key: bigint; episode: number }): void;
  selectSlotAction(index: number, epsilon: number): number;
  stepSlot(index: number, action: number): number;
  getSlotReturn(index: number): number;
  computeSlotMetric(index: number, stepCount: number): number;
}

/** The order of the parameters of each function that takes an options object. */
export const PARAMETER_NAMES: Record<string, string[]> = {
  fillReturns: ["first", "end", "gamma", "gammaTraj"],
  fillAdvantages: ["first", "end", "estimator"],
  reserveSample: ["byteCount", "weightCount", "persistentByteCount"],
  labelSample: ["key", "laneCount", "horizon", "epsilon"],
  startScreening: [
    "codeAddress",
    "codeBytes",
    "outputsAddress",
    "featureCount",
    "referenceCount",
    "linearCount",
  ],
  startAdam: ["learningRate", "meanDecay", "varianceDecay", "denominatorEpsilon"],
  startBatches: [
    "streamKey",
    "taskCount",
    "trialCount",
    "maxStepCount",
    "estimatorIndex",
    "discount",
    "noteStdDev",
  ],
  setTrials: ["attemptCount", "discount", "temperature"],
  startUpdates: ["minibatchCount", "ratioClip", "entropyWeight"],
  setSchedule: ["discount", "epsilon", "rewardOffset", "stepSize"],
  setPriorPrecision: ["firstWeight", "weightCount", "precision"],
  startEpisodes: ["key", "firstEpisode", "taskCount", "repeatCount", "epsilon", "maxStepCount"],
  setExploration: ["start", "end", "factor"],
  startTd: ["streamKey", "discount", "replaySize", "warmupFrameCount", "batchSize"],
  startSampling: ["key", "capacity", "epsilon", "maxStepCount"],
  beginSlot: ["index", "key", "episode"],
};
