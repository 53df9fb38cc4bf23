import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { removeTree } from "../../workspace/files.ts";
import type { Repo } from "../../workspace/types.ts";
import { approveForDirenv } from "./approvals.ts";
import {
  claimFolder,
  cleanUp,
  clearAbandoned,
  type EnvironmentRecord,
  runnerOf,
  sweepAbandoned,
  TEARDOWN_MS,
  writeRecord,
} from "./clean-up.ts";
import { type CommandResult, notStarted, type Runner, type RunOptions, runCommand } from "./command.ts";
import { guardConda } from "./installs.ts";
import { type Layout, openFolderOf, ownFolders } from "./layout.ts";
import { planMounts, readOnly } from "./mounts.ts";
import { reservePorts } from "./ports.ts";
import { startOf } from "./process-table.ts";
import { createMark, endProcesses, endsBeforeTeardown, readGroups, scopeOf } from "./processes.ts";
import { confine, type SandboxKind, sandboxKind } from "./sandbox.ts";
import { makeTemporary, runOwnProgram, writeEntrances, writeVariables } from "./scripts.ts";
import { linkSiblings } from "./siblings.ts";

const FORGET_GROUPS_MS = 1000;

export interface EnvironmentSettings {
  sandbox: boolean;
  /** More that the sandbox keeps from being written. */
  protectedPaths?: string[];
  teardownCommand?: string;
}

export interface EnvironmentRequest extends EnvironmentSettings {
  repo: Repo;
  /** The worktree, which stands for `repo.root`. */
  root: string;
  /** Where commands run, and OpenCode's instance is. */
  directory: string;
  attempt: Layout["attempt"];
}

export interface Environment {
  /** The first of its ten. */
  port: number;
  sandbox?: SandboxKind;
  /** Never rejects. */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /** Whether any command has run in it, ours or its own shell's. Still valid once it has closed. */
  hasRun(): boolean;
  /** Ends every process but those of commands run with `keep`, which the teardown may need. Never rejects. */
  stopProcesses(): Promise<void>;
  /** Runs the teardown, ends every process, and frees ports and folders. Resolves to warnings; never rejects. */
  close(): Promise<string[]>;
}

/** A shell that waits for its stdin to close, which happens however this process dies. */
function startWatchdog(folder: string, mark: string): ChildProcess {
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

function writeFiles(request: EnvironmentRequest, layout: Layout, record: EnvironmentRecord): void {
  const { repo, root, sandbox, protectedPaths = [] } = request;
  const { changes, toolchains, layered } = writeVariables(layout);
  guardConda(layout);
  const siblings = linkSiblings(layout);
  const wrapper: string[] = [];
  if (sandbox) {
    const mounts = planMounts(repo, root, [ownFolders(layout).build, layout.temporary], toolchains);
    wrapper.push(
      ...confine([...[...layered, ...protectedPaths].map((file) => readOnly(file)), ...mounts, ...siblings]),
    );
    const points = toolchains.map((toolchain) => path.join(root, path.relative(repo.root, toolchain)));
    record.mountPoints = points.filter((point) => !existsSync(point));
  }
  record.approvals = approveForDirenv(layout);
  writeRecord(layout.folder, record);
  writeEntrances(layout.folder, record.mark, changes, wrapper);
}

function control(runner: Runner, finish: () => Promise<string[]>): Omit<Environment, "port" | "sandbox"> {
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
    wasUsed ||= count > 0 || (!closing && existsSync(path.join(runner.folder, "used")));
    return wasUsed;
  };
  return {
    hasRun,
    async run(command, options) {
      if (closing) return notStarted(`The environment in ${runner.directory} has closed.`);
      const scope = scopeOf(++count, options.keep ?? false);
      const controller = new AbortController();
      const signal = options.signal ? AbortSignal.any([options.signal, controller.signal]) : controller.signal;
      const result = runCommand(command, runner, scope, { ...options, signal });
      running.set(result, controller);
      return result.finally(() => running.delete(result));
    },
    async stopProcesses() {
      await abortRuns();
      // Whatever is left, and why, is reported by `close`.
      await endProcesses(runner, endsBeforeTeardown).catch(() => {});
    },
    close() {
      hasRun();
      closing ??= abortRuns().then(finish);
      return closing;
    },
  };
}

/** One worktree has one environment at a time. Nothing is carried over from the one before. */
export async function openEnvironment(request: EnvironmentRequest): Promise<Environment> {
  const { repo, root, directory, attempt, teardownCommand } = request;
  const folder = openFolderOf(directory);
  const undo: (() => unknown)[] = [];
  const release = async (): Promise<void> => {
    for (const step of undo.toReversed()) await Promise.try(step).catch(() => {});
  };
  try {
    mkdirSync(path.dirname(folder), { recursive: true, mode: 0o700 });
    const unlock = await claimFolder(folder, 1.5 * TEARDOWN_MS);
    if (!unlock) throw new Error(`another is still open in ${directory}`);
    undo.push(unlock);
    await clearAbandoned(folder);
    void sweepAbandoned(path.dirname(folder)).catch(() => {});
    const ports = await reservePorts("attempt");
    undo.push(ports.release);
    const mark = createMark();
    const watchdog = startWatchdog(folder, mark);
    undo.push(() => watchdog.kill("SIGKILL"));
    const temporary = makeTemporary(repo.root);
    undo.push(() => Promise.all([temporary, folder].map(removeTree)));
    const since = startOf(watchdog.pid);
    const record = { version: 1 as const, mark, since, directory, temporary, mountPoints: [], teardownCommand };
    const [port, composeProject] = [ports.first, `boomerang-${attempt}-${randomBytes(4).toString("hex")}`];
    writeFiles(
      request,
      { userRoot: repo.root, root, directory, folder, temporary, attempt, port, composeProject },
      record,
    );
    const runner = runnerOf(folder, record, { ...process.env });
    const timer = setInterval(readGroups, FORGET_GROUPS_MS, runner.groups).unref();
    undo.push(() => clearInterval(timer));
    const sandbox = request.sandbox ? sandboxKind() : undefined;
    return { port, sandbox, ...control(runner, () => cleanUp(runner, record).finally(release)) };
  } catch (error) {
    await release();
    throw new Refusal(`Could not prepare the attempt's environment: ${messageOf(error)}`, "failed");
  }
}
