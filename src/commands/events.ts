import type { ExternalTool } from "../side/external.ts";

/** What commands ask of the terminal half. `source` is the chat: a terminal that shows another ignores it. */
export type CommandEvent = { source: string } & (
  | { type: "show"; view: "forks" | "sides" }
  | { type: "show"; view: "fork"; id: string }
  | { type: "show"; view: "review"; raceId: string; attempt?: number }
  | { type: "show"; view: "found"; words: string }
  /** Takes the user to a side chat, a handoff or a fork. */
  | { type: "open"; id: string }
  | { type: "copy"; lead: string; text: string }
  /** Sent only where the terminal half opens the panes. */
  | { type: "hand-off"; tool: ExternalTool; message: string; messageFile: string; directory: string }
);
