// Ignored files that are nobody's work: tools make them again whenever they are missing.
import type { RawPath } from "../../files.ts";

function matchNames(names: string[]): RegExp {
  const choices = names.map((name) => name.replaceAll(".", "\\.").replaceAll("*", "[^/]*"));
  return new RegExp(`(^|/)(${choices.join("|")})(/|$)`);
}

export const NODE_MODULES = matchNames(["node_modules"]);

/** Merely running or viewing a project leaves these. */
const CACHE = matchNames([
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

export function isCache(file: RawPath): boolean {
  return CACHE.test(file);
}

export function isLitter(file: RawPath): boolean {
  return CACHE.test(file) || BUILT.test(file);
}
