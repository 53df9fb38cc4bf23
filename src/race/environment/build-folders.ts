// Variables that keep one environment's builds, daemons and cached results away from every other's.
import path from "node:path";
import { listConfigFolders } from "../../host/project-files.ts";
import { isInside } from "../../util/paths.ts";
import { homeDirectory, readOrEmpty } from "./layout.ts";

/** Each names a folder that tools fill with things made from the project's code, known by path and time alone. */
const BUILD_VARIABLES = [
  ...["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_LLVM_COV_TARGET_DIR"],
  ...["PYTHONPYCACHEPREFIX", "UV_PROJECT_ENVIRONMENT", "MYPY_CACHE_DIR", "RUFF_CACHE_DIR", "TOX_WORK_DIR"],
  ...["HYPOTHESIS_STORAGE_DIRECTORY", "NODE_V8_COVERAGE", "GOCOVERDIR", "MIX_BUILD_ROOT", "MIX_BUILD_PATH"],
  ...["ZIG_LOCAL_CACHE_DIR", "DUNE_BUILD_DIR", "KBUILD_OUTPUT", "MAKEOBJDIRPREFIX", "BUILD_DIR", "BUILDDIR"],
];
const CARGO_SETTINGS = { CARGO_TARGET_DIR: "target-dir", CARGO_BUILD_BUILD_DIR: "build-dir" };

/** The folder that Cargo's nearest config file gives for `key`. */
function readCargoSetting(key: string, directory: string, env: NodeJS.ProcessEnv): string | undefined {
  const above = listConfigFolders("/", directory).map((folder) => path.join(folder, ".cargo"));
  const folders = [...above.reverse(), env.CARGO_HOME || path.join(homeDirectory(), ".cargo")];
  const setting = new RegExp(`^[^#\\n]*\\b${key}["']?\\s*=\\s*["']([^"'\\n]+)`, "m");
  for (const folder of folders) {
    const text = readOrEmpty(path.join(folder, "config")) || readOrEmpty(path.join(folder, "config.toml"));
    const value = setting.exec(text)?.[1];
    if (value) return path.resolve(folder, "..", value);
  }
  return undefined;
}

/** The names of the variables that would send a build outside the worktree. */
export function listSharedBuilds(env: NodeJS.ProcessEnv, root: string, directory: string): string[] {
  const folders: NodeJS.ProcessEnv = Object.fromEntries(BUILD_VARIABLES.map((name) => [name, env[name]]));
  for (const [name, key] of Object.entries(CARGO_SETTINGS)) {
    const isOverridden = name === "CARGO_TARGET_DIR" && env.CARGO_BUILD_TARGET_DIR;
    if (!isOverridden) folders[name] ||= readCargoSetting(key, directory, env);
  }
  return Object.entries(folders)
    .filter(([, folder]) => folder && !isInside(root, path.resolve(directory, folder)))
    .map(([name]) => name);
}

/** `go test` would replay a pass from an earlier use of the worktree. The variable hides what `go env -w` has set. */
export function goFlags(env: NodeJS.ProcessEnv): string {
  const home = homeDirectory();
  const config =
    process.platform === "darwin" ? `${home}/Library/Application Support` : env.XDG_CONFIG_HOME || `${home}/.config`;
  const flags = env.GOFLAGS || /^GOFLAGS=(.*)/m.exec(readOrEmpty(env.GOENV || path.join(config, "go", "env")))?.[1];
  return flags?.includes("-count=") ? flags : `${flags ?? ""} -count=1`.trim();
}

/** A shared daemon would build inside whichever sandbox started it, and end with that attempt. */
export function gradleOptions(env: NodeJS.ProcessEnv, temporary: string): string {
  const option = `-Dorg.gradle.daemon.registry.base=${temporary}`;
  return env.GRADLE_OPTS?.includes(option) ? env.GRADLE_OPTS : `${env.GRADLE_OPTS ?? ""} ${option}`.trim();
}
