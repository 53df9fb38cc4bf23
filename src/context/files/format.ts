import { MAX_FILE_BYTES, MAX_LINES } from "./limits.ts";
import type { LineRange } from "./references.ts";
import type { Excerpt, FileRead } from "./types.ts";

// The wording here is OpenCode's, not ours: it must match its Read tool byte for byte.

function formatFooter({ lines, firstLine, total, cut }: Excerpt): string {
  if (!cut) return `End of file - total ${total} lines`;
  const last = firstLine + lines.length - 1;
  const showing = `Showing lines ${firstLine}-${last}`;
  const next = `Use offset=${last + 1} to continue.`;
  if (cut === "bytes") return `Output capped at ${MAX_FILE_BYTES / 1024} KB. ${showing}. ${next}`;
  return `${showing}${total === undefined ? "" : ` of ${total}`}. ${next}`;
}

function formatFile(excerpt: Excerpt): string {
  const numbered = excerpt.lines.map((line, index) => `${excerpt.firstLine + index}: ${line}`);
  return `<content>\n${numbered.join("\n")}\n\n(${formatFooter(excerpt)})\n</content>`;
}

function formatFolder({ lines, total, cut }: Excerpt): string {
  const footer = cut
    ? `Showing ${lines.length} of ${total} entries. Use 'offset' parameter to read beyond entry ${lines.length + 1}`
    : `${total} entries`;
  return `<entries>\n${lines.join("\n")}\n\n(${footer})\n</entries>`;
}

/** The arguments with which the real tool would print the same. */
function toInput(filePath: string, excerpt: Excerpt, range?: LineRange): FileRead["input"] {
  if (excerpt.kind === "directory")
    return excerpt.cut === "bytes" ? { filePath, limit: excerpt.lines.length } : { filePath };
  if (!range) return { filePath };
  if (range.last === undefined) return { filePath, offset: range.first };
  return { filePath, offset: range.first, limit: Math.min(range.last - range.first + 1, MAX_LINES) };
}

export function formatInstructions(filePath: string, { lines }: Excerpt): string {
  return `Instructions from: ${filePath}\n${lines.join("\n")}\n`;
}

export function formatRead(filePath: string, excerpt: Excerpt, range?: LineRange, instructions?: string): FileRead {
  const body = excerpt.kind === "file" ? formatFile(excerpt) : formatFolder(excerpt);
  const reminder = instructions ? `\n\n<system-reminder>\n${instructions}\n</system-reminder>` : "";
  const output = `<path>${filePath}</path>\n<type>${excerpt.kind}</type>\n${body}${reminder}`;
  return { ...excerpt, input: toInput(filePath, excerpt, range), output, instructions };
}
