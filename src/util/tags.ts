const OUR_TAGS =
  /<(?=[\s/]{0,16}(?:fork_summary|candidate|background|race_task|test_output|handoff|main_chat|user_words|user_actions|folded_turns|fork_task)\b)/gi;

/** Keeps text from opening or closing one of our tags. All other markup stays as it is. */
export function escapeTags(text: string): string {
  return text.replace(OUR_TAGS, "&lt;");
}
