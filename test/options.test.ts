import { expect, test } from "bun:test";
import fc from "fast-check";
import { optionsSchema, parseOptions } from "../src/options.ts";

test("with nothing given, every default applies", () => {
  expect(parseOptions(undefined)).toMatchObject({
    problems: [],
    options: {
      context: "compact",
      timeoutMinutes: 60,
      fallback: [],
      race: { count: 3, totalBudgetUsd: 15, select: "confirm" },
    },
  });
});

test("a bad value is named with what was expected, and the good ones are kept", () => {
  const { options, problems, blocked } = parseOptions({
    timeoutMinutes: -1,
    context: "full",
    fallback: ["a/b", "c"],
    race: { count: 4, totalBudgetUsd: null },
  });
  expect(problems).toEqual([
    'Option "timeoutMinutes": Too small: expected number to be >=0.',
    'Option "fallback": expected "provider/model".',
    'Option "race.totalBudgetUsd": expected number, received null.',
  ]);
  expect(options).toMatchObject({
    timeoutMinutes: 60,
    context: "full",
    fallback: [],
    race: { count: 4, totalBudgetUsd: 15 },
  });
  expect(blocked).toBeUndefined();
});

test.each([[{ budgetUsd: "5" }], [{ dailyBudgetUsd: 0 }], [{ weeklyBudgetUSD: 5 }], ["cheap"]])(
  "%j would lose a budget, so it blocks forks",
  (given) => {
    expect(parseOptions(given).blocked).toContain("No fork starts");
  },
);

test.each([
  [{ dailyBugdetUsd: 5 }, "forks", "dailyBudgetUsd"],
  [{ daily_budget_usd: 5 }, "forks", "dailyBudgetUsd"],
  [{ race: { dailyBudgetUsd: 5 } }, "forks", "dailyBudgetUsd"],
  [{ timeoutMinuets: 5 }, "forks", "timeoutMinutes"],
  [{ race: { tsetCommand: "npm test" } }, "races", "race.testCommand"],
  [{ testCommand: "npm test" }, "races", "race.testCommand"],
  [{ "race.sandbox": "required" }, "races", "race.sandbox"],
  [{ races: { testCommand: "npm test" } }, "races", "race"],
  [{ race: { maxConcurent: 1 } }, "races", "race.maxConcurrent"],
  [{ maxPane: 1 }, "nothing", "maxPanes"],
])("%j stops %s, and offers %s", (given, stopped, nearest) => {
  const { blocked, racesBlocked, problems } = parseOptions(given);
  expect(blocked ? "forks" : racesBlocked ? "races" : "nothing").toBe(stopped);
  expect(blocked ?? racesBlocked ?? problems[0]).toContain(`Did you mean "${nearest}"?`);
});

test.each(["monthlyBudgetUsd", "totalBudgetUsd"])(
  "%s at the top may be meant to cap forks, so it blocks them",
  (key) => {
    expect(parseOptions({ [key]: 5 }).blocked).toContain(`"${key}"`);
  },
);

test.each([
  [{ timeout: 5 }, "timeoutMinutes"],
  [{ test: "make" }, "race.testCommand"],
  [{ race: { timeout: 5 } }, "race.testTimeoutSeconds"],
  [{ race: { setup: "make" } }, "race.setupCommand"],
  [{ race: { judge: "a/b" } }, "race.judgeModel"],
])("%j is a part of the name %s, which is offered", (given, nearest) => {
  expect(parseOptions(given).problems[0]).toContain(`"${nearest}"`);
});

test("a name that is near none might govern anything", () => {
  expect(parseOptions({ spendLimit: 5 }).blocked).toContain('"spendLimit"');
  expect(parseOptions({ race: { spendLimit: 5 } }).racesBlocked).toContain('"race.spendLimit"');
});

test.each([
  [{ enabled: "false" }],
  [false],
  [{ select: "auto", testCommand: ["npm", "test"] }],
  [{ sandbox: "yes" }],
  [{ minScore: "9" }],
])("no race starts with %j, but forks do", (race) => {
  const { blocked, racesBlocked } = parseOptions({ race });
  expect([blocked, racesBlocked]).toEqual([
    undefined,
    expect.stringContaining("No race, split or isolated fork starts"),
  ]);
});

test("any JSON yields valid options", () => {
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.dictionary(fc.constantFrom("count", "select", "x"), fc.jsonValue({ maxDepth: 1 })),
  );
  const given = fc.oneof(
    fc.jsonValue(),
    fc.dictionary(fc.constantFrom(...Object.keys(optionsSchema.shape), "other"), value),
  );
  fc.assert(
    fc.property(given, (input) => optionsSchema.safeParse(parseOptions(input).options).success),
    { seed: 4, numRuns: 500 },
  );
});
