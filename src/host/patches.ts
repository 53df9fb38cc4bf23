// GPT models edit through a patch, whose paths are inside its text. Both hosts use one format.
import { listSome } from "../util/text.ts";

const HEADER = /^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): *)(.+?)(\r?)$/gm;
const FILES_NAMED = 5;

export function filesInPatch(patch: unknown): string[] {
  return typeof patch === "string" ? [...patch.matchAll(HEADER)].flatMap((header) => header[2] ?? []) : [];
}

export function describePatch(patch: unknown): string {
  return listSome(filesInPatch(patch), FILES_NAMED);
}

export function rewritePatch(patch: string, change: (file: string) => string): string {
  return patch.replace(HEADER, (_, head, file, end) => head + change(file) + end);
}
