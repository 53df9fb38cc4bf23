import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { isInside } from "../../util/paths.ts";
import { quoteShell } from "../../util/shell.ts";
import { trustForMise } from "./approvals.ts";
import { goFlags, gradleOptions, listSharedBuilds } from "./build-folders.ts";
import { redirectInstalls } from "./installs.ts";
import { type Layout, ownFolders } from "./layout.ts";
import { PathMover } from "./path-mover.ts";
import { PORT_COUNT } from "./ports.ts";
import { activateLayers } from "./python-layers.ts";

export interface VariablePlan {
  changes: Changes;
  /** Folders of the user's tree that stay in use, as they hold programs and are not in the worktree. */
  toolchains: string[];
  /** The user's Python environments that have a layer over them. */
  layered: string[];
}

/** Undefined removes a variable. */
export type Changes = Record<string, string | undefined>;

/** The user's home and session stay theirs, even where they lie in the tree. */
const PERSONAL = /^(HOME|SHELL|ZDOTDIR|PWD|_|XDG_\w+|SSH_AUTH_SOCK|TMUX|BASH_ENV|BOOMERANG_\w+)$/;
/** These aim git at one repository, whatever folder it runs in. */
const GIT_TARGET = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;

function split(list: string | undefined): string[] {
  return list ? list.split(path.delimiter) : [];
}

/** Python imports only the first sitecustomize that it finds. Ours hands over to the next. */
function addPythonHook(list: string | undefined, hook: string): string {
  const entries = split(list).filter((entry) => entry !== hook);
  const isShadowed = entries.some((entry) => existsSync(path.join(entry, "sitecustomize.py")));
  return (isShadowed ? [hook, ...entries] : [...entries, hook]).join(path.delimiter);
}

/** A login shell may set PATH afresh. The entries in the worktree are remembered, and put back. */
function keepOwnPath(env: NodeJS.ProcessEnv, root: string): Changes {
  const entries = split(env.PATH);
  const all = [...split(env.BOOMERANG_PATH).filter((entry) => !entries.includes(entry)), ...entries];
  const own = all.filter((entry) => path.isAbsolute(entry) && isInside(root, entry));
  return own.length > 0 ? { PATH: all.join(path.delimiter), BOOMERANG_PATH: own.join(path.delimiter) } : {};
}

/** How `original` must change for a process in `layout`. Planning again from the result changes nothing more. */
export function planVariables(layout: Layout, original: NodeJS.ProcessEnv): VariablePlan {
  const { root, directory, temporary, port } = layout;
  const { build, hook } = ownFolders(layout);
  const mover = new PathMover(layout, original);
  const env = { ...original };
  for (const [name, value = ""] of Object.entries(original)) {
    if (GIT_TARGET.test(name)) env[name] = undefined;
    else if (!PERSONAL.test(name)) env[name] = mover.move(value);
  }
  for (const name of listSharedBuilds(env, root, directory)) {
    env[name] = path.join(build, name.toLowerCase());
    mkdirSync(env[name], { recursive: true });
  }
  Object.assign(env, keepOwnPath(env, root), {
    BOOMERANG_ATTEMPT: String(layout.attempt),
    BOOMERANG_PORT: String(port),
    // It outranks both `.env` and a Compose file's `name`.
    COMPOSE_PROJECT_NAME: layout.composeProject,
    TMPDIR: temporary,
    TMP: temporary,
    TEMP: temporary,
    GOTMPDIR: temporary,
    GOFLAGS: mover.move(goFlags(env)),
    GRADLE_OPTS: gradleOptions(env, temporary),
    SCCACHE_SERVER_PORT: String(port + PORT_COUNT),
    PYTHONPATH: addPythonHook(env.PYTHONPATH, hook),
  });
  const layered = activateLayers(layout, env);
  redirectInstalls(layout, env);
  trustForMise(layout, env);
  const changes = Object.fromEntries(Object.entries(env).filter(([name, value]) => value !== original[name]));
  return { changes, toolchains: [...mover.toolchains], layered };
}

export function toShell(changes: Changes): string {
  return Object.entries(changes)
    .filter(([name]) => /^[a-z_]\w*$/i.test(name))
    .map(([name, value]) => (value === undefined ? `unset ${name}\n` : `export ${name}=${quoteShell(value)}\n`))
    .join("");
}
