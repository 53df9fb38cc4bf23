// The review screen: the attempts with a preview of the selected one's diff, or that diff alone.
import { createEffect, createMemo, createSignal, onCleanup } from "opentui:runtime-module:solid-js";
import { orderAttempts } from "../../race/format.ts";
import { type Attempt, hasChanges, type Race } from "../../race/record.ts";
import { messageOf } from "../../util/errors.ts";
import { box, type Element, textBlock, useTerminalDimensions } from "../elements.ts";
import {
  BLANK,
  type Hint,
  type Line,
  layOutHints,
  line,
  markItem,
  muted,
  paragraph,
  scrollItems,
  strong,
  type Tone,
} from "../lines.ts";
import { type Actions, showMenu } from "../menu.ts";
import type { Ui } from "../state.ts";
import type { Keys } from "../terminal.ts";
import { listActions } from "./actions.ts";
import { createDiff, type DiffTarget, drawFileName } from "./diff.ts";
import type { DiffView } from "./patch-window.ts";
import { drawAttempt, drawGlance, drawHeading, drawVerdict, type Scene } from "./rows.ts";

const SPLIT_FROM_COLUMNS = 160;
const PREVIEW_LINES = 4;
const RUNNING_POLL_MS = 1500;
/** Kept clear for what a host draws around a page, such as tabs. */
const HOST_LINES = 2;

export function renderReview(ui: Ui, race: () => Race, first: number | undefined, leave: () => void): Element {
  const { terminal } = ui;
  const size = useTerminalDimensions();
  const width = (): number => size().width - 4;
  const scene = (inset = 0): Scene => ({ race: race(), forks: ui.forks(), now: ui.now(), width: width() - inset });
  const attempts = createMemo(() => orderAttempts(race()));
  const [chosen, choose] = createSignal(first);
  const [against, setAgainst] = createSignal<number | undefined>(undefined);
  const [expanded, expand] = createSignal(false);
  const [view, setView] = createSignal<DiffView>(size().width >= SPLIT_FROM_COLUMNS ? "split" : "unified");
  const [notice, setNotice] = createSignal<{ text: string; tone: Tone } | undefined>(undefined);
  const position = (): number =>
    Math.max(
      attempts().findIndex(({ number }) => number === chosen()),
      0,
    );
  const attempt = (): Attempt => attempts()[position()] as Attempt;
  const rivals = (): Attempt[] => attempts().filter((one) => one !== attempt() && hasChanges(one));
  let busy = false;

  async function perform(doing: string, work: () => Promise<unknown>): Promise<void> {
    if (busy) return;
    busy = true;
    setNotice({ text: doing, tone: "muted" });
    const result = await work().then(
      (text) => ({ text: typeof text === "string" ? text : "", tone: "success" as const }),
      (error: unknown) => ({ text: messageOf(error), tone: "error" as const }),
    );
    await ui.attempt(ui.refresh);
    setNotice(result);
    busy = false;
  }
  function compareWith(number: number): void {
    setAgainst(number);
    expand(true);
  }
  function compare(): void {
    const [only, second] = rivals();
    if (only && !second) compareWith(only.number);
    else pickRival();
  }
  function pickRival(): void {
    showMenu(terminal, {
      title: `Compare attempt ${attempt().number} with`,
      items: (columns) =>
        rivals().map((rival) => ({
          id: String(rival.number),
          lines: drawAttempt({ ...scene(), width: columns }, rival).slice(0, 2),
          actions: { return: { label: "compare", run: () => compareWith(rival.number) } },
        })),
    });
  }
  function pickFile(): void {
    showMenu(terminal, {
      title: "Files",
      items: () =>
        diff.files().map((file, index) => ({
          id: file.path,
          lines: [drawFileName(file)],
          actions: { return: { label: "show", run: () => diff.showFile(index) } },
        })),
    });
  }
  function move(step: number): void {
    setAgainst(undefined);
    choose(attempts().at((position() + step) % attempts().length)?.number);
  }
  function goBack(): void {
    if (!expanded()) leave();
    setAgainst(undefined);
    expand(false);
  }

  function listKeys(): Actions {
    const { a, u, s, ...rest } = listActions({ ui, race: race(), attempt: attempt(), perform, leave });
    const changed = hasChanges(attempt());
    const other: DiffView = view() === "split" ? "unified" : "split";
    return {
      return: !expanded() && changed && { label: "diff", run: () => expand(true) },
      a,
      u,
      s,
      c: changed && rivals().length > 0 && { label: "compare", run: compare },
      ...(expanded() ? { v: { label: other, run: () => setView(other) }, l: { label: "files", run: pickFile } } : rest),
    };
  }
  const footer = createMemo((): Line[] => {
    const several = attempts().length > 1;
    const hints = Object.entries(listKeys()).map(
      ([key, action]) => action && ([key === "return" ? "enter" : key, action.label] satisfies Hint),
    );
    const moves: (Hint | false)[] = expanded()
      ? [["↑↓", "scroll"], ["←→", "file"], several && ["tab", "attempt"]]
      : [several && ["↑↓", "attempt"], hasChanges(attempt()) && ["←→", "file"]];
    const waiting = terminal.activityOf(race().source) === "waiting";
    return [
      BLANK,
      ...paragraph(notice()?.text ?? "", width(), notice()?.tone, 4),
      ...(waiting ? [line(strong("The chat is waiting for your answer.", "warning"))] : []),
      ...layOutHints([...moves, ...hints, ["esc", "back"]], width()),
    ];
  });
  const room = (): number => size().height - HOST_LINES - 1 - footer().length;
  const top = createMemo((): Line[] => {
    const rule = line(muted("─".repeat(width())));
    if (expanded()) {
      const versus = `Attempt ${attempt().number} (+) against ${against() ? `attempt ${against()}` : "the base"} (-)`;
      return [line(strong(versus, "accent")), ...drawAttempt(scene(), attempt()).slice(0, 2), rule];
    }
    const [heading, verdict] = [drawHeading(scene()), drawVerdict(scene())];
    const items = attempts().map((one, index) =>
      markItem(drawAttempt(scene(2), one), index === position(), () => choose(one.number)),
    );
    const list = scrollItems(items, position(), room() - heading.length - verdict.length - 3);
    const upper = [...heading, BLANK, ...list, ...(verdict.length > 0 ? [BLANK, ...verdict] : []), rule];
    const glance = drawGlance(scene(), attempt());
    // Where room is short, why the tests failed says more than the start of the diff.
    const previews = hasChanges(attempt()) && attempt().test?.result !== "failed";
    const spare = room() - upper.length - (previews ? PREVIEW_LINES : 0);
    return [...upper, ...glance.slice(0, Math.max(0, spare))];
  });
  function target(): DiffTarget | undefined {
    const { source: sessionID, id, commits } = race();
    const commit = hasChanges(attempt()) && commits[attempt().number];
    return commit ? { sessionID, id, attempt: attempt().number, against: against(), commit } : undefined;
  }
  const diff = createDiff(terminal, target, () => ({ view: view(), width: width(), height: room() - top().length }));

  const step = (by: number) => (): void => (expanded() ? diff.scroll(by) : move(by));
  const keys: Keys = {
    up: step(-1),
    k: step(-1),
    down: step(1),
    j: step(1),
    tab: () => move(1),
    "shift+tab": () => move(-1),
    left: () => diff.stepFile(-1),
    right: () => diff.stepFile(1),
    escape: goBack,
    q: goBack,
    pageup: () => diff.scrollPage(-1),
    pagedown: () => diff.scrollPage(1),
    space: () => diff.scrollPage(1),
    home: () => diff.scroll(Number.NEGATIVE_INFINITY),
    end: () => diff.scroll(Number.POSITIVE_INFINITY),
  };
  for (const key of ["return", ..."acdfilosuv"]) keys[key] = () => (listKeys()[key] || undefined)?.run();
  terminal.bindKeys("screen", keys);

  // An attempt's tests end without an event.
  const running = createMemo(() => race().running);
  createEffect(() => {
    if (!running()) return;
    const timer = setInterval(() => ui.refresh().catch(() => {}), RUNNING_POLL_MS);
    onCleanup(() => clearInterval(timer));
  });
  return box(
    { flexGrow: 1, flexShrink: 1, paddingTop: 1, paddingLeft: 2, paddingRight: 2 },
    textBlock(terminal, width, top),
    diff.element,
    textBlock(terminal, width, footer),
  );
}
