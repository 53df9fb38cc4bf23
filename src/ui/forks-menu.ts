import { KINDS } from "../fork/kinds.ts";
import { type ForkView, formatUsage, sumUsage } from "../fork/view.ts";
import { countAttempts, totalUsage } from "../race/format.ts";
import type { Race } from "../race/record.ts";
import { formatUsd, oneLine } from "../util/text.ts";
import { describeRaceProgress, drawFork, formatCost, isRunning, nameFork } from "./fork-lines.ts";
import { BLANK, type Line, line, muted, paragraph, spread, strong } from "./lines.ts";
import { type Item, showMenu } from "./menu.ts";
import type { Review } from "./review/open.ts";
import type { Ui } from "./state.ts";

export async function askFollowUp(
  { terminal }: Ui,
  fork: Pick<ForkView, "id" | "source">,
  name: string,
): Promise<string | undefined> {
  const text = (
    await terminal.askText({ title: `Follow up: ${oneLine(name, 40)}`, placeholder: "What next?" })
  )?.trim();
  if (!text) return undefined;
  await terminal.call("followUp", { sessionID: fork.source, id: fork.id, text });
  return "Sent. The answer will come to the chat.";
}

function toForkItem(ui: Ui, review: Review, fork: ForkView, width: number): Item {
  const { terminal, attempt } = ui;
  const { id, source: sessionID, kind, race } = fork;
  const followUp = async (): Promise<void> => {
    const message = await askFollowUp(ui, fork, nameFork(fork));
    if (message) terminal.toast({ level: "info", message });
  };
  const stop = (): Promise<string> => terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: drawFork(fork, ui.now(), width),
    actions: {
      return: { label: "open", run: () => terminal.openSession(id) },
      s: isRunning(fork) && { label: "stop", stays: true, run: () => attempt(stop) },
      f: KINDS[kind].followUps && {
        label: isRunning(fork) ? "steer" : "follow up",
        run: () => attempt(followUp),
      },
      v: race && { label: "review", run: () => review.open(race.id, race.attempt) },
    },
  };
}

function toRaceItem(ui: Ui, review: Review, race: Race, width: number): Item {
  const { id, source: sessionID, running, applied, isolated, task } = race;
  const outcome = `${countAttempts(race)} · ${applied ? `#${applied} applied` : "nothing applied"}`;
  const own = ui.forks().filter((fork) => fork.race?.id === id);
  const usage = running ? sumUsage(own.map((fork) => fork.usage)) : totalUsage(race);
  const state = line(muted(`  ${running ? describeRaceProgress(race, own) : outcome}`));
  const stop = (): Promise<string> => ui.terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: [
      line(strong(isolated ? "◆ Isolated: " : "◆ Race: ", "accent"), task),
      spread(state, line(muted(formatCost(usage))), width),
    ],
    actions: {
      return: { label: "review", run: () => review.open(id) },
      s: running && { label: "stop the race", stays: true, run: () => ui.attempt(stop) },
    },
  };
}

/** Newest first, with each race ahead of its attempts. */
function listItems(ui: Ui, review: Review, width: number): Item[] {
  const unlisted = new Map(ui.races().map((race) => [race.id, race]));
  const groups = Map.groupBy(ui.forks().toReversed(), (fork) => fork.race?.id ?? fork.id);
  const items = [...groups].flatMap(([id, forks]) => {
    const race = unlisted.get(id);
    unlisted.delete(id);
    const place = (fork: ForkView): number => fork.race?.attempt ?? Number.MAX_SAFE_INTEGER;
    const own = forks.toSorted((a, b) => place(a) - place(b)).map((fork) => toForkItem(ui, review, fork, width));
    return race ? [toRaceItem(ui, review, race, width), ...own] : own;
  });
  return [...items, ...[...unlisted.values()].map((race) => toRaceItem(ui, review, race, width))];
}

async function showRatings({ terminal }: Ui): Promise<void> {
  const ratings = await terminal.call("ratings", {});
  const draw = (width: number): Line[] =>
    ratings.length === 0
      ? paragraph("No ratings yet. They come from your picks in races run with --models.", width, "muted")
      : ratings.map(({ model, rating, wins, losses }) =>
          spread(line(strong(`${Math.round(rating)}  `), model), line(muted(`${wins} won, ${losses} lost`)), width),
        );
  showMenu(terminal, { title: "Model ratings", body: draw });
}

export async function showForks(ui: Ui, review: Review): Promise<void> {
  const { terminal, forks } = ui;
  const [spend, ratings] = await Promise.all([terminal.call("spend", {}), terminal.call("ratings", {}), ui.refresh()]);
  const leaders = ratings.slice(0, 3).map(({ model, rating }) => `${model} ${Math.round(rating)}`);
  const draw = (width: number): Line[] => [
    spread(
      line("Total ", strong(formatUsage(sumUsage(forks().map(({ usage }) => usage))))),
      line(muted(`all chats: ${formatUsd(spend.daily)} in 24 h, ${formatUsd(spend.weekly)} in 7 days`)),
      width,
    ),
    ...(leaders.length > 0 ? [line(muted(`Ratings: ${leaders.join(" · ")}`))] : []),
    ...(forks().length + ui.races().length === 0
      ? [BLANK, line("No forks yet. Try /fork <task>, /race <task> or /side <question>.")]
      : []),
  ];
  showMenu(terminal, {
    title: "Forks of this chat",
    body: draw,
    items: (width) => listItems(ui, review, width),
    actions: { r: { label: "ratings", run: () => ui.attempt(() => showRatings(ui)) } },
  });
}
