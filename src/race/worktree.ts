import { redact, redactValue } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { Refusal } from "../util/errors.ts";
import { distinct } from "../util/lists.ts";
import { oneLine } from "../util/text.ts";
import { DAY_MS } from "../workspace/files.ts";
import { acquireWorktree } from "../workspace/pool/acquire.ts";
import type { Worktree, WorktreeRequest } from "../workspace/pool/types.ts";
import type { RaceText } from "./actor.ts";
import type { CommandResult } from "./environment/command.ts";
import { type Environment, openEnvironment } from "./environment/open.ts";
import { turnsIn } from "./environment/turns.ts";
import { explainOutput } from "./evidence/hints.ts";
import { holdInstance, releaseInstanceIn, releaseWhenIdle } from "./instances.ts";
import { type Live, numberOf } from "./record.ts";
import type { RunningRace } from "./running.ts";

export class SetupFailure extends Refusal {
  constructor(
    message: string,
    readonly exitCode: number | null,
  ) {
    super(message, "failed");
  }
}

export interface OpenWorktree {
  worktree: Worktree;
  environment: Environment;
  /** Whether another attempt's commands may have run since it was opened. */
  wasDisturbed(): boolean;
  /** Runs `race.setupCommand`, whose processes live until the worktree is given back. */
  setUp(): Promise<void>;
  /** Runs a command of the user's, and shows its last line. */
  run(command: string, timeoutMs: number): Promise<CommandResult>;
}

/** With `text`, a failure comes with its hints. */
export async function runSetup(
  { options }: App,
  environment: Environment,
  command: string,
  { text, ...controls }: { signal?: AbortSignal; onLine?(line: string): void; text?: RaceText },
): Promise<void> {
  const timeoutMs = options.timeoutMinutes * 60_000 || DAY_MS;
  const result = await environment.run(command, { ...controls, timeoutMs, keep: true });
  const { exitCode, timedOut, aborted, excerpt } = result;
  if (exitCode === 0 || aborted) return;
  const ending = timedOut ? "timed out" : `failed (exit ${exitCode})`;
  const hints = text ? explainOutput(excerpt, environment.sandbox).map(text.hint) : [];
  const said = [oneLine(await redact(excerpt), 400), ...hints].join("; hint: ");
  throw new SetupFailure(`race.setupCommand ${ending}: ${said}`, exitCode);
}

/** A worktree and an environment for the length of `work`. Nothing that was started in it is left afterwards. */
export async function withWorktree<T>(
  running: RunningRace,
  request: Pick<WorktreeRequest, "commit" | "root" | "scratch" | "revisions"> & { attempt: Live["who"] },
  work: (opened: OpenWorktree) => Promise<T>,
): Promise<T> {
  const { app, repo, id: raceId, progress } = running;
  const { commands, withheld } = running.setup;
  const { attempt: who, scratch } = request;
  const attempt = who === "base" ? who : numberOf(who);
  const beforeDelete = (root: string): Promise<void> => releaseInstanceIn(app, repo, root);
  const signal = running.signalFor(who);
  const worktree = await acquireWorktree(repo, { ...request, attempt, raceId, withheld, beforeDelete, signal });
  const { root, directory } = worktree;
  const controls = { signal, onLine: (line: string) => progress.hear(who, line) };
  holdInstance(app, directory);
  try {
    if (worktree.configChanged) await releaseInstanceIn(app, repo, root);
    const { setup } = commands;
    const environment = await openEnvironment({ ...commands, repo, root, directory, attempt });
    const { wasDisturbed, leave } = turnsIn(app, repo).enter(() => environment.hasRun());
    // A test run lists its own hints.
    const text = scratch ? undefined : running.text;
    const setUp = async (): Promise<void> =>
      setup ? runSetup(app, environment, setup, { ...controls, text }) : undefined;
    const run: OpenWorktree["run"] = (command, timeoutMs) => environment.run(command, { ...controls, timeoutMs });
    try {
      return await work({ worktree, environment, wasDisturbed, setUp, run });
    } finally {
      const notes = await redactValue(await environment.close().finally(leave));
      if (notes.length > 0)
        await running.update((record) => {
          record.notes = distinct([...record.notes, ...notes]);
        });
    }
  } finally {
    releaseWhenIdle(app, directory);
    void worktree.release();
  }
}
