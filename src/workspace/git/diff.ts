import { headBytes } from "../../util/text.ts";
import { fromRaw, type RawPath } from "../files.ts";
import type { FileChange, Patch, Repo } from "../types.ts";
import { gitFields, runGit } from "./run.ts";
import { checkObjectId, inStore } from "./store.ts";

export interface FileVersion {
  mode: string;
  id: string;
}

/** A side is absent where there is no such file. */
export interface PathChange {
  path: RawPath;
  before?: FileVersion;
  after?: FileVersion;
}

const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };

function toVersion(mode = "", id = ""): FileVersion | undefined {
  return mode === "000000" ? undefined : { mode, id };
}

/** A rename is a deletion and an addition here. */
export async function listPathChanges(repo: Repo, from: string, to: string): Promise<PathChange[]> {
  const fields = await gitFields(["diff-tree", "-r", "-z", "--no-renames", from, to], inStore(repo));
  const changes: PathChange[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode, newMode, oldId, newId] = fields[at]?.slice(1).split(" ") ?? [];
    changes.push({ path: fields[at + 1] ?? "", before: toVersion(oldMode, oldId), after: toVersion(newMode, newId) });
  }
  return changes;
}

export async function summarizeDiff(repo: Repo, from: string, to: string): Promise<FileChange[]> {
  const args = ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", checkObjectId(from), checkObjectId(to)];
  const fields = await gitFields(args, inStore(repo));
  let at = 0;
  const next = (): string => fields[at++] ?? "";
  const files: Pick<FileChange, "path" | "status" | "oldPath">[] = [];
  while (fields[at]?.startsWith(":")) {
    const status = STATUSES[next().split(" ")[4]?.charAt(0) ?? ""] ?? "modified";
    const origin = status === "renamed" ? { oldPath: fromRaw(next()) } : {};
    files.push({ path: fromRaw(next()), status, ...origin });
  }
  // The line counts follow in the same order. A rename's are followed by its two paths.
  return files.map((file) => {
    const [added, removed] = next().split("\t");
    if (file.status === "renamed") at += 2;
    return { ...file, added: Number(added) || 0, removed: Number(removed) || 0, binary: added === "-" };
  });
}

/** A unified diff, of everything or of one file. When cut, it ends on a whole line. */
export async function readPatch(
  repo: Repo,
  from: string,
  to: string,
  { maxBytes, file }: { maxBytes: number; file?: Pick<FileChange, "path" | "oldPath"> },
): Promise<Patch> {
  const paths = file ? [file.path, file.oldPath ?? file.path] : [];
  const args = ["diff-tree", "-r", "-p", "-M", checkObjectId(from), checkObjectId(to), "--", ...paths];
  const whole = (await runGit(args, { ...inStore(repo), maxBytes })).stdout.toString();
  const head = headBytes(whole, maxBytes);
  if (head.length === whole.length) return { text: whole, cut: false };
  return { text: head.slice(0, head.lastIndexOf("\n") + 1), cut: true };
}

/** Each renamed file's old path, with its new one. `percent` is how alike the two must be. */
export async function listRenames(repo: Repo, from: string, to: string, percent = 50): Promise<Map<RawPath, RawPath>> {
  const args = ["diff-tree", "-r", "-z", `-M${percent}%`, "--diff-filter=R", "--name-status", from, to];
  const fields = await gitFields(args, inStore(repo));
  const renames = new Map<RawPath, RawPath>();
  for (let at = 0; at < fields.length; at += 3) renames.set(fields[at + 1] ?? "", fields[at + 2] ?? "");
  return renames;
}

/** The lines that a change adds, trimmed, one character a byte. Those past the first 8 MB of its patch are missing. */
export async function listAddedLines(repo: Repo, from: string, to: string, percent = 50): Promise<Set<string>> {
  const args = ["diff-tree", "-r", "-p", `-M${percent}%`, "-U0", "--output-indicator-new=>", from, to];
  const { stdout } = await runGit(args, { ...inStore(repo), maxBytes: 8 * 2 ** 20 });
  const lines = stdout.toString("latin1").split("\n");
  return new Set(lines.filter((line) => line.startsWith(">")).map((line) => line.slice(1).trim()));
}

export function listBlobs({ before, after }: PathChange): string[] {
  return [before, after].flatMap((version) => version?.id ?? []);
}

export function isSameVersion(a: FileVersion | undefined, b: FileVersion | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}
