// The one way to run a program to its end. Not a library's: execa slows every start, and the light ones give no bytes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { codeOf } from "./errors.ts";
import { oneLine } from "./text.ts";

export interface ProgramOptions {
  cwd?: string;
  /** The whole environment. By default, this process's. */
  env?: NodeJS.ProcessEnv;
  /** Bytes, or an open file to read. */
  input?: string | Buffer | number;
  /** An open file that takes stdout. */
  output?: number;
  /** The program is stopped once it has printed more than this. */
  maxBytes?: number;
  timeoutMs?: number;
  /** How it is stopped. By default SIGKILL, which leaves it no time to clean up. */
  killSignal?: NodeJS.Signals;
}

export interface ProgramResult {
  stdout: Buffer;
  /** Its end. */
  stderr: string;
  /** The exit status, or the signal that ended it. */
  status: number | NodeJS.Signals;
  /** The limit that we stopped it at. */
  stoppedBy?: "maxBytes" | "timeoutMs";
}

const STDERR_CHARACTERS = 2000;

/** Rejects only if the program cannot start. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { cwd, env, input, output, maxBytes = Infinity, timeoutMs, killSignal = "SIGKILL" }: ProgramOptions = {},
): Promise<ProgramResult> {
  const stdin = typeof input === "number" ? input : input === undefined ? "ignore" : "pipe";
  const child = spawn(program, args, { cwd, env, stdio: [stdin, output ?? "pipe", "pipe"], windowsHide: true });
  const chunks: Buffer[] = [];
  let size = 0;
  let stderr = "";
  let stoppedBy: ProgramResult["stoppedBy"];
  const stop = (limit: ProgramResult["stoppedBy"]): void => {
    stoppedBy ??= limit;
    child.kill(killSignal);
    // A child of its own may hold the pipes open.
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  const timer = timeoutMs ? setTimeout(stop, timeoutMs, "timeoutMs") : undefined;
  child.stdout?.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) stop("maxBytes");
  });
  child.stderr?.on("data", (chunk: Buffer) => {
    stderr = (stderr + chunk.toString()).slice(-STDERR_CHARACTERS);
  });
  // If it exits without reading its input, its exit status tells why.
  child.stdin?.on("error", () => {});
  if (typeof input !== "number") child.stdin?.end(input);
  const [status, signal] = await once(child, "close").finally(() => clearTimeout(timer));
  return { stdout: Buffer.concat(chunks), stderr, status: status ?? signal ?? killSignal, stoppedBy };
}

/** Resolves to the program's output, or rejects with a one-line cause. */
export async function readProgram(
  program: string,
  args: readonly string[],
  options: Pick<ProgramOptions, "cwd" | "env" | "input" | "timeoutMs"> = {},
): Promise<string> {
  const { stdout, stderr, status, stoppedBy } = await runProgram(program, args, options).catch((error: unknown) => {
    throw codeOf(error) === "ENOENT" ? new Error(`${program} is not on PATH`) : error;
  });
  if (stoppedBy) throw new Error(`${program} did not answer in ${(options.timeoutMs ?? 0) / 1000} s`);
  if (status === 0) return stdout.toString();
  const said = oneLine(stderr || stdout.toString());
  throw new Error(`${program} exited with status ${status}${said ? `: ${said}` : ""}`);
}
