// Everything about an attempt that its row may have cut.
import {
  describeCulprits,
  describeDoubt,
  describeIgnored,
  describeNoTests,
  describeOmission,
  describeTest,
  listTreeChanges,
} from "../../format/people/race.ts";
import { describeReasons } from "../../format/people/race-verdict.ts";
import { listDoubts } from "../../race/doubts.ts";
import type { Race, TestRun, Work } from "../../race/record.ts";
import { BLANK, type Line, paragraph } from "../lines.ts";
import { drawRivals, rivalsOf } from "./evidence.ts";
import { asAttempt } from "./lines.ts";
import { hasFailed } from "./rows.ts";

function describeRun(title: string, test: TestRun, base?: TestRun): string {
  const { hints = [], excerpt, output } = test;
  const isInOutput = !excerpt || output.includes(excerpt);
  const printed = isInOutput ? [output] : [excerpt, "\nThe end of the output:", output];
  return [`${title}: ${describeTest(test, base)}`, ...hints.map((hint) => `hint: ${hint}`), ...printed].join("\n");
}

export function drawDetails(race: Race, work: Work, width: number): Line[] {
  const { testCommand = "Tests", baseTest, kind } = race;
  const { number, test } = work;
  const { model, approach, cause, reason, score, summary = "", measure, failedCommands } = asAttempt(work) ?? {};
  const ofWhole =
    work.number === "whole"
      ? [
          describeCulprits(work),
          ...work.leftOut.map((one) => `Left out: part ${one.part} (${describeOmission(race, one)})`),
        ]
      : [];
  const runs = rivalsOf(race).filter(({ candidate, detail }) => candidate === number && detail);
  const reasons = race.kind !== "split" && describeReasons(race);
  const facts = [
    model && `Model: ${model}`,
    approach && `${kind === "split" ? "Part" : "Approach"}: ${approach}`,
    cause && `Cause: ${cause}`,
    reason && `Judge, ${score}/10: ${reason}`,
    measure && `Measured: ${measure.problem ?? measure.figures.join(", ")}`,
    reasons && `Your call: ${reasons}`,
    ...listDoubts(race, work).map((doubt) => `Careful: ${describeDoubt(race, work, doubt)}`),
    ...runs.map(({ author, detail }) => `With the tests of attempt ${author}: ${detail}`),
    ...ofWhole,
    ...describeIgnored(work),
    failedCommands,
    ...work.notes,
    !race.testCommand && describeNoTests(race),
    ...listTreeChanges(race),
    ...race.notes,
  ];
  const sections = [
    paragraph(facts.filter(Boolean).join("\n"), width),
    drawRivals(race, width),
    paragraph(summary && `Its summary:\n${summary}`, width),
    paragraph(test ? describeRun(testCommand, test, baseTest) : "", width),
    paragraph(hasFailed(baseTest) ? describeRun("On the base", baseTest) : "", width),
  ];
  return sections
    .filter((section) => section.length > 0)
    .flatMap((section, index) => (index > 0 ? [BLANK, ...section] : section));
}
