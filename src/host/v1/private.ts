// Every use of an OpenCode 1.x API that its types do not publish. test/e2e/v1/private.test.ts pins each one.
import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import type { OpencodeClient, OpencodeClientConfig } from "@opencode-ai/sdk/v2/client";
import type { RawMessage } from "./messages.ts";

/** The plugin's own client reaches the server in process, with its password. `serverUrl` may be a stranger's port. */
export function transportOf(input: PluginInput): OpencodeClientConfig {
  const inner = (input.client as unknown as { _client?: { getConfig?(): OpencodeClientConfig } })._client;
  if (!inner?.getConfig) throw new Error("This OpenCode version does not expose its client's transport.");
  const { baseUrl, fetch, headers } = inner.getConfig();
  const url = listeningUrl(input);
  if (!url || new URL(url).origin === new URL(baseUrl ?? url).origin) return { baseUrl, fetch, headers };
  // On 1.17 that client has a second server to itself, whose asks no client of the listening one can answer.
  const patient = (request: Request): Promise<Response> => globalThis.fetch(request, { timeout: false } as RequestInit);
  return { baseUrl: url, fetch: patient as typeof globalThis.fetch, headers };
}

/** With no listener `serverUrl` is a made-up address, built anew on each read. A real one is the same object. */
export function listeningUrl(input: PluginInput): string | undefined {
  const [first, second] = [input.serverUrl, input.serverUrl];
  return first === second ? first.href : undefined;
}

/** The typed client, which knows session metadata, permissions and variants. */
export async function connect(input: PluginInput): Promise<OpencodeClient> {
  const { createOpencodeClient } = await import("@opencode-ai/sdk/v2/client");
  const { headers, ...transport } = transportOf(input);
  const plainHeaders = Object.fromEntries(new Headers(headers as Record<string, string>));
  return createOpencodeClient({ ...transport, headers: plainHeaders, directory: input.directory });
}

/** The messages of the request that made the call, as the model saw them, and the call's id. */
export function callDetails(context: ToolContext): { messages: RawMessage[]; callID: string } {
  const { messages, callID } = context as ToolContext & { messages?: RawMessage[]; callID?: string };
  if (!Array.isArray(messages) || !callID) throw new Error("This OpenCode version does not give tools their context.");
  return { messages, callID };
}
