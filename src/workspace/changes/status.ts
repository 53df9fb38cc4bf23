// One `git status` against our own index says all that has changed in the tree since the last snapshot.
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import {
  fromRaw,
  isDue,
  isFileOrLink,
  isWithinAny,
  locate,
  makeInspector,
  type RawPath,
  rest,
  stampOf,
  statIfPresent,
} from "../files.ts";
import type { Edit } from "../git/objects.ts";
import { gitFields, joinFields, withEnv } from "../git/run.ts";
import { asUser, inStore } from "../git/store.ts";
import { locateGitDirectory } from "../presence.ts";
import { findVirtualenvs, LIMIT_BYTES, LIMIT_MB } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";

/** A home folder can take minutes to read. */
const LIMITS = { listingMs: 5000, files: 20_000, repositories: 50 };
/** Files over this size are left out once they are over `LIMIT_BYTES` together. */
const LARGE_BYTES = 2 ** 20;
const SETTINGS = ["core.splitIndex=false", "core.sparseCheckout=false", "core.autocrlf=false", "core.ignoreStat=false"];
const FLAGS = ["--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules"];
const NODE_MODULES = /^(.*\/)?node_modules(?=\/)/;

interface TreeStatus {
  /** Files to read. */
  changed: RawPath[];
  /** Files to take out of the index. */
  dropped: Edit[];
  /** Files and folders that stay out of the index: ignored, installed, too large, or in another repository. */
  unseen: RawPath[];
  /** The `stampOf` each of those whose changes should still be named. */
  stamps: Map<RawPath, string>;
}

function refuseSize(store: Repo, limit: string): never {
  throw new Refusal(`${store.root} has over ${limit}.`, "over-limit");
}

/** Stamps what differs from a submodule's or an inner repository's index, and its latest commit. None of its config is read. */
async function stampRepository(store: Repo, folder: RawPath, stamps: TreeStatus["stamps"]): Promise<void> {
  const root = path.join(store.root, fromRaw(folder));
  const directory = locateGitDirectory(root);
  const where = { ...inStore(store, { root, index: path.join(directory, "index") }), timeoutMs: LIMITS.listingMs };
  const reflog = statIfPresent(`${directory}/logs/HEAD`) ?? statIfPresent(`${directory}/reftable/tables.list`);
  stamps.set(folder, stampOf(reflog));
  for (const file of await gitFields(["ls-files", "-z", "--modified", "--others", "--exclude-standard"], where)) {
    stamps.set(`${folder}/${file}`, stampOf(statIfPresent(locate(root, file))) || "deleted");
  }
}

async function findLfsFiles(store: Repo, files: RawPath[]): Promise<Set<RawPath>> {
  if (files.length === 0 || !statIfPresent(path.join(store.commonDirectory, "lfs"))) return new Set();
  const input = joinFields(files);
  const fields = await gitFields(["check-attr", "-z", "--stdin", "filter"], { cwd: store.root, input });
  return new Set(files.filter((_, at) => fields[at * 3 + 2] === "lfs"));
}

/** Sorts the files that differ into those to read and those to leave out. The same files get the same answer next time. */
async function sortFiles(store: Repo, files: RawPath[], status: TreeStatus): Promise<void> {
  if (files.length > LIMITS.files) refuseSize(store, `${LIMITS.files} new or changed files`);
  const [inspect, inLfs] = [makeInspector(store.root), await findLfsFiles(store, files)];
  const leaveOut = (file: RawPath): void => {
    status.stamps.set(file, stampOf(inspect(file)));
    status.unseen.push(file);
    status.dropped.push([file]);
  };
  const large: RawPath[] = [];
  const bytes = { small: 0, large: 0 };
  for (const file of files) {
    const stats = inspect(file);
    if (!isFileOrLink(stats)) status.dropped.push([file]);
    else if (stats.size > LIMIT_BYTES || inLfs.has(file)) leaveOut(file);
    else {
      (stats.size > LARGE_BYTES ? large : status.changed).push(file);
      bytes[stats.size > LARGE_BYTES ? "large" : "small"] += stats.size;
    }
    if (isDue()) await rest();
  }
  if (bytes.small > 5 * LIMIT_BYTES) refuseSize(store, `${5 * LIMIT_MB} MB of new or changed files`);
  if (bytes.large > LIMIT_BYTES) large.forEach(leaveOut);
  else status.changed.push(...large);
}

/** Follows the user's ignore rules. Git may refresh `index`. */
export async function readStatus(store: Repo, index: string): Promise<TreeStatus> {
  const where = withEnv(asUser(store), { GIT_INDEX_FILE: index, GIT_OPTIONAL_LOCKS: "1" });
  const args = [...SETTINGS.flatMap((setting) => ["-c", setting]), "status", "--porcelain", "-z", ...FLAGS];
  const lines = await gitFields(args, { ...where, timeoutMs: LIMITS.listingMs });
  const list = (code: RegExp): RawPath[] => lines.filter((line) => code.test(line)).map((line) => line.slice(3));
  const dropSlash = (entry: RawPath): RawPath => entry.replace(/\/$/, "");

  const untracked = list(/^\?/);
  const installed = new Set([
    ...findVirtualenvs(untracked),
    ...untracked.flatMap((file) => NODE_MODULES.exec(file)?.[0] ?? []),
  ]);
  const created = untracked.filter((file) => !isWithinAny(installed, file));
  const repositories = created.filter((entry) => entry.endsWith("/")).map(dropSlash);
  if (repositories.length > LIMITS.repositories) refuseSize(store, `${LIMITS.repositories} repositories inside it`);
  const unseen = [...list(/^!/).map(dropSlash), ...installed, ...repositories];
  const status: TreeStatus = { changed: [], dropped: [], unseen, stamps: new Map() };
  await sortFiles(store, [...list(/^.[A-Z]/), ...created.filter((entry) => !entry.endsWith("/"))], status);
  await Promise.all(repositories.map((folder) => stampRepository(store, folder, status.stamps)));
  return status;
}
