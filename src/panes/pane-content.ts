import type { Socket } from "node:net";
import type { Activity } from "../host/activity.ts";
import { oneLine } from "../util/text.ts";
import { Backlog } from "./backlog.ts";
import { encode } from "./protocol.ts";
import type { PaneFork, PaneStatus } from "./types.ts";

const FRAME_INTERVAL_MS = 100;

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
    // Frames must not pile up in our memory behind a viewer that has stopped reading.
    if (this.#viewer.writableLength > 0) {
      this.#scheduleFrame();
      return;
    }
    const { title, fork } = this;
    const { entries } = this.#backlog;
    this.#viewer.write(encode({ kind: "frame", title, startedAt: fork.startedAt, entries, ...this.#status }));
  }
}
