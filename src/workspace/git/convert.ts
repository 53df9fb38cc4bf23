// Snapshots hold files as they are on disk. The user's commits hold them as their `git add` converts them.

import { fromRaw, type RawPath } from "../files.ts";
import type { Repo } from "../types.ts";
import type { FileVersion } from "./diff.ts";
import { gitFields, gitText, joinFields, runGit } from "./run.ts";
import { asUser, inStore } from "./store.ts";

export const CONTENT_ATTRIBUTES = ["filter", "ident", "working-tree-encoding"];

interface Conversion {
  /** More than line endings may change. */
  isFiltered: boolean;
  /** Line endings are converted only where git thinks it right. */
  isAutomatic: boolean;
}

/** How the user's settings convert each of these files, for those that they convert at all. */
export async function findConversions(repo: Repo, files: RawPath[]): Promise<Map<RawPath, Conversion>> {
  const conversions = new Map<RawPath, Conversion>();
  if (files.length === 0) return conversions;
  const names = ["text", "eol", "crlf", ...CONTENT_ATTRIBUTES];
  const [fields, autocrlf] = await Promise.all([
    gitFields(["check-attr", "-z", "--stdin", ...names], { cwd: repo.root, input: joinFields(files) }),
    gitText(["config", "--type=bool-or-str", "core.autocrlf"], { cwd: repo.root, allow: [1] }),
  ]);
  for (const [at, file] of files.entries()) {
    const read = (name: string): string | undefined => fields[(at * names.length + names.indexOf(name)) * 3 + 2];
    const isSet = (name: string): boolean => read(name) !== "unspecified" && read(name) !== "unset";
    const isDeclared = ["text", "eol", "crlf"].some(isSet);
    const isAutomatic = read("text") === "auto" || (!isDeclared && autocrlf !== "" && autocrlf !== "false");
    const isFiltered = CONTENT_ATTRIBUTES.some(isSet);
    if (isFiltered || isAutomatic || isDeclared) conversions.set(file, { isFiltered, isAutomatic });
  }
  return conversions;
}

/** The version that the user's `git add` would make of this content. `committed` is the file's version in their HEAD. */
export async function convertVersion(
  repo: Repo,
  file: RawPath,
  version: FileVersion,
  { conversion, committed }: { conversion?: Conversion; committed?: FileVersion },
): Promise<FileVersion> {
  if (!conversion || !version.mode.startsWith("100") || version.id === committed?.id) return version;
  const read = async (id: string): Promise<Buffer> => (await runGit(["cat-file", "blob", id], inStore(repo))).stdout;
  const content = await read(version.id);
  if (!conversion.isFiltered) {
    if (!content.includes("\r\n")) return version;
    // `git add` spares a file that is committed with CRLF. `hash-object` does not look.
    const isSpared = conversion.isAutomatic && committed?.mode.startsWith("100");
    if (committed && isSpared && (await read(committed.id)).includes("\r\n")) return version;
  }
  const args = ["hash-object", "-w", "--stdin", `--path=${fromRaw(file)}`];
  return { mode: version.mode, id: await gitText(args, { ...asUser(repo), input: content }) };
}
