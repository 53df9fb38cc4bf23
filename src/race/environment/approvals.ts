// Some tools run a project's settings only at a path that the user has approved. Their approval holds in a worktree too.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { homeDirectory, inWorktree, type Layout, listNames, readOrEmpty } from "./layout.ts";

/** direnv approves one text at one path, so an `.envrc` that an attempt changed stays blocked. Gives the files made. */
export function approveForDirenv(layout: Layout): string[] {
  const approvals = path.join(process.env.XDG_DATA_HOME || `${homeDirectory()}/.local/share`, "direnv", "allow");
  return listNames(approvals).flatMap((name) => {
    const original = readOrEmpty(path.join(approvals, name)).trim();
    if (!path.isAbsolute(original) || !isInside(layout.userRoot, resolveLinks(original))) return [];
    const own = inWorktree(layout, resolveLinks(original));
    const text = readOrEmpty(own);
    const hashAt = (file: string): string => createHash("sha256").update(`${file}\n${text}`).digest("hex");
    const approval = path.join(approvals, hashAt(own));
    if (hashAt(original) !== name || fs.existsSync(approval)) return [];
    fs.writeFileSync(approval, `${own}\n`);
    return [approval];
  });
}

/** mise keeps a link to each path that the user trusts, and trusts what lies below it. */
export function trustForMise({ userRoot, root }: Layout, env: NodeJS.ProcessEnv): void {
  const state = env.MISE_STATE_DIR || path.join(env.XDG_STATE_HOME || `${homeDirectory()}/.local/state`, "mise");
  const links = path.join(state, "trusted-configs");
  const listed = env.MISE_TRUSTED_CONFIG_PATHS?.split(path.delimiter).filter(path.isAbsolute) ?? [];
  const trusted = [...listed, ...listNames(links).map((name) => resolveLinks(path.join(links, name)))];
  const moved = trusted.flatMap((folder) => {
    if (isInside(folder, userRoot)) return [root];
    return isInside(userRoot, folder) && !isInside(root, folder) ? [inWorktree({ userRoot, root }, folder)] : [];
  });
  if (moved.length > 0) env.MISE_TRUSTED_CONFIG_PATHS = [...new Set([...listed, ...moved])].join(path.delimiter);
}
