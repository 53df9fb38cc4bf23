// The host's renderer lays out every line it is given, so it gets only those that are on screen.

export type DiffView = "unified" | "split";

const LINE_CHARACTERS = 2000;
/** Line number, sign and padding. */
const GUTTER_COLUMNS = 9;

/** One row on screen, before wrapping. `changed` rows hold a removed line, an added one or, when split, both. */
export interface PatchRow {
  hunk: number;
  /** The line numbers that this row's sides have, or would have. */
  oldNumber: number;
  newNumber: number;
  changed: boolean;
  old?: string;
  new?: string;
}

/** Under review, a hidden character is worth seeing, so each gets a picture in place of its effect. */
function reveal(text: string): string {
  const rest = text.length - LINE_CHARACTERS;
  const shown = rest > 0 ? `${text.slice(0, LINE_CHARACTERS).toWellFormed()} [${rest} more characters]` : text;
  return shown.replaceAll("\t", "    ").replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
  });
}

export function parseRows(patch: string, view: DiffView): PatchRow[] {
  const lines = patch.split("\n");
  const isCrlf = lines.every((text) => !/^[ +-]/.test(text) || /^(?:\+\+\+|---) /.test(text) || text.endsWith("\r"));
  const rows: PatchRow[] = [];
  let [hunk, oldNumber, newNumber, inHunk] = [0, 0, 0, false];
  /** The first removed line that no added one sits beside yet. */
  let unpaired = 0;
  for (const text of lines) {
    const header = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(text);
    if (header) [hunk, oldNumber, newNumber, unpaired] = [hunk + 1, Number(header[1]), Number(header[2]), rows.length];
    if (header || text.startsWith("diff ")) inHunk = header !== null;
    const sign = text[0];
    if (!inHunk || (sign !== " " && sign !== "+" && sign !== "-")) continue;
    const content = reveal(text.slice(1, isCrlf && text.endsWith("\r") ? -1 : undefined));
    const partner = sign === "+" && view === "split" ? rows[unpaired] : undefined;
    const sides = { old: sign === "+" ? undefined : content, new: sign === "-" ? undefined : content };
    if (partner) Object.assign(partner, { new: content, newNumber });
    else rows.push({ hunk, oldNumber, newNumber, changed: sign !== " ", ...sides });
    if (sign !== "-") unpaired = partner ? unpaired + 1 : rows.length;
    if (sign !== "+") oldNumber++;
    if (sign !== "-") newNumber++;
  }
  return rows;
}

function toPatch(rows: PatchRow[]): string {
  const body: string[] = [];
  const added: string[] = [];
  for (const row of rows) {
    if (!row.changed) body.push(...added.splice(0), ` ${row.old}`);
    if (row.changed && row.old !== undefined) body.push(`-${row.old}`);
    if (row.changed && row.new !== undefined) added.push(`+${row.new}`);
  }
  const [before, after] = [rows.filter((row) => row.old !== undefined), rows.filter((row) => row.new !== undefined)];
  const header = `@@ -${before[0]?.oldNumber ?? 0},${before.length} +${after[0]?.newNumber ?? 0},${after.length} @@`;
  return ["--- a", "+++ b", header, ...body, ...added, ""].join("\n");
}

/** A valid patch for each hunk that `rows` touch. */
export function toPatches(rows: PatchRow[]): string[] {
  return [...Map.groupBy(rows, ({ hunk }) => hunk).values()].map(toPatch);
}

export interface Viewport {
  view: DiffView;
  width: number;
  height: number;
}

/** How many rows fit from `start` on, or with a `step` of -1 backwards. At least one. */
export function countFitting(rows: PatchRow[], start: number, step: 1 | -1, { view, width, height }: Viewport): number {
  const columns = Math.max(1, Math.floor(view === "split" ? width / 2 : width) - GUTTER_COLUMNS);
  let [count, used] = [0, 0];
  for (let row = rows[start]; row; row = rows[start + count * step]) {
    const longest = Math.max(1, Bun.stringWidth(row.old ?? ""), Bun.stringWidth(row.new ?? ""));
    const gap = count > 0 && rows[start + (count - 1) * step]?.hunk !== row.hunk ? 1 : 0;
    used += Math.ceil(longest / columns) + gap;
    if (used > height) break;
    count++;
  }
  return Math.max(1, count);
}
