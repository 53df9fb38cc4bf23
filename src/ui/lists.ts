// Lists in the room that there is: key hints, scrolled text, and items of which one is selected.
import { type Line, line, muted, strong, type Words, widthOf } from "./lines.ts";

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
