// The entry of a process that compiles. It keeps asc loaded, and ends when its parent disconnects.

import { enableCompileCache, flushCompileCache } from "node:module";
import { setFlagsFromString } from "node:v8";
import type { Sources } from "./build-spec.ts";

// V8's optimising compilers spend more time on asc and Binaryen than they save, even over many modules.
setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up --no-turbofan");
// A terminal sends it to the whole process group, and the parent may have work to finish.
process.on("SIGINT", () => {});
enableCompileCache();
const { writeCachedModule } = await import("./cache.ts");
const { compileSources } = await import("./compiler.ts");
const { toMessage } = await import("./messages.ts");
flushCompileCache();

process.on("message", async (sources: Sources) => {
  const message = await toMessage(async () => {
    const binary = await compileSources(sources);
    writeCachedModule(sources.key, binary);
    return binary;
  }).catch((error: unknown) => ({ error }));
  if (process.connected) process.send?.(message);
});
