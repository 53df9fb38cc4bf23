// The workspace's warnings in words. Models are told the same.
import type { Some } from "../../util/lists.ts";
import { describeBranch, listSome } from "../../util/text.ts";
import type { FileFailure, Warning } from "../../workspace/warnings.ts";

type Coded = { code: string } | string;

/** A sentence for each code of a union. */
export type Wording<Item extends Coded, Data extends { code: string } = Exclude<Item, string>> = {
  [Code in Data["code"]]: (facts: Data & { code: Code }) => string;
};

/** What was stored as a sentence is shown as it is. */
export function wordBy<Item extends Coded>(wording: Wording<Item>): (item: Item) => string {
  // The compiler cannot see that each item meets its own sentence.
  const sentences = wording as unknown as Record<string, (facts: Item) => string>;
  return (item) => (typeof item === "string" ? item : (sentences[item.code]?.(item) ?? item.code));
}

export const nameSome = ({ first, count }: Some<string>): string => listSome(first, first.length, count);

const nameFailures = ({ first, count }: Some<FileFailure>): string =>
  nameSome({ first: first.map(({ file, message }) => `${file} (${message})`), count });

export const WARNINGS: Wording<Warning> = {
  filter: ({ name }) =>
    `The git filter "${name}" is not run: attempts get its files as they are on disk` +
    (name === "lfs" ? ", so as pointers where git-lfs is missing or has not fetched them." : "."),
  sparse: () => "Files that the sparse checkout leaves out are missing from the attempts too.",
  "too-large": ({ files, megabytes }) => `Left out of the attempts for being over ${megabytes} MB: ${nameSome(files)}.`,
  "over-total": ({ files, megabytes }) =>
    `Left out of the attempts, because untracked files may total ${megabytes} MB: ${nameSome(files)}.`,

  "no-history": () => "This is a partial clone whose remote has no URL, so old versions of files cannot be read.",
  "tracked-venv": ({ folder }) =>
    `Git tracks the virtualenv ${folder}, so its scripts and editable installs still use the original tree.`,
  "empty-submodule": ({ folder, message }) => `The submodule ${folder} is empty in the attempts: ${message}.`,
  "needs-rebuild": ({ files }) =>
    `Copied as last built, so a change to their sources needs a rebuild: ${nameSome(files)}.`,
  "not-scanned": ({ failures }) => `Not copied into the attempts: ${nameFailures(failures)}.`,
  "not-copied": ({ failures }) => `Could not copy ${nameFailures(failures)}.`,
  "earlier-run": ({ folder }) =>
    `An earlier run of this attempt is kept in ${folder}. Only its saved work is restored.`,
  "earlier-checkout": ({ folder }) => `The attempt has changed since it was checked out in ${folder}, which stays.`,
  "checkout-edited": () => "Files there have changed since it was checked out, and are left as they are.",

  stashed: ({ commits }) =>
    `Work left in a stash or on another branch is not in the diff. It is kept as ${nameSome(commits)}.`,
  compiled: ({ files, keptIn }) =>
    `Compiled files that it did not \`git add\` are not in the diff: ${nameSome(files)}. They are kept in ${keptIn}.`,
  packages: ({ files }) =>
    `Packages that it installed are not saved, and tests run without them: ${nameSome(files)}. ` +
    "race.setupCommand can install them.",
  "in-submodules": ({ files, keptIn }) =>
    `Changes in submodules or nested repositories cannot be saved or applied: ${nameSome(files)}. ` +
    `They are kept in ${keptIn}.`,
  "ignored-over-limit": ({ files, megabytes, mostFiles }) =>
    `Ignored files over the limit of ${megabytes} MB or ${mostFiles} files are not kept: ${nameSome(files)}.`,
  "ignored-unreadable": ({ files }) => `Ignored files that could not be read are not kept: ${nameSome(files)}.`,
  "ignored-deleted": ({ files }) => `It deleted ignored files, which an apply does not: ${nameSome(files)}.`,

  "left-branch": ({ from, to }) =>
    `The race began on ${describeBranch(from)}, and you are now on ${describeBranch(to)}.`,
  "left-commit": ({ commit }) => `The race began on commit ${commit.slice(0, 12)}, and you have since left it.`,
  skipped: ({ files }) => `Left as applied from another attempt: ${nameSome(files)}.`,
  "no-longer-applied": () => "Your files no longer had the change, so it now counts as not applied.",
  "index-failed": ({ message }) => `The files were changed, but the index was not: ${message}`,
  "rolled-back": ({ action, raceId, leftAlone }) =>
    `An interrupted ${action} of ${raceId} was rolled back` +
    (leftAlone.count > 0 ? `, except in ${nameSome(leftAlone)}, edited since.` : "."),

  orphaned: ({ raceId, attempt, folder }) =>
    `Race ${raceId} is not in this repository. The files of its attempt ${attempt} are kept in ${folder}.`,
  unreadable: ({ folder }) => `${folder} is left alone: its record cannot be read.`,
  failed: ({ message }) => message,
};

export const describeWarning = wordBy<Warning>(WARNINGS);
