// One dialog for every list and confirmation. The hosts' own have no room for detail, live rows or a key per action.
import { createMemo, untrack } from "opentui:runtime-module:solid-js";
import { box, type Element, textBlock, useTerminalDimensions } from "./elements.ts";
import { type Line, muted, sections, spread, stack, strong } from "./lines.ts";
import { drawHints, markItem, scrollItems, scrollLines } from "./lists.ts";
import { signal } from "./reactive.ts";
import type { Ui } from "./state.ts";
import type { Keys } from "./terminal.ts";

/** The width of the hosts' large dialog, which starts a quarter of the way down the screen. */
const DIALOG_COLUMNS = 88;

export interface MenuAction {
  label: string;
  /** Runs once the menu has closed, unless it `stays`. The user is shown any failure. */
  run(): unknown;
  stays?: boolean;
}

/** By key, in the order of their hints. `return` is also what a click does. */
export type Actions = Record<string, MenuAction | false | undefined>;

export interface Item {
  /** Keeps the selection in place while the list changes. */
  id?: string;
  /** Stands above it, and is no part of it. */
  heading?: string;
  lines: Line | Line[];
  /** More lines, while it is selected. */
  preview?(): Line[];
  actions: Actions;
}

export interface Menu {
  title: string;
  body?(width: number): Line[];
  items?(width: number): Item[];
  /** Those that need no item. */
  actions?: Actions | (() => Actions);
  onClose?(): void;
}

/** An item that can only be picked. `label` says what that does. */
export const toChoice = (lines: Line | Line[], label: string, run: () => unknown): Item => ({
  lines,
  actions: { return: { label, run } },
});

export const withHeading = (heading: string, items: Item[]): Item[] =>
  items.map((item, index) => (index === 0 ? { ...item, heading } : item));

/** Every key that an action may have, so that none of them reaches the host. */
export function bindActions(act: (key: string) => unknown): Keys {
  return Object.fromEntries(
    ["return", "space", ..."abcdefghijklmnopqrstuvwxyz/"].map((key) => [key, () => void act(key)]),
  );
}

function renderMenu(ui: Ui, menu: Menu): Element {
  const size = useTerminalDimensions();
  const width = (): number => Math.min(DIALOG_COLUMNS, size().width - 2) - 4;
  const items = createMemo(() => (menu.items?.(width() - 2) ?? []).map((item, at) => ({ id: String(at), ...item })));
  const body = createMemo(() => menu.body?.(width()) ?? []);
  const selected = signal(items()[0]?.id);
  const scrolled = signal(0);
  const found = createMemo(() => items().findIndex(({ id }) => id === selected()));
  const position = (): number => Math.max(0, found());
  const actions = (): Actions => ({
    ...items()[position()]?.actions,
    ...(typeof menu.actions === "function" ? menu.actions() : menu.actions),
  });
  const room = (): number => Math.floor(size().height * 0.75) - 7;
  const listed = (): number => items().flatMap(({ lines }) => lines).length;
  const bodyRoom = (): number => Math.max(2, room() - Math.min(listed() + 1, Math.ceil(room() / 2)));

  function act(key: string, id = selected()): void {
    selected.set(id);
    const action = actions()[key];
    if (!action) return;
    if (!action.stays) ui.terminal.closeDialog();
    void ui.guard(action.run);
  }
  function draw(): Line[] {
    const marked = items().map(({ id, heading, lines, preview }, index) => {
      const isSelected = index === position();
      const rows = markItem(stack(lines, isSelected && preview?.()), isSelected, () => act("return", id));
      return stack(heading && muted(heading), rows);
    });
    const top = scrollLines(body(), scrolled(), bodyRoom(), "pgup pgdn");
    const list = scrollItems(marked, position(), room() - top.length);
    return sections(spread(strong(menu.title), muted("esc"), width()), top, list, drawHints(actions(), width()));
  }

  const move = (step: number): void => selected.set(items().at((position() + step) % items().length)?.id);
  const scrollBy = (lines: number): void =>
    scrolled.set(Math.max(0, Math.min(scrolled() + lines, body().length - bodyRoom() + 1)));
  const step = (by: number) => (): void => (items().length > 0 ? move(by) : scrollBy(by));
  const page = (pages: number) => (): void => scrollBy(pages * (bodyRoom() - 1));
  ui.terminal.bindKeys("modal", {
    ...bindActions(act),
    up: step(-1),
    down: step(1),
    pageup: page(-1),
    pagedown: page(1),
  });
  return box({ paddingLeft: 2, paddingRight: 2, paddingBottom: 1 }, textBlock(ui.terminal, width, draw));
}

export function showMenu(ui: Ui, menu: Menu): void {
  ui.terminal.showDialog(() => untrack(() => renderMenu(ui, menu)), menu.onClose);
}
