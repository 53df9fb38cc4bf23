// What this terminal is showing, and the forks of that chat. Every screen is given it.
import { setTimeout as delay } from "node:timers/promises";
import { createMemo, getOwner, runWithOwner, untrack } from "opentui:runtime-module:solid-js";
import type { Lineage } from "../fork/store/lineage.ts";
import type { ForkView } from "../fork/view.ts";
import type { Options } from "../options.ts";
import type { UiEvent } from "../plugin/service.ts";
import { messageOf } from "../util/errors.ts";
import { type Group, isRunning, listGroups, type Standing } from "./fork-lines.ts";
import type { RaceListing } from "./forks-menu.ts";
import type { Line } from "./lines.ts";
import { follow, repeatWhile, signal, watch } from "./reactive.ts";
import { Results } from "./results.ts";
import { Review } from "./review/screen.ts";
import type { ChatMarks, Terminal } from "./terminal.ts";

const TICK_MS = 1000;
const ARRIVAL_POLL_MS = 50;
const ARRIVAL_POLLS = 40;

export interface ShownSession {
  sessionID: string;
  /** The main chat that it is, or belongs to. */
  chat: string;
  role: "main" | "side" | "fork";
  lineage: Lineage;
}

/** A fork or a race as the server half takes it, with the chat under whose rules it is acted on. */
export type Address = { sessionID: string; id: string };

/** All that the rest of the terminal half knows of races. `race/` provides it. */
export interface RaceScreens {
  groups(): Group[];
  standingOf(fork: ForkView): Standing | undefined;
  /** Names those that ended while the user was elsewhere, or typing, and that nobody has acted on. */
  drawReady(width: number): Line[];
  list(): Promise<RaceListing>;
  hear(event: UiEvent): Promise<void>;
}

function followScreen({ terminal, call }: Ui): () => ShownSession | undefined {
  let last: string | undefined;
  const id = createMemo(() => {
    const screen = terminal.screen();
    if (screen.type !== "page") last = screen.type === "session" ? screen.id : undefined;
    return last;
  });
  // With no server half there is nothing to show, which start-up has said already.
  const found = follow(id, async (sessionID): Promise<ShownSession> => {
    const lineage = await call("lineage", { sessionID });
    const { fork } = lineage;
    if (!fork) return { sessionID, chat: sessionID, role: "main", lineage };
    return {
      sessionID,
      chat: fork.source,
      role: fork.kind === "side" && fork.id === sessionID ? "side" : "fork",
      lineage,
    };
  });
  return createMemo(() => (found().value?.sessionID === id() ? found().value : undefined));
}

/** Each keeps its place, and an answer that was under way cannot undo a newer event. */
function mergeForks(known: ForkView[], news: ForkView[]): ForkView[] {
  const merged = new Map(known.map((fork) => [fork.id, fork]));
  for (const fork of news) if (fork.at >= (merged.get(fork.id)?.at ?? 0)) merged.set(fork.id, fork);
  return [...merged.values()];
}

/** Make it under a Solid owner, whose end removes everything. */
export class Ui {
  /** Undefined until the server half has answered. */
  readonly options = signal<Options | undefined>(undefined);
  /** The session on screen, or behind our page. */
  readonly shown: () => ShownSession | undefined;
  /** The id of its main chat, and the marks in that. */
  readonly chat: () => string | undefined;
  readonly marks: () => ChatMarks;
  /** Oldest first. */
  readonly forks = signal<ForkView[]>([]);
  /** Moves on each second while something runs. */
  readonly now = signal(Date.now());
  /** The names, by id, of what is running in any chat that this terminal has shown. */
  readonly atWork = new Map<string, string>();
  /** Undefined until a race is met, or `loadRaces` is called. */
  readonly races = signal<RaceScreens | undefined>(undefined);
  readonly review = new Review(this);
  readonly results: Results;
  private readonly owner = getOwner();

  constructor(readonly terminal: Terminal) {
    this.shown = followScreen(this);
    this.chat = createMemo(() => this.shown()?.chat);
    this.marks = createMemo(() => (this.chat() ? terminal.marksOf(this.chat() as string) : {}));
    this.results = new Results(this);
    this.tickWhile(() => this.forks().some(isRunning));
    watch(this.chat, () => {
      this.forks.set([]);
      return this.guard(() => this.refresh());
    });
    terminal.onEvent((event) => {
      if (!("fork" in event) || !this.isOurs(event.fork.source)) return;
      this.now.set(Date.now());
      this.forks.set(mergeForks(this.forks(), [event.fork]));
    });
  }

  /** A call reads the host's sessions to find its directory, and must not be made again whenever they change. */
  readonly call: Terminal["call"] = (name, input) => untrack(() => this.terminal.call(name, input));

  /** Runs what the user asked for, and shows them any failure. */
  async guard(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.terminal.toast({ level: "error", message: messageOf(error) });
    }
  }

  /** Loads the chat's forks again. */
  async refresh(): Promise<void> {
    const sessionID = this.chat();
    if (!sessionID) return;
    const before = new Set(this.forks());
    const loaded = await this.call("forks", { sessionID });
    const heardMeanwhile = this.forks().filter((fork) => !before.has(fork));
    if (sessionID === this.chat()) this.forks.set(mergeForks(loaded, heardMeanwhile));
  }

  async loadRaces(): Promise<RaceScreens> {
    const { RaceUi } = await import("./race/index.ts");
    const races = this.races() ?? runWithOwner(this.owner, () => new RaceUi(this));
    this.races.set(races);
    return races;
  }

  findFork(id: string | undefined): ForkView | undefined {
    return this.forks().find((fork) => fork.id === id);
  }

  /** The chat's races, and those of `forks` that stand alone. */
  groups(forks: ForkView[]): Group[] {
    return listGroups(forks, this.races()?.groups() ?? [], this.now(), this.terminal.openSession);
  }

  /** Whether `source` is the chat on screen, or one whose forks it took over in a handoff or fallback. */
  isOurs(source: string): boolean {
    return source === this.chat() || this.forks().some((fork) => fork.source === source);
  }

  /** The chat on screen acts, unless the fork is another chat's. */
  address({ source, id }: ForkView): Address {
    return { sessionID: (this.isOurs(source) && this.chat()) || source, id };
  }

  /** Whether the session, or a fork of the chat on screen, is held up by an ask. */
  isAsking(sessionID: string | undefined): boolean {
    return (
      (sessionID && this.terminal.activityOf(sessionID)) === "waiting" || this.forks().some(({ waiting }) => waiting)
    );
  }

  /**
   * Where the user is, if that is the chat `source` or one of its side chats. A command typed on the home screen can
   * be answered before the host has moved to the new chat, so that is waited for.
   */
  async findUserIn(source: string): Promise<ShownSession | undefined> {
    for (let polls = 0; !this.shown() && this.terminal.screen().type !== "other" && polls < ARRIVAL_POLLS; polls++)
      await delay(ARRIVAL_POLL_MS);
    const here = this.shown();
    return here?.chat === source && here.role !== "fork" ? here : undefined;
  }

  tickWhile(runs: () => boolean): void {
    repeatWhile(runs, TICK_MS, () => this.now.set(Date.now()));
  }

  /** Puts one of ours in the palette, and with `slash` in the prompt's list, for as long as the calling effect. */
  addCommand(name: string, title: string, work: () => unknown, slash?: true): void {
    const run = (): Promise<void> => {
      this.terminal.closeDialog();
      return this.guard(work);
    };
    this.terminal.addCommand({ id: `boomerang.${name}`, title, group: "Forks", slash: slash && [name], run });
  }
}
