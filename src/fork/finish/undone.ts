import type { Host } from "../../host/host.ts";
import { SharedJobs } from "../../util/queue.ts";
import type { Span } from "../store/chat-notes.ts";

const MOST_SPANS = 50;

/** Which of one chat's turns the user has undone, for good or until a redo. */
export class UndoneTurns {
  /** The last span can still be moved or redone: no message has come since. */
  private isOpen = false;

  constructor(public spans: Span[]) {}

  has(time: number): boolean {
    return this.spans.some(({ from, to }) => from <= time && time <= to);
  }

  /** Returns the stretch that this undoes and that was not undone before. */
  revert(at: number): Span | undefined {
    const last = this.spans.at(-1);
    // After a restart the host announces a standing undo again.
    const moved = this.isOpen || last?.from === at ? last : undefined;
    this.isOpen = true;
    const span = { from: at, to: moved?.to ?? Date.now() };
    this.spans = [...this.spans.filter((one) => one !== moved), span].slice(-MOST_SPANS);
    if (!moved) return span;
    return at < moved.from ? { from: at, to: moved.from - 1 } : undefined;
  }

  restore(): void {
    this.spans = this.spans.slice(0, -1);
    this.isOpen = false;
  }

  /** A new message makes the undo final. */
  close(): void {
    this.isOpen = false;
  }
}

/** Kept in memory once read, since the host asks without waiting whether a result is still wanted. */
export class UndoneChats {
  readonly known = new Map<string, UndoneTurns>();
  private readonly reads = new SharedJobs<UndoneTurns>();

  async load(host: Host, sessionID: string): Promise<UndoneTurns> {
    const read = async (): Promise<UndoneTurns> => {
      const { readChatNotes } = await import("../store/chat-notes.ts");
      const turns = new UndoneTurns((await readChatNotes(host, sessionID)).undone ?? []);
      this.known.set(sessionID, turns);
      return turns;
    };
    return this.known.get(sessionID) ?? this.reads.run(sessionID, read);
  }
}
