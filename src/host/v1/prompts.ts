// What happens to a command or a message between the user's sending it and the host's storing it.
import type { Part, TextPartInput, UserMessage } from "@opencode-ai/sdk/v2/client";
import type { CommandTurn } from "../extension.ts";
import { runCommand } from "../invoke.ts";
import { type Mark, METADATA_KEY } from "../marks.ts";
import { clientOf, endWithoutModel, runForClient } from "./clients.ts";
import { markOnPart } from "./messages.ts";
import { partsOfLetters } from "./posts.ts";
import type { Adapter, V1State } from "./state.ts";
import { unseen } from "./turns.ts";
import { matchChatTools } from "./worktrees.ts";

const STORE_TIMEOUT_MS = 60_000;

type Typed = NonNullable<Mark["typed"]> & { sessionID: string };

async function execute(adapter: Adapter, { sessionID, command, text, files }: Typed): Promise<CommandTurn | undefined> {
  const spec = adapter.extension.commands.find(({ name }) => name === command);
  const input = { sessionID, text, attachments: files };
  const turn = await runForClient(sessionID, async () => spec && runCommand(adapter, spec, input));
  // Throwing is the only way to keep the host from storing a message and starting a turn.
  if (!turn && clientOf() === "other") throw new Error(`/${command} was handled by opencode-boomerang.`);
  return turn;
}

const partsOfTurn = ({ text, flags }: CommandTurn): [TextPartInput, TextPartInput] => [
  { type: "text", text, metadata: undefined },
  { ...unseen(flags.instruction), metadata: { [METADATA_KEY]: { flags } } },
];

/**
 * A command's hook is not told which agent and model the user has selected. The host notes them on the session just
 * before the message's hook, so a command can wait for that, unless going so far would disturb a turn or end an undo.
 */
async function waitsForSelection({ host, extension, state }: Adapter, { sessionID, command }: Typed): Promise<boolean> {
  // Only that hook can end an editor's command with no turn.
  if (clientOf() === "acp") return true;
  if (state.busy.has(sessionID)) return false;
  const session = await host.session(sessionID);
  if (!session || session.revertedFrom) return false;
  return !session.agent || extension.commands.some(({ name, usesSelection }) => name === command && usesSelection);
}

export async function beginCommand(adapter: Adapter, given: Omit<Typed, "files">, parts: Part[]): Promise<void> {
  // An `@agent` in the task would make the host tell the model to call `task` instead.
  const files = parts.filter((part) => part.type === "file");
  const typed = { ...given, files };
  const placeholders: TextPartInput[] = [
    { type: "text", text: typed.text, metadata: { [METADATA_KEY]: { typed } } },
    { type: "text", text: "" },
  ];
  const waits = await waitsForSelection(adapter, typed);
  const turn = waits ? undefined : await execute(adapter, typed);
  parts.splice(0, parts.length, ...((turn ? partsOfTurn(turn) : placeholders) as Part[]), ...files);
}

/** Runs a command that has waited. False if it starts no turn. */
async function finishCommand(adapter: Adapter, sessionID: string, parts: Part[]): Promise<boolean> {
  // Another plugin may have put parts of its own in front.
  const at = parts.findIndex((part) => markOnPart(part).typed);
  const [words, instruction] = [parts[at], parts[at + 1]];
  const typed = words && markOnPart(words).typed;
  if (!typed || !instruction) return true;
  const turn = await execute(adapter, { ...typed, sessionID });
  if (!turn) return false;
  const ours = partsOfTurn(turn);
  Object.assign(words, ours[0]);
  Object.assign(instruction, ours[1]);
  return true;
}

/** Notes that are waiting for the chat to be free go with the user's message, which would otherwise overtake them. */
function takeNotes(state: V1State, sessionID: string): TextPartInput[] {
  const letters = state.mailbox.takeQuiet(sessionID);
  if (letters.length === 0) return [];
  setTimeout(() => {
    for (const { failed } of letters) failed(new Error("OpenCode did not store the message that carried it."));
  }, STORE_TIMEOUT_MS).unref();
  return partsOfLetters(state, letters);
}

export async function preparePrompt(adapter: Adapter, message: UserMessage, parts: Part[]): Promise<void> {
  const { state } = adapter;
  const { sessionID, agent, model, id: messageID } = message;
  // A reply of ours, for the user's eyes only.
  if (parts.length > 0 && parts.every((part) => part.type === "text" && part.ignored)) return;
  if (!(await finishCommand(adapter, sessionID, parts))) return endWithoutModel(adapter, message, parts);
  const isDelivery = parts.some((part) => markOnPart(part).delivery);
  const words = parts.flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? [part.text] : []));
  state.arriving.set(sessionID, messageID);
  const hidden = await adapter.extension.beforePrompt({ sessionID, agent, model, text: words.join("\n") });
  if (adapter.extension.isWorktree) {
    for (const tool of await matchChatTools(adapter, sessionID)) message.tools = { ...message.tools, [tool]: false };
  }
  state.requests.set(sessionID, messageID);
  // The chat says that it is busy only once the message is stored.
  if (!isDelivery && !state.busy.has(sessionID)) state.holdPosts(sessionID);
  const added = [...hidden.map(unseen), ...(isDelivery ? [] : takeNotes(state, sessionID))];
  // Parts are read back in the order of their ids, and these must come before the user's words.
  const idOf = (index: number): string => `prt_${String(index).padStart(16, "0")}${messageID.slice(4)}`;
  parts.unshift(...added.map((part, index): Part => ({ ...part, id: idOf(index), sessionID, messageID })));
}
