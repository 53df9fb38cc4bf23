// `{"name": "DB_PASSWORD", "value": "…"}`, as kubectl, ECS and CloudFormation print it: JSON, YAML, HCL or XML.
import { findPairedValue } from "./assignments.ts";
import { rateName } from "./names.ts";
import type { Span } from "./spans.ts";

const FIELD =
  /(?:(?<![\w-])|(?<=\\[nt]))(?:parameter|option)?(?:(name|key)|value)(\\{0,7}["'])?([ \t]{0,32}[:=][ \t]{0,32})/gi;
const NAME = /(\\{0,7}["'])?([\w./:-]{1,128})(?:\\{0,7}["'])?/y;
/** The end of an object or an element, or the start of the next item of a YAML list. */
const NEXT_ITEM = /[{}<>]|(?:\n|\\n)(?:[^\s:]{0,200}[:-]?\d{1,9}[:-])?[ \t+]{0,80}-[ \t](?![ \t]{2})|(?:\n|\\n)---/;
const LONGEST_GAP = 400;

function inOneItem(text: string, from: number, to: number): boolean {
  return from <= to && to - from <= LONGEST_GAP && !NEXT_ITEM.test(text.slice(from, to));
}

export function findPairedSecrets(text: string): Span[] {
  if (!/value/i.test(text)) return [];
  const fields = [...text.matchAll(FIELD)];
  const spans: Span[] = [];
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
