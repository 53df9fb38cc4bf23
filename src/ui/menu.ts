// One dialog for every list and confirmation. The hosts' own have no room for detail, live rows or a key per action.
import { createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import { box, type Element, textBlock, useTerminalDimensions } from "./elements.ts";
import {
  type Hint,
  type Line,
  layOutHints,
  line,
  markItem,
  muted,
  scrollItems,
  scrollLines,
  sections,
  spread,
  stack,
  strong,
} from "./lines.ts";
import type { Keys, Terminal } from "./terminal.ts";

/** The width of the hosts' large dialog, which starts a quarter of the way down the screen. */
const DIALOG_COLUMNS = 88;

export interface Action {
  label: string;
  /** Runs once the menu has closed, unless it `stays`. */
  run(): unknown;
  stays?: boolean;
}

/** By key. `return` is also what a click does. */
export type Actions = Record<string, Action | false | undefined>;

export interface Item {
  /** Keeps the selection in place while the list changes. */
  id: string;
  /** Stands above it, and is no part of it. */
  heading?: Line;
  lines: Line[];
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

export function listHints(actions: Actions): Hint[] {
  return Object.entries(actions).flatMap(([key, action]): Hint[] =>
    action ? [[key === "return" ? "enter" : key, action.label]] : [],
  );
}

export const withHeading = (text: string, items: Item[]): Item[] =>
  items.map((item, index) => (index === 0 ? { ...item, heading: line(muted(text)) } : item));

export const ACTION_KEYS = ["return", "space", ..."abcdefghijklmnopqrstuvwxyz/"];

function renderMenu(terminal: Terminal, menu: Menu): Element {
  const size = useTerminalDimensions();
  const width = (): number => Math.min(DIALOG_COLUMNS, size().width - 2) - 4;
  const items = createMemo(() => menu.items?.(width() - 2) ?? []);
  const body = createMemo(() => menu.body?.(width()) ?? []);
  const [selectedID, select] = createSignal(items()[0]?.id);
  const [scrolled, scrollTo] = createSignal(0);
  const selected = createMemo(() => items().findIndex(({ id }) => id === selectedID()));
  const position = (): number => Math.max(0, selected());
  const actions = (): Actions => ({
    ...items()[position()]?.actions,
    ...(typeof menu.actions === "function" ? menu.actions() : menu.actions),
  });
  const room = (): number => Math.floor(size().height * 0.75) - 7;
  const bodyRoom = (): number => {
    const listed = items().flatMap(({ lines }) => lines).length;
    return Math.max(2, room() - Math.min(listed + 1, Math.ceil(room() / 2)));
  };

  function act(key: string): void {
    const action = actions()[key];
    if (!action) return;
    if (!action.stays) terminal.closeDialog();
    action.run();
  }
  function draw(): Line[] {
    const marked = items().map(({ id, heading, lines, preview }, index) => {
      const onClick = (): void => {
        select(id);
        act("return");
      };
      return stack(heading, markItem(stack(lines, index === position() && preview?.()), index === position(), onClick));
    });
    const top = scrollLines(body(), scrolled(), bodyRoom(), "pgup pgdn");
    const list = scrollItems(marked, position(), room() - top.length);
    const title = spread(line(strong(menu.title)), line(muted("esc")), width());
    return sections(title, top, list, layOutHints(listHints(actions()), width()));
  }

  const move = (step: number): void => select(items().at((position() + step) % items().length)?.id);
  const scrollBy = (lines: number): void =>
    scrollTo(Math.max(0, Math.min(scrolled() + lines, body().length - bodyRoom() + 1)));
  const step = (by: number) => (): void => (items().length > 0 ? move(by) : scrollBy(by));
  const scroll = (pages: number) => (): void => scrollBy(pages * (bodyRoom() - 1));
  const keys: Keys = { up: step(-1), down: step(1), pageup: scroll(-1), pagedown: scroll(1) };
  for (const key of ACTION_KEYS) keys[key] = () => act(key);
  terminal.bindKeys("dialog", keys);
  return box({ paddingLeft: 2, paddingRight: 2, paddingBottom: 1 }, textBlock(terminal, width, draw));
}

export function showMenu(terminal: Terminal, menu: Menu): void {
  terminal.showDialog(
    () => untrack(() => renderMenu(terminal, menu)),
    () => menu.onClose?.(),
  );
}
