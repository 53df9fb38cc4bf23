// The sidebar's section, and the strip by the prompt: what runs, what came back, and where the user is.
import { createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import { box, textBlock, useTerminalDimensions } from "./elements.ts";
import { BACKGROUND_KEY, drawStandingBriefly, isAwaited, nameFork, standingOfFork } from "./fork-lines.ts";
import { type Hint, type Line, layOutHints, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import { drawSidebar, drawStrip } from "./progress-lines.ts";
import { drawArrivals } from "./result-lines.ts";
import type { Screens } from "./screens.ts";
import type { ShownSession } from "./state.ts";
import type { Views } from "./terminal.ts";

const SIDEBAR_COLUMNS = 36;
/** The sidebar, with its padding. */
const SIDEBAR_FRAME_COLUMNS = 42;
const ASK_LINES = 8;
/** Of the terminal's height. */
const RESULTS_SHARE = 0.35;

const ACTIVITIES = {
  idle: muted("idle"),
  working: span("working", "accent"),
  waiting: strong("waiting for you", "warning"),
};

const SIDE_HINTS: Hint[] = [
  ["↑", "main chat"],
  ["/quote", "a main turn"],
  ["/to-main", "use an answer"],
  ["/side", "list"],
];

function drawWhereabouts(ui: Screens, { role, chat, lineage }: ShownSession, width: number): Line[] {
  const { terminal } = ui;
  if (role === "side") {
    const state = line(strong("Side chat", "accent"), muted(" · main chat: "), ACTIVITIES[terminal.activityOf(chat)]);
    return [{ ...state, onClick: () => terminal.openSession(chat) }, ...layOutHints(SIDE_HINTS, width)];
  }
  const fork = ui.forks().find(({ id }) => id === lineage.fork?.id);
  if (fork) {
    const standing = ui.races()?.standingOf(fork) ?? standingOfFork(fork, ui.now());
    return [drawStandingBriefly(nameFork(fork), standing, width)];
  }
  const source = lineage.handoff?.source;
  if (!source) return [];
  const origin = line(muted("Handed off from "), terminal.titleOf(source) ?? source);
  const back = line(strong("/back"), muted(" opens it"));
  return [{ ...spread(origin, back, width), onClick: () => terminal.openSession(source) }];
}

/** For a plugin's permission, both hosts say only "Call tool" and its name. */
function drawAsk({ terminal }: Screens, { sessionID }: ShownSession, width: number): Line[] {
  const { permission = "", metadata } = terminal.askOf(sessionID) ?? {};
  const title = permission.startsWith("fork_") ? metadata?.title : undefined;
  return typeof title === "string" ? paragraph(`△ ${title}`, width, "warning", ASK_LINES) : [];
}

function drawResults({ results, forks }: Screens, width: number, height: number): Line[] {
  const arrivals = results.unread().map((fork) => ({ fork, result: results.of(fork), open: () => results.open(fork) }));
  const hint = forks().some(isAwaited) && line("  ", strong(BACKGROUND_KEY), muted(" background"));
  return [...(hint ? [hint] : []), ...drawArrivals(arrivals, width, Math.floor(height * RESULTS_SHARE))];
}

/** `drawNotes` gives lines of other features, for a main chat. */
export function createProgressViews(ui: Screens, drawNotes: (width: number) => Line[]): Omit<Views, "page"> {
  const { terminal } = ui;
  // Neither host says whether its sidebar is open, but both draw its contents only then.
  const [sidebars, setSidebars] = createSignal(0);
  const drawReady = (width: number): Line[] => ui.races()?.drawReady(width) ?? [];
  return {
    sidebar() {
      setSidebars(untrack(sidebars) + 1);
      onCleanup(() => setSidebars(untrack(sidebars) - 1));
      const draw = (): Line[] => drawSidebar(ui.forks(), ui.groups(), drawReady(SIDEBAR_COLUMNS), SIDEBAR_COLUMNS);
      return textBlock(terminal, () => SIDEBAR_COLUMNS, draw);
    },
    strip() {
      const size = useTerminalDimensions();
      const width = (): number => size().width - 4 - (sidebars() > 0 ? SIDEBAR_FRAME_COLUMNS : 0);
      const draw = (): Line[] => {
        const here = terminal.screen().type === "session" ? ui.shown() : undefined;
        if (!here) return [];
        const others = ui.groups().filter(({ id }) => id !== here.sessionID);
        const showsOthers = sidebars() === 0 && here.role !== "fork";
        return [
          ...drawAsk(ui, here, width()),
          ...(showsOthers ? [...drawReady(width()), ...drawStrip(others, width())] : []),
          ...(here.role === "main" ? [...drawResults(ui, width(), size().height), ...drawNotes(width())] : []),
          ...drawWhereabouts(ui, here, width()),
        ];
      };
      return box({}, textBlock(terminal, width, draw));
    },
  };
}
