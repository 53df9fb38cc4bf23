// The change that some work makes: where it runs between, what it comes to, and what it does to the tests.
import pLimit from "p-limit";
import { ifAny } from "../util/lists.ts";
import { oneLine } from "../util/text.ts";
import type { Change, FileChange, Repo } from "../workspace/index.ts";
import { mergeChange, readChange, readPatch, summarizeDiff, treeOf } from "../workspace/index.ts";
import { type ChangeSummary, numberOf, type Race, type WorkID } from "./record.ts";

/** Each language's own way to name a test, wherever the file lies. */
const TEST_NAMES = [
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata)\//,
  /(^|\/)(([^/]*Tests|[^/]*\.Test)\/.*\.(cs|swift|php)|src\/[a-z]\w*Test\/.*\.(java|kt))$/,
  /\.(test|spec|e2e-spec|test-d)\.[^/]+$|\.cy\.[jt]sx?$/,
  /(^|\/)(test_[^/]*\.(py|rb|c|cc|cpp|sh|lua)|conftest\.py|tests\.(py|rs))$/,
  /_(test\.(go|py|rs|exs|dart|c|cc|cpp|sh|lua|clj|zig)|spec\.(rb|lua))$/,
  /[a-z](Tests?\.(java|scala|groovy)|Tests\.(kt|cs|swift|php))$/,
];
/** Names such as `test-api.js` and `LabTest.php`, which in a folder of sources are as likely to be a feature's. */
const LOOSE_TEST_NAME =
  /(^|\/)(tests?([_-][^/]*)?|[^/]*_test)\.([cm]?[jt]sx?|py|rb|sh|c|cc|cpp)$|[a-z]Test\.(kt|cs|swift|php)$/;
const SOURCE_FOLDER = /(^|\/)(src|Sources|lib|app|components|pages|utils?)\//;
/** Whatever their folders are called: a JVM project's sources, a site's routes, and written specifications. */
const NEVER_TESTS = [
  /(^|\/)src\/main\/.*\.(java|kt|scala|groovy)$/,
  /^(?!.*__tests__\/|(.*\/)?tests?\/(.*\/)?(app|routes)\/)(.*\/)?(app|routes)\/.*\/\+?(page|layout|route|server)\.([jt]sx?|svelte)$/,
  /^(docs\/)?specs?\/(?!.*fixtures).*\.(mdx?|rst)$/,
];
const FILES_NAMED = 20;
const PATCH_BYTES = 1_000_000;
/** Past this many test files, the line counts alone decide. */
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

/** Whether the patch of a test file takes something from it. Adding cases takes nothing, but an added line can. */
export function weakens(patch: string): boolean {
  // Writing after a last line that had no newline shows as taking that line out and putting it back.
  const hunks = patch.slice(patch.indexOf("\n@@")).replace(/^-(.*)\n\\ No newline.*\n\+\1\r?$/m, " $1");
  const runs = hunks.match(/(^\+.*\r?\n)+/gm) ?? [];
  return /^-/m.test(hunks) || runs.some((run) => switchesOff(run.replace(/^\+/gm, "")));
}

type RaceCommits = Pick<Race, "id" | "base" | "bases" | "commits">;

/** As many as a record keeps. */
export const nameFiles = (paths: string[]): string[] => paths.slice(0, FILES_NAMED).map((path) => oneLine(path));

export function isTestFile(path: string): boolean {
  if (NEVER_TESTS.some((name) => name.test(path))) return false;
  return TEST_NAMES.some((name) => name.test(path)) || (LOOSE_TEST_NAME.test(path) && !SOURCE_FOLDER.test(path));
}

/** The commits between which an attempt's change runs. The user's uncommitted work is whole in both. */
export function rangeOf(repo: Repo, { id, base, bases, commits }: RaceCommits, work: WorkID): Promise<Change> {
  return readChange(repo, { id, base, bases, attempts: commits }, numberOf(work));
}

/** `onto` with an attempt's change on top. */
export async function placeOn(
  repo: Repo,
  race: RaceCommits,
  work: WorkID,
  onto: string,
): ReturnType<typeof mergeChange> {
  const { from, to } = await rangeOf(repo, race, work);
  return from === onto ? { commit: to, conflicts: [] } : mergeChange(repo, { onto, from, to });
}

/** The base's tests that were deleted or moved, lost a line, or were switched off. */
async function listWeakenedTests(repo: Repo, { from, to }: Change, files: FileChange[]): Promise<string[]> {
  const existing = files.filter(({ status, path, oldPath = path }) => status !== "added" && isTestFile(oldPath));
  const verdicts = await pLimit(4).map(existing, async (file, index) => {
    if (file.status !== "modified" || file.binary || file.removed > 1) return true;
    if (index >= MOST_READ) return file.removed > 0;
    const { text, cut } = await readPatch(repo, from, to, { file, maxBytes: PATCH_BYTES });
    return weakens(text) || (cut && file.removed > 0);
  });
  return existing.filter((_, index) => verdicts[index]).map(({ path, oldPath }) => oldPath ?? path);
}

export async function describeChange(repo: Repo, race: RaceCommits, work: WorkID): Promise<ChangeSummary> {
  const range = await rangeOf(repo, race, work);
  const [files, tree] = await Promise.all([summarizeDiff(repo, range.from, range.to), treeOf(repo, range.to)]);
  return {
    tree,
    fileCount: files.length,
    firstFiles: nameFiles(files.map(({ path }) => path)),
    added: files.reduce((sum, file) => sum + file.added, 0),
    removed: files.reduce((sum, file) => sum + file.removed, 0),
    touchedTests: nameFiles(await listWeakenedTests(repo, range, files)),
    takesAway: ifAny(range.takesAway),
  };
}
