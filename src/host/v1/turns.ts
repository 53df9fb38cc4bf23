// Running a turn, and telling how it ended.
import type { AssistantMessage, FilePartInput, TextPartInput } from "@opencode-ai/sdk/v2/client";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { messageOf } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { SharedPrefix, Turn } from "../host.ts";
import { METADATA_KEY } from "../marks.ts";
import { broken, type Cause, causeOf, outcomeOf, STOPPED, UNDONE, unanswered } from "../outcomes.ts";
import type { Outcome } from "../types.ts";
import { type Connection, unwrap, unwrapIfFound } from "./api.ts";
import { type RawMessage, readRaw } from "./messages.ts";
import type { Adapter, V1State } from "./state.ts";

const say = loadPhrases(hostText);
const START_TIMEOUT_MS = 10_000;
const OWN_TURN_MS = 2000;

export function classifyError(error: NonNullable<AssistantMessage["error"]>): Cause {
  const message = messageOf(error);
  if (error.name === "MessageAbortedError") return STOPPED;
  if (error.name === "ContextOverflowError") return { failure: "overflow", cause: message };
  if (error.name === "ProviderAuthError") return { failure: "provider", cause: message };
  if (error.name !== "APIError") return causeOf({ message });
  const { statusCode: status, responseBody: body, responseHeaders } = error.data;
  return causeOf({ message, status, body, retryAfterMs: Number(responseHeaders?.["retry-after"]) * 1000 || undefined });
}

/** The host reports every ending as a normal reply. */
function classifyReply({ info, parts }: RawMessage): Outcome {
  const text = parts
    .flatMap((part) => (part.type === "text" && info.role === "assistant" && !info.summary ? [part.text] : []))
    .join("\n\n")
    .trim();
  if (info.role !== "assistant") return unanswered(text, "it was stopped before it began", "aborted");
  if (info.error) return { kind: "unanswered", text, ...classifyError(info.error) };
  const toolError = parts.findLast((part) => part.type === "tool" && part.state.status === "error");
  if (toolError?.type === "tool" && toolError.state.status === "error")
    return unanswered(text, `its ${toolError.tool} call ended the turn: ${toolError.state.error}`);
  return outcomeOf(text, info.finish);
}

export const unseen = (text: string): TextPartInput => ({ type: "text", text, synthetic: true });

function hiddenParts({ hidden, reads }: SharedPrefix): TextPartInput[] {
  // A `file://` part would make the host do the reading, past the user's `read` rules.
  const files = reads.flatMap(({ input, output }) => [say("read-call", { input: JSON.stringify(input) }), output]);
  return [...hidden, ...files].map(unseen);
}

function toParts(turn: Turn): (TextPartInput | FilePartInput)[] {
  const { text, shared, hidden = [], reads = [], attachments = [], flags } = turn;
  const first = shared ? hiddenParts(shared) : [];
  const last = first.at(-1);
  if (last) last.metadata = { [METADATA_KEY]: { endsShared: true } };
  return [
    ...first,
    ...hiddenParts({ hidden, reads }),
    { type: "text", text, metadata: flags && { [METADATA_KEY]: { flags } } },
    ...attachments.map(({ mime, url, filename }): FilePartInput => ({ type: "file", mime, url, filename })),
  ];
}

/** A message that arrives just as the loop ends is stored but never answered. An empty one starts the loop again. */
export const wasMissed = (state: V1State, { info }: { info: AssistantMessage }): boolean =>
  info.parentID < (state.requests.get(info.sessionID) ?? "");

export async function runTurn({ connection, state }: Adapter, sessionID: string, turn: Turn): Promise<Outcome> {
  const { variant, ...model } = turn.model;
  try {
    const client = await connection();
    if (!state.fresh.delete(sessionID) && (await unwrap(client.session.get({ sessionID }))).revert) return UNDONE;
    const prompt = (parts: ReturnType<typeof toParts>) =>
      unwrap(client.session.prompt({ sessionID, agent: turn.agent, model, variant, parts }));
    const reply = await prompt(toParts(turn));
    const outcome = classifyReply(reply);
    if (outcome.kind !== "answered" || !wasMissed(state, reply)) return outcome;
    const gotOwnTurn = await untilAnswered(state, sessionID, state.requests.get(sessionID) ?? "", OWN_TURN_MS);
    return gotOwnTurn ? await readOutcome(connection, sessionID) : classifyReply(await prompt([]));
  } catch (error) {
    return broken(error);
  } finally {
    if (!state.busy.has(sessionID)) state.endTurn(sessionID);
    await state.calls.end(sessionID);
  }
}

/** A turn in progress may end without the message, which then gets a turn of its own. False if none begins in time. */
async function untilAnswered(state: V1State, sessionID: string, messageID: string, waitMs: number): Promise<boolean> {
  const joinsTurn = state.busy.has(sessionID);
  const stops = state.stops.get(sessionID);
  const isSettled = (): boolean => {
    if (state.stops.get(sessionID) !== stops) return true;
    const step = state.steps.get(sessionID);
    return step !== undefined && (step.parentID >= messageID || (joinsTurn && step.error !== undefined));
  };
  await state.untilIdle(sessionID);
  const hasBegun = await state.until(() => state.busy.has(sessionID) || isSettled(), waitMs);
  await state.untilIdle(sessionID);
  return hasBegun;
}

async function readOutcome(connection: Connection, sessionID: string): Promise<Outcome> {
  for await (const message of readRaw(connection, sessionID)) return classifyReply(message);
  return broken("the session is empty");
}

export async function followTurn({ connection, state }: Adapter, sessionID: string): Promise<Outcome> {
  // A message posted with `noReply` starts nothing.
  await untilAnswered(state, sessionID, state.arriving.get(sessionID) ?? "", START_TIMEOUT_MS);
  await state.calls.end(sessionID);
  return readOutcome(connection, sessionID).catch(broken);
}

export async function interruptTurn({ connection, state }: Adapter, sessionID: string): Promise<void> {
  await unwrapIfFound((await connection()).session.abort({ sessionID, directory: state.busy.get(sessionID) }));
  state.stops.set(sessionID, (state.stops.get(sessionID) ?? 0) + 1);
  state.announce();
}
