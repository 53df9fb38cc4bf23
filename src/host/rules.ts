import { covers, intersect, makeMatcher, matches } from "./wildcards.ts";

export type Action = "allow" | "ask" | "deny";

/** The last rule that matches decides. Permissions go by their 1.x names: `bash`, `edit`, `read`, `task`. */
export interface Rule {
  permission: string;
  pattern: string;
  action: Action;
}

const STRICTNESS: Record<Action, number> = { allow: 0, ask: 1, deny: 2 };
const UNMATCHED: Rule = { permission: "*", pattern: "*", action: "ask" };
export const ALLOW_ALL: Rule = { ...UNMATCHED, action: "allow" };
export const DENY_ALL: Rule = { ...UNMATCHED, action: "deny" };

export function strictest(actions: Action[]): Action {
  return actions.reduce((worst, action) => (STRICTNESS[action] > STRICTNESS[worst] ? action : worst), "allow");
}

/** For asking one permission about many targets. */
export function makeEvaluator(rules: Rule[], permission: string): (target: string) => Action {
  const relevant = rules
    .filter((rule) => matches(rule.permission, permission))
    .map(({ pattern, action }) => ({ fits: makeMatcher(pattern), action }));
  return (target) => (relevant.findLast(({ fits }) => fits(target)) ?? UNMATCHED).action;
}

export function evaluate(rules: Rule[], permission: string, target: string): Action {
  return makeEvaluator(rules, permission)(target);
}

const shadows = (later: Rule, rule: Rule): boolean =>
  covers(later.permission, rule.permission) && covers(later.pattern, rule.pattern);

/** The same decisions from a list that covers every permission, and has no rule that a later one hides. */
export function complete(rules: Rule[]): Rule[] {
  const kept: Rule[] = [];
  for (const rule of [UNMATCHED, ...rules].reverse()) {
    if (!kept.some((later) => shadows(later, rule))) kept.push(rule);
  }
  return kept.reverse();
}

/** `undefined` when the overlap is too intricate to write down. */
function overlap(outer: Rule, inner: Rule): Rule[] | undefined {
  const permissions = intersect(outer.permission, inner.permission);
  if (permissions?.length === 0) return [];
  const patterns = intersect(outer.pattern, inner.pattern);
  if (!permissions || !patterns) return undefined;
  const action = strictest([outer.action, inner.action]);
  return permissions.flatMap((permission) => patterns.map((pattern) => ({ permission, pattern, action })));
}

function refine(outer: Rule, inner: Rule[]): Rule[] {
  if (outer.action === "deny") return [outer];
  const refined: Rule[] = [];
  for (const rule of inner) {
    const shared = overlap(outer, rule);
    // With no exact overlap, give all of `outer` the strictest answer that any part of it could get.
    if (!shared) return [{ ...outer, action: strictest([outer, ...inner].map(({ action }) => action)) }];
    refined.push(...shared);
  }
  return refined;
}

/**
 * One list that gives, for every request, the stricter of the two lists' answers.
 * Appending one list to the other cannot do that, since a later allow would undo an earlier deny.
 */
export function stricter(ceiling: Rule[], own: Rule[]): Rule[] {
  const inner = complete(own);
  return complete(complete(ceiling).flatMap((rule) => refine(rule, inner)));
}

/** Whether `ceiling` takes nothing away from `rules`. Each region where the two lists meet is tried once. */
export function staysWithin(rules: Rule[], ceiling: Rule[]): boolean {
  return stricter(rules, ceiling).every(({ permission, pattern }) => {
    const own = evaluate(rules, permission, pattern);
    return strictest([own, evaluate(ceiling, permission, pattern)]) === own;
  });
}
