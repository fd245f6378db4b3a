import { AGENT_SCHEMA, BATCH_SCHEMA } from "../../config/agent-options.ts";
import { UserError } from "../../util/errors.ts";
import {
  type Command,
  checkCommandOutputs,
  createFlags,
  FORCE_FLAG,
  type Invocation,
  parseNumberFlag,
  readFlags,
  rejectFlags,
} from "../command.ts";
import { getRemoteAddress } from "../flags/agents.ts";
import { MODEL_FLAGS, readModelFlags } from "../flags/model.ts";

const AGENT_HEADING = "Language agent:";

const { count, repeats, ...AGENT_BATCH_SHAPE } = BATCH_SCHEMA.shape;

const AGENT_FLAGS = {
  ...createFlags(AGENT_SCHEMA.shape, AGENT_HEADING),
  advice: {
    type: "string",
    describe: "A policy whose best actions go in each prompt",
    group: AGENT_HEADING,
  },
  ...createFlags(AGENT_BATCH_SHAPE, AGENT_HEADING),
  out: {
    type: "string",
    describe: "A new or empty directory for the run",
    defaultDescription: "runs/NAME-trials-TIME",
    group: AGENT_HEADING,
  },
  export: { type: "string", describe: "Also write calls.jsonl to this file", group: AGENT_HEADING },
  force: { ...FORCE_FLAG.force, group: AGENT_HEADING },
  ...MODEL_FLAGS,
} satisfies Command["flags"];

export const trialsCommand: Command = {
  usage: "trials",
  summary: "Give a policy or a language model several attempts at each task",
  flags: {
    policy: {
      type: "string",
      describe: "A policy file, a run directory or random; or give --llm",
      group: "Trials:",
    },
    ...createFlags({ count, repeats }, "Trials:"),
    ...AGENT_FLAGS,
  },
  splitsTasks: true,
  settings: [
    "common",
    "trials",
    "memory",
    "lookahead",
    "planning",
    "gammaStep",
    "estimator",
    "promptTokens",
  ],
  defaults: {
    lookahead: "the policy's",
    attempts: "the policy's, or 3",
    gammaTraj: "the policy's, or 0.6",
    memory: "the policy's, or both",
    temperature: "1 for a policy from meta, else 0",
  },
  examples: [
    ["$0 trials --policy policy.json", "pass@1 to pass@3 of a policy"],
    [
      "$0 trials --env minesweeper --llm claude --max-cost 1",
      "A model that reflects between attempts",
    ],
    [
      "$0 trials --env agentgym:http://127.0.0.1:36001 --llm claude",
      "The same on an AgentGym server",
    ],
  ],
  async run(invocation) {
    const [policy, llm] = ["policy", "llm"].map(invocation.getText);
    if ((policy === undefined) === (llm === undefined)) {
      throw new UserError("trials needs one player", {
        help: "give --policy POLICY, --policy random or --llm SPEC",
      });
    }
    return policy === undefined ? runModelTrials(invocation) : runPolicyTrials(policy, invocation);
  },
};

async function runPolicyTrials(policy: string, invocation: Invocation): Promise<undefined> {
  const { getText, options, output } = invocation;
  const unused = [...Object.keys(AGENT_FLAGS), "gamma-step", "estimator", "prompt-tokens"];
  rejectFlags(invocation, unused, "a policy's trials");
  const { runTrials } = await import("../../api/trials.ts");
  const { readPolicyOrRun } = await import("../../api/files.ts");
  const { formatTrials } = await import("../text/trials.ts");
  output.setStatus("playing");
  const result = await runTrials(policy === "random" ? policy : readPolicyOrRun(policy, options), {
    ...options,
    count: parseNumberFlag(getText("count")),
    repeats: parseNumberFlag(getText("repeats")),
  });
  output.printResult(result, () => formatTrials(result));
}

async function runModelTrials(invocation: Invocation): Promise<number> {
  const { getText, options } = invocation;
  const { runAgentTrials } = await import("../../api/agent-trials.ts");
  const { readPolicyOrRun } = await import("../../api/files.ts");
  const { followTrials } = await import("../follow/trials.ts");
  rejectFlags(invocation, ["temperature"], "a language model, whose server chooses how to sample");
  const advicePath = getText("advice");
  const advice = advicePath === undefined ? advicePath : readPolicyOrRun(advicePath, options);
  const isLocal = getRemoteAddress(invocation) === undefined;
  await checkCommandOutputs(invocation, { calls: getText("export") }, [advicePath], advice?.env);
  return followTrials(invocation, readModelFlags(getText), (model) =>
    runAgentTrials({
      ...options,
      env: isLocal ? options.env : undefined,
      ...readFlags(AGENT_SCHEMA.shape, invocation),
      ...readFlags(BATCH_SCHEMA.shape, invocation),
      advice,
      out: getText("out"),
      ...model,
    }),
  );
}
