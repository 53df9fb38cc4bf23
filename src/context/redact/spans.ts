export const MARK = "[REDACTED]";

/** The start and end of a secret in a text. */
export type SecretSpan = readonly [start: number, end: number];

/** Puts one mark in place of each run of overlapping spans. */
export function maskSpans(text: string, spans: SecretSpan[]): string {
  const pieces: string[] = [];
  let done = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= done) pieces.push(text.slice(done, start), MARK);
    done = Math.max(done, end);
  }
  pieces.push(text.slice(done));
  return pieces.join("");
}

/** Whether a token may begin at `index`: not inside a word, though `\n`, `%20` or a colour code may come before it. */
function startsWord(text: string, index: number): boolean {
  if (!/[A-Za-z0-9]/.test(text[index - 1] ?? "")) return true;
  return /(?:\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2}|\[[\d;]*m)$/i.test(text.slice(Math.max(0, index - 12), index));
}

/** The end of what a sticky pattern matches at `index`, or `index` itself. */
export function matchEnd(pattern: RegExp, text: string, index: number): number {
  pattern.lastIndex = index;
  return pattern.test(text) ? pattern.lastIndex : index;
}

type PickSecret = (match: RegExpExecArray) => SecretSpan | undefined;

/** What `pick` makes of each match of a global pattern. The search goes on after each span, which keeps it linear. */
export function scan(text: string, pattern: RegExp, pick: PickSecret): SecretSpan[] {
  const spans: SecretSpan[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const span = pick(match);
    if (!span || span[1] <= span[0]) continue;
    spans.push(span);
    pattern.lastIndex = Math.max(pattern.lastIndex, span[1]);
  }
  return spans;
}

/** The same, for the matches that start a word. */
export function scanWords(text: string, pattern: RegExp, pick: (span: SecretSpan) => SecretSpan): SecretSpan[] {
  return scan(text, pattern, ({ index }) => {
    if (startsWord(text, index)) return pick([index, pattern.lastIndex]);
    pattern.lastIndex = index + 1;
    return undefined;
  });
}
