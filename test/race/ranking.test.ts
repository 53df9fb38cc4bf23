import { expect, test } from "bun:test";
import fc from "fast-check";
import { type Candidate, rankCandidates } from "../../src/race/verdict/ranking.ts";

const candidate = (number: number, more: Partial<Candidate> = {}): Candidate => ({
  attempts: [number],
  test: "passed",
  touchesTests: false,
  patch: `+unique${number}`,
  ...more,
});
const pair = [candidate(1), candidate(2)];

test("confidence is the weighted sum of its three parts", () => {
  const untested = pair.map((one) => ({ ...one, test: undefined }));
  expect(
    rankCandidates({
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
  expect(rankCandidates({ candidates: [candidate(1)], passes: [[8], [6]] }).confidence).toMatchObject({
    qualitySpread: 0.7,
    internalConsistency: 0.8,
  });
  expect(rankCandidates({ candidates: [candidate(1)], passes: [[3], [3]] }).doubt).toContain("only 3 of 10");
});

test("among equals the attempt most like the others comes first, not the smallest, and it is still a tie", () => {
  const patches = [
    "+x",
    "+if (a) return cache",
    "+if (a) return cache.get(b)",
    "+if (b) return cache.get(b) ?? load(c, d, e)",
  ];
  const candidates = patches.map((patch, index) => candidate(index + 1, { patch }));
  expect(rankCandidates({ candidates, passes: [[7, 7, 7, 7]] })).toMatchObject({
    recommended: 3,
    doubt: expect.stringContaining("tie"),
  });
  expect(rankCandidates({ candidates: [candidate(1), candidate(2, { attempts: [2, 3] })], passes: [] }).order).toEqual([
    2, 3, 1,
  ]);
});

test.each([
  [{ candidates: [], passes: [] }, "no attempt finished"],
  [{ candidates: pair, passes: [], judgeProblem: "it broke" }, "it broke"],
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
      candidates: [candidate(1, { touchesTests: true }), candidate(2)],
      passes: [
        [10, 0],
        [10, 0],
      ],
    },
    "existing tests",
  ],
])("%j is in doubt: %s", (evidence, doubt) => {
  expect(rankCandidates(evidence).doubt).toContain(doubt);
});

test("a failing attempt never comes before a passing one, and is never recommended", () => {
  const entry = fc.record({
    test: fc.constantFrom("passed", "failed", "timed_out", "not_run"),
    scores: fc.tuple(fc.nat(10), fc.nat(10)),
  });
  const property = fc.property(fc.array(entry, { maxLength: 6 }), (entries) => {
    const candidates = entries.map(({ test }, index) => candidate(index + 1, { test }));
    const { order, recommended, confidence } = rankCandidates({
      candidates,
      passes: [0, 1].map((pass) => entries.map(({ scores }) => scores[pass])),
    });
    const passed = order.map((number) => entries[number - 1].test === "passed");
    expect(passed).toEqual(passed.toSorted().reverse());
    expect(recommended).toBe(passed[0] ? order[0] : undefined);
    for (const part of Object.values(confidence ?? {})) expect(part >= 0 && part <= 1).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
