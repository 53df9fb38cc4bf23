// Opens and leaves the review screen.
import { createSignal, untrack } from "opentui:runtime-module:solid-js";
import { box, type Element } from "../elements.ts";
import type { Ui } from "../state.ts";
import { type Page, renderReview, type Subject } from "./screen.ts";

type CreateSubject = (page: Page) => Subject;

export interface Review {
  /** `id` is the fork's or the race's. */
  open(id: string, create: CreateSubject): void;
  isOpenOn(id: string): boolean;
  /** The toast of an ending would cover the top of the screen. */
  hideToast(): void;
  render(): Element;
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
