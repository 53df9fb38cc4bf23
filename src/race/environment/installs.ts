// What an attempt installs "globally" goes to a folder of its own, so that neither the user nor a test run gets it.
import fs from "node:fs";
import path from "node:path";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { quoteShell } from "../../util/shell.ts";
import { homeDirectory, inWorktree, type Layout, listNames, ownFolders, readOrEmpty, which } from "./layout.ts";

function findNpmPrefix(env: NodeJS.ProcessEnv): string | undefined {
  const node = which("node");
  const configured = /^\s*prefix\s*=\s*"?([^"\r\n]+)/m.exec(readOrEmpty(path.join(homeDirectory(), ".npmrc")))?.[1];
  const prefix = env.npm_config_prefix || env.NPM_CONFIG_PREFIX || configured?.trim();
  return (
    prefix?.replace(/^(~|\$\{HOME\})/, homeDirectory) ?? (node ? path.join(resolveLinks(node), "../..") : undefined)
  );
}

/** npm's own prefix starts with the user's global settings, and with links to their global packages. */
export function prepareNpm(layout: Layout): void {
  const { env } = process;
  const [theirs, { installs, npmrc }] = [findNpmPrefix(env), ownFolders(layout)];
  const config = env.npm_config_globalconfig || env.NPM_CONFIG_GLOBALCONFIG || `${theirs}/etc/npmrc`;
  fs.writeFileSync(npmrc, `${readOrEmpty(config)}\nprefix=${JSON.stringify(installs)}\n`, { mode: 0o600 });
  if (!theirs || fs.existsSync(path.join(installs, "lib"))) return;
  const from = path.join(theirs, "lib", "node_modules");
  const packages = listNames(from).flatMap((name) =>
    name.startsWith("@") ? listNames(path.join(from, name)).map((inner) => `${name}/${inner}`) : [name],
  );
  for (const name of packages) {
    const [link, real] = [path.join(installs, "lib", "node_modules", name), resolveLinks(path.join(from, name))];
    // The user's `npm link` of this very project.
    const own = inWorktree(layout, real);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(isInside(layout.userRoot, real) && fs.existsSync(own) ? own : real, link);
  }
}

/** conda has no layers, so a stand-in on PATH refuses to change an environment that the command gives no path for. */
export function guardConda(layout: Layout): void {
  const why =
    "opencode-boomerang: that would change the user's own conda environment. " +
    "Install with pip, or make an environment in this folder with --prefix.";
  for (const name of ["conda", "mamba", "micromamba"]) {
    const real = which(name);
    if (!real) continue;
    const script = `#!/bin/sh
case " $* " in *" -p "* | *" --prefix"[=\\ ]* | *" --dry-run "*) ;; *)
  case "$1 $2" in install\\ * | update\\ * | upgrade\\ * | remove\\ * | uninstall\\ * | "env update" | "env remove")
    echo ${quoteShell(why)} >&2; exit 1
  esac
esac
exec ${quoteShell(real)} "$@"
`;
    fs.writeFileSync(path.join(ownFolders(layout).bin, name), script, { mode: 0o700 });
  }
}

export function redirectInstalls(layout: Layout, env: NodeJS.ProcessEnv): void {
  const { installs, bin, npmrc, poetry } = ownFolders(layout);
  const folders = {
    GOBIN: bin,
    CARGO_INSTALL_ROOT: installs,
    BUN_INSTALL_BIN: bin,
    BUN_INSTALL_GLOBAL_DIR: path.join(installs, "bun"),
    PIPX_BIN_DIR: bin,
    PIPX_HOME: path.join(installs, "pipx"),
    UV_TOOL_BIN_DIR: bin,
    UV_TOOL_DIR: path.join(installs, "uv"),
    POETRY_VIRTUALENVS_PATH: poetry,
  };
  for (const [name, folder] of Object.entries(folders))
    if (!isInside(layout.root, env[name] || "/")) env[name] = folder;
  for (const name of Object.keys(env)) if (/^npm_config_(prefix|globalconfig)$/i.test(name)) env[name] = undefined;
  env.NPM_CONFIG_GLOBALCONFIG = npmrc;
  // This outranks a prefix in ~/.npmrc. nvm refuses to work with either, so its users need only the file.
  if (!env.NVM_DIR) env.NPM_CONFIG_PREFIX = installs;
  env.PATH = [bin, ...(env.PATH ?? "").split(path.delimiter).filter((entry) => entry !== bin)].join(path.delimiter);
}
