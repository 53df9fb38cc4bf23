// Packages that an attempt installs are in no commit, so its tests run without them. Naming them explains the failure.
import { listSome } from "../../util/text.ts";
import { fromRaw, listFolder, locate, type RawPath, statIfPresent } from "../files.ts";
import type { Contents } from "./contents.ts";
import { hashText, Stamps } from "./copies/stamps.ts";

/** Below a folder of packages, the folders that lead to more of them. */
const HOLDS_PACKAGES = /(^|\/)node_modules\/@[^/]+$|\/lib(\/(python|pypy)[^/]*)?(\/site-packages)?$/;
const PACKAGE = /(^|\/)node_modules\/(@[^/]+\/)?[^.@/][^/]*$|\/site-packages\/[^/]+\.dist-info$/;

/** The packages in `folders` that were not copied there. It reads only the top of each. */
async function listNewPackages(root: string, folders: RawPath[]): Promise<RawPath[]> {
  if (folders.length === 0) return [];
  const stamps = await Stamps.read(root);
  const packages: RawPath[] = [];
  const queue = [...new Set(folders)];
  for (const folder of queue) {
    if (!statIfPresent(locate(root, folder))?.isDirectory()) continue;
    for (const child of listFolder(root, folder)) {
      if (PACKAGE.test(child) && stamps.find(hashText(child)) < 0) packages.push(child);
      else if (!PACKAGE.test(child) && HOLDS_PACKAGES.test(child)) queue.push(child);
    }
  }
  return packages.sort();
}

/** After a setup command there is nothing to say: it runs before the tests too, and may well install them. */
export async function warnOfNewPackages(root: string, { dependencies, setUp }: Contents): Promise<string[]> {
  const packages = setUp ? [] : await listNewPackages(root, dependencies);
  if (packages.length === 0) return [];
  const names = listSome(packages.map(fromRaw), 3);
  return [
    `Packages that it installed are not saved, and tests run without them: ${names}. race.setupCommand can install them.`,
  ];
}
