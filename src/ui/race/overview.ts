// What the review says of a race above the diff, fitted into the room that there is, and the details that it may cut.
import { formatUsage } from "../../fork/view.ts";
import { joinFacts } from "../../format/people/fork.ts";
import * as words from "../../format/people/race.ts";
import { describeMeasureProblem, labelHint, labelNote } from "../../format/people/race-notes.ts";
import { describeReasons } from "../../format/people/race-verdict.ts";
import type { Race, TestRun, Work, WorkID } from "../../race/record.ts";
import { asAttempt, hasWork, isSingle, verdictOf } from "../../race/record.ts";
import { distinct } from "../../util/lists.ts";
import { formatDuration, oneLine } from "../../util/text.ts";
import {
  drawRule,
  indent,
  type Line,
  line,
  muted,
  paragraph,
  sections,
  span,
  spread,
  stack,
  strong,
} from "../lines.ts";
import { markItem, scrollItems } from "../lists.ts";
import { drawMeasure, drawRivals, drawRivalsOf } from "./evidence.ts";
import { countProgress, drawBase, type RaceView, usageOf } from "./lines.ts";
import { drawRows, INSET, listCautions, listRows } from "./rows.ts";

/** Kept for the start of the diff, or for why the tests failed. */
const PREVIEW_LINES = 4;
const FEWEST_LIST_LINES = 3;
const EXCERPT_LINES = 8;

const hasFailed = (test: TestRun | undefined): test is TestRun => test !== undefined && test.result !== "passed";

function describeCall(race: Race): string {
  const reasons = race.kind === "split" ? "" : describeReasons(race);
  return reasons && `Your call: ${reasons}`;
}

function drawHeading(race: RaceView, width: number): Line[] {
  const { running, baseTest } = race;
  const { goal, baseMeasure } = verdictOf(race);
  const facts = joinFacts([
    !isSingle(race) && (running ? countProgress(race) : words.countAttempts(race).replaceAll("_", " ")),
    !running && formatDuration(race.elapsedMs),
    formatUsage(usageOf(race)),
    baseTest && `tests on the base: ${words.describeTest(baseTest)}`,
  ]);
  return stack(
    spread(line(strong(`${words.KIND_TITLES[race.kind]}  `, "accent"), strong(race.task)), muted(race.id), width),
    paragraph(facts, width, hasFailed(baseTest) ? "warning" : "muted", 2),
    drawBase(race),
    goal && line(muted(`Measure, ${goal.better} is better: `), goal.command),
    indent(drawMeasure(race, baseMeasure, width - 2 - INSET.length), muted("base  ")),
  );
}

function drawVerdict(race: Race, width: number): Line[] {
  const { confidence, noneGood } = verdictOf(race).decision ?? {};
  const call = describeCall(race);
  const parts = confidence && [
    `judge's lead ${confidence.qualitySpread.toFixed(2)}`,
    confidence.testPassRatio === 1 ? "tests 1.00" : "no test evidence",
    `judge's agreement ${confidence.internalConsistency.toFixed(2)}`,
  ];
  const total = confidence && strong(`Confidence ${confidence.total.toFixed(2)}`, call ? "warning" : "success");
  const isOpen = !race.running && race.applies.length === 0;
  const [poor, which] = isSingle(race) ? ["Its change is not good", "it"] : ["No attempt is good", "the selected one"];
  const treeChanges = words.listTreeChanges(race).slice(-2);
  return stack(
    parts && line(total, muted(`  ${joinFacts(parts)}`)),
    isOpen && noneGood && line(strong(`${poor}. `, "warning"), strong("r"), ` refines ${which}.`),
    paragraph(isOpen && !noneGood && call, width, "warning", 2),
    paragraph(!race.testCommand && !race.running && words.describeNoTests(race), width, "muted", 2),
    treeChanges.flatMap((change) => paragraph(change, width, "warning", 3)),
    race.notes.slice(-2).map((note) => span(labelNote(note), "warning")),
  );
}

/** What the user can do about a failure, what failed, and the start of its own account. The end is cut first. */
function drawGlance({ baseTest }: Race, work: Work, width: number): Line[] {
  const { test } = work;
  const summary = asAttempt(work)?.summary;
  const hints = distinct([...(test?.hints ?? []), ...(baseTest?.hints ?? [])]);
  const said = indent(paragraph(test?.excerpt ?? test?.output, width - 2, "muted"));
  return stack(
    hasFailed(test) && span(`Tests ${words.describeTest(test, baseTest)}`, "error"),
    hints.flatMap((hint) => paragraph(labelHint(hint), width, "accent", 3)),
    hasFailed(test) && (test.excerpt ? said.slice(0, EXCERPT_LINES) : said.slice(-EXCERPT_LINES)),
    paragraph(summary && `Its summary: ${oneLine(summary, 600)}`, width, "muted", 2),
  );
}

export function drawOverview(
  race: RaceView,
  selected: Work,
  width: number,
  height: number,
  choose: (id: WorkID) => void,
): Line[] {
  const rows = listRows(race);
  const position = rows.findIndex(({ number }) => number === selected.number);
  const drawItems = (isTight: boolean): Line[][] =>
    drawRows(race, width - 2, selected, isTight).map((lines, index) =>
      markItem(lines, index === position, () => choose(rows[index]?.number ?? selected.number)),
    );
  const [heading, verdict, table] = [drawHeading(race, width), drawVerdict(race, width), drawRivals(race, width)];
  const room = height - heading.length - verdict.length - 3;
  const full = drawItems(false);
  const spare = room - full.flat().length - PREVIEW_LINES;
  const rivals = table.length <= spare ? table : drawRivalsOf(race, selected);
  // Seeing every attempt matters more than the start of a diff, but not more than why the tests failed.
  const listRoom = room - rivals.length - (hasFailed(selected.test) ? PREVIEW_LINES : 1);
  const items = rivals.length <= spare ? full : drawItems(true);
  const list = scrollItems(items, position, Math.max(listRoom, FEWEST_LIST_LINES));
  const upper = stack(sections(heading, list, [...rivals, ...verdict]), drawRule(width));
  // Where room is short, why the tests failed says more than the start of the diff. Its file's name always shows.
  const kept = !hasWork(selected) ? 0 : hasFailed(selected.test) ? 1 : PREVIEW_LINES;
  const glance = drawGlance(race, selected, width).slice(0, Math.max(0, height - upper.length - kept));
  return [...upper, ...glance].slice(0, Math.max(1, height));
}

function describeRun(title: string, test: TestRun, base?: TestRun): string {
  const { hints = [], excerpt, output } = test;
  const printed = !excerpt || output.includes(excerpt) ? [output] : [excerpt, "\nThe end of the output:", output];
  const heading = `${title}: ${words.describeTest(test, base)}`;
  return [heading, ...hints.map(labelHint), ...printed].join("\n");
}

export function drawDetails(race: Race, work: Work, width: number): Line[] {
  const { testCommand = "Tests", baseTest, kind } = race;
  const { model, approach, cause, reason, score, summary, measure, failedCommands } = asAttempt(work) ?? {};
  const leftOut = work.number === "whole" ? work.leftOut : [];
  const runs = verdictOf(race).rivals?.filter(({ candidate, detail }) => candidate === work.number && detail) ?? [];
  const facts = [
    model && `Model: ${model}`,
    approach && `${kind === "split" ? "Part" : "Approach"}: ${approach}`,
    cause && `Cause: ${cause}`,
    reason && `Judge, ${score}/10: ${reason}`,
    measure && `Measured: ${measure.problem ? describeMeasureProblem(measure.problem) : measure.figures.join(", ")}`,
    describeCall(race),
    ...listCautions(race, work).map((caution) => `Careful: ${caution}`),
    ...runs.map(({ author, detail }) => `With the tests of attempt ${author}: ${detail}`),
    ...leftOut.map((omission) => `Left out: part ${omission.part} (${words.describeOmission(race, omission)})`),
    ...words.describeIgnored(work),
    failedCommands,
    ...work.notes.map(labelNote),
    !race.testCommand && words.describeNoTests(race),
    ...words.listTreeChanges(race),
    ...race.notes.map(labelNote),
  ];
  return sections(
    facts.flatMap((fact) => paragraph(fact, width)),
    drawRivals(race, width),
    paragraph(summary && `Its summary:\n${summary}`, width),
    paragraph(work.test && describeRun(testCommand, work.test, baseTest), width),
    paragraph(hasFailed(baseTest) && describeRun("On the base", baseTest), width),
  );
}
