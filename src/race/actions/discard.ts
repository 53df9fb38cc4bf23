// Giving room back: one race, or every folder that holds no work.
import type { App } from "../../fork/app.ts";
import { Refusal } from "../../util/errors.ts";
import { formatBytes, oneLine } from "../../util/text.ts";
import { discardRace, measureRaceBytes, openRepo, type Repo } from "../../workspace/index.ts";
import { cleanFolders, measureFolders } from "../../workspace/pool/disk.ts";
import { locate, surveyWorkspace, type Target } from "../find.ts";
import { releaseFolder } from "../instances.ts";
import { hasChanges } from "../record.ts";
import { type Actor, reportAction } from "./outcome.ts";

async function drop(app: App, repo: Repo, id: string, isWork: (number: number) => boolean): Promise<string> {
  const commits = await discardRace(repo, id, (root) => releaseFolder(app, repo, root));
  const named = Object.entries(commits).flatMap(([number, commit]) =>
    isWork(Number(number)) ? [`attempt ${number} ${commit.slice(0, 12)}`] : [],
  );
  return `Discarded ${id}.${named.length > 0 ? ` Until git prunes them, these commits still hold its work: ${named.join(", ")}.` : ""}`;
}

export async function discard(app: App, actor: Actor, target: Target): Promise<string> {
  const { id } = target;
  const { session } = actor.caller;
  if (!id) throw new Refusal("Give the race_id to discard.");
  const located = await locate(app, session.id, target).catch(async (error: unknown) => {
    const { damaged } = await surveyWorkspace(app, session.id);
    if (!damaged.some((race) => race.id === id)) throw error;
  });
  if (!located)
    return reportAction(app, actor, id, [await drop(app, await openRepo(app.host.directory), id, () => true)]);
  const { repo, race, attempt } = located;
  if (attempt !== undefined && race.attempts.length > 1)
    throw new Refusal(`Discarding drops every attempt of ${race.id}, not one. To do that, give its race_id alone.`);
  const dropped = await drop(app, repo, race.id, (number) =>
    race.attempts.some((one) => one.number === number && hasChanges(one)),
  );
  const applied =
    race.applies.length > 0 ? " The applied change stays in your files, and can no longer be undone from here." : "";
  return reportAction(app, actor, race.id, [dropped + applied]);
}

/** Undefined outside a git repository. */
export async function measureDisk({ host }: App): Promise<{ bytes: number; freeable: number } | undefined> {
  const repo = await openRepo(host.directory).catch(() => undefined);
  if (!repo) return undefined;
  const [{ bytes, idleBytes }, stored] = await Promise.all([measureFolders(repo), measureRaceBytes(repo)]);
  return { bytes: bytes + stored, freeable: idleBytes };
}

export async function cleanUp(app: App): Promise<string> {
  const repo = await openRepo(app.host.directory);
  const { freedBytes, kept } = await cleanFolders(repo, (root) => releaseFolder(app, repo, root));
  const lines = kept.slice(0, 10).map(({ root, reason }) => oneLine(`Kept ${root}: ${reason}`, 400));
  return [`Freed ${formatBytes(freedBytes)}. Every race can still be reviewed and applied.`, ...lines].join("\n");
}
