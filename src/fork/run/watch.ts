import type { Activity } from "../../host/activity.ts";
import type { HostEvent, PendingAsk, Usage } from "../../host/types.ts";
import { messageOf } from "../../util/errors.ts";
import { formatDuration, formatUsd, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { RefusedCall } from "../finish/report.ts";
import { KINDS } from "../kinds.ts";
import type { Bookkeeping, ForkNote } from "../notes.ts";
import { pointToAsk } from "../store/chat-notes.ts";
import type { Fork, ForkRecord, Status } from "../store/record.ts";
import { type ForkView, sumUsage, toView } from "../view.ts";
import { Observations } from "./observations.ts";
import type { LimitCheck } from "./spend.ts";

export interface Ending {
  status: Exclude<Status, "running">;
  cause?: string;
}

export interface WatchOptions {
  /** The budgets that it shares with others. Checked after every step. */
  reachedLimit: LimitCheck;
  /** From its admission. */
  notes: ForkNote[];
  onChange?(view: ForkView): void;
}

/** Follows one run of a fork and its subagents: what they do and spend, and when they must stop. */
export class Watch {
  readonly id: string;
  readonly sessions = new Set<string>();
  readonly seen = new Observations();
  readonly notes: ForkNote[];
  /** How many tokens each of its own steps wrote, by step. */
  readonly outputs = new Map<string, number>();
  /** Whether its provider began to answer its first request, as soon as that is known. */
  readonly firstAnswer = Promise.withResolvers<boolean>();
  readonly stopping = new AbortController();
  /** When it left the queue. */
  startedAt = Date.now();
  queued = false;
  /** The call that started it has returned, and shows no progress any more. */
  isDetached = false;
  /** The step that gave its answer has been seen to end. Events can lag behind the end of a turn. */
  answered = false;
  /** Set by whatever stops it first. */
  halted?: Ending;
  private readonly steps = new Map<string, Usage>();
  private readonly asks = new Map<string, PendingAsk>();
  private clock?: { timer: NodeJS.Timeout; since: number };
  private workedMs = 0;
  private step = "starting";
  private over = false;

  constructor(
    readonly app: App,
    readonly fork: Fork,
    private readonly options: WatchOptions,
  ) {
    this.id = fork.session.id;
    this.notes = [...options.notes];
    this.sessions.add(this.id);
  }

  /** Of this run alone. */
  get usage(): Usage {
    return sumUsage(this.steps.values());
  }

  view(): ForkView {
    const { usage, elapsedMs } = this.fork.record;
    const [ask] = this.asks.values();
    const step = this.queued ? "queued" : this.step;
    return {
      ...toView(this.fork),
      step: ask ? oneLine(`waiting for you: ${ask.description}`) : step,
      waiting: ask !== undefined,
      queued: this.queued,
      elapsedMs: elapsedMs + (this.queued ? 0 : Date.now() - this.startedAt),
      usage: sumUsage([usage, this.usage]),
    };
  }

  /** Starts the clock. Time in the queue does not count. */
  begin(): void {
    const { queued } = this;
    this.queued = false;
    this.startedAt = Date.now();
    this.setClock();
    if (queued) this.app.publish({ type: "started", fork: this.view() });
  }

  /** Stops the clock and the limits. Late events still count. */
  finish(): void {
    this.over = true;
    this.firstAnswer.resolve(false);
    if (this.queued) this.startedAt = Date.now();
    this.queued = false;
    this.setClock();
  }

  stop(ending: Ending): void {
    if (this.halted || this.over) return;
    this.halted = ending;
    this.stopping.abort();
    void this.interrupt();
  }

  /** An answer is paid for already. Stopping at that point would only throw it away. */
  stopUnlessAnswered(cause: string): void {
    if (!this.answered) this.stop({ status: "over_budget", cause });
  }

  /** Open asks go first: an aborted one would stay on the user's screen. */
  async interrupt(): Promise<void> {
    const { host } = this.app;
    const asks = [...this.asks.values()];
    this.asks.clear();
    // After a fallback it goes on, and these asks will never be answered.
    if (asks.length > 0) this.setClock();
    this.firstAnswer.resolve(false);
    await Promise.allSettled(asks.map((ask) => host.reject(ask)));
    await Promise.allSettled([...this.sessions].map((id) => host.interrupt(id)));
  }

  reachedLimit(): string | undefined {
    const { kind, usage } = this.fork.record;
    const [spent, budget] = [usage.cost + this.usage.cost, KINDS[kind].budget?.(this.app.options)];
    if (budget === undefined || spent < budget) return this.options.reachedLimit();
    return `it spent ${formatUsd(spent)} of its budget of ${formatUsd(budget)}`;
  }

  save(fields: Partial<ForkRecord>): Promise<void> {
    Object.assign(this.fork.record, fields);
    return this.warnOnFailure("record", () => this.app.host.store(this.id, fields));
  }

  /** A failure to keep the books is named in the result, and never replaces it. */
  async warnOnFailure(what: Bookkeeping, job: () => unknown): Promise<void> {
    try {
      await job();
    } catch (error) {
      this.notes.push({ code: "not-stored", what, cause: messageOf(error) });
    }
  }

  changed(): void {
    if (this.over) return;
    const fork = this.view();
    if (!this.isDetached) this.options.onChange?.(fork);
    this.app.publish({ type: "changed", fork });
  }

  note(text: string): void {
    this.show({ kind: "note", text });
  }

  handle(event: HostEvent): void {
    if (event.type === "created") this.sessions.add(event.sessionID);
    if (event.type === "deleted" && event.sessionID === this.id)
      this.stop({ status: "stopped", cause: "its session was deleted" });
    if (event.type === "activity") this.show(event.activity, event.sessionID);
    if (event.type === "usage") this.count(event);
    if (event.type === "asked") void this.holdFor(event.ask);
    if (event.type === "answered") this.settle(event.askID, event.rejected ? "user" : undefined);
    if (event.type === "answering" && event.sessionID === this.id) this.firstAnswer.resolve(true);
    this.seen.see(event);
  }

  private show(activity: Activity, sessionID = this.id): void {
    // Subagents' words would interleave with the fork's own.
    if (activity.kind === "text" && sessionID !== this.id) return;
    this.app.publish({ type: "activity", id: this.id, activity });
    const step = describeStep(activity);
    if (step === this.step) return;
    this.step = step;
    this.changed();
  }

  private count({ sessionID, stepID, usage, output, final }: Extract<HostEvent, { type: "usage" }>): void {
    const before = this.steps.get(stepID);
    const added = usage.cost - (before?.cost ?? 0);
    this.steps.set(stepID, usage);
    if (sessionID === this.id) this.answered = final;
    if (sessionID === this.id && output !== undefined) this.outputs.set(stepID, output);
    const { meter } = this.app.registry;
    meter.total += added;
    meter.unrecorded += added;
    // A stop that came before the turn began found nothing to interrupt.
    if (this.halted && !before && !this.over) void this.interrupt();
    if (usage.tokens !== before?.tokens || added !== 0) this.changed();
    const cause = this.reachedLimit();
    if (cause) this.stopUnlessAnswered(cause);
  }

  private async holdFor(ask: PendingAsk): Promise<void> {
    const { host } = this.app;
    this.asks.set(ask.id, ask);
    this.setClock();
    this.note(`waiting for you: ${ask.description}`);
    const isShown = await host.showAsk(ask).catch(() => false);
    if (!this.asks.has(ask.id)) return;
    if (isShown) return pointToAsk(host, this.fork.record, ask);
    this.settle(ask.id, "nobody");
    await host.reject(ask).catch(() => this.stop({ status: "failed", cause: `nobody can answer: ${ask.description}` }));
  }

  private settle(askID: string, refusedBy?: RefusedCall["by"]): void {
    const ask = this.asks.get(askID);
    if (!ask) return;
    this.asks.delete(askID);
    if (refusedBy) this.seen.refuse({ description: ask.description, by: refusedBy });
    this.setClock();
    this.step = "thinking";
    this.changed();
  }

  /** The time limit stands still while the fork waits for the user. A limit of 0 never expires. */
  private setClock(): void {
    clearTimeout(this.clock?.timer);
    if (this.clock) this.workedMs += Date.now() - this.clock.since;
    this.clock = undefined;
    const limitMs = this.app.options.timeoutMinutes * 60_000;
    if (limitMs === 0 || this.over || this.asks.size > 0) return;
    const cause = `it ran for over ${formatDuration(limitMs)} (timeoutMinutes)`;
    const timer = setTimeout(() => this.stop({ status: "timed_out", cause }), Math.max(1, limitMs - this.workedMs));
    this.clock = { timer, since: Date.now() };
  }
}

function describeStep(activity: Activity): string {
  if (activity.kind === "text") return "writing";
  if (activity.kind === "note") return oneLine(activity.text);
  return activity.state === "running" ? oneLine(`${activity.name} ${activity.detail}`) : "thinking";
}
