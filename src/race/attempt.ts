import raceText from "../../prompts/race.md" with { type: "text" };
import type { FileRead } from "../context/files/index.ts";
import { redact } from "../context/redact/index.ts";
import { launch, type Opening } from "../fork/launch.ts";
import type { Fork } from "../fork/record.ts";
import { listFacts } from "../fork/report.ts";
import { sumUsage } from "../fork/view.ts";
import { movePaths } from "../fork/worktree-rules.ts";
import type { Turn } from "../host/host.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { headBytes, oneLine } from "../util/text.ts";
import { acquireSlot, type Slot, type SlotRequest } from "../workspace/index.ts";
import { describeChange, notRun, runCheck } from "./evidence.ts";
import type { Heat } from "./heat.ts";
import { holdInstance, releaseFolder, releaseWhenIdle } from "./instances.ts";
import { type Attempt, hasChanges, type TestRun } from "./record.ts";
import { saveAttempt } from "./store.ts";

const say = loadPhrases(raceText);
const DAY_MS = 86_400_000;
const STORED_SUMMARY_BYTES = 24_000;

/** Points what an attempt is told at its own folder. The content of files stays as it is. */
export function moveTurn(turn: Turn, userRoot: string, slot: Slot): Turn {
  const move = (text: string): string => movePaths(text, { root: slot.root, userRoot });
  const moveRead = (read: FileRead): FileRead => {
    const filePath = move(read.input.filePath);
    return {
      ...read,
      input: { ...read.input, filePath },
      output: read.output.replace(read.input.filePath, () => filePath),
    };
  };
  const where = say("worktree", { directory: slot.directory, userRoot });
  return {
    ...turn,
    text: move(turn.text),
    reads: turn.reads?.map(moveRead),
    hidden: [...(turn.hidden ?? []).map(move), where],
  };
}

async function withSlot<T>(
  heat: Heat,
  request: Omit<SlotRequest, "raceId">,
  work: (slot: Slot) => Promise<T>,
): Promise<T> {
  const { app, repo, id: raceId } = heat;
  const slot = await acquireSlot(repo, { ...request, raceId, beforeDelete: (root) => releaseFolder(app, repo, root) });
  holdInstance(slot.directory);
  try {
    if (slot.configChanged) await releaseFolder(app, repo, slot.root);
    return await work(slot);
  } finally {
    releaseWhenIdle(app, slot.directory);
    void slot.release();
  }
}

async function setUp({ app: { options } }: Heat, slot: Slot, signal: AbortSignal): Promise<void> {
  const command = options.race.setupCommand;
  if (!command) return;
  const { result, exitCode, output } = await runCheck(
    command,
    slot.directory,
    options.timeoutMinutes * 60_000 || DAY_MS,
    signal,
  );
  if (result === "passed" || signal.aborted) return;
  const ending = result === "timed_out" ? "timed out" : `failed (exit ${exitCode})`;
  throw new Refusal(`race.setupCommand ${ending}: ${oneLine(output.slice(-400), 400)}`);
}

async function test(heat: Heat, slot: Slot, signal: AbortSignal): Promise<TestRun | undefined> {
  const { testCommand, testRefusal } = heat.setup;
  if (testRefusal) return notRun(testRefusal);
  const timeoutMs = heat.app.options.race.testTimeoutSeconds * 1000;
  return testCommand ? runCheck(testCommand, slot.directory, timeoutMs, signal) : undefined;
}

export function testBase(heat: Heat, commit: string): Promise<TestRun | undefined> {
  const run = async (slot: Slot): Promise<TestRun | undefined> => {
    await setUp(heat, slot, heat.signal);
    return test(heat, slot, heat.signal);
  };
  return withSlot(heat, { attempt: "base", commit }, run).catch((error: unknown) => notRun(messageOf(error)));
}

export interface AttemptPlan {
  base: string;
  /** Where its folder starts from, and for a follow-up which folder that must be. */
  from: Pick<SlotRequest, "commit" | "root">;
  /** Makes or readies the session, once the folder is. */
  open(slot: Slot): Promise<Opening>;
  onStarted?(fork: Fork): void;
}

async function work(heat: Heat, attempt: Attempt, plan: AttemptPlan, slot: Slot, signal: AbortSignal): Promise<void> {
  const { app, repo, id } = heat;
  attempt.notes = slot.warnings.map((warning) => `warning: ${warning}`);
  await setUp(heat, slot, signal);
  const hindrance = heat.hindrance(signal);
  if (hindrance) return void Object.assign(attempt, hindrance, { cause: `never started: ${hindrance.cause}` });

  const run = await launch(app, {
    ...heat.account(attempt.usage.cost),
    kind: "attempt",
    invocation: { caller: heat.caller, signal },
    task: heat.request.prompt,
    holdDelivery: true,
    open: () => plan.open(slot),
  });
  const { fork } = run.watch;
  attempt.sessionID = fork.session.id;
  heat.setState(attempt.number, "working");
  plan.onStarted?.(fork);
  // It is saved again at the end, and a failure then is reported.
  const [report] = await Promise.all([run.finished, saveAttempt(repo, id, { ...attempt }).catch(() => {})]);
  const { status, cause, model, providerFailed } = report;
  Object.assign(attempt, { status, cause, model, providerFailed, usage: sumUsage([attempt.usage, report.usage]) });
  attempt.summary = headBytes(await redact(report.text), STORED_SUMMARY_BYTES);
  attempt.notes.push(...(await Promise.all(listFacts(report).map(redact))));

  // Before the tests, which leave litter.
  const saved = await slot.save();
  attempt.change = await describeChange(repo, plan.base, saved.commit);
  attempt.notes.push(...saved.warnings.map((warning) => `warning: ${warning}`));
  if (saved.incomplete) throw new Refusal(saved.incomplete);
  if (status !== "done" || !hasChanges(attempt)) return;
  heat.setState(attempt.number, "testing");
  attempt.test = await test(heat, slot, signal);
}

/** Runs one attempt from folder to stored result. Whatever goes wrong ends this attempt alone. */
export async function runAttempt(heat: Heat, earlier: Attempt, plan: AttemptPlan): Promise<Attempt> {
  const { test: _test, score: _score, reason: _reason, cause: _cause, ...kept } = earlier;
  const attempt: Attempt = { ...kept, status: "running" };
  const signal = heat.signalFor(attempt.number);
  const startedAt = Date.now();
  const hindrance = heat.hindrance(signal);
  if (hindrance) Object.assign(attempt, hindrance, { cause: `never started: ${hindrance.cause}` });
  else {
    heat.setState(attempt.number, "preparing");
    await withSlot(heat, { attempt: attempt.number, ...plan.from }, (slot) =>
      work(heat, attempt, plan, slot, signal),
    ).catch((error: unknown) => {
      const cause = [attempt.cause, oneLine(messageOf(error), 1000)].filter(Boolean).join("; ");
      Object.assign(attempt, { status: "failed", cause });
    });
    attempt.elapsedMs += Date.now() - startedAt;
  }
  heat.setState(attempt.number, attempt.status);
  return attempt;
}
