import { z } from "zod";
import { parseStored } from "../../util/stored.ts";
import { readIfPresent, writeAtomically } from "../files.ts";
import { statePath } from "./state.ts";

/** Paths here are `RawPath`s, each with its `stampOf`. */
const Stamped = z.array(z.tuple([z.string(), z.string()]));

const Current = z.object({
  version: z.literal(2),
  /** The copied files and links, apart from those in `dependencies`. */
  files: Stamped,
  /** Copied folders of installed packages. */
  dependencies: z.array(z.string()),
  withheld: z.array(z.string()),
  /** The ignored files that the setup command left, if one ran. */
  setUp: Stamped.optional(),
  /** Submodules and nested repositories. */
  inner: z.array(z.object({ path: z.string(), head: z.string().optional() })),
  /** The commits that its git directory's refs started at. */
  tips: z.array(z.string()),
});

/** What a worktree was given beyond its commit, so that a save can tell that from the attempt's work. */
export type Contents = z.infer<typeof Current>;

const EMPTY: Contents = { version: 2, files: [], dependencies: [], withheld: [], inner: [], tips: [] };

const First = Current.pick({ inner: true, tips: true }).extend({
  version: z.literal(1),
  files: z.array(z.tuple([z.string(), z.tuple([z.string(), z.string()])])),
});

export function readContents(root: string): Contents {
  const text = readIfPresent(statePath(root, "copies.json"));
  if (!text) return EMPTY;
  const schema = z.discriminatedUnion("version", [First, Current]);
  const stored = parseStored(schema, text, `The list of files copied to ${root}`);
  if (stored.version === 2) return stored;
  return { ...EMPTY, ...stored, version: 2, files: stored.files.map(([file, [, copy]]) => [file, copy]) };
}

export function writeContents(root: string, contents: Contents): void {
  writeAtomically(statePath(root, "copies.json"), JSON.stringify(contents));
}
