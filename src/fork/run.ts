import forkText from "../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../host/host.ts";
import { modelName } from "../host/models.ts";
import type { ModelRef, Outcome, Usage } from "../host/types.ts";
import { messageOf } from "../util/errors.ts";
import { thisProcess } from "../util/owner.ts";
import type { Leave } from "../util/places.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { trackChanges } from "../workspace/track.ts";
import type { ChangeTracker } from "../workspace/types.ts";
import type { App } from "./app.ts";
import { deliverResult } from "./deliver.ts";
import { chooseFallback, describeSpentChain } from "./fallback.ts";
import { appendHistory } from "./history.ts";
import { KINDS } from "./kinds.ts";
import { clearMarker, writeMarker } from "./markers.ts";
import type { Fork, ForkRecord } from "./record.ts";
import { type ForkReport, formatReport } from "./report.ts";
import { sumUsage, toView } from "./view.ts";
import { type Ending, Watch, type WatchOptions } from "./watch.ts";

const say = loadPhrases(forkText);

export interface RunOptions extends WatchOptions {
  /** Absent when the user is sending the message. */
  turn?: Turn;
  /** Aborting it stops the fork. */
  signal?: AbortSignal;
  tracker?: ChangeTracker;
  /** Lines for the result, such as files not loaded. */
  notes?: string[];
  /** A background result is stored, but its delivery is left to the caller, who has more to add. */
  holdDelivery?: boolean;
}

type Message = Pick<Turn, "text" | "hidden" | "reads">;

/** One run of a fork, from a message to a recorded ending. Only `launch` makes one. */
export class Run {
  readonly watch: Watch;
  /** Never rejects. */
  readonly finished: Promise<ForkReport>;
  private readonly turns: Promise<Outcome>[] = [];
  readonly notes: string[];
  /** Resolves when it leaves the queue, whether or not it may then go on. */
  readonly started: Promise<void>;
  private readonly starting = Promise.withResolvers<void>();
  /** Steering that came while it was queued. */
  private readonly held: Message[] = [];
  private tracker?: ChangeTracker;
  private leave?: Leave;
  private open = true;
  private unannounced = 0;

  constructor(
    private readonly app: App,
    private readonly fork: Fork,
    private readonly options: RunOptions,
  ) {
    this.notes = [...(options.notes ?? [])];
    const isNew =
      fork.record.status === "running" && fork.record.elapsedMs === 0 && fork.record.owner.pid === process.pid;
    Object.assign(fork.record, { status: "running", cause: "", owner: thisProcess() });
    this.watch = new Watch(app, fork, options);
    this.started = this.starting.promise;
    this.tracker = options.tracker;
    app.registry.runs.set(fork.session.id, this);
    this.finished = this.live(isNew);
  }

  /** Adds a message to the turn in progress. False once it is too late. */
  steer(turn: Message): boolean {
    if (!this.open || this.watch.halted) return false;
    const { agent, model } = this.fork.record;
    if (this.watch.queued) this.held.push(turn);
    else this.turns.push(this.send({ ...turn, agent, model }));
    return true;
  }

  /** Whether a message that is about to be stored is one that this run sent. */
  claim(): boolean {
    if (this.unannounced === 0) return false;
    this.unannounced--;
    return true;
  }

  /** Takes in a message of the user's that is about to be stored. False once it is too late. */
  join(model: ModelRef): boolean {
    if (!this.open || this.watch.halted) return false;
    this.turns.push(this.app.host.follow(this.fork.session.id));
    this.fork.record.model = model;
    return true;
  }

  private send(turn: Turn): Promise<Outcome> {
    this.unannounced++;
    return this.app.host.run(this.fork.session.id, turn);
  }

  private async live(isNew: boolean): Promise<ForkReport> {
    const { app, fork, watch } = this;
    const { signal } = this.options;
    const onAbort = (): void => watch.stop(stopEnding(signal?.reason));
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    await this.warnOnFailure("recovery after a crash is off", async () =>
      writeMarker({ sessionID: fork.session.id }, app.host.directory),
    );
    const { status, cause, owner, agent, model, background } = fork.record;
    const saving = isNew ? undefined : this.save({ status, cause, owner, agent, model, background });
    await this.takePlace();
    const outcome = await this.converse().catch(
      (error: unknown): Outcome => ({ kind: "unanswered", failure: "other", cause: messageOf(error), text: "" }),
    );
    this.open = false;
    signal?.removeEventListener("abort", onAbort);
    await saving;
    return this.conclude(outcome);
  }

  /** Budgets are checked again as its turn comes: those ahead of it may have spent them. */
  private async takePlace(): Promise<void> {
    const { app, watch } = this;
    const { places } = app.registry;
    const { maxConcurrent } = app.options;
    const { queues } = KINDS[this.fork.record.kind];
    watch.queued = queues && !places.isFree(maxConcurrent);
    if (watch.queued) watch.changed();
    else app.publish({ type: "started", fork: watch.view() });
    if (queues) this.leave = await places.take(maxConcurrent, watch.signal);
    const cause = watch.reachedLimit();
    if (cause) watch.stop({ status: "over_budget", cause: `never started: ${cause}` });
    // What others changed while it waited is not its work.
    if (watch.queued && this.tracker) this.tracker = watch.halted ? undefined : await trackChanges(app.host.root);
    if (watch.halted) watch.startedAt = Date.now();
    else watch.begin();
    this.starting.resolve();
  }

  private async converse(): Promise<Outcome> {
    const { app, fork, watch } = this;
    const { id } = fork.session;
    let { turn } = this.options;
    for (;;) {
      if (watch.halted) return { kind: "unanswered", failure: "aborted", cause: "", text: "" };
      const first = turn ? this.send(turn) : app.host.follow(id);
      for (const message of this.held.splice(0)) this.steer(message);
      let outcome = await first;
      for (const steered of this.turns) outcome = await steered;
      this.turns.length = 0;
      if (outcome.kind === "answered" || watch.halted || app.options.fallback.length === 0) return outcome;
      const cause = watch.abandonedModel ?? (outcome.failure === "provider" ? outcome.cause : undefined);
      if (!cause) return outcome;

      const failed = modelName(fork.record.model);
      const { model, tried } = await chooseFallback(app, fork.record.tried, fork.record.model, cause);
      fork.record.tried = tried;
      if (!model) return { ...outcome, failure: "provider", cause: describeSpentChain(tried) };
      await watch.interrupt();
      fork.record.model = model;
      watch.abandonedModel = undefined;
      const note = `switched from ${failed} to ${modelName(model)}: ${oneLine(cause, 300)}`;
      this.notes.push(`fallback: ${note}`);
      watch.note(note);
      await this.save({ model, tried });
      const text = this.options.turn?.text ?? say("carry-on-chat");
      turn = { agent: fork.record.agent, model, hidden: [say("carry-on")], text };
    }
  }

  private async conclude(outcome: Outcome): Promise<ForkReport> {
    const { app, fork, watch } = this;
    const { record, session } = fork;
    watch.finish();
    // The cleanup abort also ends whatever its subagents still have running.
    const [changes, lastWords] = await Promise.all([
      this.tracker?.changed(),
      outcome.text || this.findLastWords(),
      watch.interrupt(),
    ]);
    const ending = decideEnding(outcome, watch);
    const overspent = ending.status === "done" && watch.reachedLimit();
    if (overspent) this.notes.push(`budget: ${overspent}`);
    const usage = watch.usage;
    const elapsedMs = Date.now() - watch.startedAt;
    const report: ForkReport = {
      id: session.id,
      ...ending,
      text: lastWords,
      providerFailed: outcome.kind === "unanswered" && outcome.failure === "provider",
      changes,
      failedCommands: [...watch.failedCommands.values()],
      refusals: [...watch.refusals],
      notes: this.notes,
      model: modelName(record.model),
      elapsedMs,
      usage,
    };
    Object.assign(record, {
      status: ending.status,
      cause: oneLine(ending.cause ?? "", 1000),
      usage: sumUsage([record.usage, usage]),
      elapsedMs: record.elapsedMs + Math.max(1, elapsedMs),
    });
    await this.record(report, usage);
    watch.release();
    app.registry.runs.delete(session.id);
    this.leave?.();
    app.publish({ type: "ended", fork: toView(fork) });
    if (!record.undelivered) clearMarker({ sessionID: session.id });
    else if (record.background && !this.options.holdDelivery) void deliverResult(app, fork);
    return report;
  }

  private async record(report: ForkReport, usage: Usage): Promise<void> {
    const { record, session } = this.fork;
    const { kind, status, cause, elapsedMs, tried, race } = record;
    await this.warnOnFailure("its cost is missing from the history", async () => {
      await appendHistory({
        type: "fork",
        id: session.id,
        kind,
        status,
        model: report.model,
        race: race?.id,
        ...usage,
      });
      this.app.registry.meter.unrecorded -= usage.cost;
    });
    const reports = record.background && (KINDS[kind].parentHears || this.options.holdDelivery);
    if (reports) {
      // Whoever stopped it knows already, and needs no answer from the model.
      const wake = status !== "stopped" && status !== "interrupted";
      const text = `${say("delivery", { task: record.task })}\n\n${formatReport(report)}`;
      record.undelivered = { key: `${session.id}:${elapsedMs}`, text, wake };
    }
    const result = reports && { undelivered: record.undelivered };
    await this.save({ status, cause, elapsedMs, tried, model: record.model, usage: record.usage, ...result });
  }

  private async findLastWords(): Promise<string> {
    const stepsSearched = 20;
    let steps = 0;
    try {
      for await (const { time, role, parts, summary } of this.app.host.transcript(this.fork.session.id)) {
        if (time < this.watch.startedAt || steps++ === stepsSearched) break;
        const said = parts.findLast((part) => part.type === "text" && part.text.trim() !== "");
        if (role === "assistant" && !summary && said?.type === "text") return said.text.trim();
      }
    } catch {
      // A deleted session has no last words, and the ending names the deletion.
    }
    return "";
  }

  private save(fields: Partial<ForkRecord>): Promise<void> {
    return this.warnOnFailure("its record was not saved", () => this.app.host.store(this.fork.session.id, fields));
  }

  /** Bookkeeping that fails is named in the result, and never takes the result's place. */
  private async warnOnFailure(consequence: string, job: () => Promise<unknown>): Promise<void> {
    try {
      await job();
    } catch (error) {
      this.notes.push(`warning: ${consequence}: ${oneLine(messageOf(error))}`);
    }
  }
}

/** A signal's reason may be an `Ending`, to say why. */
export function stopEnding(reason: unknown): Ending {
  const isEnding = typeof reason === "object" && reason !== null && "status" in reason;
  return isEnding ? (reason as Ending) : { status: "stopped", cause: "its parent was stopped" };
}

function decideEnding(outcome: Outcome, watch: Watch): Ending {
  if (watch.halted) return watch.halted;
  if (outcome.kind === "answered") return { status: "done" };
  if (outcome.failure === "aborted") return { status: "stopped", cause: "it was stopped from outside the plugin" };
  const rejected = [...watch.refusals].findLast((refusal) => refusal.includes("(rejected"));
  const endedByRefusal = rejected && outcome.failure === "other";
  return { status: "failed", cause: endedByRefusal ? `${outcome.cause} Refused: ${rejected}` : outcome.cause };
}
