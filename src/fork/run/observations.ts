import type { HostEvent } from "../../host/types.ts";
import { oneLine } from "../../util/text.ts";

/** What the plugin saw go wrong in a run, to stand beside the fork's own account of it. */
export class Observations {
  readonly refusals = new Set<string>();
  /** By command, while its last run is one that failed. */
  private readonly failures = new Map<string, { tool?: string; line: string }>();
  /** The host reports a call's failure, and then the command's. */
  private lastFailedTool?: string;

  get failedCommands(): string[] {
    return [...this.failures.values()].map(({ line }) => line);
  }

  see(event: HostEvent): void {
    if (event.type === "denied") this.refusals.add(`${oneLine(event.description)} (denied)`);
    if (event.type === "command-failed") {
      const ending = event.exitCode === null ? "killed" : `exit ${event.exitCode}`;
      const line = `${oneLine(event.command)} (${ending})`;
      this.failures.set(event.command.trim(), { tool: this.lastFailedTool, line });
    }
    if (event.type !== "activity" || event.activity.kind !== "tool") return;
    const { name, detail, state } = event.activity;
    if (state === "failed") this.lastFailedTool = name;
    if (state === "done" && this.failures.get(detail.trim())?.tool === name) this.failures.delete(detail.trim());
  }
}
