import { readProgram } from "../util/program.ts";

const COMMAND_TIMEOUT_MS = 5000;

export type Env = Readonly<Record<string, string | undefined>>;
export type PaneRequest = { argv: readonly string[]; title: string };
/** Called once the pane's feed has ended. Never rejects. */
export type RemovePane = () => unknown;

export interface Multiplexer {
  name: "tmux" | "zellij";
  /** Opens a pane next to the user's, which keeps the focus. `others` is how many of ours are open. */
  openBeside(request: PaneRequest, others: number): Promise<RemovePane>;
  /** Opens a pane for the user to work in, and gives it the focus. */
  openFocused(request: PaneRequest): Promise<void>;
}

/** No pane can be opened now, but one may be later. */
export class NotNow extends Error {}

export const NO_ROOM = "the window has no room for another";

/** Resolves to the program's output, or rejects with a one-line cause. */
export function ask(program: string, args: readonly string[], env: Env): Promise<string> {
  return readProgram(program, args, { env: { ...env }, timeoutMs: COMMAND_TIMEOUT_MS });
}
