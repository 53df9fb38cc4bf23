// What waits to be posted to a chat. Posting at the wrong moment forces a step, ends the reach of a command's flags,
// or makes an undo final.
import { setTimeout as delay } from "node:timers/promises";
import type { Delivery } from "./host.ts";
import type { Adapter } from "./state.ts";
import type { SessionInfo } from "./types.ts";

/** Results this close together share a turn, but none waits longer than the second figure for company. */
const GATHER_MS = 400;
const LONGEST_GATHER_MS = 3000;
/** Another process may have ended the undo, and its events do not come here. */
const RECHECK_MS = 10_000;

export interface Letter extends Delivery {
  /** Tells the sender that the session has it. */
  stored(): void;
  failed(error: unknown): void;
  outcome: Promise<void>;
}

interface Carrier {
  untilFree(): Promise<unknown>;
  /** All count as stored when it resolves. */
  post(letters: Letter[], wake: boolean): Promise<void>;
}

/** Resolves when the chat is in no turn and has none undone. Undefined once it is gone. */
export async function untilFree({ host, state }: Adapter, sessionID: string): Promise<SessionInfo | undefined> {
  for (;;) {
    const seen = state.changes.get(sessionID);
    const hasChanged = (): boolean => state.changes.get(sessionID) !== seen;
    await host.untilIdle(sessionID);
    const session = await host.session(sessionID);
    if (!session) return undefined;
    if (hasChanged()) continue;
    const heldFor = (state.holds.get(sessionID) ?? 0) - Date.now();
    if (!session.revertedFrom && heldFor <= 0) return session;
    // An undo from before a restart has had no event.
    if (session.revertedFrom && !state.reverts.has(sessionID)) state.reverts.set(sessionID, session.revertedFrom);
    await state.until(hasChanged, session.revertedFrom ? RECHECK_MS : heldFor);
  }
}

const wakes = ({ wake }: Letter): boolean => wake;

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

export class Mailbox {
  private readonly chats = new Map<string, Letter[]>();

  /** Resolves once the session has the delivery. */
  send(sessionID: string, delivery: Delivery, carrier: Carrier): Promise<void> {
    const known = this.chats.get(sessionID);
    const same = known?.find(({ key }) => key === delivery.key);
    if (same) return same.outcome;
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const waiting = known ?? [];
    waiting.push({ ...delivery, outcome: promise, stored: resolve, failed: reject });
    this.chats.set(sessionID, waiting);
    if (!known) void this.empty(sessionID, waiting, carrier);
    return promise;
  }

  /** Takes out the letters that need no answer, to go with a message that the user is sending now. */
  takeQuiet(sessionID: string): Letter[] {
    const waiting = this.chats.get(sessionID) ?? [];
    const all = waiting.splice(0);
    waiting.push(...all.filter(wakes));
    return dropUnwanted(all.filter(({ wake }) => !wake));
  }

  private async empty(sessionID: string, waiting: Letter[], carrier: Carrier): Promise<void> {
    while (waiting.length > 0) {
      let letters: Letter[] | undefined;
      try {
        await carrier.untilFree();
        if (waiting.some(wakes)) await gather(waiting).then(carrier.untilFree);
        letters = dropUnwanted(waiting.splice(0));
        if (letters.length > 0) await carrier.post(letters, letters.some(wakes));
        for (const letter of letters) letter.stored();
      } catch (error) {
        for (const letter of letters ?? waiting.splice(0)) letter.failed(error);
      }
    }
    this.chats.delete(sessionID);
  }
}
