// Closing an environment. The same code runs in OpenCode, and in the watchdog once OpenCode has died.

import { existsSync, readdirSync, readFileSync, rmdirSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import { parseStored } from "../../util/stored.ts";
import { listSome, oneLine } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";
import { removeTree, writeAtomically } from "../../workspace/files.ts";
import { tryLock, type Unlock } from "../../workspace/lock.ts";
import { type Runner, runCommand } from "./command.ts";
import { endProcesses, TEARDOWN_SCOPE } from "./processes.ts";

export const TEARDOWN_MS = 60_000;

const recordSchema = z.object({
  version: z.literal(1),
  mark: z.string().regex(/^\d{12}$/),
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

export type EnvironmentRecord = z.infer<typeof recordSchema>;

export function writeRecord(folder: string, record: EnvironmentRecord): void {
  writeAtomically(path.join(folder, "record.json"), JSON.stringify(record));
}

export function readRecord(folder: string): EnvironmentRecord | undefined {
  return tryOr(undefined, () =>
    parseStored(recordSchema, readFileSync(path.join(folder, "record.json"), "utf8"), folder),
  );
}

/** Waits for a close that is under way, here or in a watchdog. Undefined if that takes longer than `patienceMs`. */
export async function claimFolder(folder: string, patienceMs = 0): Promise<Unlock | undefined> {
  for (const deadline = Date.now() + patienceMs; ; await setTimeout(25)) {
    const unlock = tryLock(`${folder}.lock`);
    if (unlock || Date.now() >= deadline) return unlock;
  }
}

export function runnerOf(folder: string, record: EnvironmentRecord, env: NodeJS.ProcessEnv): Runner {
  const { mark, since, directory } = record;
  return { mark, since, directory, folder, env, groups: path.join(folder, "groups") };
}

async function tearDown(runner: Runner, record: EnvironmentRecord): Promise<string[]> {
  const { teardownCommand, ...rest } = record;
  if (!teardownCommand) return [];
  // A full disk must not stop the teardown.
  tryOr(undefined, () => writeRecord(runner.folder, rest));
  const result = await runCommand(teardownCommand, runner, TEARDOWN_SCOPE, { timeoutMs: TEARDOWN_MS });
  if (result.exitCode === 0) return [];
  const ending = result.timedOut ? `timed out after ${TEARDOWN_MS / 1000} s` : `failed (exit ${result.exitCode})`;
  const said = oneLine(result.excerpt.split("\n").slice(-3).join(" "), 1300);
  return [`race.teardownCommand ${ending}${said && `: ${said}`}`];
}

async function endAll(runner: Runner): Promise<string[]> {
  const left = await endProcesses(runner, () => true);
  return left.length > 0
    ? [`Some processes that it started could not be ended: ${listSome(left.map(String), 10)}.`]
    : [];
}

async function removeFiles(folder: string, record: EnvironmentRecord): Promise<string[]> {
  const { temporary, mountPoints, approvals = [] } = record;
  for (const point of mountPoints) if (existsSync(point) && readdirSync(point).length === 0) rmdirSync(point);
  for (const file of [...approvals, temporary, folder]) await removeTree(file);
  return [];
}

/** Runs the teardown, ends every process and removes the environment's files. Resolves to warnings; never rejects. */
export async function cleanUp(runner: Runner, record: EnvironmentRecord): Promise<string[]> {
  const steps = [
    () => removeTree(path.join(runner.folder, "shell")).then(() => []),
    () => tearDown(runner, record),
    () => endAll(runner),
    () => removeFiles(runner.folder, record),
  ];
  const warnings: string[] = [];
  for (const step of steps)
    warnings.push(...(await step().catch((error: unknown) => [`Could not clean up after it: ${messageOf(error)}`])));
  return warnings;
}

/**
 * For an environment whose watchdog died too, as in a power cut. The caller holds the claim. Process ids may have been
 * reused by now, so only marks count, and the teardown, which may name such ids, is not run.
 */
export async function clearAbandoned(folder: string): Promise<void> {
  const record = readRecord(folder);
  if (record) await cleanUp({ ...runnerOf(folder, record, {}), groups: undefined }, { ...record, teardownCommand: "" });
  await removeTree(folder);
}

export async function sweepAbandoned(parent: string): Promise<void> {
  for (const name of readdirSync(parent).filter((entry) => /^\w+$/.test(entry))) {
    const folder = path.join(parent, name);
    const unlock = await claimFolder(folder);
    if (unlock) await clearAbandoned(folder).finally(unlock);
  }
}
