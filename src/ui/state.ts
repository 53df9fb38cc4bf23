// What this terminal is showing, and the forks and races of that chat.
import { createEffect, createMemo, createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { Lineage } from "../fork/lineage.ts";
import type { ForkView } from "../fork/view.ts";
import type { UiEvent } from "../plugin/service.ts";
import type { Race } from "../race/record.ts";
import { messageOf } from "../util/errors.ts";
import type { Terminal } from "./terminal.ts";

const TICK_MS = 1000;

export interface Place {
  sessionID: string;
  /** The main chat that it is, or belongs to. */
  chat: string;
  role: "main" | "side" | "fork";
  lineage: Lineage;
}

export interface Ui {
  terminal: Terminal;
  /** The session on screen, or behind our page. */
  place(): Place | undefined;
  forks(): ForkView[];
  races(): Race[];
  /** Moves on each second while something runs. */
  now(): number;
  /** Loads the chat's forks and races again. */
  refresh(): Promise<void>;
  /** Runs what the user asked for, and shows them any failure. */
  attempt(work: () => Promise<unknown>): Promise<void>;
}

function toPlace(sessionID: string, lineage: Lineage): Place {
  const { fork } = lineage;
  const role = !fork ? "main" : fork.kind === "side" && fork.id === sessionID ? "side" : "fork";
  return { sessionID, chat: fork?.source ?? sessionID, role, lineage };
}

function followScreen(terminal: Terminal): () => Place | undefined {
  const [found, setFound] = createSignal<Place | undefined>(undefined);
  let last: string | undefined;
  const shown = createMemo(() => {
    const screen = terminal.screen();
    if (screen.type !== "page") last = screen.type === "session" ? screen.id : undefined;
    return last;
  });
  createEffect(() => {
    const sessionID = shown();
    if (!sessionID) return;
    // With no server half there is nothing to show, which start-up has said already.
    untrack(() => terminal.call("lineage", { sessionID })).then(
      (lineage) => sessionID === shown() && setFound(toPlace(sessionID, lineage)),
      () => {},
    );
  });
  return createMemo(() => (found()?.sessionID === shown() ? found() : undefined));
}

/** Each keeps its place, and an answer that was under way cannot undo a newer event. */
function mergeForks(known: ForkView[], news: ForkView[]): ForkView[] {
  const merged = new Map(known.map((fork) => [fork.id, fork]));
  for (const fork of news) if (fork.at >= (merged.get(fork.id)?.at ?? 0)) merged.set(fork.id, fork);
  return [...merged.values()];
}

export function createUi(terminal: Terminal): Ui {
  const place = followScreen(terminal);
  const chat = createMemo(() => place()?.chat);
  const [forks, setForks] = createSignal<ForkView[]>([]);
  const [races, setRaces] = createSignal<Race[]>([]);
  const [now, setNow] = createSignal(Date.now());
  let latestLoad = 0;
  let shownLoad = 0;

  async function loadForks(sessionID: string): Promise<void> {
    const before = new Set(forks());
    const loaded = await terminal.call("forks", { sessionID });
    const heardMeanwhile = forks().filter((fork) => !before.has(fork));
    if (sessionID === chat()) setForks(mergeForks(loaded, heardMeanwhile));
  }
  async function loadRaces(sessionID: string): Promise<void> {
    const load = ++latestLoad;
    const loaded = await terminal.call("races", { sessionID });
    // Shown even while a later load is under way, as whoever waits for this one is about to read the races.
    if (sessionID !== chat() || load < shownLoad) return;
    shownLoad = load;
    setRaces(loaded);
  }
  async function refresh(): Promise<void> {
    const sessionID = chat();
    if (sessionID) await Promise.all([loadForks(sessionID), loadRaces(sessionID)]);
  }
  async function attempt(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => terminal.toast({ level: "error", message: messageOf(error) }));
  }
  function hear(event: UiEvent): void {
    if (!("fork" in event) || event.fork.source !== chat()) return;
    setNow(Date.now());
    setForks(mergeForks(forks(), [event.fork]));
    if (event.fork.race && event.type !== "changed") void attempt(() => loadRaces(event.fork.source));
  }

  createEffect(() => {
    const sessionID = chat();
    setForks([]);
    setRaces([]);
    if (!sessionID) return;
    void attempt(async () => {
      await untrack(() => loadForks(sessionID));
      // Most chats have no race, and listing them runs git.
      if (forks().some(({ race }) => race)) await loadRaces(sessionID);
    });
  });
  const isRunning = createMemo(
    () => forks().some(({ status }) => status === "running") || races().some(({ running }) => running),
  );
  createEffect(() => {
    if (!isRunning()) return;
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    onCleanup(() => clearInterval(timer));
  });
  terminal.onEvent(hear);
  return { terminal, place, forks, races, now, refresh, attempt };
}
