// Stand-ins for git, bwrap and the user's commands, which hang or fail at a moment that a test picks.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { waitUntil } from "../support/multiplexers.ts";
import type { Sandbox } from "../support/sandbox.ts";

export const PATIENCE_MS = 80_000;

/**
 * Each stand-in names an event before it does its work: `git <arguments> <ref updates>`, `bwrap <arguments>`, or for
 * the program `step`, `<its arguments> <attempt>`.
 */
export class Traps {
  private readonly folder: string;
  private armed: string[] = [];
  private count = 0;

  constructor(sandbox: Sandbox) {
    this.folder = path.join(sandbox.base, "traps");
    mkdirSync(this.folder);
    this.clear();
    const check = `. ${this.folder}/armed`;
    const [git, bwrap] = [Bun.which("git"), Bun.which("bwrap")];
    const programs = {
      step: `event="$* $BOOMERANG_ATTEMPT"; ${check}`,
      // OpenCode runs git too, but never with this setting first.
      git: `[ "$2" = core.hooksPath=/dev/null ] || exec ${git} "$@"
        echo "$*" >> ${this.folder}/git.log
        case $* in *update-ref*--stdin*) updates=$(cat) ;; esac
        event="git $* $updates"; ${check}
        [ -n "$updates" ] || exec ${git} "$@"
        printf '%s\\n' "$updates" | ${git} "$@"`,
      ...(bwrap && { bwrap: `event="bwrap $*"; ${check}; exec ${bwrap} "$@"` }),
    };
    for (const [name, script] of Object.entries(programs)) {
      // Writing to the link that is there would overwrite the real program.
      rmSync(path.join(sandbox.bin, name), { force: true });
      writeFileSync(path.join(sandbox.bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    }
  }

  /** The next event that matches hangs. Resolves once it does. In a pattern, `*` stands for anything. */
  hang(pattern: string): Promise<unknown> {
    const sprung = path.join(this.folder, `sprung-${++this.count}`);
    this.arm(pattern, `if mkdir ${sprung} 2>/dev/null; then exec sleep 600; fi`);
    return waitUntil(
      () => (existsSync(sprung) ? "" : pattern),
      (awaited) => !awaited,
      PATIENCE_MS,
    );
  }

  /** Every event that matches fails, until `clear`. */
  fail(pattern: string): void {
    this.arm(pattern, "echo injected fault >&2; exit 128");
  }

  clear(): void {
    this.armed = [];
    this.save();
  }

  /** The plugin's git commands during `work`. */
  async listGitCalls(work: () => Promise<unknown>): Promise<string[]> {
    const log = path.join(this.folder, "git.log");
    writeFileSync(log, "");
    await work();
    return readFileSync(log, "utf8").trim().split("\n");
  }

  private arm(pattern: string, action: string): void {
    this.armed.push(`case $event in '${pattern.replaceAll("*", "'*'")}') ${action} ;; esac\n`);
    this.save();
  }

  private save(): void {
    writeFileSync(path.join(this.folder, "draft"), this.armed.join(""));
    renameSync(path.join(this.folder, "draft"), path.join(this.folder, "armed"));
  }
}
