// Side chats: their list, and moving text between one and its main chat.
import type { ForkView } from "../fork/view.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { drawFork, isRunning } from "./fork-lines.ts";
import { line, muted, paragraph, strong } from "./lines.ts";
import { type Item, showMenu } from "./menu.ts";
import { addToPrompt } from "./prompt-box.ts";
import type { Place, Ui } from "./state.ts";

function toSideItem({ terminal, place, guard, now }: Ui, side: ForkView, width: number): Item {
  const { id, source: sessionID, closed, task } = side;
  const setClosed = (value: boolean): Promise<unknown> => terminal.call("closeSide", { sessionID, id, closed: value });
  const restore = (): Promise<void> => setClosed(false).then(() => terminal.openSession(id));
  const close = async (): Promise<void> => {
    await setClosed(true);
    if (place()?.sessionID === id) terminal.openSession(sessionID);
  };
  if (closed) {
    const lines = [line(muted(`· closed: ${task}`))];
    return { id, lines, actions: { return: { label: "restore", run: () => guard(restore) } } };
  }
  const stop = (): Promise<string> => terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: drawFork(side, now(), width),
    actions: {
      return: { label: "switch to it", run: () => terminal.openSession(id) },
      s: isRunning(side) && { label: "stop", stays: true, run: () => guard(stop) },
      c: { label: "close", stays: place()?.sessionID !== id, run: () => guard(close) },
    },
  };
}

export async function showSides(ui: Ui, { chat }: Place): Promise<void> {
  const { terminal } = ui;
  await ui.refresh();
  const sides = (): ForkView[] => ui.forks().filter(({ kind }) => kind === "side");
  const start = async (): Promise<void> => terminal.openSession(await terminal.call("openSide", { sessionID: chat }));
  const startAction = { label: "new side chat", run: () => ui.guard(start) };
  showMenu(terminal, {
    title: "Side chats",
    body: (width) =>
      sides().length > 0
        ? []
        : paragraph("None yet. Ask with /side <question>, or start an empty one.", width, "muted"),
    items: (width) =>
      sides()
        .reverse()
        .sort((a, b) => Number(a.closed ?? false) - Number(b.closed ?? false))
        .map((side) => toSideItem(ui, side, width)),
    actions: { n: startAction },
  });
}

interface Picking {
  title: string;
  label: string;
  turns: { role: string; text: string }[];
  use(text: string): Promise<void>;
}

function pickTurn({ terminal, guard }: Ui, { title, label, turns, use }: Picking): void {
  showMenu(terminal, {
    title,
    items: (width) =>
      turns.map(({ role, text }, index) => ({
        id: String(index),
        lines: [line(strong(role === "user" ? "you    " : "agent  ", "muted"), oneLine(text, width))],
        actions: { return: { label, run: () => guard(() => use(text)) } },
      })),
  });
}

export async function quoteMainTurn(ui: Ui, { chat }: Place): Promise<void> {
  const turns = await ui.terminal.call("recentTurns", { sessionID: chat });
  if (turns.length === 0) throw new Refusal("The main chat has no turns to quote yet.");
  const use = (text: string): Promise<void> => addToPrompt(ui.terminal, `${text.replace(/^/gm, "> ")}\n\n`);
  pickTurn(ui, { title: "Quote a turn of the main chat", label: "quote it", turns, use });
}

export async function carryAnswerToMain(ui: Ui, { sessionID, chat }: Place): Promise<void> {
  const { terminal } = ui;
  const turns = (await terminal.call("recentTurns", { sessionID })).filter(({ role }) => role === "assistant");
  if (turns.length === 0) throw new Refusal("This side chat has no answer yet.");
  const use = (text: string): Promise<void> => {
    terminal.openSession(chat);
    return addToPrompt(terminal, text);
  };
  pickTurn(ui, { title: "Put an answer in the main prompt box", label: "put it there, unsent", turns, use });
}

/** Up leaves an empty prompt, as in the hosts' child views. Escape leaves too, unless there is a turn to interrupt. */
export function bindWayBack({ terminal }: Ui, { sessionID, chat }: Place): void {
  terminal.bindKeys("screen", {
    up: () => terminal.renderer.currentFocusedEditor?.plainText === "" && terminal.openSession(chat),
    escape: () => terminal.activityOf(sessionID) === "idle" && terminal.openSession(chat),
  });
}
