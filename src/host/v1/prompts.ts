// What happens to a command or a message between the user's sending it and the host's storing it.
import { randomUUID } from "node:crypto";
import type { Part, TextPartInput, UserMessage } from "@opencode-ai/sdk/v2/client";
import { vetAttachments } from "../attachments.ts";
import type { CommandTurn, Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { takeQuiet } from "../mailbox.ts";
import { METADATA_KEY } from "../marks.ts";
import type { Attachment } from "../types.ts";
import { isHeadless, runHeadlessCommand } from "./headless.ts";
import { markOnPart } from "./messages.ts";
import { confirmWhenStored, partsOfLetter } from "./posts.ts";
import { holdPosts, state } from "./state.ts";

const STORE_TIMEOUT_MS = 60_000;

interface Adapter {
  host: Host;
  extension: Extension;
}

interface Typed {
  sessionID: string;
  command: string;
  text: string;
  files: Attachment[];
}

async function execute({ host, extension }: Adapter, typed: Typed): Promise<CommandTurn> {
  const { sessionID, command, text, files } = typed;
  const handle = async (): Promise<CommandTurn | undefined> => {
    const attachments = files.length > 0 ? await vetAttachments(host, (await host.caller(sessionID)).rules, files) : [];
    const spec = extension.commands.find(({ name }) => name === command);
    return spec?.execute({ sessionID, text, attachments, busy: state.busy.has(sessionID) });
  };
  const turn = await (isHeadless() ? runHeadlessCommand(handle) : handle());
  // Throwing is the only way to keep the host from storing a message and starting a turn.
  if (!turn) throw new Error(`/${command} was handled by opencode-boomerang.`);
  return turn;
}

function partsOfTurn({ text, flags }: CommandTurn): [TextPartInput, TextPartInput] {
  const metadata = { [METADATA_KEY]: { flags: { ...flags, id: randomUUID() } } };
  return [
    { type: "text", text, metadata: undefined },
    { type: "text", text: flags.instruction, synthetic: true, metadata },
  ];
}

/**
 * A command's hook is not told which agent and model the user has selected. The host notes them on the session just
 * before the message's hook, so a command can wait for that, unless going so far would disturb a turn or end an undo.
 */
async function waitsForSelection({ host, extension }: Adapter, { sessionID, command }: Typed): Promise<boolean> {
  if (state.busy.has(sessionID)) return false;
  const session = await host.session(sessionID);
  if (!session || session.revertedFrom) return false;
  return !session.agent || extension.commands.some(({ name, usesSelection }) => name === command && usesSelection);
}

export async function runCommand(adapter: Adapter, given: Omit<Typed, "files">, parts: Part[]): Promise<void> {
  // An `@agent` in the task would make the host tell the model to call `task` instead.
  const files = parts.filter((part) => part.type === "file");
  const typed = { ...given, files };
  const placeholders: TextPartInput[] = [
    { type: "text", text: typed.text, metadata: { [METADATA_KEY]: { typed } } },
    { type: "text", text: "" },
  ];
  const waits = await waitsForSelection(adapter, typed);
  const ours = waits ? placeholders : partsOfTurn(await execute(adapter, typed));
  parts.splice(0, parts.length, ...(ours as Part[]), ...files);
}

async function finishCommand(adapter: Adapter, sessionID: string, parts: Part[]): Promise<void> {
  // Another plugin may have put parts of its own in front.
  const at = parts.findIndex((part) => markOnPart(part).typed);
  const [words, instruction] = [parts[at], parts[at + 1]];
  const typed = words && markOnPart(words).typed;
  if (!typed || !instruction) return;
  const ours = partsOfTurn(await execute(adapter, { ...typed, sessionID }));
  Object.assign(words, ours[0]);
  Object.assign(instruction, ours[1]);
}

/** Notes that are waiting for the chat to be free go with the user's message, which would otherwise overtake them. */
function takeNotes(sessionID: string): TextPartInput[] {
  const letters = takeQuiet(sessionID);
  if (letters.length === 0) return [];
  const stopListening = confirmWhenStored(letters);
  setTimeout(() => {
    stopListening();
    for (const { failed } of letters) failed(new Error("OpenCode did not store the message that carried it."));
  }, STORE_TIMEOUT_MS).unref();
  return letters.flatMap(partsOfLetter);
}

export async function preparePrompt(adapter: Adapter, message: UserMessage, parts: Part[]): Promise<void> {
  const { sessionID, agent, model, id: messageID } = message;
  // A reply of ours, for the user's eyes only.
  if (parts.length > 0 && parts.every((part) => part.type === "text" && part.ignored)) return;
  await finishCommand(adapter, sessionID, parts);
  const isDelivery = parts.some((part) => markOnPart(part).delivery);
  const words = parts.flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? [part.text] : []));
  const hidden = await adapter.extension.beforePrompt({ sessionID, agent, model, text: words.join("\n") });
  state.requests.set(sessionID, messageID);
  // The chat says that it is busy only once the message is stored.
  if (!isDelivery && !state.busy.has(sessionID)) holdPosts(sessionID);
  const added = [
    ...hidden.map((text): TextPartInput => ({ type: "text", text, synthetic: true })),
    ...(isDelivery ? [] : takeNotes(sessionID)),
  ];
  // Parts are read back in the order of their ids, and these must come before the user's words.
  const idOf = (index: number): string => `prt_${String(index).padStart(16, "0")}${messageID.slice(4)}`;
  parts.unshift(...added.map((part, index): Part => ({ ...part, id: idOf(index), sessionID, messageID })));
}
