// What the screens say, from records made by hand.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { newAttempt } from "../../src/race/record.ts";
import { drawSidebar, drawStrip, listGroups } from "../../src/ui/fork-lines.ts";
import { textOf, widthOf } from "../../src/ui/lines.ts";
import { drawReady, toGroup } from "../../src/ui/race/lines.ts";
import { drawDetails, drawOverview } from "../../src/ui/race/overview.ts";
import { listRows } from "../../src/ui/race/rows.ts";
import { chooseFiles, listTicks, listWays } from "../../src/ui/race/ticks.ts";

const NOW = 1_000_000;
const usage = (cost: number) => ({ cost, tokens: 10 });
const change = (more = {}) => ({
  tree: "t",
  fileCount: 1,
  firstFiles: ["a.ts"],
  added: 1,
  removed: 0,
  touchedTests: [],
  ...more,
});
const run = (result: string, more = {}) => ({ result, exitCode: result === "passed" ? 0 : 1, output: "", ...more });
const done = (number: number, more = {}) =>
  newAttempt(number, "alpha/main", {
    status: "done",
    approach: `Way ${number}`,
    change: change({ tree: `t${number}` }),
    elapsedMs: 3000,
    usage: usage(1),
    ...more,
  });
const raceOf = (attempts: object[], more = {}) =>
  ({
    id: "race_1",
    kind: "race",
    testCommand: "make test",
    task: "Speed it up",
    attempts,
    applies: [],
    notes: [],
    commits: {},
    bases: {},
    judgeUsage: usage(0),
    elapsedMs: 9000,
    running: false,
    ...more,
  }) as never;
const forkOf = (id: string, more = {}) => ({
  id,
  kind: "fork",
  task: id,
  status: "running",
  at: NOW,
  elapsedMs: 1000,
  usage: usage(1),
  ...more,
});

const text = (rows) => rows.map(textOf).join("\n");
const groupsOf = (race, forks) => listGroups(forks, [toGroup({ ...race, forks, now: NOW }, null, null)], NOW, null);
const sidebar = (race, forks = [], lead = []) => text(drawSidebar(forks, groupsOf(race, forks), lead, 36));
const overview = (race, { forks = [], width = 96, height = 40, row = 0 } = {}) =>
  drawOverview({ ...race, forks, now: NOW }, listRows(race)[row], width, height, () => {});
const everywhere = (race, forks = []) => [text(overview(race, { forks })), sidebar(race, forks)];

test.each([
  ["failed", run("failed"), "tests fail"],
  ["timed out", run("timed_out"), "tests timed out"],
  ["could not run", run("not_run"), "tests did not run"],
  ["do not reach the change", run("passed", { reaches: false }), "tests do not reach"],
  ["never ran", undefined, "not tested"],
])("tests that %s earn no tick, though the attempt's fork is done", (_, test, words) => {
  const forks = [forkOf("a", { status: "done", race: { id: "race_1", attempt: 1 } })];
  for (const screen of everywhere(raceOf([done(1, { test })]), forks)) {
    expect(screen).toContain(words);
    expect(screen).not.toContain("✓");
  }
});

test("running tests show a timer and their last line, for the base too", () => {
  const testing = (who, lastLine) => ({ who, stage: "testing", startedAt: NOW - 42_000, lastLine });
  const race = raceOf([done(1)], { running: true, live: [testing(1, "ok 17 - parser"), testing("base", "ok 3")] });
  for (const screen of [...everywhere(race), text(drawStrip(groupsOf(race, []), 76))]) {
    expect(screen).toMatch(/testing 42s[\s\S]*ok 17 - parser/);
    expect(screen).toContain("base: testing 42s: ok 3");
    expect(screen).not.toContain("✓");
  }
});

test("an interrupted attempt has one time, whatever its fork's record says", () => {
  const forks = [forkOf("a", { status: "interrupted", elapsedMs: 0, race: { id: "race_1", attempt: 1 } })];
  for (const screen of everywhere(raceOf([done(1, { status: "interrupted", elapsedMs: 7000 })]), forks))
    expect(screen).toMatch(/interrupted.* 7\.0s/);
});

test("the sidebar has no row for a judge, a still clock for a queued fork, and names what is ready", () => {
  const race = raceOf([done(1)]);
  const forks = [
    forkOf("Judge", { kind: "judge", race: { id: "race_1" } }),
    forkOf("Waits", { queued: true, at: 0, elapsedMs: 0 }),
  ];
  const screen = sidebar(race, forks, drawReady([race], 36, null));
  expect(screen).toMatch(/Ready to review: Speed it up *\n○ Waits\n +queued +0\.0s/);
  expect(screen).not.toContain("Judge");
});

test("the sidebar counts a split's parts, with what they have cost so far", () => {
  const parts = [done(1), done(2, { status: "failed" }), ...[3, 4, 5].map((number) => newAttempt(number, "m"))];
  const live = [4, 5].map((who) => ({ who, stage: "queued", startedAt: 0 }));
  const race = raceOf(parts, { running: true, live, kind: "split" });
  const forks = [forkOf("three", { usage: usage(0.5), race: { id: "race_1", attempt: 3 } })];
  const screen = sidebar(race, forks).replace(/\s+/g, " ");
  expect(screen).toContain("Split: Speed it up $2.50 1 done, 1 not done, 1 at work, 2 queued ● #3");
  expect(screen).not.toContain("#4");
});

test("a split's whole comes first and names the pair that breaks it, and a part says why it is left out", () => {
  const leftOut = [{ part: 3, reason: "conflicts-with-parts", rival: 1, files: ["a.ts"] }];
  const whole = { ...done(0), number: "whole", test: run("failed"), merged: [1, 2], leftOut, culprits: [1, 2] };
  expect(text(overview(raceOf([done(1), done(2), done(3)], { kind: "split", whole })))).toMatch(
    /› whole +2 parts +✗ tests fail[\s\S]*! part 1 and part 2 break them together\n +\[x\] #1[\s\S]*#3 .*! left out.*\n +conflicts with part 1 in a\.ts/,
  );
});

const measure = (...figures: number[]) => ({ figures, timed: false });
const weighed = raceOf(
  [
    done(1, { test: run("passed"), measure: measure(21, 19, 20), score: 9, reason: "Fine." }),
    done(2, {
      test: run("passed"),
      measure: measure(50, 51, 49),
      score: 7,
      change: change({ touchedTests: ["a.test.ts"] }),
    }),
    done(3, { test: run("failed", { excerpt: "FAIL adds\n  got 3", output: "1 failing", hints: ["copy .env"] }) }),
  ],
  {
    goal: { command: "./bench", better: "lower" },
    baseMeasure: measure(40, 41, 39),
    rivals: [
      { candidate: 1, author: 2, result: "passed" },
      { candidate: 2, author: 1, result: "failed" },
    ],
    decision: { order: [1, 2, 3], recommended: 1, reasons: [] },
  },
);

test("measurements are bars on one scale, with the median, the spread and the change from the base", () => {
  const screen = text(overview(weighed, { width: 120 }));
  expect(screen).toContain(`${"█".repeat(16)}${"░".repeat(4)} 40 (39 to 41)\n`);
  expect(screen).toContain(`${"█".repeat(8)}${"░".repeat(12)} 20 (19 to 21)  -50% from the base`);
  expect(screen).toContain(`${"█".repeat(20)} 50 (49 to 51)  +25% from the base`);
});

test("rivals' tests are a table, or in a short terminal one row of it, with the table in the details", () => {
  const table = /Rivals' tests +of #1 +of #2 *\n +#1 +its own +✓ passes *\n +#2 +✗ fails +its own/;
  expect(text(overview(weighed))).toMatch(table);
  expect(text(overview(weighed, { height: 18 }))).toContain("Rivals' tests  of #2 ✓ passes");
  expect(text(drawDetails(weighed, listRows(weighed)[0], 70))).toMatch(table);
});

test("a row has its doubts, a failure its hint and excerpt, and a race with no good attempt offers a refine", () => {
  const screen = text(overview(weighed, { row: 2 }));
  expect(screen).toContain("! edits or deletes existing tests: a.test.ts");
  expect(screen).toContain("hint: copy .env\n  FAIL adds\n    got 3");
  const poor = raceOf([done(1), done(2)], { decision: { order: [1, 2], noneGood: true, reasons: [] } });
  expect(text(overview(poor))).toContain("No attempt is good. r refines");
});

test("the 17 lines that a terminal of 80 by 24 leaves hold every attempt, with its doubts", () => {
  expect(text(overview(weighed, { width: 76, height: 17 }))).toMatch(/› #1[\s\S]*#2[\s\S]*! edits or deletes[\s\S]*#3/);
});

test("in any terminal the overview fits, and shows the selected attempt's state and cost", () => {
  const property = fc.property(
    fc.integer({ min: 52, max: 200 }),
    fc.integer({ min: 14, max: 60 }),
    fc.nat(2),
    (width, height, row) => {
      const rows = overview(weighed, { width, height, row });
      const selected = rows.find((one) => textOf(one).startsWith("› "));
      expect(rows.length).toBeLessThanOrEqual(height);
      expect(textOf(selected)).toMatch(new RegExp(`#${row + 1} .*tests (pass|fail).*\\$1\\.00$`));
      expect(widthOf(selected)).toBeLessThanOrEqual(width);
    },
  );
  fc.assert(property, { seed: 1 });
});

test("the user's work is lost only by a tick of their own, and every such file is named", () => {
  const attempt = done(1);
  const files = [
    { path: "a.ts" },
    { path: "both.ts", takesAway: "part" },
    { path: "draft.txt", takesAway: "only" },
  ] as never;
  const choose = (choices = {}) =>
    chooseFiles(listTicks(raceOf([attempt]), attempt, files, new Map(Object.entries(choices))));
  expect(choose()).toEqual({ paths: ["a.ts", "both.ts"], isWhole: true, lost: [] });
  expect(choose({ "a.ts": false })).toEqual({ paths: ["both.ts"], isWhole: false, lost: [] });
  expect(choose({ "draft.txt": true })).toMatchObject({ isWhole: false, lost: ["both.ts", "draft.txt"] });
});

test("an attempt is added to some files of another, and swapped for the whole of one", () => {
  const ways = (applies: object[], isWhole: boolean, kind = "race") =>
    listWays(raceOf([], { applies, kind }), done(2), { isWhole } as never);
  expect(ways([], true)).toEqual(["apply"]);
  expect(ways([{ work: 1, files: ["a.ts"] }], true)).toEqual(["add", "swap"]);
  expect(ways([{ work: 1 }], true)).toEqual(["swap"]);
  expect(ways([{ work: 1 }], false)).toEqual(["swap", "add"]);
  // A split's parts are no rivals.
  expect(ways([{ work: 1 }], true, "split")).toEqual(["add", "swap"]);
});
