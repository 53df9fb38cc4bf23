// What a tool call can write, told from its arguments. The less that is, the less is compared, and the surer the author.
import path from "node:path";
import type { ToolStart } from "../../host/extension.ts";
import { parseShell, type ShellLine, type SimpleCommand } from "../../util/parse-shell.ts";
import { isInside } from "../../util/paths.ts";

type CallArguments = Pick<ToolStart, "effect" | "writes" | "command" | "cwd">;

export interface Targets {
  /** The files and folders that it names as such. Absolute. */
  named: string[];
  /** It runs a program that may write others too. */
  isOpen: boolean;
  /** Set if it runs `mv`. That is `unnamed` if the shell works out what is moved. */
  moves?: "named" | "unnamed";
}

const list = (words: string): Set<string> => new Set(words.split(/\s+/));

/** No argument makes these write a file. */
const READERS = list(`: [ basename cat cd cmp comm cut date df diff dirname du echo egrep exit false fgrep grep head
  jq ls md5sum mkdir nl od printf ps pwd readlink realpath rmdir seq sha256sum shasum sleep stat tac tail test tr true
  type uname wait wc which whoami`);
const GIT_READERS = list("blame describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status");
/** These only read, unless an argument matches. */
const MOSTLY_READERS = new Map([
  ["find", /^-(delete|exec|ok|fls|fprint)/],
  ["rg", /^--(pre|hostname-bin)/],
  ["sort", /^(-\w*o|--o|--co)/],
]);
const EDITORS = list("chmod cp ln mv rm tee touch truncate unlink");
/** Scripts that print lines or substitute, and so cannot use sed's own commands that write or run. */
const PLAIN_SED = /^([\d,$]+[pd]|s([/|#,])(?:\\.|(?!\2)[^\\\n])*\2(?:\\.|(?!\2)[^\\\n])*\2[gip\d]*)$/;
const SED_SCRIPT_FLAG = /^(-[nEr]*[ef]$|--expression|--file)/;
const EXPANDS = /[$`*?[{~]/;

/** The operands that the program may write. Undefined if there is no telling. */
function findWritten({ words: [program, ...args], dynamic }: SimpleCommand): string[] | undefined {
  if (program === undefined || READERS.has(program)) return [];
  const operands = args.filter((word) => !word.startsWith("-"));
  const flags = args.filter((word) => word.startsWith("-"));
  const writingFlag = MOSTLY_READERS.get(program);
  if (writingFlag) return flags.some((flag) => writingFlag.test(flag)) ? undefined : [];
  if (program === "git")
    return GIT_READERS.has(args[0] ?? "") && !flags.some((flag) => /^(--o(ut|pen)|-O)/.test(flag)) ? [] : undefined;
  if (dynamic) return undefined;
  if (program === "sed") {
    const [script = "", ...files] = operands.filter(Boolean);
    if (!PLAIN_SED.test(script) || !flags.every((flag) => /^-[nEr]*i?$/.test(flag))) return undefined;
    return flags.some((flag) => flag.endsWith("i")) ? files : [];
  }
  // A flag may hold a name, make a backup, or make the next word something else.
  const hasPlainFlags = flags.every((flag) => /^-[afnprRsvx]+$/.test(flag));
  if (!EDITORS.has(program) || !hasPlainFlags) return undefined;
  const [sources, last = ""] = [operands.slice(0, -1), operands.at(-1)];
  // On macOS, `cp -r conf/ .` copies what is in the folder.
  const spills = sources.some((one) => one.endsWith("/"));
  // `.` is surely a folder, and to name it would be to name every file in it.
  const goesHere = (program === "mv" || (program === "cp" && !spills)) && /^[./]+$/.test(last);
  return goesHere ? [...sources, ...sources.map((one) => path.join(last, path.basename(one)))] : operands;
}

/** The files that an editor spells out, when it may write others too. Git may ignore them, and then no snapshot has them. */
function findSpelledOut({ words: [program = "", ...args] }: SimpleCommand): string[] {
  const isSed = program === "sed" && args.some((word) => /^(-[nEr]*i|--in-place)/.test(word));
  if (!isSed && !["rm", "mv", "tee", "truncate"].includes(program)) return [];
  // Its sources may be ignored too, and an undo would then delete them at the target with no way to put them back.
  if (program === "mv" && args.some((word) => EXPANDS.test(word))) return [];
  const isScript = (at: number): boolean =>
    isSed && SED_SCRIPT_FLAG.test(args[at - 1] ?? "") && !args[at - 1]?.includes("=");
  const operands = args.filter((word, at) => word && !word.startsWith("-") && !isScript(at));
  const startsWithScript = isSed && !args.some((word) => SED_SCRIPT_FLAG.test(word));
  return operands.slice(startsWithScript ? 1 : 0).filter((word) => !EXPANDS.test(word));
}

function findShellTargets({ commands, unparsed }: ShellLine, cwd: string): Targets {
  const named: string[] = [];
  // A `cd` may fail, or be in a subshell, so a name may be meant in any folder so far.
  const folders = new Set([cwd]);
  let isOpen = unparsed;
  let isLost = false;
  for (const command of commands) {
    const [program, folder = "-"] = command.words;
    if (program === "cd") {
      isLost ||= command.dynamic || folder.startsWith("-") || folders.size > 8;
      if (!isLost) for (const from of [...folders]) folders.add(path.resolve(from, folder));
    }
    const written = findWritten(command);
    const redirected = command.redirects.flatMap(({ target, writes }) =>
      writes && !target.startsWith("/dev/") ? target : [],
    );
    const names = [...(written ?? findSpelledOut(command)), ...redirected];
    isOpen ||= !written || (isLost && names.length > 0) || redirected.some((name) => EXPANDS.test(name));
    named.push(...names.flatMap((name) => [...folders].map((from) => path.resolve(from, name))));
  }
  return { named: [...new Set(named)], isOpen };
}

export function findTargets({ effect, writes, command, cwd }: CallArguments): Targets {
  if (effect !== "shell") return { named: writes, isOpen: effect === "unknown" };
  const line = parseShell(command ?? "");
  // PowerShell has commands of the same names that take other arguments.
  const isUnknown = command === undefined || cwd === undefined || process.platform === "win32";
  const targets = isUnknown ? { named: [], isOpen: true } : findShellTargets(line, cwd);
  const moves = line.commands.filter(({ words }) => words.includes("mv"));
  if (moves.length === 0) return targets;
  return { ...targets, moves: moves.some(({ dynamic }) => dynamic) ? "unnamed" : "named" };
}

export type Author = "fork" | "other" | "unknown";

interface Circumstances {
  own: Targets;
  /** Other sessions' calls that ran at the same time. */
  others: (Targets & { endedAt?: number })[];
  /** When the call was allowed to start, if it had to ask. */
  allowedAt?: number;
}

/** File times lag the clock, and the news of an answer may lag the call. */
const SLACK_MS = 1000;

const names = ({ named }: Targets, file: string): boolean => named.some((name) => isInside(name, file));

/** No system tells who wrote a file, so it is worked out from who could have at `changedAt`, its last change. */
export function decideAuthor(file: string, changedAt: number, { own, others, allowedAt = 0 }: Circumstances): Author {
  const rivals = others.filter((other) => names(other, file));
  if (!own.isOpen && !names(own, file)) return "other";
  if (own.named.includes(file)) return rivals.length > 0 ? "unknown" : "fork";
  if (rivals.length > 0) return rivals.some(({ endedAt = Infinity }) => changedAt <= endedAt + 1) ? "other" : "unknown";
  if (changedAt < allowedAt - SLACK_MS) return "other";
  const couldBeTheirs = others.some(({ isOpen, endedAt = Infinity }) => isOpen && endedAt >= allowedAt);
  return changedAt < allowedAt || couldBeTheirs ? "unknown" : "fork";
}
