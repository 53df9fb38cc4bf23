// A plain fork on the review screen: its summary, its change, and the way back.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { ChangeReview } from "../../fork/change/actions.ts";
import type { ForkView } from "../../fork/view.ts";
import { formatMerged } from "../../format/people/change.ts";
import { formatSpared, joinFacts } from "../../format/people/fork.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import { askFollowUp, CANCEL } from "../dialogs.ts";
import { isRunning, stateOf } from "../fork-lines.ts";
import { BLANK, drawRule, type Line, paragraph, scrollLines, span } from "../lines.ts";
import { type Actions, showMenu } from "../menu.ts";
import { drawFiles, drawTitle, type Loaded } from "../result-lines.ts";
import type { Ui } from "../state.ts";
import type { Tick } from "./diff.ts";
import type { Page, Subject } from "./screen.ts";

/** Of the screen's height, when there is a diff to show as well. */
const SUMMARY_SHARE = 0.8;

function drawChange({ files, undone, unkept }: ChangeReview, width: number): Line[] {
  const pathsOf = (unsure?: true): string[] => files.flatMap((file) => (file.unsure === unsure ? file.path : []));
  return [
    ...drawFiles(undone ? "Undone" : "Changed", pathsOf(), width, undone ? "muted" : "accent"),
    ...drawFiles("Author unknown, so undone only if you tick them", pathsOf(true), width, "warning"),
    ...drawFiles("Cannot be undone, as no earlier content is kept", unkept, width, "warning"),
  ];
}

export function reviewFork(ui: Ui, page: Page, opened: ForkView, resultOf: (fork: ForkView) => Loaded): Subject {
  const { terminal } = ui;
  const { perform } = page;
  const target = { sessionID: ui.chatOf(opened), id: opened.id };
  const fork = createMemo(() => ui.latest(opened));
  const running = createMemo(() => isRunning(fork()));
  const [change, setChange] = createSignal<{ value?: ChangeReview; error?: string }>({});
  const [choices, setChoices] = createSignal(new Map<string, boolean>());
  const [hasUndone, setHasUndone] = createSignal(false);
  const [scrolled, scrollTo] = createSignal(0);
  /** How far the summary can scroll, as it was last drawn. */
  let overflow = 0;

  const reload = (): Promise<void> =>
    terminal.call("forkChange", target).then(
      (value) => setChange({ value }),
      (error: unknown) => setChange({ error: messageOf(error) }),
    );
  const listTicks = (): Tick[] =>
    listFiles().map(({ path, unsure = false }) => ({
      path,
      ticked: choices().get(path) ?? !unsure,
      isRisky: unsure,
      notes: [unsure && span(" ? author unknown", "warning")],
    }));
  const listFiles = (): ChangeReview["files"] =>
    (change().value?.files ?? []).toSorted((a, b) => Number(a.unsure ?? false) - Number(b.unsure ?? false));

  function merge(action: "undo" | "apply"): void {
    const ticked = listTicks().filter((tick) => tick.ticked);
    const paths = new Set(ticked.map(({ path }) => path));
    // A rename is undone by both its names.
    const names = listFiles().flatMap(({ path, oldPath }) =>
      paths.has(path) ? [path, ...(oldPath ? [oldPath] : [])] : [],
    );
    const files = choices().size > 0 ? names : undefined;
    const run = (): void =>
      perform(action === "undo" ? "Undoing…" : "Putting it back…", async () => {
        if (ticked.length === 0) throw new Refusal("No file is ticked. Space ticks the one on screen.", "invalid");
        const merged = await terminal.call("mergeFork", { ...target, action, files });
        if (action === "undo") setHasUndone(true);
        return { text: formatMerged(merged), level: merged.warnings.length > 0 ? "warning" : "success" };
      });
    const unsure = ticked.flatMap(({ path, isRisky }) => (isRisky ? path : []));
    if (action === "apply" || unsure.length === 0) run();
    else
      showMenu(terminal, {
        title: `Undo ${plural(ticked.length, "file")}?`,
        body: (width) =>
          paragraph(`You or another fork may have written ${unsure.join(", ")}. That is undone too.`, width, "error"),
        // Enter is too easily pressed for what may take the user's work away.
        actions: { y: { label: "undo", run }, n: CANCEL },
      });
  }
  function actions(): Actions {
    const { undone, files = [] } = change().value ?? {};
    const canMerge = !running() && files.length > 0;
    const hasChoices = choices().size > 0;
    const stop = async (): Promise<undefined> => void (await terminal.call("stop", target));
    const followUp = (): void => perform("", () => askFollowUp(terminal, target, fork().task));
    const label = fork().status === "blocked" ? "answer" : running() ? "steer" : "follow up";
    return {
      u: canMerge && (!undone || hasChoices) && { label: "undo", run: () => merge("undo") },
      a: canMerge && (undone || hasUndone() || hasChoices) && { label: "put back", run: () => merge("apply") },
      s: running() && { label: "stop", run: () => perform("Stopping…", stop) },
      f: { label, run: followUp },
      o: { label: "open chat", run: () => terminal.openSession(opened.id) },
    };
  }
  function drawTop(width: number, height: number): Line[] {
    const title = drawTitle(fork(), ui.now(), width);
    if (page.expanded()) return [title, drawRule(width)];
    const [{ value, error }, result, { cause, step, mark }] = [change(), resultOf(fork()), stateOf(fork())];
    const above = [
      title,
      ...paragraph(joinFacts([fork().model, formatSpared(fork())]), width, "muted"),
      ...paragraph((cause ?? step)?.text, width, mark.tone, 3),
    ];
    const files = value ? drawChange(value, width) : paragraph(error, width, "warning", 2);
    const below = files.length > 0 ? [BLANK, ...files, drawRule(width)] : [];
    const summary = paragraph(result.value?.summary ?? result.error, width, result.error ? "error" : "text");
    const share = value?.files.length ? Math.floor(height * SUMMARY_SHARE) : height;
    const room = Math.max(2, share - above.length - below.length - 1);
    overflow = summary.length > room ? summary.length - room + 1 : 0;
    return [...above, BLANK, ...scrollLines(summary, Math.min(scrolled(), overflow), room, "↑↓"), ...below];
  }

  // A follow-up adds to the change.
  createEffect(() => {
    running();
    void untrack(reload);
  });
  return {
    drawTop,
    actions,
    reload,
    isRunning: running,
    rowName: () => undefined,
    move: (step) => scrollTo(Math.max(0, Math.min(scrolled() + step, overflow))),
    ticksOf: () => (running() ? [] : listTicks()),
    setTicks: (changes) => setChoices(new Map([...choices(), ...changes])),
    source() {
      const { version = "", files } = change().value ?? {};
      if (!files?.length) return undefined;
      return {
        key: version,
        listFiles: async () => listFiles(),
        readPatch: (file) => terminal.call("forkPatch", { ...target, file }),
      };
    },
  };
}
