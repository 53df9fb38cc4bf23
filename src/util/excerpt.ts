// Picks what failed out of a test run's output, line by line, in bounded memory.
import { byteLength } from "./text.ts";

const EXCERPT_BYTES = 3000;
const SUMMARY_BYTES = 500;
const SUMMARY_LINES = 8;
const LINE_CHARACTERS = 400;
const BLOCK_LINES = 30;
/** A report may be a test's own log, with the reason at its end. */
const CLOSING_LINES = 6;
const BLOCKS = 40;
const RECENT_LINES = 100;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "m");

const LOAD_FAILURE = anyOf(
  /\bCannot find (module|package) |ERR_MODULE_NOT_FOUND|\bSyntaxError: |Failed to (load url|resolve import) /,
  /Failed Suites \d|Test suite failed to run|\berror TS\d+:/,
  /\bERROR collecting |errors? during collection|\b(ModuleNotFound|Import|Indentation)Error\b/,
  /^error\[E\d+\]|^error: could not compile |\[(build|setup) failed\]/,
);
/** CommonJS, vitest and Python's `import module` find out that an export is missing only when it is used. */
const MISSING_EXPORT =
  /\b(TypeError: |error: ')(\w+|\(0 ?, [\w.]+\)|__vi\w+\.\w+) is not a (function|constructor)|AttributeError: module /;
const ASSERTION = /AssertionError|ERR_ASSERTION|^E +assert |^\s*--- FAIL: |^test result: FAILED/m;

/** How runners and compilers begin the report of one failure. */
const FAILURE = anyOf(
  /^\s*not ok \d+(?!.*# (TODO|SKIP))/,
  /^\s*(✖ (?!failing tests)|● (?!Console)|\(fail\) |FAIL {1,2}\S|(FAIL|ERROR): \S)/,
  /^_{2,} .+ _{2,}$|^(FAILED|ERROR) \S+\.py/,
  /^---- .+ stdout ----$|^error(\[E\d+\])?: /,
  /^\s*--- FAIL: |^panic: |^\S+\.go:\d+:\d+: /,
  /^[^\s:]+:\d+(:\d+)?: (fatal )?error|\berror TS\d+:/,
  /^(# )?\w*(Error( \[\w+\])?: Cannot find (module|package) |SyntaxError: )/,
);
/** Passing tests print such words too, so they count only where no runner names a failure. */
const SUSPECT = /(error|exception)\b|\b(fail(ed|ure|s)?|fatal|panic(ked)?|traceback|assert(ion)?)\b|\*\*\*/i;
/** A passing test, a warning or a heading: the report before it is over. */
const END = anyOf(
  /^\s*(ok\b|[✔✓ℹ▶] |\(pass\) |# (Subtest|Node\.js)|\.\.\.$|1\.\.\d|--- (PASS|SKIP)|=== (RUN|CONT|PAUSE))/,
  /^(warning\b|failures:|stack backtrace:|={3,} |⎯{3,}|✖ failing tests|test .* \.\.\. ok$)/,
);
const NOISE = anyOf(
  /^[\s#]*$|[( ]node:[\w/]+:\d+|\/node_modules\/\S+:\d+:\d+\)?$|\(<anonymous>\)/,
  /^\s*(---$|duration_ms:|failureType:|type: 'suite'|stack: \|-)/,
);
/** The lines that say why, kept even when much source code comes before them, as in pytest's reports. */
const REASON = /^(E {2,}|> |\S+\.py:\d+: \w+$)|^\s*\w*(Error|Exception)\b/;

/** True when tests failed at import, collection or compile time, and none on an assertion. */
export function couldNotLoad(output: string): boolean {
  return (LOAD_FAILURE.test(output) || MISSING_EXPORT.test(output)) && !ASSERTION.test(output);
}

type Line = { number: number; text: string };

/** Cuts between words: half a secret would get past redaction. */
function shorten(text: string): string {
  if (text.length <= LINE_CHARACTERS) return text;
  return `${text.slice(0, text.lastIndexOf(" ", LINE_CHARACTERS) + 1)}[…]`;
}

/** Gathers the first reports that begin with `start`. */
class Reports {
  readonly blocks: Line[][] = [];
  private current: Line[] | undefined;
  private reasons = 0;

  constructor(private readonly start: RegExp) {}

  add(line: Line, before: Line[] = []): void {
    const { text } = line;
    // A report's heading is often followed by a line that could begin one.
    if (this.start.test(text) && !(this.current?.length === 1 && REASON.test(text))) {
      const isRepeat = this.blocks.some(([first]) => first?.text.trim() === text.trim());
      const isWanted = this.blocks.length < BLOCKS && !(isRepeat && this.blocks.length > BLOCKS / 2);
      this.current = isWanted ? [line, ...before] : undefined;
      this.reasons = 0;
      if (this.current) this.blocks.push(this.current);
    } else if (END.test(text)) this.current = undefined;
    else if (this.current && this.current.push(line) > BLOCK_LINES + CLOSING_LINES + this.reasons) {
      const at = this.current.length - CLOSING_LINES - 1;
      if (this.reasons < 10 && REASON.test(this.current[at]?.text ?? "")) this.reasons++;
      else this.current.splice(at, 1);
    }
  }
}

export class Excerpt {
  private readonly failures = new Reports(FAILURE);
  private readonly suspects = new Reports(SUSPECT);
  private readonly recent: Line[] = [];
  private count = 0;
  private inKey = false;

  add(whole: string): void {
    // Redaction knows a private key by its first line, which might not be picked.
    if (this.inKey && /^[\s#]*[\w+/=]*\s*$/.test(whole)) return;
    this.inKey = /-----BEGIN [A-Z ]*PRIVATE KEY/.test(whole);
    const text = shorten(whole.trimEnd());
    if (NOISE.test(text)) return;
    const line = { number: this.count++, text };
    this.failures.add(line, text.includes("--- FAIL: ") ? this.listGoMessages() : []);
    if (this.failures.blocks.length === 0) this.suspects.add(line);
    if (this.recent.push(line) > 2 * RECENT_LINES) this.recent.splice(0, RECENT_LINES);
  }

  /** `go test -v` prints a test's messages before its verdict. */
  private listGoMessages(): Line[] {
    const start = this.recent.findLastIndex(({ text }) => !/^ {4}(?! *--- )/.test(text));
    return this.recent[start]?.text.startsWith("=== ") ? this.recent.slice(start + 1).slice(-BLOCK_LINES) : [];
  }

  /** The reports of failures and the closing lines, in their own order. With no report, the last lines. */
  text(): string {
    const picked = new Map<number, string>();
    let used = 0;
    const pick = (lines: Line[], limit: number): void => {
      for (const { number, text } of lines) {
        if (picked.has(number)) continue;
        // With room for its line break, and for a mark of a gap.
        const cost = byteLength(text) + (picked.has(number - 1) || picked.has(number + 1) ? 1 : 7);
        if (used + cost > Math.min(limit, EXCERPT_BYTES)) return;
        picked.set(number, text);
        used += cost;
      }
    };
    const isNamed = this.failures.blocks.length > 0;
    const { blocks } = isNamed ? this.failures : this.suspects;
    const last = this.recent.toReversed();
    pick(last.slice(0, SUMMARY_LINES), SUMMARY_BYTES);
    const ordered = blocks.map((block) => [
      ...block.filter(({ text }, at) => at === 0 || REASON.test(text)),
      ...(block.length > BLOCK_LINES ? block.slice(-CLOSING_LINES) : []),
      ...block,
    ]);
    // The first failure in some detail, then the names of the others, then as much of each as fits.
    pick(ordered[0] ?? [], used + EXCERPT_BYTES / 3);
    const headings = blocks.flatMap((block) => block.slice(0, 1));
    pick(headings, used + EXCERPT_BYTES / 4);
    for (const block of ordered) pick(block, isNamed ? EXCERPT_BYTES : EXCERPT_BYTES * 0.7);
    if (!isNamed) pick(last, EXCERPT_BYTES);
    const lines = [...picked].sort(([a], [b]) => a - b);
    return lines.map(([number, text], at) => (at > 0 && !picked.has(number - 1) ? `[…]\n${text}` : text)).join("\n");
  }
}
