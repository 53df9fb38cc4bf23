import { messageOf } from "../../util/errors.ts";
import type { App } from "../app.ts";
import type { Fork } from "../store/record.ts";
import { endCallsOf } from "./calls.ts";
import { append, hasJournal } from "./journal.ts";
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

/** Only for a fork at rest. After a crash this tells what it had changed, which its next result then lists too. */
export async function listUnreported(app: App, forkID: string): Promise<OwnChanges> {
  return hasJournal(forkID) ? (await import("./save.ts")).summarizeJournal(app, forkID) : { paths: [] };
}

/** For a fork's next message. A change that cannot be read is no reason to refuse that. */
export async function tellOfEditsSince(app: App, { session: { id }, record }: Fork): Promise<string[]> {
  if (record.worktree || !(record.hasChanged || hasJournal(id))) return [];
  return (await import("./since.ts")).describeEditsSince(app, id).catch(() => []);
}

/** At the end of a run, once its tools have been stopped. It never rejects, and loads nothing for a fork that only read. */
export async function finishChanges(app: App, forkID: string): Promise<OwnChanges> {
  const { gaps } = app.registry.part(Changes);
  try {
    await endCallsOf(app, forkID);
    const changes = await listUnreported(app, forkID);
    if (hasJournal(forkID)) {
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
