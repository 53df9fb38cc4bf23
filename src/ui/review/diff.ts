// A change's diff, one file and one screenful at a time, and the ticking of its files.
import { createMemo } from "opentui:runtime-module:solid-js";
import type { FileChange, Patch } from "../../workspace/types.ts";
import { box, type Element, textBlock } from "../elements.ts";
import { type Line, line, muted, span, spread, stack, strong } from "../lines.ts";
import { type Actions, type Item, showMenu } from "../menu.ts";
import { follow, signal } from "../reactive.ts";
import type { Keys } from "../terminal.ts";
import { createHunkRenderer } from "./hunk.ts";
import { countFitting, parseRows, toPatches, type Viewport } from "./patch-window.ts";
import type { Subject, Tick } from "./subject.ts";

const WHEEL_ROWS = 3;
const ROOMY_LINES = 12;

type Diff = { element: Element; keys: Keys; actions(): Actions; scroll(rows: number): void };

function drawFileName({ path, oldPath, status, added, removed, binary }: FileChange, tick?: Tick): Line {
  const box = span(tick && (tick.ticked ? "[x] " : "[ ] "), "accent");
  const size = binary ? muted(" binary") : line(span(` +${added}`, "success"), span(` -${removed}`, "error"));
  const name = strong(oldPath ? `${oldPath} → ${path}` : path);
  return line(box, name, tick?.note, status !== "modified" && muted(` ${status}`), size);
}

function explainNoLines(file: FileChange, { text }: Patch): string {
  if (file.binary) return "A binary file. Its contents are not shown.";
  return text.match(/^(?:old mode|new mode|rename from|rename to) .*/gm)?.join(", ") ?? "No lines to show.";
}

function listFileItems(subject: Subject, files: FileChange[], show: (path: string) => void): Item[] {
  const ticks = subject.ticksOf(files);
  const isAnyTicked = ticks.some(({ ticked }) => ticked);
  const tickAll = (): void => subject.setTicks(ticks.map(({ path, isRisky }) => [path, !isAnyTicked && !isRisky]));
  return files.map((file, index) => {
    const tick = ticks[index];
    const actions = {
      return: { label: "show", run: () => show(file.path) },
      space: tick && { label: "tick", stays: true, run: () => subject.setTicks([[file.path, !tick.ticked]]) },
      a: tick && { label: "none or all", stays: true, run: tickAll },
    };
    return { id: file.path, lines: drawFileName(file, tick), actions };
  });
}

export function createDiff(subject: Subject, viewport: () => Viewport): Diff {
  const { ui } = subject;
  const key = createMemo(() => subject.source()?.key);
  const listing = follow(key, () => subject.source()?.listFiles());
  const files = (): FileChange[] => listing().value ?? [];
  // By path, so that the same file stays open from one attempt to the next.
  const path = signal<string | undefined>(undefined);
  const file = createMemo(() => files().find((one) => one.path === path()) ?? files()[0]);
  const index = (): number => files().indexOf(file() as FileChange);
  const start = signal<number | undefined>(undefined);
  const patch = follow(file, (shown) => {
    start.set(undefined);
    return subject.source()?.readPatch(shown);
  });
  const view = createMemo(() => viewport().view);
  const width = (): number => viewport().width;
  const rows = createMemo(() => parseRows(patch().value?.text ?? "", view()));
  const body = (): Viewport => ({ ...viewport(), height: viewport().height - 1 });
  const countFrom = (row: number, step: 1 | -1): number => countFitting(rows(), row, step, body());
  const clamp = (row: number): number => Math.max(0, Math.min(row, rows().length - countFrom(rows().length - 1, -1)));
  const firstChange = createMemo(() => rows().findIndex(({ changed }) => changed));
  // A small preview has no room for leading context.
  const top = createMemo(() => clamp(start() ?? (body().height < ROOMY_LINES ? firstChange() : 0)));
  const count = createMemo(() => countFrom(top(), 1));
  const scroll = (by: number): void => start.set(clamp(top() + by));
  const stepFile = (step: number): void => path.set(files().at((index() + step) % files().length)?.path);

  function drawHeader(): Line[] {
    const [shown, { value, error }] = [file(), patch()];
    const failure = listing().error ?? error;
    if (failure) return [span(failure, "error")];
    if (!shown) return stack(key() !== undefined && muted(listing().value ? "No differences." : "Loading…"));
    const ticks = subject.ticksOf(files());
    const ticked = ticks.filter((tick) => tick.ticked).length;
    const position = line(
      value?.cut && strong("too large, only its start is shown · ", "warning"),
      count() < rows().length &&
        body().height > 0 &&
        muted(`rows ${top() + 1}-${top() + count()} of ${rows().length} · `),
      muted(`file ${index() + 1} of ${files().length}`),
      ticked < ticks.length && span(`, ${ticked} ticked`, "accent"),
    );
    const empty = value && rows().length === 0 && muted(explainNoLines(shown, value));
    return stack(spread(drawFileName(shown, ticks[index()]), position, width()), empty);
  }
  const renderHunk = createHunkRenderer(ui.terminal);
  const renderHunks = (): Element[] =>
    toPatches(rows().slice(top(), top() + count())).flatMap((hunk, at) => [
      ...(at > 0 ? [textBlock(ui.terminal, width, () => [muted("   ⋯")])] : []),
      renderHunk(hunk, view(), file()?.path ?? ""),
    ]);
  const onMouseScroll = ({ scroll: wheel }: { scroll?: { direction: string } }): void =>
    scroll(wheel?.direction === "up" ? -WHEEL_ROWS : WHEEL_ROWS);
  const frame = { flexGrow: 1, flexShrink: 1, flexBasis: 0, overflow: "hidden", onMouseScroll };

  return {
    element: box(frame, textBlock(ui.terminal, width, drawHeader), box({}, renderHunks)),
    scroll,
    keys: {
      left: () => stepFile(-1),
      right: () => stepFile(1),
      pageup: () => scroll(-countFrom(top() - 1, -1)),
      pagedown: () => scroll(count()),
      home: () => scroll(-Infinity),
      end: () => scroll(Infinity),
    },
    actions() {
      if (key() === undefined) return {};
      const tick = subject.ticksOf(files()).find((one) => one.path === file()?.path);
      const list = (): void => showMenu(ui, { title: "Files", items: () => listFileItems(subject, files(), path.set) });
      return {
        return: !subject.expanded() && { label: "diff", run: () => subject.expanded.set(true) },
        space: tick && { label: "tick file", run: () => subject.setTicks([[tick.path, !tick.ticked]]) },
        l: { label: "files", run: list },
      };
    },
  };
}
