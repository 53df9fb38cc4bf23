import type { SessionContext, SessionPrompt } from "@opencode/plugin/promise/session";
import { messageOf } from "../../util/errors.ts";
import { METADATA_KEY, markOn } from "../marks.ts";
import { asInput, toToolStart } from "../tool-calls.ts";
import type { SessionInfo } from "../types.ts";
import { toModelRef } from "./api.ts";
import { type Selection, selectionOf } from "./caller.ts";
import { keepHistory } from "./history.ts";
import { prependInherited } from "./inherit.ts";
import { addInstructions, catchPreview, foldMessages, rememberRequest } from "./live-context.ts";
import { TOOLS } from "./messages.ts";
import { carryNotes, postNotes } from "./posts.ts";
import type { Adapter } from "./state.ts";

/** Only a fork's guards go by what is selected, so an earlier answer will do. */
async function selectionOfChat(
  { context, state: { defaults } }: Adapter,
  { agent, model }: SessionInfo,
): Promise<Selection | undefined> {
  if (agent && model) return { agent, model };
  // A chat with no model has no turn to guard, and the host has its own words for that.
  const usual = defaults.get(context) ?? (await selectionOf(context, { agent, model }).catch(() => undefined));
  if (usual && !agent && !model) defaults.set(context, usual);
  return usual && { agent: agent ?? usual.agent, model: model ?? usual.model };
}

async function preparePrompt(adapter: Adapter, prompt: SessionPrompt): Promise<void> {
  const { context, host, extension, state } = adapter;
  const { sessionID } = prompt;
  const session = await host.session(sessionID);
  if (!session) return;
  if (!session.parentID) state.chats.set(sessionID, true);
  const selection = await (session.parentID ? selectionOf(context, session) : selectionOfChat(adapter, session));
  if (!selection) return;
  state.incoming.set(sessionID, prompt.messageID);
  state.models.set(sessionID, selection.model);
  const { hidden = [], ...mark } = markOn(prompt);
  if (prompt.metadata?.[METADATA_KEY]) prompt.metadata[METADATA_KEY] = mark;
  const texts = [...(await extension.beforePrompt({ sessionID, ...selection, text: prompt.prompt.text })), ...hidden];
  // The chat says that it is busy only once the message is stored.
  if (!state.busy.has(sessionID)) state.holdPosts(sessionID);
  if (session.revertedFrom) {
    // This message makes the undo final, which empties the inbox.
    const preface = [...(await carryNotes(adapter, sessionID)), ...texts].join("\n\n");
    if (preface) prompt.metadata = { ...prompt.metadata, [METADATA_KEY]: { ...mark, preface } };
    return;
  }
  await postNotes(adapter, sessionID);
  // It waits in the inbox, and goes out just ahead of the prompt.
  if (texts.length > 0) await context.session.synthetic({ sessionID, text: texts.join("\n\n"), resume: false });
}

/** Returns whether the session is a child, as every fork is. */
async function prepareRequest(adapter: Adapter, request: SessionContext): Promise<boolean> {
  addInstructions(request);
  const { host, state } = adapter;
  const session = state.chats.has(request.sessionID) ? undefined : await host.session(request.sessionID);
  if (!session?.parentID) {
    request.messages = await foldMessages(adapter, request.sessionID, request.messages);
    return false;
  }
  // The last step's cost, or a compaction, may not have been heard of yet.
  await adapter.ui.catchUp();
  await prependInherited(adapter, session, request);
  return true;
}

/** A failure here must not stop the user's compaction. The transcript will say what it lacks. */
export function keepHistoryOrWarn({ context, host }: Adapter, sessionID: string): Promise<void> {
  return keepHistory(context, sessionID).catch((error: unknown) =>
    host.notify({ level: "warning", message: `History from before this compaction was not kept: ${messageOf(error)}` }),
  );
}

export async function registerHooks(adapter: Adapter): Promise<void> {
  const { context, host, extension, state } = adapter;
  await context.session.hook("prompt", (prompt) => preparePrompt(adapter, prompt));
  await context.session.hook("context", async (request) => {
    state.models.set(request.sessionID, toModelRef(request.model));
    if (await prepareRequest(adapter, request)) await extension.beforeStep(request.sessionID);
    rememberRequest(state, request);
  });
  await context.session.hook("compaction", async (request) => {
    await keepHistoryOrWarn(adapter, request.sessionID);
    await prepareRequest(adapter, request);
  });
  await context.session.hook("generate", (request) => catchPreview(state, request));
  if (extension.isAttemptFolder) {
    await (await import("./worktree-tools.ts")).limitTools(adapter);
    await context.shell.hook("create.before", (shell) => {
      shell.shell = extension.wrapShell?.(shell.shell) ?? shell.shell;
    });
  }
  await context.tool.hook("execute.before", (call) => {
    const { sessionID, tool } = call;
    const input = asInput(call.input);
    if (input === call.input) call.input = { ...input };
    const ids = { sessionID, callID: `${call.messageID}/${call.id}` };
    return state.calls.begin(adapter, tool, toToolStart(TOOLS, host.directory, ids, tool, asInput(call.input)));
  });
  await context.tool.hook("execute.after", (call) =>
    state.calls.end(call.sessionID, `${call.messageID}/${call.id}`, call.tool),
  );
}
