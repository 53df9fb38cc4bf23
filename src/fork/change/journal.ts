// What a fork has written and the store does not hold yet. A line is added before and after each call, with no git
// process, so that it is cheap and a crash loses nothing.
import { appendFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { parseJson } from "../../util/json.ts";
import { dataDirectory } from "../../util/paths.ts";
import { DAY_MS, readIfPresent, removeOlderThan } from "../../workspace/files.ts";

const KEPT_MS = 14 * DAY_MS;

const versionSchema = z.object({ mode: z.string(), id: z.string() }).optional();
const editSchema = z.object({ path: z.string(), before: versionSchema, after: versionSchema });

/** Files that others could not read, with their modes. */
export const privateFilesSchema = z.array(z.tuple([z.string(), z.number()]));

const beginSchema = z.object({
  type: z.literal("begin"),
  call: z.string(),
  at: z.number(),
  /** The files that it names, as they were. */
  named: z.array(editSchema),
  /** The whole tree as it was, for a call that may write other files too. */
  snapshot: z
    .object({ tree: z.string(), unseen: z.array(z.string()), stamps: z.array(z.tuple([z.string(), z.string()])) })
    .optional(),
  privateFiles: privateFilesSchema,
});

const endSchema = z.object({
  type: z.literal("end"),
  call: z.string(),
  edits: z.array(editSchema),
  /** Those of the edits that may be someone else's. */
  unknown: z.array(z.string()),
  /** Changed by the fork, with no content kept. */
  unkept: z.array(z.string()),
  /** Why some of what it wrote may have been missed. */
  gap: z.string().optional(),
});

/** The first `through` lines, or all above the mark, have been told to the parent, or saved in the store. */
const markSchema = z.object({ type: z.enum(["reported", "saved"]), through: z.number().optional() });
const lineSchema = z.discriminatedUnion("type", [beginSchema, endSchema, markSchema]);

export type Begin = z.infer<typeof beginSchema>;
export type End = z.infer<typeof endSchema>;
export type JournalLine = z.infer<typeof lineSchema>;

const folder = (): string => path.join(dataDirectory(), "changes");
const fileOf = (forkID: string): string => path.join(folder(), `${encodeURIComponent(forkID)}.jsonl`);

export function append(forkID: string, line: JournalLine): void {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  // The newline comes first, so that a line torn by a crash spoils no other.
  appendFileSync(fileOf(forkID), `\n${JSON.stringify(line)}`);
}

export const hasJournal = (forkID: string): boolean => existsSync(fileOf(forkID));

export function readJournal(forkID: string): JournalLine[] {
  const texts = readIfPresent(fileOf(forkID))?.split("\n") ?? [];
  return texts.flatMap((text) => lineSchema.safeParse(parseJson(text)).data ?? []);
}

export function listEndsSince(lines: JournalLine[], mark: "reported" | "saved"): End[] {
  const marks = lines.map((line, at) => (line.type === mark ? (line.through ?? at) : 0));
  return lines.slice(marks.findLast(Boolean)).filter((line) => line.type === "end");
}

export function listUnended(lines: JournalLine[]): Begin[] {
  const ended = new Set(lines.flatMap((line) => (line.type === "end" ? line.call : [])));
  return lines.filter((line) => line.type === "begin").filter(({ call }) => !ended.has(call));
}

/** Also removes those of forks that crashed and were never looked at again. */
export async function removeJournal(forkID: string): Promise<void> {
  rmSync(fileOf(forkID), { force: true });
  await removeOlderThan(folder(), KEPT_MS);
}
