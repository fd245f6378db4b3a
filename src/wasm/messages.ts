// Results and errors as they cross between threads and processes, where an error would lose its class.

import { type Diagnostic, ProgramError } from "../dsl/diagnostics.ts";
import { UserError } from "../util/errors.ts";
import { NotFiniteError } from "./instance.ts";
import { RulesError } from "./rules-error.ts";

export type Message<T> =
  | { value: T }
  | {
      name: string;
      message: string;
      help: string | undefined;
      diagnostics: Diagnostic[] | undefined;
    };

export async function toMessage<T>(work: () => T | Promise<T>): Promise<Message<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const { name, message, help } = error;
    return {
      name,
      message,
      help,
      diagnostics: error instanceof ProgramError ? error.diagnostics : undefined,
    };
  }
}

export function fromMessage<T>(received: Message<T>): T {
  if ("value" in received) return received.value;
  const { name, message, help, diagnostics } = received;
  if (diagnostics)
    throw new (name === "NotFiniteError" ? NotFiniteError : ProgramError)(diagnostics);
  throw new (name === "RulesError" ? RulesError : UserError)(message, { help });
}
