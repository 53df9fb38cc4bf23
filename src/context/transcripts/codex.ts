// Codex appends to a rollout, and notes a rewind as a number of turns to drop. One pass notes where each step is, and
// the chat is then read back from the latest step to the first.
import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { createZstdDecompress } from "node:zlib";
import type { Message } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { type CodexLine, isCall, isOutput, parseCodexLine, readSpeech, toMessage } from "./codex-messages.ts";
import { parseLine, readJsonLines } from "./lines.ts";
import type { ReadOptions, Transcript } from "./types.ts";

const KNOWN_TYPES = /^(?:session_meta|response_item|event_msg|turn_context|compacted|world_state|inter_agent_\w+)$/;
const CHUNK_BYTES = 2 ** 20;
/** A call may never get its output. */
const MOST_LINES_IN_STEP = 200;

export interface CodexOptions extends ReadOptions {
  /** A folder for unpacked copies, which the caller removes. */
  scratch: string;
  /** The file of the rollout with this id. */
  findRollout(id: string): Promise<string | undefined>;
}

interface Step {
  file: string;
  /** The start and length of each line, in turn. */
  spans: number[];
  isRequest: boolean;
}

class Steps {
  readonly list: Step[] = [];
  /** Of the latest step, if that is an answer. */
  private calls?: { waiting: Set<string | undefined>; answered: boolean };

  add(line: CodexLine, file: string, start: number, length: number): void {
    const speech = readSpeech(line);
    const last = this.list.at(-1);
    if (isOutput(line)) {
      if (!this.calls?.waiting.delete(line.payload.call_id)) return;
      this.calls.answered = true;
      last?.spans.push(start, length);
      return;
    }
    if (!speech && !isCall(line)) return;
    const isRequest = speech?.role === "user" && speech.parts.some((part) => part.type !== "text" || !part.synthetic);
    const isAnswer = speech?.role !== "user" && !speech?.summary;
    // Codex may add a note between a call and its output.
    if (speech?.role === "user" && !isRequest) return;
    const { waiting, answered } = this.calls ?? {};
    const isOpen = waiting && (waiting.size > 0 || !answered) && (last?.spans.length ?? 0) < 2 * MOST_LINES_IN_STEP;
    if (isAnswer && isOpen) last?.spans.push(start, length);
    else {
      this.list.push({ file, spans: [start, length], isRequest });
      this.calls = isAnswer ? { waiting: new Set(), answered: false } : undefined;
    }
    if (isCall(line) && line.payload.call_id) this.calls?.waiting.add(line.payload.call_id);
  }

  rollBack(turns: number): void {
    for (let left = turns; left > 0 && this.list.length > 0; ) if (this.list.pop()?.isRequest) left--;
    this.calls = undefined;
  }
}

/** Lines are read again by their place, which a packed file does not allow. */
async function unpack(file: string, { scratch, onProgress, signal }: CodexOptions): Promise<string> {
  if (!file.endsWith(".zst")) return file;
  const copy = path.join(scratch, randomUUID());
  const [{ size }, packed] = [await stat(file), createReadStream(file)];
  packed.on("data", () => onProgress?.(packed.bytesRead, size));
  await pipeline(packed, createZstdDecompress(), createWriteStream(copy, { mode: 0o600 }), { signal }).catch(
    (error: unknown) => {
      throw new Refusal(`${file} cannot be unpacked: ${messageOf(error)}`, "unreadable");
    },
  );
  return copy;
}

async function* readSteps(steps: Step[]): AsyncGenerator<Message> {
  for (const [file, some] of Map.groupBy(steps.toReversed(), (step) => step.file)) {
    await using handle = await open(file);
    for (const { spans } of some) {
      const lines: CodexLine[] = [];
      for (let at = 0; at < spans.length; at += 2) {
        const [position, length = 0] = spans.slice(at, at + 2);
        const { buffer } = await handle.read(Buffer.alloc(length), 0, length, position);
        const line = parseCodexLine(parseLine(buffer));
        if (line) lines.push(line);
      }
      yield toMessage(String(spans[0]), lines);
    }
  }
}

/** Follows rewinds, compactions and the files that a rollout goes on from. `gap` says why its start is missing. */
export async function readCodexTranscript(
  first: string,
  options: CodexOptions,
): Promise<Transcript & { gap?: string }> {
  const { onProgress, signal, findRollout } = options;
  // All that is said is there twice, as an item and as an event. The events serve where a copy has lost the items.
  const [items, events] = [new Steps(), new Steps()];
  const messages = (): AsyncIterable<Message> =>
    readSteps(([items, events].find(({ list }) => list.some(({ isRequest }) => isRequest)) ?? items).list);
  const transcript: Transcript & { gap?: string } = { skipped: 0, messages };
  const visited = new Set([first]);

  async function readBase({
    thread_id: id,
    end_byte_offset: end,
  }: NonNullable<CodexLine["payload"]["history_base"]>): Promise<void> {
    const file = await findRollout(id);
    if (file && !visited.has(file)) await index(file, end);
    else transcript.gap = `it goes on from the Codex rollout ${id}, which was not found`;
  }

  async function index(given: string, end = Number.POSITIVE_INFINITY): Promise<void> {
    visited.add(given);
    const file = await unpack(given, options);
    const { size } = await stat(file);
    for await (const { value, start, length } of readJsonLines(
      createReadStream(file, { highWaterMark: CHUNK_BYTES }),
    )) {
      if (start >= end) break;
      signal?.throwIfAborted();
      onProgress?.(start + length, size);
      const line = parseCodexLine(value);
      if (!line || !KNOWN_TYPES.test(line.type)) {
        transcript.skipped++;
        continue;
      }
      const { type, payload } = line;
      if (type === "session_meta") transcript.directory ??= payload.cwd;
      if (start === 0 && payload.history_base) await readBase(payload.history_base);
      transcript.title = payload.thread_name ?? transcript.title;
      if (payload.type === "thread_rolled_back") for (const steps of [items, events]) steps.rollBack(payload.num_turns);
      if (type !== "event_msg") items.add(line, file, start, length);
      if (payload.type !== "message") events.add(line, file, start, length);
    }
  }

  await index(first);
  return transcript;
}
