import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { codeOf } from "../../util/errors.ts";
import { isInside } from "../../util/paths.ts";
import type { FileRequest, SkipReason } from "./types.ts";

export interface Workspace extends Pick<FileRequest, "root" | "directory" | "mayRead" | "signal"> {
  realRoot: string;
  instructionFiles: readonly string[];
}

/** Something that exists, by the path that was given and by the one with every symlink resolved. */
export interface FoundPath {
  given: string;
  real: string;
}

const ABSENT = new Set(["ENOENT", "ENOTDIR", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"]);

export async function openWorkspace({ instructionFiles = ["AGENTS.md"], ...request }: FileRequest): Promise<Workspace> {
  return { ...request, instructionFiles, realRoot: await realpath(request.root) };
}

/** The absolute paths that a name may stand for, nearest first. */
export function listCandidates({ root, directory }: Workspace, name: string): string[] {
  const candidates = [path.resolve(directory, name), path.resolve(root, name)];
  if (name.startsWith("~/")) candidates.push(path.join(homedir(), name.slice(2)));
  return [...new Set(candidates)];
}

export async function findPath(given: string): Promise<FoundPath | "missing" | "unreadable"> {
  try {
    return { given, real: await realpath(given) };
  } catch (error) {
    return ABSENT.has(codeOf(error) ?? "") ? "missing" : "unreadable";
  }
}

/** What may be read at `target`, or why nothing may. */
export async function checkPath(
  workspace: Workspace,
  { given, real }: FoundPath,
): Promise<"file" | "directory" | SkipReason> {
  if (!isInside(workspace.realRoot, real)) return "outside";
  // Rules are written relative to the root as the host spells it, which may itself be a symlink.
  const underRoot = path.join(workspace.root, path.relative(workspace.realRoot, real));
  if (![...new Set([given, real, underRoot])].every((file) => workspace.mayRead(file))) return "denied";
  const stats = await stat(real).catch(() => undefined);
  if (!stats) return "unreadable";
  if (stats.isDirectory()) return "directory";
  return stats.isFile() ? "file" : "special";
}
