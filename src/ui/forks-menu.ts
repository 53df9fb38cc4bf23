// The dialog that a bare /forks opens.
import { createSignal } from "opentui:runtime-module:solid-js";
import { KINDS } from "../fork/kinds.ts";
import { type ForkView, formatUsage, sumUsage } from "../fork/view.ts";
import type { MethodOutput } from "../plugin/service.ts";
import { countAttempts } from "../race/format.ts";
import type { Attempt, Race } from "../race/record.ts";
import { formatBytes, formatUsd } from "../util/text.ts";
import { askDiscard, askFollowUp, showResult } from "./dialogs.ts";
import { drawFork, drawStanding, drawStandingBriefly, formatShortCost, isRunning, nameFork } from "./fork-lines.ts";
import { BLANK, indent, type Line, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import { listTogether } from "./listing.ts";
import { type Actions, type Item, showMenu } from "./menu.ts";
import {
  countProgress,
  isSingle,
  labelAttempt,
  nameKind,
  standingOfAttempt,
  titleAttempt,
  usageOf,
} from "./race-lines.ts";
import type { Review } from "./review/open.ts";
import type { Ui } from "./state.ts";

interface Context {
  ui: Ui;
  review: Review;
  sessionID: string;
  width: number;
}

function listForkActions(
  { ui, sessionID }: Context,
  id: string,
  name: string,
  running: boolean,
  followUps = true,
): Actions {
  const { terminal, guard } = ui;
  const followUp = async (): Promise<void> =>
    showResult(terminal, "Follow-up", await askFollowUp(terminal, { sessionID, id }, name));
  return {
    s: running && { label: "stop", stays: true, run: () => guard(() => terminal.call("stop", { sessionID, id })) },
    f: followUps && { label: running ? "steer" : "follow up", run: () => guard(followUp) },
  };
}

function toForkItem(context: Context, fork: ForkView): Item {
  const { ui, width } = context;
  const { id, kind } = fork;
  const more = listForkActions(context, id, nameFork(fork), isRunning(fork), KINDS[kind].followUps);
  return {
    id,
    lines: drawFork(fork, ui.now(), width),
    actions: { return: { label: "open", run: () => ui.terminal.openSession(id) }, ...more },
  };
}

function toAttemptItem(context: Context, race: Race, attempt: Attempt): Item {
  const { ui, review, width } = context;
  const { sessionID: id, number } = attempt;
  const name = titleAttempt(race, attempt);
  const standing = standingOfAttempt({ race, forks: ui.forks(), now: ui.now() }, attempt);
  const show = { label: "review", run: () => review.open(race.id, number) };
  const open = id ? { label: "open", run: () => ui.terminal.openSession(id) } : undefined;
  return {
    id: `${race.id} ${number}`,
    lines: [indent(drawStandingBriefly(name, standing, width - 2), "  ")],
    actions: {
      return: open ?? show,
      ...(id && listForkActions(context, id, name, isRunning(attempt))),
      v: open && show,
    },
  };
}

function discardAction({ ui, sessionID }: Context, race: Pick<Race, "id"> & Partial<Race>): Actions[string] {
  const { terminal, guard } = ui;
  const discard = async (): Promise<void> =>
    showResult(terminal, "Discard", await terminal.call("discard", { sessionID, id: race.id }));
  return { label: "discard", run: () => askDiscard(terminal, race, () => guard(discard)) };
}

function drawRace({ ui, review, width }: Context, race: Race): Line[] {
  const scene = { race, forks: ui.forks(), now: ui.now() };
  const applied = [...new Set(race.applies.map(({ attempt }) => labelAttempt(attempt)))].join(", ");
  const isReady = review.ready().some(({ id }) => id === race.id);
  const outcome = isReady
    ? span("ready to review", "success")
    : muted(applied ? `${applied} applied` : "nothing applied");
  const title = spread(line(strong(`◆ ${nameKind(race)}: `, "accent"), race.task), line(muted(race.id)), width);
  const [only] = race.attempts;
  if (only && isSingle(race)) {
    const standing = standingOfAttempt(scene, only);
    const state = span(
      `${standing.state.text}${race.running ? "" : ` · ${applied ? "applied" : outcome.text}`}`,
      standing.state.tone,
    );
    return [title, ...drawStanding("", { ...standing, state }, width).slice(1)];
  }
  const state = race.running
    ? line(muted(`  ${countProgress(scene)}`))
    : line(muted(`  ${countAttempts(race).replaceAll("_", " ")} · `), outcome);
  return [title, spread(state, line(muted(formatShortCost(usageOf(scene)))), width)];
}

function toRaceItem(context: Context, race: Race): Item {
  const { ui, review, sessionID } = context;
  const { id, running } = race;
  const [only] = isSingle(race) ? race.attempts : [];
  const session = only?.sessionID;
  const stop = (): Promise<string> => ui.terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: drawRace(context, race),
    actions: {
      return: { label: "review", run: () => review.open(id) },
      ...(session && {
        o: { label: "open", run: () => ui.terminal.openSession(session) },
        ...listForkActions(context, session, race.task, isRunning(only)),
      }),
      s: running && { label: only ? "stop" : "stop all", stays: true, run: () => ui.guard(stop) },
      d: !running && discardAction(context, race),
    },
  };
}

function listItems(context: Context): Item[] {
  const { forks, races, survey } = context.ui;
  const own = listTogether(forks(), races()).flatMap(({ fork, race }) => {
    if (fork) return [toForkItem(context, fork)];
    return [
      toRaceItem(context, race),
      ...(isSingle(race) ? [] : race.attempts.map((one) => toAttemptItem(context, race, one))),
    ];
  });
  const others = survey()
    .races.filter(({ id }) => !races().some((race) => race.id === id))
    .map((race) => toRaceItem(context, race));
  const damaged = survey().damaged.map(
    ({ id, reason }): Item => ({
      id,
      lines: [
        line(strong("! Damaged: ", "warning"), id),
        ...paragraph(reason, context.width - 2, "muted", 2).map((row) => indent(row, "  ")),
      ],
      actions: { d: discardAction(context, { id }) },
    }),
  );
  const heading = line(muted("Other chats of this workspace"));
  return [...own, ...others.map((item, index) => (index === 0 ? { ...item, heading } : item)), ...damaged];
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

export async function showForks(ui: Ui, review: Review, sessionID: string): Promise<void> {
  const { terminal, forks, survey, guard } = ui;
  const [spend, ratings] = await Promise.all([terminal.call("spend", {}), terminal.call("ratings", {}), ui.refresh()]);
  const leaders = ratings.slice(0, 3).map(({ model, rating }) => `${model} ${Math.round(rating)}`);
  // Measuring walks every folder, so the list does not wait for it.
  const [disk, setDisk] = createSignal<MethodOutput<"disk">>(undefined);
  void guard(async () => setDisk(await terminal.call("disk", { sessionID })));
  const drawDisk = (): Line[] => {
    const { bytes = 0, freeable = 0 } = disk() ?? {};
    return bytes > 0
      ? [
          line(
            muted(
              `Disk: ${formatBytes(bytes)}${freeable > 0 ? `, of which ${formatBytes(freeable)} holds no work` : ""}`,
            ),
          ),
        ]
      : [];
  };
  const draw = (width: number): Line[] => [
    spread(
      line("Total ", strong(formatUsage(sumUsage(forks().map(({ usage }) => usage))))),
      line(muted(`all chats: ${formatUsd(spend.daily)} in 24 h, ${formatUsd(spend.weekly)} in 7 days`)),
      width,
    ),
    ...(leaders.length > 0 ? [line(muted(`Ratings: ${leaders.join(" · ")}`))] : []),
    ...drawDisk(),
    ...(forks().length + survey().races.length === 0
      ? [BLANK, ...paragraph("No forks yet. Try /fork <task>, /race <task> or /side <question>.", width)]
      : []),
  ];
  const clean = async (): Promise<void> => showResult(terminal, "Clean", await terminal.call("clean", { sessionID }));
  showMenu(terminal, {
    title: "Forks of this chat",
    body: draw,
    items: (width) => listItems({ ui, review, sessionID, width }),
    // Read anew as the size of the disk arrives.
    get actions() {
      return {
        r: { label: "ratings", run: () => guard(() => showRatings(ui)) },
        c: Boolean(disk()?.freeable) && { label: "clean", run: () => guard(clean) },
      };
    },
  });
}
