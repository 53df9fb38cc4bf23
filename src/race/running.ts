import type { App } from "../fork/app.ts";
import type { RaceHandle } from "../fork/registry.ts";
import { stopEnding } from "../fork/run/run.ts";
import type { Ending } from "../fork/run/watch.ts";
import type { Admission } from "../fork/start/admit.ts";
import type { Launch } from "../fork/start/launch.ts";
import type { Fork } from "../fork/store/record.ts";
import type { Caller } from "../host/types.ts";
import { KeyedQueue } from "../util/queue.ts";
import { formatUsd } from "../util/text.ts";
import type { Repo } from "../workspace/index.ts";
import type { Actor, RaceText } from "./actor.ts";
import { publishChange, publishRace } from "./events.ts";
import type { Commands } from "./permissions.ts";
import { Progress } from "./progress.ts";
import type { Attempt, Live, Race, RaceRecord, RankedRecord, SplitRecord, Work, WorkID } from "./record.ts";
import { isSingle, totalUsage, workOf } from "./record.ts";
import { changeRace, putAttempt } from "./store.ts";

export interface RaceSetup {
  repo: Repo;
  race: Race;
  actor: Actor;
  admission: Admission;
  commands: Commands;
  /** The commit that the base's tests run on, and that each change is put on top of to be tested. */
  snapshot: string;
  withheld: string[];
  /** It outlives the call that started it. */
  background?: boolean;
}

/** A race while it runs: what its attempts share, what they have spent, and the means to stop them. */
export class RunningRace<Stored extends RaceRecord = RaceRecord> implements RaceHandle {
  readonly id: string;
  readonly repo: Repo;
  readonly caller: Caller;
  readonly text: RaceText;
  readonly source: string;
  readonly request?: { time: number };
  readonly background: boolean;
  readonly signal: AbortSignal;
  /** The round began the race, which is created as running. */
  readonly isFirst: boolean;
  readonly progress = new Progress();
  private readonly clock = this.progress.watch(() => this.show());
  /** As last stored. */
  race: Race<Stored>;
  /** Resolves with the first attempt's fork, or with undefined if the race ends with none. */
  readonly firstFork = Promise.withResolvers<Fork | undefined>();
  private readonly ending = Promise.withResolvers<void>();
  readonly ended = this.ending.promise;
  private readonly controllers = new Map<Live["who"] | "all", AbortController>();
  private readonly writes = new KeyedQueue();
  /** What each fork has spent in this round and, under the race's id, what earlier rounds did. */
  private readonly costs = new Map<string, number>();

  constructor(
    readonly app: App,
    readonly setup: RaceSetup,
  ) {
    const { repo, race, actor, background = false } = setup;
    this.id = race.id;
    this.repo = repo;
    this.race = race as Race<Stored>;
    this.text = actor.text;
    this.caller = actor.caller;
    this.source = this.caller.session.id;
    this.request = this.caller.request ?? { time: Date.now() };
    this.background = background;
    const call = actor.signal && !background ? [actor.signal] : [];
    this.signal = AbortSignal.any([this.controllerOf("all").signal, ...call]);
    this.isFirst = race.running;
    this.costs.set(this.id, totalUsage(race).cost);
    app.registry.races.set(this.id, this);
  }

  isSplit(): this is RunningSplit {
    return this.race.kind === "split";
  }

  isRanked(): this is RankedRace {
    return this.race.kind !== "split";
  }

  /** Writes take turns, so that `race` never goes back in time. */
  update(change: (record: Stored) => void): Promise<void> {
    return this.writes.run(this.id, async () => {
      this.race = await changeRace(this.repo, this.race, change);
      publishChange(this.app, this.source, this);
    });
  }

  set(fields: Partial<Stored>): Promise<void> {
    return this.update((record) => Object.assign(record, fields));
  }

  put(attempt: Attempt): Promise<void> {
    return this.update((record) => putAttempt(record, attempt));
  }

  setOn(id: WorkID, fields: Partial<Work>): Promise<void> {
    return this.update((record) => Object.assign(workOf(record, id) ?? {}, fields));
  }

  signalFor(attempt: Live["who"]): AbortSignal {
    return AbortSignal.any([this.signal, this.controllerOf(attempt).signal]);
  }

  stop(ending: Ending, attempt?: number): void {
    this.controllerOf(attempt ?? "all").abort(ending);
  }

  /** Why nothing more should start, if anything. */
  whyStop(signal = this.signal): Ending | undefined {
    if (signal.aborted) return stopEnding(signal.reason);
    const cause = this.overTotal() ?? this.setup.admission.spending();
    return cause ? { status: "over_budget", cause } : undefined;
  }

  /** Counts a fork's run against the race. What an attempt's earlier runs cost is counted already. */
  account(attempt?: Attempt): Pick<Launch, "within" | "onChange"> {
    const earlier = attempt?.usage.cost ?? 0;
    return {
      within: { admission: this.setup.admission, limit: this.overTotal },
      onChange: ({ id, usage, queued }) => {
        this.costs.set(id, usage.cost - earlier);
        if (attempt) this.progress.set(attempt.number, queued ? "queued" : "working");
        const cause = this.overTotal();
        // The others might be in a long command, and would start one more step after it.
        for (const other of this.costs.keys())
          if (cause && other !== id) this.app.registry.runs.get(other)?.watch.stopUnlessAnswered(cause);
      },
    };
  }

  end(): void {
    clearInterval(this.clock);
    this.app.registry.races.delete(this.id);
    this.firstFork.resolve(undefined);
    this.ending.resolve();
  }

  private show(): void {
    const { progress, source, id: raceId } = this;
    publishRace(this.app, { type: "race-live", source, raceId, ...progress.now() });
    if (!this.background)
      this.setup.actor.progress?.([...progress.describe(isSingle(this.race)), formatUsd(this.spent())].join(" · "));
  }

  private controllerOf(who: Live["who"] | "all"): AbortController {
    const controller = this.controllers.get(who) ?? new AbortController();
    this.controllers.set(who, controller);
    return controller;
  }

  private spent(): number {
    return [...this.costs.values()].reduce((sum, cost) => sum + cost);
  }

  private readonly overTotal = (): string | undefined => describeOverspending(this.app, this.race, this.spent());
}

export type RankedRace = RunningRace<RankedRecord>;
export type RunningSplit = RunningRace<SplitRecord>;

/** As `Promise.all`, but everything is at rest before a failure is reported. */
export const allAtRest = <T>(jobs: Promise<T>[]): Promise<T[]> =>
  Promise.allSettled(jobs).then(() => Promise.all(jobs));

export function describeOverspending({ options }: App, race: Race, spent = totalUsage(race).cost): string | undefined {
  const limit = options.race.totalBudgetUsd;
  if (spent < limit) return undefined;
  return `${isSingle(race) ? "it" : "the race"} spent ${formatUsd(spent)} of its budget of ${formatUsd(limit)} (race.totalBudgetUsd)`;
}
