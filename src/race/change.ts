import { oneLine } from "../util/text.ts";
import { mergeChange, type Repo, readChange, summarizeDiff, treeOf } from "../workspace/index.ts";
import type { Change, Race } from "./record.ts";
import { listWeakenedTests } from "./verdict/weakened-tests.ts";

const TEST_FILE =
  /(?:^|\/)(?:tests?|specs?|__tests__|__snapshots__)\/|(?:^|[/._-])(?:tests?|spec|conftest)[._-][^/]*$|[a-z]Tests?\.\w+$/;
const FILES_NAMED = 20;

export type Commits = Pick<Race, "id" | "base" | "bases" | "commits">;

export function isTestFile(path: string): boolean {
  return TEST_FILE.test(path);
}

/** The commits between which an attempt's change runs. The user's uncommitted work is whole in both. */
export function rangeOf(
  repo: Repo,
  { id, base, bases, commits }: Commits,
  number: number,
): ReturnType<typeof readChange> {
  return readChange(repo, { id, base, bases, attempts: commits }, number);
}

/** `ground` with an attempt's change on top. */
export async function placeOn(
  repo: Repo,
  race: Commits,
  number: number,
  ground: string,
): Promise<{ commit: string; conflicts: string[] }> {
  const { from, to } = await rangeOf(repo, race, number);
  return from === ground ? { commit: to, conflicts: [] } : mergeChange(repo, { onto: ground, from, to });
}

export async function describeChange(repo: Repo, race: Commits, number: number): Promise<Change> {
  const { from, to, takesAway } = await rangeOf(repo, race, number);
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
    takesAway: takesAway.length > 0 ? named(takesAway) : undefined,
  };
}
