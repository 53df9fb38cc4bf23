// A worktree has an instance of its own, which starts from the config as it is now. It may have no tool that its chat
// has not, such as those of an MCP server that the user has switched off.
import { findChatDirectory } from "../history.ts";
import { withheld } from "../refusals.ts";
import type { Context } from "./api.ts";
import type { Adapter } from "./state.ts";

/** The host's own, which it adds to each request and does not list. */
const CODE_MODE = "execute";
const LISTING_TIMEOUT_MS = 2000;

const listIds = async ({ tool }: Context): Promise<string> => String((await tool.list()).map(({ id }) => id).sort());

/** Those of the chat's servers and of the worktree's that are not on in the chat. */
async function serversOff(chat: Context, worktree = chat): Promise<string[]> {
  const [theirs, ours] = await Promise.all([chat.mcp.list(), worktree.mcp.list()]);
  const on = theirs.data.filter(({ status }) => ["connected", "pending"].includes(status.status));
  return ours.data.map(({ name }) => name).filter((name) => !on.some((server) => server.name === name));
}

/** Call it in the chat's instance, before the worktree's starts, so that those servers do not start at all. */
export async function lendTools({ context, state }: Adapter, directory: string): Promise<void> {
  if (!state.instances.has(directory)) state.serversOff.set(directory, await serversOff(context));
}

/** For a worktree's instance, which serves many chats in turn. */
export async function limitTools({ context, host, state }: Adapter): Promise<void> {
  async function chatOf(sessionID: string): Promise<Context | undefined> {
    return state.instances.get((await findChatDirectory(host, sessionID)) ?? "")?.context;
  }
  async function findMissing(sessionID: string, tools: string[]): Promise<string[]> {
    const theirs = await (await chatOf(sessionID))?.tool.list();
    return tools.filter((tool) => theirs && tool !== CODE_MODE && !theirs.some(({ id }) => id === tool));
  }

  // The host adds a server from the config only if none of that name is set.
  await context.mcp.transform((editor) => {
    for (const name of state.serversOff.get(host.directory) ?? [])
      editor.set(name, { type: "local", command: [], disabled: true });
  });
  let awaited: string | undefined;
  await context.session.hook("prompt", async ({ sessionID }) => {
    const chat = await chatOf(sessionID);
    const off = chat ? await serversOff(chat, context) : [];
    if (!Bun.deepEquals(off, state.serversOff.get(host.directory) ?? [])) {
      state.serversOff.set(host.directory, off);
      await context.mcp.reload();
    }
    // The host lists a server's tools a moment after it has started or stopped. Some lists never agree: wait once for each.
    const wanted = chat && (await listIds(chat));
    if (!wanted || wanted === awaited) return;
    const deadline = Date.now() + LISTING_TIMEOUT_MS;
    while (Date.now() < deadline && (await listIds(context)) !== wanted) await Bun.sleep(25);
    awaited = wanted;
  });
  await context.session.hook("context", async ({ sessionID, tools }) => {
    for (const tool of await findMissing(sessionID, Object.keys(tools))) delete tools[tool];
  });
  await context.tool.hook("execute.before", async ({ sessionID, tool }) => {
    const isListed = (await context.tool.list()).some(({ id }) => id === tool);
    if (isListed && (await findMissing(sessionID, [tool])).length > 0) throw withheld(tool);
  });
}
