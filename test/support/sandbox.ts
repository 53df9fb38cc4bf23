// A throwaway home, workspace and environment for the real OpenCode.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";

export const PROJECT = path.resolve(import.meta.dir, "../..");

/** A test's OpenCode does not live long enough to gain from optimising much code. Benchmarks keep the defaults. */
const LESS_COMPILING = {
  BUN_JSC_useFTLJIT: "0",
  BUN_JSC_thresholdForOptimizeAfterWarmUp: "20000",
  BUN_JSC_thresholdForOptimizeAfterLongWarmUp: "20000",
  BUN_JSC_thresholdForOptimizeSoon: "20000",
};

export type Files = Record<string, string | Uint8Array>;

export class Sandbox {
  readonly base = realpathSync(mkdtempSync(path.join(tmpdir(), "boomerang-")));
  readonly home = path.join(this.base, "home");
  readonly workspace = path.join(this.base, "workspace");
  readonly configFolder = path.join(this.home, ".config", "opencode");
  readonly data = path.join(this.home, ".local", "share", "opencode-boomerang");
  /** First on PATH, for stand-in programs. */
  readonly bin = path.join(this.base, "bin");
  readonly env: Record<string, string>;

  constructor(files: Files = { "README.md": "# Sample\n" }, { git = true } = {}) {
    const temporary = path.join(this.base, "tmp");
    for (const folder of [this.workspace, this.configFolder, this.bin, temporary])
      mkdirSync(folder, { recursive: true });
    // Only the programs that tests need, so that no real coding tool of the caller's can be found.
    symlinkSync(rgPath, path.join(this.bin, "rg"));
    for (const name of ["git", "node", "npm"]) symlinkSync(Bun.which(name) as string, path.join(this.bin, name));
    const disabled = [
      "MODELS_FETCH",
      "AUTOUPDATE",
      "LSP_DOWNLOAD",
      "DEFAULT_PLUGINS",
      "CLAUDE_CODE",
      "EXTERNAL_SKILLS",
      "FREE_MODELS",
    ];
    this.env = {
      HOME: this.home,
      TMPDIR: temporary,
      PATH: [this.bin, "/usr/bin", "/bin"].join(path.delimiter),
      SHELL: "/bin/sh",
      LANG: "C.UTF-8",
      GIT_CONFIG_NOSYSTEM: "1",
      ...(process.env.NODE_ENV === "test" && LESS_COMPILING),
      ...Object.fromEntries(disabled.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    };
    writeFileSync(
      path.join(this.home, ".gitconfig"),
      "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
    seedConfigFolder(this.configFolder);
    this.write(files);
    if (!git) return;
    this.git("init", "-q");
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", "Start");
  }

  path(file: string): string {
    return path.join(this.workspace, file);
  }

  write(files: Files): void {
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(path.dirname(this.path(file)), { recursive: true });
      writeFileSync(this.path(file), content);
    }
  }

  /** Undefined for a file that is not there. */
  read(file: string): string | undefined {
    return existsSync(this.path(file)) ? readFileSync(this.path(file), "utf8") : undefined;
  }

  git(...args: string[]): string {
    return execFileSync("git", args, {
      cwd: this.workspace,
      env: this.env,
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    }).trimEnd();
  }

  history(): Record<string, unknown>[] {
    const file = path.join(this.data, "history.jsonl");
    return existsSync(file)
      ? readFileSync(file, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
  }

  remove(): void {
    rmSync(this.base, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** OpenCode runs a blocking npm install in any config folder that does not look installed. */
export function seedConfigFolder(folder: string): void {
  const dependencies = { "@opencode-ai/plugin": "*" };
  mkdirSync(path.join(folder, "node_modules"), { recursive: true });
  writeFileSync(path.join(folder, "package.json"), JSON.stringify({ dependencies }));
  writeFileSync(
    path.join(folder, "package-lock.json"),
    JSON.stringify({ lockfileVersion: 3, packages: { "": { dependencies } } }),
  );
}
