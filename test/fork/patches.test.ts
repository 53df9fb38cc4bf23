import { expect, test } from "bun:test";
import { joinPatches, shareFairly } from "../../src/fork/change/patches.ts";
import { judgeCommand } from "../../src/race/permissions.ts";

test("small items get all they need, and large ones split the rest", () => {
  expect(shareFairly([900, 10, 500], 310)).toEqual([150, 10, 150]);
});

test("a huge file is cut, says so, and does not crowd out a small one", () => {
  const text = joinPatches({ files: [{}, {}, {}], patches: ["+lock\n".repeat(10_000), "+the fix\n"] }, 1000);
  expect(text).toEndWith("+lock\n[the rest of this file's diff is cut]\n+the fix\n[1 more file not shown]\n");
  expect(text.length).toBeLessThan(1100);
});

test.each([
  ["npm test 2>&1", "allow"],
  ["npm test && make", "ask"],
  ["npm test | rm -r x", "deny"],
  ["npm test $(rm x)", "deny"],
])("the command %s gets %s", (line, action) => {
  const rules = [
    ["*", "ask"],
    ["npm *", "allow"],
    ["rm *", "deny"],
  ].map(([pattern, action]) => ({ permission: "bash", pattern, action }));
  expect(judgeCommand(rules, line)).toBe(action);
});
