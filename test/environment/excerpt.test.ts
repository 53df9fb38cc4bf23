// The samples are real output: Node 20.20, vitest 4.1, pytest 7.2, cargo 1.95 and go 1.19.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { Output } from "../../src/race/environment/command.ts";
import { couldNotLoad } from "../../src/util/excerpt.ts";

const SAMPLES = {
  "node-tap": ["not ok 1 - adds the tax", "+   total: 5", "a.test.js:3:22"],
  "node-spec": ["✖ adds the tax", "+   total: 5", "a.test.js:3:53"],
  "node-tap-load": ["Cannot find module './missing.js'", "not ok 1"],
  "node-spec-load": ["does not provide an export named 'nope'"],
  vitest: ["FAIL  a.test.js > adds the tax", "expected { total: 5 } to deeply equal { total: 6 }", "a.test.js:3:43"],
  "vitest-load": ["Cannot find module './missing.js'"],
  pytest: ["test_adds_the_tax", "E       assert 5 == 6", "test_a.py:5"],
  "pytest-load": ["ERROR collecting test_load.py", "cannot import name 'nope'"],
  cargo: ["panicked at src/lib.rs:3:29", "left: 5", "right: 6"],
  "cargo-load": ["error[E0308]: mismatched types", "src/lib.rs:2:25", "found `&str`"],
  go: ["--- FAIL: TestAddsTheTax", "got 5, want 6"],
  "go-verbose": ["--- FAIL: TestAddsTheTax", "got 5, want 6"],
  "go-load": ["undefined: nope"],
};

const readSample = (name) => readFileSync(`${import.meta.dir}/samples/${name}.txt`, "utf8");
const filler = (words) => Array.from({ length: 1000 }, (_, at) => `${words} ${at}\n`).join("");

function pick(...chunks) {
  const output = new Output();
  for (const chunk of chunks) output.add(chunk);
  return output.finish().excerpt;
}

test.each(Object.entries(SAMPLES))("finds what failed in the middle of long output: %s", (name, wanted) => {
  const sample = readSample(name);
  const excerpt = pick(filler("Error: a passing test logs this"), sample, filler("coverage of file"));
  for (const words of wanted) expect(excerpt).toContain(words);
  expect(excerpt).not.toMatch(/a passing test logs|node:internal\/test_runner|unused/);
  expect([sample, pick(sample)].map(couldNotLoad)).toEqual(Array(2).fill(name.endsWith("-load")));
});

test("a missing export is a failure to load, unless an assertion fails too", () => {
  expect(couldNotLoad("TypeError: addTax is not a function")).toBe(true);
  expect(couldNotLoad("TypeError: items.map is not a function")).toBe(false);
  expect(couldNotLoad(readSample("vitest-load") + readSample("vitest"))).toBe(false);
});

test("of many failures, the first is shown whole, then the names of others, and the totals", () => {
  const failure = (at) => readSample("node-tap").replace("1 - adds the tax", `1 - case ${at}`);
  const excerpt = pick(...Array.from({ length: 500 }, (_, at) => failure(at)));
  for (const words of ["+   total: 5", "case 0", "case 8", "# fail 1"]) expect(excerpt).toContain(words);
});

test("an unknown runner's output gives its errors and its end, and all of it if it is short", () => {
  const excerpt = pick(filler("step"), "Fatal: the disk is on fire\n", filler("cleaning"));
  expect(excerpt).toMatch(/^Fatal: the disk is on fire\n.*\n\[…\]\n.*cleaning 999$/s);
  expect(pick("got 5\nError: wanted 6\nbye")).toBe("got 5\nError: wanted 6\nbye");
});

test("never shows a private key's body, which redaction would not know without its first line", () => {
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${"c2VjcmV0\n".repeat(400)}-----END RSA PRIVATE KEY-----\n`;
  expect(pick(key, "done")).not.toContain("c2VjcmV0");
});

test("is whole lines in their order, within the limit, however the output is split", () => {
  const lines = Object.keys(SAMPLES).flatMap((name) => readSample(name).split("\n"));
  const known = new Set(["[…]", "", ...lines.map((line) => line.trimEnd())]);
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...lines), { maxLength: 400, size: "max" }), fc.nat(), (chosen, cut) => {
      const text = chosen.join("\n");
      const at = cut % (text.length + 1);
      const excerpt = pick(text.slice(0, at), text.slice(at));
      expect(excerpt).toBe(pick(text));
      expect(Buffer.byteLength(excerpt)).toBeLessThanOrEqual(3000);
      expect(excerpt.split("\n").filter((line) => !known.has(line))).toEqual([]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.each([
  [
    "---- bad stdout ----",
    "",
    "thread 'bad' panicked at src/lib.rs:6:7:\nassertion failed\n  left: 5\n right: 6\nfailures:",
  ],
  ["--- FAIL: TestBad (0.00s)", "    a_test.go:3: ", "    a_test.go:4: left: 5\nFAIL\nFAIL\ta\t0.1s\nok  \tb\t0.1s"],
])("a test that logs much before it fails keeps its reason: %s", (heading, prefix, ending) => {
  const excerpt = pick(
    `${heading}\n`,
    filler(`${prefix}${"a long log line ".repeat(8)}`),
    `${ending}\n`,
    filler("ok  \tc"),
  );
  expect(excerpt).toContain("left: 5");
});
