import type { CommandInvocation } from "@opencode/plugin/promise/command";
import type { CommandSpec } from "../extension.ts";
import { runCommand } from "../invoke.ts";
import type { Attachment } from "../types.ts";
import { withMark } from "./api.ts";
import { forceAsk } from "./ask.ts";
import { isEditor } from "./clients.ts";
import { readVisible } from "./history.ts";
import type { Adapter } from "./state.ts";
import { classifyTurn } from "./turns.ts";

function toAttachment({ uri, name }: { uri: string; name?: string }): Attachment {
  const mime = /^data:([^;,]+)/.exec(uri)?.[1] ?? Bun.file(uri.replace(/^file:|[?#].*/g, "")).type.replace(/;.*/, "");
  return { url: uri, filename: name, mime };
}

/** Returns what the user is to read, if it starts no turn. */
async function execute(adapter: Adapter, spec: CommandSpec, typed: CommandInvocation): Promise<string | undefined> {
  const { sessionID, prompt, delivery } = typed;
  const input = { sessionID, text: prompt.text, attachments: (prompt.files ?? []).map(toAttachment) };
  const { result: turn, shown } = await adapter.ui.overhear(() => runCommand(adapter, spec, input));
  if (!turn) return shown.join("\n");
  const { text, flags } = turn;
  // A mention holds offsets into the text as it was. An `@agent` would send the model to that subagent instead.
  const files = prompt.files?.map(({ uri, name, description }) => ({ uri, name, description }));
  const skills = prompt.skills?.map(({ id }) => ({ id }));
  const metadata = withMark({ flags, instruction: flags.instruction });
  await adapter.context.session.prompt({ sessionID, text, files, skills, delivery, metadata });
  return undefined;
}

/** A plugin's server half can show nothing on 2.x. With no terminal half, only an error reaches the client. */
async function runForClient(adapter: Adapter, spec: CommandSpec, invocation: CommandInvocation): Promise<void> {
  const reply = await execute(adapter, spec, invocation);
  if (reply && !(await adapter.ui.isPresent())) throw new Error(reply);
}

/**
 * Of a command, the host passes nothing on to an editor but asks, and those only until it returns. So this waits for the
 * turn, and shows the answer as the title of an ask that decides nothing.
 */
async function runForEditor(adapter: Adapter, spec: CommandSpec, invocation: CommandInvocation): Promise<void> {
  const { context, host, state } = adapter;
  const { sessionID } = invocation;
  const awaitTurn = async (): Promise<string> => {
    await host.untilIdle(sessionID);
    const outcome = classifyTurn(await readVisible(context, sessionID));
    if (outcome.kind === "answered") return outcome.text;
    return outcome.failure === "aborted" ? "" : `/${spec.name} failed: ${outcome.cause}`;
  };
  state.begun.set(sessionID, Date.now());
  state.inCommand.add(sessionID);
  try {
    const answer = (await execute(adapter, spec, invocation)) ?? (await awaitTurn());
    if (answer) await forceAsk(adapter, { sessionID, action: answer, resources: [`/${spec.name}`] }).catch(() => {});
  } finally {
    state.inCommand.delete(sessionID);
  }
}

/** The host adds the user's own commands later, so one of the same name replaces ours. */
export async function registerCommands(adapter: Adapter): Promise<void> {
  const run = isEditor() ? runForEditor : runForClient;
  await adapter.context.command.transform((editor) => {
    for (const spec of adapter.extension.commands) {
      const { name, description } = spec;
      editor.add({ name, description, execute: (invocation) => run(adapter, spec, invocation) });
    }
  });
}
