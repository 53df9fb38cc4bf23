// The review screen: a fork's result or a race's attempts, with a preview of the diff, or that diff alone.
import { createEffect, createMemo, untrack } from "opentui:runtime-module:solid-js";
import { box, type Element, textBlock, useTerminalDimensions } from "../elements.ts";
import { BLANK, paragraph, stack, strong } from "../lines.ts";
import { drawHints } from "../lists.ts";
import { type Actions, bindActions } from "../menu.ts";
import { signal, watch } from "../reactive.ts";
import type { Ui } from "../state.ts";
import { createDiff } from "./diff.ts";
import type { DiffView } from "./patch-window.ts";
import { NOTICE_LINES, type Subject } from "./subject.ts";

const SPLIT_FROM_COLUMNS = 160;
/** Kept clear for what a host draws around a page, such as tabs. */
const HOST_LINES = 2;

function renderSubject(subject: Subject): Element {
  const { ui, expanded, notice } = subject;
  const size = useTerminalDimensions();
  const width = (): number => size().width - 4;
  const view = signal<DiffView>(size().width >= SPLIT_FROM_COLUMNS ? "split" : "unified");
  const diffHeight = signal(0);
  const diff = createDiff(subject, () => ({ view: view(), width: width(), height: diffHeight() }));

  function actions(): Actions {
    const other = view() === "split" ? "unified" : "split";
    return { ...diff.actions(), ...subject.actions(), v: expanded() && { label: other, run: () => view.set(other) } };
  }
  const footer = createMemo(() => {
    const moves = expanded()
      ? { "↑↓": "scroll", "←→": "file", tab: subject.rowName() }
      : { "↑↓": subject.rowName(), "←→": subject.source() && "file" };
    return stack(
      BLANK,
      paragraph(notice()?.text, width(), notice()?.level, NOTICE_LINES),
      ui.isAsking(ui.chat()) && strong("The chat is waiting for your answer.", "warning"),
      drawHints({ ...moves, ...actions(), esc: "back" }, width()),
    );
  });
  const room = (): number => size().height - HOST_LINES - 1 - footer().length;
  const top = createMemo(() => subject.drawTop(width(), room()));
  createEffect(() => diffHeight.set(room() - top().length));
  // Such as "Checking…", which is over when the subject is at rest again.
  watch(subject.isRunning, (isRunning) => isRunning || subject.queue.isBusy() || notice.set(undefined));

  const step = (by: number) => (): void => (expanded() ? diff.scroll(by) : subject.move(by));
  const goBack = (): void => (expanded() ? expanded.set(false) : ui.review.leave());
  ui.terminal.bindKeys("base", {
    ...bindActions((key) => (actions()[key] || undefined)?.run()),
    ...diff.keys,
    up: step(-1),
    k: step(-1),
    down: step(1),
    j: step(1),
    tab: () => subject.move(1),
    "shift+tab": () => subject.move(-1),
    escape: goBack,
    q: goBack,
  });
  const frame = { flexGrow: 1, flexShrink: 1, paddingTop: 1, paddingLeft: 2, paddingRight: 2 };
  return box(frame, textBlock(ui.terminal, width, top), diff.element, textBlock(ui.terminal, width, footer));
}

export class Review {
  private readonly opened = signal<{ id: string; create(): Subject } | undefined>(undefined);

  constructor(private readonly ui: Ui) {}

  /** The id of the fork or race on screen. */
  shownID(): string | undefined {
    return this.ui.terminal.screen().type === "page" ? this.opened()?.id : undefined;
  }

  open(id: string, create: () => Subject): void {
    this.opened.set({ id, create });
    this.hideToast();
    if (!this.shownID()) this.ui.terminal.openPage();
  }

  leave(): void {
    if (this.ui.terminal.screen().type === "page") this.ui.terminal.openSession(this.ui.shown()?.sessionID);
  }

  /** The toast of an ending would cover the top of the screen, and only another toast can take one down. */
  hideToast(): void {
    this.ui.terminal.toast({ level: "info", message: "", durationMs: 1 });
  }

  render(): Element {
    return box({ flexGrow: 1, flexShrink: 1 }, () => {
      const opened = this.opened();
      // A host may come back to the page after a restart, with nothing to review.
      if (!opened) queueMicrotask(() => this.leave());
      return opened && untrack(() => renderSubject(opened.create()));
    });
  }
}
