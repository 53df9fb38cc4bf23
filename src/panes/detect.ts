import type { Options } from "../options.ts";
import { ask, type Env, type Multiplexer } from "./multiplexer.ts";
import { createTmux } from "./tmux.ts";
import { createZellij } from "./zellij.ts";

/** The `panes` option, and our own environment, which says which multiplexer we are in. */
export type Surroundings = { mode: Options["panes"]; env: Env };

const isInTmux = ({ mode, env }: Surroundings): boolean => ["auto", "tmux"].includes(mode) && Boolean(env.TMUX);
const isInZellij = ({ mode, env }: Surroundings): boolean => ["auto", "zellij"].includes(mode) && Boolean(env.ZELLIJ);
export const isInMultiplexer = (around: Surroundings): boolean => isInTmux(around) || isInZellij(around);

/** Picks the multiplexer that shows us. When one runs inside the other, the variables of both are set. */
export async function chooseMultiplexer(around: Surroundings): Promise<Multiplexer> {
  const { env } = around;
  if (!isInZellij(around)) return createTmux(env);
  if (!isInTmux(around)) return createZellij(env);
  const query = ["display-message", "-p", "-t", env.TMUX_PANE ?? "", "#{pane_current_command}"];
  const inTmuxPane = await ask("tmux", query, env).catch(() => "zellij");
  return inTmuxPane.includes("zellij") ? createZellij(env) : createTmux(env);
}
