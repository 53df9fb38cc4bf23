// An apply or an undo writes the user's files with no tool of the host's, so it checks the chat's rules itself.
import path from "node:path";
import { evaluate, makeEvaluator, type Rule } from "../../host/rules.ts";
import { Refusal } from "../../util/errors.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import type { Invocation } from "../start/admit.ts";

export type Asker = Pick<Invocation, "caller" | "ask">;

export function mayReadIn({ host }: App, repo: Repo, rules: Rule[]): (file: string) => boolean {
  const decide = makeEvaluator(rules, "read");
  // A snapshot asks about every file, so the host's form of a path is worked out once for each folder.
  const prefixes = new Map<string, string>();
  return (file) => {
    const folder = file.slice(0, file.lastIndexOf("/") + 1);
    const name = file.slice(folder.length);
    const prefix = prefixes.get(folder);
    const target = prefix === undefined ? host.permissionPath(path.join(repo.root, file)) : prefix + name;
    if (prefix === undefined && path.basename(target) === name) prefixes.set(folder, target.slice(0, -name.length));
    return decide(target) === "allow";
  };
}

export async function authorizeEdits({ host }: App, repo: Repo, asker: Asker, files: string[]): Promise<void> {
  const targets = files.map((file) => host.permissionPath(path.join(repo.root, file)));
  const { deny, ask: patterns } = Object.groupBy(targets, (target) => evaluate(asker.caller.rules, "edit", target));
  if (deny) {
    throw new Refusal(
      `Nothing was changed: this chat's edit permission denies ${oneLine(listSome(deny, 10), 1000)}. In plan mode, switch to an agent that may edit and send a message first.`,
      "denied",
    );
  }
  if (patterns) await asker.ask?.({ permission: "edit", patterns, details: { filepath: listSome(patterns, 5) } });
}

/** `id` is a fork's or a race's. */
export function assertMayApply({ caller }: Asker, id: string): void {
  if (evaluate(caller.rules, "fork_apply", id) === "deny")
    throw new Refusal("Nothing was changed: the fork_apply permission is denied in this chat.", "denied");
}

export interface ApplyAsk {
  id: string;
  /** Such as "undo attempt 2". */
  action: string;
  paths: string[];
  warnings?: string[];
  /** The user is asked even if the rules allow it. */
  force?: boolean;
}

export async function askToApply({ ask }: Asker, { id, action, paths, warnings = [], force }: ApplyAsk): Promise<void> {
  const files = listSome(paths, 10);
  await ask?.({
    permission: "fork_apply",
    patterns: [id],
    title: [`${action} of ${id}: ${files}`, ...warnings.map((warning) => `Warning: ${warning}`)].join(". "),
    details: { action, files, warnings: warnings.join("; ") },
    ...(force && { force }),
  });
}

/** For an apply or an undo. What is denied is refused before the user is asked anything. */
export async function authorizeWrite(app: App, repo: Repo, asker: Asker, request: ApplyAsk): Promise<void> {
  await authorizeEdits(app, repo, { caller: asker.caller }, request.paths);
  await askToApply(asker, request);
  await authorizeEdits(app, repo, asker, request.paths);
}
