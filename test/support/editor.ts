// An editor, as OpenCode sees one: a real ACP client on the standard streams of `opencode acp`.
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import type { OpenCode } from "./opencode.ts";
import { Changes, startProcess } from "./process.ts";

export interface EditorChat {
  id: string;
  /** Each ask as JSON, and all the text that the user was shown. */
  asks: string[];
  shown: string;
  /** How the user answers each ask. */
  choice: "once" | "reject";
  /** Resolves with why the turn ended, and rejects where an editor shows an error. */
  send(text: string): Promise<string>;
}

export async function openEditor({ host, sandbox }: OpenCode) {
  const { workspace: cwd } = sandbox;
  const env = { ...sandbox.env, OPENCODE_DISABLE_FILEWATCHER: "1", OPENCODE_SERVER_PASSWORD: crypto.randomUUID() };
  const { child, kill } = startProcess([host.binary, "acp"], cwd, env);
  child.stderr.resume();
  const chats = new Map<string, EditorChat>();
  const changes = new Changes();
  const { agent } = client({ name: "test-editor" })
    .onRequest(methods.client.session.requestPermission, ({ params: { sessionId, toolCall } }) => {
      const chat = chats.get(sessionId);
      // 2.x lets a command speak through nothing else.
      if (host.version === 2 && toolCall.toolCallId.startsWith("per_") && toolCall.kind === "other")
        chat.shown += toolCall.title;
      else chat.asks.push(JSON.stringify(toolCall));
      changes.announce();
      return { outcome: { outcome: "selected", optionId: chat.choice } };
    })
    .onNotification(methods.client.session.update, ({ params: { sessionId, update } }) => {
      if (update.sessionUpdate === "agent_message_chunk") chats.get(sessionId).shown += update.content.text;
      changes.announce();
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });

  async function chat(choice: EditorChat["choice"] = "once"): Promise<EditorChat> {
    const { sessionId } = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
    const send = async (text: string) =>
      (await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;
    chats.set(sessionId, { id: sessionId, asks: [], shown: "", choice, send });
    return chats.get(sessionId);
  }
  return { chat, until: changes.until.bind(changes), close: kill };
}
