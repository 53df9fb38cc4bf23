import { messageOf } from "../../util/errors.ts";
import type { Delivery, Turn } from "../host.ts";
import type { Attachment, Outcome } from "../types.ts";
import { type Context, ifFound, type Mark, METADATA_KEY, newMessageID, toJson, toRawModel } from "./api.ts";
import { readVisible } from "./history.ts";
import { classifyTurn } from "./outcome.ts";
import { formatRead } from "./read-format.ts";
import { state, until } from "./state.ts";
import { keyOf } from "./storage.ts";

const START_TIMEOUT_MS = 10_000;
const DELETION_GRACE_MS = 300;

export const withMark = (mark: Mark): ReturnType<typeof toJson> => toJson({ [METADATA_KEY]: mark });

const toFile = ({ url, filename }: Attachment): { uri: string; name?: string } => ({ uri: url, name: filename });

const broken = (error: unknown): Outcome => ({
  kind: "unanswered",
  failure: "other",
  cause: messageOf(error),
  text: "",
});

/** Resolves when the session is at rest, and all that it did and spent has been reported. */
async function rest(context: Context, sessionID: string): Promise<void> {
  await ifFound(context.session.wait({ sessionID }));
  const session = await ifFound(context.session.get({ sessionID }));
  await state.instances.get((session ?? context).location.directory)?.catchUp();
}

async function awaitAnswer(context: Context, sessionID: string, messageID: string): Promise<Outcome> {
  await rest(context, sessionID);
  const visible = await readVisible(context, sessionID);
  // If the message never left the inbox, the session's last answer is to an earlier one.
  const taken = state.inbox.get(messageID)?.delivered || visible.some(({ id }) => id === messageID);
  const outcome = classifyTurn(taken ? visible : visible.slice(-1).filter(({ type }) => type === "idle"));
  // Deleting a session interrupts it first, and says why only afterwards.
  if (outcome.kind === "unanswered" && outcome.failure === "aborted" && !state.interrupted.has(sessionID))
    await until(() => state.deleted.has(sessionID), DELETION_GRACE_MS);
  return outcome;
}

export async function runTurn(context: Context, sessionID: string, turn: Turn): Promise<Outcome> {
  const {
    agent,
    model,
    text,
    flags,
    shared,
    background = [],
    hidden = background,
    reads = [],
    attachments = [],
  } = turn;
  const { session } = context;
  const id = newMessageID();
  try {
    state.interrupted.delete(sessionID);
    if ((await session.get({ sessionID })).agent !== agent) await session.switchAgent({ sessionID, agent });
    await session.switchModel({ sessionID, model: toRawModel(model) });
    const metadata = withMark({
      flags,
      background: [
        ...(shared?.hidden ?? []),
        ...(shared?.reads ?? []).map(formatRead),
        ...hidden,
        ...reads.map(formatRead),
      ],
    });
    await session.prompt({ sessionID, id, text, files: attachments.map(toFile), metadata });
    return await awaitAnswer(context, sessionID, id);
  } catch (error) {
    return broken(error);
  }
}

export async function followTurn(context: Context, sessionID: string): Promise<Outcome> {
  const id = state.incoming.get(sessionID) ?? "";
  state.interrupted.delete(sessionID);
  // The message is still in the prompt hook. One that is posted with `resume: false` starts nothing.
  await until(() => {
    const sent = state.inbox.get(id);
    return sent !== undefined && (sent.delivered || state.busy.has(sessionID));
  }, START_TIMEOUT_MS);
  return awaitAnswer(context, sessionID, id).catch(broken);
}

export async function interruptTurn(context: Context, sessionID: string): Promise<void> {
  state.interrupted.set(sessionID, true);
  await ifFound(context.session.interrupt({ sessionID }));
  await rest(context, sessionID);
}

/** The host takes a message of one id only once, so the id is chosen and stored before it is sent. */
export function deliverOnce(context: Context, sessionID: string, { key, text, wake }: Delivery): Promise<void> {
  const { session, storage } = context;
  const deliver = async (): Promise<void> => {
    // A message posted during a turn would force another step, and end the reach of that turn's flags.
    await session.wait({ sessionID });
    const slot = keyOf(sessionID, "delivery", key);
    const id = String((await storage.get(slot)) ?? newMessageID());
    await storage.set(slot, id);
    const description = text.split("\n", 1)[0];
    await session.synthetic({ sessionID, id, text, description, resume: wake, metadata: withMark({ delivery: key }) });
  };
  return state.deliveries.run(sessionID, () => ifFound(deliver()));
}
