// The review screen: a fork's result or a race's attempts, with a preview of the diff, or that diff alone.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { FileChange } from "../../workspace/types.ts";
import { box, type Element, textBlock, useTerminalDimensions } from "../elements.ts";
import { BLANK, type Hint, type Line, layOutHints, line, paragraph, strong } from "../lines.ts";
import { ACTION_KEYS, type Actions, listHints, showMenu } from "../menu.ts";
import type { Ui } from "../state.ts";
import type { Keys, Terminal } from "../terminal.ts";
import { createDiff, type Diff, type DiffSource, drawFileName, type Tick } from "./diff.ts";
import type { DiffView } from "./patch-window.ts";
import { createPerformer, NOTICE_LINES, type Perform } from "./perform.ts";

const SPLIT_FROM_COLUMNS = 160;
/** Kept clear for what a host draws around a page, such as tabs. */
const HOST_LINES = 2;

/** What the screen lends to its subject. */
export interface Page {
  /** The diff has the whole screen. */
  expanded(): boolean;
  expand(value: boolean): void;
  perform: Perform;
  leave(): void;
}

/** What is under review: a fork or a race. */
export interface Subject {
  /** Everything above the diff. */
  drawTop(width: number, height: number): Line[];
  source(): DiffSource | undefined;
  /** One for each file, or none if files cannot be chosen now. */
  ticksOf(files: FileChange[]): Tick[];
  setTicks(changes: [path: string, ticked: boolean][]): void;
  /** By key, in the order of their hints. */
  actions(): Actions;
  /** What the up and down keys move through, if anything. */
  rowName(): string | undefined;
  move(step: number): void;
  isRunning(): boolean;
  reload(): Promise<void>;
}

type CreateSubject = (page: Page) => Subject;

export interface Review {
  /** `id` is the fork's or the race's. */
  open(id: string, create: CreateSubject): void;
  isOpenOn(id: string): boolean;
  /** The toast of an ending would cover the top of the screen. */
  hideToast(): void;
  render(): Element;
}

function pickFiles(terminal: Terminal, diff: Diff, { ticksOf, setTicks }: Subject): void {
  function tickAll(): void {
    const ticks = ticksOf(diff.files());
    const ticked = !ticks.some((tick) => tick.ticked);
    setTicks(ticks.map(({ path, isRisky }) => [path, ticked && !isRisky]));
  }
  showMenu(terminal, {
    title: "Files",
    items() {
      const ticks = ticksOf(diff.files());
      return diff.files().map((file, index) => {
        const tick = ticks[index];
        const space = tick && { label: "tick", stays: true, run: () => setTicks([[file.path, !tick.ticked]]) };
        const a = tick && { label: "none or all", stays: true, run: tickAll };
        return {
          id: file.path,
          lines: [drawFileName(file, tick)],
          actions: { return: { label: "show", run: () => diff.showFile(index) }, space, a },
        };
      });
    },
  });
}

function renderReview(ui: Ui, create: CreateSubject, leave: () => void): Element {
  const { terminal } = ui;
  const size = useTerminalDimensions();
  const width = (): number => size().width - 4;
  const [expanded, expand] = createSignal(false);
  const [view, setView] = createSignal<DiffView>(size().width >= SPLIT_FROM_COLUMNS ? "split" : "unified");
  const { notice, perform, clearNotice } = createPerformer(ui, () => subject.reload());
  const subject = create({ expanded, expand, perform, leave });
  const [diffHeight, setDiffHeight] = createSignal(0);
  const viewport = createMemo(() => ({ view: view(), width: width(), height: diffHeight() }));
  const diff = createDiff(terminal, subject.source, viewport, subject.ticksOf);

  function listKeys(): Actions {
    const hasDiff = subject.source() !== undefined;
    const tick = subject.ticksOf(diff.files()).find(({ path }) => path === diff.file()?.path);
    const other: DiffView = view() === "split" ? "unified" : "split";
    return {
      return: !expanded() && hasDiff && { label: "diff", run: () => expand(true) },
      space: tick && { label: "tick file", run: () => subject.setTicks([[tick.path, !tick.ticked]]) },
      l: hasDiff && { label: "files", run: () => pickFiles(terminal, diff, subject) },
      ...subject.actions(),
      v: expanded() && { label: other, run: () => setView(other) },
    };
  }
  const footer = createMemo((): Line[] => {
    const row = subject.rowName();
    const moves: (Hint | false)[] = expanded()
      ? [["↑↓", "scroll"], ["←→", "file"], row !== undefined && ["tab", row]]
      : [row !== undefined && ["↑↓", row], subject.source() !== undefined && ["←→", "file"]];
    const chat = ui.chat();
    const isAsking = (chat && terminal.activityOf(chat) === "waiting") || ui.forks().some(({ waiting }) => waiting);
    return [
      BLANK,
      ...paragraph(notice()?.text, width(), notice()?.level, NOTICE_LINES),
      ...(isAsking ? [line(strong("The chat is waiting for your answer.", "warning"))] : []),
      ...layOutHints([...moves, ...listHints(listKeys()), ["esc", "back"]], width()),
    ];
  });
  const room = (): number => size().height - HOST_LINES - 1 - footer().length;
  const top = createMemo(() => subject.drawTop(width(), room()));
  createEffect(() => setDiffHeight(room() - top().length));
  // Such as "Checking…", which is over when the subject is at rest again.
  const running = createMemo(subject.isRunning);
  createEffect(() => running() || clearNotice());

  const step = (by: number) => (): void => (expanded() ? diff.scroll(by) : subject.move(by));
  const goBack = (): void => (expanded() ? expand(false) : leave());
  const keys: Keys = {
    ...Object.fromEntries(ACTION_KEYS.map((key) => [key, () => void (listKeys()[key] || undefined)?.run()])),
    up: step(-1),
    k: step(-1),
    down: step(1),
    j: step(1),
    tab: () => subject.move(1),
    "shift+tab": () => subject.move(-1),
    left: () => diff.stepFile(-1),
    right: () => diff.stepFile(1),
    escape: goBack,
    q: goBack,
    pageup: () => diff.scrollPage(-1),
    pagedown: () => diff.scrollPage(1),
    home: () => diff.scroll(Number.NEGATIVE_INFINITY),
    end: () => diff.scroll(Number.POSITIVE_INFINITY),
  };
  terminal.bindKeys("screen", keys);
  return box(
    { flexGrow: 1, flexShrink: 1, paddingTop: 1, paddingLeft: 2, paddingRight: 2 },
    textBlock(terminal, width, top),
    diff.element,
    textBlock(terminal, width, footer),
  );
}

export function createReview(ui: Ui): Review {
  const { terminal } = ui;
  const [opened, setOpened] = createSignal<{ id: string; create: CreateSubject } | undefined>(undefined);
  const isOpen = (): boolean => terminal.screen().type === "page";
  // Only another toast can take one down.
  const hideToast = (): void => terminal.toast({ level: "info", message: "", durationMs: 1 });
  return {
    hideToast,
    open(id, create) {
      setOpened({ id, create });
      hideToast();
      if (!isOpen()) terminal.openPage();
    },
    isOpenOn: (id) => isOpen() && opened()?.id === id,
    render: () =>
      box({ flexGrow: 1, flexShrink: 1 }, () => {
        const leave = (): unknown => isOpen() && terminal.openSession(ui.shown()?.sessionID);
        const { create } = opened() ?? {};
        // A host may come back to the page after a restart, with nothing to review.
        if (!create) queueMicrotask(leave);
        return create && untrack(() => renderReview(ui, create, leave));
      }),
  };
}
