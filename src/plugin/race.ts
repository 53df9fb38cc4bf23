// What races add to the plugin. This loads at every start, so all of `race/` is imported on first use.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import type { Command } from "../commands/index.ts";
import type { App } from "../fork/app.ts";
import type { RaceLoader } from "../fork/races.ts";
import type { Extension, ToolSpec } from "../host/extension.ts";
import type { Host } from "../host/host.ts";
import { forkRaceTool } from "../tools/fork-race.ts";
import { dataDirectory } from "../util/paths.ts";

export function raceLoader({ directory }: Host): RaceLoader {
  return {
    load: async () => (await import("./race-actions.ts")).races,
    areStored: async () => (await import("../workspace/presence.ts")).mayHoldRaces(directory),
    describeSweep: async (...found) => (await import("../format/people/race-notes.ts")).describeSweep(...found),
  };
}

export function raceTools(app: App): ToolSpec[] {
  return app.options.race.enabled ? [forkRaceTool(app)] : [];
}

export const raceCommand: Command = {
  description: "run several attempts at a task, and apply the best",
  load: async () => (await import("../commands/race.ts")).raceCommand,
};

/** Saves what a killed OpenCode left in worktrees. */
export async function recoverRaces(app: App): Promise<void> {
  if (!existsSync(path.join(dataDirectory(), "worktrees"))) return;
  const [{ openRepo }, { tidyUp }] = await Promise.all([import("../workspace/repo.ts"), import("../race/recover.ts")]);
  const repo = await openRepo(app.host.directory, app.registry).catch(() => undefined);
  if (repo) await tidyUp(app, repo);
}

/** The hosts ask without waiting, hence `require`. A worktree has a number for a name, so most need no look. */
export function describeFolder(directory: string): Pick<Extension, "isWorktree" | "wrapShell"> {
  if (!directory.split(path.sep).some((name) => /^\d+$/.test(name))) return { isWorktree: false };
  const require = createRequire(import.meta.url);
  const { isWorktreeDirectory }: typeof import("../workspace/pool/state.ts") = require("../workspace/pool/state.ts");
  const { wrapShell }: typeof import("../race/environment/shell.ts") = require("../race/environment/shell.ts");
  return { isWorktree: isWorktreeDirectory(directory), wrapShell: (shell) => wrapShell(directory, shell) };
}
