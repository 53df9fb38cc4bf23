import { expect, test } from "bun:test";
import { toRepoPaths } from "../../src/fork/change/paths.ts";

const changed = ["a.txt", "top.txt", "pkg/a.txt"].map((path) => ({ path }));

test.each([
  ["a.txt", "a.txt"],
  ["./a.txt", "pkg/a.txt"],
  ["../a.txt", "a.txt"],
  ["./top.txt", "top.txt"],
  [".", "pkg"],
  ["..", "."],
  ["/p", "."],
])("in the folder pkg, %s means %s", (name, meant) => {
  expect(toRepoPaths({ root: "/p", prefix: "pkg" }, [name], changed)).toEqual([meant]);
});
