// What the terminal half may ask of the server half, and what it is told. Each host carries these its own way.
import { z } from "zod";
import { spokenText } from "../context/render.ts";
import type { App, ForkEvent } from "../fork/app.ts";
import { lineageOf } from "../fork/lineage.ts";
import { readSpend } from "../fork/spend.ts";
import type { Authority } from "../race/authority.ts";
import { readRatings } from "../race/outcomes.ts";
import { mainChatOf, openSideChat, setSideChatClosed } from "../side/chat.ts";
import type { ExternalTool } from "../side/external.ts";
import { Control } from "../tools/control.ts";
import { validate } from "../tools/define.ts";
import { followUp } from "../tools/run-fork.ts";
import { Refusal } from "../util/errors.ts";
import { elide, oneLine } from "../util/text.ts";
import { readPatch, summarizeDiff } from "../workspace/index.ts";

/** `source` is the chat that an event belongs to. A terminal that shows another chat ignores it. */
export type UiEvent =
  /** `activity` is sent only where the terminal half opens the panes. */
  | ForkEvent
  | { type: "race-ended"; source: string; raceId: string; reviewable: boolean }
  | { type: "side-opened"; source: string; id: string }
  /** From `host.open`: a handoff, a fallback or `/forks open`. */
  | { type: "open"; source: string; id: string }
  | { type: "show"; source: string; view: "forks" | "sides" }
  | { type: "copy"; source: string; lead: string; text: string }
  /** Sent only where the terminal half opens the panes. */
  | { type: "hand-off"; source: string; tool: ExternalTool; message: string; messageFile: string; directory: string };

const PATCH_BYTES = 2_000_000;
const RECENT_TURNS = 30;
const TURN_BYTES = 8000;

const chat = z.object({ sessionID: z.string() });
const target = chat.extend({ id: z.string(), attempt: z.int().optional(), against: z.int().optional() });
type Chat = z.infer<typeof chat>;

const method = <Schema extends z.ZodType, Output>(
  schema: Schema,
  run: (app: App, input: z.infer<Schema>) => Promise<Output>,
) => ({
  schema,
  run,
});

const control = (app: App, { sessionID }: Chat): Control => new Control(app, sessionID, "user");

/** The user confirmed it by hand, so nothing is asked, but the chat's denials hold. */
const byHand = async ({ host }: App, { sessionID }: Chat): Promise<Authority> => ({
  rules: (await host.caller(sessionID)).rules,
});

const methods = {
  settings: method(z.unknown(), async ({ options, problems, blocked }) => ({ options, problems, blocked })),
  /** Where a session stands: how deep, in which fork, or handed off from which chat. */
  lineage: method(chat, ({ host }, { sessionID }) => lineageOf(host, sessionID)),
  forks: method(chat, (app, input) => control(app, input).forks()),
  races: method(chat, (app, input) => control(app, input).races()),
  race: method(target, async (app, input) => (await control(app, input).locate(input)).race),
  ratings: method(z.unknown(), readRatings),
  spend: method(z.unknown(), readSpend),
  stop: method(target, (app, input) => control(app, input).stop(input)),
  followUp: method(target.extend({ text: z.string().trim().min(1) }), async (app, { sessionID, id, text }) =>
    followUp(app, id, { prompt: text, background: true }, { caller: await app.host.caller(sessionID), progress() {} }),
  ),
  changedFiles: method(target, async (app, input) => {
    const { repo, from, to } = await control(app, input).range(input);
    return summarizeDiff(repo, from, to);
  }),
  patch: method(
    target.extend({ file: z.object({ path: z.string(), oldPath: z.string().optional() }) }),
    async (app, input) => {
      const { repo, from, to } = await control(app, input).range(input);
      return readPatch(repo, from, to, { file: input.file, maxBytes: PATCH_BYTES });
    },
  ),
  apply: method(target, async (app, input) => control(app, input).apply(input, await byHand(app, input))),
  undo: method(target, async (app, input) => control(app, input).undo(input, await byHand(app, input))),
  discard: method(target, (app, input) => control(app, input).discard(input)),
  /** Opens an empty side chat, and returns its id. */
  openSide: method(chat.extend({ topic: z.string().default("new") }), async (app, { sessionID, topic }) => {
    return (await openSideChat(app, sessionID, topic)).session.id;
  }),
  closeSide: method(target.extend({ closed: z.boolean() }), (app, { sessionID, id, closed }) =>
    setSideChatClosed(app, sessionID, id, closed),
  ),
  mainChat: method(chat, (app, { sessionID }) => mainChatOf(app, sessionID)),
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

type Methods = typeof methods;
export type MethodName = keyof Methods;
export type MethodInput<Name extends MethodName> = z.input<Methods[Name]["schema"]>;
export type MethodOutput<Name extends MethodName> = Awaited<ReturnType<Methods[Name]["run"]>>;

export async function serve(app: App, name: string, input: unknown): Promise<unknown> {
  if (!Object.hasOwn(methods, name))
    throw new Refusal(`The plugin's server half has no "${oneLine(name, 40)}". Are both halves the same version?`);
  const { schema, run } = methods[name as MethodName] as {
    schema: z.ZodType;
    run(app: App, input: unknown): Promise<unknown>;
  };
  return run(app, validate(schema, input, `input for ${name}`));
}
