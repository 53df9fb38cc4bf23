import path from "node:path";
import { isInside, toPosix } from "../../util/paths.ts";
import type { Rule } from "../rules.ts";
import { matches } from "../wildcards.ts";
import type { RawRule } from "./api.ts";

// A swap, so that a 2.x rule that says "bash", and means nothing there, never becomes one about the shell.
const NAMES = new Map([
  ["bash", "shell"],
  ["shell", "bash"],
  ["task", "subagent"],
  ["subagent", "task"],
]);

/** From 1.x's name for a permission to 2.x's, or back. */
export const renamePermission = (name: string): string => NAMES.get(name) ?? name;

export function fromRawRules(raw: readonly RawRule[]): Rule[] {
  const toRule = (of: RawRule, permission: string): Rule => ({ permission, pattern: of.resource, action: of.effect });
  const rules = raw.map((rule) => toRule(rule, renamePermission(rule.action)));
  // A wildcard such as `sh*` matches one of a permission's names and not the other. Say that permission's rules again.
  for (const name of ["shell", "subagent"]) {
    const old = renamePermission(name);
    const isSplit = ({ action }: RawRule): boolean =>
      /[*?]/.test(action) && matches(action, name) !== matches(action, old);
    if (!raw.some(isSplit)) continue;
    rules.push(...raw.filter(({ action }) => matches(action, name)).map((rule) => toRule(rule, old)));
  }
  return rules;
}

export function toRawRules(rules: Rule[]): RawRule[] {
  return rules.map((rule) => ({
    action: renamePermission(rule.permission),
    resource: rule.pattern,
    effect: rule.action,
  }));
}

/** A file of the workspace is named from the session's directory, not from the root as on 1.x. Any other is absolute. */
export function permissionPath(file: string, directory: string, root: string): string {
  return toPosix(isInside(root, file) ? path.relative(directory, file) || "." : file);
}

export const OUTSIDE_PATTERNS = ["/*", "?:/*"];

/** Every agent's rules begin by allowing everything. Ours go right after that, so that any other rule overrides them. */
export function withDefaultAsks(rules: Rule[], permissions: string[]): Rule[] {
  const asks = permissions.map((permission): Rule => ({ permission, pattern: "*", action: "ask" }));
  const [first] = rules;
  const at = first?.permission === "*" && first.pattern === "*" && first.action === "allow" ? 1 : 0;
  return rules.toSpliced(at, 0, ...asks);
}
