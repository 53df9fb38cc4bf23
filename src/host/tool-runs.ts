// What both adapters do around a tool of ours.
import { oneLine } from "../util/text.ts";
import type { ToolContext, ToolResult, ToolSpec } from "./extension.ts";

/** Time for the host to have stored the call as running. */
const ASK_DELAY_MS = 150;

export interface CallScreen {
  intervalMs: number;
  /** Must not throw. */
  show(line: string): void;
}

/** Shows the newest progress line at most once an interval, and none after the tool has ended. */
export async function runTool(
  spec: ToolSpec,
  input: unknown,
  context: Omit<ToolContext, "progress">,
  screen: CallScreen,
): Promise<ToolResult> {
  let latest = "";
  let timer: NodeJS.Timeout | undefined;
  let over = false;
  const flush = (): void => {
    timer = undefined;
    screen.show(latest);
  };
  const progress = (line: string, delayMs = screen.intervalMs): void => {
    latest = oneLine(line);
    if (!over) timer ??= setTimeout(flush, delayMs);
  };
  const ask: ToolContext["ask"] = (question) => {
    // The host's prompt names only the permission, and the call's line is drawn just above it.
    if (question.title) progress(question.title, ASK_DELAY_MS);
    return context.ask(question);
  };
  try {
    const result = await spec.execute(input, { ...context, ask, progress: (line) => progress(line) });
    return typeof result === "string" ? { content: result } : result;
  } finally {
    over = true;
    clearTimeout(timer);
  }
}
