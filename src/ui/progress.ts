// The sidebar's section, and the strip by the prompt: what runs, what came back, and where the user is.
import { onCleanup, untrack } from "opentui:runtime-module:solid-js";
import { box, textBlock, useTerminalDimensions } from "./elements.ts";
import type { Group } from "./fork-lines.ts";
import {
  BACKGROUND_KEY,
  drawSidebar,
  drawStandingBriefly,
  drawStrip,
  isAwaited,
  nameFork,
  standingOfFork,
} from "./fork-lines.ts";
import { clickable, type Line, line, muted, paragraph, span, spread, stack, strong } from "./lines.ts";
import { drawHints } from "./lists.ts";
import { signal } from "./reactive.ts";
import { drawArrivals } from "./result-lines.ts";
import type { ShownSession, Ui } from "./state.ts";
import type { Views } from "./terminal.ts";

const SIDEBAR_COLUMNS = 36;
/** The sidebar, with its padding. */
const SIDEBAR_FRAME_COLUMNS = 42;
const ASK_LINES = 8;
/** Of the terminal's height. */
const RESULTS_SHARE = 0.35;
const SIDE_HINTS = { "↑": "main chat", "/quote": "a main turn", "/to-main": "use an answer", "/side": "list" };

const ACTIVITIES = {
  idle: muted("idle"),
  working: span("working", "accent"),
  waiting: strong("waiting for you", "warning"),
};

function drawWhereabouts(ui: Ui, { role, chat, lineage }: ShownSession, width: number): Line[] {
  const { terminal } = ui;
  if (role === "side") {
    const state = line(strong("Side chat", "accent"), muted(" · main chat: "), ACTIVITIES[terminal.activityOf(chat)]);
    return [{ ...state, onClick: () => terminal.openSession(chat) }, ...drawHints(SIDE_HINTS, width)];
  }
  const fork = ui.findFork(lineage.fork?.id);
  if (fork) {
    const standing = ui.races()?.standingOf(fork) ?? standingOfFork(fork, ui.now());
    return [drawStandingBriefly({ ...standing, name: nameFork(fork) }, width)];
  }
  const source = lineage.handoff?.source;
  if (!source) return [];
  const origin = line(muted("Handed off from "), terminal.titleOf(source) ?? source);
  return clickable(spread(origin, line(strong("/back"), muted(" opens it")), width), () =>
    terminal.openSession(source),
  );
}

/** For a plugin's permission, both hosts say only "Call tool" and its name. */
function drawAsk({ terminal }: Ui, { sessionID }: ShownSession, width: number): Line[] {
  const { permission = "", metadata } = terminal.askOf(sessionID) ?? {};
  const title = permission.startsWith("fork_") ? metadata?.title : undefined;
  return paragraph(typeof title === "string" && `△ ${title}`, width, "warning", ASK_LINES);
}

function drawResults({ results, forks }: Ui, width: number, height: number): Line[] {
  const arrivals = results.unread().map((fork) => ({ fork, result: results.of(fork), open: () => results.open(fork) }));
  const hint = forks().some(isAwaited) && line("  ", strong(BACKGROUND_KEY), muted(" background"));
  return stack(hint, drawArrivals(arrivals, width, Math.floor(height * RESULTS_SHARE)));
}

/** `drawNotes` gives lines of other features, for a main chat. */
export function createProgressViews(ui: Ui, drawNotes: (width: number) => Line[]): Omit<Views, "page"> {
  const { terminal } = ui;
  // Neither host says whether its sidebar is open, but both draw its contents only then.
  const sidebars = signal(0);
  const drawReady = (width: number): Line[] => ui.races()?.drawReady(width) ?? [];
  const groups = (): Group[] => ui.groups(ui.forks().filter(({ closed }) => !closed));
  return {
    sidebar() {
      sidebars.set(untrack(sidebars) + 1);
      onCleanup(() => sidebars.set(untrack(sidebars) - 1));
      const draw = (width: number): Line[] => drawSidebar(ui.forks(), groups(), drawReady(width), width);
      return textBlock(terminal, () => SIDEBAR_COLUMNS, draw);
    },
    strip() {
      const size = useTerminalDimensions();
      const columns = (): number => size().width - 4 - (sidebars() > 0 ? SIDEBAR_FRAME_COLUMNS : 0);
      function draw(width: number): Line[] {
        const here = terminal.screen().type === "session" && ui.shown();
        if (!here) return [];
        const others = groups().filter(({ id }) => id !== here.sessionID);
        return stack(
          drawAsk(ui, here, width),
          sidebars() === 0 && here.role !== "fork" && stack(drawReady(width), drawStrip(others, width)),
          here.role === "main" && stack(drawResults(ui, width, size().height), drawNotes(width)),
          drawWhereabouts(ui, here, width),
        );
      }
      return box({}, textBlock(terminal, columns, draw));
    },
  };
}
