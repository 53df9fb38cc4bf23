import type { App } from "../../fork/app.ts";
import { readDiff } from "../../fork/change/diff.ts";
import { type Change, type FileChange, type Patch, readPatch, summarizeDiff } from "../../workspace/index.ts";
import type { Actor } from "../actor.ts";
import { rangeOf } from "../change.ts";
import { type Located, pickSaved } from "../find.ts";
import { titleWork, type WorkID } from "../record.ts";
import type { RaceOutcome, RaceRequest } from "./outcome.ts";

const REVIEW_BYTES = 2_000_000;

/** `takesAway` says that its `only` change, or `part` of it, takes away the user's uncommitted work. */
export type ReviewFile = FileChange & { takesAway?: "only" | "part" };

/** The commits that a diff runs between. `saved` also has what the attempt took away of the user's work. */
async function findRange({ repo, race, attempt }: Located, against?: WorkID): Promise<Change> {
  const range = await rangeOf(repo, race, pickSaved(race, attempt).number);
  if (against === undefined) return range;
  const { to: from } = await rangeOf(repo, race, pickSaved(race, against).number);
  return { from, to: range.to, saved: range.to, takesAway: [] };
}

/** What an apply brings, and then the files that only take the user's work away. */
export async function listReviewFiles(located: Located, against?: WorkID): Promise<ReviewFile[]> {
  const { from, to, saved, takesAway } = await findRange(located, against);
  const [brought, all] = await Promise.all([
    summarizeDiff(located.repo, from, to),
    saved === to ? [] : summarizeDiff(located.repo, from, saved),
  ]);
  const [paths, lost] = [new Set(brought.map(({ path }) => path)), new Set(takesAway)];
  const losesWork = ({ path, oldPath = path }: FileChange): boolean => lost.has(path) || lost.has(oldPath);
  return [
    ...brought.map((file): ReviewFile => (losesWork(file) ? { ...file, takesAway: "part" } : file)),
    ...all.filter(({ path }) => !paths.has(path)).map((file): ReviewFile => ({ ...file, takesAway: "only" })),
  ];
}

/** The patch of one of those files. */
export async function readReviewPatch(
  located: Located,
  { against, file }: { against?: WorkID; file: Pick<FileChange, "path" | "oldPath"> },
): Promise<Patch> {
  const { from, to, saved } = await findRange(located, against);
  const options = { file, maxBytes: REVIEW_BYTES };
  const patch = await readPatch(located.repo, from, to, options);
  return patch.text || saved === to ? patch : readPatch(located.repo, from, saved, options);
}

export async function diffWork(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<RaceOutcome> {
  const { repo, race } = located;
  const { against, files } = request;
  const work = pickSaved(race, located.attempt).number;
  const { from, to, saved } = await findRange(located, against);
  // A file that is named is shown as an apply of that file would bring it.
  const range = { from, to: files ? saved : to, files, title: `${titleWork(race, work)} of ${race.id}` };
  return { action: "diff", race, work, against, diff: await readDiff(app, repo, actor.caller.rules, range) };
}
