// What the user can do about a failure that may come from working in a worktree. None of it blames or clears the code.
import path from "node:path";
import { takeSome } from "../../util/lists.ts";
import { escapeRegExp } from "../../util/text.ts";
import { type SandboxKind, sandboxKind } from "../environment/sandbox.ts";
import type { Hint } from "../notes.ts";
import type { Commands } from "../permissions.ts";
import { listIgnored, type TestRun, type Work } from "../record.ts";

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|setup\.(py|cfg))$/;
const MISSING_PACKAGE = /Cannot find (module|package) '[^./]|No module named|Failed to resolve import "[^./]/;
const IN_A_PACKAGE = /(node_modules|site-packages)[/\\]\S*/g;
const LEAVES_THE_TREE = /(^|[\s"'`(=:])\.\.\/\.\.\//m;
const FILES_NAMED = 8;

/** What the output of a failure may say, and the hint for it. */
const UNAPPROVED: [RegExp, Hint][] = [
  [/\.envrc is blocked/, { code: "direnv" }],
  [/\bmise\b[\s\S]*\b(not trusted|untrusted)/, { code: "mise" }],
  [/detected dubious ownership/, { code: "git-owner" }],
  [/\b(not (been )?(trusted|approved|authori[sz]ed|whitelisted)|untrusted)\b/i, { code: "unapproved" }],
];
const SANDBOXED: Record<SandboxKind, [RegExp, Hint][]> = {
  bubblewrap: [
    [/Read-only file system|\bEROFS\b/, { code: "read-only" }],
    [/no new privileges|must be (owned by uid 0|setuid root)/, { code: "setuid" }],
  ],
  "sandbox-exec": [
    [
      /Operation not permitted|\bEPERM\b|sandbox_apply|sandbox initiali[sz]ation failed|initiali[sz]e sandbox/i,
      { code: "sandbox-exec" },
    ],
  ],
};

/** By its whole name, and not as part of a package's path. */
function mentions(text: string, file: string): boolean {
  const whole = new RegExp(`(?<![\\w.-])${escapeRegExp(path.posix.basename(file))}(?![\\w-])`);
  return whole.test(text.replace(IN_A_PACKAGE, ""));
}

/** The hints that any command's output may call for. */
export function explainOutput(text: string, sandbox: SandboxKind | undefined): Hint[] {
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

export function listHints(test: TestRun, circumstances: Circumstances): Hint[] {
  const { result, output, excerpt = "" } = test;
  const { commands, leftOut, isThere, attempt, platform } = circumstances;
  if (result === "passed") return [];
  const text = `${commands.test}\n${excerpt}\n${output}`;
  const mentioned = leftOut.filter((file) => mentions(text, file) && !isThere(file));
  // Where the base fails, anything that was left out may be why. An attempt's own failure must point at it.
  const suspects = attempt ? mentioned : [...new Set([...mentioned, ...leftOut])];
  const lacksPackage = attempt !== undefined && MISSING_PACKAGE.test(text);
  const declares = attempt?.change?.firstFiles.some((file) => MANIFEST.test(file));
  const ignored = listIgnored({ ignored: attempt?.ignored, test });
  const hints: (Hint | false | undefined)[] = [
    result === "timed_out" && { code: "timed-out", limitMs: commands.testTimeoutMs },
    ignored.length > 0 && { code: "wrote-ignored", files: takeSome(ignored, FILES_NAMED) },
    suspects.length > 0 && { code: "lacks-ignored", files: takeSome(suspects, FILES_NAMED) },
    lacksPackage && declares && !commands.setup && { code: "declared-package" },
    lacksPackage && !declares && { code: "undeclared-package" },
    !attempt && LEAVES_THE_TREE.test(text) && { code: "leaves-tree" },
    ...explainOutput(text, commands.sandbox ? sandboxKind(platform) : undefined),
    !attempt && result === "not_run" && { code: "system-shell" },
  ];
  return hints.filter((hint) => typeof hint === "object");
}
