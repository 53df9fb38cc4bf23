// A worktree has an instance of its own, which starts from the config as it is now. It may have no tool that its chat
// has not, such as those of an MCP server that the user has switched off.
import type { Config } from "@opencode-ai/sdk/v2/client";
import { findChatDirectory } from "../history.ts";
import { type Connection, unwrap } from "./api.ts";
import type { Adapter } from "./state.ts";

async function connectedIn(connection: Connection, directory: string): Promise<string[]> {
  const servers = await unwrap((await connection()).mcp.status({ directory }));
  return Object.keys(servers).filter((name) => servers[name]?.status === "connected");
}

/** Call it in the chat's instance, before the worktree's starts. */
export async function lendTools({ connection, host, state }: Adapter, directory: string): Promise<void> {
  if (directory !== host.directory) state.servers.set(directory, await connectedIn(connection, host.directory));
}

/** Keeps the other servers from starting at all. */
export function limitServers({ host, state }: Adapter, config: Config): void {
  const on = state.servers.get(host.directory);
  if (!on || !config.mcp) return;
  const servers = Object.entries(config.mcp);
  config.mcp = Object.fromEntries(servers.map(([name, server]) => [name, { ...server, enabled: on.includes(name) }]));
}

/** In a worktree's instance, which serves many chats in turn. Returns the other tools that the session may not have. */
export async function matchChatTools({ connection, host }: Adapter, sessionID: string): Promise<string[]> {
  const directory = await findChatDirectory(host, sessionID);
  if (!directory) return [];
  const { mcp, tool } = await connection();
  const [on, servers, theirs, ours] = await Promise.all([
    connectedIn(connection, directory),
    unwrap(mcp.status()),
    unwrap(tool.ids({ directory })),
    unwrap(tool.ids()),
  ]);
  for (const [name, { status }] of Object.entries(servers)) {
    if (status === "connected" && !on.includes(name)) await unwrap(mcp.disconnect({ name }));
    if (status === "disabled" && on.includes(name)) await unwrap(mcp.connect({ name }));
  }
  return ours.filter((id) => !theirs.includes(id));
}
