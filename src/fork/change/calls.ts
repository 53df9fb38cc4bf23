// The tool calls that may be writing files right now, in any session. Every chat passes through here, so it stays light.
import type { ToolStart } from "../../host/extension.ts";
import type { HostEvent } from "../../host/types.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import { lineageOf } from "../store/lineage.ts";
import { noteGap } from "./state.ts";

type CallID = { sessionID: string; callID?: string };

export interface WritingCall {
  call: ToolStart;
  /** The fork that it belongs to, or else its session. */
  author: string;
  endedAt?: number;
  /** Set for a plain fork's: other authors' calls that ran at the same time. */
  overlaps?: WritingCall[];
  /** Set for a plain fork's. */
  tracker?: CallTracker;
}

export interface CallTracker {
  /** The user has answered its ask, so it wrote nothing until now. */
  answered(isRejected: boolean): void;
  /** Records what it changed. Never rejects. */
  settle(): Promise<void>;
}

class WritingCalls {
  readonly open = new Map<string, WritingCall>();
}

const keyOf = ({ sessionID, callID }: CallID): string => `${sessionID} ${callID}`;

export async function beginCall(app: App, call: ToolStart): Promise<void> {
  if (call.effect === "none") return;
  const { fork } = await lineageOf(app, call.sessionID);
  if (fork?.worktree) return;
  const { open } = app.registry.part(WritingCalls);
  const author = fork?.id ?? call.sessionID;
  const others = [...open.values()].filter((other) => other.author !== author);
  const isTracked = fork !== undefined && KINDS[fork.kind].tracksChanges;
  const begun: WritingCall = { call, author, overlaps: isTracked ? others : undefined };
  for (const other of others) other.overlaps?.push(begun);
  open.set(keyOf(call), begun);
  if (isTracked) begun.tracker = await track(app, begun).catch((error: unknown) => noteGap(app, author, error));
}

/** A command that only reads loads no git code. */
async function track(app: App, writing: WritingCall): Promise<CallTracker | undefined> {
  const { named, isOpen } = (await import("./targets.ts")).findTargets(writing.call);
  return isOpen || named.length > 0 ? (await import("./track.ts")).trackCall(app, writing) : undefined;
}

export function noteAnswer({ registry }: App, answer: Extract<HostEvent, { type: "answered" }>): void {
  registry.part(WritingCalls).open.get(keyOf(answer))?.tracker?.answered(answer.rejected);
}

async function close({ open }: WritingCalls, key: string): Promise<void> {
  const call = open.get(key);
  if (!call) return;
  call.endedAt ??= Date.now();
  // It stays listed meanwhile: what another writes until the files are compared is seen too.
  await call.tracker?.settle();
  open.delete(key);
  call.overlaps = undefined;
}

export function endCall({ registry }: App, id: CallID): Promise<void> {
  return close(registry.part(WritingCalls), keyOf(id));
}

/** For a fork that was stopped in the middle of a call. */
export async function endCallsOf({ registry }: App, forkID: string): Promise<void> {
  const calls = registry.part(WritingCalls);
  await Promise.all([...calls.open].map(([key, { author }]) => author === forkID && close(calls, key)));
}
