import { expect, test } from "bun:test";
import { readRequest } from "../../src/commands/race.ts";

test.each([
  ["apply", 'race_1 2 a.ts "my notes.md" 3', { id: "race_1", attempt: 2, files: ["a.ts", "my notes.md", "3"] }],
  ["apply", "#2 race_1", { id: "race_1", attempt: 2 }],
  ["diff", "race_1 1 2", { id: "race_1", attempt: 1, against: 2 }],
  ["branch", "race_1 2 fix/it", { id: "race_1", attempt: 2, name: "fix/it" }],
  ["refine", "race_1 keep  it's 2 tests", { id: "race_1", prompt: "keep  it's 2 tests" }],
  [
    "check",
    "race_1 —test “npm run lint” --timeout=90s",
    { id: "race_1", typedTestCommand: "npm run lint", testTimeoutSeconds: 90 },
  ],
])("/forks %s %s", (action, text, request) => {
  expect(readRequest(action, text)).toEqual(request);
});

test.each([
  ["check", "race_1 --timeout soon", "needs a number of seconds"],
  ["check", "race_1 npm test", 'does not take "npm test"'],
  ["undo", "race_1 a.ts", 'does not take "a.ts"'],
  ["branch", "race_1 2 two words", 'does not take "two words"'],
])("/forks %s %s is refused", (action, text, message) => {
  expect(() => readRequest(action, text)).toThrow(message);
});
