// The review screen: the attempts with a preview of the selected one's diff, or that diff alone.
import { createEffect, createMemo, createSignal, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import { type Attempt, hasChanges, hasWork, nameAttempt, type Race } from "../../race/record.ts";
import type { FileChange } from "../../workspace/types.ts";
import { box, type Element, textBlock, useTerminalDimensions } from "../elements.ts";
import { isRunning } from "../fork-lines.ts";
import { BLANK, type Hint, type Line, layOutHints, line, paragraph, strong } from "../lines.ts";
import { type Actions, listHints } from "../menu.ts";
import type { Scene } from "../race-lines.ts";
import type { Ui } from "../state.ts";
import type { Keys } from "../terminal.ts";
import { listActions } from "./actions.ts";
import { createDiff, type DiffTarget } from "./diff.ts";
import { drawOverview, drawRule } from "./overview.ts";
import type { DiffView, Viewport } from "./patch-window.ts";
import { createPerformer, NOTICE_LINES } from "./perform.ts";
import { pickFiles, pickRival } from "./pickers.ts";
import type { Reviewing } from "./reviewing.ts";
import { drawRows, isPartTicked, listRows } from "./rows.ts";
import { type Choices, listTicks, type Tick } from "./ticks.ts";

const SPLIT_FROM_COLUMNS = 160;
const FOREIGN_POLL_MS = 2000;
/** Kept clear for what a host draws around a page, such as tabs. */
const HOST_LINES = 2;

export interface Page {
  race(): Race;
  /** The chat whose rules its actions run under. */
  sessionID: string;
  first?: number;
  leave(): void;
  /** Opens the next race that is ready to review, if there is one. */
  next(): Actions[string];
}

export function renderReview(ui: Ui, { race, sessionID, first, leave, next }: Page): Element {
  const { terminal } = ui;
  const size = useTerminalDimensions();
  const width = (): number => size().width - 4;
  const scene = (): Scene => ({ race: race(), forks: ui.forks(), now: ui.now() });
  const rows = createMemo(() => listRows(race()));
  const [chosen, choose] = createSignal(first);
  const [against, setAgainst] = createSignal<number | undefined>(undefined);
  const [expanded, expand] = createSignal(false);
  const [view, setView] = createSignal<DiffView>(size().width >= SPLIT_FROM_COLUMNS ? "split" : "unified");
  const [choices, setChoices] = createSignal<Record<number, Choices | undefined>>({});
  const { notice, perform } = createPerformer(ui, race);
  const position = (): number =>
    Math.max(
      rows().findIndex(({ number }) => number === chosen()),
      0,
    );
  const attempt = createMemo(() => rows()[position()] as Attempt);
  const rivals = (): Attempt[] => (race().split ? [] : rows().filter((one) => one !== attempt() && hasChanges(one)));

  function target(): DiffTarget | undefined {
    const { id, commits } = race();
    const { number } = attempt();
    const commit = hasWork(attempt()) && commits[number];
    return commit ? { sessionID, id, attempt: number, against: against(), commit } : undefined;
  }
  const viewport = (): Viewport => ({ view: view(), width: width(), height: room() - top().length });
  /** A comparison lists other files than an apply would bring. */
  const ticksOf = (files: FileChange[]): Tick[] =>
    against() === undefined ? listTicks(race(), attempt(), files, choices()[attempt().number] ?? new Map()) : [];
  const ticks = (): Tick[] => ticksOf(diff.files());
  function setTicks(changes: [string, boolean][] | undefined): void {
    const { number } = attempt();
    // Until now the selection followed the top row, which a new verdict may change.
    choose(number);
    setChoices({ ...choices(), [number]: changes && new Map([...(choices()[number] ?? []), ...changes]) });
  }
  function tickFile(): void {
    const tick = ticks().find(({ path }) => path === diff.file()?.path);
    if (tick) setTicks([[tick.path, !tick.ticked]]);
  }
  function tickPart(): void {
    const { id, split } = race();
    const { number } = attempt();
    const merged = split?.merged ?? [];
    const parts = merged.includes(number) ? merged.filter((part) => part !== number) : [...merged, number];
    perform("Merging the parts…", () => terminal.call("tickParts", { sessionID, id, parts }));
  }
  function compareWith(number: number): void {
    setAgainst(number);
    expand(true);
  }
  function move(step: number): void {
    setAgainst(undefined);
    choose(rows().at((position() + step) % rows().length)?.number);
  }
  function goBack(): void {
    if (!expanded()) leave();
    setAgainst(undefined);
    expand(false);
  }

  function reviewing(): Reviewing {
    const all = { sessionID, id: race().id };
    const { number } = attempt();
    const loadTicks = async (): Promise<(swap: boolean) => Tick[]> => {
      const [was, selected, own] = [race(), attempt(), choices()[number] ?? new Map()];
      const files = await terminal.call("changedFiles", { ...all, attempt: number });
      return (swap) => listTicks(was, selected, files, own, swap);
    };
    const resetTicks = (): void => setChoices({ ...choices(), [number]: undefined });
    const hasOwnTicks = choices()[number] !== undefined;
    return {
      ui,
      race: race(),
      attempt: attempt(),
      all,
      one: { ...all, attempt: number },
      loadTicks,
      hasOwnTicks,
      resetTicks,
      perform,
      leave,
    };
  }
  function listKeys(): Actions {
    const { a, u, s, x, r, t, b, ...rest } = listActions(reviewing());
    const hasDiff = target() !== undefined;
    const canTick = hasDiff && against() === undefined && !isRunning(attempt());
    const ticksPart = !expanded() && !race().running && isPartTicked(race(), attempt()) !== undefined;
    const other: DiffView = view() === "split" ? "unified" : "split";
    const shared: Actions = {
      return: !expanded() && hasDiff && { label: "diff", run: () => expand(true) },
      space: ticksPart ? { label: "tick part", run: tickPart } : canTick && { label: "tick file", run: tickFile },
      l: hasDiff && { label: "files", run: () => pickFiles(terminal, diff, ticks, setTicks) },
      a: against() === undefined && a,
      u,
      s,
      c: hasChanges(attempt()) &&
        rivals().length > 0 && {
          label: "compare",
          run: () => pickRival(terminal, scene, attempt(), rivals(), compareWith),
        },
    };
    if (expanded()) return { ...shared, v: { label: other, run: () => setView(other) } };
    return { ...shared, x, r, t, b, ...rest, n: next() };
  }
  const footer = createMemo((): Line[] => {
    const row = race().split ? "part" : "attempt";
    const several = rows().length > 1;
    const moves: (Hint | false)[] = expanded()
      ? [["↑↓", "scroll"], ["←→", "file"], several && ["tab", row]]
      : [several && ["↑↓", row], target() !== undefined && ["←→", "file"]];
    const isAsking = terminal.activityOf(sessionID) === "waiting" || ui.forks().some(({ waiting }) => waiting);
    return [
      BLANK,
      ...paragraph(notice()?.text ?? "", width(), notice()?.tone, NOTICE_LINES),
      ...(isAsking ? [line(strong("The chat is waiting for your answer.", "warning"))] : []),
      ...layOutHints([...moves, ...listHints(listKeys()), ["esc", "back"]], width()),
    ];
  });
  const room = (): number => size().height - HOST_LINES - 1 - footer().length;
  const top = createMemo((): Line[] => {
    if (!expanded()) return drawOverview(scene(), attempt(), { width: width(), height: room() }, choose);
    const other = against();
    const name = nameAttempt(race(), attempt().number).replace(/^./, (letter) => letter.toUpperCase());
    const versus = `${name} (+) against ${other === undefined ? "the base" : nameAttempt(race(), other)} (-)`;
    return [
      line(strong(versus, "accent")),
      ...(drawRows(scene(), width())[position()] ?? []).slice(0, 2),
      drawRule(width()),
    ];
  });
  const diff = createDiff(terminal, target, viewport, ticksOf);

  const step = (by: number) => (): void => (expanded() ? diff.scroll(by) : move(by));
  const keys: Keys = {
    up: step(-1),
    k: step(-1),
    down: step(1),
    j: step(1),
    tab: () => move(1),
    "shift+tab": () => move(-1),
    left: () => diff.stepFile(-1),
    right: () => diff.stepFile(1),
    escape: goBack,
    q: goBack,
    pageup: () => diff.scrollPage(-1),
    pagedown: () => diff.scrollPage(1),
    home: () => diff.scroll(Number.NEGATIVE_INFINITY),
    end: () => diff.scroll(Number.POSITIVE_INFINITY),
  };
  for (const key of ["return", "space", ..."abcdfilnorstuvx"]) keys[key] = () => (listKeys()[key] || undefined)?.run();
  terminal.bindKeys("screen", keys);

  // The attempt that a refine adds would be last, and maybe out of sight.
  let count = race().attempts.length;
  createEffect(() => {
    const { length } = race().attempts;
    if (length > count && !untrack(expanded)) choose(length);
    count = length;
  });
  // A race that another OpenCode runs sends this one no events.
  const isForeign = createMemo(() => race().running && !race().live);
  createEffect(() => {
    if (!isForeign()) return;
    const timer = setInterval(() => ui.loadRace(race().id).catch(() => {}), FOREIGN_POLL_MS);
    onCleanup(() => clearInterval(timer));
  });
  return box(
    { flexGrow: 1, flexShrink: 1, paddingTop: 1, paddingLeft: 2, paddingRight: 2 },
    textBlock(terminal, width, top),
    diff.element,
    textBlock(terminal, width, footer),
  );
}
