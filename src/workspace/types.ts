// Paths in results are relative to `Repo.root`, with forward slashes, unless a comment says otherwise.
import type { Salvage } from "./pool/types.ts";
import type { Warning } from "./warnings.ts";

export interface StateRegistry {
  part<State extends object>(Part: new () => State): State;
}

export interface Repo {
  /** The top of the user's working tree, symlinks resolved. */
  root: string;
  /** The opened folder below `root`: "" or "packages/app". */
  prefix: string;
  gitDirectory: string;
  /** Holds the user's refs and objects. Differs from `gitDirectory` in a linked worktree. */
  commonDirectory: string;
  /** Our own bare repository, which the user's git does not see. It is made on first use. */
  store: string;
  /** For a folder in no repository. Its two git directories are then a folder of ours in the data directory. */
  isOutsideGit?: boolean;
  /** Holds what is remembered for the life of the process. */
  registry: StateRegistry;
  objectFormat: string;
  /** The repository's `core` settings of these names. */
  fileSystem: Record<"ignoreCase" | "symlinks" | "fileMode" | "precomposeUnicode", boolean>;
}

export interface Snapshot {
  commit: string;
  tree: string;
  /** Protected files whose content on disk is not in the commit. */
  withheld: string[];
  warnings: Warning[];
}

export interface SnapshotOptions {
  /** True for a file whose uncommitted content must be in no commit. */
  isProtected?: (path: string) => boolean;
}

/** An attempt's change is `from`..`to`. */
export interface Change {
  from: string;
  /** `saved`, with the user's work put back wherever the attempt took it away. */
  to: string;
  saved: string;
  /** The files in which it was put back. */
  takesAway: string[];
}

export interface StoredRace {
  id: string;
  base: string;
  /** The base of each attempt that has one of its own. */
  bases: Record<number, string>;
  /** The saved commit of each attempt that has one. Number 0 is the merged whole of a split. */
  attempts: Record<number, string>;
  /** The applies that stand, oldest first. One without `files` was whole. */
  applies: { attempt: number; files?: string[] }[];
  /** Whether anything of it has ever been applied, though it may since have been undone. */
  wasApplied: boolean;
  /** `abandoned`: its process died before `setRaceRunning(…, false)`. */
  state: "running" | "abandoned" | "ended";
  createdAt: number;
  updatedAt: number;
  /** The caller's JSON. */
  record: unknown;
}

export interface SweepReport extends Salvage {
  /** Races that were removed for their age, with each attempt's commit. */
  expired: { id: string; commits: Record<number, string> }[];
  recovered: Recovery[];
}

/** What is left of an expired race. `ref` is that of the first of `attempts`, in `store`. */
export interface ExpiredWork {
  id: string;
  attempts: string[];
  store: string;
  ref: string;
}

export interface FileChange {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  oldPath?: string;
  added: number;
  removed: number;
  binary: boolean;
}

export interface Patch {
  text: string;
  cut: boolean;
}

export interface ApplyOptions {
  stage?: boolean;
  /** Only these files and folders. Naming one of `Change.takesAway` exactly takes the user's work in it away. */
  files?: string[];
  /** No name in `files` takes work away. */
  keepUserWork?: boolean;
  /** Takes back the race's applies in the same step. */
  swap?: boolean;
  /**
   * Gets every path that would be written or deleted, and those of them that would lose work of the user's. Throws to
   * refuse. No lock is held while it runs.
   */
  authorize?: (paths: string[], takenAway: string[]) => Promise<void>;
}

export interface ApplyResult {
  attempt: number;
  /** Written or deleted. Empty when the tree already was as wanted. */
  paths: string[];
  /** Files in which the attempt took the user's work away, and the apply did not. */
  spared: string[];
  warnings: Warning[];
}

/** A half-done apply or undo that was rolled back. */
export interface Recovery {
  raceId: string;
  attempt: number;
  action: "apply" | "undo";
  /** Edited since the crash, so left as they are. */
  leftAlone: string[];
}
