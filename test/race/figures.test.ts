import { expect, test } from "bun:test";
import fc from "fast-check";
import { describeMeasureProblem } from "../../src/format/people/race-notes.ts";
import { describeMeasure } from "../../src/format/people/race-verdict.ts";
import { isClearlyBetter } from "../../src/race/verdict/figures.ts";
import { findMeasuringEdits } from "../../src/race/verdict/measuring-files.ts";
import { readLastNumber, toMeasures } from "../../src/race/verdict/readings.ts";

const read = (stdout: string, stderr = "") => readLastNumber({ stdout, stderr });

test.each<[string, number | undefined]>([
  ["20\n", 20],
  ["ran 1000 items in 12ms.\r\n", 12],
  ["1,234,567.5 ops/sec", 1234567.5],
  ["1_000", 1000],
  ["1:05.20", 65.2],
  ["0:59.00", 59],
  ["Elapsed (wall clock) time (h:mm:ss or m:ss): 1:02:03", 3723],
  ["100 items in 00:01:05.5", 65.5],
  ["1h2m3s", 3723],
  ["took 2 min 3 s", 123],
  ["real 0m1,250s", 1.25],
  ["1s 500ms", 1.5],
  ["3 s 5 s", 5],
  ["1 minute, 5 seconds", 65],
  ["1 hour, 2 minutes and 3 seconds", 3723],
  ["1 Min. 5 Sec.", 65],
  ["01h:02m:03s", 3723],
  ["1m  5s", 65],
  ["1s 200ms 300us", 1.2003],
  ["1ms500µs", 0.0015],
  ["1 day, 2:03:04", 93784],
  ["2:30 h", 9000],
  ["[01:05.20]", 65.2],
  ["5 s, 1m 30s", 90],
  ["1.2 s, 900 ms", 900],
  ["5\n2027/01/02 03:04:05 done", 5],
  ["5\nSat Jan  2 03:04:05 UTC 2027", 5],
  ["5, on 1/2/2027", 5],
  ["5, on Sat, 02 Jan 2027 03:04:05 GMT", 5],
  ["5, on January 2, 2027", 5],
  ["2027/01/02 03:04:05 1234", 1234],
  ["12 Decodes 1500", 1500],
  ["p95:12.5", 12.5],
  ["Time (mean ± σ): 12.3 ms ± 0.4 ms", 12.3],
  ["1,5 s", 1.5],
  ["0,125", 0.125],
  ["1.234,5", 1234.5],
  ["1.234.567", 1234567],
  ["12,34,567", 1234567],
  ["1'234'567", 1234567],
  ["1\u202f234", 1234],
  ["[12:30:45] 7, done at 12:30:46, 1:05 PM", 7],
  ["1.5e3", 1500],
  ["2E-3", 0.002],
  ["loss=-3", -3],
  ["range 10-20", 20],
  ["took .5", 0.5],
  ["working...42", 42],
  ['{"p95":12.5}', 12.5],
  ["\x1b[32m7\x1b[0m", 7],
  ["10\r20\r", 20],
  ["real 1m30.5s", 90.5],
  ["41 ns/op\nnode v22.3.0, bench 1.2.3-rc.1, version 4.1, sha256 3fa9c1, utf-8 in 1.txt", 41],
  ["8 at 2026-01-02T03:04:05.678Z, 03:04:05", 8],
  ["100 items, mean NaN", Number.NaN],
  ["\n> app@1.0.0 bench\n> node run.js 1000\n\n", undefined],
  ["yarn run v1.22.22\n$ node run.js 1000\n5\nDone in 0.52s.\n", 5],
  ["5\nmake[1]: Leaving directory '/tmp/2'\n", 5],
  ["information: done", undefined],
  ["", undefined],
])("%j gives %p", (stdout, value) => {
  expect(read(stdout)?.value).toBe(value);
});

test("stderr counts only where stdout has no number, and its warnings never do", () => {
  const warning = "(node:4242) [DEP0040] DeprecationWarning: 1 thing\n    Finished `release` in 0.52s\n";
  expect([read("20", "retry 3"), read("ok", `0.25\n${warning}`), read("ok", warning)].map((one) => one?.value)).toEqual(
    [20, 0.25, undefined],
  );
});

test("any finite number is read back as it was printed", () => {
  const numbers = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((value) => value !== 0);
  fc.assert(
    fc.property(numbers, (value) => read(`run 3 of 3\nresult: ${value} ms\n`)?.value === value),
    { seed: 7, numRuns: 500 },
  );
});

const series = (...outputs: string[]) => ({ readings: outputs.map((text) => ({ printed: read(text), seconds: 0.5 })) });

test("figures are brought to the base's unit", () => {
  const [base, other] = toMeasures([series("1.2 s"), series("900ms")]);
  expect([base.figures, other.figures, other.unit]).toEqual([[1.2], [0.9], "s"]);
  expect(toMeasures([series("900K\tdist"), series("1.2M\tdist")])[1].figures).toEqual([1200]);
});

test.each([
  ["2 hours", "30 minutes", 0.5],
  ["59 s", "1m", 60],
  ["59s", "1:05", 65],
  ["900 kb", "1.2 mb", 1200],
  ["900 ops/s", "1.2k ops/s", 1200],
  ["60 ops/min", "2 ops/s", 120],
  ["500 ns/op", "1 µs/op", 1000],
  ["2 errors", "1 error", 1],
  ["2 queries", "1 query", 1],
  ["2 matches", "1 match", 1],
  ["900   ms", "1.2    s", 1200],
  ["900\tms", "1.2\ts", 1200],
  ["900 [ms]", "1.2 (s)", 1200],
  ["900\tdist", "12\tbuild", 12],
  ["60/min", "2/s", 120],
  ["60 ops per minute", "2 ops per second", 120],
  ["59 s", "1:05.20elapsed", 65.2],
  ["0:59.0", "1:5.2", expect.stringContaining('"1:5.2" could be')],
  ["59 s", "00:01:05:200", expect.stringContaining('"00:01:05:200" could be')],
  ["59 s", `1'05"`, expect.stringContaining(`"1'05" could be`)],
  ["59 s", "3 runs in 1m05", expect.stringContaining('"1m05" could be')],
  ["59 s", "3 runs in PT1M5.2S", expect.stringContaining('"PT1M5.2S" could be')],
  ["900", "1.2 × 10^3", expect.stringContaining('"1.2 × 10^3" could be')],
  ["900 Mbps", "1.2 Gbps", 'its figure has "Gbps", and cannot be compared with "Mbps"'],
  ["2 it/s", "3 s/it", 'its figure has "s/it", and cannot be compared with "it/s"'],
  ["900", "1.2 s", 'its figure has "s", and cannot be compared with no unit'],
  ["5 ms", "5 MB", 'its figure has "MB", and cannot be compared with "ms"'],
  ["1", "10,20,30", expect.stringContaining('"10,20,30" could be one number or several')],
  ["1", "1,5", expect.stringContaining('"1,5" could be')],
  ["1", "1 234 567", expect.stringContaining('"1 234 567" could be')],
])("beside %j, %j is %j", (base, printed, expected) => {
  const { figures, problem } = toMeasures([series(base), series(printed)])[1];
  expect(problem ? describeMeasureProblem(problem) : figures[0]).toEqual(expected);
});

test("a time is never compared with a printed number", () => {
  const outcomes = (...all) =>
    toMeasures(all).map(({ figures, problem }) => (problem ? describeMeasureProblem(problem) : figures[0]));
  expect(outcomes(series("ok"), series("ok"), series("7"))).toEqual([0.5, 0.5, expect.stringContaining("are timed")]);
  expect(outcomes(series("9"), series("ok"), series("7", "ok", "7"), series("NaN"))).toEqual([
    9,
    "it printed no number, where others do",
    "it printed a number in only 2 of 3 rounds",
    "what it printed is not a finite number",
  ]);
  expect(outcomes({ readings: [], problem: { code: "failed", message: "it failed" } }, series("7"))).toEqual([
    "it failed",
    7,
  ]);
});

const measure = (figures: number[], timed = false) => ({ figures, timed });

test.each([
  [[20, 20, 20], [21, 21, 21], false, true],
  [[10, 12, 14], [16, 18, 20], false, true],
  [[96, 100, 104], [99, 103, 107], false, false],
  [[20, 20, 21, 21, 500], [50, 50, 50, 51, 51], false, true],
  [[0.1, 0.1, 0.1], [0.103, 0.103, 0.103], true, false],
])("%j against %j (timed: %p) is clearly lower: %p", (one, other, timed, expected) => {
  expect(isClearlyBetter(measure(one, timed), measure(other, timed), "lower")).toBe(expected);
  expect(isClearlyBetter(measure(other, timed), measure(one, timed), "higher")).toBe(expected);
  expect(isClearlyBetter(measure(other, timed), measure(one, timed), "lower")).toBe(false);
});

test.each([
  [[19, 20, 21], [100], "20 (spread 2 over 3 rounds; base 100, -80%)"],
  [[0.1, 0.3, 0.2], [0.25], "0.2 (spread 0.2 over 3 rounds; base 0.25, -20%, within the noise)"],
  [[5], [0], "5 (spread 0 over 1 round; base 0, worse)"],
  [[-6], [-4], "-6 (spread 0 over 1 round; base -4, -50%)"],
  [[5], [], "5 (spread 0 over 1 round; the base has no figure)"],
])("%j on a base of %j reads %s", (figures, base, text) => {
  const race = { goal: { command: "", better: "lower" }, baseMeasure: measure(base) };
  expect(describeMeasure(measure(figures), race)).toBe(text);
});

const scripts = (more = {}) =>
  JSON.stringify({ scripts: { speed: "npm run inner", inner: "node tools/run.js", lint: "eslint src/a.js", ...more } });
const MAKEFILE =
  "TIMER := tools/time.sh\nall: app\nspeed: app data\n\t@sh $(TIMER) ./app\napp: a.c\n\tcc -o app a.c\ndata:\n\tpython tools/make_data.py\nlint:\n\tlint a.c\n";
const CHANGED = ["src/a.js", "a.c", "tools/run.js", "tools/time.sh", "tools/make_data.py", "package.json", "Makefile"];
const files = (json = scripts(), makefile = MAKEFILE) =>
  new Map(Object.entries({ "package.json": json, Makefile: makefile }));

test.each([
  ["node ./tools/run.js | tail -1", ["tools/run.js"]],
  ["cd tools && sh time.sh", ["tools/time.sh"]],
  ["python -m tools.make_data", ["tools/make_data.py"]],
  ["npm run -s speed", ["tools/run.js"]],
  ["make speed", ["tools/time.sh", "tools/make_data.py"]],
  ["make && wc -c < src/a.js", []],
])("%s is measured by %j", (command, expected) => {
  expect(findMeasuringEdits(command, CHANGED, files(), files())).toEqual(expected);
});

test("a manifest counts only where the lines that measure have changed, and a benchmark always does", () => {
  const edits = (command, after) => findMeasuringEdits(command, ["package.json", "Makefile"], files(), after);
  expect(edits("npm run speed", files(scripts({ lint: "true" })))).toEqual([]);
  expect(edits("npm run speed", files(scripts({ inner: "echo 1" })))).toEqual(["package.json"]);
  expect(edits("npm run speed", files(scripts({ postspeed: "echo 1" })))).toEqual(["package.json"]);
  expect(edits("make speed", files(undefined, MAKEFILE.replace("lint a.c", "true")))).toEqual([]);
  expect(edits("make speed", files(undefined, MAKEFILE.replace("tools/time.sh", "other.sh")))).toEqual(["Makefile"]);
  const benchmarks = ["benches/sort.rs", "a/benchmarks/data.json", "src/sort.bench.ts", "bench_sort.py"];
  expect(findMeasuringEdits("cargo x", [...benchmarks, "src/workbench.ts"], files(), files())).toEqual(benchmarks);
});
