// The command with which a project's own people would run its tests, going by its files. Nothing is run to find it.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import type { App } from "../../fork/app.ts";
import { parseJson } from "../../util/json.ts";
import { tryOr } from "../../util/try-or.ts";
import type { Repo } from "../../workspace/index.ts";

const LOCK_FILES = {
  pnpm: ["pnpm-lock.yaml", "pnpm-workspace.yaml"],
  yarn: ["yarn.lock"],
  bun: ["bun.lock", "bun.lockb"],
};
const PYTEST_SETTINGS = ["pyproject.toml", "setup.cfg", "tox.ini"];
const PYTEST_FILE = /^(test_.*\.py|.*_test\.py|conftest\.py|\.?pytest\.(ini|toml))$/;

const packageSchema = z
  .object({ packageManager: z.string(), scripts: z.object({ test: z.string().optional() }) })
  .partial();

const readText = (folder: string, name: string): string =>
  tryOr("", () => new TextDecoder().decode(readFileSync(path.join(folder, name))));
const readPackage = (folder: string): z.infer<typeof packageSchema> =>
  packageSchema.safeParse(parseJson(readText(folder, "package.json"))).data ?? {};
const has = (folder: string, name: string): boolean => existsSync(path.join(folder, name));

/** In a monorepo the package manager is named at the top. */
function findScriptCommand(folder: string, folders: string[]): string | undefined {
  const script = readPackage(folder).scripts?.test?.trim();
  if (!script || /no tests? specified/i.test(script)) return undefined;
  const findManager = (one: string): string | undefined =>
    /^(npm|pnpm|yarn|bun)@/.exec(readPackage(one).packageManager ?? "")?.[1] ??
    Object.entries(LOCK_FILES).find(([, names]) => names.some((name) => has(one, name)))?.[0];
  const manager = folders.map(findManager).find(Boolean) ?? "npm";
  // `bun test` is Bun's own runner, not the script.
  return manager === "bun" ? "bun run test" : `${manager} test`;
}

function findPytestCommand(folder: string): string | undefined {
  // A recursive `readdir` follows links, and may never come out of a fixture's circle of them.
  const listDeep = (name: string): string[] =>
    tryOr([], () => [...new Bun.Glob("**/*").scanSync({ cwd: path.join(folder, name), onlyFiles: false })]);
  const names = [...tryOr([], () => readdirSync(folder)), ...listDeep("test"), ...listDeep("tests")];
  const isConfigured = PYTEST_SETTINGS.some((name) => /^\[(tool[.:])?pytest\b/m.test(readText(folder, name)));
  if (!isConfigured && !names.some((name) => PYTEST_FILE.test(path.basename(name)))) return undefined;
  const virtualenv = [".venv", "venv"].find((name) => has(folder, `${name}/bin/pytest`));
  if (virtualenv) return `${virtualenv}/bin/python -m pytest`;
  const runner = ["uv", "poetry"].find((name) => has(folder, `${name}.lock`) && Bun.which(name));
  if (runner) return `${runner} run pytest`;
  // Only `-m` lets tests import from the project's top, but a pytest installed apart, as by pipx, is no module.
  const [pytest, python] = [Bun.which("pytest"), Bun.which("python3")];
  return pytest && path.dirname(pytest) !== path.dirname(python ?? "") ? "pytest" : "python3 -m pytest";
}

function findMakeCommand(folder: string): string | undefined {
  const text = ["GNUmakefile", "makefile", "Makefile"].map((name) => readText(folder, name)).find(Boolean) ?? "";
  const targets = text.match(/^[\w .-]+(?=::?(?![:=]))/gm)?.flatMap((line) => line.split(" ")) ?? [];
  const target = ["test", "tests", "check"].find((name) => targets.includes(name));
  return target && `make ${target}`;
}

/** The user's `race.testCommand`, where "" means none, or else that of the nearest project at or above the opened folder. */
export function findTestCommand({ options }: App, repo: Repo): string | undefined {
  if (options.race.testCommand !== undefined) return options.race.testCommand || undefined;
  const steps = repo.prefix.split("/").filter(Boolean);
  const ups = Array.from({ length: steps.length + 1 }, (_, count) => "../".repeat(count));
  const folders = ups.map((up) => path.join(repo.root, repo.prefix, up));
  for (const [at, folder] of folders.entries()) {
    const command =
      findScriptCommand(folder, folders.slice(at)) ??
      (has(folder, "Cargo.toml") ? "cargo test" : undefined) ??
      (has(folder, "go.mod") ? "go test ./..." : undefined) ??
      findPytestCommand(folder) ??
      findMakeCommand(folder);
    if (command) return at === 0 ? command : `cd ${ups[at]} && ${command}`;
  }
  return undefined;
}
