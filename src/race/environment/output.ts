import { Excerpt } from "../../util/excerpt.ts";
import { stripControls, tailBytes } from "../../util/text.ts";

const TAIL_BYTES = 16_384;
/** Past this, the rest of a line is dropped unread. */
const LINE_CHARACTERS = 2000;

export interface Streams {
  stdout: string;
  stderr: string;
}

/** What is kept of a command's output, however long it runs. */
export class Output {
  private readonly excerpt = new Excerpt();
  private tail = "";
  private line = "";
  private readonly streams: Streams | undefined;

  constructor(
    private readonly onLine?: (line: string) => void,
    apart = false,
  ) {
    this.streams = apart ? { stdout: "", stderr: "" } : undefined;
  }

  add(text: string, stream: keyof Streams = "stdout"): void {
    if (this.streams) this.streams[stream] = tailBytes(this.streams[stream] + text, TAIL_BYTES);
    this.tail = (this.tail + text).slice(-2 * TAIL_BYTES);
    // A progress bar redraws its line after a carriage return.
    for (const [at, piece] of text.split(/[\r\n]/).entries()) {
      if (at > 0) this.endLine();
      this.line += piece.slice(0, LINE_CHARACTERS - this.line.length);
    }
  }

  private endLine(): void {
    const line = stripControls(this.line);
    this.line = "";
    if (!line.trim()) return;
    this.excerpt.add(line);
    this.onLine?.(line);
  }

  finish(): { output: string; outputCut: boolean; excerpt: string; streams?: Streams } {
    this.endLine();
    const tail = tailBytes(this.tail, TAIL_BYTES);
    const outputCut = tail.length < this.tail.length;
    return { output: stripControls(tail), outputCut, excerpt: this.excerpt.text(), streams: this.streams };
  }
}
