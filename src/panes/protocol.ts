import type { Socket } from "node:net";
import type { Activity } from "../host/activity.ts";

/** All that a viewer shows. Each frame replaces the last, so a slow viewer can skip some. */
export interface Frame {
  kind: "frame";
  title: string;
  startedAt: number;
  entries: Activity[];
  step?: string;
  cost: number;
}

/** `env` is added to the pane's own, and never appears in any argv. `null` removes a variable. */
export type PaneProgram = { argv: readonly string[]; env?: Record<string, string | null | undefined> };

/** Has the viewer run a program in its place. A `lasting` one outlives the feed. */
export type PaneLaunch = PaneProgram & { kind: "launch"; title: string; directory: string; lasting: boolean };

export type ToViewer = Frame | PaneLaunch;
export type FromViewer = { kind: "started" } | { kind: "failed"; cause: string };

export function encode(message: ToViewer | FromViewer): string {
  return `${JSON.stringify(message)}\n`;
}

export function readMessages<Message>(socket: Socket, handle: (message: Message) => void): void {
  let partial = "";
  socket.setEncoding("utf8");
  socket.on("data", (chunk: string) => {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    try {
      for (const line of lines) handle(JSON.parse(line));
    } catch {
      socket.destroy();
    }
  });
}
