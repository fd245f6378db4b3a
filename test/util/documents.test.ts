// Splitting a file of JSON values.

import { test } from "uvu";
import * as assert from "uvu/assert";
import { splitJson } from "../../src/util/documents.ts";

test("comment lines and code fences are ignored in JSON lines and around an array", () => {
  for (const body of [
    '{"a": "# b"}\r\n  // two\r\n{"a": 2}',
    '[{"a": "# b"},\n  // two\n{"a": 2}]',
  ]) {
    const parsers = splitJson(
      `# Tasks\n\`\`\`json\n${body}\n\`\`\`\n`,
      "tasks.json",
      "",
      (value) => value,
    );
    assert.equal(
      Array.from(parsers, (parse) => parse()),
      [{ a: "# b" }, { a: 2 }],
    );
  }
});

test.run();
