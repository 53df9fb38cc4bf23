// Screens are laid out as plain data, so that what they say can be tested without a terminal.
import { stripControls } from "../util/text.ts";
import { clip, wrap } from "../util/wrap.ts";

export type Tone = "text" | "muted" | "accent" | "success" | "warning" | "error";

export interface Line {
  spans: { text: string; tone: Tone; bold: boolean }[];
  highlighted?: boolean;
  onClick?(): void;
}

type Words = string | false | undefined;
type Piece = Line | Words;
type Part = Line | Line[] | false | undefined | "";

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
export const stack = (...parts: Part[]): Line[] => parts.flatMap((part) => part || []);

/** The same, with a blank line between any two. */
export const sections = (...parts: Part[]): Line[] =>
  parts.flatMap((part) => (stack(part).length > 0 ? stack(BLANK, part) : [])).slice(1);

export const textOf = ({ spans }: Line): string => spans.map(({ text }) => text).join("");
export const widthOf = (row: Line): number => Bun.stringWidth(textOf(row));
export const pad = (row: Line, width: number): Line => line(row, " ".repeat(Math.max(0, width - widthOf(row))));
export const indent = (rows: Part, prefix: Piece = "  "): Line[] => stack(rows).map((row) => line(prefix, row));
export const clickable = (rows: Part, onClick: () => void): Line[] => stack(rows).map((row) => ({ ...row, onClick }));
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

/** What each key does, on as many lines as that needs. */
export function drawHints(keys: Record<string, Words | { label: string }>, width: number): Line[] {
  const rows: Line[] = [];
  for (const [key, does] of Object.entries(keys)) {
    if (!does) continue;
    const hint = line(strong(key.replace("return", "enter")), " ", muted(typeof does === "string" ? does : does.label));
    const last = rows.at(-1);
    rows.push(last && widthOf(last) + 2 + widthOf(hint) <= width ? line(rows.pop(), "  ", hint) : hint);
  }
  return rows;
}

/** The selected item, marked so that it shows without colour too. */
export function markItem(rows: Line[], highlighted: boolean, onClick: () => void): Line[] {
  const mark = highlighted ? strong("› ", "accent") : "  ";
  return rows.map((row, index) => ({ ...line(index === 0 ? mark : "  ", row), highlighted, onClick }));
}

/** In `height` lines, from line `start` on. If that is not all of them, the last says so and names the `keys`. */
export function scrollLines(rows: Line[], start: number, height: number, keys: string): Line[] {
  if (rows.length <= height) return rows;
  const shown = rows.slice(start, start + height - 1);
  const range = `lines ${start + 1}-${start + shown.length} of ${rows.length}`;
  return [...shown, line(strong(range, "warning"), muted(`  ${keys} scroll`))];
}

/** As many whole items around the selected one as fit in `height` lines, and a count of the others. */
export function scrollItems(items: Line[][], selected: number, height: number): Line[] {
  if (items.flat().length <= height) return items.flat();
  const fits = (from: number, to: number): boolean => items.slice(from, to).flat().length < height;
  let [start, end] = [selected, selected + 1];
  while (start > 0 && fits(start - 1, end)) start--;
  while (end < items.length && fits(start, end + 1)) end++;
  const hidden = [start > 0 && `  ↑ ${start} more`, end < items.length && `  ↓ ${items.length - end} more`];
  const shown = items.slice(start, end).flat();
  return [...shown.slice(0, Math.max(1, height - 1)), line(...hidden.map(muted))];
}
