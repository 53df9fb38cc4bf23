import { isUtf8 } from "node:buffer";
import { TextDecoder } from "node:util";

export interface Encoding {
  /** As `TextDecoder` knows it. */
  name: string;
  /** Neither valid UTF-8 nor marked by a BOM, so it may be wrong. */
  guessed: boolean;
}

const BINARY_SAMPLE = 8192;
const FEW_ACCENTS = 8;
const SMALLEST_SAMPLE = 512;
const LARGEST_SAMPLE = 16_384;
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

/**
 * chardet weighs every byte alike, so the English of a source file would outvote its Russian comments.
 * It is shown only the words in another script, if that is what there is, or else the lines with accents.
 */
function pickSample(bytes: Buffer): { sample: Buffer; fewAccents: boolean } {
  const text = bytes.toString("latin1");
  const lines = text.split(/[\r\n]/).filter((line) => /[\x80-\xff]/.test(line));
  // No byte of a character in Shift-JIS, GBK or Big5 is below "@".
  const words = lines.flatMap((line) => line.split(/[^@-\xff]+/).filter((word) => /[\x80-\xff]/.test(word)));
  const letters = words.join("");
  const foreign = letters.replace(/[@-\x7f]/g, "").length;
  const otherScript =
    foreign > letters.length * 0.6 && /[\x80-\xff]{3}/.test(letters) && words.some((word) => word.length > 3);
  const chosen = ` ${(otherScript ? words : lines).join(" ")} `.slice(0, LARGEST_SAMPLE);
  // It wants more than a few characters before it names a script.
  const sample = Buffer.from(otherScript ? chosen.padEnd(SMALLEST_SAMPLE, chosen) : chosen, "latin1");
  return { sample, fewAccents: !otherScript && foreign < FEW_ACCENTS };
}

/** For bytes that are not valid UTF-8, and that start at the start of a line. */
export async function guessEncoding(bytes: Buffer): Promise<Encoding | "unknown-encoding"> {
  const { analyse } = await import("chardet");
  const { sample, fewAccents } = pickSample(bytes);
  const matches = analyse(sample).filter(({ confidence }) => confidence > NO_EVIDENCE);
  // UTF-8 with a stray byte, which should cost one character and not garble all the others.
  if (matches.some(({ name }) => name === "UTF-8")) return { name: "UTF-8", guessed: true };
  // From a word or two chardet cannot tell the Latin alphabets apart, so those are read as the commonest.
  if (fewAccents && !/[\x80-\x9f]/.test(new TextDecoder("windows-1252").decode(sample)))
    return { name: "windows-1252", guessed: true };
  const name = matches.find((match) => tryDecoding(match.name, bytes) !== undefined)?.name;
  return name ? { name, guessed: true } : "unknown-encoding";
}

async function findUnicode(head: Buffer, whole: boolean): Promise<string | undefined> {
  if (whole ? isUtf8(head) : tryDecoding("utf-8", head) !== undefined) return "utf-8";
  const { analyse } = await import("chardet");
  return analyse(head.subarray(0, 4)).find(({ name }) => name.startsWith("UTF-16"))?.name;
}

/** The encoding of a file that starts with `head`, or why it cannot be read as text. Its name plays no part. */
export async function detectEncoding(head: Buffer, whole: boolean): Promise<Encoding | "binary" | "unknown-encoding"> {
  const name = await findUnicode(head, whole);
  const start = new TextDecoder(name ?? "latin1").decode(head.subarray(0, BINARY_SAMPLE), { stream: true });
  if (await isBinaryText(start, name !== undefined)) return "binary";
  return name ? { name, guessed: false } : guessEncoding(head);
}
