import { expect, test } from "bun:test";
import { listHints } from "../../src/race/evidence/hints.ts";
import { newAttempt } from "../../src/race/record.ts";

test.each([
  ["ENOENT: no such file, open '.env'", [], ".env"],
  ["Cannot find module './dist/index.js'", [], "dist/"],
  ["cannot open /somewhere/config/local.json.", [], "config/local.json"],
  ["Running unittests lib.rs (target/debug/deps/fnv-1f)", ["target/"], undefined],
  ["at run (node_modules/vitest/dist/index.js:1:1)", [], undefined],
  ["expected the distance to be 4, as process.env says", [], undefined],
])("an attempt's failure %p, whose run made %p, points at %p", (output, made, lacking) => {
  const hints = listHints(
    { result: "failed", exitCode: 1, output },
    {
      commands: { test: "make test" },
      leftOut: [".env", "dist/", "target/", "config/local.json"],
      isThere: (file) => made.includes(file),
      attempt: newAttempt(1, "alpha/main", {}),
    },
  );
  expect(hints.map((hint) => /git-ignored files: (.*)\. If/.exec(hint)?.[1])).toEqual(lacking ? [lacking] : []);
});
