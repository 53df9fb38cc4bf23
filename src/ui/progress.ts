// The sidebar's section, and the strip by the prompt that stands in for it and says where the user is.
import { createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { attemptOf } from "../race/record.ts";
import { box, textBlock, useTerminalDimensions } from "./elements.ts";
import { drawStandingBriefly, nameFork, standingOfFork } from "./fork-lines.ts";
import { type Line, layOutHints, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import { type Board, drawSidebar, drawStrip } from "./progress-lines.ts";
import { standingOfAttempt } from "./race-lines.ts";
import type { Review } from "./review/open.ts";
import type { Place, Ui } from "./state.ts";
import type { Views } from "./terminal.ts";

const SIDEBAR_COLUMNS = 36;
/** The sidebar, with its padding. */
const SIDEBAR_FRAME_COLUMNS = 42;
const ASK_LINES = 8;

const ACTIVITIES = {
  idle: muted("idle"),
  working: span("working", "accent"),
  waiting: strong("waiting for you", "warning"),
};

function drawOwnFork({ forks, races, now }: Ui, fork: ForkView, width: number): Line {
  const race = races().find(({ id }) => id === fork.race?.id);
  const attempt = race && fork.race?.attempt ? attemptOf(race, fork.race.attempt) : undefined;
  const standing =
    race && attempt ? standingOfAttempt({ race, forks: forks(), now: now() }, attempt) : standingOfFork(fork, now());
  return drawStandingBriefly(nameFork(fork), standing, width);
}

function drawWhereabouts(ui: Ui, { role, chat, lineage }: Place, width: number): Line[] {
  const { terminal, forks } = ui;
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
  if (fork) return [drawOwnFork(ui, fork, width)];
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
  const board = (forks: ForkView[], width: number): Board => ({
    forks,
    width,
    races: ui.races(),
    ready: review.ready(),
    now: ui.now(),
    openSession: terminal.openSession,
    openReview: review.open,
  });
  return {
    sidebar() {
      setSidebars(untrack(sidebars) + 1);
      onCleanup(() => setSidebars(untrack(sidebars) - 1));
      return textBlock(
        terminal,
        () => SIDEBAR_COLUMNS,
        () => drawSidebar(board(ui.forks(), SIDEBAR_COLUMNS)),
      );
    },
    strip() {
      const size = useTerminalDimensions();
      const width = (): number => size().width - 4 - (sidebars() > 0 ? SIDEBAR_FRAME_COLUMNS : 0);
      const draw = (): Line[] => {
        const here = terminal.screen().type === "session" ? place() : undefined;
        if (!here) return [];
        const others = ui.forks().filter(({ id }) => id !== here.sessionID);
        const showsOthers = sidebars() === 0 && here.role !== "fork";
        return [
          ...drawAsk(ui, here, width()),
          ...(showsOthers ? drawStrip(board(others, width())) : []),
          ...drawWhereabouts(ui, here, width()),
        ];
      };
      return box({}, textBlock(terminal, width, draw));
    },
  };
}
