// Claude Code's lines form a tree, since a rewind branches it. One pass notes where each step is in the file, and the
// chat is then read back from the latest step to the first.
import { createReadStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import type { Message } from "../../host/types.ts";
import { type ClaudeLine, holdsResult, lineSchema, toMessages } from "./claude-messages.ts";
import { parseLine, readJsonLines } from "./lines.ts";
import type { ReadOptions, Transcript } from "./types.ts";

const CHAT_TYPES = new Set(["user", "assistant", "attachment"]);
/** Known, and no part of what was said. */
const OTHER_TYPES =
  /^(?:system|progress|summary|tag|mode|pr-link|bridge-session|last-prompt|queue-operation|permission-mode|worktree-state|content-replacement|(?:custom|ai)-title|agent-\w+|\w[\w-]*-snapshot)$/;
/** A line's parent is looked for among at least this many lines before it. */
const REMEMBERED_LINES = 100_000;
const CHUNK_BYTES = 2 ** 20;

/** A message of the user's, or one answer of the model's with its tool results. These take a line for each block. */
interface Step {
  parent?: Step;
  answerID?: string;
  /** The start and length of each line, in turn. */
  spans: number[];
}

class Tree {
  latest?: Step;
  private recent = new Map<string, Step | undefined>();
  private older = new Map<string, Step | undefined>();

  add(line: ClaudeLine, start: number, length: number): void {
    let step = this.findParent(line);
    if (CHAT_TYPES.has(line.type)) {
      const answerID = line.message?.id;
      const continues = answerID ? answerID === step?.answerID : holdsResult(line);
      if (step && continues) step.spans.push(start, length);
      else step = { parent: step, answerID, spans: [start, length] };
      this.latest = step;
    }
    if (this.recent.size === REMEMBERED_LINES) [this.older, this.recent] = [this.recent, new Map()];
    if (line.uuid) this.recent.set(line.uuid, step);
  }

  /** A published copy may lack the line that another names. What came just before stands in for it. */
  private findParent({ parentUuid, logicalParentUuid, subtype }: ClaudeLine): Step | undefined {
    const id = parentUuid ?? logicalParentUuid;
    if (!id) return parentUuid === null && subtype !== "compact_boundary" ? undefined : this.latest;
    const known = [this.recent, this.older].find((lines) => lines.has(id));
    return known ? known.get(id) : this.latest;
  }
}

async function* readSteps(file: string, latest?: Step): AsyncGenerator<Message> {
  const handle = await open(file);
  try {
    for (let step = latest; step; step = step.parent) {
      const lines: ClaudeLine[] = [];
      for (let at = 0; at < step.spans.length; at += 2) {
        const [position, length = 0] = step.spans.slice(at, at + 2);
        const { buffer } = await handle.read(Buffer.alloc(length), 0, length, position);
        const line = lineSchema.safeParse(parseLine(buffer)).data;
        if (line) lines.push(line);
      }
      yield* toMessages(lines).reverse();
    }
  } finally {
    await handle.close();
  }
}

/** Follows rewinds and compactions, and leaves out subagents' lines. */
export async function readClaudeTranscript(
  file: string,
  { onProgress, signal }: ReadOptions = {},
): Promise<Transcript> {
  const { size } = await stat(file);
  const tree = new Tree();
  const transcript: Transcript = { skipped: 0, messages: () => readSteps(file, tree.latest) };
  let customTitle: string | undefined;
  for await (const { value, start, length } of readJsonLines(createReadStream(file, { highWaterMark: CHUNK_BYTES }))) {
    signal?.throwIfAborted();
    onProgress?.(start + length, size);
    const line = lineSchema.safeParse(value).data;
    if (!line || !(CHAT_TYPES.has(line.type) || OTHER_TYPES.test(line.type))) transcript.skipped++;
    if (!line || line.isSidechain || line.teamName) continue;
    tree.add(line, start, length);
    customTitle = line.customTitle ?? customTitle;
    transcript.title = customTitle ?? line.aiTitle ?? line.summary ?? transcript.title;
    transcript.directory ??= line.cwd;
  }
  return transcript;
}
