import { stripControls } from "./text.ts";

export function clip(text: string, width: number): string {
  if (width < 1) return "";
  const clipped = Bun.sliceAnsi(text, 0, width, "…");
  // A wide character that starts in the last column is kept whole.
  return Bun.stringWidth(clipped) > width ? clip(text, width - 1) : clipped;
}

/** `text` made safe for a terminal, and wrapped at spaces. The rows of an indented line are all indented. */
export function wrap(text: string, width: number): string[] {
  const safe = stripControls(text).replaceAll("\t", "  ").replace(/^\n+/, "").trimEnd();
  return (safe ? safe.split("\n") : []).flatMap((line) => {
    const margin = " ".repeat(Math.min(line.length - line.trimStart().length, Math.max(0, width / 2)));
    const rows = Bun.wrapAnsi(line, Math.max(1, width - margin.length), { hard: true });
    return rows.split("\n").map((row) => margin + row);
  });
}
