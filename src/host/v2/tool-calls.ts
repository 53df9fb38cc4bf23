// What the arguments of OpenCode 2.x's own tools mean.
import { homedir } from "node:os";
import type { ToolStart } from "../extension.ts";
import { describePatch, filesInPatch, rewritePatch } from "../patches.ts";

type Input = Record<string, unknown>;

const PATH_KEYS = ["path", "workdir"];

const strings = (...values: unknown[]): string[] => values.filter((value) => typeof value === "string");

export function filesReadBy(tool: string, input: Input): string[] {
  return tool === "read" ? strings(input.path) : [];
}

export function filesChangedBy(tool: string, input: Input): string[] {
  if (tool === "edit" || tool === "write") return strings(input.path);
  return tool === "patch" ? filesInPatch(input.patchText) : [];
}

/** The argument that says most about a call. */
export function describeInput({ command, pattern, path, description, url, query, patchText }: Input): string {
  return strings(command, pattern, path, description, url, query)[0] ?? describePatch(patchText);
}

function withPaths(input: Input, change: (file: string) => string): Input {
  // The host reads `~` as the home folder.
  const rewrite = (file: string): string => change(file.replace(/^~(?=\/|$)/, homedir));
  const changed = { ...input };
  for (const key of PATH_KEYS) {
    const value = input[key];
    if (typeof value === "string") changed[key] = rewrite(value);
  }
  if (typeof input.patchText === "string") changed.patchText = rewritePatch(input.patchText, rewrite);
  return changed;
}

/** `call` is the host's own, and it runs the tool with whatever input is left there. */
export function toToolStart(call: { tool: string; sessionID: string; input: unknown }): ToolStart {
  const { tool, sessionID } = call;
  const isObject = typeof call.input === "object" && call.input !== null;
  const input = isObject ? (call.input as Input) : {};
  const inBackground = (tool === "shell" || tool === "subagent") && input.background === true;
  return {
    sessionID,
    delegation: tool === "subagent" ? { resumes: strings(input.sessionID)[0] || undefined } : undefined,
    escapes: inBackground || /^opencode[._](session_move|schedule_create)$/.test(tool),
    rewritePaths(change) {
      if (isObject) call.input = withPaths(input, change);
    },
  };
}
