// Finds the chats that Claude Code and Codex keep, and opens one. Their files are only ever read.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { pipeline } from "node:stream";
import { createZstdDecompress } from "node:zlib";
import glob from "fast-glob";
import { asInput } from "../../host/tool-calls.ts";
import type { Message } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { resolveLinks } from "../../util/paths.ts";
import { spokenText } from "../render.ts";
import { readClaudeTranscript } from "./claude.ts";
import { lineSchema, toMessages } from "./claude-messages.ts";
import { readCodexTranscript } from "./codex.ts";
import { parseCodexLine, toMessage } from "./codex-messages.ts";
import { type JsonLine, readJsonLines } from "./lines.ts";
import type { ReadOptions, Transcript } from "./types.ts";

export const OTHER_TOOLS = { claude: "Claude Code", codex: "Codex" };
export type OtherTool = keyof typeof OTHER_TOOLS;
type Env = Record<string, string | undefined>;

/** How much of a file's start is searched for its first request, and of its end for a title. */
const HEAD_BYTES = 16 * 2 ** 20;
const TAIL_BYTES = 2 ** 16;
const LONGEST_SLUG = 200;

export interface FoundChat {
  file: string;
  title: string;
  changedAt: number;
}

export type OtherChat = Transcript & { tool: OtherTool; title: string; gap?: string };

interface Head {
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

function readLines(file: string, start = 0): AsyncIterable<JsonLine> {
  const bytes = createReadStream(file, { start });
  // An error reaches the reader through the last stream.
  return readJsonLines(file.endsWith(".zst") ? pipeline(bytes, createZstdDecompress(), () => {}) : bytes);
}

/** Stops early once it knows a folder that is not `wanted`. */
async function readHead(file: string, wanted: (folder: string) => boolean = () => true): Promise<Head> {
  const head: Head = { tool: "claude", isSubagent: false };
  for await (const { value, start } of readLines(file)) {
    const codex = parseCodexLine(value);
    const claude = codex ? undefined : lineSchema.safeParse(value).data;
    if (codex) head.tool = "codex";
    if (codex?.type === "session_meta" && start === 0) {
      const { id, cwd, parent_thread_id: parent, source, history_base: base } = codex.payload;
      Object.assign(head, { id, directory: cwd, isSubagent: !!parent || "subagent" in asInput(source) });
      // Its requests may all be in the file that it goes on from.
      if (base) head.request = "";
    }
    head.directory ??= claude?.cwd;
    const isOwn = claude && !claude.isSidechain && !claude.teamName;
    const request = requestIn(codex ? [toMessage("", [codex])] : isOwn ? toMessages([claude]) : []);
    head.request = request ?? head.request;
    if (request || start > HEAD_BYTES || (head.directory && !wanted(head.directory))) break;
  }
  return head;
}

/** The latest name that the user or the tool gave it. */
async function readClaudeTitle(file: string): Promise<string | undefined> {
  const { size } = await stat(file);
  const lines = await Array.fromAsync(
    readLines(file, Math.max(0, size - TAIL_BYTES)),
    ({ value }) => lineSchema.safeParse(value).data,
  );
  return lines.findLast((line) => line?.customTitle)?.customTitle ?? lines.findLast((line) => line?.aiTitle)?.aiTitle;
}

async function readCodexNames(env: Env): Promise<Map<unknown, string>> {
  const lines = await Array.fromAsync(readLines(path.join(codexHome(env), "session_index.jsonl"))).catch(() => []);
  return new Map(
    lines.flatMap(({ value }) => (typeof value?.thread_name === "string" ? [[value.id, value.thread_name]] : [])),
  );
}

/** Where a tool keeps the chats of `folders`: patterns, and the folder that they start from. */
export function placesOf(tool: OtherTool, folders: string[], env: Env): { home: string; places: string[] } {
  if (tool === "codex") return { home: codexHome(env), places: ["sessions", "archived_sessions"] };
  const home = path.join(env.CLAUDE_CONFIG_DIR || path.join(homedir(), ".claude"), "projects");
  // A long name is cut, and gets a hash that differs between releases.
  const slugs = folders.map(canonical).map(slugOf);
  return {
    home,
    places: [...new Set(slugs.map((slug) => (slug.length > LONGEST_SLUG ? `${slug.slice(0, LONGEST_SLUG)}-*` : slug)))],
  };
}

async function listFiles(cwd: string, patterns: string[]): Promise<Omit<FoundChat, "title">[]> {
  const entries = await glob(patterns, { cwd, stats: true, suppressErrors: true });
  const files = entries.map((entry) => ({ file: path.join(cwd, entry.path), changedAt: entry.stats?.mtimeMs ?? 0 }));
  return files.sort((a, b) => b.changedAt - a.changedAt || (a.file < b.file ? 1 : -1));
}

/** The chats that `tool` has held in one of `folders`, newest first, without subagents' and empty ones. */
export async function* findChats(tool: OtherTool, folders: string[], env: Env): AsyncGenerator<FoundChat> {
  const { home, places } = placesOf(tool, folders, env);
  const ours = folders.map(canonical);
  const start = (folder: string): string => slugOf(folder).slice(0, LONGEST_SLUG);
  // Claude Code files by a name that other folders can share. A chat that was moved here names neither.
  const isHere = (folder: string): boolean =>
    ours.some((one) => path.relative(one, canonical(folder)) === "") ||
    (tool === "claude" && !ours.map(start).includes(start(folder)));
  const names = tool === "codex" ? await readCodexNames(env) : undefined;
  const seen = new Set<string>();
  for (const found of await listFiles(
    home,
    places.map((place) => `${place}/${names ? "**/rollout-*.jsonl{,.zst}" : "*.jsonl"}`),
  )) {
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

/** Reads a transcript of either tool. `scratch` is a folder that must last as long as its messages are read. */
export async function openChat(file: string, env: Env, options: ReadOptions & { scratch: string }): Promise<OtherChat> {
  const refuse = (why: string): Refusal => new Refusal(`Cannot carry on from ${file}: ${why}`, "unreadable");
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) throw refuse(found ? "it is not a file." : "there is no such file.");
  const { tool, id, request } = await readHead(file).catch((error: unknown) =>
    Promise.reject(refuse(messageOf(error))),
  );
  const findRollout = async (rollout: string): Promise<string | undefined> => {
    const name = `rollout-*${glob.escapePath(rollout)}.jsonl{,.zst}`;
    const [beside] = await listFiles(path.dirname(file), [name]);
    return (beside ?? (await listFiles(codexHome(env), [`{sessions,archived_sessions}/**/${name}`]))[0])?.file;
  };
  const transcript = await (tool === "codex"
    ? readCodexTranscript(file, { ...options, findRollout })
    : readClaudeTranscript(file, options));
  const name = tool === "codex" ? (await readCodexNames(env)).get(id) : undefined;
  for await (const _ of transcript.messages())
    return { ...transcript, tool, title: name || transcript.title || request || path.basename(file) };
  const skipped = transcript.skipped > 0 ? ` ${transcript.skipped} of its lines are not a transcript's, in UTF-8.` : "";
  throw refuse(`it holds no chat of Claude Code or Codex.${skipped}`);
}
