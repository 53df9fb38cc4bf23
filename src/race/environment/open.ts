import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { messageOf, Refusal } from "../../util/errors.ts";
import { processWide } from "../../util/shared.ts";
import { removeTree } from "../../workspace/files.ts";
import type { Unlock } from "../../workspace/lock.ts";
import type { Repo } from "../../workspace/types.ts";
import {
  claimFolder,
  cleanUp,
  clearAbandoned,
  type EnvironmentRecord,
  siteOf,
  sweepAbandoned,
  TEARDOWN_MS,
  writeRecord,
} from "./clean-up.ts";
import { type CommandResult, notStarted, type RunOptions, runCommand, type Site } from "./command.ts";
import { openFolderOf, WINDOWS } from "./folders.ts";
import { planMounts } from "./mounts.ts";
import { reservePorts } from "./ports.ts";
import { startOf } from "./process-table.ts";
import { createMark, endProcesses, endsBeforeTeardown, readGroups, scopeOf } from "./processes.ts";
import { confine } from "./sandbox.ts";
import { makeTemporary, runOwnProgram, writeEntrances, writeVariables } from "./scripts.ts";

const FORGET_GROUPS_MS = 1000;

export interface EnvironmentRequest {
  repo: Repo;
  /** The copy of `repo.root`. */
  root: string;
  /** Where commands run, and OpenCode's instance is. */
  directory: string;
  attempt: number | "base";
  sandbox: boolean;
  teardownCommand?: string;
}

export interface Environment {
  /** The first of its ten. */
  port: number;
  sandboxed: boolean;
  /** Never rejects. */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /** Whether any command has run in it, ours or its own shell's. Still valid once it has closed. */
  hasRun(): boolean;
  /** Ends every process but those of commands run with `keep`, which the teardown may need. Never rejects. */
  stopProcesses(): Promise<void>;
  /** Runs the teardown, ends every process, and frees ports and folders. Resolves to warnings; never rejects. */
  close(): Promise<string[]>;
}

/** Waits for a close that is under way, here or in a watchdog. */
async function claim(folder: string, directory: string): Promise<Unlock> {
  mkdirSync(path.dirname(folder), { recursive: true, mode: 0o700 });
  const deadline = Date.now() + 1.5 * TEARDOWN_MS;
  for (;;) {
    const unlock = claimFolder(folder);
    if (unlock) return unlock;
    if (Date.now() > deadline) throw new Error(`another is still open in ${directory}`);
    await setTimeout(25);
  }
}

/** A shell that waits for its stdin to close, which happens however this process dies. */
function startWatchdog(folder: string, mark: string): ChildProcess | undefined {
  if (WINDOWS) return undefined;
  const args = ["-c", `read -r line; ${runOwnProgram("watchdog.ts", [folder, mark])}`];
  const watchdog = spawn("/bin/sh", args, {
    cwd: "/",
    env: process.env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watchdog.on("error", () => {}).unref();
  return watchdog;
}

function writeFiles(request: EnvironmentRequest, folder: string, port: number, record: EnvironmentRecord): Site {
  const { repo, root, directory } = request;
  const { mark, temporary } = record;
  const { changes, toolchains } = writeVariables({
    userRoot: repo.root,
    root,
    directory,
    folder,
    temporary,
    attempt: String(request.attempt),
    port: String(port),
  });
  const own = [path.join(folder, "build"), temporary];
  const sandbox = request.sandbox ? confine(planMounts(repo, root, own, toolchains)) : [];
  const inCopy = toolchains.map((toolchain) => path.join(root, path.relative(repo.root, toolchain)));
  if (request.sandbox) record.mountPoints = inCopy.filter((point) => !existsSync(point));
  writeRecord(folder, record);
  writeEntrances(folder, mark, changes, sandbox);
  // Windows has no `enter` script to make the changes.
  return siteOf(folder, record, { ...process.env, ...(WINDOWS ? changes : {}) });
}

function control(site: Site, finish: () => Promise<string[]>): Omit<Environment, "port" | "sandboxed"> {
  const running = new Map<Promise<CommandResult>, AbortController>();
  let count = 0;
  let closing: Promise<string[]> | undefined;
  const abortRuns = (): Promise<unknown> => {
    for (const controller of running.values()) controller.abort();
    return Promise.all(running.keys());
  };
  let wasUsed = false;
  const hasRun = (): boolean => {
    // Once it is closing, the folder may be the next environment's.
    wasUsed ||= count > 0 || (!closing && existsSync(path.join(site.folder, "used")));
    return wasUsed;
  };
  return {
    hasRun,
    async run(command, options) {
      if (closing) return notStarted(`The environment in ${site.directory} has closed.`);
      const scope = scopeOf(++count, options.keep ?? false);
      const controller = new AbortController();
      const signal = options.signal ? AbortSignal.any([options.signal, controller.signal]) : controller.signal;
      const result = runCommand(command, site, scope, { ...options, signal });
      running.set(result, controller);
      return result.finally(() => running.delete(result));
    },
    async stopProcesses() {
      await abortRuns();
      // Whatever is left, and why, is reported by `close`.
      await endProcesses(site, endsBeforeTeardown).catch(() => {});
    },
    close() {
      hasRun();
      closing ??= abortRuns().then(finish);
      return closing;
    },
  };
}

/** One folder has one environment at a time. Nothing is carried over from the one before. */
export async function openEnvironment(request: EnvironmentRequest): Promise<Environment> {
  const { repo, directory, sandbox, teardownCommand } = request;
  const folder = openFolderOf(directory);
  const undo: (() => unknown)[] = [];
  const release = async (): Promise<void> => {
    for (const step of undo.toReversed()) await Promise.try(step).catch(() => {});
  };
  try {
    undo.push(await claim(folder, directory));
    await clearAbandoned(folder);
    void processWide("environment-sweep", () => sweepAbandoned(path.dirname(folder)).catch(() => {}));
    const ports = await reservePorts("attempt");
    undo.push(ports.release);
    const mark = createMark();
    const watchdog = startWatchdog(folder, mark);
    undo.push(() => watchdog?.kill("SIGKILL"));
    const temporary = makeTemporary(repo.root);
    undo.push(() => Promise.all([temporary, folder].map(removeTree)));
    const since = startOf(watchdog?.pid);
    const record: EnvironmentRecord = {
      version: 1,
      mark,
      since,
      directory,
      temporary,
      mountPoints: [],
      teardownCommand,
    };
    const site = writeFiles(request, folder, ports.first, record);
    const timer = setInterval(readGroups, FORGET_GROUPS_MS, site.groups).unref();
    undo.push(() => clearInterval(timer));
    return { port: ports.first, sandboxed: sandbox, ...control(site, () => cleanUp(site, record).finally(release)) };
  } catch (error) {
    await release();
    throw new Refusal(`Could not prepare the attempt's environment: ${messageOf(error)}`);
  }
}
