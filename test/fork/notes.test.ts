import { expect, test } from "bun:test";
import { redactValue } from "../../src/context/redact/index.ts";
import { formatNotes } from "../../src/format/model/notes.ts";

test.each([
  [{ code: "queued", limit: 2 }, "queued: it starts when fewer than 2 forks are at work (maxConcurrent)"],
  [{ code: "not-full", cause: "it is large" }, "context: compact, not full, because it is large"],
  [{ code: "narrowed", files: ["a:1-2", "b:3-4"] }, "loaded in part: a:1-2, b:3-4, which"],
  [{ code: "skipped", told: "Not loaded:\n- a.bin" }, "Not loaded:\n- a.bin"],
  [{ code: "not-attached", file: "shot", cause: "it is gone" }, "not attached: shot (it is gone)"],
  [{ code: "model-kept" }, "model: not changed"],
  [{ code: "not-sent", text: "One\nmore." }, "not sent: One more."],
  [{ code: "fallback", from: "a/b", to: "c/d", cause: "quota" }, "fallback: switched from a/b to c/d: quota"],
  [{ code: "budget", cause: "$4 is spent" }, "budget: $4 is spent"],
  [{ code: "not-stored", what: "marker", cause: "disk full" }, "warning: recovery after a crash is off: disk full"],
  [{ code: "not-stored", what: "history", cause: "x" }, "warning: its cost is missing from the history: x"],
  [{ code: "not-stored", what: "record", cause: "x" }, "warning: its record was not saved: x"],
])("%j is told, also to a chat that gets it redacted", async (note, line) => {
  expect(formatNotes([note]).join("\n")).toContain(line);
  expect(await redactValue(note)).toEqual(note);
});
