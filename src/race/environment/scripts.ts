// The small shell scripts through which every process enters an environment.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { dataDirectory, isInside, resolveLinks } from "../../util/paths.ts";
import { quoteShell } from "../../util/shell.ts";
import { prepareNpm } from "./installs.ts";
import { type Layout, ownFolders } from "./layout.ts";
import { SHELL_SCOPE } from "./processes.ts";
import { layerPoetry } from "./python-layers.ts";
import pythonHook from "./sitecustomize.py" with { type: "text" };
import { type Changes, planVariables, toShell, type VariablePlan } from "./variables.ts";

/** A socket's whole path must fit in 104 bytes, and macOS's own temporary folder takes half of that. */
const LONGEST_TEMPORARY = 32;

export function makeTemporary(userRoot: string): string {
  const usual = resolveLinks(tmpdir());
  const suits = usual.length <= LONGEST_TEMPORARY && !isInside(userRoot, usual);
  return mkdtempSync(path.join(suits ? usual : resolveLinks("/tmp"), "bmr-"));
}

/** Shell code that runs one of our programs. BUN_BE_BUN makes OpenCode's executable act as the Bun it embeds. */
export function runOwnProgram(name: string, args: string[]): string {
  // Bun reads bunfig.toml and .env where it starts, so that must not be in the worktree.
  const argv = [process.execPath, path.join(import.meta.dirname, name), ...args];
  return `cd / >/dev/null && BUN_BE_BUN=1 exec ${argv.map(quoteShell).join(" ")}`;
}

/**
 * Writes the Python hook, and `variables`: a file to source once start-up files have run, which may have activated the
 * user's virtualenv or set a build folder. It plans afresh from the shell's variables as they are then.
 */
export function writeVariables(layout: Layout): VariablePlan {
  const { userRoot, root, folder } = layout;
  const { hook, bin, layers } = ownFolders(layout);
  for (const made of [hook, bin]) mkdirSync(made, { recursive: true, mode: 0o700 });
  prepareNpm(layout);
  const plan = planVariables(layout, process.env);
  plan.layered.push(...layerPoetry(layout));
  const paths = [userRoot, bin, layers, root, resolveLinks(dataDirectory()), ...plan.toolchains];
  writeFileSync(path.join(hook, "sitecustomize.py"), pythonHook);
  writeFileSync(path.join(hook, "paths"), paths.join("\0"));
  const print = runOwnProgram("print-variables.ts", [JSON.stringify(layout)]);
  const script = `if boomerang_lines=$(${print}); then eval "$boomerang_lines"; else
${toShell(plan.changes)}fi
unset boomerang_lines
`;
  writeFileSync(path.join(folder, "variables"), script, { mode: 0o600 });
  return plan;
}

/** Bash sources this before any `-c` command or script, and after a login's files. Other nested login shells are missed. */
function bashEnv(variables: string): string {
  return `if [ -n "\${BOOMERANG_BASH_ENV-}" ] && [ -r "$BOOMERANG_BASH_ENV" ]; then
  boomerang_before=$(export -p)
  . "$BOOMERANG_BASH_ENV"
  if shopt -q login_shell || [ "$boomerang_before" != "$(export -p)" ]; then . ${variables}; fi
elif shopt -q login_shell; then . ${variables}; fi
`;
}

/** `enter <scope> <program> [arguments]`. See processes.ts for the marks. */
function enter(folder: string, mark: string, changes: Changes, sandbox: string[]): string {
  const file = (name: string): string => quoteShell(path.join(folder, name));
  return `{ echo "$1" > ${file("groups")}/$$; } 2>/dev/null
{ ulimit -S -x "${mark}$1" || ulimit -S -w "${mark}$1"; } 2>/dev/null
export BOOMERANG_MARK="${mark}$1"
shift
# OpenCode may give a command other variables than its own, such as its client's.
if [ "$PATH" != ${quoteShell(process.env.PATH ?? "")} ]; then . ${file("variables")}; else :
${toShell(changes)}fi
export BOOMERANG_BASH_ENV="\${BASH_ENV-}" BASH_ENV=${file("bash-env")}
exec ${sandbox.map(quoteShell).join(" ")} "$@"
`;
}

/** `shell <real shell> [arguments]`, for the wrapper. zsh and login shells read start-up files before the command. */
function shell(folder: string): string {
  const again = quoteShell(`. ${quoteShell(path.join(folder, "variables"))}; `);
  return `{ true > ${quoteShell(path.join(folder, "used"))}; } 2>/dev/null
boomerang_shell=$1
shift
case "\${boomerang_shell##*/} \${1-} \${2-}" in
  "zsh -c "*) boomerang_script=$2; shift 2; set -- -c ${again}"$boomerang_script" "$@" ;;
  *"sh -l -c")
    boomerang_script=$3
    shift 3
    # OpenCode's script for a typed command sources the rc file itself, just before this line.
    boomerang_line='cd -- "$1"'
    case $boomerang_script in
      *"$boomerang_line"*) boomerang_start=\${boomerang_script%%"$boomerang_line"*} ;;
      *) boomerang_start= ;;
    esac
    set -- -l -c "$boomerang_start"${again}"\${boomerang_script#"$boomerang_start"}" "$@" ;;
esac
set -- ${SHELL_SCOPE} "$boomerang_shell" "$@"
. ${quoteShell(path.join(folder, "enter"))}
`;
}

/** `sandbox` is what to put before a program to confine it. */
export function writeEntrances(folder: string, mark: string, changes: Changes, sandbox: string[]): void {
  mkdirSync(path.join(folder, "groups"));
  const scripts = {
    "bash-env": bashEnv(quoteShell(path.join(folder, "variables"))),
    enter: enter(folder, mark, changes, sandbox),
    // Last: the wrapper takes it as the sign that the environment is open.
    shell: shell(folder),
  };
  for (const [name, script] of Object.entries(scripts)) writeFileSync(path.join(folder, name), script, { mode: 0o600 });
}
