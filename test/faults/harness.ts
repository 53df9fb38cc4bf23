// What every fault test starts from, and what must hold after any fault.
import { afterAll, beforeAll, beforeEach, expect } from "bun:test";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Setup } from "../support/driver.ts";
import type { Step } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { type Chat, field, OpenCode } from "../support/opencode.ts";
import { attemptIn, cleanTree } from "../support/races.ts";
import { Traps } from "./traps.ts";

export const LONG_SETUP_MS = 500_000;
const BWRAP = Bun.which("bwrap") ?? "bwrap";
/** CI has it, so nothing is skipped there. */
export const LACKS_BWRAP = spawnSync(BWRAP, ["--dev-bind", "/", "/", "true"]).status !== 0 && !process.env.CI;

/** They pass unless a file is spoiled. */
const TESTS = `spoiled=$(grep -lF '@!' *.txt); step \${spoiled:+spoiled} test && [ -z "$spoiled" ]\n`;

/** The real OpenCode on a repository with staged, unstaged and untracked work. */
export class Harness extends OpenCode {
  readonly traps = new Traps(this.sandbox);
  private userState = "";

  constructor(setup: Setup = {}) {
    super({
      permission: { fork_race: "allow", fork_apply: "allow" },
      options: { race: { select: "manual" } },
      ...setup,
      files: { "tracked.txt": "committed\n", "test.sh": TESTS, ...setup.files },
    });
    this.resetTree();
  }

  resetTree(): void {
    const { sandbox } = this;
    cleanTree(this);
    sandbox.write({ "tracked.txt": "staged\n" });
    sandbox.git("add", "tracked.txt");
    sandbox.write({ "tracked.txt": "unstaged\n", "draft.txt": "untracked\n" });
    this.userState = this.readUserState();
  }

  /** Steps that write `<name>.txt` for each name. */
  writes = (...names: string[]): Step[] => names.map((name) => this.tools.write(`${name}.txt`, `${name}\n`));

  /** The files that are in the user's tree, and were not at the start. */
  listNewFiles(): string[] {
    const untracked = this.sandbox.git("ls-files", "--others", "--exclude-standard").split("\n");
    return untracked.filter((file) => file !== "draft.txt");
  }

  /** From its next start, OpenCode runs under bwrap with these arguments, after the shell code `first`. */
  confine(args: string[], first = ""): void {
    const [inner, outer] = ["inner", "outer"].map((name) => path.join(this.sandbox.base, name));
    const { binary } = this.anotherHost();
    writeFileSync(inner, `${first}\necho $$ > ${inner}.pid\nexec ${binary} "$@"\n`);
    writeFileSync(outer, `#!/bin/sh\nexec ${BWRAP} --dev-bind / / ${args.join(" ")} sh ${inner} "$@"\n`, {
      mode: 0o755,
    });
    Object.assign(this.host, { binary: outer });
  }

  /** A path to `file` as the confined OpenCode sees it. */
  inside(file: string): string {
    return `/proc/${readFileSync(path.join(this.sandbox.base, "inner.pid"), "utf8").trim()}/root${file}`;
  }

  expectUserWorkKept(): void {
    expect(this.readUserState()).toBe(this.userState);
  }

  /** The user's work is as it was, nothing counts as running, and no process is left. Gives the chat's list. */
  async expectNothingLostOrLeft(chat: Chat): Promise<string> {
    this.expectUserWorkKept();
    const listed = await chat.call("fork_control", { action: "list" });
    expect(listed).not.toMatch(/· running|\d running/);
    await waitUntil(
      () => this.listStrays(),
      (strays) => strays.length === 0,
    );
    return listed;
  }

  private readUserState(): string {
    const { sandbox } = this;
    const refs = sandbox.git("for-each-ref", "refs/heads", "refs/stash");
    return [sandbox.read("tracked.txt"), sandbox.read("draft.txt"), sandbox.git("ls-files", "--stage"), refs].join(
      "\n",
    );
  }

  /** Whatever has this test's home, but for OpenCode itself. */
  private listStrays(): string[] {
    return readdirSync("/proc").flatMap((pid) => {
      try {
        const [variables, argv] = ["environ", "cmdline"].map((name) =>
          readFileSync(`/proc/${pid}/${name}`, "utf8").split("\0"),
        );
        return variables.includes(`HOME=${this.sandbox.home}`) && !argv.includes("serve") ? argv.join(" ") : [];
      } catch {
        return [];
      }
    });
  }
}

/** One OpenCode for the enclosing `describe`, or file. `prepare` runs before it starts. */
export function useHarness(setup?: Setup, prepare?: (oc: Harness) => void): Harness {
  const oc = new Harness(setup);
  beforeAll(() => {
    prepare?.(oc);
    return oc.host.start();
  });
  beforeEach(() => {
    oc.traps.clear();
    oc.resetTree();
  });
  afterAll(() => oc.stop());
  return oc;
}

/** `fork_control` on the only race that a chat has started, for when its call never returned. */
export async function findRace(chat: Chat, listed?: string) {
  const id = /^race_\w+/m.exec(listed ?? (await chat.call("fork_control", { action: "list" })))?.[0];
  return { id, control: (action: string, more = {}) => chat.call("fork_control", { action, id, ...more }) };
}

/** One line of each attempt's block. */
export function ofEach(result: string, name: string, count = 2): string[] {
  return Array.from({ length: count }, (_, at) => field(attemptIn(result, at + 1), name));
}
