// A chat's folds as they are stored in its metadata, and how they change a request. A stored format: see docs/architecture.md.
import { z } from "zod";
import { fieldsOf } from "./marks.ts";
import type { Message, Part } from "./types.ts";

export const FOLDS_VERSION = 1;

/** Steps by their ids, which both hosts make in ascending order. */
const stepsSchema = z.object({ first: z.string(), last: z.string() });

const foldSchema = z.object({
  at: z.number(),
  /** The user messages that it replaces, oldest first, and the steps. */
  requests: z.array(z.string()).min(1),
  steps: stepsSchema,
  /** The message that told the user of it, where that is one that they can undo. */
  line: z.string().optional(),
  /** What the model gets instead: a user message of `words`, and `reply`, which holds the summary. */
  words: z.array(z.object({ text: z.string(), synthetic: z.boolean() })).min(1),
  reply: z.string(),
  summary: z.string(),
  turns: z.number(),
  /** Beyond what the folds inside it had saved, and with that. */
  gainedTokens: z.number(),
  savedTokens: z.number(),
});

const foldsSchema = z.object({
  version: z.literal(FOLDS_VERSION),
  /** Oldest first. One that overlaps an earlier one contains it. */
  list: z.array(foldSchema),
  /** The steps after `after`, up to `last`, were taken before the change at `at` to what precedes them. */
  outdated: z.array(z.object({ at: z.number(), after: z.string(), last: z.string() })),
  /** How much larger a request has become since `step` was counted. */
  growth: z.object({ step: z.string(), tokens: z.number() }).optional(),
});

export type Fold = z.infer<typeof foldSchema>;
export type Folds = z.infer<typeof foldsSchema>;
export type History = AsyncIterable<Message> | Iterable<Message>;

export const hasFolds = (stored: unknown): boolean => (stored as { folds?: unknown } | undefined)?.folds !== undefined;

/** Undefined if there are none, or none that this release can read. `asOf` leaves out what was done later. */
export function readFolds(stored: unknown, asOf = Number.POSITIVE_INFINITY): Folds | undefined {
  const folds = hasFolds(stored) ? foldsSchema.safeParse(fieldsOf(stored).folds).data : undefined;
  const isEarlier = ({ at }: { at: number }): boolean => at <= asOf;
  return folds && { ...folds, list: folds.list.filter(isEarlier), outdated: folds.outdated.filter(isEarlier) };
}

/** The id that a step has in requests. 2.x's `Message.id` has the time in front. */
export const stepID = ({ id }: Message): string => id.slice(id.indexOf("-") + 1);

/** The provider's count at `step`, as it would be after the folding and unfolding since. */
export function correctCount(folds: Folds | undefined, step: string, tokens: number): number {
  return folds?.growth?.step === step ? tokens + folds.growth.tokens : tokens;
}

export const wordsOf = ({ words }: Fold): string => words.map(({ text }) => text).join("\n\n");

/** One host's form of a request's messages. */
export interface MessageForm<Item> {
  /** Undefined for one that belongs to the message before it, such as a tool's result. */
  idOf(message: Item): string | undefined;
  isStep(message: Item): boolean;
  /** It sets something for the rest of the chat, so it stays. */
  isLasting?(message: Item): boolean;
  standIn(fold: Fold, replaced: [Item, ...Item[]]): Item[];
  withoutSignedThinking(step: Item): Item;
}

/** A fold holds while its end is in the chat, so it follows an undo and a redo with nothing to update. */
export function endsIn({ line, requests, steps }: Fold, ids: { has(id: string | undefined): boolean }): boolean {
  return line ? ids.has(line) : ids.has(steps.last) || ids.has(requests.at(-1));
}

/** `cutOff` are folds that hold though `messages` stop short of their end. */
export function applyFolds<Item>(messages: Item[], folds: Folds, form: MessageForm<Item>, cutOff: Fold[] = []): Item[] {
  const ids = new Set(messages.map(form.idOf));
  const holding = folds.list.filter((fold) => endsIn(fold, ids) || cutOff.includes(fold));
  const byRequest = new Map(holding.flatMap((fold) => fold.requests.map((id) => [id, fold])));
  const byStep = (id: string): Fold | undefined =>
    holding.findLast(({ steps }) => steps.first <= id && id <= steps.last);
  const isOutdated = (id: string): boolean => folds.outdated.some(({ after, last }) => after < id && id <= last);
  const replaced = new Map<Fold, [Item, ...Item[]]>();
  const pieces: (() => Item[])[] = [];
  let current: Fold | undefined;
  for (const message of messages) {
    const id = form.idOf(message);
    const isStep = id !== undefined && form.isStep(message);
    if (id !== undefined) current = isStep ? byStep(id) : byRequest.get(id);
    const fold = form.isLasting?.(message) ? undefined : current;
    // Anthropic ties a thought to all that came before it, and from one that no longer fits on, drops every thought.
    if (!fold) pieces.push(() => [isStep && isOutdated(id) ? form.withoutSignedThinking(message) : message]);
    else if (replaced.has(fold)) replaced.get(fold)?.push(message);
    else {
      const group: [Item, ...Item[]] = [message];
      replaced.set(fold, group);
      pieces.push(() => form.standIn(fold, group));
    }
  }
  return pieces.flatMap((piece) => piece());
}

/** The same history, newest first, each message with the outermost fold that holds it. */
export async function* markFolds(
  history: History,
  folds: Folds | undefined,
): AsyncGenerator<{ message: Message; fold?: Fold }> {
  const seen = new Set<string | undefined>();
  let fold: Fold | undefined;
  for await (const message of history) {
    seen.add(message.requestID);
    fold ??= folds?.list.findLast(({ steps, line }) => steps.last === stepID(message) && (!line || seen.has(line)));
    yield { message, fold };
    if (message.requestID === fold?.requests[0]) fold = undefined;
  }
}

/** Whether the fold's words hold this part, or tell of it. */
function isKept(part: Part, { role }: Message, { words }: Fold): boolean {
  if (part.type === "tool") return !!part.refusal || !!part.answers?.length;
  return role === "user" && (part.type === "file" || words.some(({ text }) => text === part.text));
}

/**
 * A history, newest first, with what the chat's model gets of it. What a fold keeps stays in its own message and form:
 * a briefing goes by the kind of a part, and a side chat's news by the id of a message.
 */
export async function* asFolded(history: History, folds: Folds | undefined): AsyncGenerator<Message> {
  for await (const { message, fold } of markFolds(history, folds)) {
    const { id, time, role } = message;
    const parts = fold ? message.parts.filter((part) => isKept(part, message, fold)) : [];
    if (!fold) yield message;
    else if (stepID(message) === fold.steps.last)
      yield { id, time, role, parts: [...parts, { type: "text", text: fold.reply, synthetic: false }] };
    else if (parts.length > 0) yield { id, time, role, parts };
  }
}

/** Whether a provider's metadata on a thought holds a signature of Anthropic's kind. */
export function isSigned(metadata: Record<string, unknown> | undefined): boolean {
  return Object.values(metadata ?? {}).some((one) => typeof one === "object" && one !== null && "signature" in one);
}
