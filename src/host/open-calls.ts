// Neither host has a hook for every way in which a tool call can end, so the adapters report each sign of an end here.
import { messageOf } from "../util/errors.ts";
import type { ToolStart } from "./extension.ts";
import type { Adapter } from "./state.ts";

interface OpenCall {
  /** The host's. The calls that a script makes all have the id of the script's own call. */
  id: string;
  tool: string;
  finish(): Promise<void>;
  ending?: Promise<void>;
}

const end = (call: OpenCall): Promise<void> => (call.ending ??= call.finish());

/** Pairs each `beforeTool` with one `afterTool`. */
export class OpenCalls {
  private readonly sessions = new Map<string, Set<OpenCall>>();
  private nested = 0;

  /** Rejects if the plugin refuses the call. */
  async begin({ host, extension }: Adapter, tool: string, start: ToolStart): Promise<void> {
    const { sessionID, callID: id } = start;
    const calls = this.sessions.get(sessionID) ?? new Set<OpenCall>();
    if ([...calls].some((call) => call.id === id && !call.ending)) start.callID = `${id}#${++this.nested}`;
    const before = Promise.all([...calls].map(({ ending }) => ending)).then(() => extension.beforeTool(start));
    const finish = async (): Promise<void> => {
      await before.catch(() => {});
      await Promise.try(() => extension.afterTool?.({ sessionID, callID: start.callID })).catch((error: unknown) =>
        host.notify({ level: "error", message: messageOf(error) }),
      );
      calls.delete(call);
      if (calls.size === 0) this.sessions.delete(sessionID);
    };
    const call: OpenCall = { id, tool, finish };
    this.sessions.set(sessionID, calls.add(call));
    await before.catch(async (error: unknown) => {
      await end(call);
      throw error;
    });
  }

  /** With no `id`, ends all of the session's calls. A script's calls end with the script. Never rejects. */
  async end(sessionID: string, id?: string, tool?: string): Promise<void> {
    const calls = [...(this.sessions.get(sessionID) ?? [])].filter((call) => (id ?? call.id) === call.id);
    if (!tool || tool === calls[0]?.tool) await Promise.all(calls.map(end));
  }
}
