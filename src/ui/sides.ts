// Side chats: their list, and moving text between one and its main chat.
import type { ForkView } from "../fork/view.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { pickOne } from "./dialogs.ts";
import { drawFork, isRunning } from "./fork-lines.ts";
import { type Line, line, muted, paragraph, strong } from "./lines.ts";
import { type Item, showMenu } from "./menu.ts";
import { addToPrompt } from "./prompt-box.ts";
import type { ShownSession, Ui } from "./state.ts";

const NONE_YET = "None yet. Ask with /side <question>, or start an empty one.";

function toSideItem({ terminal, shown, guard, now }: Ui, side: ForkView, width: number): Item {
  const { id, source: sessionID, closed, task } = side;
  const setClosed = (value: boolean): Promise<unknown> => terminal.call("closeSide", { sessionID, id, closed: value });
  const restore = (): Promise<void> => setClosed(false).then(() => terminal.openSession(id));
  const close = async (): Promise<void> => {
    await setClosed(true);
    if (shown()?.sessionID === id) terminal.openSession(sessionID);
  };
  if (closed) {
    const lines = [line(muted(`· closed: ${task}`))];
    return { id, lines, actions: { return: { label: "restore", run: () => guard(restore) } } };
  }
  const stop = (): Promise<unknown> => terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: drawFork(side, now(), width),
    actions: {
      return: { label: "switch to it", run: () => terminal.openSession(id) },
      s: isRunning(side) && { label: "stop", stays: true, run: () => guard(stop) },
      c: { label: "close", stays: shown()?.sessionID !== id, run: () => guard(close) },
    },
  };
}

export async function showSides(ui: Ui, { chat }: ShownSession): Promise<void> {
  const { terminal } = ui;
  await ui.refresh();
  const sides = (): ForkView[] => ui.forks().filter(({ kind }) => kind === "side");
  const start = async (): Promise<void> => terminal.openSession(await terminal.call("openSide", { sessionID: chat }));
  const startAction = { label: "new side chat", run: () => ui.guard(start) };
  showMenu(terminal, {
    title: "Side chats",
    body: (width) => paragraph(sides().length === 0 && NONE_YET, width, "muted"),
    items: (width) =>
      sides()
        .reverse()
        .sort((a, b) => Number(a.closed ?? false) - Number(b.closed ?? false))
        .map((side) => toSideItem(ui, side, width)),
    actions: { n: startAction },
  });
}

const drawTurn = ({ role, text }: { role: string; text: string }, width: number): Line[] => [
  line(strong(role === "user" ? "you    " : "agent  ", "muted"), oneLine(text, width)),
];

export async function quoteMainTurn(ui: Ui, { chat }: ShownSession): Promise<void> {
  const turns = await ui.terminal.call("recentTurns", { sessionID: chat });
  if (turns.length === 0) throw new Refusal("The main chat has no turns to quote yet.", "not-found");
  pickOne(ui.terminal, {
    title: "Quote a turn of the main chat",
    label: "quote it",
    options: turns,
    draw: drawTurn,
    pick: ({ text }) => ui.guard(() => addToPrompt(ui.terminal, `${text.replace(/^/gm, "> ")}\n\n`)),
  });
}

export async function carryAnswerToMain(ui: Ui, { sessionID, chat }: ShownSession): Promise<void> {
  const { terminal } = ui;
  const turns = (await terminal.call("recentTurns", { sessionID })).filter(({ role }) => role === "assistant");
  if (turns.length === 0) throw new Refusal("This side chat has no answer yet.", "not-found");
  pickOne(terminal, {
    title: "Put an answer in the main prompt box",
    label: "put it there, unsent",
    options: turns,
    draw: drawTurn,
    pick({ text }) {
      terminal.openSession(chat);
      return ui.guard(() => addToPrompt(terminal, text));
    },
  });
}
