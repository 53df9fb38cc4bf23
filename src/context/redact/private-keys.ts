import { matchEnd, type SecretSpan, scan } from "./spans.ts";

const ARMOUR = /-----(BEGIN|END) ?[A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----/g;
/** Line ends, real or escaped, with what Read, grep, diff, comments and string concatenation put around them. */
const GAP =
  /(?:[\s"'`,#>]|\\{1,8}[nr"]|[+-](?=[\s"'])|-(?=[\w+/]|-----END)|\d{1,9}[:|](?=\s)|Line \d{1,9}:|[\w./-]{1,200}[:-]\d{1,9}[:-]){0,200}/y;
const HEADER = /(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\"]{0,200}/y;
const BASE64 = /[A-Za-z\d+/=]+(?:\\\/[A-Za-z\d+/=]*){0,64}/y;
const END_LINE = /-----END[A-Z\d ]{1,48}-----/y;
const FULL_LINE = 16;
const MAX_KEY_LENGTH = 16 * 1024;

/** The end of the key material after a BEGIN line. The END line may have been cut off. */
function findBodyEnd(text: string, start: number): number {
  let end = start;
  let afterFullLine = false;
  for (;;) {
    const from = matchEnd(GAP, text, end);
    const header = matchEnd(HEADER, text, from);
    const to = header > from ? header : matchEnd(BASE64, text, from);
    if (to === from) return end;
    const full = to - from >= FULL_LINE || header > from;
    // A short run is a key's last line only when it has a line to itself; otherwise prose has resumed.
    const ownLine =
      /\n|\\n/.test(text.slice(end, from)) && /^(?:$|[\r\n\\"'….-]| \[…| -----)/.test(text.slice(to, to + 6));
    const isLastLine = ownLine && (afterFullLine || end === start);
    if (!full && !isLastLine && !text.startsWith("-----END", matchEnd(GAP, text, to))) return end;
    afterFullLine = full;
    end = to;
  }
}

/** The start of the key material before an END line whose BEGIN line is gone, as after `tail`. */
function findBodyStart(text: string, floor: number, end: number): number {
  const from = Math.max(floor, end - MAX_KEY_LENGTH);
  const runs = [...text.slice(from, end).matchAll(/(?:\\[nr])|([A-Za-z\d+/=]{16,})/g)].filter((run) => run[1]);
  let start = end;
  for (const run of runs.reverse()) {
    if (start - (from + run.index + run[0].length) > 48) break;
    start = from + run.index;
  }
  return start;
}

/** PEM, OpenSSH and PGP private keys: whole, or cut off at either end. */
export function findPrivateKeys(text: string): SecretSpan[] {
  let done = 0;
  return scan(text, ARMOUR, ({ 1: side, index }) => {
    const after = ARMOUR.lastIndex;
    if (side === "END") {
      const start = findBodyStart(text, done, index);
      done = after;
      return start < index ? [start, after] : undefined;
    }
    done = findBodyEnd(text, after);
    if (done === after) return undefined;
    const closing = matchEnd(GAP, text, done);
    const closed = matchEnd(END_LINE, text, closing);
    if (closed > closing) done = closed;
    return [index, done];
  });
}
