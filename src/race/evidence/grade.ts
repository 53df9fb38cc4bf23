// The graded runs: the base's and each attempt's, again in quiet where a rival could have decided them, and once with
// the change spoiled.
import { rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseShell } from "../../util/parse-shell.ts";
import { type FileChange, overlayFiles, summarizeDiff } from "../../workspace/index.ts";
import { isTestFile, placeOn } from "../change.ts";
import { isFinished, type WorkID, workOf } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { testCommit } from "./test-run.ts";

const NOTICE_MS = 30_000;
/** No language reads it as a program, nor any format as data, and it has no word that a search could find. */
const SPOILED = ')]}>@! "\n';
const INTERPRETER = /^((ba|z)?sh|node|bun|tsx|python3?|ruby|perl)$/;
const BUILD_FILE =
  /(^|\/)(package\.json|[tj]sconfig[^/]*\.json|[^/]*\.config\.\w+|[^/]*[.-]lock(\.\w+)?|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|sum)|pyproject\.toml|setup\.(py|cfg)|(tox|pytest)\.ini|requirements[^/]*\.txt|(GNU)?[Mm]akefile|CMakeLists\.txt|pom\.xml|build\.gradle(\.kts)?|Gemfile|\.[^/]+)$/;
const PROSE = /\.(md|rst|adoc)$/i;

/** The user hears at once if it does not pass, while there is still money to save. */
export async function gradeBase(running: RunningRace, quiet = false): Promise<void> {
  const { app, setup, signal, text } = running;
  if (!setup.commands.test) return;
  const baseTest = await testCommit(running, { who: "base", commit: setup.snapshot, quiet });
  if (baseTest && baseTest.result !== "passed" && !quiet && !signal.aborted)
    app.host.notify({ level: "warning", durationMs: NOTICE_MS, ...text.baseWarning(running.race, baseTest) });
  await running.set({ baseTest });
}

/** Tests an attempt's saved change on top of the round's snapshot. */
export async function gradeAttempt(running: RunningRace, number: WorkID, quiet = false): Promise<void> {
  const { repo, race, setup } = running;
  const attempt = workOf(race, number);
  if (!attempt || !isFinished(attempt)) return;
  const { commit, conflicts } = await placeOn(repo, race, number, setup.snapshot);
  if (conflicts.length > 0) return running.setOn(number, { conflicts, test: undefined });
  const test = await testCommit(running, { who: number, commit, quiet, detail: quiet ? "again, in quiet" : undefined });
  if (!test && !attempt.test && !attempt.conflicts) return;
  await running.setOn(number, { conflicts: undefined, test });
  if (test) running.progress.rest(number, test.result === "passed" ? "tests pass" : "tests fail");
}

/** Once no attempt is at work. A disturbed pass is run again too: a rival's server may have answered for it. */
export async function regradeInQuiet(running: RunningRace): Promise<void> {
  if (running.race.baseTest?.disturbed && !running.signal.aborted) await gradeBase(running, true);
  for (const { number, test } of running.race.attempts)
    if (test?.disturbed && !running.signalFor(number).aborted) await gradeAttempt(running, number, true);
}

/** The file that a command runs, as opposed to those that it only looks at. */
function findScript({ words }: { words: string[] }): string | undefined {
  const [program = "", script] = words.filter((word) => !word.startsWith("-"));
  return (INTERPRETER.test(path.basename(program)) ? script : program)?.replace(/^\.\//, "");
}

/**
 * A spoiled test or build file fails whichever tree is tested, so those are spared unless they are all there is.
 * A deleted file can only be spoiled by bringing it back.
 */
export function chooseVictims(files: FileChange[], command: string): FileChange[] {
  const runs = parseShell(command).commands.map(findScript);
  const isHarness = ({ path: file }: FileChange): boolean =>
    isTestFile(file) || BUILD_FILE.test(file) || runs.includes(file);
  const code = files.filter((file) => !isHarness(file) && !PROSE.test(file.path));
  const victims = code.length > 0 ? code : files;
  const present = victims.filter(({ status }) => status !== "deleted");
  return present.length > 0 ? present : victims;
}

function spoil(root: string, files: string[]): void {
  for (const file of files.map((name) => path.join(root, name))) {
    const mode = statSync(file, { throwIfNoEntry: false })?.mode;
    // Writing through a link would spoil whatever it leads to.
    rmSync(file, { force: true, recursive: true });
    writeFileSync(file, SPOILED, { mode });
  }
}

/**
 * Tests that still pass with a change spoiled were not testing it: they ran another tree, a stale build, or nothing.
 * What is found is noted on all `twins`, which made the same change.
 */
export async function checkReach(running: RunningRace, who: WorkID, twins = [who]): Promise<void> {
  const { repo, race } = running;
  const { snapshot, commands } = running.setup;
  const note = (reaches: boolean): Promise<void> =>
    running.update((record) => {
      for (const twin of twins) Object.assign(workOf(record, twin)?.test ?? {}, { reaches });
    });
  const test = workOf(race, who)?.test;
  if (test?.reaches !== undefined) return note(test.reaches);
  if (!commands.test || test?.result !== "passed") return;
  const { commit: onto, conflicts } = await placeOn(repo, race, who, snapshot);
  const victims = chooseVictims(await summarizeDiff(repo, snapshot, onto), commands.test);
  if (victims.length === 0 || conflicts.length > 0) return;
  const paths = victims.map((file) => file.path);
  const commit = victims[0]?.status === "deleted" ? await overlayFiles(repo, { onto, from: snapshot, paths }) : onto;
  const tamper = (root: string): void => spoil(root, paths);
  const spoiled = await testCommit(running, { who, commit, tamper, quiet: true, detail: "with its files spoiled" });
  // A run that never began shows nothing. One that ends in "not found" has met a spoiled script.
  if (spoiled && (spoiled.result !== "not_run" || spoiled.exitCode !== null)) return note(spoiled.result !== "passed");
  const message = spoiled?.output ?? "";
  await running.update((record) => workOf(record, who)?.notes.push({ code: "reach-failed", message }));
}
