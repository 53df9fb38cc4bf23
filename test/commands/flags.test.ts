import { expect, test } from "bun:test";
import fc from "fast-check";
import { answerHelp, type FlagSpec, parseCommand, parseOrExplain, UsageRequest } from "../../src/commands/flags.ts";
import { Refusal } from "../../src/util/errors.ts";

const SPEC: FlagSpec = {
  full: { names: ["--full"] },
  count: { names: ["-n"], takesValue: true, looksLike: /^\d+$/ },
  test: { names: ["--test"], takesValue: true },
};

test.each([
  ["fix it", {}, "fix it"],
  ["  --full  fix --full\n it ", { full: true }, "fix --full\n it"],
  ["-n3 go", { count: "3" }, "go"],
  ["-n=4 —full go", { count: "4", full: true }, "go"],
  ['--test "npm test -- \\"a b\\"" go', { test: 'npm test -- "a b"' }, "go"],
  ["--test='a \\ b' go", { test: "a \\ b" }, "go"],
  ["--test “make check” go", { test: "make check" }, "go"],
  ["-- --full is broken", {}, "--full is broken"],
  ["- a list item", {}, "- a list item"],
  ['"--full two words"', { full: true }, "two words"],
  ['--full "two words"', { full: true }, "two words"],
  ["look into it --full", { full: true }, "look into it"],
  ['go --test "jest --ci --full" -n 3 —full', { test: "jest --ci --full", count: "3", full: true }, "go"],
  ['"two words --full"', { full: true }, "two words"],
  ["is it sound? --test a/x, b/y", { test: "a/x, b/y" }, "is it sound?"],
  ["--test a/x, b/y read src/a.ts", { test: "a/x, b/y" }, "read src/a.ts"],
  ["run git push --force", {}, "run git push --force"],
  ["try echo -n hello", {}, "try echo -n hello"],
  ["explain `report --full`", {}, "explain `report --full`"],
  ['explain "node --test a.js"', {}, 'explain "node --test a.js"'],
  ["explain `node --test a.js`", {}, "explain `node --test a.js`"],
  ["what is node --test", {}, "what is node --test"],
  ["-- explain report --full", {}, "explain report --full"],
  ['"a" and "b"', {}, '"a" and "b"'],
])("%s", (line, flags, rest) => {
  expect(parseCommand(line, SPEC)).toEqual({ flags, rest });
});

test.each([
  ["--ful go", "Unknown flag --ful"],
  ["--full --full go", "given twice"],
  ["--full=yes go", "takes no value"],
  ["--test --full go", "needs a value"],
  ['--test "open go', "no closing quote"],
])("%s is refused", (line, message) => {
  expect(() => parseCommand(line, SPEC)).toThrow(message);
});

test("any line is parsed or refused, and the task is never invented", () => {
  const piece = fc.oneof(
    fc.constantFrom("--full", "-n", "--test", "--", "=", '"', "'", "\\", " ", "\n", "—", "3"),
    fc.string(),
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    const line = pieces.join("");
    try {
      expect(line.replaceAll("\\", "")).toContain(parseCommand(line, SPEC).rest.replaceAll("\\", ""));
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

test.each(["-", '"', "--a", "\\", " ", "-n1"])("a megabyte of %j ends", (unit) => {
  const parse = () => parseCommand(`--test ${JSON.stringify(unit.repeat(1_000_000))} ${unit.repeat(1_000_000)}x`, SPEC);
  if (["--a", " "].includes(unit)) expect(parse).toThrow(Refusal);
  else expect(parse().flags.test).toBeString();
});

test("--help asks for the usage, with or without other flags", () => {
  for (const line of ["--help", "-h", "--full --help", "go --help"])
    expect(() => parseOrExplain("/x <task>", line, SPEC)).toThrow(UsageRequest);
  expect(parseOrExplain("/x", "run df -h", SPEC).rest).toBe("run df -h");
  expect(() => answerHelp("/y", " --help ")).toThrow("Usage: /y");
  expect(() => answerHelp("/y", "2 --help")).toThrow("Usage: /y");
  expect(answerHelp("/y", "2 keep df -h")).toBeUndefined();
  expect(answerHelp("/y", "what does --help do")).toBeUndefined();
});
