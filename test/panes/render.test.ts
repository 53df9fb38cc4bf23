import { expect, test } from "bun:test";
import fc from "fast-check";
import type { Activity } from "../../src/host/activity.ts";
import { PaneContent } from "../../src/panes/pane-content.ts";
import { renderFrame } from "../../src/panes/viewer/render.ts";
import { forkOf } from "./fork.ts";

function render(activities: Activity[], width: number, height: number, title = "Fix the parser") {
  const backlog = new PaneContent(forkOf("a"));
  for (const activity of activities) backlog.add(activity);
  const frame = {
    kind: "frame",
    title,
    startedAt: 0,
    entries: backlog.frame.entries,
    step: "bash",
    cost: 0.02,
  } as const;
  const rows = renderFrame(frame, { width, height }, 63_000);
  // Only the viewer's own styles are taken out, so that any other sequence shows.
  return rows.map((row) => [0, 1, 2, 31, 32, 33, 36].reduce((text, code) => text.replaceAll(`\x1b[${code}m`, ""), row));
}

test("text joins up and wraps, and a tool call changes in place", () => {
  const call = { kind: "tool", id: "c", name: "read", detail: "src/parser/a-rather-long-name.ts" } as const;
  const activities: Activity[] = [
    { kind: "text", id: "t", delta: "I will read the par" },
    { kind: "text", id: "t", delta: "ser and then its tests." },
    { ...call, state: "running" },
    { kind: "note", text: "Retrying" },
    { ...call, state: "done" },
  ];
  expect(render(activities, 30, 7)).toEqual([
    "Fix the parser",
    "I will read the parser and",
    "then its tests.",
    "✓ read src/parser/a-rather-lo…",
    "! Retrying",
    "",
    "⠋ bash         1m 3s · $0.0200",
  ]);
});

test("whatever a model writes fits the pane and controls nothing", () => {
  const unit = fc.constantFrom(
    "a",
    " ",
    "\n",
    "\t",
    "\r",
    "日",
    "🙂",
    "\x1b",
    "[2J",
    "]52;c;",
    "\x07",
    "\x9b",
    "\u202e",
  );
  const text = fc.string({ unit, maxLength: 120, size: "max" });
  const id = fc.constantFrom("1", "2");
  const activity: fc.Arbitrary<Activity> = fc.oneof(
    fc.record({ kind: fc.constant("text"), id, delta: text }),
    fc.record({ kind: fc.constant("note"), text }),
    fc.record({ kind: fc.constant("tool"), id, name: text, detail: text, state: fc.constant("done") }),
  );
  const sizes = [fc.integer({ min: 4, max: 90 }), fc.integer({ min: 1, max: 30 })] as const;
  fc.assert(
    fc.property(fc.array(activity), ...sizes, text, (activities, width, height, title) => {
      const rows = render(activities, width, height, title);
      expect(rows).toHaveLength(height);
      expect(rows.filter((row) => Bun.stringWidth(row) > width || /[\p{Cc}\u202e]/u.test(row))).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("the backlog stays small and keeps the newest", () => {
  const backlog = new PaneContent(forkOf("a"));
  for (let index = 0; index < 2000; index++) backlog.add({ kind: "note", text: "" });
  expect(backlog.frame.entries.length).toBeLessThan(200);
  for (let index = 0; index < 2000; index++)
    backlog.add({ kind: "text", id: "t", delta: `${"x".repeat(500)}${index}` });
  expect(JSON.stringify(backlog.frame.entries).length).toBeLessThan(20_000);
  expect(backlog.frame.entries.at(-1)).toMatchObject({ delta: expect.stringMatching(/x1999$/) });
});
