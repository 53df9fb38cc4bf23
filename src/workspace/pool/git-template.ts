// What an attempt's git directory takes over from the user's, so that its git commands behave as theirs do.
import { readFile } from "node:fs/promises";
import path from "node:path";
import { isMissing, readIfPresent } from "../files.ts";
import { gitText, runGit } from "../git/run.ts";
import type { Repo } from "../types.ts";
import type { Warning } from "../warnings.ts";

/** A key such as "core.ignorecase", and its value. */
export type Setting = [key: string, value: string];

export interface GitTemplate {
  repo: Repo;
  /** Lines of "id name". */
  refs: Buffer;
  settings: Setting[];
  exclude: Buffer;
  shallow: string;
  warnings: Warning[];
}

const CARRIED = new RegExp(
  "^(user\\.(name|email)|core\\.(excludesfile|ignorecase|symlinks|filemode|precomposeunicode|" +
    "protecthfs|protectntfs|trustctime|checkstat|createobject))$",
);
const REACHES_REMOTE = /^(credential\.|http\.|url\..*\.insteadof$|protocol\.|core\.sshcommand$)/;

async function readSettings(cwd: string): Promise<{ all: Setting[]; local: Setting[] }> {
  const listed = await gitText(["config", "-z", "--list", "--show-scope"], { cwd });
  const [all, local]: [Setting[], Setting[]] = [[], []];
  // A key with no value means true.
  for (const [, scope, key = "", value = "true"] of listed.matchAll(/(\w+)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)) {
    all.push([key, value]);
    if (scope === "local" || scope === "worktree") local.push([key, value]);
  }
  return { all, local };
}

/** A partial clone fetches old files when they are first read. The attempt gets remotes that do that, and take no push. */
function describePromisors(repo: Repo, local: Setting[]): Pick<GitTemplate, "settings" | "warnings"> {
  const values = new Map(local);
  const names = local.flatMap(([key, value]) => {
    if (key === "extensions.partialclone") return value;
    return (/^(true|yes|on|1)$/i.test(value) && /^remote\.(.+)\.promisor$/.exec(key)?.[1]) || [];
  });
  const settings = [...new Set(names)].flatMap((name): Setting[] => {
    const url = values.get(`remote.${name}.url`);
    if (!url) return [];
    const remote = `remote.history-of-${name}`;
    return [
      [`${remote}.url`, url.includes(":") ? url : path.resolve(repo.root, url)],
      [`${remote}.pushurl`, "/dev/null/an-attempt-cannot-push"],
      [`${remote}.promisor`, "true"],
      [`${remote}.partialclonefilter`, values.get(`remote.${name}.partialclonefilter`) ?? "blob:none"],
      [`${remote}.skipdefaultupdate`, "true"],
    ];
  });
  if (settings.length > 0) {
    return { settings: [...settings, ...local.filter(([key]) => REACHES_REMOTE.test(key))], warnings: [] };
  }
  return { settings, warnings: names.length > 0 ? [{ code: "no-history" }] : [] };
}

/** Where history ends. An earlier race may stand on such a commit that the user's git has dropped since. */
async function readShallow(repo: Repo): Promise<string> {
  const [users = "", ours] = [repo.commonDirectory, repo.store].map((folder) => readIfPresent(`${folder}/shallow`));
  if (!ours || ours === users) return users;
  const answers = await gitText(["cat-file", "--batch-check"], { cwd: repo.root, input: ours });
  return users + [...answers.matchAll(/^(\w+) missing$/gm)].map(([, id]) => `${id}\n`).join("");
}

export async function readTemplate(repo: Repo): Promise<GitTemplate> {
  const cwd = repo.root;
  const [refs, { all, local }, exclude, shallow] = await Promise.all([
    runGit(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"], { cwd }),
    readSettings(cwd),
    readFile(path.join(repo.commonDirectory, "info/exclude")).catch((error) =>
      isMissing(error) ? Buffer.alloc(0) : Promise.reject(error),
    ),
    readShallow(repo),
  ]);
  const promisors = describePromisors(repo, local);
  const carried = [...new Map(all.filter(([key]) => CARRIED.test(key)))].filter(([, value]) => value);
  const settings = [...carried, ...promisors.settings];
  return { repo, refs: refs.stdout, settings, exclude, shallow, warnings: promisors.warnings };
}
