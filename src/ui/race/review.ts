// A race on the review screen: which attempt is selected, what it is compared with, and its ticks.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { Race, Work, WorkID } from "../../race/record.ts";
import { hasChanges, hasWork, nameWork, slotOf, titleWork, wholeOf } from "../../race/record.ts";
import { pickOne } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { drawRule, type Line, line, strong } from "../lines.ts";
import type { Actions } from "../menu.ts";
import type { DiffSource } from "../review/diff.ts";
import type { Page, Subject } from "../review/screen.ts";
import { repeatWhile, type Ui } from "../state.ts";
import { listActions } from "./actions.ts";
import type { Scene } from "./lines.ts";
import { drawOverview } from "./overview.ts";
import { drawRows, isPartTicked, listRows } from "./rows.ts";
import { type Choices, listTicks } from "./ticks.ts";

const FOREIGN_POLL_MS = 2000;

/** What an action is handed. */
export interface Reviewing extends Page {
  ui: Ui;
  race: Race;
  /** The selected one. */
  attempt: Work;
  /** The race and the attempt, as the server half takes them. */
  all: { sessionID: string; id: string };
  one: { sessionID: string; id: string; attempt: WorkID };
  choices?: Choices;
  resetTicks(): void;
}

interface Opening {
  race(): Race;
  reload(): Promise<void>;
  first?: WorkID;
  /** Opens the next race that is ready to review, if there is one. */
  next(): Actions[string];
}

export function reviewRace(ui: Ui, page: Page, { race, reload, first, next }: Opening): Subject {
  const { terminal } = ui;
  const { expanded, perform } = page;
  // Actions run under the rules of the chat on screen. The home screen has none.
  const all = { sessionID: ui.chat() ?? race().source, id: race().id };
  const scene = (): Scene => ({ race: race(), forks: ui.forks(), now: ui.now() });
  const rows = createMemo(() => listRows(race()));
  const [chosen, choose] = createSignal(first);
  const [against, setAgainst] = createSignal<WorkID | undefined>(undefined);
  const [choices, setChoices] = createSignal<Record<string, Choices | undefined>>({});
  const attempt = createMemo(() => rows().find(({ number }) => number === chosen()) ?? (rows()[0] as Work));
  const drawRow = (one: Work, width: number): Line[] =>
    drawRows(scene(), width)[rows().findIndex(({ number }) => number === one.number)]?.slice(0, 2) ?? [];

  function source(): DiffSource | undefined {
    const target = { ...all, attempt: attempt().number, against: against() };
    const commit = hasWork(attempt()) && race().commits[slotOf(target.attempt)];
    if (!commit) return undefined;
    return {
      key: JSON.stringify([target, commit]),
      listFiles: () => terminal.call("changedFiles", target),
      readPatch: (file) => terminal.call("patch", { ...target, file }),
    };
  }
  function tickPart(): void {
    const { number } = attempt();
    if (number === "whole") return;
    const merged = wholeOf(race())?.merged ?? [];
    const parts = merged.includes(number) ? merged.filter((part) => part !== number) : [...merged, number];
    perform("Merging the parts…", async () => void (await terminal.call("tickParts", { ...all, parts })));
  }
  function compare(rivals: Work[]): void {
    const pick = ({ number }: Work): void => {
      page.expand(true);
      setAgainst(number);
    };
    const title = `Compare attempt ${attempt().number} with`;
    if (rivals.length === 1) rivals.forEach(pick);
    else pickOne(terminal, { title, label: "compare", options: rivals, draw: drawRow, pick });
  }
  function actions(): Actions {
    const { number } = attempt();
    const resetTicks = (): void => setChoices({ ...choices(), [number]: undefined });
    const one = { ...all, attempt: number };
    const state = { race: race(), attempt: attempt(), choices: choices()[number] };
    const { a, u, s, ...rest } = listActions({ ...page, ...state, ui, all, one, resetTicks });
    const rivals = race().kind === "split" ? [] : rows().filter((other) => other !== attempt() && hasChanges(other));
    const c = hasChanges(attempt()) && rivals.length > 0 && { label: "compare", run: () => compare(rivals) };
    const shared = { a: against() === undefined && a, u, s, c };
    if (expanded()) return shared;
    const ticksPart = !race().running && isPartTicked(race(), attempt()) !== undefined;
    return { ...(ticksPart && { space: { label: "tick part", run: tickPart } }), ...shared, ...rest, n: next() };
  }
  function drawTop(width: number, height: number): Line[] {
    if (!expanded()) return drawOverview(scene(), attempt(), width, height, choose);
    const other = against();
    const name = titleWork(race(), attempt().number);
    const versus = `${name} (+) against ${other === undefined ? "the base" : nameWork(race(), other)} (-)`;
    return [line(strong(versus, "accent")), ...drawRow(attempt(), width), drawRule(width)];
  }

  createEffect(() => expanded() || setAgainst(undefined));
  // The attempt that a refine adds would be last, and maybe out of sight.
  let count = race().attempts.length;
  createEffect(() => {
    const { length } = race().attempts;
    if (length > count && !untrack(expanded)) choose(length);
    count = length;
  });
  // A race that another OpenCode runs sends this one no events.
  const isForeign = (): boolean => race().running && !race().live;
  repeatWhile(isForeign, FOREIGN_POLL_MS, () => reload().catch(() => {}));

  return {
    drawTop,
    source,
    actions,
    reload,
    isRunning: () => race().running,
    rowName: () => (rows().length === 1 ? undefined : race().kind === "split" ? "part" : "attempt"),
    move(step) {
      setAgainst(undefined);
      choose(rows().at((rows().indexOf(attempt()) + step) % rows().length)?.number);
    },
    // A comparison lists other files than an apply would bring.
    ticksOf: (files) =>
      against() !== undefined || isRunning(attempt())
        ? []
        : listTicks(race(), attempt(), files, choices()[attempt().number]),
    setTicks(changes) {
      const { number } = attempt();
      // Until now the selection followed the top row, which a new verdict may change.
      choose(number);
      setChoices({ ...choices(), [number]: new Map([...(choices()[number] ?? []), ...changes]) });
    },
  };
}
