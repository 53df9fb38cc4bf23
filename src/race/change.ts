import { oneLine } from "../util/text.ts";
import { mergeChange, type Repo, readChange, summarizeDiff, treeOf } from "../workspace/index.ts";
import { type Change, numberOf, type Race, type WorkID } from "./record.ts";
import { listWeakenedTests } from "./verdict/weakened-tests.ts";

/** Each language's own way to name a test, wherever the file lies. */
const TEST_NAMES = [
  /(^|\/)(tests?|specs?|__tests__|__snapshots__)\//,
  /\.(test|spec|e2e-spec|test-d)\.[^/]+$/,
  /(^|\/)(test_[^/]*\.(py|rb|c|cc|cpp|sh|lua)|conftest\.py|tests\.(py|rs))$/,
  /_(test\.(go|py|rb|rs|exs|dart|c|cc|cpp|sh|lua|clj|zig)|spec\.(rb|lua))$/,
  /[a-z]Tests?\.(java|kt|scala|groovy|cs|swift|php)$/,
];
/** Names such as `test.js` and `test-api.js`, which in a folder of sources are as likely to be a feature's. */
const LOOSE_TEST_NAME = /(^|\/)(tests?([_-][^/]*)?|[^/]*_test)\.([cm]?[jt]sx?|py|rb|sh|c|cc|cpp)$/;
const SOURCE_FOLDER = /(^|\/)(src|lib|app|components|pages|utils?)\//;
const FILES_NAMED = 20;

export type Commits = Pick<Race, "id" | "base" | "bases" | "commits">;

export function isTestFile(path: string): boolean {
  if (/(^|\/)src\/main\/.*\.(java|kt|scala|groovy)$/.test(path)) return false;
  return TEST_NAMES.some((name) => name.test(path)) || (LOOSE_TEST_NAME.test(path) && !SOURCE_FOLDER.test(path));
}

/** The commits between which an attempt's change runs. The user's uncommitted work is whole in both. */
export function rangeOf(
  repo: Repo,
  { id, base, bases, commits }: Commits,
  work: WorkID,
): ReturnType<typeof readChange> {
  return readChange(repo, { id, base, bases, attempts: commits }, numberOf(work));
}

/** `onto` with an attempt's change on top. */
export async function placeOn(
  repo: Repo,
  race: Commits,
  work: WorkID,
  onto: string,
): Promise<{ commit: string; conflicts: string[] }> {
  const { from, to } = await rangeOf(repo, race, work);
  return from === onto ? { commit: to, conflicts: [] } : mergeChange(repo, { onto, from, to });
}

export async function describeChange(repo: Repo, race: Commits, work: WorkID): Promise<Change> {
  const { from, to, takesAway } = await rangeOf(repo, race, work);
  const [files, tree] = await Promise.all([summarizeDiff(repo, from, to), treeOf(repo, to)]);
  const tests = files.filter(({ path, oldPath = path }) => isTestFile(oldPath));
  const named = (paths: string[]): string[] => paths.slice(0, FILES_NAMED).map((path) => oneLine(path));
  return {
    tree,
    fileCount: files.length,
    firstFiles: named(files.map(({ path }) => path)),
    added: files.reduce((sum, file) => sum + file.added, 0),
    removed: files.reduce((sum, file) => sum + file.removed, 0),
    touchedTests: named(await listWeakenedTests(repo, from, to, tests)),
    takesAway: takesAway.length > 0 ? takesAway : undefined,
  };
}
