import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { readProcess } from "../../util/owner.ts";
import { removeTree } from "../../workspace/files.ts";
import type { Repo } from "../../workspace/types.ts";
import type { Note } from "../notes.ts";
import { approveForDirenv } from "./approvals.ts";
import { claimFolder, cleanUp, clearAbandoned, type Runner, TEARDOWN_MS, writeRecord } from "./clean-up.ts";
import { type CommandOptions, type CommandResult, notStarted, runCommand } from "./command.ts";
import { guardConda } from "./installs.ts";
import { inWorktree, type Layout, listNames, openFolderOf, ownFolders } from "./layout.ts";
import { reservePorts } from "./ports.ts";
import { endProcesses, endsBeforeTeardown, readGroups, scopeOf } from "./processes.ts";
import { confine, planMounts, readOnly, type SandboxKind, sandboxKind } from "./sandbox.ts";
import { makeTemporary, runOwnProgram, writeEntrances, writeVariables } from "./scripts.ts";
import { linkSiblings } from "./siblings.ts";

const FORGET_GROUPS_MS = 1000;

export interface EnvironmentRequest extends Pick<Layout, "root" | "directory" | "attempt"> {
  repo: Repo;
  sandbox: boolean;
  /** More that the sandbox keeps from being written. */
  protectedPaths?: string[];
  /** A command. */
  teardown?: string;
}

/** The variables, ports and processes of one use of a worktree. No method rejects. */
export class Environment {
  private readonly running = new Map<Promise<CommandResult>, AbortController>();
  private count = 0;
  private wasUsed = false;
  private closing?: Promise<Note[]>;

  constructor(
    /** The first of its ten. */
    readonly port: number,
    readonly sandbox: SandboxKind | undefined,
    private readonly runner: Runner,
    private readonly release: () => Promise<void>,
  ) {}

  async run(command: string, options: CommandOptions): Promise<CommandResult> {
    if (this.closing) return notStarted(`The environment in ${this.runner.directory} has closed.`);
    const controller = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, controller.signal]) : controller.signal;
    const result = runCommand(command, this.runner, scopeOf(++this.count, options.keep), { ...options, signal });
    this.running.set(result, controller);
    return result.finally(() => this.running.delete(result));
  }

  /** Whether any command has run in it, ours or its own shell's. Still valid once it has closed. */
  hasRun(): boolean {
    // Once it is closing, the folder may be the next environment's.
    this.wasUsed ||= this.count > 0 || (!this.closing && existsSync(path.join(this.runner.folder, "used")));
    return this.wasUsed;
  }

  /** Ends every process but those of commands run with `keep`, which the teardown may need. */
  async stopProcesses(): Promise<void> {
    await this.abortRuns();
    // Whatever is left, and why, is reported by `close`.
    await endProcesses(this.runner, endsBeforeTeardown).catch(() => {});
  }

  /** Runs the teardown, ends every process, and frees ports and folders. Resolves to warnings. */
  close(): Promise<Note[]> {
    this.hasRun();
    this.closing ??= this.abortRuns().then(() => cleanUp(this.runner).finally(this.release));
    return this.closing;
  }

  private abortRuns(): Promise<unknown> {
    for (const controller of this.running.values()) controller.abort();
    return Promise.all(this.running.keys());
  }
}

/** A shell that waits for its stdin to close, which happens however this process dies. */
function startWatchdog(folder: string, mark: string): ChildProcess {
  const args = ["-c", `read -r line; ${runOwnProgram("watchdog.ts", [folder, mark])}`];
  const options = { cwd: "/", env: process.env, detached: true };
  const watchdog = spawn("/bin/sh", args, { ...options, stdio: ["pipe", "ignore", "ignore"] });
  watchdog.on("error", () => {}).unref();
  return watchdog;
}

function writeFiles({ repo, sandbox, protectedPaths = [] }: EnvironmentRequest, layout: Layout, runner: Runner): void {
  const { changes, toolchains, layered } = writeVariables(layout);
  guardConda(layout);
  const siblings = linkSiblings(layout);
  let wrapper: string[] = [];
  if (sandbox) {
    const mounts = planMounts(repo, layout.root, [ownFolders(layout).build, layout.temporary], toolchains);
    wrapper = confine([...[...layered, ...protectedPaths].map((file) => readOnly(file)), ...mounts, ...siblings]);
    runner.mountPoints = toolchains.map((folder) => inWorktree(layout, folder)).filter((point) => !existsSync(point));
  }
  runner.approvals = approveForDirenv(layout);
  writeRecord(runner);
  writeEntrances(layout.folder, runner.mark, changes, wrapper);
}

async function sweepAbandoned(parent: string): Promise<void> {
  for (const name of listNames(parent).filter((entry) => /^\w+$/.test(entry))) {
    const unlock = await claimFolder(path.join(parent, name));
    if (unlock) await clearAbandoned(path.join(parent, name)).finally(unlock);
  }
}

/** One worktree has one environment at a time. Nothing is carried over from the one before. */
export async function openEnvironment(request: EnvironmentRequest): Promise<Environment> {
  const { repo, root, directory, attempt, teardown: teardownCommand } = request;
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
    const { first: port, release: releasePorts } = reservePorts("attempt");
    undo.push(releasePorts);
    const mark = String(randomInt(1e11, 1e12));
    const watchdog = startWatchdog(folder, mark);
    undo.push(() => watchdog.kill("SIGKILL"));
    const temporary = makeTemporary(repo.root);
    undo.push(() => Promise.all([temporary, folder].map(removeTree)));
    const since = Number(watchdog.pid && readProcess(watchdog.pid)?.started) || 0;
    const paths = { directory, folder, temporary };
    const runner: Runner = {
      ...paths,
      version: 1,
      mark,
      since,
      env: { ...process.env },
      mountPoints: [],
      teardownCommand,
    };
    const composeProject = `boomerang-${attempt}-${randomBytes(4).toString("hex")}`;
    writeFiles(request, { ...paths, userRoot: repo.root, root, attempt, port, composeProject }, runner);
    const timer = setInterval(readGroups, FORGET_GROUPS_MS, folder).unref();
    undo.push(() => clearInterval(timer));
    return new Environment(port, request.sandbox ? sandboxKind() : undefined, runner, release);
  } catch (error) {
    await release();
    throw new Refusal(`Could not prepare the attempt's environment: ${messageOf(error)}`, "failed");
  }
}
