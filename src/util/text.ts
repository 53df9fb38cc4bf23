import { stripVTControlCharacters } from "node:util";

export function byteLength(text: string): number {
  return Buffer.byteLength(text, "utf8");
}

const isContinuationByte = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

/** The longest start of `text` within `limit` bytes of UTF-8, cut on a character boundary. */
export function headBytes(text: string, limit: number): string {
  if (limit <= 0) return "";
  const bytes = Buffer.from(text.slice(0, limit + 1));
  if (bytes.length <= limit) return text;
  let end = limit;
  while (isContinuationByte(bytes[end])) end--;
  return bytes.toString("utf8", 0, end);
}

/** The longest end of `text` within `limit` bytes of UTF-8, cut on a character boundary. */
export function tailBytes(text: string, limit: number): string {
  if (limit <= 0) return "";
  const bytes = Buffer.from(text.slice(-limit - 1));
  if (bytes.length <= limit) return text;
  let start = bytes.length - limit;
  while (isContinuationByte(bytes[start])) start++;
  return bytes.toString("utf8", start);
}

const CUT_MARK = " […] ";

/** Fits `text` into `limit` bytes by dropping its middle: openings state the point, endings the result. */
export function elide(text: string, limit: number): string {
  if (text.length <= limit && byteLength(text) <= limit) return text;
  const room = limit - byteLength(CUT_MARK);
  if (room <= 0) return headBytes(text, limit);
  const head = Math.ceil(room * 0.7);
  return headBytes(text, head) + CUT_MARK + tailBytes(text, room - head);
}

/** Safe for a terminal: no escape sequences, control characters or direction overrides. Keeps newlines and tabs. */
export function stripControls(text: string): string {
  // A progress bar redraws its line after a carriage return.
  const lines = stripVTControlCharacters(text).replace(/(?<=.)\r+(?=.)/g, "\n");
  return lines.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** One terminal-safe line of at most `width` characters. */
export function oneLine(text: string, width = 200): string {
  const line = stripControls(text.trimStart().slice(0, width * 8 + 200))
    .replace(/\s+/g, " ")
    .trim();
  const characters = [...line];
  return characters.length <= width ? line : `${characters.slice(0, Math.max(0, width - 1)).join("")}…`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first `shown` items, then how many were left out. */
export function listSome(items: readonly string[], shown: number, count = items.length): string {
  const rest = count - shown;
  return items.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function describeBranch(branch: string | null): string {
  return branch === null ? "a detached HEAD" : `branch ${branch}`;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 9950) return `${(Math.max(0, milliseconds) / 1000).toFixed(1)}s`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}
