import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { dataDirectory } from "../../util/paths.ts";

export const WINDOWS = process.platform === "win32";

/** Resolves symlinks in as much of the path as exists. */
export function resolveLinks(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    const parent = path.dirname(file);
    return parent === file ? file : path.join(resolveLinks(parent), path.basename(file));
  }
}

/** As commands will see it: Bun's own answer is fixed at start-up. */
export function homeDirectory(): string {
  return resolveLinks(process.env.HOME || homedir());
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

export function environmentsDirectory(): string {
  return path.join(resolveLinks(dataDirectory()), "environments");
}

/** Holds the files of the environment that is open in `directory`, and is absent while none is. */
export function openFolderOf(directory: string): string {
  return path.join(environmentsDirectory(), "open", digest(resolveLinks(directory)));
}

/** One word for a POSIX shell. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
