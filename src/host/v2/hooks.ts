import type { SessionContext, SessionPrompt } from "@opencode/plugin/promise/session";
import { METADATA_KEY, markOn } from "../marks.ts";
import { toModelRef } from "../sessions.ts";
import { asInput, toToolStart } from "../tool-calls.ts";
import type { SessionInfo } from "../types.ts";
import { type AgentAndModel, withDefaults } from "./caller.ts";
import { foldMessages } from "./folds.ts";
import { keepHistory } from "./history.ts";
import { findLink, prependInherited } from "./inherit.ts";
import { addInstructions, catchPreview, speakerOf } from "./live-context.ts";
import { TOOLS } from "./messages.ts";
import { carryNotes, postNotes } from "./posts.ts";
import type { Adapter } from "./state.ts";
import { limitTools } from "./worktrees.ts";

/** Only a fork's guards go by what is selected, so an earlier answer will do. */
async function choiceOfChat(adapter: Adapter, { agent, model }: SessionInfo): Promise<AgentAndModel | undefined> {
  if (agent && model) return { agent, model };
  // A chat with no model has no turn to guard, and the host has its own words for that.
  const usual = adapter.defaults ?? (await withDefaults(adapter.context, { agent, model }).catch(() => undefined));
  if (!agent && !model) adapter.defaults = usual;
  return usual && { agent: agent ?? usual.agent, model: model ?? usual.model };
}

async function preparePrompt(adapter: Adapter, prompt: SessionPrompt): Promise<void> {
  const { context, host, extension, state } = adapter;
  const { sessionID } = prompt;
  const session = await host.session(sessionID);
  if (!session) return;
  if (!session.parentID) state.links.set(sessionID, null);
  const choice = await (session.parentID ? withDefaults(context, session) : choiceOfChat(adapter, session));
  if (!choice) return;
  state.incoming.set(sessionID, prompt.messageID);
  state.models.set(sessionID, choice.model);
  const { hidden = [], ...mark } = markOn(prompt);
  if (prompt.metadata?.[METADATA_KEY]) prompt.metadata[METADATA_KEY] = mark;
  const texts = [...(await extension.beforePrompt({ sessionID, ...choice, text: prompt.prompt.text })), ...hidden];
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
  if (!(await findLink(adapter, request.sessionID))) {
    request.messages = await foldMessages(adapter, request.sessionID, request.messages);
    return false;
  }
  // The last step's cost, or a compaction, may not have been heard of yet.
  await adapter.ui.catchUp();
  await prependInherited(adapter, request);
  return true;
}

export async function registerHooks(adapter: Adapter): Promise<void> {
  const { context, host, extension, state } = adapter;
  await context.session.hook("prompt", (prompt) => preparePrompt(adapter, prompt));
  await context.session.hook("context", async (request) => {
    state.models.set(request.sessionID, toModelRef(request.model));
    if (await prepareRequest(adapter, request)) await extension.beforeStep(request.sessionID);
    state.sentMessages.set(request.sessionID, [...request.messages]);
    state.sentSystem.set(request.sessionID, { speaker: speakerOf(request), parts: [...request.system] });
  });
  await context.session.hook("compaction", async (request) => {
    await keepHistory(adapter, request.sessionID);
    await prepareRequest(adapter, request);
  });
  await context.session.hook("generate", (request) => catchPreview(state, request));
  if (extension.isWorktree) {
    await limitTools(adapter);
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
