// Which of the base's tests a change takes something from. Adding cases takes nothing, but an added line can.
import pLimit from "p-limit";
import { type FileChange, type Repo, readPatch } from "../../workspace/index.ts";

const PATCH_BYTES = 1_000_000;
/** Past this many files, the line counts alone decide. */
const MOST_READ = 200;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "m");

/** Wherever they stand, these switch off other tests. */
const SILENCES_OTHERS = anyOf(
  /\b(it|test|describe|suite|context)\.only\b|\bonly: true|^\s*f(it|describe)\(|\b(describe|suite)\.skip\b|\bxdescribe\(/,
  /^\s*(process\.exit|sys\.exit|os\._exit|os\.Exit|exit)\(0?\)|^\s*exit 0\b/,
  /^(pytestmark|collect_ignore\w*|__test__) *=|pytest_collection_modifyitems|allow_module_level/,
  /^\/\/ ?(go:build|\+build)|^#!\[cfg\(|^\s*#if 0\b|^\s*if \(?(false|False|0)\b/,
);
/** These switch off the test that they are put on or in. */
const SKIPS = anyOf(
  /@(pytest\.mark\.(skip|xfail)|unittest\.(skip|expectedFailure)|Disabled|Ignore)|#\[(ignore|should_panic)/,
  /\b(t|this|ctx|context|pytest|self)\.(skip|Skip|todo|xfail)\w*\(|\b(skip|todo): true/,
  /^\s*(if\b.*\s)?return( Ok\(\(\)\))?;?\s*$/,
);
const BEGINS_TEST = /^\s*((it|test)(\.\w+)*[(`]|(async )?(def test|fn )|func Test|(public )?void )/m;

const count = (text: string, mark: string): number => text.split(mark).length - 1;

function switchesOff(added: string): boolean {
  const opensComment = /^[ \t]*\/\*/m.test(added.slice(added.lastIndexOf("*/") + 1));
  if (opensComment || count(added, '"""') % 2 === 1 || SILENCES_OTHERS.test(added)) return true;
  return SKIPS.test(added) && !BEGINS_TEST.test(added);
}

/** For the patch of one test file. */
export function weakens(patch: string): boolean {
  // Writing after a last line that had no newline shows as taking that line out and putting it back.
  const hunks = patch.slice(patch.indexOf("\n@@")).replace(/^-(.*)\n\\ No newline.*\n\+\1\r?$/m, " $1");
  const runs = hunks.match(/(^\+.*\r?\n)+/gm) ?? [];
  return /^-/m.test(hunks) || runs.some((run) => switchesOff(run.replace(/^\+/gm, "")));
}

/** Those of `testFiles`, changed between two commits, that were deleted or moved, lost a line, or were switched off. */
export async function listWeakenedTests(
  repo: Repo,
  from: string,
  to: string,
  testFiles: FileChange[],
): Promise<string[]> {
  const existing = testFiles.filter(({ status }) => status !== "added");
  const verdicts = await pLimit(4).map(existing, async (file, index) => {
    if (file.status !== "modified" || file.binary || file.removed > 1) return true;
    if (index >= MOST_READ) return file.removed > 0;
    const { text, cut } = await readPatch(repo, from, to, { file, maxBytes: PATCH_BYTES });
    return weakens(text) || (cut && file.removed > 0);
  });
  return existing.filter((_, index) => verdicts[index]).map(({ path, oldPath }) => oldPath ?? path);
}
