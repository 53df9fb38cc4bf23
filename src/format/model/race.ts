// A race, and what an action on it did, as the chat's model reads them.
import resultText from "../../../prompts/race-results.md" with { type: "text" };
import type { Answer } from "../../fork/races.ts";
import { formatCost } from "../../fork/view.ts";
import type { RaceOutcome } from "../../race/actions/outcome.ts";
import type { RaceText } from "../../race/actor.ts";
import { listDoubts } from "../../race/doubts.ts";
import { quoteOutput } from "../../race/evidence/test-run.ts";
import type { Attempt, Race, RankedRecord, SplitRecord, TestRun, Work } from "../../race/record.ts";
import { hasChanges, hasFailed, hasWork, isSingle, verdictOf } from "../../race/record.ts";
import { distinct, hasEqual, present } from "../../util/lists.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { elide, formatDuration, headBytes, oneLine } from "../../util/text.ts";
import * as words from "../people/race.ts";
import { describeHint, describeNote, describeSandboxProblem, labelHint, labelNote } from "../people/race-notes.ts";
import { describeOutcome, listIgnoredOf, listOutcomeLines } from "../people/race-outcome.ts";
import { describeMeasure, listAttemptVerdict, listRaceVerdict, listWhyNotApplied } from "../people/race-verdict.ts";
import { formatDiff } from "./diff.ts";
import { formatFact, formatSummary } from "./fork.ts";

export const say = loadPhrases(resultText);

/** The room for all attempts together. */
const BYTES = { summaries: 12_000, partSummaries: 6000, notes: 8000, excerpts: 6000 };

const formatFacts = (lines: (string | false | undefined)[]): string[] => present(lines).map(formatFact);

const listWarnings = (race: Race, work: Work): string[] =>
  listDoubts(race, work).map((doubt) => `warning: ${words.describeDoubt(race, work, doubt)}`);

/** The lines that follow a `tests:` line. A hint that the base has is given once, there. */
function listTestDetails(test: TestRun | undefined, bytes: number, base?: TestRun): string[] {
  const hints = formatFacts((test?.hints ?? []).map((hint) => !hasEqual(base?.hints ?? [], hint) && labelHint(hint)));
  if (!hasFailed(test) || !test.output) return hints;
  const { output, excerpt = output } = test;
  const ending = formatFact(`test output ends: ${oneLine(output.slice(output.lastIndexOf("\n") + 1))}`);
  const head = headBytes(excerpt, bytes);
  const wholeLines = head === excerpt || !head.includes("\n") ? head : head.slice(0, head.lastIndexOf("\n"));
  const saysMore = excerpt.includes("\n") && test.excerpt !== base?.excerpt;
  return present([ending, saysMore && quoteOutput(wholeLines), ...hints]);
}

function formatAttempt(race: Race<RankedRecord>, attempt: Attempt): string {
  const { sessionID: id, status, cause, summary: text, number, change, test, approach } = attempt;
  const count = race.attempts.length;
  const twins = race.attempts.filter((other) => other !== attempt && other.change?.tree === change?.tree);
  const notes = present([attempt.failedCommands, ...attempt.notes.map(labelNote)]);
  return [
    ...formatFacts([
      !isSingle(race) && `attempt ${number}${race.decision?.recommended === number ? " (recommended)" : ""}`,
      id && `task_id: ${id}`,
      `status: ${status}`,
      cause && `cause: ${oneLine(cause, 600)}`,
    ]),
    ...(id && status !== "running" ? [formatSummary({ id, status, text }, BYTES.summaries / count)] : []),
    ...formatFacts([
      approach && `approach: ${oneLine(approach)}`,
      `changes: ${words.describeChange(attempt, 5)}`,
      ...words.describeIgnored(attempt),
      hasChanges(attempt) && twins.length > 0 && `identical to attempt ${twins.map((twin) => twin.number).join(", ")}`,
      ...listWarnings(race, attempt),
      test && `tests: ${words.describeTest(test, race.baseTest)}`,
    ]),
    ...listTestDetails(test, BYTES.excerpts / count, race.baseTest),
    ...formatFacts([
      ...listAttemptVerdict(race, attempt),
      ...notes.map((note) => headBytes(note, BYTES.notes / count / notes.length)),
      `model: ${attempt.model}`,
      `time: ${formatDuration(attempt.elapsedMs)}`,
      `cost: ${formatCost(attempt.usage)}`,
    ]),
  ].join("\n");
}

function formatPart(race: Race, part: Attempt): string {
  const { number, status, cause, refines, test, summary, sessionID } = part;
  const facts = [
    `part ${number}${typeof refines === "number" ? ` (refines part ${refines})` : ""}: ${status}`,
    part.change && words.describeChange(part, 3),
    test && `alone, tests ${words.describeTest(test)}`,
    ...words.describeIgnored(part),
    ...(status === "done" ? listWarnings(race, part) : []),
    sessionID,
  ];
  const room = Math.min(400, Math.floor(BYTES.partSummaries / race.attempts.length));
  const said = oneLine(cause ? `cause: ${cause}` : summary && `it says: ${summary}`, room);
  return formatFacts([oneLine(facts.filter(Boolean).join("; "), 600), said]).join("\n  ");
}

function listWholeLines(split: Race<SplitRecord>): string[] {
  const { whole, baseTest, testCommand, attempts } = split;
  if (!whole) return ["together: not merged yet"];
  const untested = testCommand && hasChanges(whole) ? "tests not run" : "no tests";
  const tests = whole.test ? `tests ${words.describeTest(whole.test, baseTest)}` : untested;
  const together = [words.describeChangeSize(whole), tests, words.describeCulprits(whole)].filter(Boolean);
  const missing = whole.leftOut.map((one) => `part ${one.part} (${words.describeOmission(split, one)})`).join(", ");
  const partNotes = distinct(attempts.flatMap(({ notes }) => notes));
  const shared = partNotes.slice(0, 10).map((note) => oneLine(labelNote(note), 400));
  return [
    ...formatFacts([`together: ${together.join("; ")}`, missing && `left out: ${missing}`]),
    ...listTestDetails(whole.test, BYTES.excerpts / 3, baseTest),
    ...formatFacts([...listWarnings(split, whole), ...whole.notes.map(labelNote), ...shared]),
  ];
}

/** All that is known of a race, with nothing addressed to a model. */
export function formatEvidence(race: Race): string {
  const { baseTest, testCommand, applies, notes } = race;
  const blocks =
    race.kind === "split"
      ? [race.attempts.map((part) => formatPart(race, part)).join("\n")]
      : words.orderAttempts(race).map((attempt) => formatAttempt(race, attempt));
  const closing = [
    ...(race.kind === "split" ? listWholeLines(race) : []),
    formatFact(testCommand ? `test command: ${oneLine(testCommand)}` : `untested: ${words.describeNoTests(race)}`),
    ...formatFacts([baseTest && `tests on the base: ${words.describeTest(baseTest)}`]),
    ...listTestDetails(baseTest, BYTES.excerpts / 4),
    ...formatFacts([
      ...listRaceVerdict(race),
      ...(applies.length > 0 ? [`applied: ${words.describeApplies(race)}`] : listWhyNotApplied(race)),
      ...words.listTreeChanges(race),
      ...notes.slice(-20).map(labelNote),
      `total: ${words.describeTotal(race)}`,
    ]),
  ];
  return [`race_id: ${race.id}`, ...blocks, closing.join("\n")].join("\n\n");
}

/** The short form, which a later fork's briefing quotes. */
function listReportFacts(race: Race): string[] {
  const attempts = words.orderAttempts(race).map((attempt) => {
    const tests = attempt.test ? `; tests: ${words.describeTest(attempt.test)}` : "";
    return `${words.describeWork(race, attempt)}; ${attempt.status}${tests}`;
  });
  const verdict = race.kind === "split" ? listWholeLines(race).slice(0, 1) : listRaceVerdict(race);
  return [...attempts, ...verdict, `applied: ${words.describeApplies(race) || "nothing"}`];
}

export function formatRace(race: Race): Answer {
  const { id, task, applies, attempts, running } = race;
  const steps = present([
    attempts.some(({ status }) => status === "blocked") && "blocked",
    applies.length > 0 ? "applied" : attempts.some(hasWork) && "next",
    race.kind === "split" && race.whole?.leftOut[0] && "left-out",
    verdictOf(race).decision?.noneGood && applies.length === 0 && "none-good",
  ]);
  const advice = running ? [] : steps.map((step) => say(step, { id }));
  const [best] = race.kind === "split" ? [] : words.orderAttempts(race);
  const report = { id, task, facts: listReportFacts(race), summary: best && elide(best.summary, BYTES.summaries) };
  const isLost = !running && attempts.every(({ status }) => status !== "done" && status !== "blocked");
  const failed = isLost ? words.countAttempts(race) : undefined;
  return { content: [formatEvidence(race), ...advice].join("\n"), details: { reports: [report] }, failed };
}

/** Any outcome as text. For the user, `byHand`, it has no advice that is meant for a model. */
export function formatOutcome(outcome: RaceOutcome, byHand: boolean): Answer {
  if (outcome.action === "show") return byHand ? { content: formatEvidence(outcome.race) } : formatRace(outcome.race);
  const { text } = describeOutcome(outcome);
  if (outcome.action === "diff") return { content: formatDiff(text, outcome.diff, listIgnoredOf(outcome)) };
  if (outcome.action === "switched")
    return { content: byHand ? text : say("switched", { warning: describeNote(outcome.warning) }) };
  if (outcome.action === "conflict") {
    const { race, work, message } = outcome;
    const hunks = outcome.hunks.map((hunk) => escapeTags(`${oneLine(hunk.path)}:\n${hunk.text}`));
    const which = work === "whole" || isSingle(race) ? "" : `, attempt ${work},`;
    const lines = byHand ? [text, ...hunks] : [message, ...hunks, say("conflict", { id: race.id, which })];
    return { content: lines.join("\n") };
  }
  if (outcome.action === "clean") return { content: text };
  const id = outcome.action === "discard" ? outcome.id : outcome.race.id;
  return { content: text, details: { reports: [{ id, facts: listOutcomeLines(outcome) }] } };
}

export const RACE_TEXT: RaceText = {
  evidence: formatEvidence,
  test: words.describeTest,
  measure: describeMeasure,
  doubt: words.describeDoubt,
  work: words.describeWork,
  note: describeNote,
  hint: describeHint,
  sandboxProblem: describeSandboxProblem,
  baseWarning: words.describeBaseWarning,
};
