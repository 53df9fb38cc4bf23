import { redactValue } from "../../context/redact/index.ts";
import type { Turn } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import type { Outcome } from "../../host/types.ts";
import { messageOf } from "../../util/errors.ts";
import { thisProcess } from "../../util/owner.ts";
import type { Leave } from "../../util/semaphore.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { finishChanges } from "../change/finish.ts";
import { deliverResult } from "../finish/deliver.ts";
import { describeEnding, type ForkReport, toResult } from "../finish/report.ts";
import { countReturned, readSummary } from "../finish/summary.ts";
import { KINDS } from "../kinds.ts";
import type { ForkNote } from "../notes.ts";
import { clearMarker, writeMarker } from "../store/markers.ts";
import { askerOf, type Fork } from "../store/record.ts";
import { toView } from "../view.ts";
import { Conversation } from "./conversation.ts";
import { findPrefix, Prefixes } from "./prefixes.ts";
import { recordSpend } from "./spend.ts";
import { type Ending, Watch, type WatchOptions } from "./watch.ts";

/** What a run sends first. */
export interface Assignment {
  /** Absent when the user is sending the message. */
  turn?: Turn;
  notes?: ForkNote[];
  /** Makes it again after a wait in the queue, during which its files may have changed. */
  refresh?(): Promise<Assignment>;
}

export interface RunOptions extends WatchOptions {
  /** Aborting it stops the fork. */
  signal?: AbortSignal;
}

/** A signal's reason may be an `Ending`, to say why. */
export function stopEnding(reason: unknown): Ending {
  const isEnding = typeof reason === "object" && reason !== null && "status" in reason;
  return isEnding ? (reason as Ending) : { status: "stopped", cause: "its parent was stopped" };
}

/** One run of a fork, from the queue to a recorded ending. Only `launch` makes one. */
export class Run {
  readonly watch: Watch;
  readonly conversation: Conversation;
  /** Never rejects. */
  readonly finished: Promise<ForkReport>;
  private leave?: Leave;
  /** Ends the wait of the call that started it. */
  private stopWaiting?: () => void;

  constructor(
    private readonly app: App,
    private readonly fork: Fork,
    private assignment: Assignment,
    options: RunOptions,
  ) {
    this.watch = new Watch(app, fork, options);
    this.conversation = new Conversation(this.watch);
    app.registry.runs.set(fork.session.id, this);
    this.finished = this.live(options.signal);
  }

  /** Those so far. */
  get notes(): ForkNote[] {
    const queued: ForkNote = { code: "queued", limit: this.app.options.maxConcurrent };
    return [...(this.watch.queued ? [queued] : []), ...(this.assignment.notes ?? []), ...this.watch.notes];
  }

  /** Its report, or undefined as soon as it is moved to the background. */
  wait(): Promise<ForkReport | undefined> {
    return new Promise((resolve) => {
      this.stopWaiting = () => resolve(undefined);
      void this.finished.then(resolve);
    });
  }

  /** From now on its result is delivered as a message. False unless a call is waiting, and the fork is still at work. */
  moveToBackground(): boolean {
    const { watch, stopWaiting } = this;
    if (!stopWaiting || watch.isDetached || watch.halted || this.conversation.isOver) return false;
    watch.isDetached = true;
    void watch.save({ background: true });
    watch.changed();
    stopWaiting();
    return true;
  }

  private async live(signal?: AbortSignal): Promise<ForkReport> {
    const { watch, conversation } = this;
    const onAbort = (): void => {
      if (!watch.isDetached) watch.stop(stopEnding(signal?.reason));
    };
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    const recording = this.recordStart();
    const outcome = await this.waitForTurn()
      .then(() => conversation.hold(this.assignment.turn))
      .catch((error): Outcome => ({ kind: "unanswered", failure: "other", cause: messageOf(error), text: "" }));
    conversation.end();
    signal?.removeEventListener("abort", onAbort);
    await recording;
    return this.conclude(await this.writeReport(outcome));
  }

  private async recordStart(): Promise<void> {
    const { app, watch } = this;
    const { record } = this.fork;
    const { agent, model, background, origins } = record;
    const mark = (): void => writeMarker({ sessionID: watch.id }, app.host.directory);
    void watch.warnOnFailure("marker", mark);
    const start = { status: "running", cause: "", owner: thisProcess(), startedAt: Date.now() } as const;
    // A new fork's session was made with this record.
    if (record.status === "running" && record.elapsedMs === 0) Object.assign(record, start);
    else await watch.save({ ...start, agent, model, background, origins });
  }

  /** In the queue, and then behind a fork that is caching the same prefix. */
  private async waitForTurn(): Promise<void> {
    const { app, fork, watch } = this;
    const { concurrency } = app.registry;
    const { maxConcurrent } = app.options;
    const { queues = false } = KINDS[fork.record.kind];
    watch.queued = queues && !concurrency.isFree(maxConcurrent);
    if (watch.queued) watch.changed();
    else app.publish({ type: "started", fork: watch.view() });
    if (queues) this.leave = await concurrency.take(maxConcurrent, watch.stopping.signal);
    // Those ahead of it may have spent the budgets.
    const cause = watch.reachedLimit();
    if (cause) watch.stop({ status: "over_budget", cause: `never started: ${cause}` });
    if (watch.queued && !watch.halted) this.assignment = (await this.assignment.refresh?.()) ?? this.assignment;
    if (watch.halted) return;
    watch.begin();
    const prefix = findPrefix(fork, this.assignment.turn);
    if (prefix) await app.registry.part(Prefixes).enter(prefix, watch.stopping.signal, watch.firstAnswer.promise);
  }

  private async writeReport(outcome: Outcome): Promise<ForkReport> {
    const { app, watch, assignment } = this;
    const { record } = this.fork;
    const { parentHears, tracksChanges } = KINDS[record.kind];
    watch.finish();
    // Whatever it or its subagents still have running is ended first, so that no write comes after the list.
    const isAtRest = outcome.kind === "answered" && watch.answered && watch.sessions.size === 1;
    const [changes, summary] = await Promise.all([
      (isAtRest ? Promise.resolve() : watch.interrupt()).then(() => tracksChanges && finishChanges(app, watch.id)),
      readSummary(watch, outcome.text),
    ]);
    const overspent = outcome.kind === "answered" && !watch.halted && watch.reachedLimit();
    if (overspent) watch.notes.push({ code: "budget", cause: overspent });
    watch.notes.unshift(...(assignment.notes ?? []));
    this.assignment = {};
    // A turn that the user typed into the fork has nobody waiting for it.
    if (parentHears && assignment.turn)
      record.returnedTokens = (record.returnedTokens ?? 0) + countReturned(watch, summary);
    return {
      id: watch.id,
      task: record.task,
      ...decideEnding(outcome, watch, summary.isBlocked),
      text: summary.text,
      providerFailed: outcome.kind === "unanswered" && outcome.failure === "provider",
      changes,
      ...(await watch.seen.list()),
      notes: watch.notes,
      model: modelName(record.model),
      elapsedMs: Date.now() - watch.startedAt,
      usage: watch.usage,
    };
  }

  /** Records the ending, frees its place, and sends off a result that no call waits for. */
  private async conclude(report: ForkReport): Promise<ForkReport> {
    const { app, fork, watch } = this;
    const { record } = fork;
    const { kind, race, tried, origins, returnedTokens } = record;
    const { id, status, model, usage } = report;
    const ending = describeEnding(record, report);
    const entry = { id, kind, status, model, race: race?.id, ...usage };
    await watch.warnOnFailure("history", () => recordSpend(app, entry));
    // Whoever stopped it knows already, and needs no answer from the model.
    const wake = status !== "stopped" && status !== "interrupted";
    const isPosted = KINDS[kind].parentHears && record.background;
    const origin = origins?.at(-1);
    if (isPosted && origin) origin.changed = ending.changed;
    const undelivered = isPosted && { key: `${id}:${ending.elapsedMs}`, ...app.format.delivery(report), wake };
    const result = undelivered && { undelivered, origins };
    await watch.save({ ...ending, ...result, tried, returnedTokens, model: record.model });
    for (const session of watch.sessions) {
      app.registry.lineages.delete(session);
      app.host.forget?.(session);
    }
    app.registry.runs.delete(id);
    this.leave?.();
    app.publish({ type: "ended", fork: toView(fork), result: toResult(record, report.text) });
    if (!record.undelivered) clearMarker({ sessionID: id });
    else if (undelivered) void deliverResult(app, fork);
    if (askerOf(record) === record.source) return report;
    // A chat other than its own parent may be on another provider.
    const { task, text, cause, failedCommands, refusals, userWords, notes } = report;
    return { ...report, ...(await redactValue({ task, text, cause, failedCommands, refusals, userWords, notes })) };
  }
}

function decideEnding(outcome: Outcome, { halted, fork, seen }: Watch, isBlocked: boolean): Ending {
  if (halted) return halted;
  if (outcome.kind === "answered")
    return { status: isBlocked && KINDS[fork.record.kind].followUps ? "blocked" : "done" };
  if (outcome.failure === "aborted") return { status: "stopped", cause: "it was stopped from outside the plugin" };
  const rejected = outcome.failure === "other" && seen.refusals.findLast(({ by }) => by !== "rule");
  const refusal = rejected ? ` Refused: ${oneLine(rejected.description)} (rejected)` : "";
  return { status: "failed", cause: outcome.cause + refusal };
}
