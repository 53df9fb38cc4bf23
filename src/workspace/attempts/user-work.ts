// An attempt starts with the user's uncommitted work in its base, so a reset or a careless `rm` looks like a change
// that deletes that work. This finds such places, and puts the work back.
import { Refusal } from "../../util/errors.ts";
import { fromRaw, type RawPath } from "../files.ts";
import { convertEntry, findConversions } from "../git/convert.ts";
import { type FileVersion, isSameVersion, listAddedLines, listPathChanges, listRenames } from "../git/diff.ts";
import { type Edit, editTree, readTexts, storeBlob } from "../git/objects.ts";
import { gitText, runGit } from "../git/run.ts";
import { asUser, checkObjectId, deriveCommit, inStore } from "../git/store.ts";
import { findOrigin } from "../tree/base.ts";
import { GITLINK } from "../tree/capture.ts";
import { findSparseFiles } from "../tree/user-tree.ts";
import type { Change, Repo, StoredRace } from "../types.ts";
import { type Hunk, hasText, makeSurplus, parseHunks, putBackLines, splitLines, type Versions } from "./lines.ts";
import { blameRace } from "./races.ts";

/** Larger files are compared whole. */
const MAX_TEXT_BYTES = 2 ** 21;
/** How alike git must find two files to call it a rename. After a reset, the attempt can only have copied the file. */
const RENAME_PERCENT = { usual: 80, afterReset: 100 };
const MAX_REMOVED_BY_EDIT = 0.75;
/** Shorter text may turn up elsewhere by chance. It is the limit of `git diff --color-moved` too. */
const MIN_MOVED_CHARACTERS = 20;

/** A file that both the user and the attempt changed. */
interface Overlap {
  file: RawPath;
  /** Where the attempt has it, which differs after a rename. */
  target: RawPath;
  committed?: FileVersion;
  users?: FileVersion;
  attempts?: FileVersion;
}

interface Inquiry {
  repo: Repo;
  /** The attempt's history no longer leads through its base. */
  wasReset: boolean;
  texts: Map<string, string>;
  addedLines(): Promise<Set<string>>;
}

/** Pairs of commits that need nothing put back. The others are not kept, because their `to` may be pruned. */
class HarmlessChanges extends Set<string> {}

export async function readChange(
  repo: Repo,
  race: Pick<StoredRace, "id" | "base" | "bases" | "attempts">,
  attempt: number,
): Promise<Change> {
  const saved = race.attempts[attempt];
  if (!saved) throw new Refusal(`Attempt ${attempt} of race ${race.id} has no saved work.`, "not-found");
  const from = checkObjectId(race.bases[attempt] ?? race.base);
  const key = from + checkObjectId(saved);
  const harmless = repo.registry.part(HarmlessChanges);
  const usual = { from, to: saved, saved, takesAway: [] };
  // A split's whole is merged from changes that have been through this already.
  if (attempt === 0 || from === saved || harmless.has(key)) return usual;
  const { edits, taken } = await findTakenWork(repo, from, saved).catch(blameRace(race.id));
  if (edits.length === 0) {
    harmless.add(key);
    return usual;
  }
  const to = await deriveCommit(
    repo,
    await editTree(repo, saved, edits),
    [saved],
    "The attempt, with your work put back",
  );
  return { from, to, saved, takesAway: taken.map(fromRaw) };
}

/** The commit at which the attempt's own line of history leaves its base's. Undefined if they share none. */
async function findDeparture(repo: Repo, from: string, saved: string): Promise<string | undefined> {
  const own = await gitText(["rev-list", "--first-parent", "--parents", saved, `^${from}`, "--"], asUser(repo));
  return own ? own.split("\n").at(-1)?.split(" ")[1] : saved;
}

async function findOverlaps(
  repo: Repo,
  from: string,
  saved: string,
): Promise<{ overlaps: Overlap[]; wasReset: boolean }> {
  const { snapshot, head } = await findOrigin(repo, from);
  const departure = await findDeparture(repo, from, saved);
  const wasReset = departure !== from;
  // Commits that the attempt left behind, as by starting again from another branch, are the user's work too.
  const floor = (wasReset ? (departure ?? head) : head) ?? (await editTree(repo, undefined, []));
  const top = wasReset ? from : snapshot;
  if (floor === top) return { overlaps: [], wasReset };
  const [work, changes] = await Promise.all([listPathChanges(repo, floor, top), listPathChanges(repo, from, saved)]);
  const changed = new Map(changes.map((change) => [change.path, change]));
  const shared = work.filter(({ path, after }) => changed.has(path) && after?.mode !== GITLINK);
  const percent = wasReset ? RENAME_PERCENT.afterReset : RENAME_PERCENT.usual;
  const hasDeletions = shared.some(({ path }) => !changed.get(path)?.after);
  const renames = hasDeletions ? await listRenames(repo, from, saved, percent) : new Map<RawPath, RawPath>();
  const undone = new Map(work.map(({ path, before }) => [path, before]));
  const overlaps = shared.map(({ path: file, before: committed }): Overlap => {
    const renamed = renames.get(file);
    // A file that is back under its committed name was not renamed by the attempt: the user's rename was undone.
    const target = renamed === undefined || undone.get(renamed) ? file : renamed;
    return { file, target, committed, users: changed.get(file)?.before, attempts: changed.get(target)?.after };
  });
  return { overlaps: overlaps.filter(({ users, attempts }) => !isSameVersion(users, attempts)), wasReset };
}

async function findTakenWork(repo: Repo, from: string, saved: string): Promise<{ edits: Edit[]; taken: RawPath[] }> {
  const { overlaps, wasReset } = await findOverlaps(repo, from, saved);
  const ids = overlaps.flatMap(({ committed, users, attempts }) =>
    [committed, users, attempts].flatMap((one) => one?.id ?? []),
  );
  let addedLines: Promise<Set<string>> | undefined;
  const inquiry: Inquiry = {
    repo,
    wasReset,
    texts: await readTexts(repo, ids, MAX_TEXT_BYTES),
    addedLines: () => (addedLines ??= listAddedLines(repo, from, saved, RENAME_PERCENT.usual)),
  };
  const suspects: { overlap: Overlap; entry?: FileVersion }[] = [];
  for (const overlap of overlaps) {
    const restored = await restore(inquiry, overlap);
    if (restored) suspects.push({ overlap, ...restored });
  }
  const files = suspects.map(({ overlap }) => overlap.file);
  const [conversions, sparse] = await Promise.all([findConversions(repo, files), findSparseFiles(repo, files)]);
  const edits: Edit[] = [];
  const taken: RawPath[] = [];
  for (const { overlap, entry } of suspects) {
    const { file, target, committed, users, attempts } = overlap;
    const conversion = conversions.get(file);
    // What differs from the commit only as it does after any checkout is no work of the user's.
    const isCommitted =
      (!users && sparse.has(file)) ||
      (conversion &&
        users &&
        users.mode === committed?.mode &&
        (conversion.isFiltered
          ? isSameVersion(await convertEntry(repo, file, users, { conversion, committed }), committed)
          : differsInLineEndings(inquiry, users, committed)));
    if (!isCommitted) taken.push(target);
    if (!isCommitted || isSameVersion(attempts, committed)) edits.push([target, entry]);
  }
  return { edits, taken };
}

function differsInLineEndings({ texts }: Inquiry, users: FileVersion, committed: FileVersion): boolean {
  return texts.has(committed.id) && texts.get(users.id)?.replaceAll("\r\n", "\n") === texts.get(committed.id);
}

/** Undefined if any of them is not text. An absent file has no lines. */
function readVersions({ texts }: Inquiry, overlap: Overlap): Versions | undefined {
  const [committed, users, attempts] = [overlap.committed, overlap.users, overlap.attempts].map((entry) => {
    const text = entry ? (entry.mode.startsWith("100") ? texts.get(entry.id) : undefined) : "";
    return text === undefined ? undefined : splitLines(text);
  });
  return committed && users && attempts && { committed, users, attempts };
}

/** Whether the attempt added elsewhere all the lines of the user's own that this file has lost. */
async function hasMoved({ wasReset, addedLines }: Inquiry, { committed, users, attempts }: Versions): Promise<boolean> {
  const [added, dropped] = [makeSurplus(users, committed), makeSurplus(users, attempts)];
  const lost = users.filter((line) => hasText(line) && added(line) > 0 && dropped(line) > 0).map((line) => line.trim());
  if (wasReset || lost.join("").length < MIN_MOVED_CHARACTERS) return false;
  const elsewhere = await addedLines();
  return lost.every((line) => elsewhere.has(line));
}

async function readHunks(repo: Repo, from: FileVersion | undefined, to: FileVersion, lines: string[]): Promise<Hunk[]> {
  if (!from) return [{ start: 0, end: 0, lines }];
  const { stdout } = await runGit(["diff", "-U0", "--text", "--ignore-cr-at-eol", from.id, to.id], inStore(repo));
  return parseHunks(stdout.toString("latin1"), lines);
}

/** Whether `git diff --word-diff` removes most of the first side. A rename or a new layout does not. */
async function isRewrite(repo: Repo, sides: string[][]): Promise<boolean> {
  const texts = sides.map((lines) => lines.join(""));
  const ids = await Promise.all(texts.map((text) => storeBlob(repo, Buffer.from(text, "latin1"))));
  const flags = ["--text", "--word-diff=porcelain", "--word-diff-regex=[^[:space:][:punct:]]+"];
  const patch = (await runGit(["diff", ...flags, ...ids], inStore(repo))).stdout.toString("latin1");
  const countWords = (text = ""): number => text.match(/[a-z0-9\x80-\xff]+/gi)?.length ?? 0;
  const removed = patch.slice(patch.indexOf("\n@@")).match(/^-[^\n]*/gm);
  return countWords(removed?.join("\n")) > countWords(texts[0]) * MAX_REMOVED_BY_EDIT;
}

/** What the file should hold, if the attempt took the user's work out of it. */
async function restore(inquiry: Inquiry, overlap: Overlap): Promise<{ entry?: FileVersion } | undefined> {
  const { repo, wasReset } = inquiry;
  const { committed, users, attempts } = overlap;
  const isReverted = isSameVersion(attempts, committed);
  if (!users) return isReverted ? { entry: undefined } : undefined;
  const versions = readVersions(inquiry, overlap);
  if (!attempts || isReverted) return versions && (await hasMoved(inquiry, versions)) ? undefined : { entry: users };
  const mode = wasReset && attempts.mode === committed?.mode ? users.mode : attempts.mode;
  if (!versions) return wasReset && users.id !== attempts.id ? { entry: users } : undefined;
  const modeOnly = mode === attempts.mode ? undefined : { entry: { mode, id: attempts.id } };
  const [added, dropped] = [
    makeSurplus(versions.users, versions.committed),
    makeSurplus(versions.users, versions.attempts),
  ];
  // Most files need no diff: every line that the user added is still there, and none that they removed is back.
  if ([...versions.users, ...versions.committed].every((line) => added(line) * dropped(line) <= 0)) return modeOnly;
  const [mine, theirs] = await Promise.all([
    readHunks(repo, committed, users, versions.users),
    readHunks(repo, committed, attempts, versions.attempts),
  ]);
  const lines = await putBackLines(versions, mine, theirs, {
    wasReset,
    isRewrite: (...sides) => isRewrite(repo, sides),
  });
  if (!lines || (await hasMoved(inquiry, versions))) return modeOnly;
  const isCrlf = versions.users.length > 0 && versions.users.every((line) => !/(^|[^\r])\n/.test(line));
  const text = isCrlf && versions.users[0]?.endsWith("\n") ? lines.join("").replace(/\r?\n/g, "\r\n") : lines.join("");
  return { entry: { mode, id: await storeBlob(repo, Buffer.from(text, "latin1")) } };
}
