// What the user can do about a failure that may come from working in a copy. None of it blames or clears the code.
import path from "node:path";
import { escapeRegExp, formatDuration, listSome, oneLine } from "../../util/text.ts";
import type { Commands } from "../authority.ts";
import { type Attempt, listStranded, type TestRun } from "../record.ts";

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|setup\.(py|cfg))$/;
const MISSING_PACKAGE = /Cannot find (module|package) '[^./]|No module named|Failed to resolve import "[^./]/;
const IN_A_PACKAGE = /(node_modules|site-packages)[/\\]\S*/g;
const LEAVES_THE_TREE = /(^|[\s"'`(=:])\.\.\//m;

const name = (paths: string[]): string => oneLine(listSome(paths, 8), 400);

/** By its whole name, and not as part of a package's path. */
function mentions(text: string, file: string): boolean {
  const whole = new RegExp(`(?<![\\w.-])${escapeRegExp(path.posix.basename(file))}(?![\\w-])`);
  return whole.test(text.replace(IN_A_PACKAGE, ""));
}

export interface Circumstances {
  commands: Commands;
  /** The user's ignored files that are not in the copy. */
  leftOut: string[];
  /** Whether the copy has a file, now that the tests have run. */
  isThere(file: string): boolean;
  /** Absent for the base. */
  attempt?: Attempt;
}

export function listHints(test: TestRun, circumstances: Circumstances): string[] {
  const { result, output, excerpt = "" } = test;
  const { commands, leftOut, isThere, attempt } = circumstances;
  if (result === "passed") return [];
  const text = `${commands.test}\n${excerpt}\n${output}`;
  const mentioned = leftOut.filter((file) => mentions(text, file) && !isThere(file));
  // Where the base fails, anything that was left out may be why. An attempt's own failure must point at it.
  const suspects = attempt ? mentioned : [...new Set([...mentioned, ...leftOut])];
  const addsPackages = attempt?.change?.firstFiles.some((file) => MANIFEST.test(file)) && MISSING_PACKAGE.test(text);
  const stranded = listStranded({ ignored: attempt?.ignored, test });
  const hints = [
    result === "timed_out" &&
      `the tests were stopped at the time limit of ${formatDuration(commands.testTimeoutMs)}, and a copy builds from nothing. Allow more with --timeout <seconds> on /race or /forks check, or with race.testTimeoutSeconds`,
    stranded.length > 0 &&
      `the tests ran without ${name(stranded)}, which it wrote but git ignores. If they belong to the change, take them out of .gitignore`,
    suspects.length > 0 &&
      `the copy lacks these git-ignored files: ${name(suspects)}. If the tests need one, list it in .worktreeinclude, or make it in race.setupCommand`,
    addsPackages &&
      !commands.setup &&
      "what an attempt installs is not part of its change. To test with new dependencies, install them in race.setupCommand",
    !attempt &&
      LEAVES_THE_TREE.test(text) &&
      "the copy lies outside the workspace, so a relative path that leaves the repository (../) may lead elsewhere",
    !attempt &&
      result === "not_run" &&
      "the command runs in a copy, by the system's shell: aliases and shell functions are not there",
  ];
  return hints.filter((hint) => typeof hint === "string");
}
