// What the user can do to a race from its review screen.
import { describeOutcome } from "../../format/people/race-outcome.ts";
import type { RaceOutcome } from "../../race/actions/outcome.ts";
import { hasChanges, hasWork, isSingle, nameWork, type Race, slotOf } from "../../race/record.ts";
import { readSeconds } from "../../util/seconds.ts";
import { askFollowUp, CANCEL, confirmLoss, copyText, showNotice } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { BLANK, line, muted, paragraph } from "../lines.ts";
import { type Actions, showMenu } from "../menu.ts";
import type { Reply } from "../review/perform.ts";
import type { Terminal } from "../terminal.ts";
import { askApply } from "./apply.ts";
import { asAttempt, labelWork, titleRow } from "./lines.ts";
import { drawDetails } from "./overview.ts";
import type { Reviewing } from "./review.ts";

export function showOutcome(terminal: Terminal, title: string, outcome: RaceOutcome): void {
  const { text: message, level } = describeOutcome(outcome);
  showNotice(terminal, { title, level, message });
}

async function refine({ ui: { terminal }, race, attempt, one }: Reviewing): Promise<Reply | undefined> {
  const title = `Refine ${nameWork(race, attempt.number)} in one more ${isSingle(race) ? "fork" : "attempt"}`;
  const words = await terminal.askText({ title, placeholder: "What should change? It may be left empty." });
  if (words === undefined) return undefined;
  return describeOutcome(await terminal.call("refine", { ...one, prompt: words.trim() || undefined }));
}

async function branch({ ui: { terminal }, race, attempt, one }: Reviewing): Promise<Reply | undefined> {
  const title = `Make a branch from ${nameWork(race, attempt.number)}`;
  const name = await terminal.askText({ title, placeholder: "Its name. Left empty, it is named after the task." });
  if (name === undefined) return undefined;
  return describeOutcome(await terminal.call("branch", { ...one, name: name.trim() || undefined }));
}

async function checkOut({ ui: { terminal }, one }: Reviewing): Promise<undefined> {
  const outcome = await terminal.call("checkout", one);
  const folder = outcome.action === "checkout" ? outcome.directory : undefined;
  const copy = (): void => {
    terminal.toast({ level: "info", message: copyText(terminal, folder ?? "") });
  };
  showMenu(terminal, {
    title: "Checkout",
    body: (width) => paragraph(describeOutcome(outcome).text, width),
    actions: { return: { label: "close", run() {} }, c: folder !== undefined && { label: "copy the path", run: copy } },
  });
}

interface Terms {
  typedTestCommand?: string;
  testTimeoutSeconds?: number;
}

function askCheck(reviewing: Reviewing, terms: Terms = {}): void {
  const { ui, race, attempt, all, one, perform } = reviewing;
  const { terminal } = ui;
  const seconds = terms.testTimeoutSeconds ?? race.testTimeoutSeconds;
  const ask = (title: string, read: (text: string) => Terms) => (): Promise<void> =>
    ui.guard(async () => {
      const text = (await terminal.askText({ title }))?.trim();
      askCheck(reviewing, { ...terms, ...(text && read(text)) });
    });
  const readLimit = (text: string): Terms => ({ testTimeoutSeconds: readSeconds(text, "The time limit") });
  const isPart = race.kind === "split" && attempt.number !== "whole";
  const what = race.kind === "split" || isSingle(race) ? nameWork(race, attempt.number) : "every attempt";
  const check = (): Promise<Reply> =>
    terminal.call("check", { ...(isPart ? one : all), ...terms }).then(describeOutcome);
  showMenu(terminal, {
    title: `Check ${what} again?`,
    body: (width) => [
      ...paragraph("The tests run on top of your files as they are now. No fork's model runs.", width),
      BLANK,
      ...paragraph(`Command: ${terms.typedTestCommand ?? race.testCommand ?? "none yet"}`, width, "accent"),
      line(muted(`Time limit: ${seconds ? `${seconds} s` : "as in your options"}`)),
    ],
    actions: {
      return: { label: "check", run: () => perform("Starting…", check) },
      c: { label: "another command", run: ask("The test command", (typedTestCommand) => ({ typedTestCommand })) },
      t: { label: "another time limit", run: ask("The time limit, in seconds", readLimit) },
      n: CANCEL,
    },
  });
}

/** Of a damaged race only the id is known. */
export function askDiscard(terminal: Terminal, race: Race | Pick<Race, "id">, run: () => void): void {
  const whole = "task" in race ? race : undefined;
  const isOne = whole && isSingle(whole);
  const files = whole?.applies.length
    ? "The applied change stays, and can no longer be undone."
    : "Your files do not change.";
  const text = `${whole?.task ?? race.id}\n\n${isOne ? "It" : "They"} can no longer be reviewed or applied. ${files}`;
  const title = isOne ? "Discard this fork's change?" : "Discard every attempt?";
  confirmLoss(terminal, title, text, { label: "discard", run });
}

/** By key, in the order of their hints. */
export function listActions(reviewing: Reviewing): Actions {
  const { ui, race, attempt, all, choices, perform, leave } = reviewing;
  const { terminal } = ui;
  const { number } = attempt;
  const id = asAttempt(attempt)?.sessionID;
  const running = isRunning(attempt) ? asAttempt(attempt)?.number : undefined;
  const latest = race.applies.at(-1);
  const name = nameWork(race, number);
  const isSaved = slotOf(number) in race.commits && !isRunning(attempt);
  const isApplied = race.kind !== "split" && race.applies.some((applied) => applied.work === number && !applied.files);
  const startRefine = (): void => perform("", () => refine(reviewing));
  const discard = async (): Promise<undefined> => {
    const outcome = await terminal.call("discard", all);
    leave();
    showOutcome(terminal, "Discard", outcome);
  };
  const explain = (): void =>
    showMenu(terminal, { title: `Details of ${name}`, body: (width) => drawDetails(race, attempt, width) });
  return {
    a: isSaved &&
      (choices !== undefined || (hasChanges(attempt) && !isApplied)) && {
        label: "apply",
        run: () => perform("", () => askApply(reviewing, startRefine)),
      },
    u: latest !== undefined && {
      label: isSingle(race) ? "undo" : `undo ${labelWork(latest.work)}`,
      run: () => perform("Undoing…", () => terminal.call("undo", all).then(describeOutcome)),
    },
    s: race.running && {
      label: running || isSingle(race) ? "stop it" : "stop all",
      run: () => perform("Stopping…", () => terminal.call("stop", { ...all, attempt: running })),
    },
    x: isSaved &&
      hasWork(attempt) && { label: "checkout", run: () => perform("Filling its folder…", () => checkOut(reviewing)) },
    r: !race.running && { label: "refine", run: startRefine },
    t: !race.running && race.attempts.some(hasChanges) && { label: "check", run: () => askCheck(reviewing) },
    b: isSaved && hasChanges(attempt) && { label: "branch", run: () => perform("", () => branch(reviewing)) },
    i: { label: "details", run: explain },
    o: id !== undefined && { label: "open chat", run: () => terminal.openSession(id) },
    f: id !== undefined && {
      label: isRunning(attempt) ? "steer" : "follow up",
      run: () => perform("", () => askFollowUp(terminal, { sessionID: all.sessionID, id }, titleRow(race, attempt))),
    },
    d: !race.running && {
      label: "discard",
      run: () => askDiscard(terminal, race, () => perform("Discarding…", discard)),
    },
  };
}
