// OpenCode's permission patterns: `*` is any run of characters, `?` is one, and a final " *" may also match nothing.

/** On Windows the host matches without case. */
const foldCase = (text: string): string => (process.platform === "win32" ? text.toLowerCase() : text);
const normalise = (text: string): string => foldCase(text).replaceAll("\\", "/");

/** The plain globs that together mean what `pattern` does. */
function expand(pattern: string): string[] {
  const plain = normalise(pattern);
  return (plain.endsWith(" *") ? [plain.slice(0, -2), plain] : [plain]).map((glob) => glob.replace(/\*+/g, "*"));
}

/** With `symbolic`, `text` is itself a glob, whose wildcards only a wildcard as wide can match. */
function matchGlob(glob: string, text: string, symbolic: boolean): boolean {
  let at = 0;
  let position = 0;
  let star = -1;
  let restart = 0;
  while (position < text.length) {
    const wanted = glob[at];
    if (wanted === "*") {
      star = at++;
      restart = position;
    } else if (wanted === "?" ? !(symbolic && text[position] === "*") : wanted === text[position]) {
      at++;
      position++;
    } else if (star >= 0) {
      at = star + 1;
      position = ++restart;
    } else return false;
  }
  while (glob[at] === "*") at++;
  return at === glob.length;
}

/** For trying one pattern on many texts. Most lack its longest plain stretch, which is quick to see. */
export function makeMatcher(pattern: string): (text: string) => boolean {
  if (pattern === "*") return () => true;
  const globs = expand(pattern).map((glob) => ({
    glob,
    plain: glob.split(/[*?/]/).reduce((longest, part) => (part.length > longest.length ? part : longest)),
  }));
  return (text) =>
    globs.some(({ glob, plain }) => foldCase(text).includes(plain) && matchGlob(glob, normalise(text), false));
}

export function matches(pattern: string, text: string): boolean {
  return makeMatcher(pattern)(text);
}

/** True only if `wide` matches everything that `narrow` does. */
export function covers(wide: string, narrow: string): boolean {
  if (wide === "*" || wide === narrow) return true;
  // Every pair of rules comes through here, and most are plain names.
  if (!/[*?]/.test(wide)) return normalise(wide) === normalise(narrow);
  const globs = expand(wide);
  return expand(narrow).every((inner) => globs.some((outer) => matchGlob(outer, inner, true)));
}

const MAX_ALTERNATIVES = 64;

function intersectGlobs(left: string, right: string): string[] | undefined {
  const memo = new Map<number, string[]>();
  let overflowed = false;
  const prefix = (head: string, tails: string[]): string[] =>
    tails.map((tail) => (head === "*" && tail.startsWith("*") ? tail : head + tail));
  const step = (i: number, j: number): string[] => {
    const [a, b] = [left[i], right[j]];
    if (a === undefined && b === undefined) return [""];
    if (a === "*" && b === "*") return prefix("*", [...from(i + 1, j), ...from(i, j + 1)]);
    if (a === "*") return [...from(i + 1, j), ...(b === undefined ? [] : prefix(b, from(i, j + 1)))];
    if (b === "*") return [...from(i, j + 1), ...(a === undefined ? [] : prefix(a, from(i + 1, j)))];
    if (a === undefined || b === undefined || (a !== b && a !== "?" && b !== "?")) return [];
    return prefix(a === "?" ? b : a, from(i + 1, j + 1));
  };
  const from = (i: number, j: number): string[] => {
    const key = i * (right.length + 1) + j;
    const found = memo.get(key) ?? (overflowed ? [] : [...new Set(step(i, j))]);
    overflowed ||= found.length > MAX_ALTERNATIVES;
    memo.set(key, found);
    return found;
  };
  const found = from(0, 0);
  return overflowed ? undefined : found;
}

/** Patterns that together match exactly what both `left` and `right` do, or undefined if there would be too many. */
export function intersect(left: string, right: string): string[] | undefined {
  if (covers(left, right)) return [right];
  if (covers(right, left)) return [left];
  const found = expand(left).flatMap((a) => expand(right).map((b) => intersectGlobs(a, b)));
  if (found.includes(undefined)) return undefined;
  // A second star turns off the special meaning of a final " *".
  return [...new Set(found.flatMap((globs) => globs ?? []))].map((glob) => (glob.endsWith(" *") ? `${glob}*` : glob));
}
