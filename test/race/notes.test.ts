import { expect, test } from "bun:test";
import { formatEvidence } from "../../src/format/model/race.ts";
import { newAttempt, raceSchema } from "../../src/race/record.ts";
import { warnOf } from "../../src/workspace/warnings.ts";

const failed = (...hints) => ({ result: "failed", exitCode: 1, output: "", hints });

/** The lines of a split's result that match, once its record has been stored and read again. */
function show(pattern, fields) {
  const record = { version: 3, kind: "split", source: "", task: "", attempts: [], elapsedMs: 0, notes: [], ...fields };
  const stored = raceSchema.parse(JSON.parse(JSON.stringify(record)));
  return formatEvidence({ ...stored, id: "race_1", applies: [] }).match(pattern);
}

const whole = (more) => ({ number: "whole", status: "done", notes: [], merged: [], leftOut: [], ...more });

test("a stored sentence is shown as it is, beside notes that are data", () => {
  const notes = ["warning: as it was", "budget: near", { code: "pane-failed", message: "x" }];
  expect(show(/^(warning|budget|hint): .*/gm, { notes, baseTest: failed("copy .env") })).toEqual([
    "hint: copy .env",
    "warning: as it was",
    "budget: near",
    "warning: no pane opened: x",
  ]);
});

test("a hint that the base has too is given once", () => {
  const lacks = (file) => ({ code: "lacks-ignored", files: { first: [file], count: 1 } });
  const fields = { whole: whole({ test: failed(lacks("a"), lacks("b")) }), baseTest: failed(lacks("a")) };
  expect(show(/(?<=git-ignored files: )\w/g, fields)).toEqual(["b", "a"]);
});

test("a note that several parts have is given once, and keeps only the files that it names", () => {
  const notes = warnOf(["a", "b", "c", "d", "e"], 3, { code: "packages" });
  expect(notes).toEqual([{ code: "packages", files: { first: ["a", "b", "c"], count: 5 } }]);
  const attempts = [1, 2].map((number) => newAttempt(number, "alpha/main", { notes }));
  expect(show(/(?<=without them: )[^.]*/g, { attempts, whole: whole() })).toEqual(["a, b, c and 2 more"]);
});
