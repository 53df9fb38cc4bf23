// Loaded as OpenCode starts in a worktree.
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { isInside } from "../../util/paths.ts";
import { quoteShell } from "../../util/shell.ts";
import { writeAtomically } from "../../workspace/files.ts";
import { isWorktreeDirectory } from "../../workspace/pool/state.ts";
import { environmentsDirectory, openFolderOf, shortHash } from "./layout.ts";

const CLOSED = "opencode-boomerang: no attempt is at work in this folder, so the command was not run.";

/** The shell that OpenCode would pick for its tool, which takes neither fish nor nu. */
function findShell(configured: string | undefined): string {
  const wanted = configured || process.env.SHELL;
  const usable = wanted && !/^(fish|nu)$/.test(path.basename(wanted)) ? Bun.which(wanted) : undefined;
  return usable ?? (process.platform === "darwin" ? "/bin/zsh" : (Bun.which("bash") ?? "/bin/sh"));
}

/**
 * The shell for OpenCode to use in an attempt's worktree, or undefined for any other folder. Each command runs in the
 * environment that is open there at the time. The command itself is left alone, for the permission rules to read.
 */
export function wrapShell(directory: string, shell: string | undefined): string | undefined {
  if (!isWorktreeDirectory(directory)) return undefined;
  const wrappers = path.join(environmentsDirectory(), "shells");
  if (shell && isInside(wrappers, path.resolve(shell))) return shell;
  const real = findShell(shell);
  const entry = quoteShell(path.join(openFolderOf(directory), "shell"));
  const script = `#!/bin/sh
[ -f ${entry} ] || { echo ${quoteShell(CLOSED)} >&2; exit 126; }
exec /bin/sh ${entry} ${quoteShell(real)} "$@"
`;
  // OpenCode tells shells apart by name. A wrapper is never deleted: OpenCode would quietly use a bare shell instead.
  const wrapper = path.join(wrappers, shortHash(script), path.basename(real));
  if (existsSync(wrapper)) return wrapper;
  mkdirSync(path.dirname(wrapper), { recursive: true, mode: 0o700 });
  writeAtomically(wrapper, script, { mode: 0o700 });
  return wrapper;
}
