// The user's tree as a round finds it, and what changes in it while the round runs.

import fs from "node:fs";
import path from "node:path";
import type { App } from "../fork/app.ts";
import { mayReadIn } from "../fork/change/permissions.ts";
import type { Caller } from "../host/types.ts";
import { dataDirectory } from "../util/paths.ts";
import { tryOr } from "../util/try-or.ts";
import { fromRaw, locate, type RawPath, removeTree, statIfPresent, toRaw } from "../workspace/files.ts";
import { readEntries } from "../workspace/git/objects.ts";
import { joinFields, runGit } from "../workspace/git/run.ts";
import { inStore } from "../workspace/git/store.ts";
import { listChangesSince, type Repo, type Snapshot, snapshot } from "../workspace/index.ts";
import { listIgnoredFiles } from "../workspace/pool/copies/extras.ts";
import type { RunningRace } from "./running.ts";

const KEPT_MS = 90 * 86_400_000;
/** For the files that no snapshot holds. */
const MAX_FILE_BYTES = 2 ** 20;
const MAX_FILES = 200;

export interface TreeChange {
  files: string[];
  /** If so, no attempt made the change. */
  sandboxed: boolean;
  /** A folder that has, under the same paths, those of the files that were there before. It outlives the race. */
  earlier?: string;
}

/** An attempt can show any commit in its worktree, so files that the chat may not read stay out of them. */
export function protectionFor(app: App, repo: Repo, { rules }: Caller): { isProtected(file: string): boolean } {
  const mayRead = mayReadIn(app, repo, rules);
  return { isProtected: (file) => !mayRead(file) };
}

export function snapshotFor(app: App, repo: Repo, caller: Caller): Promise<Snapshot> {
  return snapshot(repo, protectionFor(app, repo, caller));
}

function readSmallFile(root: string, file: RawPath): Buffer | undefined {
  const stats = tryOr(undefined, () => fs.lstatSync(locate(root, file)));
  const isSmall = stats?.isFile() && stats.size <= MAX_FILE_BYTES;
  return isSmall ? tryOr(undefined, () => fs.readFileSync(locate(root, file))) : undefined;
}

/** Protected and ignored files, such as `.env`, are in no snapshot. */
async function readUnsaved({ repo, setup }: RunningRace): Promise<[RawPath, Buffer][]> {
  const files = [...setup.withheld.map(toRaw), ...(await listIgnoredFiles(repo))].slice(0, MAX_FILES);
  return files.flatMap((file): [RawPath, Buffer][] => {
    const content = readSmallFile(repo.root, file);
    return content ? [[file, content]] : [];
  });
}

async function makeEarlierFolder(raceId: string): Promise<string> {
  const parent = path.join(dataDirectory(), "earlier");
  fs.mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const old of fs.readdirSync(parent).map((name) => path.join(parent, name)))
    if (Date.now() - (statIfPresent(old)?.mtimeMs ?? 0) > KEPT_MS) await removeTree(old);
  return fs.mkdtempSync(path.join(parent, `${raceId}-`));
}

/** As plain files, so that having one back takes neither our store nor a race that still exists. */
async function saveEarlier(
  { repo, id }: RunningRace,
  since: string,
  changed: Set<string>,
  unsaved: [RawPath, Buffer][],
): Promise<string | undefined> {
  const entries = [...(await readEntries(repo, since))].filter(([file]) => changed.has(fromRaw(file)));
  if (entries.length + unsaved.length === 0) return undefined;
  const root = await makeEarlierFolder(id);
  const where = inStore(repo, { root, index: `${root}.index` });
  const input = joinFields(entries.map(([file, { mode, id }]) => `${mode} ${id}\t${file}`));
  await runGit(["update-index", "-z", "--index-info"], { ...where, input });
  await runGit(["checkout-index", "--all"], where);
  await removeTree(`${root}.index`);
  for (const [file, content] of unsaved) {
    fs.mkdirSync(locate(root, path.posix.dirname(file)), { recursive: true });
    fs.writeFileSync(locate(root, file), content, { mode: 0o600 });
  }
  return root;
}

/** Call it before anything of a round runs, with the round's snapshot, and call its result when all has ended. */
export async function watchUserTree(
  running: RunningRace,
  since: string,
): Promise<() => Promise<TreeChange | undefined>> {
  const { app, repo, caller, setup } = running;
  const sandboxed = setup.commands.sandbox;
  const unsaved = sandboxed ? [] : await readUnsaved(running);
  return async () => {
    const overwritten = unsaved.filter(([file, content]) => !readSmallFile(repo.root, file)?.equals(content));
    const listed = await listChangesSince(repo, since, protectionFor(app, repo, caller));
    const changed = new Set([...listed, ...overwritten.map(([file]) => fromRaw(file))]);
    if (changed.size === 0) return undefined;
    const earlier = sandboxed ? undefined : await saveEarlier(running, since, changed, overwritten);
    return { files: [...changed], sandboxed, earlier };
  };
}
