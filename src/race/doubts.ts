import { hasWork, isFinished, listIgnored, type RaceRecord, type Work } from "./record.ts";
import type { Doubt } from "./verdict/record.ts";

type FileDoubt = Extract<Doubt, { files: string[] }>;

const inFiles = (kind: FileDoubt["kind"], files: string[] = []): Doubt | false => files.length > 0 && { kind, files };

/** Whatever makes a result doubtful. Each shows on its row and before an apply, and stops an automatic one. */
export function listDoubts(race: RaceRecord, work: Work): Doubt[] {
  const { status, change, test, conflicts } = work;
  const attempt = work.number === "whole" ? undefined : work;
  // A split's parts are tested together.
  const isGraded = race.testCommand !== undefined && (race.kind !== "split" || !attempt);
  const doubts: (Doubt | false | undefined)[] = [
    status !== "done" && status !== "running" && hasWork(work) && { kind: "unfinished", detail: status },
    inFiles("conflicts", conflicts),
    inFiles("takes-away", change?.takesAway),
    inFiles("ignored", listIgnored(work)),
    inFiles("weakens-tests", change?.touchedTests),
    isGraded && isFinished(work) && !test && !conflicts && { kind: "untested" },
    test?.reaches === false && { kind: "unreached" },
    test?.disturbed && { kind: "disturbed" },
    inFiles("edits-measure", attempt?.editsMeasure),
    attempt?.measure?.disturbed && { kind: "measure-disturbed" },
    attempt?.unseen !== undefined && { kind: "unseen", detail: attempt.unseen },
  ];
  return doubts.filter((doubt) => typeof doubt === "object");
}
