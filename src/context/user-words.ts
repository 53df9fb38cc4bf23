import type { Message } from "../host/types.ts";
import { type ChatItem, leansOnReply, listExchanges, MOST_MESSAGES, readItems } from "./briefing/items.ts";
import { Section } from "./briefing/timeline.ts";
import { redact } from "./redact/index.ts";

const LAST_GAP_BYTES = 32;
const FIRST_MESSAGES = 3;
const RULE_CAP = 500;
/** English only. In any other language a rule is kept by being early or late. */
const RULE = /\b(?:do not|don.?t|never|must|mustn.t|always|avoid|only|without|no new|not allowed|leave|keep)\b/i;
const FIRM_RULE = /\b(?:do not|don.?t|never|must)\b/i;

/** A message that is too long to keep whole keeps the sentences that lay down a rule, wherever in it they are. */
async function liftRules(item: ChatItem, cap: number): Promise<void> {
  if (item.text.length <= cap || !RULE.test(item.text)) return;
  // Redacted first: a sentence may be cut off from the name that shows a value in it to be a secret.
  const sentences = (await redact(item.text)).split(/(?<=[.!?])\s+|\n/).filter((one) => one.length <= RULE_CAP);
  const rules = [FIRM_RULE, RULE].flatMap((rule) => sentences.filter((one) => rule.test(one)));
  const lifted = [...new Set(rules)].slice(0, 4).map((rule) => `[…] ${rule.trim()} […]`);
  item.facts = [...item.facts, ...lifted];
}

/**
 * The user's own words and decisions in `history` (newest first), as a dialogue of at most `maxBytes`, oldest first.
 * It is redacted, safe inside our tags, and empty if they said nothing.
 */
export async function collectUserWords(history: AsyncIterable<Message>, maxBytes: number): Promise<string> {
  const items: ChatItem[] = [];
  let seen = 0;
  for await (const message of history) {
    if (seen++ === MOST_MESSAGES) break;
    for (const item of readItems(message, { root: "/" })) {
      // Of the assistant's words, only those that the user answered can matter.
      const answered = item.label === "assistant" && items.at(-1)?.label === "user";
      if (item.label === "user" || answered) items.push(item);
    }
  }
  const cap = Math.min(3000, maxBytes >> 2);
  const words = items.filter(({ label }) => label === "user");
  const answers = listExchanges(items).filter(leansOnReply);
  const needed = new Set(answers.map(({ reply }) => reply));
  const timeline = new Section(items.filter((item) => item.label === "user" || needed.has(item)));
  const repliesToChosen = (): ChatItem[] =>
    answers.filter(({ answer }) => timeline.has(answer)).map(({ reply }) => reply);
  const shortestFirst = (some: ChatItem[]): ChatItem[] => some.toSorted((a, b) => a.text.length - b.text.length);

  let room = maxBytes - LAST_GAP_BYTES;
  const take = async (wanted: ChatItem[], share: number, itemCap: number): Promise<void> => {
    const floor = Math.max(0, room - Math.floor(maxBytes * share));
    for (const item of wanted) if (!timeline.has(item)) room -= await timeline.add(item, itemCap, room - floor);
  };
  const rules = [FIRM_RULE, RULE].flatMap((rule) => shortestFirst(words.filter(({ text }) => rule.test(text))));
  const first = words.slice(-FIRST_MESSAGES).reverse();
  const allFit = words.reduce((sum, item) => sum + timeline.estimate(item, cap), 0) <= maxBytes * 0.75;
  for (const item of words) await liftRules(item, cap);
  await take(words, allFit ? 1 : 0.3, cap);
  await take(repliesToChosen().slice(0, 2), 0.2, cap);
  for (const item of new Set(rules))
    if (!timeline.has(item) && item.text.length <= cap) await liftRules(item, RULE_CAP);
  await take(first, 0.15, RULE_CAP);
  await take(rules, 0.25, RULE_CAP);
  await take(repliesToChosen(), allFit ? 1 : 0.1, Math.min(cap, 1500));
  await take(words, 1, cap);
  await take(repliesToChosen(), 1, Math.min(cap, 1500));
  return timeline.formatTimeline(seen > MOST_MESSAGES);
}
