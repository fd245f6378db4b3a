// Parses the critique cases in a reply. Each is parsed separately, so that a malformed one is dropped alone.

import { normalizeKey } from "../../config/names.ts";
import type { Schema } from "../../dsl/schema.ts";
import { encodeAction } from "../../env/states.ts";
import { extractTaggedTexts } from "../../llm/reply.ts";
import { isRecord } from "../../util/documents.ts";
import { UserError } from "../../util/errors.ts";
import type { Step } from "./evidence/steps.ts";

export interface Claim {
  /** The step's number in the evidence. */
  stepNumber: number;
  step: Step;
  bad: number;
  better: number;
  reason: string;
}

export const MAX_NEW_CASES = 8;
const MAX_PARSED_CASES = 4 * MAX_NEW_CASES;
const MAX_REASON_LENGTH = 300;
/** The accepted spellings of each key. */
const KEY_SPELLINGS = {
  transition: ["transition", "transitionid", "id", "step"],
  bad: ["bad", "badaction"],
  better: ["better", "betteraction", "suggestedaction"],
  reason: ["reason", "why"],
};

/** `steps` are those that the evidence numbered. */
export function parseCases(
  reply: string,
  schema: Schema,
  steps: Step[],
): { claims: Claim[]; dropped: string[] } {
  const claims: Claim[] = [];
  const dropped: string[] = [];
  const blocks = extractTaggedTexts(reply, "cases");
  if (blocks.length === 0) dropped.push("the reply has no <cases>...</cases>");
  const texts = blocks.flatMap(findJsonObjects);
  if (texts.length === 0 && blocks.some((block) => !/^\W*(json\W*)?$/.test(block)))
    dropped.push("<cases> holds no JSON objects");
  for (const [i, text] of texts.slice(0, MAX_PARSED_CASES).entries()) {
    try {
      claims.push(parseClaim(text, schema, steps));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      dropped.push(`case ${i + 1}: ${error.message}${error.help ? `; ${error.help}` : ""}`);
    }
  }
  if (texts.length > MAX_PARSED_CASES)
    dropped.push(`only the first ${MAX_PARSED_CASES} cases were read`);
  return { claims, dropped };
}

/** Returns the outermost {...} spans, including one that is not closed. */
function findJsonObjects(text: string): string[] {
  const objects: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\\n]|\\.){0,2000}"|[{}]/g)) {
    if (token === "{" && depth++ === 0) start = index;
    if (token === "}" && depth > 0 && --depth === 0) objects.push(text.slice(start, index + 1));
  }
  return depth > 0 ? [...objects, text.slice(start)] : objects;
}

function parseClaim(text: string, schema: Schema, steps: Step[]): Claim {
  const fields = new Map(
    Object.entries(parseJsonObject(text)).map(([key, value]) => [normalizeKey(key), value]),
  );
  const getField = (name: keyof typeof KEY_SPELLINGS): unknown =>
    KEY_SPELLINGS[name].map((key) => fields.get(key)).find((value) => value !== undefined);
  const stepNumber = Number(
    /^#?(\d+)$/.exec(JSON.stringify(getField("transition"))?.replaceAll('"', ""))?.[1],
  );
  const step = steps[stepNumber - 1];
  if (!step) throw new UserError(`"transition" must be a step's number, from 1 to ${steps.length}`);
  const [bad, better] = (["bad", "better"] as const).map((name) => {
    const value = getField(name);
    if (value === undefined) throw new UserError(`"${name}" is missing`);
    // `encodeAction` accepts names, but a correct guess would reveal the task to the model.
    if (typeof value === "string" && !/^\d+$/.test(value))
      throw new UserError(`"${name}" is text; give the action as the evidence does`);
    return encodeAction(schema, typeof value === "string" ? Number(value) : value);
  });
  if (bad === better) throw new UserError('"bad" and "better" are the same action');
  const reason = getField("reason");
  const reasonLine =
    typeof reason === "string" ? reason.replace(/\s+/g, " ").slice(0, MAX_REASON_LENGTH) : "";
  return { stepNumber, step, bad, better, reason: reasonLine };
}

function parseJsonObject(text: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(text);
    if (isRecord(value)) return value;
  } catch {}
  throw new UserError("it is not valid JSON");
}
