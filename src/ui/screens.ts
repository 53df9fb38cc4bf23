// What the views, the lists and the commands are given: the state, and ways to the other screens.
import type { ForkView } from "../fork/view.ts";
import type { UiEvent } from "../plugin/service.ts";
import type { Standing } from "./fork-lines.ts";
import type { Line } from "./lines.ts";
import type { Actions, Item } from "./menu.ts";
import type { Group } from "./progress-lines.ts";
import type { Results } from "./results.ts";
import type { Review } from "./review/screen.ts";
import type { Ui } from "./state.ts";

/** What races add to the list that /forks opens. */
export interface RaceListing {
  drawTotals(): Line[];
  /** Of one of the chat's groups. */
  itemsOf(id: string, width: number): Item[];
  /** Other chats' races, then the damaged ones. */
  others(width: number): Item[];
  actions(): Actions;
  ratings(): void;
  clean(): Promise<void>;
}

/** All that the rest of the terminal half knows of races. `race/` provides it. */
export interface RaceScreens {
  groups(): Group[];
  /** The tasks of those that are running, in any chat that this terminal has shown. */
  atWork(): string[];
  standingOf(fork: ForkView): Standing | undefined;
  /** Names those that ended while the user was elsewhere, or typing, and that nobody has acted on. */
  drawReady(width: number): Line[];
  list(): Promise<RaceListing>;
  hear(event: UiEvent): Promise<void>;
}

export interface Screens extends Ui {
  review: Review;
  results: Results;
  /** The chat's forks and races. */
  groups(): Group[];
  /** Undefined until a race is met, or `loadRaces` is called. */
  races(): RaceScreens | undefined;
  loadRaces(): Promise<RaceScreens>;
}
