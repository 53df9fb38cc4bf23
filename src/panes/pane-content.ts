import type { Socket } from "node:net";
import type { Activity } from "../host/activity.ts";
import { oneLine } from "../util/text.ts";
import { encode } from "./protocol.ts";
import type { PaneFork, PaneStatus } from "./types.ts";

const FRAME_INTERVAL_MS = 100;
// A pane shows only the end of a fork's activity, so a large screenful is all that is kept.
const MAX_ENTRIES = 120;
const MAX_CHARACTERS = 16_000;
const MAX_LINE = 300;

function sizeOf(entry: Activity): number {
  if (entry.kind === "text") return entry.delta.length;
  return entry.kind === "tool" ? entry.name.length + entry.detail.length : entry.text.length;
}

function keepEnd(text: string): string {
  return text.length > MAX_CHARACTERS ? text.slice(-MAX_CHARACTERS * 0.75).toWellFormed() : text;
}

function merge(earlier: Activity | undefined, activity: Activity): Activity {
  if (activity.kind === "note") return { ...activity, text: oneLine(activity.text, MAX_LINE) };
  if (activity.kind === "tool") {
    return { ...activity, name: oneLine(activity.name, 60), detail: oneLine(activity.detail, MAX_LINE) };
  }
  return { ...activity, delta: keepEnd((earlier?.kind === "text" ? earlier.delta : "") + activity.delta) };
}

/** The latest activity of one fork, oldest first: one entry for each text block, tool call and note. */
export class Backlog {
  readonly entries: Activity[] = [];

  add(activity: Activity): void {
    const index =
      activity.kind === "note"
        ? -1
        : this.entries.findLastIndex((entry) => entry.kind === activity.kind && entry.id === activity.id);
    const earlier = this.entries[index];
    this.entries[earlier ? index : this.entries.length] = merge(earlier, activity);
    const size = (): number => this.entries.reduce((sum, one) => sum + sizeOf(one), 0);
    while (this.entries.length > MAX_ENTRIES || size() > MAX_CHARACTERS) this.entries.shift();
  }
}

/** What there is to show of one fork, whether or not it has a pane yet. */
export class PaneContent {
  readonly fork: PaneFork;
  readonly title: string;
  readonly #backlog = new Backlog();
  #status: PaneStatus = {};
  #viewer: Socket | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(fork: PaneFork) {
    this.fork = fork;
    this.title = oneLine(fork.title, 80) || "Fork";
  }

  write(activity: Activity): void {
    this.#backlog.add(activity);
    this.#scheduleFrame();
  }

  update({ step, cost }: PaneStatus): void {
    this.#status = { step: step === undefined ? this.#status.step : oneLine(step), cost: cost ?? this.#status.cost };
    this.#scheduleFrame();
  }

  streamTo(viewer: Socket): void {
    this.#viewer = viewer;
    this.#sendFrame();
  }

  #scheduleFrame(): void {
    if (this.#viewer) this.#timer ??= setTimeout(() => this.#sendFrame(), FRAME_INTERVAL_MS).unref();
  }

  #sendFrame(): void {
    this.#timer = undefined;
    if (!this.#viewer?.writable) return;
    const [title, { startedAt }, { entries }] = [this.title, this.fork, this.#backlog];
    // Frames must not pile up in our memory behind a viewer that has stopped reading.
    if (this.#viewer.writableLength > 0) this.#scheduleFrame();
    else this.#viewer.write(encode({ kind: "frame", title, startedAt, entries, ...this.#status }));
  }
}
