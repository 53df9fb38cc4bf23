// What the user can do about a failure that may come from working in a worktree. None of it blames or clears the code.
import path from "node:path";
import { present } from "../../util/lists.ts";
import { escapeRegExp, formatDuration, listSome, oneLine } from "../../util/text.ts";
import { type SandboxKind, sandboxKind } from "../environment/sandbox.ts";
import type { Commands } from "../permissions.ts";
import { listIgnored, type TestRun, type Work } from "../record.ts";

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|setup\.(py|cfg))$/;
const MISSING_PACKAGE = /Cannot find (module|package) '[^./]|No module named|Failed to resolve import "[^./]/;
const IN_A_PACKAGE = /(node_modules|site-packages)[/\\]\S*/g;
const LEAVES_THE_TREE = /(^|[\s"'`(=:])\.\.\/\.\.\//m;
const WAY_OUT = 'or set race.sandbox to "off"';

/** What the output of a failure may say, and the hint for it. */
const UNAPPROVED: [RegExp, string][] = [
  [
    /\.envrc is blocked/,
    "direnv has not approved this .envrc at the worktree's path. To approve it there, put `direnv allow` in race.setupCommand",
  ],
  [
    /\bmise\b[\s\S]*\b(not trusted|untrusted)/,
    "mise does not trust the worktree's path. To trust it, put `mise trust` in race.setupCommand",
  ],
  [
    /detected dubious ownership/,
    "git does not trust a folder's owner. Run the `git config --global --add safe.directory` command that it prints",
  ],
  [
    /\b(not (been )?(trusted|approved|authori[sz]ed|whitelisted)|untrusted)\b/i,
    "a tool that you approved for your folder may refuse the worktree, which is at another path. Put its command for approving a folder in race.setupCommand",
  ],
];
const SANDBOXED: Record<SandboxKind, [RegExp, string][]> = {
  bubblewrap: [
    [
      /Read-only file system|\bEROFS\b/,
      `the sandbox keeps your Python environment, the folders beside your tree and other worktrees from being written. Write elsewhere, ${WAY_OUT}`,
    ],
    [
      /no new privileges|must be (owned by uid 0|setuid root)/,
      `sudo and other setuid programs do not work in the sandbox. Do without, ${WAY_OUT}`,
    ],
  ],
  "sandbox-exec": [
    [
      /Operation not permitted|\bEPERM\b|sandbox_apply|sandbox initiali[sz]ation failed|initiali[sz]e sandbox/i,
      `under sandbox-exec a command cannot write to your tree, start a sandbox of its own or run a setuid program. Switch its own sandbox off (swift --disable-sandbox, Electron --no-sandbox), ${WAY_OUT}`,
    ],
  ],
};

const name = (paths: string[]): string => oneLine(listSome(paths, 8), 400);

/** By its whole name, and not as part of a package's path. */
function mentions(text: string, file: string): boolean {
  const whole = new RegExp(`(?<![\\w.-])${escapeRegExp(path.posix.basename(file))}(?![\\w-])`);
  return whole.test(text.replace(IN_A_PACKAGE, ""));
}

/** The hints that any command's output may call for. */
export function explainOutput(text: string, sandbox: SandboxKind | undefined): string[] {
  const tables = [UNAPPROVED, sandbox ? SANDBOXED[sandbox] : []];
  return tables.flatMap((known) => known.find(([said]) => said.test(text))?.[1] ?? []);
}

interface Circumstances {
  commands: Commands;
  /** The user's ignored files that are not in the worktree. */
  leftOut: string[];
  /** Whether the worktree has a file, now that the tests have run. */
  isThere(file: string): boolean;
  /** Absent for the base. */
  attempt?: Work;
  platform?: string;
}

export function listHints(test: TestRun, circumstances: Circumstances): string[] {
  const { result, output, excerpt = "" } = test;
  const { commands, leftOut, isThere, attempt, platform } = circumstances;
  if (result === "passed") return [];
  const text = `${commands.test}\n${excerpt}\n${output}`;
  const mentioned = leftOut.filter((file) => mentions(text, file) && !isThere(file));
  // Where the base fails, anything that was left out may be why. An attempt's own failure must point at it.
  const suspects = attempt ? mentioned : [...new Set([...mentioned, ...leftOut])];
  const lacksPackage = attempt !== undefined && MISSING_PACKAGE.test(text);
  const declares = attempt?.change?.firstFiles.some((file) => MANIFEST.test(file));
  const packageHint = declares
    ? !commands.setup &&
      "what an attempt installs is not part of its change. To test with new dependencies, install them in race.setupCommand"
    : "a package that an attempt installs by hand is not part of its change, and this change declares none";
  const ignored = listIgnored({ ignored: attempt?.ignored, test });
  return present([
    result === "timed_out" &&
      `the tests were stopped at the time limit of ${formatDuration(commands.testTimeoutMs)}, and a worktree builds from nothing. Allow more with --timeout <seconds> on /race or /forks check, or with race.testTimeoutSeconds`,
    ignored.length > 0 &&
      `the tests ran without ${name(ignored)}, which it wrote but git ignores. If they belong to the change, take them out of .gitignore`,
    suspects.length > 0 &&
      `the worktree lacks these git-ignored files: ${name(suspects)}. If the tests need one, list it in .worktreeinclude, or make it in race.setupCommand`,
    lacksPackage && packageHint,
    !attempt &&
      LEAVES_THE_TREE.test(text) &&
      "the worktree lies outside the workspace, so of the paths that leave the repository only ../name leads to the same place",
    ...explainOutput(text, commands.sandbox ? sandboxKind(platform) : undefined),
    !attempt &&
      result === "not_run" &&
      "the command runs in a worktree, by the system's shell: aliases and shell functions are not there",
  ]);
}
