// Brings home the commits that an attempt made in its own git directory.
import { open, rm } from "node:fs/promises";
import { gitText, runGit } from "../git.ts";
import { neutral, scratchPath } from "../neutral.ts";
import { readHead } from "../repo.ts";
import type { Repo } from "../types.ts";
import { inside } from "./git-directory.ts";

/** The attempt's HEAD, and the stashes and branches of its own that HEAD does not contain. */
export async function readHistory(
  root: string,
  start: string,
  known: string[],
): Promise<{ head: string; aside: string[] }> {
  const where = inside(root);
  const [head = start, stashes, branches] = await Promise.all([
    readHead(root, where.env),
    gitText(["rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"], where),
    gitText(["for-each-ref", "--format=%(objectname)", "refs/heads"], where),
  ]);
  const given = new Set([...known, start, head, ""]);
  const tips = [...new Set(`${stashes}\n${branches}`.split("\n"))].filter((tip) => !given.has(tip));
  if (tips.length === 0) return { head, aside: [] };
  const beyond = await gitText(["rev-list", "--stdin"], { ...where, input: `${[...tips, `^${head}`].join("\n")}\n` });
  return { head, aside: tips.filter((tip) => beyond.includes(tip)) };
}

export async function importCommits(repo: Repo, root: string, commits: string[], start: string): Promise<void> {
  if (commits.length === 0) return;
  const pack = scratchPath(repo);
  const runWith = async (mode: "w" | "r", run: (descriptor: number) => Promise<unknown>): Promise<void> => {
    const file = await open(pack, mode);
    await run(file.fd).finally(() => file.close());
  };
  try {
    const input = `${[...commits, `^${start}`].join("\n")}\n`;
    await runWith("w", (output) =>
      runGit(["pack-objects", "-q", "--revs", "--missing=allow-promisor", "--stdout"], {
        ...inside(root),
        input,
        output,
      }),
    );
    await runWith("r", (input) => runGit(["unpack-objects", "-q"], { ...neutral(repo), input }));
  } finally {
    await rm(pack, { force: true });
  }
}
