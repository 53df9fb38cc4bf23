// What a fork came back with: by the prompt, in the list, and on the review screen.
import type { ForkResult } from "../fork/finish/report.ts";
import type { ForkView } from "../fork/view.ts";
import { formatSpared } from "../format/people/fork.ts";
import { formatFigures, standingOfFork, stateOf } from "./fork-lines.ts";
import {
  clickable,
  fit,
  indent,
  type Line,
  line,
  muted,
  paragraph,
  span,
  spread,
  strong,
  type Tone,
  textOf,
  widthOf,
} from "./lines.ts";
import type { Loaded } from "./reactive.ts";

export const REVIEW_KEY = "ctrl+y";
/** A title, one line of the summary, and the files. */
const FEWEST_LINES = 3;
const FILE_LINES = 2;

export type LoadedResult = Loaded<ForkResult | undefined>;
type Arrival = { fork: ForkView; result: LoadedResult; open(): void };
type FileList = { label: string; files: string[]; tone: Tone; count?: number };

export function drawTitle(fork: ForkView, now: number, width: number): Line {
  const standing = standingOfFork(fork, now);
  const title = strong(`${standing.mark} Fork ${standing.state}: `, standing.tone);
  return spread(line(title, fork.task), muted(formatFigures(standing)), width);
}

/** As many names as fit in `limit` lines, and a count of the others. */
export function drawFiles(
  { label, files, tone, count = files.length }: FileList,
  width: number,
  limit = FILE_LINES,
): Line[] {
  const draw = (shown: number, names = files): Line[] => {
    const rest = count > shown ? ` and ${count - shown} more` : "";
    return paragraph(`${label}: ${names.slice(0, shown).join(", ")}${rest}`, width, tone);
  };
  let shown = 1;
  while (shown < files.length && draw(shown + 1).length <= limit) shown++;
  const [first] = files;
  if (!first) return [];
  if (draw(shown).length <= limit) return draw(shown);
  // Wrapping would leave the label alone on its line.
  const short = draw(1, [first.replace(/.*\//s, "…/")]);
  return short.length <= limit ? short : [fit(span(short.map(textOf).join(" "), tone), width)];
}

/** In `height` lines. A summary that is too long loses its middle, as its end holds the conclusion or the question. */
export function drawResult(fork: ForkView, { value, error }: LoadedResult, width: number, height: number): Line[] {
  if (!value) return paragraph(error, width, "error", height);
  const limit = height > FEWEST_LINES ? FILE_LINES : 1;
  const files = [
    ...drawFiles({ label: "Changed", files: value.changed, tone: "accent", count: fork.changedCount }, width, limit),
    ...drawFiles({ label: "Author unknown", files: value.unknown ?? [], tone: "warning" }, width, 1),
  ];
  const said = paragraph(value.summary, width).filter((row) => textOf(row).trim());
  const room = Math.max(1, height - files.length);
  if (said.length <= room) return [...said, ...files];
  if (room < FEWEST_LINES) return [...paragraph(said.map(textOf).join("\n"), width, "text", room), ...files];
  const end = Math.floor((room - 1) / 2);
  const cut = muted(`⋯ ${said.length - room + 1} more lines`);
  return [...said.slice(0, room - 1 - end), cut, ...said.slice(-end), ...files];
}

/** Results that the user has yet to move on from, newest first. They share `height` lines. */
export function drawArrivals(arrivals: Arrival[], width: number, height: number, most = height): Line[] {
  const shown = arrivals.slice(0, Math.max(1, Math.min(most, Math.floor((height - 1) / FEWEST_LINES))));
  const [first] = shown;
  if (!first) return [];
  const share = Math.floor((height - 1) / shown.length);
  const cards = shown.flatMap(({ fork, result, open }) => {
    const cause = paragraph(fork.cause, width - 2, stateOf(fork).tone, share > 2 * FEWEST_LINES ? 2 : 1);
    const body = [...cause, ...drawResult(fork, result, width - 2, share - 1 - cause.length)];
    return clickable([drawTitle(fork, 0, width), ...indent(body)], open);
  });
  if (cards.length >= height && shown.length > 1) return drawArrivals(arrivals, width, height, shown.length - 1);
  const sum = (side: "work" | "returned"): number =>
    shown.reduce((all, { fork }) => all + (fork.spared?.[side] ?? 0), 0);
  const spared = formatSpared({ spared: { work: sum("work"), returned: sum("returned") } });
  const rest = arrivals.length - shown.length;
  const hint = line("  ", strong(REVIEW_KEY), muted(first.fork.changedCount ? " diff, undo" : " read"));
  const hasRoom = widthOf(hint) + 2 + widthOf(muted(spared)) <= width;
  const note = rest > 0 ? strong(`and ${rest} more: /forks`, "accent") : muted(hasRoom && spared);
  return [...cards, ...clickable(spread(hint, note, width), first.open)];
}
