// What both adapters do around a tool or a command of ours.
import { oneLine } from "../util/text.ts";
import { vetAttachments } from "./caller.ts";
import type { CommandInput, CommandSpec, CommandTurn, ToolContext, ToolResult, ToolSpec } from "./extension.ts";
import type { Adapter } from "./state.ts";

/** Time for the host to have stored the call as running. */
const ASK_DELAY_MS = 150;

/** Shows the newest progress line at most once an interval, and none after the tool has ended. `show` must not throw. */
export async function runTool(
  spec: ToolSpec,
  input: unknown,
  context: Omit<ToolContext, "progress">,
  screen: { intervalMs: number; show(line: string): void },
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

/** `input` has the attachments as the user gave them. */
export async function runCommand(
  { host, state }: Adapter,
  spec: CommandSpec,
  { sessionID, text, attachments: files }: CommandInput,
): Promise<CommandTurn | undefined> {
  const attachments = files.length > 0 ? await vetAttachments(host, (await host.caller(sessionID)).rules, files) : [];
  const turn = await spec.execute({ sessionID, text, attachments, busy: state.busy.has(sessionID) });
  return turn && { text: turn.text, flags: { ...turn.flags, id: crypto.randomUUID() } };
}
