// Paths are relative to `Repo.root`, with forward slashes, unless a comment says otherwise.

import type { Warning } from "../warnings.ts";
import type { Job } from "./state.ts";

export type BeforeDelete = (root: string) => Promise<void> | void;

export interface WorktreeRequest extends Job {
  /** For tests or measurements. It holds only the commit and true copies, and is never saved. */
  scratch?: true;
  /** Read-protected files with uncommitted content. They are copied in, and hidden from the worktree's git. */
  withheld?: string[];
  /** Names that resolve to these commits in the worktree's git, such as "attempt/1". */
  revisions?: Record<string, string>;
  /** This worktree or none: a session cannot leave the directory it was made in. A scratch run there is waited for. */
  root?: string;
  /** Ends the wait for `root`. */
  signal?: AbortSignal;
  /** Awaited with a worktree's root before it is deleted. */
  beforeDelete?: BeforeDelete;
}

export interface KeptIgnored {
  paths: string[];
  /** Absolute. It holds the files under their `paths` until the race is discarded or expires. */
  folder: string;
}

export interface SavedAttempt {
  commit: string;
  /** Equal for attempts with identical results, and equal to the base's for one that changed nothing. */
  tree: string;
  warnings: Warning[];
  /** Set when the commit lacks some of the work. Says what, and names the worktree, which is kept. */
  incomplete?: Warning;
  /** The ignored or withheld files that the attempt created or changed. They are not in the commit. */
  ignored?: KeptIgnored;
}

export interface Worktree {
  /** Stands for `Repo.root`. */
  root: string;
  /** `root` plus `Repo.prefix`: where the session should run. */
  directory: string;
  /** OpenCode's project config differs from the last attempt's at this path, so a cached instance is stale. */
  configChanged: boolean;
  warnings: Warning[];
  /** Some of the user's ignored files and folders ("dist/") that were not copied, the likeliest to matter first. */
  leftOut: string[];
  /** The ignored files that are there now were made by the setup command, and are not the attempt's work. */
  markSetUp(): Promise<void>;
  /**
   * Stores the work under the attempt's ref. What is written afterwards counts as litter, unless saved again.
   * On failure, throws a `Refusal` that names the worktree, and keeps it. After a full disk, a later sweep saves it.
   */
  save(): Promise<SavedAttempt>;
  /**
   * Saves if `save` was never called, then clears the litter. End the worktree's processes first: what they write later
   * may go unnoticed. Need not be awaited; never rejects. A kept worktree stays as it is.
   */
  release(): Promise<void>;
}

export interface Salvage {
  salvaged: { raceId: string; attempt: number; commit: string; ignored?: KeptIgnored }[];
  /** Abandoned worktrees that could not be saved in full. */
  kept: { raceId: string; attempt: number; root: string; reason: Warning }[];
  warnings: Warning[];
}
