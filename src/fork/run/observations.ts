import type { HostEvent } from "../../host/types.ts";
import type { FailedCommand, ForkReport, RefusedCall, UserWords } from "../finish/report.ts";

/** What the plugin saw of a run, to stand beside the fork's own account of it. */
export class Observations {
  /** Oldest first. */
  readonly refusals: RefusedCall[] = [];
  readonly userWords: UserWords[] = [];
  /** By command, while its last run is one that failed. */
  private readonly failures = new Map<string, FailedCommand & { tool?: string }>();
  /** The host reports a call's failure, and then the command's. */
  private lastFailedTool?: string;

  async list(): Promise<Pick<ForkReport, "failedCommands" | "refusals" | "userWords">> {
    const failed = [...this.failures.values()].map(({ command, exitCode }) => ({ command, exitCode }));
    const searches = failed.length > 0 ? await import("../finish/searches.ts") : undefined;
    const failedCommands = failed.filter((one) => !searches?.foundNothing(one));
    return { failedCommands, refusals: this.refusals, userWords: this.userWords };
  }

  refuse(call: RefusedCall): void {
    if (!this.refusals.some(({ description, by }) => description === call.description && by === call.by))
      this.refusals.push(call);
  }

  see(event: HostEvent): void {
    if (event.type === "denied") this.refuse({ description: event.description, by: "rule" });
    if (event.type === "user-refused")
      this.userWords.push({ kind: "reason", about: event.description, text: event.reason });
    if (event.type === "user-answered")
      for (const { question, answer } of event.answers)
        this.userWords.push({ kind: "answer", about: question, text: answer });
    if (event.type === "command-failed") {
      const { command, exitCode } = event;
      this.failures.set(command.trim(), { command, exitCode, tool: this.lastFailedTool });
    }
    if (event.type !== "activity" || event.activity.kind !== "tool") return;
    const { name, detail, state } = event.activity;
    if (state === "failed") this.lastFailedTool = name;
    if (state === "done" && this.failures.get(detail.trim())?.tool === name) this.failures.delete(detail.trim());
  }
}
