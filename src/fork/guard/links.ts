import { readlinkSync, realpathSync } from "node:fs";
import path from "node:path";

const MOST_LINKS = 40;

function readLink(file: string): string | undefined {
  try {
    return readlinkSync(file);
  } catch {
    return undefined;
  }
}

/** Where a write to `file` would land. It follows symlinks, also those whose target does not exist yet. */
export function resolveLinks(file: string, linksLeft = MOST_LINKS): string {
  try {
    return realpathSync(file);
  } catch {
    if (path.dirname(file) === file) return file;
    const parent = resolveLinks(path.dirname(file), linksLeft);
    const here = path.join(parent, path.basename(file));
    const target = linksLeft > 0 && readLink(here);
    return target ? resolveLinks(path.resolve(parent, target), linksLeft - 1) : here;
  }
}
