// The facts of a race in words. Results for a model quote them too. The terminal half imports this, so it stays light.
import { formatUsage } from "../../fork/view.ts";
import type { Attempt, Omission, Race, RaceRecord, TestRun, Whole, Work } from "../../race/record.ts";
import { hasChanges, hasFailed, hasWork, isSingle, nameWork, totalUsage, verdictOf } from "../../race/record.ts";
import type { Doubt } from "../../race/verdict/record.ts";
import { quoteShell } from "../../util/shell.ts";
import { formatDuration, listSome, oneLine, plural } from "../../util/text.ts";
import { labelHint } from "./race-notes.ts";
import { describeWarning } from "./warnings.ts";

export const KIND_TITLES = { race: "Race", isolated: "Isolated fork", split: "Split" };

const nameFiles = (paths: string[], shown = 5): string => oneLine(listSome(paths, shown), 400);

export function describeTest({ result, exitCode, output, reaches }: TestRun, base?: TestRun): string {
  if (result === "not_run") return `could not run (${oneLine(output.slice(-200)) || `exit ${exitCode}`})`;
  if (result === "passed" && reaches === false) return "passed, but they do not reach this change";
  if (result === "passed") return hasFailed(base) ? "passed (the base fails)" : "passed";
  const ending = result === "timed_out" ? "timed out" : `failed (${exitCode === null ? "killed" : `exit ${exitCode}`})`;
  if (base?.result === "passed") return `${ending}, a regression: the base passes`;
  return base?.result === result ? `${ending}, as on the base` : ending;
}

export function describeNoTests({ id }: Race): string {
  return `no tests ran, as no test command was found. Name one with race.testCommand, or with /forks check ${id} --test "command"`;
}

export function describeBaseWarning(race: Race, test: TestRun): { title: string; message: string } {
  const lines = [
    `Tests before any change: ${describeTest(test)}.${test.disturbed ? " They run again once the forks are at rest." : ""}`,
    ...(test.excerpt?.split("\n").slice(0, 3) ?? []),
    ...(test.hints ?? []).map(labelHint),
    `To stop: /forks stop ${race.id}`,
  ];
  return { title: KIND_TITLES[race.kind], message: lines.join("\n") };
}

export function describeChangeSize(work: Work): string {
  const { change, ignored, status } = work;
  if (!change) return work.number !== "whole" && work.sessionID && status !== "running" ? "not saved" : "none";
  if (change.fileCount === 0) return ignored ? "only files that git ignores" : "no changes";
  return `${plural(change.fileCount, "file")}, +${change.added} -${change.removed}`;
}

export function nameChangedFiles({ change }: Work, shown: number): string {
  const unnamed = (change?.fileCount ?? 0) - shown;
  const more = unnamed > 0 ? ` and ${unnamed} more` : "";
  return oneLine(`${change?.firstFiles.slice(0, shown).join(", ") ?? ""}${more}`, 400);
}

/** Such as "2 files, +3 -1: a.ts, b.ts". */
export function describeChange(work: Work, shown: number): string {
  return `${describeChangeSize(work)}${hasChanges(work) ? `: ${nameChangedFiles(work, shown)}` : ""}`;
}

export function describeIgnored({ ignored }: Work): string[] {
  return ignored ? [`ignored files, kept in ${ignored.folder}: ${nameFiles(ignored.paths, 10)}`] : [];
}

/** Such as "attempt 1 (2 files, +3 -1: a.ts, b.ts)". */
export function describeWork(race: Race, work: Work): string {
  const ignored = work.ignored ? `; ignored: ${nameFiles(work.ignored.paths)}` : "";
  return `${nameWork(race, work.number)} (${describeChange(work, 5)}${ignored})`;
}

export function describeDoubt(race: RaceRecord, work: Work | undefined, doubt: Doubt): string {
  if (doubt.part) return `part ${doubt.part}: ${describeDoubt(race, work, { ...doubt, part: undefined })}`;
  if (doubt.kind === "switched") return describeWarning(doubt.detail);
  const files = "files" in doubt ? nameFiles(doubt.files) : "";
  const detail = "detail" in doubt ? doubt.detail : "";
  const leftOut = race.kind === "split" ? race.whole?.leftOut.map(({ part }) => `part ${part}`) : [];
  return {
    unfinished: `it did not finish (${detail}), so its work may be partial`,
    conflicts: `it conflicts with the working tree in ${files}`,
    "takes-away": `it took away uncommitted work in ${files}; an apply keeps that work, unless such a file is named`,
    ignored: `it wrote files that git ignores, which an apply does not bring: ${files}`,
    "weakens-tests": `edits or deletes existing tests: ${files}`,
    untested: "its tests have not run",
    unreached: "its tests pass even with its files spoiled, so they say nothing about it",
    disturbed: "its tests ran beside other attempts' commands, which may have decided the result",
    "edits-measure": `it edits what measures it: ${files}`,
    "measure-disturbed": "it was measured while another race was at work",
    unseen: `the judge did not see all of it: ${detail}`,
    "tests-fail": `its tests ${work?.test ? describeTest(work.test, race.baseTest) : "failed"}`,
    "leaves-out": `it leaves out ${listSome(leftOut ?? [], 10)}`,
  }[doubt.kind];
}

export function describeOmission({ attempts }: RaceRecord, { part, reason, rival, files = [] }: Omission): string {
  const { status = "failed", sessionID } = attempts[part - 1] ?? {};
  if (reason === "unticked") return reason;
  if (reason === "unfinished") return sessionID || status === "failed" ? status.replace("_", " ") : "never started";
  const other = reason === "conflicts-with-tree" ? "later edits" : rival ? `part ${rival}` : "the parts before it";
  return `conflicts with ${other} in ${nameFiles(files, 3)}`;
}

export function describeCulprits({ culprits }: Pick<Whole, "culprits">): string | undefined {
  const names = culprits?.map((part) => `part ${part}`) ?? [];
  if (names.length < 2) return names[0] && `${names[0]} breaks them`;
  return `${names.slice(0, -1).join(", ")} and ${names.at(-1)} break them together`;
}

/** The recommended attempt first, then the other candidates, then those that failed or changed nothing. */
export function orderAttempts(race: Race): Attempt[] {
  const order = verdictOf(race).decision?.order ?? [];
  const place = ({ number }: Attempt): number => (order.includes(number) ? order.indexOf(number) : order.length);
  return race.attempts.toSorted((a, b) => place(a) - place(b));
}

export function countAttempts(race: Race): string {
  const { attempts, kind } = race;
  const stateOf = (attempt: Attempt): string =>
    attempt.status !== "done" ? attempt.status : hasWork(attempt) ? "done" : "with no changes";
  if (isSingle(race)) return `isolated fork, ${attempts.map(stateOf)}`;
  const counts = [...Map.groupBy(attempts, stateOf)].map(([state, some]) => `${some.length} ${state}`);
  return `${plural(attempts.length, kind === "split" ? "part" : "attempt")}: ${counts.join(", ")}`;
}

/** Such as "attempt 1 (a.ts), then attempt 2". */
export function describeApplies(race: Race): string {
  return race.applies
    .map(({ work, files }) => `${nameWork(race, work)}${files ? ` (${nameFiles(files)})` : ""}`)
    .join(", then ");
}

export function describeTotal(race: Race): string {
  return `${countAttempts(race)}; ${formatDuration(race.elapsedMs)}; ${formatUsage(totalUsage(race))}`;
}

/** What changed in the user's own files while the race ran, and the way back. */
export function listTreeChanges({ treeChanges = [] }: RaceRecord): string[] {
  return treeChanges.slice(-5).flatMap(({ files, count, sandboxed, earlier }) => {
    const how = sandboxed ? "" : ", by hand or by a fork's shell command";
    const more = count > files.length ? ` and ${count - files.length} more` : "";
    const warning = `warning: the user's tree changed meanwhile${how}: ${files.join(", ")}${more}`;
    if (!earlier) return warning;
    const all = `all of them, over any later edits, with this at the top of the repository: cp -R ${quoteShell(`${earlier}/.`)} .`;
    return [warning, `earlier text: kept in ${earlier}. Copy a file back from there, or ${all}`];
  });
}
