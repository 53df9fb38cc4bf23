import { expect, test } from "bun:test";
import fc from "fast-check";
import { describeReasons } from "../../src/format/people/race-verdict.ts";
import { isClearlyBetter } from "../../src/race/verdict/figures.ts";
import { orderFor } from "../../src/race/verdict/judge.ts";
import { type CandidateFacts, rankCandidates } from "../../src/race/verdict/ranking.ts";

const placesIn = (passes: number, count: number) =>
  Array.from({ length: passes }, (_, pass) => [...Array(count).keys()].map((at) => orderFor(pass, count).indexOf(at)));

/** The decision, with its reasons in words. Each of `passes` has a score for each candidate. */
function rank({ passes, ...evidence }, minScore = 8) {
  const places = placesIn(passes.length, evidence.candidates.length);
  const candidates = evidence.candidates.map((one, at) => ({
    ...one,
    passes: passes.map((scores, pass) => ({ score: scores[at], place: places[pass][at] })),
  }));
  const { reasons, ...rest } = rankCandidates({ ...evidence, candidates, minScore });
  return { ...rest, doubt: describeReasons({ decision: { ...rest, reasons } }) || undefined };
}
const twice = (...scores: number[]) => [scores, scores];

const candidate = (number: number, more: Partial<CandidateFacts> = {}): CandidateFacts => ({
  attempts: [number],
  test: "passed",
  passes: [],
  doubts: [],
  patch: `+unique${number}`,
  ...more,
});
const pair = [candidate(1), candidate(2)];

test("confidence is the weighted sum of its three parts", () => {
  const untested = pair.map((one) => ({ ...one, test: undefined }));
  expect(
    rank({
      candidates: untested,
      passes: [
        [4, 9],
        [6, 9],
      ],
    }),
  ).toEqual({
    order: [2, 1],
    recommended: 2,
    confidence: { total: 0.72, qualitySpread: 0.8, testPassRatio: 0.5, internalConsistency: 1 },
    doubt: undefined,
  });
});

test("a sole candidate is measured by its own score", () => {
  expect(rank({ candidates: [candidate(1)], passes: [[8], [6]] }).confidence).toMatchObject({
    qualitySpread: 0.7,
    internalConsistency: 0.8,
  });
  expect(rank({ candidates: [candidate(1)], passes: [[3], [3]] }).doubt).toContain("only 3 of 10");
});

test("among equals the attempt most like the others comes first, not the smallest, and it is still a tie", () => {
  const patches = [
    "+x",
    "+if (a) return cache",
    "+if (a) return cache.get(b)",
    "+if (b) return cache.get(b) ?? load(c, d, e)",
  ];
  const candidates = patches.map((patch, index) => candidate(index + 1, { patch }));
  expect(rank({ candidates, passes: [[7, 7, 7, 7]] })).toMatchObject({
    recommended: 3,
    doubt: expect.stringContaining("tie"),
  });
  expect(rank({ candidates: [candidate(1), candidate(2, { attempts: [2, 3] })], passes: [] }).order).toEqual([2, 3, 1]);
});

test.each([
  [{ candidates: [], passes: [] }, "no attempt finished"],
  [{ candidates: pair, passes: [], judgeProblem: { kind: "failure", message: "it broke" } }, "it broke"],
  [
    {
      candidates: pair,
      passes: [
        [10, 0],
        [5, 6],
      ],
    },
    "passes disagree",
  ],
  [
    {
      candidates: [candidate(1), candidate(2, { test: "not_run" })],
      passes: [
        [10, 0],
        [10, 0],
      ],
    },
    "could not run",
  ],
  [
    {
      candidates: [candidate(1, { doubts: [{ kind: "weakens-tests", files: ["a"] }] }), candidate(2)],
      passes: [
        [10, 0],
        [10, 0],
      ],
    },
    "existing tests",
  ],
])("%j is in doubt: %s", (evidence, doubt) => {
  expect(rank(evidence).doubt).toContain(doubt);
});

test("the best of several poor changes leads, but is not applied", () => {
  expect(rank({ candidates: pair, passes: twice(7.5, 1) })).toMatchObject({
    recommended: 1,
    confidence: { total: 1 },
    doubt: "attempt 1 scores only 7.5 of 10, under race.minScore (8)",
    noneGood: true,
  });
  expect(rank({ candidates: pair, passes: twice(8, 1) })).toMatchObject({ doubt: undefined, noneGood: undefined });
  expect(rank({ candidates: pair, passes: twice(6, 1) }, 6).doubt).toBeUndefined();
});

test("none is good when none finished or passes, but not when that is unknown", () => {
  const only = (test) => rank({ candidates: [candidate(1, { test })], passes: [] }).noneGood;
  expect([only("failed"), only("timed_out"), rank({ candidates: [], passes: [] }).noneGood]).toEqual([
    true,
    true,
    true,
  ]);
  expect([only("not_run"), only("passed")]).toEqual([undefined, undefined]);
});

test("tests that do not reach a change count as no tests", () => {
  const unreached = candidate(1, { reaches: false });
  const candidates = [unreached, candidate(2), candidate(3, { test: "failed" })];
  expect(rank({ candidates, passes: twice(10, 9, 10) })).toMatchObject({
    order: [2, 1, 3],
    doubt: expect.stringContaining("attempt 1 may be as good"),
  });
  expect(rank({ candidates: [unreached], passes: twice(10) }).confidence?.testPassRatio).toBe(0.5);
});

const measure = (...figures: number[]) => ({ figures, timed: false });
const measured = (all: number[][], better = "lower", base = [100, 100, 100]) => ({
  candidates: all.map((figures, at) => candidate(at + 1, { measure: measure(...figures) })),
  goal: { better, base: measure(...base) },
});

test("a better figure beats the judge's preference, and is then as sure as a sole candidate", () => {
  const figures = [
    [50, 51, 52],
    [20, 21, 22],
  ];
  expect(rank({ ...measured(figures), passes: twice(10, 8) })).toEqual({
    order: [2, 1],
    recommended: 2,
    confidence: { total: 0.92, qualitySpread: 0.8, testPassRatio: 1, internalConsistency: 1 },
  });
  expect(rank({ ...measured(figures, "higher", [1, 1, 1]), passes: twice(8, 10) }).order).toEqual([1, 2]);
});

test("the judge breaks a tie, but cannot lift one that another beats", () => {
  const chain = measured([
    [10, 12, 14],
    [13, 15, 17],
    [16, 18, 20],
  ]);
  expect(rank({ ...chain, passes: twice(5, 9, 10) })).toMatchObject({ order: [2, 1, 3], doubt: undefined });
});

test.each([
  ["a low score", measured([[1], [50]]), twice(1, 9), "scores only 1 of 10"],
  ["the base's own figure", measured([[100], [150]]), twice(9, 1), "no better than the base"],
  ["a gain within the noise", measured([[90, 95, 101]], "lower", [94, 100, 104]), twice(9), "no better than the base"],
  ["no figure for the base", measured([[1]], "lower", []), twice(9), "the base has no figure"],
  ["no figure at all", measured([[], []]), twice(9, 1), "attempt 1 has no figure"],
])("a measured winner with %s is in doubt", (_, evidence, passes, doubt) => {
  expect(rank({ ...evidence, passes })).toMatchObject({
    recommended: 1,
    doubt: expect.stringContaining(doubt),
    noneGood: undefined,
  });
});

test("passing a rival's tests while it fails one's own wins a tie, and stops the rival's automatic apply", () => {
  const table = (result) => [
    { candidate: 2, author: 1, result: "passed" },
    { candidate: 1, author: 2, result },
  ];
  expect(rank({ candidates: pair, rivals: table("failed"), passes: twice(9, 9) }).order).toEqual([2, 1]);
  expect(rank({ candidates: pair, rivals: table("failed"), passes: twice(10, 3) })).toMatchObject({
    recommended: 1,
    doubt: "attempt 1 fails the tests of attempt 2, which passes the tests of attempt 1",
  });
  for (const result of ["not_loaded", "skipped", "passed"]) {
    expect(rank({ candidates: pair, rivals: table(result), passes: twice(9, 9) }).order).toEqual([1, 2]);
    expect(rank({ candidates: pair, rivals: table(result), passes: twice(10, 3) }).doubt).toBeUndefined();
  }
  const rivals = [...table("not_loaded"), { candidate: 3, author: 2, result: "passed" }];
  expect(rank({ candidates: [...pair, candidate(3)], rivals, passes: twice(10, 3, 3) }).doubt).toContain("fails the");
});

test("a judge that goes by position alone picks nothing, whichever it prefers", () => {
  const seats = fc.array(fc.tuple(fc.constantFrom(0, 2, 6, 9, 10), fc.boolean()), { minLength: 2, maxLength: 6 });
  fc.assert(
    fc.property(seats, fc.constantFrom(2, 3), (drawn, count) => {
      const candidates = drawn.map(([, fails], at) => candidate(at + 1, fails && at > 1 ? { test: "failed" } : {}));
      const passes = placesIn(count, drawn.length).map((shown) => shown.map((place) => drawn[place][0]));
      expect(rank({ candidates, passes }).doubt).toBeDefined();
    }),
    { seed: 8, numRuns: 1000 },
  );
  const wavering = [
    [9, 2],
    [1, 10],
    [3, 9],
  ];
  expect(rank({ candidates: pair, passes: wavering }).doubt).toContain("position");
});

test("a judge that goes by content picks its favourite, wherever that stands", () => {
  for (const count of [2, 3, 4, 5])
    for (let best = 0; best < count; best++)
      for (const passes of [2, 3]) {
        const scores = Array.from({ length: count }, (_, at) => (at === best ? 9 : 3));
        const candidates = scores.map((_, at) => candidate(at + 1));
        const decision = rank({ candidates, passes: Array(passes).fill(scores) });
        expect(decision).toMatchObject({ recommended: best + 1, doubt: undefined });
      }
});

const entry = fc.record({
  test: fc.constantFrom("passed", "passed", "passed", "failed", "timed_out", "not_run"),
  reaches: fc.constantFrom(undefined, true, true, false),
  scores: fc.tuple(fc.integer({ min: 5, max: 10 }), fc.integer({ min: 5, max: 10 })),
  figures: fc.tuple(fc.nat(20), fc.array(fc.nat(4), { maxLength: 5 })).map(([at, noise]) => noise.map((n) => at + n)),
  doubts: fc.constantFrom([], [], [], [{ kind: "disturbed" }]),
  patch: fc.constantFrom("+a", "+a b", "+b c", "+c d e"),
  results: fc.array(fc.constantFrom("passed", "failed", "not_loaded", "skipped"), { minLength: 7, maxLength: 7 }),
});
const races = fc.tuple(fc.array(entry, { maxLength: 7 }), fc.constantFrom(undefined, "lower", "higher"));
const toEvidence = (entries, better) => ({
  candidates: entries.map(({ number, test, reaches, figures, doubts, patch }) =>
    candidate(number, { test, reaches, doubts, patch, measure: better && measure(...figures) }),
  ),
  passes: [0, 1].map((pass) => entries.map(({ scores }) => scores[pass])),
  goal: better && { better, base: measure(9, 10, 11) },
  rivals: entries.flatMap(({ number, results }) =>
    entries.flatMap((author) =>
      author.number === number ? [] : { candidate: number, author: author.number, result: results[author.number - 1] },
    ),
  ),
});
const forAllRaces = (check) =>
  fc.assert(
    fc.property(races, ([drawn, better]) => {
      const entries = drawn.map((one, at) => ({ ...one, number: at + 1 }));
      check(rank(toEvidence(entries, better)), entries, better);
    }),
    { seed: 5, numRuns: 1000 },
  );

test("every attempt has a place, and none comes before one with better tests or a clearly better figure", () => {
  forAllRaces(({ order, recommended, confidence }, entries, better) => {
    expect(order.toSorted()).toEqual(entries.map(({ number }) => number));
    const ranked = order.map((number) => entries[number - 1]);
    const tiers = ranked.map(({ test, reaches }) => (test !== "passed" ? 2 : reaches === false ? 1 : 0));
    expect(tiers).toEqual(tiers.toSorted());
    expect(recommended).toBe(tiers[0] < 2 ? order[0] : undefined);
    for (const [at, one] of better ? ranked.entries() : [])
      for (const later of ranked.filter((_, place) => place > at && tiers[place] === tiers[at]))
        expect(isClearlyBetter(measure(...later.figures), measure(...one.figures), better)).toBe(false);
    for (const part of Object.values(confidence ?? {})) expect(part >= 0 && part <= 1).toBe(true);
  });
});

test("the order in which the evidence is listed decides nothing", () => {
  forAllRaces((decision, entries, better) => expect(rank(toEvidence(entries.toReversed(), better))).toEqual(decision));
});

test("a winner in no doubt has met every condition", () => {
  let applied = 0;
  forAllRaces(({ recommended, doubt, confidence, noneGood }, entries, better) => {
    if (doubt) return;
    applied++;
    const winner = entries[recommended - 1];
    expect([winner.test, winner.doubts, noneGood]).toEqual(["passed", [], undefined]);
    expect(winner.scores[0] + winner.scores[1]).toBeGreaterThanOrEqual(16);
    expect(confidence.total).toBeGreaterThanOrEqual(0.7);
    if (better) expect(isClearlyBetter(measure(...winner.figures), measure(9, 10, 11), better)).toBe(true);
    for (const other of entries.filter((one) => one !== winner && one.test === "passed"))
      expect([other.results[recommended - 1], winner.results[other.number - 1]]).not.toEqual(["passed", "failed"]);
  });
  expect(applied).toBeGreaterThan(10);
});
