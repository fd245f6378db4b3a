// What the model layer's tests share: a store in memory, and providers that call the mock.

import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as assert from "uvu/assert";
import { createProvider, type Provider, type ProviderOptions } from "../../src/llm/index.ts";
import type { Store } from "../../src/llm/journal.ts";
import { UserError } from "../../src/util/errors.ts";
import { MOCK_KEY, type Mock } from "./mock.ts";

export const REQUEST = { key: 1, system: "Rules.", user: "Question?" };
export const NO_RETRY_DELAY = { maxRetryDelayMs: 0 };

export class MemoryStore implements Store {
  readonly files = new Map<string, string>();

  read(name: string): string | undefined {
    return this.files.get(name);
  }

  write(name: string, text: string): void {
    this.files.set(name, text);
  }
}

export function createMockProvider(
  kind: string,
  mock: Mock,
  options: ProviderOptions = {},
): Provider {
  return createProvider(kind === "claude" ? kind : "openai:tiny", {
    baseUrl: kind === "claude" ? mock.url : `${mock.url}/v1`,
    apiKeyEnv: "MOCK",
    env: { MOCK: MOCK_KEY },
    ...options,
  });
}

export function captureRejection(promise: Promise<unknown>): Promise<unknown> {
  return promise.then(
    () => assert.unreachable("nothing was thrown"),
    (error: unknown) => error,
  );
}

/** Returns the message and hint of the UserError that `action` must throw. */
export function captureUserError(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return `${error.message}; ${error.help}`;
  }
  throw new Error("nothing was thrown");
}

export async function withTempDirectory(use: (directory: string) => Promise<void>): Promise<void> {
  using directory = mkdtempDisposableSync(join(tmpdir(), "twoloops-llm-"));
  await use(directory.path);
}
