// Panes, where the server half runs in the user's own terminal.
import type { ForkEvent } from "../fork/app.ts";
import type { Registry } from "../fork/registry.ts";
import type { ForkView } from "../fork/view.ts";
import type { Host } from "../host/host.ts";
import type { Options } from "../options.ts";
import { createPanes, type PaneFork, type PaneProgram, type Panes, showInPanes } from "../panes/index.ts";
import { readSlimMultiplexer, slimOpensPanes } from "../panes/slim.ts";

/** The cap and the layout are the terminal's, whichever directory a fork starts from. */
class SharedPanes {
  panes?: Panes;
}

export function watchWithPanes(
  host: Host,
  terminal: NonNullable<Host["terminal"]>,
  options: Options,
  registry: Registry,
): (event: ForkEvent) => void {
  const { env } = process;
  const attach = ({ id, directory }: PaneFork): PaneProgram | undefined => {
    const url = options.paneViewer === "attach" && terminal.serverUrl();
    const { OPENCODE_SERVER_PASSWORD, OPENCODE_SERVER_USERNAME } = env;
    if (!url) return undefined;
    return {
      argv: [process.execPath, "attach", url, "--session", id, "--dir", directory],
      env: { OPENCODE_SERVER_PASSWORD, OPENCODE_SERVER_USERNAME },
    };
  };
  const slimShows = ({ directory }: ForkView): boolean => {
    const hasPort = terminal.serverUrl() !== undefined;
    const multiplexer = hasPort ? readSlimMultiplexer(host.directory, env) : "none";
    return slimOpensPanes({
      plugins: terminal.plugins(),
      multiplexer,
      env,
      hasPort,
      isLocalChild: directory === host.directory,
    });
  };
  const notify = (message: string): void => host.notify({ level: "warning", message });
  const shared = registry.part(SharedPanes);
  shared.panes ??= createPanes({ mode: options.panes, max: options.maxPanes, env, notify, attach });
  const { panes } = shared;
  return (event) => showInPanes(panes, event, slimShows);
}
