import type { Attempt, Race } from "../../race/record.ts";
import type { Ui } from "../state.ts";
import type { Tick } from "./ticks.ts";

/** What the review screen hands to an action. */
export interface Reviewing {
  ui: Ui;
  race: Race;
  /** The selected one. */
  attempt: Attempt;
  /** The race and the attempt, as the server half takes them. Actions run under the rules of the chat on screen. */
  all: { sessionID: string; id: string };
  one: { sessionID: string; id: string; attempt: number };
  /** The screen may not have listed the files yet. With `swap`, the ticks are as with nothing applied. */
  loadTicks(): Promise<(swap: boolean) => Tick[]>;
  hasOwnTicks: boolean;
  resetTicks(): void;
  /** Shows `doing` while it runs, then its result or failure. */
  perform(doing: string, work: () => Promise<unknown>): void;
  leave(): void;
}
