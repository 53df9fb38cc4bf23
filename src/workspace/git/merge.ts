// Three-way merges in the store. Nothing here touches a file of the user's.
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { headBytes, listSome, stripControls } from "../../util/text.ts";
import { fromRaw, isWithinAny, type RawPath, toRaw } from "../files.ts";
import type { Repo } from "../types.ts";
import { listPathChanges } from "./diff.ts";
import { type Edit, editTree, readEntries, readTexts } from "./objects.ts";
import { checkGitVersion, gitFields, gitText, runGit, splitFields } from "./run.ts";
import { checkObjectId, deriveCommit, inStore, treeOf, withScratch, writeBareDirectory } from "./store.ts";

export const MERGE_SUBJECT = "The tree with an attempt's change merged in";

const OURS = "your-tree";
const THEIRS = "the-attempt";
const HUNK_LIMITS = { files: 10, bytesEach: 2000, fileBytes: 2 ** 21, context: 2 };
/** Keeps a command line short. */
const PATHS_AT_ONCE = 200;

/** The user's files stand in the way of an apply or undo. */
export class Conflict extends Refusal {
  override name = "Conflict";
  readonly paths: string[];
  /** The conflicting lines of the first few text files. They are not in the message: a file may be protected. */
  readonly hunks: { path: string; text: string }[];

  constructor(reason: string, files: Iterable<RawPath>, hunks: Conflict["hunks"] = []) {
    const paths = [...new Set(files)].map(fromRaw);
    super(`Nothing was changed: ${reason} ${listSome(paths, 20)}.`, "conflict");
    this.paths = paths;
    this.hunks = hunks;
  }
}

/** Each is a tree or a commit. */
type Sides = Record<"base" | "ours" | "theirs", string>;

export interface MergedTree {
  /** With markers in the text files that conflict. */
  tree: string;
  conflicts: RawPath[];
}

export async function mergeTrees(repo: Repo, sides: Sides, theirLabel: string = THEIRS): Promise<MergedTree> {
  if (sides.ours === sides.base) return { tree: await treeOf(repo, sides.theirs), conflicts: [] };
  // `merge-tree` finds the base through history, so it gets one in which nothing else can be found.
  const root = await deriveCommit(repo, sides.base, [], "base");
  const [ours, theirs] = await Promise.all([
    deriveCommit(repo, sides.ours, [root], "ours"),
    deriveCommit(repo, sides.theirs, [root], "theirs"),
  ]);
  // It labels markers with the names that it was given, so the sides become branches of a throwaway git directory.
  return withScratch(repo, async (directory) => {
    writeBareDirectory(repo, directory);
    mkdirSync(path.join(directory, "refs", "heads"));
    writeFileSync(path.join(directory, "refs", "heads", OURS), `${ours}\n`);
    writeFileSync(path.join(directory, "refs", "heads", theirLabel), `${theirs}\n`);
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", OURS, theirLabel];
    const env = { ...inStore(repo).env, GIT_DIR: directory };
    const { stdout, status } = await runGit(args, { cwd: directory, env, allow: [1] }).catch(async (error: unknown) => {
      checkGitVersion(await gitText(["version"], { cwd: directory }));
      throw error;
    });
    const [tree, ...conflicted] = splitFields(stdout);
    if (!tree || (status === 1 && conflicted.length === 0))
      throw new Refusal("Git could not merge the change.", "failed");
    // Where a file meets a folder, git names the file `path~side`.
    const side = new RegExp(`~(${OURS}|${theirLabel})$`);
    return { tree, conflicts: [...new Set(conflicted.map((file) => file.replace(side, "")))] };
  });
}

function cutHunks(content: string): string {
  const lines = content.split("\n");
  const hunks: string[] = [];
  let start = -1;
  for (const [at, line] of lines.entries()) {
    if (line.startsWith(`<<<<<<< ${OURS}`)) start = Math.max(0, at - HUNK_LIMITS.context);
    if (start < 0 || !line.startsWith(">>>>>>> ")) continue;
    hunks.push(`@@ line ${start + 1} @@`, lines.slice(start, at + 1 + HUNK_LIMITS.context).join("\n"));
    start = -1;
  }
  const whole = stripControls(fromRaw(hunks.join("\n"))).trimEnd();
  const head = headBytes(whole, HUNK_LIMITS.bytesEach);
  return head.length === whole.length ? whole : `${head.slice(0, head.lastIndexOf("\n") + 1)}[…]`;
}

export async function describeConflict(repo: Repo, reason: string, { tree, conflicts }: MergedTree): Promise<Conflict> {
  const files = await readEntries(repo, tree);
  const shown = conflicts.slice(0, HUNK_LIMITS.files).map((file) => ({ file, id: files.get(file)?.id ?? "" }));
  const texts = await readTexts(repo, shown.map(({ id }) => id).filter(Boolean), HUNK_LIMITS.fileBytes);
  const hunks = shown.flatMap(({ file, id }) => {
    const text = cutHunks(texts.get(id) ?? "");
    return text ? { path: fromRaw(file), text } : [];
  });
  return new Conflict(reason, conflicts, hunks);
}

/** A child of `onto` with the change merged in. A binary file, or one that a side deleted, conflicts without markers. */
export async function mergeChange(
  repo: Repo,
  { onto, from, to }: { onto: string; from: string; to: string },
): Promise<{ commit: string; conflicts: string[] }> {
  const sides = { base: checkObjectId(from), ours: checkObjectId(onto), theirs: checkObjectId(to) };
  const { tree, conflicts } = await mergeTrees(repo, sides);
  return { commit: await deriveCommit(repo, tree, [onto], MERGE_SUBJECT), conflicts: conflicts.map(fromRaw) };
}

/** Those of `paths` that still hold a marker of `mergeChange`'s. */
export async function findMarkers(repo: Repo, commit: string, paths: string[]): Promise<string[]> {
  const args = ["grep", "-z", "-l", "-I", "-E", `^(<{7,} ${OURS}|>{7,} ${THEIRS})`, checkObjectId(commit), "--"];
  const found: string[] = [];
  for (let at = 0; at < paths.length; at += PATHS_AT_ONCE) {
    const names = await gitFields([...args, ...paths.slice(at, at + PATHS_AT_ONCE)], { ...inStore(repo), allow: [1] });
    found.push(...names.map((name) => fromRaw(name.slice(commit.length + 1))));
  }
  return found;
}

/** A child of `onto` with these files and folders as they are in `from`. */
export async function overlayFiles(
  repo: Repo,
  { onto, from, paths }: { onto: string; from: string; paths: string[] },
): Promise<string> {
  const wanted = new Set(paths.map(toRaw));
  const edits = (await listPathChanges(repo, checkObjectId(onto), checkObjectId(from)))
    .filter((change) => isWithinAny(wanted, change.path))
    .map((change): Edit => [change.path, change.after]);
  if (edits.length === 0) return onto;
  return deriveCommit(repo, await editTree(repo, onto, edits), [onto], "The tree with files of another attempt");
}
