// An export is shipped to other machines, so it names files without this machine's directories.

import { basename, isAbsolute, relative, sep } from "node:path";
import type { Environment } from "../env/environment.ts";

/** Makes an absolute `path` relative to the working directory, or keeps only its last part if it is outside. */
export function toPortablePath(path: string): string {
  if (!isAbsolute(path)) return path;
  const relativePath = relative(".", path);
  if (relativePath === "") return ".";
  const isOutside = isAbsolute(relativePath) || relativePath.split(sep)[0] === "..";
  // From the root directory, a relative path would have every part of the absolute one.
  const isFromRoot = path.startsWith(sep + relativePath);
  return `./${isOutside || isFromRoot ? basename(path) : relativePath}`;
}

/** Returns `env.spec`, with a portable path. */
export function getPortableSpec({ spec, source: { origin } }: Environment): string {
  return toPortablePath(origin) + spec.slice(origin.length);
}
