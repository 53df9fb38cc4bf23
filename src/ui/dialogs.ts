// Dialogs that the lists and the review share.
import { oneLine, stripControls } from "../util/text.ts";
import { type Line, line, paragraph, sections } from "./lines.ts";
import { type Action, showMenu } from "./menu.ts";
import type { Terminal } from "./terminal.ts";

/** A toast is about this wide, and covers the chat if it is any taller. */
const TOAST = { columns: 56, lines: 5 };

export const CANCEL: Action = { label: "cancel", run() {} };

export function showText(terminal: Terminal, title: string, text: string): void {
  showMenu(terminal, { title, body: (width) => paragraph(text, width) });
}

/** In a toast if it fits one. */
export function showNotice(terminal: Terminal, notice: Parameters<Terminal["toast"]>[0]): void {
  if (paragraph(notice.message, TOAST.columns).length <= TOAST.lines) terminal.toast(notice);
  else showText(terminal, notice.title ?? "boomerang", notice.message);
}

/** For what cannot be undone. Enter alone cancels, so keys that were meant for the prompt do no harm. */
export function confirmLoss(terminal: Terminal, title: string, text: string, action: Action): void {
  showMenu(terminal, {
    title,
    body: (width) => paragraph(text, width),
    items: () =>
      [CANCEL, action].map((choice) => ({
        id: choice.label,
        lines: [line(choice.label)],
        actions: { return: choice },
      })),
  });
}

interface Choice<Option> {
  title: string;
  lead?: string;
  /** What Enter does. */
  label: string;
  options: Option[];
  draw(option: Option, width: number): Line[];
  pick(option: Option): unknown;
}

export function pickOne<Option>(terminal: Terminal, { title, lead, label, options, draw, pick }: Choice<Option>): void {
  showMenu(terminal, {
    title,
    body: (width) => paragraph(lead, width, "muted"),
    items: (width) =>
      options.map((option, index) => ({
        id: String(index),
        lines: draw(option, width),
        actions: { return: { label, run: () => pick(option) } },
      })),
  });
}

/** Returns what to tell the user. */
export function copyText({ renderer }: Terminal, text: string): string {
  const isSent = renderer.copyToClipboardOSC52(stripControls(text));
  return isSent ? "Sent to your terminal's clipboard." : "This terminal does not let programs copy.";
}

/** A terminal never confirms a copy, so the text is shown as well. */
export function showToCopy(terminal: Terminal, lead: string, text: string): void {
  const copy = (): string => copyText(terminal, text);
  const note = `${copy()} It is one line: if you select it here, join its rows.`;
  showMenu(terminal, {
    title: "Handoff",
    body: (width) =>
      sections(paragraph(lead, width), paragraph(text, width, "accent"), paragraph(note, width, "muted")),
    actions: { return: { label: "copy and close", run: copy } },
  });
}

/** What would be refused is refused before the user types anything. */
export async function askFollowUp(
  terminal: Terminal,
  fork: { sessionID: string; id: string },
  name: string,
): Promise<string | undefined> {
  const refusal = await terminal.call("whyNoFollowUp", fork);
  if (refusal) throw new Error(refusal);
  const text = await terminal.askText({ title: `Follow up: ${oneLine(name, 40)}`, placeholder: "What next?" });
  if (!text?.trim()) return undefined;
  await terminal.call("followUp", { ...fork, text });
  return "Sent. The answer will come to the chat.";
}
