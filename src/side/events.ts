/** What handoffs and folds tell the terminal half. `source` is the chat that it belongs to. */
export type ChatEvent = { source: string } & (
  | { type: "folds-changed" }
  /** The choice that the user takes runs `command`, with its `text` as the arguments. */
  | { type: "pick"; title: string; action: string; command: "fold" | "handoff"; choices: PickerChoice[] }
  /** One line by the prompt, which goes when there is no `text`. */
  | { type: "progress"; text?: string }
);

export type PickerChoice = { label: string; detail: string; text: string };
