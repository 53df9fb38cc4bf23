import { isUtf8 } from "node:buffer";

const SAMPLE_BYTES = 64 * 1024;

/** The encoding of a file that starts with `head`, by the name that `TextDecoder` knows. */
export async function detectEncoding(head: Buffer, isWhole: boolean): Promise<string> {
  // A start may end inside a character.
  if (isUtf8(isWhole ? head : head.subarray(0, head.findLastIndex((byte) => byte < 0x80) + 1))) return "utf-8";
  return (await import("chardet")).detect(head.subarray(0, SAMPLE_BYTES)) ?? "utf-8";
}

/** Goes by decoded text and no name, since istextorbinary trusts extensions and calls all but UTF-8 binary. */
export async function isBinary(start: string): Promise<boolean> {
  if (start.includes("\0") || start.startsWith("%PDF-")) return true;
  // Logs hold bells and backspaces, and a wrong guess leaves replacement characters.
  const text = start.replaceAll("\x07", "").replace(/[\b\ufffd]/g, "");
  return (await import("istextorbinary")).isBinary(null, Buffer.from(text)) === true;
}
