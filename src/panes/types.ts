import type { Activity } from "../host/activity.ts";

export type PaneMode = "auto" | "tmux" | "zellij" | "off";
export type Env = Readonly<Record<string, string | undefined>>;

/** `null` removes a variable. */
export type Variables = Readonly<Record<string, string | null | undefined>>;

export interface PaneFork {
  id: string;
  title: string;
  directory: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
}

export interface PaneStatus {
  step?: string;
  /** In US dollars. */
  cost?: number;
}

/** A program to run in a pane. `env` is added to the pane's own, and never appears in any argv. */
export interface PaneProgram {
  argv: readonly string[];
  env?: Variables;
}

export interface PanesOptions {
  mode: PaneMode;
  /** The most panes open at once. */
  max: number;
  env: Env;
  notify(message: string): void;
  /** A program to show a fork with, in place of the viewer. */
  attach?: (fork: PaneFork) => PaneProgram | undefined;
}

/** No method throws or waits. Calls about a fork that is not open are ignored. */
export interface Panes {
  open(fork: PaneFork): void;
  write(id: string, activity: Activity): void;
  status(id: string, status: PaneStatus): void;
  close(id: string): void;
  dispose(): void;
}

export interface CommandPaneRequest {
  mode: PaneMode;
  /** Ours. It says which multiplexer we are in, and the program inherits it. */
  env: Env;
  argv: readonly string[];
  /** For the program alone, on top of `env`. */
  variables?: Variables;
  directory: string;
  title: string;
}

export type CommandPaneResult =
  | { status: "opened"; multiplexer: "tmux" | "zellij" }
  | { status: "no-multiplexer" }
  | { status: "failed"; cause: string };
