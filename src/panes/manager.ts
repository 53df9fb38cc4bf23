import type { Socket } from "node:net";
import type { Activity } from "../host/activity.ts";
import { messageOf } from "../util/errors.ts";
import { plural } from "../util/text.ts";
import { chooseMultiplexer } from "./detect.ts";
import { createFeed, type Feed } from "./feed.ts";
import { type Multiplexer, NotNow, type SidePane } from "./multiplexer.ts";
import { PaneContent } from "./pane-content.ts";
import { encode, type FromViewer, readMessages } from "./protocol.ts";
import type { PaneFork, PaneProgram, PaneStatus, Panes, PanesOptions } from "./types.ts";

const RETRY_INTERVAL_MS = 2000;

/** Gives each running fork a pane, in order of arrival, as far as the cap and the window allow. */
export class PaneManager implements Panes {
  readonly #options: PanesOptions;
  readonly #running = new Map<string, PaneContent>();
  readonly #waiting = new Set<PaneContent>();
  readonly #shown = new Map<PaneContent, { pane: SidePane; viewer: Socket }>();
  readonly #toldToWait = new WeakSet<PaneContent>();
  #multiplexer: Multiplexer | undefined;
  #opening: Feed | undefined;
  #queue = Promise.resolve();
  #retry: ReturnType<typeof setTimeout> | undefined;
  #lastFailure: string | undefined;
  #disposed = false;

  constructor(options: PanesOptions) {
    this.#options = options;
  }

  // Arrow functions, so that each can be handed on as a listener.
  readonly open = (fork: PaneFork): void => {
    if (this.#disposed || this.#running.has(fork.id)) return;
    const content = new PaneContent(fork);
    this.#running.set(fork.id, content);
    this.#waiting.add(content);
    this.#schedule();
  };

  readonly write = (id: string, activity: Activity): void => this.#running.get(id)?.write(activity);

  readonly status = (id: string, status: PaneStatus): void => this.#running.get(id)?.update(status);

  readonly close = (id: string): void => {
    const content = this.#running.get(id);
    if (!content) return;
    this.#running.delete(id);
    this.#waiting.delete(content);
    this.#schedule();
  };

  readonly dispose = (): void => {
    this.#disposed = true;
    this.#running.clear();
    this.#waiting.clear();
    clearTimeout(this.#retry);
    this.#opening?.close();
    for (const { viewer } of this.#shown.values()) viewer.destroy();
  };

  /** Layout changes run one at a time: each depends on what the last one left. */
  #schedule(): void {
    if (this.#disposed) return;
    this.#queue = this.#queue.then(() => this.#reconcile()).catch((error) => this.#reportFailure(messageOf(error)));
  }

  async #reconcile(): Promise<void> {
    clearTimeout(this.#retry);
    await this.#removeEnded();
    for (const content of this.#waiting) {
      const { max } = this.#options;
      if (this.#shown.size >= max) return this.#announceWait(`the limit is ${plural(max, "pane")}`);
      try {
        await this.#show(content);
      } catch (error) {
        if (error instanceof NotNow) {
          this.#retry = setTimeout(() => this.#schedule(), RETRY_INTERVAL_MS).unref();
          return this.#announceWait(error.message);
        }
        this.#reportFailure(messageOf(error));
      }
      this.#waiting.delete(content);
      await this.#removeEnded();
    }
  }

  async #removeEnded(): Promise<void> {
    for (const [content, { pane, viewer }] of this.#shown) {
      if (this.#running.get(content.fork.id) === content) continue;
      this.#shown.delete(content);
      viewer.destroy();
      await pane.remove();
    }
  }

  async #show(content: PaneContent): Promise<void> {
    const { mode, env } = this.#options;
    this.#multiplexer ??= await chooseMultiplexer(mode, env);
    const program = this.#options.attach?.(content.fork);
    // Fed as soon as it connects: the multiplexer may take a while yet to tidy up.
    const feed = await createFeed(env, (viewer) => this.#serve(content, viewer, program));
    this.#opening = feed;
    let pane: SidePane | undefined;
    try {
      if (this.#disposed) return feed.close();
      pane = await this.#multiplexer.openBeside({ argv: feed.argv, title: content.title }, this.#shown.size);
      const viewer = await feed.waitForViewer();
      if (!viewer.destroyed) this.#shown.set(content, { pane, viewer });
    } catch (error) {
      feed.close();
      await pane?.remove();
      throw error;
    } finally {
      this.#opening = undefined;
    }
  }

  #serve(content: PaneContent, viewer: Socket, program: PaneProgram | undefined): void {
    const { title, fork } = content;
    if (program) viewer.write(encode({ kind: "launch", ...program, title, directory: fork.directory, lasting: false }));
    else content.streamTo(viewer);
    viewer.unref();
    readMessages<FromViewer>(viewer, (message) => {
      if (message.kind === "failed") this.#reportFailure(message.cause);
    });
    // The user closed the pane. Its fork goes on without one, and the next in line gets the place.
    viewer.on("close", () => {
      const shown = this.#shown.get(content);
      if (!shown) return;
      this.#shown.delete(content);
      void shown.pane.remove();
      this.#schedule();
    });
  }

  #announceWait(reason: string): void {
    for (const content of this.#waiting) {
      if (this.#toldToWait.has(content)) continue;
      this.#toldToWait.add(content);
      this.#options.notify(`"${content.title}" is running without a pane for now: ${reason}.`);
    }
  }

  #reportFailure(cause: string): void {
    if (this.#disposed || cause === this.#lastFailure) return;
    this.#lastFailure = cause;
    this.#options.notify(`Could not show a fork in a pane: ${cause}. The fork is not affected.`);
  }
}
