// Reads a shell line without running it. Import it on first use: the parser is 100 KB.
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";

export interface SimpleCommand {
  /** As written, with its assignments and redirects. Permission rules are matched against this. */
  text: string;
  /** The program and its arguments, unquoted. Empty for a bare assignment, and for the redirects of a group. */
  words: string[];
  /** The files that it is redirected to or from. `2>&1` and here-documents name none. */
  redirects: { target: string; writes: boolean }[];
  /** Some word is only known when it runs: it has a variable, a substitution, a glob, braces or a leading `~`. */
  dynamic: boolean;
}

export interface ShellLine {
  /** In the order written, from any depth: pipelines, subshells, loops, functions and substitutions. */
  commands: SimpleCommand[];
  dynamic: boolean;
  /** It has a syntax error, so `commands` may lack some. */
  unparsed: boolean;
  /** It has syntax that a plain `sh` splits in another way, such as `$'…'`, `[[ … ]]` or `&>`. */
  bashOnly: boolean;
}

const EXPANDS = /Expansion$|Glob$|^ProcessSubstitution$/;
const BASH_ONLY = /^(AnsiCQuoted|TestCommand|ArithmeticCommand|ExtendedGlob|ArrayValue)$/;

function isDynamic(node: SyntaxNode): boolean {
  let found = EXPANDS.test(node.type) || (node.type === "Word" && node.text.startsWith("~"));
  forEachChild(node, (child) => {
    found ||= isDynamic(child);
  });
  return found;
}

function listFiles(redirects: readonly Redirection[]): SimpleCommand["redirects"] {
  return redirects.flatMap((redirect) => {
    if (redirect.type !== "Redirect" || !redirect.target) return [];
    const { operator, target } = redirect;
    const isDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(target.value);
    return isDescriptor ? [] : { target: target.value, writes: operator.includes(">") };
  });
}

function listWords({ name, args }: Command): string[] {
  return name ? [name, ...args].map((word) => (word.type === "Word" ? word.value : word.text)) : [];
}

/** To `sh`, `&>` ends a command, so any words after its file are another. */
function cutsCommand(node: SyntaxNode, source: string): boolean {
  return (
    node.type === "Redirect" && node.operator.startsWith("&") && !/^[ \t]*($|[;|)\n]|&&)/.test(source.slice(node.end))
  );
}

export function parseShell(line: string): ShellLine {
  const script = parse(line);
  const result: ShellLine = { commands: [], dynamic: isDynamic(script), unparsed: false, bashOnly: false };
  const visit = (node: SyntaxNode, outer: string): void => {
    // Positions inside escaped backticks count from their own text.
    const source = (node.type === "Script" && node.source) || outer;
    result.unparsed ||= node.type === "Script" && Boolean(node.errors?.length);
    result.bashOnly ||= BASH_ONLY.test(node.type) || cutsCommand(node, source);
    if (node.type === "Command" || node.type === "Redirected") {
      result.commands.push({
        text: source.slice(node.pos, node.end),
        words: node.type === "Command" ? listWords(node) : [],
        redirects: listFiles(node.redirects),
        dynamic: node.type === "Command" ? isDynamic(node) : node.redirects.some(isDynamic),
      });
    }
    forEachChild(node, (child) => visit(child, source));
  };
  visit(script, line);
  return result;
}
