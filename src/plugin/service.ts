// What the terminal half may ask of the server half, and what it is told. Each host carries these its own way.
import { z } from "zod";
import { act } from "../commands/actions.ts";
import type { CommandEvent } from "../commands/events.ts";
import { createCommands } from "../commands/index.ts";
import { spokenText } from "../context/render.ts";
import { sendToBackground } from "../fork/actions/control.ts";
import { assertFollowable, dispatchFork } from "../fork/actions/dispatch.ts";
import { findProjectFork, readResult, searchForks } from "../fork/actions/search.ts";
import type { App, ForkEvent } from "../fork/app.ts";
import { readSpend } from "../fork/run/spend.ts";
import { viewsOf } from "../fork/store/family.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import { toView } from "../fork/view.ts";
import { openSideChat, setSideChatClosed } from "../side/chat.ts";
import type { ChatEvent } from "../side/events.ts";
import { validate } from "../tools/define.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { elide, oneLine } from "../util/text.ts";
import type { changeMethods } from "./change-service.ts";
import { byHand, chat, type Method, method, oneFork } from "./methods.ts";
import type { RaceUiEvent, raceMethods } from "./race-service.ts";

/** A fork's `activity` is sent only where the terminal half opens the panes. */
export type UiEvent = ForkEvent | CommandEvent | ChatEvent | RaceUiEvent;

const PROJECT_FORKS = 500;
const RECENT_TURNS = 30;
const TURN_BYTES = 8000;

const methods = {
  settings: method(z.unknown(), async ({ options, problems, blocked }) => ({ options, problems, blocked })),
  /** Where a session stands: how deep, in which fork, or handed off from which chat. */
  lineage: method(chat, (app, { sessionID }) => lineageOf(app, sessionID)),
  forks: method(chat, (app, { sessionID }) => viewsOf(app, sessionID)),
  /** The newest plain forks of all the project's chats. */
  projectForks: method(z.object({ words: z.string().optional() }), async (app, { words }) =>
    (await searchForks(app, words)).slice(0, PROJECT_FORKS),
  ),
  /** Undefined while it runs. */
  result: method(oneFork, async (app, { sessionID, id }) => {
    const fork = await findProjectFork(app, sessionID, id);
    return fork.record.status === "running" ? undefined : { fork: toView(fork), ...(await readResult(app, fork)) };
  }),
  /** Carries out a pick from a list, as if the user had typed it. These commands start no turn. */
  runCommand: method(chat.extend({ name: z.enum(["fold", "handoff"]), text: z.string() }), async (app, input) => {
    const command = createCommands(app, {}).find(({ name }) => name === input.name);
    await command?.execute({ sessionID: input.sessionID, text: input.text, attachments: [] });
  }),
  folds: method(chat, async (app, { sessionID }) => (await import("../fold/fold.ts")).listFolds(app, sessionID)),
  spend: method(z.unknown(), readSpend),
  /** A fork, a race or one attempt. */
  stop: method(oneFork.extend({ attempt: z.int().optional() }), async (app, { sessionID, ...request }) => {
    return (await act(app, await byHand(app, sessionID), "stop", request)).content;
  }),
  /** With no id, every fork that the chat waits for. Returns those that were moved. */
  background: method(oneFork.partial({ id: true }), (app, { sessionID, id }) => sendToBackground(app, sessionID, id)),
  whyNoFollowUp: method(oneFork, (app, { sessionID, id }) =>
    assertFollowable(app, sessionID, id).then(() => undefined, messageOf),
  ),
  followUp: method(oneFork.extend({ text: z.string().trim().min(1) }), async (app, { sessionID, id, text }) => {
    await dispatchFork(app, await byHand(app, sessionID), { prompt: text, resume: id, background: true });
  }),
  /** Opens an empty side chat, and returns its id. */
  openSide: method(chat.extend({ topic: z.string().default("new") }), async (app, { sessionID, topic }) => {
    return (await openSideChat(app, sessionID, topic)).session.id;
  }),
  closeSide: method(oneFork.extend({ closed: z.boolean() }), (app, { sessionID, id, closed }) =>
    setSideChatClosed(app, sessionID, id, closed),
  ),
  /** What was said lately, newest first, for the user to quote. */
  recentTurns: method(chat, async ({ host }, { sessionID }) => {
    const turns: { role: "user" | "assistant"; text: string }[] = [];
    for await (const message of host.transcript(sessionID)) {
      const text = spokenText(message);
      if (text && turns.push({ role: message.role, text: elide(text, TURN_BYTES) }) === RECENT_TURNS) break;
    }
    return turns;
  }),
};

type Methods = typeof methods & typeof changeMethods & typeof raceMethods;
export type MethodName = keyof Methods;
export type MethodInput<Name extends MethodName> = z.input<Methods[Name]["schema"]>;
export type MethodOutput<Name extends MethodName> = Awaited<ReturnType<Methods[Name]["run"]>>;

/** In the order in which they are looked through, so that each loads only when it is needed. */
const TABLES: (() => Promise<Record<string, Method>>)[] = [
  async () => methods,
  async () => (await import("./change-service.ts")).changeMethods,
  async () => (await import("./race-service.ts")).raceMethods,
];

export async function serve(app: App, name: string, input: unknown): Promise<unknown> {
  for (const load of TABLES) {
    const table = await load();
    const found = Object.hasOwn(table, name) && table[name];
    if (found) return found.run(app, validate(found.schema, input, `input for ${name}`));
  }
  const message = `The plugin's server half has no "${oneLine(name, 40)}". Are both halves the same version?`;
  throw new Refusal(message, "unsupported");
}
