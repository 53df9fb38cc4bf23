import { realpathSync } from "node:fs";
import path from "node:path";
import sideText from "../../prompts/side.md" with { type: "text" };
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { quoteShell } from "../util/shell.ts";
import { byteLength } from "../util/text.ts";

const say = loadPhrases(sideText);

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
  platform?: NodeJS.Platform;
  /** Never rejects. */
  openPane(request: { argv: string[]; directory: string; title: string }): Promise<PaneOutcome>;
}

export type ExternalResult =
  | { status: "opened"; label: string }
  /** `command` is for `shell`, or else a POSIX one. `cause` says why a pane that was tried did not open. */
  | { status: "copy"; label: string; command: string; shell?: "PowerShell"; cause?: string };

export const isExternalTool = (name: string): name is ExternalTool => Object.hasOwn(TOOLS, name);

/** `agent` is too common a name to hand a chat to unchecked. Cursor's is a link into its own folder. */
function isImpostor(file: string): boolean {
  return path.parse(file).name === "agent" && !/cursor/i.test(realpathSync(file));
}

function findProgram(tool: ExternalTool, { PATH = "" }: ExternalHandoff["env"]): string | undefined {
  // A relative entry would let the repository supply the program.
  const folders = PATH.split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return TOOLS[tool].programs
    .flatMap((program) => folders.flatMap((folder) => Bun.which(program, { PATH: folder, cwd: folder }) ?? []))
    .find((file) => !isImpostor(file));
}

function formatCommand(words: readonly string[], { message, messageFile, directory }: ExternalHandoff): string {
  const enter = `cd ${quoteShell(directory)}`;
  const read = `cat ${quoteShell(messageFile)}`;
  const start = words.map(quoteShell).join(" ");
  // `$(…)` drops final newlines, unless something follows them. Reading first also stops at a missing file.
  return message.endsWith("\n")
    ? `${enter} && m=$(${read} && echo .) && ${start} "\${m%.}"`
    : `${enter} && m=$(${read}) && ${start} "$m"`;
}

function formatPowerShell(words: readonly string[], directory: string): string {
  // PowerShell takes typographic quotes for plain ones.
  const quote = (word: string): string => `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`;
  return `Set-Location -LiteralPath ${quote(directory)} -ErrorAction Stop; & ${words.map(quote).join(" ")}`;
}

/** On Windows these tools are batch files, whose arguments end at a line break and are read as commands. */
function pointToFile({ directory, messageFile }: ExternalHandoff): string {
  return say("handoff-file", { file: path.win32.relative(directory, messageFile).replaceAll("\\", "/") });
}

/** Starts another tool's own CLI on `message`: in a new pane if possible, otherwise by a command for the user. */
export async function handOffTo(tool: ExternalTool, handoff: ExternalHandoff): Promise<ExternalResult> {
  const { directory, env, platform = process.platform } = handoff;
  const { label, programs } = TOOLS[tool];
  const refuse = (why: string): Refusal =>
    new Refusal(`${why} The handoff is kept in ${handoff.messageFile}`, "failed");
  const program = findProgram(tool, env);
  if (!program) throw refuse(`Cannot hand off to ${label}: \`${programs[0]}\` is not on PATH. Is it installed?`);
  const message = platform === "win32" ? pointToFile(handoff) : handoff.message;
  if (message.includes("\0")) throw refuse("The handoff message has a NUL character, which no argument can hold.");
  const size = byteLength(message);
  if (size > MAX_MESSAGE_BYTES)
    throw refuse(`The handoff message is ${size} bytes; another tool can be given at most ${MAX_MESSAGE_BYTES}.`);
  const endOfOptions = message.startsWith("-") ? ["--"] : [];

  const pane = await handoff.openPane({ argv: [program, ...endOfOptions, message], directory, title: label });
  if (pane.status === "opened") return { status: "opened", label };
  const copy = { status: "copy", label, ...(pane.status === "failed" && { cause: pane.cause }) } as const;
  const name = path.basename(program);
  if (platform === "win32")
    return { ...copy, shell: "PowerShell", command: formatPowerShell([name, message], directory) };
  return { ...copy, command: formatCommand([name, ...endOfOptions], handoff) };
}
