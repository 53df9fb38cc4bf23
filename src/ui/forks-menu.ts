// The dialog that a bare /forks opens.
import { KINDS } from "../fork/kinds.ts";
import { type ForkView, formatUsage, sumUsage } from "../fork/view.ts";
import { formatUsd, oneLine } from "../util/text.ts";
import { askFollowUp } from "./dialogs.ts";
import { drawStanding, isAwaited, isPlain, isRunning, nameFork, standingOfFork } from "./fork-lines.ts";
import { indent, type Line, line, muted, paragraph, sections, spread, strong } from "./lines.ts";
import { type Actions, type Item, type MenuAction, showMenu, withHeading } from "./menu.ts";
import { drawResult } from "./result-lines.ts";
import type { Address, Ui } from "./state.ts";

const PREVIEW_LINES = 4;
const OLDER_FORKS = 20;
const NONE_YET = "No forks yet. Try /fork <task>, /race <task> or /side <question>.";

/** What races add to it. */
export interface RaceListing {
  drawTotals(): Line[];
  /** Of one of the chat's groups. */
  itemsOf(id: string, width: number): Item[];
  /** Other chats' races, then the damaged ones. */
  others(width: number): Item[];
  actions(): Actions;
  ratings(): void;
  clean(): Promise<void>;
}

export function listForkActions(ui: Ui, fork: Address, name: string, running: boolean): Actions {
  async function followUp(): Promise<void> {
    const message = await askFollowUp(ui, fork, name);
    if (message) ui.terminal.toast({ level: "info", message });
  }
  return {
    s: running && { label: "stop", stays: true, run: () => ui.call("stop", fork) },
    f: { label: running ? "steer" : "follow up", run: followUp },
  };
}

function toItem(ui: Ui, fork: ForkView, width: number): Item {
  const { s, f } = listForkActions(ui, ui.address(fork), nameFork(fork), isRunning(fork));
  return {
    id: fork.id,
    lines: drawStanding(standingOfFork(fork, ui.now()), width),
    preview: () => indent(isPlain(fork) && drawResult(fork, ui.results.of(fork), width - 2, PREVIEW_LINES)),
    actions: {
      return: { label: "open", run: () => ui.terminal.openSession(fork.id) },
      v: isPlain(fork) && { label: "review", run: () => ui.results.open(fork) },
      b: isAwaited(fork) && { label: "background", stays: true, run: () => ui.call("background", ui.address(fork)) },
      s,
      f: KINDS[fork.kind].followUps && f,
    },
  };
}

function findAction(ui: Ui): MenuAction {
  async function run(): Promise<void> {
    const words = await ui.terminal.askText({
      title: "Find a fork of this project",
      placeholder: "Words of its title",
    });
    if (words !== undefined) await findForks(ui, words.trim());
  }
  return { label: "find by title", run };
}

/** Lists the project's forks whose title has all the words. */
export async function findForks(ui: Ui, words: string): Promise<void> {
  const found = await ui.call("projectForks", { words });
  showMenu(ui, {
    title: words ? `Forks with "${oneLine(words, 40)}" in their title` : "Forks of this project",
    body: (width) => paragraph(found.length === 0 && "None in this project.", width, "muted"),
    items: (width) => found.map((fork) => toItem(ui, ui.findFork(fork.id) ?? fork, width)),
    actions: { "/": findAction(ui) },
  });
}

export async function showForks(ui: Ui): Promise<void> {
  const [spend, project, races] = await Promise.all([
    ui.call("spend", {}),
    ui.call("projectForks", {}),
    ui.loadRaces().then((screens) => screens.list()),
    ui.refresh(),
  ]);
  const older = project.filter(({ id }) => !ui.findFork(id));
  const rest = older.length > OLDER_FORKS ? `: the latest ${OLDER_FORKS} of ${older.length}` : "";
  function items(width: number): Item[] {
    const own = ui.groups(ui.forks()).flatMap(({ id }) => {
      const fork = ui.findFork(id);
      return fork ? toItem(ui, fork, width) : races.itemsOf(id, width);
    });
    const others = older.slice(0, OLDER_FORKS).map((fork) => toItem(ui, fork, width));
    return [...own, ...withHeading(`Forks of other chats${rest}`, others), ...races.others(width)];
  }
  function body(width: number): Line[] {
    const here = line("Total ", strong(formatUsage(sumUsage(ui.forks().map(({ usage }) => usage)))));
    const all = muted(`all chats: ${formatUsd(spend.daily)} in 24 h, ${formatUsd(spend.weekly)} in 7 days`);
    const totals = [spread(here, all, width), ...races.drawTotals()];
    return sections(totals, items(width).length === 0 && paragraph(NONE_YET, width));
  }
  const actions = (): Actions => ({ "/": project.length > 0 && findAction(ui), ...races.actions() });
  showMenu(ui, { title: ui.shown() ? "Forks of this chat" : "Forks", body, items, actions });
}
