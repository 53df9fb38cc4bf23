// What the user can do to a race from its review screen.
import { describeOutcome } from "../../format/people/race-outcome.ts";
import type { MethodInput } from "../../plugin/service.ts";
import type { RaceOutcome } from "../../race/actions/outcome.ts";
import { asAttempt, hasChanges, hasWork, isSingle, nameWork, numberOf, type Race } from "../../race/record.ts";
import { readSeconds } from "../../util/seconds.ts";
import { askFollowUp, CANCEL, copyText, showNotice } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { BLANK, muted, paragraph, span } from "../lines.ts";
import { type Actions, showMenu, toChoice } from "../menu.ts";
import type { Reply } from "../review/subject.ts";
import type { Ui } from "../state.ts";
import { askApply } from "./apply.ts";
import { labelWork, titleRow } from "./lines.ts";
import { drawDetails } from "./overview.ts";
import type { Target } from "./review.ts";

type Terms = Pick<MethodInput<"check">, "typedTestCommand" | "testTimeoutSeconds">;

export function showOutcome(ui: Ui, title: string, outcome: RaceOutcome): void {
  const { text: message, level } = describeOutcome(outcome);
  showNotice(ui, { title, level, message });
}

async function refine({ ui, race, work, address }: Target): Promise<Reply | undefined> {
  const title = `Refine ${nameWork(race, work.number)} in one more ${isSingle(race) ? "fork" : "attempt"}`;
  const words = await ui.terminal.askText({ title, placeholder: "What should change? It may be left empty." });
  if (words === undefined) return undefined;
  return describeOutcome(await ui.call("refine", { ...address, prompt: words.trim() || undefined }));
}

async function branch({ ui, race, work, address }: Target): Promise<Reply | undefined> {
  const title = `Make a branch from ${nameWork(race, work.number)}`;
  const name = await ui.terminal.askText({ title, placeholder: "Its name. Left empty, it is named after the task." });
  if (name === undefined) return undefined;
  return describeOutcome(await ui.call("branch", { ...address, name: name.trim() || undefined }));
}

async function checkOut({ ui, address }: Target): Promise<undefined> {
  const outcome = await ui.call("checkout", address);
  const copy = (text: string) => (): void => ui.terminal.toast({ level: "info", message: copyText(ui, text) });
  const c = outcome.action === "checkout" && { label: "copy the path", run: copy(outcome.directory) };
  showMenu(ui, {
    title: "Checkout",
    body: (width) => paragraph(describeOutcome(outcome).text, width),
    actions: { return: { ...CANCEL, label: "close" }, c },
  });
}

function askCheck(target: Target, terms: Terms = {}): void {
  const { ui, review, race, work, address } = target;
  const seconds = terms.testTimeoutSeconds ?? race.testTimeoutSeconds;
  const ask = (title: string, read: (text: string) => Terms) => async (): Promise<void> => {
    const text = (await ui.terminal.askText({ title }))?.trim();
    askCheck(target, { ...terms, ...(text && read(text)) });
  };
  const readLimit = (text: string): Terms => ({ testTimeoutSeconds: readSeconds(text, "The time limit") });
  const request = { ...(race.kind === "split" && work.number !== "whole" ? address : review.address), ...terms };
  showMenu(ui, {
    title: `Check ${race.kind === "split" || isSingle(race) ? nameWork(race, work.number) : "every attempt"} again?`,
    body: (width) => [
      ...paragraph("The tests run on top of your files as they are now. No fork's model runs.", width),
      BLANK,
      ...paragraph(`Command: ${terms.typedTestCommand ?? race.testCommand ?? "none yet"}`, width, "accent"),
      muted(`Time limit: ${seconds ? `${seconds} s` : "as in your options"}`),
    ],
    actions: {
      return: review.action("check", () => ui.call("check", request).then(describeOutcome), "Starting…"),
      c: { label: "another command", run: ask("The test command", (typedTestCommand) => ({ typedTestCommand })) },
      t: { label: "another time limit", run: ask("The time limit, in seconds", readLimit) },
      n: CANCEL,
    },
  });
}

/** Of a damaged race only the id is known. Enter alone cancels, so keys that were meant for the prompt do no harm. */
export function askDiscard(ui: Ui, id: string, race: Race | undefined, discard: () => unknown): void {
  const isOne = race && isSingle(race);
  const files = race?.applies.length
    ? "The applied change stays, and can no longer be undone."
    : "Your files do not change.";
  const text = `${race?.task ?? id}\n\n${isOne ? "It" : "They"} can no longer be reviewed or applied. ${files}`;
  showMenu(ui, {
    title: isOne ? "Discard this fork's change?" : "Discard every attempt?",
    body: (width) => paragraph(text, width),
    items: () => [toChoice(span("cancel"), "cancel", CANCEL.run), toChoice(span("discard"), "discard", discard)],
  });
}

export function listActions(target: Target): Actions {
  const { ui, review, race, work, choices } = target;
  const { address } = review;
  const { sessionID: id, number } = asAttempt(work) ?? {};
  const attempt = isRunning(work) ? number : undefined;
  const latest = race.applies.at(-1);
  const isSaved = numberOf(work.number) in race.commits && !isRunning(work);
  const isApplied = race.kind !== "split" && race.applies.some((one) => one.work === work.number && !one.files);
  const isOpen = choices !== undefined || (hasChanges(work) && !isApplied);
  const refining = review.action("refine", () => refine(target));
  const undo = (): Promise<Reply> => ui.call("undo", address).then(describeOutcome);
  const stop = (): Promise<string> => ui.call("stop", { ...address, attempt });
  async function discard(): Promise<undefined> {
    const outcome = await ui.call("discard", address);
    ui.review.leave();
    showOutcome(ui, "Discard", outcome);
  }
  const discarding = review.action("discard", discard, "Discarding…");
  const details = (): void =>
    showMenu(ui, {
      title: `Details of ${nameWork(race, work.number)}`,
      body: (width) => drawDetails(race, work, width),
    });
  const followUp = (id: string) => (): Promise<string | undefined> =>
    askFollowUp(ui, { ...address, id }, titleRow(race, work));
  return {
    a: isSaved && isOpen && review.action("apply", () => askApply(target, refining)),
    u: latest && review.action(isSingle(race) ? "undo" : `undo ${labelWork(latest.work)}`, undo, "Undoing…"),
    s: race.running && review.action(attempt || isSingle(race) ? "stop it" : "stop all", stop, "Stopping…"),
    x: isSaved && hasWork(work) && review.action("checkout", () => checkOut(target), "Filling its worktree…"),
    r: !race.running && refining,
    t: !race.running && race.attempts.some(hasChanges) && { label: "check", run: () => askCheck(target) },
    b: isSaved && hasChanges(work) && review.action("branch", () => branch(target)),
    i: { label: "details", run: details },
    o: id !== undefined && { label: "open chat", run: () => ui.terminal.openSession(id) },
    f: id !== undefined && review.action(isRunning(work) ? "steer" : "follow up", followUp(id)),
    d: !race.running && { label: "discard", run: () => askDiscard(ui, race.id, race, discarding.run) },
  };
}
