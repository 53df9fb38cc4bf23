// What the arguments of OpenCode 1.x's own tools mean.
import { describePatch, filesInPatch, rewritePatch } from "../patches.ts";

type Input = Record<string, unknown>;

const PATH_KEYS = ["filePath", "path", "workdir"];

const strings = (...values: unknown[]): string[] => values.filter((value) => typeof value === "string");

export function filesReadBy(tool: string, input: Input): string[] {
  return tool === "read" ? strings(input.filePath) : [];
}

export function filesChangedBy(tool: string, input: Input): string[] {
  if (tool === "edit" || tool === "write") return strings(input.filePath);
  return tool === "apply_patch" ? filesInPatch(input.patchText) : [];
}

/** The argument that says most about a call. */
export function describeInput(input: Input): string {
  const { command, filePath, pattern, description, url, query, path, patchText } = input;
  return strings(command, filePath, pattern, description, url, query, path)[0] ?? describePatch(patchText);
}

/** In place: the host runs the tool with the same object. */
export function rewritePaths(input: Input, change: (file: string) => string): void {
  for (const key of PATH_KEYS) {
    const value = input[key];
    if (typeof value === "string") input[key] = change(value);
  }
  if (typeof input.patchText !== "string") return;
  input.patchText = rewritePatch(input.patchText, change);
}
