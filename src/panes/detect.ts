import { ask, type Multiplexer } from "./multiplexer.ts";
import { createTmux } from "./tmux.ts";
import type { Env, PaneMode } from "./types.ts";
import { createZellij } from "./zellij.ts";

const isInTmux = (mode: PaneMode, env: Env): boolean => (mode === "auto" || mode === "tmux") && Boolean(env.TMUX);
const isInZellij = (mode: PaneMode, env: Env): boolean => (mode === "auto" || mode === "zellij") && Boolean(env.ZELLIJ);

export function isInMultiplexer(mode: PaneMode, env: Env): boolean {
  return isInTmux(mode, env) || isInZellij(mode, env);
}

/** Picks the multiplexer that shows us. When one runs inside the other, the variables of both are set. */
export async function chooseMultiplexer(mode: PaneMode, env: Env): Promise<Multiplexer> {
  if (!isInZellij(mode, env)) return createTmux(env);
  if (!isInTmux(mode, env)) return createZellij(env);
  const query = ["display-message", "-p", "-t", env.TMUX_PANE ?? "", "#{pane_current_command}"];
  const inTmuxPane = await ask("tmux", query, env).catch(() => "zellij");
  return inTmuxPane.includes("zellij") ? createZellij(env) : createTmux(env);
}
