import type { FileRead, Excerpt as HostExcerpt } from "../../host/types.ts";

export type { FileRead };

export interface FileRequest {
  /** The workspace: nothing outside it is loaded. */
  root: string;
  /** The session's working directory. Relative names try it first, then `root`. */
  directory: string;
  files?: readonly string[];
  /** Searched for `@references`. */
  prompt: string;
  /** The parent's read rule. Asked about both the given and the real path, of folders too. */
  mayRead: (absolutePath: string) => boolean;
  /** The names under which a folder may hold instructions, the preferred one first. */
  instructionFiles?: readonly string[];
  signal?: AbortSignal;
}

export interface Excerpt extends HostExcerpt {
  /** Set when the file is neither valid UTF-8 nor marked by a BOM. */
  guessedEncoding?: string;
}

/** Each reason is a section of prompts/files.md. */
export type SkipReason =
  | "missing"
  | "no-match"
  | "outside"
  | "denied"
  | "special"
  | "binary"
  | "unknown-encoding"
  | "unreadable"
  | "bad-range"
  | "past-end"
  | "too-deep"
  | "bad-glob"
  | "file-limit"
  | "byte-limit"
  | "reference-limit"
  | "cut-bytes"
  | "cut-lines"
  | "cut-long-lines"
  | "cut-listing"
  | "guessed-encoding";

/** Something left out, loaded only in part, or perhaps decoded wrongly. */
export interface Skip {
  name: string;
  reason: SkipReason;
  /** Set when this stands for that many, such as the rest of a glob's matches. */
  count?: number;
  encoding?: string;
}

export interface LoadedFiles {
  reads: FileRead[];
  skips: Skip[];
}
