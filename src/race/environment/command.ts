import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../util/errors.ts";
import { Excerpt } from "../../util/excerpt.ts";
import { stripControls, tailBytes } from "../../util/text.ts";
import type { Runner } from "./clean-up.ts";
import { endProcesses } from "./processes.ts";

/** How long to wait for the last output where something that lives on holds the pipe. */
const DRAIN_MS = { kept: 100, unkillable: 1000 };
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const TAIL_BYTES = 16_384;
/** Past this, the rest of a line is dropped unread. */
const LINE_CHARACTERS = 2000;

type Streams = Record<"stdout" | "stderr", string>;

export interface CommandResult {
  /** Null when it was stopped, killed by a signal or never started. */
  exitCode: number | null;
  timedOut: boolean;
  aborted: boolean;
  /** The shell did not start, or could not find or run a program. */
  couldNotRun: boolean;
  /** The end of stdout and stderr together, without control sequences. */
  output: string;
  /** What failed, in whole lines from anywhere in the output: at most 3,000 bytes. */
  excerpt: string;
  /** With `apart`: the end of each stream, as it was written. */
  streams?: Streams;
  /** Until the command itself ended, without the clean-up after it. */
  durationMs: number;
}

const NO_ENDING = { exitCode: null, timedOut: false, aborted: false, couldNotRun: false, durationMs: 0 };

export interface CommandOptions {
  /** 0 for no limit. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** What the command starts lives on until the environment closes. */
  keep?: boolean;
  /** Keeps stdout and stderr apart, for `streams`. Their order in `output` is then not exact. */
  apart?: boolean;
  /** Gets each line that is not blank, without control sequences. */
  onLine?(line: string): void;
}

/** What is kept of a command's output, however long it runs. */
export class Output {
  private readonly excerpt = new Excerpt();
  private tail = "";
  private line = "";
  private readonly streams: Streams | undefined;

  constructor(
    private readonly onLine?: (line: string) => void,
    apart = false,
  ) {
    this.streams = apart ? { stdout: "", stderr: "" } : undefined;
  }

  add(text: string, stream: keyof Streams = "stdout"): void {
    if (this.streams) this.streams[stream] = tailBytes(this.streams[stream] + text, TAIL_BYTES);
    this.tail = (this.tail + text).slice(-2 * TAIL_BYTES);
    // A progress bar redraws its line after a carriage return.
    for (const [at, piece] of text.split(/[\r\n]/).entries()) {
      if (at > 0) this.endLine();
      this.line += piece.slice(0, LINE_CHARACTERS - this.line.length);
    }
  }

  private endLine(): void {
    const line = stripControls(this.line);
    this.line = "";
    if (!line.trim()) return;
    this.excerpt.add(line);
    this.onLine?.(line);
  }

  finish(): Pick<CommandResult, "output" | "excerpt" | "streams"> {
    this.endLine();
    return {
      output: stripControls(tailBytes(this.tail, TAIL_BYTES)),
      excerpt: this.excerpt.text(),
      streams: this.streams,
    };
  }
}

/** Bash as macOS's `sh` is, with no start-up file. Dash would put `npm test &> log` in the background, and report success. */
function chooseShell(): string[] {
  const bash = Bun.which("bash");
  return bash ? [bash, "--norc", "--posix"] : ["/bin/sh"];
}

function start(command: string, { directory, folder, env }: Runner, scope: number, apart = false): ChildProcess {
  const options = { cwd: directory, env: { ...env, PWD: directory } };
  // One pipe for both streams keeps their lines in order.
  const script = apart ? '. "$0"' : 'exec 2>&1; . "$0"';
  const args = ["-c", script, path.join(folder, "enter"), String(scope), ...chooseShell(), "-c", command];
  return spawn("/bin/sh", args, { ...options, detached: true, stdio: ["ignore", "pipe", apart ? "pipe" : "ignore"] });
}

async function end(child: ChildProcess, runner: Runner, scope: number): Promise<void> {
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  // Whatever is left, and why, is reported when the environment closes.
  const endScope = (): Promise<unknown> => endProcesses(runner, (candidate) => candidate === scope).catch(() => {});
  await endScope();
  // It may have been too young to carry its marks.
  if (isRunning() && child.kill("SIGKILL")) await endScope();
}

/** Runs a command of the user's through the shell, as `scope` of the runner's processes. Never rejects. */
export async function runCommand(
  command: string,
  runner: Runner,
  scope: number,
  { timeoutMs, signal, keep, apart, onLine }: CommandOptions,
): Promise<CommandResult> {
  const startedAt = performance.now();
  let output: Output | undefined = new Output(onLine, apart);
  if (signal?.aborted) return { ...NO_ENDING, ...output.finish(), aborted: true };
  const stopped = Promise.withResolvers<"timedOut" | "aborted">();
  const abort = (): void => stopped.resolve("aborted");
  const limit = Math.min(timeoutMs, LONGEST_TIMER_MS);
  const timer = limit > 0 ? setTimeout(stopped.resolve, limit, "timedOut") : undefined;
  signal?.addEventListener("abort", abort);
  try {
    const child = start(command, runner, scope, apart);
    // Reading goes on after we return, so that a server that was kept neither blocks nor dies of a closed pipe.
    for (const name of ["stdout", "stderr"] as const)
      child[name]?.setEncoding("utf8").on("data", (text: string) => output?.add(text, name));
    const drained = once(child, "close").catch(() => {});
    const ending = await Promise.race([once(child, "exit"), stopped.promise]);
    const durationMs = Math.round(performance.now() - startedAt);
    const wasStopped = typeof ending === "string";
    const isKept = keep && !wasStopped;
    if (!isKept) await end(child, runner, scope);
    await Promise.race([drained, sleep(isKept ? DRAIN_MS.kept : DRAIN_MS.unkillable, undefined, { ref: false })]);
    const result = { ...NO_ENDING, ...output.finish(), durationMs };
    if (wasStopped) return { ...result, [ending]: true };
    return { ...result, exitCode: child.exitCode, couldNotRun: child.exitCode === 126 || child.exitCode === 127 };
  } catch (error) {
    return notStarted(`Could not start the shell in ${runner.directory}: ${messageOf(error)}`);
  } finally {
    output = undefined;
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

export function notStarted(why: string): CommandResult {
  return { ...NO_ENDING, output: why, excerpt: why, couldNotRun: true };
}
