// Tests that still pass with a change spoiled were not testing it: they ran another tree, a stale build, or nothing.
import { rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseShell } from "../../util/parse-shell.ts";
import { type FileChange, overlayFiles, summarizeDiff } from "../../workspace/index.ts";
import { isTestFile, placeOn } from "../change.ts";
import { type WorkID, workOf } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { testCommit } from "./test-run.ts";

/** No language reads it as a program, nor any format as data, and it has no word that a search could find. */
const SPOILED = ')]}>@! "\n';
const INTERPRETER = /^((ba|z)?sh|node|bun|tsx|python3?|ruby|perl)$/;
const BUILD_FILE =
  /(^|\/)(package\.json|[tj]sconfig[^/]*\.json|[^/]*\.config\.\w+|[^/]*[.-]lock(\.\w+)?|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|sum)|pyproject\.toml|setup\.(py|cfg)|(tox|pytest)\.ini|requirements[^/]*\.txt|(GNU)?[Mm]akefile|CMakeLists\.txt|pom\.xml|build\.gradle(\.kts)?|Gemfile|\.[^/]+)$/;
const PROSE = /\.(md|rst|adoc)$/i;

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

/** Notes on a passing attempt whether its tests reach it. Does nothing if that is known. */
export async function checkReach(running: RunningRace, number: WorkID): Promise<void> {
  const { repo, race } = running;
  const { snapshot, commands } = running.setup;
  const test = workOf(race, number)?.test;
  if (!commands.test || test?.result !== "passed" || test.reaches !== undefined) return;
  const placed = await placeOn(repo, race, number, snapshot);
  const victims = chooseVictims(await summarizeDiff(repo, snapshot, placed.commit), commands.test);
  if (victims.length === 0 || placed.conflicts.length > 0) return;
  const paths = victims.map((file) => file.path);
  const commit =
    victims[0]?.status === "deleted"
      ? await overlayFiles(repo, { onto: placed.commit, from: snapshot, paths })
      : placed.commit;
  const tamper = (root: string): void => spoil(root, paths);
  const spoiled = await testCommit(running, {
    who: number,
    commit,
    tamper,
    quiet: true,
    detail: "with its files spoiled",
  });
  // A run that never began shows nothing. One that ends in "not found" has met a spoiled script.
  if (!spoiled || (spoiled.result === "not_run" && spoiled.exitCode === null)) {
    const note = `warning: whether the tests reach this change is not known: ${spoiled?.output}`;
    return void (await running.update((record) => void workOf(record, number)?.notes.push(note)));
  }
  await running.setOn(number, { test: { ...test, reaches: spoiled.result !== "passed" } });
}
