import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { resolveLinks } from "../../util/paths.ts";
import { readProgram } from "../../util/program.ts";
import { type Mount, readOnly, writable } from "./mounts.ts";
import type { EnvironmentState } from "./state.ts";

const PROOF_TIMEOUT_MS = 30_000;
const INSTALL = "Install bubblewrap (apt, dnf or pacman), and restart OpenCode.";
const ALLOW =
  "bubblewrap needs user namespaces: on Ubuntu 24.04 and later give it an AppArmor profile that allows them, " +
  "and in a container start that with them allowed. Then restart OpenCode.";

function findBubblewrap(): string | null {
  return Bun.which("bwrap", { PATH: process.env.PATH ?? "" });
}

function bubblewrap(mounts: Mount[]): string[] {
  // With "-try", a file that has gone since does not stop every later command.
  const binds = mounts.flatMap((mount) => [
    mount.writable ? "--bind-try" : "--ro-bind-try",
    mount.source,
    mount.target,
  ]);
  // Otherwise root could just unmount.
  const capabilities = process.getuid?.() === 0 ? ["--cap-drop", "CAP_SYS_ADMIN"] : [];
  return [findBubblewrap() ?? "bwrap", "--dev-bind", "/", "/", ...binds, ...capabilities, "--"];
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
    const [tree, copy] = [path.join(data, "tree"), path.join(data, "copy")];
    await Promise.all([mkdir(tree), mkdir(copy)]);
    const [program = "", ...args] = confine([readOnly(data), writable(copy, tree), writable(copy)]);
    const script = 'for folder; do (echo > "$folder/written") 2>/dev/null; done; exit 0';
    await readProgram(program, [...args, "/bin/sh", "-c", script, "sh", data, tree, copy], {
      cwd: copy,
      timeoutMs: PROOF_TIMEOUT_MS,
    });
    const isWritten = (folder: string): boolean => existsSync(path.join(folder, "written"));
    if (isWritten(data) || isWritten(tree)) throw new Error("a write that it must stop went through");
    if (!isWritten(copy)) throw new Error("a write that it must allow failed");
  } finally {
    await rm(data, { recursive: true, force: true });
  }
}

/** Why the sandbox does not hold here, and how to get it. Undefined if it holds. */
async function findSandboxProblem(): Promise<string | undefined> {
  const { platform } = process;
  if (platform !== "linux" && platform !== "darwin") return `there is none for ${platform}.`;
  if (platform === "linux" && !findBubblewrap()) return `bwrap is not on PATH. ${INSTALL}`;
  const advice = platform === "linux" ? ALLOW : "Start OpenCode outside any other sandbox.";
  return tryWrites().then(
    () => undefined,
    (error: unknown) => `${messageOf(error).replace(/\.$/, "")}. ${advice}`,
  );
}

/** `problem` says why `auto` goes on without it, and how to get it. The sandbox is tried once in a process. */
export async function chooseSandbox(
  state: EnvironmentState,
  mode: "auto" | "required" | "off",
): Promise<{ use: boolean; problem?: string }> {
  if (mode === "off") return { use: false };
  state.sandboxProblem ??= findSandboxProblem();
  const problem = await state.sandboxProblem;
  if (problem && mode === "required")
    throw new Refusal(`race.sandbox is "required", and the sandbox does not work: ${problem}`, "unsupported");
  return { use: !problem, problem };
}
