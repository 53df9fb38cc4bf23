// A split in words: a line or two for each part, then the whole.
import { formatFact } from "../../fork/finish/report.ts";
import { oneLine } from "../../util/text.ts";
import { listDoubts } from "../doubts.ts";
import { describeChangeSize, describeIgnored, describeTest, listTestDetails, nameChangedFiles } from "../format.ts";
import { type Attempt, hasChanges, type Race, type Split } from "../record.ts";

const ALL_SUMMARIES_CHARACTERS = 6000;
const EXCERPT_BYTES = 2000;

export function formatPart(race: Race, part: Attempt): string {
  const { number, status, cause, refines, test, summary, sessionID } = part;
  const facts = [
    `part ${number}${refines ? ` (refines part ${refines})` : ""}: ${status}`,
    part.change && `${describeChangeSize(part)}${hasChanges(part) ? `: ${nameChangedFiles(part, 3)}` : ""}`,
    test && `alone, tests ${describeTest(test)}`,
    ...describeIgnored(part),
    ...(status === "done" ? listDoubts(race, part) : []).map((doubt) => `warning: ${doubt}`),
    sessionID,
  ];
  const room = Math.min(400, Math.floor(ALL_SUMMARIES_CHARACTERS / race.attempts.length));
  const said = oneLine(cause ? `cause: ${cause}` : summary && `it says: ${summary}`, room);
  return [formatFact(oneLine(facts.filter(Boolean).join("; "), 600)), ...(said ? [`  ${formatFact(said)}`] : [])].join(
    "\n",
  );
}

export function describeTogether({ baseTest, testCommand }: Race, { whole, culprit }: Split): string {
  if (!whole) return "not merged yet";
  const untested = testCommand && hasChanges(whole) ? "tests not run" : "no tests";
  const tests = whole.test ? `tests ${describeTest(whole.test, baseTest)}` : untested;
  return `${describeChangeSize(whole)}; ${tests}${culprit ? `; ${culprit}` : ""}`;
}

export function listWholeLines(race: Race, split: Split): string[] {
  const { whole, leftOut } = split;
  const missing = leftOut.map(({ part, why }) => `part ${part} (${why})`).join(", ");
  const warnings = whole ? [...listDoubts(race, whole).map((doubt) => `warning: ${doubt}`), ...whole.notes] : [];
  const shared = new Set(
    race.attempts.flatMap(({ notes }) => notes.filter((note) => /^(warning|refused|fallback):/.test(note))),
  );
  return [
    formatFact(`together: ${describeTogether(race, split)}`),
    ...(missing ? [formatFact(`left out: ${missing}`)] : []),
    ...listTestDetails(whole?.test, EXCERPT_BYTES, race.baseTest),
    ...[...warnings, ...[...shared].slice(0, 10).map((note) => oneLine(note, 400))].map(formatFact),
  ];
}
