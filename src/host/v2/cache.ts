// Makes the requests of forks that start together begin alike. The host already gives them their parent's cache key.
import type { SessionContext } from "@opencode/plugin/promise/session";
import { asInParent, type CacheGroup } from "../cache-group.ts";
import { type ModelMessage, withContent } from "./live-context.ts";

/** A model message keeps only the id of the synthetic message that it came from. This one sorts before all others. */
export const sharedMessageID = (sessionID: string): string => `msg_000000000000${sessionID.slice("ses_".length)}`;

function withBreakpoint(message: ModelMessage): ModelMessage {
  const content = message.content.map((part) =>
    part.type === "text" ? { ...part, cache: { type: "ephemeral" } } : part,
  );
  return withContent(message, content as ModelMessage["content"]);
}

/** Call it before the inherited messages go in. */
export function shareOpening(request: SessionContext, ownRoot: string, group: CacheGroup | undefined): void {
  if (group) request.system = request.system.map((part) => ({ ...part, text: asInParent(part.text, ownRoot, group) }));
  const shared = request.messages.find(({ id }) => id === sharedMessageID(request.sessionID));
  if (!shared) return;
  // A session that was moved begins with a note that names its own folder.
  const rest = request.messages.filter((message) => message !== shared);
  // A request may have four breakpoints, and later steps need the fourth at their end.
  const isFirst = !rest.some(({ role }) => role === "assistant");
  request.messages = [isFirst ? withBreakpoint(shared) : shared, ...rest];
}
