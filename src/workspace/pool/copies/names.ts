// What the name of an ignored file or folder tells of it.
import type { RawPath } from "../../files.ts";
import { parentOf } from "../walk.ts";

function matchNames(names: string[]): RegExp {
  const choices = names.map((name) => name.replaceAll(".", "\\.").replaceAll("*", "[^/]*"));
  return new RegExp(`(^|/)(${choices.join("|")})(/|$)`);
}

export const VENV_MARKER = "pyvenv.cfg";
export const NODE_MODULES = matchNames(["node_modules"]);

/** Merely running or viewing a project leaves these. */
export const CACHE = matchNames([
  ...[".DS_Store", "Thumbs.db", ".cache", ".eslintcache", "*.tsbuildinfo"],
  ...["__pycache__", "*.pyc", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"],
  ...[".vite", ".vite-temp", ".turbo", ".parcel-cache", ".next", ".nuxt", ".svelte-kit", ".gradle"],
]);

const BUILT = matchNames([
  ...["node_modules", ".venv", ".tox", ".nox", "*.egg-info", ".yarn", ".pnp.*", ".pnpm-store", ".terraform"],
  ...["*.o", "*.a", "*.so", "*.dylib", "*.dSYM", "*.pyd", "*.class", "*.gcda", "*.gcno", "CMakeFiles"],
  ...[".coverage", ".nyc_output", "lcov-report", "htmlcov", ".boomerang"],
  // OpenCode writes these when it starts in a folder.
  ...[".opencode/package*.json", ".opencode/bun.lock*", ".opencode/.gitignore"],
]);

/** Nobody's work: tools make it again whenever it is missing. */
export function isLitter(file: RawPath): boolean {
  return CACHE.test(file) || BUILT.test(file);
}

/** The virtualenv that `file` marks. One that ignores itself, as uv's does, is listed by git only as its files. */
export function findMarkedVenv(file: RawPath): RawPath[] {
  return file.endsWith(`/${VENV_MARKER}`) ? [parentOf(file)] : [];
}
