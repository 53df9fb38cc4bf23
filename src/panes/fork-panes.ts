// Gives each running fork a pane, in order of arrival, as far as the cap and the window allow.
import type { Socket } from "node:net";
import type { ForkEvent } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import type { ForkView } from "../fork/view.ts";
import { messageOf } from "../util/errors.ts";
import { plural } from "../util/text.ts";
import { chooseMultiplexer, isInMultiplexer, type Surroundings } from "./detect.ts";
import { createFeed, type Feed } from "./feed.ts";
import { type Multiplexer, NotNow, type RemovePane } from "./multiplexer.ts";
import { PaneContent } from "./pane-content.ts";
import { encode, type FromViewer, type PaneProgram, readMessages } from "./protocol.ts";

const RETRY_INTERVAL_MS = 2000;

export interface PanesOptions extends Surroundings {
  /** The most panes open at once. */
  max: number;
  notify(message: string): void;
  /** A program to show a fork with, in place of the viewer. */
  attach?(fork: ForkView): PaneProgram | undefined;
}

/** No method throws or waits. */
export class ForkPanes {
  private readonly running = new Map<string, PaneContent>();
  /** Those in line for a pane, with whether the user has been told so. */
  private readonly waiting = new Map<PaneContent, boolean>();
  /** Those whose pane is open, or being opened. */
  private readonly shown = new Map<PaneContent, { feed: Feed; remove?: RemovePane }>();
  /** Those whose fork has ended, or whose pane the user has closed. */
  private readonly over = new WeakSet<PaneContent>();
  private multiplexer?: Multiplexer;
  private queue = Promise.resolve();
  private retry?: NodeJS.Timeout;
  private lastNotice?: string;
  private isDisposed = false;

  constructor(private readonly options: PanesOptions) {}

  open(fork: ForkView): void {
    const { mode } = this.options;
    if (this.isDisposed || this.running.has(fork.id) || !KINDS[fork.kind].panes) return;
    if (isInMultiplexer(this.options)) {
      const content = new PaneContent(fork);
      this.running.set(fork.id, content);
      this.waiting.set(content, false);
      this.schedule();
    } else if (mode === "tmux" || mode === "zellij")
      this.tellOnce(`Forks get no panes: the "panes" option is "${mode}", but OpenCode is not running in ${mode}.`);
  }

  /** An event about a fork that is not open is ignored. */
  update(event: ForkEvent): void {
    const content = this.running.get(event.type === "activity" ? event.id : event.fork.id);
    if (event.type === "activity") content?.add(event.activity);
    else content?.update(event.fork);
    if (!content || event.type !== "ended") return;
    this.running.delete(event.fork.id);
    this.end(content);
  }

  dispose(): void {
    this.isDisposed = true;
    this.waiting.clear();
    for (const { feed } of this.shown.values()) feed.close();
  }

  private end(content: PaneContent): void {
    this.waiting.delete(content);
    this.over.add(content);
    this.schedule();
  }

  /** Layout changes run one at a time: each depends on what the last one left. */
  private schedule(): void {
    this.queue = this.queue.then(() => this.arrange()).catch((error: unknown) => this.reportFailure(error));
  }

  private async arrange(): Promise<void> {
    clearTimeout(this.retry);
    const { max } = this.options;
    for (;;) {
      for (const content of this.shown.keys()) if (this.over.has(content)) await this.close(content);
      const [next] = this.waiting.keys();
      if (!next) return;
      if (this.shown.size >= max) return this.announceWait(`the limit is ${plural(max, "pane")}`);
      try {
        await this.show(next);
      } catch (error) {
        await this.close(next);
        if (error instanceof NotNow) {
          this.retry = setTimeout(() => this.schedule(), RETRY_INTERVAL_MS).unref();
          return this.announceWait(error.message);
        }
        this.reportFailure(error);
      }
      this.waiting.delete(next);
    }
  }

  private async show(content: PaneContent): Promise<void> {
    this.multiplexer ??= await chooseMultiplexer(this.options);
    const program = this.options.attach?.(content.fork);
    // Fed as soon as it connects: the multiplexer may take a while yet to tidy up.
    const feed = await createFeed(this.options.env, (viewer) => this.serve(content, viewer, program));
    if (this.isDisposed) return feed.close();
    const others = this.shown.size;
    this.shown.set(content, { feed });
    const remove = await this.multiplexer.openBeside({ argv: feed.argv, title: content.frame.title }, others);
    this.shown.set(content, { feed, remove });
    await feed.waitForViewer();
  }

  private async close(content: PaneContent): Promise<void> {
    const { feed, remove } = this.shown.get(content) ?? {};
    this.shown.delete(content);
    feed?.close();
    await remove?.();
  }

  private serve(content: PaneContent, viewer: Socket, program: PaneProgram | undefined): void {
    const [{ title }, { directory }] = [content.frame, content.fork];
    if (program) viewer.write(encode({ kind: "launch", ...program, title, directory, lasting: false }));
    else content.streamTo(viewer);
    readMessages<FromViewer>(viewer, (message) => message.kind === "failed" && this.reportFailure(message.cause));
    // If the user closed the pane, its fork goes on without one, and the next in line gets the place.
    viewer.unref().on("close", () => this.end(content));
  }

  private announceWait(reason: string): void {
    for (const [content, wasTold] of this.waiting) {
      if (!wasTold) this.tell(`"${content.frame.title}" is running without a pane for now: ${reason}.`);
      this.waiting.set(content, true);
    }
  }

  private reportFailure(error: unknown): void {
    if (!this.isDisposed)
      this.tellOnce(`Could not show a fork in a pane: ${messageOf(error)}. The fork is not affected.`);
  }

  private tellOnce(message: string): void {
    if (message !== this.lastNotice) this.tell(message);
    this.lastNotice = message;
  }

  /** A notice that cannot be shown, whether it throws or rejects, must not harm a fork. */
  private tell(message: string): void {
    (async () => this.options.notify(message))().catch(() => {});
  }
}
