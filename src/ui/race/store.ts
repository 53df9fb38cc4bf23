// The workspace's races as this terminal knows them.
import { createEffect } from "opentui:runtime-module:solid-js";
import type { MethodOutput } from "../../plugin/service.ts";
import type { RaceEvent } from "../../race/events.ts";
import type { Race } from "../../race/record.ts";
import { signal, watch } from "../reactive.ts";
import type { Address, Ui } from "../state.ts";
import type { RaceView } from "./lines.ts";

const EMPTY: MethodOutput<"survey"> = { races: [], damaged: [] };

export class RaceStore {
  readonly survey = signal(EMPTY);
  /** Other chats' races that a round has been started on from here. */
  private readonly joined = signal<string[]>([]);
  /** Loads that have not begun. One of them answers for any number of changes. */
  private readonly due = new Map<string | undefined, Promise<void>>();
  private lastLoad = Promise.resolve();

  constructor(readonly ui: Ui) {
    watch(ui.chat, () => {
      this.joined.set([]);
      this.survey.set(EMPTY);
    });
    createEffect(() => {
      for (const { id, task, running } of ui.shown()?.role === "fork" ? [] : this.own())
        if (running) ui.atWork.set(id, task);
        else ui.atWork.delete(id);
    });
    // Most chats have no race, and listing them runs git.
    const chatWithRaces = (): unknown => ui.forks().some(({ race }) => race) && ui.chat();
    watch(chatWithRaces, (chat) => chat && ui.guard(() => this.load()));
  }

  find(id: string | undefined): Race | undefined {
    return this.survey().races.find((race) => race.id === id);
  }

  /** Those that the chat on screen started, or has forks in. */
  own(): Race[] {
    const ids = new Set([...this.joined(), ...this.ui.forks().map(({ race }) => race?.id)]);
    return this.survey().races.filter(({ id, own }) => own || ids.has(id));
  }

  view(race: Race): RaceView {
    return { ...race, forks: this.ui.forks(), now: this.ui.now() };
  }

  /** Actions run under the rules of the chat on screen. The home screen has none, so there the race's own acts. */
  address({ id, source = "" }: { id: string; source?: string }): Address {
    return { sessionID: this.ui.chat() ?? source, id };
  }

  /** One race, or with no id all of them. Loads run one at a time, so that an older answer cannot undo a newer one. */
  load(id?: string): Promise<void> {
    const waiting = this.due.get(id);
    if (waiting) return waiting;
    const loading = this.lastLoad.then(() => this.fetch(id));
    this.due.set(id, loading);
    this.lastLoad = loading.catch(() => {});
    return loading;
  }

  protected update(event: RaceEvent): void {
    const { raceId: id } = event;
    const [known, isOurs] = [this.find(id), this.ui.isOurs(event.source)];
    if (event.type === "race-ended") this.ui.atWork.delete(id);
    if (event.type === "race-live" && isOurs && !this.joined().includes(id)) this.joined.set([...this.joined(), id]);
    if (event.type === "race-live" && known?.running) this.replace({ ...known, live: event.live, phase: event.phase });
    else if (known || isOurs) void this.ui.guard(() => this.load(id));
  }

  private replace(race: Race): void {
    const races = this.survey().races.map((old) => (old.id === race.id ? { ...race, own: old.own } : old));
    this.survey.set({ ...this.survey(), races });
  }

  private async fetch(id: string | undefined): Promise<void> {
    this.due.delete(id);
    const [sessionID, known] = [this.ui.chat(), this.find(id)];
    // If it cannot be read, it was discarded or is damaged, and the survey says which.
    const race = known && (await this.ui.call("race", this.address(known)).catch(() => {}));
    if (race) return this.replace(race);
    const found = await this.ui.call("survey", { sessionID });
    if (sessionID === this.ui.chat()) this.survey.set(found);
  }
}
