import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { Env } from "./multiplexer.ts";

// The rules here are those of oh-my-opencode-slim 2.2.24.
const SLIM = "oh-my-opencode-slim";

/** The multiplexers it supports, in the order it looks for them. */
const MARKERS = [
  ["cmux", "CMUX_TUI_SOCKET"],
  ["cmux", "CMUX_MUX_SOCKET"],
  ["tmux", "TMUX_PANE"],
  ["zellij", "ZELLIJ_PANE_ID"],
  ["herdr", "HERDR_PANE_ID"],
  ["kitty", "KITTY_WINDOW_ID"],
] as const;

export interface SlimSituation {
  /** The entries of OpenCode's `plugin` list. */
  plugins: readonly (string | readonly [string, ...unknown[]])[];
  /** From `readSlimMultiplexer`. */
  multiplexer: string;
  env: Env;
  /** Whether OpenCode really listens on a port. Pass false on OpenCode 2, where it opens no panes. */
  hasPort: boolean;
  /** Whether the fork is a child of the chat on screen, and works in that chat's directory. */
  isLocalChild: boolean;
}

/** Whether oh-my-opencode-slim opens a pane of its own for a fork. */
export function slimOpensPanes({ plugins, multiplexer, env, hasPort, isLocalChild }: SlimSituation): boolean {
  if (!hasPort || !isLocalChild) return false;
  if (!plugins.some((entry) => (typeof entry === "string" ? entry : entry[0]).includes(SLIM))) return false;
  const detected = MARKERS.find(([, variable]) => env[variable])?.[0];
  return detected !== undefined && (multiplexer === "auto" || multiplexer === detected);
}

/** The type set by the first config file in `folders`, if that file has a `multiplexer` section. */
function readType(folders: readonly string[], env: Env): string | undefined {
  const file = folders
    .flatMap((folder) => ["jsonc", "json"].map((end) => path.join(folder, `${SLIM}.${end}`)))
    .find(existsSync);
  if (!file) return undefined;
  try {
    const text = readFileSync(file, "utf8")
      .trim()
      .replace(/\{env:([^}]+)\}/g, (_, name: string) => env[name] ?? "");
    // The Bun in an older OpenCode has no JSONC parser.
    const { multiplexer } = (Bun.JSONC ?? JSON).parse(text) as { multiplexer?: { type?: unknown } };
    return multiplexer === undefined ? undefined : String(multiplexer.type ?? "none");
  } catch {
    // It switches its panes off when a config file is broken.
    return "none";
  }
}

/** Reads oh-my-opencode-slim's `multiplexer.type` for a project. */
export function readSlimMultiplexer(directory: string, env: Env): string {
  const standard = path.join(env.XDG_CONFIG_HOME || path.join(env.HOME || homedir(), ".config"), "opencode");
  const custom = env.OPENCODE_CONFIG_DIR?.trim();
  const userFolders = custom ? [custom, standard] : [standard];
  return readType([path.join(directory, ".opencode")], env) ?? readType(userFolders, env) ?? "none";
}
