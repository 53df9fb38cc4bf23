// A race runs commands and writes files itself, so it checks the caller's rules itself.
import path from "node:path";
import type { App } from "../fork/app.ts";
import { listLoadedPrograms } from "../fork/guard/loaded-files.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { type Action, complete, evaluate, makeEvaluator, type Rule, strictest } from "../host/rules.ts";
import { matches } from "../host/wildcards.ts";
import { Refusal } from "../util/errors.ts";
import { processWide } from "../util/shared.ts";
import { listSome, oneLine } from "../util/text.ts";
import type { Repo } from "../workspace/index.ts";
import { chooseSandbox } from "./environment/index.ts";
import type { RaceRecord } from "./record.ts";
import type { Goal } from "./verdict/record.ts";

/** What a race may run, and how. */
export interface Commands {
  setup?: string;
  teardown?: string;
  test?: string;
  /** Set, in place of `test`, when the caller's rules deny the command. */
  testRefusal?: string;
  testTimeoutMs: number;
  goal?: Goal;
  sandbox: boolean;
}

type Asker = Pick<Invocation, "caller" | "ask">;

const sandboxNotice = processWide("sandbox-notice", () => ({ shown: false }));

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

/** The host judges each command of a line by itself, so `npm test && rm -r x` gets the answer for `rm`. */
export function splitCommand(line: string): string[] {
  const commands = line.replace(/\d?>&\d|&>/g, " ").split(/[;&|\n`()]/);
  return commands.map((command) => command.replace(/\$$/, "").trim()).filter(Boolean);
}

export function judgeCommand(rules: Rule[], line: string): Action {
  const whole = evaluate(rules, "bash", line);
  return whole === "deny" ? whole : strictest(splitCommand(line).map((command) => evaluate(rules, "bash", command)));
}

export async function authorizeCommand({ caller, ask }: Asker, line: string): Promise<void> {
  const action = judgeCommand(caller.rules, line);
  if (action === "deny") throw new Refusal(`this chat's bash permission denies \`${oneLine(line)}\``);
  if (action === "ask") await ask?.({ permission: "bash", patterns: splitCommand(line), details: { command: line } });
}

export async function authorizeEdits(
  { host }: App,
  repo: Repo,
  { caller, ask }: Asker,
  files: string[],
): Promise<void> {
  const targets = files.map((file) => host.permissionPath(path.join(repo.root, file)));
  const { deny, ask: patterns } = Object.groupBy(targets, (target) => evaluate(caller.rules, "edit", target));
  if (deny) {
    throw new Refusal(
      `Nothing was changed: this chat's edit permission denies ${oneLine(listSome(deny, 10), 1000)}. In plan mode, switch to an agent that may edit and send a message first.`,
    );
  }
  if (patterns) await ask?.({ permission: "edit", patterns, details: { filepath: listSome(patterns, 5) } });
}

/** The patterns that still get `action`, once later rules have had their say. */
function listPatterns(rules: Rule[], permission: string, action: Action): string[] {
  const own = rules
    .filter((rule) => matches(rule.permission, permission))
    .map((rule) => ({ ...rule, permission: "*" }));
  return complete(own).flatMap((rule) => (rule.action === action ? [rule.pattern] : []));
}

/**
 * Attempts edit without asking, since the apply asks. Where something would run what they wrote, that comes too late,
 * so the user is asked once, beforehand. A chat that may run any command could do all that itself.
 */
async function authorizeRunningEdits(repo: Repo, { caller, ask }: Asker, ours: string[]): Promise<void> {
  const patterns = listPatterns(caller.rules, "edit", "ask");
  const allowed = listPatterns(caller.rules, "bash", "allow");
  if (!ask || patterns.length === 0 || allowed.includes("*")) return;
  const commands = [...new Set([...ours, ...allowed])].map((command) => `\`${oneLine(command, 80)}\``);
  const programs = listSome([...commands, ...listLoadedPrograms(repo.root, path.join(repo.root, repo.prefix))], 8);
  if (!programs) return;
  const title = `Attempts edit their own copies unasked, and what they write can be run by ${programs}`;
  await ask({ permission: "edit", patterns, title, force: true, details: { filepath: title, runs: programs } });
}

/** `auto` goes on without a sandbox that does not hold, and says so once. */
async function decideSandbox({ host, options }: App): Promise<{ sandbox: boolean; notes: string[] }> {
  const { use, problem } = await chooseSandbox(options.race.sandbox);
  if (!problem || sandboxNotice.shown) return { sandbox: use, notes: [] };
  sandboxNotice.shown = true;
  host.notify({ level: "warning", message: problem, durationMs: 20_000 });
  return { sandbox: use, notes: [`warning: ${problem}`] };
}

/**
 * Checks all that a race will run against the caller's rules. `typed` lists the commands that the user has just typed.
 * A denied test command does not stop a race: it counts as tests that could not run.
 */
export async function authorizeCommands(
  app: App,
  repo: Repo,
  invocation: Invocation,
  race: Pick<RaceRecord, "testCommand" | "testTimeoutSeconds" | "goal">,
  typed: (string | undefined)[] = [],
): Promise<{ commands: Commands; notes: string[] }> {
  const { setupCommand: setup, teardownCommand: teardown, testTimeoutSeconds } = app.options.race;
  const { testCommand, goal } = race;
  const { caller } = invocation;
  const isDenied = testCommand !== undefined && judgeCommand(caller.rules, testCommand) === "deny";
  const test = isDenied ? undefined : testCommand;
  const lines = [setup, test, goal?.command, teardown].filter((line) => line !== undefined);
  const { sandbox, notes } = await decideSandbox(app);
  for (const line of lines) await authorizeCommand({ caller }, line);
  for (const line of lines) if (!typed.includes(line)) await authorizeCommand(invocation, line);
  if (!invocation.typed) await authorizeRunningEdits(repo, invocation, lines);
  const testRefusal = isDenied ? "this chat's bash permission denies the command" : undefined;
  const testTimeoutMs = (race.testTimeoutSeconds ?? testTimeoutSeconds) * 1000;
  return { commands: { setup, teardown, test, testRefusal, testTimeoutMs, goal, sandbox }, notes };
}
