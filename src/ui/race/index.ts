// What races add to the terminal half. It loads when the first one is met.
import { openCommandPane } from "../../panes/command-pane.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { type Race, type WorkID, workOf } from "../../race/record.ts";
import { Refusal } from "../../util/errors.ts";
import { isUserBusy } from "../prompt-box.ts";
import { signal, watch } from "../reactive.ts";
import type { RaceScreens, Ui } from "../state.ts";
import { drawReady, standingOfWork, toGroup } from "./lines.ts";
import { listRaces } from "./menu.ts";
import { RaceReview } from "./review.ts";
import { RaceStore } from "./store.ts";

type EventOf<Type> = Extract<UiEvent, { type: Type }>;

/** A checkout's shell, on a host whose server half opens no panes. */
async function openShell(ui: Ui, { argv, env: variables, directory, title }: EventOf<"shell">): Promise<void> {
  const mode = ui.options()?.panes ?? "off";
  const pane = await openCommandPane({ mode, env: process.env, argv, variables, directory, title });
  if (pane.status === "failed") throw new Refusal(`No shell opened in ${directory}: ${pane.cause}`, "failed");
}

/** Make it under a Solid owner. */
export class RaceUi extends RaceStore implements RaceScreens {
  /** Those that ended unseen, oldest first, with how many applies each had then. */
  private readonly unseen = signal<{ id: string; applies: number }[]>([]);

  constructor(ui: Ui) {
    super(ui);
    // For good, so that an undo does not bring the line back.
    const appliedID = (): string | undefined =>
      this.unseen().find(({ id, applies }) => this.countApplies(id) > applies)?.id;
    watch(appliedID, (id) => id && this.forget(id));
    const nextID = (): string | undefined => this.ready()[0]?.id;
    watch(nextID, (id) => id && ui.addCommand("review", "Review the next that is ready", () => this.open(id)));
    ui.tickWhile(() => this.survey().races.some(({ running }) => running));
  }

  private readonly countApplies = (id: string): number => this.find(id)?.applies.length ?? 0;
  private readonly forget = (id: string): void => this.unseen.set(this.unseen().filter((other) => other.id !== id));
  readonly ready = (): Race[] =>
    this.unseen().flatMap(({ id }) => this.own().filter((one) => one.id === id && !one.running));
  readonly drawReady: RaceScreens["drawReady"] = (width) => drawReady(this.ready(), width, this.open);
  readonly list: RaceScreens["list"] = () => listRaces(this);
  readonly groups: RaceScreens["groups"] = () =>
    this.own().map((race) => toGroup(this.view(race), this.ui.terminal.openSession, this.open));

  readonly standingOf: RaceScreens["standingOf"] = ({ race: link }) => {
    const race = this.find(link?.id);
    const work = race && link?.attempt ? workOf(race, link.attempt) : undefined;
    return race && work && standingOfWork(this.view(race), work);
  };

  readonly open = (id: string, first?: WorkID): void => {
    this.forget(id);
    const race = this.find(id);
    if (race?.attempts.length) this.ui.review.open(id, () => new RaceReview(this, race, first));
  };

  async hear(event: UiEvent): Promise<void> {
    if (event.type === "race-live" || event.type === "race-changed" || event.type === "race-ended") this.update(event);
    if (event.type === "race-ended") await this.announce(event);
    if (event.type === "shell" && (await this.ui.findUserIn(event.source))) await openShell(this.ui, event);
    if (event.type !== "show" || event.view !== "review" || !(await this.ui.findUserIn(event.source))) return;
    await this.load(event.raceId);
    this.open(event.raceId, event.attempt);
  }

  private async announce({ source, raceId: id, reviewable }: EventOf<"race-ended">): Promise<void> {
    const { terminal, review, shown, chat } = this.ui;
    const isHere = this.ui.isOurs(source);
    if (isHere) await this.load(id);
    if (review.shownID() === id) return review.hideToast();
    if (!reviewable) return;
    const isWatching = isHere && terminal.screen().type === "session" && shown()?.role === "main";
    if (isWatching && !isUserBusy(terminal) && terminal.activityOf(chat() ?? source) !== "waiting")
      return this.open(id);
    this.forget(id);
    this.unseen.set([...this.unseen(), { id, applies: this.countApplies(id) }]);
  }
}
