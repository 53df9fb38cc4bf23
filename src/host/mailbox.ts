// What waits to be posted to a chat. Posting at the wrong moment forces a step, ends the reach of a command's flags,
// or makes an undo final, so each adapter says when a chat is free.
import { setTimeout as delay } from "node:timers/promises";
import { processWide } from "../util/shared.ts";
import type { Delivery } from "./host.ts";

/** Results this close together share a turn, but none waits longer than the second figure for company. */
const GATHER_MS = 400;
const LONGEST_GATHER_MS = 3000;

export interface Letter extends Delivery {
  /** Tells the sender that the session has it. */
  stored(): void;
  failed(error: unknown): void;
  outcome: Promise<void>;
}

export interface Carrier {
  /** Resolves when the chat is in no turn and has none undone, or is gone. */
  untilFree(): Promise<unknown>;
  /** Wakes the chat once if any letter asks for it. All count as stored when it resolves. */
  post(letters: Letter[]): Promise<void>;
}

const mailboxes = processWide("mailboxes", () => new Map<string, Letter[]>());

async function gather(waiting: Letter[]): Promise<void> {
  const deadline = Date.now() + LONGEST_GATHER_MS;
  for (let seen = 0; seen < waiting.length && Date.now() < deadline; ) {
    seen = waiting.length;
    await delay(GATHER_MS);
  }
}

function dropUnwanted(letters: Letter[]): Letter[] {
  const unwanted = letters.filter((letter) => letter.isWanted?.() === false);
  for (const letter of unwanted) letter.stored();
  return letters.filter((letter) => !unwanted.includes(letter));
}

async function empty(sessionID: string, waiting: Letter[], carrier: Carrier): Promise<void> {
  while (waiting.length > 0) {
    let letters: Letter[] | undefined;
    try {
      await carrier.untilFree();
      if (waiting.some(({ wake }) => wake)) await gather(waiting).then(carrier.untilFree);
      letters = dropUnwanted(waiting.splice(0));
      if (letters.length > 0) await carrier.post(letters);
      for (const letter of letters) letter.stored();
    } catch (error) {
      for (const letter of letters ?? waiting.splice(0)) letter.failed(error);
    }
  }
  mailboxes.delete(sessionID);
}

/** Resolves once the session has the delivery. */
export function send(sessionID: string, delivery: Delivery, carrier: Carrier): Promise<void> {
  const known = mailboxes.get(sessionID);
  const same = known?.find(({ key }) => key === delivery.key);
  if (same) return same.outcome;
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const waiting = known ?? [];
  waiting.push({ ...delivery, outcome: promise, stored: resolve, failed: reject });
  mailboxes.set(sessionID, waiting);
  if (!known) void empty(sessionID, waiting, carrier);
  return promise;
}

/** Takes out the letters that need no answer, to go with a message that the user is sending now. */
export function takeQuiet(sessionID: string): Letter[] {
  const waiting = mailboxes.get(sessionID) ?? [];
  const all = waiting.splice(0);
  waiting.push(...all.filter(({ wake }) => wake));
  return dropUnwanted(all.filter(({ wake }) => !wake));
}
