/** Our tags whose names are also everyday words, and so turn up in code. */
const WORDS = ["candidate", "background", "handoff"];
const NAMES = ["fork_summary", "folded_turns", "race_task", "test_output", "main_chat", "user_words", "user_actions"];

/** A `<` before a whole name. Spaces and invisible characters between the two would fool a model too. */
const BEFORE_NAME = new RegExp(
  String.raw`<(?=([\s\p{Cf}/]*)(${[...NAMES, ...WORDS].join("|")})(?![\w.:-])([\s\p{Cf}/]*(?:>|\w+\s*=|$))?)`,
  "giu",
);

/**
 * Keeps text from opening or closing one of our tags. All other markup stays as it is, and so does code such as
 * `Promise<Candidate>`, `<Background />` or `i < candidate && …`. `</Background>` stays too, if the text is known to go
 * `inside` another tag.
 */
export function escapeTags(text: string, inside?: string): string {
  return text.replace(BEFORE_NAME, (bracket, padding: string, name: string, rest: string | undefined) => {
    const closes = padding.includes("/");
    const word = name.toLowerCase();
    const isComparison = /^\s+$/.test(padding) && rest === undefined;
    const isTypeName = WORDS.includes(word) && /^[A-Z][a-z]+$/.test(name);
    const passesForOurs = closes ? (inside ?? word) === word : word === "candidate" && /label\s*=/i.test(rest ?? "");
    return isComparison || (isTypeName && !passesForOurs) ? bracket : "&lt;";
  });
}
