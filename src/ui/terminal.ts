// What the screens need of OpenCode's terminal UI. v1/ and v2/ each provide it.
import type { Element } from "opentui:runtime-module:%40opentui%2Fsolid";
import type { Notice } from "../host/types.ts";
import type { MethodInput, MethodName, MethodOutput, UiEvent } from "../plugin/service.ts";
import type { Tone } from "./lines.ts";

/** A `reply` is a command's, where the host's own toast cannot carry it. */
export type TerminalEvent = UiEvent | { type: "reply"; source: string; notice: Notice };

export type SyntaxColour =
  "comment" | "keyword" | "function" | "variable" | "string" | "number" | "type" | "operator" | "punctuation";

export interface Palette extends Record<Tone | "highlight" | "addedBackground" | "removedBackground", object> {
  syntax(colour: SyntaxColour): object;
}

export interface Editor {
  readonly plainText: string;
  clear(): void;
  insertText(text: string): void;
  gotoBufferHome(): void;
  gotoBufferEnd(): void;
}

export interface Renderer {
  readonly currentFocusedEditor: Editor | null;
  readonly width: number;
  readonly nativeScene?: object;
  idle(): Promise<void>;
  copyToClipboardOSC52(text: string): boolean;
}

export interface PaletteCommand {
  /** That of one of the host's own commands puts this one in its place. */
  id: string;
  title: string;
  group: string;
  slash?: [name: string, ...aliases: string[]];
  /** Returning false hands the run on to the host's command of that id. */
  run(): unknown;
}

/** By key name, such as `up`, `return` or `shift+tab`. One that returns false leaves the key to the host. */
export type Keys = Record<string, () => unknown>;

export interface Views {
  sidebar(): Element;
  /** A few lines next to the prompt. */
  strip(): Element;
  /** Takes the whole screen, after `openPage`. */
  page(): Element;
}

export type Screen = { type: "session"; id: string } | { type: "home" | "page" | "other" };

/** Points in a chat's history. */
export interface ChatMarks {
  /** When the user last sent a message of their own. */
  typedAt?: number;
  /** The first message that the host's undo has taken back. */
  undoneFrom?: string;
  /** The message of the latest compaction. */
  compaction?: string;
}

/** The readers from `palette` to `marksOf` are reactive. */
export interface Terminal {
  readonly renderer: Renderer;
  /** Asks the server half. Rejects with its refusal. */
  call<Name extends MethodName>(name: Name, input: MethodInput<Name>): Promise<MethodOutput<Name>>;
  onEvent(handler: (event: TerminalEvent) => unknown): void;

  palette(): Palette;
  screen(): Screen;
  hasDialog(): boolean;
  titleOf(sessionID: string): string | undefined;
  activityOf(sessionID: string): "idle" | "working" | "waiting";
  /** The first permission ask that a session has open. */
  askOf(sessionID: string): { permission: string; metadata?: Record<string, unknown> } | undefined;
  marksOf(sessionID: string): ChatMarks;

  mount(views: Views): void;
  /** With no id, the home screen. */
  openSession(id?: string): void;
  openPage(): void;
  /** `onClose` runs however the dialog goes: closed, dismissed or replaced. */
  showDialog(render: () => Element, onClose?: () => void): void;
  closeDialog(): void;
  askText(question: { title: string; placeholder?: string }): Promise<string | undefined>;
  toast(notice: Notice): void;
  dispatch(hostCommand: "prompt.submit" | "app.exit"): void;

  /** These last as long as the view or effect that calls them. `base` keys rest while a dialog is open. */
  bindKeys(mode: "base" | "modal", keys: Keys): void;
  addCommand(command: PaletteCommand): void;
}
