import type { AssistantMessage, FilePartInput, TextPartInput } from "@opencode-ai/sdk/v2/client";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import type { SharedPrefix, Turn } from "../host.ts";
import { METADATA_KEY } from "../marks.ts";
import { broken, UNDONE } from "../outcomes.ts";
import type { Outcome } from "../types.ts";
import { unwrap, unwrapIfFound } from "./api.ts";
import { Inheritance } from "./inherit.ts";
import { readRaw } from "./messages.ts";
import { classifyReply } from "./outcome.ts";
import type { Adapter, V1State } from "./state.ts";

const say = loadPhrases(hostText);
const unseen = (text: string): TextPartInput => ({ type: "text", text, synthetic: true });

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
    return outcome.kind === "answered" && wasMissed(state, reply) ? classifyReply(await prompt([])) : outcome;
  } catch (error) {
    return broken(error);
  } finally {
    if (!state.busy.has(sessionID)) state.part(Inheritance).forgetPrefix(sessionID);
    await state.calls.end(sessionID);
  }
}

const START_TIMEOUT_MS = 10_000;

export async function followTurn({ connection, state }: Adapter, sessionID: string): Promise<Outcome> {
  // A message posted with `noReply` starts nothing.
  await state.until(() => state.busy.has(sessionID), START_TIMEOUT_MS);
  await state.untilIdle(sessionID);
  await state.calls.end(sessionID);
  try {
    for await (const message of readRaw(connection, sessionID)) return classifyReply(message);
    return broken("the session is empty");
  } catch (error) {
    return broken(error);
  }
}

export async function interruptTurn({ connection, state }: Adapter, sessionID: string): Promise<void> {
  await unwrapIfFound((await connection()).session.abort({ sessionID, directory: state.busy.get(sessionID) }));
}
