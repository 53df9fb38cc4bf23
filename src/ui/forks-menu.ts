// The dialog that a bare /forks opens.
import { KINDS } from "../fork/kinds.ts";
import { type ForkView, formatUsage, sumUsage } from "../fork/view.ts";
import { formatUsd, oneLine } from "../util/text.ts";
import { askFollowUp } from "./dialogs.ts";
import { drawFork, isAwaited, isPlain, isRunning, nameFork } from "./fork-lines.ts";
import { BLANK, indent, type Line, line, muted, paragraph, spread, strong } from "./lines.ts";
import { type Actions, type Item, showMenu, withHeading } from "./menu.ts";
import { listGroups } from "./progress-lines.ts";
import { drawResult } from "./result-lines.ts";
import type { Screens } from "./screens.ts";
import type { Ui } from "./state.ts";

const PREVIEW_LINES = 4;
const OLDER_FORKS = 20;
const NONE_YET = "No forks yet. Try /fork <task>, /race <task> or /side <question>.";

export function listForkActions(
  { terminal, guard }: Ui,
  fork: { sessionID: string; id: string },
  name: string,
  running: boolean,
): Actions {
  async function followUp(): Promise<void> {
    const message = await askFollowUp(terminal, fork, name);
    if (message) terminal.toast({ level: "info", message });
  }
  return {
    s: running && { label: "stop", stays: true, run: () => guard(() => terminal.call("stop", fork)) },
    f: { label: running ? "steer" : "follow up", run: () => guard(followUp) },
  };
}

function toItem(ui: Screens, fork: ForkView, width: number): Item {
  const { terminal, results } = ui;
  const { id, kind } = fork;
  const target = { sessionID: ui.chatOf(fork), id };
  const { s, f } = listForkActions(ui, target, nameFork(fork), isRunning(fork));
  const background = (): Promise<unknown> => terminal.call("background", target);
  const preview = (): Line[] =>
    drawResult(fork, results.of(fork), width - 2, PREVIEW_LINES).map((row) => indent(row, "  "));
  return {
    id,
    lines: drawFork(fork, ui.now(), width),
    preview: isPlain(fork) ? preview : undefined,
    actions: {
      return: { label: "open", run: () => terminal.openSession(id) },
      v: isPlain(fork) && { label: "review", run: () => results.open(fork) },
      b: isAwaited(fork) && { label: "background", stays: true, run: () => ui.guard(background) },
      s,
      f: KINDS[kind].followUps && f,
    },
  };
}

/** Lists the project's forks whose title has all the words. */
export async function findForks(ui: Screens, words: string): Promise<void> {
  const found = await ui.terminal.call("projectForks", { words });
  showMenu(ui.terminal, {
    title: words ? `Forks with "${oneLine(words, 40)}" in their title` : "Forks of this project",
    body: (width) => paragraph(found.length === 0 && "None in this project.", width, "muted"),
    items: (width) => found.map((fork) => toItem(ui, ui.latest(fork), width)),
    actions: () => ({ "/": { label: "find by title", run: () => ui.guard(() => askTitle(ui)) } }),
  });
}

async function askTitle(ui: Screens): Promise<void> {
  const words = await ui.terminal.askText({ title: "Find a fork of this project", placeholder: "Words of its title" });
  if (words !== undefined) await findForks(ui, words.trim());
}

export async function showForks(ui: Screens): Promise<void> {
  const { terminal, forks } = ui;
  const [spend, project, races] = await Promise.all([
    terminal.call("spend", {}),
    terminal.call("projectForks", {}),
    ui.loadRaces().then((screens) => screens.list()),
    ui.refresh(),
  ]);
  const older = project.filter(({ id }) => !forks().some((fork) => fork.id === id));
  const rest = older.length > OLDER_FORKS ? `: the latest ${OLDER_FORKS} of ${older.length}` : "";
  function items(width: number): Item[] {
    const own = listGroups(forks(), ui.races()?.groups() ?? [], ui.now(), () => {}).flatMap(({ id }) => {
      const fork = forks().find((one) => one.id === id);
      return fork ? toItem(ui, fork, width) : races.itemsOf(id, width);
    });
    const others = older.slice(0, OLDER_FORKS).map((fork) => toItem(ui, fork, width));
    return [...own, ...withHeading(`Forks of other chats${rest}`, others), ...races.others(width)];
  }
  const body = (width: number): Line[] => [
    spread(
      line("Total ", strong(formatUsage(sumUsage(forks().map(({ usage }) => usage))))),
      line(muted(`all chats: ${formatUsd(spend.daily)} in 24 h, ${formatUsd(spend.weekly)} in 7 days`)),
      width,
    ),
    ...races.drawTotals(),
    ...(items(width).length === 0 ? [BLANK, ...paragraph(NONE_YET, width)] : []),
  ];
  const find = project.length > 0 && { label: "find by title", run: () => ui.guard(() => askTitle(ui)) };
  const title = ui.shown() ? "Forks of this chat" : "Forks";
  showMenu(terminal, { title, body, items, actions: () => ({ "/": find, ...races.actions() }) });
}
