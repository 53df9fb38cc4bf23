import type { CommandInvocation } from "@opencode/plugin/promise/command";
import { vetAttachments } from "../attachments.ts";
import type { CommandSpec } from "../extension.ts";
import type { Attachment } from "../types.ts";
import { withMark } from "./api.ts";
import type { Adapter } from "./hooks.ts";
import { state } from "./state.ts";

function toAttachment({ uri, name }: { uri: string; name?: string }): Attachment {
  const mime = /^data:([^;,]+)/.exec(uri)?.[1] ?? Bun.file(uri.replace(/^file:|[?#].*/g, "")).type.replace(/;.*/, "");
  return { url: uri, filename: name, mime };
}

async function runCommand(
  { context, host, ui }: Adapter,
  spec: CommandSpec,
  invocation: CommandInvocation,
): Promise<void> {
  const { sessionID, prompt, delivery } = invocation;
  const given = (prompt.files ?? []).map(toAttachment);
  const attachments = given.length > 0 ? await vetAttachments(host, (await host.caller(sessionID)).rules, given) : [];
  const { result: turn, shown } = await ui.overhear(() =>
    spec.execute({ sessionID, text: prompt.text, attachments, busy: state.busy.has(sessionID) }),
  );
  // A plugin's server half can show nothing on 2.x. With no terminal half, only an error reaches the client.
  if (!turn && shown.length > 0 && !(await ui.isPresent())) throw new Error(shown.join("\n"));
  if (!turn) return;
  const { text, flags } = turn;
  // A mention holds offsets into the text as it was. An `@agent` would send the model to that subagent instead.
  const files = prompt.files?.map(({ uri, name, description }) => ({ uri, name, description }));
  const skills = prompt.skills?.map(({ id }) => ({ id }));
  const metadata = withMark({ flags: { ...flags, id: crypto.randomUUID() }, instruction: flags.instruction });
  await context.session.prompt({ sessionID, text, files, skills, delivery, metadata });
}

/** The host adds the user's own commands later, so one of the same name replaces ours. */
export async function registerCommands(adapter: Adapter): Promise<void> {
  await adapter.context.command.transform((editor) => {
    for (const spec of adapter.extension.commands) {
      const { name, description } = spec;
      editor.add({ name, description, execute: (invocation) => runCommand(adapter, spec, invocation) });
    }
  });
}
