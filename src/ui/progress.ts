// The sidebar's section, and the strip by the prompt that stands in for it and says where the user is.
import { createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { hasChanges } from "../race/record.ts";
import { box, textBlock, useTerminalDimensions } from "./elements.ts";
import { describeRaceProgress, drawFork, drawForkBriefly, isRunning, totalCost } from "./fork-lines.ts";
import { type Line, layOutHints, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import type { Review } from "./review/open.ts";
import type { Place, Ui } from "./state.ts";
import type { Views } from "./terminal.ts";

const SIDEBAR_COLUMNS = 36;
/** The sidebar, with its padding. */
const SIDEBAR_FRAME_COLUMNS = 42;
const SIDEBAR_FORKS = 8;
const STRIP_FORKS = 3;
const ASK_LINES = 8;

const ACTIVITIES = {
  idle: muted("idle"),
  working: span("working", "accent"),
  waiting: strong("waiting for you", "warning"),
};

/** Running ones first, then the newest. */
function rank(forks: ForkView[]): ForkView[] {
  const shown = forks.filter((fork) => isRunning(fork) || (!fork.closed && fork.kind !== "judge"));
  return [...shown.filter(isRunning), ...shown.filter((fork) => !isRunning(fork)).reverse()];
}

function drawRaces({ races, forks }: Ui, review: Review): Line[] {
  return races()
    .filter((race) => race.running || (review.isUnseen(race.id) && race.attempts.some(hasChanges)))
    .map((race) => ({
      ...(race.running
        ? line(span(describeRaceProgress(race, forks()), "accent"))
        : line(strong("Ready to review: ", "success"), "/forks")),
      onClick: () => review.open(race.id),
    }));
}

function drawSidebar(ui: Ui, review: Review): Line[] {
  const { terminal, forks, now } = ui;
  const ranked = rank(forks());
  if (ranked.length === 0) return [];
  const rows = ranked
    .slice(0, SIDEBAR_FORKS)
    .flatMap((fork) =>
      drawFork(fork, now(), SIDEBAR_COLUMNS).map((row) => ({ ...row, onClick: () => terminal.openSession(fork.id) })),
    );
  const rest = ranked.length - SIDEBAR_FORKS;
  return [
    spread(line(strong("Forks")), line(muted(totalCost(forks()))), SIDEBAR_COLUMNS),
    ...drawRaces(ui, review),
    ...rows,
    ...(rest > 0 ? [line(muted(`and ${rest} more: /forks`))] : []),
  ];
}

function drawRunning(ui: Ui, review: Review, width: number): Line[] {
  const others = ui.forks().filter((fork) => isRunning(fork) && fork.id !== ui.place()?.sessionID);
  const running = others.toSorted((a, b) => Number(b.waiting ?? false) - Number(a.waiting ?? false));
  const rest = running.length - STRIP_FORKS;
  return [
    ...drawRaces(ui, review),
    ...running
      .slice(0, STRIP_FORKS)
      .map((fork) => ({ ...drawForkBriefly(fork, ui.now(), width), onClick: () => ui.terminal.openSession(fork.id) })),
    ...(rest > 0 ? [line(muted(`  and ${rest} more running: /forks`))] : []),
  ];
}

function drawWhereabouts({ terminal, forks, now }: Ui, { role, chat, lineage }: Place, width: number): Line[] {
  if (role === "side") {
    const state = line(strong("Side chat", "accent"), muted(" · main chat: "), ACTIVITIES[terminal.activityOf(chat)]);
    const hints = layOutHints(
      [
        ["↑", "main chat"],
        ["/quote", "a main turn"],
        ["/to-main", "use an answer"],
        ["/side", "list"],
      ],
      width,
    );
    return [{ ...state, onClick: () => terminal.openSession(chat) }, ...hints];
  }
  const fork = forks().find(({ id }) => id === lineage.fork?.id);
  if (fork) return [drawForkBriefly(fork, now(), width)];
  const source = lineage.handoff?.source;
  if (!source) return [];
  const origin = line(muted("Handed off from "), terminal.titleOf(source) ?? source);
  const back = line(strong("/back"), muted(" opens it"));
  return [{ ...spread(origin, back, width), onClick: () => terminal.openSession(source) }];
}

/** For a plugin's permission, both hosts say only "Call tool" and its name. */
function drawAsk({ terminal }: Ui, { sessionID }: Place, width: number): Line[] {
  const { permission = "", metadata } = terminal.askOf(sessionID) ?? {};
  const title = permission.startsWith("fork_") ? metadata?.title : undefined;
  return typeof title === "string" ? paragraph(`△ ${title}`, width, "warning", ASK_LINES) : [];
}

export function createProgressViews(ui: Ui, review: Review): Pick<Views, "sidebar" | "strip"> {
  const { terminal, place } = ui;
  // Neither host says whether its sidebar is open, but both draw its contents only then.
  const [sidebars, setSidebars] = createSignal(0);
  return {
    sidebar() {
      setSidebars(untrack(sidebars) + 1);
      onCleanup(() => setSidebars(untrack(sidebars) - 1));
      return textBlock(
        terminal,
        () => SIDEBAR_COLUMNS,
        () => drawSidebar(ui, review),
      );
    },
    strip() {
      const size = useTerminalDimensions();
      const width = (): number => size().width - 4 - (sidebars() > 0 ? SIDEBAR_FRAME_COLUMNS : 0);
      const draw = (): Line[] => {
        const here = terminal.screen().type === "session" ? place() : undefined;
        if (!here) return [];
        const showsOthers = sidebars() === 0 && here.role !== "fork";
        return [
          ...drawAsk(ui, here, width()),
          ...(showsOthers ? drawRunning(ui, review, width()) : []),
          ...drawWhereabouts(ui, here, width()),
        ];
      };
      return box({}, textBlock(terminal, width, draw));
    },
  };
}
