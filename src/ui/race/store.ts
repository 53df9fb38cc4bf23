// The workspace's races as this terminal knows them.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { MethodOutput } from "../../plugin/service.ts";
import type { RaceEvent } from "../../race/events.ts";
import type { Race } from "../../race/record.ts";
import type { Ui } from "../state.ts";

type Survey = MethodOutput<"survey">;

const EMPTY: Survey = { races: [], damaged: [] };
const ALL = "all";

export interface RaceStore {
  survey(): Survey;
  find(id: string | undefined): Race | undefined;
  /** Those that the chat on screen started, or has forks in. */
  own(): Race[];
  /** One race, or with no id all of them. */
  load(id?: string): Promise<void>;
  hear(event: RaceEvent): void;
  atWork(): string[];
}

export function createRaceStore({ terminal, shown, chat, forks, isOurs, guard }: Ui): RaceStore {
  const [survey, setSurvey] = createSignal(EMPTY);
  /** Other chats' races that a round has been started on from here. */
  const [joined, setJoined] = createSignal<string[]>([]);
  const find: RaceStore["find"] = (id) => survey().races.find((race) => race.id === id);
  const own = createMemo(() =>
    survey().races.filter(({ id, own }) => own || joined().includes(id) || forks().some(({ race }) => race?.id === id)),
  );
  /** Loads that have not begun. One of them answers for any number of changes. */
  const due = new Map<string, Promise<void>>();
  let last = Promise.resolve();
  /** Tasks by id. It outlasts a change of chat. */
  const running = new Map<string, string>();

  function replace(id: string, change: (race: Race) => Race): void {
    const races = survey().races.map((race) => (race.id === id ? { ...change(race), own: race.own } : race));
    setSurvey({ ...survey(), races });
  }
  async function fetch(id: string): Promise<void> {
    const [sessionID, known] = [chat(), find(id)];
    // If it cannot be read, it was discarded or is damaged, and the survey says which.
    const race = known && (await terminal.call("race", { sessionID: sessionID ?? known.source, id }).catch(() => {}));
    if (race) return replace(id, () => race);
    const found = await terminal.call("survey", { sessionID });
    if (sessionID === chat()) setSurvey(found);
  }
  // One at a time, so that an older answer cannot undo a newer one.
  function load(id = ALL): Promise<void> {
    const waiting = due.get(id);
    if (waiting) return waiting;
    const loading = last.then(() => {
      due.delete(id);
      return fetch(id);
    });
    due.set(id, loading);
    last = loading.catch(() => {});
    return loading;
  }
  function hear(event: RaceEvent): void {
    const { raceId: id, source } = event;
    if (event.type === "race-ended") running.delete(id);
    const known = find(id);
    if (!known && !isOurs(source)) return;
    if (event.type === "race-live" && isOurs(source) && !joined().includes(id)) setJoined([...joined(), id]);
    if (event.type !== "race-live" || !known?.running) void guard(() => load(id));
    else replace(id, (race) => ({ ...race, live: event.live, phase: event.phase }));
  }

  createEffect(() => {
    chat();
    setJoined([]);
    setSurvey(EMPTY);
  });
  createEffect(() => {
    for (const race of shown()?.role === "fork" ? [] : own()) {
      if (race.running) running.set(race.id, race.task);
      else running.delete(race.id);
    }
  });
  // Most chats have no race, and listing them runs git.
  const chatWithRaces = createMemo(() => forks().some(({ race }) => race) && chat());
  createEffect(() => chatWithRaces() && untrack(() => guard(load)));
  return { survey, find, own, load, hear, atWork: () => [...running.values()] };
}
