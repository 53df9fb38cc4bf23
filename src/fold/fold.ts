// Making, listing and taking back a chat's folds. The adapters apply them to each request.
import type { App } from "../fork/app.ts";
import { FOLDS_VERSION, type Fold, type Folds, hasFolds, readFolds, stepID } from "../host/folds.ts";
import { modelName } from "../host/models.ts";
import type { Caller, Message } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { findFirst } from "../util/find-first.ts";
import { KeyedQueue } from "../util/queue.ts";
import { oneLine, plural } from "../util/text.ts";
import { buildStandIn, notFolded, summarise } from "./stand-in.ts";
import {
  type ChatTurn,
  dropUnread,
  isAnswer,
  mayBeginFold,
  readTurns,
  sentTokens,
  standInTokens,
  unfoldedTokens,
} from "./turns.ts";

const OFFERED_TURNS = 100;
const FIRST_WORDS = 80;

export type FoldView = Pick<Fold, "turns" | "savedTokens" | "summary"> & { first: string };

/** `mayStillCompact`: the host goes by its last step's count, which is over its limit. */
export type Folded = FoldView & { mayStillCompact: boolean };

export interface FoldChoice {
  /** Counted from the latest. */
  turns: number;
  first: string;
  tokens: number;
  /** With all later turns. */
  totalTokens: number;
  isFolded: boolean;
}

/** The folds and unfolds of one chat take turns. */
class FoldChanges extends KeyedQueue {}

const count = (tokens: number): string => tokens.toLocaleString("en-US");

function firstWords(texts: { text: string; synthetic: boolean }[]): string {
  return oneLine((texts.find(({ synthetic }) => !synthetic) ?? texts[0])?.text ?? "", FIRST_WORDS);
}

const openingOf = ({ parts }: Message): string => firstWords(parts.filter((part) => part.type === "text"));

function toView({ turns, savedTokens, summary, words }: Fold): FoldView {
  return { turns, savedTokens, summary, first: firstWords(words) };
}

async function loadFolds({ host }: App, chatID: string): Promise<Folds> {
  const session = await host.session(chatID);
  if (session?.parentID) throw new Refusal("Only a main chat has folds, not a fork or a subagent.", "unsupported");
  const folds = readFolds(session?.stored);
  if (folds || !hasFolds(session?.stored)) return folds ?? { version: FOLDS_VERSION, list: [], outdated: [] };
  throw new Refusal("This chat's folds are damaged or from a newer release, so it is sent unfolded.", "unreadable");
}

async function* turnsOf(app: App, chatID: string): AsyncGenerator<ChatTurn> {
  yield* readTurns(app.host.transcript(chatID), await loadFolds(app, chatID));
}

/** Stores that `fold` was made or taken back. That outdates later steps' thoughts, and the last count of tokens. */
async function storeChange(app: App, chatID: string, fold: Fold, isMade: boolean): Promise<void> {
  const { list, outdated, growth, version } = await loadFolds(app, chatID);
  const answer = await findFirst(app.host.transcript(chatID), isAnswer);
  const step = answer ? stepID(answer) : "";
  const after = fold.steps.last;
  const folds: Folds = {
    version,
    list: isMade ? [...list, fold] : list.filter(({ at }) => at !== fold.at),
    outdated: step > after ? [...outdated, { at: Date.now(), after, last: step }] : outdated,
    growth: { step, tokens: (growth?.step === step ? growth.tokens : 0) + (isMade ? -1 : 1) * fold.gainedTokens },
  };
  await app.host.store(chatID, { folds });
}

async function usableTokens({ host }: App, { model }: Caller): Promise<number> {
  return (await host.models()).find((one) => modelName(one) === modelName(model))?.usableTokens || Infinity;
}

/** Where a fold could begin, latest first. */
export async function listChoices(app: App, chatID: string): Promise<FoldChoice[]> {
  const choices: FoldChoice[] = [];
  let [turns, totalTokens] = [0, 0];
  for await (const turn of turnsOf(app, chatID)) {
    const tokens = sentTokens(turn);
    turns++;
    totalTokens += tokens;
    if (mayBeginFold(turn))
      choices.push({ turns, first: openingOf(turn[0].message), tokens, totalTokens, isFolded: !!turn[0].fold });
    if (choices.length === OFFERED_TURNS) break;
  }
  return choices;
}

/** The request with which a fold of the last `turns` begins: an earlier one, if that is inside a fold. */
export async function findStart(app: App, chatID: string, turns: number): Promise<string> {
  let seen = 0;
  for await (const turn of turnsOf(app, chatID)) if (++seen >= turns && mayBeginFold(turn)) return turn[0].message.id;
  const has = seen === 0 ? "no turns" : `only ${plural(seen, "turn")}`;
  throw notFolded(`this chat has ${has} since its start or its last compaction.`, "invalid");
}

/** Oldest first. */
async function readSince(app: App, chatID: string, start: string): Promise<ChatTurn[]> {
  const turns: ChatTurn[] = [];
  for await (const turn of turnsOf(app, chatID)) {
    turns.push(turn);
    if (turn[0].message.id === start) return turns.reverse();
  }
  throw notFolded("those turns have been undone or compacted meanwhile.");
}

async function makeFold(app: App, chatID: string, start: string, keep: string): Promise<Folded> {
  await app.host.untilIdle(chatID);
  const all = await readSince(app, chatID, start);
  const marked = dropUnread(all.flat());
  const messages = marked.map(({ message }) => message);
  const steps = messages.filter(({ role }) => role === "assistant").map(stepID);
  const [opening, first, last] = [marked[0], steps[0], steps.at(-1)];
  if (!opening || !first || !last) throw notFolded("the model has not answered that turn.");
  if (opening.fold?.steps.last === last)
    throw new Refusal("That is folded already. Fold more turns, or /unfold first.", "conflict");

  const caller = await app.host.caller(chatID);
  const context = await caller.liveContext();
  const turns = all.filter(([request]) => marked.includes(request)).length;
  const summary = await summarise(app, caller, context, { turns, first: openingOf(opening.message), keep });
  const standIn = await buildStandIn(app, caller.session, messages, { summary, turns });
  const [before, after] = [sentTokens(marked), standInTokens(standIn)];
  if (after >= before) {
    const sizes = `about ${count(after)} tokens with your own words, against ${count(before)}`;
    throw notFolded(`the summary is no smaller than the turns (${sizes}).`);
  }

  // A turn that began meanwhile must not have its context changed between two steps.
  await app.host.untilIdle(chatID);
  const remaining = (await readSince(app, chatID, start)).flat();
  if (!remaining.some(({ message }) => stepID(message) === last))
    throw notFolded("one of those turns has been undone meanwhile.");
  const fold: Fold = {
    at: Date.now(),
    requests: messages.flatMap(({ requestID }) => requestID ?? []),
    steps: { first, last },
    ...standIn,
    summary,
    turns,
    gainedTokens: before - after,
    savedTokens: unfoldedTokens(marked) - after,
  };
  await storeChange(app, chatID, fold, true);
  return { ...toView(fold), mayStillCompact: context.tokens >= (await usableTokens(app, caller)) };
}

/** Folds from the message `start` on, once the chat is at rest. */
export function foldTurns(app: App, chatID: string, start: string, keep: string): Promise<Folded> {
  return app.registry.part(FoldChanges).run(chatID, () => makeFold(app, chatID, start, keep));
}

/** A host may store "Folded …" as a message, which /undo takes back first. The fold must then go with it. */
export function tieToLine(app: App, chatID: string): Promise<void> {
  return app.registry.part(FoldChanges).run(chatID, async () => {
    const folds = await loadFolds(app, chatID);
    const [fold, newest] = [folds.list.at(-1), await findFirst(app.host.transcript(chatID))];
    if (!fold || fold.line || !newest?.quiet || newest.parts.length > 0 || newest.time < fold.at) return;
    fold.line = newest.requestID;
    await app.host.store(chatID, { folds });
  });
}

/** The folds that are in force, latest first, without those inside another. */
async function* readActiveFolds(app: App, chatID: string): AsyncGenerator<Fold> {
  const folds = await loadFolds(app, chatID);
  if (folds.list.length === 0) return;
  for await (const turn of readTurns(app.host.transcript(chatID), folds)) {
    const { fold } = turn[0];
    if (!fold || !mayBeginFold(turn)) continue;
    yield fold;
    if (fold === folds.list[0]) return;
  }
}

/** Oldest first. */
export async function listFolds(app: App, chatID: string): Promise<FoldView[]> {
  if (!hasFolds(await app.host.stored(chatID)) || (await app.host.session(chatID))?.parentID) return [];
  return (await Array.fromAsync(readActiveFolds(app, chatID))).reverse().map(toView);
}

/** Takes back the latest fold, once the chat is at rest. `savedTokens` is what requests grow by. */
export function unfold(app: App, chatID: string): Promise<FoldView> {
  return app.registry.part(FoldChanges).run(chatID, async () => {
    await app.host.untilIdle(chatID);
    const fold = await findFirst(readActiveFolds(app, chatID));
    const absence = "this chat has no fold since its start or its last compaction";
    if (!fold) throw new Refusal(`There is nothing to unfold: ${absence}.`, "not-found");
    const caller = await app.host.caller(chatID);
    const [{ tokens }, room] = await Promise.all([caller.liveContext(), usableTokens(app, caller)]);
    const needed = tokens + fold.gainedTokens;
    if (needed >= room) {
      const sizes = `about ${count(needed)} tokens would not fit the ${count(room)} that ${modelName(caller.model)} can take`;
      throw new Refusal(`It stays folded: ${sizes}. read_session still searches those turns.`, "over-limit");
    }
    await storeChange(app, chatID, fold, false);
    return { ...toView(fold), savedTokens: fold.gainedTokens };
  });
}
