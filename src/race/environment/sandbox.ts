// What a sandboxed process sees, and where it may write. Commands still start at the worktree's own path, so that a
// daemon outside the sandbox, as in `docker run -v "$PWD:/src"`, gets the worktree too.
import { existsSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { dataDirectory, isInside, resolveLinks } from "../../util/paths.ts";
import { readProgram } from "../../util/program.ts";
import type { Repo } from "../../workspace/types.ts";
import type { SandboxProblem } from "../notes.ts";
import { homeDirectory, which } from "./layout.ts";

const PROOF_TIMEOUT_MS = 30_000;

/** Shows `source` at `target`. A later mount covers an earlier one. */
export interface Mount {
  source: string;
  target: string;
  writable: boolean;
}

/** Deep enough to tell `~/.local/share/tracked` from what lies beside it. */
const HOME_DEPTH = 3;

export const readOnly = (source: string, target = source): Mount => ({ source, target, writable: false });
export const writable = (source: string, target = source): Mount => ({ source, target, writable: true });

/**
 * Covering a tree that holds the home folder would hide every toolchain and cache. So the worktree's entries cover their
 * originals one by one, the home's own dot-folders stay writable, and the rest is read-only.
 */
function coverInPieces(folder: string, worktree: string, home: string): Mount[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [original, own] = [path.join(folder, entry.name), path.join(worktree, entry.name)];
    if (entry.name === ".git" || !(entry.isFile() || entry.isDirectory())) return [];
    const names = path.relative(home, original).split(path.sep);
    const isPersonal = isInside(original, home) || (isInside(home, original) && names[0]?.startsWith("."));
    const stats = lstatSync(own, { throwIfNoEntry: false });
    if (!stats) return isPersonal && entry.isDirectory() ? [writable(original)] : [];
    if (stats.isSymbolicLink() || stats.isDirectory() !== entry.isDirectory()) return [];
    const isMixed = isPersonal && entry.isDirectory() && (isInside(original, home) || names.length < HOME_DEPTH);
    return isMixed ? coverInPieces(original, own, home) : [writable(own, original)];
  });
}

/** The worktree borrows git objects that it now hides. Its second alternate is an empty folder, for showing them again. */
function lendObjects(repo: Repo, root: string): Mount[] {
  const borrowed = path.join(`${root}.state`, "borrowed");
  return (existsSync(borrowed) ? readdirSync(borrowed) : []).map((name) => {
    const objects = decodeURIComponent(name);
    // Git complains of an alternate that does not exist, as a submodule's first one would not.
    if (objects.startsWith(".git/")) mkdirSync(path.join(root, objects), { recursive: true });
    return readOnly(path.join(repo.root, objects), path.join(borrowed, name));
  });
}

/** `own` are the folders besides the worktree that it may write to. */
export function planMounts(repo: Repo, root: string, own: string[], toolchains: string[]): Mount[] {
  const home = homeDirectory();
  const gitFolders = [...new Set([repo.commonDirectory, repo.gitDirectory].map(resolveLinks))];
  const tree = isInside(repo.root, home)
    ? [readOnly(repo.root), ...coverInPieces(repo.root, root, home), ...gitFolders.map((folder) => readOnly(folder))]
    : [
        ...gitFolders.filter((folder) => !isInside(repo.root, folder)).map((folder) => readOnly(folder)),
        writable(root, repo.root),
        ...toolchains.map((folder) => readOnly(folder)),
      ];
  const ours = [root, ...own].map((folder) => writable(folder));
  return [...tree, readOnly(resolveLinks(dataDirectory())), ...ours, ...lendObjects(repo, root)];
}

function bubblewrap(mounts: Mount[]): string[] {
  // With "-try", a file that has gone since does not stop every later command.
  const binds = mounts.flatMap((one) => [one.writable ? "--bind-try" : "--ro-bind-try", one.source, one.target]);
  // Otherwise root could just unmount.
  const capabilities = process.getuid?.() === 0 ? ["--cap-drop", "CAP_SYS_ADMIN"] : [];
  return [which("bwrap") ?? "bwrap", "--dev-bind", "/", "/", ...binds, ...capabilities, "--"];
}

/** macOS cannot show one folder at another's path, so it denies writes there. The last rule that matches wins. */
export function seatbelt(mounts: Mount[]): string[] {
  const rules = mounts.map((mount, at) => {
    const verdict = mount.writable && mount.source === mount.target ? "allow" : "deny";
    return `(${verdict} file-write* (subpath (param "P${at}")))`;
  });
  const parameters = mounts.flatMap(({ target }, at) => ["-D", `P${at}=${target}`]);
  // A sandboxed process cannot run a setuid program. This one is in wide use, and writes nothing.
  const profile = ["(version 1)", "(allow default)", '(allow process-exec (with no-sandbox) (literal "/bin/ps"))'];
  return ["/usr/bin/sandbox-exec", ...parameters, "-p", [...profile, ...rules].join("\n")];
}

export type SandboxKind = "bubblewrap" | "sandbox-exec";

export function sandboxKind(platform: string = process.platform): SandboxKind {
  return platform === "darwin" ? "sandbox-exec" : "bubblewrap";
}

/** What to put before a program's name and arguments to confine it. */
export function confine(mounts: Mount[]): string[] {
  return sandboxKind() === "sandbox-exec" ? seatbelt(mounts) : bubblewrap(mounts);
}

/** Throws unless a write to the worktree works, and writes to a stand-in for the user's tree and for our data do not. */
async function tryWrites(): Promise<void> {
  const data = await mkdtemp(path.join(resolveLinks(tmpdir()), "bmr-"));
  try {
    const [tree, worktree] = [path.join(data, "tree"), path.join(data, "worktree")];
    await Promise.all([mkdir(tree), mkdir(worktree)]);
    const [program = "", ...args] = confine([readOnly(data), writable(worktree, tree), writable(worktree)]);
    const script = 'for folder; do (echo > "$folder/written") 2>/dev/null; done; exit 0';
    const options = { cwd: worktree, timeoutMs: PROOF_TIMEOUT_MS };
    await readProgram(program, [...args, "/bin/sh", "-c", script, "sh", data, tree, worktree], options);
    const isWritten = (folder: string): boolean => existsSync(path.join(folder, "written"));
    if (isWritten(data) || isWritten(tree)) throw new Error("a write that it must stop went through");
    if (!isWritten(worktree)) throw new Error("a write that it must allow failed");
  } finally {
    await rm(data, { recursive: true, force: true });
  }
}

/** Why the sandbox does not hold here. Undefined if it holds. */
async function findSandboxProblem(): Promise<SandboxProblem | undefined> {
  const { platform } = process;
  if (platform !== "linux" && platform !== "darwin") return { code: "unsupported", platform };
  if (platform === "linux" && !which("bwrap")) return { code: "no-bwrap" };
  return tryWrites().then(
    () => undefined,
    (error: unknown) => ({ code: "failed", platform, message: messageOf(error) }),
  );
}

/** The sandbox is tried once in a process, and the user is told once if it does not hold. */
export class SandboxState {
  problem?: Promise<SandboxProblem | undefined>;
  toldOfSandbox = false;
}

/** `problem` says why it is wanted and cannot be used. */
export async function chooseSandbox(
  state: SandboxState,
  mode: "auto" | "required" | "off",
): Promise<{ use: boolean; problem?: SandboxProblem }> {
  if (mode === "off") return { use: false };
  state.problem ??= findSandboxProblem();
  const problem = await state.problem;
  return { use: !problem, problem };
}

/** An attempt's ports, process clean-up and links all need a POSIX system. */
export function assertRacesRunHere(platform: string = process.platform): void {
  if (platform !== "win32") return;
  throw new Refusal(
    "Races, splits and isolated forks do not run on Windows. Run OpenCode in WSL 2 for those " +
      "(https://learn.microsoft.com/windows/wsl/install). Plain forks, side chats and handoffs work here.",
    "unsupported",
  );
}
