// What there is to show of one fork, whether or not it has a pane yet.
import type { Socket } from "node:net";
import type { ForkView } from "../fork/view.ts";
import type { Activity } from "../host/activity.ts";
import { oneLine } from "../util/text.ts";
import { encode, type Frame } from "./protocol.ts";

const FRAME_INTERVAL_MS = 100;
// A pane shows only the end of a fork's activity, so a large screenful is all that is kept.
const MAX_ENTRIES = 120;
const MAX_CHARACTERS = 16_000;
const MAX_LINE = 300;

function sizeOf(entry: Activity): number {
  if (entry.kind === "text") return entry.delta.length;
  return entry.kind === "tool" ? entry.name.length + entry.detail.length : entry.text.length;
}

function merge(earlier: Activity | undefined, news: Activity): Activity {
  if (news.kind === "note") return { ...news, text: oneLine(news.text, MAX_LINE) };
  if (news.kind === "tool") return { ...news, name: oneLine(news.name, 60), detail: oneLine(news.detail, MAX_LINE) };
  const text = (earlier?.kind === "text" ? earlier.delta : "") + news.delta;
  return { ...news, delta: text.length > MAX_CHARACTERS ? text.slice(-MAX_CHARACTERS * 0.75).toWellFormed() : text };
}

export class PaneContent {
  /** It has one entry for each text block, tool call and note, oldest first. */
  readonly frame: Frame;
  private viewer?: Socket;
  private timer?: NodeJS.Timeout;

  constructor(readonly fork: ForkView) {
    const { race, task, at, elapsedMs, step, usage } = fork;
    const title = oneLine(race && race.kind !== "isolated" ? `#${race.attempt} ${task}` : task, 80) || "Fork";
    this.frame = { kind: "frame", title, startedAt: at - elapsedMs, entries: [], step, cost: usage.cost };
  }

  add(news: Activity): void {
    const { entries } = this.frame;
    const index = entries.findLastIndex((one) => news.kind !== "note" && one.kind === news.kind && one.id === news.id);
    entries[index < 0 ? entries.length : index] = merge(entries[index], news);
    const size = (): number => entries.reduce((sum, one) => sum + sizeOf(one), 0);
    while (entries.length > MAX_ENTRIES || size() > MAX_CHARACTERS) entries.shift();
    this.sendSoon();
  }

  update({ step = this.frame.step, usage: { cost } }: ForkView): void {
    Object.assign(this.frame, { step, cost });
    this.sendSoon();
  }

  streamTo(viewer: Socket): void {
    this.viewer = viewer;
    this.send();
  }

  private sendSoon(): void {
    if (this.viewer) this.timer ??= setTimeout(() => this.send(), FRAME_INTERVAL_MS).unref();
  }

  private send(): void {
    this.timer = undefined;
    if (!this.viewer?.writable) return;
    // Frames must not pile up in our memory behind a viewer that has stopped reading.
    if (this.viewer.writableLength > 0) this.sendSoon();
    else this.viewer.write(encode(this.frame));
  }
}
