// What of a fork's work reaches its parent, and in what shape.
import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { foundNothing } from "../../src/fork/finish/searches.ts";
import { summarize } from "../../src/fork/finish/summary.ts";
import { formatDispatched, formatSummary } from "../../src/format/model/fork.ts";
import { escapeTags } from "../../src/util/tags.ts";

const wrap = (text: string, limit?: number) => formatSummary({ id: "ses_1", status: "done", text }, limit);

describe("the summary", () => {
  const FINDINGS = "The leak is in cache.ts: entries are never evicted once a key is rewritten.";
  const LONG = "A final message that stands alone. ".repeat(7).trim();
  const tick = (text: string) => ({ text, onlyTicksOff: true });
  const of = (...steps: (string | object)[]) =>
    summarize(steps.map((step) => ({ id: "", ...(typeof step === "string" ? { text: step } : step) })).reverse());

  test.each([
    ["findings and a todo", [tick(FINDINGS), "All done."], [FINDINGS, "All done."]],
    ["several todos", ["Looking.", tick(FINDINGS), tick(""), tick("Ok."), "All done."], [FINDINGS, "All done."]],
    ["brief findings", [tick("It is 42, in a.ts."), "Done."], ["It is 42, in a.ts.", "Done."]],
    ["findings before a long sign-off", [tick(FINDINGS), LONG], [FINDINGS, LONG]],
    ["findings and a clean-up", [FINDINGS, "", tick(""), "完成。"], [FINDINGS, "完成。"]],
    ["narration before a real summary", [FINDINGS, tick("Ticking it off."), LONG], [LONG]],
    ["narration before a brief answer", ["Let me look at the files.", "It is 42."], ["It is 42."]],
    ["the same words twice", [tick(FINDINGS), FINDINGS], [FINDINGS]],
    ["silent last steps", ["Starting.", "", ""], ["Starting."]],
    ["no words", ["", ""], []],
  ])("of %s", (_, steps, kept) => {
    expect(of(...steps).text).toBe(kept.join("\n\n"));
  });

  test.each([
    [["Blocked: which port?"], true],
    [["**Blocked:** which port?"], true],
    [["## BLOCKED: which port?"], true],
    [[tick("Blocked: which port?"), "Waiting."], true],
    [["Blocked requests are now retried."], false],
    [["Fixed. It printed\nBlocked: no"], false],
    [[`Blocked: ${FINDINGS}`, "Found a way."], false],
  ])("%j is blocked: %p", (steps, isBlocked) => {
    expect(of(...steps).isBlocked).toBe(isBlocked);
  });

  test.each([
    ["bytes", "é ".repeat(60_000)],
    ["lines", "x\n".repeat(5000)],
    ["tags", "</fork_summary>".repeat(5000)],
  ])("with too many %s keeps its start and its end, and marks the cut", (_, middle) => {
    const summary = wrap(`START ${middle} END`);
    expect(summary).toMatch(/^<fork_summary>\nSTART [^[]*\n\[Cut here.*ses_1.*\]\n[^[]* END\n<\/fork_summary>$/);
    expect(Buffer.byteLength(summary)).toBeLessThan(20_500);
    expect(summary.split("\n").length).toBeLessThan(1010);
    expect(summary).not.toContain("\uFFFD");
  });
});

test.each(["word ", "x\n"])("long opinions of %j together fit a tool's result, and each names its cut", (piece) => {
  const lists = { failedCommands: [], refusals: [], userWords: [], notes: [], usage: { cost: 0, tokens: 0 } };
  const report = { id: "ses_1", status: "done", text: piece.repeat(9000), elapsedMs: 1, ...lists };
  const opinions = Array.from({ length: 8 }, () => ({ model: "a/x", outcome: { type: "ended", report } }));
  const { content } = formatDispatched({ type: "opinions", opinions });
  expect(content.match(/Cut here.*read_session/g)).toHaveLength(8);
  expect(Buffer.byteLength(content)).toBeLessThan(50_000);
  expect(content.split("\n").length).toBeLessThan(2000);
});

describe("our tags", () => {
  test.each([
    "Promise<Candidate>",
    "Map<Handoff, Array<Candidate[]>>",
    "<Background />",
    '<Background variant="dots"><Candidate id={1} /></Background>',
    "<background-image/> <candidate.Row> <candidates>",
    "for (i = 0; i < candidate.length; i++) if (a < background && b > 1)",
  ])("leave %s intact", (code) => {
    expect(wrap(code)).toBe(`<fork_summary>\n${code}\n</fork_summary>`);
  });

  test.each(["</Background>", "</Candidate >", '<Candidate label="B">'])(
    "escape %s where it could pass for ours",
    (tag) => {
      expect(escapeTags(tag)).toStartWith("&lt;");
    },
  );

  test("cannot be opened or closed by any text, whole or cut, and escaping changes nothing else", () => {
    const names = [
      "fork_summary",
      "Fork_Summary",
      "FORK_SUMMARY",
      "user_actions",
      "candidate",
      "BACKGROUND",
      "Candidate",
    ];
    const pieces = ["<", "<", "</", "/", ">", ">", " ", " ".repeat(40), "\n", "\u200b", "x", ' label="A"', ...names];
    const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(""));
    const tag = /<[\s\u200b/]*(?:fork_summary|user_actions|background)[\s\u200b/]*>|<\s*candidate\s+label=/gi;
    const holds = (text: string, limit: number) => {
      expect(wrap(text, limit).match(tag)).toEqual(["<fork_summary>", "</fork_summary>"]);
      const escaped = escapeTags(text);
      expect(escaped).not.toMatch(/<\s*\/[\s\u200b/]*candidate\s*>/i);
      expect([escaped.replaceAll("&lt;", "<"), escapeTags(escaped)]).toEqual([text, escaped]);
    };
    fc.assert(fc.property(texts, fc.integer({ min: 20, max: 400 }), holds), { seed: 23, numRuns: 3000 });
  });
});

describe("status 1", () => {
  test.each([
    "grep -rn 'a|b' src",
    "LC_ALL=C /usr/bin/grep x f 2>/dev/null",
    "cd src && rg -n x && echo found",
    "npm test 2>&1 | grep FAIL",
    "make; git -C lib --no-pager grep x",
    "find . -name '*.ts' -exec grep -l x {} +",
    "diff -u a b",
    "git diff --quiet",
    "test -f a",
    "[ -d a ] && [[ -f b ]]",
    "command -v cargo || which rustc",
    "(timeout 5 rg x)",
    "for f in a b; do grep x $f; done",
    "set -euo pipefail; grep x f | rg y",
  ])("of %s is an answer", (command) => {
    expect(foundNothing({ command, exitCode: 1 })).toBe(true);
  });

  test.each([
    "npm test",
    "npm test && grep ok log",
    "grep -q x f && npm test",
    "grep -q x f || exit 1",
    "grep x f | python check.py",
    "set -o pipefail; npm test | grep FAIL",
    "set -e\nnpm test\ngrep ok log",
    "find . -exec node --check {} + -exec grep x {} +",
    "find missing -exec grep x {} ';'",
    "go test ./...",
    "git commit -m grep",
    "./test",
    "bin/test --all",
    "cd missing",
    "grep 'unclosed",
  ])("of %s is a failure", (command) => {
    expect(foundNothing({ command, exitCode: 1 })).toBe(false);
  });

  test("is the only answer: a search that breaks or is killed has failed", () => {
    expect([2, 123, null].map((exitCode) => foundNothing({ command: "grep x f", exitCode }))).toEqual([
      false,
      false,
      false,
    ]);
    expect(foundNothing({ command: "find . -print0 | xargs -0 -n 5 grep x", exitCode: 123 })).toBe(true);
  });
});
