// A plain fork on the review screen: its summary, its change, and the way back.
import type { ChangeReview } from "../../fork/change/actions.ts";
import type { ForkView } from "../../fork/view.ts";
import { formatMerged } from "../../format/people/change.ts";
import { formatSpared, joinFacts } from "../../format/people/fork.ts";
import { Refusal } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import { askFollowUp, CANCEL } from "../dialogs.ts";
import { isRunning, stateOf } from "../fork-lines.ts";
import { BLANK, drawRule, type Line, paragraph, span, stack } from "../lines.ts";
import { scrollLines } from "../lists.ts";
import { type Actions, type MenuAction, showMenu } from "../menu.ts";
import { type Loaded, settle, signal, watch } from "../reactive.ts";
import { drawFiles, drawTitle } from "../result-lines.ts";
import type { Address, Ui } from "../state.ts";
import { type Choices, type DiffSource, NONE_TICKED, type Reply, Subject, type Tick } from "./subject.ts";

/** Of the screen's height, when there is a diff to show as well. */
const SUMMARY_SHARE = 0.8;

function drawChange({ files, undone, unkept }: ChangeReview, width: number): Line[] {
  const pathsOf = (unsure?: true): string[] => files.flatMap((file) => (file.unsure === unsure ? file.path : []));
  return stack(
    drawFiles({ label: undone ? "Undone" : "Changed", files: pathsOf(), tone: undone ? "muted" : "accent" }, width),
    drawFiles(
      { label: "Author unknown, so undone only if you tick them", files: pathsOf(true), tone: "warning" },
      width,
    ),
    drawFiles({ label: "Cannot be undone, as no earlier content is kept", files: unkept, tone: "warning" }, width),
  );
}

export class ForkReview extends Subject {
  private readonly address: Address;
  private readonly change = signal<Loaded<ChangeReview | undefined>>({});
  private readonly choices = signal<Choices>(new Map());
  private readonly hasUndone = signal(false);
  private readonly scrolled = signal(0);
  /** How far the summary can scroll, as it was last drawn. */
  private overflow = 0;

  constructor(
    ui: Ui,
    private readonly opened: ForkView,
  ) {
    super(ui);
    this.address = ui.address(opened);
    // A follow-up adds to the change.
    watch(this.isRunning, this.reload);
  }

  private readonly fork = (): ForkView => this.ui.findFork(this.opened.id) ?? this.opened;
  private readonly files = (): ChangeReview["files"] =>
    (this.change().value?.files ?? []).toSorted((a, b) => Number(a.unsure ?? false) - Number(b.unsure ?? false));
  readonly isRunning = (): boolean => isRunning(this.fork());
  readonly reload = (): Promise<void> => settle(this.ui.call("forkChange", this.address)).then(this.change.set);
  readonly rowName = (): undefined => undefined;
  readonly move = (step: number): void =>
    this.scrolled.set(Math.max(0, Math.min(this.scrolled() + step, this.overflow)));
  readonly setTicks = (changes: [string, boolean][]): void =>
    this.choices.set(new Map([...this.choices(), ...changes]));

  ticksOf(): Tick[] {
    return (this.isRunning() ? [] : this.files()).map(({ path, unsure = false }) => {
      const note = span(unsure && " ? author unknown", "warning");
      return { path, ticked: this.choices().get(path) ?? !unsure, isRisky: unsure, note };
    });
  }

  source(): DiffSource | undefined {
    if (this.files().length === 0) return undefined;
    return {
      key: this.change().value?.version ?? "",
      listFiles: async () => this.files(),
      readPatch: (file) => this.ui.call("forkPatch", { ...this.address, file }),
    };
  }

  actions(): Actions {
    const { ui, address } = this;
    const [{ task, status }, running, undone] = [this.fork(), this.isRunning(), this.change().value?.undone];
    const ticks = this.ticksOf();
    const ticked = this.files().filter((_, index) => ticks[index]?.ticked);
    const hasChoices = this.choices().size > 0;
    const merge = (action: "undo" | "apply") => async (): Promise<Reply> => {
      if (ticked.length === 0) throw new Refusal(NONE_TICKED, "invalid");
      // A rename is undone by both its names.
      const names = ticked.flatMap(({ path, oldPath }) => (oldPath ? [path, oldPath] : path));
      const merged = await ui.call("mergeFork", { ...address, action, files: hasChoices ? names : undefined });
      if (action === "undo") this.hasUndone.set(true);
      return { text: formatMerged(merged), level: merged.warnings.length > 0 ? "warning" : "success" };
    };
    const undo = confirmUnsure(ui, ticked, this.action("undo", merge("undo"), "Undoing…"));
    const putBack = this.action("put back", merge("apply"), "Putting it back…");
    const followUp = running ? "steer" : "follow up";
    return {
      u: ticks.length > 0 && (!undone || hasChoices) && undo,
      a: ticks.length > 0 && (undone || this.hasUndone() || hasChoices) && putBack,
      s: running && this.action("stop", async () => void (await ui.call("stop", address)), "Stopping…"),
      f: this.action(status === "blocked" ? "answer" : followUp, () => askFollowUp(ui, address, task)),
      o: { label: "open chat", run: () => ui.terminal.openSession(address.id) },
    };
  }

  drawTop(width: number, height: number): Line[] {
    const fork = this.fork();
    const title = drawTitle(fork, this.ui.now(), width);
    if (this.expanded()) return [title, drawRule(width)];
    const [{ value, error }, result, { cause, step, tone }] = [this.change(), this.ui.results.of(fork), stateOf(fork)];
    const facts = paragraph(joinFacts([fork.model, formatSpared(fork)]), width, "muted");
    const above = stack(title, facts, paragraph(cause ?? step, width, tone, 3), BLANK);
    const files = value ? drawChange(value, width) : paragraph(error, width, "warning", 2);
    const below = files.length > 0 ? [BLANK, ...files, drawRule(width)] : [];
    const summary = paragraph(result.value?.summary ?? result.error, width, result.error ? "error" : "text");
    const share = value?.files.length ? Math.floor(height * SUMMARY_SHARE) : height;
    const room = Math.max(2, share - above.length - below.length);
    this.overflow = summary.length > room ? summary.length - room + 1 : 0;
    return stack(above, scrollLines(summary, Math.min(this.scrolled(), this.overflow), room, "↑↓"), below);
  }
}

/** `undo`, behind a question if someone else may have written one of the files. */
function confirmUnsure(ui: Ui, files: ChangeReview["files"], undo: MenuAction): MenuAction {
  const unsure = files.flatMap((file) => (file.unsure ? file.path : []));
  const warning = `You or another fork may have written ${unsure.join(", ")}. That is undone too.`;
  const ask = (): void =>
    showMenu(ui, {
      title: `Undo ${plural(files.length, "file")}?`,
      body: (width) => paragraph(warning, width, "error"),
      // Enter is too easily pressed for what may take the user's work away.
      actions: { y: undo, n: CANCEL },
    });
  return unsure.length > 0 ? { ...undo, run: ask } : undo;
}
