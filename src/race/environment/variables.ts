import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { dataDirectory, isInside } from "../../util/paths.ts";
import { goFlags, gradleOptions, listSharedBuilds } from "./build-folders.ts";
import { quote, resolveLinks } from "./folders.ts";
import { PathMover, type Trees } from "./path-mover.ts";

export const PORT_COUNT = 10;

/** What an environment's variables are made from. All strings, since it also travels as a program's arguments. */
export interface Place extends Trees {
  attempt: string;
  port: string;
  /** Holds our scripts, and `build/`. */
  folder: string;
  temporary: string;
}

/** Undefined removes a variable. */
export type Changes = Record<string, string | undefined>;

/** The user's home and session stay theirs, even where they lie in the tree. */
const PERSONAL = /^(HOME|USERPROFILE|SHELL|ZDOTDIR|PWD|_|XDG_\w+|SSH_AUTH_SOCK|TMUX|BASH_ENV|BOOMERANG_\w+)$/;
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

/** A login shell may set PATH afresh. The entries in the copy are remembered, and put back. */
function keepOwnPath(env: NodeJS.ProcessEnv, root: string): Changes {
  const entries = split(env.PATH);
  const all = [...split(env.BOOMERANG_PATH).filter((entry) => !entries.includes(entry)), ...entries];
  const own = all.filter((entry) => path.isAbsolute(entry) && isInside(root, entry));
  return own.length > 0 ? { PATH: all.join(path.delimiter), BOOMERANG_PATH: own.join(path.delimiter) } : {};
}

/** How `original` must change for a process in `place`. Planning again from the result changes nothing more. */
export function planVariables(place: Place, original: NodeJS.ProcessEnv): { changes: Changes; toolchains: string[] } {
  const { root, directory, folder, temporary } = place;
  const mover = new PathMover(place, original);
  const env = { ...original };
  for (const [name, value = ""] of Object.entries(original)) {
    if (GIT_TARGET.test(name)) env[name] = undefined;
    else if (!PERSONAL.test(name)) env[name] = mover.move(value);
  }
  for (const name of listSharedBuilds(env, root, directory)) {
    env[name] = path.join(folder, "build", name.toLowerCase());
    mkdirSync(env[name], { recursive: true });
  }
  Object.assign(env, keepOwnPath(env, root), {
    BOOMERANG_ATTEMPT: place.attempt,
    BOOMERANG_PORT: place.port,
    TMPDIR: temporary,
    TMP: temporary,
    TEMP: temporary,
    GOTMPDIR: temporary,
    GOFLAGS: mover.move(goFlags(env)),
    GRADLE_OPTS: gradleOptions(env, temporary),
    SCCACHE_SERVER_PORT: String(Number(place.port) + PORT_COUNT),
    PYTHONPATH: addPythonHook(env.PYTHONPATH, path.join(folder, "python")),
  });
  const changes = Object.fromEntries(Object.entries(env).filter(([name, value]) => value !== original[name]));
  return { changes, toolchains: [...mover.toolchains] };
}

/** For the Python hook: the user's tree, the copy, and then the folders in the tree that are not the project's. */
export function listPythonPaths({ userRoot, root }: Place, toolchains: string[]): string[] {
  return [userRoot, root, resolveLinks(dataDirectory()), ...toolchains];
}

export function toShell(changes: Changes): string {
  return Object.entries(changes)
    .filter(([name]) => /^[a-z_]\w*$/i.test(name))
    .map(([name, value]) => (value === undefined ? `unset ${name}\n` : `export ${name}=${quote(value)}\n`))
    .join("");
}
