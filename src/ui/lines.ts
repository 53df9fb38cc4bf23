// Screens are laid out as plain data, so that what they say can be tested without a terminal.
import { stripControls } from "../util/text.ts";
import { clip, wrap } from "../util/wrap.ts";

export type Tone = "text" | "muted" | "accent" | "success" | "warning" | "error";

export interface Line {
  spans: { text: string; tone: Tone; bold: boolean }[];
  highlighted?: boolean;
  onClick?(): void;
}

export type Words = string | false | undefined;
type Piece = Line | Words;
type LinePart = Line | Line[] | false | undefined | "";

export const BLANK: Line = { spans: [] };

/** The only way text gets into a line, so none can carry a control sequence or break the layout. */
export function span(text: Words, tone: Tone = "text", bold = false): Line {
  return text ? { spans: [{ text: stripControls(text).replace(/[\n\t]/g, " "), tone, bold }] } : BLANK;
}

export const muted = (text: Words): Line => span(text, "muted");
export const strong = (text: Words, tone: Tone = "text"): Line => span(text, tone, true);

/** The pieces that are there, side by side. */
export function line(...pieces: Piece[]): Line {
  return { spans: pieces.flatMap((piece) => (typeof piece === "object" ? piece : span(piece)).spans) };
}

/** The parts that are there, one below the other. */
export const stack = (...parts: LinePart[]): Line[] => parts.flatMap((part) => part || []);

/** The same, with a blank line between any two. */
export const sections = (...parts: LinePart[]): Line[] =>
  parts.flatMap((part) => (stack(part).length > 0 ? stack(BLANK, part) : [])).slice(1);

export const textOf = ({ spans }: Line): string => spans.map(({ text }) => text).join("");
export const widthOf = (row: Line): number => Bun.stringWidth(textOf(row));
export const pad = (row: Line, width: number): Line => line(row, " ".repeat(Math.max(0, width - widthOf(row))));
export const indent = (rows: LinePart, prefix: Piece = "  "): Line[] => stack(rows).map((row) => line(prefix, row));
export const clickable = (rows: LinePart, onClick: () => void): Line[] =>
  stack(rows).map((row) => ({ ...row, onClick }));
export const drawRule = (width: number): Line => muted("─".repeat(width));

/** Cuts a line to `width` columns, with an ellipsis. */
export function fit(row: Line, width: number): Line {
  if (widthOf(row) <= width) return row;
  let room = width;
  for (const [index, piece] of row.spans.entries()) {
    const needed = Bun.stringWidth(piece.text);
    if (needed >= room)
      return { spans: row.spans.slice(0, index).concat({ ...piece, text: clip(`${piece.text} `, room) }) };
    room -= needed;
  }
  return row;
}

/** `right` stays whole at the right edge, and `left` gives way. */
export function spread(left: Line, right: Line, width: number): Line {
  const start = fit(left, width - widthOf(right) - 2);
  return line(start, " ".repeat(Math.max(1, width - widthOf(start) - widthOf(right))), right);
}

/** Wraps at spaces. Past `limit` lines, the last ends in an ellipsis. */
export function paragraph(text: Words, width: number, tone: Tone = "text", limit = Infinity): Line[] {
  const rows = wrap(text || "", width);
  const shown = rows.slice(0, limit);
  if (rows.length > limit && limit > 0) shown.push(clip(`${shown.pop()} …`, width));
  return shown.map((row) => span(row, tone));
}
