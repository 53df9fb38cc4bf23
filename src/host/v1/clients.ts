// The clients that run the server in their own process and show no toasts: `opencode run`, and editors by `opencode acp`.
import { AsyncLocalStorage } from "node:async_hooks";
import { writeSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import type { Part, UserMessage } from "@opencode-ai/sdk/v2/client";
import type { Notice } from "../types.ts";
import { unwrap } from "./api.ts";
import type { Adapter } from "./state.ts";

const SUBCOMMANDS = new Set(["run", "serve", "web", "acp", "attach"]);

/** The terminal UI runs its server in a worker. */
export function clientOf(argv: string[] = process.argv): "run" | "acp" | "other" {
  const interactive = argv.includes("--interactive") || argv.includes("-i");
  const subcommand = isMainThread && !interactive && argv.find((word) => SUBCOMMANDS.has(word));
  return subcommand === "run" || subcommand === "acp" ? subcommand : "other";
}

/** The command of ours that the running code serves. */
const commands = new AsyncLocalStorage<{ sessionID: string; failed?: boolean; over?: boolean }>();

/** Standard output belongs to the model's answer, except while one of our commands is the whole job. */
export function printNotice({ title, message, level }: Notice): void {
  const command = commands.getStore();
  const isAnswer = command && !command.over;
  if (command && level === "error") command.failed = true;
  writeSync(isAnswer && level !== "error" ? 1 : 2, `${title}: ${message}\n`);
}

/** The host passes on only what a model streams, so this joins its own lines of protocol on standard output. */
export function tellEditor(text: string, sessionId = commands.getStore()?.sessionID): void {
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${text}\n\n` } };
  const notification = { jsonrpc: "2.0", method: "session/update", params: { sessionId, update } };
  if (sessionId) process.stdout.write(`${JSON.stringify(notification)}\n`);
}

/** Ends `opencode run` if `handle` starts no turn. The host would report any such command as a server error. */
export async function runForClient<Turn>(
  sessionID: string,
  handle: () => Promise<Turn | undefined>,
): Promise<Turn | undefined> {
  if (clientOf() === "other") return handle();
  const command = { sessionID, failed: false, over: false };
  const turn = await commands.run(command, handle);
  if (!turn && clientOf() === "run") process.exit(command.failed ? 1 : 0);
  command.over = true;
  return turn;
}

/**
 * An editor takes a command that throws for a fault, and waits for a turn to end. So the command's message is stored as
 * the empty answer to an empty message, which the host's loop finds finished. Both are then removed.
 */
export async function endWithoutModel(
  { connection, state, host }: Adapter,
  message: UserMessage,
  parts: Part[],
): Promise<void> {
  const { sessionID, agent } = message;
  const { variant, ...model } = message.model;
  const client = await connection();
  await state.untilIdle(sessionID);
  state.holdPosts(sessionID);
  const empty = { type: "text", text: "", ignored: true, synthetic: true } as const;
  const { info } = await unwrap(
    client.session.prompt({ sessionID, agent, model, variant, noReply: true, parts: [empty] }),
  );
  parts.length = 0;
  Object.assign(message, {
    ...model,
    id: `${info.id.slice(0, -3)}zzz`,
    role: "assistant",
    parentID: info.id,
    finish: "stop",
    mode: agent,
    path: { cwd: host.directory, root: host.root },
    time: { created: Date.now(), completed: Date.now() },
    cost: 0,
    tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
  });
  const removeBoth = async (): Promise<void> => {
    await state.until(() => state.busy.has(sessionID), 10_000);
    for (const messageID of [info.id, message.id]) {
      await state.untilIdle(sessionID);
      await client.session.deleteMessage({ sessionID, messageID });
    }
  };
  // No model is sent an empty message, so one that stays does no harm.
  removeBoth().catch(() => {});
}
