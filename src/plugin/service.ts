// What the terminal half may ask of the server half, and what it is told. Each host carries these its own way.
import { z } from "zod";
import type { ShowEvent } from "../commands/forks.ts";
import { spokenText } from "../context/render.ts";
import type { App, ForkEvent } from "../fork/app.ts";
import { readSpend } from "../fork/run/spend.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { viewsOf } from "../fork/store/family.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import { ApplyConflict, previewApply, tickParts } from "../race/actions/apply.ts";
import type { ShellEvent } from "../race/actions/checkout.ts";
import { listReviewFiles } from "../race/actions/diff.ts";
import { cleanUp, measureDisk } from "../race/actions/discard.ts";
import { type ActionName, type ActionRequest, act } from "../race/actions/index.ts";
import { assertFollowable, dispatchFork } from "../race/dispatch.ts";
import type { RaceEvent } from "../race/events.ts";
import { type Located, locate, pickSaved, surveyWorkspace } from "../race/find.ts";
import { readRatings } from "../race/outcomes.ts";
import { openSideChat, setSideChatClosed } from "../side/chat.ts";
import type { ExternalTool } from "../side/external.ts";
import { validate } from "../tools/define.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { elide, oneLine } from "../util/text.ts";
import { readPatch } from "../workspace/index.ts";

/** `source` is the chat that an event belongs to. A terminal that shows another chat ignores it. */
export type UiEvent =
  /** `activity` is sent only where the terminal half opens the panes. */
  | ForkEvent
  | RaceEvent
  | ShowEvent
  | ShellEvent
  | { type: "side-opened"; source: string; id: string }
  /** From `host.open`: a handoff, a fallback or `/forks open`. */
  | { type: "open"; source: string; id: string }
  | { type: "copy"; source: string; lead: string; text: string }
  /** Sent only where the terminal half opens the panes. */
  | { type: "hand-off"; source: string; tool: ExternalTool; message: string; messageFile: string; directory: string };

const PATCH_BYTES = 2_000_000;
const RECENT_TURNS = 30;
const TURN_BYTES = 8000;

const chat = z.object({ sessionID: z.string() });
const target = chat.extend({ id: z.string(), attempt: z.int().optional() });
const comparison = target.extend({ against: z.int().optional() });
type Chat = z.infer<typeof chat>;

const method = <Schema extends z.ZodType, Output>(
  schema: Schema,
  run: (app: App, input: z.infer<Schema>) => Promise<Output>,
) => ({
  schema,
  run,
});

const find = (app: App, input: z.infer<typeof target>): Promise<Located> => locate(app, input.sessionID, input);

/** The user confirmed it by hand, so nothing is asked, but the chat's denials hold. */
const byHand = async ({ host }: App, sessionID: string): Promise<Invocation> => ({
  caller: await host.caller(sessionID),
});

const action =
  (name: ActionName, more: ActionRequest = {}) =>
  async (app: App, { sessionID, ...request }: Chat & ActionRequest): Promise<string> =>
    act(app, await byHand(app, sessionID), name, { ...request, ...more });

/** A conflict is an answer, to be shown with its hunks. */
async function apply(
  app: App,
  input: Chat & ActionRequest,
): Promise<{ message: string; conflicts?: ApplyConflict["hunks"] }> {
  try {
    return { message: await action("apply", { confirmed: true })(app, input) };
  } catch (error) {
    if (error instanceof ApplyConflict) return { message: error.reason, conflicts: error.hunks };
    throw error;
  }
}

const methods = {
  settings: method(z.unknown(), async ({ options, problems, blocked }) => ({ options, problems, blocked })),
  /** Where a session stands: how deep, in which fork, or handed off from which chat. */
  lineage: method(chat, ({ host }, { sessionID }) => lineageOf(host, sessionID)),
  forks: method(chat, (app, { sessionID }) => viewsOf(app, sessionID)),
  /** Every race of the workspace. */
  survey: method(chat, (app, { sessionID }) => surveyWorkspace(app, sessionID)),
  race: method(target, async (app, input) => (await find(app, input)).race),
  ratings: method(z.unknown(), readRatings),
  spend: method(z.unknown(), readSpend),
  disk: method(z.unknown(), measureDisk),
  clean: method(z.unknown(), cleanUp),
  stop: method(target, action("stop")),
  whyNoFollowUp: method(target, (app, { sessionID, id }) =>
    assertFollowable(app, sessionID, id).then(() => undefined, messageOf),
  ),
  followUp: method(target.extend({ text: z.string().trim().min(1) }), async (app, { sessionID, id, text }) =>
    dispatchFork(app, await byHand(app, sessionID), { prompt: text, resume: id, background: true }),
  ),
  changedFiles: method(comparison, async (app, input) =>
    (await listReviewFiles(await find(app, input), input.against)).files.map(({ to: _, ...file }) => file),
  ),
  patch: method(
    comparison.extend({ file: z.object({ path: z.string(), oldPath: z.string().optional() }) }),
    async (app, input) => {
      const located = await find(app, input);
      const { from, files } = await listReviewFiles(located, input.against);
      const to = files.find(({ path }) => path === input.file.path)?.to ?? from;
      return readPatch(located.repo, from, to, { file: input.file, maxBytes: PATCH_BYTES });
    },
  ),
  /** Merges a split's whole again, from these parts. */
  tickParts: method(target.extend({ parts: z.array(z.int()) }), async (app, input) =>
    tickParts(app, await find(app, input), input.parts),
  ),
  previewApply: method(target, async (app, input) => {
    const { repo, race, attempt } = await find(app, input);
    return previewApply(repo, race, pickSaved(race, attempt));
  }),
  apply: method(
    target.extend({
      files: z.array(z.string()).min(1).optional(),
      keepUserWork: z.boolean().optional(),
      swap: z.boolean().optional(),
    }),
    apply,
  ),
  undo: method(target, action("undo")),
  discard: method(target, action("discard")),
  checkout: method(target, action("checkout")),
  branch: method(target.extend({ name: z.string().optional() }), action("branch")),
  /** These two return as soon as they have started. */
  check: method(
    target.extend({
      typedTestCommand: z.string().min(1).optional(),
      testTimeoutSeconds: z.number().positive().max(86_400).optional(),
    }),
    action("check", { background: true }),
  ),
  refine: method(target.extend({ prompt: z.string().optional() }), action("refine", { background: true })),
  /** Opens an empty side chat, and returns its id. */
  openSide: method(chat.extend({ topic: z.string().default("new") }), async (app, { sessionID, topic }) => {
    return (await openSideChat(app, sessionID, topic)).session.id;
  }),
  closeSide: method(target.extend({ closed: z.boolean() }), (app, { sessionID, id, closed }) =>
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
