/** What handoffs and folds tell the terminal half. `source` is the chat that it belongs to. */
export type ChatEvent = Picker | Progress | { type: "folds-changed"; source: string };

/** The choice that the user takes runs `command`, with its `text` as the arguments. */
interface Picker {
  type: "pick";
  source: string;
  title: string;
  lead?: string;
  action: string;
  command: "fold" | "handoff";
  choices: Choice[];
}

export interface Choice {
  label: string;
  detail: string;
  text: string;
}

/** One line by the prompt, which goes when there is no `text`. */
interface Progress {
  type: "progress";
  source: string;
  text?: string;
}
