import { setTimeout as delay } from "node:timers/promises";
import type { AssistantMessage, FilePartInput, TextPartInput } from "@opencode-ai/sdk/v2/client";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { messageOf } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { Delivery, Host, Turn } from "../host.ts";
import type { Outcome } from "../types.ts";
import { type Connection, METADATA_KEY, unwrap, unwrapIfFound } from "./api.ts";
import { forgetPrefix } from "./inherit.ts";
import { markOn, readRaw } from "./messages.ts";
import { classifyReply } from "./outcome.ts";
import { nextSignal, state, untilIdle } from "./state.ts";

const say = loadPhrases(hostText);
const hidden = (text: string): TextPartInput => ({ type: "text", text, synthetic: true });

function toParts({
  text,
  shared,
  background = [],
  hidden: texts = background,
  reads = [],
  attachments = [],
  flags,
}: Turn): (TextPartInput | FilePartInput)[] {
  return [
    ...[...(shared?.hidden ?? []), ...texts].map(hidden),
    // A `file://` part would make the host do the reading, past the user's `read` rules.
    ...[...(shared?.reads ?? []), ...reads].flatMap(({ input, output }) => [
      hidden(say("read-call", { input: JSON.stringify(input) })),
      hidden(output),
    ]),
    { type: "text", text, metadata: flags && { [METADATA_KEY]: { flags } } },
    ...attachments.map((file): FilePartInput => ({ type: "file", ...file })),
  ];
}

const broken = (error: unknown): Outcome => ({
  kind: "unanswered",
  failure: "other",
  cause: messageOf(error),
  text: "",
});

/** A message that arrives just as the loop ends is stored but never answered. An empty one starts the loop again. */
const wasMissed = ({ info }: { info: AssistantMessage }): boolean =>
  info.parentID < (state.requests.get(info.sessionID) ?? "");

export async function runTurn(connection: Connection, sessionID: string, turn: Turn): Promise<Outcome> {
  const { variant, ...model } = turn.model;
  try {
    const client = await connection();
    const prompt = (parts: ReturnType<typeof toParts>) =>
      unwrap(client.session.prompt({ sessionID, agent: turn.agent, model, variant, parts }));
    const reply = await prompt(toParts(turn));
    const outcome = classifyReply(reply);
    return outcome.kind === "answered" && wasMissed(reply) ? classifyReply(await prompt([])) : outcome;
  } catch (error) {
    return broken(error);
  } finally {
    if (!state.busy.has(sessionID)) forgetPrefix(sessionID);
  }
}

const START_TIMEOUT_MS = 10_000;

export async function followTurn(connection: Connection, sessionID: string): Promise<Outcome> {
  const started = nextSignal(`busy:${sessionID}`);
  // A message posted with `noReply` starts nothing.
  if (!state.busy.has(sessionID)) await Promise.race([started.arrived, delay(START_TIMEOUT_MS, null, { ref: false })]);
  started.cancel();
  await untilIdle(sessionID);
  try {
    for await (const message of readRaw(connection, sessionID)) return classifyReply(message);
    return broken("the session is empty");
  } catch (error) {
    return broken(error);
  }
}

export async function interruptTurn(connection: Connection, sessionID: string): Promise<void> {
  await unwrapIfFound((await connection()).session.abort({ sessionID, directory: state.busy.get(sessionID) }));
}

async function isDelivered(connection: Connection, sessionID: string, key: string): Promise<boolean> {
  for await (const { parts } of readRaw(connection, sessionID)) {
    if (parts.some((part) => markOn(part).delivery === key)) return true;
  }
  return false;
}

/** Without its agent, model and variant, any post would turn a plan-mode chat into a build one. */
export async function postWhenIdle(
  host: Host,
  connection: Connection,
  sessionID: string,
  part: TextPartInput,
  wake: boolean,
): Promise<void> {
  // A message posted during a turn would force another step, and end the reach of that turn's flags.
  await untilIdle(sessionID);
  const session = await host.session(sessionID);
  if (!session) return;
  const { variant, ...model } = session.model ?? {};
  const current = { agent: session.agent, variant, model: session.model && (model as Turn["model"]) };
  const client = await connection();
  const before = state.steps.get(sessionID)?.id;
  const reply = await unwrap(client.session.prompt({ sessionID, ...current, noReply: !wake, parts: [part] }));
  // A failing turn says that it is idle a moment before its loop ends.
  if (wake && reply.info.id === before && wasMissed(reply))
    await unwrap(client.session.prompt({ sessionID, ...current, parts: [] }));
}

export function deliverOnce(host: Host, connection: Connection, sessionID: string, delivery: Delivery): Promise<void> {
  const { key, text, wake, repeat } = delivery;
  return state.deliveries.run(sessionID, async () => {
    if (repeat && (await isDelivered(connection, sessionID, key))) return;
    const stored = nextSignal(`stored:${key}`);
    const part = { ...hidden(text), metadata: { [METADATA_KEY]: { delivery: key } } };
    await Promise.race([stored.arrived, postWhenIdle(host, connection, sessionID, part, wake)]).finally(stored.cancel);
  });
}
