import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { fit, line, paragraph, textOf, widthOf } from "../../src/ui/lines.ts";
import { scrollItems } from "../../src/ui/lists.ts";
import { countFitting, parseRows, toPatches } from "../../src/ui/review/patch-window.ts";

const folder = mkdtempSync(path.join(tmpdir(), "boomerang-diff-"));
afterAll(() => rmSync(folder, { recursive: true }));

function diff(before: string[], after: string[]) {
  for (const [name, lines] of Object.entries({ before, after }))
    writeFileSync(path.join(folder, name), lines.map((text) => `${text}\n`).join(""));
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return Bun.spawnSync(["git", "diff", "--no-index", "before", "after"], { cwd: folder, env }).stdout.toString();
}

test("any window on a diff is a valid patch, with each line under its own number", () => {
  const file = fc.array(fc.constantFrom("a", "b", "c", "", "-- x", "++ y", "@@ -1 +1 @@"), { size: "medium" });
  const view = fc.constantFrom("unified" as const, "split" as const);
  const property = fc.property(file, file, view, fc.nat(20), fc.nat(30), (before, after, view, start, count) => {
    for (const patch of toPatches(parseRows(diff(before, after), view).slice(start, start + count))) {
      const [header, ...body] = patch.split("\n").slice(2, -1);
      const [oldStart, oldCount, newStart, newCount] = header.match(/\d+/g).map(Number);
      const without = (sign: string) => body.filter((text) => text[0] !== sign).map((text) => text.slice(1));
      expect(without("+")).toEqual(before.slice(oldStart - 1, oldStart - 1 + oldCount));
      expect(without("-")).toEqual(after.slice(newStart - 1, newStart - 1 + newCount));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a split view puts a long rewrite side by side", () => {
  const numbered = (word: string) => Array.from({ length: 500 }, (_, index) => `${word} ${index}`);
  const rows = parseRows(diff(numbered("old"), numbered("new")), "split");
  expect(rows).toHaveLength(500);
  expect(rows[321]).toMatchObject({ old: "old 321", new: "new 321", oldNumber: 322, newNumber: 322 });
});

test("a diff shows control characters instead of obeying them, and a changed line ending", () => {
  const added = (before: string[], after: string[]) => parseRows(diff(before, after), "split").map((row) => row.new);
  expect(added([], ["\x1b[2Jx\u202ey"])).toEqual(["␛[2Jx�y"]);
  expect(added(["a"], ["a\r"])).toEqual(["a␍"]);
  expect(added(["a\r"], ["b\r"])).toEqual(["b"]);
});

test("wrapped lines take more of the window", () => {
  const rows = parseRows(diff([], ["x".repeat(200), "y", "z"]), "unified");
  expect(countFitting(rows, 0, 1, { view: "unified", width: 80, height: 4 })).toBe(2);
});

test("no line is wider than its room, or holds a control character", () => {
  const text = fc.array(fc.constantFrom("word", " ", "\n", "\t", "漢字", "\x1b[31m", "\x1b]0;x\x07", "\r", "\u202e"));
  const property = fc.property(text, fc.integer({ min: 4, max: 40 }), (pieces, width) => {
    for (const row of [fit(line(...pieces), width), ...paragraph(pieces.join(""), width, "text", 3)]) {
      expect(widthOf(row)).toBeLessThanOrEqual(width);
      expect(textOf(row)).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a long list keeps the selected item in view, and counts the rest", () => {
  const items = Array.from({ length: 30 }, (_, index) => [line(`item ${index}`), line("detail")]);
  const shown = scrollItems(items, 20, 5).map(textOf);
  expect(shown).toEqual(["item 19", "detail", "item 20", "detail", "  ↑ 19 more  ↓ 9 more"]);
});
