// Values given to a name that suggests a secret.
import { isSecretValue, isVariableName, rateName, type Strength } from "./names.ts";
import { measureRandomness } from "./randomness.ts";
import { MARK, matchEnd, type SecretSpan, scan } from "./spans.ts";

const ASSIGNMENT =
  /(?:secret|pass|pwd|token|key|credential|auth|cookie|session|_pat)([\w-]{0,32})(\\{0,7}["']\]?)?([ \t]{0,32}(?::=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,32})/gi;
const TYPE_ANNOTATION = /(?:string|str|String|&str) ?= ?/y;
const OPENING_QUOTE = /[bru]?\\{0,7}["'`]/y;
const SCHEME = /(?:Bearer|Basic|Token|Digest|Bot|ApiKey) +/iy;
const BLOCK_SCALAR = /[|>][-+]?(?:\r?\n|(?:\\r)?\\n)(?:\d+: )?([ \t]+)/y;
const NEXT_LINE = /(?:\r?\n|(?:\\r)?\\n)(?:\d+: )?/y;
/** What Read, grep, diff, a YAML list or a comment puts before a line's own text. */
const LINE_START = /(?:^|[\n"]|\\n)(?:[^\s:]*[:-]?\d+[:-])?[\s#>+-]*$/;
const KEYWORD =
  /^(?:string|str|number|int|bool|boolean|bytes|text|any|unknown|never|void|object|null|nil|none|undefined|true|false|yes|no|required|optional|await|new|async|function|typeof|lambda|not|self|this|write|read|secretstr|secretstring|buffer|uint8array)$/i;
/** How a list, a call, an index, a literal of some type or a pattern starts, or a lone operator. */
const EXPRESSION =
  /^(?:[[{(]|[!&*@]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*(?:[([<]|\{(?:\}?,?$|\w+[:,]$))|\/[\^[(\\*]|[-+|>!?]{1,3}$)/;
/** `z`, and `.string()` on the next line. */
const CHAIN_GOES_ON = /^(?:\r?\n|(?:\\r)?\\n)(?:[^\s:]*[:-]?\d+[:-])?(?:[ \t+-]|\\t)*\.[A-Za-z_]\w*[(<]/;
/** Values are judged by this much of their start, which keeps the work linear. */
const PROBE_LENGTH = 120;
/** No one names a variable like this. */
const RANDOM_WORD_BITS = 14;

/** The left side of an assignment, and its operator. */
interface AssignedName {
  name: string;
  strength: Strength;
  operator: string;
  quotedName: boolean;
  nameStart: number;
}

function findNameStart(text: string, index: number): number {
  let start = index;
  while (start > 0 && index - start < 64 && /[\w-]/.test(text.charAt(start - 1))) start--;
  if (text[start - 1] === "\\" && /[nrt]/.test(text.charAt(start))) start++;
  while (text[start] === "-") start++;
  return start;
}

/** Where a string opened by `quote` ends. In JSON text the quote is `\"`, and one inside the string is `\\\"`. */
function findStringEnd(text: string, start: number, quote: string, most = Infinity): number {
  const limit = Math.min(text.length, start + most);
  const depth = quote.length - 1;
  let slashes = 0;
  for (let index = start; index < limit; index++) {
    const character = text[index];
    if (character === "\n" || character === "\r") return index;
    if (character === quote[depth] && slashes % (2 * depth + 2) === depth) return index - depth;
    if (character === '"' && slashes === 0 && depth > 0) return index;
    slashes = character === "\\" ? slashes + 1 : 0;
  }
  return limit;
}

/** Where an unquoted value ends: at a space, an escape, or the quote that closes the text around it. */
function findWordEnd(text: string, start: number, stops: string, most = Infinity): number {
  const limit = Math.min(text.length, start + most);
  for (let index = start; index < limit; index++) {
    const character = text.charAt(index);
    if (character < " " || stops.includes(character)) return index;
    if (character === "\\" && /^\\*["'nrt]/.test(text.slice(index + 1, index + 9))) return index;
    if ("\"'`".includes(character) && !/\w/.test(text.charAt(index + 1))) return index;
  }
  return limit;
}

function isCode(text: string, value: string, end: number, { name, operator, nameStart }: AssignedName): boolean {
  if (KEYWORD.test(value) || /^(?:process\.env|os\.environ|os\.getenv|import\.meta)/.test(value)) return true;
  if (operator === "=" && isVariableName(name)) return /^[[{(]+$/.test(value);
  if (EXPRESSION.test(value)) return true;
  const word = value.replace(/[,;:)}\]]{1,8}$/, "");
  if (KEYWORD.test(word) || word.toLowerCase() === name.toLowerCase()) return true;
  if (measureRandomness(word).whole >= RANDOM_WORD_BITS) return false;
  if (/^[!&*]?[A-Za-z_$][\w$]{0,60}(?:(?:[?!]?\.|::|->)[A-Za-z_$][A-Za-z_$]{0,80}\d?)+!?$/.test(word)) return true;
  if (/^(?:\d{1,3}|0x[\da-f]{1,8})$/i.test(word)) return true;
  const before = text.slice(Math.max(0, nameStart - 80), nameStart);
  if (/\b(?:const|let|var|type) $/.test(before)) return true;
  if (!/^[!&*]?[A-Za-z_$]+$/.test(word)) return false;
  // A plain word is a variable in code and a password in YAML or INI. Only what surrounds it can tell.
  if (word !== value || CHAIN_GOES_ON.test(text.slice(end, end + PROBE_LENGTH))) return true;
  if (operator === "=") return /(?:\(|, ?)$/.test(before) || text[end] === ",";
  if (!/^(?:[ \t]*(?:$|[\r\n#"]|\\[rn]))/.test(text.slice(end, end + 8))) return true;
  return !LINE_START.test(before) || (operator.includes("=") && /[_A-Z]/.test(word) && !isVariableName(name));
}

function findQuotedValue(text: string, index: number, start: number, assignment: AssignedName): SecretSpan | undefined {
  const quote = text.slice(index, start).replace(/^[bru]/, "");
  // In `prompt("Password: ")` the quote closes a string instead of opening one.
  if (!assignment.quotedName && /^(?:$|\s|[),;}\]](?!\w))/.test(text.slice(start, start + 2))) return undefined;
  const probeEnd = findStringEnd(text, start, quote, PROBE_LENGTH);
  if (!isSecretValue(text.slice(start, probeEnd), assignment.strength)) return undefined;
  return [matchEnd(SCHEME, text, start), findStringEnd(text, start, quote)];
}

function findBareValue(text: string, index: number, assignment: AssignedName): SecretSpan | undefined {
  const { name, operator, quotedName, nameStart, strength } = assignment;
  const start = matchEnd(SCHEME, text, index);
  const before = text.charAt(nameStart - 1);
  // A JSON number, `true` or `null` must stay what it is, or the text around it stops being JSON.
  if (quotedName && /^[-\d.]+\s*[,}\]]/.test(text.slice(start, start + 40))) return undefined;
  const inQuery = operator === "=" && (before === "?" || before === "&");
  const stops = inQuery ? " &#" : before === ";" ? " ;" : " ";
  const probeEnd = findWordEnd(text, start, stops, PROBE_LENGTH);
  const value = text.slice(start, probeEnd);
  if (value.startsWith(MARK) || !isSecretValue(value, strength)) return undefined;
  if (start === index && !inQuery && isCode(text, value, probeEnd, assignment)) return undefined;
  const takesLine = /(?:passphrase|cookie)$/i.test(name);
  return [start, findWordEnd(text, start, takesLine ? "" : stops)];
}

/** A YAML value of several lines goes on as long as they are indented like its first. */
function findBlockValue(text: string, start: number, indent: string, strength: Strength): SecretSpan | undefined {
  const probe = text.slice(start, findWordEnd(text, start, "", PROBE_LENGTH));
  if (!isSecretValue(probe, strength)) return undefined;
  let end = findWordEnd(text, start, "");
  for (;;) {
    const next = matchEnd(NEXT_LINE, text, end);
    if (next === end || !text.startsWith(indent, next)) return [start, end];
    end = findWordEnd(text, next + indent.length, "");
  }
}

function findValue(text: string, afterOperator: number, assignment: AssignedName): SecretSpan | undefined {
  BLOCK_SCALAR.lastIndex = afterOperator;
  const indent = BLOCK_SCALAR.exec(text)?.[1];
  if (indent) return findBlockValue(text, BLOCK_SCALAR.lastIndex, indent, assignment.strength);
  const index = matchEnd(TYPE_ANNOTATION, text, afterOperator);
  const start = matchEnd(OPENING_QUOTE, text, index);
  if (start > index) return findQuotedValue(text, index, start, assignment);
  return index > afterOperator ? undefined : findBareValue(text, index, assignment);
}

/** The `value` beside a telling `name`. In `yaml` it is never code, and runs to the end of its line or item. */
function findPairedValue(text: string, index: number, assignment: AssignedName, yaml: boolean): SecretSpan | undefined {
  const marked = matchEnd(OPENING_QUOTE, text, index) > index || matchEnd(BLOCK_SCALAR, text, index) > index;
  if (marked || !yaml) return findValue(text, index, assignment);
  const inBraces = /[{,] ?$/.test(text.slice(Math.max(0, assignment.nameStart - 2), assignment.nameStart));
  const stops = inBraces ? ",}" : "";
  const probe = text.slice(index, findWordEnd(text, index, stops, PROBE_LENGTH)).trim();
  if (probe.startsWith(MARK) || KEYWORD.test(probe) || !isSecretValue(probe, assignment.strength)) return undefined;
  return [index, index + text.slice(index, findWordEnd(text, index, stops)).trimEnd().length];
}

/** In shell, dotenv, YAML, JSON, INI, headers, queries and code. */
export function findAssignedSecrets(text: string): SecretSpan[] {
  return scan(text, ASSIGNMENT, ({ 2: closingQuote = "", 3: operator = "", index }) => {
    const end = ASSIGNMENT.lastIndex;
    const nameStart = findNameStart(text, index);
    const name = text.slice(nameStart, end - operator.length - closingQuote.length);
    const strength = rateName(name);
    // `src/secret:12:` is a path in grep's output, and `https://x-access-token:…@host` is the URL rule's.
    if (!strength || (operator === ":" && text[nameStart - 1] === "/")) return undefined;
    // `SECRET= next` is empty, and what follows is another word.
    if (/^=\s/.test(operator) && /^\w+=[^=\s]/.test(text.slice(end, end + 64))) return undefined;
    // `ok ? "password" : "text"` assigns nothing.
    if (closingQuote && operator.startsWith(" :") && text[nameStart - 3] === "?") return undefined;
    return findValue(text, end, { name, strength, operator, nameStart, quotedName: closingQuote !== "" });
  });
}

const FIELD =
  /(?:(?<![\w-])|(?<=\\[nt]))(?:parameter|option)?(?:(name|key)|value)(\\{0,7}["'])?([ \t]{0,32}[:=][ \t]{0,32})/gi;
const NAME = /(\\{0,7}["'])?([\w./:-]{1,128})(?:\\{0,7}["'])?/y;
/** The end of an object or an element, or the start of the next item of a YAML list. */
const NEXT_ITEM = /[{}<>]|(?:\n|\\n)(?:[^\s:]{0,200}[:-]?\d{1,9}[:-])?[ \t+]{0,80}-[ \t](?![ \t]{2})|(?:\n|\\n)---/;
const LONGEST_GAP = 400;

function inOneItem(text: string, from: number, to: number): boolean {
  return from <= to && to - from <= LONGEST_GAP && !NEXT_ITEM.test(text.slice(from, to));
}

/** `{"name": "DB_PASSWORD", "value": "…"}`, as kubectl, ECS and CloudFormation print it: JSON, YAML, HCL or XML. */
export function findPairedSecrets(text: string): SecretSpan[] {
  if (!/value/i.test(text)) return [];
  const fields = [...text.matchAll(FIELD)];
  const spans: SecretSpan[] = [];
  let done = 0;
  for (const [index, field] of fields.entries()) {
    if (!field[1] || field.index < done) continue;
    NAME.lastIndex = field.index + field[0].length;
    const [, quote, path = ""] = NAME.exec(text) ?? [];
    const nameEnd = NAME.lastIndex;
    // A parameter store's names are paths.
    const name = path.replace(/[/:.]/g, "_");
    const strength = rateName(name);
    if (!strength) continue;

    const [before, after] = [fields[index - 1], fields[index + 1]];
    const follows = after && !after[1] && inOneItem(text, nameEnd, after.index);
    const value = follows ? after : before;
    if (!value || value[1] || value.index < done) continue;
    const assignment = { name, strength, operator: value[3] ?? "", quotedName: !!value[2], nameStart: value.index };
    const span = findPairedValue(text, value.index + value[0].length, assignment, !quote && field[3]?.[0] === ":");
    if (!span || span[1] <= span[0]) continue;
    done = span[1];
    if (follows || inOneItem(text, span[1], field.index)) spans.push(span);
  }
  return spans;
}
