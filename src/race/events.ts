import type { App } from "../fork/app.ts";
import type { Live, Race } from "./record.ts";

/** What the terminal half hears of races. `source` is the chat that it concerns. */
export type RaceEvent = { source: string; raceId: string } & (
  | { type: "race-changed" }
  /** Only what is going on has changed, and nothing that is stored. */
  | { type: "race-live"; live: Live[]; phase: string }
  | { type: "race-ended"; reviewable: boolean }
);

export function publishRace({ host }: App, event: RaceEvent): void {
  host.ui.emit(event);
}

export function publishChange(app: App, source: string, { id }: Pick<Race, "id">): void {
  publishRace(app, { type: "race-changed", source, raceId: id });
}
