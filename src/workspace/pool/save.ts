import { existsSync } from "node:fs";
import { messageOf, Refusal } from "../../util/errors.ts";
import { takeSome } from "../../util/lists.ts";
import { isWithinAny, type RawPath } from "../files.ts";
import { holdObjects } from "../git/hold.ts";
import { copyObjects, type Edit, editTree, readEntries } from "../git/objects.ts";
import { raceRef, readRaceRefs, updateRefs } from "../git/refs.ts";
import { gitText } from "../git/run.ts";
import { commitTree, inStore, locateObjects, treeOf } from "../git/store.ts";
import { readHead } from "../repo.ts";
import { captureTree, GITLINK, type Listing, listWorkingFiles } from "../tree/capture.ts";
import type { Repo } from "../types.ts";
import { warnOf } from "../warnings.ts";
import { Stamps } from "./copies/stamps.ts";
import { inside } from "./git-directory.ts";
import { keepIgnored } from "./ignored.ts";
import { findCompiled, findInnerChanges, findNewPackages } from "./left-out.ts";
import { isDiskFull } from "./space.ts";
import {
  type Contents,
  changeState,
  type Job,
  markFree,
  readContents,
  statePath,
  type WorktreeState,
} from "./state.ts";
import type { SavedAttempt } from "./types.ts";

/** If this cannot be written, the worktree stays "working", and the next sweep saves it again. */
function notePhase(root: string, phase: WorktreeState["phase"]): void {
  try {
    changeState(root, { phase, orphaned: undefined });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
  }
}

/** Saves a claimed worktree. Unless all its work is safe afterwards, the worktree is kept, or left for a sweep to save. */
export async function saveWorktree(repo: Repo, root: string, job: Job): Promise<SavedAttempt> {
  const failed = `Attempt ${job.attempt} of race ${job.raceId} could not be saved`;
  if (!existsSync(root)) {
    markFree(root);
    throw new Refusal(`${failed}: its worktree ${root} was deleted.`, "failed");
  }
  const saved = await storeWork(repo, root, job).catch((error: unknown) => {
    const isFull = isDiskFull(error, [root, locateObjects(repo.store)]);
    notePhase(root, isFull ? "working" : "kept");
    const kept = `Its files are kept in ${root}.`;
    const whenFull = `${failed}: the disk is full. ${kept} Free some space and run /forks, which saves them.`;
    throw new Refusal(isFull ? whenFull : `${failed} (${messageOf(error)}). ${kept}`, "failed");
  });
  notePhase(root, saved.incomplete ? "kept" : "saved");
  return saved;
}

/** The files that make up the attempt's result: what its git sees, less what was only copied in. */
function listOwnFiles({ files }: Listing, contents: Contents, inner: Set<RawPath>, stamps: Stamps): Set<RawPath> {
  const [copied, dependencies] = [new Map(contents.files), new Set(contents.dependencies)];
  const isCopy = (file: RawPath): boolean => copied.has(file) || (isWithinAny(dependencies, file) && stamps.has(file));
  return new Set([...files].filter((file) => !isCopy(file) && !isWithinAny(inner, file)));
}

/** The attempt's HEAD, and the stashes and branches of its own that HEAD does not contain. */
async function readHistory(root: string, start: string, known: string[]): Promise<{ head: string; aside: string[] }> {
  const where = inside(root);
  const [head = start, stashes, branches] = await Promise.all([
    readHead(root, where.env),
    gitText(["rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"], where),
    gitText(["for-each-ref", "--format=%(objectname)", "refs/heads"], where),
  ]);
  const given = new Set([...known, start, head, ""]);
  const tips = [...new Set(`${stashes}\n${branches}`.split("\n"))].filter((tip) => !given.has(tip));
  if (tips.length === 0) return { head, aside: [] };
  const beyond = await gitText(["rev-list", "--stdin"], { ...where, input: `${[...tips, `^${head}`].join("\n")}\n` });
  return { head, aside: tips.filter((tip) => beyond.includes(tip)) };
}

async function storeWork(repo: Repo, root: string, job: Job): Promise<SavedAttempt> {
  const contents = readContents(root);
  const [listing, start, refs, history, stamps] = await Promise.all([
    listWorkingFiles(repo, inside(root)),
    readEntries(repo, job.commit),
    readRaceRefs(repo, job.raceId),
    readHistory(root, job.commit, contents.tips),
    Stamps.read(root),
  ]);
  if (!refs.has("base")) throw new Error(`race ${job.raceId} no longer exists`);

  const gitlinks = new Map([...start].flatMap(([file, { mode, id }]) => (mode === GITLINK ? [[file, id]] : [])));
  const inner = new Set([...gitlinks.keys(), ...contents.inner.map((one) => one.path)]);
  const withheld = new Set(contents.withheld);
  const files = listOwnFiles(listing, contents, inner, stamps);
  for (const file of start.keys()) if (!gitlinks.has(file) && !withheld.has(file)) files.add(file);
  // A withheld file stays as it was committed.
  const pinned = new Map(withheld.size > 0 ? [...start].filter(([file]) => withheld.has(file)) : []);
  const whole = await captureTree(repo, { root, files, gitlinks, pinned, cache: statePath(root, "index") });
  const loose = [...listing.untracked].filter((file) => files.has(file) && !start.has(file));
  const compiled = await findCompiled(repo, root, { start, tree: whole.tree, loose });
  const removals = compiled.map((file): Edit => [file, undefined]);
  const tree = compiled.length > 0 ? await editTree(repo, whole.tree, removals) : whole.tree;
  const built = compiled.length > 0 ? [await commitTree(repo, whole.tree, [job.commit], "With compiled files")] : [];

  const parents = [history.head, ...history.aside];
  const made = parents.filter((commit) => commit !== job.commit);
  if (made.length > 0) await copyObjects(repo, [...made, `^${job.commit}`], inside(root), inStore(repo));
  const isCommitted = history.aside.length + built.length === 0 && (await treeOf(repo, history.head)) === tree;
  const commit = isCommitted
    ? history.head
    : await commitTree(repo, tree, [...parents, ...built], `Attempt ${job.attempt} of race ${job.raceId}`);
  await holdObjects(repo);
  await updateRefs(repo, [`update ${raceRef(job.raceId, job.attempt)} ${commit}`]);

  const kept = await keepIgnored(repo, root, job, contents, files);
  // A setup command runs before the tests too, and may well install them.
  const packages = contents.setUp ? [] : await findNewPackages(root, contents, stamps);
  const created = [...listing.nested, ...listing.gitlinks.keys()].filter((folder) => !inner.has(folder));
  const unsaved = [...created, ...(await findInnerChanges(root, inner, contents))];
  const warnings = [
    ...kept.warnings,
    ...built.flatMap((keptIn) => warnOf(compiled, 5, { code: "compiled", keptIn })),
    ...warnOf(packages, 3, { code: "packages" }),
  ];
  if (history.aside.length > 0) warnings.unshift({ code: "stashed", commits: takeSome(history.aside, 3) });
  const [incomplete] = warnOf(unsaved, 10, { code: "in-submodules", keptIn: root });
  return { commit, tree, warnings, ignored: kept.ignored, incomplete };
}
