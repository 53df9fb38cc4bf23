import path from "node:path";
import { isInside, toPosix } from "../../util/paths.ts";
import { MAX_GLOBS, MAX_REFERENCES } from "./limits.ts";
import { Loader } from "./loader.ts";
import { findReferences, parseFileArgument, type Reference } from "./references.ts";
import type { FileRequest, LoadedFiles } from "./types.ts";
import { findPath, listCandidates, openWorkspace, type Workspace } from "./workspace.ts";

/** False when nothing exists under any reading of the name. */
async function addLiteral(workspace: Workspace, loader: Loader, reference: Reference): Promise<boolean> {
  for (const { path: name, range } of reference.readings) {
    for (const candidate of listCandidates(workspace, name)) {
      const target = await findPath(candidate);
      if (target === "missing") continue;
      if (target === "unreadable") loader.skip(reference.name, target);
      else await loader.add(reference.name, target, range);
      return true;
    }
  }
  return false;
}

async function addGlob(
  workspace: Workspace,
  loader: Loader,
  { name, glob = name, expected }: Reference,
): Promise<void> {
  const { expandGlob } = await import("./glob.ts");
  const matches = await expandGlob(workspace, glob).catch(() => {
    workspace.signal?.throwIfAborted();
    return "bad-glob" as const;
  });
  if (typeof matches === "string") {
    if (expected) loader.skip(name, matches);
    return;
  }
  for (const file of matches.files) {
    const shown = toPosix(path.relative(workspace.root, file));
    const target = await findPath(file);
    if (typeof target === "string") loader.skip(shown, target);
    else await loader.add(shown, target);
  }
  if (matches.rest > 0) loader.skip(name, "file-limit", matches.rest);
}

function explainAbsence(workspace: Workspace, name: string): "missing" | "outside" {
  const inside = (file: string): boolean => isInside(workspace.root, file) || isInside(workspace.realRoot, file);
  return listCandidates(workspace, name).some(inside) ? "missing" : "outside";
}

/** Loads `files`, then the prompt's `@references`. Rejects only when aborted, or when `root` does not exist. */
export async function loadFiles(request: FileRequest): Promise<LoadedFiles> {
  request.signal?.throwIfAborted();
  const named = [...new Set(request.files)].filter((file) => file.trim());
  const pending = [...named.map((file) => () => parseFileArgument(file)), ...findReferences(request.prompt)];
  if (pending.length === 0) return { reads: [], skips: [] };

  const workspace = await openWorkspace(request);
  const loader = new Loader(workspace);
  const globs: Reference[] = [];
  for (const parse of pending.slice(0, MAX_REFERENCES)) {
    request.signal?.throwIfAborted();
    const reference = parse();
    if (await addLiteral(workspace, loader, reference)) continue;
    if (reference.glob) globs.push(reference);
    else if (reference.expected) loader.skip(reference.name, explainAbsence(workspace, reference.name));
  }
  // Globs go last, so that a wide one cannot crowd out a file that was asked for by name.
  for (const reference of globs.slice(0, MAX_GLOBS)) await addGlob(workspace, loader, reference);
  for (const { name } of globs.slice(MAX_GLOBS)) loader.skip(name, "reference-limit");
  const firstUnseen = pending[MAX_REFERENCES];
  if (firstUnseen) loader.skip(firstUnseen().name, "reference-limit", pending.length - MAX_REFERENCES);
  return { reads: loader.reads, skips: loader.skips };
}
