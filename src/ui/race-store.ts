// The workspace's races as this terminal knows them.
import { createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { MethodOutput } from "../plugin/service.ts";
import type { Race } from "../race/record.ts";
import type { Terminal } from "./terminal.ts";

export type Survey = MethodOutput<"survey">;

const EMPTY: Survey = { races: [], damaged: [] };
const ALL = "all";

export interface RaceStore {
  survey(): Survey;
  /** One race, or with no id all of them. */
  load(id?: string): Promise<void>;
  update(id: string, change: Partial<Race>): void;
  clear(): void;
}

export function createRaceStore(terminal: Terminal, chat: () => string | undefined): RaceStore {
  const [survey, setSurvey] = createSignal(EMPTY);
  /** Loads that have not begun. One of them answers for any number of changes. */
  const due = new Map<string, Promise<void>>();
  let last = Promise.resolve();

  function replace(id: string, change: (race: Survey["races"][number]) => Survey["races"][number]): void {
    const known = untrack(survey);
    if (known.races.some((race) => race.id === id))
      setSurvey({ ...known, races: known.races.map((race) => (race.id === id ? change(race) : race)) });
  }
  async function fetch(id: string): Promise<void> {
    const sessionID = chat();
    if (!sessionID) return;
    // If it cannot be read, it was discarded or is damaged, and the survey says which.
    const isKnown = survey().races.some((race) => race.id === id);
    const race = isKnown && (await terminal.call("race", { sessionID, id }).catch(() => undefined));
    if (race) return replace(id, ({ own }) => ({ ...race, own }));
    const found = await terminal.call("survey", { sessionID });
    if (sessionID === chat()) setSurvey(found);
  }
  return {
    survey,
    clear: () => setSurvey(EMPTY),
    update: (id, change) => replace(id, (race) => ({ ...race, ...change })),
    // One at a time, so that an older answer cannot undo a newer one.
    load(id = ALL) {
      const waiting = due.get(id);
      if (waiting) return waiting;
      const loading = last.then(() => {
        due.delete(id);
        return fetch(id);
      });
      due.set(id, loading);
      last = loading.catch(() => {});
      return loading;
    },
  };
}
