import type { Turn } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import type { Outcome } from "../../host/types.ts";
import { messageOf } from "../../util/errors.ts";
import type { Leave } from "../../util/semaphore.ts";
import { byteLength, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { finishChanges } from "../change/finish.ts";
import { deliverResult } from "../finish/deliver.ts";
import { type ForkReport, redactReport, toResult } from "../finish/report.ts";
import { readSteps, SUMMARY_BYTES, type Summary, summarize } from "../finish/summary.ts";
import { KINDS } from "../kinds.ts";
import { findPrefix, Prefixes } from "../start/prefixes.ts";
import { clearMarker } from "../store/markers.ts";
import { askerOf, type Fork } from "../store/record.ts";
import { toView } from "../view.ts";
import { Bookkeeper } from "./bookkeeper.ts";
import { Conversation } from "./conversation.ts";
import { type Ending, Watch, type WatchOptions } from "./watch.ts";

/** What a run sends first. */
export interface Assignment {
  /** Absent when the user is sending the message. */
  turn?: Turn;
  /** Lines for the result, such as files not loaded. */
  notes?: string[];
}

export interface RunOptions extends WatchOptions, Assignment {
  /** Aborting it stops the fork. */
  signal?: AbortSignal;
  /** More lines for the result. */
  warnings: string[];
  /** Makes the task again after a wait in the queue, during which its files may have changed. */
  refresh?(): Promise<Assignment>;
}

/** One run of a fork, from the queue to a recorded ending. Only `launch` makes one. */
export class Run {
  readonly watch: Watch;
  readonly conversation: Conversation;
  /** Never rejects. */
  readonly finished: Promise<ForkReport>;
  private readonly books: Bookkeeper;
  private assignment: Assignment;
  private leave?: Leave;
  /** Ends the wait of the call that started it. */
  private stopWaiting?: () => void;

  constructor(
    private readonly app: App,
    private readonly fork: Fork,
    private readonly options: RunOptions,
  ) {
    this.assignment = options;
    this.books = new Bookkeeper(app, fork, [...options.warnings]);
    this.watch = new Watch(app, fork, options);
    this.conversation = new Conversation(this.watch, this.books);
    app.registry.runs.set(fork.session.id, this);
    this.finished = this.live();
  }

  /** Lines for the result so far. */
  get notes(): string[] {
    const { maxConcurrent } = this.app.options;
    const queued = `queued: it starts when fewer than ${maxConcurrent} forks are at work (maxConcurrent)`;
    return [...(this.watch.queued ? [queued] : []), ...(this.assignment.notes ?? []), ...this.books.notes];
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
    const { watch, fork, stopWaiting } = this;
    if (!stopWaiting || watch.isDetached || watch.halted || this.conversation.isOver) return false;
    watch.isDetached = true;
    fork.record.background = true;
    void this.books.save({ background: true });
    watch.changed();
    stopWaiting();
    return true;
  }

  private async live(): Promise<ForkReport> {
    const { watch, conversation } = this;
    const { signal } = this.options;
    const onAbort = (): void => {
      if (!watch.isDetached) watch.stop(stopEnding(signal?.reason));
    };
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    const opening = this.books.open();
    const outcome = await this.takePlace()
      .then(() => this.followPrefix())
      .then(() => conversation.hold(this.assignment.turn))
      .catch(
        (error: unknown): Outcome => ({ kind: "unanswered", failure: "other", cause: messageOf(error), text: "" }),
      );
    conversation.end();
    signal?.removeEventListener("abort", onAbort);
    await opening;
    return this.conclude(outcome);
  }

  /** Budgets are checked again as its turn comes: those ahead of it may have spent them. */
  private async takePlace(): Promise<void> {
    const { app, watch } = this;
    const { concurrency } = app.registry;
    const { maxConcurrent } = app.options;
    const { queues = false } = KINDS[this.fork.record.kind];
    watch.queued = queues && !concurrency.isFree(maxConcurrent);
    if (watch.queued) watch.changed();
    else app.publish({ type: "started", fork: watch.view() });
    if (queues) this.leave = await concurrency.take(maxConcurrent, watch.signal);
    const cause = watch.reachedLimit();
    if (cause) watch.stop({ status: "over_budget", cause: `never started: ${cause}` });
    if (watch.queued && !watch.halted) this.assignment = (await this.options.refresh?.()) ?? this.assignment;
    if (!watch.halted) watch.begin();
  }

  private async followPrefix(): Promise<void> {
    const { watch } = this;
    const prefix = watch.halted ? undefined : findPrefix(this.fork, this.assignment.turn);
    if (!prefix) return;
    const { wait, report } = this.app.registry.part(Prefixes).enter(prefix, watch.signal);
    void watch.firstAnswer.then(report);
    await wait;
  }

  private async conclude(outcome: Outcome): Promise<ForkReport> {
    const { app, fork, watch, books } = this;
    const { record, session } = fork;
    watch.finish();
    const { parentHears = false, tracksChanges } = KINDS[record.kind];
    // Whatever it or its subagents still have running is ended first, so that no write comes after the list.
    const atRest =
      outcome.kind === "answered" && watch.answered && watch.sessions.size === 1
        ? Promise.resolve()
        : watch.interrupt();
    const [changes, summary] = await Promise.all([
      atRest.then(() => tracksChanges && finishChanges(app, session.id)),
      this.readSummary(outcome),
    ]);
    const ending = decideEnding(outcome, watch, summary);
    const overspent = outcome.kind === "answered" && !watch.halted && watch.reachedLimit();
    if (overspent) books.notes.push(`budget: ${overspent}`);
    books.notes.unshift(...(this.assignment.notes ?? []));
    this.assignment = {};
    const report: ForkReport = {
      id: session.id,
      task: record.task,
      ...ending,
      text: summary.text,
      providerFailed: outcome.kind === "unanswered" && outcome.failure === "provider",
      changes,
      failedCommands: await watch.seen.listFailedCommands(),
      refusals: watch.seen.refusals,
      userWords: watch.seen.userWords,
      notes: books.notes,
      model: modelName(record.model),
      elapsedMs: Date.now() - watch.startedAt,
      usage: watch.usage,
    };
    // A turn that the user typed into the fork has nobody waiting for it.
    if (parentHears && this.options.turn)
      record.returnedTokens = (record.returnedTokens ?? 0) + this.countReturned(summary);
    const reports = parentHears && record.background === true;
    await books.close(report, reports);
    watch.release();
    app.registry.runs.delete(session.id);
    this.leave?.();
    app.publish({ type: "ended", fork: toView(fork), result: toResult(record, report.text) });
    if (!record.undelivered) clearMarker({ sessionID: session.id });
    else if (reports) void deliverResult(app, fork);
    return askerOf(record) === record.source ? report : redactReport(report);
  }

  /** An answer that took one step is whole as it is, and costs no look at the session. */
  private async readSummary({ text }: Outcome): Promise<Summary> {
    const { id, outputs, startedAt, answered } = this.watch;
    const steps = text && answered && outputs.size <= 1 ? [] : await readSteps(this.app.host, id, startedAt);
    const last = { id: steps[0]?.id ?? [...outputs.keys()].at(-1) ?? "", text, onlyTicksOff: false };
    return summarize(text ? [last, ...steps.slice(1)] : steps);
  }

  /** By the provider's count for the steps that the summary is made of, less the share that is cut. */
  private countReturned({ text, stepIDs }: Summary): number {
    const steps = [...this.watch.outputs].filter(([stepID]) => stepIDs.some((id) => id.endsWith(stepID)));
    const tokens = steps.reduce((sum, [, output]) => sum + output, 0);
    return Math.round(tokens * Math.min(1, SUMMARY_BYTES / byteLength(text)));
  }
}

/** A signal's reason may be an `Ending`, to say why. */
export function stopEnding(reason: unknown): Ending {
  const isEnding = typeof reason === "object" && reason !== null && "status" in reason;
  return isEnding ? (reason as Ending) : { status: "stopped", cause: "its parent was stopped" };
}

function decideEnding(outcome: Outcome, watch: Watch, { isBlocked }: Summary): Ending {
  if (watch.halted) return watch.halted;
  if (outcome.kind === "answered")
    return { status: isBlocked && KINDS[watch.fork.record.kind].followUps ? "blocked" : "done" };
  if (outcome.failure === "aborted") return { status: "stopped", cause: "it was stopped from outside the plugin" };
  const rejected = watch.seen.refusals.findLast(({ by }) => by !== "rule");
  const endedByRefusal = rejected && outcome.failure === "other";
  return {
    status: "failed",
    cause: endedByRefusal ? `${outcome.cause} Refused: ${oneLine(rejected.description)} (rejected)` : outcome.cause,
  };
}
