// What this terminal is showing, and the forks and races of that chat.
import { createEffect, createMemo, createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { Lineage } from "../fork/store/lineage.ts";
import type { ForkView } from "../fork/view.ts";
import type { UiEvent } from "../plugin/service.ts";
import type { RaceEvent } from "../race/events.ts";
import type { Race } from "../race/record.ts";
import { messageOf } from "../util/errors.ts";
import { createRaceStore, type Survey } from "./race-store.ts";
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
  /** Those that this chat started, or has forks in. */
  races(): Race[];
  /** Every race of the workspace, once `refresh` or an event has loaded them. */
  survey(): Survey;
  /** Whether `source` is the chat on screen, or one whose forks it took over in a handoff or fallback. */
  isOurs(source: string): boolean;
  /** Moves on each second while something runs. */
  now(): number;
  /** Loads the chat's forks and races again. */
  refresh(): Promise<void>;
  loadRace(id: string): Promise<void>;
  /** Runs what the user asked for, and shows them any failure. */
  guard(work: () => Promise<unknown>): Promise<void>;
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
  const store = createRaceStore(terminal, chat);
  /** Other chats' races that a round has been started on from here. */
  const [joined, setJoined] = createSignal<string[]>([]);
  const races = createMemo(() =>
    store
      .survey()
      .races.filter(({ id, own }) => own || joined().includes(id) || forks().some(({ race }) => race?.id === id)),
  );
  const [now, setNow] = createSignal(Date.now());
  const isOurs = (source: string): boolean => source === chat() || forks().some((fork) => fork.source === source);

  async function loadForks(sessionID: string): Promise<void> {
    const before = new Set(forks());
    const loaded = await terminal.call("forks", { sessionID });
    const heardMeanwhile = forks().filter((fork) => !before.has(fork));
    if (sessionID === chat()) setForks(mergeForks(loaded, heardMeanwhile));
  }
  async function refresh(): Promise<void> {
    const sessionID = chat();
    if (sessionID) await Promise.all([loadForks(sessionID), store.load()]);
  }
  async function guard(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => terminal.toast({ level: "error", message: messageOf(error) }));
  }
  function hearOfRace(event: RaceEvent): void {
    const { raceId: id, source } = event;
    const known = store.survey().races.find((race) => race.id === id);
    if (!known && !isOurs(source)) return;
    if (event.type === "race-live" && isOurs(source) && !joined().includes(id)) setJoined([...joined(), id]);
    if (event.type === "race-live" && known?.running) store.update(id, { live: event.live, phase: event.phase });
    else void guard(() => store.load(id));
  }
  function hear(event: UiEvent): void {
    if (event.type === "race-live" || event.type === "race-changed" || event.type === "race-ended") hearOfRace(event);
    if (!("fork" in event) || !isOurs(event.fork.source)) return;
    setNow(Date.now());
    setForks(mergeForks(forks(), [event.fork]));
  }

  createEffect(() => {
    const sessionID = chat();
    setForks([]);
    setJoined([]);
    store.clear();
    if (!sessionID) return;
    void guard(async () => {
      await untrack(() => loadForks(sessionID));
      // Most chats have no race, and listing them runs git.
      if (forks().some(({ race }) => race)) await store.load();
    });
  });
  const isRunning = createMemo(
    () => forks().some(({ status }) => status === "running") || store.survey().races.some(({ running }) => running),
  );
  createEffect(() => {
    if (!isRunning()) return;
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    onCleanup(() => clearInterval(timer));
  });
  terminal.onEvent(hear);
  return { terminal, place, forks, races, survey: store.survey, isOurs, now, refresh, loadRace: store.load, guard };
}
