// What is under review, a fork or a race, and the running of its actions.
import { onCleanup } from "opentui:runtime-module:solid-js";
import { messageOf } from "../../util/errors.ts";
import type { FileChange, Patch } from "../../workspace/types.ts";
import { showText } from "../dialogs.ts";
import { type Line, paragraph, type Tone } from "../lines.ts";
import type { Actions, MenuAction } from "../menu.ts";
import { signal } from "../reactive.ts";
import type { Ui } from "../state.ts";
import { oneAtATime } from "./one-at-a-time.ts";

export const NOTICE_LINES = 4;
export const NONE_TICKED = "No file is ticked. Space ticks the one on screen.";

export type Reply = { text: string; level: Tone };
/** A plain string tells of a success. */
type Task = () => Promise<Reply | string | undefined>;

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
  note: Line;
}

/** The user's own ticks, by path. */
export type Choices = ReadonlyMap<string, boolean>;

/** Make it under the Solid owner of its screen. */
export abstract class Subject {
  /** The diff has the whole screen. */
  readonly expanded = signal(false);
  /** What the last action had to say. */
  readonly notice = signal<Reply | undefined>(undefined);
  readonly queue = oneAtATime<Task>((doing, work) => this.perform(doing, work));
  private isShown = true;

  constructor(readonly ui: Ui) {
    onCleanup(() => {
      this.isShown = false;
    });
  }

  /** Everything above the diff. */
  abstract drawTop(width: number, height: number): Line[];
  abstract source(): DiffSource | undefined;
  /** One for each file, or none if files cannot be chosen now. */
  abstract ticksOf(files: FileChange[]): Tick[];
  abstract setTicks(changes: [path: string, ticked: boolean][]): void;
  abstract actions(): Actions;
  /** What the up and down keys move through, if anything. */
  abstract rowName(): string | undefined;
  abstract move(step: number): void;
  abstract readonly isRunning: () => boolean;
  abstract reload(): Promise<void>;

  /** It shows `doing` while it runs, then its reply or failure. One that begins with a dialog has no `doing`. */
  action(label: string, work: Task, doing = ""): MenuAction {
    return { label, run: () => this.queue.start(doing, work) };
  }

  /** Resolves to whether a key that was pressed meanwhile still means what it did. */
  private async perform(doing: string, work: Task): Promise<boolean> {
    const { hasDialog } = this.ui.terminal;
    const reload = (): Promise<void> => this.ui.guard(() => this.reload());
    this.notice.set({ text: doing, level: "muted" });
    try {
      const reply = await work();
      // If the work has opened a dialog, a key pressed there or after it must not find this still running.
      if (reply && !hasDialog()) await reload();
      else if (doing) void reload();
      this.show(typeof reply === "object" ? reply : { text: reply ?? "", level: "success" });
    } catch (error) {
      this.show({ text: messageOf(error), level: "error" });
      // After a lost reply it may have been done all the same.
      this.reload().catch(() => {});
    }
    return this.isShown && !hasDialog() && this.notice()?.level !== "error";
  }

  private show(reply: Reply): void {
    const { renderer, hasDialog } = this.ui.terminal;
    this.notice.set(reply);
    const isCut = paragraph(reply.text, renderer.width - 4).length > NOTICE_LINES;
    if (isCut && !hasDialog()) showText(this.ui, reply.level === "error" ? "Not done" : "Done", reply.text);
  }
}
