import { messageOf } from "../../util/errors.ts";
import type { App } from "../app.ts";
import { endCallsOf } from "./calls.ts";
import { append, type End, listEndsSince, readJournal } from "./journal.ts";
import { Changes } from "./state.ts";

/** What a fork changed since its parent last heard of it. Paths start at the top of the tree. */
export interface OwnChanges {
  /** By the fork and its subagents. */
  paths: string[];
  /** Changed during one of its commands, while someone else could write too. */
  unknown?: string[];
  /** Those of `paths` that an undo cannot take back. */
  unkept?: string[];
  /** Why some may be missing. */
  incomplete?: string;
}

/** The result goes to the parent first. */
const SAVE_DELAY_MS = 500;

const sorted = (names: string[]): string[] => [...new Set(names)].sort();

/** A file that the fork itself put back as it was has not changed. */
function summarize(ends: End[]): Required<Omit<OwnChanges, "incomplete">> {
  const edits = ends.flatMap(({ edits, unknown }) => {
    const doubted = new Set(unknown);
    return edits.map((edit) => ({ ...edit, isOwn: !doubted.has(edit.path) }));
  });
  const changed = [...Map.groupBy(edits, ({ path }) => path).values()]
    .filter((all) => JSON.stringify(all[0]?.before) !== JSON.stringify(all.at(-1)?.after))
    .flat();
  const pathsOf = (isOwn: boolean): string[] => changed.filter((edit) => edit.isOwn === isOwn).map(({ path }) => path);
  const unkept = sorted(ends.flatMap((end) => end.unkept));
  return { paths: sorted([...pathsOf(true), ...unkept]), unknown: sorted(pathsOf(false)), unkept };
}

/** Only for a fork at rest. After a crash this tells what it had changed, which its next result then lists too. */
export async function listUnreported(app: App, forkID: string): Promise<OwnChanges> {
  if (readJournal(forkID).length === 0) return { paths: [] };
  await (await import("./save.ts")).settleUnended(app, forkID);
  const ends = listEndsSince(readJournal(forkID), "reported");
  return { ...summarize(ends), incomplete: ends.find((end) => end.gap)?.gap };
}

/** At the end of a run, once its tools have been stopped. It never rejects, and loads nothing for a fork that only read. */
export async function finishChanges(app: App, forkID: string): Promise<OwnChanges> {
  const { gaps } = app.registry.part(Changes);
  try {
    await endCallsOf(app, forkID);
    const changes = await listUnreported(app, forkID);
    if (readJournal(forkID).length > 0) {
      append(forkID, { type: "reported" });
      // Until this succeeds the journal stays, and a diff or an undo tries again and names the cause.
      const save = (): Promise<void> =>
        import("./save.ts").then((one) => one.saveAndExpire(app, forkID)).catch(() => {});
      if (app.host.oneShot) await save();
      else setTimeout(save, SAVE_DELAY_MS).unref();
    }
    return { ...changes, incomplete: gaps.get(forkID) ?? changes.incomplete };
  } catch (error) {
    return { paths: [], incomplete: messageOf(error) };
  } finally {
    gaps.delete(forkID);
  }
}
