// Finds the chats that Claude Code and Codex keep, and opens one. Their files are only ever read.
import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import glob from "fast-glob";
import { asInput } from "../../host/tool-calls.ts";
import type { Message } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { findFirst } from "../../util/find-first.ts";
import { resolveLinks } from "../../util/paths.ts";
import { spokenText } from "../render.ts";
import { claudeLine, isOwn, readClaudeTranscript, toMessages } from "./claude.ts";
import { type ReadOptions, readCodexTranscript } from "./codex.ts";
import { codexLine, toMessage } from "./codex-lines.ts";
import { readLines, type Transcript } from "./lines.ts";

export const OTHER_TOOLS = { claude: "Claude Code", codex: "Codex" };
export type OtherTool = keyof typeof OTHER_TOOLS;
type Env = NodeJS.ProcessEnv;

/** How much of a file's start is searched for its first request, and of its end for a title. */
const HEAD_BYTES = 16 * 2 ** 20;
const TAIL_BYTES = 2 ** 16;
const LONGEST_SLUG = 200;
const CODEX_FOLDERS = ["sessions", "archived_sessions"];

export interface FoundChat {
  file: string;
  title: string;
  changedAt: number;
}

type OtherChat = Transcript & { tool: OtherTool; title: string };

/** What the first lines of a transcript tell. */
interface ChatStart {
  tool: OtherTool;
  id?: string;
  directory?: string;
  isSubagent: boolean;
  /** Absent if the user has said nothing in it, as in a chat that was just cleared. */
  request?: string;
}

const canonical = (folder: string): string => resolveLinks(folder).normalize("NFC");
const slugOf = (folder: string): string => folder.replace(/[^a-zA-Z0-9]/g, "-");
const codexHome = (env: Env): string => env.CODEX_HOME || path.join(homedir(), ".codex");

/** An editor puts what it has open before the user's words. */
function requestIn(messages: Message[]): string | undefined {
  const said = messages.find((message) => message.role === "user" && spokenText(message));
  return said && spokenText(said).split("## My request for Codex:").at(-1)?.trim();
}

/** Stops early once it knows a folder that is not `wanted`. */
async function readHead(file: string, wanted: (folder: string) => boolean = () => true): Promise<ChatStart> {
  const head: ChatStart = { tool: "claude", isSubagent: false };
  for await (const { value, span } of readLines(file)) {
    const codex = codexLine.safeParse(value).data;
    const claude = codex ? undefined : claudeLine.safeParse(value).data;
    if (codex) head.tool = "codex";
    if (codex?.type === "session_meta" && span.start === 0) {
      const { id, cwd, parent_thread_id: parent, source, history_base: base } = codex.payload;
      Object.assign(head, { id, directory: cwd, isSubagent: !!parent || "subagent" in asInput(source) });
      // Its requests may all be in the file that it goes on from.
      if (base) head.request = "";
    }
    head.directory ??= claude?.cwd;
    const request = requestIn(
      codex ? [toMessage("", [codex])] : toMessages(claude && isOwn(claude) && !claude.content ? [claude] : []),
    );
    head.request = request ?? head.request;
    if (request || span.start > HEAD_BYTES || (head.directory && !wanted(head.directory))) break;
  }
  return head;
}

/** The latest name that the user or the tool gave it. */
async function readClaudeTitle(file: string): Promise<string | undefined> {
  const tail = readLines(file, undefined, Math.max(0, Bun.file(file).size - TAIL_BYTES));
  const lines = await Array.fromAsync(tail, ({ value }) => claudeLine.safeParse(value).data);
  return lines.findLast((line) => line?.customTitle)?.customTitle ?? lines.findLast((line) => line?.aiTitle)?.aiTitle;
}

async function readCodexNames(env: Env): Promise<Map<unknown, string>> {
  const index = readLines(path.join(codexHome(env), "session_index.jsonl"));
  const lines = await Array.fromAsync(index, ({ value }) => asInput(value)).catch(() => []);
  return new Map(lines.flatMap(({ id, thread_name: name }) => (typeof name === "string" ? [[id, name]] : [])));
}

/** Where a tool keeps the chats of `folders`: patterns, and the folder that they start from. */
export function locateChats(tool: OtherTool, folders: string[], env: Env): { home: string; patterns: string[] } {
  if (tool === "codex") return { home: codexHome(env), patterns: CODEX_FOLDERS };
  const home = path.join(env.CLAUDE_CONFIG_DIR || path.join(homedir(), ".claude"), "projects");
  // A long name is cut, and gets a hash that differs between releases.
  const shorten = (slug: string): string => (slug.length > LONGEST_SLUG ? `${slug.slice(0, LONGEST_SLUG)}-*` : slug);
  return { home, patterns: [...new Set(folders.map(canonical).map(slugOf).map(shorten))] };
}

/** The files called `name` in any of `folders`, newest first. */
async function listFiles(cwd: string, folders: string[], name: string): Promise<Omit<FoundChat, "title">[]> {
  const patterns = folders.map((folder) => `${folder}/${name}`);
  const entries = await glob(patterns, { cwd, stats: true, suppressErrors: true });
  const files = entries.map((entry) => ({ file: path.join(cwd, entry.path), changedAt: entry.stats?.mtimeMs ?? 0 }));
  return files.sort((a, b) => b.changedAt - a.changedAt || (a.file < b.file ? 1 : -1));
}

/** The chats that `tool` has held in one of `folders`, newest first, without subagents' and empty ones. */
export async function* findChats(tool: OtherTool, folders: string[], env: Env): AsyncGenerator<FoundChat> {
  const { home, patterns } = locateChats(tool, folders, env);
  const ours = folders.map(canonical);
  const start = (folder: string): string => slugOf(folder).slice(0, LONGEST_SLUG);
  // Claude Code files by a name that other folders can share. A chat that was moved here names neither.
  const isHere = (folder: string): boolean =>
    ours.some((one) => path.relative(one, canonical(folder)) === "") ||
    (tool === "claude" && !ours.map(start).includes(start(folder)));
  const names = tool === "codex" ? await readCodexNames(env) : undefined;
  const seen = new Set<string>();
  for (const found of await listFiles(home, patterns, names ? "**/rollout-*.jsonl{,.zst}" : "*.jsonl")) {
    const head = await readHead(found.file, isHere).catch(() => undefined);
    const { id = found.file, directory, isSubagent, request } = head ?? {};
    // A Codex chat that was rewound has a newer file under the same id.
    if (request === undefined || isSubagent || seen.has(id) || !(directory ? isHere(directory) : tool === "claude"))
      continue;
    seen.add(id);
    const name = names ? names.get(id) : await readClaudeTitle(found.file);
    yield { ...found, title: name || request || path.basename(found.file) };
  }
}

/** Reads a transcript of either tool. */
export async function openChat(file: string, env: Env, options: ReadOptions): Promise<OtherChat> {
  const refuse = (why: string): Refusal => new Refusal(`Cannot carry on from ${file}: ${why}`, "unreadable");
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) throw refuse(found ? "it is not a file." : "there is no such file.");
  const { tool, id, request } = await readHead(file).catch((error) => Promise.reject(refuse(messageOf(error))));
  const findRollout = async (rollout: string): Promise<string | undefined> => {
    const name = `rollout-*${glob.escapePath(rollout)}.jsonl{,.zst}`;
    const [beside] = await listFiles(path.dirname(file), ["."], name);
    return (beside ?? (await listFiles(codexHome(env), CODEX_FOLDERS, `**/${name}`))[0])?.file;
  };
  const transcript = await (tool === "codex"
    ? readCodexTranscript(file, findRollout, options)
    : readClaudeTranscript(file, options.onProgress));
  const name = tool === "codex" && (await readCodexNames(env)).get(id);
  if (await findFirst(transcript.messages()))
    return { ...transcript, tool, title: name || transcript.title || request || path.basename(file) };
  const skipped = transcript.skipped > 0 ? ` ${transcript.skipped} of its lines are not a transcript's, in UTF-8.` : "";
  throw refuse(`it holds no chat of Claude Code or Codex.${skipped}`);
}
