import { listSome, oneLine } from "../util/text.ts";
import { type Attempt, hasChanges, hasWork, listStranded, type RaceRecord, WHOLE } from "./record.ts";
import { listMeasureDoubts } from "./verdict/format.ts";

const name = (paths: string[] | undefined): string => oneLine(listSome(paths ?? [], 5), 400);

/** Whatever makes an attempt's result doubtful. Each shows on its row and before an apply, and stops an automatic one. */
export function listDoubts(race: RaceRecord, attempt: Attempt): string[] {
  const { number, status, change, test, conflicts, unseen } = attempt;
  const isGraded = !race.split || number === WHOLE;
  const untested = race.testCommand && isGraded && status === "done" && hasChanges(attempt) && !test && !conflicts;
  const stranded = listStranded(attempt);
  const doubts = [
    status !== "done" &&
      status !== "running" &&
      hasWork(attempt) &&
      `it did not finish (${status}), so its work may be partial`,
    conflicts && `it conflicts with the working tree in ${name(conflicts)}`,
    change?.takesAway?.length &&
      `it took away uncommitted work in ${name(change.takesAway)}; an apply keeps that work, unless such a file is named`,
    stranded.length > 0 && `it wrote files that git ignores, which an apply does not bring: ${name(stranded)}`,
    change?.touchedTests.length && `edits or deletes existing tests: ${name(change.touchedTests)}`,
    untested && "its tests have not run",
    test?.reaches === false && "its tests pass even with its files spoiled, so they say nothing about it",
    test?.disturbed && "its tests ran beside other attempts' commands, which may have decided the result",
    ...listMeasureDoubts(attempt),
    unseen && `the judge did not see all of it: ${unseen}`,
  ];
  return doubts.filter((doubt) => typeof doubt === "string" && doubt !== "") as string[];
}
