import type { Activity } from "../../host/activity.ts";
import { formatDuration, formatUsd, oneLine } from "../../util/text.ts";
import { clip, wrap } from "../../util/wrap.ts";
import type { Frame } from "../protocol.ts";

export const SPINNER_INTERVAL_MS = 250;
const SPINNER = "⠋⠙⠸⠴⠦⠇";

const style = (code: number) => (text: string) => `\x1b[${code}m${text}\x1b[0m`;
const bold = style(1);
const dim = style(2);
const red = style(31);
const green = style(32);
const yellow = style(33);
const cyan = style(36);

const TOOL_MARKS = { running: cyan("●"), done: green("✓"), failed: red("✗") };

function renderEntry(entry: Activity, width: number, height: number): string[] {
  if (entry.kind === "text") return wrap(entry.delta, width).slice(-height);
  if (entry.kind === "note") return wrap(`! ${entry.text}`, width).map(yellow);
  const name = clip(oneLine(entry.name), width - 2);
  const detail = clip(oneLine(entry.detail, width), width - 3 - Bun.stringWidth(name));
  return [`${TOOL_MARKS[entry.state]} ${bold(name)}${detail && ` ${dim(detail)}`}`];
}

/** Works back from the newest entry, so the cost follows the size of the pane. */
function renderBody(entries: readonly Activity[], width: number, height: number): string[] {
  const rows: string[] = [];
  let below: Activity | undefined;
  for (const entry of entries.toReversed()) {
    if (rows.length >= height) break;
    const own = renderEntry(entry, width, height);
    if (own.length === 0) continue;
    const spaced = below && height >= 10 && (entry.kind === "text" || below.kind === "text");
    rows.unshift(...own, ...(spaced ? [""] : []));
    below = entry;
  }
  return rows.slice(Math.max(0, rows.length - height));
}

function renderStatus(frame: Frame, width: number, now: number): string {
  const spinner = SPINNER.charAt(Math.floor(now / SPINNER_INTERVAL_MS) % SPINNER.length);
  const figures = clip(`${formatDuration(now - frame.startedAt)} · ${formatUsd(frame.cost)}`, width - 2);
  const step = clip(oneLine(frame.step || "working"), width - 3 - figures.length);
  const gap = " ".repeat(Math.max(0, width - 2 - Bun.stringWidth(step) - figures.length));
  return `${cyan(spinner)} ${dim(step)}${gap}${figures}`;
}

/** One string for each row of the pane: the title, the latest activity, then the step, time and cost. */
export function renderFrame(frame: Frame, { width, height }: { width: number; height: number }, now: number): string[] {
  const rule = height >= 10 ? [dim("─".repeat(width))] : [];
  const head = [bold(cyan(clip(oneLine(frame.title), width))), ...rule];
  const foot = [...rule, renderStatus(frame, width, now)];
  const room = Math.max(0, height - head.length - foot.length);
  const body = renderBody(frame.entries, width, room);
  return [...head, ...body, ...Array<string>(room - body.length).fill(""), ...foot].slice(0, height);
}
