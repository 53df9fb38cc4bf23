// Codex appends to a rollout, and notes a rewind as a number of turns to drop.
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import type { Message } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { type CodexLine, codexLine, isCall, isOutput, readSpeech, toMessage } from "./codex-messages.ts";
import { type OnProgress, readBack, readBytes, readJsonLines, type Span, type Transcript } from "./lines.ts";

const KNOWN_TYPES = /^(?:session_meta|response_item|event_msg|turn_context|compacted|world_state|inter_agent_\w+)$/;
/** A call may never get its output. */
const MOST_LINES_IN_STEP = 200;

export interface ReadOptions {
  /** A folder for unpacked copies. It must last as long as the messages are read. */
  scratch: string;
  onProgress?: OnProgress;
}

class Steps {
  readonly list: { file: string; spans: Span[]; isRequest: boolean }[] = [];
  /** Of the latest step, if that is an answer. */
  private calls?: { waiting: Set<string | undefined>; answered: boolean };

  add(line: CodexLine, file: string, span: Span): void {
    const speech = readSpeech(line);
    const spans = this.list.at(-1)?.spans ?? [];
    if (isOutput(line) && this.calls?.waiting.delete(line.payload.call_id)) {
      this.calls.answered = true;
      spans.push(span);
    }
    if (!speech && !isCall(line)) return;
    const isRequest = speech?.role === "user" && speech.parts.some((part) => part.type !== "text" || !part.synthetic);
    const isAnswer = speech?.role !== "user" && !speech?.summary;
    // Codex may add a note between a call and its output.
    if (speech?.role === "user" && !isRequest) return;
    const isOpen = this.calls && (this.calls.waiting.size > 0 || !this.calls.answered);
    if (isAnswer && isOpen && spans.length < MOST_LINES_IN_STEP) spans.push(span);
    else {
      this.list.push({ file, spans: [span], isRequest });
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
async function unpack(file: string, { scratch, onProgress }: ReadOptions): Promise<string> {
  if (!file.endsWith(".zst")) return file;
  const copy = path.join(scratch, randomUUID());
  await writeFile(copy, readBytes(file, onProgress), { mode: 0o600 }).catch((error: unknown) => {
    throw new Refusal(`${file} cannot be unpacked: ${messageOf(error)}`, "unreadable");
  });
  return copy;
}

/** Follows rewinds, compactions and the files that a rollout goes on from, which `findRollout` finds by their id. */
export async function readCodexTranscript(
  first: string,
  findRollout: (id: string) => Promise<string | undefined>,
  options: ReadOptions,
): Promise<Transcript> {
  // All that is said is there twice, as an item and as an event. The events serve where a copy has lost the items.
  const [items, events] = [new Steps(), new Steps()];
  const transcript: Transcript = { skipped: 0, messages };
  const visited = new Set<string>();

  async function* messages(): AsyncGenerator<Message> {
    const { list } = [items, events].find((steps) => steps.list.some(({ isRequest }) => isRequest)) ?? items;
    for (const [file, steps] of Map.groupBy(list.toReversed(), (step) => step.file))
      for await (const [lines, { spans }] of readBack(file, steps, codexLine))
        yield toMessage(String(spans[0]?.start), lines);
  }

  async function index(given: string, end: number): Promise<void> {
    visited.add(given);
    const file = await unpack(given, options);
    for await (const { value, span } of readJsonLines(readBytes(file, options.onProgress))) {
      if (span.start >= end) break;
      const line = codexLine.safeParse(value).data;
      if (!line || !KNOWN_TYPES.test(line.type)) {
        transcript.skipped++;
        continue;
      }
      const { type, payload } = line;
      if (span.start === 0 && payload.history_base) {
        const base = await findRollout(payload.history_base.thread_id);
        if (base && !visited.has(base)) await index(base, payload.history_base.end_byte_offset);
        else
          transcript.gap = `it goes on from the Codex rollout ${payload.history_base.thread_id}, which was not found`;
      }
      transcript.title = payload.thread_name ?? transcript.title;
      if (payload.type === "thread_rolled_back") for (const steps of [items, events]) steps.rollBack(payload.num_turns);
      if (type !== "event_msg") items.add(line, file, span);
      if (payload.type !== "message") events.add(line, file, span);
    }
  }

  await index(first, Infinity);
  return transcript;
}
