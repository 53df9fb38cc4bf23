import { stripControls, tailBytes } from "../util/text.ts";
import { Excerpt } from "./excerpt.ts";

const TAIL_BYTES = 16_384;
/** Past this, the rest of a line is dropped unread. */
const LINE_CHARACTERS = 2000;

/** What is kept of a command's output, however long it runs. */
export class Output {
  private readonly excerpt = new Excerpt();
  private tail = "";
  private line = "";

  constructor(private readonly onLine?: (line: string) => void) {}

  add(text: string): void {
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

  finish(): { output: string; outputCut: boolean; excerpt: string } {
    this.endLine();
    const tail = tailBytes(this.tail, TAIL_BYTES);
    return { output: stripControls(tail), outputCut: tail.length < this.tail.length, excerpt: this.excerpt.text() };
  }
}
