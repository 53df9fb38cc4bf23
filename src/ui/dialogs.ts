// Dialogs that the lists and the review share.
import type { Race } from "../race/record.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { paragraph } from "./lines.ts";
import { confirmLoss, showMenu } from "./menu.ts";
import type { Terminal } from "./terminal.ts";

/** A toast is about this wide, and covers the chat if it is any taller. */
const TOAST = { columns: 56, lines: 5 };

export const fitsToast = (message: string): boolean => paragraph(message, TOAST.columns).length <= TOAST.lines;

export function showText(terminal: Terminal, title: string, text: string): void {
  showMenu(terminal, { title, body: (width) => paragraph(text, width) });
}

export function showResult(terminal: Terminal, title: string, message: string | undefined): void {
  if (!message) return;
  if (fitsToast(message)) terminal.toast({ level: "info", message });
  else showText(terminal, title, message);
}

/** What would be refused is refused before the user types anything. */
export async function askFollowUp(
  terminal: Terminal,
  fork: { sessionID: string; id: string },
  name: string,
): Promise<string | undefined> {
  const refusal = await terminal.call("whyNoFollowUp", fork);
  if (refusal) throw new Refusal(refusal);
  const text = (
    await terminal.askText({ title: `Follow up: ${oneLine(name, 40)}`, placeholder: "What next?" })
  )?.trim();
  if (!text) return undefined;
  await terminal.call("followUp", { ...fork, text });
  return "Sent. The answer will come to the chat.";
}

/** Of a damaged race only the id is known. */
export function askDiscard(
  terminal: Terminal,
  { id, task, applies }: Pick<Race, "id"> & Partial<Race>,
  run: () => void,
): void {
  const files = applies?.length
    ? "The applied change stays, and can no longer be undone."
    : "Your files do not change.";
  const text = `${task ?? id}\n\nThey can no longer be reviewed or applied. ${files}`;
  confirmLoss(terminal, "Discard every attempt?", text, { label: "discard", run });
}
