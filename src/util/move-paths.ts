// The one place that finds whole absolute paths in text: `/app/x` begins at `/app`, and `src/app/x` does not.
import { escapeRegExp } from "./text.ts";

/** Scripts that put no spaces between words, so that a path may touch one. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const IN_NAME = String.raw`[\p{L}\p{N}\p{M}_+%~\xc0-\xff\-]`;
/** A flag such as `-I`, a scheme such as `file://` or `sqlite:///`, a shell default's `:-`, or an escaped line break. */
const PREFIX = String.raw`(?:^|[\s,="'])-[a-zA-Z]+|:/{2,3}|:-|\\[nt]`;
/** What a longer path may begin with: an alias such as `@` or `#`, a glob, a quoted variable or a drive. */
const OTHER_START = String.raw`[@#$*${UNSPACED}]|\$(?:\{?\w+\}?|\([^)]{1,80}\))"|(?<![\w$])[A-Z]:`;
const END = `(?!\\.*${IN_NAME}|@)`;

/** Where an absolute path may begin: not after part of another path, as in `./`, `$(pwd)/` or `[id]/`. */
export const PATH_START = String.raw`(?:(?<!${IN_NAME}|[./\\)\]}])|(?<=${PREFIX}|[${UNSPACED}]))`;

function matchRoot(root: string): string {
  const name = escapeRegExp(root);
  if (root.lastIndexOf("/") !== 0) return `${name}(?:${END}|(?=[${UNSPACED}]))`;
  // A root of one name is a common word too: `@/app` is an import alias, `*/app` a glob and `</app>` a tag.
  return `(?<!${OTHER_START})(?!(?<=<)${name}>)${name}${END}`;
}

/** Replaces each of `roots` where a path begins with it. The longest that fits counts. */
export function replaceRoots(text: string, roots: string[], replace: (root: string, at: number) => string): string {
  const present = roots.filter((root) => text.includes(root)).sort((a, b) => b.length - a.length);
  if (present.length === 0) return text;
  // The look-ahead spares every other character the slower look-behinds.
  const pattern = `(?=${present.map(escapeRegExp).join("|")})${PATH_START}(?:${present.map(matchRoot).join("|")})`;
  return text.replace(new RegExp(pattern, "gu"), replace);
}

/** Points the paths that begin at `from` at `to`. Those that begin at `to` stay, though it may lie inside `from`. */
export function movePaths(text: string, from: string, to: string): string {
  return replaceRoots(text, to.startsWith(from) ? [from, to] : [from], () => to);
}
