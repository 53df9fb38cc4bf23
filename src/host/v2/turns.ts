// Running a turn, and telling how it ended.
import hostText from "../../../prompts/host.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import type { Failure } from "../failures.ts";
import type { SharedPrefix, Turn } from "../host.ts";
import { modelName } from "../models.ts";
import { broken, type Cause, causeOf, outcomeOf, STOPPED, UNDONE, unanswered } from "../outcomes.ts";
import { toModelRef, toRawModel } from "../sessions.ts";
import type { FileRead, Outcome } from "../types.ts";
import { ifFound, newMessageID, type RawError, type RawMessage, withMark } from "./api.ts";
import { readVisible } from "./history.ts";
import { sharedMessageID } from "./inherit.ts";
import { DECLINED, textIn } from "./messages.ts";
import type { Adapter } from "./state.ts";

const say = loadPhrases(hostText);
const START_TIMEOUT_MS = 10_000;
const DELETION_GRACE_MS = 300;

export const toFailure = (error: RawError): Failure => ({ ...error, code: error.type, body: error.response?.body });

export const classifyError = (error: RawError): Cause =>
  error.type === "aborted" ? STOPPED : causeOf(toFailure(error));

/** How the latest turn ended. */
export function classifyTurn(messages: RawMessage[]): Outcome {
  const turn = messages.slice(messages.findLastIndex(({ type }) => type === "user") + 1);
  const step = turn.findLast((message) => message.type === "assistant");
  const rest = turn.slice(step ? turn.indexOf(step) : 0).find((message) => message.type === "idle");
  const text = textIn(step?.content ?? []).trim();
  // The host records a rejected ask as it does a stop. Only the call's own error tells them apart.
  for (const part of step?.content ?? []) {
    if (part.type === "tool" && part.state.status === "error" && DECLINED.test(part.state.error.message))
      return unanswered(text, `its ${part.name} call ended the turn: ${part.state.error.message}.`);
  }
  const error = rest?.error ?? step?.error;
  if (error) return { kind: "unanswered", text, ...classifyError(error) };
  return outcomeOf(text, rest?.outcome === "succeeded" ? step?.finish : undefined);
}

/** The wording is OpenCode's, and must match its read tool byte for byte. */
function formatOutput({ kind, lines, firstLine, cut, input: { filePath } }: FileRead): string {
  const unit = kind === "file" ? "lines" : "entries";
  const next = firstLine + lines.length;
  const range = lines.length === 0 ? `0 ${unit}` : `${unit} ${firstLine}-${next - 1}`;
  const body =
    kind === "file"
      ? lines.map((line, index) => `${firstLine + index}: ${line}`)
      : lines.toSorted((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")));
  const footer = cut ? [`[Output truncated. Continue reading with offset: ${next}]`] : [];
  return [`Read ${kind} ${filePath}, ${range}`, ...body, ...footer].join("\n");
}

/** An attached file would make the host do the reading, past the user's `read` rules. */
function formatRead(read: FileRead): string {
  const { filePath: path, ...range } = read.input;
  // Only a call with an offset or a limit strips CR and stops at 2,000 lines.
  const call = say("read-call", { input: JSON.stringify({ path, offset: 1, ...range }) });
  return `${call}\n${formatOutput(read)}${read.instructions ? `\n\n${read.instructions}` : ""}`;
}

const textsOf = ({ hidden, reads }: SharedPrefix): string[] => [...hidden, ...reads.map(formatRead)];

/** Resolves when the session is at rest, and all that it did and spent has been reported. */
async function rest({ context, state }: Adapter, sessionID: string): Promise<void> {
  await ifFound(context.session.wait({ sessionID }));
  const session = await ifFound(context.session.get({ sessionID }));
  await state.instances.get((session ?? context).location.directory)?.ui.catchUp();
  await state.calls.end(sessionID);
}

async function awaitAnswer(adapter: Adapter, sessionID: string, messageID: string): Promise<Outcome> {
  const { context, state } = adapter;
  await rest(adapter, sessionID);
  const visible = await readVisible(context, sessionID);
  // If the message never left the inbox, the session's last answer is to an earlier one.
  const taken = state.inbox.get(messageID)?.delivered || visible.some(({ id }) => id === messageID);
  const outcome = classifyTurn(taken ? visible : visible.slice(-1).filter(({ type }) => type === "idle"));
  // Deleting a session interrupts it first, and says why only afterwards.
  if (outcome.kind === "unanswered" && outcome.failure === "aborted" && !state.interrupted.has(sessionID))
    await state.until(() => state.deleted.has(sessionID), DELETION_GRACE_MS);
  return outcome;
}

export async function runTurn(adapter: Adapter, sessionID: string, turn: Turn): Promise<Outcome> {
  const { context, state } = adapter;
  const { agent, model, text, flags, shared, hidden = [], reads = [], attachments = [] } = turn;
  const { session } = context;
  const id = newMessageID();
  try {
    state.interrupted.delete(sessionID);
    const current = await session.get({ sessionID });
    if (current.revert) return UNDONE;
    if (current.agent !== agent) await session.switchAgent({ sessionID, agent });
    const inUse = current.model && toModelRef(current.model);
    if (!inUse || modelName(inUse) !== modelName(model) || inUse.variant !== model.variant)
      await session.switchModel({ sessionID, model: toRawModel(model) });
    const opening = shared && textsOf(shared).join("\n\n");
    // It waits in the inbox, and goes out just ahead of the prompt.
    if (opening) await session.synthetic({ sessionID, id: sharedMessageID(sessionID), text: opening, resume: false });
    const metadata = withMark({ flags, hidden: textsOf({ hidden, reads }) });
    const files = attachments.map(({ url, filename }) => ({ uri: url, name: filename }));
    await session.prompt({ sessionID, id, text, files, metadata });
    return await awaitAnswer(adapter, sessionID, id);
  } catch (error) {
    return broken(error);
  }
}

export async function followTurn(adapter: Adapter, sessionID: string): Promise<Outcome> {
  const { state } = adapter;
  const id = state.incoming.get(sessionID) ?? "";
  state.interrupted.delete(sessionID);
  // The message is still in the prompt hook. One that is posted with `resume: false` starts nothing.
  await state.until(() => {
    const sent = state.inbox.get(id);
    return sent !== undefined && (sent.delivered || state.busy.has(sessionID));
  }, START_TIMEOUT_MS);
  return awaitAnswer(adapter, sessionID, id).catch(broken);
}

export async function interruptTurn(adapter: Adapter, sessionID: string): Promise<void> {
  const { context, state } = adapter;
  state.interrupted.set(sessionID, true);
  await ifFound(context.session.interrupt({ sessionID }));
  await rest(adapter, sessionID);
}
