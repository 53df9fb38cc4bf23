// The shell of a read-only fork. Permission rules cannot say this, as they do not see a pipeline's redirects.
import contextText from "../../../prompts/context.md" with { type: "text" };
import { Refusal } from "../../util/errors.ts";
import { parseShell, type SimpleCommand } from "../../util/parse-shell.ts";
import { loadPhrases } from "../../util/prompts.ts";

const PROGRAMS = [
  ...["cat", "cd", "cut", "diff", "echo", "find", "grep", "head", "ls", "nl", "pwd", "rg", "stat", "tail", "wc"],
  ...["blame", "diff", "log", "ls-files", "merge-base", "rev-parse", "show", "status"].map((word) => `git ${word}`),
];
/** The options by which one of those writes a file, or runs another program. */
const WRITES = /^(?:-(?:exec|ok|delete|fprint|fls)|--(?:ou|ext-|hostname-bin|pre(?:=|$)))/;

function onlyReads({ text, words, redirects }: SimpleCommand): boolean {
  const [program = "", first] = words;
  return (
    PROGRAMS.includes(program === "git" ? `git ${first}` : program) &&
    // Nothing is assigned before it.
    !/^\S*=/.test(text) &&
    text.startsWith(program) &&
    !words.some((word) => WRITES.test(word)) &&
    redirects.every(({ target, writes }) => !writes || target === "/dev/null")
  );
}

export function assertOnlyReads(line: string): void {
  const { commands, dynamic, unparsed, bashOnly } = parseShell(line);
  if (!dynamic && !unparsed && !bashOnly && commands.every(onlyReads)) return;
  throw new Refusal(loadPhrases(contextText)("only-reading-commands", { programs: PROGRAMS.join(", ") }), "denied");
}
