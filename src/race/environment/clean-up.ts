// Closing an environment. The same code runs in OpenCode, and in the watchdog once OpenCode has died.

import { existsSync, readdirSync, readFileSync, rmdirSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import { takeSome } from "../../util/lists.ts";
import { parseStored } from "../../util/stored.ts";
import { oneLine } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";
import { removeTree, writeAtomically } from "../../workspace/files.ts";
import { tryLock, type Unlock } from "../../workspace/lock.ts";
import type { Note } from "../notes.ts";
import { runCommand } from "./command.ts";
import { endProcesses, TEARDOWN_SCOPE } from "./processes.ts";

export const TEARDOWN_MS = 60_000;

const recordSchema = z.object({
  version: z.literal(1),
  /** Digits that the mark of each of its processes starts with. The scope follows. */
  mark: z.string().regex(/^\d{12}$/),
  /** None of its processes started before this. */
  since: z.number(),
  directory: z.string(),
  temporary: z.string().regex(/\/bmr-\w+$/),
  /** Empty folders that the sandbox makes in the worktree, to mount toolchains on. */
  mountPoints: z.array(z.string()),
  /** Files that approve the worktree for direnv. */
  approvals: z.array(z.string().regex(/\/direnv\/allow\/\w+$/)).optional(),
  /** Removed as it starts, so that it never runs twice. */
  teardownCommand: z.string().optional(),
});

/** What it takes to run commands in an environment, and to close it. `folder` holds its record and its scripts. */
export type Runner = z.infer<typeof recordSchema> & { folder: string; env: NodeJS.ProcessEnv };

export function writeRecord({ folder, env: _env, ...record }: Runner): void {
  writeAtomically(path.join(folder, "record.json"), JSON.stringify(record));
}

export function readRecord(folder: string, env: NodeJS.ProcessEnv = {}): Runner | undefined {
  const file = path.join(folder, "record.json");
  return tryOr(undefined, () => ({ ...parseStored(recordSchema, readFileSync(file, "utf8"), folder), folder, env }));
}

/** Waits for a close that is under way, here or in a watchdog. Undefined if that takes longer than `patienceMs`. */
export async function claimFolder(folder: string, patienceMs = 0): Promise<Unlock | undefined> {
  for (const deadline = Date.now() + patienceMs; ; await setTimeout(25)) {
    const unlock = tryLock(`${folder}.lock`);
    if (unlock || Date.now() >= deadline) return unlock;
  }
}

async function tearDown({ teardownCommand, ...runner }: Runner): Promise<Note | undefined> {
  if (!teardownCommand) return undefined;
  // A full disk must not stop the teardown.
  tryOr(undefined, () => writeRecord(runner));
  const result = await runCommand(teardownCommand, runner, TEARDOWN_SCOPE, { timeoutMs: TEARDOWN_MS });
  if (result.exitCode === 0) return undefined;
  const output = oneLine(result.excerpt.split("\n").slice(-3).join(" "), 1300);
  const timedOutAfterMs = result.timedOut ? TEARDOWN_MS : undefined;
  return { code: "teardown-failed", exitCode: result.exitCode, timedOutAfterMs, output };
}

/** Runs the teardown, ends every process and removes the environment's files. Resolves to warnings; never rejects. */
export async function cleanUp(runner: Runner): Promise<Note[]> {
  const { folder, temporary, mountPoints, approvals = [] } = runner;
  const warnings: Note[] = [];
  const warn = (error: unknown): void => void warnings.push({ code: "clean-up-failed", message: messageOf(error) });
  await removeTree(path.join(folder, "shell")).catch(warn);
  const failure = await tearDown(runner).catch(warn);
  if (failure) warnings.push(failure);
  const left = await endProcesses(runner, () => true).catch(warn);
  if (left?.length) warnings.push({ code: "processes-left", pids: takeSome(left.map(String), 10) });
  try {
    for (const point of mountPoints) if (existsSync(point) && readdirSync(point).length === 0) rmdirSync(point);
    for (const file of [...approvals, temporary, folder]) await removeTree(file);
  } catch (error) {
    warn(error);
  }
  return warnings;
}

/**
 * For an environment whose watchdog died too, as in a power cut. The caller holds the claim. Process ids may have been
 * reused by now, so only marks count, and the teardown, which may name such ids, is not run.
 */
export async function clearAbandoned(folder: string): Promise<void> {
  await removeTree(path.join(folder, "groups"));
  const runner = readRecord(folder);
  if (runner) await cleanUp({ ...runner, teardownCommand: undefined });
  await removeTree(folder);
}
