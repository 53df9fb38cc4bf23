// A worktree has an instance of its own, which starts from the config as it is now. It may have no tool that its chat
// has not, such as those of an MCP server that the user has switched off.
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import { dataDirectory, isInside } from "../../util/paths.ts";
import { findChatDirectory } from "../history.ts";
import { notLoaded, withheld } from "../refusals.ts";
import type { Context } from "./api.ts";
import type { Adapter } from "./state.ts";

/** The host's own, which it adds to each request and does not list. */
const CODE_MODE = "execute";
const LISTING_TIMEOUT_MS = 2000;
const LOAD_TIMEOUT_MS = 10_000;

const listIds = async ({ tool }: Context): Promise<string> => String((await tool.list()).map(({ id }) => id).sort());

/** Those of the chat's servers and of the worktree's that are not on in the chat. */
async function serversOff(chat: Context, worktree = chat): Promise<string[]> {
  const [theirs, ours] = await Promise.all([chat.mcp.list(), worktree.mcp.list()]);
  const on = theirs.data.filter(({ status }) => ["connected", "pending"].includes(status.status));
  return ours.data.map(({ name }) => name).filter((name) => !on.some((server) => server.name === name));
}

/** Call it in the chat's instance, before the worktree's starts, so that the servers that are off do not start at all. */
async function prepareInstance({ context, state }: Adapter, directory: string): Promise<void> {
  if (!state.instances.has(directory)) state.serversOff.set(directory, await serversOff(context));
  if (!isInside(dataDirectory(), directory)) return;
  // Git keeps an attempt's work already. A plugin cannot set config, but the host reads it from every folder above.
  const config = `${JSON.stringify({ snapshots: false })}\n`;
  await writeFile(path.join(dataDirectory(), "opencode.json"), config, { flag: "wx" }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
}

/** The one call of a plugin's that takes another directory. The host then loads that directory's plugins by itself. */
export async function warmUp(adapter: Adapter, directory: string): Promise<void> {
  const { context, state } = adapter;
  if (state.instances.has(directory)) return;
  await prepareInstance(adapter, directory);
  await context.agent.list({ location: { directory } });
  await state.until(() => state.instances.has(directory), LOAD_TIMEOUT_MS);
}

/** A child is always created in its parent's directory. */
export async function moveTo(adapter: Adapter, sessionID: string, directory: string): Promise<void> {
  const { context, state } = adapter;
  const { session } = context;
  await prepareInstance(adapter, directory);
  await session.move({ sessionID, directory });
  await session.wait({ sessionID });
  if ((await session.get({ sessionID })).location.directory !== directory)
    throw new Refusal(`OpenCode did not move the session to ${directory}.`, "failed");
  // Looking for a command, even one that is not there, waits until the directory's plugins have loaded.
  if (!state.instances.has(directory)) await session.command({ sessionID, name: "", text: "" }).catch(() => {});
  if (!state.instances.has(directory)) throw notLoaded(directory);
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
