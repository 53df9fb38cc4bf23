// The user's tree as a round finds it, and what changes in it while the round runs.
import fs from "node:fs";
import path from "node:path";
import type { App } from "../fork/app.ts";
import { mayReadIn } from "../fork/change/permissions.ts";
import type { Caller } from "../host/types.ts";
import { dataDirectory } from "../util/paths.ts";
import { tryOr } from "../util/try-or.ts";
import { DAY_MS, fromRaw, locate, type RawPath, removeOlderThan, removeTree, toRaw } from "../workspace/files.ts";
import { editIndex, readEntries } from "../workspace/git/objects.ts";
import { runGit } from "../workspace/git/run.ts";
import { inStore } from "../workspace/git/store.ts";
import { listChangesSince, type Repo, type Snapshot, snapshot } from "../workspace/index.ts";
import { listIgnoredFiles } from "../workspace/pool/copies/extras.ts";
import type { RunningRace } from "./running.ts";

const KEPT_MS = 90 * DAY_MS;
const FILES_NAMED = 30;
/** For the files that no snapshot holds. */
const MAX_FILE_BYTES = 2 ** 20;
const MAX_FILES = 200;

type Content = [RawPath, Buffer];

/** An attempt can show any commit in its worktree, so files that the chat may not read stay out of them. */
function protectionFor(app: App, repo: Repo, { rules }: Caller): { isProtected(file: string): boolean } {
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
async function readUnsaved({ repo, setup }: RunningRace): Promise<Content[]> {
  const files = [...setup.withheld.map(toRaw), ...(await listIgnoredFiles(repo))].slice(0, MAX_FILES);
  return files.map((file) => [file, readSmallFile(repo.root, file)]).filter((one): one is Content => !!one[1]);
}

/** A folder of plain files, so that having one back takes neither our store nor a race that still exists. */
async function saveEarlier(
  { repo, id }: RunningRace,
  since: string,
  changed: Set<string>,
  unsaved: Content[],
): Promise<string | undefined> {
  const entries = [...(await readEntries(repo, since))].filter(([file]) => changed.has(fromRaw(file)));
  if (entries.length + unsaved.length === 0) return undefined;
  const parent = path.join(dataDirectory(), "earlier");
  fs.mkdirSync(parent, { recursive: true, mode: 0o700 });
  await removeOlderThan(parent, KEPT_MS);
  const root = fs.mkdtempSync(path.join(parent, `${id}-`));
  const where = inStore(repo, { root, index: `${root}.index` });
  await editIndex(repo, where, entries);
  await runGit(["checkout-index", "--all"], where);
  await removeTree(`${root}.index`);
  for (const [file, content] of unsaved) {
    fs.mkdirSync(locate(root, path.posix.dirname(file)), { recursive: true });
    fs.writeFileSync(locate(root, file), content, { mode: 0o600 });
  }
  return root;
}

/** Notes in the record what changes in the user's tree while `play` runs. In the sandbox no attempt can change it. */
export async function watchUserTree(
  running: RunningRace,
  play: (running: RunningRace) => Promise<void>,
): Promise<void> {
  const { app, repo, caller } = running;
  const { snapshot: since, commands } = running.setup;
  const sandboxed = commands.sandbox;
  const unsaved = sandboxed ? [] : await readUnsaved(running);
  const noteChange = async (): Promise<void> => {
    const overwritten = unsaved.filter(([file, content]) => !readSmallFile(repo.root, file)?.equals(content));
    const listed = await listChangesSince(repo, since, protectionFor(app, repo, caller));
    const changed = new Set([...listed, ...overwritten.map(([file]) => fromRaw(file))]);
    if (changed.size === 0) return;
    const earlier = sandboxed ? undefined : await saveEarlier(running, since, changed, overwritten);
    const change = { files: [...changed].slice(0, FILES_NAMED), count: changed.size, sandboxed, earlier };
    await running.set({ treeChanges: [...(running.race.treeChanges ?? []), change] });
  };
  // The first failure is the one to report.
  await play(running).then(noteChange, (error: unknown) => noteChange().finally(() => Promise.reject(error)));
}
