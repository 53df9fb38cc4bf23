import path from "node:path";
import {
  fromRaw,
  isWithinAny,
  listFolder,
  locate,
  makeInspector,
  type RawPath,
  stampOf,
  statIfPresent,
  toRaw,
} from "../files.ts";
import { gitFields, joinFields } from "../git/run.ts";
import { readHead } from "../repo.ts";
import type { Contents } from "./contents.ts";
import { NODE_MODULES } from "./copies/litter.ts";
import { inside } from "./git-directory.ts";

/** What differs inside submodules from how they were filled, apart from what they ignore. */
export async function findInnerChanges(root: string, inner: Set<RawPath>, contents: Contents): Promise<RawPath[]> {
  const copied = new Map(contents.files);
  const dependencies = new Set(contents.dependencies);
  const isInstalled = (file: RawPath): boolean => NODE_MODULES.test(file) || isWithinAny(dependencies, file);
  const inspect = makeInspector(root);
  const changes: RawPath[][] = [];
  for (const folder of inner) {
    const files = new Set([...copied.keys()].filter((file) => file.startsWith(`${folder}/`) && !isInstalled(file)));
    const queue = [folder];
    for (const file of queue) {
      if (file.endsWith("/.git") || isInstalled(file) || (file !== folder && inner.has(file))) continue;
      if (!inspect(file)?.isDirectory()) files.add(file);
      else for (const child of listFolder(root, file)) queue.push(child);
    }
    const changed = [...files].filter((file) => stampOf(inspect(file)) !== copied.get(file));
    const own = path.join(root, fromRaw(folder));
    if (!statIfPresent(locate(root, `${folder}/.git`))) {
      changes.push(changed);
      continue;
    }
    const input = joinFields(changed.filter((file) => !copied.has(file)).map((file) => `${toRaw(root)}/${file}`));
    const ignored = new Set(await gitFields(["check-ignore", "-z", "--stdin"], { ...inside(own), input, allow: [1] }));
    changes.push(changed.filter((file) => !ignored.has(`${toRaw(root)}/${file}`)));
    const head = contents.inner.find((one) => one.path === folder)?.head;
    if ((await readHead(own, inside(own).env)) !== head) changes.push([folder]);
  }
  return [...new Set(changes.flat())];
}
