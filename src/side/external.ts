import { accessSync, constants, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { byteLength } from "../util/text.ts";

/** Each takes the first message of an interactive chat as its one positional argument. */
const TOOLS = {
  claude: { label: "Claude Code", programs: ["claude"] },
  codex: { label: "Codex", programs: ["codex"] },
  cursor: { label: "Cursor", programs: ["cursor-agent", "agent"] },
} as const;

/** Linux allows one argument 128 KiB. */
const MAX_MESSAGE_BYTES = 120_000;

export type ExternalTool = keyof typeof TOOLS;

type PaneOutcome = { status: "opened" } | { status: "no-multiplexer" } | { status: "failed"; cause: string };

export interface ExternalHandoff {
  message: string;
  /** A file that holds exactly `message`, and stays in place for the command to copy. */
  messageFile: string;
  directory: string;
  env: Readonly<Record<string, string | undefined>>;
  openPane(request: { argv: string[]; directory: string; title: string }): Promise<PaneOutcome>;
}

export type ExternalResult =
  | { status: "opened"; label: string }
  /** `command` is for a POSIX shell. `cause` says why a pane that was tried did not open. */
  | { status: "copy"; label: string; command: string; cause?: string };

export function isExternalTool(name: string): name is ExternalTool {
  return Object.hasOwn(TOOLS, name);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** `agent` is too common a name to hand a chat to unchecked. Cursor's is a link into its own folder. */
function isImpostor(file: string): boolean {
  return path.parse(file).name === "agent" && !/cursor/i.test(realpathSync(file));
}

function findProgram(tool: ExternalTool, { PATH = "", PATHEXT }: ExternalHandoff["env"]): string {
  const { label, programs } = TOOLS[tool];
  // A relative entry would let the repository supply the program.
  const folders = PATH.split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const endings = [...(PATHEXT?.toLowerCase().split(";") ?? []), ""];
  const found = programs
    .flatMap((program) => folders.flatMap((folder) => endings.map((ending) => path.join(folder, program + ending))))
    .find((file) => isExecutable(file) && !isImpostor(file));
  if (!found) throw new Refusal(`Cannot hand off to ${label}: \`${programs[0]}\` is not on PATH. Is it installed?`);
  return found;
}

function checkMessage(message: string): void {
  if (message.includes("\0")) throw new Refusal("The handoff message has a NUL character, which no argument can hold.");
  const size = byteLength(message);
  if (size > MAX_MESSAGE_BYTES) {
    throw new Refusal(`The handoff message is ${size} bytes; another tool can be given at most ${MAX_MESSAGE_BYTES}.`);
  }
}

function quote(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function formatCommand(words: readonly string[], { message, messageFile, directory }: ExternalHandoff): string {
  const enter = `cd ${quote(directory)}`;
  const read = `cat ${quote(messageFile)}`;
  const start = words.map(quote).join(" ");
  // `$(…)` drops final newlines, unless something follows them. Reading first also stops at a missing file.
  return message.endsWith("\n")
    ? `${enter} && m=$(${read} && echo .) && ${start} "\${m%.}"`
    : `${enter} && m=$(${read}) && ${start} "$m"`;
}

/** Starts another tool's own CLI on `message`: in a new pane if possible, otherwise by a command for the user. */
export async function handOffTo(tool: ExternalTool, handoff: ExternalHandoff): Promise<ExternalResult> {
  const { message, directory, env } = handoff;
  const { label } = TOOLS[tool];
  const program = findProgram(tool, env);
  checkMessage(message);
  const endOfOptions = message.startsWith("-") ? ["--"] : [];

  const pane = await handoff
    .openPane({ argv: [program, ...endOfOptions, message], directory, title: label })
    .catch((error): PaneOutcome => ({ status: "failed", cause: messageOf(error) }));
  if (pane.status === "opened") return { status: "opened", label };
  const command = formatCommand([path.basename(program), ...endOfOptions], handoff);
  return { status: "copy", label, command, ...(pane.status === "failed" && { cause: pane.cause }) };
}
