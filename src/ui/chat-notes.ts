// What folds and handoffs show: a list to pick from, their progress, and a line for what is folded.
import { createEffect, createMemo, createSignal } from "opentui:runtime-module:solid-js";
import type { MethodOutput } from "../plugin/service.ts";
import type { ChatEvent } from "../side/events.ts";
import { oneLine, plural } from "../util/text.ts";
import { pickOne, showText } from "./dialogs.ts";
import { type Line, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import type { Ui } from "./state.ts";

type Folds = MethodOutput<"folds">;

export function showPick({ terminal, guard }: Ui, event: Extract<ChatEvent, { type: "pick" }>): void {
  const { title, lead, action: label, choices: options, source: sessionID, command: name } = event;
  pickOne(terminal, {
    title,
    lead,
    label,
    options,
    draw: (choice, width) => [spread(line(choice.label), line(muted(choice.detail)), width)],
    pick: ({ text }) => guard(() => terminal.call("runCommand", { sessionID, name, text })),
  });
}

function drawFolds({ terminal }: Ui, folds: Folds, width: number): Line[] {
  const [first] = folds;
  if (!first) return [];
  const sum = (field: "turns" | "savedTokens"): number => folds.reduce((total, fold) => total + fold[field], 0);
  const what = folds.length > 1 ? `in ${folds.length} folds` : `from "${oneLine(first.first, 60)}"`;
  const saving = line(
    muted(`each request saves ${sum("savedTokens").toLocaleString("en-US")} tokens  `),
    strong("/unfold"),
  );
  const text = folds.map((fold) => `${plural(fold.turns, "turn")} from "${oneLine(fold.first, 60)}":\n${fold.summary}`);
  const onClick = (): void => showText(terminal, "What the model gets instead", text.join("\n\n"));
  return [
    { ...spread(line(span(`Folded ${plural(sum("turns"), "turn")} `, "accent"), muted(what)), saving, width), onClick },
  ];
}

/** Returns what draws the lines of the chat on screen. */
export function createChatNotes(ui: Ui): (width: number) => Line[] {
  const { terminal, marks } = ui;
  const chat = (): string => ui.chat() ?? "";
  const [progress, setProgress] = createSignal<Record<string, string | undefined>>({});
  const [folds, setFolds] = createSignal<Record<string, Folds>>({});
  const load = (sessionID: string): Promise<void> =>
    ui.guard(async () => {
      const found = await terminal.call("folds", { sessionID });
      setFolds({ ...folds(), [sessionID]: found });
    });

  // The host's undo and its compaction can end a fold, and its redo can bring one back.
  const version = createMemo(() => chat() && `${chat()} ${marks().undoneFrom} ${marks().compaction}`);
  createEffect(() => version() && load(chat()));
  terminal.onEvent((event) => {
    if (event.type === "progress") setProgress({ ...progress(), [event.source]: event.text });
    if (event.type === "folds-changed" && event.source === chat()) void load(event.source);
  });
  return (width) => [
    ...drawFolds(ui, folds()[chat()] ?? [], width),
    ...paragraph(progress()[chat()] ?? "", width, "accent", 2),
  ];
}
