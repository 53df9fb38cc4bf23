// Screens are laid out as plain data, so that what they say can be tested without a terminal.
import { clip, wrap } from "../panes/viewer/wrap.ts";
import { stripControls } from "../util/text.ts";

export type Tone = "text" | "muted" | "accent" | "success" | "warning" | "error";

export interface Span {
  text: string;
  tone: Tone;
  bold?: boolean;
}

export interface Line {
  spans: Span[];
  highlighted?: boolean;
  onClick?(): void;
}

type Words = string | false | undefined;
type Piece = Span | Words;

export const BLANK: Line = { spans: [] };

/** The only way text gets into a line, so none can carry a control sequence or break the layout. */
export function span(text: string, tone: Tone = "text", bold = false): Span {
  return { text: stripControls(text).replace(/[\n\t]/g, " "), tone, bold };
}

export const muted = (text: string): Span => span(text, "muted");
export const strong = (text: string, tone: Tone = "text"): Span => span(text, tone, true);

export function line(...pieces: Piece[]): Line {
  return { spans: pieces.flatMap((piece) => (!piece ? [] : typeof piece === "string" ? [span(piece)] : [piece])) };
}

type Part = Line | Line[] | false | undefined | "";

/** The parts that are there, one below the other. */
export const stack = (...parts: Part[]): Line[] => parts.flatMap((part) => part || []);

/** The same, with a blank line between any two. */
export const sections = (...parts: Part[]): Line[] =>
  parts.flatMap((part) => (stack(part).length > 0 ? stack(BLANK, part) : [])).slice(1);

export const textOf = ({ spans }: Line): string => spans.map(({ text }) => text).join("");
export const widthOf = (row: Line): number => Bun.stringWidth(textOf(row));

export function pad(piece: Span, width: number): Span {
  return { ...piece, text: piece.text + " ".repeat(Math.max(0, width - Bun.stringWidth(piece.text))) };
}

/** Cuts a line to `width` columns, with an ellipsis. */
export function fit(row: Line, width: number): Line {
  if (widthOf(row) <= width) return row;
  const spans: Span[] = [];
  let room = width;
  for (const piece of row.spans) {
    const needed = Bun.stringWidth(piece.text);
    if (needed >= room) return { ...row, spans: [...spans, { ...piece, text: clip(`${piece.text} `, room) }] };
    spans.push(piece);
    room -= needed;
  }
  return row;
}

/** `right` stays whole at the right edge, and `left` gives way. */
export function spread(left: Line, right: Line, width: number): Line {
  const start = fit(left, width - widthOf(right) - 2);
  return line(...start.spans, " ".repeat(Math.max(1, width - widthOf(start) - widthOf(right))), ...right.spans);
}

export function indent(row: Line, prefix: Span | string): Line {
  return { ...row, spans: line(prefix, ...row.spans).spans };
}

export const clickable = (rows: Line[], onClick: () => void): Line[] => rows.map((row) => ({ ...row, onClick }));
export const drawRule = (width: number): Line => line(muted("─".repeat(width)));

/** Wraps at spaces. Past `limit` lines, the last ends in an ellipsis. */
export function paragraph(text: Words, width: number, tone: Tone = "text", limit = Infinity): Line[] {
  const rows = wrap(text || "", width);
  const shown = rows.slice(0, limit);
  if (rows.length > limit && limit > 0) shown.push(clip(`${shown.pop()} …`, width));
  return shown.map((row) => line(span(row, tone)));
}

export type Hint = [key: string, action: string];

/** Key hints, on as many lines as they need. */
export function layOutHints(hints: (Hint | false | undefined)[], width: number): Line[] {
  const rows: Line[] = [];
  for (const [key, action] of hints.filter((hint) => Array.isArray(hint))) {
    const hint = line(strong(key), muted(` ${action}`));
    const last = rows.at(-1);
    if (last && widthOf(last) + 2 + widthOf(hint) <= width) last.spans.push(span("  "), ...hint.spans);
    else rows.push(hint);
  }
  return rows;
}

/** The selected item, marked so that it shows without colour too. */
export function markItem(rows: Line[], selected: boolean, onClick?: () => void): Line[] {
  return rows.map((row, index) => ({
    ...indent(row, selected && index === 0 ? strong("› ", "accent") : "  "),
    highlighted: selected,
    onClick,
  }));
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
  const hidden = [start > 0 && `↑ ${start} more`, end < items.length && `↓ ${items.length - end} more`];
  const shown = items.slice(start, end).flat();
  return [...shown.slice(0, Math.max(1, height - 1)), line(muted(`  ${hidden.filter(Boolean).join("  ")}`))];
}
