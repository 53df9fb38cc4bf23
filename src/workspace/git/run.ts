import { codeOf, Refusal } from "../../util/errors.ts";
import { type ProgramOptions, runProgram } from "../../util/program.ts";

export interface GitOptions extends Pick<ProgramOptions, "input" | "output" | "maxBytes" | "timeoutMs"> {
  cwd: string;
  /** Added to the inherited environment. */
  env?: Record<string, string>;
  /** Exit statuses, besides 0, that are answers rather than failures. */
  allow?: number[];
}

export interface GitResult {
  stdout: Buffer;
  status: number;
}

export class GitError extends Error {
  override name = "GitError";
}

/** Whether git failed because an object is missing, empty or garbled. */
export function isDamage(error: unknown): error is GitError {
  const signs =
    /is empty|corrupt|index file smaller|(missing|bad|invalid|not a valid) (tree |blob )?object|(unable to|could not) (read|parse)/i;
  return error instanceof GitError && signs.test(error.message);
}

const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.safecrlf=false",
  "core.filesRefLockTimeout=1000",
  "reftable.lockTimeout=1000",
  "gc.auto=0",
].flatMap((setting) => ["-c", setting]);

/** These locate git and its config. Any other `GIT_*` could aim a command at another repository or index. */
const HARMLESS_VARIABLE =
  /^GIT_(EXEC_PATH|CEILING_DIRECTORIES|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))$/;

function inheritEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_") || HARMLESS_VARIABLE.test(name)),
  );
}

export function withEnv(where: GitOptions, env: Record<string, string>): GitOptions {
  return { ...where, env: { ...where.env, ...env } };
}

export async function runGit(args: string[], options: GitOptions): Promise<GitResult> {
  const { stdout, stderr, status, stoppedBy } = await runProgram("git", [...SETTINGS, ...args], {
    ...options,
    env: { ...inheritEnvironment(), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", ...options.env },
    // Git removes its lock files on this signal.
    killSignal: "SIGTERM",
  }).catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Refusal(`Could not run git in ${options.cwd}: git or the folder is missing.`, "unsupported");
  });
  if (stoppedBy === "maxBytes") return { stdout, status: 0 };
  if (!stoppedBy && typeof status === "number" && (status === 0 || options.allow?.includes(status))) {
    return { stdout, status };
  }
  const command = args.find((word, at) => word !== "-c" && args[at - 1] !== "-c");
  const cause = stoppedBy ? "it took too long" : stderr.trim() || `exit status ${status}`;
  throw new GitError(`git ${command} failed: ${cause}`);
}

export async function gitText(args: string[], options: GitOptions): Promise<string> {
  return (await runGit(args, options)).stdout.toString().trimEnd();
}

/** The NUL-separated fields of git's output, one character a byte: see `RawPath`. */
export async function gitFields(args: string[], options: GitOptions): Promise<string[]> {
  return splitFields((await runGit(args, options)).stdout);
}

export function splitFields(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}

export function joinFields(fields: string[]): Buffer {
  return Buffer.from(fields.map((field) => `${field}\0`).join(""), "latin1");
}

/** Takes what `git version` prints. `merge-tree --write-tree` came with 2.38. */
export function checkGitVersion(output: string): void {
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(output)?.slice(1).map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return;
  throw new Refusal(`Merging a fork's change needs git 2.38 or newer, and this is ${output}.`, "unsupported");
}
