// A change's diff, one file and one screenful at a time.
import { createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { FileChange, Patch } from "../../workspace/types.ts";
import { box, diffBlock, type Element, textBlock } from "../elements.ts";
import { type Line, line, muted, type Span, span, spread, strong } from "../lines.ts";
import { follow } from "../state.ts";
import type { Terminal } from "../terminal.ts";
import { countFitting, type DiffView, parseRows, toPatches, type Viewport } from "./patch-window.ts";
import { createSyntax } from "./syntax.ts";

const WHEEL_ROWS = 3;
const ROOMY_LINES = 12;

export interface DiffSource {
  /** Changes when the diff does. */
  key: string;
  listFiles(): Promise<FileChange[]>;
  readPatch(file: FileChange): Promise<Patch>;
}

/** Whether an apply or an undo takes a file. */
export interface Tick {
  path: string;
  ticked: boolean;
  /** It could lose work of the user's, so it is only ever ticked by itself. */
  isRisky: boolean;
  notes: (Span | false | undefined)[];
}

export interface Diff {
  element: Element;
  files(): FileChange[];
  file(): FileChange | undefined;
  showFile(index: number): void;
  stepFile(step: number): void;
  scroll(rows: number): void;
  scrollPage(direction: 1 | -1): void;
}

export function drawFileName({ path, oldPath, status, added, removed, binary }: FileChange, tick?: Tick): Line {
  const size = binary ? [muted(" binary")] : [span(` +${added}`, "success"), span(` -${removed}`, "error")];
  return line(
    tick && span(tick.ticked ? "[x] " : "[ ] ", "accent"),
    strong(oldPath ? `${oldPath} → ${path}` : path),
    ...(tick?.notes ?? []),
    status !== "modified" && muted(` ${status}`),
    ...size,
  );
}

function explainNoLines(file: FileChange, { text }: Patch): string {
  if (file.binary) return "A binary file. Its contents are not shown.";
  return text.match(/^(?:old mode|new mode|rename from|rename to) .*/gm)?.join(", ") ?? "No lines to show.";
}

export function createDiff(
  terminal: Terminal,
  source: () => DiffSource | undefined,
  viewport: () => Viewport,
  ticksOf: (files: FileChange[]) => Tick[],
): Diff {
  const key = createMemo(() => source()?.key);
  const listing = follow(() => (key() ? untrack(source)?.listFiles() : undefined));
  const files = (): FileChange[] => listing().value ?? [];
  // By path, so that the same file stays open from one attempt to the next.
  const [path, setPath] = createSignal<string | undefined>(undefined);
  const file = createMemo(() => files().find((one) => one.path === path()) ?? files()[0]);
  const index = (): number => files().indexOf(file() as FileChange);
  const [start, setStart] = createSignal<number | undefined>(undefined);
  const patch = follow(() => {
    const shown = file();
    setStart(undefined);
    return shown && untrack(source)?.readPatch(shown);
  });
  const view = createMemo<DiffView>(() => viewport().view);
  const rows = createMemo(() => parseRows(patch().value?.text ?? "", view()));
  const body = (): Viewport => ({ ...viewport(), height: viewport().height - 1 });
  const lastStart = (): number => Math.max(0, rows().length - countFitting(rows(), rows().length - 1, -1, body()));
  const firstChange = createMemo(() => rows().findIndex(({ changed }) => changed));
  const clamp = (row: number): number => Math.max(0, Math.min(row, lastStart()));
  // A small preview has no room for leading context.
  const top = createMemo(() => clamp(start() ?? (body().height < ROOMY_LINES ? firstChange() : 0)));
  const count = createMemo(() => countFitting(rows(), top(), 1, body()));
  const scroll = (by: number): void => setStart(clamp(top() + by));
  const showFile = (at: number): void => setPath(files().at(at % files().length)?.path);

  function drawHeader(): Line[] {
    const [shown, { value, error }] = [file(), patch()];
    const failure = listing().error ?? error;
    if (failure) return [line(span(failure, "error"))];
    if (!shown) return key() ? [line(muted(listing().value ? "No differences." : "Loading…"))] : [];
    const range =
      count() < rows().length && body().height > 0 ? `rows ${top() + 1}-${top() + count()} of ${rows().length} · ` : "";
    const cut = value?.cut && strong("too large, only its start is shown · ", "warning");
    const ticks = ticksOf(files());
    const ticked = ticks.filter((tick) => tick.ticked).length;
    const some = ticked < ticks.length && span(`, ${ticked} ticked`, "accent");
    const position = line(cut, muted(`${range}file ${index() + 1} of ${files().length}`), some);
    const empty = value && rows().length === 0 ? [line(muted(explainNoLines(shown, value)))] : [];
    return [spread(drawFileName(shown, ticks[index()]), position, viewport().width), ...empty];
  }
  const syntaxOf = createSyntax(terminal);
  const width = (): number => viewport().width;
  const drawHunks = (): Element[] =>
    toPatches(rows().slice(top(), top() + count())).flatMap((hunk, at) => [
      ...(at > 0 ? [textBlock(terminal, width, () => [line(muted("   ⋯"))])] : []),
      diffBlock(terminal.palette(), hunk, view(), syntaxOf(file()?.path ?? "")),
    ]);
  const onMouseScroll = ({ scroll: wheel }: { scroll?: { direction: string } }): void =>
    scroll(wheel?.direction === "up" ? -WHEEL_ROWS : WHEEL_ROWS);

  return {
    element: box(
      { flexGrow: 1, flexShrink: 1, flexBasis: 0, overflow: "hidden", onMouseScroll },
      textBlock(terminal, width, drawHeader),
      box({}, drawHunks),
    ),
    files,
    file,
    showFile,
    scroll,
    stepFile: (step) => showFile(index() + step),
    scrollPage: (direction) => scroll(direction > 0 ? count() : -countFitting(rows(), top() - 1, -1, body())),
  };
}
