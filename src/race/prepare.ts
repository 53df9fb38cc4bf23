// A typed command is a few seconds' notice: folders are filled and OpenCode starts in them while the agent writes its call.
import { chooseSandbox } from "../environment/index.ts";
import type { App } from "../fork/app.ts";
import { processWide } from "../util/shared.ts";
import { openRepo } from "../workspace/index.ts";
import { prepareSlots } from "../workspace/pool/prepare.ts";
import { snapshotFor } from "./ground.ts";
import { releaseWhenIdle } from "./instances.ts";

/** After this long the call is not coming. */
const PATIENCE_MS = 5 * 60_000;

type Release = () => Promise<void>;

const prepared = processWide("prepared", () => new Map<string, { release: Promise<Release>; timer: NodeJS.Timeout }>());

async function prepare(app: App, sessionID: string, count: number, tested: boolean): Promise<Release> {
  const { host, options } = app;
  const [repo, caller] = await Promise.all([
    openRepo(host.directory),
    host.caller(sessionID),
    chooseSandbox(options.race.sandbox),
  ]);
  const { commit, withheld } = await snapshotFor(app, repo, caller);
  const { directories, release } = await prepareSlots(
    repo,
    commit,
    Math.min(count, options.race.maxConcurrent),
    withheld,
    Number(tested),
  );
  for (const directory of directories) releaseWhenIdle(app, directory);
  await Promise.allSettled(directories.map((directory) => host.warm(directory)));
  return release;
}

export function prepareAhead(app: App, sessionID: string, count: number, tested: boolean): void {
  releasePrepared(sessionID);
  // Whatever fails here fails again, and is reported, when the call comes.
  const release = prepare(app, sessionID, count, tested).catch((): Release => async () => {});
  prepared.set(sessionID, { release, timer: setTimeout(releasePrepared, PATIENCE_MS, sessionID).unref() });
}

export function releasePrepared(sessionID: string): void {
  const { release, timer } = prepared.get(sessionID) ?? {};
  prepared.delete(sessionID);
  clearTimeout(timer);
  // A folder that cannot be given back now is swept later.
  release?.then((run) => run()).catch(() => {});
}
