// Work that was removed for its age. A sweep may run where nobody sees a notice, so lists repeat it while it is kept.
import path from "node:path";
import { quoteShell } from "../util/shell.ts";
import { listSome } from "../util/text.ts";
import { listNames } from "../workspace/files.ts";
import type { Repo } from "../workspace/index.ts";

const EXPIRED = "refs/expired";

/** One sentence for each such race that had work. */
export function listExpired({ store }: Repo, ids = listNames(path.join(store, EXPIRED))): string[] {
  return ids.flatMap((id) => {
    const numbers = listNames(path.join(store, EXPIRED, id)).sort((a, b) => Number(a) - Number(b));
    const rescue = `git fetch ${quoteShell(store)} ${EXPIRED}/${id}/${numbers[0]}:refs/heads/rescued`;
    const kept = `For 14 days more, the work of attempt ${listSome(numbers, 30)} can be had as a branch: ${rescue}`;
    return numbers.length > 0 ? `${id} was removed for its age. ${kept}` : [];
  });
}
