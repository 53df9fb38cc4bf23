// A search that finds nothing ends with the status of a failure. This tells the two apart. It loads on first use.
import { type Command, parse, type SyntaxNode } from "unbash";
import type { FailedCommand } from "./report.ts";

/** For these, status 1 is the answer "no": no match, a difference, false. Their errors have other statuses. */
const QUESTIONS = new Set([
  ...["grep", "egrep", "fgrep", "zgrep", "pgrep", "rg", "ripgrep", "ag", "ack", "ugrep", "findstr"],
  ...["diff", "cmp", "test", "[", "which", "type", "command -v", "command -V"],
  ...["git grep", "git diff", "git diff-index", "git diff-files", "git check-ignore", "git merge-base"],
]);
/** What stands around a search, and is not worth doubting. */
const HARMLESS = new Set(["cd", "pushd", "echo", "printf", "true", ":", "export", "set"]);
const WRAPPERS = new Set(["env", "command", "time", "timeout", "nice", "xargs"]);
/** Of git and the wrappers. */
const TAKES_VALUE = new Set(["-C", "-c", "-I", "-d"]);
/** What `xargs` ends with if its command ended with 1. */
const XARGS_STATUS = 123;

/** Such as `grep` or `git diff`, without its folder or what wraps it. */
function nameProgram(words: string[]): string {
  const [first = "", ...rest] = words;
  // A project's own `./test` is another program.
  const name = first.replace(/^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/bin\//, "");
  if (QUESTIONS.has(`${name} ${rest[0]}`)) return `${name} ${rest[0]}`;
  // Only with `+` does `find` pass on the status of what it runs.
  const runs = name === "find" ? rest.filter((word) => /^-exec(dir)?$/.test(word)) : [];
  if (runs.length === 1 && rest.includes("+")) return nameProgram(rest.slice(rest.indexOf(runs[0] ?? "") + 1));
  if (name !== "git" && !WRAPPERS.has(name)) return name;
  const at = rest.findIndex((word, index) => !/^(?:-|\d|\w+=)/.test(word) && !TAKES_VALUE.has(rest[index - 1] ?? ""));
  if (at < 0) return name;
  return name === "git" ? `git ${rest[at]}` : nameProgram(rest.slice(at));
}

function listWords({ name, args }: Command): string[] {
  return name ? [name, ...args].map((word) => (word.type === "Word" ? word.value : word.text)) : [];
}

/** The programs whose status may be that of `node`. With `strict`, as after `set -e` or `pipefail`, any of them. */
function listDeciders(node: SyntaxNode, strict: boolean): string[] {
  const of = (nodes: readonly SyntaxNode[]): string[] => nodes.flatMap((one) => listDeciders(one, strict));
  switch (node.type) {
    case "Command":
      return [nameProgram(listWords(node))];
    case "TestCommand":
      return ["test"];
    case "Statement":
    case "Redirected":
      return of([node.command]);
    case "Subshell":
    case "BraceGroup":
    case "For":
    case "While":
      return of([node.body]);
    case "Script":
    case "CompoundList":
    case "Pipeline":
      return of(strict ? node.commands : node.commands.slice(-1));
    case "AndOr":
      // A failure before the last `||` only leads on to the next command.
      return of(node.commands.slice(node.operators.lastIndexOf("||") + 1));
    default:
      return [node.type];
  }
}

/** False if anything else in the line could have ended it this way, as in `npm test && grep ok log`. */
export function foundNothing({ command, exitCode }: FailedCommand): boolean {
  if (exitCode !== 1 && !(exitCode === XARGS_STATUS && /\bxargs\b/.test(command))) return false;
  const script = parse(command);
  if (script.errors?.length) return false;
  const strict = /\bset\s+-\w*e|\berrexit\b|\bpipefail\b/.test(command);
  const deciders = listDeciders(script, strict).filter((name) => !HARMLESS.has(name));
  return deciders.length > 0 && deciders.every((name) => QUESTIONS.has(name));
}
