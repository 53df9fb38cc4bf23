import { Refusal } from "../../util/errors.ts";
import { formatUsd } from "../../util/text.ts";
import type { App } from "../app.ts";
import { type ForkKind, KINDS } from "../kinds.ts";
import { type Assignment, Run, type RunOptions } from "../run/run.ts";
import type { LimitCheck } from "../run/spend.ts";
import type { Fork } from "../store/record.ts";
import { type Admission, admit, type Invocation } from "./admit.ts";

/** A fork's session, new or readied again, and what it is sent. */
export interface Opening extends Assignment, Pick<RunOptions, "refresh"> {
  fork: Fork;
}

export interface Launch extends Pick<RunOptions, "onChange"> {
  kind: ForkKind;
  invocation: Invocation;
  task: string;
  /** A model other than the usual one. It is known to exist by the time `open` is called. */
  model?: string;
  /** For the forks of a race, which is admitted as a whole. `limit` is the race's own budget. */
  within?: { admission: Admission; limit: LimitCheck };
  /** For a session that exists. If it is running, `join` is offered the message first, and is false if too late. */
  into?: { sessionID: string; join(run: Run): Promise<boolean> };
  open(): Promise<Opening>;
}

/** A fork in the background outlives its call: it is not stopped with it, and shows no progress on it. */
export function controlsOf(
  app: App,
  invocation: Invocation,
  { background }: { background?: boolean },
): Pick<Launch, "invocation" | "onChange"> {
  if (background) return { invocation: { ...invocation, signal: undefined } };
  return { invocation, onChange: (view) => invocation.progress?.(app.format.progress(view)) };
}

export function assertWithinBudget({ options }: App, { session, record }: Fork): void {
  const budget = KINDS[record.kind].budget?.(options);
  if (budget === undefined || record.usage.cost < budget) return;
  throw new Refusal(
    `${session.id} has spent ${formatUsd(record.usage.cost)} of its budget of ${formatUsd(budget)}.`,
    "over-limit",
  );
}

async function start(app: App, request: Launch, admission: Admission): Promise<Run> {
  const { kind, invocation, within, onChange } = request;
  const { fork, turn, notes, refresh } = await request.open();
  assertWithinBudget(app, fork);
  return new Run(app, fork, {
    turn,
    notes,
    refresh,
    onChange,
    signal: invocation.signal,
    budgetUsd: KINDS[kind].budget?.(app.options),
    limits: within ? [within.limit, admission.spending] : [admission.spending],
    warnings: within ? [] : admission.notes,
  });
}

/** The one way in: every run of every fork is admitted here. The run then waits for its place in the queue. */
export async function launch(app: App, request: Launch): Promise<Run> {
  const { kind, invocation, task, model, within, into } = request;
  const { permission } = KINDS[kind];
  const admission = within?.admission ?? (await admit(app, invocation, { permission, task, models: [model] }));
  if (!into) return start(app, request, admission);
  return app.registry.messages.run(into.sessionID, async () => {
    const running = app.registry.runs.get(into.sessionID);
    if (running && (await into.join(running))) return running;
    await running?.finished;
    return start(app, request, admission);
  });
}
