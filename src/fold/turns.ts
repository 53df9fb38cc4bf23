// A chat's turns, how large they are, and which of them a fold may take.
import { type Fold, type Folds, type History, markFolds } from "../host/folds.ts";
import type { Message, Part } from "../host/types.ts";

const CHARACTERS_PER_TOKEN = 4;
/** About what a provider counts for an image. */
const ATTACHMENT_TOKENS = 1500;

interface MessageWithFold {
  message: Message;
  /** The outermost fold that holds it. */
  fold?: Fold;
}

/** A request and all that followed it, oldest first. */
export type ChatTurn = [MessageWithFold, ...MessageWithFold[]];

const textTokens = (text: string): number => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

function partTokens(part: Part): number {
  if (part.type === "text") return textTokens(part.text);
  if (part.type === "tool") return textTokens(`${part.name}${JSON.stringify(part.input) ?? ""}${part.output}`);
  return /^(?:text\/|application\/x-directory)/.test(part.mime) ? 0 : ATTACHMENT_TOKENS;
}

const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

export const standInTokens = ({ words, reply }: Pick<Fold, "words" | "reply">): number =>
  sum(words.map(({ text }) => textTokens(text))) + textTokens(reply);

export const unfoldedTokens = (marked: MessageWithFold[]): number =>
  sum(marked.flatMap(({ message }) => message.parts.map(partTokens)));

/** As they are sent now. A fold counts where it begins. */
export function sentTokens(marked: MessageWithFold[]): number {
  const folds = marked.flatMap(({ message, fold }) => (fold && fold.requests[0] === message.requestID ? [fold] : []));
  return unfoldedTokens(marked.filter(({ fold }) => !fold)) + sum(folds.map(standInTokens));
}

/** Newest first, back to the last compaction. */
export async function* readTurns(history: History, folds?: Folds): AsyncGenerator<ChatTurn> {
  let later: MessageWithFold[] = [];
  for await (const marked of markFolds(history, folds)) {
    const { role, summary, quiet, resumesTurn } = marked.message;
    if (summary) return;
    if (role === "user" && !quiet && !resumesTurn) {
      yield [marked, ...later.reverse()];
      later = [];
    } else later.push(marked);
  }
}

/** A fold cannot begin inside another. */
export const mayBeginFold = ([{ message, fold }]: ChatTurn): boolean => !fold || fold.requests[0] === message.requestID;

export const isAnswer = ({ role, error, open }: Message): boolean => role === "assistant" && !error && !open;

/** Up to the last message that the model has read, and its steps. A result that came after that stays in the chat. */
export function dropUnread(marked: MessageWithFold[]): MessageWithFold[] {
  const answered = marked.findLastIndex(({ message }) => isAnswer(message));
  const unread = marked.findIndex(({ message }, index) => index > answered && message.role === "user");
  return unread < 0 ? marked : marked.slice(0, unread);
}
