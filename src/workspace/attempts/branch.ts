// Turns an attempt's change into a commit of the user's own. Touches neither their files nor their index.
import path from "node:path";
import { messageOf, Refusal, type RefusalCode } from "../../util/errors.ts";
import { listSome, oneLine } from "../../util/text.ts";
import { fromRaw, type RawPath } from "../files.ts";
import { convertVersion, findConversions } from "../git/convert.ts";
import { isSameVersion, listAddedLines, listPathChanges, type PathChange } from "../git/diff.ts";
import { mergeTrees } from "../git/merge.ts";
import { copyObjects, editTree, readEntries, storeSides, type TreeFiles } from "../git/objects.ts";
import { readRaceRefs } from "../git/refs.ts";
import { GitError, gitFields, gitText, runGit } from "../git/run.ts";
import { inStore, treeOf } from "../git/store.ts";
import { readBranch, readHead } from "../repo.ts";
import { findOrigin } from "../tree/base.ts";
import { findSparseFiles } from "../tree/user-tree.ts";
import type { Change, Repo } from "../types.ts";
import { blameRace, describeRace } from "./races.ts";
import { readChange } from "./user-work.ts";

const IDENTITY = /^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/;
/** A shorter file name turns up in code by chance. */
const MIN_NAME_LENGTH = 3;

interface UserWork {
  /** Files with uncommitted work that the change edits, or new ones whose name it mentions. */
  dependsOn: string[];
  /** Every file with uncommitted work that the attempt had and the branch lacks. */
  leftOut: string[];
}

function refuse(why: string, code: RefusalCode = "conflict"): never {
  throw new Refusal(`No branch was made: ${why}`, code);
}

const nameFiles = (files: Iterable<RawPath>): string => listSome([...files].map(fromRaw), 20);

async function checkName(repo: Repo, name: string): Promise<void> {
  const where = { cwd: repo.root };
  const isWellFormed =
    !/^-|^(HEAD|@)$|^refs\/|\0/.test(name) &&
    (await runGit(["check-ref-format", `refs/heads/${name}`], { ...where, allow: [1] })).status === 0;
  if (!isWellFormed) throw new Refusal(`"${oneLine(name, 100)}" is not a valid branch name.`, "invalid");
  const fold = (text: string): string => `${repo.fileSystem.ignoreCase ? text.toLowerCase() : text}/`;
  const listed = await gitText(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"], where);
  // The current branch is not listed before its first commit.
  const branches = [...listed.split("\n"), (await readBranch(repo)) ?? ""].filter(Boolean);
  const other = branches.find((one) => fold(one).startsWith(fold(name)) || fold(name).startsWith(fold(one)));
  if (other === name) throw new Refusal(`A branch named ${name} already exists. Choose another name.`, "conflict");
  if (other)
    throw new Refusal(`A branch cannot be named ${name} while ${other} exists. Choose another name.`, "conflict");
}

/** The changes as the user's `git add` would store them. Those that come to nothing are dropped. */
async function convertChanges(repo: Repo, changes: PathChange[], committed: TreeFiles): Promise<PathChange[]> {
  const files = changes.map((change) => change.path);
  const conversions = await findConversions(repo, files);
  const converted: PathChange[] = [];
  for (const { path: file, before, after } of changes) {
    const how = { conversion: conversions.get(file), committed: committed.get(file) };
    const sides = await Promise.all([before, after].map((side) => side && convertVersion(repo, file, side, how)));
    if (!isSameVersion(sides[0], sides[1])) converted.push({ path: file, before: sides[0], after: sides[1] });
  }
  return converted;
}

/** The new files among `work` whose name, without its extension, the change mentions: it may well import them. */
async function findMentioned(repo: Repo, { from, to }: Change, work: PathChange[]): Promise<RawPath[]> {
  const created = work.filter(({ before }) => !before).map((change) => change.path);
  if (created.length === 0) return [];
  const words = new Set([...(await listAddedLines(repo, from, to))].join("\n").match(/[\w\x80-\xff-]+/g));
  return created.filter((file) => {
    const [stem = ""] = path.posix.basename(file).split(".").filter(Boolean);
    return stem.length >= MIN_NAME_LENGTH && words.has(stem);
  });
}

/** The tree of `head` with the change, and what of the user's work it lacks. */
async function separate(repo: Repo, change: Change, head: string | undefined): Promise<UserWork & { tree: string }> {
  const origin = await findOrigin(repo, change.from);
  const empty = await editTree(repo, undefined, []);
  const [then, now, raw, differing, status] = await Promise.all([
    readEntries(repo, origin.head),
    readEntries(repo, head),
    listPathChanges(repo, change.from, change.to),
    listPathChanges(repo, origin.head ?? empty, origin.snapshot),
    gitFields(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"], { cwd: repo.root }),
  ]);
  const changes = await convertChanges(repo, raw, then);
  // A snapshot also differs from its commit by line endings and filters, which `git status` sees through.
  const dirty = new Set(status.map((line) => line.slice(3)));
  const starts = new Map(changes.map(({ path: file, before }) => [file, before]));
  const work = differing.filter(({ path: file, after }) =>
    starts.has(file)
      ? [then, now].every((commit) => !isSameVersion(commit.get(file), starts.get(file)))
      : dirty.has(file) && !isSameVersion(now.get(file), after),
  );
  const builtOn = work.map((one) => one.path).filter((file) => starts.has(file));

  const [base, theirs] = await storeSides(repo, origin.head, changes);
  const { tree, conflicts } = await mergeTrees(repo, { base, ours: head ?? empty, theirs });
  const created = conflicts.filter((file) => !starts.get(file));
  const sparse = await findSparseFiles(repo, created);
  if (sparse.size > 0)
    refuse(`the change would replace files that your sparse checkout kept from it: ${nameFiles(sparse)}.`);
  const tangled = conflicts.filter((file) => builtOn.includes(file) && dirty.has(file));
  if (tangled.length > 0) {
    const why = `the change depends on your uncommitted work in ${nameFiles(tangled)}, and cannot be separated from it.`;
    refuse(`${why} Commit that work first, or apply the attempt.`);
  }
  if (conflicts.length > 0) refuse(`the change conflicts with your HEAD in ${nameFiles(conflicts)}.`);
  if (tree === (head ? await treeOf(repo, head) : empty)) {
    const why = builtOn.length > 0 ? ` It changes only your uncommitted work in ${nameFiles(builtOn)}.` : "";
    refuse(`the change adds nothing to your HEAD.${why}`);
  }
  const dependsOn = new Set([...builtOn, ...(await findMentioned(repo, change, work))]);
  return { tree, dependsOn: [...dependsOn].map(fromRaw), leftOut: work.map((one) => fromRaw(one.path)) };
}

async function commitAsUser(repo: Repo, tree: string, head: string | undefined, message: string): Promise<string> {
  const identity = Object.entries(process.env).filter(([name, value]) => value && IDENTITY.test(name));
  const env = Object.fromEntries(identity.map(([name, value = ""]) => [name, value]));
  const input = `${message.replaceAll("\0", "").trim()}\n`;
  try {
    return await gitText(["commit-tree", ...(head ? ["-p", head] : []), tree], { cwd: repo.root, env, input });
  } catch (error) {
    if (!(error instanceof GitError) || !/identity unknown|empty ident/.test(messageOf(error))) throw error;
    refuse("git does not know who you are. Set user.name and user.email with git config.", "unsupported");
  }
}

/** A new branch with one commit on the user's HEAD: the attempt's change, without their uncommitted work. */
export async function createBranch(
  repo: Repo,
  raceId: string,
  attempt: number,
  { name, message }: { name: string; message: string },
): Promise<UserWork & { name: string; commit: string }> {
  await checkName(repo, name);
  const [refs, head] = await Promise.all([readRaceRefs(repo, raceId), readHead(repo.root)]);
  const change = await readChange(repo, describeRace(repo, raceId, refs), attempt);
  const { tree, dependsOn, leftOut } = await separate(repo, change, head).catch(blameRace(raceId));
  const revisions = head ? [tree, `^${head}^{tree}`] : [tree];
  await copyObjects(repo, revisions, inStore(repo), { cwd: repo.root }).catch(blameRace(raceId));
  const commit = await commitAsUser(repo, tree, head, message);
  // The empty old value makes git refuse a branch that has appeared meanwhile.
  const reason = `branch: Created from attempt ${attempt} of race ${raceId}`;
  await runGit(["update-ref", "-m", reason, `refs/heads/${name}`, commit, ""], { cwd: repo.root });
  return { name, commit, dependsOn, leftOut };
}
