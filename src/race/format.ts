// A race in words, for tool results and the review screen alike.
import { formatFact, formatSummary } from "../fork/finish/report.ts";
import { formatCost, formatUsage, sumUsage } from "../fork/view.ts";
import type { Usage } from "../host/types.ts";
import { escapeTags } from "../util/tags.ts";
import { formatDuration, headBytes, listSome, oneLine, plural } from "../util/text.ts";
import { listDoubts } from "./doubts.ts";
import { type Attempt, hasChanges, hasWork, nameAttempt, type Race, type TestRun } from "./record.ts";
import { listAttemptVerdict, listRaceVerdict } from "./verdict/format.ts";

const ALL_SUMMARIES_BYTES = 12_000;
const ALL_NOTES_BYTES = 8000;
const ALL_EXCERPTS_BYTES = 6000;

export function totalUsage(race: Race): Usage {
  return sumUsage([race.judgeUsage, ...race.attempts.map(({ usage }) => usage)]);
}

export function describeTest({ result, exitCode, output, reaches }: TestRun, base?: TestRun): string {
  if (result === "not_run") return `could not run (${oneLine(output.slice(-200)) || `exit ${exitCode}`})`;
  if (result === "passed" && reaches === false) return "passed, but they do not reach this change";
  const baseFails = base?.result === "failed" || base?.result === "timed_out";
  if (result === "passed") return baseFails ? "passed (the base fails)" : "passed";
  const context =
    base?.result === "passed" ? ", a regression: the base passes" : base?.result === result ? ", as on the base" : "";
  return `${result === "timed_out" ? "timed out" : `failed (${exitCode === null ? "killed" : `exit ${exitCode}`})`}${context}`;
}

export function describeChangeSize({ change, ignored, sessionID, status }: Attempt): string {
  if (!change) return sessionID && status !== "running" ? "not saved" : "none";
  if (change.fileCount === 0) return ignored ? "only files that git ignores" : "no changes";
  return `${plural(change.fileCount, "file")}, +${change.added} -${change.removed}`;
}

/** The recommended attempt first, then the other candidates, then those that failed or changed nothing. */
export function orderAttempts({ attempts, decision }: Race): Attempt[] {
  const order = decision?.order ?? [];
  const place = ({ number }: Attempt): number => (order.includes(number) ? order.indexOf(number) : order.length);
  return attempts.toSorted((a, b) => place(a) - place(b));
}

export function countAttempts({ attempts, split }: Race): string {
  const kindOf = (attempt: Attempt): string =>
    attempt.status !== "done" ? attempt.status : hasWork(attempt) ? "done" : "with no changes";
  const counts = [...Map.groupBy(attempts, kindOf)].map(([kind, some]) => `${some.length} ${kind}`);
  return `${plural(attempts.length, split ? "part" : "attempt")}: ${counts.join(", ")}`;
}

/** What failed, in whole lines. They are indented, so that none can pass for a line of ours. */
function formatExcerpt({ excerpt, output }: TestRun, bytes: number): string {
  const text = excerpt ?? output;
  const head = headBytes(text, bytes);
  const whole = head === text || !head.includes("\n") ? head : head.slice(0, head.lastIndexOf("\n"));
  return `<test_output>\n${escapeTags(whole).replace(/^/gm, "  ")}\n</test_output>`;
}

/** The lines that follow a `tests:` line. A hint that the base has is given once, there. */
export function listTestDetails(test: TestRun | undefined, bytes: number, base?: TestRun): string[] {
  const hints = (test?.hints ?? [])
    .filter((hint) => !base?.hints?.includes(hint))
    .map((hint) => formatFact(`hint: ${hint}`));
  if ((test?.result !== "failed" && test?.result !== "timed_out") || !test.output) return hints;
  const ending = formatFact(`test output ends: ${oneLine(test.output.slice(test.output.lastIndexOf("\n") + 1))}`);
  const saysMore = (test.excerpt ?? test.output).includes("\n") && test.excerpt !== base?.excerpt;
  return [ending, ...(saysMore ? [formatExcerpt(test, bytes)] : []), ...hints];
}

export function nameChangedFiles({ change }: Attempt, shown: number): string {
  const unnamed = (change?.fileCount ?? 0) - shown;
  return oneLine(
    `${change?.firstFiles.slice(0, shown).join(", ") ?? ""}${unnamed > 0 ? ` and ${unnamed} more` : ""}`,
    400,
  );
}

export function describeIgnored({ ignored }: Attempt): string[] {
  return ignored ? [`ignored files, kept in ${ignored.folder}: ${oneLine(listSome(ignored.paths, 10), 400)}`] : [];
}

function listAttemptFacts(race: Race, attempt: Attempt): string[] {
  const { change, test, number, notes } = attempt;
  const count = race.attempts.length;
  const twins = race.attempts.filter((other) => other.number !== number && other.change?.tree === change?.tree);
  const keep = (facts: (string | false | undefined)[]): string[] =>
    facts.filter((fact) => typeof fact === "string").map(formatFact);
  const changes = keep([
    attempt.approach && `approach: ${oneLine(attempt.approach)}`,
    `changes: ${describeChangeSize(attempt)}${hasChanges(attempt) ? `: ${nameChangedFiles(attempt, 5)}` : ""}`,
    ...describeIgnored(attempt),
    hasChanges(attempt) && twins.length > 0 && `identical to attempt ${twins.map((twin) => twin.number).join(", ")}`,
    ...listDoubts(race, attempt).map((doubt) => `warning: ${doubt}`),
    test && `tests: ${describeTest(test, race.baseTest)}`,
  ]);
  const rest = keep([
    ...listAttemptVerdict(race, attempt),
    ...notes.map((note) => headBytes(note, ALL_NOTES_BYTES / count / notes.length)),
    `model: ${attempt.model}`,
    `time: ${formatDuration(attempt.elapsedMs)}`,
    `cost: ${formatCost(attempt.usage)}`,
  ]);
  return [...changes, ...listTestDetails(test, ALL_EXCERPTS_BYTES / count, race.baseTest), ...rest];
}

export function formatAttempt(race: Race, attempt: Attempt): string {
  const { sessionID: id, status, cause, summary: text, number } = attempt;
  return [
    `${nameAttempt(race, number)}${race.decision?.recommended === number ? " (recommended)" : ""}`,
    ...(id ? [`task_id: ${id}`] : []),
    `status: ${status}`,
    ...(cause ? [formatFact(`cause: ${oneLine(cause, 600)}`)] : []),
    ...(id && status !== "running"
      ? [formatSummary({ id, status, text }, ALL_SUMMARIES_BYTES / race.attempts.length)]
      : []),
    ...listAttemptFacts(race, attempt),
  ].join("\n");
}

export function listBaseLines({ baseTest }: Race): string[] {
  return baseTest
    ? [formatFact(`tests on the base: ${describeTest(baseTest)}`), ...listTestDetails(baseTest, 1500)]
    : [];
}

/** Such as "attempt 1 (a.ts), then attempt 2". */
export function describeApplies(race: Race): string {
  const describe = ({ attempt, files }: Race["applies"][number]): string =>
    `${nameAttempt(race, attempt)}${files ? ` (${oneLine(listSome(files, 5))})` : ""}`;
  return race.applies.map(describe).join(", then ");
}

export function listClosingLines(race: Race): string[] {
  const { decision, notes } = race;
  const why = decision?.doubt ? `, because ${decision.doubt}` : "";
  const lines = [...listRaceVerdict(race), `applied: ${describeApplies(race) || `nothing${why}`}`, ...notes.slice(-20)];
  return [...lines, `total: ${formatTotal(race)}`].map(formatFact);
}

export function formatTotal(race: Race): string {
  return `${countAttempts(race)}; ${formatDuration(race.elapsedMs)}; ${formatUsage(totalUsage(race))}`;
}
