import { expect, test } from "bun:test";
import { describeHint } from "../../src/format/people/race-notes.ts";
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
  expect(hints.map((hint) => /git-ignored files: (.*)\. If/.exec(describeHint(hint))?.[1])).toEqual(
    lacking ? [lacking] : [],
  );
});

test.each([
  ["direnv: error /w/1/.envrc is blocked. Run `direnv allow`", "linux", false, /`direnv allow` in race\.setupCommand/],
  ["mise ERROR Config files in /w/1/mise.toml are not trusted.", "linux", false, /`mise trust` in race\.setupCommand/],
  ["fatal: detected dubious ownership in repository at '/x'", "linux", false, /safe\.directory/],
  ["tool: this folder has not been approved", "linux", false, /approving a folder in race\.setupCommand/],
  ["sandbox-exec: sandbox_apply: Operation not permitted", "darwin", true, /--disable-sandbox.*race\.sandbox/],
  ["sh: /usr/bin/top: Operation not permitted", "darwin", true, /setuid.*race\.sandbox/],
  ["sh: /usr/bin/top: Operation not permitted", "darwin", false, /^$/],
  ["cannot create ../shared/a: Read-only file system", "linux", true, /beside your tree.*race\.sandbox/],
  ["ModuleNotFoundError: No module named 'extra'", "linux", false, /installs by hand/],
])("%p on %s, sandboxed %p, gets its cause and the way out", (output, platform, sandbox, hint) => {
  const circumstances = { commands: { test: "make test", sandbox }, leftOut: [], isThere: () => true, platform };
  const attempt = newAttempt(1, "alpha/main", {});
  const hints = listHints({ result: "failed", exitCode: 1, output }, { ...circumstances, attempt });
  expect(hints.map(describeHint).join()).toMatch(hint);
});
