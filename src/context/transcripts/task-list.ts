// The todo list of another tool's chat. Newer releases of Claude Code never write it whole, but make a call a change.
import { readTodos } from "../../host/history.ts";
import { asInput, type Input } from "../../host/tool-calls.ts";
import type { Message } from "../../host/types.ts";

export class TaskList {
  private written?: string[];
  /** Created after the list was last written whole, so they take its place. */
  private readonly tasks: string[] = [];
  private readonly updates = new Map<string, Input>();
  private hasFirstTask = false;

  get todos(): string[] {
    return this.tasks.length > 0 ? this.tasks : (this.written ?? []);
  }

  /** Takes messages newest first. */
  add(message: Message): void {
    this.written ??= readTodos(message);
    for (const part of message.parts.toReversed()) {
      if (this.written || this.hasFirstTask || part.type !== "tool" || part.state !== "done") continue;
      const input = asInput(part.input);
      const created = part.name === "taskcreate" ? /^Task #(\d+)/.exec(part.output)?.[1] : undefined;
      const id = created ?? String(input.taskId);
      const task = { ...input, ...this.updates.get(id) };
      if (part.name === "taskupdate") this.updates.set(id, task);
      if (created && task.status !== "deleted") this.tasks.unshift(`[${task.status ?? "pending"}] ${task.subject}`);
      this.hasFirstTask = created === "1";
    }
  }
}
