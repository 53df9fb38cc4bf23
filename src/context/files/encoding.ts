import { isUtf8 } from "node:buffer";
import { TextDecoder } from "node:util";

export interface Encoding {
  /** As `TextDecoder` knows it. */
  name: string;
  /** Neither valid UTF-8 nor marked by a BOM, so it may be wrong. */
  guessed: boolean;
}

const BINARY_SAMPLE = 8192;
const DETECTION_SAMPLE = 65_536;
/** What chardet gives an encoding that is merely possible. */
const NO_EVIDENCE = 10;
// Tabs, line ends, form feeds, backspaces, bells and colour escapes all occur in logs.
// biome-ignore lint/suspicious/noControlCharactersInRegex: control characters are what gives a binary away.
const CONTROL = /[\x01-\x06\x0e-\x1a\x1c-\x1f]/g;

/** Undefined if `bytes` are not valid in it, or there is no such decoder. They may end inside a character. */
function tryDecoding(name: string, bytes: Buffer): string | undefined {
  try {
    return new TextDecoder(name, { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return undefined;
  }
}

async function isBinaryText(text: string, unicode: boolean): Promise<boolean> {
  if (text.includes("\0") || text.startsWith("%PDF-")) return true;
  const controls = text.match(CONTROL)?.length ?? 0;
  if (controls <= Math.max(1, text.length / 100)) return false;
  if (controls > text.length * 0.3 || !unicode) return true;
  // istextorbinary calls Latin-1 and UTF-16 binary and trusts extensions, so it only sees nameless UTF-8.
  const { isBinary } = await import("istextorbinary");
  return isBinary(null, Buffer.from(text)) === true;
}

async function nameEncoding(head: Buffer, whole: boolean): Promise<Encoding | undefined> {
  if (whole ? isUtf8(head) : tryDecoding("utf-8", head) !== undefined) return { name: "utf-8", guessed: false };
  const [best] = (await import("chardet")).analyse(head.subarray(0, DETECTION_SAMPLE));
  if (!best || best.confidence <= NO_EVIDENCE || tryDecoding(best.name, head) === undefined) return undefined;
  return { name: best.name, guessed: !best.name.startsWith("UTF-16") };
}

/** The encoding of a file that starts with `head`, or why it cannot be read as text. Its name plays no part. */
export async function detectEncoding(head: Buffer, whole: boolean): Promise<Encoding | "binary" | "unknown-encoding"> {
  const encoding = await nameEncoding(head, whole);
  const isUnicode = encoding?.guessed === false;
  const start = new TextDecoder(isUnicode ? encoding.name : "latin1").decode(head.subarray(0, BINARY_SAMPLE), {
    stream: true,
  });
  return (await isBinaryText(start, isUnicode)) ? "binary" : (encoding ?? "unknown-encoding");
}
