// A race runs commands and writes files itself, so it checks the caller's rules itself.
import path from "node:path";
import type { App } from "../fork/app.ts";
import type { Asker } from "../fork/change/permissions.ts";
import { listLoadedPrograms } from "../fork/guard/loaded-files.ts";
import { type Action, complete, evaluate, type Rule, strictest } from "../host/rules.ts";
import { matches } from "../host/wildcards.ts";
import { Refusal } from "../util/errors.ts";
import { parseShell, type SimpleCommand } from "../util/parse-shell.ts";
import { listSome, oneLine } from "../util/text.ts";
import type { Repo } from "../workspace/index.ts";
import type { Actor, RaceText } from "./actor.ts";
import { findNamedVenvs } from "./environment/python-layers.ts";
import { assertRacesRunHere, chooseSandbox, SandboxState } from "./environment/sandbox.ts";
import { findNamedSiblings } from "./environment/siblings.ts";
import type { Note } from "./notes.ts";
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
  /** Virtualenvs and folders beside the tree that the sandbox keeps from being written. */
  protectedPaths?: string[];
}

/** The host asks nothing for these. What they run through a substitution is a command of its own. */
const DECLARATION = /^(export|declare|typeset|readonly|local|unset)$/;

function isJudged({ words: [program, ...args], dynamic }: SimpleCommand): boolean {
  const staysInside = !dynamic && args.length === 1 && !/^[/-]|(^|\/)\.\.(\/|$)/.test(args[0] ?? "");
  return program !== undefined && !DECLARATION.test(program) && !(program === "cd" && staysInside);
}

/** The host judges each command of a line by itself, so `npm test && rm -r x` gets the answer for `rm`. */
function splitCommand(line: string): string[] {
  const { commands, unparsed, bashOnly } = parseShell(line);
  const texts = commands.filter(isJudged).map(({ text }) => text);
  // With no bash, we run lines with `sh`. Where that may read one otherwise than the parser did, every possible cut is judged too.
  const plain = line.replace(/\d?>&\d/g, " ").replace(/&>>?\s*[^\s;&|`()]+/g, ";");
  const cuts = unparsed || bashOnly ? plain.split(/[;&|\n`()]/) : [];
  return [...new Set([...texts, ...cuts.map((cut) => cut.replace(/\$$/, "").trim())])].filter(Boolean);
}

export function judgeCommand(rules: Rule[], line: string): Action {
  const commands = splitCommand(line);
  // A denial that fits no command as it is written may fit the whole line (`* | sh`), or a command without its quotes.
  const unused = rules.filter(({ pattern }) => !commands.some((command) => matches(pattern, command)));
  const unquoted = parseShell(line)
    .commands.filter(isJudged)
    .map(({ words }) => words.join(" "));
  if (commands.length > 0 && [line, ...unquoted].some((text) => evaluate(unused, "bash", text) === "deny"))
    return "deny";
  return strictest(commands.map((command) => evaluate(rules, "bash", command)));
}

async function authorizeCommand({ caller, ask }: Asker, line: string): Promise<void> {
  const action = judgeCommand(caller.rules, line);
  if (action === "deny") throw new Refusal(`this chat's bash permission denies \`${oneLine(line)}\``, "denied");
  if (action === "ask") await ask?.({ permission: "bash", patterns: splitCommand(line), details: { command: line } });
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
  const title = `Attempts edit their own worktrees unasked, and what they write can be run by ${programs}`;
  await ask({ permission: "edit", patterns, title, force: true, details: { filepath: title, runs: programs } });
}

/** `auto` goes on without a sandbox that does not hold, and says so once. */
export async function decideSandbox(
  { host, options, registry }: App,
  text: RaceText,
): Promise<{ sandbox: boolean; notes: Note[] }> {
  const state = registry.part(SandboxState);
  const { use, problem } = await chooseSandbox(state, options.race.sandbox);
  if (problem && options.race.sandbox === "required") {
    const why = text.sandboxProblem(problem);
    throw new Refusal(`race.sandbox is "required", and the sandbox does not work: ${why}`, "unsupported");
  }
  if (!problem || state.toldOfSandbox) return { sandbox: use, notes: [] };
  state.toldOfSandbox = true;
  const note: Note = { code: "no-sandbox", problem };
  host.notify({ level: "warning", message: text.note(note), durationMs: 20_000 });
  return { sandbox: use, notes: [note] };
}

/**
 * Checks all that a race will run against the caller's rules. `typed` lists the commands that the user has just typed.
 * A denied test command does not stop a race: it counts as tests that could not run.
 */
export async function authorizeCommands(
  app: App,
  repo: Repo,
  actor: Actor,
  race: Pick<RaceRecord, "testCommand" | "testTimeoutSeconds"> & { goal?: Goal },
  typed: (string | undefined)[] = [],
): Promise<{ commands: Commands; notes: Note[] }> {
  assertRacesRunHere();
  const { setupCommand: setup, teardownCommand: teardown, testTimeoutSeconds } = app.options.race;
  const { testCommand, goal } = race;
  const { caller } = actor;
  const isDenied = testCommand !== undefined && judgeCommand(caller.rules, testCommand) === "deny";
  const test = isDenied ? undefined : testCommand;
  const lines = [setup, test, goal?.command, teardown].filter((line) => line !== undefined);
  const { sandbox, notes } = await decideSandbox(app, actor.text);
  for (const line of lines) await authorizeCommand({ caller }, line);
  for (const line of lines) if (!typed.includes(line)) await authorizeCommand(actor, line);
  if (!actor.typed) await authorizeRunningEdits(repo, actor, lines);
  const testRefusal = isDenied ? "this chat's bash permission denies the command" : undefined;
  const testTimeoutMs = (race.testTimeoutSeconds ?? testTimeoutSeconds) * 1000;
  const words = lines.flatMap((line) => parseShell(line).commands.flatMap((command) => command.words));
  const protectedPaths = sandbox
    ? [...findNamedVenvs(repo.root, words), ...(await findNamedSiblings(repo.root, lines))]
    : [];
  return { commands: { setup, teardown, test, testRefusal, testTimeoutMs, goal, sandbox, protectedPaths }, notes };
}
