import type { Language } from "../../export/source/index.ts";
import { UserError } from "../../util/errors.ts";
import { type Command, checkCommandOutputs, FORCE_FLAG } from "../command.ts";

/** Keyed by file extension. */
const LANGUAGES: Partial<Record<string, Language>> = { js: "js", mjs: "js", py: "python", h: "c" };

export const exportCommand: Command = {
  usage: "export <policy>",
  summary: "Write a policy as a WASM module, or as JavaScript, Python or C source",
  positionals: {
    policy: "A policy file, a run directory, or a program (.vf) with its initial weights",
  },
  flags: {
    out: {
      type: "string",
      demandOption: true,
      describe:
        "FILE.wasm: the complete core, with a loader. FILE.js, FILE.py, FILE.h: readable source",
    },
    vectors: {
      type: "boolean",
      describe: "Also write test vectors for the source: FILE.vectors.json, or FILE.vectors.h",
    },
    ...FORCE_FLAG,
  },
  settings: [
    ...(["lookahead", "planning", "gamma"] as const),
    ...(["learningRate", "adamBeta1", "adamBeta2", "adamEpsilon"] as const),
    ...(["batchSize", "replaySize", "cacheMegabytes", "warmup"] as const),
    ...(["epsilonStart", "epsilonEnd", "epsilonDecay"] as const),
  ],
  defaults: { lookahead: "the policy's" },
  examples: [
    ["$0 export best.policy.json --out agent.wasm", "Act, step and train in any host"],
    ["$0 export best.policy.json --out rule.py", "Readable source with no dependencies"],
  ],
  async run(invocation) {
    const { getText, isEnabled, options, output } = invocation;
    const { compile, compileToSource } = await import("../../api/compile.ts");
    const { readProgram } = await import("../../api/options.ts");
    const { isUntrainedProgram, readPolicyOrRun } = await import("../../api/files.ts");
    const { writeAtomically } = await import("../../store/write.ts");
    const [path, out] = [getText("policy") as string, getText("out") as string];
    const [, stem, extension] = /^(.*)\.(wasm|m?js|py|h)$/is.exec(out) ?? [];
    if (!extension) {
      throw new UserError(`cannot tell what to write to ${out}`, {
        help: "end --out with .wasm, .js, .mjs, .py or .h",
      });
    }
    const language = LANGUAGES[extension.toLowerCase()];
    const vectors = isEnabled("vectors");
    if (vectors && !language)
      throw new UserError("--vectors has no effect on a .wasm file", { help: "omit it" });
    const input = isUntrainedProgram(path) ? readProgram(path) : readPolicyOrRun(path, options);
    const outputs: Record<string, string> = language
      ? {
          [language]: out,
          ...(vectors && { vectors: `${stem}.vectors.${language === "c" ? "h" : "json"}` }),
        }
      : { wasm: out, loader: `${stem}.loader.mjs`, declarations: `${stem}.loader.d.mts` };
    await checkCommandOutputs(invocation, outputs, [path], "env" in input ? input.env : undefined);
    output.setStatus("compiling");
    const contents = language
      ? Object.values(await compileToSource(input, { ...options, language, vectors }))
      : await compile(input, options).then(({ wasm, loader }) => [wasm, loader.code, loader.types]);
    const written = Object.values(outputs).map((each, i) => {
      writeAtomically(each, contents[i]);
      return { path: each, bytes: Buffer.byteLength(contents[i]) };
    });
    output.printResult({ files: written }, () =>
      written
        .map(({ path, bytes }) => `Wrote ${path} (${(bytes / 1000).toFixed(1)} KB)`)
        .join("\n"),
    );
  },
};
