import resultText from "../../../prompts/results.md" with { type: "text" };
import type { ForkNote } from "../../fork/notes.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { oneLine } from "../../util/text.ts";

const say = loadPhrases(resultText);

function formatNote(note: ForkNote): string | string[] {
  switch (note.code) {
    case "skipped":
      return note.told.split("\n");
    case "narrowed":
      return say(note.code, { files: note.files.join(", ") });
    case "not-sent":
      return say(note.code, { text: oneLine(note.text, 80) });
    case "not-stored":
      return say(`${note.what}-not-stored`, { cause: oneLine(note.cause) });
    default:
      return say(note.code, note);
  }
}

/** Lines for a result. */
export function formatNotes(notes: ForkNote[]): string[] {
  return notes.flatMap(formatNote);
}
