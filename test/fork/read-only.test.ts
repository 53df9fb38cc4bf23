import { expect, test } from "bun:test";
import { assertOnlyReads } from "../../src/fork/guard/read-only.ts";

test.each([
  "git diff HEAD~1 -- src",
  "git log --pretty=oneline | head -5",
  "cd src && grep -rn 'a*b' . 2>/dev/null",
  "ls 2>&1",
])("%s may run", (line) => expect(assertOnlyReads(line)).toBeUndefined());

test.each([
  "rm a",
  "echo a > b",
  "cat a | cat >> b",
  "(ls) > b",
  "> b",
  "ls; touch b",
  "echo $(touch b)",
  "git diff --output=b",
  "git diff '--output' b",
  "git -c core.pager=rm log",
  "git checkout .",
  "GIT_EXTERNAL_DIFF=rm git diff",
  "find . -delete",
  "rg --pre rm x",
  "ls 'open",
])("%s may not", (line) => expect(() => assertOnlyReads(line)).toThrow("read-only"));
