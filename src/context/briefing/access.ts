// A briefing must not hand a fork what its own rules would keep from it.
import { existsSync } from "node:fs";
import path from "node:path";
import { type Action, makeEvaluator, type Rule, strictest } from "../../host/rules.ts";
import type { ToolCall } from "../../host/types.ts";
import { matches } from "../../host/wildcards.ts";
import { isInside, resolveLinks, toPosix } from "../../util/paths.ts";
import { stripControls } from "../../util/text.ts";

export interface Access {
  rules: Rule[];
  /** The top of the workspace, and the folder that relative names start from. */
  root: string;
  directory: string;
  permissionPath(file: string): string;
}

export interface CallFilter {
  /** Whether the call may be named at all. */
  allowsCall(call: ToolCall): boolean;
  /** Whether its output and its edits may be quoted too. */
  allowsText(call: ToolCall): boolean;
  allowsFile(file: string): boolean;
  allowsSkill(name: string): boolean;
}

/** How diffs, `head` and searches name the file that they are about to quote. A diff or `git grep` may add a prefix. */
const QUOTED_FILE =
  /^(?:(?:\+\+\+|---) "?((?:\w\/)?([^\t\n"]{1,300}))|==> (.{1,300}) <==$|([^\s:][^\n:]{0,300}):(?=\d+[:-]|\r?$)|([^\s:]{1,300}):(?:([^\s:]{1,300}):)?)/gm;
/** A name with spaces in a search's output, but more often prose, or code such as `url = process.env.URL ?? "http:`. */
const PHRASE = /^([^\s:][^\n:]{0,300}):/gm;
/** An argument with spaces in it. */
const SPACED_WORD = /"([^"\n]{1,300})"|'([^'\n]{1,300})'|(?<!\S)((?:[^\s\\]{1,100}\\ ){1,9}[^\s;|&)]{1,100})/g;
const WRITTEN_FILE = /(?:>|\btee(?: -a)?)\s*["']?([^\s"'&|;<>]{1,300})/g;
const MOST_FOLDERS = 4;

/** Without the shell's escapes of spaces, or git's of bytes outside ASCII. */
function findNames(text: string, pattern: RegExp): string[] {
  const decode = (escapes: string): string =>
    Buffer.from(escapes.match(/\d+/g)?.map((octal) => Number.parseInt(octal, 8)) ?? []).toString();
  const names = [...text.matchAll(pattern)].flatMap((match) => match.slice(1).filter(Boolean));
  return names.map((name) => name.replaceAll("\\ ", " ").replace(/(?:\\[23][0-7]{2})+/g, decode));
}

function memoize<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => known.get(key) ?? (known.set(key, compute(key)).get(key) as T);
}

export async function makeCallFilter({ rules, root, directory, permissionPath }: Access): Promise<CallFilter> {
  const evaluator = memoize((permission) => makeEvaluator(rules, permission));
  const denies = memoize((name) =>
    rules.some(({ permission, action }) => action === "deny" && matches(permission, name)),
  );
  const shell = denies("bash") ? await import("../../util/parse-shell.ts") : undefined;
  const [realRoot, asksForAll] = [resolveLinks(root), evaluator("read")("*") === "ask"];

  const readAction = (file: string): Action => {
    const isOutside = !isInside(root, file) && !isInside(realRoot, file);
    if (isOutside && evaluator("external_directory")(`${toPosix(path.dirname(file))}/*`) === "deny") return "deny";
    return evaluator("read")(permissionPath(file));
  };
  const fileAction = memoize((name) => {
    const file = path.resolve(directory, name);
    const real = resolveLinks(file);
    return strictest([
      readAction(file),
      readAction(isInside(realRoot, real) ? path.join(root, path.relative(realRoot, real)) : real),
    ]);
  });
  /** A word is taken for a file only if it is one or looks like one. An ask that covers every file singles out none. */
  const isGuarded = (from: string, name: string): boolean => {
    const file = path.resolve(from, name);
    const action = existsSync(file) ? fileAction(file) : /[./]/.test(name) && evaluator("read")(permissionPath(file));
    return action === "deny" || (action === "ask" && !asksForAll);
  };

  function allowsCommand(line: string): boolean {
    // A command that writes to a file may spell out what is in it.
    if (denies("read") && [...line.matchAll(WRITTEN_FILE)].some(([, file = ""]) => fileAction(file) === "deny"))
      return false;
    if (!shell) return true;
    const { commands, unparsed } = shell.parseShell(line);
    return !unparsed && commands.every(({ text }) => evaluator("bash")(text) !== "deny");
  }

  return {
    allowsFile: (file) => fileAction(file) === "allow",
    allowsSkill: (name) => evaluator("skill")(name) !== "deny",
    allowsCall({ name, permission = name, subject = "*", changed }) {
      if (permission === "bash") return allowsCommand(subject);
      // What an edit wrote is in a file, and goes by the rules for reading that.
      if (permission === "read" || permission === "edit")
        return (changed.length > 0 ? changed : [subject]).every((file) => fileAction(file) !== "deny");
      return evaluator(permission)(subject) !== "deny";
    },
    allowsText({ name, permission = name, subject = "", folder = "", read, changed, output }) {
      if ([...read, ...changed].some((file) => fileAction(file) !== "allow")) return false;
      if (permission !== "bash" && permission !== "grep") return true;
      const words =
        permission === "bash" ? [...subject.split(/[\s"'`;|&<>()=:]+/), ...findNames(subject, SPACED_WORD)] : [];
      const plain = stripControls(output);
      const [quoted, phrases] = [findNames(plain, QUOTED_FILE), findNames(plain, PHRASE)];
      const entered = words.flatMap((word, at) => (words[at - 1] === "cd" ? [word] : []));
      const folders = ["", ...entered.slice(0, MOST_FOLDERS)].map((one) => path.resolve(directory, folder, one));
      const names = [...new Set([folder, ...words, ...quoted])].filter(Boolean);
      return ![...new Set([root, directory, ...folders])].some((from) => {
        const present = phrases.filter((one) => one.includes(" ") && existsSync(path.resolve(from, one)));
        return [...names, ...present].some((file) => isGuarded(from, file));
      });
    },
  };
}
