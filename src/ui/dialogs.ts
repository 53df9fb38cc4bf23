// Dialogs that the lists and the review share.
import type { Notice } from "../host/types.ts";
import { oneLine, stripControls } from "../util/text.ts";
import { paragraph, sections } from "./lines.ts";
import { type MenuAction, showMenu } from "./menu.ts";
import type { Address, Ui } from "./state.ts";

/** A toast is about this wide, and covers the chat if it is any taller. */
const TOAST = { columns: 56, lines: 5 };

export const CANCEL: MenuAction = { label: "cancel", run() {} };

export function showText(ui: Ui, title: string, text: string): void {
  showMenu(ui, { title, body: (width) => paragraph(text, width) });
}

/** In a toast if it fits one. */
export function showNotice(ui: Ui, notice: Notice): void {
  if (paragraph(notice.message, TOAST.columns).length <= TOAST.lines) ui.terminal.toast(notice);
  else showText(ui, notice.title ?? "boomerang", notice.message);
}

/** Returns what to tell the user. */
export function copyText({ terminal }: Ui, text: string): string {
  const isSent = terminal.renderer.copyToClipboardOSC52(stripControls(text));
  return isSent ? "Sent to your terminal's clipboard." : "This terminal does not let programs copy.";
}

/** A terminal never confirms a copy, so the text is shown as well. */
export function showToCopy(ui: Ui, lead: string, text: string): void {
  const note = `${copyText(ui, text)} It is one line: if you select it here, join its rows.`;
  showMenu(ui, {
    title: "Handoff",
    body: (width) =>
      sections(paragraph(lead, width), paragraph(text, width, "accent"), paragraph(note, width, "muted")),
    actions: { return: { label: "copy and close", run: () => copyText(ui, text) } },
  });
}

/** What would be refused is refused before the user types anything. Resolves to what to tell them. */
export async function askFollowUp(ui: Ui, fork: Address, name: string): Promise<string | undefined> {
  const refusal = await ui.call("whyNoFollowUp", fork);
  if (refusal) throw new Error(refusal);
  const text = await ui.terminal.askText({ title: `Follow up: ${oneLine(name, 40)}`, placeholder: "What next?" });
  if (!text?.trim()) return undefined;
  await ui.call("followUp", { ...fork, text });
  return "Sent. The answer will come to the chat.";
}
