// Panes, where the server half runs in the user's own terminal.
import type { ForkEvent } from "../fork/app.ts";
import type { Registry } from "../fork/registry.ts";
import type { ForkView } from "../fork/view.ts";
import type { Host } from "../host/host.ts";
import type { Options } from "../options.ts";
import { ForkPanes } from "../panes/fork-panes.ts";
import type { PaneProgram } from "../panes/protocol.ts";
import { readSlimMultiplexer, slimOpensPanes } from "../panes/slim.ts";

const { env } = process;

/** The cap and the layout are the terminal's, whichever directory a fork starts from. */
class SharedPanes {
  panes?: ForkPanes;
}

export function showInPanes(host: Host, options: Options, registry: Registry, event: ForkEvent): void {
  function attach({ id, directory }: ForkView): PaneProgram | undefined {
    const url = options.paneViewer === "attach" && host.terminal?.serverUrl();
    if (!url) return undefined;
    const { OPENCODE_SERVER_PASSWORD, OPENCODE_SERVER_USERNAME } = env;
    const argv = [process.execPath, "attach", url, "--session", id, "--dir", directory];
    return { argv, env: { OPENCODE_SERVER_PASSWORD, OPENCODE_SERVER_USERNAME } };
  }
  function slimShows({ directory }: ForkView): boolean {
    const [hasPort, plugins] = [host.terminal?.serverUrl() !== undefined, host.terminal?.plugins() ?? []];
    const multiplexer = hasPort ? readSlimMultiplexer(host.directory, env) : "none";
    return slimOpensPanes({ plugins, multiplexer, env, hasPort, isLocalChild: directory === host.directory });
  }
  const notify = (message: string): void => host.notify({ level: "warning", message });
  const shared = registry.part(SharedPanes);
  shared.panes ??= new ForkPanes({ mode: options.panes, max: options.maxPanes, env, notify, attach });
  // A queued fork has not `started`, so it gets its pane when its turn comes.
  if (event.type === "started" && !slimShows(event.fork)) shared.panes.open(event.fork);
  shared.panes.update(event);
}
