// What folds and handoffs show: a list to pick from, their progress, and a line for what is folded.
import type { MethodOutput } from "../plugin/service.ts";
import type { ChatEvent } from "../side/events.ts";
import { oneLine, plural } from "../util/text.ts";
import { showText } from "./dialogs.ts";
import { clickable, type Line, line, muted, paragraph, span, spread, stack, strong } from "./lines.ts";
import { showMenu, toChoice } from "./menu.ts";
import { signal, watch } from "./reactive.ts";
import type { Ui } from "./state.ts";

type Folds = MethodOutput<"folds">;

export function showPick(ui: Ui, event: Extract<ChatEvent, { type: "pick" }>): void {
  const { title, action, choices, source: sessionID, command: name } = event;
  const run = (text: string) => (): Promise<void> => ui.call("runCommand", { sessionID, name, text });
  showMenu(ui, {
    title,
    items: (width) =>
      choices.map((one) => toChoice(spread(line(one.label), muted(one.detail), width), action, run(one.text))),
  });
}

function drawFolds(ui: Ui, folds: Folds, width: number): Line[] {
  const [first] = folds;
  if (!first) return [];
  const sum = (field: "turns" | "savedTokens"): number => folds.reduce((total, fold) => total + fold[field], 0);
  const from = folds.length > 1 ? `in ${folds.length} folds` : `from "${oneLine(first.first, 60)}"`;
  const what = line(span(`Folded ${plural(sum("turns"), "turn")} `, "accent"), muted(from));
  const saving = muted(`each request saves ${sum("savedTokens").toLocaleString("en-US")} tokens  `);
  const text = folds.map((fold) => `${plural(fold.turns, "turn")} from "${oneLine(fold.first, 60)}":\n${fold.summary}`);
  const show = (): void => showText(ui, "What the model gets instead", text.join("\n\n"));
  return clickable(spread(what, line(saving, strong("/unfold")), width), show);
}

/** Returns what draws the lines of the chat on screen. */
export function createChatNotes(ui: Ui): (width: number) => Line[] {
  const chat = (): string => ui.chat() ?? "";
  const progress = signal<Record<string, string | undefined>>({});
  const folds = signal<Record<string, Folds>>({});
  async function load(sessionID = chat()): Promise<void> {
    const found = await ui.call("folds", { sessionID });
    folds.set({ ...folds(), [sessionID]: found });
  }
  // The host's undo and its compaction can end a fold, and its redo can bring one back.
  const version = (): string => `${chat()} ${ui.marks().undoneFrom} ${ui.marks().compaction}`;
  watch(version, () => chat() && ui.guard(load));
  ui.terminal.onEvent((event) => {
    if (event.type === "progress") progress.set({ ...progress(), [event.source]: event.text });
    if (event.type === "folds-changed" && event.source === chat()) void ui.guard(load);
  });
  return (width) =>
    stack(drawFolds(ui, folds()[chat()] ?? [], width), paragraph(progress()[chat()], width, "accent", 2));
}
