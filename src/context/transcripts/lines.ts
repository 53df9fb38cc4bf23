// JSON Lines, in memory that does not grow with the file.

/** A longer line is never held whole. */
const LONGEST_LINE = 32 * 2 ** 20;
const NEWLINE = 10;

export interface JsonLine {
  /** Undefined if the line is too long, or is not a JSON object. */
  value?: Record<string, unknown>;
  /** In bytes. */
  start: number;
  length: number;
}

export function parseLine(bytes: Uint8Array): JsonLine["value"] {
  try {
    const value: unknown = JSON.parse(new TextDecoder().decode(bytes));
    return typeof value === "object" && value !== null ? (value as JsonLine["value"]) : undefined;
  } catch {
    return undefined;
  }
}

/** Every line but the blank ones. */
export async function* readJsonLines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<JsonLine> {
  let pieces: Uint8Array[] = [];
  let start = 0;
  let length = 0;
  const add = (piece: Uint8Array): void => {
    length += piece.length;
    if (length > LONGEST_LINE) pieces = [];
    else pieces.push(piece);
  };
  function* endLine(): Generator<JsonLine> {
    const bytes = Buffer.concat(pieces);
    const value = parseLine(bytes);
    if (value || length > LONGEST_LINE || bytes.toString().trim()) yield { value, start, length };
    start += length + 1;
    length = 0;
    pieces = [];
  }
  for await (const chunk of stream) {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      add(chunk.subarray(from, end));
      yield* endLine();
      from = end + 1;
    }
    add(chunk.subarray(from));
  }
  yield* endLine();
}
