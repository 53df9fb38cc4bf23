// What the judge is and is not shown.
import { expect, test } from "bun:test";
import { weakens } from "../../src/race/change.ts";
import { showDiffs, splitShared } from "../../src/race/verdict/case.ts";

const diff = (patch: string, more = {}, canWin = true) => ({
  diff: { files: [{ path: "a" }], patches: [patch], unreadable: [], cut: [], ...more },
  canWin,
});
const SECRET = 'password = "hT9x2LqPz7Vw4Rk8"';

test.each([
  [diff("+fine\n"), undefined],
  [diff("+fine\n", { files: [{ path: "a" }, { path: "b" }] }), "1 file left out"],
  [diff("+long\n".repeat(500)), "the diff is cut in a"],
  [diff("+fine\n", { cut: ["a"] }), "the diff is cut in a"],
  [diff("[a: not shown]\n", { unreadable: ["a"] }), "the read permission hides a"],
  [diff("Binary files /dev/null and b/a differ\n"), "binary content in a"],
  [diff("Binary files a/a and /dev/null differ\n"), undefined],
  [diff(`+${SECRET}\n`), "new lines are redacted in a"],
  [diff(`-${SECRET}\n+password = read()\n`), undefined],
])("what is left unseen is named, case %#", async (one, unseen) => {
  const [shown] = await showDiffs([one], 1000);
  expect(shown.unseen).toBe(unseen);
  expect(shown.text).not.toContain("hT9x2");
});

test("a candidate that fails the tests does not crowd out one that can win", async () => {
  const shown = await showDiffs([diff("+long\n".repeat(500), {}, false), diff("+good\n".repeat(130))], 1000);
  expect(shown.map(({ unseen }) => unseen)).toEqual(["the diff is cut in a", undefined]);
});

test("lines that every output has are shown once, whatever their folders and timings", () => {
  const output = (number: number, own: string) => `✖ old test (${number}.5ms)\n  at /data/${number}/t.js:3\n${own}`;
  expect(splitShared([output(1, "got 1"), output(2, "got 2")])).toEqual({
    shared: "✖ old test (1.5ms)\n  at /data/1/t.js:3",
    own: ["got 1", "got 2"],
  });
  expect(splitShared(["alone"])).toEqual({ shared: "", own: ["alone"] });
});

test.each([
  ['+test("more", () => {\n+  if (!ready) return;\n+  check(2);\n+});', false],
  ["+  assert.equal(add(2, 2), 4);", false],
  ["+@pytest.mark.skipif(WINDOWS)\n+def test_new():\n+    assert f()", false],
  ["+/* Why. */\n+const files = glob('src/*');", false],
  ["-check(1)\n\\ No newline at end of file\n+check(1)\n+check(2)", false],
  ["-check(1)\n\\ No newline at end of file\n+check(2)", true],
  ["-  check(1);\n+  check(2);", true],
  ["--- a comment", true],
  ['+test.only("more", () => {});', true],
  ["+@pytest.mark.skip\n def test_old():", true],
  ["+#[ignore]\n fn old() {", true],
  ['+\tt.Skip("later")', true],
  [' test("old", () => {\n+  return;', true],
  ["+process.exit(0);", true],
  ["+/*\n check(1);\n+*/", true],
])("the hunk %j weakens a test: %p", (hunk, expected) => {
  expect(weakens(`diff --git a/t b/t\n--- a/t\n+++ b/t\n@@ -1 +1 @@\n${hunk}\n`)).toBe(expected);
});
