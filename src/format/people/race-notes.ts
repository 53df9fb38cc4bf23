// A race's notes, hints and problems in words. Models are told the same.
import type { Hint, MeasureProblem, Note, SandboxProblem } from "../../race/notes.ts";
import { quoteShell } from "../../util/shell.ts";
import { formatDuration, listSome, oneLine } from "../../util/text.ts";
import type { WhyKept } from "../../workspace/pool/disk.ts";
import type { ExpiredWork, SweepReport } from "../../workspace/types.ts";
import { describeWarning, nameSome, WARNINGS, wordBy } from "./warnings.ts";

const WAY_OUT = 'or set race.sandbox to "off"';
const ALLOW_NAMESPACES =
  "bubblewrap needs user namespaces: on Ubuntu 24.04 and later give it an AppArmor profile that allows them, " +
  "and in a container start that with them allowed. Then restart OpenCode.";

const withOutput = (lead: string, output: string): string => (output ? `${lead}: ${output}` : lead);
const nameUnit = (unit?: string): string => (unit ? `"${unit}"` : "no unit");

export const describeSandboxProblem = wordBy<SandboxProblem>({
  unsupported: ({ platform }) => `there is none for ${platform}.`,
  "no-bwrap": () => "bwrap is not on PATH. Install bubblewrap (apt, dnf or pacman), and restart OpenCode.",
  failed: ({ platform, message }) => {
    const advice = platform === "linux" ? ALLOW_NAMESPACES : "Start OpenCode outside any other sandbox.";
    return `${message.replace(/\.$/, "")}. ${advice}`;
  },
});

export const describeNote = wordBy<Note>({
  ...WARNINGS,
  unsaved: () => "some of its work is still only in its worktree. It is saved once the disk has room.",
  "no-sandbox": ({ problem }) =>
    `Attempts run without a sandbox, so their commands can write to your tree: ${describeSandboxProblem(problem)}`,
  "not-refined": ({ cause }) => `not refined: ${cause}`,
  "processes-left": ({ pids }) => `Some processes that it started could not be ended: ${nameSome(pids)}.`,
  "teardown-failed": ({ exitCode, timedOutAfterMs, output }) => {
    const ending = timedOutAfterMs ? `timed out after ${timedOutAfterMs / 1000} s` : `failed (exit ${exitCode})`;
    return withOutput(`race.teardownCommand ${ending}`, output);
  },
  "clean-up-failed": ({ message }) => `Could not clean up after it: ${message}`,
  "record-failed": ({ message }) => oneLine(`its record could not be brought up to date: ${message}`, 400),
  "reach-failed": ({ message }) => `whether the tests reach this change is not known: ${message}`,
  "setup-refused": ({ message }) => `race.setupCommand was not run: ${message}`,
  "pane-failed": ({ message }) => `no pane opened: ${message}`,
});

/** A record's note, as a line of its own. A sentence that was stored has its label already. */
export function labelNote(note: Note): string {
  const isWarning = typeof note !== "string" && note.code !== "not-refined";
  return `${isWarning ? "warning: " : ""}${describeNote(note)}`;
}

export const describeHint = wordBy<Hint>({
  direnv: () =>
    "direnv has not approved this .envrc at the worktree's path. " +
    "To approve it there, put `direnv allow` in race.setupCommand",
  mise: () => "mise does not trust the worktree's path. To trust it, put `mise trust` in race.setupCommand",
  "git-owner": () =>
    "git does not trust a folder's owner. Run the `git config --global --add safe.directory` command that it prints",
  unapproved: () =>
    "a tool that you approved for your folder may refuse the worktree, which is at another path. " +
    "Put its command for approving a folder in race.setupCommand",
  "read-only": () =>
    "the sandbox keeps your Python environment, the folders beside your tree and other worktrees from being written. " +
    `Write elsewhere, ${WAY_OUT}`,
  setuid: () => `sudo and other setuid programs do not work in the sandbox. Do without, ${WAY_OUT}`,
  "sandbox-exec": () =>
    "under sandbox-exec a command cannot write to your tree, start a sandbox of its own or run a setuid program. " +
    `Switch its own sandbox off (swift --disable-sandbox, Electron --no-sandbox), ${WAY_OUT}`,
  "timed-out": ({ limitMs }) =>
    `the tests were stopped at the time limit of ${formatDuration(limitMs)}, and a worktree builds from nothing. ` +
    "Allow more with --timeout <seconds> on /race or /forks check, or with race.testTimeoutSeconds",
  "wrote-ignored": ({ files }) =>
    `the tests ran without ${oneLine(nameSome(files), 400)}, which it wrote but git ignores. ` +
    "If they belong to the change, take them out of .gitignore",
  "lacks-ignored": ({ files }) =>
    `the worktree lacks these git-ignored files: ${oneLine(nameSome(files), 400)}. ` +
    "If the tests need one, list it in .worktreeinclude, or make it in race.setupCommand",
  "declared-package": () =>
    "what an attempt installs is not part of its change. " +
    "To test with new dependencies, install them in race.setupCommand",
  "undeclared-package": () =>
    "a package that an attempt installs by hand is not part of its change, and this change declares none",
  "leaves-tree": () =>
    "the worktree lies outside the workspace, " +
    "so of the paths that leave the repository only ../name leads to the same place",
  "system-shell": () =>
    "the command runs in a worktree, by the system's shell: aliases and shell functions are not there",
});

export const labelHint = (hint: Hint): string => `hint: ${describeHint(hint)}`;

export const describeMeasureProblem = wordBy<MeasureProblem>({
  stopped: () => "it was stopped",
  "timed-out": ({ limitMs }) => `it timed out after ${formatDuration(limitMs)}; --timeout allows more`,
  "not-run": ({ output }) => withOutput("it could not run", output),
  exited: ({ exitCode, output }) =>
    withOutput(exitCode === null ? "it was killed" : `it failed with exit ${exitCode}`, output),
  "sometimes-prints": () => "it printed a number in only some runs",
  "some-rounds": ({ printed, rounds }) => `it printed a number in only ${printed} of ${rounds} rounds`,
  prints: () => "it printed a number, where the others print none and are timed",
  "prints-none": () => "it printed no number, where others do",
  "not-finite": () => "what it printed is not a finite number",
  unclear: ({ printed }) =>
    `"${printed}" could be one number or several. Print it with a decimal point and no other marks`,
  "other-unit": ({ unit, wanted }) =>
    `its figure has ${nameUnit(unit)}, and cannot be compared with ${nameUnit(wanted)}`,
  failed: ({ message }) => message,
});

export const describeWhyKept = wordBy<WhyKept>({
  unreadable: () => "its record cannot be read",
  "in-use": () => "a race is using it",
  unsaved: ({ attempt, raceId }) => `it holds unsaved work of attempt ${attempt} of race ${raceId}`,
  "checkout-unreadable": () => "it is a checkout whose record cannot be read",
  "checkout-edited": () => "it is a checkout whose files have changed",
  "checkout-use-unknown": () => "it is a checkout, and whether a program runs in it cannot be told",
  "checkout-in-use": () => "it is a checkout in which a program is running",
  "checking-out": () => "it is being checked out",
  failed: ({ message }) => `it could not be deleted (${message})`,
});

export function describeExpired({ id, attempts, store, ref }: ExpiredWork): string {
  const rescue = `git fetch ${quoteShell(store)} ${ref}:refs/heads/rescued`;
  const kept = `For 14 days more, the work of attempt ${listSome(attempts, 30)} can be had as a branch: ${rescue}`;
  return `${id} was removed for its age. ${kept}`;
}

export function describeSweep({ salvaged, kept, recovered, warnings }: SweepReport, expired: ExpiredWork[]): string {
  const saved = [...new Set(salvaged.map(({ raceId }) => raceId))];
  return [
    ...saved.map((id) => `Work that was cut short has been saved. Review it with /forks review ${id}.`),
    ...kept.map(({ root, reason }) => `Interrupted work is kept in ${root}: ${describeWarning(reason)}`),
    ...recovered.map(({ action, raceId, leftAlone }) => {
      const except = leftAlone.length > 0 ? `, except files edited since: ${listSome(leftAlone, 10)}` : "";
      return `A half-done ${action} of ${raceId} was rolled back${except}.`;
    }),
    ...expired.map(describeExpired),
    ...warnings.map(describeWarning),
  ].join("\n");
}
