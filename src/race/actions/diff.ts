import type { App } from "../../fork/app.ts";
import { joinPatches, readFilePatches } from "../../fork/change/patches.ts";
import { covers, toRepoPaths } from "../../fork/change/paths.ts";
import type { Caller } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { escapeTags } from "../../util/tags.ts";
import { listSome, oneLine, plural } from "../../util/text.ts";
import { type FileChange, summarizeDiff } from "../../workspace/index.ts";
import { mayReadIn } from "../authority.ts";
import { rangeOf } from "../change.ts";
import { type Located, pickSaved } from "../find.ts";
import { describeIgnored } from "../format.ts";
import { nameAttempt } from "../record.ts";

const DIFF_BYTES = 32_000;
const DIFF_LINES = 1500;
const LISTED = 100;

/** The commits that a diff runs between. `saved` also has what the attempt took away of the user's work. */
async function findRange(
  { repo, race, attempt }: Located,
  against?: number,
): Promise<{ from: string; to: string; saved: string; title: string }> {
  const { number } = pickSaved(race, attempt);
  const range = await rangeOf(repo, race, number);
  const name = `${nameAttempt(race, number)} of ${race.id}`;
  if (against === undefined) return { ...range, title: `${name} against the base` };
  const { to: from } = await rangeOf(repo, race, pickSaved(race, against).number);
  return { from, to: range.to, saved: range.to, title: `${name} against ${nameAttempt(race, against)}` };
}

/** What an apply brings, and then the files that only take the user's work away. `to` is where each is read from. */
export async function listReviewFiles(
  located: Located,
  against?: number,
): Promise<{ from: string; files: (FileChange & { to: string })[] }> {
  const { from, to, saved } = await findRange(located, against);
  const list = async (commit: string): Promise<(FileChange & { to: string })[]> =>
    (await summarizeDiff(located.repo, from, commit)).map((file) => ({ ...file, to: commit }));
  const [brought, all] = await Promise.all([list(to), saved === to ? [] : list(saved)]);
  const paths = new Set(brought.map(({ path }) => path));
  return { from, files: [...brought, ...all.filter(({ path }) => !paths.has(path))] };
}

function describeFile({ path, oldPath, status, added, removed, binary }: FileChange): string {
  return oneLine(
    `${status} ${oldPath ? `${oldPath} -> ` : ""}${path} (${binary ? "binary" : `+${added} -${removed}`})`,
    140,
  );
}

export async function showDiff(
  app: App,
  { rules }: Caller,
  located: Located,
  request: { against?: number; files?: string[] },
): Promise<string> {
  const { repo, race } = located;
  const { from, to, saved, title } = await findRange(located, request.against);
  // A file that is named is shown as an apply of that file would bring it.
  const target = request.files ? saved : to;
  const changed = await summarizeDiff(repo, from, target);
  const names = request.files && toRepoPaths(repo, request.files, changed);
  const unknown = names?.filter((name) => !changed.some((file) => covers(name, file))) ?? [];
  if (unknown.length > 0) {
    const known =
      listSome(
        changed.map(({ path }) => path),
        20,
      ) || "nothing";
    throw new Refusal(oneLine(`${title} does not change ${listSome(unknown, 10)}. It changes ${known}.`, 3000));
  }
  const files = changed.filter((file) => names?.some((name) => covers(name, file)) ?? true);
  const ignored = describeIgnored(pickSaved(race, located.attempt));
  if (files.length === 0) return [`${title}: no changes`, ...ignored].join("\n");
  const found = await readFilePatches(repo, [from, target], files, DIFF_BYTES, mayReadIn(app, repo, rules));
  const summary = files.slice(0, LISTED).map(describeFile);
  if (files.length > LISTED) summary.push(`and ${files.length - LISTED} more`);
  const patches = joinPatches(found, DIFF_BYTES, DIFF_LINES);
  return escapeTags([`${title}: ${plural(files.length, "file")}`, ...summary, ...ignored, "", patches].join("\n"));
}
