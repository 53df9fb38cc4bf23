// What is said of a fork that has ended, from views made by hand.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { drawStanding, standingOfFork } from "../../src/ui/fork-lines.ts";
import { textOf } from "../../src/ui/lines.ts";
import { drawArrivals } from "../../src/ui/result-lines.ts";

const forkOf = (more = {}) =>
  ({ kind: "fork", task: "Fix it", status: "done", elapsedMs: 1000, usage: { cost: 1, tokens: 9 }, ...more }) as never;
const arrival = (summary: string, changed: string[] = [], more = {}) => ({
  fork: forkOf({ changedCount: changed.length, ...more }),
  result: { value: { summary, changed } },
  open() {},
});
const numbered = (word: string, length: number) => Array.from({ length }, (_, index) => `${word}${index}`);

test.each(["failed", "stopped", "timed_out", "over_budget", "interrupted", "blocked"])(
  "a fork that is %s has no tick, and not its last step",
  (status) => {
    const more = { status, step: "thinking" };
    for (const rows of [
      drawStanding(standingOfFork(forkOf(more), 0), 36),
      drawArrivals([arrival("So far.", [], more)], 76, 8),
    ]) {
      const text = rows.map(textOf).join("\n");
      expect(text).toContain(status.replace("_", " "));
      expect(text).not.toMatch(/✓|thinking/);
    }
  },
);

test("a long result keeps its start and its end, and counts the lines and files that it leaves out", () => {
  const long = arrival(numbered("line ", 40).join("\n\n"), numbered("a-long-file-name-", 30));
  expect(drawArrivals([long], 52, 8).map(textOf).slice(1, -1)).toEqual([
    "  line 0",
    "  line 1",
    "  ⋯ 37 more lines",
    "  line 39",
    "  Changed: a-long-file-name-0, a-long-file-name-1,",
    "  a-long-file-name-2, a-long-file-name-3 and 26 more",
  ]);
});

test("a path that is too long for its line still shows its file, and how many others there are", () => {
  const path = "services/billing/src/main/java/com/example/billing/invoices/Invoice.java";
  const rows = drawArrivals([arrival("Done.", [path, "b", "c"])], 76, 4).map(textOf);
  expect(rows[2]).toBe("  Changed: …/Invoice.java and 2 more");
});

test("in a narrow terminal the tokens give way to the key", () => {
  const rows = drawArrivals([arrival("Done.", ["a"], { spared: { work: 220, returned: 10 } })], 40, 8).map(textOf);
  expect(rows.at(-1).trim()).toBe("ctrl+y diff, undo");
});

test("any number of results fit their room, and those without a place are counted", () => {
  const one = fc.record({ lines: fc.nat(30), files: fc.nat(30), unknown: fc.nat(2), cause: fc.nat(40) });
  const property = fc.property(fc.array(one, { minLength: 1 }), fc.integer({ min: 6, max: 24 }), (shapes, height) => {
    const arrivals = shapes.map(({ lines, files, unknown, cause }) => {
      const made = arrival(numbered("line", lines).join("\n"), numbered("file", files), {
        cause: "why ".repeat(cause),
      });
      return { ...made, result: { value: { ...made.result.value, unknown: numbered("other", unknown) } } };
    });
    const rows = drawArrivals(arrivals, 76, height).map(textOf);
    const counted = Number(/and (\d+) more: \/forks/.exec(rows.at(-1))?.[1] ?? 0);
    expect(rows.length).toBeLessThanOrEqual(height);
    expect(rows.filter((row) => row.includes("Fork done")).length + counted).toBe(shapes.length);
  });
  fc.assert(property, { seed: 1 });
});
