import type { Message } from "../host/types.ts";
import { Dialogue, type Entry, estimateBytes, leansOn, MOST_MESSAGES, readEntries } from "./dialogue.ts";
import { redact } from "./redact/index.ts";

const LAST_GAP_BYTES = 32;
const FIRST_MESSAGES = 3;
const RULE_CAP = 500;
/** English only. In any other language a rule is kept by being early or late. */
const RULE = /\b(?:do not|don.?t|never|must|mustn.t|always|avoid|only|without|no new|not allowed|leave|keep)\b/i;
const FIRM_RULE = /\b(?:do not|don.?t|never|must)\b/i;

/** A message that is too long to keep whole keeps the sentences that lay down a rule, wherever in it they are. */
async function liftRules(entry: Entry, cap: number): Promise<void> {
  if (entry.text.length <= cap || !RULE.test(entry.text)) return;
  // Redacted first: a sentence may be cut off from the name that shows a value in it to be a secret.
  const sentences = (await redact(entry.text)).split(/(?<=[.!?])\s+|\n/).filter((one) => one.length <= RULE_CAP);
  const rules = [FIRM_RULE, RULE].flatMap((rule) => sentences.filter((one) => rule.test(one)));
  const lifted = [...new Set(rules)].slice(0, 4).map((rule) => `[…] ${rule.trim()} […]`);
  entry.facts = [...(entry.facts ?? []), ...lifted];
}

/**
 * The user's own words and decisions in `history` (newest first), as a dialogue of at most `maxBytes`, oldest first.
 * It is redacted, safe inside our tags, and empty if they said nothing.
 */
export async function collectUserWords(history: AsyncIterable<Message>, maxBytes: number): Promise<string> {
  const entries: Entry[] = [];
  let seen = 0;
  for await (const message of history) {
    if (seen++ === MOST_MESSAGES) break;
    for (const entry of readEntries(message)) {
      // Of the assistant's words, only those that the user answered can matter.
      const answered = entry.speaker === "assistant" && entries.at(-1)?.speaker === "user";
      if (entry.speaker === "user" || answered) entries.push(entry);
    }
  }
  const cap = Math.min(3000, maxBytes >> 2);
  const words = entries.filter(({ speaker }) => speaker === "user");
  const answers = new Dialogue(entries, false).listAnswers().filter(({ answer, reply }) => leansOn(answer, reply));
  const needed = new Set(answers.map(({ reply }) => reply));
  const dialogue = new Dialogue(
    entries.filter((entry) => entry.speaker === "user" || needed.has(entry)),
    seen > MOST_MESSAGES,
  );
  const repliesToChosen = (): Entry[] => answers.filter(({ answer }) => dialogue.has(answer)).map(({ reply }) => reply);
  const shortestFirst = (some: Entry[]): Entry[] => some.toSorted((a, b) => a.text.length - b.text.length);

  let room = maxBytes - LAST_GAP_BYTES;
  const take = async (wanted: Entry[], share: number, itemCap: number): Promise<void> => {
    room -= await dialogue.choose(wanted, Math.min(room, Math.floor(maxBytes * share)), itemCap);
  };
  const [firm, loose] = [FIRM_RULE, RULE].map((rule) => words.filter(({ text }) => rule.test(text)));
  const rules = [...shortestFirst(firm ?? []), ...shortestFirst(loose ?? [])];
  const first = words.slice(-FIRST_MESSAGES).reverse();
  const allFit = words.reduce((sum, entry) => sum + estimateBytes(entry, cap), 0) <= maxBytes * 0.75;
  for (const entry of words) await liftRules(entry, cap);
  await take(words, allFit ? 1 : 0.3, cap);
  await take(repliesToChosen().slice(0, 2), 0.2, cap);
  for (const entry of new Set(rules))
    if (!dialogue.has(entry) && entry.text.length <= cap) await liftRules(entry, RULE_CAP);
  await take(first, 0.15, RULE_CAP);
  await take(rules, 0.25, RULE_CAP);
  await take(repliesToChosen(), allFit ? 1 : 0.1, Math.min(cap, 1500));
  await take(words, 1, cap);
  await take(repliesToChosen(), 1, Math.min(cap, 1500));
  return dialogue.render();
}
