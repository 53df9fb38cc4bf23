// An attempt starts with the user's uncommitted work in its base, so a reset or a careless `rm` looks like a change
// that deletes that work. This finds such places, and puts the work back.
import { Refusal } from "../../util/errors.ts";
import { fromRaw, type RawPath } from "../files.ts";
import { convertVersion, findConversions } from "../git/convert.ts";
import { type FileVersion, isSameVersion, listAddedLines, listPathChanges, listRenames } from "../git/diff.ts";
import { type Edit, editTree, readTexts, storeBlob } from "../git/objects.ts";
import { gitText } from "../git/run.ts";
import { asUser, checkObjectId, deriveCommit } from "../git/store.ts";
import { findOrigin } from "../tree/base.ts";
import { GITLINK } from "../tree/capture.ts";
import { findSparseFiles } from "../tree/user-tree.ts";
import type { Change, Repo, StoredRace } from "../types.ts";
import { type Comparison, findUndoneLines, type Lines, putBackLines, readHunks, splitLines } from "./lines.ts";
import { blameRace } from "./races.ts";

/** Larger files are compared whole. */
const MAX_TEXT_BYTES = 2 ** 21;
/** How alike git must find two files to call it a rename. After a reset, the attempt can only have copied the file. */
const RENAME_PERCENT = { usual: 80, afterReset: 100 };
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

/** What a file should hold: nothing, if the user had deleted it. */
type Restored = { restored: FileVersion | undefined };

interface Inquiry extends Comparison {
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
  const tree = await editTree(repo, saved, edits);
  const to = await deriveCommit(repo, tree, [saved], "The attempt, with your work put back");
  return { from, to, saved, takesAway: taken.map(fromRaw) };
}

/** The commit at which the attempt's own line of history leaves its base's. Undefined if they share none. */
async function findDeparture(repo: Repo, from: string, saved: string): Promise<string | undefined> {
  const own = await gitText(["rev-list", "--first-parent", "--parents", saved, `^${from}`, "--"], asUser(repo));
  return own ? own.split("\n").at(-1)?.split(" ")[1] : saved;
}

async function findOverlaps(repo: Repo, from: string, saved: string, departure?: string): Promise<Overlap[]> {
  const { snapshot, head } = await findOrigin(repo, from);
  const wasReset = departure !== from;
  // Commits that the attempt left behind, as by starting again from another branch, are the user's work too.
  const floor = (wasReset ? (departure ?? head) : head) ?? (await editTree(repo, undefined, []));
  const top = wasReset ? from : snapshot;
  if (floor === top) return [];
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
  return overlaps.filter(({ users, attempts }) => !isSameVersion(users, attempts));
}

async function findTakenWork(repo: Repo, from: string, saved: string): Promise<{ edits: Edit[]; taken: RawPath[] }> {
  const departure = await findDeparture(repo, from, saved);
  const overlaps = await findOverlaps(repo, from, saved, departure);
  const ids = overlaps.flatMap((one) => [one.committed, one.users, one.attempts]).flatMap((one) => one?.id ?? []);
  const texts = await readTexts(repo, ids, MAX_TEXT_BYTES);
  let added: Promise<Set<string>> | undefined;
  const addedLines = (): Promise<Set<string>> => (added ??= listAddedLines(repo, from, saved, RENAME_PERCENT.usual));
  const suspects: (Overlap & Restored)[] = [];
  for (const overlap of overlaps) {
    const found = await restore({ repo, wasReset: departure !== from, texts, addedLines }, overlap);
    if (found) suspects.push({ ...overlap, ...found });
  }
  const files = suspects.map(({ file }) => file);
  const [conversions, sparse] = await Promise.all([findConversions(repo, files), findSparseFiles(repo, files)]);
  // What differs from the commit only as it does after any checkout is no work of the user's.
  const isAsCheckedOut = async ({ file, committed, users }: Overlap): Promise<boolean> => {
    const conversion = conversions.get(file);
    if (!users) return sparse.has(file);
    if (!conversion || users.mode !== committed?.mode) return false;
    if (conversion.isFiltered)
      return (await convertVersion(repo, file, users, { conversion, committed })).id === committed.id;
    return texts.has(committed.id) && texts.get(users.id)?.replaceAll("\r\n", "\n") === texts.get(committed.id);
  };
  const edits: Edit[] = [];
  const taken: RawPath[] = [];
  for (const suspect of suspects) {
    const isWork = !(await isAsCheckedOut(suspect));
    if (isWork) taken.push(suspect.target);
    if (isWork || isSameVersion(suspect.attempts, suspect.committed)) edits.push([suspect.target, suspect.restored]);
  }
  return { edits, taken };
}

/** Undefined if any version is not text. An absent file has no lines. */
function readLines({ texts }: Inquiry, overlap: Overlap): Lines | undefined {
  const [committed, users, attempts] = [overlap.committed, overlap.users, overlap.attempts].map((version) => {
    if (!version) return [];
    const text = version.mode.startsWith("100") ? texts.get(version.id) : undefined;
    return text === undefined ? undefined : splitLines(text);
  });
  return committed && users && attempts && { committed, users, attempts };
}

/** Whether the attempt added elsewhere all the lines of the user's own that this file has lost. */
async function hasMoved({ wasReset, addedLines }: Inquiry, file: Lines): Promise<boolean> {
  const lost = findUndoneLines(file).lost.map((line) => line.trim());
  if (wasReset || lost.join("").length < MIN_MOVED_CHARACTERS) return false;
  const elsewhere = await addedLines();
  return lost.every((line) => elsewhere.has(line));
}

/** Undefined unless the attempt took the user's work out of the file. */
async function restore(inquiry: Inquiry, overlap: Overlap): Promise<Restored | undefined> {
  const { repo, wasReset } = inquiry;
  const { committed, users, attempts } = overlap;
  const isReverted = isSameVersion(attempts, committed);
  if (!users) return isReverted ? { restored: undefined } : undefined;
  const file = readLines(inquiry, overlap);
  if (!attempts || isReverted) return file && (await hasMoved(inquiry, file)) ? undefined : { restored: users };
  if (!file) return wasReset && users.id !== attempts.id ? { restored: users } : undefined;
  const mode = wasReset && attempts.mode === committed?.mode ? users.mode : attempts.mode;
  const modeOnly = mode === attempts.mode ? undefined : { restored: { mode, id: attempts.id } };
  // Most files need no diff.
  if (!findUndoneLines(file).isAny) return modeOnly;
  const mine = await readHunks(repo, committed?.id, users.id, file.users);
  const theirs = await readHunks(repo, committed?.id, attempts.id, file.attempts);
  const lines = await putBackLines(file, mine, theirs, inquiry);
  if (!lines || (await hasMoved(inquiry, file))) return modeOnly;
  const isCrlf = file.users[0]?.endsWith("\n") && file.users.every((line) => !/(^|[^\r])\n/.test(line));
  const text = isCrlf ? lines.join("").replace(/\r?\n/g, "\r\n") : lines.join("");
  return { restored: { mode, id: await storeBlob(repo, Buffer.from(text, "latin1")) } };
}
