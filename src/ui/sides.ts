// Side chats: their list, and moving text between one and its main chat.
import type { ForkView } from "../fork/view.ts";
import type { MethodOutput } from "../plugin/service.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { drawStanding, isRunning, standingOfFork } from "./fork-lines.ts";
import { line, muted, paragraph, strong } from "./lines.ts";
import { type Item, showMenu, toChoice } from "./menu.ts";
import { addToPrompt } from "./prompt-box.ts";
import type { ShownSession, Ui } from "./state.ts";

const NONE_YET = "None yet. Ask with /side <question>, or start an empty one.";

function toItem({ terminal, call, shown, now }: Ui, side: ForkView, width: number): Item {
  const { id, source: sessionID, closed, task } = side;
  const restore = (): Promise<void> =>
    call("closeSide", { sessionID, id, closed: false }).then(() => terminal.openSession(id));
  async function close(): Promise<void> {
    await call("closeSide", { sessionID, id, closed: true });
    if (shown()?.sessionID === id) terminal.openSession(sessionID);
  }
  if (closed) return { id, ...toChoice(muted(`· closed: ${task}`), "restore", restore) };
  return {
    id,
    lines: drawStanding(standingOfFork(side, now()), width),
    actions: {
      return: { label: "switch to it", run: () => terminal.openSession(id) },
      s: isRunning(side) && { label: "stop", stays: true, run: () => call("stop", { sessionID, id }) },
      c: { label: "close", stays: shown()?.sessionID !== id, run: close },
    },
  };
}

export async function showSides(ui: Ui, { chat }: ShownSession): Promise<void> {
  await ui.refresh();
  const sides = (): ForkView[] => ui.forks().filter(({ kind }) => kind === "side");
  const openFirst = (a: ForkView, b: ForkView): number => Number(a.closed ?? false) - Number(b.closed ?? false);
  const start = (): Promise<void> => ui.call("openSide", { sessionID: chat }).then(ui.terminal.openSession);
  showMenu(ui, {
    title: "Side chats",
    body: (width) => paragraph(sides().length === 0 && NONE_YET, width, "muted"),
    items(width) {
      const ordered = sides().reverse().sort(openFirst);
      return ordered.map((side) => toItem(ui, side, width));
    },
    actions: { n: { label: "new side chat", run: start } },
  });
}

function offerTurns(turns: MethodOutput<"recentTurns">, label: string, pick: (text: string) => unknown) {
  return (width: number): Item[] =>
    turns.map(({ role, text }) => {
      const row = line(strong(role === "user" ? "you    " : "agent  ", "muted"), oneLine(text, width));
      return toChoice(row, label, () => pick(text));
    });
}

export async function quoteMainTurn(ui: Ui, { chat }: ShownSession): Promise<void> {
  const turns = await ui.call("recentTurns", { sessionID: chat });
  if (turns.length === 0) throw new Refusal("The main chat has no turns to quote yet.", "not-found");
  const items = offerTurns(turns, "quote it", (text) => addToPrompt(ui.terminal, `${text.replace(/^/gm, "> ")}\n\n`));
  showMenu(ui, { title: "Quote a turn of the main chat", items });
}

export async function carryAnswerToMain(ui: Ui, { sessionID, chat }: ShownSession): Promise<void> {
  const turns = (await ui.call("recentTurns", { sessionID })).filter(({ role }) => role === "assistant");
  if (turns.length === 0) throw new Refusal("This side chat has no answer yet.", "not-found");
  const items = offerTurns(turns, "put it there, unsent", (text) => {
    ui.terminal.openSession(chat);
    return addToPrompt(ui.terminal, text);
  });
  showMenu(ui, { title: "Put an answer in the main prompt box", items });
}
