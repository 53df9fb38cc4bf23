import type { SessionInfo } from "../../host/types.ts";
import type { App } from "../app.ts";
import type { ForkRecord } from "./record.ts";

export type Ancestor = Pick<ForkRecord, "kind" | "source" | "worktree" | "readOnly"> & { id: string };

/** The facts about a session that never change. They come from stored data, so they hold after a restart. */
export interface Lineage {
  depth: number;
  parentID?: string;
  /** The fork that this session is, or descends from. */
  fork?: Ancestor;
  /** Set on a chat that a handoff opened. */
  handoff?: Ancestor;
  /** Why the record of the fork that it is, or descends from, cannot be read. */
  unreadable?: string;
}

function toAncestor(id: string, { kind, source, worktree, readOnly }: ForkRecord): Ancestor {
  return { id, kind, source, worktree, readOnly };
}

/** `inHand` saves asking the host for the session. */
export async function lineageOf(app: App, sessionID: string, inHand?: SessionInfo): Promise<Lineage> {
  const known = app.registry.lineages;
  const cached = known.get(sessionID);
  if (cached) return cached;
  const session = inHand ?? (await app.host.session(sessionID));
  if (!session) return { depth: 0 };
  const { parentID } = session;
  const above = parentID ? await lineageOf(app, parentID) : undefined;
  const records = session.stored ? await import("./record.ts") : undefined;
  const record = records?.readRecord(session);
  const origin = record && toAncestor(sessionID, record);
  const lineage: Lineage = {
    depth: above ? above.depth + 1 : 0,
    parentID,
    fork: above && (above.fork ?? origin),
    handoff: above ? undefined : origin,
    unreadable: above?.unreadable ?? (record ? undefined : records?.findUnreadable(session)),
  };
  known.set(sessionID, lineage);
  return lineage;
}
