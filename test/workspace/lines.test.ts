import { expect, test } from "bun:test";
import fc from "fast-check";
import { putBackLines } from "../../src/workspace/attempts/lines.ts";

const committed = Array.from({ length: 8 }, (_, at) => `line${at}\n`);

/** Hunks that do not touch each other, with lines that occur nowhere else. */
const hunksOf = (side) =>
  fc
    .array(fc.constantFrom("keep", "keep", "insert", "replace", "delete"), { minLength: 8, maxLength: 8 })
    .map((kinds) =>
      kinds.flatMap((kind, at) => {
        if (kind === "keep" || (at > 0 && kinds[at - 1] !== "keep")) return [];
        return [
          { start: at, end: kind === "insert" ? at : at + 1, lines: kind === "delete" ? [] : [`${side}${at}\n`] },
        ];
      }),
    );

const patch = (hunks) =>
  hunks.reduceRight((lines, hunk) => lines.toSpliced(hunk.start, hunk.end - hunk.start, ...hunk.lines), committed);

test("after a reset and any edits, every line of the user's is back once, and none is invented", async () => {
  const property = fc.asyncProperty(hunksOf("mine"), hunksOf("theirs"), async (mine, theirs) => {
    const versions = { committed, users: patch(mine), attempts: patch(theirs) };
    const result = (await putBackLines(versions, mine, theirs, { wasReset: true })) ?? versions.attempts;
    expect(result.filter((line) => line.startsWith("mine"))).toEqual(mine.flatMap((hunk) => hunk.lines));
    expect(new Set(result).size).toBe(result.length);
    const untouched = committed.filter((line) => versions.users.includes(line) && versions.attempts.includes(line));
    expect(result.filter((line) => untouched.includes(line))).toEqual(untouched);
    const overlaps = mine.some((a) => theirs.some((b) => a.start < b.end && b.start < a.end));
    if (!overlaps) expect(result).toEqual(expect.arrayContaining(theirs.flatMap((hunk) => hunk.lines)));
  });
  await fc.assert(property, { seed: 3, numRuns: 500 });
});
