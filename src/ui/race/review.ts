// A race on the review screen: which attempt is selected, what it is compared with, and its ticks.
import type { Race, Work, WorkID } from "../../race/record.ts";
import { hasChanges, hasWork, nameWork, numberOf, titleWork, wholeOf } from "../../race/record.ts";
import { oneLine } from "../../util/text.ts";
import type { FileChange } from "../../workspace/types.ts";
import { isRunning } from "../fork-lines.ts";
import { drawRule, type Line, strong } from "../lines.ts";
import { type Actions, type Item, showMenu, toChoice } from "../menu.ts";
import { repeatWhile, signal, watch } from "../reactive.ts";
import { type Choices, type DiffSource, Subject, type Tick } from "../review/subject.ts";
import type { Address, Ui } from "../state.ts";
import { listActions } from "./actions.ts";
import type { RaceUi } from "./index.ts";
import { drawOverview } from "./overview.ts";
import { drawRows, listRows, tickBoxOf } from "./rows.ts";
import { listTicks } from "./ticks.ts";

const FOREIGN_POLL_MS = 2000;

/** What was selected when a key was pressed. A verdict that arrives under a dialog does not change what that does. */
export interface Target {
  ui: Ui;
  review: RaceReview;
  race: Race;
  work: Work;
  address: Address & { attempt: WorkID };
  choices?: Choices;
}

export class RaceReview extends Subject {
  readonly address: Address;
  /** Until there is one, the selection follows the top row, which a new verdict may change. */
  private readonly chosen = signal<WorkID | undefined>(undefined);
  private readonly against = signal<WorkID | undefined>(undefined);
  private readonly choices = signal<Record<string, Choices | undefined>>({});

  constructor(
    private readonly races: RaceUi,
    private readonly opened: Race,
    first?: WorkID,
  ) {
    super(races.ui);
    this.address = races.address(opened);
    this.chosen.set(first);
    const isGone = (): boolean => !races.find(opened.id);
    watch(isGone, (gone) => gone && this.ui.review.leave());
    watch(this.expanded, (isExpanded) => isExpanded || this.against.set(undefined));
    // The attempt that a refine adds would be last, and maybe out of sight.
    const count = (): number => this.race().attempts.length;
    watch(count, (last) => last > opened.attempts.length && !this.expanded() && this.chosen.set(last));
    // A race that another OpenCode runs sends this one no events.
    const isForeign = (): boolean => this.race().running && !this.race().live;
    repeatWhile(isForeign, FOREIGN_POLL_MS, () => this.reload().catch(() => {}));
  }

  /** The screen still reads a discarded race while it is being taken down. */
  private readonly race = (): Race => this.races.find(this.opened.id) ?? this.opened;
  private readonly rows = (): Work[] => listRows(this.race());
  private readonly work = (): Work =>
    this.rows().find(({ number }) => number === this.chosen()) ?? (this.rows()[0] as Work);
  readonly isRunning = (): boolean => this.race().running;
  readonly reload = (): Promise<void> => this.races.load(this.opened.id);
  readonly resetTicks = (id: WorkID): void => this.choices.set({ ...this.choices(), [id]: undefined });

  rowName(): string | undefined {
    if (this.rows().length === 1) return undefined;
    return this.race().kind === "split" ? "part" : "attempt";
  }

  move(step: number): void {
    const rows = this.rows();
    this.against.set(undefined);
    this.chosen.set(rows.at((rows.indexOf(this.work()) + step) % rows.length)?.number);
  }

  ticksOf(files: FileChange[]): Tick[] {
    const work = this.work();
    // A comparison lists other files than an apply would bring.
    if (this.against() !== undefined || isRunning(work)) return [];
    return listTicks(this.race(), work, files, this.choices()[work.number]);
  }

  setTicks(changes: [string, boolean][]): void {
    const { number } = this.work();
    this.chosen.set(number);
    this.choices.set({ ...this.choices(), [number]: new Map([...(this.choices()[number] ?? []), ...changes]) });
  }

  source(): DiffSource | undefined {
    const request = { ...this.address, attempt: this.work().number, against: this.against() };
    const commit = hasWork(this.work()) && this.race().commits[numberOf(request.attempt)];
    if (!commit) return undefined;
    return {
      key: JSON.stringify([request, commit]),
      listFiles: () => this.ui.call("changedFiles", request),
      readPatch: (file) => this.ui.call("patch", { ...request, file }),
    };
  }

  actions(): Actions {
    const [{ ui, races }, race, work] = [this, this.race(), this.work()];
    const address = { ...this.address, attempt: work.number };
    const choices = this.choices()[work.number];
    const { a, u, s, ...rest } = listActions({ ui, review: this, race, work, address, choices });
    const rivals = race.kind === "split" ? [] : this.rows().filter((other) => other !== work && hasChanges(other));
    const c = hasChanges(work) && rivals.length > 0 && { label: "compare", run: () => this.compare(rivals) };
    const shared = { a: this.against() === undefined && a, u, s, c };
    if (this.expanded()) return shared;
    const space = this.action("tick part", () => this.tickPart(race, numberOf(work.number)), "Merging the parts…");
    const [next] = races.ready();
    const n = next && { label: `next: ${oneLine(next.task, 24)}`, run: () => races.open(next.id) };
    return { ...(!race.running && tickBoxOf(race, work) && { space }), ...shared, ...rest, n };
  }

  drawTop(width: number, height: number): Line[] {
    const [race, work, other] = [this.races.view(this.race()), this.work(), this.against()];
    if (!this.expanded()) return drawOverview(race, work, width, height, this.chosen.set);
    const versus = `${titleWork(race, work.number)} (+) against ${other ? nameWork(race, other) : "the base"} (-)`;
    return [strong(versus, "accent"), ...this.drawRow(work, width), drawRule(width)];
  }

  private drawRow(work: Work, width: number): Line[] {
    const index = this.rows().findIndex(({ number }) => number === work.number);
    return drawRows(this.races.view(this.race()), width)[index]?.slice(0, 2) ?? [];
  }

  private async tickPart(race: Race, part: number): Promise<undefined> {
    const merged = wholeOf(race)?.merged ?? [];
    const parts = merged.includes(part) ? merged.filter((other) => other !== part) : [...merged, part];
    await this.ui.call("tickParts", { ...this.address, parts });
  }

  private compare(rivals: Work[]): void {
    const pick = ({ number }: Work): void => {
      this.expanded.set(true);
      this.against.set(number);
    };
    const items = (width: number): Item[] =>
      rivals.map((one) => toChoice(this.drawRow(one, width), "compare", () => pick(one)));
    if (rivals.length === 1) rivals.forEach(pick);
    else showMenu(this.ui, { title: `Compare attempt ${this.work().number} with`, items });
  }
}
