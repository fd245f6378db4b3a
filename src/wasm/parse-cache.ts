// Reuses the syntax trees of the core and of AssemblyScript's library from one compile to the next.
// asc has no option for that, and parsing them again is a third of a small module's compile time.

import { ExportStatement, ImportStatement, Parser, type Source } from "assemblyscript";

const sourcesByPath = new Map<string, Source>();
const { parseFile } = Parser.prototype;

/** Does for `source` what `Parser.parseFile` does besides parsing. */
function addParsedSource(parser: Parser, source: Source): void {
  if (parser.donelog.has(source.internalPath)) return;
  parser.donelog.add(source.internalPath);
  parser.seenlog.add(source.internalPath);
  parser.sources.push(source);
  source.debugInfoIndex = -1;
  for (const statement of source.statements) {
    const isLink = statement instanceof ImportStatement || statement instanceof ExportStatement;
    const path = isLink ? statement.internalPath : null;
    if (path !== null && !parser.seenlog.has(path)) parser.backlog.push(path);
  }
}

/** Caches every file that is not in `excludedDirectory`. Compiles must then not overlap. */
export function cacheParsedFiles(excludedDirectory: string): void {
  Parser.prototype.parseFile = function (this: Parser, text, path, isEntry) {
    const cached = sourcesByPath.get(path);
    if (cached?.text === text) return addParsedSource(this, cached);
    const sourceCount = this.sources.length;
    parseFile.call(this, text, path, isEntry);
    if (this.sources.length > sourceCount && !path.startsWith(excludedDirectory))
      sourcesByPath.set(path, this.sources[sourceCount]);
  };
}
