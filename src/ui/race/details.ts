// Everything about an attempt that its row may have cut.
import { listDoubts } from "../../race/doubts.ts";
import { describeIgnored, describeTest } from "../../race/format.ts";
import { type Attempt, type Race, type TestRun, WHOLE } from "../../race/record.ts";
import { BLANK, type Line, paragraph } from "../lines.ts";
import { drawRivals } from "./evidence.ts";
import { hasFailed, toReader } from "./rows.ts";

function describeRun(title: string, test: TestRun, base?: TestRun): string {
  const { hints = [], excerpt, output } = test;
  const isInOutput = !excerpt || output.includes(excerpt);
  const printed = isInOutput ? [output] : [excerpt, "\nThe end of the output:", output];
  return [`${title}: ${describeTest(test, base)}`, ...hints.map((hint) => `hint: ${toReader(hint)}`), ...printed].join(
    "\n",
  );
}

export function drawDetails(race: Race, attempt: Attempt, width: number): Line[] {
  const { testCommand = "Tests", baseTest, notes, decision, split } = race;
  const { number, model, approach, cause, reason, score, summary, test, measure } = attempt;
  const ofWhole =
    number === WHOLE && split
      ? [split.culprit, ...split.leftOut.map(({ part, why }) => `Left out: part ${part} (${why})`)]
      : [];
  const runs = race.rivals?.filter(({ candidate, detail }) => candidate === number && detail) ?? [];
  const facts = [
    `Model: ${model}`,
    approach && `${split ? "Part" : "Approach"}: ${approach}`,
    cause && `Cause: ${cause}`,
    reason && `Judge, ${score}/10: ${reason}`,
    measure && `Measured: ${measure.problem ?? measure.figures.join(", ")}`,
    decision?.doubt && `Your call: ${toReader(decision.doubt)}`,
    ...listDoubts(race, attempt).map((doubt) => `Careful: ${toReader(doubt)}`),
    ...runs.map(({ author, detail }) => `With the tests of attempt ${author}: ${detail}`),
    ...ofWhole,
    ...describeIgnored(attempt),
    ...attempt.notes,
    ...notes,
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
