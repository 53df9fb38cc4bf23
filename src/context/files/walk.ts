import type { Dirent } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { callbackify } from "node:util";
import fastGlob from "fast-glob";
import { isInside } from "../../util/paths.ts";
import { createIgnoreRules } from "./ignore-rules.ts";
import type { Workspace } from "./workspace.ts";

interface Search {
  base: string;
  pattern: string;
  onMatch: (name: string) => void;
}

/** Reports each match that is not ignored, relative to `base`. Never lists a folder outside the workspace. */
export function walk({ realRoot, signal }: Workspace, { base, pattern, onMatch }: Search): Promise<void> {
  const rulesFor = createIgnoreRules(realRoot);
  // fast-glob knows no ignore files, and filtering its matches afterwards would walk all of node_modules.
  const list = async (folder: string, _options: unknown): Promise<Dirent[]> => {
    const real = await realpath(folder);
    if (signal?.aborted || !isInside(realRoot, real)) return [];
    const isIgnored = await rulesFor(real);
    const entries = await readdir(real, { withFileTypes: true });
    return entries.filter((entry) => !isIgnored(entry.name + (entry.isDirectory() ? "/" : "")));
  };
  const stream = fastGlob.stream(pattern, {
    cwd: base,
    fs: { readdir: callbackify(list) as fastGlob.FileSystemAdapter["readdir"] },
    concurrency: 1,
    dot: true,
    extglob: false,
    followSymbolicLinks: false,
    markDirectories: true,
    onlyFiles: false,
    suppressErrors: true,
    unique: false,
  });
  return new Promise((resolve, reject) => {
    stream.on("error", reject).on("end", resolve);
    stream.on("data", (name: string) => name.endsWith("/") || onMatch(name));
  });
}
