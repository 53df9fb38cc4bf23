// Finds the steps of a Codex rollout. Codex only appends, and notes a rewind as a number of turns to drop.
import type { Message } from "../../host/types.ts";
import {
  type CodexLine,
  codexLine,
  isCall,
  isOutput,
  isTaggedRequest,
  polledTerminal,
  readSpeech,
  toMessage,
} from "./codex-lines.ts";
import { type ByteSpan, type OnProgress, readBack, readLines, type Transcript, unpack } from "./lines.ts";

const KNOWN_TYPES = /^(?:session_meta|response_item|event_msg|turn_context|compacted|world_state|inter_agent_\w+)$/;
/** Ends a step that waits for the output of a call, which may never come. */
const MOST_LINES_IN_STEP = 200;

export interface ReadOptions {
  /** A folder for unpacked copies. It must last as long as the messages are read. */
  scratch: string;
  onProgress?: OnProgress;
}

/** Groups a rollout's lines into steps: a message of the user's, or an answer with its calls and their output. */
class CodexSteps {
  readonly list: { file: string; spans: ByteSpan[]; isRequest: boolean }[] = [];
  /** If the latest step is an answer: its calls that have no output yet, and whether any has. */
  private calls?: { waiting: Set<string | undefined>; answered: boolean };
  /** The step that started a command, by its terminal and by the id of each call that polls it. */
  private readonly starts = new Map<string | undefined, CodexSteps["list"][number] | undefined>();

  /** Files a poll, or its output, with its command. False for any other line. */
  private addPoll(line: CodexLine, file: string, span: ByteSpan): boolean {
    const { call_id: id } = line.payload;
    const step = this.starts.get(isOutput(line) ? id : polledTerminal(line.payload));
    if (!id || step?.file !== file || (isCall(line) && step.spans.length >= MOST_LINES_IN_STEP)) return false;
    step.spans.push(span);
    this.starts.set(id, step);
    return true;
  }

  add(line: CodexLine, file: string, span: ByteSpan): void {
    if (this.addPoll(line, file, span)) return;
    const speech = readSpeech(line);
    const spans = this.list.at(-1)?.spans ?? [];
    if (isOutput(line) && this.calls?.waiting.delete(line.payload.call_id)) {
      this.calls.answered = true;
      spans.push(span);
      const { terminal } = line.payload.output;
      if (terminal) this.starts.set(terminal, this.list.at(-1));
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

/** Follows rewinds, compactions and the files that a rollout goes on from, which `findRollout` finds by their id. */
export async function readCodexTranscript(
  first: string,
  findRollout: (id: string) => Promise<string | undefined>,
  options: ReadOptions,
): Promise<Transcript> {
  // All that is said is there twice, as an item and as an event. The events serve where a copy has lost the items.
  const [items, events] = [new CodexSteps(), new CodexSteps()];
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
    const file = await unpack(given, options.scratch, options.onProgress);
    for await (const { value, span } of readLines(file, options.onProgress)) {
      if (span.start >= end) break;
      const line = codexLine.safeParse(value).data;
      if (!line || !KNOWN_TYPES.test(line.type)) {
        transcript.skipped++;
        continue;
      }
      const { type, payload } = line;
      if (span.start === 0 && payload.history_base) {
        const { thread_id: id, end_byte_offset: baseEnd } = payload.history_base;
        const base = await findRollout(id);
        if (base && !visited.has(base)) await index(base, baseEnd);
        else transcript.missingRollout = id;
      }
      transcript.title = payload.thread_name ?? transcript.title;
      if (payload.type === "thread_rolled_back") for (const steps of [items, events]) steps.rollBack(payload.num_turns);
      if (type !== "event_msg" || isTaggedRequest(line)) items.add(line, file, span);
      if (payload.type !== "message") events.add(line, file, span);
    }
  }

  await index(first, Infinity);
  return transcript;
}
