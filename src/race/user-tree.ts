// The user's tree as a round finds it, and what changes in it while the round runs.
import fs from "node:fs";
import path from "node:path";
import type { App } from "../fork/app.ts";
import { mayReadIn } from "../fork/change/permissions.ts";
import { AGENT_WORKTREES } from "../host/project-files.ts";
import type { Caller } from "../host/types.ts";
import { dataDirectory } from "../util/paths.ts";
import { tryOr } from "../util/try-or.ts";
import {
  DAY_MS,
  fromRaw,
  locate,
  type RawPath,
  removeOlderThan,
  removeTree,
  stampOf,
  statIfPresent,
  toRaw,
} from "../workspace/files.ts";
import { editIndex, readEntries } from "../workspace/git/objects.ts";
import { gitFields, runGit } from "../workspace/git/run.ts";
import { inStore } from "../workspace/git/store.ts";
import { listChangesSince, type Repo, type Snapshot, snapshot } from "../workspace/index.ts";
import { listIgnoredFiles } from "../workspace/pool/copies/extras.ts";
import { listWorkingFiles } from "../workspace/tree/capture.ts";
import type { RunningRace } from "./running.ts";

const KEPT_MS = 90 * DAY_MS;
const FILES_NAMED = 30;
/** For the files that no snapshot holds. */
const MAX_FILE_BYTES = 2 ** 20;
const MAX_FILES = 200;

type Content = [RawPath, Buffer];
/** Without its content, a file can be named, but not had back. */
type Unsaved = { file: RawPath; stamp: string; content?: Buffer };

const stampFile = (root: string, file: RawPath): string => stampOf(statIfPresent(locate(root, file)));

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

/** What a snapshot passes over in the repository at `prefix`, each file with whether git lacks its text. */
async function listPassedOver(running: RunningRace, prefix: RawPath = ""): Promise<[RawPath, boolean][]> {
  const { app, repo, caller } = running;
  const where = { cwd: path.join(repo.root, fromRaw(prefix)) };
  const { files, untracked, gitlinks, nested } = await listWorkingFiles(repo, where);
  const edited = new Set(prefix ? await gitFields(["diff-files", "-z", "--name-only"], where) : []);
  const { isProtected } = protectionFor(app, repo, caller);
  const own = [...files]
    .filter((file) => prefix || isProtected(fromRaw(file)))
    .map((file): [RawPath, boolean] => [prefix + file, untracked.has(file) || edited.has(file)]);
  const inner = [...gitlinks.keys(), ...nested.filter((one) => !AGENT_WORKTREES.test(one))]
    .filter((folder) => statIfPresent(locate(repo.root, `${prefix}${folder}/.git`)))
    // One that git cannot read stops no race.
    .map((folder) => listPassedOver(running, `${prefix}${folder}/`).catch(() => []));
  return own.concat(...(await Promise.all(inner)));
}

/** Protected and ignored files, such as `.env`, and those of submodules, are in no snapshot. */
async function readUnsaved(running: RunningRace): Promise<Unsaved[]> {
  const { repo, setup } = running;
  const [ignored, others] = await Promise.all([listIgnoredFiles(repo), listPassedOver(running)]);
  const work = others.flatMap(([file, isWork]) => (isWork ? file : []));
  const onlyHere = new Set([...setup.withheld.map(toRaw), ...ignored, ...work]);
  return [...new Set([...onlyHere, ...others.map(([file]) => file)])].map((file, at) => ({
    file,
    stamp: stampFile(repo.root, file),
    content: at < Math.min(onlyHere.size, MAX_FILES) ? readSmallFile(repo.root, file) : undefined,
  }));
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
    const overwritten = unsaved.filter(({ file, stamp, content }) =>
      content ? !readSmallFile(repo.root, file)?.equals(content) : stampFile(repo.root, file) !== stamp,
    );
    const listed = await listChangesSince(repo, since, protectionFor(app, repo, caller));
    const changed = new Set([...listed, ...overwritten.map(({ file }) => fromRaw(file))]);
    if (changed.size === 0) return;
    const contents = overwritten.flatMap(({ file, content }): Content[] => (content ? [[file, content]] : []));
    const earlier = sandboxed ? undefined : await saveEarlier(running, since, changed, contents);
    const change = { files: [...changed].slice(0, FILES_NAMED), count: changed.size, sandboxed, earlier };
    await running.set({ treeChanges: [...(running.race.treeChanges ?? []), change] });
  };
  // The first failure is the one to report.
  await play(running).then(noteChange, (error: unknown) => noteChange().finally(() => Promise.reject(error)));
}
