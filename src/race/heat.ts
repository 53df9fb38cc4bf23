import type { Admission } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import type { Launch } from "../fork/launch.ts";
import { stopEnding } from "../fork/run.ts";
import type { ForkRequest } from "../fork/start.ts";
import { NO_USAGE } from "../fork/view.ts";
import type { Ending } from "../fork/watch.ts";
import type { Caller } from "../host/types.ts";
import { formatUsd } from "../util/text.ts";
import type { Repo } from "../workspace/index.ts";

export interface HeatSetup {
  app: App;
  repo: Repo;
  caller: Caller;
  id: string;
  request: ForkRequest;
  /** Set unless the caller's rules refuse it, in which case `testRefusal` says so. */
  testCommand?: string;
  testRefusal?: string;
  /** By the race's earlier runs. */
  spentBefore: number;
  admission: Admission;
  signal?: AbortSignal;
  progress(line: string): void;
}

/** A race while it runs: what its attempts share, what they have spent, and the means to stop them. */
export class Heat {
  readonly app: App;
  readonly repo: Repo;
  readonly caller: Caller;
  readonly id: string;
  readonly source: string;
  readonly request: ForkRequest;
  readonly signal: AbortSignal;
  judgeUsage = NO_USAGE;
  private readonly controller = new AbortController();
  private readonly attemptControllers = new Map<number, AbortController>();
  private readonly costs = new Map<string, number>();
  private readonly states = new Map<number, string>();
  private readonly ending = Promise.withResolvers<void>();
  private stage = "";

  constructor(readonly setup: HeatSetup) {
    ({ app: this.app, repo: this.repo, caller: this.caller, id: this.id, request: this.request } = setup);
    this.signal = AbortSignal.any([this.controller.signal, ...(setup.signal ? [setup.signal] : [])]);
    this.source = this.caller.session.id;
    this.app.registry.races.set(this.id, this);
  }

  get ended(): Promise<void> {
    return this.ending.promise;
  }

  signalFor(attempt: number): AbortSignal {
    return AbortSignal.any([this.signal, this.controllerOf(attempt).signal]);
  }

  stop(ending: Ending, attempt?: number): void {
    (attempt === undefined ? this.controller : this.controllerOf(attempt)).abort(ending);
  }

  /** Why nothing more should start, if anything. */
  hindrance(signal = this.signal): Ending | undefined {
    if (signal.aborted) return stopEnding(signal.reason);
    const cause = this.overTotal() ?? this.setup.admission.spending();
    return cause ? { status: "over_budget", cause } : undefined;
  }

  /** Counts a fork's run against the race. `earlier` is what `spentBefore` already holds of it. */
  account(earlier = 0): Pick<Launch, "within" | "onChange"> {
    return {
      within: { admission: this.setup.admission, limit: () => this.overTotal() },
      onChange: ({ id: sessionID, usage }) => {
        this.costs.set(sessionID, usage.cost - earlier);
        this.show(this.stage);
        const cause = this.overTotal();
        // The others might be in a long command, and would start one more step after it.
        if (cause)
          for (const id of this.costs.keys())
            if (id !== sessionID) this.app.registry.runs.get(id)?.watch.stopUnlessAnswered(cause);
      },
    };
  }

  setState(attempt: number, state: string): void {
    this.states.set(attempt, state);
    this.show(this.stage);
  }

  show(stage: string): void {
    this.stage = stage;
    const states = [...this.states].map(([attempt, state]) => `#${attempt} ${state}`);
    this.setup.progress([...states, stage, formatUsd(this.spent())].filter(Boolean).join(" · "));
  }

  end(): void {
    this.app.registry.races.delete(this.id);
    this.ending.resolve();
  }

  private controllerOf(attempt: number): AbortController {
    const controller = this.attemptControllers.get(attempt) ?? new AbortController();
    this.attemptControllers.set(attempt, controller);
    return controller;
  }

  private spent(): number {
    return [...this.costs.values()].reduce((sum, cost) => sum + cost, this.setup.spentBefore);
  }

  private overTotal(): string | undefined {
    const limit = this.app.options.race.totalBudgetUsd;
    if (this.spent() < limit) return undefined;
    return `the race spent ${formatUsd(this.spent())} of its budget of ${formatUsd(limit)} (race.totalBudgetUsd)`;
  }
}
